"""Check a spec against its data in full, before anything is computed or written."""

import hashlib
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sigfold.errors import InputError
from sigfold.jobs.analysis import Analysis
from sigfold.jobs.checking import check
from sigfold.jobs.columns import Columns
from sigfold.jobs.fold_matrices import FoldMatrices
from sigfold.jobs.footprint import Footprint
from sigfold.jobs.job import Input, Job
from sigfold.jobs.preparing import checks
from sigfold.jobs.preparing.audit import audit
from sigfold.jobs.preparing.cohort import select
from sigfold.jobs.preparing.hints import hints
from sigfold.jobs.preparing.scaling import ct_table
from sigfold.jobs.preparing.settling import settle_procedure
from sigfold.jobs.preparing.subgroups import subgroups_of
from sigfold.jobs.spec import RUN_DEFAULTS, Spec
from sigfold.methods.registry import code_of, method_named
from sigfold.readers.cohort import Source, as_path, read_cohort
from sigfold.storage.dataset import Dataset
from sigfold.validation.look_alikes import Likeness

MAX_FITS = 30_000_000
_NULL_PILOTS = 3


def run_options(spec: Spec) -> dict[str, Any]:
    """The options whose defaults depend on the method, as they then stand."""
    method = method_named(spec.method)
    own = method.run_defaults(check(method.settings_type, spec.set, prefix="--set "))
    return RUN_DEFAULTS | own | spec.model_dump(include=set(RUN_DEFAULTS), exclude_none=True)


def prepare(
    expression: Source, samples: "Source | None", spec: Spec, cohort: Dataset | None = None
) -> tuple[Job, Dataset]:
    """The job, and the part of the data that it analyses.

    `cohort` is those inputs, if they have been read and set aside already.
    """
    checks.check_options(spec)
    spec = _with_absolute_paths(spec)
    chosen, notes = run_options(spec), list[str]()
    cohort = cohort or read_cohort(expression, samples, spec)
    selected, reading_notes, recipe = select(cohort, spec, notes), cohort.notes, cohort.recipe
    del cohort  # If little of it was selected, that was copied.
    dataset, scaled, columns = selected.dataset, selected.scaled, Columns(selected.scaled)
    likeness = Likeness.of(scaled.values[:, : selected.n_candidates])
    divided = dict.fromkeys(selected.named["subgroups"] + selected.named["leave_out"])
    subgroups = [subgroups_of(columns, name) for name in divided]

    procedure, look_alikes = settle_procedure(selected, likeness, spec, chosen, subgroups, notes)
    if (n_fits := chosen["permutations"] * procedure.fits_per_permutation) > MAX_FITS:
        raise InputError(
            f"That is {n_fits:,} searches, and the limit is {MAX_FITS:,}. Lower --permutations, "
            "--repeats or --folds."
        )
    footprint = Footprint.of(procedure, scaled.values)
    footprint.check_one_worker()
    trial = Analysis(procedure, FoldMatrices(procedure, scaled))
    null_seconds = observed_seconds = trial.seconds_per_fit("folds")
    if chosen["permutations"]:
        null_seconds = trial.seconds_per_fit("null", _NULL_PILOTS)
    notes += hints(columns, spec, procedure.target)
    tables = audit(selected, procedure, likeness, notes)
    tables |= {"look_alikes": look_alikes, "ct_values": ct_table(dataset, selected.scaling)}
    job = Job(
        code=code_of(spec.method),
        spec=spec,
        procedure=procedure,
        permutations=chosen["permutations"],
        sample_ids=dataset.sample_ids,
        subgroups=subgroups,
        left_out=selected.left_out,
        pools=selected.pools,
        recipe=recipe,
        tables={name: table for name, table in tables.items() if table},
        reading_notes=reading_notes,
        notes=notes + trial.matrices.filter_notes(),
        seconds_per_fit=null_seconds,
        seconds_per_observed_fit=observed_seconds,
        footprint=footprint,
        inputs=[*_inputs("expression", expression), *_inputs("samples", samples)],
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return job, dataset


def _with_absolute_paths(spec: Spec) -> Spec:
    """So that the stored spec repeats the run from any folder."""

    def absolute(entry: str) -> str:
        return str(Path(entry).absolute()) if os.path.exists(entry) else entry  # noqa: PTH110 - a long id is no error.

    lists = {
        key: tuple(map(absolute, getattr(spec, key)))
        for key in ("genes", "exclude_genes", "force_genes", "reference")
    }
    files = {key: absolute(path) for key in ("annotation", "cdf") if (path := getattr(spec, key))}
    return spec.model_copy(update=lists | files)


def _inputs(role: str, source: "Source | None") -> list[Input]:
    if source is None or (path := as_path(source)) is None:
        return []
    digest = None
    if path.is_file():
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    return [Input(role=role, path=str(path.absolute()), sha256=digest)]
