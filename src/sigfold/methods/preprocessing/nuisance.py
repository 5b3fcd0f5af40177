"""Removal of batches and other nuisance variables by a linear model, gene by gene."""

from typing import NamedTuple, Self

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.methods.standardise import standardise, training_basis, training_moments


class NuisanceEffects(NamedTuple):
    """A gene keeps its training mean. A variable that is missing, or a batch that training did
    not have, is taken as average. Gaps in the genes stay gaps."""

    centres: Floats  # (..., n_variables)
    effects: Floats  # (..., n_genes, n_variables)

    @classmethod
    def fit(cls, values: Floats, variables: Floats, train: Bools) -> Self:
        """values : (..., n_genes, n_samples); variables : (n_variables, n_samples)"""
        centres, spreads = training_moments(variables, train)
        basis, to_basis = training_basis(variables, train)
        mean, _ = training_moments(values, train)
        centred = np.where(train[..., None, :], standardise(values, mean, np.ones_like(mean)), 0.0)
        return cls(centres, centred @ basis.mT @ to_basis / spreads[..., None, :])

    def remove(self, values: Floats, variables: Floats) -> Floats:
        offsets, adjusted = np.nan_to_num(variables - self.centres[..., None]), values.copy()
        for k in range(len(variables)):  # In turn, so that no sample's digits depend on others.
            adjusted -= self.effects[..., k, None] * offsets[..., None, k, :]
        return adjusted


def without_nuisance(values: Floats, variables: Floats, train: Bools) -> Floats:
    return NuisanceEffects.fit(values, variables, train).remove(values, variables)
