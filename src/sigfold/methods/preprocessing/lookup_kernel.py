"""Looking a table up at many places, without `numpy.take`'s wide indices or `interp`'s search."""

import numpy as np
from numpy.typing import NDArray

from sigfold.arrays import Floats
from sigfold.methods.jit import kernel


@kernel
def look_up(table: Floats, places: NDArray[np.uint32], out: Floats) -> None:
    for row in range(places.shape[0]):
        for i in range(places.shape[1]):
            out[row, i] = table[places[row, i]]


@kernel
def interpolate(table: Floats, places: Floats, out: Floats) -> None:
    """Places lie between 0 and the last, or are NaN."""
    last = np.uint64(table.size - 1)
    for row in range(places.shape[0]):
        for i in range(places.shape[1]):
            place = places[row, i]
            below = np.uint64(place if place > 0 else 0.0)
            rise = table[min(below + np.uint64(1), last)] - table[below]
            out[row, i] = table[below] + (place - below) * rise
