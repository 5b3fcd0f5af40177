"""Scores of ordered gene pairs, a tile at a time. Values are (n_samples, n_genes), controls first.

Each kernel writes scores (n_genes, width): every gene against the genes of one tile.
"""

import numpy as np
from numpy.typing import NDArray

from sigfold.arrays import Floats
from sigfold.jit import kernel

Scores = NDArray[np.int32]


@kernel
def cases_covered(
    genes: Floats, tile: Floats, n_controls: int, highest: Floats, scores: Scores
) -> None:
    """The cases whose difference is strictly above every control's. A gap is never above."""
    for gene in range(genes.shape[1]):
        for j in range(tile.shape[1]):
            highest[j], scores[gene, j] = -np.inf, 0
        for i in range(n_controls):
            value = genes[i, gene]
            for j in range(tile.shape[1]):
                difference = value - tile[i, j]
                highest[j] = difference if difference > highest[j] else highest[j]
        for j in range(tile.shape[1]):
            highest[j] = np.inf if highest[j] == -np.inf else highest[j]
        for i in range(n_controls, genes.shape[0]):
            value = genes[i, gene]
            for j in range(tile.shape[1]):
                scores[gene, j] += np.int32(value - tile[i, j] > highest[j])


@kernel
def order_reversals(
    genes: Floats, tile: Floats, n_controls: int, _: Floats, scores: Scores
) -> None:
    """How much more often the gene is the higher in cases, times the sizes of both classes."""
    for gene in range(genes.shape[1]):
        for j in range(tile.shape[1]):
            scores[gene, j] = 0
        for i in range(genes.shape[0]):
            value = genes[i, gene]
            weight = np.int32(n_controls - genes.shape[0] if i < n_controls else n_controls)
            for j in range(tile.shape[1]):
                scores[gene, j] += weight if value > tile[i, j] else np.int32(0)
