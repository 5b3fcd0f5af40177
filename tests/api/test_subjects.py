"""Repeated samples of one subject, declared or not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sigfold
from sigfold.simulation import plant, simulate_cohort
from tests.api.running import auc, repeated, run


@pytest.mark.parametrize(
    ("options", "at_chance"),
    [
        ({"subject": "person"}, True),
        ({"look_alikes": "ignore"}, True),
        ({"subject": "none"}, True),
        ({"subject": "none", "look_alikes": "ignore"}, False),
    ],
)
def test_near_identical_samples_with_random_labels(options, at_chance):
    results = [
        run(repeated(simulate_cohort(30, 300, n_planted=0, seed=seed), 4, 0.05), **options)
        for seed in range(8)
    ]
    assert (abs(np.mean(list(map(auc, results))) - 0.5) < 0.12) == at_chance
    if options == {"subject": "none"}:
        assert results[0].tables["look_alikes"].groupby("group").size().tolist() == [4] * 30


@pytest.mark.parametrize(
    "name",
    [
        "all",
        "aaa_qpcr",
        "alon_colon",
        "gse7390",
        "mammaprint_test",
        "veer_train",
        "singh_prostate",
        "gse60424_blood",
    ],
)
def test_no_distinct_people_look_alike(real_cohort, name):
    dataset = sigfold.read_dataset(*real_cohort(name))
    samples = dataset.samples.assign(outcome=np.arange(len(dataset.samples)) % 2)
    result = sigfold.run(
        dataset.expression,
        samples,
        outcome="outcome",
        permutations=0,
        repeats=1,
        panel_size=1,
        learning_curve=0,
    )
    people = samples.get("patient", samples.index.to_series())
    groups = result.tables.get("look_alikes", pd.DataFrame(columns=["group", "sample"]))
    assert (groups["sample"].map(people).groupby(groups["group"]).nunique() == 1).all()


def test_labels_move_between_whole_subjects():
    result = run(
        repeated(simulate_cohort(20, 100, shift=3), 3, 0.3), subject="person", permutations=99
    )
    assert (result.p_value, result.findings["n_subjects"]) == (0.01, 20)


def test_pairs_find_what_differences_between_subjects_would_hide():
    rng = np.random.default_rng(0)
    samples = pd.DataFrame(
        {
            "outcome": ["case", "control"] * 20,
            "id": [f"{k // 2}{'AB'[k % 2]}" for k in range(40)],
        }
    )
    cohort = plant(samples, np.tile([[2.5], [0]], (20, 3)), 500, 0, rng)
    cohort = replace(
        cohort, expression=cohort.expression + rng.normal(0, 1, (20, 500)).repeat(2, axis=0)
    )
    with pytest.raises(sigfold.InputError, match=r"groups nothing.*derive="):
        run(cohort, subject="id")
    result = run(
        cohort, derive="patient=id:(.*)[AB]", subject="patient", panel_size=3, permutations=99
    )
    assert sorted(result.panel) == cohort.planted
    assert result.p_value <= 0.02


def test_disease_shuffled_between_patients_is_at_chance(real_cohort):
    dataset, aucs = sigfold.read_dataset(*real_cohort("gse60424_blood")), []
    for seed in range(6):
        patients = dataset.samples["patient"].unique()
        labels = dict(
            zip(patients, np.random.default_rng(seed).permutation(len(patients)) % 2, strict=True)
        )
        samples = dataset.samples.assign(outcome=dataset.samples["patient"].map(labels))
        aucs.append(
            auc(
                sigfold.run(
                    dataset.expression,
                    samples,
                    outcome="outcome",
                    subject="patient",
                    permutations=0,
                    learning_curve=0,
                )
            )
        )
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.15)


def test_one_incomplete_pair_or_a_covariate_that_varies_within_subjects_costs_little():
    rng, place = np.random.default_rng(0), np.arange(59)
    for is_case, options in ((place % 2 == 0, {}), (place // 2 % 2 == 0, {"covariates": "hour"})):
        samples = pd.DataFrame({"outcome": is_case, "person": place // 2, "hour": rng.random(59)})
        cohort = plant(samples, np.outer(is_case, [2.0] * 4), 1000, 0, rng)
        assert (
            sorted(run(cohort, subject="person", panel_size=4, **options).panel) == cohort.planted
        )


def test_two_exports_of_one_experiment_are_not_a_blind_test(real_cohort, shared_data, tmp_path):
    export = shared_data / "formats/qpcr/rqdeltact_data_Ct_long.txt"
    matrix, sheet = real_cohort("aaa_qpcr")
    result = sigfold.run(
        export, outcome="Group", reference="GAPDH", calibrator="Control02", permutations=0
    )
    assert "look_alikes" not in result.tables
    result.predict(matrix, out=tmp_path / "calls.csv")
    assert (
        len(
            sigfold.evaluate(tmp_path / "calls.csv", sheet, outcome="group").findings["in_training"]
        )
        > 55
    )
    with pytest.raises(sigfold.InputError, match="scale='ct' or scale='log'"):
        result.predict(matrix, standardize=True)
