"""A batch of panels, each with the linear model that is fitted to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import Details
from sigfold.methods.linear.models import LinearModels, LinearPredictor
from sigfold.methods.problems import Problems
from sigfold.validation.metrics import METRICS, HeldOut, apparent_metric, ratio
from sigfold.validation.outcome import Predictions


@dataclass(frozen=True)
class LinearFits:
    X: Floats
    problems: Problems
    panels: Ints  # (n_problems, panel_size), -1 in empty places
    is_diagonal: bool = False

    def panel(self, problem: int, size: int | None = None) -> list[int]:
        return self.panels[problem, self.places(problem, size)].tolist()

    def predictor(self, problem: int, size: int | None = None) -> LinearPredictor:
        n_covariates = self.inputs(0).shape[1]
        inputs = [
            *range(n_covariates),
            *(n_covariates + place for place in self.places(problem, size)),
        ]
        return self.models(size).lock(problem, inputs)

    def details(self, problem: int, size: int | None = None) -> Details:
        return Details()

    def predict(self, rows: Ints, size: int | None = None) -> Predictions:
        return self.models(size).predict(
            np.take_along_axis(self.inputs(size), rows[:, None], axis=2)
        )

    def apparent(self, size: int | None = None) -> Floats:
        return training_figure(self.problems, self.models(size), self.inputs(size))

    def places(self, problem: int, size: int | None) -> list[int]:
        """Where in `panels` the genes of this size's model are."""
        return np.flatnonzero(self.panels[problem, :size] >= 0).tolist()

    def models(self, size: int | None) -> LinearModels:
        # A gene picked from many has used more than one degree of freedom.
        gene_cost = max(np.log(self.X.shape[1] / self.panels.shape[1]) / 2, 1.0)
        return LinearModels.fit(self.inputs(size), self.problems, gene_cost, self.is_diagonal)

    def inputs(self, size: int | None) -> Floats:
        return self.with_covariates(self.values[:, :size])

    def with_covariates(self, values: Floats) -> Floats:
        covariates = self.problems.covariates
        return values if covariates is None else np.concatenate([covariates, values], axis=1)

    @cached_property
    def values(self) -> Floats:
        """(n_problems, panel_size, n_samples)"""
        return self.problems.values(self.X, self.panels)


def training_figure(problems: Problems, models: LinearModels, inputs: Floats) -> Floats:
    """How models do on the samples that they were fitted to."""
    seen = HeldOut.of(problems.outcome, problems.train, test=problems.train)
    predictions = models.predict(np.take_along_axis(inputs, seen.rows[:, None], axis=2))
    return np.nan_to_num(
        ratio(*METRICS[apparent_metric(problems.outcome)].parts(seen, predictions))
    )
