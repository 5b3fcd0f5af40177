"""An estimate with its 95% interval, and the intervals of a rate."""

from typing import NamedTuple

import numpy as np

Z_95 = 1.959963984540054


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def wilson(rate: float, n: float) -> tuple[float, float]:
    centre = rate + Z_95**2 / (2 * n)
    margin = Z_95 * np.sqrt(rate * (1 - rate) / n + (Z_95 / (2 * n)) ** 2)
    low, high = np.clip(np.array([centre - margin, centre + margin]) / (1 + Z_95**2 / n), 0, 1)
    return min(float(low), rate), max(float(high), rate)


def clopper_pearson(hits: int, n: int) -> Interval:
    from scipy.special import betaincinv

    low = betaincinv(hits, n - hits + 1, 0.025) if hits else 0.0
    return Interval(
        hits / n, float(low), float(betaincinv(hits + 1, n - hits, 0.975)) if hits < n else 1.0
    )
