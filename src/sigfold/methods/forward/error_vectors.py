"""Errors over shared splits, for each panel with each candidate added.

Genes are standardised once for the search, and the RBF width is 1 / (genes in the model), so a
Gram matrix is the panel's times the candidate's and serves every split.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigfold.arrays import Bools, Floats, Ints, padded_rows, round_up
from sigfold.methods import svm_kernel
from sigfold.methods.forward import linear_kernel
from sigfold.methods.machines import ModelName, lssvm_held_out, rbf, ridge_penalty, targets
from sigfold.methods.scanning import ErrorCounts
from sigfold.validation.outcome import Number, Outcome

_WEIGHT_STEPS = 32
_SPLITS_AT_ONCE = 200


@dataclass(frozen=True)
class Splits:
    outcome: Outcome
    held_out: Bools  # (n_splits, n_samples)

    @cached_property
    def counts(self) -> Ints:
        """What each sample's wrong call costs. Whole numbers keep ties and t-tests exact."""
        weights = self.outcome.sample_weights
        steps = 1 if np.ptp(weights) == 0 else min(_WEIGHT_STEPS, 40_000 / weights.size)
        return np.maximum(np.rint(steps * weights / weights.mean()), 1).astype(np.int64)

    @property
    def totals(self) -> Ints:
        return self.held_out @ self.counts

    @cached_property
    def rows(self) -> tuple[Ints, Bools]:
        return padded_rows(self.held_out)

    def in_parts(self) -> Iterator[tuple[slice, "Splits"]]:
        for first in range(0, len(self.held_out), _SPLITS_AT_ONCE):
            part = slice(first, first + _SPLITS_AT_ONCE)
            yield part, Splits(self.outcome, self.held_out[part])


def error_vectors(
    model: ModelName, cost: float, splits: Splits, panels: Sequence[Floats], genes: Floats
) -> ErrorCounts:
    """(n_panels, n_genes, n_splits), from standardised values (any, n_samples)."""
    errors = np.empty((len(panels), len(genes), len(splits.held_out)), np.uint16)
    for k, panel in enumerate(panels):
        for part, some in splits.in_parts():
            score = {"linear": _linear, "svm": _svm, "lssvm": _lssvm}[model]
            errors[k, :, part] = score(cost, some, panel, np.ascontiguousarray(genes))
    return errors


def _linear(cost: float, splits: Splits, panel: Floats, genes: Floats) -> ErrorCounts:
    outcome, (rows, is_real) = splits.outcome, splits.rows
    y, weights = targets(outcome), outcome.sample_weights
    y = y[1:] - y[0] if outcome.n_classes else y
    A, penalty = np.vstack([np.ones(weights.size), panel]), ridge_penalty(outcome, cost)
    columns = np.vstack([A, y]) * weights
    removed = -np.vstack([columns, weights]).T[rows].mT * is_real[:, None]
    held_out_A = A.T[rows]
    sums = columns @ A.T + removed[:, :-1] @ held_out_A
    normal = sums[:, : len(A)] + np.diag([0.0] + [penalty] * len(panel))
    whitening = np.linalg.inv(np.linalg.cholesky(normal))
    fitted, leverage = sums[:, len(A) :] @ whitening.mT, held_out_A @ whitening.mT
    prepared = linear_kernel.LinearSplits(
        columns=np.ascontiguousarray(columns),
        weights=weights,
        rows=rows,
        counts=splits.counts[rows] * is_real,
        truth=outcome.values[rows],
        removed=np.ascontiguousarray(removed),
        whitening=whitening,
        fitted=-fitted,
        leverage=-leverage,
        predicted=leverage @ fitted.mT,
        penalty=penalty,
        tolerance=float(outcome.tolerance or 0) if isinstance(outcome, Number) else -1.0,
    )
    errors = np.empty((len(genes), len(rows)), np.uint16)
    linear_kernel.linear_errors(
        prepared, genes, linear_kernel.make_scratch(weights.size, len(A), len(y)), errors
    )
    return errors


def _grams(panel: Floats, genes: Floats) -> Iterator[Floats]:
    gamma = 1 / (len(panel) + 1)
    of_panel = rbf(panel, panel, gamma)
    return (of_panel * rbf(gene[None], gene[None], gamma) for gene in genes)


def _svm(cost: float, splits: Splits, panel: Floats, genes: Floats) -> ErrorCounts:
    outcome, held_out = splits.outcome, np.ascontiguousarray(splits.held_out)
    classes = outcome.values.astype(np.int64)
    limits = (cost * outcome.sample_weights).astype(np.float32)
    dual = svm_kernel.make_dual(round_up(classes.size, svm_kernel.ROW_MULTIPLE))
    votes = np.empty((classes.size, outcome.n_classes), np.int64)
    errors = np.empty((len(genes), len(held_out)), np.uint16)
    for gram, out in zip(_grams(panel, genes), errors, strict=True):
        svm_kernel.svm_errors(
            svm_kernel.padded_gram(gram), classes, limits, splits.counts, held_out, dual, votes, out
        )
    return errors


def _lssvm(cost: float, splits: Splits, panel: Floats, genes: Floats) -> ErrorCounts:
    (rows, is_real), outcome = splits.rows, splits.outcome
    truth, costs = outcome.take(rows), is_real * splits.counts[rows]
    errors = np.empty((len(genes), len(rows)), np.uint16)
    for gram, out in zip(_grams(panel, genes), errors, strict=True):
        out[:] = (truth.is_wrong(lssvm_held_out(gram, outcome, cost, rows, is_real)) * costs).sum(1)
    return errors
