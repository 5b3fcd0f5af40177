"""Whatever is done to a file, it gives a dataset or a message that names it."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigfold
from tests.readers import examples

VALID = {
    "series": examples.SERIES,
    "gct": examples.GCT,
    "featurecounts": examples.FEATURECOUNTS,
    "htseq": examples.HTSEQ,
    "wells": examples.WELLS,
    "pam": ",,x,x,y\n,,a,b,c\ng1,A,1,2,3\ng2,B,4,5,6\n",
    "sheet": examples.CLS,
    "annotation": examples.PLATFORM,
    "cdf": examples.text_cdf(10),
    "text cel": examples.text_cel(examples.intensities(10, 0), 10),
    "binary cel": examples.binary_cel(examples.intensities(10, 0), 10),
}
PIECES = [
    b"",
    b"\t",
    b"\n",
    b",",
    b'"',
    b"#",
    b" ",
    b"0",
    b"-1",
    b"99999999",
    b"x",
    b"\xff",
    b"inf",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 1, 2, 5, 20, 9999]), st.sampled_from(PIECES)),
    min_size=1,
    max_size=4,
)


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("kind", VALID)
@settings(max_examples=120)
@given(EDITS)
def test_edited_files_give_a_dataset_or_a_clear_error(tmp_path_factory, kind, edits):
    def write(name, content):
        (path := tmp_path_factory.getbasetemp() / f"{name}.edited").write_bytes(as_bytes(content))
        return path

    tokens = re.findall(rb"(?s)\w+|.", as_bytes(VALID[kind]))
    for share, length, piece in edits:
        place = int(share * len(tokens))
        tokens[place : place + length] = [piece]
    path = write("file", b"".join(tokens))
    matrix, options = {
        "sheet": (examples.GCT, {"samples": path}),
        "annotation": (examples.SERIES, {"annotation": path}),
        "cdf": (VALID["binary cel"], {"cdf": path}),
    }.get(kind) or (path.read_bytes(), {"cdf": write("cdf", VALID["cdf"])} if "cel" in kind else {})
    try:
        dataset = sigfold.read_dataset(write("matrix", matrix), **options)
    except sigfold.InputError as error:
        assert ".edited" in str(error)
    else:
        assert dataset.values.shape == (len(set(dataset.sample_ids)), len(set(dataset.gene_ids)))
        assert all(len(cells) == len(dataset.sample_ids) for cells in dataset.sheet.values())
        assert dataset.scale == "ct" or not np.isinf(dataset.values).any()
