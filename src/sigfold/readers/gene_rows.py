"""One row for each gene id: repeats, missing ids, and ids that became dates."""

import re
from collections import defaultdict

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.errors import InputError
from sigfold.readers.grid import Grid
from sigfold.wording import count, listing

_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"(?i)\d\d?[-./ ]+{_MONTH}\.?([-./ ]\d+)?|{_MONTH}[- ]\d\d"
    r"|(\d+[-/]\d\d?[-/]\d+|\d\d?\.\d\d?\.\d{4})([ T]00:00(:00)?)?"
)
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}")  # A spreadsheet's count of days, 1998 to 2036.
_VALUES_AT_ONCE = 1 << 18


def one_row_a_gene(
    grid: Grid, is_gene: Bools, is_sample: Bools, notes: list[str]
) -> tuple[Floats, list[str]]:
    """Values (n_genes, n_samples) and ids. Rows that share an id are averaged."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row in np.flatnonzero(is_gene).tolist():
        rows_of[grid.rows.ids[row]].append(row)
    if nameless := rows_of.pop("", None):
        notes.append(f"Left out for want of a gene id: {listing(map(grid.rows.place, nameless))}.")
    if not rows_of:
        raise InputError(
            f"{grid.source} has no gene ids. Put them in its first {grid.columns.kind}."
        )
    if dates := _dates(list(rows_of)):
        notes.append(
            "These gene ids look like symbols that a spreadsheet turned into dates: "
            f"{listing(dates)}."
        )
    for gene in dates:  # MARC1 and MARCH1 both become 1-Mar, so they are kept apart.
        if len(rows_of[gene]) > 1:
            rows_of |= {f"{gene} ({grid.rows.place(row)})": [row] for row in rows_of.pop(gene)}
    repeated = {gene: rows for gene, rows in rows_of.items() if len(rows) > 1}
    for rows in repeated.values():
        grid.values[rows[0]] = mean_of_rows(grid.values[rows])
    if repeated:
        notes.append(
            f"Averaged the repeats of {count(len(repeated), 'gene id')}: {listing(repeated)}."
        )
    gene_at = {rows[0]: gene for gene, rows in rows_of.items()}
    firsts = sorted(gene_at)
    return _packed(grid.values, firsts, is_sample), [gene_at[row] for row in firsts]


def _dates(ids: list[str]) -> list[str]:
    are_symbols = sum(map(str.isdecimal, ids)) < len(ids) / 2
    return [
        gene
        for gene in ids
        if _DATE.fullmatch(gene) or (are_symbols and _DAY_NUMBER.fullmatch(gene))
    ]


def _packed(values: Floats, rows: list[int], is_kept: Bools) -> Floats:
    """These rows, ascending, and these columns, moved up within the same memory if possible."""
    shape = len(rows), int(is_kept.sum())
    if values.flags.c_contiguous and shape == values.shape:
        return values
    owner = values.base if isinstance(values.base, np.ndarray) else values
    if values.strides[1] == values.itemsize and values.strides[0] >= values[0].nbytes:
        packed = owner.ravel("K")[: shape[0] * shape[1]].reshape(shape)
    else:
        packed = np.empty(shape)
    step = _VALUES_AT_ONCE // values.shape[1] + 1
    for first in range(0, len(rows), step):
        packed[first : first + step] = values[rows[first : first + step]].compress(is_kept, axis=1)
    return packed


def mean_of_rows(rows: Floats) -> Floats:
    """Over the values that are there. Sorting first makes the order of the rows immaterial."""
    ordered = np.sort(rows, axis=0)
    is_finite = np.isfinite(ordered)
    n_finite = is_finite.sum(0)
    # With no finite value, the first is a non-detect if any is, and else NaN.
    return np.divide(
        ordered.sum(0, where=is_finite), n_finite, out=ordered[0].copy(), where=n_finite > 0
    )
