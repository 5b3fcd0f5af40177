"""The tests by which a gene becomes a candidate for a forward search."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.stats.association import anova_p, kendall_p, pearson_p, spearman_p
from sigfold.validation.outcome import Bands, Outcome

FilterName = Literal["all", "anova", "pearson", "spearman", "kendall"]

_TESTS: dict[str, tuple[Callable[[Floats, Floats], Floats], float]] = {
    "anova": (anova_p, 0.01),
    "pearson": (pearson_p, 0.05),
    "spearman": (spearman_p, 0.05),
    "kendall": (kendall_p, 0.05),
}


def passes(name: FilterName, values: Floats, outcome: Outcome) -> Bools:
    """At Gurevich's levels. Where the classes are bands, correlations are with the time."""
    if name == "all" or not len(values):
        return np.ones(len(values), bool)
    test, level = _TESTS[name]
    y = outcome.time if isinstance(outcome, Bands) and name != "anova" else outcome.values
    return test(values, y) < level
