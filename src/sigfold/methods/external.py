"""`estimator`: any scikit-learn estimator, given through Python.

It stays in this process's memory. The store holds only its description, never a pickle.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sigfold.arrays import Floats, known_mean
from sigfold.errors import InputError
from sigfold.methods.base import CLASSES, Predictor
from sigfold.methods.problems import Problem
from sigfold.methods.single import Fit, Model, OneAtATime
from sigfold.plain import PlainData
from sigfold.validation.metrics import METRICS, HeldOut
from sigfold.validation.outcome import Number, Outcome, Predictions

_IN_USE: dict[str, Any] = {}
_LARGEST_PANEL = 200


@contextmanager
def available(estimator: Any) -> Iterator[dict[str, str]]:
    """Makes an estimator available to runs in this process. Gives the settings that name it."""
    import joblib

    key = hashlib.sha256(joblib.hash(estimator).encode()).hexdigest()[:16]
    _IN_USE[key] = estimator
    try:
        yield {"description": re.sub(r"\s+| at 0x\w+", " ", repr(estimator)), "key": key}
    finally:
        del _IN_USE[key]


class ExternalSettings(PlainData):
    description: str = ""
    key: str = ""


class ExternalPredictor(Predictor):
    n_classes: int
    _fitted: Any = None
    _mean: Any = None

    def predict(self, panel_values: Floats) -> Predictions:
        fitted = self._fitted
        if fitted is None:
            raise InputError(
                "This run validated a scikit-learn estimator, which is not stored. Fit the "
                "estimator itself to predict."
            )
        X = np.where(np.isnan(panel_values), self._mean, panel_values)
        calls = np.asarray(fitted.predict(X), float).ravel()
        if not self.n_classes:
            return Predictions(calls, calls[None])
        name = next(
            (name for name in ("decision_function", "predict_proba") if hasattr(fitted, name)), None
        )
        own = getattr(fitted, name)(X).T if name else 1.0 * (calls == fitted.classes_[:, None])
        scores = np.full((self.n_classes, len(X)), -1e3)
        scores[fitted.classes_] = own if own.ndim == 2 else [-own, own]
        return Predictions(calls, scores)


class External(OneAtATime[ExternalSettings]):
    settings_type = ExternalSettings
    description = "a scikit-learn estimator"
    outcomes = CLASSES | {Number}
    options = frozenset({"candidates"})
    bytes_per_value = 32  # A guess: our copies of the training rows, and the estimator's.

    @classmethod
    def settle(cls, settings: ExternalSettings, outcome: Outcome, n_genes: int) -> ExternalSettings:
        from sklearn.base import is_classifier

        if is_classifier(_estimator(settings)) != bool(outcome.n_classes):
            raise InputError(
                f"{settings.description} does not predict {outcome.kind}. Give a classifier for "
                "classes, a regressor for numbers."
            )
        return settings

    @classmethod
    def run_defaults(cls, settings: ExternalSettings) -> dict[str, Any]:
        return {"permutations": 99}

    def sizes(self) -> list[int]:
        return []

    def fit_one(self, problem: Problem) -> Fit:
        from sklearn.base import clone

        estimator = clone(_estimator(self.settings))
        outcome = problem.outcome
        X = problem.values(problem.genes).T
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, int(problem.random().integers(2**31))))
        predictor = ExternalPredictor(n_classes=outcome.n_classes)
        predictor._mean = np.nan_to_num(known_mean(X, 0))
        y = outcome.values.astype(int) if outcome.n_classes else outcome.values
        predictor._fitted = estimator.fit(np.where(np.isnan(X), predictor._mean, X), y)

        def apparent() -> float:
            predictions = Predictions.stack([predictor.predict(X)])
            parts = METRICS[outcome.apparent_metric].parts(HeldOut.of_all(outcome), predictions)
            return float(np.divide(*parts)[0])

        used = problem.genes[_used(estimator, problem.genes.size)].tolist()
        panel = used if len(used) <= _LARGEST_PANEL else []
        model = Model(panel, predictor, apparent, problem.genes.tolist())
        return Fit(lambda _: model)


def _estimator(settings: ExternalSettings) -> Any:
    if settings.key not in _IN_USE:
        raise InputError(
            "The method `estimator` runs only from Python: pass the estimator itself, as in "
            "sigfold.run(..., method=SVC())."
        )
    return _IN_USE[settings.key]


def _used(estimator: Any, n_genes: int) -> Any:
    """The genes that pass its selectors and have a weight, as far as that can be seen."""
    used = np.arange(n_genes)
    for step in [step for _, step in getattr(estimator, "steps", [("", estimator)])]:
        if hasattr(step, "get_support") and len(step.get_support()) == used.size:
            used = used[step.get_support()]
        elif np.shape(getattr(step, "coef_", 0))[-1:] == used.shape:
            used = used[np.atleast_2d(step.coef_).any(0)]
    return used
