"""For each method, what its user would otherwise run on one training fold, with no validation.

Each takes the fold's values, its outcome and the panel size.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from fastcan import FastCan
from scipy.stats import rankdata
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, MultiTaskElasticNet
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.cohorts import Shape
from benchmarks.timing import median_seconds
from sigfold.methods.linear.elastic_net import PATH

Array = np.ndarray
_TIMED_SPLITS = 5


def fastcan_seconds(X: Array, y: Array, size: int) -> float:
    targets = y if y.dtype.kind == "f" else pd.get_dummies(y, drop_first=True).to_numpy(float)
    return median_seconds(lambda: FastCan(min(size, len(X) - 2), verbose=0).fit(X, targets), 15)


def best_genes(X: Array, y: Array, n: int) -> Array:
    return X[:, np.argsort(-np.nan_to_num(f_classif(X, y)[0]))[:n]]


def top_genes(X: Array, y: Array, size: int) -> None:
    GaussianNB().fit(best_genes(X, y, size), y)


def svm(X: Array, y: Array, size: int) -> None:
    SVC(gamma="auto").fit(scale(best_genes(X, y, size)), y)


def random_genes(X: Array, y: Array, size: int) -> None:
    LinearDiscriminantAnalysis("lsqr", "auto").fit(X[:, :size], y)


def elastic_net(X: Array, y: Array, size: int) -> None:
    """Down the same path of penalties, until too many genes enter."""
    Z, Y = np.asfortranarray(scale(X)), scale(pd.get_dummies(y, drop_first=True).to_numpy(float))
    net = (ElasticNet if Y.shape[1] == 1 else MultiTaskElasticNet)(warm_start=True)
    for alpha in 2 * np.linalg.norm(Z.T @ Y, axis=1).max() / len(Z) * PATH:
        if np.atleast_2d(net.set_params(alpha=alpha).fit(Z, Y).coef_).any(0).sum() > size:
            break


def all_ratios(X: Array, y: Array) -> Array:
    genes = best_genes(X, y, 100) if X.shape[1] > 100 else X
    return (genes[:, :, None] - genes[:, None]).reshape(len(X), -1)


def ratioscore(X: Array, y: Array, size: int) -> Array:
    """Like sigfold's, it draws among the 1,000 ratios that cover most."""
    ratios, rng = all_ratios(X, y), np.random.default_rng(0)
    ratios = ratios[:, np.argsort(-(ratios[y == 1] > ratios[y == 0].max(0)).sum(0))[:1000]]
    cases, controls = ratios[y == 1], ratios[y == 0]

    def cover(is_above: Array, most: int) -> list[int]:
        chosen = []
        while len(chosen) < most and (gains := is_above.sum(0)).any():
            chosen.append(gains.argmax())
            is_above = is_above[~is_above[:, chosen[-1]]]
        return chosen

    pooled = np.zeros(ratios.shape[1], bool)
    for _ in range(200):
        drawn = rng.permutation(len(controls))[: len(controls) * 4 // 5]
        pooled[cover(cases > controls[drawn].max(0), len(cases))] = True
    return ratios[:, cover((cases > controls.max(0)) & pooled, size)]


def ratio_svm(X: Array, y: Array, size: int) -> None:
    Z = scale(ratioscore(X, y, size))
    for width, cost in product((0.1, 1), (0.3, 3, 30)):
        cross_val_score(KernelRidge(1 / cost, kernel="rbf", gamma=width / Z.shape[1]), Z, y)


def ktsp(X: Array, y: Array, size: int) -> None:
    is_higher = all_ratios(X, y) > 0
    order = np.argsort(is_higher[y == 0].mean(0) - is_higher[y == 1].mean(0))
    pairs = np.column_stack(np.divmod(order, min(X.shape[1], 100)))
    for _ in range(max(size // 2, 1)):
        pairs = pairs[~np.isin(pairs, pairs[0]).any(1)]


def profile(X: Array, y: Array, size: int) -> None:
    n_cases, n_controls = (y == 1).sum(), (y == 0).sum()
    wins = rankdata(X, axis=0)[y == 1].sum(0) - n_cases * (n_cases + 1) / 2
    auc = wins / (n_cases * n_controls)
    best = np.argsort(-np.abs(auc - 0.5))[:size]
    signed = X[:, best] * np.where(auc[best] < 0.5, -1, 1)
    np.sort((signed > np.sort(signed[y == 0], axis=0)[-1 - n_controls // 20]).sum(1)[y == 0])


def forward_seconds(X: Array, y: Array, size: int) -> float:
    """Two steps of a plain sequential search with 100 splits, scaled up from a few fits."""
    n_candidates = (f_classif(X, y)[1] < 0.01).sum() if X.shape[1] > 200 else X.shape[1]
    splits = StratifiedShuffleSplit(_TIMED_SPLITS, test_size=0.2, random_state=0)
    seconds = median_seconds(partial(cross_val_score, SVC(), X[:, :2], y, cv=splits), 3)
    return seconds / _TIMED_SPLITS * 100 * n_candidates * min(size, 2)


def timed(fit: Callable[[Array, Array, int], object]) -> Callable[[Array, Array, int], float]:
    return lambda *problem: median_seconds(partial(fit, *problem))


PEERS = {
    "greedy": ("`fastcan`", fastcan_seconds),
    "top-genes": ("scikit-learn", timed(top_genes)),
    "elastic-net": ("scikit-learn", timed(elastic_net)),
    "svm": ("scikit-learn", timed(svm)),
    "random": ("scikit-learn", timed(random_genes)),
    "profile": ("NumPy", timed(profile)),
    "ktsp": ("NumPy", timed(ktsp)),
    "ratioscore": ("NumPy", timed(ratioscore)),
    "ratio-svm": ("NumPy, scikit-learn", timed(ratio_svm)),
    "forward": ("scikit-learn, 2 steps", forward_seconds),
    "two-stage": ("scikit-learn, 2 steps", forward_seconds),
}


@cache
def peer_seconds(method: str, shape: Shape) -> float:
    """On permuted labels, and logged values with no gaps, in the memory order that it prefers."""
    cohort, n_train = shape.cohort(), shape.n_samples * 4 // 5
    X = np.nan_to_num(cohort.expression.to_numpy()[:n_train], nan=8)
    X = np.log2(1 + X[:, np.ptp(X, axis=0) > 0]) if shape.values == "counts" else X
    outcome = cohort.samples["outcome"].iloc[:n_train]
    y = pd.factorize(outcome)[0] if shape.n_classes else outcome.to_numpy(float)
    y = np.random.default_rng(0).permutation(y)
    with warnings.catch_warnings(action="ignore"):
        return PEERS[method][1](np.asfortranarray(X), y, shape.panel_size)
