"""Slurm's commands. Users' text reaches them as arguments, never through a shell."""

import os
import platform
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from sigfold.errors import InputError, RunError
from sigfold.options.placement import Slurm

_TIMEOUT_SECONDS = 30


class RefusedError(RunError):
    """A Slurm command failed, or gave no answer."""


def log_folder(location: str) -> Path:
    """Slurm writes only to files, so a run in S3 has its jobs' output in the working directory."""
    return Path.cwd() if location.startswith("s3:") else Path(location, "slurm")


def submit(
    script: str,
    name: str,
    settings: Slurm,
    logs: Path,
    environment: Mapping[str, str] | None = None,
    extra: Iterable[str] = (),
) -> str:
    """Returns the job's id."""
    logs.mkdir(parents=True, exist_ok=True)
    options = [f"--chdir={logs}", "--output=%x-%j.log", f"--job-name={name}", "--export=ALL"]
    words = ["sbatch", "--parsable", *_request(settings), *options, *extra]
    return _call(words, script, environment).strip().partition(";")[0]


def check_settings(settings: Slurm) -> None:
    """Ask Slurm whether it would take such a job, and whether its nodes could reach us."""
    try:
        _call(["sbatch", "--test-only", *_request(settings)], "#!/bin/sh\n")
        partition = [f"--partition={settings.partition}"] if settings.partition else []
        hosts = _call(["sinfo", "--noheader", "--format=%n", *partition]).split()
    except RefusedError as error:
        raise InputError(f"{error} Check the --slurm settings against `sinfo`.") from error
    others = {host.partition(".")[0] for host in hosts} - {platform.node().partition(".")[0]}
    if others - {"localhost"} and not settings.interface:
        raise InputError(
            "Workers on other nodes must reach the scheduler, which listens on loopback unless "
            "told otherwise. Add --slurm interface=auto for the address of its host name, or name "
            "a network, as in --slurm interface=ib0."
        )


def live_jobs(name: str) -> set[str]:
    """The ids of this user's jobs of that name that are waiting or running."""
    states = "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED"
    words = ["squeue", "--noheader", "--format=%i", f"--user={os.getuid()}", f"--name={name}"]
    return set(_call([*words, states]).split())


def cancel(name: str) -> None:
    _call(["scancel", f"--user={os.getuid()}", f"--name={name}"])


def _request(settings: Slurm) -> list[str]:
    options = {
        "partition": settings.partition,
        "account": settings.account,
        "qos": settings.qos,
        "time": settings.walltime,
        "mem": settings.memory.upper().removesuffix("B"),
        "cpus-per-task": settings.cores,
    }
    return [f"--{key}={value}" for key, value in options.items() if value]


def _call(words: list[str], script: str = "", environment: Mapping[str, str] | None = None) -> str:
    try:
        ended = subprocess.run(
            words,
            input=script,
            env=environment,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise InputError(
            f"There is no {words[0]} on this machine. Use a login node, or another --backend."
        ) from None
    except subprocess.TimeoutExpired:
        raise RefusedError(f"{words[0]} gave no answer in {_TIMEOUT_SECONDS} seconds.") from None
    if ended.returncode:
        raise RefusedError(f"Slurm refused: {' '.join(ended.stderr.split()).rstrip('.')}.")
    return ended.stdout
