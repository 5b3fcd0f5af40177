"""Lines of text that several summaries share."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from sigfold.report.verdict import p_text
from sigfold.storage.records import Record
from sigfold.wording import count

WIDTH = 88
METRIC_NAMES = {
    "auc": ("AUC", "0.5 is chance, 1 is perfect"),
    "r2": ("R-squared", "0 is no better than the mean, 1 is perfect"),
    "concordance": ("Concordance", "0.5 is chance, 1 is perfect"),
    "error": ("Error", "share of wrong calls"),
    "sensitivity": ("Sensitivity", "share of {positive} called right"),
    "specificity": ("Specificity", "share of {negative} called right"),
    "balanced_accuracy": ("Balanced acc.", "mean share of each class called right"),
    "ppv": ("PPV", "share of {positive} calls that are right"),
    "npv": ("NPV", "share of {negative} calls that are right"),
    "stage2_r2": ("Stage 2 R2", "of the times, among events in the first band"),
    "stage2_error": ("Stage 2 error", "share of those missed by over {tolerance:g}"),
    "chain_error": ("Both stages", "share with the wrong band, or a missed time"),
}


def wrap(text: str, label: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_on_hyphens=False,
    )


def paragraphs(sections: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def interval_text(estimate: float | None, low: float | None, high: float | None) -> str:
    """Missing figures are None in JSON, and NaN in tables."""
    if estimate is None or estimate != estimate:
        return "too few to tell"
    limits = "" if low is None or low != low else f"  ({low:z.2f} to {high:z.2f})"
    return f"{estimate:z.2f}{limits}"


def sample_lines(result: Record) -> list[str]:
    classes = ", ".join(
        f"{name} ({size:,}{', positive' if name == result['positive'] else ''})"
        for name, size in result["classes"].items()
    )
    outcome = classes or f"{result['outcome']} as {result['outcome_kind']}"
    lines = [wrap(f"{result['n_samples']:,}: {outcome}", "Samples   ")]
    if left_out := result.get("left_out"):
        reasons = "; ".join(f"{reason} ({n:,})" for reason, n in left_out.items())
        lines.append(wrap(reasons, "Left out  "))
    return lines


def metric_lines(intervals: Record, result: Record) -> list[str]:
    return [
        f"  {METRIC_NAMES[metric][0]:<14} {interval_text(**interval)}  {meaning_of(metric, result)}"
        for metric, interval in intervals.items()
    ]


def meaning_of(metric: str, result: Record) -> str:
    classes = list(result["classes"]) or [""]
    return METRIC_NAMES[metric][1].format(
        positive=classes[-1], negative=classes[0], tolerance=result.get("tolerance")
    )


def p_value_lines(test: Record | None, is_gain: bool = False) -> list[str]:
    if test is None:
        return []
    statistic = test["statistic"]
    by = "the search's own figure" if statistic == "apparent" else METRIC_NAMES[statistic][0]
    text = (
        f"{p_text(test['p_value'])}  {test['at_least_as_good']:,} of "
        f"{count(test['n'], 'permutation')} did as well by {'gain in ' * is_gain}{by}"
    )
    if test.get("stopped_early"):
        text += ", so the test stopped early"
    elif not test["at_least_as_good"]:
        text += f"; the smallest p that {test['n']:,} can give"
    return [wrap(text, f"  {'p-value':<15}")]


def risk_lines(tables: Mapping[str, Any]) -> list[str]:
    if "risk_groups" not in tables:
        return []
    table = tables["risk_groups"]
    return [
        f"Risk of an event by {table['horizon'].iloc[0]:g}:",
        *(
            f"  {row.group:<10} n = {row.n_samples:<4} predicted {row.predicted_risk:.0%}, "
            f"observed {row.observed_risk:.0%}"
            for row in table.itertuples()
        ),
    ]


def note_lines(result: Record) -> list[str]:
    return [wrap(note, "Note: ") for note in result["notes"]]
