"""What is recorded of each fit. It is all that passes from a worker to the findings."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from sigfold.methods.base import Table
from sigfold.plain import Column, PlainData
from sigfold.preprocessing.steps import FrozenStep
from sigfold.procedure.procedure import Series
from sigfold.storage.records import Record
from sigfold.validation.inference import PermutationTest
from sigfold.validation.outcome import Predictions

Part = tuple[float, float]  # A metric's numerator and denominator in one fold.


class Substitute(NamedTuple):
    gene: str
    substitute: str
    correlation: float


class FinalFit(PlainData):
    """The fit to all samples."""

    panel: list[str]
    assay: list[str]  # Every gene that a new sample must have.
    steps: list[FrozenStep]
    predictor: Record
    inputs: dict[str, Column]  # What the predictor reads, in its order.
    marker_genes: dict[str, Column]  # Scaled values by which these samples can be recognised.
    substitutes: list[Substitute]
    roles: dict[str, str]
    notes: list[str]
    tables: dict[str, Table]
    apparent: float
    apparent_by_size: list[float]


class FoldFit(PlainData):
    """One outer fold of the observed labels."""

    panel: list[str]
    predictions: Predictions  # For its held-out samples, in their order.
    rivals: dict[str, Predictions]
    statistic: Part | None  # None where the test is of the search's own figure.
    parts: dict[str, Part]  # By metric.
    parts_by_size: dict[str, list[Part]]


class LearningFit(PlainData):
    """One outer fold, with only some of its training samples."""

    n_train: int
    parts: dict[str, Part]


class Computed(PlainData):
    """Consecutive fits of one series. The other lists are empty."""

    final: list[FinalFit] = Field(default_factory=list)
    folds: list[FoldFit] = Field(default_factory=list)
    learning: list[LearningFit] = Field(default_factory=list)
    null: list[Part] = Field(default_factory=list)  # Of the test's statistic.

    def n_fits(self, series: Series) -> int:
        return len(getattr(self, series))


@dataclass(frozen=True)
class RunFits:
    """Every fit of a run, with the permutations judged."""

    final: FinalFit
    folds: list[FoldFit]
    learning: list[LearningFit]
    observed: float
    null: list[float]  # Each permutation's statistic,
    as_good: list[bool]  # and whether it matches the observed one.
    test: PermutationTest
