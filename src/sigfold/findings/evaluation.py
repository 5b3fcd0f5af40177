"""How a model did on a blind cohort, and how each of its genes did."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from sigfold.arrays import Floats, Ints, numbered
from sigfold.findings.confounding import Scores
from sigfold.findings.shared_tables import (
    cohort_fields,
    confusion_table,
    left_out_table,
    risk_tables,
)
from sigfold.findings.types import BlindResult, GeneDiagnosis, SealIdentity, StoredTest, Tables
from sigfold.findings.unblinding import Unblinded
from sigfold.findings.verdict import blind_verdict
from sigfold.model.seal import Seal
from sigfold.model.training import Summary, as_a_marker
from sigfold.stats.classification import confusion, roc_curve
from sigfold.stats.intervals import Z_95, Estimate, clopper_pearson
from sigfold.stats.survival import log_rank
from sigfold.storage.records import Record
from sigfold.validation.inference import cohort_interval, cohort_test
from sigfold.validation.metrics import HeldOut
from sigfold.validation.outcome import CensoredTime, Number, Predictions, TwoClasses
from sigfold.validation.resampling import Design


def judge(cohort: Unblinded, prevalence: float | None) -> tuple[BlindResult, Tables]:
    outcome, seal = cohort.outcome, cohort.seal
    held_out, predictions = HeldOut.of_all(outcome), Predictions.stack([cohort.predictions])
    if seal is not None:
        held_out = replace(held_out, training_mean=np.array([seal.training.mean]))
    metrics = {
        name: found
        for name in outcome.metrics
        if (found := cohort_interval(name, held_out, predictions, cohort.subjects))
    }
    if np.count_nonzero(outcome.indicators().any(1)) == 1:
        metrics.pop("balanced_accuracy", None)

    tables = {"predictions": _predictions(cohort), "left_out": left_out_table(cohort.left_out)}
    calls, scores = cohort.predictions.calls, cohort.predictions.scores
    of_this_kind: Record = {}
    if classes := outcome.class_names:
        is_judged = outcome.sample_weights > 0
        counts = confusion(outcome.values, calls, 1.0 * is_judged, len(classes)).astype(int)
        of_this_kind["n_correct"] = int(counts.trace())
        of_this_kind["confusion"] = {
            name: dict(zip(classes, row, strict=True))
            for name, row in zip(classes, counts.tolist(), strict=True)
        }
        tables["confusion"] = confusion_table(classes, n_samples=counts)
    if isinstance(outcome, TwoClasses):
        metrics |= _predictive_values(counts, metrics, prevalence)
        if "auc" in metrics:
            tables["roc_curve"] = pd.DataFrame(roc_curve(scores[1], outcome.values > 0)._asdict())
    if isinstance(outcome, CensoredTime) and cohort.risks is not None:
        tables |= risk_tables(outcome, calls, cohort.risks)
        of_this_kind["log_rank"] = log_rank(outcome.values, outcome.event, calls.astype(int))
    if seal is not None and seal.genes:
        tables["gene_diagnosis"], of_this_kind["gene_diagnosis"] = _diagnose(seal, cohort)

    statistic = outcome.metrics[0]
    result = BlindResult(
        **cohort_fields(outcome, cohort.predicted.column, cohort.left_out),
        prevalence=prevalence,
        in_training=cohort.in_training,
        is_blind=cohort.is_blind,
        seal=seal and SealIdentity(**seal.model_dump(include=set(SealIdentity.model_fields))),
        metrics=metrics,
        **of_this_kind,
        permutation=_test(statistic, cohort, held_out, predictions)
        if statistic in metrics
        else None,
        notes=cohort.notes + _run_note(seal),
    )
    risks = tables["risk_groups"]["observed_risk"].tolist() if "risk_groups" in tables else []
    verdict = blind_verdict(result, _resting_on(cohort), len(risks) == 2 and risks[0] > risks[1])
    return result.model_copy(update={"verdict": verdict}), tables


def _resting_on(cohort: Unblinded) -> list[str]:
    """The model's clinical variables, if it has genes too and works no better than they alone."""
    seal = cohort.seal
    if seal is None or not 0 < len(seal.variables) < len(seal.inputs):
        return []
    values = np.array([seal.inputs[each.name] for each in seal.variables], float)[:, cohort.rows]
    varies_within = _varies_within(cohort)
    scores = Scores.of(
        cohort.predictions.scores, cohort.outcome, values, cohort.subjects, varies_within
    )
    if scores.evidence(values[:0]) >= Z_95:
        return []
    return list(dict.fromkeys(each.column for each in seal.variables))


def _run_note(seal: Seal | None) -> list[str]:
    if seal is None or seal.verdict is None or seal.verdict.status == "signal":
        return []
    return [f"The verdict of the model's own run was: {seal.verdict.text}"]


def _varies_within(cohort: Unblinded) -> bool:
    return bool(numbered(cohort.subjects, cohort.outcome.values).max() > cohort.subjects.max())


def _predictions(cohort: Unblinded) -> pd.DataFrame:
    outcome, risks = cohort.outcome, None if cohort.risks is None else cohort.risks[None]
    columns = outcome.truth_columns() | outcome.prediction_columns(cohort.predictions, risks)
    return pd.DataFrame({"sample": cohort.sample_ids, **columns})


def _test(
    statistic: str, cohort: Unblinded, held_out: HeldOut, predictions: Predictions
) -> StoredTest:
    subjects, nothing = cohort.subjects, np.zeros_like(cohort.subjects)
    design, rng = (
        Design(subjects, nothing, nothing, _varies_within(cohort)),
        np.random.default_rng(0),
    )
    test = cohort_test(statistic, held_out, predictions, lambda: design.permute(rng))
    return StoredTest(statistic=statistic, **test._asdict())


def _predictive_values(
    counts: Ints, metrics: dict[str, Estimate], prevalence: float | None
) -> dict[str, Estimate]:
    """At a stated prevalence, their limits come from those of sensitivity and specificity."""
    if "sensitivity" not in metrics or "specificity" not in metrics:
        return {}
    called = {"ppv": (counts[1, 1], counts[:, 1].sum()), "npv": (counts[0, 0], counts[:, 0].sum())}
    if prevalence is None:
        return {name: clopper_pearson(int(hits), int(n)) for name, (hits, n) in called.items() if n}
    found = prevalence * np.array(metrics["sensitivity"])
    cleared = (1 - prevalence) * np.array(metrics["specificity"])
    both = {"ppv": (found, 1 - prevalence - cleared), "npv": (cleared, prevalence - found)}
    return {
        name: Estimate(*(right / np.maximum(right + wrong, 1e-300)).tolist())
        for name, (right, wrong) in both.items()
        if called[name][1]
    }


def _diagnose(seal: Seal, cohort: Unblinded) -> tuple[pd.DataFrame, GeneDiagnosis]:
    """Why a signature failed: each gene in training, beside the same gene here."""
    labels, rows = cohort.outcome.values, []
    if cohort.predicted.classes != seal.outcome.classes:  # The other class was named positive.
        labels = 1 - labels
    # Absent classes give NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for gene in seal.genes:
            blind, alone = (
                np.array(seal.inputs[gene], float)[cohort.rows],
                seal.training.alone[gene],
            )
            shift = _shift(
                seal.training.inputs[gene], blind, labels if seal.outcome.classes else None
            )
            here = {}
            if isinstance(cohort.outcome, TwoClasses):
                here = as_a_marker(blind, labels > 0, alone)
            elif isinstance(cohort.outcome, Number):
                here = {"correlation": pd.Series(blind).corr(pd.Series(labels))}
            rows.append({"gene": gene, "shift_in_training_sds": shift, **_beside(alone, here)})
        table = pd.DataFrame(rows)
        figures = {}
        if not seal.is_standardised:  # That takes any shift away.
            figures["median_shift"] = float(table["shift_in_training_sds"].abs().median())
        if "accuracy_blind" in table and len(table) > 2 and np.ptp(labels):
            figures["accuracy_correlation"] = float(
                table["accuracy_training"].corr(table["accuracy_blind"])
            )
            figures |= {
                name: float(table[name].mean()) for name in ("accuracy_training", "accuracy_blind")
            }
    return table, GeneDiagnosis(**figures)


def _shift(training: Summary, blind: Floats, labels: Floats | None) -> float:
    """Like is compared with like, so that another mix of classes is not taken for a shift."""
    mean, deviation = np.array([training.mean, training.deviation], float)
    if labels is None:
        return float((np.nanmean(blind) - mean) / deviation)
    means = np.array(training.group_means, float)
    gaps = [np.nanmean(blind[labels == k]) - means[int(k)] for k in np.unique(labels[labels >= 0])]
    return float(np.nanmean(gaps) / deviation)


def _beside(training: Record, blind: Record) -> Record:
    """Each figure for both cohorts. What training alone has, such as a cut-off, stands once."""
    row = {name: value for name, value in training.items() if name not in blind}
    for cohort, figures in (("training", training), ("blind", blind)):
        row |= {f"{name}_{cohort}": np.array(figures[name], float).item() for name in blind}
    return row
