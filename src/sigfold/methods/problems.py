"""Training sets, as methods receive them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from sigfold.arrays import Bools, Floats, Ints
from sigfold.preprocessing.linear_removal import Nuisance
from sigfold.preprocessing.quantiles import Quantiles
from sigfold.validation.outcome import Outcome
from sigfold.validation.resampling import (
    Design,
    Purpose,
    Splitter,
    StratifiedFolds,
    split_samples,
    stream,
)

_INNER_FOLDS = 100  # Apart from the purposes that methods number for themselves.


@dataclass(frozen=True)
class Problems:
    """A batch of training sets on one matrix. A batch is the only way to fit.

    A method reads values and outcomes only where `train` is true.
    """

    train: Bools  # (n_problems, n_samples)
    outcome: Outcome  # (n_problems, n_samples)
    design: Design
    seeds: Ints  # (n_problems, any): the run's seed, then the problem's place in the run
    allowed: Bools | None = None  # (n_problems, n_genes): those that passed the fold's filters
    covariates: Floats | None = None  # (n_problems, n_covariates, n_samples), NaN where missing
    # Steps that are left to a method that `preprocesses`, in this order.
    quantiles: Quantiles | None = None
    residuals_on: Floats | None = None  # (n_variables, n_samples), removed as all samples fit them
    nuisance: Floats | None = None  # Likewise, as training samples fit them beside the covariates.

    @classmethod
    def of_all(cls, outcome: Outcome, seed: int = 0) -> Self:
        """One problem, which trains on every sample."""
        everyone = np.arange(outcome.values.size)[None]
        return cls(
            everyone >= 0, outcome.take(everyone), Design.plain(everyone.size), np.array([[seed]])
        )

    def __len__(self) -> int:
        return len(self.train)

    def take(self, problems: Ints) -> Self:
        return replace(
            self,
            train=self.train[problems],
            outcome=self.outcome.of_problem(problems, slice(None)),
            seeds=self.seeds[problems],
            allowed=None if self.allowed is None else self.allowed[problems],
            covariates=None if self.covariates is None else self.covariates[problems],
            quantiles=self.quantiles and self.quantiles.take(problems),
        )

    def values(self, X: Floats, genes: Ints) -> Floats:
        """Of these genes (n_problems, any), for every sample and after any steps. -1 gives 0."""
        if self.quantiles is None:
            values = X.T[genes]
        else:
            values = np.array([self.quantiles.values(*each) for each in enumerate(genes.tolist())])
        values[genes < 0] = 0.0
        if self.residuals_on is not None:
            values = Nuisance.of(self.residuals_on, np.ones(len(X), bool)).removed_from(values)
        if self.nuisance is not None:
            values = Nuisance.of(self.nuisance, self.train, self.covariates).removed_from(values)
        return values

    def one(self, k: int, X: Floats) -> "Problem":
        rows, seed = np.flatnonzero(self.train[k]), tuple(self.seeds[k].tolist())
        genes = _all_of(X.shape[1]) if self.allowed is None else np.flatnonzero(self.allowed[k])
        outcome = self.outcome.of_problem(k, rows)
        return Problem(X, rows, genes, outcome, self.design.take(rows), seed)

    def each(self, X: Floats) -> Iterator["Problem"]:
        return (self.one(k, X) for k in range(len(self)))

    def inner_folds(self, X: Floats, folds: int) -> tuple[Self, Bools]:
        """`folds` problems for each of these, and the training samples that each holds out."""
        test = np.zeros((len(self), folds, self.train.shape[1]), bool)
        for own, problem in zip(test, self.each(X), strict=True):
            own[:, problem.rows] = problem.held_out(StratifiedFolds(folds, 1), _INNER_FOLDS)
        inner = self.take(np.repeat(np.arange(len(self)), folds))
        flat = test.reshape(-1, test.shape[2])
        seeds = np.column_stack([inner.seeds, np.tile(np.arange(folds), len(self))])
        return replace(inner, train=inner.train & ~flat, seeds=seeds), flat


@dataclass(frozen=True)
class Problem:
    """One training set, which shows nothing of the samples that are held out."""

    _X: Floats
    rows: Ints  # The training samples' rows in the matrix.
    genes: Ints  # The columns to choose from.
    outcome: Outcome
    design: Design
    seed: tuple[int, ...]

    def values(self, genes: Ints | list[int]) -> Floats:
        """(len(genes), n_training_samples)"""
        return self._X.T[np.asarray(genes, int)].take(self.rows, axis=1)

    def among(self, kept: Bools, outcome: Outcome | None = None) -> Self:
        """With fewer samples, and perhaps another outcome for the present ones."""
        samples = np.flatnonzero(kept)
        outcome, design = (outcome or self.outcome).take(samples), self.design.take(samples)
        return replace(self, rows=self.rows[samples], outcome=outcome, design=design)

    def random(self, *purpose: int) -> np.random.Generator:
        return stream(self.seed[0], Purpose.METHOD, *self.seed[1:], *purpose)

    def held_out(self, splitter: Splitter, *purpose: int) -> Bools:
        """Inner splits (n_splits, n_training_samples), which respect the design."""
        return split_samples(splitter, self.design, self.outcome.strata(), self.random(*purpose))


@lru_cache(1)
def _all_of(n_genes: int) -> Ints:
    """A batch's problems share it."""
    return np.arange(n_genes)
