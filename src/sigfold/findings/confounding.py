"""Whether a model's scores still work once something else that goes with the outcome is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sigfold.arrays import Floats, Ints, numbered
from sigfold.procedure.procedure import Suspect
from sigfold.stats.association import association, normal_scores
from sigfold.stats.linear import training_basis
from sigfold.validation.outcome import Number, Outcome, standardised_targets

# In standard errors. Out-of-fold scores are not independent, so it is more than a one-sided 5%.
_STILL_WORKS = 1.96
_FOLLOWS = 0.05  # A p-value, over all the suspects.
_STANDS_OUT = 0.02  # Likewise, over all the genes.
_MOST_OF_IT = 0.75  # Of the scores' evidence; what keeps as much was hardly explained.


@dataclass(frozen=True)
class Scores:
    """A model's scores beside the truth, to be tested with other variables held fixed.

    Arrays are (any, n_samples). `fixed` is what the design holds fixed already.
    """

    scores: Floats
    truth: Floats  # A row for each of the scores'.
    fixed: Floats
    units: Ints  # Samples of one unit are averaged, and -1 does not count.

    @classmethod
    def of(
        cls, scores: Floats, outcome: Outcome, fixed: Floats, subjects: Ints, varies_within: bool
    ) -> Self:
        """A sample that has no score is NaN."""
        counts = ~np.isnan(scores).any(0) & (outcome.sample_weights > 0)
        truth = outcome.indicators() if outcome.n_classes else standardised_targets(outcome)
        if isinstance(outcome, Number):
            truth = normal_scores(truth)
        if outcome.n_classes == 2:
            scores, truth = scores[1:], truth[1:]
        ranked = np.zeros(scores.shape)
        ranked[:, counts] = normal_scores(scores[:, counts])
        units = np.arange(counts.size) if varies_within else subjects
        return cls(ranked, truth, fixed, np.where(counts, units, -1))

    @property
    def n_units(self) -> int:
        return np.unique(self.units[self.units >= 0]).size

    def work_beside(self, variables: Floats) -> bool:
        needed = min(_STILL_WORKS, _MOST_OF_IT * self.evidence(variables[:0]))
        return self.evidence(variables) >= needed

    def evidence(self, variables: Floats) -> float:
        """That the scores go with the truth when these are held fixed, in standard errors."""
        (scores, truth), freedom = self._residuals(variables, self.scores, self.truth)
        scale = np.sqrt((scores**2).sum() * (truth**2).sum())
        if scale < 1e-9:
            return 0.0
        return float((scores * truth).sum() / scale * np.sqrt(freedom * max(len(truth) - 1, 1)))

    def follow(self, variables: Floats, n_suspects: int) -> bool:
        """Whether the scores go with these variables among samples of like outcome."""
        from scipy.special import fdtrc, ndtri

        (before,), freedom = self._residuals(self.truth, self.scores)
        (after,), left = self._residuals(np.vstack([self.truth, variables]), self.scores)
        n_rows, unexplained = max(len(before) - 1, 1), (after**2).sum()
        if not 0 < left < freedom or unexplained < 1e-9:
            return bool(left < freedom)
        f = ((before**2).sum() / unexplained - 1) * left / (freedom - left)
        z = -ndtri(fdtrc(n_rows * (freedom - left), n_rows * left, max(f, 0)))
        # Where the two nearly coincide, neither shows much, and the likelier must do.
        return bool(z > min(-ndtri(_FOLLOWS / n_suspects), self.evidence(variables)))

    def _residuals(self, variables: Floats, *arrays: Floats) -> tuple[list[Floats], int]:
        """For each unit, and their degrees of freedom. A gap is a level of its own."""
        variables = np.vstack([self.fixed, variables])
        is_gap = np.isnan(variables)
        held = self._means(np.vstack([np.where(is_gap, 0, variables), is_gap[is_gap.any(1)]]))
        basis, _ = training_basis(held, np.ones(self.n_units, bool))
        centred = [each - each.mean(1, keepdims=True) for each in map(self._means, arrays)]
        freedom = self.n_units - 1 - round((basis**2).sum())
        return [each - each @ basis.T @ basis for each in centred], freedom

    def _means(self, by_sample: Floats) -> Floats:
        counted = np.flatnonzero(self.units >= 0)
        units = numbered(self.units[counted])
        totals = np.zeros((self.n_units, len(by_sample)))
        np.add.at(totals, units, by_sample.T[counted])
        return totals.T / np.bincount(units)


def confounders_of(suspects: Sequence[Suspect], scores: Scores) -> list[Suspect]:
    """Those that the scores follow, and within which the scores no longer work."""
    if found := [each for each in suspects if each.determines]:
        return found
    followed = [each for each in suspects if scores.follow(each.values, len(suspects))]
    if found := [each for each in followed if not scores.work_beside(each.values)]:
        return found
    if len(followed) > 1:  # Each may explain a part.
        together = np.vstack([each.values for each in followed])
        if len(together) <= scores.n_units / 4 and not scores.work_beside(together):
            return followed
    return []


def stands_out(values: Floats, outcome: Outcome, n_tested: int) -> bool:
    """Whether the measured values of one of these genes follow the outcome, by more than the best
    of so many would by chance. Gaps cannot explain that."""
    targets, counts = standardised_targets(outcome), outcome.sample_weights > 0
    p_values = (association(row[None], targets, counts & ~np.isnan(row)).p_value for row in values)
    return any(p * n_tested < _STANDS_OUT for p in p_values)
