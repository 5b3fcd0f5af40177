"""Steps that learn from a fold's training samples: quantiles, ComBat, then a linear model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sigfold.arrays import Bools, Floats, Genes, Ints, in_blocks
from sigfold.plain import PlainData
from sigfold.preprocessing.combat import BatchEffects
from sigfold.preprocessing.linear_removal import Nuisance, remove_effects
from sigfold.preprocessing.quantiles import Quantiles, Ranked, normalise_to


class FrozenSteps(PlainData):
    """What the steps learnt, for a model's own genes. They then take one sample at a time."""

    reference: list[float] | None = None
    combat: tuple[list[list[float]], list[list[float]]] | None = None  # Shifts and stretches.
    nuisance: tuple[list[float], list[list[float]]] | None = None  # Centres and effects.

    def apply(self, X: Floats, genes: list[int], batches: Ints, variables: Floats) -> Floats:
        """The values (n_samples, len(genes)) of those columns of X."""
        normalised = X if self.reference is None else normalise_to(X, np.array(self.reference))
        values = normalised.T[genes]
        if self.combat and genes:
            values = BatchEffects(*map(np.array, self.combat)).remove(values, batches)
        if self.nuisance and genes:
            values = remove_effects(values, variables, *map(np.array, self.nuisance))
        return values.T


@dataclass(frozen=True)
class FoldSteps:
    """X : (n_samples, n_genes), whose first `n_candidates` columns go on to the method."""

    X: Floats
    n_candidates: int
    quantile: bool
    batches: Ints | None  # For ComBat: each sample's, or -1.
    variables: Floats | None  # (n_variables, n_samples), for the linear model.

    def fit(self, train: Bools, covariates: Floats | None = None) -> "FittedSteps":
        quantiles = self.ranked.fit(train[None]) if self.quantile else None
        nuisance = (
            None if self.variables is None else Nuisance.of(self.variables, train, covariates)
        )
        fitted = FittedSteps(self, train, quantiles, nuisance)
        if self.batches is None or not self.n_candidates:
            return fitted
        combat = BatchEffects.fit(fitted.normalised, self.n_candidates, self.batches, train)
        return replace(fitted, combat=combat)

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked(self.X, self.n_candidates)


@dataclass(frozen=True)
class FittedSteps:
    """The steps of one fold. Genes go through them on demand, so that a few need no matrix."""

    steps: FoldSteps
    train: Bools
    quantiles: Quantiles | None
    nuisance: Nuisance | None
    combat: BatchEffects | None = None

    def values(self, genes: Genes) -> Floats:
        """(n_genes, n_samples), for every sample."""
        values = self._without_batches(genes)
        return self.nuisance.removed_from(values) if self.nuisance else values

    def matrix(self) -> Floats:
        """(n_samples, n_candidates)"""
        if not self.combat and not self.nuisance:  # Has no temporary arrays.
            return self.normalised(slice(self.steps.n_candidates)).T
        return in_blocks(self.values, self.steps.n_candidates, self.train.size).T

    def freeze(self, genes: list[int]) -> FrozenSteps:
        combat, nuisance = self.combat and self.combat.take(genes), self.nuisance
        values = self._without_batches(genes)
        return FrozenSteps(
            reference=self.quantiles and self.quantiles.references[0].tolist(),
            combat=combat and (combat.shifts.tolist(), combat.stretches.tolist()),
            nuisance=nuisance and (nuisance.centres.tolist(), nuisance.effects(values).tolist()),
        )

    def normalised(self, genes: Genes) -> Floats:
        return self.quantiles.values(0, genes) if self.quantiles else self.steps.X.T[genes]

    def _without_batches(self, genes: Genes) -> Floats:
        values, batches = self.normalised(genes), self.steps.batches
        if self.combat is None or batches is None:
            return values
        return self.combat.take(genes).remove(values, batches)
