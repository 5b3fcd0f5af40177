"""Survival in the groups that a model calls at high and at low risk."""

import numpy as np
import pandas as pd

from sigfold.arrays import Floats
from sigfold.jobs.findings.naming import RISK_GROUPS
from sigfold.validation.censoring import kaplan_meier
from sigfold.validation.outcome import Outcome
from sigfold.validation.survival import confidence_band, risk_by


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
