import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sigfold.preprocessing.gene_filter import FilterLimits, GeneFilter
from sigfold.preprocessing.in_fold import FoldSteps
from sigfold.preprocessing.quantiles import normalise_to, reference_distribution


@pytest.fixture
def oracle(shared_data):
    return lambda name: pd.read_csv(shared_data / "oracles" / "batch" / f"{name}.csv", index_col=0)


def adjusted(values, batches=None, variables=None):
    steps = FoldSteps(values.T.to_numpy(), len(values), False, batches, variables)
    return steps.fit(np.ones(values.shape[1], bool)).matrix()


@pytest.mark.parametrize(
    ("cohort", "columns", "expected"),
    [
        ("bladder", ["batch"], "limma_batch"),
        ("bladder", ["batch", "array_median"], "limma_batch_covariate"),
        ("all", ["sex", "age"], "limma_sex_age"),
    ],
)
def test_linear_removal_matches_limma_but_for_each_genes_mean(oracle, cohort, columns, expected):
    variables = pd.get_dummies(
        oracle(f"{cohort}_samples")[columns], columns=columns[:1]
    ).T.to_numpy(float)
    own = adjusted(oracle(f"{cohort}_input"), variables=variables)
    theirs = oracle(f"{cohort}_{expected}").T.to_numpy()
    assert_allclose(own - own.mean(0), theirs - theirs.mean(0), atol=1e-9)


def test_removing_batches_keeps_a_covariates_whole_effect():
    rng, batch = np.random.default_rng(0), np.arange(20) % 2
    age = rng.normal(size=20) + 3 * batch
    steps = FoldSteps((2 * age + 5 * batch)[:, None], 1, False, None, 1.0 * batch[None])
    assert np.ptp(steps.fit(np.arange(20) >= 5, age[None]).matrix()[:, 0] - 2 * age) < 1e-9


def test_a_covariate_that_is_the_batch_keeps_none_of_its_effect():
    batch = 1.0 * (np.arange(20) % 2)
    steps = FoldSteps(5 * batch[:, None], 1, False, None, batch[None])
    assert np.ptp(steps.fit(np.arange(20) >= 5, batch[None]).matrix()) < 1e-9


def test_combat_matches_sva(oracle):
    batches = pd.factorize(oracle("bladder_samples")["batch"])[0]
    # sva stops iterating at a relative change of 1e-4.
    assert_allclose(
        adjusted(oracle("bladder_input"), batches), oracle("bladder_combat").T, atol=1e-4
    )


def naive_combat(X, batches):
    frame = pd.DataFrame(X)
    within = frame - frame.groupby(batches).transform("mean")
    grand, deviation = frame.mean(), np.sqrt((within**2).mean())
    adjusted = Z = (frame - grand) / deviation
    for _, z in Z.groupby(batches):
        n, mean, variance = z.count(), z.mean(), z.var()
        shape = 2 + variance.mean() ** 2 / variance.var()
        rate = variance.mean() * (shape - 1)
        for _ in range(50):
            location = (n * mean.var() * mean + variance * mean.mean()) / (
                n * mean.var() + variance
            )
            variance = (((z - location) ** 2).sum() / 2 + rate) / (n / 2 + shape - 1)
        adjusted.loc[z.index] = (z - location) / np.sqrt(variance)
    return (adjusted * deviation + grand).to_numpy()


@pytest.mark.parametrize("seed", range(3))
def test_combat_with_gaps_equals_the_papers_formulas(seed):
    rng, batches = np.random.default_rng(seed), np.arange(33) % 3
    X = rng.normal(rng.normal(size=(3, 50))[batches], rng.uniform(0.5, 2, (3, 50))[batches])
    X[rng.random(X.shape) < 0.1] = np.nan
    assert_allclose(adjusted(pd.DataFrame(X.T), batches), naive_combat(X, batches), atol=1e-5)


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("steps", ["quantile", "combat", "linear", "quantile combat linear"])
def test_steps_learn_from_training_alone_and_their_frozen_form_takes_one_sample(steps, has_gaps):
    rng, train = np.random.default_rng(0), np.arange(30) >= 6
    batches = np.array([3, 3, *np.arange(27) % 2, 2])  # One is never trained on, and one is alone.
    X = (rng.normal(size=(30, 40)) + batches[:, None]).round(1)
    X[batches == 0, 0] = 1.0
    X[rng.random(X.shape) < 0.05 * has_gaps] = np.nan
    variables = 1.0 * (batches == np.arange(4)[:, None])

    def fold_steps(values):
        return FoldSteps(
            values,
            25,
            "quantile" in steps,
            batches if "combat" in steps else None,
            variables if "linear" in steps else None,
        )

    matrix, frozen = fold_steps(X).fit(train).matrix(), fold_steps(X).fit(train).freeze([0, 7, 3])
    assert_array_equal(np.isfinite(matrix), np.isfinite(X[:, :25]))
    assert frozen == fold_steps(np.where(train[:, None], X, -3 * X)).fit(train).freeze([0, 7, 3])
    alone = np.vstack(
        [
            frozen.apply(X[[row]], [0, 7, 3], batches[[row]], variables[:, [row]])
            for row in range(30)
        ]
    )
    assert_allclose(alone, matrix[:, [0, 7, 3]], atol=1e-12)
    if steps == "quantile":
        assert_allclose(
            matrix, normalise_to(X, reference_distribution(X[train]))[:, :25], atol=1e-12
        )


def test_filters_are_judged_on_each_training_set():
    rng = np.random.default_rng(0)
    X, train = rng.normal(size=(30, 200)) * rng.uniform(0.3, 2, 200), rng.random((4, 30)) < 0.8
    X[rng.random(X.shape) < rng.uniform(0, 0.4, 200)] = np.nan
    limits = FilterLimits(max_missing=0.25, least_level=1.0, min_sd=0.8, most_variable=40)
    for rows, allowed in zip(train, GeneFilter(X, limits, [0]).allowed(train), strict=True):
        own = pd.DataFrame(X[rows]).drop(columns=0)
        passes = (own.isna().mean() <= 0.25) & ((own >= 1).mean() >= 0.1) & (own.std() >= 0.8)
        assert passes.sum() > 40
        assert np.flatnonzero(allowed).tolist() == [
            0,
            *sorted(own.std()[passes].nlargest(40).index),
        ]
