"""Several methods' runs on the same folds, side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sigfold.findings.out_of_fold import interval_columns
from sigfold.stats.intervals import Interval
from sigfold.storage.records import Record, rounded
from sigfold.storage.run_directory import Findings
from sigfold.validation.inference import at_least_as_good, fold_interval, p_value
from sigfold.validation.metrics import METRICS

FLOOR = "random"
_SHARED = ("n_samples", "n_genes", "outcome", "outcome_kind", "classes", "positive", "validation")


def compare(runs: Mapping[str, Findings], metric: str) -> tuple[Record, pd.DataFrame]:
    """`metric` is the statistic of all their permutation tests."""
    sign = 1 if METRICS[metric].higher_is_better else -1
    contenders = [name for name in runs if name != FLOOR] or list(runs)
    best = max(contenders, key=lambda name: sign * runs[name].result["nested"][metric]["estimate"])
    tests = {
        name: runs[name].result["permutation"]
        for name in contenders
        if runs[name].result["permutation"]
    }
    # The runs share their permutations, so each one's best is what picking a winner gets by chance.
    null = np.array([sign * runs[name].tables["null_distribution"][metric] for name in tests])

    rows, corrected = [], {}
    for name, run in runs.items():
        row: Record = {"method": name, "n_genes": len(run.result["panel"])}
        for each, interval in run.result["nested"].items():
            row |= interval_columns(each, Interval(**interval))
        from_best = None if name == best else _difference(run, runs[best], metric)
        gain = _difference(run, runs[FLOOR], metric) if FLOOR in runs and name != FLOOR else None
        row |= interval_columns("difference_from_best", from_best)
        row |= interval_columns("gain_over_random", gain)
        if name in tests:
            hits = int(at_least_as_good(sign * tests[name]["observed"], null.max(0), True).sum())
            corrected[name] = {
                "statistic": metric,
                "n": null.shape[1],
                "at_least_as_good": hits,
                "p_value": p_value(hits, null.shape[1]),
            }
            row |= {
                "p_value": tests[name]["p_value"],
                "p_value_allowing_for_choice": corrected[name]["p_value"],
            }
        rows.append(row)
    result = {
        **{key: runs[best].result[key] for key in _SHARED},
        "metric": metric,
        "best": best,
        "permutation": corrected.get(best),
        "methods": {row["method"]: rounded(row) for row in rows},
    }
    return result, pd.DataFrame(rows)


def _difference(run: Findings, other: Findings, metric: str) -> Interval:
    own, theirs = (
        each.tables["folds"].query("metric == @metric", local_dict={"metric": metric})
        for each in (run, other)
    )
    weights, validation = own["weight"].to_numpy(), run.result["validation"]
    gaps = np.nan_to_num(own["value"].to_numpy() - theirs["value"].to_numpy())
    return fold_interval(
        (gaps * weights, weights), validation["repeats"], validation["test_to_train"]
    )
