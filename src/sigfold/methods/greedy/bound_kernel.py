"""A bound on what any gene can gain, from one inner product with it.

In the terms of `ridge_kernel`, take x of unit length, m = x'M x, q = penalty + m and
z = M(e / d^2). Leverage only grows and c'c >= m^2, so the loss falls by at most

    gain <= (2/q) (x'e) (x'z) - (m/q)^2 (x'e)^2,        summed over targets.

For any s, write h = (s e + z/s) / 2. Whatever x'(s e - z/s) may be, that is at most

    gain <= 2 (x'h)^2 / (q + m^2 / (2 s^2)),

and little is lost, because z is nearly parallel to e. The bound falls as m grows, so M's lowest
eigenvalue gives one that holds for all genes, and a gene's own m a tighter one.

Scaled to unit length, h is the *probe*, and a gene's *reach* is an upper limit on its cosine
with the probe. `screen_kernel` works the reaches out, and they only ever rule genes out.
"""

from typing import Any, NamedTuple

import numpy as np

from sigfold.arrays import Floats, Singles
from sigfold.jit import kernel
from sigfold.methods.greedy.ridge_kernel import Ridge, dot, project, residualise

_ABOVE_ROUNDING = np.float32(1.0001)


class Aim(NamedTuple):
    """The constants of one step's bound."""

    loss: float  # Of the current panel; 0 if nothing is left to explain.
    h_squares: float
    s_squared: float
    least_m: float


@kernel
def aim(ridge: Ridge, size: int, probe: Floats, weighted: Floats) -> Aim:
    """Write the probe (n_targets, n_rows); `weighted` is scratch space (n_rows,)."""
    e, d, u, train = ridge.e, ridge.d, ridge.u, ridge.train
    n_train = dot(train, train)
    loss = e_squares = z_squares = 0.0
    for target in range(e.shape[0]):
        for i in range(d.size):
            weighted[i] = e[target, i] / d[i] ** 2
        loss += dot(weighted, e[target])
        mean = dot(weighted, train) / n_train
        for i in range(d.size):
            weighted[i] -= mean * train[i]
        residualise(u, size, weighted, probe[target])
        e_squares += dot(e[target], e[target])
        z_squares += dot(probe[target], probe[target])
    if e_squares == 0:
        return Aim(0.0, 0.0, 1.0, 1.0)

    s = (z_squares / e_squares) ** 0.25
    h_squares = 0.0
    for target in range(e.shape[0]):
        for i in range(d.size):
            probe[target, i] = (s * e[target, i] + probe[target, i] / s) / 2
        project(ridge.basis, probe[target])
        h_squares += dot(probe[target], probe[target])
    if h_squares == 0:
        return Aim(0.0, 0.0, 1.0, 1.0)
    for target in range(e.shape[0]):
        for i in range(d.size):
            probe[target, i] *= h_squares**-0.5

    most_explained = 0.0  # The top eigenvalue of u'u, by Gershgorin's circles.
    for j in range(size):
        most_explained = max(most_explained, ridge.overlap[j])
    least_m = max(1 - most_explained, ridge.penalty / (ridge.penalty + size))
    return Aim(loss, h_squares, s * s, least_m)


@kernel
def reach_needed(step: Aim, penalty: float, gain: float) -> float:
    """The reach below which no gene can gain this much."""
    divisor = _divisor(penalty, step.least_m, 1 / (2 * step.s_squared))
    return np.sqrt(max(gain, 0.0) * divisor / (2 * step.h_squares))


@kernel
def tighten(step: Aim, penalty: float, explained: Singles, reach: Singles) -> None:
    """Shorten a tile's reaches by as much as each gene's own m is above the least.

    explained : at least 1 - m
    """
    least_m, weight = np.float32(step.least_m), np.float32(1 / (2 * step.s_squared))
    least_divisor = _divisor(np.float32(penalty), least_m, weight) * _ABOVE_ROUNDING
    for j in range(reach.size):
        m = max(np.float32(1) - explained[j], least_m)
        reach[j] *= np.sqrt(least_divisor / _divisor(np.float32(penalty), m, weight))


@kernel
def _divisor(penalty: Any, m: Any, weight: Any) -> Any:
    return penalty + m + m * m * weight
