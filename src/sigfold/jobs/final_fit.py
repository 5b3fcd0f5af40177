"""What is recorded of the fit to all samples, while its matrix is at hand."""

from typing import Any

import numpy as np

from sigfold.arrays import Floats, in_blocks
from sigfold.jobs.fold_matrices import FoldMatrices
from sigfold.jobs.procedure import Procedure
from sigfold.methods.base import ClassNumber, Fits, GeneNumber, SampleNumber
from sigfold.methods.preprocessing.in_fold import FittedSteps
from sigfold.methods.preprocessing.scaling import CountsPerMillion, Reference
from sigfold.methods.standardise import standardise, training_moments
from sigfold.storage.records import Record

_WITNESSES, _WITNESS_POOL = 16, 400
_SUBSTITUTES, _LEAST_CORRELATION = 5, 0.5


def describe_final(procedure: Procedure, matrices: FoldMatrices, fits: Fits) -> Record:
    panel, details = fits.panel(0), fits.details(0)
    dataset, names = matrices.dataset, matrices.names
    genes = [gene for gene in panel if gene < procedure.n_genes]
    steps = matrices.steps.fit(np.ones(len(dataset.sample_ids), bool), matrices.covariates)
    rows = dict(zip(genes, steps.values(genes), strict=True))
    rows |= dict(enumerate(matrices.clinical, procedure.n_genes))
    own = np.reshape([rows[column] for column in panel], (-1, len(dataset.sample_ids)))
    inputs = own if matrices.covariates is None else np.vstack([matrices.covariates, own])
    substitutes = _substitutes(panel, _correlations(own, steps, matrices.clinical))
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
        "frozen": steps.freeze(genes).model_dump(),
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
    if procedure.preprocessing.quantile:
        others = gene_ids
    elif any(isinstance(step, CountsPerMillion) for step in steps):
        others = np.compress(np.fmax.reduce(values, axis=0) > 0, gene_ids).tolist()
    return list(dict.fromkeys([gene_ids[gene] for gene in panel] + others))


def _most_variable(X: Floats) -> list[int]:
    """Genes by which a training sample can be recognised under another name."""
    pool = np.arange(0, X.shape[1], X.shape[1] // _WITNESS_POOL + 1)
    return pool[np.argsort(-np.nan_to_num(X[:, pool].std(0)), kind="stable")[:_WITNESSES]].tolist()


def _correlations(own: Floats, fitted: FittedSteps, clinical: Floats) -> Floats:
    """Of these rows with every gene, then with every clinical candidate."""

    def unit(values: Floats) -> Floats:
        scores = standardise(values, *training_moments(values, fitted.train))
        return scores / np.sqrt(fitted.train.size)

    panel, shape = unit(own).T, (fitted.steps.n_candidates, fitted.train.size)
    with_genes = in_blocks(lambda genes: unit(fitted.values(genes)) @ panel, *shape)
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
