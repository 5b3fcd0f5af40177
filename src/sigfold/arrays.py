"""The array types that the layers pass to each other, and a few helpers for large ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]  # float64, which NumPy's stubs lose track of.
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Words = NDArray[np.uint64]
Genes = slice | list[int]  # Rows of a matrix (n_genes, n_samples).

_VALUES_AT_ONCE = 1 << 16


def round_up(n: int, multiple: int) -> int:
    return -(-int(n) // multiple) * multiple


def gene_blocks(n_genes: int, n_samples: int) -> list[slice]:
    """Blocks whose temporary arrays stay in the cache. There is always at least one."""
    step = _VALUES_AT_ONCE // max(n_samples, 1) + 1
    return [slice(first, min(first + step, n_genes)) for first in range(0, max(n_genes, 1), step)]


def in_blocks(
    of_genes: Callable[[slice], NDArray[Any]], n_genes: int, n_samples: int
) -> NDArray[Any]:
    """`of_genes` for all genes, without temporary arrays as large as the matrix."""
    first, *others = gene_blocks(n_genes, n_samples)
    start = of_genes(first)
    whole = np.empty((n_genes, *start.shape[1:]), start.dtype)
    whole[first] = start
    for block in others:
        whole[block] = of_genes(block)
    return whole


def has_gaps(values: Floats) -> bool:
    return bool(np.isnan(values.sum()))


def varies(X: Floats) -> Bools:
    """For each column, whether it has two different values. Gaps don't count."""
    return np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0)


def bitsets(masks: Bools) -> Words:
    """The last axis, 64 to a word."""
    padded = np.zeros((*masks.shape[:-1], round_up(masks.shape[-1], 64)), bool)
    padded[..., : masks.shape[-1]] = masks
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def with_nulls(values: Floats) -> list[Any]:
    """As nested lists for JSON, which has no NaN."""
    return np.where(np.isnan(values), np.array(None), values).tolist()


def ratio(numerators: Floats, denominators: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return numerators / np.where(denominators > 0, denominators, np.nan)


def sum_in_order(values: Floats) -> Floats:
    """Along the last axis, so that padding, which varies with the batch, changes no digit."""
    return np.cumsum(values, axis=-1)[..., -1]


def numbered(*columns: ArrayLike) -> Ints:
    """The distinct combinations of these columns as 0, 1, 2, ... in sorted order."""
    codes = np.zeros(np.size(columns[0]), np.int64)
    for column in columns:
        levels, within = np.unique(np.asarray(column), return_inverse=True)
        _, codes = np.unique(codes * levels.size + within, return_inverse=True)
    return codes


def padded_rows(masks: Bools) -> tuple[Ints, Bools]:
    """Each mask's rows, padded to one length with others, and which of them are its own."""
    rows = np.argsort(~masks, axis=1, kind="stable")[:, : masks.sum(1).max()].copy()
    return rows, np.take_along_axis(masks, rows, axis=1)


def known_mean(values: Floats, axis: int) -> Floats:
    """Over the values that are there; NaN where there are none. `np.nanmean` would warn."""
    return ratio(np.nansum(values, axis), np.count_nonzero(~np.isnan(values), axis) * 1.0)


def first_of_group(labels: ArrayLike) -> Ints:
    """For each label, the position of the first that equals it."""
    _, first, codes = np.unique(np.asarray(labels), return_index=True, return_inverse=True)
    return first[codes]


def overlaps(samples: Bools, genes: Words) -> NDArray[np.uint16]:
    """(n_problems, n_genes): how many of each problem's samples are in each gene's bitset."""
    counts = np.zeros((len(samples), len(genes)), np.uint16)
    for of_problems, of_genes in zip(bitsets(samples).T, genes.T, strict=True):
        counts += np.bitwise_count(of_problems[:, None] & of_genes)
    return counts
