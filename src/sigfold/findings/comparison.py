"""Several methods' runs on the same folds, side by side."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sigfold.arrays import Floats
from sigfold.findings.out_of_fold import OutOfFold
from sigfold.findings.types import (
    ComparedMethod,
    ComparisonResult,
    RunFindings,
    RunResult,
    StoredTest,
)
from sigfold.findings.verdict import SIGNIFICANCE, verdict_of
from sigfold.model.locked import Verdict
from sigfold.stats.intervals import UNKNOWN, Estimate
from sigfold.validation.inference import at_least_as_good, p_value
from sigfold.validation.metrics import METRICS
from sigfold.wording import p_text

FLOOR = "random"
_SHARED = {"n_samples", "n_genes", "outcome", "outcome_kind", "classes", "positive", "validation"}


def compare_runs(
    runs: Mapping[str, RunFindings], out_of_fold: Mapping[str, OutOfFold]
) -> ComparisonResult:
    """By the statistic of their permutation tests, which is the same for all."""
    results = {name: run.result for name, run in runs.items()}
    metric = next(iter(results.values())).validation.statistic
    sign = 1 if METRICS[metric].higher_is_better else -1
    contenders = [name for name in runs if name != FLOOR] or list(runs)
    best = max(contenders, key=lambda name: sign * results[name].nested[metric].estimate)
    tests = {name: test for name in contenders if (test := results[name].permutation)}
    # The runs share their permutations, so each one's best is what picking a winner gets by chance.
    null = np.array([sign * runs[name].tables["null_distribution"][metric] for name in tests])
    corrected = {name: _against(null.max(0), sign, test) for name, test in tests.items()}

    def gain(name: str, other: str) -> Estimate:
        if name == other or other not in runs:
            return UNKNOWN
        return out_of_fold[name].gain_over(out_of_fold[other], metric)

    methods = {
        name: ComparedMethod(
            method=name,
            n_genes=len(result.panel),
            nested=result.nested,
            difference_from_best=gain(name, best),
            gain_over_random=gain(name, FLOOR),
            p_value=tests[name].p_value if name in tests else None,
            p_value_allowing_for_choice=corrected[name].p_value if name in tests else None,
        )
        for name, result in results.items()
    }
    return ComparisonResult(
        verdict=_verdict(results[best], corrected.get(best)),
        **results[best].model_dump(include=_SHARED),
        metric=metric,
        best=best,
        permutation=corrected.get(best),
        methods=methods,
    )


def _verdict(best: RunResult, test: StoredTest | None) -> Verdict:
    """That of the best method's run, unless allowing for the choice of method overturns it."""
    own = verdict_of(best)
    if test is None:
        return Verdict(status="untested", text="Not tested, for want of permutations.")
    allowing = f"allowing for the choice of method (p = {p_text(test.p_value)})"
    if own.status in ("signal", "confounded") and test.p_value > SIGNIFICANCE:
        text = f"Inconclusive. The best method beats chance, but not after {allowing}."
        return Verdict(status="inconclusive", text=text)
    if own.status == "signal":
        return Verdict(status="signal", text=f"Evidence of signal, {allowing}.")
    return own


def comparison_table(result: ComparisonResult) -> pd.DataFrame:
    return pd.DataFrame([method.row() for method in result.methods.values()])


def _against(best_by_chance: Floats, sign: int, test: StoredTest) -> StoredTest:
    observed = np.nan if test.observed is None else sign * test.observed
    n, hits = best_by_chance.size, int(at_least_as_good(observed, best_by_chance, True).sum())
    return StoredTest(
        statistic=test.statistic, n=n, at_least_as_good=hits, p_value=p_value(hits, n)
    )
