"""The steps of many searches, each evaluating only the genes that the bound cannot rule out."""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints, Singles
from sigfold.jit import kernel
from sigfold.methods.greedy.bound_kernel import Aim, aim, reach_needed, tighten
from sigfold.methods.greedy.matrix_kernel import Matrix, read_gene
from sigfold.methods.greedy.product_kernel import TILE
from sigfold.methods.greedy.ridge_kernel import Ridge, add, loss_with, prepare
from sigfold.methods.greedy.screen_kernel import (
    Reaches,
    Screen,
    Shorts,
    highest_of,
    place_of,
    to_shorts,
)

# Losses this close, as a share of the current loss, are tied; the first gene wins.
TIE = 1e-9
_NONE_LEFT = -1


class Batch(NamedTuple):
    """The state of many searches: the arrays of `Ridge`, and more, with searches first."""

    train: Floats
    e: Floats
    d: Floats
    u: Floats
    overlap: Floats
    basis: Floats
    panel: Ints
    penalty: float
    size: Ints  # Genes chosen so far.
    aims: Floats  # The fields of `Aim`, for the step in hand.
    scale: Singles  # From `measure_folds`; 0 once a gene is chosen or found constant.
    explained: Singles  # Laid out likewise, for `tighten`; or empty.


class Scratch(NamedTuple):
    row: Floats  # (n_rows,)
    x: Floats  # (n_rows,)
    c: Floats  # (n_rows,)
    probe: Floats  # (n_targets, n_rows)
    evaluated: Ints  # (n_genes,)
    losses: Floats  # (n_genes,)


@kernel
def aim_all(batch: Batch, active: Ints, probes: Shorts, scratch: Scratch) -> int:
    """Move the searches that go on to the front, and write their probes. Returns how many."""
    n_active, n_targets = 0, batch.e.shape[1]
    for search in active:
        step = aim(_ridge(batch, search), batch.size[search], scratch.probe, scratch.x)
        if step.loss > 0:
            for field in range(len(step)):
                batch.aims[search, field] = step[field]
            to_shorts(scratch.probe, probes[n_active * n_targets :])
            active[n_active] = search
            n_active += 1
    return n_active


@kernel
def find_best(
    batch: Batch,
    active: Ints,
    reaches: Reaches,
    matrix: Matrix,
    screen: Screen,
    scratch: Scratch,
    best: Ints,
) -> None:
    """Write each active search's gene with the least loss, or -1 if none is left."""
    for k in range(active.size):
        best[k] = _best_gene(batch, active[k], reaches, matrix, screen, scratch)


@kernel
def _best_gene(
    batch: Batch, search: int, reaches: Reaches, matrix: Matrix, screen: Screen, scratch: Scratch
) -> int:
    """It goes down the reaches, until the best gene so far proves that no other can match it."""
    ridge, size, aims = _ridge(batch, search), batch.size[search], batch.aims[search]
    step, of_tiles = Aim(aims[0], aims[1], aims[2], aims[3]), reaches.highest[search]
    for tile in range(batch.explained.shape[0]):
        tighten(step, ridge.penalty, batch.explained[tile, search], reaches.of_genes[tile, search])
        of_tiles[tile] = highest_of(reaches.of_genes[tile, search])

    least_loss, needed, n_evaluated = np.inf, 0.0, 0
    while True:
        reach = highest_of(of_tiles)
        if not reach > needed:  # Also if either is NaN.
            break
        tile = place_of(reach, of_tiles)
        of_genes = reaches.of_genes[tile, search]
        place = place_of(reach, of_genes)
        of_genes[place] = 0
        of_tiles[tile] = highest_of(of_genes)

        gene = tile * TILE + place
        read_gene(matrix, screen.genes[gene], scratch.row)
        q = prepare(ridge, size, scratch.row, scratch.x, scratch.c)
        if q == 0:
            batch.scale[tile, search, place] = 0
            continue
        scratch.evaluated[n_evaluated] = gene
        scratch.losses[n_evaluated] = new_loss = loss_with(ridge, scratch.x, scratch.c, q)
        n_evaluated += 1
        if new_loss < least_loss:
            least_loss = new_loss
            needed = reach_needed(step, ridge.penalty, step.loss * (1 - 2 * TIE) - new_loss)

    best = _NONE_LEFT
    for k in range(n_evaluated):
        is_tied = scratch.losses[k] <= least_loss + TIE * step.loss
        if is_tied and (best == _NONE_LEFT or scratch.evaluated[k] < best):
            best = scratch.evaluated[k]
    return best


@kernel
def choose(
    batch: Batch, searches: Ints, genes: Ints, matrix: Matrix, screen: Screen, scratch: Scratch
) -> None:
    """Add a gene (a position in the screen) to each of these searches, if it varies there."""
    for k in range(searches.size):
        search, gene = searches[k], genes[k]
        ridge, size = _ridge(batch, search), batch.size[search]
        batch.scale[gene // TILE, search, gene % TILE] = 0
        read_gene(matrix, screen.genes[gene], scratch.row)
        q = prepare(ridge, size, scratch.row, scratch.x, scratch.c)
        if q > 0:
            add(ridge, size, screen.genes[gene], scratch.x, scratch.c, q)
            batch.size[search] += 1


@kernel
def _ridge(batch: Batch, search: int) -> Ridge:
    return Ridge(
        batch.train[search],
        batch.e[search],
        batch.d[search],
        batch.u[search],
        batch.overlap[search],
        batch.basis[search],
        batch.panel[search],
        batch.penalty,
    )
