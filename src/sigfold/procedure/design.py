"""Subjects, strata and batches, and how samples are held out."""

from collections import defaultdict
from typing import Any

import numpy as np

from sigfold.arrays import Bools, Floats, Ints, numbered
from sigfold.data.columns import Columns
from sigfold.data.look_alikes import Likeness
from sigfold.errors import InputError
from sigfold.options.spec import Spec
from sigfold.procedure.procedure import Layout
from sigfold.validation.outcome import Outcome
from sigfold.wording import count, listing


def find_subjects(
    columns: Columns, likeness: Likeness, spec: Spec, notes: list[str]
) -> tuple[Ints, dict[str, list[Any]]]:
    """Each sample's subject, and a table of the look-alikes that were joined into one."""
    subjects = np.arange(columns.n_samples)
    if spec.subject is not None:
        subjects = _by_first_member(np.array(_complete(columns, spec.subject, "--subject")))
        if np.unique(subjects).size == subjects.size:
            raise InputError(
                f"--subject: no two samples share a value of {spec.subject!r} "
                f"({listing(columns.cells(spec.subject, '--subject'), 3)}), so it groups nothing. "
                "If the subject is part of that value, make a column of it, as in --derive "
                f"'patient={spec.subject}:(.*)[AB]'."
            )
    joined = defaultdict(list)
    if spec.look_alikes == "together":
        for sample, first in enumerate(likeness.groups().tolist()):
            joined[first].append(sample)
    groups = [group for group in joined.values() if np.unique(subjects[group]).size > 1]
    for group in groups:
        subjects[np.isin(subjects, subjects[group])] = subjects[group].min()
    named = [[columns.sample_ids[sample] for sample in group] for group in groups]
    if groups:
        notes.append(
            "Look-alike samples were kept together, as if of one subject: "
            f"{count(len(groups), 'group')} ({listing(map(' = '.join, named), 2)}). See "
            "tables/look_alikes.csv."
        )
    table: dict[str, list[Any]] = {
        "group": [k + 1 for k, group in enumerate(named) for _ in group],
        "sample": [name for group in named for name in group],
    }
    return numbered(subjects), table if groups else {}


def lacking_covariates(columns: Columns, covariates: Floats, notes: list[str]) -> Bools:
    """Genes can stand in for a missing covariate, which would pass for adding to it."""
    is_lacking = np.logical_or.reduce(np.isnan(covariates))
    if lacking := np.compress(is_lacking, columns.sample_ids).tolist():
        notes.append(
            f"A covariate is missing for {count(len(lacking), 'sample')} ({listing(lacking, 3)}), "
            "and taken as average. Genes that follow it can then seem to add to it, so these "
            "samples keep their outcomes in every permutation."
        )
    return is_lacking


def lay_out(
    columns: Columns,
    spec: Spec,
    chosen: dict[str, Any],
    subjects: Ints,
    labels: Ints,
    is_fixed: Bools,
    subgroups: list[list[str]],
) -> Layout:
    """`labels` numbers what is permuted: the outcome, with any covariates. Fixed samples
    are never permuted."""
    given = [
        f"--{name.replace('_', '-')}"
        for name in ("folds", "holdout", "leave_out")
        if getattr(spec, name)
    ]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} are different ways to hold samples out. Keep one.")
    nothing, n_subjects = np.zeros(subjects.size), int(subjects.max()) + 1
    strata = [_complete(columns, name, "--strata") for name in spec.strata]
    blocks = strata + [_complete(columns, name, "--batch") for name in spec.batch]
    groups = np.arange(n_subjects) if spec.folds == n_subjects else None
    if spec.leave_out is not None:
        blocks.append(_complete(columns, spec.leave_out, "--leave-out"))
        groups = _sites_of_subjects(numbered(blocks[-1]), subjects, columns)
    folds, repeats = chosen["folds"], chosen["repeats"]
    if groups is not None:
        folds, repeats = int(groups.max()) + 1, 1
    elif spec.holdout:
        folds, repeats = 1, spec.repeats or 1
    return Layout(
        subjects=subjects.tolist(),
        balance=numbered(nothing, *blocks, *subgroups).tolist(),
        blocks=numbered(is_fixed * is_fixed.cumsum(), *blocks).tolist(),
        varies_within=bool(numbered(subjects, labels).max() >= n_subjects),
        folds=folds,
        repeats=repeats,
        holdout=spec.holdout,
        groups=None if groups is None else groups.tolist(),
    )


def check_sizes(outcome: Outcome, names: list[str], layout: Layout) -> None:
    """Every training set must have every class, and every fold something to judge."""
    design, noun = layout.design, "subject" if layout.design.has_repeats else "sample"
    members, kind = outcome.indicators() > 0, "band" if outcome.cuts else "class"
    if outcome.tiers is not None:
        members = outcome.tiers == np.arange(len(names))[:, None]
    elif outcome.kind == "a censored time" and outcome.event is not None:
        members, names, kind = outcome.event[None] > 0, ["with an event"], "kind"
    units = design.subjects
    needed = layout.folds
    scheme = f"{layout.folds} folds, each of which needs one of every {kind}"
    if layout.groups is not None:
        units, needed, scheme = np.array(layout.groups)[units], 2, "leaving each out in turn"
        noun = noun if layout.is_leave_one_out else "site"
    elif layout.holdout:
        needed = int(np.ceil(2 / min(layout.holdout, 1 - layout.holdout) - 1e-9))
        scheme = f"--holdout {layout.holdout:g}"
    sizes = {name: np.unique(units[own]).size for name, own in zip(names, members, strict=True)}
    if small := {name: size for name, size in sizes.items() if size < needed}:
        least = min(small.values())
        if outcome.cuts:
            remedy = "Move or remove a cut"
        elif outcome.n_classes:
            remedy = "Leave out or pool small classes with --classes"
        else:
            remedy = "Add samples"
        if least > 1:
            remedy += f", or use --folds {least}"
        counts = (
            f"{name!r} has {size}" if size else f"{name!r} is empty" for name, size in small.items()
        )
        raise InputError(f"Too few {noun}s for {scheme}: {listing(counts)}. {remedy}.")
    fewest = max(needed, 4) if layout.varies_within else max(2 * needed, 6)
    if design.n_subjects < fewest:
        raise InputError(
            f"Too few {noun}s for {scheme}: there are {design.n_subjects}, and it takes {fewest}. "
            "Lower --folds, or add samples."
        )


def check_permutable(layout: Layout, labels: Ints) -> None:
    rng = np.random.default_rng(0)
    if all((labels[layout.design.permute(rng)] == labels).all() for _ in range(50)):
        raise InputError(
            "No permutation can change the outcome: it is the same throughout each batch, "
            "stratum or site, so their effect cannot be told from its effect. Check --batch, "
            "--strata, --leave-out and --subject, and for gaps in --covariates."
        )


def _complete(columns: Columns, name: str, option: str) -> list[str]:
    labels = columns.labels(name, option)
    lacking = [
        sample for sample, label in zip(columns.sample_ids, labels, strict=True) if not label
    ]
    if lacking:
        raise InputError(
            f"{option}: column {name!r} is empty for {listing(lacking)}. Fill it in, or leave "
            "those samples out with --where."
        )
    return labels


def _by_first_member(labels: Ints) -> Ints:
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first[codes]


def _sites_of_subjects(sites: Ints, subjects: Ints, columns: Columns) -> Ints:
    of_subject = np.empty(subjects.max() + 1, np.int64)
    of_subject[subjects] = sites
    if (astray := np.flatnonzero(of_subject[subjects] != sites)).size:
        raise InputError(
            f"--leave-out: sample {columns.sample_ids[astray[0]]!r} shares a subject, or looks "
            "alike, with one at another site, so would be on both sides. Leave one of them out "
            "with --where."
        )
    if not sites.any():
        raise InputError("--leave-out: all samples are from one site. Use folds instead.")
    return of_subject
