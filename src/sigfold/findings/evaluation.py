"""How a model did on a blind cohort, and how each of its genes did."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from sigfold.arrays import Bools, Floats, Ints, numbered
from sigfold.findings.shared_tables import (
    cohort_fields,
    confusion_table,
    left_out_table,
    risk_tables,
)
from sigfold.findings.types import BlindResult, GeneDiagnosis, SealIdentity, StoredTest, Tables
from sigfold.findings.unblinding import Unblinded
from sigfold.model.seal import Seal
from sigfold.stats.classification import confusion, cutoff_at, roc_curve, weighted_auc
from sigfold.stats.intervals import Estimate, clopper_pearson
from sigfold.stats.survival import log_rank
from sigfold.storage.records import Record
from sigfold.validation.inference import cohort_interval, cohort_test
from sigfold.validation.metrics import HeldOut
from sigfold.validation.outcome import CensoredTime, Number, Predictions, TwoClasses, risk_of
from sigfold.validation.resampling import Design

_USUAL_FPR = 0.05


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
    if isinstance(outcome, CensoredTime):
        tables |= risk_tables(outcome, calls, risk_of(scores[0]))
        of_this_kind["log_rank"] = log_rank(outcome.values, outcome.event, calls.astype(int))
    if seal is not None and seal.inputs:
        tables["gene_diagnosis"], of_this_kind["gene_diagnosis"] = _diagnose(seal, cohort)

    statistic = outcome.metrics[0]
    result = BlindResult(
        **cohort_fields(outcome, cohort.predicted.column, cohort.left_out),
        prevalence=prevalence,
        in_training=seal.in_training if seal else {},
        is_blind=cohort.is_blind,
        seal=seal and SealIdentity(**seal.model_dump(include=set(SealIdentity.model_fields))),
        metrics=metrics,
        **of_this_kind,
        permutation=_test(statistic, cohort, held_out, predictions)
        if statistic in metrics
        else None,
        notes=cohort.notes,
    )
    return result, tables


def _predictions(cohort: Unblinded) -> pd.DataFrame:
    outcome = cohort.outcome
    columns = outcome.truth_columns() | outcome.prediction_columns(cohort.predictions)
    return pd.DataFrame({"sample": cohort.sample_ids, **columns})


def _test(
    statistic: str, cohort: Unblinded, held_out: HeldOut, predictions: Predictions
) -> StoredTest:
    subjects, nothing = cohort.subjects, np.zeros_like(cohort.subjects)
    varies_within = bool(numbered(subjects, cohort.outcome.values).max() > subjects.max())
    design, rng = Design(subjects, nothing, nothing, varies_within), np.random.default_rng(0)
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
    labels, blind_labels = np.array(seal.training.outcome), cohort.outcome.values
    if cohort.predicted.classes != seal.outcome.classes:  # The other class was named positive.
        blind_labels = 1 - blind_labels
    rows, by_class = [], bool(seal.outcome.classes)
    # Absent classes give NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for gene, column in seal.training.inputs.items():
            training = np.array(column, float)
            blind = np.array(seal.inputs[gene], float)[cohort.rows]
            shift = _shift(training, labels, blind, blind_labels, by_class)
            row = {"gene": gene, "shift_in_training_sds": shift}
            if isinstance(cohort.outcome, TwoClasses):
                row |= _as_a_marker(training, labels > 0, blind, blind_labels > 0, seal.settings)
            elif isinstance(cohort.outcome, Number):
                row |= {
                    "correlation_training": pd.Series(training).corr(pd.Series(labels)),
                    "correlation_blind": pd.Series(blind).corr(pd.Series(blind_labels)),
                }
            rows.append(row)
        table = pd.DataFrame(rows)
        figures = {}
        if not seal.is_standardised:  # That takes any shift away.
            figures["median_shift"] = float(table["shift_in_training_sds"].abs().median())
        if "accuracy_blind" in table and len(table) > 2 and np.ptp(blind_labels):
            figures["accuracy_correlation"] = float(
                table["accuracy_training"].corr(table["accuracy_blind"])
            )
            figures |= {
                name: float(table[name].mean()) for name in ("accuracy_training", "accuracy_blind")
            }
    return table, GeneDiagnosis(**figures)


def _shift(
    training: Floats, labels: Floats, blind: Floats, blind_labels: Floats, by_class: bool
) -> float:
    """Like is compared with like, so that another mix of classes is not taken for a shift."""
    if not by_class:
        labels, blind_labels = np.zeros_like(labels), np.zeros_like(blind_labels)
    groups = [(labels == k, blind_labels == k) for k in np.unique(blind_labels)]
    return float(
        np.nanmean([np.nanmean(blind[new]) - np.nanmean(training[old]) for old, new in groups])
        / np.nanstd(training)
    )


def _as_a_marker(
    training: Floats, was_case: Bools, blind: Floats, is_case: Bools, settings: Record
) -> Record:
    """The gene alone, with its cut-off at a false-positive rate in training, as Frampton had it."""
    from scipy.stats import ttest_ind

    known = ~np.isnan(training)
    is_down = (
        settings.get("direction") != "up"
        and weighted_auc(training[known], 1.0 * was_case[known], 1.0 - was_case[known]) < 0.5
    )
    sign = -1 if is_down else 1
    cutoff = cutoff_at(sign * training[known & ~was_case], settings.get("fpr", _USUAL_FPR))
    row: Record = {"direction": "down" if is_down else "up", "cutoff": sign * cutoff}
    for name, values, cases in (("training", training, was_case), ("blind", blind, is_case)):
        sides = [values[own & ~np.isnan(values)] for own in (cases, ~cases)]
        row[f"accuracy_{name}"] = float(((sign * values > cutoff) == cases).mean())
        row[f"welch_p_{name}"] = (
            float(ttest_ind(*sides, equal_var=False).pvalue) if min(map(len, sides)) > 1 else np.nan
        )
    return row
