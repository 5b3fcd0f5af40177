"""The screen of one matrix, with the room that a batch of searches needs to use it."""

import numpy as np

from sigfold.arrays import Bools, Floats, Ints, Singles, round_up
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
from sigfold.methods.jit import aligned_zeros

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
    """Successive batches share its large arrays, since fresh memory is slow to touch."""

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
