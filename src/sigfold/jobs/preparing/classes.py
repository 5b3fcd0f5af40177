"""From the outcome's labels to classes: pooled, ordered, and in tiers."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sigfold.errors import InputError
from sigfold.jobs.columns import Columns, find_label
from sigfold.jobs.preparing.selection import Roster
from sigfold.jobs.procedure import Target
from sigfold.jobs.spec import Spec
from sigfold.wording import count, listing, suggestion

MAX_CLASSES = 50
MEANS_CONTROL = ("control", "controls", "ctrl", "healthy", "normal")
_MEANS_POSITIVE = ("1", "yes", "true", "case", "positive")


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
