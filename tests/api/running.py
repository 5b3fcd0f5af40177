"""A quick run of a simulated cohort."""

from dataclasses import replace

import numpy as np

import sigfold


def run(cohort, **options):
    return sigfold.run(
        cohort.expression,
        cohort.samples,
        **{"outcome": "outcome", "permutations": 0, "learning_curve": 0} | options,
    )


def repeated(cohort, times, spread):
    rows = np.repeat(np.arange(len(cohort.samples)), times)
    ids = [f"{cohort.samples.index[row]}-{k % times}" for k, row in enumerate(rows)]
    noise = np.random.default_rng(0).normal(0, spread, (rows.size, cohort.expression.shape[1]))
    samples = cohort.samples.iloc[rows].reset_index(names="person").set_axis(ids)
    return replace(
        cohort, expression=cohort.expression.iloc[rows].set_axis(ids) + noise, samples=samples
    )


def auc(result):
    return result.nested["auc"]["estimate"]
