"""`greedy`: choose genes by leave-one-out error, then fit a linear model to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from sigfold.arrays import Bools, Floats, Ints, has_gaps, in_blocks, ratio
from sigfold.methods.base import CLASSES, Circumstances, Method
from sigfold.methods.linear.models import LinearFits, LinearModels, training_figure
from sigfold.methods.problems import Problems
from sigfold.plain import PlainData
from sigfold.preprocessing.linear_removal import LinearRemoval, Nuisance, Residuals
from sigfold.preprocessing.quantiles import QuantileNormalisation, Quantiles, Ranked
from sigfold.preprocessing.step import Step
from sigfold.preprocessing.steps import Pipeline
from sigfold.stats.linear import standardise, training_basis, training_moments
from sigfold.validation.outcome import CensoredTime, Number
from sigfold.validation.resampling import Design, Purpose, stream

if TYPE_CHECKING:
    from sigfold.methods.greedy.search import GreedySearch

_MOSTLY, _RARELY = 0.5, 0.25  # Shares of the training samples.

_KERNELS_APPLY = [QuantileNormalisation, Residuals, LinearRemoval]  # In this order.


class GreedySettings(PlainData):
    # The search's ridge penalty, as a multiple of the number of training samples.
    penalty: float = Field(3.0, ge=0.01, le=1000)


class Rows(IntEnum):
    SAMPLES = 0  # Where subjects repeat, each search trains on one sample of each.
    MEANS = 1
    DIFFERENCES = 2  # Of the subjects that have exactly two samples.


def rows_for(problems: Problems, targets: Floats) -> Ints:
    """Differences for a training set that is mostly pairs with unlike outcomes; means for one
    whose subjects mostly have a single outcome."""
    design, train = problems.design, problems.train
    if not design.varies_within:
        return np.full(len(problems), Rows.MEANS if design.has_repeats else Rows.SAMPLES)
    differs = (targets != targets[..., design.first_samples[design.subjects]]).any(1)
    varies = (SubjectRows(design, Rows.MEANS).values(1.0 * differs) > 0)[:, design.subjects] & train
    in_pairs = (varies & (np.bincount(design.subjects) == 2)[design.subjects]).sum(1)
    choices = [in_pairs >= _MOSTLY * train.sum(1), varies.sum(1) <= _RARELY * train.sum(1)]
    return np.select(choices, [Rows.DIFFERENCES, Rows.MEANS], Rows.SAMPLES)


@dataclass(frozen=True)
class SubjectRows:
    """One row a subject, so that leaving one row out leaves a whole subject out."""

    design: Design
    kind: int

    def values(self, by_sample: Floats) -> Floats:
        """Samples are the last axis."""
        if self.kind == Rows.SAMPLES:
            return by_sample
        return in_blocks(
            lambda some: self._combined(by_sample[some]), len(by_sample), by_sample.shape[-1]
        )

    def _combined(self, by_sample: Floats) -> Floats:
        ordered = by_sample.take(self._order, axis=-1)
        if self.kind == Rows.DIFFERENCES:
            return ordered[..., ::2] - ordered[..., 1::2]
        if not has_gaps(ordered):
            return self._totals(ordered) / np.bincount(self.design.subjects)
        is_gap = np.isnan(ordered)
        return ratio(self._totals(np.where(is_gap, 0.0, ordered)), self._totals(1.0 - is_gap))

    def _totals(self, ordered: Floats) -> Floats:
        """For each subject. It is several times as fast as `np.add.reduceat` over short runs."""
        sizes, totals = np.bincount(self.design.subjects), ordered.take(self._starts, axis=-1)
        for place in range(1, sizes.max()):
            having = np.flatnonzero(sizes > place)
            subjects = slice(None) if having.size == sizes.size else having
            totals[..., subjects] += ordered.take(self._starts[having] + place, axis=-1)
        return totals

    def train(self, problems: Problems) -> Bools:
        subjects, train = self.design.subjects, problems.train
        if self.kind == Rows.DIFFERENCES:
            return train[:, self._order[::2]] & train[:, self._order[1::2]]
        if self.kind == Rows.MEANS:  # A tier can train on part of a subject, which is then skipped.
            return np.logical_and.reduceat(train[:, self._order], self._starts, axis=1)
        if not self.design.has_repeats:
            return train
        streams = (stream(seed, Purpose.METHOD, *place) for seed, *place in problems.seeds.tolist())
        keys = np.where(train, np.array([rng.random(subjects.size) for rng in streams]) / 2, 0.75)
        picked = np.zeros_like(train)
        np.put_along_axis(picked, np.argsort(subjects + keys)[:, self._starts], True, axis=1)
        return picked & train

    @cached_property
    def _order(self) -> Ints:
        """Pairs face either way: were the case always first, the intercept would fit them all."""
        subjects = self.design.subjects
        order = np.lexsort((np.random.default_rng(0).random(subjects.size), subjects))
        is_used = (np.bincount(subjects) == 2) | (self.kind != Rows.DIFFERENCES)
        return order[is_used[subjects[order]]]

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(np.sort(self.design.subjects), prepend=-1))


def can_fuse(steps: Sequence[Step], circumstances: Circumstances) -> bool:
    types = [type(step) for step in steps]
    if types != [each for each in _KERNELS_APPLY if each in types]:
        return False
    # The kernels would fill gaps, and combine a subject's samples, before the steps.
    if circumstances.has_gaps or circumstances.has_repeats:
        return False
    # They fit the linear model to each search's own training samples.
    return not (circumstances.trains_on_subsets and LinearRemoval in types)


@dataclass(frozen=True)
class FusedSteps:
    """The preprocessing steps that the kernels apply themselves, as they read each gene.

    That spares each fold a matrix of its own. It is done only where the result is that of the
    list of steps, as `tests/preprocessing/test_fusion.py` checks.
    """

    quantiles: Quantiles | None = None
    residuals_on: Floats | None = None  # The variables of `Residuals`.
    nuisance: Floats | None = None  # Those of `LinearRemoval`.

    @classmethod
    def of(cls, pipeline: Pipeline, train: Bools) -> Self:
        variables = {type(step): own for step, own in pipeline.steps}
        quantiles = None
        if QuantileNormalisation in variables:
            quantiles = Ranked.of(pipeline.scaled, pipeline.n_candidates).fit(train)
        return cls(quantiles, variables.get(Residuals), variables.get(LinearRemoval))

    def take(self, problems: Ints) -> Self:
        return replace(self, quantiles=self.quantiles and self.quantiles.take(problems))

    def values(self, problems: Problems, genes: Ints) -> Floats:
        if self.quantiles is None:
            values = problems.X.T[genes]
        else:
            values = np.array([self.quantiles.values(*each) for each in enumerate(genes.tolist())])
        if self.residuals_on is not None:
            values = Nuisance.of_all(self.residuals_on).removed_from(values)
        if self.nuisance is not None:
            nuisance = Nuisance.of(self.nuisance, problems.train, problems.covariates)
            values = nuisance.removed_from(values)
        return values


def fused_steps(problems: Problems) -> FusedSteps:
    return problems.fusion if isinstance(problems.fusion, FusedSteps) else FusedSteps()


class Greedy(Method[GreedySettings]):
    settings_type = GreedySettings
    description = "greedy forward selection on the leave-one-out error of a ridge model"
    ends_in_linear_model = True
    outcomes = CLASSES | {Number, CensoredTime}
    options = Method.options | {"covariates"}
    bytes_per_value = 2
    kernels = "greedy/search_kernel"

    def fit(self, problems: Problems) -> "GreedyFits":
        targets = problems.targets()
        kinds = rows_for(problems, targets)
        panels = np.empty((len(problems), min(self.panel_size, self.n_genes)), np.int64)
        for kind in np.unique(kinds).tolist():
            own = np.flatnonzero(kinds == kind)
            panels[own] = self._panels(problems.take(own), targets[own], kind)
        return GreedyFits(problems, panels, penalty=self.settings.penalty)

    def fuses(self, steps: Sequence[Step], circumstances: Circumstances) -> bool:
        return can_fuse(steps, circumstances)

    def fusion(self, pipeline: Pipeline, train: Bools) -> FusedSteps:
        return FusedSteps.of(pipeline, train)

    def _panels(self, problems: Problems, targets: Floats, kind: int) -> Ints:
        from sigfold.methods.greedy.search import Searches  # Needs Numba.

        rows, steps = SubjectRows(problems.design, kind), fused_steps(problems)
        train, targets = rows.train(problems), rows.values(targets)

        def basis_of(*variables: Floats | None) -> Floats:
            given = [rows.values(each) for each in variables if each is not None]
            if not given:
                return targets[:, :0]
            for_each = [np.broadcast_to(each, (len(train), *each.shape[-2:])) for each in given]
            return training_basis(np.hstack(for_each), train)[0]

        basis = basis_of(steps.nuisance, problems.covariates)
        covariates = basis_of(problems.covariates)
        follows = self._follows(targets.shape[1])
        searches = Searches(train, targets, basis, covariates, problems.allowed, follows)
        search = self._search_on(problems, rows)
        if steps.quantiles is None:
            return search.panels(searches)
        return search.normalised_panels(searches, steps.quantiles)

    def _search_on(self, problems: Problems, rows: SubjectRows) -> "GreedySearch":
        from sigfold.methods.greedy.search import GreedySearch

        penalty, residuals_on = self.settings.penalty, fused_steps(problems).residuals_on

        def prepare(X: Floats) -> GreedySearch:
            values = rows.values(X.T)
            return GreedySearch(values, self.panel_size, penalty, self.forced, residuals_on)

        of_values = rows.kind, rows.design.subjects.tobytes()
        of_steps = None if residuals_on is None else residuals_on.tobytes()
        key = GreedySearch, self.panel_size, penalty, tuple(self.forced), of_values, of_steps
        return problems.matrix.derived(key, prepare)

    def _follows(self, n_targets: int) -> bool:
        """With many targets or steps, the common bound lets so many genes through that one more
        product a step, for each gene's own bound, pays."""
        return n_targets * self.panel_size > 30

    def seconds_per_fit(self, problems: Problems) -> float:
        """By a formula, which spares the scheduler Numba's start-up."""
        n_samples, n_genes = problems.X.shape
        steps = fused_steps(problems)
        size, n_targets = min(self.panel_size, n_genes), max(problems.outcome.n_classes - 1, 1)
        n_removed = sum(
            each.shape[-2] for each in (steps.nuisance, problems.covariates) if each is not None
        )
        n_products = 2 + n_removed + size * (n_targets + self._follows(n_targets))
        evaluating = 3.5e-8 * size * n_samples * n_targets
        if isinstance(problems.outcome, CensoredTime):  # Cox's model, and the pairs of concordance.
            evaluating += 1e-7 * size * n_samples + 2e-10 * n_samples**2
        if steps.quantiles is not None:  # A screen for each fold.
            evaluating += 4e-4 + 1.4e-9 * problems.X.size
        return 2e-5 + 6e-12 * n_products * n_genes * (n_samples + 30) + evaluating


@dataclass(frozen=True)
class GreedyFits(LinearFits):
    penalty: float = 3.0

    def apparent(self, size: int | None = None) -> Floats:
        """The performance of leave-one-out predictions like those that the search made.

        Its strong penalty pulls them all towards the mean, so they are rescaled before scoring.
        """
        left_out = self.with_covariates(self._leave_one_out(self.values[:, :size]))
        return training_figure(self.problems, LinearModels.fit(left_out, self.problems), left_out)

    def _leave_one_out(self, values: Floats) -> Floats:
        train = self.problems.train[:, None]
        n = train.sum(-1, keepdims=True)
        Z = standardise(values, *training_moments(values, self.problems.train)) * train
        targets = self.problems.targets() * train
        centred = targets - targets.sum(-1, keepdims=True) / n
        solved = np.linalg.solve(Z @ Z.mT + self.penalty * n * np.eye(Z.shape[1]), Z)
        leverage = 1 / n + (Z * solved).sum(1, keepdims=True)
        # Only the genes' part is kept, and only where it points the right way. The mean of the
        # others, or a slope that falls without the sample, would betray its label on rescaling.
        left_out = centred * n / (n - 1) - (centred - centred @ Z.mT @ solved) / (1 - leverage)
        agreement = (left_out * train) @ centred.mT
        strengths, directions = np.linalg.eigh(agreement + agreement.mT)
        return (
            (directions.mT @ left_out) * (strengths[..., None] > 0) * Z.any((1, 2), keepdims=True)
        )
