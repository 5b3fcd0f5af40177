"""Which code is running, by a hash of its source, so that no one has to remember a number."""

import hashlib
import os
import sys
from functools import cache
from glob import glob
from pathlib import Path
from types import FunctionType, ModuleType

from sigfold.errors import RunError
from sigfold.version import __version__

# A feature release of any of these may draw other random numbers, or round otherwise.
_LIBRARIES = ("numpy", "scipy", "numba")
_DIGESTS: dict[str, str] = {}


def package_of(defined: object) -> str:
    """Of a module, a class or a function."""
    name = defined.__name__ if isinstance(defined, ModuleType) else defined.__module__
    return (name or "").partition(".")[0]


@cache
def packages_behind(defined: type) -> tuple[str, ...]:
    """Those of a class and its bases, and those that their modules import, beyond `build`."""
    bases = [base for base in defined.__mro__ if _is_foreign(package_of(base))]
    imported = {
        package_of(value)
        for base in bases
        for value in vars(sys.modules[base.__module__]).values()
        if isinstance(value, ModuleType | type | FunctionType)
    }
    return tuple(dict.fromkeys([*map(package_of, bases), *sorted(filter(_is_foreign, imported))]))


def _is_foreign(package: str) -> bool:
    return package not in {"", "sigfold", *_LIBRARIES, *sys.stdlib_module_names}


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
