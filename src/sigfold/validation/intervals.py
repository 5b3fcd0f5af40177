"""95% intervals for cross-validated estimates.

Each spans two intervals. Nadeau and Bengio's follows the spread between folds, but collapses
when folds agree by luck. A score interval follows the number of samples, but ignores the spread
between models.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.validation.metrics import METRICS, Parts, pool
from sigfold.validation.outcome import Outcome

Z_95 = 1.959963984540054
_GRID = np.linspace(0, 1, 10_001)


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def nested_interval(
    metric: str, parts: Parts, repeats: int, test_to_train: float, outcome: Outcome, subjects: Ints
) -> Interval:
    """From a metric's parts in each split. `test_to_train` is the ratio of their sizes."""
    estimate, low, high = fold_interval(parts, repeats, test_to_train)
    score_low, score_high = score_interval(metric, estimate, outcome, subjects)
    low, high = min(low, score_low), max(high, score_high)
    return Interval(estimate, low if metric.endswith("r2") else max(low, 0.0), min(high, 1.0))


def fold_interval(parts: Parts, repeats: int, test_to_train: float) -> Interval:
    """Nadeau and Bengio's corrected t interval. It also serves for a paired difference."""
    from scipy.special import stdtrit  # Slow to import, and no worker needs it.

    numerators, denominators = parts
    estimate, n = float(pool(numerators, denominators, repeats)), numerators.size
    if n == 1:
        return Interval(estimate, np.nan, np.nan)
    # Linearised, so that a pooled ratio has a value for each split.
    deviations = (numerators - estimate * denominators) / denominators.mean()
    margin = float(
        stdtrit(n - 1, 0.975) * np.sqrt((1 / n + test_to_train) * deviations.var(ddof=1))
    )
    return Interval(estimate, estimate - margin, estimate + margin)


def score_interval(
    metric: str, estimate: float, outcome: Outcome, subjects: Ints
) -> tuple[float, float]:
    """The true values from which the estimate is not significantly far, given the subjects."""

    def n_with(samples: Floats) -> float:
        return float(np.unique(subjects[samples * outcome.sample_weights > 0]).size)

    sizes = np.array([n_with(own) for own in outcome.indicators()])
    of_class = METRICS[metric].of_class
    n = n_with(outcome.sample_weights) if of_class is None else sizes[of_class]
    present = sizes[sizes > 0]
    if metric == "auc":
        return _invert(
            estimate, lambda auc: _hanley_mcneil(auc, present[:, None], present.sum()).mean(0)
        )
    if metric == "concordance" and outcome.event is not None:  # Kendall's, were all events.
        n_events = n_with(outcome.event)
        return _invert(estimate, lambda c: 4 * c * (1 - c) / (9 * n_events))
    if metric.endswith("r2"):  # Wishart's large-sample variance.
        return _invert(estimate, lambda r2: 4 * r2 * (1 - r2) ** 2 / n)
    return wilson(
        estimate, present.size**2 / (1 / present).sum() if metric == "balanced_accuracy" else n
    )


def wilson(rate: float, n: float) -> tuple[float, float]:
    centre = rate + Z_95**2 / (2 * n)
    margin = Z_95 * np.sqrt(rate * (1 - rate) / n + (Z_95 / (2 * n)) ** 2)
    low, high = np.clip(np.array([centre - margin, centre + margin]) / (1 + Z_95**2 / n), 0, 1)
    return min(float(low), rate), max(float(high), rate)


def _hanley_mcneil(auc: Floats, n_cases: Floats, n: float) -> Floats:
    n_controls = n - n_cases
    among_cases = (n_cases - 1) * (auc / (2 - auc) - auc**2)
    among_controls = (n_controls - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    return (auc * (1 - auc) + among_cases + among_controls) / (n_cases * n_controls)


def _invert(estimate: float, variance: Callable[[Floats], Floats]) -> tuple[float, float]:
    plausible = _GRID[(_GRID - estimate) ** 2 <= Z_95**2 * variance(_GRID)]
    return float(plausible.min(initial=estimate)), float(plausible.max(initial=estimate))
