"""Error vectors of a ridge model, for every candidate added to one panel.

For a split, let A be the panel with an intercept and L L' its penalised normal equations on the
training rows. A candidate x enters by its Schur complement:

    p = L^-1 A'x,   q = x'x + penalty - p'p,   beta = (x'y - p' L^-1 A'y) / q,
    prediction = the panel's prediction + beta (x - (L^-1 A')' p).

Training sums are full sums less the held-out ones. Genes are the innermost loop.
"""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.jit import aligned_zeros, kernel
from sigfold.methods.scanning import ErrorCounts

TILE = 128


class LinearSplits(NamedTuple):
    """One panel's fits. Held-out rows and the panel's columns are padded with zeros."""

    columns: Floats  # (n_columns + n_outputs, n_samples): A, then y; times the samples' weights
    weights: Floats  # (n_samples,)
    rows: Ints  # (n_splits, n_held_out)
    counts: Ints  # (n_splits, n_held_out): what a wrong call costs; 0 in padding
    truth: Floats  # (n_splits, n_held_out)
    removed: Floats  # (n_splits, n_columns + n_outputs + 1, n_held_out): -columns, then -weights
    whitening: Floats  # (n_splits, n_columns, n_columns): L^-1
    fitted: Floats  # (n_splits, n_outputs, n_columns): -L^-1 A'y
    leverage: Floats  # (n_splits, n_held_out, n_columns): -L^-1 A' at the held-out rows
    predicted: Floats  # (n_splits, n_held_out, n_outputs): the panel's
    penalty: float
    tolerance: float  # Negative for classes, whose outputs are each class less the first.


class LinearScratch(NamedTuple):
    """Each row is one number for each gene of a tile."""

    x: Floats  # (n_samples, TILE)
    squares: Floats  # (n_samples, TILE)
    full: Floats  # (n_columns + n_outputs + 1, TILE)
    sums: Floats  # The same, on a split's training rows.
    p: Floats  # (n_columns, TILE)
    work: Floats  # (5, TILE)
    in_order: Ints  # 0, 1, 2, ...


@kernel
def linear_errors(
    splits: LinearSplits, genes: Floats, scratch: LinearScratch, errors: ErrorCounts
) -> None:
    """Write errors (n_genes, n_splits) for standardised genes (n_genes, n_samples)."""
    x, full, n_sums = scratch.x, scratch.full, splits.columns.shape[0]
    for first in range(0, genes.shape[0], TILE):
        width = min(TILE, genes.shape[0] - first)
        for i in range(genes.shape[1]):
            for j in range(width):
                x[i, j] = genes[first + j, i]
                scratch.squares[i, j] = x[i, j] ** 2
        for k in range(n_sums + 1):
            factors, rows = (
                (splits.columns[k], x) if k < n_sums else (splits.weights, scratch.squares)
            )
            _add_rows(full[k], scratch.work[4], factors, rows, scratch.in_order)
        for split in range(splits.rows.shape[0]):
            _fit_split(splits, split, scratch)
            _count_errors(splits, split, scratch)
            for j in range(width):
                errors[first + j, split] = scratch.work[0, j]


@kernel
def _fit_split(splits: LinearSplits, split: int, scratch: LinearScratch) -> None:
    """Leaves p, and each output's beta in its row of `sums`."""
    sums, p, in_order = scratch.sums, scratch.p, scratch.in_order
    n_columns, last, zeros = p.shape[0], sums.shape[0] - 1, scratch.work[4]
    for k in range(last + 1):
        rows = scratch.x if k < last else scratch.squares
        _add_rows(sums[k], scratch.full[k], splits.removed[split, k], rows, splits.rows[split])
    q = sums[last]
    for k in range(n_columns):
        _add_rows(p[k], zeros, splits.whitening[split, k, : k + 1], sums, in_order)
        for j in range(TILE):
            q[j] -= p[k, j] ** 2
    for j in range(TILE):
        q[j] = 1 / (q[j] + splits.penalty)
    for output in range(last - n_columns):
        beta, along = sums[n_columns + output], scratch.work[1]
        _add_rows(along, beta, splits.fitted[split, output], p, in_order)
        for j in range(TILE):
            beta[j] = along[j] * q[j]


@kernel
def _count_errors(splits: LinearSplits, split: int, scratch: LinearScratch) -> None:
    wrong, c, highest, call = scratch.work[0], scratch.work[1], scratch.work[2], scratch.work[3]
    n_columns, n_outputs = scratch.p.shape[0], splits.predicted.shape[2]
    _fill(wrong, 0.0)
    for k in range(splits.rows.shape[1]):
        cost, truth = float(splits.counts[split, k]), splits.truth[split, k]
        if cost == 0:
            continue
        _add_rows(
            c,
            scratch.x[splits.rows[split, k]],
            splits.leverage[split, k],
            scratch.p,
            scratch.in_order,
        )
        if splits.tolerance >= 0:
            miss, beta = splits.predicted[split, k, 0] - truth, scratch.sums[n_columns]
            for j in range(TILE):
                wrong[j] += cost if abs(miss + beta[j] * c[j]) > splits.tolerance else 0.0
            continue
        _fill(highest, 0.0)
        _fill(call, 0.0)
        for output in range(n_outputs):
            base, beta = splits.predicted[split, k, output], scratch.sums[n_columns + output]
            for j in range(TILE):
                value = base + beta[j] * c[j]
                call[j] = output + 1.0 if value > highest[j] else call[j]
                highest[j] = value if value > highest[j] else highest[j]
        for j in range(TILE):
            wrong[j] += cost if call[j] != truth else 0.0


@kernel
def _fill(out: Floats, value: float) -> None:
    for j in range(TILE):
        out[j] = value


@kernel
def _add_rows(out: Floats, start: Floats, factors: Floats, matrix: Floats, rows: Ints) -> None:
    """out = start + sum of factors[k] * matrix[rows[k]]. `out` may not overlap the others."""
    (fa, a), (fb, b) = _term(factors, matrix, rows, 0), _term(factors, matrix, rows, 1)
    (fc, c), (fd, d) = _term(factors, matrix, rows, 2), _term(factors, matrix, rows, 3)
    (fe, e), (ff, f) = _term(factors, matrix, rows, 4), _term(factors, matrix, rows, 5)
    for j in range(TILE):
        out[j] = start[j] + fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j] + fe * e[j] + ff * f[j]
    for k in range(6, factors.size, 4):
        (fa, a), (fb, b) = _term(factors, matrix, rows, k), _term(factors, matrix, rows, k + 1)
        (fc, c), (fd, d) = _term(factors, matrix, rows, k + 2), _term(factors, matrix, rows, k + 3)
        for j in range(TILE):
            out[j] += fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j]


@kernel
def _term(factors: Floats, matrix: Floats, rows: Ints, k: int) -> tuple[float, Floats]:
    """Several terms go into each pass over `out`; those past the end count for nothing."""
    return factors[k] if k < factors.size else 0.0, matrix[
        np.uint64(rows[min(k, factors.size - 1)])
    ]


def make_scratch(n_samples: int, n_columns: int, n_outputs: int) -> LinearScratch:
    n_sums = n_columns + n_outputs + 1
    heights = n_samples, n_samples, n_sums, n_sums, n_columns, 5
    x, squares, full, sums, p, work = (aligned_zeros((height, TILE)) for height in heights)
    return LinearScratch(x, squares, full, sums, p, work, np.arange(max(n_samples, n_columns)))
