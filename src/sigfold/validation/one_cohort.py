"""Intervals and a p-value for one set of predictions: a blind cohort, or a single hold-out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.validation.intervals import Z_95, Interval, score_interval
from sigfold.validation.metrics import METRICS, HeldOut, ratio
from sigfold.validation.outcome import Predictions
from sigfold.validation.significance import PermutationTest, at_least_as_good, p_value

_TAILS = (0.025, 0.975)
_RESAMPLES, _PERMUTATIONS = 2000, 9999
_PAIRS_AT_ONCE = 1 << 22


def estimate(metric: str, held_out: HeldOut, predictions: Predictions) -> Floats:
    return ratio(*METRICS[metric].parts(held_out, predictions))


def interval(
    metric: str, held_out: HeldOut, predictions: Predictions, subjects: Ints
) -> Interval | None:
    """For a batch of one. DeLong's for AUC and Clopper and Pearson's for rates; otherwise, and
    where samples are weighted or share subjects, a bootstrap over subjects. None if undefined."""
    numerator, denominator = (
        float(part[0]) for part in METRICS[metric].parts(held_out, predictions)
    )
    if not denominator:
        return None
    value, counted = numerator / denominator, np.flatnonzero(held_out.weights[0])
    truth = held_out.truth.of_problem(0, counted)
    are_independent = np.unique(subjects[counted]).size == counted.size
    if are_independent and (held_out.weights[0, counted] == 1).all():
        if metric == "auc":
            variance = delong_variance(predictions.scores[0][:, counted], truth.indicators())
            margin = Z_95 * np.sqrt(variance)
            if margin > 0:  # Perfect separation gives none, and so falls through.
                return Interval(value, max(value - margin, 0.0), min(value + margin, 1.0))
        elif METRICS[metric].is_rate:
            return clopper_pearson(round(numerator), round(denominator))

    low, high = np.nanquantile(_bootstrap(metric, held_out, predictions, subjects), _TAILS)
    if low == high:
        low, high = score_interval(metric, value, truth, subjects[counted])
    return Interval(value, min(float(low), value), max(float(high), value))


def gain(
    metric: str, held_out: HeldOut, own: Predictions, rival: Predictions, subjects: Ints
) -> Interval:
    """The difference between two models, with a paired bootstrap."""
    value = float(estimate(metric, held_out, own)[0] - estimate(metric, held_out, rival)[0])
    gaps = _bootstrap(metric, held_out, own, subjects) - _bootstrap(
        metric, held_out, rival, subjects
    )
    return Interval(value, *np.nanquantile(gaps, _TAILS).tolist())


def _bootstrap(metric: str, held_out: HeldOut, predictions: Predictions, subjects: Ints) -> Floats:
    """Over subjects, with the same draws on every call."""
    rng, codes = np.random.default_rng(0), np.unique(subjects, return_inverse=True)[1]
    n_subjects = codes.max() + 1

    def resampled(n: int) -> HeldOut:
        times = rng.multinomial(n_subjects, np.full(n_subjects, 1 / n_subjects), n)
        return replace(held_out, weights=held_out.weights * times[:, codes])

    return _many(metric, resampled, predictions, _RESAMPLES)


def clopper_pearson(hits: int, n: int) -> Interval:
    from scipy.special import betaincinv

    low = betaincinv(hits, n - hits + 1, 0.025) if hits else 0.0
    return Interval(
        hits / n, float(low), float(betaincinv(hits + 1, n - hits, 0.975)) if hits < n else 1.0
    )


def delong_variance(scores: Floats, members: Floats) -> float:
    """Of the AUC, or of the mean one-against-rest AUC. Both are (n_classes, n_samples)."""
    influence, is_member = np.zeros(scores.shape[1]), members > 0
    usable = [k for k in range(len(scores)) if 0 < is_member[k].sum() < influence.size]
    usable = usable[-1:] if len(scores) == 2 else usable
    for k in usable:
        for own, sign in ((is_member[k], 1), (~is_member[k], -1)):
            others = np.sort(scores[k, ~own])
            below = np.searchsorted(others, scores[k, own], "left")
            through = np.searchsorted(others, scores[k, own], "right")
            places, n = (below + through) / (2 * others.size), own.sum()
            influence[own] += sign * (places - places.mean()) / np.sqrt(n * max(n - 1, 1))
    return float(influence @ influence) / len(usable) ** 2


def permutation_test(
    metric: str, held_out: HeldOut, predictions: Predictions, donors: Callable[[], Ints]
) -> PermutationTest:
    """The predictions are fixed, so only the outcomes need shuffling."""
    everyone = np.arange(held_out.rows.shape[1])

    def permuted(n: int) -> HeldOut:
        order = np.array([donors() for _ in range(n)])
        truth = held_out.truth.of_problem(0, everyone).take(order)
        return replace(
            held_out,
            truth=truth,
            weights=held_out.weights[0][order],
            rarity=held_out.rarity[0][order],
        )

    null = _many(metric, permuted, predictions, _PERMUTATIONS)
    observed = estimate(metric, held_out, predictions)[0]
    hits = int(at_least_as_good(observed, null, METRICS[metric].higher_is_better).sum())
    return PermutationTest(null.size, hits, p_value(hits, null.size), stopped_early=False)


def _many(
    metric: str, draw: Callable[[int], HeldOut], predictions: Predictions, times: int
) -> Floats:
    step = max(
        _PAIRS_AT_ONCE // predictions.calls.size ** (2 if metric == "concordance" else 1) // 8, 1
    )
    return np.concatenate(
        [
            estimate(metric, draw(min(step, times - done)), predictions)
            for done in range(0, times, step)
        ]
    )
