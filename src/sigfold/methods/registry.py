"""Methods by name. Each is imported only when it is used."""

import pkgutil
from typing import TYPE_CHECKING, Any

from sigfold import source
from sigfold.errors import InputError
from sigfold.wording import suggestion

if TYPE_CHECKING:
    from sigfold.methods.base import Method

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
    return [name for name in METHODS if name != FROM_PYTHON]


def method_named(name: str) -> "type[Method[Any]]":
    if name not in METHODS:
        raise InputError(
            f"--method: there is no method {name!r}. {suggestion(name, offered_methods())}"
        )
    return pkgutil.resolve_name(METHODS[name])


def code_of(name: str) -> str:
    """Names all the code behind this method's results. Only results of equal code are merged."""
    package = method_named(name).__module__.partition(".")[0]
    own = "" if package == "sigfold" else f", {package} {source.digest(package)}"
    return f"sigfold {source.build()}{own}"
