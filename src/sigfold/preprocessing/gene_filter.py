"""Which genes a fold may choose from, judged on its training samples."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from sigfold.arrays import Bools, Floats, Singles, bitsets, has_gaps, in_blocks, overlaps
from sigfold.errors import InputError
from sigfold.options.spec import Spec
from sigfold.plain import PlainData
from sigfold.preprocessing.detection import Detection, FaintGenes
from sigfold.preprocessing.scaling import Scaling, needs_library_size
from sigfold.stats.linear import RESOLUTION
from sigfold.validation.outcome import Outcome
from sigfold.wording import count, listing

_EXPRESSED_SHARE = 0.1


class FilterLimits(PlainData):
    max_missing: float = 1.0  # The share of samples in which a gene may be missing.
    least_level: float | None = None  # What a tenth of the samples must reach.
    min_sd: float | None = None
    most_variable: int | None = None
    detection: Detection | None = None
    max_undetected: float = 1.0  # The share of samples, unless detection goes with the outcome.

    @classmethod
    def of(cls, spec: Spec, scaling: Sequence[Scaling], detection: Detection | None = None) -> Self:
        has_least_level = needs_library_size(scaling) and spec.min_cpm
        return cls(
            max_missing=spec.gene_missing,
            least_level=np.log2(1 + spec.min_cpm) if has_least_level else None,
            min_sd=spec.min_sd,
            most_variable=spec.most_variable,
            detection=detection,
            max_undetected=spec.gene_undetected,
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
        reached = np.tile(is_possible, (len(train), 1))
        reached[:, unsure] = overlaps(train, self._bitsets[unsure]) >= needed
        return reached


class GeneFilter:
    """X : (n_samples, n_columns). Columns that are `exempt` always pass."""

    def __init__(self, X: Floats, limits: FilterLimits, exempt: list[int]) -> None:
        self._by_gene, self._limits, self._exempt = X.T, limits, exempt

    def allowed(self, train: Bools, outcome: Outcome) -> Bools | None:
        """(n_problems, n_columns), or None if every gene passes."""
        if self._has_nothing_to_judge:
            return None
        limits, allowed = self._limits, self.is_measured(train)
        if limits.least_level is not None:
            allowed &= self.is_expressed(train)
        if self._faint is not None:
            self._faint.bar(allowed, train, outcome)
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

    def notes(self, outcome: Outcome, names: list[str]) -> list[str]:
        everyone = np.arange(outcome.values.size)[None]
        if (allowed := self.allowed(everyone >= 0, outcome.take(everyone))) is None:
            return []
        if self._faint is not None and not allowed.any():
            raise InputError(
                "No gene passes the filters: all are mostly undetected, missing or too steady. "
                "Check --scale, or raise --gene-undetected."
            )
        return [
            f"Filters on detection, variance and missing values pass {int(allowed.sum()):,} of "
            f"{count(allowed.size, 'gene')}, and not {listing(np.compress(~allowed[0], names))}; "
            "each fold applies them afresh."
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
        return all(each is None for each in (*limits, self._faint)) and not has_gaps(self._by_gene)

    @cached_property
    def _faint(self) -> FaintGenes | None:
        detection, most = self._limits.detection, self._limits.max_undetected
        return FaintGenes(self._by_gene, detection, most) if detection and most < 1 else None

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
