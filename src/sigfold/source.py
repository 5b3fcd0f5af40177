"""Which code is running, by a hash of its source, so that no one has to remember a number."""

import hashlib
import os
import sys
from functools import cache
from glob import glob
from pathlib import Path

from sigfold.errors import RunError
from sigfold.version import __version__

# A feature release of any of these may draw other random numbers, or round otherwise.
_LIBRARIES = ("numpy", "scipy", "numba")
_DIGESTS: dict[str, str] = {}


def package_of(defined: type) -> str:
    return defined.__module__.partition(".")[0]


def digest(package: str) -> str:
    """Of an imported package's source, as it was when this process first asked."""
    if package not in _DIGESTS:
        _DIGESTS[package] = _digest_on_disk(package)
    return _DIGESTS[package]


@cache
def build() -> str:
    """Equal in two processes only if they compute alike."""
    from importlib.metadata import version  # Slow to import, and `predict` does without.

    releases = (f"{name} {'.'.join(version(name).split('.')[:2])}" for name in _LIBRARIES)
    return f"{__version__}+{digest('sigfold')} ({', '.join(releases)})"


def check_unchanged(package: str) -> None:
    """Modules load on first use, so an upgrade under a live process can mix old code with new."""
    _check_with(package, len(sys.modules))


@cache
def _check_with(package: str, n_modules: int) -> None:
    """Cached by the number of modules, because only an import can bring in new code."""
    if _digest_on_disk(package) != digest(package):
        raise RunError(
            f"The files of {package} have changed since this process loaded them. Restart it "
            "(the worker, the scheduler or the notebook's kernel), then resume the run."
        )


def _digest_on_disk(package: str) -> str:
    """It depends neither on where the package is installed, nor on its line ends."""
    module, total = sys.modules.get(package), hashlib.sha256()
    if folders := getattr(module, "__path__", None):
        found = [
            (top, name) for top in folders for name in glob("**/*.py", root_dir=top, recursive=True)
        ]
        named = sorted((name.replace(os.sep, "/"), Path(top, name)) for top, name in found)
    else:  # A single module; or a notebook, which has no file.
        named = [(package, Path(file))] if (file := getattr(module, "__file__", None)) else []
    for name, path in named:
        total.update(name.encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n") + b"\0")
    return total.hexdigest()[:12]


digest("sigfold")  # Now, before an upgrade can come between the import and the first question.
