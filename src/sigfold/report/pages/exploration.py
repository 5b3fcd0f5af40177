"""The report of a first look at a cohort."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigfold.arrays import Floats
from sigfold.findings.types import ExplorationResult, Tables
from sigfold.findings.verdict import SIGNIFICANCE
from sigfold.report import charts
from sigfold.report.page import MOST_ROWS, Block, Card, Page, Plot, Text, by, frame_table, table
from sigfold.report.parts import overview, performance
from sigfold.report.parts.overview import in_order
from sigfold.report.summaries import TEST_NAMES, VALIDATES_NOTHING, exploration_verdict
from sigfold.report.words import scaling_text
from sigfold.wording import count, provided

_EFFECTS = {
    "log2_fold_change": "log2 fold change",
    "correlation": "Correlation",
    "log_hazard_ratio": "Log hazard ratio, one-step",
}
_MOST_VOLCANOES = 6


def page(result: ExplorationResult, tables: Tables) -> Page:
    found = result.n_significant
    provenance = [
        ("Values", scaling_text(result.scaling)),
        ("Version", f"sigfold {result.version}"),
        ("Seed", str(result.seed)),
        ("SHA-256 of the analysed values", result.values_sha256),
    ]
    return Page(
        f"A first look at {result.outcome}",
        exploration_verdict(result),
        None,
        [
            Card(
                "Genes with p of 0.05 or less",
                f"{found.p:,}",
                f"chance alone gives about {SIGNIFICANCE * result.n_genes:,.0f}",
            ),
            Card(
                "After Benjamini-Hochberg",
                f"{found.bh:,}",
                "up to 5% of them are expected to be false",
            ),
            Card(
                "After Bonferroni",
                f"{found.bonferroni:,}",
                "at most a 5% chance that any is false",
            ),
        ],
        [overview.cohort_line(result, result.n_genes), Text(VALIDATES_NOTHING)],
        {
            "Samples": [
                *overview.sample_flow(result, tables),
                *cohort(tables["cohort"]),
                *overview.notes(result.notes),
            ],
            "Genes": list(genes(result, tables["gene_tests"])),
            "Principal components": list(components(result, tables["pca"])),
            "Clusters": list(clusters(result, tables)),
            "Survival": list(_survival(result, tables)),
            "Provenance": list(table("Settings", ["Item", "Value"], provenance)),
        },
    )


def _survival(result: ExplorationResult, tables: Tables) -> Iterator[Block]:
    if "kaplan_meier" not in tables:
        return
    for k, (column, steps) in enumerate(by(tables["kaplan_meier"], "column")):
        title = f"Kaplan-Meier curves by {column}" if k else "Kaplan-Meier curve"
        name = "kaplan_meier" + provided(k, f"_{k}")
        yield performance.curves(steps, result.outcome, name, title, result.log_rank.get(column))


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


def genes(result: ExplorationResult, tests: pd.DataFrame) -> Iterator[Block]:
    test, effect, control = result.test, result.effect, result.control
    groups = sorted(by(tests, "group"))[:_MOST_VOLCANOES] if control else [("", tests)]
    for k, (group, own) in enumerate(groups, 1):
        own = own[["gene", effect, f"{test}_p", f"{test}_bh"]].dropna()
        height = -np.log10(own[f"{test}_p"].clip(1e-300))
        is_found = own[f"{test}_bh"] <= SIGNIFICANCE
        series = [
            charts.Trace(f"{label} ({which.sum():,})", own[effect][which], height[which])
            for label, which in (("Other genes", ~is_found), ("FDR of 5%", is_found))
        ]
        if len(own):
            yield Plot(
                "volcano" + provided(k > 1, f"_{k}"),
                "Volcano plot" + provided(control, f": {group} against {control}"),
                "Each point is a gene: the higher, the stronger the evidence by "
                f"{TEST_NAMES[test]}, and the further out, the larger the effect.",
                own,
                charts.points(series, _EFFECTS[effect], "-log10 p"),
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
            charts.named_grid(
                changes.to_numpy(),
                changes.index.tolist(),
                changes.columns.tolist(),
                "log2 fold change",
                float(f"{largest:.2g}"),
            ),
        )


def components(result: ExplorationResult, scores: pd.DataFrame) -> Iterator[Block]:
    axes = [
        f"PC{k} ({share:.0%} of the variance)"
        for k, share in enumerate(result.variance_explained, 1)
    ]
    batches = [name for name in scores if name.startswith("batch_")]
    for k, column in enumerate(["group", *batches]):
        names = sorted(set(scores[column])) if k else in_order(scores[column], result)
        members = [scores[scores[column] == name] for name in names]
        series = [
            charts.Trace(name, own["pc1"], own["pc2"])
            for name, own in zip(names, members, strict=True)
        ]
        meaning = "this batch shapes the data" if k else "the outcome is a main source of variation"
        yield Plot(
            f"pca_batch_{k}" if k else "pca",
            f"PCA by {column.removeprefix('batch_') if k else result.outcome}",
            "Each point is a sample, placed without the outcome; if the colours separate, "
            f"{meaning}.",
            scores[["sample", column, "pc1", "pc2"]],
            charts.points(series, axes[0], axes[1]),
        )


def clusters(result: ExplorationResult, tables: Tables) -> Iterator[Block]:
    members, long, settings = tables["clusters"], tables["cluster_values"], result.clustering
    genes, names = count(settings.n_genes, "gene"), long["gene"].unique().tolist()
    if is_supervised := settings.chosen_by == "outcome":
        yield Text(
            f"Clustering used the {genes} most associated with the outcome. Such genes separate "
            "the groups even in pure noise, so this is no evidence."
        )
    else:
        yield Text(f"Clustering used the {genes} that vary most, chosen without the outcome.")
    label = provided(is_supervised, ", on genes chosen by the outcome")
    yield Plot(
        "clustering",
        f"Average-linkage clustering{label}",
        "Samples that join low in the tree are alike, and the strip shows their outcome; the "
        f"rows are {len(names)} of the genes.",
        long,
        charts.heat_map(
            long["standard_score"].to_numpy().reshape(len(names), -1),
            names,
            members.sort_values("place_in_tree")["group"].tolist(),
            in_order(members["group"], result),
            "Standard deviations from the mean"
            + provided(is_supervised, " (genes chosen by outcome)"),
            2.5,
            _branches(tables["tree"], members["place_in_tree"]),
        ),
    )
    counts = {
        name: pd.crosstab(members[key], members["group"])
        for key, name in (("average_linkage", "Average linkage"), ("k_means", "k-means"))
    }
    yield from table(
        f"Clusters against the outcome{label}",
        ["Method", "Cluster", *counts["k-means"].columns],
        [(name, *row) for name, own in counts.items() for row in own.itertuples()],
        "Numbers of samples. tables/clusters.csv has each sample's cluster.",
    )


def _branches(tree: pd.DataFrame, places: pd.Series) -> tuple[Floats, Floats]:
    """One line with breaks. SciPy's dendrogram recurses, which a deep tree would overflow."""
    x, y, corners = (places - 1.0).tolist(), [0.0] * len(places), []
    for left, right, height, _ in tree.itertuples(index=False):
        corners += [
            (x[left], y[left]),
            (x[left], height),
            (x[right], height),
            (x[right], y[right]),
            (np.nan, np.nan),
        ]
        x.append((x[left] + x[right]) / 2)
        y.append(height)
    return np.array(corners)[:, 0], np.array(corners)[:, 1]
