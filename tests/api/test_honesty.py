"""Quick, seeded versions of `benchmarks/honesty.py`."""

import numpy as np
import pandas as pd
import pytest

import sigfold
from sigfold.simulation import simulate_cohort


def run(cohort, **options):
    return sigfold.run(cohort.expression, cohort.samples, outcome="outcome", **options)


def test_noise_scores_at_chance_and_is_rarely_significant():
    results = [
        run(simulate_cohort(40, 200, n_planted=0, seed=seed), repeats=2, permutations=39)
        for seed in range(80)
    ]
    # Each limit is about three standard errors of a mean over 80 cohorts.
    assert np.mean([result.nested["auc"]["estimate"] for result in results]) == pytest.approx(
        0.5, abs=0.04
    )
    assert np.mean([result.p_value for result in results]) == pytest.approx(0.51, abs=0.1)
    assert sum(result.p_value <= 0.05 for result in results) <= 9


def test_five_genes_shifted_by_one_deviation_are_detected():
    cohorts = (simulate_cohort(90, 1000, shift=1.0, seed=seed) for seed in range(10))
    assert sum(run(cohort, repeats=2, permutations=39).p_value <= 0.05 for cohort in cohorts) >= 9


def test_on_noise_the_searchs_own_error_flatters_and_the_nested_one_does_not():
    results = [
        run(simulate_cohort(50, 5000, n_planted=0, seed=seed), permutations=0) for seed in range(8)
    ]
    assert np.mean([result.nested["error"]["estimate"] for result in results]) == pytest.approx(
        0.5, abs=0.08
    )
    assert max(result.findings["apparent"]["error"] for result in results) < 0.1


@pytest.mark.parametrize(
    ("n_classes", "statistic"),
    [(2, "auc"), (2, "error"), (2, "apparent"), (3, "auc"), (0, "r2"), (0, "apparent")],
)
def test_planted_genes_are_found_and_every_statistic_takes_the_right_tail(n_classes, statistic):
    cohort = simulate_cohort(60, 200, n_classes=n_classes, n_planted=3, shift=3.0)
    result = run(cohort, panel_size=3, permutations=99, statistic=statistic)
    assert sorted(result.panel) == cohort.planted
    assert result.p_value == 0.01
    assert "the smallest p that 99 can give" in " ".join(str(result).split())


def test_a_model_that_always_gives_the_same_answer_has_auc_one_half_and_p_one():
    samples = pd.DataFrame({"outcome": ["a", "b"] * 10})
    flat = pd.DataFrame(
        {"under_the_floor": np.linspace(0, 1, 20), "over_the_cap": np.linspace(200, 300, 20)}
    )
    result = sigfold.run(
        flat, samples, outcome="outcome", scale="linear", floor=10, cap=100, permutations=50
    )
    assert (result.panel, result.nested["auc"]["estimate"], result.p_value) == ([], 0.5, 1)
    assert "No gene was found in 25 folds" in str(result)
    assert result.predict(flat)["prediction"].nunique() == 1


def test_changing_a_held_out_sample_changes_no_other_call_in_its_fold(cohort):
    cohort.expression.iloc[::6, ::4] = np.nan
    before = run(cohort, permutations=0).tables["predictions"]
    cohort.expression.loc["S0007"] = 30.0
    after = run(cohort, permutations=0).tables["predictions"]
    held_out_with_it = before.groupby(["repeat", "fold"])["sample"].transform(
        lambda ids: "S0007" in set(ids)
    )
    same = before["score"] == after["score"]
    assert same[held_out_with_it & (before["sample"] != "S0007")].all()
    assert not same[~held_out_with_it].any()


def test_without_evidence_the_panel_is_shown_as_unvalidated():
    noise = simulate_cohort(40, 200, n_planted=0, seed=3)
    for permutations, verdict in [
        (99, "Inconclusive"),
        (5, "Not tested"),
        (0, "Not tested"),
    ]:
        summary = str(run(noise, permutations=permutations))
        assert summary.startswith(verdict)
        assert "Unvalidated panel" in summary
