import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from sigfold.methods.greedy.method import Greedy, GreedySettings
from sigfold.methods.linear.models import LinearModels
from tests.support import problems_of


def cohort(n_classes, n_genes=60):
    rng = np.random.default_rng(n_classes)
    y = np.arange(40) % n_classes if n_classes else rng.normal(size=40)
    return rng.normal(size=(40, n_genes)) + rng.normal(size=(40, 1)) + 0.5 * y[:, None], y


def fit(X, y, n_classes, train):
    return Greedy(GreedySettings(), 5, X.shape[1]).fit(problems_of(X, train, y, n_classes))


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_held_out_values_and_labels_never_reach_the_model(n_classes):
    (X, y), train = cohort(n_classes), np.arange(40) >= 8
    X[::7, ::3] = np.nan
    other_X, other_y = X.copy(), y.copy()
    other_X[:4], other_X[4:8], other_y[:8] = 1e5 * X[:4], np.nan, y[1:9]
    before, after = fit(X, y, n_classes, train), fit(other_X, other_y, n_classes, train)
    assert len(before.panel(0)) == 5
    assert (before.panel(0), before.predictor(0)) == (after.panel(0), after.predictor(0))
    assert before.apparent() == after.apparent()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_locked_model_scores_as_in_validation_alone_or_in_a_batch(n_classes):
    X, y = cohort(n_classes)
    X[::7, ::3] = np.nan
    fits = fit(X, y, n_classes, np.arange(40) >= 8)
    values, predictor = X[:, fits.panel(0)], fits.predictor(0)
    together = predictor.predict(values).scores
    assert_array_equal(together, fits.predict(np.arange(40)[None]).scores[0])
    assert_array_equal(together, np.hstack([predictor.predict(row[None]).scores for row in values]))


def test_lda_matches_the_textbook_with_scikit_learns_shrinkage():
    X, y = cohort(3, n_genes=6)
    centroids = np.array([X[y == k].mean(0) for k in range(3)])
    residuals = X - centroids[y]
    shrinkage = ledoit_wolf_shrinkage(residuals / residuals.std(0))
    assert 0.05 < shrinkage < 0.95
    covariance = np.cov(residuals.T, bias=True)
    precision = np.linalg.inv(
        (1 - shrinkage) * covariance + shrinkage * np.diag(np.diag(covariance))
    )
    offsets = X[:, None] - centroids
    density = np.bincount(y) * np.exp(-np.einsum("ikg,gh,ikh->ik", offsets, precision, offsets) / 2)

    predictor = LinearModels.fit(X.T[None], problems_of(X, np.ones(40, bool), y, 3)).lock(
        0, list(range(6))
    )
    probabilities = expit(predictor.predict(X).scores)
    assert_allclose(probabilities.T, density / density.sum(1, keepdims=True), rtol=1e-9)


def test_ridge_matches_scikit_learn_at_the_penalty_with_least_gcv():
    X, y = cohort(0, n_genes=6)
    Z = (X - X.mean(0)) / X.std(0)

    def gcv(alpha):
        freedom = 1 + 2 * np.trace(Z @ np.linalg.solve(Z.T @ Z + alpha * np.eye(6), Z.T))
        return np.mean((y - Ridge(alpha).fit(Z, y).predict(Z)) ** 2) / (1 - freedom / 40) ** 2

    expected = Ridge(min(40 * np.geomspace(1e-4, 30, 23), key=gcv)).fit(Z, y).predict(Z)
    models = LinearModels.fit(X.T[None], problems_of(X, np.ones(40, bool), y, 0), gene_cost=2)
    assert_allclose(models.predict(X.T[None]).calls[0], expected, rtol=1e-9)


def test_apparent_figure_is_that_of_the_searchs_leave_one_out_predictions():
    X, y = cohort(0)
    fits = fit(X, y, 0, np.ones(40, bool))
    Z = X[:, fits.panel(0)]
    left_out = cross_val_predict(Ridge(3 * 40), (Z - Z.mean(0)) / Z.std(0), y, cv=LeaveOneOut())
    left_out -= (y.sum() - y) / 39
    # The rescaling is itself a light ridge, which costs a little.
    assert fits.apparent()[0] == pytest.approx(np.corrcoef(left_out, y)[0, 1] ** 2, abs=0.005)


def test_no_varying_gene_gives_a_constant_model():
    y = (np.arange(40) < 10).astype(int)
    fits = fit(np.ones((40, 3)), y, 2, np.ones(40, bool))
    assert fits.panel(0) == []
    assert set(fits.predictor(0).predict(np.empty((40, 0))).calls) == {0}
    assert fits.apparent() == [0.25]


@pytest.mark.parametrize("penalty", [3, 1000])
def test_the_apparent_error_of_one_gene_reads_no_label_through_the_mean(penalty):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    labels = np.array([y, *(rng.permutation(y) for _ in range(100))])
    X = rng.normal(size=(60, 1)) + 2 * y[:, None]
    method = Greedy(GreedySettings(penalty=penalty), 1, 1)
    observed, *null = method.fit(problems_of(X, labels >= 0, labels, 2)).apparent()
    assert observed < min(null)
    assert np.mean(null) > 0.44


def test_one_gene_cannot_seem_to_tell_three_classes_apart():
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 1)) + 3.0 * (y == 0)[:, None]
    assert (
        Greedy(GreedySettings(), 1, X.shape[1]).fit(problems_of(X, y >= 0, y, 3)).apparent()[0]
        > 1 / 3
    )
