"""GEO's series matrix, and its SOFT files for DataSets and platforms. Parts are found by tag."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np

from sigfold.errors import InputError
from sigfold.readers.delimited import DelimitedFile, find_delimiter, split_rows
from sigfold.readers.grid import read_grid
from sigfold.readers.matrix import to_dataset
from sigfold.readers.request import Request, SheetTable
from sigfold.readers.text import Text, truncated
from sigfold.storage.dataset import Dataset, Sheet
from sigfold.wording import provided

_LINKS = ("geo_accession", "supplementary_file", "relation")
_PAIR = re.compile(r"([^:]+):\s*(.*)|([^=]+)=\s*(.*)", re.DOTALL)


def read_series(text: Text, request: Request) -> Dataset:
    table = _table(text, "series_matrix")
    if table is None:
        raise truncated(text.source, "it ends before !series_matrix_table_begin")
    if len(table.head) < 2:
        raise InputError(
            f"{text.source} describes its samples, but its table of values is empty. For RNA-seq, "
            "GEO keeps the counts among the supplementary files, at the foot of the series' page. "
            "Give such a file first, and this one as the sample sheet."
        )
    dataset = _read_table(table, request, "a GEO series matrix")
    sheet = read_series_sheet(text)
    row_of = {sample: row for row, sample in enumerate(sheet.columns[0])}
    if unknown := [sample for sample in dataset.sample_ids if sample not in row_of]:
        raise truncated(text.source, f"!Sample_geo_accession lacks the table's {unknown[0]}")
    columns = {
        name: [cells[row_of[sample]] for sample in dataset.sample_ids]
        for name, cells in zip(sheet.names[1:], sheet.columns[1:], strict=True)
    }
    absent = sorted(row_of.keys() - set(dataset.sample_ids))
    return replace(dataset, sheet=columns, left_out=dict.fromkeys(absent, "not in the table"))


def read_series_sheet(text: Text) -> SheetTable:
    """Characteristics go by their key, since a sample that lacks one has the rest a row higher."""
    rows = split_rows(text, _delimiter(text))
    tagged = [
        (row.number, row.cells[0].lower().removeprefix("!sample_"), row.cells[1:])
        for row in takewhile(lambda row: "table_begin" not in row.cells[0], rows)
        if row.cells[0].lower().startswith("!sample_")
    ]
    ids = [cell for _, tag, cells in tagged if tag == "geo_accession" for cell in cells if cell]
    if not ids:
        raise truncated(text.source, "it has no !Sample_geo_accession line")
    facts: list[dict[str, str]] = [{} for _ in ids]
    spelling: dict[str, str] = {}
    for number, tag, cells in tagged:
        if len(cells) < len(ids) and not tag.startswith("characteristics"):
            raise truncated(text.source, f"row {number} lacks some of the {len(ids)} samples")
        name = re.sub(r"_ch\d.*", "", tag)
        varies = len(set(cells[: len(ids)])) > 1 and not name.startswith(_LINKS)
        is_kept = varies or name in ("title", "source_name", "description")
        for known, cell in zip(facts, map(str.strip, cells), strict=False):
            if name.startswith("characteristics"):
                pairs = _pairs(cell)
            else:
                pairs = [(name, cell)] if is_kept else []
            for key, value in pairs if cell else ():
                key = spelling.setdefault(key.casefold(), key)
                key += provided(tag.endswith("_ch2"), " (ch2)")
                known[_unused(key, known)] = value
    names = list(dict.fromkeys(key for known in facts for key in known))
    columns = [ids, *([known.get(name, "") for known in facts] for name in names)]
    return SheetTable(text.source, ["geo_accession", *names], columns, [*range(1, len(ids) + 1)])


def read_soft(text: Text, request: Request) -> Dataset:
    table = _table(text, "dataset")
    if table is None:
        raise InputError(
            f"{text.source} describes a GEO platform or family, and has no table of expression "
            "values for a DataSet. Give the series matrix, and this file as --annotation."
        )
    dataset = _read_table(table, request, "a GEO DataSet")
    subsets: list[dict[str, str]] = []
    for line in text.part(0, table.start).lines():
        key, _, value = map(str.strip, line.partition("="))
        if key.upper() == "^SUBSET":
            subsets.append({})
        elif key.startswith("!subset_") and subsets:
            subsets[-1][key.removeprefix("!subset_")] = value
    sheet: Sheet = {}
    for subset in subsets:
        members = set(map(str.strip, subset.get("sample_id", "").split(",")))
        cells = sheet.setdefault(subset.get("type", "subset"), [""] * len(dataset.sample_ids))
        for row, sample in enumerate(dataset.sample_ids):
            cells[row] = subset.get("description", "") if sample in members else cells[row]
    return replace(dataset, sheet=sheet)


def platform_table(text: Text) -> DelimitedFile:
    table = _table(text, "platform") or _table(text, "dataset")
    if table is None or not table.head:
        raise InputError(
            f"{text.source} has no table of probes. Download the platform's full table from GEO."
        )
    return _with_header(table, short_rows_allowed=True)


def _read_table(table: Text, request: Request, form: str) -> Dataset:
    grid = read_grid(_with_header(table), request.options.decimal)
    is_sample = np.array([name.startswith("GSM") for name in grid.columns.ids])
    return to_dataset(grid, request, form, "rows", is_sample if is_sample.any() else None)


def _with_header(table: Text, short_rows_allowed: bool = False) -> DelimitedFile:
    header = next(split_rows(table, find_delimiter(table)), None)
    if header is None:
        raise truncated(table.source, "its table is empty")
    return DelimitedFile(table.part(header.number), short_rows_allowed, header)


def _table(text: Text, kind: str) -> Text | None:
    start, tag = None, re.compile(rf'(?i)"?!{kind}_table_(begin|end)')
    for number, line in enumerate(text.lines()):
        if match := tag.match(line):
            if start is not None and match[1].lower() == "end":
                return text.part(start, number, _delimiter(text))
            start = number + 1
    if start is not None:
        raise truncated(text.source, f"it ends before !{kind}_table_end")
    return None


def _delimiter(text: Text) -> str:
    """A tab, unless a spreadsheet saved the file again."""
    marks = Counter(m[1] for line in text.head if (m := re.match(r'"?!\w+"?([\t,;])', line)))
    return max(marks, key=marks.__getitem__, default="\t")


def _pairs(cell: str) -> list[tuple[str, str]]:
    """Older records put several in one cell."""
    pieces = [piece.strip() for piece in re.split(r";", cell) if piece.strip()]
    matches = [_PAIR.fullmatch(piece) for piece in pieces]
    if not all(matches):
        matches = [_PAIR.fullmatch(cell)]
    return [
        ((m[1] or m[3]).strip(), (m[2] or m[4] or "").strip()) if m else ("characteristics", cell)
        for m in matches
    ]


def _unused(key: str, known: dict[str, str]) -> str:
    spellings = (key if k == 1 else f"{key} {k}" for k in range(1, len(known) + 2))
    return next(name for name in spellings if name not in known)
