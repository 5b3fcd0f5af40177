"""Genes that are mostly undetected. They are noise, unless detection itself is the signal."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Self

import numpy as np

from sigfold.arrays import Bools, Floats, Genes, bitsets, in_blocks, overlaps
from sigfold.plain import PlainData, StoredFloats
from sigfold.preprocessing.scaling import Calibrator, Scaling, limits_of_detection
from sigfold.storage.dataset import Dataset
from sigfold.validation.outcome import Outcome

_ROUNDING = 1e-9
_SIGNIFICANCE = 0.05  # Over all the genes that are mostly undetected.


class Detection(PlainData):
    """A scaled value is too faint to measure up to its sample's limit, less its gene's offset."""

    limits: StoredFloats
    offsets: dict[int, float]  # By column; only a calibrator gives any.

    @classmethod
    def of(cls, scaling: Sequence[Scaling], given: Dataset) -> Self | None:
        if (limits := limits_of_detection(scaling, given)) is None:
            return None
        known = next((step.values for step in scaling if isinstance(step, Calibrator)), {})
        offsets = {k: known[gene] for k, gene in enumerate(given.gene_ids) if gene in known}
        return cls(limits=limits, offsets=offsets)

    def is_faint(self, by_gene: Floats, genes: Genes) -> Bools:
        """(n_genes, n_samples). A gap is not faint."""
        values = by_gene[genes]
        if self.offsets:
            columns = np.arange(len(by_gene))[genes].tolist()
            values = values + np.array([self.offsets.get(k, 0.0) for k in columns])[:, None]
        return values <= self.limits + _ROUNDING

    def rates(self, by_gene: Floats, genes: list[int]) -> Floats:
        """The share of the measured samples in which each of these genes is detected."""
        n_measured = (~np.isnan(by_gene[genes])).sum(1)
        return 1 - self.is_faint(by_gene, genes).sum(1) / np.maximum(n_measured, 1)


class FaintGenes:
    """by_gene : (n_genes, n_samples). A gene may be undetected in a share of `most` at most."""

    def __init__(self, by_gene: Floats, detection: Detection, most: float) -> None:
        faint = in_blocks(lambda genes: bitsets(detection.is_faint(by_gene, genes)), *by_gene.shape)
        self._faint, self._n_faint = faint, np.bitwise_count(faint).sum(1, np.int64)
        self._most, self._n_samples = most, by_gene.shape[1]

    def bar(self, allowed: Bools, train: Bools, outcome: Outcome) -> None:
        """Takes them out of `allowed` (n_problems, n_genes), judging by training samples alone."""
        n = train.sum(1, keepdims=True)
        genes = np.flatnonzero(self._n_faint > self._most * n.min())
        # Those that no sample shows cannot tell anything apart, and they may be most.
        is_blank = self._n_faint[genes] == self._n_samples
        allowed[:, genes[is_blank]] = False
        if not (genes := genes[~is_blank]).size:
            return
        faint = self._faint[genes]
        n_faint = overlaps(train, faint)
        is_barred = n_faint > self._most * n
        n_tests = np.maximum((is_barred & (n_faint < n)).sum(1), 1).tolist()
        needed = np.square([NormalDist().inv_cdf(_SIGNIFICANCE / 2 / k) for k in n_tests])[:, None]
        spread = n_faint * (n - n_faint).astype(np.float32)
        for group in _groups(outcome, train):  # Pearson's chi-squared, against all the others.
            size = group.sum(1, keepdims=True)
            surplus = overlaps(group, faint) * n.astype(np.float32) - n_faint * size.astype(
                np.float32
            )
            is_barred &= surplus**2 <= spread * (needed * size * (n - size) / n).astype(np.float32)
        allowed[:, genes] &= ~is_barred


def _groups(outcome: Outcome, train: Bools) -> Bools:
    """(n_groups, n_problems, n_samples): the classes (one of two), or those above the mean."""
    if outcome.n_classes:
        members = (outcome.indicators() > 0).swapaxes(0, 1)
        return train & (members[:1] if outcome.n_classes == 2 else members)
    targets = outcome.search_targets(train)[:, 0]
    return (train & (targets > targets.mean(1, where=train, keepdims=True)))[None]
