"""`elastic-net`: least squares, with the least penalty that keeps to the panel size."""

from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import Field

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import CLASSES, Method
from sigfold.methods.linear.models import LinearFits, LinearModels
from sigfold.methods.problems import Problems
from sigfold.methods.ranking import Ranking
from sigfold.plain import PlainData
from sigfold.stats.linear import standardise, training_moments
from sigfold.validation.outcome import Number

PATH = np.geomspace(1, 1e-2, 100)  # Of the least L1 penalty that admits no gene.
_SPARE_GENES = 40
_MOST_ROUNDS = 8


class ElasticNetSettings(PlainData):
    l1_ratio: float = Field(0.5, ge=0.01, le=1)


class ElasticNet(Method[ElasticNetSettings]):
    """The path is followed on a few genes, until no other would enter at its end."""

    settings_type = ElasticNetSettings
    description = "the elastic net"
    outcomes = CLASSES | {Number}
    options = frozenset({"candidates"})
    kernels = "linear/elastic_net_kernel"

    def fit(self, problems: Problems) -> "ElasticNetFits":
        targets, train = problems.targets(), problems.train[:, None]
        n = train.sum(-1, keepdims=True)
        targets = (targets - (targets * train).sum(-1, keepdims=True) / n) * train
        targets /= np.maximum(np.sqrt((targets**2).sum((1, 2), keepdims=True) / n), 1e-300)
        size = min(self.panel_size, self.n_genes)
        genes, merit = Ranking.of(problems).top_along(
            targets / np.sqrt(n), problems, 2 * size + _SPARE_GENES
        )
        # Rounded up, so that the last digits of a matrix product do not reach the weights.
        strongest = np.ceil(1e6 * np.sqrt(np.maximum(merit[:, 0], 1e-12))) / 1e6
        by_size = np.zeros((len(problems), size, targets.shape[1], genes.shape[1]))

        unsure = np.arange(len(problems))
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            some = problems.take(unsure)
            by_size[unsure], residuals, l1 = self._solve(
                some, genes[unsure], targets[unsure], strongest[unsure], size
            )
            best, merit = Ranking.of(problems).top_along(
                residuals / np.sqrt(n[unsure]), some, genes.shape[1]
            )
            would_enter = (merit > (l1**2 * (1 + 1e-6))[:, None]) & (
                best[..., None] != genes[unsure, None]
            ).all(-1)
            best, unsure = best[would_enter.any(1)], unsure[would_enter.any(1)]
            if not unsure.size or not rounds_left:
                break
            for k, own in zip(unsure, best, strict=True):
                kept = genes[k, by_size[k].any((0, 1))]
                empty_places = np.full_like(own, -1)
                genes[k] = np.concatenate([kept, own[~np.isin(own, kept)], empty_places])[
                    : own.size
                ]

        # Genes that were ever in a panel go first, in the order in which they entered.
        order = np.argsort(-by_size.any(2).sum(1), axis=1, kind="stable")[
            :, : max(by_size.any((1, 2)).sum(1).max(), 1)
        ]
        by_size = np.take_along_axis(by_size, order[:, None, None], axis=3)
        return ElasticNetFits(problems, np.take_along_axis(genes, order, axis=1), by_size=by_size)

    def seconds_per_fit(self, problems: Problems) -> float:
        n_samples, n_genes = problems.X.shape
        products = 1e-10 * n_genes * (n_samples + 60) * max(problems.outcome.n_classes, 2)
        return 2e-4 + products + 6e-8 * n_samples * self.panel_size + 1e-6 * self.panel_size**2

    def _solve(
        self, problems: Problems, genes: Ints, targets: Floats, strongest: Floats, size: int
    ) -> tuple[Floats, Floats, Floats]:
        from sigfold.methods.linear.elastic_net_kernel import follow_path  # Needs Numba.

        values, train = problems.X.T[genes], problems.train[:, None]
        Z = (
            standardise(values, *training_moments(values, problems.train))
            * train
            * (genes >= 0)[..., None]
        )
        n, l1 = train.sum(-1, keepdims=True), strongest[:, None] * PATH
        grams = Z @ Z.mT / n
        gradients = targets @ Z.mT / n
        l2 = l1 * (1 / self.settings.l1_ratio - 1)
        by_size = np.zeros((len(Z), size, *gradients.shape[1:]))
        ends = [
            follow_path(
                grams[k], gradients[k], l1[k], l2[k], np.zeros_like(gradients[k]), by_size[k]
            )
            for k in range(len(Z))
        ]
        return by_size, targets - by_size[:, -1] @ Z, l1[np.arange(len(Z)), np.maximum(ends, 0)]


@dataclass(frozen=True)
class ElasticNetFits(LinearFits):
    by_size: Floats = field(kw_only=True)  # (n_problems, panel_size, n_targets, len(panels))

    def places(self, problem: int, size: int | None) -> list[int]:
        return np.flatnonzero(self._weights(size)[problem].any(0)).tolist()

    def inputs(self, size: int | None) -> Floats:
        return self.values[:, : 0 if size == 0 else None]

    def models(self, size: int | None) -> LinearModels:
        """The net's outputs are shrunk, so a last linear model sets their scale and thresholds."""
        weights = self._weights(size)
        mean, deviation = training_moments(self.values, self.problems.train)
        net = LinearModels(mean, deviation, weights, np.zeros(weights.shape[:2]))
        last = LinearModels.fit(net.outputs(self.values), self.problems)
        # Its inputs have mean zero in training, so only their scale is folded in.
        combined = np.einsum("pot,ptg->pog", last.weights / last.deviation[:, None], weights)
        return replace(net, weights=combined, intercepts=last.intercepts)

    def _weights(self, size: int | None) -> Floats:
        return self.by_size[:, :size][:, -1]
