"""From the files to the samples and genes that a run stores."""

from dataclasses import dataclass, replace

import numpy as np

from sigfold.arrays import Bools, varies
from sigfold.errors import InputError
from sigfold.jobs.columns import Columns
from sigfold.jobs.preparing.labelling import read_target
from sigfold.jobs.preparing.scaling import scaling_steps
from sigfold.jobs.preparing.selection import (
    Roster,
    in_id_order,
    listed_genes,
    measured_in_one_class,
    select_genes,
)
from sigfold.jobs.procedure import Target
from sigfold.jobs.spec import Spec
from sigfold.methods.preprocessing.scaling import CountsPerMillion, Scaling, scale
from sigfold.readers.cells import fold
from sigfold.storage.dataset import Dataset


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
    outcomes = set(map(fold, named["outcome"] + named["event"]))
    not_genes = columns.taken_from_genes + [gene for gene in ids if fold(gene) in outcomes]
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
    if spec.normalize:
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
