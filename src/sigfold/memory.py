"""How much memory there is, and the refusal of work that needs more."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from sigfold.errors import InputError
from sigfold.wording import size

_START_UP_BYTES = 300 << 20
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def machine_limit() -> int:
    """For all our processes together: the machine's memory, or a container's or Slurm job's."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files():
        with suppress(OSError, ValueError):  # There is no such file, or it says "max".
            limits.append(int(path.read_text()))
    return min(limits)


def process_limit() -> int:
    """For one process, which `ulimit` may hold to less."""
    kinds = (psutil.RLIMIT_AS, psutil.RLIMIT_DATA) if psutil.LINUX else ()
    limits = [psutil.Process().rlimit(kind)[0] for kind in kinds]
    return min(limit for limit in [*limits, machine_limit()] if limit > 0)


def check_fits(what: str, n_bytes: int, limit: int, remedy: str) -> None:
    if n_bytes > limit:
        raise InputError(
            f"{what} needs about {size(n_bytes)} of memory, and there is {size(limit)}. {remedy}"
        )


def check_room_for(source: object, n_values: int) -> None:
    """Before a matrix is read."""
    remedy = "Use a larger machine, or a file with fewer samples or genes."
    check_fits(f"Reading {source}", _START_UP_BYTES + 10 * n_values, process_limit(), remedy)


def _limit_files() -> list[Path]:
    """Those of our control groups and of all above them, in versions 2 and 1."""
    names = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}
    files = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller in names:
            folder, name = names[controller]
            own = PurePosixPath(group.lstrip("/"))
            files += [_CGROUPS / folder / each / name for each in (own, *own.parents)]
    return files
