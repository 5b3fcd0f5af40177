"""Put a job in its folder, or recognise it there."""

from sigfold.errors import InputError
from sigfold.jobs.job import Job
from sigfold.storage.dataset import Dataset
from sigfold.storage.dataset_files import is_complete, write_dataset
from sigfold.storage.run_directory import RunDirectory

_DATA = {
    "values_sha256": "the expression values, or which samples and genes are analysed",
    "sheet_sha256": "the sample sheet's variables",
    "target": "the samples' outcomes",
}


def stored_twin(run: RunDirectory, job: Job, remedy: str = "Give --out a new folder") -> Job | None:
    """The same job if the folder holds it, or None if the folder is free. All else is refused."""
    record = run.existing_job()
    if record is None:
        return None
    stored = Job.of(run, record)
    if stored.procedure.fingerprint != job.procedure.fingerprint:
        raise InputError(
            f"{run.location} holds a different run, and is never overwritten. "
            f"What changed: {'; '.join(_changes(stored, job))}. "
            + remedy
            + ("." if run.is_finished() else ", or finish the old run with `sigfold resume`.")
        )
    return stored


def register(run: RunDirectory, job: Job, dataset: Dataset) -> Job:
    """Returns the job as stored. A new number of permutations keeps the results so far."""
    run.claim(job.record())
    stored = stored_twin(run, job) or job
    if not is_complete(run.dataset):
        write_dataset(run.dataset, dataset)
    if _request(stored) == _request(job):
        return stored
    revised = job.model_copy(update={"created": stored.created})
    run.revise_job(revised.record())
    return revised


def _request(job: Job) -> object:
    """What shapes the findings, beside the procedure."""
    return job.permutations, job.spec.early_stop, job.spec.outcome, job.left_out, job.notes


def _changes(stored: Job, job: Job) -> list[str]:
    old, new = stored.spec.model_dump(exclude={"permutations"}), job.spec.model_dump()
    options = [
        f"--{key.replace('_', '-')} was {_shown(old[key])} and is now {_shown(new[key])}"
        for key in old
        if old[key] != new[key]
    ]
    old, new = stored.procedure.model_dump(), job.procedure.model_dump()
    changed = [key for key in old if old[key] != new[key]]
    data = [_DATA[key] for key in changed if key in _DATA]
    return options + data or [f"the {key}" for key in changed]


def _shown(value: object) -> str:
    if isinstance(value, dict):
        value = tuple(f"{key}={setting}" for key, setting in value.items())
    if isinstance(value, tuple):
        value = ",".join(value) or None
    return "not given" if value is None else str(value)
