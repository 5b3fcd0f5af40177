"""Batches, covariates and subjects in the search, against a naive one."""

from dataclasses import replace

import numpy as np
import pytest

from sigfold.methods.greedy.method import FusedSteps, Greedy, GreedySettings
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
    given = {
        "nuisance": {"fusion": FusedSteps(nuisance=C.T)},
        "covariates": {"covariates": np.tile(C.T, (3, 1, 1))},
    }
    fits = Greedy(GreedySettings(), 4, X.shape[1]).fit(
        replace(problems_of(X, train, y, 0), **given[role])
    )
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


def test_repeated_samples_are_searched_as_subject_means():
    rng, subjects = np.random.default_rng(0), np.arange(60) % 20
    X, y = rng.normal(size=(60, 300)), subjects % 2
    design = replace(Design.plain(60), subjects=subjects)
    fits = Greedy(GreedySettings(), 5, X.shape[1]).fit(
        replace(problems_of(X, subjects >= 4, y, 2), design=design)
    )
    assert fits.panel(0) == naive_panel(
        X.reshape(3, 20, -1).mean(0)[4:], y[4:20], 2, 5, losses=hat_matrix_losses
    )
