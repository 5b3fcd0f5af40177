import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn.metrics import recall_score, roc_auc_score

from sigfold.stats.classification import weighted_auc
from sigfold.stats.intervals import wilson
from sigfold.validation.inference import at_least_as_good, nested_interval, score_interval
from sigfold.validation.metrics import METRICS, HeldOut, pool
from sigfold.validation.outcome import Predictions
from tests.support import outcome_of


@given(arrays(float, 9, elements=st.integers(0, 3)), arrays(float, 9, elements=st.integers(1, 3)))
def test_auc_matches_counting_every_pair(scores, weights):
    cases, controls = weights * (np.arange(9) < 4), weights * (np.arange(9) >= 4)
    wins = (scores[:, None] > scores) + (scores[:, None] == scores) / 2
    assert weighted_auc(scores, cases, controls) == pytest.approx(
        np.average(wins, weights=np.outer(cases, controls))
    )


def folds_of(y, n_classes, test):
    return HeldOut.of(outcome_of(np.tile(y, (len(test), 1)).astype(float), n_classes), ~test, test)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_metrics_match_scikit_learn_in_folds_of_unequal_size(n_classes):
    y, test = np.arange(30) % n_classes, np.array([np.arange(30) < 13, np.arange(30) >= 13])
    probabilities = np.random.default_rng(0).dirichlet(np.ones(n_classes), 30)
    calls, held_out = probabilities.argmax(1), folds_of(y, n_classes, test)
    predictions = Predictions(calls[held_out.rows], probabilities[held_out.rows].mT)

    def metric(name):
        return pool(*METRICS[name].parts(held_out, predictions), repeats=1)

    scores = probabilities[:, 1] if n_classes == 2 else probabilities
    aucs = [roc_auc_score(y[rows], scores[rows], multi_class="ovr") for rows in test]
    assert metric("auc") == pytest.approx(np.mean(aucs))
    assert metric("error") == pytest.approx(np.mean(calls != y))
    assert [metric("specificity"), metric("sensitivity")] == pytest.approx(
        recall_score(y, calls, average=None)[:2]
    )


def test_r2_is_pooled_and_measured_against_the_training_mean():
    y, calls = np.array([0.0, 2, 10, 12]), np.array([1.0, 1, 8, 12])
    held_out = folds_of(y, 0, np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool))
    parts = METRICS["r2"].parts(held_out, Predictions(calls[held_out.rows], None))
    assert pool(*parts, repeats=1) == pytest.approx(1 - 6 / (121 + 81 + 81 + 121))


@pytest.mark.parametrize("k", [0, 7, 40])
def test_wilson_matches_scipy(k):
    assert wilson(k / 40, 40) == pytest.approx(
        stats.binomtest(k, 40).proportion_ci(method="wilson")
    )


def test_auc_interval_ends_where_hanley_and_mcneil_put_the_estimate_at_the_limit():
    low, high = score_interval("auc", 0.8, outcome_of(np.arange(60) % 2, 2), np.arange(60))
    for auc in (low, high):
        q1, q2 = auc / (2 - auc), 2 * auc**2 / (1 + auc)
        error = np.sqrt((auc * (1 - auc) + 29 * (q1 + q2 - 2 * auc**2)) / 900)
        assert abs(0.8 - auc) / error == pytest.approx(1.96, abs=0.01)


def test_interval_follows_the_folds_when_they_disagree_and_the_samples_when_they_agree():
    outcome, ones = outcome_of(np.arange(400) % 2, 2), np.ones(10)
    aucs = np.tile([0.5, 0.9], 5)
    margin = stats.t.ppf(0.975, 9) * np.sqrt((1 / 10 + 1 / 4) * aucs.var(ddof=1))
    assert nested_interval(
        "error", (aucs, ones), 2, 1 / 4, outcome, np.arange(400)
    ) == pytest.approx((0.7, 0.7 - margin, 0.7 + margin))
    estimate, low, high = nested_interval("auc", (ones, ones), 2, 1 / 4, outcome, np.arange(400))
    assert estimate == high == 1
    assert 0.95 < low < 0.995


def test_ties_count_even_after_rounding_and_losses_take_the_other_tail():
    null = np.array([0.1, 0.3, 0.5])
    assert at_least_as_good(0.1 + 0.2, null, higher_is_better=True).tolist() == [False, True, True]
    assert at_least_as_good(0.1 + 0.2, null, higher_is_better=False).tolist() == [True, True, False]
