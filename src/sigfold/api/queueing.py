"""Putting runs in a workspace's queue, and serving it."""

import hashlib
import re
import signal
import threading
from typing import Any

from sigfold.api.monitoring import unserved_note
from sigfold.api.stages import agree_cost
from sigfold.api.watcher import Watcher
from sigfold.errors import InputError
from sigfold.jobs.job import Job
from sigfold.jobs.plan import Plan
from sigfold.jobs.prepare import prepare, register, stored_twin
from sigfold.options.placement import Placement, read_placement, split_options
from sigfold.readers.cohort import Source
from sigfold.readers.job_file import unpack
from sigfold.scheduler.server import Server
from sigfold.scheduler.slurm_job import ensure_scheduler
from sigfold.scheduler.status import status_record
from sigfold.storage.store import Location
from sigfold.storage.workspace import Request, Workspace
from sigfold.workers import slurm
from sigfold.workers.choice import worker_count


def submit(
    expression: Source,
    samples: "Source | None" = None,
    *,
    workspace: Location,
    name: str | None = None,
    priority: int = 0,
    watcher: Watcher | None = None,
    **options: Any,
) -> str:
    """Check a run in full, store it with its data, and queue it. Returns the run's location.

    Parameters
    ----------
    expression, samples, watcher, **options
        As for `run`, less `out`. The workspace remembers the back end and its settings.
    workspace : path or s3:// address
    name : str, optional
        By default it is made from the job, so that submitting a job twice queues one run.
    priority : int
        Higher goes first. Runs of equal priority share the workers.
    """
    if options.get("out") is not None or not isinstance(priority, int):
        raise InputError("submit takes `workspace` and `name` for `out`, and a whole `priority`.")
    expression, samples, _, options = unpack(expression, samples, options)
    watcher, space = watcher or Watcher(), Workspace(workspace)
    spec, placement = split_options(options, space.settings())
    named = None if name is None else space.run(name)
    if placement.backend == "slurm":
        slurm.check_settings(placement.slurm_settings)
    job, dataset = prepare(expression, samples, spec)
    for note in job.reading_notes:
        watcher.note(note)
    run = named or space.run(_default_name(job))
    stored_twin(run, job, remedy="Give --name a new name")
    plan = Plan(run, job)
    # The scheduler starts its workers for all runs, so it cannot start fewer for a large one.
    agree_cost(plan, placement.model_copy(update={"workers": worker_count(placement)}), watcher)
    _remember(space, placement, watcher)
    register(run, job, dataset)
    if run.is_finished():
        watcher.note("This run is already done.")
        return run.location
    run.withdraw_cancellation()
    if not run.lease.holder():
        run.journal.set_status(status_record("queued", plan.progress()))
    run.journal.log(f"Queued, with priority {priority}.")
    space.enqueue(Request(run.name, priority))
    if placement.backend == "slurm":
        _queue_scheduler(space, placement, watcher)
    elif note := unserved_note(space):
        watcher.note(note)
    return run.location


def serve(
    workspace: Location,
    *,
    until_empty: bool = False,
    watcher: Watcher | None = None,
    **options: Any,
) -> None:
    """Be the workspace's scheduler, as `sigfold scheduler` is. `options` say where tasks run."""
    watcher, space = watcher or Watcher(), Workspace(workspace)
    placement = read_placement(options, space.settings())
    _remember(space, placement, watcher)
    server = Server(space, placement, watcher.note)
    if placement.backend != "slurm" or threading.current_thread() is not threading.main_thread():
        return server.serve(until_empty)
    usual = signal.signal(signal.SIGUSR1, lambda *_: server.stop.set())  # The wall time is near.
    try:
        server.serve(until_empty)
    finally:
        signal.signal(signal.SIGUSR1, usual)
    if server.stop.is_set() and space.requests():
        _queue_scheduler(space, placement, watcher)


def worker(
    address: str | None = None, *, workers: int | None = None, watcher: Watcher | None = None
) -> None:
    """Do tasks for the Celery back end, in `workers` processes, until stopped."""
    placement = read_placement({"backend": "celery", "address": address, "workers": workers})
    from sigfold.workers.celery_worker import work

    work(placement.address or "", worker_count(placement), (watcher or Watcher()).note)


def _default_name(job: Job) -> str:
    outcome = "-".join(re.findall(r"[A-Za-z0-9]+", job.spec.outcome))[:40] or "run"
    digest = hashlib.sha256(f"{job.procedure.fingerprint} {job.permutations}".encode())
    return f"{outcome}-{digest.hexdigest()[:8]}"


def _remember(space: Workspace, placement: Placement, watcher: Watcher) -> None:
    settings = placement.to_remember()
    if settings != space.settings() and (holder := space.lease.holder()):
        watcher.note(f"The new back-end settings apply once the scheduler ({holder}) is restarted.")
    space.remember(settings)


def _queue_scheduler(space: Workspace, placement: Placement, watcher: Watcher) -> None:
    if job := ensure_scheduler(space, placement.slurm_settings):
        watcher.note(f"The workspace's scheduler is Slurm job {job}.")
