"""The genes' values: as they are, or normalised to one fold's quantiles as they are read."""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats
from sigfold.methods.jit import kernel
from sigfold.methods.preprocessing.quantile_kernel import Places, look_up


class Matrix(NamedTuple):
    values: Floats  # (n_genes, n_samples), NaN where missing
    places: Places = np.empty((0, 0), np.uint32)  # Laid out alike, and read instead.
    reference: Floats = np.empty(0)


@kernel
def read_gene(matrix: Matrix, gene: int, row: Floats) -> None:
    """The row's padding is left as it is."""
    if matrix.places.size:
        look_up(matrix.reference, matrix.places[gene], row)
    else:
        for i in range(matrix.values.shape[1]):
            row[i] = matrix.values[gene, i]
