"""Comparing survival curves."""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.validation.censoring import Curve, kaplan_meier
from sigfold.validation.intervals import Z_95
from sigfold.validation.metrics import ratio


class LogRank(NamedTuple):
    chi_squared: float
    degrees_of_freedom: int
    p_value: float


def log_rank(time: Floats, event: Floats, groups: Ints) -> LogRank:
    from scipy.special import chdtrc

    times, at_risk, events, _ = kaplan_meier(time, event)
    members = groups == np.unique(groups)[:, None]
    own_at_risk = [own.sum() - np.searchsorted(np.sort(time[own]), times) for own in members]
    shares = np.array(own_at_risk) / at_risk
    surplus = members @ event - shares @ events
    spread = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    covariance = np.diag(shares @ spread) - (shares * spread) @ shares.T
    chi_squared = float(surplus[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ surplus[1:])
    freedom = len(members) - 1
    return LogRank(chi_squared, freedom, float(chdtrc(freedom, chi_squared)) if freedom else 1.0)


def confidence_band(curve: Curve) -> tuple[Floats, Floats]:
    """Greenwood's 95% limits on the log-log scale; NaN where survival is 0 or 1."""
    variance = np.cumsum(ratio(curve.events, 1.0 * curve.at_risk * (curve.at_risk - curve.events)))
    inside = np.where((curve.survival > 0) & (curve.survival < 1), curve.survival, np.nan)
    margin = np.exp(Z_95 * np.sqrt(variance) / -np.log(inside))
    return inside**margin, inside ** (1 / margin)


def risk_by(curve: Curve, horizon: float) -> float:
    return float(1 - np.append(1.0, curve.survival)[np.searchsorted(curve.times, horizon, "right")])
