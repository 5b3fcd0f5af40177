"""How a model did on a blind cohort."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sigfold.jobs.blind.diagnosis import diagnose
from sigfold.jobs.blind.unblinding import Unblinded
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

    observed = {"observed": named(outcome.values, classes)} | (
        {} if outcome.event is None else {"event": outcome.event}
    )
    tables = {
        "predictions": pd.DataFrame(
            {
                "sample": cohort.sample_ids,
                **observed,
                **prediction_columns(cohort.predictions, outcome.kind, classes, None),
            }
        ),
        "left_out": pd.DataFrame(
            sorted(cohort.left_out.items()), columns=["sample", "reason"], dtype=str
        ),
    }
    extras: Record = {}
    if classes:
        counts = confusion(
            outcome.values,
            cohort.predictions.calls,
            1.0 * (outcome.sample_weights > 0),
            len(classes),
        ).astype(int)
        extras = {
            "n_correct": int(counts.trace()),
            "confusion": {
                name: dict(zip(classes, row, strict=True))
                for name, row in zip(classes, counts.tolist(), strict=True)
            },
        }
        tables["confusion"] = pd.DataFrame(
            {
                "observed": np.repeat(classes, len(classes)),
                "called": np.tile(classes, len(classes)),
                "n_samples": counts.ravel(),
            }
        )
    if outcome.kind == "two classes":
        metrics |= _predictive_values(counts, metrics, prevalence)
        if "auc" in metrics:
            tables["roc_curve"] = pd.DataFrame(
                roc_curve(cohort.predictions.scores[1], outcome.values > 0)._asdict()
            )
    if outcome.kind == "a censored time" and outcome.event is not None:
        tables |= risk_tables(
            outcome, cohort.predictions.calls, risk_of(cohort.predictions.scores[0])
        )
        extras = {
            "log_rank": log_rank(
                outcome.values, outcome.event, cohort.predictions.calls.astype(int)
            )._asdict()
        }
    if seal is not None and seal.inputs:
        tables["gene_diagnosis"], extras["gene_diagnosis"] = diagnose(seal, cohort)

    test = None
    if names[0] in metrics:
        nothing = np.zeros_like(cohort.subjects)
        varies = bool(numbered(cohort.subjects, outcome.values).max() > cohort.subjects.max())
        design, rng = Design(cohort.subjects, nothing, nothing, varies), np.random.default_rng(0)
        test = {
            "statistic": names[0],
            **one_cohort.permutation_test(
                names[0], held_out, predictions, lambda: design.permute(rng)
            )._asdict(),
        }
    result = {
        "n_samples": len(cohort.rows),
        "outcome": cohort.predicted.column,
        "outcome_kind": outcome.kind,
        "classes": dict(
            zip(classes, outcome.indicators().sum(1).astype(int).tolist(), strict=True)
        ),
        "positive": classes[1] if outcome.kind == "two classes" else None,
        "tolerance": outcome.tolerance,
        "prevalence": prevalence,
        "left_out": dict(sorted(Counter(cohort.left_out.values()).items())),
        "in_training": seal.in_training if seal else {},
        "is_blind": cohort.is_blind,
        "seal": seal
        and {
            "sha256": seal.sha256,
            **seal.model_dump(
                include={"model_sha256", "data_sha256", "predictions_sha256", "method"}
            ),
        },
        "metrics": list(metrics),
        **rounded({name: interval._asdict() for name, interval in metrics.items()} | extras),
        "permutation": test,
        "notes": cohort.notes,
    }
    return Evaluated(result, tables)


def _predictive_values(
    counts: np.ndarray, metrics: dict[str, Interval], prevalence: float | None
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
