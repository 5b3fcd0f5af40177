"""Dask workers in Slurm jobs.

dask-jobqueue writes the script. We follow the jobs in `squeue` ourselves, because it does not
replace one that ends before connecting, or one that holds several workers.
"""

import math
import shlex
import socket
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import replace

from dask_jobqueue.slurm import SLURMJob
from distributed.utils import get_ip_interface

from sigfold.errors import InputError
from sigfold.options.placement import Slurm
from sigfold.workers import slurm
from sigfold.workers.backend import Survey
from sigfold.workers.dask_cluster import LOOPBACK, WORKER_OPTIONS, OwnCluster

_SECONDS_BETWEEN_LOOKS = 10  # Slurm's controller is shared by a whole site.


class SlurmBackend(OwnCluster):
    def __init__(self, workers: int, settings: Slurm, location: str) -> None:
        slurm.check_settings(settings)
        self._settings, self._logs = settings, slurm.log_folder(location)
        self._name = f"sigfold-worker-{uuid.uuid4().hex[:8]}"
        self._jobs, self._next_look = 0, time.monotonic()
        advice = f"See `squeue --name {self._name}`, and the jobs' output in {self._logs}."
        super().__init__(_host(settings), math.ceil(workers / settings.cores), advice)

    def survey(self) -> Survey:
        try:
            return super().survey()
        except slurm.RefusedError as error:  # A limit on jobs, say, which may pass.
            self._unanswered -= 1
            self._jobs = self._launches  # So that we ask again only after the next look.
            survey = super().survey()
            return replace(survey, advice=f"{error} {survey.advice}")

    def _launch(self) -> None:
        settings = self._settings
        job = SLURMJob(
            self._address,
            name="$SLURM_JOB_ID",
            cores=settings.cores,
            processes=settings.cores,
            memory=settings.memory,
            python=shlex.quote(sys.executable),
            death_timeout=60,
            worker_extra_args=WORKER_OPTIONS + ([] if settings.interface else ["--host", LOOPBACK]),
        )
        slurm.submit(job.job_script(), self._name, settings, self._logs, self._environment)
        self._jobs += 1

    def _count_launched(self) -> int:
        if time.monotonic() >= self._next_look:
            with suppress(slurm.RefusedError):  # Jobs outlive a restart of the controller.
                self._jobs = len(slurm.live_jobs(self._name))
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        return self._jobs

    def _stop_workers(self) -> None:
        with suppress(slurm.RefusedError):  # Workers also end when their scheduler does.
            slurm.cancel(self._name)


def _host(settings: Slurm) -> str:
    try:
        if settings.interface == "auto":
            return socket.gethostbyname(socket.gethostname())
        return get_ip_interface(settings.interface) if settings.interface else LOOPBACK
    except (OSError, ValueError) as error:
        raise InputError(f"--slurm interface={settings.interface}: {error}") from error
