"""Everything that decides a task's result. Results are kept only while it is unchanged."""

import hashlib
import json
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.data.variables import Variable
from sigfold.methods.base import Method
from sigfold.methods.problems import GeneMatrix, Problems
from sigfold.methods.registry import method_named
from sigfold.methods.wrappers import AutoSize, TargetRate, Tiered, WithCutoff
from sigfold.plain import PlainData
from sigfold.preprocessing.gene_filter import FilterLimits
from sigfold.preprocessing.scaling import Scaling
from sigfold.preprocessing.step import Step
from sigfold.preprocessing.steps import AnyStep, for_permutations
from sigfold.validation.metrics import METRICS, apparent_metric, metrics_for
from sigfold.validation.outcome import Outcome
from sigfold.validation.resampling import (
    OBSERVED,
    Design,
    LeaveGroupOut,
    RandomSplits,
    Resampling,
    Splitter,
    StratifiedFolds,
    training_shares,
)

# The fit to all samples; the outer folds; those folds with less training data; and the folds of
# each permutation, one after another.
Series = Literal["final", "folds", "learning", "null"]
SERIES: tuple[Series, ...] = get_args(Series)


_NO_GENES = GeneMatrix(np.empty((0, 0)))  # For those who ask only who is held out.


class Target(PlainData):
    """The outcome as the sheet gives it."""

    values: list[float]
    classes: list[str] = []  # noqa: RUF012 - pydantic copies defaults.
    events: list[float] | None = None
    horizon: float | None = None
    tiers: list[float] | None = None
    tier_names: list[str] = []  # noqa: RUF012

    def outcome(self) -> Outcome:
        event, tiers = (
            None if each is None else np.array(each) for each in (self.events, self.tiers)
        )
        return Outcome(
            np.array(self.values), len(self.classes), event=event, horizon=self.horizon, tiers=tiers
        )


class Layout(PlainData):
    """The fields of `Design`, and the rule for holding subjects out."""

    subjects: list[int]
    balance: list[int]
    blocks: list[int]
    varies_within: bool
    folds: int
    repeats: int
    holdout: float | None
    groups: list[int] | None  # Each subject's site, or itself, to be left out in turn.

    @cached_property
    def design(self) -> Design:
        return Design(
            np.array(self.subjects),
            np.array(self.balance),
            np.array(self.blocks),
            self.varies_within,
        )

    @property
    def splitter(self) -> Splitter:
        if self.groups is not None:
            return LeaveGroupOut(np.array(self.groups))
        return (
            RandomSplits(self.holdout, self.repeats)
            if self.holdout
            else StratifiedFolds(self.folds, self.repeats)
        )

    @property
    def is_leave_one_out(self) -> bool:
        return self.groups is not None and len(set(self.groups)) == len(self.groups)


class Preprocessing(PlainData):
    """In the order in which it is done."""

    scaling: list[Scaling]
    limits: FilterLimits
    steps: list[AnyStep]

    @property
    def needs_every_gene(self) -> bool:
        return any(step.needs_every_gene for step in self.steps)


class Procedure(PlainData):
    values_sha256: str
    sheet_sha256: str  # Of the columns that models read.
    target: Target
    layout: Layout
    preprocessing: Preprocessing
    n_genes: int  # The dataset's first genes are the candidates; the rest serve preprocessing.
    candidates: list[Variable]  # They follow those genes in the method's matrix.
    covariates: list[Variable]
    forced: list[int]
    method: str
    settings: dict[str, Any]
    panel_size: int
    chooses_size: bool
    target_rate: TargetRate | None
    learning_curve: int
    statistic: str
    seed: int

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.model_dump(mode="json")).encode()).hexdigest()[:16]

    @property
    def matrix_key(self) -> str:
        """Equal for runs whose scaled matrices are."""
        steps = self.preprocessing.model_dump_json(include={"scaling"})
        return hashlib.sha256(f"{self.values_sha256} {steps}".encode()).hexdigest()

    @cached_property
    def outcome(self) -> Outcome:
        return method_named(self.method).view(self._settings, self.target.outcome())

    @cached_property
    def classes(self) -> list[str]:
        return self.outcome.band_names() or self.target.classes

    @cached_property
    def resampling(self) -> Resampling:
        return Resampling(
            self.outcome.strata(), self.layout.design, self.layout.splitter, self.seed
        )

    @property
    def metrics(self) -> list[str]:
        return usable_metrics(self.outcome, self.layout)

    @property
    def n_splits(self) -> int:
        return self.resampling.splitter.n_splits

    @property
    def repeats(self) -> int:
        return self.resampling.splitter.repeats

    @property
    def fits_per_permutation(self) -> int:
        return 1 if self.statistic == "apparent" else self.n_splits

    @property
    def higher_is_better(self) -> bool:
        is_apparent = self.statistic == "apparent"
        return METRICS[
            apparent_metric(self.outcome) if is_apparent else self.statistic
        ].higher_is_better

    def method_for(self, series: Series) -> Method[Any]:
        """With its settings, and within any wrappers."""
        n_columns = self.n_genes + len(self.candidates)
        method = method_named(self.method)(self._settings, self.panel_size, n_columns, self.forced)
        if self.chooses_size:
            method = AutoSize(method)
        # A cut-off changes no score, so permutations that are judged by AUC do without it.
        needs_no_calls = series == "null" and self.statistic == "auc" and not self.target.tiers
        if self.target_rate and not needs_no_calls:
            method = WithCutoff(method, self.target_rate)
        return Tiered(method, self.target.tier_names) if self.target.tiers else method

    def steps_for(self, series: Series) -> list[Step]:
        steps = self.preprocessing.steps
        return for_permutations(steps, self.covariates) if series == "null" else steps

    def problems(
        self,
        series: Series,
        fits: Ints,
        X: GeneMatrix = _NO_GENES,
        covariates: Floats | None = None,
    ) -> Problems:
        """What these fits of a series train on. Covariates (any, n_samples) go with the outcome."""
        permutations, splits = np.full(fits.size, OBSERVED), fits % self.n_splits
        if series == "null":
            permutations = 1 + fits // self.fits_per_permutation
        if series == "final" or (series == "null" and self.statistic == "apparent"):
            splits = np.full(fits.size, self.n_splits)
        orders, train = self.resampling.draw(permutations, splits)
        if series == "learning":
            shares = training_shares(self.learning_curve)[fits // self.n_splits]
            train = self.resampling.thin(train, splits, shares)
        if covariates is not None:
            covariates = np.ascontiguousarray(covariates[:, orders].swapaxes(0, 1))
        seeds = np.column_stack([np.full(fits.size, self.seed), permutations, splits])
        outcome, design = self.outcome.take(orders), self.layout.design
        return Problems(X, train, outcome, design, seeds, covariates=covariates)

    @cached_property
    def _settings(self) -> Any:
        return method_named(self.method).settings_type(**self.settings)


def usable_metrics(outcome: Outcome, layout: Layout) -> list[str]:
    """AUC and concordance compare samples within a fold, so leaving one out has neither."""
    has_pairs = not layout.is_leave_one_out or layout.varies_within
    return [
        name for name in metrics_for(outcome) if has_pairs or name not in ("auc", "concordance")
    ]
