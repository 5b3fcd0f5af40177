"""A step that is left to the method gives what a copy of the matrix would."""

import numpy as np
import pytest

from sigfold.jobs.prepare import prepare
from sigfold.jobs.tasks import Resample
from sigfold.options.spec import Spec
from sigfold.procedure.fitting import Analysis
from sigfold.procedure.folds import Copies, FoldMatrices

QUANTILE, BATCH, AGE = {"normalize": "quantile"}, {"batch": "batch"}, {"covariates": ("age",)}


@pytest.fixture
def prepared(cohort):
    def of(options, strength=0.5):
        rng, batch = np.random.default_rng(0), np.arange(40) // 3 % 2
        age = rng.normal(size=40) + batch
        effects = np.column_stack([batch, age]) @ rng.normal(0, strength, (2, 120))
        samples = cohort.samples.assign(batch=batch, age=age)
        spec = Spec(outcome="outcome", scale="log", **options)
        return prepare(cohort.expression + effects, samples, spec)

    return of


def statistics(job, dataset, series):
    analysis = Analysis(job.procedure, FoldMatrices(job.procedure, dataset))
    items = analysis.compute(Resample(series, 0, 25))
    if series == "null":
        return items
    return [
        (each["panel"], each["statistic"], [own["calls"] for own in each["rivals"].values()])
        for each in items
    ]


@pytest.mark.parametrize(
    ("options", "copies", "series"),
    [
        (QUANTILE, Copies(True, False), "null"),
        (QUANTILE | {"most_variable": 30, "panel_size": "auto"}, Copies(True, False), "folds"),
        (QUANTILE | BATCH, Copies(True, False), "folds"),
        (QUANTILE | AGE, Copies(True, True), "null"),
        (AGE, Copies(False, True), "null"),
        (BATCH | AGE, Copies(True, True), "folds"),
        (BATCH | AGE, Copies(False, True), "null"),
    ],
)
def test_fits_are_the_same_without_the_copy(prepared, monkeypatch, options, copies, series):
    job, dataset = prepared(options)
    assert not any(Copies.needed_by(job.procedure, has_gaps=False))
    without = statistics(job, dataset, series)
    assert len(set(map(str, without))) > 5
    monkeypatch.setattr(Copies, "needed_by", lambda *_: copies)
    assert statistics(job, dataset, series) == without


def test_permutations_keep_no_effect_of_batches_or_covariates(prepared):
    plain, confounded = (statistics(*prepared(BATCH | AGE, each), "null") for each in (0, 0.5))
    assert plain == confounded


@pytest.mark.parametrize("method", ["linear", "combat"])
def test_genes_beside_a_covariate_do_not_give_the_batch_away(prepared, method):
    job, dataset = prepared(BATCH | AGE | {"batch_method": method}, strength=2)
    matrices = FoldMatrices(job.procedure, dataset)
    genes = matrices.steps.fit(np.ones(40, bool), matrices.covariates).matrix()
    design = np.column_stack([np.ones(40), dataset.samples[["age", "batch"]].to_numpy(float)])
    assert np.abs(np.linalg.lstsq(design, genes)[0][2]).max() < 1e-9
