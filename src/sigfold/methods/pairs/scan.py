"""The best of all ordered gene pairs, without ever holding them all."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import Outcomes, Settings
from sigfold.methods.problems import Problem
from sigfold.methods.single import OneAtATime
from sigfold.plain import PlainData
from sigfold.validation.outcome import TwoClasses

_TILE = 256


class PairSettings(PlainData):
    top_genes: int = Field(
        100, ge=0
    )  # Pairs are of so many genes, the best by a t-test; 0 for all.


class PairMethod(OneAtATime[Settings]):
    outcomes: ClassVar[Outcomes] = frozenset({TwoClasses})
    options: ClassVar[frozenset[str]] = frozenset()
    kernels = "pairs/scan_kernel"

    def n_top_genes(self) -> int | None:
        n_top: int = getattr(self.settings, "top_genes")  # noqa: B009
        return n_top if 0 < n_top < self.n_genes else None

    def sizes(self) -> range:
        return range(1, self.panel_size + 1)


def controls_first(problem: Problem) -> tuple[Ints, Floats, int]:
    """The candidates, their values (n_samples, n_candidates), and the number of controls."""
    genes, is_case = np.sort(problem.genes), problem.outcome.values > 0
    values = problem.values(genes).T[np.argsort(is_case, kind="stable")]
    return genes, np.ascontiguousarray(values), int((~is_case).sum())


def best_pairs(
    score: Callable[..., Any], values: Floats, n_controls: int, most: int, least: int
) -> tuple[Ints, Ints]:
    """Up to `most` pairs (n_pairs, 2) that score at least `least`, and their scores, best first.

    Ties go to the first pair. `score` is a kernel of `scan_kernel`.
    """
    n_genes = values.shape[1]
    n_pairs, kept = max(n_genes**2, 1), np.empty(0, np.int64)
    for first in range(0, n_genes, _TILE):
        tile = np.ascontiguousarray(values[:, first : first + _TILE])
        scores = np.empty((n_genes, tile.shape[1]), np.int32)
        score(values, tile, n_controls, np.empty(tile.shape[1]), scores)
        np.fill_diagonal(scores[first:], least - 1)
        upper, lower = np.divmod(np.flatnonzero(scores >= least), tile.shape[1])
        # One number orders by falling score, then by pair.
        kept = np.append(
            kept, upper * n_genes + first + lower - scores[upper, lower].astype(np.int64) * n_pairs
        )
        if kept.size > most:
            kept = np.partition(kept, most - 1)[:most]
            least = -int(kept[-1] // n_pairs)
    negated, pairs = np.divmod(np.sort(kept), n_pairs)
    return np.column_stack(np.divmod(pairs, max(n_genes, 1))), -negated


def as_panel(pairs: Ints) -> tuple[list[int], list[tuple[int, int]]]:
    """The pairs' genes in order of appearance, and the pairs as places among them."""
    panel = list(dict.fromkeys(pairs.ravel().tolist()))
    return panel, [(panel.index(upper), panel.index(lower)) for upper, lower in pairs.tolist()]


def differences(panel_values: Floats, pairs: list[tuple[int, int]]) -> Floats:
    """(n_samples, n_pairs): the log ratios."""
    upper, lower = np.array(pairs, int).reshape(-1, 2).T
    return panel_values[:, upper] - panel_values[:, lower]


def ratio_names(inputs: list[str], pairs: list[tuple[int, int]]) -> list[str]:
    return [f"({inputs[upper]} - {inputs[lower]})" for upper, lower in pairs]
