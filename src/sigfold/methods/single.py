"""For methods that fit one problem at a time."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import Details, Method, Predictor, Settings
from sigfold.methods.problems import Problem, Problems
from sigfold.methods.ranking import Ranking
from sigfold.validation.outcome import Predictions


class Model(NamedTuple):
    panel: list[int]
    predictor: Predictor
    apparent: Callable[[], float]  # Most permutations never ask for it.
    inputs: list[int] | None = None  # The columns that the predictor reads, if not the panel.


def resubstituted(problem: Problem, panel: list[int], predictor: Predictor) -> Model:
    """For methods whose own figure is their error on the training samples."""
    return Model(panel, predictor, partial(training_error, problem, panel, predictor))


def training_error(problem: Problem, panel: list[int], predictor: Predictor) -> float:
    return float(problem.outcome.is_wrong(predictor.predict(problem.values(panel).T)).mean())


@dataclass(frozen=True)
class Fit:
    """Its parts are functions because a permutation needs few of them."""

    model: Callable[[int | None], Model]  # The best within a size; with None, the final one.
    details: Callable[[int | None], Details] = lambda _: Details()


class OneAtATime(Method[Settings]):
    def fit(self, problems: Problems) -> "FitList":
        each = list(problems.each())
        if (n_top := self.n_top_genes()) is not None:
            tops = Ranking.of(problems).top(problems, n_top, self.forced)
            each = [
                replace(problem, genes=top[top >= 0])
                for problem, top in zip(each, tops, strict=True)
            ]
        return FitList(problems.X, [self.fit_one(problem) for problem in each])

    def n_top_genes(self) -> int | None:
        """To be offered only so many genes: those most associated with the outcome, best first."""
        return None

    @abstractmethod
    def fit_one(self, problem: Problem) -> Fit: ...


class FitList:
    def __init__(self, X: Floats, fits: Sequence[Fit]) -> None:
        self._X, self._fits = X, fits
        self._models: dict[int | None, list[Model]] = {}

    def panel(self, problem: int, size: int | None = None) -> list[int]:
        return self._within(size)[problem].panel

    def predictor(self, problem: int, size: int | None = None) -> Predictor:
        return self._within(size)[problem].predictor

    def details(self, problem: int, size: int | None = None) -> Details:
        return self._fits[problem].details(size)

    def predict(self, rows: Ints, size: int | None = None) -> Predictions:
        pairs = zip(self._within(size), rows, strict=True)
        return Predictions.stack(
            [
                model.predictor.predict(self._X[:, model.inputs or model.panel][own])
                for model, own in pairs
            ]
        )

    def apparent(self, size: int | None = None) -> Floats:
        return np.array([model.apparent() for model in self._within(size)])

    def _within(self, size: int | None) -> list[Model]:
        if size not in self._models:
            self._models[size] = [fit.model(size) for fit in self._fits]
        return self._models[size]
