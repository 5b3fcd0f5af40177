"""The summary of several methods on the same folds."""

from sigfold.report.figures_in_words import (
    METRIC_NAMES,
    interval_text,
    paragraphs,
    sample_lines,
    wrap,
)
from sigfold.report.setting_in_words import validation_text
from sigfold.report.verdict import SIGNIFICANCE, p_text
from sigfold.storage.records import Record

CLOSING = (
    "`random` draws its genes at random, and is the floor. The best method's own figure is a "
    "little optimistic, since it was picked for it."
)


def comparison_summary(result: Record) -> str:
    metric, width = result["metric"], max(map(len, result["methods"]))
    lines = [
        f"On samples that no search saw ({validation_text(result)}), with 95% intervals:",
        f"  {'':<{width}}  Genes  {METRIC_NAMES[metric][0]:<22}  {'Against the best':<24}  p, "
        "allowing for choice",
    ]
    for name, row in result["methods"].items():
        own, gap = (
            interval_text(row[key], row[f"{key}_low"], row[f"{key}_high"])
            for key in (metric, "difference_from_best")
        )
        gap = "" if name == result["best"] else gap
        p = p_text(row["p_value_allowing_for_choice"]) if "p_value" in row else ""
        lines.append(f"  {name:<{width}}  {row['n_genes']:>5}  {own:<22}  {gap:<24}  {p}".rstrip())
    return paragraphs(
        [[wrap(comparison_verdict(result))], sample_lines(result), lines, [wrap(CLOSING)]]
    )


def comparison_verdict(result: Record) -> str:
    test, best = result["permutation"], result["best"]
    close = [
        name
        for name, row in result["methods"].items()
        if name != best
        and not (row["difference_from_best_low"] or 0) * (row["difference_from_best_high"] or 0) > 0
    ]
    lead = f"{best} did best" + (
        f", but not clearly better than {' or '.join(close)}." if close else ", clearly so."
    )
    if result["validation"]["splits"] == 1:
        lead = f"{best} did best; a single hold-out gives the differences no interval."
    if test is None:
        return f"Not tested, for want of permutations. {lead}"
    finding = "Evidence of signal" if test["p_value"] <= SIGNIFICANCE else "No evidence of signal"
    return f"{finding}, allowing for the choice of method (p = {p_text(test['p_value'])}). {lead}"
