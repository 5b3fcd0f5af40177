"""What a report is made of. Every string here is plain text, which the template escapes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from sigfold.wording import p_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 30


@dataclass(frozen=True)
class Plot:
    name: str  # Of its files.
    title: str
    reading: str  # How to read it, in one sentence.
    numbers: pd.DataFrame
    figure: "Figure"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    remark: str = ""


@dataclass(frozen=True)
class Text:
    text: str
    title: str = ""


@dataclass(frozen=True)
class Code(Text):
    """Its spaces and line ends matter."""


Block = Plot | Table | Text | Code


@dataclass(frozen=True)
class Card:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    is_good: bool | None  # None where nothing was put to the test.
    cards: list[Card]
    opening: list[Text]
    sections: dict[str, list[Block]]  # Empty ones are not shown.

    def plots(self) -> Iterator[Plot]:
        return (b for blocks in self.sections.values() for b in blocks if isinstance(b, Plot))


def table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Iterable[Any]],
    remark: str = "",
    whole: str = "",
) -> Iterator[Table]:
    """Nothing if there are no rows. A table that is stored `whole` is shown only in part."""
    rows = list(rows)
    if whole and len(rows) > MOST_ROWS:
        remark += f" The first {MOST_ROWS} of {len(rows):,} rows; all are in {whole}."
        rows = rows[:MOST_ROWS]
    if rows:
        is_p = [name == "p" or name.startswith(("p ", "p,")) for name in header]
        cells = [[_cell(*pair) for pair in zip(row, is_p, strict=True)] for row in rows]
        yield Table(title, list(header), cells, remark.strip())


def frame_table(
    title: str, frame: pd.DataFrame, name: str, remark: str = "", **headings: str
) -> Iterator[Table]:
    """Of the stored table `name`: all its columns, or those that have `headings`."""
    headings = headings or {key: key.replace("_", " ").capitalize() for key in frame}
    headings = {key: heading for key, heading in headings.items() if key in frame}
    rows = frame[list(headings)].itertuples(index=False)
    return table(title, list(headings.values()), rows, remark, f"tables/{name}.csv")


def _cell(value: Any, is_p: bool) -> str:
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_float(value):
        return p_text(value) if is_p else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if pd.api.types.is_integer(value) else str(value)


def by(frame: pd.DataFrame, column: str) -> list[tuple[str, pd.DataFrame]]:
    """In order of first appearance."""
    return [(str(name), own) for name, own in frame.groupby(column, sort=False)]
