"""Libraries of unlike make-up, and genes that are too faint to measure."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency

import sigfold
from sigfold.preprocessing.detection import Detection, FaintGenes
from sigfold.preprocessing.scaling import CountsPerMillion, scale
from tests.support import outcome_of

QUICK = {"outcome": "outcome", "permutations": 0, "repeats": 1, "learning_curve": 0, "workers": 1}


def test_a_few_dominant_transcripts_move_no_other_gene():
    rng = np.random.default_rng(0)
    counts = 1.0 * rng.poisson(np.exp(rng.normal(3, 1.5, 400)), (10, 400))
    counts[:, :3] = counts.max()
    step, more_globin = CountsPerMillion.of(counts), counts * np.repeat([50, 1], [3, 397])
    assert step.n_trimmed == 20
    before, after = (scale([step], each.copy(), []) for each in (counts, more_globin))
    assert_allclose(before[:, 3:], after[:, 3:])
    library = np.sort(counts[0])[:-20].sum() / step.share_left
    assert_allclose(before[0], np.log2(1 + 1e6 * counts[0] / library))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_faint_genes_are_barred_as_a_naive_test_bars_them(n_classes):
    rng, y = np.random.default_rng(0), np.arange(90) % n_classes
    chance = rng.uniform(0, 0.7, (120, 1)) * (1 - rng.random((120, 1)) * (y > 0))
    is_seen, train = rng.random(chance.shape) < chance, rng.random((3, 90)) < 0.8
    allowed = np.ones((3, 120), bool)
    faint = FaintGenes(1.0 * is_seen, Detection(limits=np.zeros(90), offsets={}), 0.5)
    faint.bar(allowed, train, outcome_of(np.tile(y, (3, 1)), n_classes))
    for rows, found in zip(train, allowed, strict=True):
        expected = is_seen[:, rows].mean(1) >= 0.5
        tested = np.flatnonzero(~expected & is_seen[:, rows].any(1))
        for gene in tested:
            seen = is_seen[gene, rows]
            tables = (
                [[np.sum((seen == a) & ((y[rows] == k) == b)) for a in (0, 1)] for b in (0, 1)]
                for k in range(n_classes)
            )
            expected[gene] = (
                min(chi2_contingency(t, False).pvalue for t in tables) * tested.size < 0.05
            )
        assert expected[tested].any()
        assert found.tolist() == expected.tolist()


@pytest.fixture
def plate():
    """Ct values. RARE is seen in three cases, and SWITCH in most cases and no control."""
    rng, is_case = np.random.default_rng(0), np.arange(60) % 2 > 0
    ct = pd.DataFrame(rng.normal(25, 1, (60, 6)), columns=["REF", *"ABCDE"]).rename("S{}".format)
    ct["RARE"] = np.where(np.isin(np.arange(60), [1, 3, 5]), 30, 40)
    ct["SWITCH"] = np.where(is_case & (np.arange(60) < 42), 31, 40)
    return ct, pd.DataFrame({"outcome": np.where(is_case, "case", "control")}, ct.index)


@pytest.mark.parametrize(
    "more", [{}, {"reference": "REF"}, {"reference": "REF", "calibrator": "S0"}]
)
def test_an_undetected_gene_is_chosen_only_if_its_detection_tells(plate, more):
    result = sigfold.run(*plate, scale="ct", **QUICK | more)
    assert "RARE" not in result.tables["selection_frequency"]["gene"].tolist()
    assert result.findings["detected"]["SWITCH"] == 0.35
    assert "detected in 35%" in str(result)
    assert "RARE" in sigfold.run(*plate, scale="ct", gene_undetected=1, **QUICK | more).panel


@pytest.mark.parametrize("is_kept", [True, False])
def test_the_genes_of_a_run_bring_their_reference(plate, tmp_path, is_kept):
    out = tmp_path / "run" if is_kept else None
    first = sigfold.run(*plate, scale="ct", reference="REF", out=out, no_report=True, **QUICK)
    again = sigfold.run(*plate, scale="ct", genes=first, **QUICK)
    assert again.findings["preprocessing"] == first.findings["preprocessing"]
