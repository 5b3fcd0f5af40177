"""The exact leave-one-out loss of a ridge model, one added gene at a time.

For one search, M is the residual maker of the current panel: ridge on standardised genes with a
free intercept. It is the centring matrix of the training rows less `u u'` for each chosen gene.
With e = M y and d = diag(M), adding a centred gene x gives (Pahikkala et al.'s greedy RLS)

    c = M x,   q = penalty x'x + x'M x,   beta = x'e / q,
    loss = sum_i ((e_i - beta c_i) / (d_i - c_i^2 / q))^2.

Batches and covariates are first projected out of x; covariates also start inside M.

Everything here is float64 and reads training rows only, so it alone decides a panel.
"""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.jit import kernel
from sigfold.stats.linear import ALL_EXPLAINED, RESOLUTION


class Ridge(NamedTuple):
    """One search's model. Rows are padded, and held-out rows have e = u = 0 and d = 1."""

    train: Floats  # (n_rows,) 1 or 0
    e: Floats  # (n_targets, n_rows)
    d: Floats  # (n_rows,)
    u: Floats  # (panel_size, n_rows)
    overlap: Floats  # (panel_size,) the sum of each u's absolute products with all of them
    basis: Floats  # (any, n_rows) orthonormal or zero, centred: what is removed from each gene
    panel: Ints  # (panel_size,) chosen genes, then -1
    penalty: float  # As a multiple of the number of training rows.


@kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@kernel
def centre(values: Floats, train: Floats, x: Floats) -> float:
    """Write the gene less its training mean to x, with 0 in gaps and held-out rows.

    Returns x'x, or 0 for a gene that does not vary in training.
    """
    pivot = 0.0  # Subtracting a value first keeps the digits of a gene with a large offset.
    for i in range(values.size):
        if train[i] > 0 and not np.isnan(values[i]):
            pivot = values[i]
            break
    total = n_present = n_train = 0.0
    for i in range(values.size):
        present = 0.0 if np.isnan(values[i]) else train[i]
        x[i] = values[i] - pivot if present > 0 else 0.0
        total += x[i]
        n_present += present
        n_train += train[i]
    mean = total / max(n_present, 1.0)
    for i in range(values.size):
        x[i] = x[i] - mean if (train[i] > 0) & ~np.isnan(values[i]) else 0.0
    squares = dot(x, x)
    return squares if squares > n_train * (RESOLUTION * (pivot + mean)) ** 2 else 0.0


@kernel
def project(basis: Floats, x: Floats) -> None:
    for j in range(basis.shape[0]):
        along = dot(basis[j], x)
        for i in range(x.size):
            x[i] -= along * basis[j, i]


@kernel
def residualise(u: Floats, size: int, x: Floats, c: Floats) -> float:
    """Write M x to c, for a centred x and a panel of `size` genes. Returns x'x - x'M x."""
    for i in range(x.size):
        c[i] = x[i]
    explained = 0.0
    for j in range(size):
        along = dot(u[j], x)
        explained += along * along
        for i in range(x.size):
            c[i] -= along * u[j, i]
    return explained


@kernel
def prepare(ridge: Ridge, size: int, values: Floats, x: Floats, c: Floats) -> float:
    """Write a gene's x and c. Returns its q, or 0 if it does not vary in training."""
    squares = centre(values, ridge.train, x)
    if squares == 0:
        return 0.0
    if ridge.basis.shape[0]:
        project(ridge.basis, x)
        squares, before = dot(x, x), squares
        if squares <= ALL_EXPLAINED * before:
            return 0.0
    return (1 + ridge.penalty) * squares - residualise(ridge.u, size, x, c)


@kernel
def loss_with(ridge: Ridge, x: Floats, c: Floats, q: float) -> float:
    """The leave-one-out squared error once a prepared gene is added."""
    e, d, reciprocal = ridge.e, ridge.d, 1 / q
    loss = 0.0
    for target in range(e.shape[0]):
        beta = dot(x, e[target]) * reciprocal
        for i in range(x.size):
            miss = (e[target, i] - beta * c[i]) / (d[i] - c[i] * c[i] * reciprocal)
            loss += miss * miss
    return loss


@kernel
def add(ridge: Ridge, size: int, gene: int, x: Floats, c: Floats, q: float) -> None:
    """Make a prepared gene the panel's next."""
    for target in range(ridge.e.shape[0]):
        beta = dot(x, ridge.e[target]) / q
        for i in range(x.size):
            ridge.e[target, i] -= beta * c[i]
    scale = 1 / np.sqrt(q)
    for i in range(x.size):
        ridge.u[size, i] = c[i] * scale
        ridge.d[i] -= ridge.u[size, i] ** 2
    for j in range(size + 1):
        product = abs(dot(ridge.u[j], ridge.u[size]))
        ridge.overlap[j] += product
        ridge.overlap[size] += product if j < size else 0.0
    ridge.panel[size] = gene
