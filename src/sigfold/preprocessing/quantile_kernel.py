"""Making references, and reading them without `numpy.take`'s wide indices or `interp`'s search."""

import numpy as np
from numpy.typing import NDArray

from sigfold.arrays import Bools, Floats
from sigfold.jit import kernel

Places = NDArray[np.uint32]

_COLUMNS_AT_ONCE = 256


@kernel
def average_rows(values: Floats, chosen: Bools, means: Floats) -> None:
    """Write each choice's mean over zeros. Unlike BLAS, it rounds alike in any batch."""
    for first in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        for k in range(chosen.shape[0]):
            mean, n = means[k, first : first + _COLUMNS_AT_ONCE], 0
            for row in range(values.shape[0]):
                if chosen[k, row]:
                    part, n = values[row, first:], n + 1
                    for j in range(mean.size):
                        mean[j] += part[j]
            for j in range(mean.size):
                mean[j] /= n


@kernel
def look_up(table: Floats, doubled_places: Places, out: Floats) -> None:
    one = np.uint32(1)
    for i in range(doubled_places.size):
        place = doubled_places[i]
        out[i] = (table[place >> one] + table[(place + one) >> one]) / 2


@kernel
def interpolate(table: Floats, places: Floats, out: Floats) -> None:
    """Places lie between 0 and the last, or are NaN."""
    last = np.uint64(table.size - 1)
    for i in range(places.size):
        below = np.uint64(places[i] if places[i] > 0 else 0.0)
        rise = table[min(below + np.uint64(1), last)] - table[below]
        out[i] = table[below] + (places[i] - below) * rise
