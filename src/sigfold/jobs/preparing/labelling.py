"""From the outcome's column to classes or numbers."""

from typing import Literal

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.errors import InputError
from sigfold.jobs.columns import Columns, label_key
from sigfold.jobs.preparing.classes import read_classes
from sigfold.jobs.preparing.selection import Roster
from sigfold.jobs.procedure import Target
from sigfold.jobs.spec import Spec
from sigfold.wording import listing

MEANS_EVENT = ("1", "yes", "y", "true", "event", "dead", "died", "deceased")
MEANS_CENSORED = ("0", "no", "n", "false", "censored", "alive", "living")
_FEW_NUMBERS = 5


def read_target(
    columns: Columns, spec: Spec, roster: Roster, notes: list[str]
) -> tuple[Target, dict[str, str]]:
    """The outcome of the samples that stay in the roster, and the class of each label."""
    if spec.horizon and spec.event is None:
        raise InputError("--horizon is for a censored time. Name the event's column with --event.")
    if spec.event is None and _outcome_type(columns, spec, roster, notes) == "classes":
        return read_classes(columns, spec, roster, notes)
    if spec.classes or spec.positive or spec.tiers or spec.outcome_type == "classes":
        raise InputError(
            "--classes, --positive and --tiers are for classes, and this outcome is a number or "
            "a time. Drop them."
        )
    return _read_numbers(columns, spec, roster), {}


def _read_numbers(columns: Columns, spec: Spec, roster: Roster) -> Target:
    values = columns.numbers(spec.outcome, "--outcome", roster.kept)
    roster.keep(~np.isnan(values), "no outcome")
    events = None
    if spec.event is not None:
        events = _read_events(columns, spec.event, values, roster)[roster.rows()].tolist()
    values = values[roster.rows()]
    if np.ptp(values) == 0:
        raise InputError(
            f"Every sample has the same {spec.outcome!r}, so there is nothing to predict. Check "
            "--outcome and --where."
        )
    horizon = None
    if events is not None:  # The default has one digit, so that no one sample moves it.
        horizon = spec.horizon or float(f"{np.median(values[values > 0]):.1g}")
    if spec.horizon and spec.horizon > values.max():
        raise InputError(
            f"--horizon {spec.horizon:g} is after the last time, {values.max():g}. Give it in the "
            "same unit."
        )
    return Target(values=values.tolist(), events=events, horizon=horizon)


def _read_events(columns: Columns, name: str, times: Floats, roster: Roster) -> Floats:
    event = read_events(columns, name, times, roster.kept)
    roster.keep(~np.isnan(event), "no event status")
    if not event[roster.kept].any():
        raise InputError(
            f"There are no events in {name!r} among these samples, so there is nothing to "
            "learn. Check --event and --where."
        )
    return event


def read_events(columns: Columns, name: str, times: Floats, among: Bools) -> Floats:
    """1 for an event, 0 for censoring, NaN where neither is given. The times are checked too."""
    if (negative := np.flatnonzero(among & (times < 0))).size:
        raise InputError(
            f"Sample {columns.sample_ids[negative[0]]!r} has a negative time, "
            f"{times[negative[0]]:g}. Correct it, or leave the cell empty."
        )
    keys = np.array([label_key(label) for label in columns.labels(name, "--event")])
    if unknown := sorted(set(keys[among].tolist()) - {"", *MEANS_EVENT, *MEANS_CENSORED}):
        raise InputError(
            f"--event: column {name!r} has {listing(map(repr, unknown))}. Write 1 for an event "
            "and 0 for censoring."
        )
    return np.where(keys == "", np.nan, np.isin(keys, MEANS_EVENT))


def _outcome_type(
    columns: Columns, spec: Spec, roster: Roster, notes: list[str]
) -> Literal["classes", "number"]:
    if spec.outcome_type or spec.classes or spec.positive or spec.tiers:
        return spec.outcome_type or "classes"
    values, is_text = (part[roster.kept] for part in columns.parse(spec.outcome, "--outcome"))
    numbers = values[~np.isnan(values)]
    n_distinct = np.unique(numbers).size
    if (
        n_distinct <= 2
        or is_text.sum() > numbers.size
        or (is_text.any() and n_distinct <= _FEW_NUMBERS)
    ):
        return "classes"
    if n_distinct <= _FEW_NUMBERS:
        notes.append(
            f"{spec.outcome!r} was taken as a number. If its {n_distinct} values are codes, add "
            "--outcome-type classes."
        )
    return "number"
