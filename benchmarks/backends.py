"""The default job on each back end, with two workers, through the command line and Python.

It needs Redis and Slurm, which `.ci/run` installs. Celery's workers are running beforehand; the
others are started by the run.
"""

import os
import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import sigfold
from benchmarks.cohorts import HEADLINE, LARGE, SMALL, Shape
from benchmarks.commands import once
from benchmarks.timing import duration, header, row, time_run
from tests import services

WORKERS = 2


def working_seconds(out: Path) -> float:
    """From the first result to the last, which leaves out the start of the workers."""
    times = [path.stat().st_mtime for path in out.glob("tasks/*.json")]
    return max(times) - min(times)


def backends(folder: Path) -> None:
    with ExitStack() as stack:
        address = services.Redis(stack, folder).address
        stack.enter_context(services.celery_worker(address, folder, WORKERS))
        stack.enter_context(mock.patch.dict(os.environ, stack.enter_context(services.slurm_node())))
        extra = {
            "local": {},
            "dask": {},
            "celery": {"address": address},
            "slurm": {"slurm": "memory=1G"},
        }
        header("Samples x genes", "Back end", "Command", "Ratio", "At work", "Ratio", "Python")
        for shape in (SMALL, HEADLINE, LARGE):
            _compare(folder, shape, extra)


def _compare(folder: Path, shape: Shape, extra: dict[str, dict[str, str]]) -> None:
    files, out, local, results = shape.files(folder), folder / "run", None, set()
    for backend, more in extra.items():
        options = {"backend": backend, "outcome": "outcome", **more}
        command, working = time_run(out, files, WORKERS, **options).seconds, working_seconds(out)
        results.add((out / "result.json").read_bytes())
        shutil.rmtree(out)
        python = once(partial(sigfold.run, *files, out=out, workers=WORKERS, **options))
        local = local or (command, working)
        cells = duration(command), f"{command / local[0]:.2f}", duration(working)
        row(shape, f"`{backend}`", *cells, f"{working / local[1]:.2f}", duration(python))
    assert len(results) == 1, "the back ends disagree"
