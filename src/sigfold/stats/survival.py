"""Kaplan-Meier curves, their comparison, and the weights that make up for censoring."""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints, ratio
from sigfold.stats.intervals import Z_95


class Curve(NamedTuple):
    """One entry for each distinct time."""

    times: Floats
    at_risk: Ints
    events: Floats
    survival: Floats


def kaplan_meier(time: Floats, event: Floats) -> Curve:
    times, place, leaving = np.unique(time, return_inverse=True, return_counts=True)
    at_risk, events = np.cumsum(leaving[::-1])[::-1], np.bincount(place, event).astype(float)
    return Curve(times, at_risk, events, np.cumprod(1 - events / at_risk))


def censoring_weights(time: Floats, event: Floats, horizon: float) -> Floats:
    """One over the chance of having been followed until the event or the horizon; 0 for those
    who were not. Events come before censorings at the same time."""
    times, at_risk, events, _ = kaplan_meier(time, event)
    censored = at_risk - np.append(at_risk[1:], 0) - events
    followed = np.append(1.0, np.cumprod(1 - censored / np.maximum(at_risk - events, 1)))
    chance = followed[np.searchsorted(times, np.minimum(time, horizon))]
    return np.where((event > 0) | (time >= horizon), 1 / chance, 0.0)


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
