"""A cut-off for a wanted sensitivity or specificity, chosen by inner folds of each training set.

The training samples' own scores would not do: the search has pulled the classes apart there.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import AnyPredictor, Details, Fits, Method, PlainData, Predictor
from sigfold.methods.problems import Problems
from sigfold.methods.wrappers.base import INNER_FOLDS, Wrapper
from sigfold.validation.metrics import HeldOut
from sigfold.validation.outcome import Predictions
from sigfold.validation.roc import cutoff_at


class Wanted(PlainData):
    metric: Literal["sensitivity", "specificity"]
    rate: float


class AboveCutoff(Predictor):
    inner: AnyPredictor
    cutoff: float

    @property
    def boundary(self) -> float:
        return self.cutoff

    def predict(self, panel_values: Floats) -> Predictions:
        return _called(self.inner.predict(panel_values), np.array(self.cutoff))


def _called(predictions: Predictions, cutoffs: Floats) -> Predictions:
    return replace(predictions, calls=1.0 * (predictions.scores[..., 1, :] > cutoffs))


class WithCutoff(Wrapper):
    def __init__(self, inner: Method[Any], wanted: Wanted) -> None:
        super().__init__(inner)
        self._wanted = wanted

    def fit(self, problems: Problems) -> "CutFits":
        inner, test = problems.inner_folds(self.X, INNER_FOLDS)
        held_out = HeldOut.of(inner.outcome, inner.train, test)
        scores = self.inner.fit(inner).predict(held_out.rows).scores[:, 1]
        is_sensitivity, miss_rate = self._wanted.metric == "sensitivity", 1 - self._wanted.rate
        counted = (held_out.weights > 0) & (held_out.truth.values == is_sensitivity)
        scores = np.where(counted, scores, np.nan).reshape(len(problems), -1)
        if is_sensitivity:
            cutoffs = np.nextafter(-cutoff_at(-scores, miss_rate), -np.inf)
        else:
            cutoffs = cutoff_at(scores, miss_rate)
        return CutFits(self.inner.fit(problems), cutoffs, self._wanted)


@dataclass(frozen=True)
class CutFits:
    """The cut-off suits the final size, so smaller panels keep their method's own."""

    fits: Fits
    cutoffs: Floats
    wanted: Wanted

    def panel(self, problem: int, size: int | None = None) -> list[int]:
        return self.fits.panel(problem, size)

    def predictor(self, problem: int, size: int | None = None) -> Predictor:
        return AboveCutoff(inner=self.fits.predictor(problem, size), cutoff=self.cutoffs[problem])

    def details(self, problem: int, size: int | None = None) -> Details:
        details = self.fits.details(problem, size)
        note = (
            f"A score above {self.cutoffs[problem]:.3g} is called positive, for a "
            f"{self.wanted.metric} of {self.wanted.rate:g} in inner folds."
        )
        return replace(details, notes=[*details.notes, note])

    def predict(self, rows: Ints, size: int | None = None) -> Predictions:
        predictions = self.fits.predict(rows, size)
        return _called(predictions, self.cutoffs[:, None]) if size is None else predictions

    def apparent(self, size: int | None = None) -> Floats:
        return self.fits.apparent(size)
