"""The first screen's figures, and the account of the samples."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from sigfold.report.page import Block, Card, Text, frame_table, table
from sigfold.report.words import METRIC_NAMES, interval_text, meaning_of
from sigfold.storage.records import Record
from sigfold.wording import count, p_text

Tables = Mapping[str, pd.DataFrame]

_SAMPLE_TABLES = {
    "left_out": "Left out",
    "look_alikes": "Look-alikes, kept together",
    "outliers": "Far from the others, but kept",
    "audit": "The outcome against each column of the sheet",
}


def metric_name(metric: str) -> str:
    return "The search's own figure" if metric == "apparent" else METRIC_NAMES[metric][0]


def in_order(groups: Iterable[str], result: Record) -> list[str]:
    """The classes come first, so that each has one colour in every figure."""
    return list(dict.fromkeys([*result["classes"], *sorted(set(groups))]))


def metric_cards(intervals: Record, result: Record) -> list[Card]:
    """The leading metric, then the two rates that a clinician asks for, or else the error."""
    rates = [name for name in ("sensitivity", "specificity") if name in intervals]
    shown = dict.fromkeys([*list(intervals)[:1], *(rates or {"error"} & intervals.keys())])
    cards = []
    for metric in shown:
        value, _, limits = interval_text(**intervals[metric]).partition("  ")
        limits = limits and f"95% interval {limits.strip('()')}; "
        cards.append(Card(metric_name(metric), value, limits + meaning_of(metric, result)))
    return cards


def p_card(test: Record | None) -> Card:
    if test is None:
        return Card("p-value", "none", "no permutation test was made")
    return Card(
        "p-value",
        p_text(test["p_value"]),
        f"{test['at_least_as_good']:,} of {count(test['n'], 'permutation')} did as well",
    )


def metric_table(intervals: Record, result: Record, title: str, remark: str) -> Iterator[Block]:
    rows = [
        (metric_name(metric), interval_text(**interval), meaning_of(metric, result))
        for metric, interval in intervals.items()
    ]
    return table(title, ["Metric", "Estimate (95% interval)", "Meaning"], rows, remark)


def cohort_text(result: Record) -> str:
    classes = "; ".join(
        name + ", the positive class" * (name == result.get("positive")) + f": {size:,}"
        for name, size in result["classes"].items()
    )
    return count(result["n_samples"], "sample") + (f" ({classes})" if classes else "")


def cohort_line(result: Record) -> Text:
    genes = f" and {count(result['n_genes'], 'gene')}" if "n_genes" in result else ""
    return Text(f"{cohort_text(result)}{genes}.", "Data:")


def sample_flow(result: Record, tables: Tables) -> Iterator[Block]:
    n, left_out = result["n_samples"], result["left_out"]
    rows = [
        ("Read", n + sum(left_out.values())),
        *((f"Left out: {why}", size) for why, size in left_out.items()),
        *[("Left out", 0)] * (not left_out),
        ("Analysed", n),
        *((f"of which {name}", size) for name, size in result["classes"].items()),
    ]
    if result["classes"] and (unknown := n - sum(result["classes"].values())):
        rows.append(("of which censored too early to have a band", unknown))
    yield from table("Where the samples went", ["Step", "Samples"], rows)
    for name, title in _SAMPLE_TABLES.items():
        if name in tables:
            yield from frame_table(title, tables[name], name)


def notes(texts: list[str]) -> list[Text]:
    return [Text(text, "" if k else "Notes") for k, text in enumerate(texts)]
