"""The summary of a blind test."""

from sigfold.report.figures_in_words import (
    metric_lines,
    note_lines,
    p_value_lines,
    paragraphs,
    risk_lines,
    sample_lines,
    wrap,
)
from sigfold.report.verdict import SIGNIFICANCE, p_text
from sigfold.storage.records import Record


def blind_summary(result: Record, tables: Record) -> str:
    heading = "With 95% intervals"
    if result["prevalence"] and "ppv" in result:
        heading += f", and PPV and NPV at a prevalence of {result['prevalence']:g}"
    metrics = metric_lines({name: result[name] for name in result["metrics"]}, result)
    seal = [f"Seal      intact: {result['seal']['sha256'][:16]}"] if result["seal"] else []
    return paragraphs(
        [
            [wrap(blind_verdict(result))],
            sample_lines(result) + seal,
            _confusion(result),
            [f"{heading}:", *metrics, *p_value_lines(result["permutation"])],
            risk_lines(tables),
            [wrap(text)] if (text := diagnosis_text(result)) else [],
            note_lines(result),
        ]
    )


def blind_verdict(result: Record) -> str:
    test = result["permutation"]
    right = (
        f" {result['n_correct']:,} of {sum(result['classes'].values()):,} calls are right."
        if "n_correct" in result
        else ""
    )
    if not result["is_blind"]:
        return (
            "Not a blind test. All these samples were in training, so every figure is "
            f"optimistic.{right}"
        )
    if test is None:
        return (
            "Not tested. These samples do not differ in outcome, so nothing says whether the "
            f"model beats chance.{right}"
        )
    if test["p_value"] > SIGNIFICANCE:
        return (
            "Failed the blind test. The model does no better than chance on these samples (p = "
            f"{p_text(test['p_value'])}).{right}"
        )
    return (
        f"Better than chance on these samples (p = {p_text(test['p_value'])}); the intervals say "
        f"how much better.{right}"
    )


def _confusion(result: Record) -> list[str]:
    if "confusion" not in result:
        return []
    classes = list(result["classes"])
    width = max(len(f"truly {name}") for name in classes)
    lines = [f"  {'':<{width}}" + "".join(f"  called {name}" for name in classes)]
    for name, row in result["confusion"].items():
        lines.append(
            f"  {'truly ' + name:<{width}}"
            + "".join(f"  {n:>{len(called) + 7},}" for called, n in row.items())
        )
    return lines


def diagnosis_text(result: Record) -> str:
    figures = result.get("gene_diagnosis") or {}
    text = ""
    if figures.get("accuracy_correlation") is not None:
        text = (
            f"Alone, the average gene calls {figures['accuracy_training']:.0%} right in training "
            f"and {figures['accuracy_blind']:.0%} here; between the cohorts, the genes' "
            f"accuracies correlate at {figures['accuracy_correlation']:.2f}. "
        )
    if figures.get("median_shift") is not None:
        text += (
            f"The median gene has shifted by {figures['median_shift']:.2f} training standard "
            "deviations."
        )
    return text
