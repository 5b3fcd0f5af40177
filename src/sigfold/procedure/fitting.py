"""A procedure with its matrix in memory, and what it records of each fit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sigfold.arrays import Floats, Ints, in_blocks
from sigfold.methods.base import ClassNumber, Fits, GeneNumber, Method, SampleNumber
from sigfold.methods.linear.models import LinearFits
from sigfold.methods.problems import Problems
from sigfold.methods.scanning import Conclusion, Scan, Scanning, Scored
from sigfold.methods.single import FitList
from sigfold.preprocessing.scaling import CountsPerMillion, Reference
from sigfold.preprocessing.steps import FittedPipeline
from sigfold.procedure.folds import FoldValues
from sigfold.procedure.procedure import Procedure, Series
from sigfold.stats.linear import standardise, training_moments
from sigfold.storage.records import Record
from sigfold.validation.metrics import METRICS, HeldOut
from sigfold.validation.outcome import Predictions

_PANEL_VALUES_AT_ONCE = 1 << 19
_GENES_AT_ONCE = 1 << 23  # Each fit has its own filters, and perhaps its own quantiles.
_LONG_PILOT_SECONDS = 1.0

_WITNESSES, _WITNESS_POOL = 16, 400
_SUBSTITUTES, _LEAST_CORRELATION = 5, 0.5


class _Batch(NamedTuple):
    numbers: Ints
    method: Method[Any]
    problems: Problems
    fits: Fits

    @property
    def held_out(self) -> HeldOut:
        return HeldOut.of(self.problems.outcome, self.problems.train, ~self.problems.train)

    @property
    def covariates_alone(self) -> Fits:
        return LinearFits(self.problems, np.full((len(self.problems), 1), -1))


@dataclass(frozen=True)
class Fitter:
    procedure: Procedure
    folds: FoldValues

    def compute(
        self, series: Series, fits: range, conclusion: Conclusion | None = None
    ) -> list[Any]:
        """An item for each fit. With a conclusion, the task's one search is over already."""
        recorders: dict[Series, Callable[[_Batch], list[Any]]] = {
            "final": self._final,
            "folds": self._folds,
            "learning": self._learning,
            "null": self._null,
        }
        step, items = self._fits_at_once(series), []
        for first in fits[::step]:
            numbers = np.arange(first, min(first + step, fits.stop))
            items += recorders[series](self._fitted(series, numbers, conclusion))
        return items

    def _fitted(self, series: Series, numbers: Ints, conclusion: Conclusion | None) -> _Batch:
        method, problems = self.procedure.method_for(series), self.folds.problems(series, numbers)
        if conclusion is None or not isinstance(method, Scanning):
            return _Batch(numbers, method, problems, method.fit(problems))
        fit = method.finish(problems.one(0), conclusion)
        return _Batch(numbers, method, problems, FitList(problems.X, [fit]))

    def scan(self, series: Series, fit: int, scan: Scan) -> Scored:
        method = self.procedure.method_for(series)
        problems = self.folds.problems(series, np.array([fit]))
        assert isinstance(method, Scanning)
        return method.score(problems.one(0), scan)

    def seconds_per_fit(self, series: Series, n_tries: int = 1) -> float:
        # The first fold pays for what all share, such as ranking the values, so it is not timed.
        self.folds.problems(series, np.array([0]))
        tries = []
        for permutation in range(n_tries):
            start = time.perf_counter()
            tries.append(self._pilot_seconds(series, permutation))
            if time.perf_counter() - start > _LONG_PILOT_SECONDS:
                break
        return sum(tries) / len(tries)

    def _pilot_seconds(self, series: Series, permutation: int) -> float:
        fit, start = permutation * self.procedure.fits_per_permutation, time.perf_counter()
        problems = self.folds.problems(series, np.array([fit]))
        # A matrix for each fold has to be made, then taken in by a method without a batch.
        making = time.perf_counter() - start
        own_matrix = 0 if self.folds.share_a_matrix(series) else 1.3 * making + 1e-3
        return own_matrix + self.procedure.method_for(series).seconds_per_fit(problems)

    def _fits_at_once(self, series: Series) -> int:
        procedure = self.procedure
        by_panels = _PANEL_VALUES_AT_ONCE // (len(procedure.target.values) * procedure.panel_size)
        n_ranks = len(self.folds.dataset.gene_ids) * procedure.preprocessing.needs_every_gene
        most = min(by_panels, _GENES_AT_ONCE // (procedure.n_genes + 4 * n_ranks + 1))
        return (
            max(most // (1 + 5 * procedure.chooses_size), 1)
            if self.folds.share_a_matrix(series)
            else 1
        )

    def _final(self, batch: _Batch) -> list[Record]:
        apparent = float(batch.fits.apparent()[0])
        by_size = [float(batch.fits.apparent(size)[0]) for size in batch.method.sizes()]
        described = describe_final(self.procedure, self.folds, batch.fits)
        return [
            {
                **described,
                "apparent": apparent,
                "apparent_by_size": by_size,
                "statistic": [apparent, 1.0],
            }
        ]

    def _folds(self, batch: _Batch) -> list[Record]:
        fits, held_out, problems = batch.fits, batch.held_out, batch.problems
        rivals = batch.method.rivals(problems, fits)
        if problems.covariates is not None:
            rivals |= {
                "covariates alone": batch.covariates_alone,
                "genes alone": batch.method.fit(self.folds.without_covariates(problems)),
            }
        predictions = fits.predict(held_out.rows)
        of_rivals = {name: rival.predict(held_out.rows) for name, rival in rivals.items()}
        parts = self._all_parts(held_out, predictions)
        by_size = [
            self._all_parts(held_out, fits.predict(held_out.rows, size))
            for size in batch.method.sizes()
        ]
        statistic = (
            None if self.procedure.statistic == "apparent" else self._statistic(batch, predictions)
        )
        return [
            {
                "panel": [self.folds.names[gene] for gene in fits.panel(k)],
                "predictions": _unpadded(predictions, k, n),
                "rivals": {name: _unpadded(each, k, n) for name, each in of_rivals.items()},
                "statistic": statistic and statistic[k],
                "parts": {name: pairs[k].tolist() for name, pairs in parts.items()},
                "parts_by_size": {
                    name: [size[name][k].tolist() for size in by_size] for name in parts
                },
            }
            for k, n in enumerate((~problems.train).sum(1))
        ]

    def _learning(self, batch: _Batch) -> list[Record]:
        test, problems = ~self.procedure.problems("folds", batch.numbers).train, batch.problems
        held_out = HeldOut.of(problems.outcome, problems.train, test)
        parts = self._all_parts(held_out, batch.fits.predict(held_out.rows))
        return [
            {"n_train": n, "parts": {name: pairs[k].tolist() for name, pairs in parts.items()}}
            for k, n in enumerate(problems.train.sum(1).tolist())
        ]

    def _null(self, batch: _Batch) -> list[list[float]]:
        if self.procedure.statistic == "apparent":
            return [[value, 1.0] for value in batch.fits.apparent().tolist()]
        return self._statistic(batch)

    def _statistic(
        self, batch: _Batch, predictions: Predictions | None = None
    ) -> list[list[float]]:
        """A numerator and a denominator for each fold. With covariates, of the gain over them."""
        held_out, metric = batch.held_out, METRICS[self.procedure.statistic]
        parts = np.column_stack(
            metric.parts(held_out, predictions or batch.fits.predict(held_out.rows))
        )
        if batch.problems.covariates is not None:
            parts[:, 0] -= metric.parts(held_out, batch.covariates_alone.predict(held_out.rows))[0]
        return parts.tolist()

    def _all_parts(self, held_out: HeldOut, predictions: Predictions) -> dict[str, Floats]:
        return {
            name: np.column_stack(METRICS[name].parts(held_out, predictions))
            for name in self.procedure.metrics
        }


def _unpadded(predictions: Predictions, problem: int, n_rows: int) -> Record:
    return {
        name: array[problem, ..., :n_rows].tolist()
        for name, array in vars(predictions).items()
        if array is not None
    }


def describe_final(procedure: Procedure, folds: FoldValues, fits: Fits) -> Record:
    panel, details = fits.panel(0), fits.details(0)
    dataset, names = folds.dataset, folds.names
    genes = [gene for gene in panel if gene < procedure.n_genes]
    steps = folds.fitted_to_all()
    rows = dict(zip(genes, steps.of(genes), strict=True))
    rows |= dict(enumerate(folds.clinical, procedure.n_genes))
    own = np.reshape([rows[column] for column in panel], (-1, len(dataset.sample_ids)))
    inputs = own if folds.covariates is None else np.vstack([folds.covariates, own])
    substitutes = _substitutes(panel, _correlations(own, steps, folds.clinical))
    witnesses = sorted({*genes, *_most_variable(dataset.values[:, : procedure.n_genes])})

    def named(cell: object) -> object:
        match cell:
            case GeneNumber():
                return names[cell]
            case SampleNumber():
                return dataset.sample_ids[cell]
            case ClassNumber():
                return procedure.classes[cell]
            case list():
                return ", ".join(str(named(each)) for each in cell)
        return cell

    return {
        "panel": [names[gene] for gene in panel],
        "assay": _assay(procedure, dataset.gene_ids, dataset.values, genes),
        "steps": [step.model_dump() for step in steps.freeze(genes)],
        "predictor": fits.predictor(0).record(),
        "inputs": dict(
            zip(
                [*(each.name for each in procedure.covariates), *(names[gene] for gene in panel)],
                _plain(inputs),
                strict=True,
            )
        ),
        "witnesses": dict(
            zip(
                [names[gene] for gene in witnesses],
                _plain(dataset.values.T[witnesses]),
                strict=True,
            )
        ),
        "substitutes": [[names[gene], names[other], r] for gene, other, r in substitutes],
        "roles": {names[gene]: role for gene, role in details.roles.items()},
        "notes": details.notes,
        "tables": {
            name: {column: list(map(named, cells)) for column, cells in table.items()}
            for name, table in details.tables.items()
        },
    }


def _plain(values: Floats) -> list[list[Any]]:
    return [
        [None if np.isnan(value) else float(f"{value:.8g}") for value in row]
        for row in values.tolist()
    ]


def _assay(
    procedure: Procedure, gene_ids: list[str], values: Floats, panel: list[int]
) -> list[str]:
    """Every gene that a new sample must have: the panel, then what preprocessing needs."""
    steps = procedure.preprocessing.scaling
    others = [gene for step in steps if isinstance(step, Reference) for gene in step.genes]
    if procedure.preprocessing.needs_every_gene:
        others = gene_ids
    elif any(isinstance(step, CountsPerMillion) for step in steps):
        others = np.compress(np.fmax.reduce(values, axis=0) > 0, gene_ids).tolist()
    return list(dict.fromkeys([gene_ids[gene] for gene in panel] + others))


def _most_variable(X: Floats) -> list[int]:
    """Genes by which a training sample can be recognised under another name."""
    pool = np.arange(0, X.shape[1], X.shape[1] // _WITNESS_POOL + 1)
    return pool[np.argsort(-np.nan_to_num(X[:, pool].std(0)), kind="stable")[:_WITNESSES]].tolist()


def _correlations(own: Floats, fitted: FittedPipeline, clinical: Floats) -> Floats:
    """Of these rows with every gene, then with every clinical candidate."""

    everyone = np.ones(own.shape[1], bool)

    def unit(values: Floats) -> Floats:
        scores = standardise(values, *training_moments(values, everyone))
        return scores / np.sqrt(everyone.size)

    panel, shape = unit(own).T, (fitted.pipeline.n_candidates, everyone.size)
    with_genes = in_blocks(lambda genes: unit(fitted.of(genes)) @ panel, *shape)
    return np.vstack([with_genes, unit(clinical) @ panel]).T.round(6)


def _substitutes(panel: list[int], correlations: Floats) -> list[tuple[int, int, float]]:
    """For each gene of the panel, the others that are most correlated with it."""
    correlations[:, panel] = 0
    closest = np.argsort(-np.abs(correlations), axis=1, kind="stable")[:, :_SUBSTITUTES].tolist()
    found = (
        (gene, other, float(row[other]))
        for gene, row, others in zip(panel, correlations, closest, strict=True)
        for other in others
    )
    return [each for each in found if abs(each[2]) >= _LEAST_CORRELATION]
