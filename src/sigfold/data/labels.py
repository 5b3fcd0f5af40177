"""From the outcome's column to classes, numbers or censored times."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.data.columns import Columns, Roster, find_label, label_key
from sigfold.errors import InputError
from sigfold.options.spec import Spec
from sigfold.procedure.procedure import Target
from sigfold.wording import count, listing, suggestion

MEANS_EVENT = ("1", "yes", "y", "true", "event", "dead", "died", "deceased")
MEANS_CENSORED = ("0", "no", "n", "false", "censored", "alive", "living")
_FEW_NUMBERS = 5

MAX_CLASSES = 50
MEANS_CONTROL = ("control", "controls", "ctrl", "healthy", "normal")
_MEANS_POSITIVE = ("1", "yes", "true", "case", "positive")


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


def read_classes(
    columns: Columns, spec: Spec, roster: Roster, notes: list[str]
) -> tuple[Target, dict[str, str]]:
    """The outcome of the samples that stay in the roster, and the class of each label."""
    labels, class_of = _read_labels(columns, spec, roster, notes)
    return (_tiered if spec.tiers else _classified)(labels, class_of, spec)


def _read_labels(
    columns: Columns, spec: Spec, roster: Roster, notes: list[str]
) -> tuple[list[str], dict[str, str]]:
    """The class of each sample that stays, and of each label."""
    labels = np.array(columns.labels(spec.outcome, "--outcome", spec.classes), object)
    cells = columns.cells(spec.outcome, "--outcome")
    respelt = {
        f"{cell} as {label}"
        for cell, label in zip(cells, labels, strict=True)
        if label not in ("", cell)
    }
    merged = ""
    if respelt:
        merged = (
            f"Read {listing(sorted(respelt))}; to keep spellings apart, name each in --classes."
        )
        notes.append(merged)
    roster.keep(labels != "", "no outcome")
    class_of = class_of_label(spec.classes, sorted(set(labels[roster.kept])), spec.outcome)
    roster.keep(np.isin(labels, list(class_of)), "class not in --classes")
    classes = list(dict.fromkeys(class_of.values()))
    if len(classes) == 1:
        raise InputError(
            f"Only one class is left in {spec.outcome!r}: {classes[0]!r}, with "
            f"{count(int(roster.kept.sum()), 'sample')}. "
            f"A panel needs two or more; check --outcome, --classes and --where. {merged}".strip()
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{spec.outcome!r} has {len(classes)} classes ({listing(classes, 3)}); the limit is "
            f"{MAX_CLASSES}. Check --outcome, or choose or pool them with --classes."
        )
    return [class_of[label] for label in labels[roster.rows()]], class_of


def _classified(
    labels: list[str], class_of: dict[str, str], spec: Spec
) -> tuple[Target, dict[str, str]]:
    classes = list(dict.fromkeys(class_of.values()))
    if len(classes) == 2:
        classes = positive_last(classes, Counter(labels), spec.positive, bool(spec.classes))
    elif spec.positive:
        raise InputError(
            f"--positive needs two classes, not {len(classes)}. Choose or pool them with --classes."
        )
    else:
        classes.sort()
    return Target(values=[classes.index(label) for label in labels], classes=classes), class_of


def _tiered(
    labels: list[str], class_of: dict[str, str], spec: Spec
) -> tuple[Target, dict[str, str]]:
    classes = list(dict.fromkeys(class_of.values()))
    tiers = list(dict.fromkeys(class_named(name, classes, "--tiers") for name in spec.tiers))
    cases = [name for name in classes if name not in tiers]
    if len(cases) != 1 or (
        spec.positive and class_named(spec.positive, classes, "--positive") != cases[0]
    ):
        raise InputError(
            "--tiers names the controls, and must leave one class, the cases; it leaves "
            f"{listing(cases) or 'none'}. Choose or pool the classes with --classes."
        )
    controls, numbers = "+".join(tiers), [[*cases, *tiers].index(label) for label in labels]
    target = Target(
        values=[number == 0 for number in numbers],
        classes=[controls, *cases],
        tiers=numbers,
        tier_names=tiers,
    )
    return target, {label: controls if name in tiers else name for label, name in class_of.items()}


def class_named(name: str, known: list[str], option: str) -> str:
    if (found := find_label(name, known)) is None:
        raise InputError(f"{option}: there is no class {name!r}. {suggestion(name, known)}")
    return found


def class_of_label(entries: Sequence[str], labels: list[str], column: str) -> dict[str, str]:
    class_of: dict[str, str] = {}
    for entry in entries or labels:
        name, equals, pooled = entry.partition("=")
        if find_label(entry, labels) or not equals:
            name, members = find_label(entry, labels) or entry, [entry]
        else:
            members = re.split(r"\+(?!\+|$)", pooled)  # A label may itself end in a plus.
        for member in members:
            if (label := find_label(member, labels)) is None:
                raise InputError(
                    f"--classes: no selected sample has {member!r} in {column!r}. "
                    f"{suggestion(member, labels)}"
                )
            if label in class_of:
                raise InputError(f"--classes names {member!r} twice. Put each label in one class.")
            class_of[label] = name.strip() or member
    return class_of


def positive_last(
    classes: list[str], sizes: Counter[str], named: str | None, were_listed: bool
) -> list[str]:
    if named is not None:
        positive = class_named(named, classes, "--positive")
    else:
        usual = (found for word in _MEANS_POSITIVE if (found := find_label(word, classes)))
        positive = next(usual, classes[0] if were_listed else min(classes, key=sizes.__getitem__))
    return sorted(classes, key=lambda name: name == positive)
