from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigfold
from sigfold.data.columns import Columns
from sigfold.options.spec import Spec
from sigfold.preprocessing.gene_filter import FilterLimits, GeneFilter
from sigfold.preprocessing.step import Step
from sigfold.preprocessing.steps import STEPS, FrozenStep, Pipeline, Scaled
from sigfold.stats.quantiles import normalise_to, reference_distribution
from sigfold.storage.dataset import Dataset

COMBAT = {"batch": "batch", "batch_method": "combat"}


@pytest.fixture
def oracle(shared_data):
    return lambda name: pd.read_csv(shared_data / "oracles" / "batch" / f"{name}.csv", index_col=0)


def columns_of(n_samples, **sheet):
    ids, cells = [f"S{k}" for k in range(n_samples)], {k: [*map(str, v)] for k, v in sheet.items()}
    return Columns(Dataset(np.empty((n_samples, 0)), ids, [], cells, "log"))


def pipeline(X, sheet, n_candidates=None, **options):
    spec, columns = Spec(outcome="", **options), columns_of(len(X), **sheet)
    steps = [each.settled(spec, columns) for each in STEPS if each.is_wanted(spec, "log")]
    return Pipeline(steps, Scaled(X), n_candidates or X.shape[1], columns)


def adjusted(by_gene, sheet, **options):
    X = by_gene.T.to_numpy()
    return pipeline(X, sheet, **options).fit(np.ones(len(X), bool)).matrix()


@pytest.mark.parametrize(
    ("cohort", "columns", "expected"),
    [
        ("bladder", ["batch"], "limma_batch"),
        ("bladder", ["batch", "array_median"], "limma_batch_covariate"),
        ("all", ["sex", "age"], "limma_sex_age"),
    ],
)
def test_linear_removal_matches_limma_but_for_each_genes_mean(oracle, cohort, columns, expected):
    sheet = oracle(f"{cohort}_samples")
    with mock.patch("sigfold.data.columns.bends_of", return_value=[]):  # limma fits straight lines.
        own = adjusted(oracle(f"{cohort}_input"), sheet, batch=columns[:1], adjust=columns[1:])
    theirs = oracle(f"{cohort}_{expected}").T.to_numpy()
    assert_allclose(own - own.mean(0), theirs - theirs.mean(0), atol=1e-9)


def test_removing_batches_keeps_a_covariates_whole_effect():
    rng, batch = np.random.default_rng(0), np.arange(20) % 2
    age = rng.normal(size=20) + 3 * batch
    steps = pipeline((2 * age + 5 * batch)[:, None], {"batch": batch}, batch="batch")
    assert np.ptp(steps.fit(np.arange(20) >= 5, age[None]).matrix()[:, 0] - 2 * age) < 1e-9


def test_a_covariate_that_is_the_batch_keeps_none_of_its_effect():
    batch = 1.0 * (np.arange(20) % 2)
    steps = pipeline(5 * batch[:, None], {"batch": batch}, batch="batch")
    assert np.ptp(steps.fit(np.arange(20) >= 5, batch[None]).matrix()) < 1e-9


def test_combat_matches_sva(oracle):
    own = adjusted(oracle("bladder_input"), oracle("bladder_samples"), **COMBAT)
    # sva stops iterating at a relative change of 1e-4.
    assert_allclose(own, oracle("bladder_combat").T, atol=1e-4)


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
    assert_allclose(
        adjusted(pd.DataFrame(X.T), {"batch": batches}, **COMBAT),
        naive_combat(X, batches),
        atol=1e-5,
    )


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"normalize": "quantile"},
        COMBAT,
        {"batch": "batch"},
        COMBAT | {"normalize": "quantile", "adjust": "age"},
    ],
    ids=str,
)
def test_steps_learn_from_training_alone_and_their_frozen_form_takes_one_sample(options, has_gaps):
    rng, train, genes = np.random.default_rng(0), np.arange(30) >= 6, [0, 7, 3]
    batches = np.array([3, 3, *np.arange(27) % 2, 2])  # One is never trained on, and one is alone.
    X = (rng.normal(size=(30, 40)) + batches[:, None]).round(1)
    X[batches == 0, 0] = 1.0
    X[rng.random(X.shape) < 0.05 * has_gaps] = np.nan
    if has_gaps and options != {"normalize": "quantile"}:
        X[:, 5] = np.where(np.arange(30) % 9, 0.5, np.nan)  # Constant, until held-out ones change.
    sheet = {"batch": batches, "age": rng.normal(size=30)}
    fitted, with_other_held_out = (
        pipeline(values, sheet, 25, **options).fit(train)
        for values in (X, np.where(train[:, None], X, -3 * X))
    )
    matrix, frozen = fitted.matrix(), fitted.freeze(genes)
    assert_array_equal(np.delete(np.isnan(matrix) ^ np.isnan(X[:, :25]), 5, axis=1), False)
    assert frozen == with_other_held_out.freeze(genes)

    panel_first = [*genes, *sorted(set(range(40)) - set(genes))]
    for row in range(30):
        alone = X[row, panel_first][:, None]
        columns = columns_of(1, **{name: cells[[row]] for name, cells in sheet.items()})
        for each in frozen:
            stored = FrozenStep.model_validate_json(each.model_dump_json())
            alone = stored.apply(alone, stored.step.read(columns))
        assert_allclose(alone[:3, 0], matrix[row, genes], atol=1e-12)
    if options == {"normalize": "quantile"}:
        expected = normalise_to(X, reference_distribution(X[train]))
        assert_allclose(matrix, expected[:, :25], atol=1e-12)


def test_filters_are_judged_on_each_training_set():
    rng = np.random.default_rng(0)
    X, train = rng.normal(size=(30, 200)) * rng.uniform(0.3, 2, 200), rng.random((4, 30)) < 0.8
    X[rng.random(X.shape) < rng.uniform(0, 0.4, 200)] = np.nan
    limits = FilterLimits(max_missing=0.25, least_level=1.0, min_sd=0.8, most_variable=40)
    for rows, allowed in zip(train, GeneFilter(X, limits, [0]).allowed(train, None), strict=True):
        own = pd.DataFrame(X[rows]).drop(columns=0)
        passes = (own.isna().mean() <= 0.25) & ((own >= 1).mean() >= 0.1) & (own.std() >= 0.8)
        assert passes.sum() > 40
        assert np.flatnonzero(allowed).tolist() == [
            0,
            *sorted(own.std()[passes].nlargest(40).index),
        ]


class Centring(Step):
    """A step as a contributor would write it."""

    name = "centring"

    @classmethod
    def is_wanted(cls, spec, scale):
        return True

    def fit(self, values, variables, fold):
        return Centred(values, fold.train)

    def apply(self, constants, values, variables):
        return values[: len(constants["means"])] - constants["means"][:, None]

    @property
    def phrase(self):
        return "centring of each gene"


class Centred:
    def __init__(self, before, train):
        self.before, self.train = before, train

    def of(self, genes):
        return self.before.of(genes) - self.constants(genes)["means"][:, None]

    def constants(self, genes):
        return {"means": self.before.of(genes)[:, self.train].mean(1)}


def test_a_new_step_is_one_module_and_one_line(cohort, tmp_path):
    tables, options = (cohort.expression, cohort.samples), {"outcome": "outcome", "workers": 1}
    plain = sigfold.run(*tables, permutations=0, **options)
    STEPS.append(Centring)
    try:
        result = sigfold.run(*tables, permutations=0, out=tmp_path, **options)
        calls = sigfold.predict(tmp_path, cohort.expression)
        assert "in each fold, centring of each gene" in " ".join(str(result).split())
        assert "centring of each gene" in Path(sigfold.write_report(tmp_path)).read_text()
    finally:
        STEPS.remove(Centring)
    assert result.findings["preprocessing"]["centring"]
    assert abs(result.tables["panel_values"]["value"].mean()) < 1e-6
    assert_allclose(calls["score"], plain.predict(cohort.expression)["score"])
