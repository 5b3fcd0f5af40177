"""The sample sheet, and finding its rows for a matrix's samples."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sigfold.errors import InputError
from sigfold.readers.cells import caseless
from sigfold.readers.delimited import DelimitedFile
from sigfold.readers.formats import cls, excel, geo, parquet
from sigfold.readers.grid import Side, cells_of
from sigfold.readers.request import SheetTable, check_sample_ids
from sigfold.readers.signs import is_cls, is_series, is_workbook
from sigfold.readers.text import Text, first_bytes, open_text
from sigfold.storage.dataset_files import MANIFEST, StoredDataset
from sigfold.storage.store import open_store
from sigfold.wording import count, listing

if TYPE_CHECKING:
    import pandas as pd


def read_sheet(path: Path, worksheet: str | None = None) -> SheetTable:
    if os.path.isfile(path / MANIFEST):  # noqa: PTH113 - a bad path is reported below.
        stored = StoredDataset(open_store(path)).outline
        return replace(sheet_of_frame(stored.samples), source=str(path))
    if first_bytes(path).startswith(parquet.MAGIC):
        return replace(sheet_of_frame(parquet.read_frame(path)), source=str(path))
    if not is_workbook(path):
        return _sheet_of_text(open_text(path))
    book = excel.Workbook(path)
    text = book.named(worksheet) if worksheet else book.first_table(about_samples=True)
    sheet = _sheet_of_text(text)
    return replace(sheet, notes=sheet.notes + book.notes([text], "--samples-worksheet"))


def _sheet_of_text(text: Text) -> SheetTable:
    if is_cls(text):
        return cls.read(text)
    if is_series(text):
        return geo.read_series_sheet(text)
    file = DelimitedFile(text, short_rows_allowed=True)
    rows = list(file.rows())
    columns = [[row.cells[k].strip() for row in rows] for k in range(len(file.header.cells))]
    numbers = [row.number for row in rows]
    return SheetTable(text.source, file.header.cells, columns, numbers, file.notes)


def sheet_of_frame(frame: "pd.DataFrame") -> SheetTable:
    columns = [cells_of(frame.index), *(cells_of(column) for _, column in frame.items())]
    names = ["" if frame.index.name is None else "sample id", *cells_of(frame.columns)]
    return SheetTable("The sample table", names, columns, [*range(1, len(frame) + 1)])


@dataclass(frozen=True)
class Joined:
    columns: dict[str, list[str]]  # For each of the matrix's samples; "" where it has no row.
    without_values: list[str]  # In the sheet alone.
    notes: list[str]


def join(sheet: SheetTable, sample_ids: list[str], matrix_source: str) -> Joined:
    """Match by id, if the sheet has any. Letter case counts only where it tells two ids apart."""
    if sheet.by_position:
        if len(sheet.row_numbers) != len(sample_ids):
            raise InputError(
                f"{sheet.source} has {count(len(sheet.row_numbers), 'label')}, but "
                f"{matrix_source} has {count(len(sample_ids), 'sample')}. Give the CLS file that "
                "goes with it."
            )
        return Joined(dict(zip(sheet.names, sheet.columns, strict=True)), [], sheet.notes)
    _, id_column = sheet.id_column(sample_ids)
    ids = sheet.columns[id_column]
    check_sample_ids(Side(ids, "row", sheet.row_numbers), sheet.source)
    differ_beyond_case = all(
        len(set(map(caseless, side))) == len(side) for side in (ids, sample_ids)
    )
    key = caseless if differ_beyond_case else str
    row_of = {key(sample): row for row, sample in enumerate(ids)}
    rows = [row_of.get(key(sample)) for sample in sample_ids]
    matched = set(rows)
    without_row = [sample for sample, row in zip(sample_ids, rows, strict=True) if row is None]
    without_values = [sample for row, sample in enumerate(ids) if row not in matched]
    _check_match(
        without_row, without_values, len(ids) - len(without_values), matrix_source, sheet.source
    )

    columns: dict[str, list[str]] = {}
    for position, (name, cells) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        joined = ["" if row is None else cells[row] for row in rows]
        if position != id_column and name and columns.setdefault(name, joined) != joined:
            raise InputError(f"{sheet.source} has two columns called {name!r}. Rename one of them.")
    notes = list(sheet.notes)
    if without_row:
        notes.append(
            f"No row in the sample sheet for {count(len(without_row), 'sample')}: "
            f"{listing(without_row)}."
        )
    if without_values:
        notes.append(
            f"No values for {count(len(without_values), 'sample')} of the sheet: "
            f"{listing(without_values)}."
        )
    return Joined(columns, without_values, notes)


def _check_match(
    without_row: list[str], without_values: list[str], n_matched: int, matrix: str, sheet: str
) -> None:
    by_skeleton = {_skeleton(sample): sample for sample in without_values}
    for sample in without_row:
        if twin := by_skeleton.get(_skeleton(sample)):
            raise InputError(
                f"Sample ids don't match: {matrix} has {sample!r} where {sheet} has {twin!r}. "
                "Spreadsheets drop leading zeros, and R adds an X and turns dashes into dots. "
                "Spell the ids alike in both files, keeping them as text."
            )
    if n_matched == 0 or n_matched < min(len(without_row), len(without_values)):
        raise InputError(
            f"Sample ids don't match: {matrix} and {sheet} share {n_matched or 'none'}. The first "
            f"has {listing(without_row, 3)}; the second has {listing(without_values, 3)}. Give "
            "the sheet a column with the matrix's ids."
        )


def _skeleton(sample: str) -> str:
    """What is left of an id after the changes that spreadsheets and R make."""
    return re.sub(r"[\W_]+", ".", re.sub(r"^x?0*(?=\d)", "", caseless(sample)))
