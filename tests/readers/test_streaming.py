import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sigfold
from sigfold.readers import grid, matrix


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(grid, "_CELLS_AT_ONCE", 2000)
    monkeypatch.setattr(matrix, "_VALUES_AT_ONCE", 2000)


def table(n_genes, n_samples):
    values = np.random.default_rng(0).normal(size=(n_genes, n_samples)).round(4)
    genes = pd.Index([f"g{k}" for k in range(n_genes)], name="gene")
    return pd.DataFrame(values, genes, [f"s{k}" for k in range(n_samples)])


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("shape", [(900, 20), (20, 900)])
@pytest.mark.parametrize("genes_in", ["rows", "columns"])
def test_odd_rows_among_plain_ones_change_nothing(read, shape, genes_in):
    frame = table(*shape)
    frame.iloc[::7, 3] = np.nan
    laid_out = (frame if genes_in == "rows" else frame.T).copy()
    notes = ["a, b"] * len(laid_out)
    notes[2], notes[-1] = "two\nlines", 'a "quote"'
    laid_out.insert(0, "Description", notes)
    lines = laid_out.to_csv().splitlines(keepends=True)
    lines[10:10] = ["\n", ",,,\n", "# A remark\n"]
    dataset = read("".join(lines), genes_in=genes_in)
    assert (dataset.gene_ids, dataset.sample_ids) == (list(frame.index), list(frame.columns))
    assert_array_equal(dataset.values, frame.T)
    assert dataset.values.T.flags.c_contiguous


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize(
    ("fault", "message"), [("x", "row 803, column 21"), (",1", "row 803 has 22")]
)
def test_errors_far_down_name_their_row(read, fault, message):
    lines = table(900, 20).to_csv().splitlines()
    lines[801] += fault
    lines.insert(300, "")
    with pytest.raises(sigfold.InputError, match=message):
        read("\r\n".join(lines))


@pytest.mark.usefixtures("small_batches")
def test_reading_holds_one_copy_of_the_values(write):
    frame = table(2000, 500).rename({"g9": "g1"})
    frame.insert(0, "Length", 5)
    path = write("m.csv", frame.to_csv())
    tracemalloc.start()
    dataset = sigfold.read_dataset(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert dataset.values.shape == (500, 1999)
    assert peak < 1.9 * dataset.values.nbytes


def test_too_many_values_are_refused_before_any_is_read(read):
    with pytest.raises(sigfold.InputError, match="more than 300,000,000 values"):
        read(table(3, 20_000).to_csv() + "g,1\n" * 20_000)
