"""The two passes of ComBat that go over every gene in every fold."""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.jit import kernel

_SETTLED, _MOST_ROUNDS = 1e-6, 200


class Prior(NamedTuple):
    """Of one batch: normal for its locations, and inverse gamma for its variances."""

    mean: float
    spread: float
    shape: float
    rate: float


@kernel
def batch_moments(values: Floats, members: Ints, ends: Ints, moments: Floats) -> None:
    """Write each batch's count, mean, and squares about that. Gaps are left out.

    values : (n_genes, n_samples)
    members : samples, batch after batch, which stop at `ends`
    moments : (n_genes, n_batches, 3)
    """
    for gene in range(values.shape[0]):
        for batch in range(ends.size):
            own = members[ends[batch - 1] if batch else 0 : ends[batch]]
            n = total = squares = 0.0
            for sample in own:
                value = values[gene, np.uint64(sample)]
                n += 0.0 if np.isnan(value) else 1.0
                total += 0.0 if np.isnan(value) else value
            mean = total / max(n, 1.0)
            for sample in own:
                off = values[gene, np.uint64(sample)] - mean
                squares += 0.0 if np.isnan(off) else off * off
            moments[gene, batch, 0], moments[gene, batch, 1] = n, mean
            moments[gene, batch, 2] = squares


@kernel
def shrink(
    n: Floats, mean: Floats, squares: Floats, prior: Prior, location: Floats, variance: Floats
) -> None:
    """Improve one batch's locations and variances in turn, until no gene's move."""
    for _ in range(_MOST_ROUNDS):
        n_moved = 0
        for gene in range(n.size):
            weight = n[gene] * prior.spread
            new_location = (weight * mean[gene] + variance[gene] * prior.mean) / (
                weight + variance[gene]
            )
            about_it = squares[gene] + n[gene] * (mean[gene] - new_location) ** 2
            new_variance = (about_it / 2 + prior.rate) / (n[gene] / 2 + prior.shape - 1)
            n_moved += (abs(new_location - location[gene]) >= _SETTLED) | (
                abs(new_variance - variance[gene]) >= _SETTLED * variance[gene]
            )
            location[gene], variance[gene] = new_location, new_variance
        if n_moved == 0:
            break
