"""Starting and resuming runs."""

import tempfile
from typing import Any

from sigfold.api.result import Result
from sigfold.api.stages import agree_cost, cost_on, finish_run, note_compiling
from sigfold.api.watcher import Watcher
from sigfold.errors import InputError
from sigfold.jobs import cost
from sigfold.jobs.job import Job
from sigfold.jobs.plan import Plan
from sigfold.jobs.prepare import prepare, register, stored_twin
from sigfold.methods.external import lent
from sigfold.methods.registry import FROM_PYTHON
from sigfold.options.placement import read_placement, split_options
from sigfold.readers.cohort import Source
from sigfold.readers.job_file import unpack
from sigfold.storage.dataset_files import is_complete
from sigfold.storage.run_directory import RunDirectory
from sigfold.storage.store import Location
from sigfold.storage.workspace import Workspace


def run(
    expression: Source,
    samples: "Source | None" = None,
    *,
    watcher: Watcher | None = None,
    **options: Any,
) -> Result:
    """Find a panel, and validate the whole procedure by nested folds and permutations.

    Parameters
    ----------
    expression : path or DataFrame
        A matrix file, a dataset, a JOB.toml, or a table of samples by genes.
    samples : path or DataFrame, optional
        The sample sheet. Tables are joined on their index.
    watcher : Watcher, optional
        Receives notes and progress.
    **options
        Those of `sigfold run`, with underscores: `outcome="class"`, `panel_size=5`. With `out`,
        the run is kept in that folder, and the same call resumes it. `method` may also be
        any scikit-learn estimator, which is then fitted in this process. A run that is kept ends
        with `report.html`, unless `no_report` is true.

    Examples
    --------
    >>> from sigfold.simulation import simulate_cohort
    >>> cohort = simulate_cohort(60, 500, shift=2.0)
    >>> run(cohort.expression, cohort.samples, outcome="outcome", permutations=99).p_value
    0.01
    """
    if hasattr(estimator := options.get("method"), "fit"):
        with lent(estimator) as settings:
            in_process = {"method": FROM_PYTHON, "set": settings, "backend": "local", "workers": 1}
            return run(expression, samples, watcher=watcher, **options | in_process)
    expression, samples, out, options = unpack(expression, samples, options)
    no_report = options.pop("no_report", False)
    spec, placement = split_options(options)
    if out is None and (placement.address or placement.backend == "slurm"):
        raise InputError("Workers on a cluster need `out`: a shared folder, or s3://BUCKET/FOLDER.")
    if out is None:
        with tempfile.TemporaryDirectory(prefix="sigfold-") as scratch:
            result = run(
                expression, samples, watcher=watcher, out=scratch, no_report=True, **options
            )
        result.location = None
        return result

    watcher, directory = watcher or Watcher(), RunDirectory(out)
    directory.existing_job()  # A taken folder is refused before the slow reading.
    note_compiling(spec.method, watcher)
    job, dataset = prepare(expression, samples, spec)
    for note in job.reading_notes:
        watcher.note(note)
    stored_twin(directory, job)
    estimate = agree_cost(Plan(directory, job), placement, watcher)
    register(directory, job, dataset)
    plan = Plan(directory, Job.of(directory))
    del dataset  # Tasks read the stored copy.
    return finish_run(plan, placement, estimate, watcher, no_report)


def resume(
    run: Location, *, watcher: Watcher | None = None, no_report: bool = False, **options: Any
) -> Result:
    """Finish a run that was stopped. `options` say where: `workers`, `backend`, `yes`."""
    watcher, directory = watcher or Watcher(), RunDirectory(run)
    placement, job = read_placement(options), Job.of(directory)
    if not is_complete(directory.dataset):
        raise InputError(
            f"{directory.location} was stopped before its data were stored. "
            "Repeat the `sigfold run` command instead."
        )
    plan = Plan(directory, job)
    if not plan.is_complete:
        note_compiling(job.procedure.method, watcher)
    return finish_run(plan, placement, agree_cost(plan, placement, watcher), watcher, no_report)


def estimate(
    expression: Source,
    samples: "Source | None" = None,
    *,
    workspace: Location | None = None,
    **options: Any,
) -> cost.Estimate:
    """Check a run in full and say what it would cost, writing nothing.

    Arguments as for `run`. With `workspace`, it counts on the workers that are remembered there.
    """
    expression, samples, out, options = unpack(expression, samples, options)
    options.pop("no_report", None)
    spec, placement = split_options(options, Workspace(workspace).settings() if workspace else None)
    job, _ = prepare(expression, samples, spec)
    with tempfile.TemporaryDirectory(prefix="sigfold-") as nowhere:
        directory = RunDirectory(out or nowhere)
        stored_twin(directory, job)
        return cost_on(Plan(directory, job), placement)
