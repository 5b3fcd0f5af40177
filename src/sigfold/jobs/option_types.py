"""Options that may be typed as text, or given as lists and tables from TOML and Python."""

import csv
import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from sigfold.readers.options import Options, option

LARGEST_PANEL = 200


def one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def comma_separated(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, str):
        cells = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
        return [cell.strip() for cell in cells if cell.strip()]
    if hasattr(value, "tolist"):  # NumPy and pandas.
        return value.tolist()
    return value


def _assignments(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    pairs = [str(text).partition("=") for text in one_or_many(value)]
    for key, equals, _ in pairs:
        if not equals:
            raise ValueError(f"write it as KEY=VALUE, not {key!r}.")
    return {key.strip(): text.strip() for key, _, text in pairs}


def _panel_size(value: Any) -> Any:
    text = str(value).strip().lower()
    if (
        value is not None
        and text != "auto"
        and not (text.isdecimal() and 1 <= int(text) <= LARGEST_PANEL)
    ):
        raise ValueError(
            f"it should be auto, or a whole number from 1 to {LARGEST_PANEL}, not {value!r}."
        )
    return int(text) if text.isdecimal() else value and text


Repeatable = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]
Names = Annotated[tuple[str, ...], BeforeValidator(comma_separated)]
Assignments = Annotated[dict[str, Any], BeforeValidator(_assignments)]
PanelSize = Annotated[int | Literal["auto"] | None, BeforeValidator(_panel_size)]


class SampleOptions(Options):
    """Shared by every command that reads a sample sheet."""

    where: Repeatable = option(
        "Samples",
        (),
        "Keep samples that meet this; also !=, <, <=, >, >=. Repeatable.",
        "COLUMN=VALUE",
    )
    derive: Repeatable = option(
        "Samples",
        (),
        "Make a column from a pattern's first group. Repeatable.",
        "NEW=COLUMN:PATTERN",
    )
