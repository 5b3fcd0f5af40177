"""Against preprocessCore 1.60.2 and affy 1.76.0, whose results are stored to 12 digits."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigfold
from sigfold.options.spec import ReadOptions
from sigfold.readers.affymetrix import rma
from sigfold.readers.cohort import read_cohort
from sigfold.readers.recipe import narrow
from sigfold.stats.quantiles import normalise_to, reference_distribution
from tests.readers.examples import binary_cel, intensities, text_cdf, text_cel

SIDE = 20


@pytest.fixture
def oracle(shared_data):
    return lambda name: pd.read_csv(shared_data / "oracles" / f"{name}.csv", index_col=0).T


@pytest.mark.parametrize(
    ("trained", "given", "n_genes", "expected"),
    [
        ("ties", "ties", None, "ties"),
        ("log", "log", None, "log"),
        ("missing", "missing", None, "missing"),
        ("ties", "ties_new", None, "ties_new"),
        ("ties", "ties_new", 150, "ties_new_first150"),
    ],
)
def test_quantiles(oracle, trained, given, n_genes, expected):
    reference = reference_distribution(oracle(f"quantile/{trained}_input").to_numpy(float))
    X = oracle(f"quantile/{given}_input").to_numpy(float)[:, :n_genes]
    assert_allclose(
        normalise_to(X, reference), oracle(f"quantile/{expected}_normalized"), 1e-10, 1e-10
    )


def test_background_and_median_polish(oracle):
    probes = oracle("rma/simulated_pm").to_numpy()
    corrected = [rma.correct_background(array) for array in probes]
    assert_allclose(corrected, oracle("rma/simulated_background"), rtol=1e-9)
    logged = np.log2(probes).reshape(9, 100, 11)
    levels = rma.summarise(logged, rma.probe_effects(logged))
    assert_allclose(levels, oracle("rma/simulated_median_polish"), atol=1e-9)


@pytest.mark.parametrize("cdf", ["cdf_text", "cdf_binary"])
# Command Console files hold single precision.
@pytest.mark.parametrize(("cel", "tolerance"), [("cel_v3_text", 1e-9), ("cel_calvin", 1e-6)])
def test_real_arrays(oracle, formats, cel, cdf, tolerance):
    folder, expected = formats / "affymetrix", oracle("rma/test3_rma")
    found = sigfold.read_dataset(folder / cel, cdf=folder / cdf / "Test3.CDF").expression
    assert found.shape == expected.shape
    assert_allclose(found.loc[expected.index, expected.columns], expected, 0, tolerance)


@pytest.fixture
def arrays(write):
    for seed in range(3):
        write(f"f/a{seed}.CEL", binary_cel(intensities(SIDE, seed), SIDE))
    return write("f/layout.cdf", text_cdf(SIDE)).parent


def test_one_array_alone_gets_the_values_that_it_had_in_the_cohort(arrays, write, tmp_path):
    sigfold.import_dataset(arrays, out=tmp_path / "d")
    cohort, genes = sigfold.read_dataset(tmp_path / "d"), ["set11", "set3"]
    recipe = json.loads(json.dumps(narrow(cohort.recipe, genes)))
    alone = write("new.CEL", text_cel(intensities(SIDE, 1), SIDE))
    new = read_cohort(alone, None, ReadOptions(), genes, recipe=recipe)
    assert new.gene_ids == genes
    assert_array_equal(new.values, cohort.expression.loc[["a1"], genes])

    sigfold.import_dataset(alone, out=tmp_path / "e", cdf=arrays / "layout.cdf")
    with pytest.raises(sigfold.InputError, match="its own RMA"):
        read_cohort(tmp_path / "e", None, ReadOptions(), genes, recipe=recipe)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a2.CEL", binary_cel(intensities(SIDE, 0), SIDE, "Other"), "another kind of chip"),
        ("a2.CEL", binary_cel(intensities(SIDE, 0), SIDE)[:-9], "truncated"),
        ("a2.CEL", text_cel(intensities(SIDE, 0), SIDE)[:-90], "truncated"),
        ("a2.CEL", binary_cel(np.ones(SIDE**2), SIDE), "vary too little"),
        ("layout.cdf", text_cdf(SIDE)[:-90], "truncated"),
        ("layout.cdf", text_cdf(5), "lays out 5 x 5"),
        ("layout.cdf", text_cdf(SIDE).replace("Toy", "Other"), "not named for that"),
    ],
    ids=range(7),
)
def test_arrays_that_do_not_fit_are_refused(arrays, write, name, content, message):
    write(f"f/{name}", content)
    with pytest.raises(sigfold.InputError, match=message):
        sigfold.read_dataset(arrays)


def test_a_model_of_cel_files_calls_one_new_array_without_the_layout(write, tmp_path):
    for seed in range(12):
        write(f"f/a{seed:02}.CEL", binary_cel(intensities(SIDE, seed), SIDE))
    layout = write("f/layout.cdf", text_cdf(SIDE))
    dataset = sigfold.read_dataset(layout.parent)
    samples = dataset.samples.assign(outcome=["x", "y"] * 6)
    result = sigfold.run(layout.parent, samples, outcome="outcome", panel_size=3, permutations=0)
    layout.unlink()
    alone = result.predict(layout.with_name("a04.CEL"))
    assert alone["score"].item() == pytest.approx(result.predict(dataset.expression)["score"][4])
