"""CEL files: the text of version 3, the binary of version 4, and Command Console's."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigfold.arrays import Floats
from sigfold.readers.affymetrix.cursor import Cursor, parsing
from sigfold.readers.signs import CEL_BINARY, CEL_TEXT
from sigfold.readers.text import read_bytes


@dataclass(frozen=True)
class Scan:
    chip: str  # Empty if the file does not say.
    n_columns: int
    n_rows: int
    intensities: Floats  # The cell at (x, y) is number x + y * n_columns.


def read_cel(path: Path) -> Scan:
    content = read_bytes(path)
    read = (
        _text
        if content.startswith(CEL_TEXT)
        else _binary
        if content.startswith(CEL_BINARY)
        else _console
    )
    with parsing(path), np.errstate(invalid="ignore"):
        scan = read(content)
        if scan.intensities.size != scan.n_columns * scan.n_rows or scan.n_columns <= 0:
            raise ValueError("its number of cells differs from its header's")
        if not np.isfinite(scan.intensities).all():
            raise ValueError("some cells have no intensity")
    return scan


def _text(content: bytes) -> Scan:
    header, _, rest = content.decode("latin-1").partition("[INTENSITY]")
    table, ending, _ = rest.partition("CellHeader=")[2].partition("\n")[2].partition("[")
    if not ending or not table.strip():
        raise ValueError("it ends within its intensities")
    fields = dict(re.findall(r"(?m)^(Cols|Rows)=(\d+)", header))
    n_columns, n_rows = int(fields["Cols"]), int(fields["Rows"])
    x, y, means = np.loadtxt(io.StringIO(table), usecols=(0, 1, 2), ndmin=2).T
    intensities = np.full(len(means), np.nan)
    intensities[(x + y * n_columns).astype(int)] = means
    return Scan(_chip(header), n_columns, n_rows, intensities)


def _binary(content: bytes) -> Scan:
    cursor = Cursor(content, "<")
    *_, n_cells = cursor.fields("5i")
    header, _algorithm, _parameters = (cursor.string().decode("latin-1") for _ in range(3))
    # Writers disagree on the order of the two sizes in the binary fields, but not in the text.
    fields = dict(re.findall(r"(?m)^(Cols|Rows)=(\d+)", header))
    cursor.fields("iIIi")
    cells = cursor.array([("mean", "<f4"), ("sd", "<f4"), ("pixels", "<i2")], n_cells)
    return Scan(
        _chip(header), int(fields["Cols"]), int(fields["Rows"]), cells["mean"].astype(float)
    )


def _console(content: bytes) -> Scan:
    cursor = Cursor(content, ">")
    *_, first_group = cursor.fields("BBiI")
    cursor.string(), cursor.string(), cursor.wide_string(), cursor.wide_string()
    header = _parameters(cursor)
    cursor.position = first_group
    _, next_set, n_sets = cursor.fields("IIi")
    tables = {}
    for _ in range(min(n_sets, 100)):
        cursor.position = next_set
        start, next_set = cursor.fields("II")
        name = cursor.wide_string()
        _parameters(cursor)
        columns = [(cursor.wide_string(), cursor.fields("bi")) for _ in range(cursor.integer())]
        size = sum(width for _, (_, width) in columns) * cursor.integer()
        cursor.position = start
        tables[name] = cursor.take(size)
    chip = header.get("affymetrix-array-type", b"").decode("utf-16-be").partition("\0")[0]
    n_columns, n_rows = (
        int.from_bytes(header[f"affymetrix-cel-{side}"][:4]) for side in ("cols", "rows")
    )
    return Scan(chip, n_columns, n_rows, np.frombuffer(tables["Intensity"], ">f4").astype(float))


def _parameters(cursor: Cursor) -> dict[str, bytes]:
    triples = [
        (cursor.wide_string(), cursor.string(), cursor.wide_string())
        for _ in range(cursor.integer())
    ]
    return {name: value for name, value, _type in triples}


def _chip(header: str) -> str:
    found = re.search(r"([\w.-]+)\.1sq", header)
    return found[1] if found else ""
