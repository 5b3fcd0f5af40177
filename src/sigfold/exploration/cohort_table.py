"""The sample sheet's columns by outcome, as in a paper's first table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from sigfold.arrays import Floats, Ints
from sigfold.data.columns import Columns
from sigfold.errors import InputError
from sigfold.exploration.gene_tests import moments, on_known
from sigfold.stats.association import anova_p

_FEW_NUMBERS, _MOST_LEVELS, _DRAWS = 5, 12, 9999
_HEADER = ["variable", "level", "group", "n", "share", "mean", "sd", "test", "p"]


def cohort_table(
    columns: Columns, names: Sequence[str], codes: Ints, groups: Sequence[str], seed: int
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each variable, level and group; and the columns that suit no test, such as ids."""
    rows, skipped = list[tuple[object, ...]](), []
    members = codes == np.arange(len(groups))[:, None]
    for name in names:
        labels = np.array(columns.labels(name, "explore"), object)
        levels, values = sorted(set(labels) - {""}), _numbers(columns, name)
        if values is not None and len(levels) > _FEW_NUMBERS:
            mean, sd, n = moments(np.where(members, values, np.nan))
            # For two groups, the F-test is Student's t-test.
            test = "ANOVA" if len(groups) > 2 else "Student's t"
            (p,) = on_known(anova_p, values[None], 1.0 * codes)
            rows += [
                (name, "", group, int(n[k]), np.nan, mean[k], sd[k], test, p)
                for k, group in enumerate(groups)
            ]
        elif 1 < len(levels) <= _MOST_LEVELS:
            counts = np.array([members[:, labels == level].sum(1) for level in levels])
            shares = counts / np.maximum(counts.sum(0), 1)
            test, p = fisher(counts, seed)
            rows += [
                (name, levels[row], groups[k], int(n), shares[row, k], np.nan, np.nan, test, p)
                for (row, k), n in np.ndenumerate(counts)
            ]
        else:
            skipped.append(name)
    return pd.DataFrame(rows, columns=_HEADER), skipped


def _numbers(columns: Columns, name: str) -> Floats | None:
    try:
        return columns.numbers(name, "explore")
    except InputError:  # Nobody asked for this column, so its text is no mistake.
        return None


def fisher(counts: Ints, seed: int) -> tuple[str, float]:
    """Exact for two by two. A larger table is ranked among random ones with its margins."""
    counts = counts[counts.any(1)][:, counts.any(0)]
    if min(counts.shape) < 2:
        return "", np.nan
    if counts.shape == (2, 2):
        return "Fisher", float(stats.fisher_exact(counts).pvalue)
    method = stats.MonteCarloMethod(n_resamples=_DRAWS, rng=np.random.RandomState(seed))
    return "Fisher, Monte Carlo", stats.fisher_exact(counts, method=method).pvalue.item()
