"""Parametric ComBat (Johnson, Li and Rabinovic 2007), without the outcome as a covariate."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from sigfold.arrays import Bools, Floats, Genes, Ints, in_blocks
from sigfold.methods.standardise import ALL_EXPLAINED

_CONVERGED = 1e-4


class BatchEffects(NamedTuple):
    """adjusted = (value - shift) * stretch. A batch that training did not have, and a gene that
    does not vary within some batch, are left as they are."""

    shifts: Floats  # (n_genes, n_batches)
    stretches: Floats

    @classmethod
    def fit(
        cls, values: Callable[[slice], Floats], n_genes: int, batches: Ints, train: Bools
    ) -> Self:
        """values : gives a block (any, n_samples); batches : each sample's, or -1"""
        shape = n_genes, batches.max() + 1
        shifts, stretches = np.zeros(shape), np.ones(shape)
        seen = np.unique(batches[train & (batches >= 0)])
        members = train & (batches == seen[:, None])
        n, means, squares = in_blocks(
            lambda genes: _moments(values(genes), members), n_genes, train.size
        ).T.copy()
        is_lone = n.max(1, keepdims=True) < 2
        is_measurable = (squares > ALL_EXPLAINED * means**2) | (is_lone & (n > 0))
        usable = is_measurable.all(0) & squares.any(0)
        if seen.size < 2 or usable.sum() < 2:
            return cls(shifts, stretches)
        n, means, squares = n[:, usable], means[:, usable], squares[:, usable]
        grand, pooled = (n * means).sum(0) / n.sum(0), squares.sum(0) / n.sum(0)
        for k, batch in enumerate(seen):
            location, variance = _shrunk(
                n[k], (means[k] - grand) / np.sqrt(pooled), squares[k] / pooled
            )
            stretches[usable, batch] = 1 / np.sqrt(variance)
            shifts[usable, batch] = grand + location * np.sqrt(pooled) - grand * np.sqrt(variance)
        return cls(shifts, stretches)

    def take(self, genes: Genes) -> "BatchEffects":
        return BatchEffects(self.shifts[genes], self.stretches[genes])

    def remove(self, values: Floats, batches: Ints) -> Floats:
        adjusted = values - self.shifts.take(batches, axis=1)
        adjusted *= self.stretches.take(batches, axis=1)
        adjusted[:, batches < 0] = values[:, batches < 0]
        return adjusted


def _moments(values: Floats, members: Bools) -> Floats:
    """(n_genes, n_batches, 3): the count, the mean, and the squares about that."""
    weights, is_known = members.T.astype(float), ~np.isnan(values) & members.any(0)
    known, n = np.where(is_known, values, 0.0), is_known @ weights
    means = known @ weights / np.maximum(n, 1)
    known -= means @ weights.T
    return np.stack([n, means, (known * known * is_known) @ weights], axis=-1)


def _shrunk(n: Floats, mean: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """One batch's empirical Bayes location and variance, on the standardised scale."""
    prior_mean, prior_spread = mean.mean(), mean.var(ddof=1)

    def location_given(variance: Floats) -> Floats:
        return (n * prior_spread * mean + variance * prior_mean) / (n * prior_spread + variance)

    if n.max() < 2:  # One sample says nothing of a variance.
        return location_given(np.ones_like(n)), np.ones_like(n)
    location, variance = mean, squares / (n - 1)
    shape = 2 + variance.mean() ** 2 / max(variance.var(ddof=1), ALL_EXPLAINED)
    rate = variance.mean() * (shape - 1)
    for _ in range(200):
        new_location = location_given(variance)
        new_variance = ((squares + n * (mean - new_location) ** 2) / 2 + rate) / (n / 2 + shape - 1)
        change = max(
            np.abs(new_location - location).max(), np.abs(new_variance / variance - 1).max()
        )
        location, variance = new_location, new_variance
        if change < _CONVERGED / 100:
            break
    return location, variance
