"""Sentences and lines of text that summaries and reports share."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sigfold.preprocessing.steps import FrozenStep
from sigfold.storage.records import Record
from sigfold.storage.run_directory import Findings
from sigfold.wording import count, listing, p_text

SIGNIFICANCE = 0.05
CHANCE = {"auc": 0.5, "concordance": 0.5, "r2": 0.0}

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


class Verdict(NamedTuple):
    is_validated: bool
    sentence: str


def verdict(result: Record) -> Verdict:
    test, outcome = result["permutation"], result["outcome"]
    if test is None:
        return Verdict(
            False, "Not tested. Without permutations, nothing says whether this beats chance."
        )
    p = f"p = {p_text(test['p_value'])}"
    is_significant = test["p_value"] <= SIGNIFICANCE
    if 1 / (1 + test["n"]) > SIGNIFICANCE and not test["stopped_early"]:
        return Verdict(
            False,
            f"Not tested. {count(test['n'], 'permutation')} cannot give a p-value as low as "
            f"{SIGNIFICANCE}; use at least 99.",
        )
    if result["covariates"]:
        finding, adds = (
            ("Evidence of signal", "more")
            if is_significant
            else ("No evidence of signal", "no more")
        )
        return Verdict(
            is_significant,
            f"{finding}. In predicting {outcome}, the genes add {adds} to the covariates than "
            f"shuffled genes do ({p}).",
        )
    genes = "genes and clinical variables together" if result["n_genes"] else "clinical variables"
    predictors = genes if result["candidates"] else "genes"
    if not is_significant:
        return Verdict(
            False,
            f"No evidence of signal. The {predictors} predict {outcome} no better than they "
            f"predict shuffled labels ({p}).",
        )
    sentence = (
        f"Evidence of signal. The {predictors} predict {outcome} better than they predict "
        f"shuffled labels ({p})"
    )
    for metric, chance in CHANCE.items():
        if metric in result["nested"] and result["nested"][metric]["low"] <= chance:
            return Verdict(
                True, f"{sentence}, but the panel may be too weak to use: see the intervals."
            )
    return Verdict(True, f"{sentence}.")


def beats_chance(test: Record | None) -> bool:
    return test is not None and test["p_value"] <= SIGNIFICANCE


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


def scaling_text(steps: list[Record]) -> str:
    phrases = []
    for step in steps:
        match step["step"]:
            case "log2":
                cap = f", capped at {step['cap']:g}" if step["cap"] else ""
                phrases.append(f"linear scale: floored at {step['floor']:g}{cap}, then log2")
            case "log2 cpm":
                phrases.append("counts: log2(1 + counts per million)")
            case "log2 counts":
                phrases.append("counts: log2")
            case "ct":
                phrases.append(f"{step['max_ct']:g} minus Ct, which is 0 for a non-detect")
            case "reference":
                phrases.append(f"less the mean of {listing(step['genes'])}")
            case "calibrator":
                phrases.append("less the calibrator's")
    return ", ".join(phrases or ["log scale, as given"])


def preprocessing_text(findings: Findings) -> str:
    in_fold = [FrozenStep(**each).step.phrase for each in findings.model["steps"]]
    scaling = scaling_text(findings.result["preprocessing"]["scaling"])
    return f"{scaling}; in each fold, {', then '.join(in_fold)}" if in_fold else scaling


def validation_text(result: Record) -> str:
    validation = result["validation"]
    if validation["holdout"]:
        times = f" x {validation['repeats']}" if validation["repeats"] > 1 else ""
        return f"a hold-out of {validation['holdout']:.0%}{times}"
    if validation["left_out_in_turn"]:
        return f"each {validation['left_out_in_turn']} left out in turn"
    return f"{validation['folds']} folds x {validation['repeats']}"
