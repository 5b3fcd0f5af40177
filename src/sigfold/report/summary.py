"""The short summary that ends a run."""

from sigfold.methods.registry import FROM_PYTHON
from sigfold.report.figures_in_words import (
    METRIC_NAMES,
    interval_text,
    metric_lines,
    note_lines,
    p_value_lines,
    paragraphs,
    risk_lines,
    sample_lines,
    wrap,
)
from sigfold.report.setting_in_words import preprocessing_text, validation_text
from sigfold.report.verdict import p_text, verdict
from sigfold.storage.records import Record
from sigfold.storage.run_directory import Findings
from sigfold.wording import count

_MOST_GENES_SHOWN = 25


def summary(findings: Findings) -> str:
    result = findings.result
    sections = (
        _data(result),
        _performance(result),
        _rivals(findings),
        risk_lines(findings.tables),
        _panel(findings),
        _subgroups(findings),
    )
    return paragraphs([[wrap(verdict(result).sentence)], *sections, note_lines(result)])


def _data(result: Record) -> list[str]:
    lines = sample_lines(result)
    if result["n_subjects"] < result["n_samples"]:
        lines.append(f"Subjects  {result['n_subjects']:,}, never divided by a split")
    lines.append(wrap(f"{result['n_genes']:,}, {preprocessing_text(result)}", "Genes     "))
    if names := result["covariates"] + result["candidates"]:
        lines.append(wrap(", ".join(names), "Clinical  "))
    return lines


def _performance(result: Record) -> list[str]:
    lines = [
        f"On samples that the search never saw ({validation_text(result)}), with 95% intervals:"
    ]
    lines += metric_lines(result["nested"], result)
    lines += p_value_lines(result["permutation"], bool(result["covariates"]))
    if spearman := result["spearman"].get("predicted_vs_observed"):
        lines.append(f"  {'Spearman':<14} {spearman['rho']:.2f}  between predicted and observed")
    if calibration := result["calibration"]:
        lines.append(
            f"  {'Brier score':<14} {calibration['brier']:.2f}  0 is perfect; class sizes alone "
            f"give {calibration['brier_of_class_sizes_alone']:.2f}"
        )
    if empty := result["validation"]["empty_panels"]:
        lines.append(
            f"  No gene was found in {count(empty, 'fold')}; those count as constant guesses."
        )
    ((metric, value),) = result["apparent"].items()
    name = METRIC_NAMES[metric][0] if metric == "r2" else metric
    return [*lines, f"The search's own {name} is {value:.2f}. That is optimistic: don't report it."]


def _rivals(findings: Findings) -> list[str]:
    if "comparison" not in findings.tables:
        return []
    metric = next(iter(findings.result["nested"]))
    table = findings.tables["comparison"].query("metric == @metric", local_dict={"metric": metric})
    lines = [f"{METRIC_NAMES[metric][0]} on the same folds, and the first model's gain over each:"]
    width = table["model"].str.len().max()
    for k, (name, _, *figures) in enumerate(table.itertuples(index=False)):
        gain = f"   gain {interval_text(*figures[3:])}" if k else ""
        lines.append(f"  {name:<{width}}  {interval_text(*figures[:3])}{gain}")
    return lines + _tiers(findings, list(table["model"]), width)


def _tiers(findings: Findings, models: list[str], width: int) -> list[str]:
    if "tiers" not in findings.tables:
        return []
    table = findings.tables["tiers"]
    rates = table.pivot(index="model", columns="group", values="estimate")
    rates = rates.loc[models, table["group"].unique()]
    heading = "".join(f"  {group:>8}" for group in rates)
    lines = ["Share of each group called right:", f"  {'':<{width}}{heading}"]
    for name, row in rates.iterrows():
        cells = "".join(f"  {rate:>{max(len(group), 8)}.2f}" for group, rate in row.items())
        lines.append(f"  {name:<{width}}{cells}")
    return lines


def _panel(findings: Findings) -> list[str]:
    result = findings.result
    table, panel = findings.tables["selection_frequency"], result["panel"]
    if not panel and result["method"] == FROM_PYTHON:
        return []
    if not panel:
        return ["The search found no gene, so the genes change no sample's answer."]
    shares, width = dict(zip(table["gene"], table["frequency"], strict=True)), max(map(len, panel))
    noun = "predictor" if result["candidates"] else "gene"
    title = "Panel" if verdict(result).is_validated else "Unvalidated panel"
    lines = [
        f"{title} of {count(len(panel), noun)} ({result['method']}), and how often the "
        f"{count(result['validation']['splits'], 'fold')} chose each:"
    ]
    lines += [
        f"  {gene:<{width}}  {shares[gene]:>4.0%}  {result['roles'].get(gene, '')}".rstrip()
        for gene in panel[:_MOST_GENES_SHOWN]
    ]
    if len(panel) > _MOST_GENES_SHOWN:
        lines.append(f"  and {len(panel) - _MOST_GENES_SHOWN} more")
    if result["stability"] is not None:
        lines.append(
            f"Stability is {result['stability']:.2f}: 1 if all folds chose one panel, 0 if they "
            "chose at random."
        )
    return lines


def _subgroups(findings: Findings) -> list[str]:
    if "subgroups" not in findings.tables:
        return []
    table, (metric,) = findings.tables["subgroups"], findings.result["apparent"]
    names = table["column"] + " " + table["subgroup"]
    lines = [f"{METRIC_NAMES[metric][0]} by subgroup, on samples that the search never saw:"]
    figures = table[["n_samples", metric, f"{metric}_low", f"{metric}_high"]]
    for name, (n, *interval) in zip(names, figures.itertuples(index=False), strict=True):
        lines.append(f"  {name:<{names.str.len().max()}}  n = {n:<4} {interval_text(*interval)}")
    for column, trend in findings.result["subgroup_trends"].items():
        if trend:
            lines.append(
                f"  Rank correlation of error with {column}: {trend['rho']:.2f} (p = "
                f"{p_text(trend['p_value'])})"
            )
    return lines
