"""Many greedy searches on one matrix, taking their steps together."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sigfold.arrays import Bools, Floats, Ints, Singles, round_up
from sigfold.jit import aligned_zeros
from sigfold.methods.greedy.bound_kernel import Aim
from sigfold.methods.greedy.matrix_kernel import Matrix
from sigfold.methods.greedy.product_kernel import PROBES_AT_ONCE, TILE
from sigfold.methods.greedy.screen_kernel import (
    UNIT,
    Folds,
    Reaches,
    Screen,
    add_squares,
    fill_screen,
    find_reaches,
    measure_folds,
    to_shorts,
)
from sigfold.methods.greedy.search_kernel import Batch, Scratch, aim_all, choose, find_best
from sigfold.preprocessing.quantiles import Quantiles
from sigfold.stats.linear import training_basis

_BATCH_BYTES = 32 << 20
_BATCH = 32  # More would push the searches' state out of the processor's cache.
_NO_FREEDOM = 1e-9

ROW_MULTIPLE = 32  # Loops over padded rows have no scalar remainder.
_LARGEST_SCALE = np.float32(1e15)


def make_screen(matrix: Matrix, wanted: Bools | None = None) -> Screen:
    """Of all genes, or the wanted ones."""
    n_genes, n_samples = matrix.values.shape
    genes = np.arange(n_genes) if wanted is None else np.flatnonzero(wanted)
    shape = round_up(genes.size, TILE) // TILE, round_up(n_samples, 2) // 2, 2 * TILE
    everyone, row, x = aligned_zeros((3, round_up(n_samples, ROW_MULTIPLE)))
    everyone[:n_samples], row[n_samples:] = 1, np.nan
    tiles, shorts = aligned_zeros(shape, np.int16), aligned_zeros(x.shape, np.int16)
    room = Screen(tiles, genes, np.float32(0), has_gaps=False)
    n_varying, has_gaps, moved = fill_screen(matrix, room, everyone, row, x, shorts)
    # Each entry of a probe is off by up to half a step. The rest is for float32's own rounding.
    rounding = np.float32(1.01 * (moved + np.sqrt(n_samples) / (2 * UNIT)) + 1e-5)
    return Screen(tiles[: round_up(n_varying, TILE) // TILE], genes[:n_varying], rounding, has_gaps)


class Screening:
    """The room that a batch of searches needs to use a screen.

    Successive batches share its large arrays, since fresh memory is slow to touch.
    """

    def __init__(
        self, screen: Screen, n_searches: int, n_probes: int, follows_panels: bool
    ) -> None:
        """`n_probes` is the most that one search sends at once."""
        self._screen = screen
        n_tiles, n_pairs = screen.tiles.shape[:2]
        n_rows = round_up(n_searches * n_probes, PROBES_AT_ONCE)
        self.probes = aligned_zeros((n_rows, 2 * n_pairs), np.int16)
        self.scale = aligned_zeros((n_tiles, n_searches, TILE), np.float32)
        self._slack = aligned_zeros((n_tiles * screen.has_gaps, n_searches, TILE), np.float32)
        self.explained = aligned_zeros((n_tiles * follows_panels, n_searches, TILE), np.float32)
        self.reaches = Reaches(
            of_genes=aligned_zeros((n_tiles, n_searches, TILE), np.float32),
            highest=aligned_zeros((n_searches, n_tiles), np.float32),
            products=aligned_zeros((n_rows, TILE), np.int32),
        )

    def start(self, train: Bools, basis: Floats, allowed: Bools | None) -> None:
        """Work out the scales of a new batch."""
        screen, (n_searches, n_samples) = self._screen, train.shape
        masks = np.zeros((2, round_up(n_searches, PROBES_AT_ONCE), self.probes.shape[1]), np.int16)
        masks[:, :n_searches, :n_samples] = train, ~train
        folds = Folds(
            train=masks[0],
            held_out=masks[1],
            n_train=train.sum(1, np.float32),
            tile=aligned_zeros(screen.tiles.shape[1:], np.int16),
            products=aligned_zeros((3, masks.shape[1], TILE), np.int32),
        )
        measure_folds(screen, folds, self.scale, self._slack)
        self.explained[:] = 0
        if basis.shape[1]:
            self._allow_for(basis)
        self.scale[-1:, :, (screen.genes.size - 1) % TILE + 1 :] = 0
        if allowed is not None:
            places = np.resize(screen.genes, (len(self.scale), TILE))
            self.scale[:, :n_searches] *= allowed.take(places, axis=1).swapaxes(0, 1)

    def find_reaches(self, searches: Ints, n_targets: int) -> Reaches:
        """For the first `probes`, which belong to these searches."""
        find_reaches(
            self._screen, self.probes, n_targets, searches, self.scale, self._slack, self.reaches
        )
        return self.reaches

    def follow(self, searches: Ints, u: Floats, sizes: Ints) -> None:
        """Add what these searches' newest genes explain of every other."""
        if self.explained.size:
            to_shorts(u[searches, sizes[searches] - 1], self.probes)
            add_squares(self.find_reaches(searches, 1).of_genes, searches, self.explained)

    def _allow_for(self, basis: Floats) -> None:
        """A gene loses length to the basis, by no more than its reach along it."""
        n_searches, n_vectors, n_rows = basis.shape
        to_shorts(basis.reshape(-1, n_rows), self.probes)
        lost: Singles = self.find_reaches(np.arange(n_searches), n_vectors).of_genes
        np.square(np.minimum(lost, 1, out=lost), out=lost)
        left = np.sqrt(np.maximum(1 - self._screen.rounding - lost, 1e-30, out=lost), out=lost)
        np.minimum(np.divide(self.scale, left, out=left), _LARGEST_SCALE, out=self.scale)


class Searches(NamedTuple):
    train: Bools  # (n_searches, n_samples)
    targets: Floats  # (n_searches, n_targets, n_samples), not read in held-out rows
    # Two bases (n_searches, any, n_samples), from `training_basis`.
    basis: Floats  # Removed from the genes.
    covariates: Floats  # The part of that which is in the model, and so removed from the targets.
    allowed: Bools | None  # (n_searches, n_genes)
    follows_panels: bool  # Whether to bound each gene by its own m. It changes no panel.

    def take(self, part: slice | Ints) -> "Searches":
        allowed = None if self.allowed is None else self.allowed[part]
        return self._replace(
            train=self.train[part],
            targets=self.targets[part],
            basis=self.basis[part],
            covariates=self.covariates[part],
            allowed=allowed,
        )


class _Work(NamedTuple):
    """What the kernels that evaluate genes all take."""

    matrix: Matrix
    screen: Screen
    scratch: Scratch


class GreedySearch:
    """Forward selection by exact leave-one-out squared error of a ridge model.

    values : (n_genes, n_samples), NaN where missing
    penalty : the ridge penalty, as a multiple of the number of training rows
    forced : genes that open every panel
    residuals_on : variables (any, n_samples) that are first removed, as all samples fit them
    """

    def __init__(
        self,
        values: Floats,
        panel_size: int,
        penalty: float,
        forced: Sequence[int],
        residuals_on: Floats | None,
    ) -> None:
        # Writable and read-only arrays would each be compiled for.
        values = np.ascontiguousarray(values, dtype=np.float64).view()
        values.flags.writeable = False
        self._matrix = Matrix(values)
        if residuals_on is not None:
            basis, _ = training_basis(residuals_on, np.ones(values.shape[1], bool))
            self._matrix = Matrix(values, basis=basis)
        self._n_rows = round_up(values.shape[1], ROW_MULTIPLE)
        self._panel_size = min(panel_size, len(values))
        self._penalty, self._forced = float(penalty), forced

    def panels(self, searches: Searches) -> Ints:
        """(n_searches, panel_size): the genes in the order chosen, then -1 if too few vary."""
        return self._panels(searches, self._matrix, self._screen)

    def normalised_panels(self, searches: Searches, quantiles: Quantiles) -> Ints:
        """Each reference gets its own screen. On real arrays, a bound on how far the genes move
        from a common one lets too many through."""
        panels = np.empty((len(searches.train), self._panel_size), np.int64)
        for number in np.unique(quantiles.numbers):
            own = np.flatnonzero(quantiles.numbers == number)
            matrix = self._matrix._replace(
                places=quantiles.ranked.places, reference=quantiles.references[number]
            )
            wanted = (
                None if searches.allowed is None else np.logical_or.reduce(searches.allowed[own])
            )
            panels[own] = self._panels(searches.take(own), matrix, make_screen(matrix, wanted))
        return panels

    @cached_property
    def _screen(self) -> Screen:
        return make_screen(self._matrix)

    def _panels(self, searches: Searches, matrix: Matrix, screen: Screen) -> Ints:
        n_searches, n_targets, _ = searches.targets.shape
        n_genes, n_rows = screen.genes.size, self._n_rows
        step = min(int(np.clip(_BATCH_BYTES // (12 * n_genes + 1), 4, _BATCH)), n_searches)
        n_probes = max(n_targets, searches.basis.shape[1])
        screening = Screening(screen, step, n_probes, searches.follows_panels)
        scratch = Scratch(
            row=aligned_zeros((n_rows,)),
            x=aligned_zeros((n_rows,)),
            c=aligned_zeros((n_rows,)),
            probe=aligned_zeros((n_targets, n_rows)),
            evaluated=np.empty(n_genes, np.int64),
            losses=np.empty(n_genes),
        )
        batches = (searches.take(slice(k, k + step)) for k in range(0, n_searches, step))
        work = _Work(matrix, screen, scratch)
        return np.concatenate([self._finish(some, screening, work) for some in batches])

    def _finish(self, searches: Searches, screening: Screening, work: _Work) -> Ints:
        batch, active = self._start(searches, screening), np.arange(len(searches.train))
        screening.start(searches.train, batch.basis, searches.allowed)

        def add(genes: Ints) -> None:
            choose(batch, active, genes, *work)
            screening.follow(active, batch.u, batch.size)

        for gene in np.flatnonzero(np.isin(work.screen.genes, self._forced))[: self._panel_size]:
            add(np.full_like(active, gene))
        while (active := active[batch.size[active] < self._panel_size]).size:
            active = active[: aim_all(batch, active, screening.probes, work.scratch)]
            reaches, best = screening.find_reaches(active, batch.e.shape[1]), np.empty_like(active)
            find_best(batch, active, reaches, *work, best)
            active = active[best >= 0]
            add(best[best >= 0])
        return batch.panel

    def _start(self, searches: Searches, screening: Screening) -> Batch:
        train, targets, n_searches = searches.train, searches.targets, len(searches.train)
        n_rows = self._n_rows
        n_train = train.sum(1, keepdims=True)

        def padded(array: Floats | Bools) -> Floats:
            wider = aligned_zeros((*array.shape[:-1], n_rows))
            wider[..., : array.shape[-1]] = array
            return wider

        # Taking off a training value first makes a constant target exactly zero.
        pivot = targets[np.arange(n_searches), :, train.argmax(1)]
        mask, basis, covariates = padded(train), padded(searches.basis), padded(searches.covariates)
        e = padded(np.where(train[:, None], targets - pivot[..., None], 0.0))
        e -= (e.sum(2) / n_train)[..., None] * mask[:, None]
        e -= e @ covariates.mT @ covariates
        d = 1 - mask / n_train - (covariates**2).sum(1)
        # A row that the model fits whatever its value, such as a lone category, cannot be judged.
        e *= (d > _NO_FREEDOM)[:, None]
        return Batch(
            train=mask,
            e=e,
            d=np.where(d > _NO_FREEDOM, d, 1.0),
            u=aligned_zeros((n_searches, self._panel_size, n_rows)),
            overlap=np.zeros((n_searches, self._panel_size)),
            basis=basis,
            panel=np.full((n_searches, self._panel_size), -1),
            penalty=self._penalty,
            size=np.zeros(n_searches, np.int64),
            aims=np.zeros((n_searches, len(Aim._fields))),
            scale=screening.scale,
            explained=screening.explained,
        )
