"""What options are made of, and how they are checked.

A value may be typed as text, or given as a list or a table from TOML or Python.
"""

import csv
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from sigfold.errors import InputError
from sigfold.wording import suggestion

GenesIn = Literal["rows", "columns"]
AnyCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
AnyPath = BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)

LARGEST_PANEL = 200

_NEVER_EMPTY = {"genes", "classes"}
Checked = TypeVar("Checked", bound=BaseModel)


class Usage(NamedTuple):
    """How an option is typed and shown on the command line."""

    group: str  # Its heading in `--help`.
    metavar: str | None
    repeats: bool  # It is given once for each entry, since entries may hold commas.


def option(
    group: str,
    default: Any,
    help: str,
    metavar: str | None = None,
    repeats: bool = False,
    **limits: Any,
) -> Any:
    """A field that is also a command-line option and a Python keyword."""
    usage = Usage(group, metavar, repeats)._asdict()
    return Field(default, description=help, json_schema_extra=usage, **limits)


def usage_of(field: FieldInfo) -> Usage:
    return Usage(**cast(dict[str, Any], field.json_schema_extra))


def help_of(field: FieldInfo) -> str:
    """With the default, where the description does not give it."""
    text = field.description or ""
    is_plain = type(field.default) in (str, int) and field.default != ""
    return f"{text} Default: {field.default}." if is_plain else text


def choices_of(annotation: Any) -> Iterator[str]:
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else choices_of(argument)


class Options(BaseModel):
    """Checked once at the edge and trusted afterwards; a misspelt key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def flag(keyword: str) -> str:
    """As the command line spells it."""
    return f"--{keyword.replace('_', '-')}"


def one_or_many(value: Any) -> Any:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def comma_separated(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, str):
        cells = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])
        return [cell.strip() for cell in cells if cell.strip()]
    if hasattr(value, "tolist"):  # NumPy and pandas.
        return value.tolist()
    if isinstance(value, Iterable):
        return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in value]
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


def check(model: type[Checked], values: Mapping[str, Any], prefix: str = "--") -> Checked:
    """Validate, reporting all mistakes together in the user's terms."""
    values = dict(values)
    for key in _NEVER_EMPTY & values.keys():
        values[key] = comma_separated(values[key])
        if not values[key]:  # As from an unset shell variable.
            raise InputError(f"--{key} is empty. Name some, or leave the option out.")
    if isinstance(values.get("positive"), bool):  # The class of a column of True and False.
        values["positive"] = str(values["positive"])
    try:
        return model(**values)
    except ValidationError as error:
        raise InputError(
            "\n".join(_plain(mistake, model, prefix) for mistake in error.errors())
        ) from None


def _plain(mistake: Mapping[str, Any], model: type[BaseModel], prefix: str) -> str:
    key = ".".join(part for part in mistake["loc"] if isinstance(part, str))
    name = prefix + (key.replace("_", "-") if prefix == "--" else key)
    if prefix == "--" and mistake["type"] == "extra_forbidden":
        name = f"The option {key!r}"
    match mistake["type"]:
        case "missing":
            return f"{name} is needed."
        case "extra_forbidden":
            return f"{name} is not known. {suggestion(key.rpartition('.')[2], model.model_fields)}"
        case "value_error":
            return f"{name.strip()}: {mistake['ctx']['error']}"
    why = mistake["msg"].replace("Input", "it", 1)
    return f"{name} cannot be {reprlib.repr(mistake['input'])}: {why}."
