"""Steps that the search applies itself, against a matrix that has been through them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigfold.methods.greedy.method import Greedy, GreedySettings
from sigfold.preprocessing.in_fold import FoldSteps
from sigfold.validation.resampling import Design
from tests.methods.test_greedy_search import hat_matrix_losses, naive_panel, outcome_and_folds
from tests.support import problems_of


def loss_beside_covariates(Z, C, y, penalty):
    """Covariates are unpenalised, so each refit is least squares on a stacked system."""
    design, loss = np.column_stack([np.ones(len(Z)), C, Z]), 0.0
    prior = np.sqrt(penalty) * np.eye(design.shape[1])[1 + C.shape[1] :]
    for out in range(len(Z)):
        A = np.vstack([np.delete(design, out, 0), prior])
        b = np.append(np.delete(y, out), np.zeros(len(prior)))
        loss += (y[out] - design[out] @ np.linalg.lstsq(A, b)[0]) ** 2
    return loss


@pytest.mark.parametrize("role", ["nuisance", "covariates"])
def test_projecting_in_the_kernel_equals_adjusting_the_matrix(role):
    rng, n_genes = np.random.default_rng(0), 1200 if role == "nuisance" else 25
    C = np.column_stack([np.eye(3)[np.arange(40) % 3], rng.normal(size=40)])
    X = rng.normal(size=(40, n_genes)) + C @ rng.normal(0, 2, (4, n_genes))
    X[:, 5] = C[:, 0]
    y, train = outcome_and_folds(rng, 40, 0, 3)
    y += C[:, 3]
    given = C.T if role == "nuisance" else np.tile(C.T, (3, 1, 1))
    fits = Greedy(X, GreedySettings(), 4).fit(replace(problems_of(train, y, 0), **{role: given}))
    for k, rows in enumerate(train):
        left = (X[rows] - C[rows] @ np.linalg.lstsq(C[rows], X[rows])[0]).round(12)

        def with_covariates(Z, panel, Y, penalty, own=C[rows]):
            return np.array(
                [
                    loss_beside_covariates(Z[:, [*panel, g]], own, Y[:, 0], penalty)
                    for g in range(Z.shape[1])
                ]
            )

        losses = hat_matrix_losses if role == "nuisance" else with_covariates
        assert fits.panel(k) == naive_panel(left, y[rows], 0, 4, losses=losses)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_batches_beside_covariates_equal_covariates_on_an_adjusted_matrix(n_classes):
    rng, batches = np.random.default_rng(0), np.eye(3)[np.arange(40) // 14].T
    covariates = rng.normal(size=(2, 40)) + 2 * batches[:2]
    X = rng.normal(size=(40, 1200)) + np.vstack([batches, covariates]).T @ rng.normal(
        size=(5, 1200)
    )
    y, train = outcome_and_folds(rng, 40, n_classes, 20)
    problems = replace(problems_of(train, y, n_classes), covariates=np.tile(covariates, (20, 1, 1)))
    fits = Greedy(X, GreedySettings(), 6).fit(replace(problems, nuisance=batches))
    for k, rows in enumerate(train):
        adjusted = FoldSteps(X, 1200, False, None, batches).fit(rows, covariates).matrix()
        expected = Greedy(adjusted, GreedySettings(), 6).fit(problems.take([k]))
        assert fits.panel(k) == expected.panel(0)


def unnormalised(rng, n_samples, n_genes):
    """Samples differ in shape as well as in level, so that each fold's quantiles do."""
    levels, spreads = rng.normal(0, 2, n_genes), rng.lognormal(-1, 1, n_genes)
    X = levels + spreads * rng.normal(size=(n_samples, n_genes))
    return np.sinh(X * rng.uniform(0.05, 0.5, (n_samples, 1))) + rng.normal(size=(n_samples, 1))


@given(
    seed=st.integers(0, 2**32),
    n_genes=st.sampled_from([3, 40, 700]),
    n_classes=st.sampled_from([0, 2, 4]),
    digits=st.sampled_from([0, 1, 9]),
    has_batches=st.booleans(),
)
def test_own_quantiles_equal_a_normalised_matrix(seed, n_genes, n_classes, digits, has_batches):
    rng, n_candidates = np.random.default_rng(seed), n_genes - 1
    X = unnormalised(rng, 24, n_genes).round(digits)
    batches = np.eye(2)[np.arange(24) // 12].T if has_batches else None
    y, train = outcome_and_folds(rng, 24, n_classes, 3)
    steps = FoldSteps(X, n_candidates, True, None, batches)
    problems = problems_of(train, y, n_classes)
    fits = Greedy(X[:, :-1], GreedySettings(), 5).fit(
        replace(problems, quantiles=steps.ranked.fit(train), nuisance=batches)
    )
    for k, rows in enumerate(train):
        expected = Greedy(steps.fit(rows).matrix(), GreedySettings(), 5).fit(problems.take([k]))
        assert fits.panel(k) == expected.panel(0)
        np.testing.assert_allclose(fits.values[k], expected.values[0], atol=1e-9)


def test_repeated_samples_are_searched_as_subject_means():
    rng, subjects = np.random.default_rng(0), np.arange(60) % 20
    X, y = rng.normal(size=(60, 300)), subjects % 2
    design = replace(Design.plain(60), subjects=subjects)
    fits = Greedy(X, GreedySettings(), 5).fit(
        replace(problems_of(subjects >= 4, y, 2), design=design)
    )
    assert fits.panel(0) == naive_panel(
        X.reshape(3, 20, -1).mean(0)[4:], y[4:20], 2, 5, losses=hat_matrix_losses
    )
