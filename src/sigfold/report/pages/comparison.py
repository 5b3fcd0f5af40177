"""The report of several methods on the same folds."""

from collections.abc import Iterator

import pandas as pd

from sigfold.report.page import Block, Card, Page, Text, table
from sigfold.report.parts import overview
from sigfold.report.parts.overview import Tables
from sigfold.report.parts.performance import forest, intervals_of
from sigfold.report.summaries import CLOSING, comparison_verdict
from sigfold.report.words import beats_chance, validation_text
from sigfold.storage.records import Record

_DIFFERENCES = {"difference_from_best": "Against the best", "gain_over_random": "Gain over random"}
_P_VALUES = {"p_value": "p", "p_value_allowing_for_choice": "p, allowing for choice"}


def page(result: Record, tables: Tables) -> Page:
    methods, metric, best = tables["comparison"], result["metric"], result["best"]
    names, row = methods["method"].tolist(), result["methods"][best]
    interval = {"estimate": row[metric], "low": row[f"{metric}_low"], "high": row[f"{metric}_high"]}
    return Page(
        f"Methods compared for {result['outcome']}",
        comparison_verdict(result),
        beats_chance(result["permutation"]),
        [
            Card("Best method", best, f"of {', '.join(names)}"),
            *overview.metric_cards({metric: interval}, result),
            overview.p_card(result["permutation"]),
        ],
        [
            overview.cohort_line(result),
            Text(f"{validation_text(result)}, the same for every method.", "Validation:"),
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
    yield from table("On unseen samples", list(columns), rows, CLOSING.replace("`", ""))
    for each in dict.fromkeys([metric, *({"error"} & set(methods))]):
        title = f"{overview.metric_name(each)} by method"
        yield forest(methods, names, each, each, f"{each}_by_method", title)
    yield Text(
        "Each method's panel, audit and provenance are in its own folder, as in "
        f"{best}/report.html."
    )
