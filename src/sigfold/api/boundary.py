"""What every public function does on its way out. It imports nothing slow."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from sigfold.errors import SigfoldError

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def public(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Its errors name keywords, where the command's name --options."""

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        try:
            return function(*arguments, **keywords)
        except SigfoldError as error:
            from sigfold.options.keywords import in_keywords

            error.args = (in_keywords(error.text),)
            raise

    return call
