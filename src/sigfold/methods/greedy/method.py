"""`greedy`: choose genes by leave-one-out error, then fit a linear model to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from sigfold.arrays import Bools, Floats, Ints
from sigfold.methods.base import CLASSES, Circumstances, Method
from sigfold.methods.greedy.fusion import FusedSteps, can_fuse, fused_steps
from sigfold.methods.greedy.subjects import SubjectRows, rows_for
from sigfold.methods.linear.models import LinearFits, LinearModels, training_figure
from sigfold.methods.problems import Problems
from sigfold.plain import PlainData
from sigfold.preprocessing.step import Step
from sigfold.preprocessing.steps import Pipeline
from sigfold.stats.linear import standardise, training_basis, training_moments
from sigfold.validation.outcome import CensoredTime, Number

if TYPE_CHECKING:
    from sigfold.methods.greedy.search import GreedySearch


class GreedySettings(PlainData):
    # The search's ridge penalty, as a multiple of the number of training samples.
    penalty: float = Field(3.0, ge=0.01, le=1000)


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
