"""Standardisation and mean imputation, learnt from training rows alone."""

import numpy as np

from sigfold.arrays import Bools, Floats

# A gene whose standard deviation is below this share of its mean varies by rounding alone.
RESOLUTION = 1e-11
# So does what is left of a gene, when that is below this share of its variance.
ALL_EXPLAINED = 1e-12


def training_moments(values: Floats, train: Bools) -> tuple[Floats, Floats]:
    """Each gene's training mean, and its standard deviation once gaps hold that mean.

    values : (..., n_genes, n_samples), NaN where missing
    train : (..., n_samples)
    Returns two arrays (..., n_genes). A gene that does not vary has a deviation of infinity,
    so that it standardises to zero.
    """
    present = train[..., None, :] & ~np.isnan(values)
    known = np.where(present, values, 0.0)
    mean = known.sum(-1) / np.maximum(present.sum(-1), 1)
    known -= mean[..., None]
    known *= present
    deviation = np.sqrt(np.einsum("...i,...i", known, known) / train.sum(-1)[..., None])
    return mean, np.where(deviation > RESOLUTION * np.abs(mean), deviation, np.inf)


def training_basis(variables: Floats, train: Bools) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the centred variables (..., n_variables, n_samples) on the
    training samples, and the map to them from the standardised variables. Spare rows are zero."""
    Z = standardise(variables, *training_moments(variables, train)) * train[..., None, :]
    return orthonormal(Z)


def orthonormal(Z: Floats) -> tuple[Floats, Floats]:
    """Rows that span these, and the map to them. What is only rounding becomes zero."""
    variances, axes = np.linalg.eigh(Z @ Z.mT)
    to_basis = axes.mT / np.sqrt(np.where(variances > 1e-8, variances, np.inf))[..., None]
    return to_basis @ Z, to_basis


def standardise(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    """Standard scores of values (..., n_genes, n_samples). A gap takes the training mean."""
    scores = (values - mean[..., None]) / deviation[..., None]
    scores[np.isnan(scores)] = 0.0
    return scores
