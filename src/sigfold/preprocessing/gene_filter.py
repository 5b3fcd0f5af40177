"""Which genes a fold may choose from, judged on its training samples."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from sigfold.arrays import Bools, Floats, Singles, bitsets, has_gaps, in_blocks
from sigfold.options.spec import Spec
from sigfold.plain import PlainData
from sigfold.preprocessing.scaling import Scaling, needs_library_size
from sigfold.stats.linear import RESOLUTION
from sigfold.wording import count

_EXPRESSED_SHARE = 0.1


class FilterLimits(PlainData):
    max_missing: float = 1.0  # The share of samples in which a gene may be missing.
    least_level: float | None = None  # What a tenth of the samples must reach.
    min_sd: float | None = None
    most_variable: int | None = None

    @classmethod
    def of(cls, spec: Spec, scaling: Sequence[Scaling]) -> Self:
        has_least_level = needs_library_size(scaling) and spec.min_cpm
        return cls(
            max_missing=spec.gene_missing,
            least_level=np.log2(1 + spec.min_cpm) if has_least_level else None,
            min_sd=spec.min_sd,
            most_variable=spec.most_variable,
        )


class _Tally:
    """In which samples each gene meets a condition."""

    def __init__(self, by_gene: Floats, condition: Callable[[Floats], Bools]) -> None:
        self._bitsets = in_blocks(lambda genes: bitsets(condition(by_gene[genes])), *by_gene.shape)
        self._totals = np.bitwise_count(self._bitsets).sum(1, np.int64)

    def reaches(self, train: Bools, needed: Floats) -> Bools:
        """(n_problems, n_genes): whether so many (n_problems, 1) training samples meet it."""
        is_possible = self._totals >= needed.min()
        unsure = np.flatnonzero(is_possible & (self._totals - (~train).sum(1).max() < needed.max()))
        counts = np.zeros((len(train), unsure.size), np.uint16)
        for of_problems, of_genes in zip(bitsets(train).T, self._bitsets[unsure].T, strict=True):
            counts += np.bitwise_count(of_problems[:, None] & of_genes)
        reached = np.tile(is_possible, (len(train), 1))
        reached[:, unsure] = counts >= needed
        return reached


class GeneFilter:
    """X : (n_samples, n_columns). Columns that are `exempt` always pass."""

    def __init__(self, X: Floats, limits: FilterLimits, exempt: list[int]) -> None:
        self._by_gene, self._limits, self._exempt = X.T, limits, exempt

    def allowed(self, train: Bools) -> Bools | None:
        """(n_problems, n_columns), or None if every gene passes."""
        if self._has_nothing_to_judge:
            return None
        limits, allowed = self._limits, self.is_measured(train)
        if limits.least_level is not None:
            allowed &= self.is_expressed(train)
        if limits.min_sd is not None or limits.most_variable is not None:
            self._limit_variance(train, allowed)
        allowed[:, self._exempt] = True
        return None if allowed.all() else allowed

    def is_measured(self, train: Bools) -> Bools:
        n = train.sum(1, keepdims=True)
        return ~self._gaps.reaches(train, np.floor(self._limits.max_missing * n) + 1)

    def is_expressed(self, train: Bools) -> Bools:
        n = train.sum(1, keepdims=True)
        return self._expressed.reaches(train, np.ceil(_EXPRESSED_SHARE * n - 1e-9))

    def notes(self) -> list[str]:
        allowed = self.allowed(np.ones((1, self._by_gene.shape[1]), bool))
        if allowed is None:
            return []
        return [
            f"Filters on low counts, variance and missing values pass {int(allowed.sum()):,} of "
            f"{count(allowed.size, 'gene')}; each fold applies them afresh."
        ]

    def _limit_variance(self, train: Bools, allowed: Bools) -> None:
        by_gene, mask = self._by_gene, train.T.astype(float)
        variance = in_blocks(lambda genes: _variances(by_gene[genes], mask), *by_gene.shape).T
        allowed &= variance >= (self._limits.min_sd or RESOLUTION) ** 2
        if (most := self._limits.most_variable) and most < allowed.shape[1]:
            variance = np.where(allowed, variance, -1).copy("C")
            variance[:, self._exempt] = -1
            allowed &= variance >= np.partition(variance, -most, axis=1)[:, -most, None]

    @cached_property
    def _has_nothing_to_judge(self) -> bool:
        limits = self._limits.least_level, self._limits.min_sd, self._limits.most_variable
        return all(limit is None for limit in limits) and not has_gaps(self._by_gene)

    @cached_property
    def _gaps(self) -> _Tally:
        return _Tally(self._by_gene, np.isnan)

    @cached_property
    def _expressed(self) -> _Tally:
        return _Tally(self._by_gene, lambda values: values >= (self._limits.least_level or 0))


def _variances(by_gene: Floats, mask: Floats) -> Singles:
    """(n_genes, n_problems). Single precision keeps a product's last digits from deciding."""
    shifted = by_gene - np.fmin.reduce(by_gene, axis=1, keepdims=True)
    is_gap = np.isnan(shifted)
    shifted[is_gap] = 0
    n = mask.sum(0) - (is_gap @ mask if is_gap.any() else 0)
    squares = shifted**2 @ mask - (shifted @ mask) ** 2 / np.maximum(n, 1)
    return (squares / np.maximum(n - 1, 1)).astype(np.float32)
