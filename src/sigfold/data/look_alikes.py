"""Samples so alike that they are probably the same material."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfold.arrays import Floats, Ints, varies

FEWEST_GENES = 10
_MOST_GENES = 2000
# Distances are shares of the typical one between samples.
_CLOSE = 0.25
_CLOSE_PER_GENE = 0.002  # With few genes, strangers come close by chance.
_GAP = 4.0
_LARGEST_GROUP = 12


@dataclass(frozen=True)
class Likeness:
    """Mean squared distances between samples, on standardised genes."""

    distances: Floats  # (n_samples, n_samples), with -1 on the diagonal
    n_genes: int
    is_known: bool  # With too few genes, every distance is 1.

    @classmethod
    def of(cls, values: Floats) -> Self:
        """values : (n_samples, n_genes), on a log scale. Too few genes show no likeness."""
        varying = np.flatnonzero(varies(values))
        distances: Floats = np.ones((len(values), len(values)))
        if varying.size >= FEWEST_GENES:
            distances = _distances(values[:, varying[:: -(-varying.size // _MOST_GENES)]])
        np.fill_diagonal(distances, -1)
        return cls(distances, values.shape[1], varying.size >= FEWEST_GENES)

    def groups(self) -> Ints:
        """For each sample, the first of its group.

        A group is up to 12 samples whose distances from one of them are under a quarter of the
        typical distance and of its distance to anyone else.
        """
        groups = np.arange(len(self.distances))
        largest = min(_LARGEST_GROUP, groups.size // 4)
        close = min(_CLOSE, _CLOSE_PER_GENE * self.n_genes)
        has_neighbour = np.flatnonzero(np.count_nonzero(self.distances < close, axis=1) > 1)
        distances = self.distances[has_neighbour]
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : largest + 1]
        ordered = np.take_along_axis(distances, nearest, axis=1)
        stands_apart = (ordered[:, 1:-1] < close) & (_GAP * ordered[:, 1:-1] < ordered[:, 2:])
        for row, n_others in np.argwhere(stands_apart).tolist():
            joined = np.isin(groups, groups[nearest[row, : n_others + 2]])
            groups[joined] = groups[joined].min()
        return groups

    def remoteness(self) -> Floats:
        """Each sample's median distance from the others."""
        return np.median(self.distances, axis=1)


def _distances(values: Floats) -> Floats:
    present = (~np.isnan(values)).astype(np.float32)
    Z = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    if present.all():
        one_sided, shared = (Z**2).sum(1, keepdims=True), np.array(Z.shape[1])
    else:
        one_sided, shared = Z**2 @ present.T, present @ present.T
    distances = np.maximum(one_sided + one_sided.T - 2 * (Z @ Z.T), 0) / np.maximum(shared, 1)
    return np.where(shared >= FEWEST_GENES, distances / (np.median(distances) or 1.0), 1.0)
