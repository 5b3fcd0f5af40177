"""The locked model's calibration, and how well such a calibration holds up."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sigfold.arrays import Floats
from sigfold.jobs.findings.out_of_fold import OutOfFold
from sigfold.storage.records import Record
from sigfold.validation.calibration import Calibration, brier_score, cross_fitted
from sigfold.validation.intervals import wilson

_BINS = 5
_HEADER = ["class", "n_samples", "probability", "frequency", "frequency_low", "frequency_high"]


@dataclass(frozen=True)
class Probabilities:
    """Arrays follow `OutOfFold.flat`."""

    calibration: Calibration  # From all out-of-fold scores, for the locked model.
    honest: Floats  # (n_classes, n): from calibrations that never saw the sample's subject
    members: Floats
    weights: Floats

    @classmethod
    def of(cls, out_of_fold: OutOfFold) -> Self:
        procedure, rows, scores = out_of_fold.procedure, out_of_fold.rows, out_of_fold.flat.scores
        members = procedure.outcome.indicators()[:, rows]
        weights = procedure.outcome.sample_weights[rows] / np.bincount(rows)[rows]
        honest = cross_fitted(scores, members, weights, procedure.layout.design.subjects[rows])
        return cls(Calibration.fit(scores, members, weights), honest, members, weights)

    def figures(self) -> Record:
        shares = np.average(self.members, axis=1, weights=self.weights)[:, None]
        return {
            "brier": brier_score(self.honest, self.members, self.weights),
            "brier_of_class_sizes_alone": brier_score(shares, self.members, self.weights),
        }

    def table(self, classes: list[str]) -> pd.DataFrame:
        """Predicted against observed frequency, in fifths of the probability."""
        rows = []
        for k in range(len(classes) == 2, len(classes)):
            bins = np.minimum(self.honest[k] * _BINS, _BINS - 1).astype(int)
            for own in (bins == each for each in np.unique(bins[self.weights > 0])):
                n, weights = self.weights[own].sum(), self.weights[own]
                predicted, observed = (
                    float(np.average(side[k, own], weights=weights))
                    for side in (self.honest, self.members)
                )
                rows.append((classes[k], n, predicted, observed, *wilson(min(observed, 1.0), n)))
        return pd.DataFrame(rows, columns=_HEADER)
