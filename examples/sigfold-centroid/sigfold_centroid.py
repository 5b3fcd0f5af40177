"""The genes with the best F-tests, then the class whose centroid is nearest."""

import numpy as np

from sigfold.arrays import Floats
from sigfold.methods.base import CLASSES, PlainData, Predictor
from sigfold.methods.problems import Problem
from sigfold.methods.single import Fit, Model, OneAtATime, resubstituted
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

    def formula(self, inputs: list[str], classes: list[str]) -> list[str]:
        lines = [f"Call the class with the least sum of |value - centroid| ^ {self.power:g}:"]
        for name, centroid in zip(classes, self.centroids, strict=True):
            pairs = zip(inputs, centroid, strict=True)
            lines.append(f"  {name}: " + ", ".join(f"{gene} {mean:.4g}" for gene, mean in pairs))
        return lines


class Centroid(OneAtATime[CentroidSettings]):
    settings_type = CentroidSettings
    outcomes = CLASSES
    description = "the nearest centroid, on the genes with the best F-tests"

    def n_top_genes(self) -> int:
        return self.panel_size

    def fit_one(self, problem: Problem) -> Fit:
        def model(size: int | None) -> Model:
            panel = problem.genes[:size].tolist()
            values = problem.values(panel)  # The training samples alone.
            members = problem.outcome.indicators() > 0
            centroids = [np.nanmean(values[:, own], axis=1).tolist() for own in members]
            predictor = Centroids(centroids=centroids, power=self.settings.power)
            return resubstituted(problem, panel, predictor)

        return Fit(model)
