"""The first screen's figures, and the account of the samples."""

import math
from collections.abc import Iterable, Iterator, Mapping

from sigfold.findings.types import OfCohort, RunResult, StoredTest, Tables
from sigfold.findings.verdict import leading_metric
from sigfold.report.page import Block, Card, Text, frame_table, table
from sigfold.report.words import METRIC_NAMES, interval_text, meaning_of
from sigfold.stats.intervals import UNKNOWN, Estimate
from sigfold.wording import count, p_text, provided

_SAMPLE_TABLES = {
    "left_out": "Left out",
    "look_alikes": "Look-alikes, kept together",
    "outliers": "Far from the others, but kept",
    "audit": "The outcome against each column of the sheet",
}


def metric_name(metric: str) -> str:
    return "The search's own figure" if metric == "apparent" else METRIC_NAMES[metric][0]


def in_order(groups: Iterable[str], result: OfCohort) -> list[str]:
    """The classes come first, so that each has one colour in every figure."""
    return list(dict.fromkeys([*result.classes, *sorted(set(groups))]))


def metric_cards(estimates: Mapping[str, Estimate], result: OfCohort) -> list[Card]:
    """The leading metric, then the two rates that a clinician asks for, or else the error."""
    rates = [name for name in ("sensitivity", "specificity") if name in estimates]
    shown = dict.fromkeys([*list(estimates)[:1], *(rates or {"error"} & estimates.keys())])
    cards = []
    for metric in shown:
        value, low, high = estimates[metric]
        limits = provided(not math.isnan(low), f"95% interval {low:z.2f} to {high:z.2f}; ")
        shown_value = interval_text(UNKNOWN._replace(estimate=value))
        cards.append(Card(metric_name(metric), shown_value, limits + meaning_of(metric, result)))
    return cards


def p_card(test: StoredTest | None) -> Card:
    if test is None:
        return Card("p-value", "none", "no permutation test was made")
    return Card(
        "p-value",
        p_text(test.p_value),
        f"{test.at_least_as_good:,} of {count(test.n, 'permutation')} did as well",
    )


def metric_table(
    estimates: Mapping[str, Estimate], result: OfCohort, title: str, remark: str
) -> Iterator[Block]:
    rows = [
        (metric_name(metric), interval_text(estimate), meaning_of(metric, result))
        for metric, estimate in estimates.items()
    ]
    return table(title, ["Metric", "Estimate (95% interval)", "Meaning"], rows, remark)


def cohort_text(result: OfCohort) -> str:
    classes = "; ".join(
        name + provided(name == result.positive, ", the positive class") + f": {size:,}"
        for name, size in result.classes.items()
    )
    events = "" if result.n_events is None else count(result.n_events, "event")
    details = "; ".join(filter(None, [classes, events]))
    return count(result.n_samples, "sample") + provided(details, f" ({details})")


def cohort_line(result: OfCohort, n_genes: int | None = None) -> Text:
    genes = "" if n_genes is None else f" and {count(n_genes, 'gene')}"
    return Text(f"{cohort_text(result)}{genes}.", "Data:")


def sample_flow(result: OfCohort, tables: Tables) -> Iterator[Block]:
    n, left_out = result.n_samples, result.left_out
    rows = [
        ("Read", n + sum(left_out.values())),
        *((f"Left out: {why}", size) for why, size in left_out.items()),
        *([] if left_out else [("Left out", 0)]),
        ("Analysed", n),
        *((f"of which {name}", size) for name, size in result.classes.items()),
    ]
    if result.classes and (unknown := n - sum(result.classes.values())):
        rows.append(("of which censored too early to have a band", unknown))
    yield from table("Where the samples went", ["Step", "Samples"], rows)
    for name, title in _SAMPLE_TABLES.items():
        if name in tables:
            yield from frame_table(title, tables[name], name)


def notes(texts: list[str]) -> list[Text]:
    return [Text(text, "" if k else "Notes") for k, text in enumerate(texts)]


def cautions(texts: list[str]) -> list[Text]:
    """For the first screen."""
    return [Text(text, "Note:") for text in texts]


def gain_cards(result: RunResult) -> list[Card]:
    if result.gain is None:
        return []
    gain, low, high = result.gain
    detail = f"95% interval {low:z.2f} to {high:z.2f}; over the covariates alone"
    return [Card(f"Gain in {metric_name(leading_metric(result.nested))}", f"{gain:z.2f}", detail)]
