"""What a method is shown in each fold: the matrix after that fold's own preprocessing."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sigfold.arrays import Floats, Ints, has_gaps, in_blocks
from sigfold.data.columns import Columns
from sigfold.data.variables import encode
from sigfold.methods.base import Fits, Method
from sigfold.methods.problems import Problems
from sigfold.methods.registry import method_named
from sigfold.preprocessing.gene_filter import GeneFilter
from sigfold.preprocessing.in_fold import FoldSteps
from sigfold.preprocessing.linear_removal import Nuisance
from sigfold.procedure.procedure import Procedure, Series
from sigfold.storage.dataset import Dataset
from sigfold.wording import count


class FoldMatrices:
    """Folds share one matrix where they can, because that lets a method batch them."""

    def __init__(self, procedure: Procedure, scaled: Dataset) -> None:
        self._procedure, self.dataset, columns = procedure, scaled, Columns(scaled)
        preprocessing, n_genes = procedure.preprocessing, procedure.n_genes
        self.names = scaled.gene_ids[:n_genes] + [
            variable.name for variable in procedure.candidates
        ]
        self.clinical = encode(procedure.candidates, columns, "--candidates")
        self.covariates = (
            encode(procedure.covariates, columns, "--covariates") if procedure.covariates else None
        )
        nuisance = (
            encode(preprocessing.nuisance, columns, "--adjust") if preprocessing.nuisance else None
        )
        batches = preprocessing.combat.codes(columns, "--batch") if preprocessing.combat else None
        self.steps = FoldSteps(scaled.values, n_genes, preprocessing.quantile, batches, nuisance)
        self._X = self._with_clinical(scaled.values[:, :n_genes])
        self._filter = GeneFilter(
            self._X, preprocessing.limits, [*procedure.forced, *range(n_genes, len(self.names))]
        )
        self._copies = Copies.needed_by(procedure, has_gaps(scaled.values))
        self._methods: dict[bool, Method[Any]] = {}

    @property
    def is_shared(self) -> bool:
        return not self._copies.for_each_fold

    def bound(self, series: Series, fits: Ints) -> tuple[Method[Any], Problems]:
        """The method on these fits' matrix, and their problems. One fit, unless `is_shared`."""
        problems, steps = self._procedure.problems(series, fits, self.covariates), self.steps
        problems = replace(problems, allowed=self._filter.allowed(problems.train))
        is_null = series == "null"
        if not self.is_shared:
            X = self._with_clinical(steps.fit(problems.train[0], self.covariates).matrix())
            return self._bind(X, is_null), problems
        # Only these two make permutations need another method than the observed labels do.
        is_null &= self.covariates is not None or self._procedure.wanted is not None
        if is_null not in self._methods:
            self._methods[is_null] = self._bind(self._X, is_null)
        return self._methods[is_null], replace(
            problems,
            quantiles=steps.ranked.fit(problems.train) if steps.quantile else None,
            residuals_on=self._residuals_on if is_null and not self._copies.of_residuals else None,
            nuisance=steps.variables,
        )

    def genes_alone(self, method: Method[Any], problems: Problems) -> Fits:
        """Observed fits as a run without covariates would make them."""
        if not self.is_shared and self.steps.variables is not None:
            X = self._with_clinical(self.steps.fit(problems.train[0]).matrix())
            method = self._procedure.bind(X)
        return method.fit(replace(problems, covariates=None))

    def filter_notes(self) -> list[str]:
        allowed = self._filter.allowed(np.ones((1, len(self._X)), bool))
        if allowed is None:
            return []
        return [
            f"Filters on low counts, variance and missing values pass {int(allowed.sum()):,} of "
            f"{count(allowed.size, 'gene')}; each fold applies them afresh."
        ]

    @cached_property
    def _residuals_on(self) -> Floats | None:
        """Covariates move with the outcome, so it is the genes' residuals that are permuted."""
        if self.covariates is None or self.steps.variables is None or not self.is_shared:
            return self.covariates
        # Batches are still in the matrix, and would pass for the covariates' effects.
        return np.vstack([self.covariates, self.steps.variables])

    def _bind(self, X: Floats, is_null: bool) -> Method[Any]:
        if is_null and self._residuals_on is not None and self._copies.of_residuals:
            by_gene, nuisance = X.T, Nuisance.of(self._residuals_on, np.ones(len(X), bool))
            X = in_blocks(lambda genes: nuisance.removed_from(by_gene[genes]), *by_gene.shape).T
        return self._procedure.bind(X, is_null)

    def _with_clinical(self, genes: Floats) -> Floats:
        return np.vstack([genes.T, self.clinical]).T if len(self.clinical) else genes


class Copies(NamedTuple):
    for_each_fold: bool
    of_residuals: bool  # On the covariates, for the permutations.

    @classmethod
    def needed_by(cls, procedure: Procedure, has_gaps: bool) -> Self:
        steps = procedure.preprocessing
        is_simple = not (has_gaps or steps.combat or procedure.candidates or procedure.target.tiers)
        can_remove = is_simple and method_named(procedure.method).preprocesses
        # The other steps must come before a subject's samples are combined.
        can_do_all = can_remove and not procedure.layout.design.has_repeats
        return cls(
            for_each_fold=bool(
                steps.combat
                or (steps.quantile and not can_do_all)
                or (steps.nuisance and not can_remove)
            ),
            of_residuals=bool(procedure.covariates) and not can_do_all,
        )
