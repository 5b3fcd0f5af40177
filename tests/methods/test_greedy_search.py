"""The bounded, batched search against searches that take no short cut."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigfold
from sigfold.methods.greedy.method import Greedy, GreedySettings
from tests.support import problems_of


def standardised(X):
    """Returns the columns that vary, imputed and scaled, and which they are."""
    varies = [g for g in range(X.shape[1]) if len(set(X[~np.isnan(X[:, g]), g])) > 1]
    centred = X[:, varies] - np.nanmax(X[:, varies], axis=0)
    centred = np.nan_to_num(centred - np.nanmean(centred, axis=0))
    real = centred.std(0) > 1e-11 * np.abs(np.nanmean(X[:, varies], axis=0))
    return (centred / centred.std(0))[:, real], np.array(varies, int)[real]


def refitted_loss(Z, Y, penalty):
    """Leave each sample out in turn, and solve the ridge again without it."""
    design = np.column_stack([np.ones(len(Z)), Z])
    ridge = penalty * np.diag([0] + [1] * Z.shape[1])
    loss = 0.0
    for out in range(len(Z)):
        A, B = np.delete(design, out, 0), np.delete(Y, out, 0)
        loss += ((Y[out] - design[out] @ np.linalg.solve(A.T @ A + ridge, A.T @ B)) ** 2).sum()
    return loss


def refitted_losses(Z, panel, Y, penalty):
    return np.array([refitted_loss(Z[:, [*panel, g]], Y, penalty) for g in range(Z.shape[1])])


def hat_matrix_losses(Z, panel, Y, penalty):
    """The same from the hat matrix, quick enough for thousands of genes."""
    P = Z[:, panel]
    M = (
        np.eye(len(Z))
        - 1 / len(Z)
        - P @ np.linalg.solve(P.T @ P + penalty * np.eye(len(panel)), P.T)
    )
    C = M @ Z
    q = penalty + (Z * C).sum(0)
    diagonal = np.diag(M)[:, None] - C**2 / q
    return sum((((e[:, None] - C * (e @ Z) / q) / diagonal) ** 2).sum(0) for e in (M @ Y).T)


def naive_panel(X, y, n_classes, size, penalty=3.0, forced=(), losses=refitted_losses):
    Z, genes = standardised(X)
    Y = np.eye(n_classes)[y] if n_classes else y[:, None]
    panel = [k for k, gene in enumerate(genes) if gene in forced]
    while len(panel) < min(size, len(genes)):
        loss = losses(Z, panel, Y, penalty * len(X))
        loss[panel] = np.inf
        panel.append(int(np.flatnonzero(loss <= loss.min() * (1 + 1e-9))[0]))
    return genes[panel].tolist()


def fast_panels(X, train, y, n_classes, size, penalty=3.0, forced=()):
    fits = Greedy(GreedySettings(penalty=penalty), size, X.shape[1], forced).fit(
        problems_of(X, train, y, n_classes)
    )
    return [fits.panel(k) for k in range(len(train))]


def outcome_and_folds(rng, n_samples, n_classes, n_folds):
    y = np.arange(n_samples) % n_classes if n_classes else rng.normal(size=n_samples)
    return y, rng.random((n_folds, n_samples)).argsort(1) >= n_samples // 5


def spoil(X, quirk, rng):
    gene, other = rng.integers(X.shape[1], size=2)
    match quirk:
        case "duplicate":
            X[:, gene] = X[:, other]
        case "mirror image":
            X[:, gene] = 3 - 2 * X[:, other]
        case "constant":
            X[:, gene] = 0.1
        case "constant but for one sample":
            X[:, gene] = 0.1 + (np.arange(len(X)) == rng.integers(len(X)))
        case "constant but for rounding":
            X[:, gene] = rng.choice([0.3, 0.1 + 0.2], len(X))
        case "nearly constant":
            X[:, gene] = 5 + 1e-8 * rng.normal(size=len(X))
        case "outlier":
            X[rng.integers(len(X)), gene] = 1e7
        case "offset":
            X[:, gene] = 1e6 + rng.normal(size=len(X))
        case "gaps":
            X[rng.random(X.shape) < 0.15] = np.nan
        case "absent":
            X[:, gene] = np.nan


QUIRKS = [
    "duplicate",
    "mirror image",
    "constant",
    "constant but for one sample",
    "constant but for rounding",
    "nearly constant",
    "outlier",
    "offset",
    "gaps",
    "absent",
]


@given(
    seed=st.integers(0, 2**32),
    n_genes=st.integers(1, 9),
    n_classes=st.sampled_from([0, 2, 3, 4]),
    penalty=st.sampled_from([0.05, 1.0, 3.0]),
    quirks=st.lists(st.sampled_from(QUIRKS), max_size=4),
)
def test_panel_equals_refitting_everything(seed, n_genes, n_classes, penalty, quirks):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(17, n_genes))
    for quirk in quirks:
        spoil(X, quirk, rng)
    y, train = outcome_and_folds(rng, 17, n_classes, 2)
    expected = [naive_panel(X[rows], y[rows], n_classes, 4, penalty) for rows in train]
    assert fast_panels(X, train, y, n_classes, 4, penalty) == expected


@pytest.mark.parametrize("n_classes", [0, 2, 4, 8])
@pytest.mark.parametrize("quirk", ["none", *QUIRKS])
def test_bound_never_rules_out_the_winner(quirk, n_classes):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(45, 1500)) + rng.normal(size=(45, 5)) @ rng.normal(size=(5, 1500)) / 2
    for _ in range(1 if quirk == "gaps" else 400):
        spoil(X, quirk, rng)
    y, train = outcome_and_folds(rng, 45, n_classes, 4)
    expected = [
        naive_panel(X[rows], y[rows], n_classes, 8, losses=hat_matrix_losses) for rows in train
    ]
    assert all(len(panel) == 8 for panel in expected)
    assert fast_panels(X, train, y, n_classes, 8) == expected


@pytest.mark.parametrize("forced", [(), (3, 70, 900)])
@pytest.mark.parametrize("penalty", [0.1, 3.0])
def test_a_panel_larger_than_the_cohort(forced, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(45, 1000)) + rng.normal(size=(45, 5)) @ rng.normal(size=(5, 1000))
    y, train = outcome_and_folds(rng, 45, 2, 3)
    expected = [
        naive_panel(X[rows], y[rows], 2, 50, penalty, forced, hat_matrix_losses) for rows in train
    ]
    assert fast_panels(X, train, y, 2, 50, penalty, forced) == expected


def test_real_cohort_matches_the_exhaustive_search(real_cohort):
    dataset = sigfold.read_dataset(*real_cohort("all"))
    X, y = dataset.values, (dataset.samples["mol_biol"] == "NEG").to_numpy(int)
    _, train = outcome_and_folds(np.random.default_rng(0), len(X), 2, 3)
    expected = [naive_panel(X[rows], y[rows], 2, 10, losses=hat_matrix_losses) for rows in train]
    assert fast_panels(X, train, y, 2, 10) == expected


def test_offset_of_a_million_changes_nothing():
    rng = np.random.default_rng(0)
    X, (y, train) = rng.normal(size=(40, 800)), outcome_and_folds(rng, 40, 2, 5)
    assert fast_panels(X + 1e6, train, y, 2, 10) == fast_panels(X, train, y, 2, 10)


def test_batch_shape_changes_nothing():
    rng = np.random.default_rng(0)
    X, (y, train) = rng.normal(size=(40, 800)), outcome_and_folds(rng, 40, 2, 130)
    one_by_one = [fast_panels(X, rows[None], y, 2, 6)[0] for rows in train]
    assert fast_panels(X, train, y, 2, 6) == one_by_one


def test_forced_genes_open_the_panel():
    rng = np.random.default_rng(0)
    X, (y, (rows,)) = rng.normal(size=(20, 12)), outcome_and_folds(rng, 20, 2, 1)
    expected = naive_panel(X[rows], y[rows], 2, 4, forced=(3, 7))
    assert expected[:2] == [3, 7]
    assert fast_panels(X, [rows], y, 2, 4, forced=(3, 7)) == [expected]
