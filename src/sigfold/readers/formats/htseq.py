"""HTSeq: a file for each sample, with a gene and its count on each row, then some tallies."""

import re
from collections import deque
from collections.abc import Sequence

import numpy as np

from sigfold.errors import InputError
from sigfold.readers.delimited import DelimitedFile, Row, find_delimiter, names_ids, split_rows
from sigfold.readers.grid import Grid, Side, read_grid
from sigfold.readers.limits import check_values
from sigfold.readers.matrix import TALLY, to_dataset
from sigfold.readers.request import Request, ids_of_paths
from sigfold.readers.text import Text, truncated
from sigfold.storage.dataset import Dataset
from sigfold.wording import count, listing

# An id, perhaps some attributes that are not numbers, and a count.
_ROW = re.compile(r"[^\t,]+(?:[\t,](?![\d.]+[\t,])[^\t,]*){0,6}?[\t,] *\d+(\.0)?\s*")
_LAST_TALLY = "alignment_not_unique"


def has_one_count_a_row(text: Text) -> bool:
    rows = text.head[1:-1] or text.head[1:]  # The last may be cut short.
    return bool(rows) and all(map(_ROW.fullmatch, rows))


def is_htseq(text: Text) -> bool:
    """A lone file. Without the tallies, one with a header is an ordinary matrix."""
    return has_one_count_a_row(text) and (not _has_header(text) or _is_whole(text))


def read(texts: Sequence[Text], request: Request) -> Dataset:
    # The tallies are often stripped before files are shared, but then from all of them.
    is_whole = [_is_whole(text) for text in texts]
    if not all(is_whole) and (any(is_whole) or len(texts) == 1):
        raise truncated(
            texts[is_whole.index(False)].source,
            f"it reads like HTSeq's counts, but does not end in __{_LAST_TALLY}",
        )
    first = _counts(texts[0])
    check_values(first.source, len(first.rows.ids) * len(texts))
    values = np.empty((len(first.rows.ids), len(texts)))
    for column, text in enumerate(texts):
        grid = _counts(text) if column else first
        values[:, column] = grid.values[_same_order(grid, first), -1]
    ids = ids_of_paths([text.source for text in texts], request)
    columns = Side(ids, "file", [*range(1, len(ids) + 1)])
    notes = ["Samples are named after their files."]
    if (n_attributes := len(first.columns.ids) - 1) > 0:
        notes.append(f"Left out as annotation: {count(n_attributes, 'column')} before the counts.")
    grid = Grid(first.source, "", first.rows, columns, values, {}, notes)
    scale = request.options.scale or "counts"
    options = request.options.model_copy(update={"scale": scale})
    return to_dataset(grid, Request(options), count(len(texts), "HTSeq file"), "rows")


def _has_header(text: Text) -> bool:
    first = re.split(r"[\t,]", text.head[0])[0].strip('" ')
    return not _ROW.fullmatch(text.head[0]) or names_ids(first)


def _is_whole(text: Text) -> bool:
    return _LAST_TALLY in deque(filter(str.strip, text.lines()), maxlen=1)[0]


def _counts(text: Text) -> Grid:
    delimiter = find_delimiter(text)
    rows = split_rows(text, delimiter)
    top, second = next(rows), next(rows, None)
    header = Row(top.number, ["column"] * len((second or top).cells))
    body = text.part(top.number if _has_header(text) else 0, delimiter=delimiter)
    grid = read_grid(DelimitedFile(body, header=header), ".")
    for row in np.flatnonzero(np.isnan(grid.values[:, -1])).tolist():
        if not TALLY.fullmatch(grid.rows.ids[row]):
            raise truncated(text.source, f"{grid.rows.place(row)} has no count")
    return grid


def _same_order(grid: Grid, first: Grid) -> list[int] | slice:
    ids, wanted = grid.rows.ids, first.rows.ids
    if ids == wanted:
        return slice(None)
    row_of = {gene: row for row, gene in enumerate(ids)}
    if (odd := row_of.keys() ^ set(wanted)) or not len(row_of) == len(ids) == len(wanted):
        raise InputError(
            f"{grid.source} and {first.source} list different genes "
            f"({listing(sorted(odd), 3) or 'some are repeated'}). One may be truncated, or counted "
            "against another annotation. Keep only matching files in the folder."
        )
    return [row_of[gene] for gene in wanted]
