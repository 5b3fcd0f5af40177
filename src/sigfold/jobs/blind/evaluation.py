"""How a model did on a blind cohort."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sigfold.arrays import Ints
from sigfold.jobs.blind.diagnosis import diagnose
from sigfold.jobs.blind.seal import Seal
from sigfold.jobs.blind.unblinding import Unblinded
from sigfold.jobs.findings.counts import (
    class_sizes,
    confusion_table,
    left_out_counts,
    left_out_table,
)
from sigfold.jobs.findings.naming import named, prediction_columns, risk_of
from sigfold.jobs.findings.risk_groups import risk_tables
from sigfold.storage.records import Record, rounded
from sigfold.validation import one_cohort
from sigfold.validation.confusion import confusion
from sigfold.validation.design import Design, numbered
from sigfold.validation.intervals import Interval
from sigfold.validation.metrics import HeldOut, metrics_for
from sigfold.validation.outcome import Predictions
from sigfold.validation.roc import roc_curve
from sigfold.validation.survival import log_rank


@dataclass(frozen=True)
class Evaluated:
    result: Record
    tables: dict[str, pd.DataFrame]


def evaluate(cohort: Unblinded, prevalence: float | None) -> Evaluated:
    outcome, classes, seal = cohort.outcome, cohort.predicted.classes, cohort.seal
    held_out = HeldOut.of_all(outcome)
    if seal is not None:
        held_out = replace(held_out, training_mean=np.array([seal.training.mean]))
    predictions, names = Predictions.stack([cohort.predictions]), metrics_for(outcome)
    metrics = {
        name: found
        for name in names
        if (found := one_cohort.interval(name, held_out, predictions, cohort.subjects))
    }
    if np.count_nonzero(outcome.indicators().any(1)) == 1:
        metrics.pop("balanced_accuracy", None)

    tables = {"predictions": _predictions(cohort), "left_out": left_out_table(cohort.left_out)}
    calls, scores = cohort.predictions.calls, cohort.predictions.scores
    extras: Record = {}
    if classes:
        is_judged = outcome.sample_weights > 0
        counts = confusion(outcome.values, calls, 1.0 * is_judged, len(classes)).astype(int)
        extras["n_correct"] = int(counts.trace())
        extras["confusion"] = {
            name: dict(zip(classes, row, strict=True))
            for name, row in zip(classes, counts.tolist(), strict=True)
        }
        tables["confusion"] = confusion_table(classes, n_samples=counts)
    if outcome.kind == "two classes":
        metrics |= _predictive_values(counts, metrics, prevalence)
        if "auc" in metrics:
            tables["roc_curve"] = pd.DataFrame(roc_curve(scores[1], outcome.values > 0)._asdict())
    if outcome.kind == "a censored time" and outcome.event is not None:
        tables |= risk_tables(outcome, calls, risk_of(scores[0]))
        extras["log_rank"] = log_rank(outcome.values, outcome.event, calls.astype(int))._asdict()
    if seal is not None and seal.inputs:
        tables["gene_diagnosis"], extras["gene_diagnosis"] = diagnose(seal, cohort)

    statistic = names[0]
    test = _test(statistic, cohort, held_out, predictions) if statistic in metrics else None
    result = {
        "n_samples": len(cohort.rows),
        "outcome": cohort.predicted.column,
        "outcome_kind": outcome.kind,
        "classes": class_sizes(outcome, classes),
        "positive": classes[1] if outcome.kind == "two classes" else None,
        "tolerance": outcome.tolerance,
        "prevalence": prevalence,
        "left_out": left_out_counts(cohort.left_out),
        "in_training": seal.in_training if seal else {},
        "is_blind": cohort.is_blind,
        "seal": _identity(seal) if seal else None,
        "metrics": list(metrics),
        **rounded({name: interval._asdict() for name, interval in metrics.items()} | extras),
        "permutation": test,
        "notes": cohort.notes,
    }
    return Evaluated(result, tables)


def _predictions(cohort: Unblinded) -> pd.DataFrame:
    outcome, classes = cohort.outcome, cohort.predicted.classes
    return pd.DataFrame(
        {
            "sample": cohort.sample_ids,
            "observed": named(outcome.values, classes),
            **({} if outcome.event is None else {"event": outcome.event}),
            **prediction_columns(cohort.predictions, outcome.kind, classes, None),
        }
    )


def _test(statistic: str, cohort: Unblinded, held_out: HeldOut, predictions: Predictions) -> Record:
    subjects, nothing = cohort.subjects, np.zeros_like(cohort.subjects)
    varies_within = bool(numbered(subjects, cohort.outcome.values).max() > subjects.max())
    design, rng = Design(subjects, nothing, nothing, varies_within), np.random.default_rng(0)
    test = one_cohort.permutation_test(
        statistic, held_out, predictions, lambda: design.permute(rng)
    )
    return {"statistic": statistic, **test._asdict()}


def _identity(seal: Seal) -> Record:
    fields = {"model_sha256", "data_sha256", "predictions_sha256", "method"}
    return {"sha256": seal.sha256, **seal.model_dump(include=fields)}


def _predictive_values(
    counts: Ints, metrics: dict[str, Interval], prevalence: float | None
) -> dict[str, Interval]:
    """At a stated prevalence, their limits come from those of sensitivity and specificity."""
    if "sensitivity" not in metrics or "specificity" not in metrics:
        return {}
    called = {"ppv": (counts[1, 1], counts[:, 1].sum()), "npv": (counts[0, 0], counts[:, 0].sum())}
    if prevalence is None:
        return {
            name: one_cohort.clopper_pearson(int(hits), int(n))
            for name, (hits, n) in called.items()
            if n
        }
    found = prevalence * np.array(metrics["sensitivity"])
    cleared = (1 - prevalence) * np.array(metrics["specificity"])
    both = {"ppv": (found, 1 - prevalence - cleared), "npv": (cleared, prevalence - found)}
    return {
        name: Interval(*(right / np.maximum(right + wrong, 1e-300)).tolist())
        for name, (right, wrong) in both.items()
        if called[name][1]
    }
