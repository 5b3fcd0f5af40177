"""A table of numbers with ids along both sides, before it is known which side is the genes."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.errors import InputError
from sigfold.readers.cells import to_numbers, to_text
from sigfold.readers.limits import LARGEST_VALUE, check_values

if TYPE_CHECKING:
    import pandas as pd

TextCells = dict[tuple[int, int], str]


@dataclass(frozen=True)
class Side:
    ids: list[str]
    kind: str  # "row" or "column"
    numbers: list[int]  # As the user's editor counts.

    def place(self, position: int) -> str:
        return f"{self.kind} {self.numbers[position]}"

    def kept(self, keep: Bools) -> "Side":
        return Side([*compress(self.ids, keep)], self.kind, [*compress(self.numbers, keep)])


@dataclass(frozen=True)
class Grid:
    source: str
    corner: str  # The name above the row ids.
    rows: Side
    columns: Side
    values: Floats  # NaN in gaps and where there is text.
    text: TextCells  # Cells that are neither a number nor a gap.
    notes: list[str] = field(default_factory=list)

    def transposed(self) -> Self:
        text = {(column, row): cell for (row, column), cell in self.text.items()}
        return replace(self, rows=self.columns, columns=self.rows, values=self.values.T, text=text)

    def row_as_text(self, row: int) -> list[str]:
        cells = enumerate(self.values[row].tolist())
        return [self.text.get((row, column)) or to_text(value) for column, value in cells]


def grid_of_frame(frame: "pd.DataFrame", source: str = "The expression table") -> Grid:
    n_rows, n_columns = frame.shape
    if frame.empty:
        raise InputError(f"{source} is empty. It needs samples in rows and genes in columns.")
    check_values(source, frame.size)
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    values = np.full(frame.shape, np.nan, order="F")
    text: TextCells = {}
    values[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(float, na_value=np.nan) + 0.0
    for column in np.flatnonzero(~is_numeric).tolist():
        cells = cells_of(frame.iloc[:, column])
        values[:, column], is_text = to_numbers(cells, ".")
        text |= {(row, column): cells[row] for row in np.flatnonzero(is_text).tolist()}
    text |= set_aside_huge(values)
    rows = Side(cells_of(frame.index), "row", [*range(1, n_rows + 1)])
    columns = Side(cells_of(frame.columns), "column", [*range(1, n_columns + 1)])
    return Grid(source, str(frame.index.name or "sample"), rows, columns, values, text)


def set_aside_huge(values: Floats) -> TextCells:
    """Take out infinities and the like, which are then reported as a file's text would be."""
    places = np.argwhere((values > LARGEST_VALUE) | (values < -LARGEST_VALUE))
    text = {(row, column): str(values[row, column]) for row, column in places.tolist()}
    values[tuple(places.T)] = np.nan
    values[np.isnan(values)] = np.nan  # One bit pattern, so that equal tables hash alike.
    return text


def cells_of(column: "pd.Series | pd.Index") -> list[str]:
    return [
        "" if is_gap else to_text(cell) if isinstance(cell, float) else str(cell).strip()
        for cell, is_gap in zip(column.tolist(), column.isna(), strict=True)
    ]
