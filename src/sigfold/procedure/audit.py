"""What could pass for a signal, and what else a reader should know of the data.

It is all looked for before any search.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sigfold.arrays import Floats, varies
from sigfold.data.columns import Columns, find_label, label_key, values_of, variables_of
from sigfold.data.labels import MEANS_CENSORED, MEANS_CONTROL, MEANS_EVENT
from sigfold.data.look_alikes import Likeness
from sigfold.errors import InputError
from sigfold.methods.base import Table
from sigfold.methods.linear.models import LinearFits
from sigfold.methods.problems import GeneMatrix
from sigfold.options.spec import Spec
from sigfold.procedure.procedure import Procedure
from sigfold.procedure.selection import Selected
from sigfold.stats.linear import training_basis
from sigfold.validation.metrics import METRICS, HeldOut, pool
from sigfold.validation.outcome import Number, Outcome, TwoClasses
from sigfold.wording import count, listing

_SIGNIFICANT, _STRONG = 0.01, 0.3
_REMOTE = 3.0
_FEWEST_SAMPLES = 8
_DESIGN = ("batch", "adjust", "covariates", "candidates", "subject")

_SUBJECT = re.compile(r"(?i)(patient|subject|donor|individual|participant|animal|mouse)\W?_?(id)?")
_EVENT = re.compile(r"(?i)event|status|censor|dea(d|th)|relaps|recur|progress")
_TIME = re.compile(r"(?i)time|days|weeks|months|years|surviv|(\b|_)(os|[rdp]fs|dmfs)(\b|_)")


class Audit(NamedTuple):
    notes: list[str]
    tables: dict[str, Table]  # Empty where nothing was found.


def audit(
    selected: Selected,
    spec: Spec,
    procedure: Procedure,
    likeness: Likeness,
    look_alikes: list[list[str]],
) -> Audit:
    scaled, named, outcome = selected.scaled, selected.named, procedure.outcome
    columns, of_outcome = Columns(scaled), named["outcome"] + named["event"]
    sheet = {name: scaled.sheet[name] for name in sorted(scaled.sheet) if name not in of_outcome}
    mirroring = [name for name, cells in sheet.items() if _mirrors(cells, outcome)]
    associations = _associations(procedure, Columns(replace(scaled, sheet=sheet)))
    accounted_for = [name for option in _DESIGN for name in named[option]] + mirroring
    outliers = _outliers(likeness, scaled.sample_ids)
    notes = [
        _look_alike_note(look_alikes),
        _covariate_gap_note(procedure, columns),
        _subject_hint(columns, spec),
        _event_hint(columns, spec, selected.outcome),
        _positive_hint(spec, selected.outcome),
        *_value_notes(scaled.values[:, : procedure.n_genes]),
        _unknown_band_note(outcome, scaled.sample_ids),
        *map(_mirror_note, mirroring),
        _batch_note(procedure, columns, named["batch"]),
        _association_note(associations, accounted_for),
        _outlier_note(list(outliers)),
    ]
    groups = [(k, sample) for k, group in enumerate(look_alikes, 1) for sample in group]
    tables = {
        "audit": _table(_Association._fields, associations),
        "outliers": _table(("sample", "times_the_usual_distance"), list(outliers.items())),
        "look_alikes": _table(("group", "sample"), groups),
    }
    return Audit([note for note in notes if note], tables)


def _table(header: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> Table:
    return {name: [row[k] for row in rows] for k, name in enumerate(header)} if rows else {}


def _look_alike_note(groups: list[list[str]]) -> str | None:
    if not groups:
        return None
    return (
        "Look-alike samples were kept together, as if of one subject: "
        f"{count(len(groups), 'group')} ({listing(map(' = '.join, groups), 2)}). See "
        "tables/look_alikes.csv."
    )


def _covariate_gap_note(procedure: Procedure, columns: Columns) -> str | None:
    is_lacking = np.isnan(values_of(procedure.covariates, columns, "--covariates")).any(0)
    if not (lacking := np.compress(is_lacking, columns.sample_ids).tolist()):
        return None
    return (
        f"A covariate is missing for {count(len(lacking), 'sample')} ({listing(lacking, 3)}), "
        "and taken as average. Genes that follow it can then seem to add to it, so these "
        "samples keep their outcomes in every permutation."
    )


def _value_notes(values: Floats) -> Iterator[str]:
    if n_constant := int(np.count_nonzero(~varies(values))):
        genes = count(n_constant, "gene")
        yield f"Never chosen, being constant or absent in these samples: {genes}."
    if n_missing := int(np.count_nonzero(np.isnan(values))):
        gaps = count(n_missing, "missing value")
        yield f"{gaps}: each fold handles them by its own training samples."


def _unknown_band_note(outcome: Outcome, sample_ids: list[str]) -> str | None:
    if not (unknown := np.compress(outcome.sample_weights == 0, sample_ids).tolist()):
        return None
    return (
        f"Censored before the last cut, so given no band: {count(len(unknown), 'sample')} "
        f"({listing(unknown)}). The others are weighted to stand in for them; see "
        "tables/censoring.csv."
    )


def _mirror_note(column: str) -> str:
    return (
        f"Column {column!r} mirrors the outcome, so these data cannot tell which of the two the "
        "panel detects."
    )


class _Association(NamedTuple):
    column: str
    n_samples: int
    association: float
    p_value: float


def _associations(procedure: Procedure, columns: Columns) -> list[_Association]:
    """The outcome against every column of the sheet."""
    from scipy.special import chdtrc

    problems = procedure.problems("final", np.array([0]))
    outcome, found = problems.outcome, []
    target = (outcome.indicators() if outcome.n_classes else problems.targets())[0]
    for name in columns.sheet:
        try:
            values = values_of(variables_of(columns, [name], ""), columns, "")
        except InputError:  # A constant, an id or free text.
            continue
        known = ~np.isnan(values).any(0) & (procedure.outcome.sample_weights > 0)
        if (n := int(known.sum())) < _FEWEST_SAMPLES:
            continue
        # Pearson's chi-squared for two categories, and the same score test for anything else.
        bases = [training_basis(side, known)[0] for side in (values, target)]
        ranks = [round((basis**2).sum()) for basis in bases]
        shared = ((bases[0] @ bases[1].T) ** 2).sum()
        if min(ranks):
            strength = round(float(np.sqrt(shared / min(ranks))), 6)
            p = float(f"{chdtrc(ranks[0] * ranks[1], n * shared):.6g}")
            found.append(_Association(name, n, strength, p))
    return found


def _association_note(associations: list[_Association], accounted_for: list[str]) -> str | None:
    suspects = [
        f"{name} ({strength:.2f})"
        for name, _, strength, p in associations
        if name not in accounted_for
        and strength >= _STRONG
        and p * len(associations) < _SIGNIFICANT
    ]
    if not suspects:
        return None
    return (
        f"These columns go with the outcome, on a scale of 0 to 1: {listing(suspects)}. A panel "
        "may detect them instead; if one is a nuisance, see --batch, --adjust and --covariates."
    )


def _batch_note(procedure: Procedure, columns: Columns, batches: list[str]) -> str | None:
    """How well the batch alone predicts, on the run's own folds."""
    if not batches:
        return None
    variables = values_of(variables_of(columns, batches, "--batch", are_groups=True), columns, "")
    metric = procedure.metrics[0]
    no_genes = GeneMatrix(np.zeros((columns.n_samples, 1)))
    problems = procedure.problems("folds", np.arange(procedure.n_splits), no_genes, variables)
    held_out = HeldOut.of(problems.outcome, problems.train, ~problems.train)
    fits = LinearFits(problems, np.full((len(problems), 1), -1))
    estimate = pool(
        *METRICS[metric].parts(held_out, fits.predict(held_out.rows)), procedure.repeats
    )
    return (
        f"The batch alone gives a nested {metric.replace('auc', 'AUC')} of {estimate:.2f}. "
        "Permutations stay within batches, so the p-value does not count that."
    )


def _outliers(likeness: Likeness, sample_ids: list[str]) -> dict[str, float]:
    """Samples that lie far from all others, and how far. They stay in the analysis."""
    distances = likeness.remoteness()
    remote = np.flatnonzero(distances > _REMOTE)
    return {sample_ids[row]: float(distances[row].round(3)) for row in remote}


def _outlier_note(samples: list[str]) -> str | None:
    if not samples:
        return None
    return (
        f"Far from all other samples, but kept: {count(len(samples), 'sample')} "
        f"({listing(samples)}). If one failed, leave it out with --where sample!=ID."
    )


def _mirrors(cells: list[str], outcome: Outcome) -> bool:
    """Whether a column that most samples have holds a few values, each within one class."""
    classes = outcome.values.tolist()
    pairs = [(label_key(cell), k) for cell, k in zip(cells, classes, strict=True) if cell]
    if not outcome.n_classes or len(pairs) < 0.8 * len(cells):
        return False
    n_values, n_classes = (len(set(side)) for side in zip(*pairs, strict=True))
    is_few = n_values <= max(len(pairs) / 4, max(classes) + 1)
    return is_few and n_classes > 1 and len(set(pairs)) == n_values


def _subject_hint(columns: Columns, spec: Spec) -> str | None:
    for name in filter(_SUBJECT.fullmatch, sorted(columns.sheet) if spec.subject is None else []):
        sizes = Counter(filter(None, columns.labels(name, "--subject")))
        if 1 < len(sizes) < sizes.total():
            return (
                f"Column {name!r} has {len(sizes):,} values for {sizes.total():,} samples. If a "
                "subject gave several, name it with --subject, or the figures are optimistic."
            )
    return None


def _event_hint(columns: Columns, spec: Spec, outcome: Outcome) -> str | None:
    if not isinstance(outcome, Number) or not _TIME.search(spec.outcome):
        return None
    for name in filter(_EVENT.search, sorted(columns.sheet)):
        keys = set(map(label_key, columns.labels(name, "--event"))) - {""}
        if len(keys) > 1 and keys <= {*MEANS_EVENT, *MEANS_CENSORED}:
            return (
                f"{spec.outcome!r} was taken as a plain number. If some times are censored, name "
                f"the column that says so with --event; {name!r} looks like one."
            )
    return None


def _positive_hint(spec: Spec, outcome: Outcome) -> str | None:
    if spec.positive or spec.tiers or not isinstance(outcome, TwoClasses):
        return None
    other, positive = outcome.names
    if find_label(positive, MEANS_CONTROL) and not find_label(other, MEANS_CONTROL):
        return (
            f"{positive!r} is the positive class, so the sensitivity is that for {positive}. To "
            f"turn that round, give --positive the class {other!r}."
        )
    return None
