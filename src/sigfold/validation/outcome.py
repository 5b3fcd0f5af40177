"""What is to be predicted, and what a model says about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from sigfold.arrays import Bools, Floats, Ints
from sigfold.stats.survival import censoring_weights

Kind = Literal["two classes", "several classes", "a number", "a censored time", "bands of time"]

UNKNOWN_BAND = -1
_NUMBER_STRATA = 4
_SIGNS = np.array([[-1.0], [1.0]])

RISK_GROUPS = ["low risk", "high risk"]


@dataclass(frozen=True)
class Outcome:
    """Samples are the last axis of each array; a batch of problems adds a first.

    values : a number, a time, or the position of a class. Of two, the second is the positive.
    n_classes : 0 for numbers and times
    tolerance : a predicted number, or time, that misses by more is an error
    event : 1 where the time is that of an event, 0 where it is censored
    time, cuts : where the classes are bands of time
    weights : how much each sample counts, if not all alike
    horizon : the time by which a risk is predicted
    tiers : for two classes, each control's tier from 1, and 0 for cases
    """

    values: Floats
    n_classes: int
    tolerance: float | None = None
    event: Floats | None = None
    time: Floats | None = None
    cuts: tuple[float, ...] = ()
    weights: Floats | None = None
    horizon: float | None = None
    tiers: Floats | None = None

    @property
    def kind(self) -> Kind:
        if self.event is not None:
            return "bands of time" if self.cuts else "a censored time"
        if self.n_classes:
            return "two classes" if self.n_classes == 2 else "several classes"
        return "a number"

    @property
    def sample_weights(self) -> Floats:
        return np.ones(self.values.shape) if self.weights is None else self.weights

    def take(self, samples: Ints) -> Self:
        """The outcome of these samples; for a batch, one row of samples a problem."""
        taken: dict[str, Any] = {
            name: array[samples] if array.ndim == 1 else np.take_along_axis(array, samples, -1)
            for name, array in self._arrays().items()
        }
        return replace(self, **taken)

    def of_problem(self, problem: int | Ints, samples: Ints | slice) -> Self:
        taken = {name: array[problem, samples] for name, array in self._arrays().items()}
        return replace(self, **taken)

    def in_bands(self, cuts: Sequence[float]) -> Self:
        """Censored times as classes, weighted by what these samples say of the censoring.

        Censoring before the last cut leaves the band unknown. Such a sample gets weight 0, and
        those who were followed for longer stand in for it.
        """
        time = self.values if self.time is None else self.time
        assert self.event is not None
        weights = censoring_weights(time, self.event, cuts[-1])
        bands = np.where(weights > 0, np.searchsorted(cuts, time, side="right"), UNKNOWN_BAND)
        return replace(
            self,
            values=bands.astype(float),
            n_classes=len(cuts) + 1,
            time=time,
            cuts=tuple(cuts),
            weights=weights,
        )

    def band_names(self) -> list[str]:
        if not self.cuts:
            return []
        between = [f"{early:g} to {late:g}" for early, late in pairwise(self.cuts)]
        return [f"under {self.cuts[0]:g}", *between, f"{self.cuts[-1]:g} or more"]

    def indicators(self) -> Floats:
        """(..., n_classes, n_samples): 1 where a sample is of that class."""
        return (self.values[..., None, :] == np.arange(self.n_classes)[:, None]).astype(float)

    def strata(self) -> Ints:
        """Groups that every fold should sample evenly: classes, or quarters of the numbers."""
        if self.n_classes:
            # Numbered by first member, so that renaming or reordering classes changes no fold.
            groups = self.values if self.tiers is None else self.tiers
            _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
            return first[codes] + (0 if self.tiers is None else self.values.size * (groups > 0))
        ranks = np.searchsorted(np.sort(self.values), self.values)
        quarters = ranks * _NUMBER_STRATA // self.values.size
        return quarters if self.event is None else quarters + _NUMBER_STRATA * (self.event > 0)

    def _arrays(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}


@dataclass(frozen=True)
class Predictions:
    """A model's answers. Samples are the last axis; a batch of problems adds a first.

    calls : (..., n_samples), the number, the position of the class, or 1 for high risk
    scores : (..., n_classes, n_samples), higher for likelier members; else one row
    times : (..., n_samples), for bands of time: the time, should the band be the first
    """

    calls: Floats
    scores: Floats
    times: Floats | None = None

    @classmethod
    def of_two(cls, score: Floats, is_positive: Bools) -> "Predictions":
        """For two classes, from the positive one's score."""
        return cls(is_positive.astype(float), score[..., None, :] * _SIGNS)

    def take(self, problems: int | Ints) -> "Predictions":
        return Predictions(
            self.calls[problems],
            self.scores[problems],
            None if self.times is None else self.times[problems],
        )

    @classmethod
    def stack(cls, batch: Sequence["Predictions"]) -> "Predictions":
        times = [each.times for each in batch if each.times is not None]
        calls, scores = [each.calls for each in batch], [each.scores for each in batch]
        return cls(np.stack(calls), np.stack(scores), np.stack(times) if times else None)


def named(values: Floats, classes: list[str]) -> Floats | list[str]:
    """Numbers as they are, and classes by name."""
    if not classes:
        return values
    return ["unknown" if value == UNKNOWN_BAND else classes[int(value)] for value in values]


def risk_of(log_hazard: Floats) -> Floats:
    return -np.expm1(-np.exp(np.minimum(log_hazard, 10)))


def prediction_columns(
    predictions: Predictions, kind: Kind, classes: list[str], probabilities: Floats | None
) -> dict[str, object]:
    """`score` is for the positive class, the first band or higher risk; among several classes,
    for the one that is called."""
    calls, scores = predictions.calls, predictions.scores
    if kind == "a censored time":
        return {
            "prediction": named(calls, RISK_GROUPS),
            "score": scores[0],
            "risk": risk_of(scores[0]),
        }
    columns: dict[str, object] = {"prediction": named(calls, classes), "score": scores[-1]}
    if predictions.times is not None:
        columns |= {"score": scores[0], "time": np.where(calls == 0, predictions.times, np.nan)}
    elif kind == "several classes":
        columns["score"] = scores[calls.astype(int), np.arange(calls.size)]
    if probabilities is not None:
        columns |= {
            f"probability_{name}": row for name, row in zip(classes, probabilities, strict=True)
        }
    if kind in ("several classes", "bands of time"):
        columns |= {f"score_{name}": row for name, row in zip(classes, scores, strict=True)}
    if predictions.times is not None:
        columns["time_if_first_band"] = predictions.times
    return columns
