from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import MultiTaskElasticNet
from sklearn.preprocessing import scale

from sigfold.methods.linear.elastic_net import PATH
from sigfold.methods.ranking import regression_targets
from sigfold.methods.registry import METHODS, method_named
from tests.support import problems_of


def cohort(n_classes, n_genes=700):
    rng = np.random.default_rng(n_classes)
    y = np.arange(50) % n_classes if n_classes else rng.normal(size=50)
    X = rng.normal(size=(50, n_genes)) + rng.normal(size=(50, 3)) @ rng.normal(size=(3, n_genes))
    X[:, :4] += y[:, None]
    return X, y, rng.random((3, 50)).argsort(1) >= 10


def fit(name, problems, size=6):
    method = method_named(name)
    settings = method.settings_type(
        **({"splits": 8, "final_splits": 8} if name == "forward" else {})
    )
    n_genes = problems.X.shape[1]
    return method(method.settle(settings, problems.outcome, n_genes), size, n_genes).fit(problems)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_top_genes_are_those_of_the_f_test(n_classes):
    X, y, train = cohort(n_classes)
    X[::9, ::5], X[:, 600] = np.nan, X[:, 1]
    fits = fit("top-genes", problems_of(X + 1e6, train, y, n_classes))
    test = f_classif if n_classes else f_regression
    for k, rows in enumerate(train):
        f_values, _ = test(SimpleImputer().fit_transform(X[rows]), y[rows])
        assert fits.panel(k) == np.argsort(-f_values.round(6), kind="stable")[:6].tolist()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_elastic_net_is_scikit_learns_at_the_last_penalty_within_the_size(n_classes):
    X, y, train = cohort(n_classes)
    problems = problems_of(X, train, y, n_classes)
    fits = fit("elastic-net", problems)
    for k, rows in enumerate(train):
        Z, Y = scale(X[rows]), scale(regression_targets(problems)[k].T[rows], with_std=False)
        Y /= np.sqrt((Y**2).sum() / 40)
        net = MultiTaskElasticNet(tol=1e-10, max_iter=10_000, warm_start=True)
        for alpha in 2 * np.linalg.norm(Z.T @ Y, axis=1).max() / 40 * PATH[1:]:
            if net.set_params(alpha=alpha).fit(Z, Y).coef_.any(0).sum() > 6:
                break
            expected = net.coef_.copy()
        assert sorted(fits.panel(k)) == np.flatnonzero(expected.any(0)).tolist() != []
        assert_allclose(
            fits.by_size[k, -1][:, fits.places(k, None)], expected[:, fits.panel(k)], atol=1e-5
        )


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"two-stage", "estimator"}))
def test_no_method_reads_held_out_samples_or_filtered_genes_or_its_batch(name):
    X, y, train = cohort(2, n_genes=150)
    X[::9, ::5] = np.nan
    allowed, out = np.tile(np.arange(150) != 1, (3, 1)), ~train[1]
    other_X, other_y = X.copy(), y.copy()
    other_X[out], other_y[out] = 100 * X[out] ** 2, 1 - y[out]
    in_batch = fit(name, replace(problems_of(X, train, y, 2), allowed=allowed))
    alone = fit(name, replace(problems_of(other_X, train[1], other_y, 2), allowed=allowed[:1]))
    assert 1 not in in_batch.panel(1) != []
    assert (in_batch.panel(1), in_batch.predictor(1)) == (alone.panel(0), alone.predictor(0))
    locked = in_batch.predictor(1).predict(X[:, in_batch.panel(1)])
    assert_allclose(
        locked.scores, in_batch.predict(np.tile(np.arange(50), (3, 1))).scores[1], rtol=1e-12
    )
