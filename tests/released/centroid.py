"""The worked example of release 0.1.0, as its manual had it."""

import numpy as np

from sigfold.arrays import Floats
from sigfold.methods.base import CLASSES, Predictor
from sigfold.methods.problems import Problem
from sigfold.methods.single import Fit, Model, OneAtATime, resubstituted
from sigfold.plain import PlainData
from sigfold.validation.outcome import Predictions


class CentroidSettings(PlainData):
    power: float = 2.0  # Becomes --set power=...


class Centroids(Predictor):
    """Its fields are written to model.json."""

    centroids: list[list[float]]
    power: float

    def predict(self, panel_values: Floats) -> Predictions:
        gaps = np.abs(panel_values - np.array(self.centroids)[:, None])
        distances = np.nansum(gaps**self.power, axis=2)
        return Predictions(distances.argmin(0).astype(float), distances.mean(0) - distances)


class Centroid(OneAtATime[CentroidSettings]):
    settings_type = CentroidSettings
    outcomes = CLASSES

    def n_top_genes(self) -> int:
        return self.panel_size

    def fit_one(self, problem: Problem) -> Fit:
        def model(size: int | None) -> Model:
            panel = problem.genes[:size].tolist()
            values = problem.values(panel)  # The training samples alone.
            centroids = [np.nanmean(values[:, own > 0], 1) for own in problem.outcome.indicators()]
            predictor = Centroids(centroids=centroids, power=self.settings.power)
            return resubstituted(problem, panel, predictor)

        return Fit(model)
