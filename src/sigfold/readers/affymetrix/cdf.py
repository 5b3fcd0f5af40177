"""CDF files, text or binary: which cells of a chip are each probe set's perfect matches."""

import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sigfold.errors import InputError
from sigfold.readers.affymetrix.cursor import Cursor, parsing
from sigfold.readers.signs import CDF_TEXT, is_cdf
from sigfold.readers.text import read_bytes

_PAIRS = {"AT", "TA", "CG", "GC"}  # A perfect match has the complement of the target's base.
# Bytes that later versions add to each block's header and to each cell.
_EXTRA_BYTES = {1: (0, 0), 2: (4, 4), 3: (6, 4)}


@dataclass(frozen=True)
class Layout:
    chip: str  # Only the text form says.
    n_columns: int
    n_rows: int
    probe_sets: dict[str, list[int]]  # The cell at (x, y) is number x + y * n_columns.


def read_cdf(path: Path) -> Layout:
    content = read_bytes(path)
    if not is_cdf(content):
        raise InputError(f"{path} is not a CDF file. Give --cdf the chip's layout, text or binary.")
    with parsing(path):
        layout = _text(content) if content.startswith(CDF_TEXT) else _binary(content, path)
        cells = [cell for probes in layout.probe_sets.values() for cell in probes]
        if not cells or min(cells) < 0 or max(cells) >= layout.n_columns * layout.n_rows:
            raise ValueError("it has no expression probes, or some lie off the chip")
    return layout


def _text(content: bytes) -> Layout:
    chip: dict[str, str] = {}
    probe_sets = defaultdict(list)
    section, name, is_expression, n_units, cells_due, blocks_due = "", "", False, 0, 0, 0
    x = y = probe = target = 0
    for line in io.TextIOWrapper(io.BytesIO(content), "latin-1"):
        key, _, value = line.rstrip("\n").partition("=")
        if key.startswith("["):
            section = "block" if "_Block" in key else key.strip("[] 0123456789")
            n_units += section == "Unit"
            blocks_due -= section == "block"
        elif section == "Chip":
            chip[key] = value.strip()
        elif section == "Unit" and key == "UnitType":
            is_expression = int(value) == 3
        elif section == "Unit" and key == "NumberBlocks":
            blocks_due += int(value)
        elif section != "block":
            continue
        elif key == "Name":
            name = value.strip()
        elif key == "NumCells":
            cells_due += int(value)
        elif key == "CellHeader":
            x, y, probe, target = map(value.split().index, ("X", "Y", "PBASE", "TBASE"))
        elif key.startswith("Cell") and cells_due:
            cells, cells_due = value.split("\t"), cells_due - 1
            if is_expression and (cells[probe] + cells[target]).upper() in _PAIRS:
                probe_sets[name].append(int(cells[x]) + int(cells[y]) * int(chip["Cols"]))
    if cells_due or blocks_due or n_units != int(chip["NumberOfUnits"]):
        raise ValueError("it has fewer units or cells than it announces")
    return Layout(chip.get("Name", ""), int(chip["Cols"]), int(chip["Rows"]), dict(probe_sets))


def _binary(content: bytes, path: Path) -> Layout:
    cursor = Cursor(content, "<")
    _, version, n_columns, n_rows, n_units, n_control_units = cursor.fields("iiHHii")
    if version not in _EXTRA_BYTES:
        raise InputError(f"{path} is a binary CDF of version {version}. Give its text form.")
    block_extra, cell_extra = _EXTRA_BYTES[version]
    cell = np.dtype(
        {
            "names": ["x", "y", "bases"],
            "formats": ["<u2", "<u2", "S2"],
            "offsets": [4, 6, 12],
            "itemsize": 14 + cell_extra,
        }
    )
    cursor.string()
    cursor.take(64 * n_units + 4 * n_control_units)
    probe_sets = defaultdict(list)
    for start in cursor.array("<i4", n_units).tolist():
        cursor.position = start
        kind, _, _, n_blocks, *_ = cursor.fields("HBiiiiB")
        for _ in range(n_blocks if kind == 1 else 0):
            _, n_cells, *_, name = cursor.fields("iiBBii64s")
            cursor.take(block_extra)
            for x, y, bases in cursor.array(cell, n_cells).tolist():
                if bases.decode().upper() in _PAIRS:
                    probe_sets[name.partition(b"\0")[0].decode()].append(x + y * n_columns)
    return Layout("", n_columns, n_rows, dict(probe_sets))
