"""Do one task: read the run's folder, compute, publish."""

import platform
from dataclasses import replace

from sigfold.arrays import Floats
from sigfold.errors import RunError
from sigfold.jobs.job import Job
from sigfold.jobs.tasks import Resample, ScanBlock, ScanFiles, StoredScored, TaskResult, task_of
from sigfold.methods.registry import check_code_unchanged, code_of
from sigfold.preprocessing.scaling import scale
from sigfold.procedure.fitting import Fitter
from sigfold.procedure.folds import FoldValues
from sigfold.procedure.procedure import Procedure
from sigfold.storage.dataset import Dataset
from sigfold.storage.dataset_files import StoredDataset
from sigfold.storage.mapped import shared
from sigfold.storage.records import DamagedFileError
from sigfold.storage.run_directory import RunDirectory


class Executor:
    """Keeps the last run's matrix in memory between tasks."""

    def __init__(self) -> None:
        self._fitter: Fitter | None = None

    def execute(self, location: str, task_id: str) -> None:
        """Safe to repeat, and to run in two places at once."""
        run = RunDirectory(location)
        job = Job.of(run)
        if not job.is_of_this_code:
            raise RunError(
                f"The worker on {platform.node()} runs {code_of(job.procedure.method)}, and the "
                f"run needs {job.code}. Install one version everywhere, and restart the workers."
            )
        if (stored := run.read_task(task_id)) is not None:
            if stored.get("stamp") == job.stamp:
                return
            run.discard_task(task_id)
        fitter, scans = self._load(run, job.procedure), ScanFiles(run, job.stamp)
        match task := task_of(task_id):
            case Resample():
                conclusion = scans.conclusion(task) if task.series != "null" else None
                fits = fitter.compute(task.series, task.fits, conclusion)
                result = TaskResult(stamp=job.stamp, fits=fits)
            case ScanBlock():
                scored = fitter.scan(task.fit.series, task.fit.start, scans.requested(task))
                result = TaskResult(stamp=job.stamp, scored=StoredScored.of(scored))
            case _:
                raise ValueError(f"{task_id!r} is not a task id")
        check_code_unchanged(job.procedure.method)
        run.publish_task(task_id, result.model_dump(mode="json"))

    def _load(self, run: RunDirectory, procedure: Procedure) -> Fitter:
        # By content, because a folder can be deleted and its name used for another job.
        if self._fitter is None or self._fitter.procedure.fingerprint != procedure.fingerprint:
            self._fitter = None  # Frees the old matrix first.
            self._fitter = Fitter(procedure, FoldValues(procedure, _scaled(run, procedure)))
        return self._fitter


def _scaled(run: RunDirectory, procedure: Procedure) -> Dataset:
    stored = StoredDataset(run.dataset)

    def read_values() -> Floats:
        whole = stored.whole()
        if whole.values_hash != procedure.values_sha256:
            raise DamagedFileError(run.dataset.location, "it is another run's data")
        return scale(procedure.preprocessing.scaling, whole.values, whole.gene_ids)

    values = shared(procedure.matrix_key, stored.outline.values.shape, read_values)
    return replace(stored.outline, values=values)
