"""All that a reader may go by, besides the file itself: the options, the sheet and the paths."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from sigfold.errors import InputError
from sigfold.options.spec import ReadOptions
from sigfold.readers.cells import caseless
from sigfold.readers.delimited import names_ids
from sigfold.readers.grid import Side
from sigfold.storage.records import Record

_EXTENSIONS = re.compile(r"(?i)(\.(gz|bz2|xz|txt|tsv|csv|tab|cel|[bs]am|cram))+$")
_TOOL_WORDS = re.compile(
    r"(?i)([._-]?Aligned\..*|[._-](htseq|featurecounts?|counts?|sorted|markdup|dedup|out))+$"
)


@dataclass(frozen=True)
class SheetTable:
    """Columns of text. Which of them holds the ids is found by matching."""

    source: str
    names: list[str]
    columns: list[list[str]]
    row_numbers: list[int]
    notes: list[str] = field(default_factory=list)
    by_position: bool = False  # A CLS file has no ids.

    def id_column(self, sample_ids: Sequence[str]) -> tuple[float, int]:
        """How well the best column matches these ids, from 0 to 1, and its position."""
        if self.by_position:
            return float(len(sample_ids) == len(self.row_numbers)), 0
        wanted = set(map(caseless, sample_ids))

        def merit(position: int) -> tuple[float, bool, bool, int]:
            cells, name = set(map(caseless, self.columns[position])) - {""}, self.names[position]
            has_ids = len(cells) > len(self.row_numbers) / 2  # Labels may match by accident.
            overlap = len(cells & wanted) / len(cells | wanted) if has_ids else 0.0
            return overlap, names_ids(name), bool(name), -position

        overlap, *_, position = max(map(merit, range(len(self.names))))
        return overlap, -position if overlap else 0


def check_sample_ids(side: Side, source: str) -> None:
    first_seen: dict[str, int] = {}
    for position, sample in enumerate(side.ids):
        if not sample:
            raise InputError(
                f"{source}, {side.place(position)} has no sample id. Name it, or remove it."
            )
        if (first := first_seen.setdefault(sample, position)) != position:
            raise InputError(
                f"{source}, {side.place(position)}: sample {sample!r} already appears in "
                f"{side.place(first)}. Each sample needs its own id; rename one or remove the "
                "repeat."
            )


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    sheet: SheetTable | None = None
    known_genes: Collection[str] = ()
    recipe: Record = field(default_factory=dict)

    def best_ids(self, spellings: Sequence[list[str]]) -> list[str]:
        """Of several ways to name the samples, the one that the sheet uses, else the first that
        tells them apart."""

        def merit(ids: list[str]) -> tuple[bool, float]:
            return len(set(ids) - {""}) == len(ids), self.sheet.id_column(ids)[
                0
            ] if self.sheet else 0

        return max(spellings, key=merit)


def ids_of_paths(paths: Sequence[str], request: Request) -> list[str]:
    parsed = [PureWindowsPath(path) for path in paths]  # It takes either kind of slash.
    stems = [_EXTENSIONS.sub("", path.name) for path in parsed]
    return request.best_ids(
        [
            [_TOOL_WORDS.sub("", stem) for stem in stems],
            stems,
            [re.split(r"[._]", stem)[0] for stem in stems],  # GEO puts its accession first.
            [path.name for path in parsed],
            [path.parent.name for path in parsed],
            list(paths),
        ]
    )
