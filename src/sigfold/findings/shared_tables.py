"""Counts and tables that runs, blind tests and explorations all report."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sigfold.arrays import Floats
from sigfold.stats.survival import confidence_band, kaplan_meier, risk_by
from sigfold.validation.outcome import RISK_GROUPS, Outcome


def class_sizes(outcome: Outcome, classes: list[str]) -> dict[str, int]:
    return dict(zip(classes, outcome.indicators().sum(-1).astype(int).tolist(), strict=True))


def left_out_counts(reasons: Mapping[str, str]) -> dict[str, int]:
    return dict(sorted(Counter(reasons.values()).items()))


def left_out_table(reasons: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(sorted(reasons.items()), columns=["sample", "reason"], dtype=str)


def confusion_table(classes: list[str], **matrices: np.ndarray) -> pd.DataFrame:
    """A row for each pair of classes, and a column for each matrix (observed, called)."""
    n = len(classes)
    pairs = {"observed": np.repeat(classes, n), "called": np.tile(classes, n)}
    return pd.DataFrame(pairs | {name: matrix.ravel() for name, matrix in matrices.items()})


def risk_tables(outcome: Outcome, groups: Floats, risks: Floats) -> dict[str, pd.DataFrame]:
    """From each sample's group (1 for high risk, NaN for none) and its risk by the horizon."""
    assert outcome.event is not None and outcome.horizon is not None
    curves, rows = [], []
    for code in np.unique(groups[~np.isnan(groups)]):
        own, name = groups == code, RISK_GROUPS[int(code)]
        curve = kaplan_meier(outcome.values[own], outcome.event[own])
        low, high = confidence_band(curve)
        columns = {
            "time": curve.times,
            "at_risk": curve.at_risk,
            "events": curve.events,
            "survival": curve.survival,
        }
        curves.append(
            pd.DataFrame({"group": name, **columns, "survival_low": low, "survival_high": high})
        )
        n_events = int(curve.events[curve.times <= outcome.horizon].sum())
        predicted, observed = risks[own].mean(), risk_by(curve, outcome.horizon)
        rows.append((name, int(own.sum()), n_events, outcome.horizon, predicted, observed))
    names = ["group", "n_samples", "events", "horizon", "predicted_risk", "observed_risk"]
    return {
        "kaplan_meier": pd.concat(curves, ignore_index=True),
        "risk_groups": pd.DataFrame(rows, columns=names),
    }
