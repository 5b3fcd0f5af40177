"""The report of several methods on the same folds."""

from collections.abc import Iterator

import pandas as pd

from sigfold.findings.types import ComparisonResult, Tables
from sigfold.report.page import Block, Card, Page, Text, table
from sigfold.report.parts import overview
from sigfold.report.parts.performance import forest, intervals_of
from sigfold.report.summaries import RANDOM_IS_THE_FLOOR, comparison_verdict
from sigfold.report.words import validation_text

_DIFFERENCES = {"difference_from_best": "Against the best", "gain_over_random": "Gain over random"}
_P_VALUES = {"p_value": "p", "p_value_allowing_for_choice": "p, allowing for choice"}


def page(result: ComparisonResult, tables: Tables) -> Page:
    methods, metric, best = tables["comparison"], result.metric, result.best
    names, row = methods["method"].tolist(), result.methods[best]
    return Page(
        f"Methods compared for {result.outcome}",
        comparison_verdict(result),
        result.verdict is not None and result.verdict.status == "signal",
        [
            Card("Best method", best, f"of {', '.join(names)}"),
            *overview.metric_cards({metric: row.nested[metric]}, result),
            overview.p_card(result.permutation),
        ],
        [
            overview.cohort_line(result, result.n_genes),
            Text(
                f"{validation_text(result.validation)}, the same for every method.", "Validation:"
            ),
        ],
        {"Side by side": list(_side_by_side(methods, metric, best))},
    )


def _side_by_side(methods: pd.DataFrame, metric: str, best: str) -> Iterator[Block]:
    names = methods["method"].tolist()
    columns = {
        "Method": names,
        "Genes": methods["n_genes"],
        f"{overview.metric_name(metric)} (95% interval)": intervals_of(methods, metric),
    }
    for key, heading in _DIFFERENCES.items():
        texts = zip(intervals_of(methods, key), methods[key].notna(), strict=True)
        columns[heading] = [text if applies else "" for text, applies in texts]
    columns |= {heading: methods[key] for key, heading in _P_VALUES.items() if key in methods}
    rows = zip(*columns.values(), strict=True)
    yield from table("On unseen samples", list(columns), rows, RANDOM_IS_THE_FLOOR.replace("`", ""))
    for each in dict.fromkeys([metric, *({"error"} & set(methods))]):
        title = f"{overview.metric_name(each)} by method"
        yield forest(methods, names, each, each, f"{each}_by_method", title)
    yield Text(
        "Each method's panel, audit and provenance are in its own folder, as in "
        f"{best}/report.html."
    )
