"""The 16-bit screen against float64: a reach may be too long, but never too short."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfold.methods.greedy.matrix_kernel import Matrix
from sigfold.methods.greedy.product_kernel import PROBES_AT_ONCE, TILE, multiply_tile
from sigfold.methods.greedy.screen_kernel import to_shorts
from sigfold.methods.greedy.search import Screening, make_screen
from tests.methods.test_greedy_search import QUIRKS, spoil, standardised


@numba.njit
def multiply(tile, probes, products):
    multiply_tile(tile, probes, products)


@given(seed=st.integers(0, 2**32), n_pairs=st.integers(1, 40))
def test_products_equal_numpys(seed, n_pairs):
    rng, most = np.random.default_rng(seed), int(32767 / np.sqrt(n_pairs))
    genes, probes = (
        rng.integers(-most, most + 1, (n, 2 * n_pairs), np.int16) for n in (TILE, PROBES_AT_ONCE)
    )
    tile = genes.reshape(TILE, n_pairs, 2).swapaxes(0, 1).reshape(n_pairs, -1).copy()
    multiply(tile, probes, products := np.empty((PROBES_AT_ONCE, TILE), np.int32))
    assert (products == probes.astype(int) @ genes.T).all()


def test_products_on_a_processor_without_wide_registers():
    test = f"{__file__}::test_products_equal_numpys"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=plain, check=True)


def reaches_and_cosines(X, train, rng, n_targets):
    """Each probe is a gene's own direction, or noise."""
    screen = make_screen(Matrix(np.ascontiguousarray(X.T)))
    screening = Screening(screen, len(train), n_targets, follows_panels=False)
    screening.start(train, np.zeros((len(train), 0, len(X))), None)
    probes = np.zeros((len(train), n_targets, screening.probes.shape[1]))
    cosines = np.zeros((len(train), X.shape[1]))
    for k, rows in enumerate(train):
        Z, genes = standardised(X[rows])
        probe = rng.normal(size=(n_targets, rows.sum()))
        if k % 2 and genes.size:
            probe[0] = 100 * Z[:, rng.integers(genes.size)]
        probe -= probe.mean(1, keepdims=True)
        probes[k][:, np.flatnonzero(rows)] = probe = probe / np.linalg.norm(probe)
        cosines[k, genes] = np.linalg.norm(probe @ Z, axis=0) / np.sqrt(rows.sum())
    to_shorts(probes.reshape(-1, probes.shape[2]), screening.probes)
    tiles = screening.find_reaches(np.arange(len(train)), n_targets).of_genes
    reaches = np.zeros_like(cosines)
    reaches[:, screen.genes] = tiles.swapaxes(0, 1).reshape(len(train), -1)[:, : screen.genes.size]
    return reaches, cosines


@given(
    seed=st.integers(0, 2**32),
    n_samples=st.sampled_from([6, 17, 64, 301]),
    n_targets=st.sampled_from([1, 2, 7]),
    quirks=st.lists(st.sampled_from(QUIRKS), max_size=12),
)
def test_no_reach_is_too_short(seed, n_samples, n_targets, quirks):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, size=(n_samples, 70))
    for quirk in quirks:
        spoil(X, quirk, rng)
    train = rng.random((5, n_samples)).argsort(1) >= rng.integers(n_samples // 2, size=(5, 1))
    reaches, cosines = reaches_and_cosines(X, train, rng, n_targets)
    assert (reaches >= cosines).all()


@pytest.mark.parametrize("n_samples", [40, 2000])
def test_reaches_are_close_enough_to_rule_genes_out(n_samples):
    rng = np.random.default_rng(0)
    train = rng.random((3, n_samples)) > 0.2
    reaches, cosines = reaches_and_cosines(rng.normal(size=(n_samples, 200)), train, rng, 1)
    assert (reaches < 1.02 * cosines + 0.004).all()
