"""A matrix in no particular format, as R, pandas, SAM, PAM or a person lays it out."""

import re
from dataclasses import replace

import numpy as np

from sigfold.readers.cells import DecimalMark, decimal_mark, to_numbers, to_text
from sigfold.readers.delimited import DelimitedFile, names_ids
from sigfold.readers.grid import Grid, Side, read_grid
from sigfold.readers.matrix import to_dataset
from sigfold.readers.request import Request
from sigfold.readers.text import Text
from sigfold.storage.dataset import Dataset

_ID_LIKE = re.compile(r"(?i)id\b|entrez|gene|probe|clone|^(#|no\.?|index|row)$")


def read(text: Text, request: Request, form: str) -> Dataset:
    file = DelimitedFile(text)
    mark = request.options.decimal
    grid = _with_ids_first(_without_row_numbers(read_grid(file, mark)), mark)
    names = grid.columns.ids[1:]
    if (
        grid.corner
        or grid.columns.ids[0]
        or not names
        or (len(grid.rows.ids) - 1, 0) not in grid.text
    ):
        return to_dataset(grid, request, form)
    # SAM and PAM: two nameless columns of gene ids, and rows of labels around the sample ids.
    if len(set(names)) > len(names) / 2:
        return to_dataset(grid, request, form, "rows")
    below = grid.row_as_text(0)
    if not grid.rows.ids[0] and len(set(below[1:])) == len(names):
        text_cells = grid.text | {(0, k): name for k, name in enumerate(names, 1)}
        grid.values[0] = np.nan
        rows = replace(grid.rows, numbers=[file.header.number, *grid.rows.numbers[1:]])
        grid = replace(grid, rows=rows, columns=replace(grid.columns, ids=below), text=text_cells)
        return to_dataset(grid, request, form, "rows")
    ids = ["", *(f"column{number}" for number in grid.columns.numbers[1:])]
    grid.notes.append(
        "The header holds classes, not sample ids, so the samples are named after their columns."
    )
    dataset = to_dataset(
        replace(grid, columns=replace(grid.columns, ids=ids)), request, form, "rows"
    )
    class_of = dict(zip(ids[1:], names, strict=True))
    classes = [class_of[sample] for sample in dataset.sample_ids]
    return replace(dataset, sheet={"class": classes} | dataset.sheet)


def _with_ids_first(grid: Grid, mark: DecimalMark | None) -> Grid:
    """Where the first column holds values or labels, and a later one is named as the ids."""
    if not grid.corner or names_ids(grid.corner) or _ID_LIKE.search(grid.corner):
        return grid
    first = grid.rows.ids
    candidates = (k for k, name in enumerate(grid.columns.ids) if names_ids(name))
    column = next((k for k in candidates if (0, k) in grid.text), None)
    if column is None:
        return grid
    values, is_text = to_numbers(first, mark or decimal_mark(first, grid.source))
    if is_text.mean() > 0.5 and len(set(first)) > len(first) / 2:
        return grid
    ids = [
        grid.text.pop((k, column), "") or to_text(value)
        for k, value in enumerate(grid.values[:, column])
    ]
    grid.values[:, column] = values
    grid.text.update({(k, column): first[k] for k in np.flatnonzero(is_text).tolist()})
    names, numbers = list(grid.columns.ids), list(grid.columns.numbers)
    corner, names[column], numbers[column] = names[column], grid.corner, numbers[0] - 1
    grid.notes.append(f"The ids are in the column called {corner!r}.")
    columns = Side(names, "column", numbers)
    return replace(grid, corner=corner, rows=replace(grid.rows, ids=ids), columns=columns)


def _without_row_numbers(grid: Grid) -> Grid:
    """R and pandas number the rows in a nameless first column. The ids are then the second."""
    n_rows, ids = len(grid.rows.ids), grid.rows.ids
    counts_up = ids[0] in ("0", "1") and ids == [str(int(ids[0]) + k) for k in range(n_rows)]
    if grid.corner or not counts_up or any((row, 0) not in grid.text for row in range(n_rows)):
        return grid
    names = [grid.text[row, 0] for row in range(n_rows)]
    if len(set(names)) <= n_rows / 2 or len(grid.columns.ids) == 1:  # Labels, not ids.
        return grid
    return replace(
        grid,
        corner=grid.columns.ids[0],
        rows=replace(grid.rows, ids=names),
        columns=Side(grid.columns.ids[1:], "column", grid.columns.numbers[1:]),
        values=grid.values[:, 1:],
        text={(row, column - 1): cell for (row, column), cell in grid.text.items() if column},
    )
