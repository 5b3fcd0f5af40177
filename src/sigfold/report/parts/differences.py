"""How an exploration's groups differ, in the sample sheet and in each gene."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigfold.report.drawing import grids, xy
from sigfold.report.exploration_summary import TEST_NAMES
from sigfold.report.page import MOST_ROWS, Block, Plot, frame_table, table
from sigfold.report.parts.calls import by
from sigfold.report.verdict import SIGNIFICANCE
from sigfold.storage.records import Record

_EFFECTS = {
    "log2_fold_change": "log2 fold change",
    "correlation": "Correlation",
    "log_hazard_ratio": "Log hazard ratio, one-step",
}
_MOST_VOLCANOES = 6


def cohort(variables: pd.DataFrame) -> Iterator[Block]:
    rows = []
    for name, variable in by(variables, "variable"):
        for k, (level, own) in enumerate(by(variable, "level")):
            cells = [
                f"{row.n:,} ({row.share:.0%})"
                if level
                else f"{row.mean:.4g} ± {row.sd:.3g}".replace("nan", "none")
                for row in own.itertuples()
            ]
            test = ("", None) if k else own[["test", "p"]].iloc[0]
            rows.append(["" if k else name, level or "mean ± SD", *cells, *test])
    header = ["Variable", "", *variables["group"].unique(), "Test", "p"]
    return table("The cohort", header, rows, "These p-values are not corrected.")


def genes(result: Record, tests: pd.DataFrame) -> Iterator[Block]:
    test, effect, control = result["test"], result["effect"], result["control"]
    groups = sorted(by(tests, "group"))[:_MOST_VOLCANOES] if control else [("", tests)]
    for k, (group, own) in enumerate(groups, 1):
        own = own[["gene", effect, f"{test}_p", f"{test}_bh"]].dropna()
        height = -np.log10(own[f"{test}_p"].clip(1e-300))
        is_found = own[f"{test}_bh"] <= SIGNIFICANCE
        series = [
            xy.Series(f"{label} ({which.sum():,})", own[effect][which], height[which])
            for label, which in (("Other genes", ~is_found), ("FDR of 5%", is_found))
        ]
        if len(own):
            yield Plot(
                "volcano" + f"_{k}" * (k > 1),
                "Volcano plot" + f": {group} against {control}" * bool(control),
                "Each point is a gene: the higher, the stronger the evidence by "
                f"{TEST_NAMES[test]}, and the further out, the larger the effect.",
                own,
                xy.points(series, _EFFECTS[effect], "-log10 p"),
            )
    if control:
        yield from _fold_changes(tests, control)
    others = {"student_p": "p, Student", "anova_p": "p, ANOVA", "spearman_p": "p, Spearman"}
    yield from frame_table(
        "The strongest genes",
        tests,
        "gene_tests",
        f"p is by {TEST_NAMES[test]}; BH is Benjamini and Hochberg's correction.",
        gene="Gene",
        group="Group",
        **{
            effect: _EFFECTS[effect],
            f"{test}_p": "p",
            f"{test}_bh": "p, BH",
            f"{test}_bonferroni": "p, Bonferroni",
        },
        **others,
    )


def _fold_changes(tests: pd.DataFrame, control: str) -> Iterator[Block]:
    strongest = tests["gene"].unique()[:MOST_ROWS]
    changes = tests[tests["gene"].isin(strongest)].pivot(
        index="gene", columns="group", values="log2_fold_change"
    )
    changes = changes.sort_values(changes.columns[0], ascending=False)
    if (largest := changes.abs().max(axis=None)) > 0:
        yield Plot(
            "fold_changes",
            f"Fold change against {control}",
            f"Among the genes with the strongest evidence, red is higher than in {control} and "
            "blue is lower.",
            changes.reset_index(allow_duplicates=True),
            grids.named_grid(
                changes.to_numpy(),
                changes.index.tolist(),
                changes.columns.tolist(),
                "log2 fold change",
                float(f"{largest:.2g}"),
            ),
        )
