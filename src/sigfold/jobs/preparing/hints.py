"""Options that the sample sheet seems to call for, but that were not given."""

import re
from collections import Counter

from sigfold.jobs.columns import Columns, find_label, label_key
from sigfold.jobs.preparing.classes import MEANS_CONTROL
from sigfold.jobs.preparing.labelling import MEANS_CENSORED, MEANS_EVENT
from sigfold.jobs.procedure import Target
from sigfold.jobs.spec import Spec

_SUBJECT = re.compile(r"(?i)(patient|subject|donor|individual|participant|animal|mouse)\W?_?(id)?")
_EVENT = re.compile(r"(?i)event|status|censor|dea(d|th)|relaps|recur|progress")
_TIME = re.compile(r"(?i)time|days|weeks|months|years|surviv|(\b|_)(os|[rdp]fs|dmfs)(\b|_)")


def hints(columns: Columns, spec: Spec, target: Target) -> list[str]:
    found = _subject(columns, spec), _event(columns, spec, target), _positive(spec, target)
    return [hint for hint in found if hint]


def _subject(columns: Columns, spec: Spec) -> str | None:
    for name in filter(_SUBJECT.fullmatch, sorted(columns.sheet) if spec.subject is None else []):
        sizes = Counter(filter(None, columns.labels(name, "--subject")))
        if 1 < len(sizes) < sizes.total():
            return (
                f"Column {name!r} has {len(sizes):,} values for {sizes.total():,} samples. If a "
                "subject gave several, name it with --subject, or the figures are optimistic."
            )
    return None


def _event(columns: Columns, spec: Spec, target: Target) -> str | None:
    if target.classes or target.events or not _TIME.search(spec.outcome):
        return None
    for name in filter(_EVENT.search, sorted(columns.sheet)):
        keys = set(map(label_key, columns.labels(name, "--event"))) - {""}
        if len(keys) > 1 and keys <= {*MEANS_EVENT, *MEANS_CENSORED}:
            return (
                f"{spec.outcome!r} was taken as a plain number. If some times are censored, name "
                f"the column that says so with --event; {name!r} looks like one."
            )
    return None


def _positive(spec: Spec, target: Target) -> str | None:
    if spec.positive or spec.tiers or len(target.classes) != 2:
        return None
    other, positive = target.classes
    if find_label(positive, MEANS_CONTROL) and not find_label(other, MEANS_CONTROL):
        return (
            f"{positive!r} is the positive class, so the sensitivity is that for {positive}. To "
            f"turn that round, give --positive the class {other!r}."
        )
    return None
