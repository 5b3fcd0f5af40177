"""Each gene against the outcome. Values are (n_genes, n_samples), on a log2 scale.

A gene is tested on the samples that have it; one that cannot be tested gets NaN.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats import ttest_ind_from_stats

from sigfold.arrays import Floats, in_blocks, known_mean, ratio, varies
from sigfold.stats.association import anova_p, benjamini_hochberg, bonferroni, pearson_p, spearman_p
from sigfold.stats.cox import RiskSets


def moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's mean, standard deviation and number of values."""
    n = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
    mean = known_mean(values, 1)
    variance = ratio(np.nansum((values - mean[:, None]) ** 2, axis=1), np.maximum(n - 1, 0))
    return mean, np.sqrt(variance), n


def against_control(
    genes: list[str], values: Floats, codes: Floats, classes: Sequence[str], control: int
) -> pd.DataFrame:
    """A row for each gene and class. t-tests are corrected within a class; ANOVA is over all."""
    anova, tables = _corrected("anova", on_known(anova_p, values, codes)), []
    base = moments(values[:, codes == control])
    for k in (k for k in range(len(classes)) if k != control):
        own = moments(values[:, codes == k])
        change, tests = own[0] - base[0], dict[str, Floats]()
        # Rounding gives a constant gene a tiny spread, and with it any t at all.
        has_spread = np.fmax(own[1], base[1]) > 1e-10
        with np.errstate(all="ignore"):
            for name in ("student", "welch"):
                found = ttest_ind_from_stats(*own, *base, equal_var=name == "student")
                t, p = np.where(has_spread, found, np.nan)
                tests |= {f"{name}_t": t, **_corrected(name, p)}
            columns = {
                "mean": own[0],
                "control_mean": base[0],
                "log2_fold_change": change,
                "fold_change": 2**change,
            }
        tables.append(
            pd.DataFrame({"gene": genes, "group": classes[k], **columns, **tests, **anova})
        )
    return pd.concat(tables, ignore_index=True)


def against_number(genes: list[str], values: Floats, y: Floats) -> pd.DataFrame:
    def correlation(rows: Floats, own: Floats) -> Floats:
        rows, own = rows - rows.mean(1, keepdims=True), own - own.mean()
        return ratio(rows @ own, np.sqrt((rows**2).sum(1) * (own @ own)))

    return pd.DataFrame(
        {
            "gene": genes,
            "correlation": on_known(correlation, values, y),
            **_corrected("pearson", on_known(pearson_p, values, y)),
            **_corrected("spearman", on_known(spearman_p, values, y)),
        }
    )


def against_time(genes: list[str], values: Floats, time: Floats, event: Floats) -> pd.DataFrame:
    """Cox's score test with Breslow's ties, and the one-step estimate that goes with it."""
    risk_sets = RiskSets.of(time[None], event[None], np.ones((1, time.size), bool))

    def tested(some: slice) -> Floats:
        centred = values[some] - known_mean(values[some], 1)[:, None]
        return np.vstack(risk_sets.score_test(centred[None])).T

    score, information = in_blocks(tested, *values.shape).T
    slope = score / np.where(information > 1e-12, information, np.nan)
    return pd.DataFrame(
        {"gene": genes, "log_hazard_ratio": slope, **_corrected("cox", chdtrc(1, score * slope))}
    )


def on_known(test: Callable[[Floats, Floats], Floats], values: Floats, y: Floats) -> Floats:
    """A test that takes no gaps: on all whole genes at once, then on the others one by one."""
    known, found = ~np.isnan(values), np.full(len(values), np.nan)
    is_varying = varies(values.T)
    if (is_whole := is_varying & known.all(1)).any():
        found[is_whole] = test(values[is_whole], y)
    for gene in np.flatnonzero(is_varying & ~is_whole & (known.sum(1) > 2)):
        if np.ptp(own := y[known[gene]]):
            found[gene] = test(values[gene, known[gene]][None], own)[0]
    return found


def _corrected(name: str, p: Floats) -> dict[str, Floats]:
    return {
        f"{name}_p": p,
        f"{name}_bonferroni": bonferroni(p),
        f"{name}_bh": benjamini_hochberg(p),
    }
