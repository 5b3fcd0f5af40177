"""Every gene's reach, for many searches at once, from a 16-bit copy of the matrix.

    reach = (|product with the probe| + rounding + slack) * scale

`scale` is at least one over the gene's length on the search's training rows, and 0 for a gene
that is out of the running. `slack` covers gaps, which the fold fills with its own mean and the
screen with that of all samples. Both are (n_tiles, n_searches, TILE), as are the reaches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sigfold.arrays import Floats, Ints, Singles
from sigfold.jit import kernel
from sigfold.methods.greedy.matrix_kernel import Matrix, read_gene
from sigfold.methods.greedy.product_kernel import PROBES_AT_ONCE, TILE, multiply_tile
from sigfold.methods.greedy.ridge_kernel import centre, dot

Shorts = NDArray[np.int16]
Longs = NDArray[np.int32]

# What 1 becomes. Unit vectors' products are then under 2^31, and so is every partial sum.
UNIT = 32767
_ONE = np.float32(1)
_NO_VARIANCE = np.float32(1e-30)


class Screen(NamedTuple):
    """The genes that vary, centred on all samples and of unit length. Only a gap is 0."""

    tiles: Shorts  # (n_tiles, n_rows / 2, 2 * TILE), as `multiply_tile` reads them
    genes: Ints  # (n_varying,) each gene's row in the full matrix
    rounding: np.float32  # The most that a product of unit vectors can be off.
    has_gaps: bool


@kernel
def fill_screen(
    matrix: Matrix, screen: Screen, everyone: Floats, row: Floats, x: Floats, shorts: Shorts
) -> tuple[int, bool, float]:
    """Fill a screen's arrays, from the genes that it lists. `row` is padded with gaps.

    Returns how many vary, whether any has gaps, and the farthest that rounding moved one.
    """
    n_varying, n_gaps, most_moved = 0, 0, 0.0
    pairs, tiles = shorts.view(np.int32), screen.tiles.view(np.int32)
    for gene in screen.genes:
        read_gene(matrix, gene, row)
        centre(row, everyone, x)
        squares = dot(x, x)
        if squares == 0:
            continue
        factor, moved = UNIT / np.sqrt(squares), 0.0
        for i in range(row.size):
            is_gap, steps = np.isnan(row[i]), np.rint(x[i] * factor)
            steps = 0.0 if is_gap else np.copysign(1.0, x[i]) if steps == 0 else steps
            shorts[i] = np.int32(steps)
            moved += (steps - x[i] * factor) ** 2
            n_gaps += is_gap
        most_moved = max(most_moved, moved)
        tile, place = tiles[n_varying // TILE], np.uint64(n_varying % TILE)
        for pair in range(tile.shape[0]):
            tile[pair, place] = pairs[pair]
        screen.genes[n_varying] = gene
        n_varying += 1
    has_gaps = n_gaps > n_varying * (row.size - matrix.values.shape[1])
    return n_varying, has_gaps, np.sqrt(most_moved) / UNIT


@kernel
def to_shorts(probe: Floats, shorts: Shorts) -> None:
    for target in range(probe.shape[0]):
        for i in range(shorts.shape[1]):
            shorts[target, i] = np.rint(probe[target, i] * UNIT)


@kernel
def _multiply(tile: Shorts, probes: Shorts, n_probes: int, products: Longs) -> None:
    for first in range(0, n_probes, PROBES_AT_ONCE):
        multiply_tile(tile, probes[first:], products[first:])


class Folds(NamedTuple):
    """Masks of 0 and 1 (n_searches, rounded up, n_rows), and scratch space for their products."""

    train: Shorts
    held_out: Shorts
    n_train: Singles  # (n_searches,)
    tile: Shorts
    products: Longs  # (3, n_searches, rounded up, TILE), zero


@kernel
def measure_folds(screen: Screen, folds: Folds, scale: Singles, slack: Singles) -> None:
    """Write each search's scales and, if there is room for them, its slacks."""
    sums, lost, n_gaps = folds.products[0], folds.products[1], folds.products[2]
    step, n_searches = np.float32(1 / UNIT), folds.n_train.size
    for tile in range(screen.tiles.shape[0]):
        _multiply(screen.tiles[tile], folds.train, n_searches, sums)
        # A whole gene's squares sum to 1, and its few held-out rows round less than the others.
        _square(screen.tiles[tile], folds.tile)
        _multiply(folds.tile, folds.held_out, n_searches, lost)
        if slack.size:
            _mark_gaps(screen.tiles[tile], folds.tile)
            _multiply(folds.tile, folds.train, n_searches, n_gaps)
        for search in range(n_searches):
            n_train = folds.n_train[search]
            for j in range(scale.shape[2]):
                total = np.float32(sums[search, j]) * step
                n = max(n_train - np.float32(n_gaps[search, j]), _ONE)
                variance = _ONE - np.float32(lost[search, j]) * step - total * total / n
                # If rounding could hide all of it, the gene is never ruled out.
                variance = max(variance - np.float32(4) * screen.rounding, _NO_VARIANCE)
                scale[tile, search, j] = _ONE / np.sqrt(variance)
            for j in range(slack.shape[2] if slack.size else 0):
                n = max(n_train - np.float32(n_gaps[search, j]), _ONE)
                mean = abs(np.float32(sums[search, j])) * step / n + screen.rounding / np.sqrt(n)
                slack[tile, search, j] = mean * np.sqrt(np.float32(n_gaps[search, j]))


@kernel
def _square(tile: Shorts, squares: Shorts) -> None:
    """Rounded up."""
    for row in range(tile.shape[0]):
        for i in range(tile.shape[1]):
            value = np.float32(tile[row, i])
            squares[row, i] = min(np.ceil(value * value * np.float32(1 / UNIT)), np.float32(UNIT))


@kernel
def _mark_gaps(tile: Shorts, gaps: Shorts) -> None:
    for row in range(tile.shape[0]):
        for i in range(tile.shape[1]):
            gaps[row, i] = tile[row, i] == 0


class Reaches(NamedTuple):
    of_genes: Singles  # (n_tiles, n_searches, TILE)
    highest: Singles  # (n_searches, n_tiles), of each tile
    products: Longs  # Scratch, with a row of TILE for each probe.


@kernel
def find_reaches(
    screen: Screen,
    probes: Shorts,
    n_targets: int,
    searches: Ints,
    scale: Singles,
    slack: Singles,
    reaches: Reaches,
) -> None:
    """probes : `n_targets` rows for each of these searches, then enough to round the number up"""
    products, n_probes = reaches.products, searches.size * n_targets
    rounding = screen.rounding * np.float32(np.sqrt(n_targets))
    for tile in range(screen.tiles.shape[0]):
        _multiply(screen.tiles[tile], probes, n_probes, products)
        for k in range(searches.size):
            search = searches[k]
            reach, scales = reaches.of_genes[tile, search], scale[tile, search]
            _lengths(products[k * n_targets : (k + 1) * n_targets], reach)
            if slack.size:
                for j in range(reach.size):
                    reach[j] += slack[tile, search, j]
            for j in range(reach.size):
                reach[j] = (reach[j] + rounding) * scales[j]
            reaches.highest[search, tile] = highest_of(reach)


@kernel
def _lengths(products: Longs, lengths: Singles) -> None:
    step = np.float32(1 / UNIT**2)
    for j in range(lengths.size):
        lengths[j] = abs(np.float32(products[0, j])) * step
    if products.shape[0] > 1:
        for j in range(lengths.size):
            lengths[j] *= lengths[j]
        for target in range(1, products.shape[0]):
            for j in range(lengths.size):
                product = np.float32(products[target, j]) * step
                lengths[j] += product * product
        for j in range(lengths.size):
            lengths[j] = np.sqrt(lengths[j])


@kernel
def add_squares(reaches: Singles, searches: Ints, totals: Singles) -> None:
    for tile in range(totals.shape[0]):
        for search in searches:
            for j in range(totals.shape[2]):
                totals[tile, search, j] += reaches[tile, search, j] * reaches[tile, search, j]


@kernel
def highest_of(values: Singles) -> np.float32:
    """Floats that are not negative are ordered as their bits are, and that maximum vectorises."""
    highest = np.int32(0)
    for j in range(values.size):
        highest = max(highest, np.float32(values[j]).view(np.int32))
    return np.int32(highest).view(np.float32)


@kernel
def place_of(value: np.float32, values: Singles) -> int:
    """The last place that holds this value."""
    place = np.int32(0)
    for j in range(values.size):
        place = max(place, np.int32(j) if values[j] == value else np.int32(0))
    return int(place)
