"""Every method keeps the contract, and `check_method` notices one that does not."""

from dataclasses import replace

import numpy as np
import pytest

import sigfold
from sigfold.methods.checking import check_configured
from sigfold.methods.registry import METHODS, method_named
from sigfold.methods.single import Fit
from sigfold.methods.wrappers import AutoSize, TargetRate, Tiered, WithCutoff
from sigfold.validation.outcome import TieredClasses
from tests.released.centroid import Centroid, Centroids

LIGHT = {"splits": 8, "final_splits": 8}
SETTINGS = {"forward": LIGHT, "two-stage": LIGHT | {"cuts": 0.7}}


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"estimator"}))
def test_sigfolds_own_methods(name):
    assert sigfold.check_method(name, SETTINGS.get(name)) is None


@pytest.mark.parametrize("name", ["greedy", "profile"])
@pytest.mark.parametrize(
    "wrap",
    [
        AutoSize,
        lambda inner: WithCutoff(inner, TargetRate(metric="sensitivity", rate=0.9)),
        lambda inner: Tiered(AutoSize(inner), ["a", "b"]),
    ],
)
def test_the_wrappers(name, wrap):
    method, tiers = method_named(name), np.arange(60.0) % 3
    outcome = TieredClasses(1.0 * (tiers == 0), ("controls", "cases"), tiers, ("a", "b"))
    assert check_configured(wrap(method(method.settings_type(), 20, 40)), outcome) is None


class Peeking(Centroid):
    def fit(self, problems):
        return super().fit(replace(problems, train=np.ones_like(problems.train)))


class Unfiltered(Centroid):
    def fit(self, problems):
        return super().fit(replace(problems, allowed=None))


class Unforced(Centroid):
    def fit(self, problems):
        return Centroid(self.settings, self.panel_size, self.n_genes).fit(problems)


class Unseeded(Centroid):
    def fit_one(self, problem):
        shuffled = np.random.default_rng().permutation(np.arange(2, 40))
        return super().fit_one(replace(problem, genes=shuffled[:9]))


class Overwriting(Centroid):
    def fit(self, problems):
        problems.X[0] = 0


def predicting_with(predictor_type):
    class Swapped(Centroid):
        def fit_one(self, problem):
            model = super().fit_one(problem).model(None)
            predictor = predictor_type(**dict(model.predictor))
            predictor.remember()
            return Fit(lambda _: model._replace(predictor=predictor))

    return Swapped


class Descendant(Centroids):
    def remember(self):
        pass


class Forgetful(Descendant):
    _offset: float = 0.0

    def remember(self):
        self._offset = 1.0

    def predict(self, panel_values):
        return super().predict(panel_values + self._offset)


class Sociable(Descendant):
    def predict(self, panel_values):
        return super().predict(panel_values - np.nansum(panel_values, axis=0) / 60)


class Brittle(Descendant):
    def predict(self, panel_values):
        predictions = super().predict(panel_values)
        return replace(predictions, scores=predictions.scores + 0 * panel_values.sum(1))


def test_a_sound_method_passes_whatever_its_predictor_descends_from():
    assert sigfold.check_method(predicting_with(Descendant)) is None


@pytest.mark.parametrize(
    ("method", "complaint"),
    [
        (Peeking, "Peeking, on two classes: Held-out samples changed its model"),
        (Unfiltered, "chose a filtered gene"),
        (Unforced, "lacks a forced gene"),
        (Unseeded, "problem.random"),
        (predicting_with(Forgetful), "must answer as its fit did"),
        (predicting_with(Sociable), "must not depend on the other samples"),
        (predicting_with(Brittle), "missing value"),
        (type("Vague", (Centroid,), {"outcomes": frozenset()}), "must declare `outcomes`"),
    ],
)
def test_a_broken_method_is_told_what_is_wrong(method, complaint):
    with pytest.raises(AssertionError, match=complaint):
        sigfold.check_method(method)


def test_a_method_cannot_write_to_the_matrix():
    with pytest.raises(AssertionError, match="read-only"):
        sigfold.check_method(Overwriting)
