"""Which samples and genes a run analyses, and on what scale.

Whatever it leaves out is listed, with the reason.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sigfold.arrays import Bools, Floats, Ints, in_blocks, varies, with_nulls
from sigfold.data.columns import Columns, Roster, find_label, in_id_order
from sigfold.data.labels import read_target
from sigfold.errors import InputError
from sigfold.options.spec import Spec
from sigfold.preprocessing.scaling import (
    Calibrator,
    CountsPerMillion,
    FromCt,
    Logarithm,
    LogCounts,
    Reference,
    Scaling,
    scale,
)
from sigfold.preprocessing.steps import STEPS
from sigfold.procedure.procedure import Target
from sigfold.readers.cells import caseless
from sigfold.readers.gene_lists import locate_genes, read_gene_list
from sigfold.readers.scale import BEYOND_ANY_LOG, default_floor
from sigfold.storage.dataset import Dataset
from sigfold.validation.outcome import Outcome
from sigfold.wording import count, listing, suggestion

_LONGEST_CT_TABLE = 200_000


@dataclass(frozen=True)
class Selected:
    dataset: Dataset  # The candidates, then the genes that only preprocessing needs.
    scaled: Dataset  # The same, on a log scale.
    is_varying: Bools  # Each candidate, as it was given.
    forced: list[str]
    scaling: list[Scaling]
    target: Target
    pools: dict[str, str]
    left_out: dict[str, str]
    named: dict[str, list[str]]  # Each option's columns, as the sheet spells them.

    @property
    def n_candidates(self) -> int:
        return self.is_varying.size


def select(cohort: Dataset, spec: Spec, notes: list[str]) -> Selected:
    """It uses up the cohort's values."""
    columns, roster, ids = Columns(cohort, spec.derive), Roster(cohort), cohort.gene_ids
    named = _named_columns(columns, spec)
    roster.keep_meeting(spec.where, columns)
    # A copy of the outcome among the genes would predict it perfectly.
    outcomes = set(map(caseless, named["outcome"] + named["event"]))
    not_genes = columns.taken_from_genes + [gene for gene in ids if caseless(gene) in outcomes]
    references = sorted(ids[gene] for gene in listed_genes(ids, spec.reference, "--reference"))
    is_candidate, forced = select_genes(ids, spec, not_genes + references, notes)
    scaling = scaling_steps(cohort, references, spec, roster, notes)

    is_missing = np.isnan(cohort.values)
    if (is_judged := is_candidate & ~is_missing.all(0)).any():
        share_missing = is_missing.sum(1, where=is_judged) / is_judged.sum()
        roster.keep(share_missing < 1, "no expression values")
        roster.keep(
            share_missing <= spec.sample_missing, "more genes missing than --sample-missing"
        )
    target, pools = read_target(columns, spec, roster, notes)
    rows = roster.rows()
    is_candidate &= ~measured_in_one_class(cohort, target.outcome(), rows, is_candidate, notes)

    is_needed = np.array([gene in references for gene in ids])
    if any(step.needs_every_gene and step.is_wanted(spec, cohort.scale) for step in STEPS):
        is_needed[:] = True
    elif any(isinstance(step, CountsPerMillion) for step in scaling):
        is_needed = np.fmax.reduce(cohort.values, axis=0) > 0
    is_needed[[ids.index(gene) for gene in not_genes]] = False
    genes = np.concatenate(
        [in_id_order(ids, is_candidate), in_id_order(ids, is_needed & ~is_candidate)]
    )
    bare = replace(cohort, sheet=columns.sheet, notes=[], left_out={}, recipe={})
    scaled = dataset = bare.select(rows, genes)
    is_varying = varies(dataset.values[:, : is_candidate.sum()])
    if scaling:
        dataset = scaled.set_aside()
        scaled = replace(scaled, values=scale(scaling, scaled.values, scaled.gene_ids))
    left_out = dict(sorted(roster.left_out.items()))
    return Selected(dataset, scaled, is_varying, forced, scaling, target, pools, left_out, named)


def _named_columns(columns: Columns, spec: Spec) -> dict[str, list[str]]:
    options = {key: f"--{key.replace('_', '-')}" for key in spec.columns()}
    named = {
        key: [columns.name(name, options[key]) for name in names]
        for key, names in spec.columns().items()
    }
    for key in ("batch", "adjust", "covariates", "candidates"):
        for name in set(named[key]) & {*named["outcome"], *named["event"]}:
            raise InputError(f"{options[key]} names {name!r}, which is the outcome. Leave it out.")
    return named


def select_genes(
    gene_ids: list[str], spec: Spec, not_candidates: list[str], notes: list[str]
) -> tuple[Bools, list[str]]:
    """Which genes are candidates, and the ids of those that are forced."""
    wants_none = [*map(caseless, spec.genes)] == ["none"] and bool(spec.candidates)
    kept = np.full(len(gene_ids), not spec.genes)
    kept[listed_genes(gene_ids, () if wants_none else spec.genes, "--genes")] = True
    excluded = listed_genes(gene_ids, spec.exclude_genes, "--exclude-genes", notes)
    forced = listed_genes(gene_ids, spec.force_genes, "--force-genes")
    kept[excluded] = False
    if n_left_out := np.count_nonzero(~kept):
        notes.append(f"{count(int(n_left_out), 'gene')} left out by your choice of genes.")
    excluded += [gene_ids.index(name) for name in not_candidates]
    kept[excluded], kept[forced] = False, True
    if both := sorted(set(forced) & set(excluded)):
        raise InputError(
            f"{listing(gene_ids[k] for k in both)} cannot be forced while also excluded, a "
            "reference gene or the outcome. Drop one option."
        )
    if not kept.any() and not spec.candidates:
        raise InputError("No gene is left to choose from. Check --genes and --exclude-genes.")
    if (spec.genes and not wants_none) or spec.force_genes:
        notes.append(
            "If the genes that you named were chosen on these same samples, nesting cannot undo "
            "that: every figure here is then optimistic."
        )
    return kept, sorted(gene_ids[k] for k in forced)


def measured_in_one_class(
    dataset: Dataset, outcome: Outcome, rows: Ints, genes: Bools, notes: list[str]
) -> Bools:
    """Genes that a whole class lacks. Their gaps alone would give the class away."""
    by_gene, members = dataset.values.T, outcome.indicators()
    gappy, members = np.flatnonzero(genes & np.isnan(by_gene.sum(1))), members[members.any(1)]
    n_measured = in_blocks(
        lambda some: ~np.isnan(by_gene[gappy[some]])[:, rows] @ members.T, gappy.size, rows.size
    )
    lacking = np.zeros_like(genes)
    lacking[gappy] = n_measured.any(1) & ~n_measured.all(1)
    if names := sorted(dataset.gene_ids[gene] for gene in np.flatnonzero(lacking)):
        notes.append(
            f"Left out, having been measured in no sample of some class: {listing(names, 12)}."
        )
    return lacking


def listed_genes(
    gene_ids: list[str], entries: Sequence[str], option: str, notes: list[str] | None = None
) -> list[int]:
    """With `notes`, some of the genes may be absent."""
    if not entries:
        return []
    found, absent = locate_genes(gene_ids, read_gene_list(entries))
    if absent and (notes is None or not found):
        cause = (
            "neither a file nor a gene of the matrix"
            if absent[0] in entries
            else "not in the matrix"
        )
        raise InputError(
            f"{option}: {listing(map(repr, absent))}: {cause}. "
            f"{suggestion(absent[0], gene_ids, most=3)}"
        )
    if absent and notes is not None:
        notes.append(
            f"{option} names {count(len(absent), 'gene')} that the matrix lacks: {listing(absent)}."
        )
    return sorted(set(found))


def scaling_steps(
    cohort: Dataset, references: list[str], spec: Spec, roster: Roster, notes: list[str]
) -> list[Scaling]:
    if cohort.scale != "linear" and (spec.floor or spec.cap):
        raise InputError(
            f"--floor and --cap are for linear values, and these are taken as {cohort.scale}. "
            "Drop them, or add --scale linear."
        )
    if spec.scale is None and cohort.scale in ("log", "linear"):
        _check_one_scale(cohort, roster.kept)
    steps: list[Scaling] = []
    if cohort.scale == "linear":
        steps.append(_logarithm(cohort.values, spec, notes))
    elif cohort.scale == "counts":
        if np.fmin.reduce(cohort.values, axis=None) < 0:
            raise InputError(
                "These are not counts: some are negative. Use --scale linear or --scale log."
            )
        roster.keep(np.fmax.reduce(cohort.values, axis=1) > 0, "no reads")
        steps.append(LogCounts(references=references) if references else CountsPerMillion())
    elif cohort.scale == "ct":
        steps.append(FromCt(max_ct=spec.max_ct, references=references))
        if not references:
            notes.append(
                "No reference gene was named, so differences in the amount of RNA remain. See "
                "--reference."
            )
    if references:
        steps.append(Reference(genes=references))
        own = cohort.values[:, [cohort.gene_ids.index(gene) for gene in references]]
        roster.keep(~np.isnan(scale(steps, own, references)[:, 0]), "a reference gene failed")
    return [*steps, _calibrator(cohort, steps, spec, notes)] if spec.calibrator else steps


def ct_table(dataset: Dataset, steps: list[Scaling]) -> dict[str, list[object]]:
    """Each well in the usual terms of qPCR; empty for other data."""
    if not steps or not isinstance(steps[0], FromCt) or dataset.values.size > _LONGEST_CT_TABLE:
        return {}
    values = dataset.values.copy()
    columns: dict[str, Floats] = {"ct": np.minimum(values, steps[0].max_ct)}
    for step in steps:
        step.apply(values, dataset.gene_ids)
        if isinstance(step, Calibrator):
            values[:, [gene not in step.values for gene in dataset.gene_ids]] = np.nan
        named = {
            "ct": {"linear": 2**values},
            "reference": {"delta_ct": -values},
            "calibrator": {"relative_quantity": 2**values},
        }
        columns |= named[step.step]
    return {
        "sample": np.repeat(dataset.sample_ids, len(dataset.gene_ids)).tolist(),
        "gene": [*dataset.gene_ids] * len(dataset.sample_ids),
        "non_detect": (dataset.values >= steps[0].max_ct).ravel().tolist(),
        **{name: with_nulls(each.ravel()) for name, each in columns.items()},
    }


def _check_one_scale(cohort: Dataset, kept: Bools) -> None:
    """Refuses a few samples that were logged, or left unlogged, unlike the rest."""
    shares = (cohort.values > BEYOND_ANY_LOG).mean(1)
    odd = kept & (
        shares > 0.25
        if cohort.scale == "log"
        else (shares == 0) & (np.quantile(shares, 0.75) > 0.5)
    )
    if odd.any() and cohort.values.shape[1] >= 20:
        raise InputError(
            f"Most samples are on a {cohort.scale} scale, but not "
            f"{listing(np.compress(odd, cohort.sample_ids))}. Put all on one scale, or say which "
            "that is with --scale."
        )


def _logarithm(values: Floats, spec: Spec, notes: list[str]) -> Logarithm:
    floor = spec.floor or default_floor(values)
    if spec.cap is not None and spec.cap <= floor:
        raise InputError(
            f"--cap {spec.cap:g} is not above the floor of {floor:g}. Raise it, or lower --floor."
        )
    if not (values > floor).any():
        raise InputError(
            f"No value is above the floor of {floor:g}. Lower --floor, or use --scale log."
        )
    if (floored := np.count_nonzero(values < floor) / values.size) >= 0.01:
        notes.append(
            f"{floored:.0%} of the values were under the floor of {floor:g}; --floor changes it."
        )
    return Logarithm(floor=floor, cap=spec.cap)


def _calibrator(cohort: Dataset, steps: list[Scaling], spec: Spec, notes: list[str]) -> Calibrator:
    rows = []
    for name in spec.calibrator:
        if (found := find_label(name, cohort.sample_ids)) is None:
            raise InputError(
                f"--calibrator: there is no sample {name!r}. "
                f"{suggestion(name, cohort.sample_ids, 3)}"
            )
        rows.append(cohort.sample_ids.index(found))
    values = scale(steps, cohort.values[rows], cohort.gene_ids)
    is_lacking = np.isnan(values).all(0)
    if lacking := sorted(np.compress(is_lacking, cohort.gene_ids).tolist()):
        notes.append(
            f"The calibrator has no value for {listing(lacking)}, which are used without it."
        )
    offsets = zip(
        np.compress(~is_lacking, cohort.gene_ids).tolist(),
        np.nanmean(values[:, ~is_lacking], axis=0).tolist(),
        strict=True,
    )
    return Calibrator(values=dict(sorted(offsets)))
