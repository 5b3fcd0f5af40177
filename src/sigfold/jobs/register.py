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
        options, fields = _changed_options(stored, job), _changed_fields(stored, job)
        changes = options + [_DATA[key] for key in fields if key in _DATA]
        # Other code may settle the same options on the same data otherwise.
        if changes or stored.code == job.code:
            raise InputError(
                f"{run.location} holds a different run, and is never overwritten. "
                f"What changed: {'; '.join(changes or [f'the {key}' for key in fields])}. "
                + remedy
                + ("." if run.is_finished() else ", or finish the old run with `sigfold resume`.")
            )
    if is_finished_by_other_code(run, stored) and (change := _changed_test(stored, job)):
        raise InputError(
            f"{run.location} was finished by other code ({stored.code}), whose results cannot be "
            f"merged with new ones, so it stays as it is. What changed: {change}. {remedy}."
        )
    return stored


def is_finished_by_other_code(run: RunDirectory, stored: Job) -> bool:
    """Such a run is read, and never written to."""
    return not stored.is_of_this_code and run.is_finished()


def register(run: RunDirectory, job: Job, dataset: Dataset) -> None:
    """A new number of permutations keeps the results so far."""
    run.claim(job.record())
    stored = stored_twin(run, job) or job
    if is_finished_by_other_code(run, stored):
        return
    if not is_complete(run.dataset):
        write_dataset(run.dataset, dataset)
    if _request(stored) != _request(job):
        # Only the holder of the run's lease may hand it over to this code.
        kept = {"created": stored.created, "code": stored.code}
        run.revise_job(job.model_copy(update=kept).record())


def _request(job: Job) -> object:
    """What shapes the findings."""
    test = job.permutations, job.spec.early_stop
    return job.procedure.fingerprint, test, job.spec.outcome, job.left_out, job.notes


def _changed_options(stored: Job, job: Job) -> list[str]:
    old, new = stored.spec.model_dump(exclude={"permutations"}), job.spec.model_dump()
    return [_change(key, old[key], new[key]) for key in old if old[key] != new[key]]


def _changed_fields(stored: Job, job: Job) -> list[str]:
    old, new = stored.procedure.model_dump(mode="json"), job.procedure.model_dump(mode="json")
    return [key for key in old if old[key] != new[key]]


def _changed_test(stored: Job, job: Job) -> str:
    both = {
        "permutations": (stored.permutations, job.permutations),
        "early_stop": (stored.spec.early_stop, job.spec.early_stop),
    }
    return "; ".join(_change(key, old, new) for key, (old, new) in both.items() if old != new)


def _change(option: str, old: object, new: object) -> str:
    return f"--{option.replace('_', '-')} was {_shown(old)} and is now {_shown(new)}"


def _shown(value: object) -> str:
    if isinstance(value, dict):
        value = tuple(f"{key}={setting}" for key, setting in value.items())
    if isinstance(value, tuple):
        value = ",".join(value) or None
    return "not given" if value is None else str(value)
