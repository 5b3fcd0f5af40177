"""Methods by name: sigfold's own, and those of other packages. Each is imported when it is used."""

import pkgutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from sigfold import source
from sigfold.errors import InputError
from sigfold.wording import listing, suggestion

if TYPE_CHECKING:
    from sigfold.methods.base import Method

ENTRY_POINT_GROUP = "sigfold.methods"
FROM_PYTHON = "estimator"  # Only Python can pass one.
METHODS = {
    "greedy": "sigfold.methods.greedy.method:Greedy",
    "forward": "sigfold.methods.forward.method:Forward",
    "two-stage": "sigfold.methods.forward.two_stage:TwoStage",
    "ratioscore": "sigfold.methods.pairs.ratioscore:Ratioscore",
    "ratio-svm": "sigfold.methods.pairs.ratio_svm:RatioSvm",
    "profile": "sigfold.methods.profile.method:Profile",
    "svm": "sigfold.methods.svm:Svm",
    "top-genes": "sigfold.methods.linear.baselines:TopGenes",
    "elastic-net": "sigfold.methods.linear.elastic_net:ElasticNet",
    "ktsp": "sigfold.methods.pairs.ktsp:TopScoringPairs",
    "random": "sigfold.methods.linear.baselines:RandomGenes",
    FROM_PYTHON: "sigfold.methods.external:External",
}


def offered_methods() -> list[str]:
    return [name for name in {**METHODS, **_installed()} if name != FROM_PYTHON]


def is_method(name: str) -> bool:
    return name in METHODS or name in _installed()


def methods_that(suits: Callable[["type[Method[Any]]"], bool]) -> list[str]:
    """For a message's advice, which a package that fails to load must not spoil."""
    names = []
    for name in offered_methods():
        with suppress(InputError):
            if suits(method_named(name)):
                names.append(name)
    return names


def method_named(name: str) -> "type[Method[Any]]":
    return pkgutil.resolve_name(METHODS[name]) if name in METHODS else _from_a_package(name)


@cache
def _from_a_package(name: str) -> "type[Method[Any]]":
    from sigfold.methods.base import Method

    targets = _installed().get(name, [])
    if not targets:
        raise InputError(
            f"There is no method {name!r}. {suggestion(name, offered_methods())} One "
            "from another package must be installed wherever it is used."
        )
    if len(targets) > 1:
        raise InputError(
            f"The method {name!r} is offered by {listing(targets)}. Uninstall all but one of them."
        )
    try:
        method = pkgutil.resolve_name(targets[0])
    except Exception as error:  # It is another package's code, and may raise anything.
        raise InputError(
            f"The method {name!r} cannot be loaded from {targets[0]} ({error!r}). Repair or "
            "upgrade its package."
        ) from error
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise InputError(f"The method {name!r} is {targets[0]}, which is no subclass of Method.")
    for package in source.packages_behind(method):
        source.digest(package)  # Now, before an upgrade can change its files.
    return method


def _installed() -> dict[str, list[str]]:
    """Each name's targets, as `module:Class`."""
    from importlib.metadata import entry_points  # Slow, and sigfold's own methods do without.

    found = sorted(
        {(each.name.lower(), each.value) for each in entry_points(group=ENTRY_POINT_GROUP)}
    )
    return {name: [target for other, target in found if other == name] for name, _ in found}


def code_of(name: str) -> str:
    """Names all the code behind this method's results. Only results of equal code are merged."""
    others = (
        f"{each} {source.digest(each)}" for each in source.packages_behind(method_named(name))
    )
    return ", ".join([f"sigfold {source.build()}", *others])


def check_code_unchanged(name: str) -> None:
    """Before a result of this method is stored under `code_of` it."""
    for package in ("sigfold", *source.packages_behind(method_named(name))):
        source.check_unchanged(package)
