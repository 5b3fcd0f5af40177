"""Steps that learn from a fold's training samples: quantiles, ComBat, then a linear model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sigfold.arrays import Bools, Floats, Genes, Ints, in_blocks
from sigfold.methods.base import PlainData
from sigfold.methods.preprocessing.combat import BatchEffects
from sigfold.methods.preprocessing.nuisance import Nuisance, remove_effects
from sigfold.methods.quantiles import normalise_to, reference_distribution

_SAMPLES_AT_ONCE = 32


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

    def fit(self, train: Bools) -> "FittedSteps":
        reference = train @ self._sorted / train.sum() if self.quantile else None
        nuisance = None if self.variables is None else Nuisance.of(self.variables, train)
        fitted = FittedSteps(self, train, reference, nuisance)
        if self.batches is None or not self.n_candidates:
            return fitted
        combat = BatchEffects.fit(fitted.normalised, self.n_candidates, self.batches, train)
        return replace(fitted, combat=combat)

    @cached_property
    def _sorted(self) -> Floats:
        return in_blocks(
            lambda samples: np.array([reference_distribution(x[None]) for x in self.X[samples]]),
            *self.X.shape,
        )

    @cached_property
    def places(self) -> NDArray[Any]:
        """(n_candidates, n_samples) in the reference. Without gaps, all are whole or half
        places, and are given doubled."""
        has_gaps, ranks = np.isnan(self.X.sum()), np.arange(self.X.shape[1], dtype=float)
        places = np.empty((self.n_candidates, len(self.X)), float if has_gaps else np.uint32)
        for first in range(0, len(self.X), _SAMPLES_AT_ONCE):
            samples = slice(first, first + _SAMPLES_AT_ONCE)
            own = normalise_to(np.ascontiguousarray(self.X[samples]), ranks).T[: self.n_candidates]
            places[:, samples] = own if has_gaps else 2 * own
        return places


@dataclass(frozen=True)
class FittedSteps:
    """The steps of one fold. Genes go through them on demand, so that a few need no matrix."""

    steps: FoldSteps
    train: Bools
    reference: Floats | None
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
            reference=None if self.reference is None else self.reference.tolist(),
            combat=combat and (combat.shifts.tolist(), combat.stretches.tolist()),
            nuisance=nuisance and (nuisance.centres.tolist(), nuisance.effects(values).tolist()),
        )

    def normalised(self, genes: Genes) -> Floats:
        """A sample's ranks never change, so each fold only looks its reference up at them."""
        if self.reference is None:
            return self.steps.X.T[genes]
        from sigfold.methods.preprocessing import lookup_kernel  # Only fitting needs Numba.

        places = self.steps.places[genes]
        values = np.empty(places.shape)
        if places.dtype.kind == "f":
            lookup_kernel.interpolate(self.reference, places, values)
        else:
            lookup_kernel.look_up(self._with_halves, places, values)
        return values

    def _without_batches(self, genes: Genes) -> Floats:
        values, batches = self.normalised(genes), self.steps.batches
        if self.combat is None or batches is None:
            return values
        return self.combat.take(genes).remove(values, batches)

    @cached_property
    def _with_halves(self) -> Floats:
        assert self.reference is not None
        with_halves = np.repeat(self.reference, 2)
        with_halves[1:-1:2] += np.diff(self.reference) * 0.5
        return with_halves
