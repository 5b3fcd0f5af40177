import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigfold
from sigfold.options.spec import ReadOptions
from sigfold.readers.cohort import read_cohort
from tests.readers.examples import WELLS

EXPECTED = [[24.2, np.inf], [21.5, np.nan]]
SAME = {
    "clean": WELLS,
    "decimal commas": WELLS.replace(",", ";").replace(".", ","),
    "tabs and cr": WELLS.replace(",", "\t").replace("\n", "\r"),
    "letter case": WELLS.replace("02,B", "02,b"),
    "999": WELLS.replace("Undetermined", "999"),
    "other names": WELLS.replace("Sample Name,Target Name,Task,CT", "Sample,Detector,Task,Cq"),
    "a gap and a remark": WELLS.replace("A5,", "\nSecond run\nA5,"),
    "two plates": WELLS.replace("A5,", WELLS.splitlines()[3] + "\nA5,"),
    "curves below": WELLS + "[Amplification Data]\nWell,Cycle,Target Name,Rn\nA1,1,A,0.5\n",
}


@pytest.mark.parametrize("variant", SAME)
def test_wells_become_one_value_a_sample_and_gene(read, variant):
    dataset = read(SAME[variant])
    assert (dataset.sample_ids, dataset.gene_ids, dataset.scale) == (["01", "02"], [*"AB"], "ct")
    assert_allclose(dataset.values, EXPECTED)
    assert dataset.sheet == {"Group": ["ill", "well"]}


def test_doubtful_wells_are_listed(read):
    assert {
        "Taken as non-detects, being flagged as not amplified beside a Ct (1 well): 01 B.",
        "Left out as omitted in the export (1 well): 02 A.",
        "Negative controls that amplified (1 well): row 13 (Ct 35.5).",
        "Replicates more than a cycle apart: 02 A (3.0).",
        "Not measured in every sample: B (1 missing).",
    } <= set(read(WELLS).notes)


def test_the_saved_rule_applies_to_new_wells(read, write):
    first = read(WELLS, replicates="median", ignore_flags=True)
    path = write("new.csv", "Sample,Gene,Ct,Flag\nx,A,20,OK\nx,A,21,OK\nx,A,30,No Amp\n")
    assert read_cohort(path, None, ReadOptions(), recipe=first.recipe).values.tolist() == [[21]]
    assert read_cohort(path, None, ReadOptions()).values.tolist() == [[20.5]]


def test_a_folder_of_plates(write, tmp_path):
    write("f/1.csv", "Well,Fluor,Target,Sample,Cq\nA1,FAM,A,x,20\nA2,FAM,B,x,NaN\n")
    write("f/2.txt", "Sample\tTarget\tCt\ny\tA\t22\ny\tB\tNA\n")
    dataset = sigfold.read_dataset(tmp_path / "f")
    assert_array_equal(dataset.values, [[20, np.inf], [22, np.nan]])
    assert dataset.sheet == {"file": ["1.csv", "2.txt"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WELLS.replace("24.3", "high"), "row 6: 'high' is not a Ct"),
        (WELLS.replace("24.3", "24,3"), "row 6 has 9 cells"),
        (WELLS[: WELLS.index("3.0")], "row 10 has 6 cells.*truncated"),
        ("#,Pos,Sample,Detector,Ct\n1,A1,x,A,20\n2,A", "truncated.*row 3"),
        ("Well,Sample,Ct\nA1,x,20\nA2,x,30\n", "names no targets"),
        ("Sample,Target,Ct\n", "no well with"),
    ],
)
def test_bad_exports_are_refused(read, content, message):
    with pytest.raises(sigfold.InputError, match=message):
        read(content)


def test_wide_tables_keep_non_detects_apart_from_gaps(read, write, tmp_path):
    wide = "gene,a,b,c\nA,24.5,Undetermined,\nB,Undetermined,Undetermined,Undetermined\n"
    sigfold.import_dataset(write("w.csv", wide), out=tmp_path / "d")
    dataset = sigfold.read_dataset(tmp_path / "d")
    assert dataset.scale == "ct"
    assert_array_equal(dataset.values.T, [[24.5, np.inf, np.nan], [np.inf] * 3])
    assert read("gene,a,b\nA,24.5,999\n", scale="ct").values.tolist() == [[24.5], [np.inf]]
    with pytest.raises(sigfold.InputError, match="non-detects"):
        sigfold.read_dataset(tmp_path / "d", scale="log")


def test_a_gene_called_cp_does_not_make_a_matrix_an_export(read):
    assert read("Sample,CP,ALB\na,1.5,2\nb,3,4\n").gene_ids == ["CP", "ALB"]
