"""What a reader of the results should know about the data."""

import numpy as np

from sigfold.arrays import Floats, varies
from sigfold.jobs.columns import label_key
from sigfold.storage.dataset import Dataset
from sigfold.validation.outcome import Outcome
from sigfold.wording import count, listing


def remarks(dataset: Dataset, n_genes: int, outcome: Outcome, mirroring: list[str]) -> list[str]:
    values, notes = dataset.values[:, :n_genes], []
    if n_constant := np.count_nonzero(~varies(values)):
        notes.append(
            "Never chosen, being constant or absent in these samples: "
            f"{count(int(n_constant), 'gene')}."
        )
    if n_missing := np.count_nonzero(np.isnan(values)):
        notes.append(
            f"{count(int(n_missing), 'missing value')}: each fold handles them by its own "
            "training samples."
        )
    if unknown := [dataset.sample_ids[row] for row in np.flatnonzero(outcome.sample_weights == 0)]:
        notes.append(
            f"Censored before the last cut, so given no band: {count(len(unknown), 'sample')} "
            f"({listing(unknown)}). The others are weighted to stand in for them; see "
            "tables/censoring.csv."
        )
    return notes + [
        f"Column {name!r} mirrors the outcome, so these data cannot tell which of the two the "
        "panel detects."
        for name in mirroring
    ]


def mirroring_columns(dataset: Dataset, outcome: Outcome, outcome_columns: list[str]) -> list[str]:
    others = sorted(set(dataset.sheet) - set(outcome_columns)) if outcome.n_classes else []
    return [name for name in others if mirrors(dataset.sheet[name], outcome.values)]


def mirrors(cells: list[str], classes: Floats) -> bool:
    """Whether a column has a few values, each of which belongs to one class."""
    pairs = [(label_key(cell), k) for cell, k in zip(cells, classes.tolist(), strict=True) if cell]
    n_values, n_classes = (len(set(side)) for side in zip(*pairs, strict=True)) if pairs else (0, 0)
    is_few = n_values <= max(len(pairs) / 4, classes.max() + 1)
    return (
        is_few and n_classes > 1 and len(set(pairs)) == n_values and len(pairs) >= 0.8 * len(cells)
    )
