"""The cases against each group of controls in turn. A positive call needs every tier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import AnyPredictor, Details, Fits, Method, Predictor, Table
from sigfold.methods.problems import Problems
from sigfold.methods.wrappers.base import Wrapper
from sigfold.validation.metrics import HeldOut, is_wrong
from sigfold.validation.outcome import Predictions


class TieredPredictor(Predictor):
    """The score is the number of tiers passed, plus a fraction that rises with the lowest score."""

    genes: list[list[int]]  # Each tier's places in the panel.
    tiers: list[AnyPredictor]

    def predict(self, panel_values: Floats) -> Predictions:
        return _combined(
            [
                tier.predict(panel_values[:, own])
                for own, tier in zip(self.genes, self.tiers, strict=True)
            ]
        )


def _combined(tiers: Sequence[Predictions]) -> Predictions:
    passed = np.sum([tier.calls for tier in tiers], axis=0)
    lowest = np.min([tier.scores[..., 1, :] for tier in tiers], axis=0)
    return Predictions.of_two(passed + lowest / (2 * (1 + np.abs(lowest))), passed == len(tiers))


class Tiered(Wrapper):
    def __init__(self, inner: Method[Any], names: Sequence[str]) -> None:
        super().__init__(inner)
        self._names, self.fits_each = names, len(names)

    def fit(self, problems: Problems) -> "TieredFits":
        tiers = problems.outcome.tiers
        assert tiers is not None
        own = [
            replace(problems, train=problems.train & ((tiers == 0) | (tiers == k + 1)))
            for k in range(len(self._names))
        ]
        return TieredFits(problems, dict(zip(self._names, map(self.inner.fit, own), strict=True)))

    def rivals(self, problems: Problems, own: Fits) -> dict[str, Fits]:
        assert isinstance(own, TieredFits)
        alone = {f"tier {name} alone": fits for name, fits in own.tiers.items()}
        return alone | {"pooled controls": self.inner.fit(problems)}


@dataclass(frozen=True)
class TieredFits:
    problems: Problems
    tiers: dict[str, Fits]

    def panel(self, problem: int, size: int | None = None) -> list[int]:
        return list(
            dict.fromkeys(
                gene for fits in self.tiers.values() for gene in fits.panel(problem, size)
            )
        )

    def predictor(self, problem: int, size: int | None = None) -> Predictor:
        panel, tiers = self.panel(problem, size), self.tiers.values()
        genes = [[panel.index(gene) for gene in fits.panel(problem, size)] for fits in tiers]
        return TieredPredictor(genes=genes, tiers=[fits.predictor(problem, size) for fits in tiers])

    def details(self, problem: int, size: int | None = None) -> Details:
        tables: dict[str, list[Table]] = {}
        notes, roles = [], dict.fromkeys(self.panel(problem, size), "")
        for name, fits in self.tiers.items():
            details = fits.details(problem, size)
            notes += [f"Tier {name}: {note}" for note in details.notes]
            roles |= {
                gene: f"{roles[gene]}, {name}" if roles[gene] else f"against {name}"
                for gene in fits.panel(problem, size)
            }
            for key, table in details.tables.items():
                tables.setdefault(key, []).append(
                    {"tier": [name] * len(next(iter(table.values()))), **table}
                )
        return Details({key: _stacked(parts) for key, parts in tables.items()}, notes, roles)

    def predict(self, rows: Ints, size: int | None = None) -> Predictions:
        return _combined([fits.predict(rows, size) for fits in self.tiers.values()])

    def apparent(self, size: int | None = None) -> Floats:
        """The error of all tiers together on the training samples."""
        seen = HeldOut.of(self.problems.outcome, self.problems.train, test=self.problems.train)
        return (is_wrong(seen.truth, self.predict(seen.rows, size)) * seen.weights).sum(
            1
        ) / seen.weights.sum(1)


def _stacked(tables: list[Table]) -> Table:
    columns = dict.fromkeys(column for table in tables for column in table)
    return {
        column: [
            cell for table in tables for cell in table.get(column, [None] * len(table["tier"]))
        ]
        for column in columns
    }
