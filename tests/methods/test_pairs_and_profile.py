"""Ratioscore, top-scoring pairs and the profile score against plain loops."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfold.methods.pairs import scan, scan_kernel
from sigfold.methods.pairs.ktsp import TopScoringPairs
from sigfold.methods.pairs.ratioscore import (
    Ratioscore,
    RatioscoreSettings,
    choose_ratios,
    draws_of_controls,
)
from sigfold.methods.profile.method import Profile, ProfileSettings
from tests.support import problems_of


def cohort(seed, n_samples, n_genes, share_missing):
    """Few distinct values force ties."""
    rng = np.random.default_rng(seed)
    y = (np.arange(n_samples) % 3 > 0).astype(int)
    X = (2 * rng.normal(size=(n_samples, n_genes)) + np.outer(y, rng.normal(size=n_genes))).round()
    X[rng.random(X.shape) < share_missing] = np.nan
    return X, y, np.arange(n_samples) >= 4


def naive_cover(X, y, pair, controls):
    ratio = X[:, pair[0]] - X[:, pair[1]]
    known = [value for value in ratio[y == 0][controls] if not np.isnan(value)]
    return {case for case in np.flatnonzero(y) if known and ratio[case] > max(known)}


def naive_greedy(covers, most):
    chosen, covered = [], set()
    while covers and len(chosen) < most:
        best = max(covers, key=lambda pair: len(covers[pair] - covered))
        if covers[best] <= covered:
            break
        chosen.append(best)
        covered |= covers[best]
    return chosen


def naive_ratios(X, y, draws, shortlist, most):
    full = {
        pair: naive_cover(X, y, pair, slice(None)) for pair in permutations(range(X.shape[1]), 2)
    }
    pairs = sorted(full, key=lambda pair: -len(full[pair]))[:shortlist]
    pooled = {
        pair
        for drawn in draws
        for pair in naive_greedy({pair: naive_cover(X, y, pair, drawn) for pair in pairs}, len(y))
    }
    return naive_greedy({pair: full[pair] for pair in pairs if pair in pooled}, most)


@given(
    seed=st.integers(0, 10_000),
    n_samples=st.sampled_from([13, 30, 410]),
    share_missing=st.sampled_from([0, 0.1, 0.7]),
    shortlist=st.sampled_from([7, 100]),
)
def test_ratioscore_equals_its_naive_twin(seed, n_samples, share_missing, shortlist):
    X, y, train = cohort(seed, n_samples, 5, share_missing)
    n_draws = 70 if n_samples < 20 else 4  # Over 64 draws, or 256 cases, take more words of bits.
    problem = next(problems_of(X, train, y, 2).each())
    expected = naive_ratios(X[train], y[train], draws_of_controls(problem, n_draws), shortlist, 4)
    chosen = choose_ratios(problem, RatioscoreSettings(draws=n_draws, shortlist=shortlist), 4)
    assert list(map(tuple, chosen.tolist())) == expected


def test_on_noise_ratioscore_clears_every_training_control_but_not_new_ones():
    rng, y = np.random.default_rng(0), np.arange(626) % 313 < 199
    X, train = rng.normal(size=(626, 30)), np.arange(626) < 313
    calls = (
        Ratioscore(RatioscoreSettings(), 40, X.shape[1])
        .fit(problems_of(X, train, y, 2))
        .predict(np.arange(626)[None])
        .calls[0]
    )
    assert calls[train & ~y].sum() == 0
    assert calls[train & y].mean() > 0.7
    assert calls[~train & ~y].mean() == pytest.approx(calls[~train & y].mean(), abs=0.15)


def test_pairs_are_the_same_whatever_the_tile(monkeypatch):
    X, _, _ = cohort(0, 30, 23, 0.1)
    scores = {
        (a, b): int(10 * (X[10:, a] > X[10:, b]).sum() - 20 * (X[:10, a] > X[:10, b]).sum())
        for a, b in permutations(range(23), 2)
    }
    expected = sorted(scores, key=lambda pair: -scores[pair])[:40]
    for tile in (4, 256):
        monkeypatch.setattr(scan, "_TILE", tile)
        pairs, found = scan.best_pairs(scan_kernel.order_reversals, X, 10, 40, 1)
        assert (list(map(tuple, pairs.tolist())), found.tolist()) == (
            expected,
            [scores[pair] for pair in expected],
        )


def test_ktsp_votes_with_an_odd_number_of_disjoint_pairs():
    X, y, train = cohort(0, 60, 20, 0)
    X[:, 3], X[:, 11] = 100 + y, 101 - y
    fits = TopScoringPairs(scan.PairSettings(), 8, X.shape[1]).fit(problems_of(X, train, y, 2))
    assert fits.panel(0)[:2] == [3, 11]
    assert len(fits.panel(0)) == 2 * len(fits.predictor(0).pairs) == 6


def naive_cutoff(controls, fpr):
    return min(
        value
        for value in controls
        if sum(other > value for other in controls) <= fpr * len(controls) + 1e-9
    )


def naive_profile(X, y, train, fpr, direction, size):
    genes = []
    for gene, values in enumerate(X.T):
        cases, controls = ([v for v in values[train & (y == k)] if not np.isnan(v)] for k in (1, 0))
        if cases and controls and len({*cases, *controls}) > 1:
            auc = np.mean([(a > b) + (a == b) / 2 for a in cases for b in controls])
            sign = -1 if auc < 0.5 and direction == "learnt" else 1
            votes = sign * values > naive_cutoff([sign * v for v in controls], fpr)
            genes.append((-round(sign * (auc - 0.5), 9), gene, votes))
    best = sorted(genes, key=lambda each: each[:2])[:size]
    score = sum((votes for *_, votes in best), np.zeros(len(X)))
    return [gene for _, gene, _ in best], score, score > naive_cutoff(score[train & (y == 0)], fpr)


@given(
    seed=st.integers(0, 10_000),
    share_missing=st.sampled_from([0, 0.1, 0.9]),
    fpr=st.sampled_from([0, 0.05, 0.1, 0.3]),
    direction=st.sampled_from(["learnt", "up"]),
    size=st.sampled_from([3, 8]),
)
def test_profile_equals_its_naive_twin(seed, share_missing, fpr, direction, size):
    X, y, train = cohort(seed, 65, 8, share_missing)
    fits = Profile(ProfileSettings(fpr=fpr, direction=direction), size, X.shape[1]).fit(
        problems_of(X, train, y, 2)
    )
    predictions = fits.predict(np.arange(65)[None])
    panel, score, calls = naive_profile(X, y, train, fpr, direction, size)
    assert fits.panel(0) == panel
    assert predictions.scores[0, 1].tolist() == score.tolist()
    assert predictions.calls[0].tolist() == calls.tolist()


def test_profile_puts_forced_genes_first_in_order_of_their_auc():
    X, y, train = cohort(0, 60, 8, 0)
    noise = np.arange(60) % 7
    X[:, 2], X[:, 5], X[:, 7] = noise, noise + 4 * y, y
    fits = Profile(ProfileSettings(), 3, X.shape[1], [2, 5]).fit(problems_of(X, train, y, 2))
    assert fits.panel(0) == [5, 2, 7]


def test_profile_gives_each_of_many_folds_what_it_gets_alone():
    X, y, _ = cohort(1, 40, 30, 0.1)
    train = np.random.default_rng(0).random((150, 40)) < 0.8
    method = Profile(ProfileSettings(), 4, X.shape[1])
    together = method.fit(problems_of(X, train, y, 2))
    for k in (0, 17, 74, 75, 149):
        alone = method.fit(problems_of(X, train[k], y, 2))
        assert (together.panel(k), together.predictor(k)) == (alone.panel(0), alone.predictor(0))
