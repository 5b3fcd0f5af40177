"""What the benchmarks share: timing a call or a process, and printing a table."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

SIGFOLD = sys.executable, "-m", "sigfold"
_LONG_ENOUGH_SECONDS = 1.0


def median_seconds(call: Callable[[], object], times: int = 9) -> float:
    """On one thread. A slow call is timed less often; of a quick one, the first does not count."""
    seconds: list[float] = []
    with threadpool_limits(1):
        while len(seconds) <= times and sum(seconds) < _LONG_ENOUGH_SECONDS:
            start = time.perf_counter()
            call()
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:] or seconds)


@dataclass(frozen=True, order=True)
class Measured:
    seconds: float
    peak_megabytes: float  # Of the largest process.


def measure(*words: object, cores: int | None = None, **variables: object) -> Measured:
    """A whole process, on so many cores, with these environment variables."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = [sys.executable, "-c", _MEASURE, "taskset", "-c", allowed, *map(str, words)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout
    seconds, kilobytes = map(float, printed.split())
    return Measured(seconds, kilobytes / 1024)


# A child inherits its parent's peak, so a small process has to stand between us and the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
run = subprocess.run(sys.argv[1:], capture_output=True, text=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(run.stderr if run.returncode else 0)
"""


def as_words(options: Mapping[str, object]) -> list[object]:
    flags = {f"--{key.replace('_', '-')}": value for key, value in options.items()}
    return [word for pair in flags.items() for word in pair if word is not True]


def time_run(out: Path, inputs: Iterable[object], workers: int = 1, **options: object) -> Measured:
    """A fresh `sigfold run`, start-up included, held to as many cores as it has workers."""
    shutil.rmtree(out, ignore_errors=True)
    words = as_words({"outcome": "outcome", "out": out, "workers": workers, **options})
    return measure(*SIGFOLD, "run", *inputs, *words, cores=workers)


def header(*names: object) -> None:
    print(flush=True)
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def figure(number: float) -> str:
    """Two digits, which is all that a timing is good for; three from 100."""
    return f"{float(f'{number:.3g}'):,.0f}" if number >= 9.95 else f"{number:#.2g}"


def duration(seconds: float) -> str:
    for unit, length in (("s", 1), ("ms", 1e-3)):
        if seconds >= length / 10:
            return f"{figure(seconds / length)} {unit}"
    return f"{figure(seconds * 1e6)} µs"
