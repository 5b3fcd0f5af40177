"""What could pass for a signal, and what else a reader should know of the data.

It is all looked for before any search.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from sigfold.arrays import Floats, varies
from sigfold.data.columns import Columns, find_label, label_key
from sigfold.data.labels import MEANS_CENSORED, MEANS_CONTROL, MEANS_EVENT
from sigfold.data.look_alikes import Likeness
from sigfold.data.variables import values_of, variables_of
from sigfold.errors import InputError
from sigfold.methods.base import Table
from sigfold.methods.linear.models import LinearFits
from sigfold.methods.problems import GeneMatrix
from sigfold.methods.ranking import regression_targets
from sigfold.options.spec import Spec
from sigfold.procedure.procedure import Procedure, Target
from sigfold.procedure.selection import Selected
from sigfold.stats.linear import training_basis
from sigfold.storage.dataset import Dataset
from sigfold.validation.metrics import METRICS, HeldOut, pool
from sigfold.validation.outcome import Outcome
from sigfold.wording import count, listing

_SIGNIFICANT, _STRONG = 0.01, 0.3
_REMOTE = 3.0
_FEWEST_SAMPLES = 8
_DESIGN = ("batch", "adjust", "covariates", "candidates", "subject")

_SUBJECT = re.compile(r"(?i)(patient|subject|donor|individual|participant|animal|mouse)\W?_?(id)?")
_EVENT = re.compile(r"(?i)event|status|censor|dea(d|th)|relaps|recur|progress")
_TIME = re.compile(r"(?i)time|days|weeks|months|years|surviv|(\b|_)(os|[rdp]fs|dmfs)(\b|_)")


def audit(
    selected: Selected, procedure: Procedure, likeness: Likeness, notes: list[str]
) -> dict[str, Table]:
    """Adds its findings to the notes, and returns its tables."""
    scaled, named = selected.scaled, selected.named
    outcomes = named["outcome"] + named["event"]
    mirrors = mirroring_columns(scaled, procedure.outcome, outcomes)
    notes += remarks(scaled, procedure.n_genes, procedure.outcome, mirrors)
    _audit_batches(procedure, Columns(scaled), named["batch"], notes)
    sheet = {name: cells for name, cells in scaled.sheet.items() if name not in outcomes}
    known = [name for option in _DESIGN for name in named[option]] + mirrors
    return {
        "audit": _audit_columns(procedure, Columns(replace(scaled, sheet=sheet)), known, notes),
        "outliers": _audit_samples(likeness, scaled.sample_ids, notes),
    }


def _audit_columns(
    procedure: Procedure, columns: Columns, skipped: list[str], notes: list[str]
) -> Table:
    """The outcome against every column of the sheet. Those in `skipped` get no note."""
    from scipy.special import chdtrc

    problems = procedure.problems("final", np.array([0]))
    outcome, rows = problems.outcome, []
    target = (outcome.indicators() if outcome.n_classes else regression_targets(problems))[0]
    for name in sorted(columns.sheet):
        try:
            values = values_of(variables_of(columns, [name], ""), columns, "")
        except InputError:  # A constant, an id or free text.
            continue
        known = ~np.isnan(values).any(0) & (procedure.outcome.sample_weights > 0)
        if known.sum() < _FEWEST_SAMPLES:
            continue
        # Pearson's chi-squared for two categories, and the same score test for anything else.
        bases = [training_basis(side, known)[0] for side in (values, target)]
        ranks = [round((basis**2).sum()) for basis in bases]
        shared = ((bases[0] @ bases[1].T) ** 2).sum()
        if min(ranks):
            rows.append(
                (
                    name,
                    int(known.sum()),
                    round(float(np.sqrt(shared / min(ranks))), 6),
                    float(f"{chdtrc(ranks[0] * ranks[1], known.sum() * shared):.6g}"),
                )
            )
    suspects = [
        f"{name} ({strength:.2f})"
        for name, _, strength, p in rows
        if name not in skipped and strength >= _STRONG and p * len(rows) < _SIGNIFICANT
    ]
    if suspects:
        notes.append(
            f"These columns go with the outcome, on a scale of 0 to 1: {listing(suspects)}. A "
            "panel may detect them instead; if one is a nuisance, see --batch, --adjust and "
            "--covariates."
        )
    header = "column", "n_samples", "association", "p_value"
    return {key: [row[k] for row in rows] for k, key in enumerate(header)} if rows else {}


def _audit_batches(
    procedure: Procedure, columns: Columns, batches: list[str], notes: list[str]
) -> None:
    """How well the batch alone predicts, on the run's own folds."""
    if not batches:
        return
    variables = values_of(variables_of(columns, batches, "--batch", are_groups=True), columns, "")
    metric = procedure.metrics[0]
    no_genes = GeneMatrix(np.zeros((columns.n_samples, 1)))
    problems = procedure.problems("folds", np.arange(procedure.n_splits), no_genes, variables)
    held_out = HeldOut.of(problems.outcome, problems.train, ~problems.train)
    fits = LinearFits(problems, np.full((len(problems), 1), -1))
    estimate = pool(
        *METRICS[metric].parts(held_out, fits.predict(held_out.rows)), procedure.repeats
    )
    notes.append(
        f"The batch alone gives a nested {metric.replace('auc', 'AUC')} of {estimate:.2f}. "
        "Permutations stay within batches, so the p-value does not count that."
    )


def _audit_samples(likeness: Likeness, sample_ids: list[str], notes: list[str]) -> Table:
    """Samples that lie far from all others. They stay in the analysis."""
    distances = likeness.remoteness()
    remote = np.flatnonzero(distances > _REMOTE)
    if not remote.size:
        return {}
    names = [sample_ids[row] for row in remote]
    notes.append(
        f"Far from all other samples, but kept: {count(remote.size, 'sample')} "
        f"({listing(names)}). If one failed, leave it out with --where sample!=ID."
    )
    return {"sample": names, "times_the_usual_distance": distances[remote].round(3).tolist()}


def remarks(dataset: Dataset, n_genes: int, outcome: Outcome, mirroring: list[str]) -> list[str]:
    values, notes = dataset.values[:, :n_genes], []
    if n_constant := np.count_nonzero(~varies(values)):
        notes.append(
            "Never chosen, being constant or absent in these samples: "
            f"{count(int(n_constant), 'gene')}."
        )
    if n_missing := np.count_nonzero(np.isnan(values)):
        notes.append(
            f"{count(int(n_missing), 'missing value')}: each fold handles them by its own "
            "training samples."
        )
    if unknown := [dataset.sample_ids[row] for row in np.flatnonzero(outcome.sample_weights == 0)]:
        notes.append(
            f"Censored before the last cut, so given no band: {count(len(unknown), 'sample')} "
            f"({listing(unknown)}). The others are weighted to stand in for them; see "
            "tables/censoring.csv."
        )
    return notes + [
        f"Column {name!r} mirrors the outcome, so these data cannot tell which of the two the "
        "panel detects."
        for name in mirroring
    ]


def mirroring_columns(dataset: Dataset, outcome: Outcome, outcome_columns: list[str]) -> list[str]:
    others = sorted(set(dataset.sheet) - set(outcome_columns)) if outcome.n_classes else []
    return [name for name in others if mirrors(dataset.sheet[name], outcome.values)]


def mirrors(cells: list[str], classes: Floats) -> bool:
    """Whether a column has a few values, each of which belongs to one class."""
    pairs = [(label_key(cell), k) for cell, k in zip(cells, classes.tolist(), strict=True) if cell]
    n_values, n_classes = (len(set(side)) for side in zip(*pairs, strict=True)) if pairs else (0, 0)
    is_few = n_values <= max(len(pairs) / 4, classes.max() + 1)
    return (
        is_few and n_classes > 1 and len(set(pairs)) == n_values and len(pairs) >= 0.8 * len(cells)
    )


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
