"""Removal of batches and other nuisance variables by a linear model, gene by gene.

A gene keeps its training mean. A variable that is missing, or a batch that training did not have,
is taken as average. Gaps in the genes stay gaps.
"""

from typing import NamedTuple, Self

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.stats.linear import orthonormal, training_basis, training_moments


class Nuisance(NamedTuple):
    """The variables as a training set sees them. Values are (..., n_genes, n_samples)."""

    train: Floats  # (..., n_samples, 1)
    centres: Floats  # (..., n_variables)
    offsets: Floats  # (..., n_variables, n_samples), from the centres
    to_effects: Floats  # (..., n_samples, n_variables), 0 in held-out rows

    @classmethod
    def of(cls, variables: Floats, train: Bools, covariates: Floats | None = None) -> Self:
        """variables : (n_variables, n_samples); train : (..., n_samples)

        The effects of covariates (..., any, n_samples) are kept, as far as they can be told from
        the variables'. Otherwise a gene that follows age would, beside age, give away a batch of
        older patients.
        """
        centres, spreads = training_moments(variables, train)
        basis, to_basis = training_basis(variables, train)
        offsets = np.nan_to_num(variables - centres[..., None])
        to_effects = basis.mT @ to_basis / spreads[..., None, :]
        if covariates is not None:
            kept, _ = training_basis(covariates, train)
            apart, to_apart = orthonormal(kept - kept @ basis.mT @ basis)
            to_effects -= apart.mT @ to_apart @ (kept @ to_effects)
        return cls(1.0 * train[..., None], centres, offsets, to_effects)

    def effects(self, values: Floats) -> Floats:
        """(..., n_genes, n_variables)"""
        is_known = values == values
        if is_known.all():
            mean = values @ self.train / self.train.sum(-2, keepdims=True)
            return (values - mean) @ self.to_effects
        known = np.where(is_known, values, 0.0)
        known -= known @ self.train / np.maximum(is_known @ self.train, 1)
        return (known * is_known) @ self.to_effects

    def removed_from(self, values: Floats) -> Floats:
        return values - self.effects(values) @ self.offsets


def remove_effects(values: Floats, variables: Floats, centres: Floats, effects: Floats) -> Floats:
    """For new samples: a variable at a time, so that no sample's digits depend on the others."""
    for offsets, effect in zip(np.nan_to_num(variables - centres[:, None]), effects.T, strict=True):
        values = values - np.outer(effect, offsets)
    return values
