import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import MultiTaskElasticNet
from sklearn.preprocessing import scale

from sigfold.methods.linear.elastic_net import PATH
from sigfold.methods.registry import method_named
from tests.support import problems_of


def cohort(n_classes, n_genes=700):
    rng = np.random.default_rng(n_classes)
    y = np.arange(50) % n_classes if n_classes else rng.normal(size=50)
    X = rng.normal(size=(50, n_genes)) + rng.normal(size=(50, 3)) @ rng.normal(size=(3, n_genes))
    X[:, :4] += y[:, None]
    return X, y, rng.random((3, 50)).argsort(1) >= 10


def fit(name, problems, size=6):
    method = method_named(name)
    settings = method.settings_type()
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
        Z, Y = scale(X[rows]), scale(problems.targets()[k].T[rows], with_std=False)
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
