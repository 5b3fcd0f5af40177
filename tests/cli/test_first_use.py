"""What a new user tries without reading the reference."""

from pathlib import Path

import pandas as pd
import pytest

import sigfold
from sigfold.simulation import simulate_cohort

QUICK = {"permutations": 0, "learning_curve": 0, "repeats": 1}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A dataset of 30 patients with two samples each, and a run on the first 20."""
    monkeypatch.chdir(tmp_path)
    cohort = simulate_cohort(60, 50, shift=3)
    patient = cohort.samples.groupby("outcome").cumcount()
    samples = cohort.samples.assign(tube="P" + patient.astype(str) + "-x", site="Ulm")
    sigfold.import_dataset(cohort.expression, samples, out="data")
    design = {"derive": r"patient=tube:P(\d+)", "where": "patient<20", "subject": "patient"}
    return sigfold.run("data", outcome="outcome", out="run", **design, **QUICK)


def test_one_dataset_serves_from_training_to_the_blind_test(cli, study):
    derive = "--derive", r"patient=tube:P(\d+)"
    called = cli("predict", "run", "data", *derive, "--where", "patient>=20", "--out", "calls.csv")
    assert called.stdout.startswith("The model's run: Not tested.")
    assert "Called 20 of 20 samples" in called.stdout
    assert "Not called, because of --where: 40 samples." in called.stderr
    alone, paired = (
        sigfold.evaluate("calls.csv", "data", **more).findings
        for more in ({}, {"derive": derive[1], "subject": "patient"})
    )
    assert (alone["n_samples"], alone["n_correct"], alone["outcome"]) == (20, 20, "outcome")
    assert paired["error"]["high"] > alone["error"]["high"]


def test_predict_counts_each_kind_of_note(cli, study):
    assert "was in training (40)" in cli("predict", "run", "data", "--out", "calls.csv").stdout


def test_python_takes_a_result_and_evaluates_its_table(study):
    calls = sigfold.predict(study, "data")
    pd.testing.assert_frame_equal(calls, sigfold.predict("run", "data"))
    assert sigfold.evaluate(calls, "data").findings["left_out"] == {"was in training": 40}


def test_import_shows_what_each_column_holds(cli, study):
    shown = cli("import", "data", "--out", "copy").stdout
    assert "case (30)" in shown
    assert "30 values: P0-x, " in shown
    assert "The same for all samples: site." in shown


def test_explore_takes_a_job_file_but_not_its_out(cli, study):
    lines = 'expression = "data"', 'outcome = "outcome"', 'out = "elsewhere"', "permutations = 9"
    Path("job.toml").write_text("\n".join(lines))
    assert cli("explore", "job.toml", "--out", "look").exit_code == 0
    assert Path("look/exploration.json").exists()
    assert not Path("elsewhere").exists()


@pytest.mark.parametrize(
    ("options", "remedy", "hint"),
    [
        ({"outcome": "group"}, {"subject": "Donor ID"}, "'Donor ID' were kept together, as 20"),
        ({"outcome": "os_days"}, {"event": "os_event"}, "with its events in 'os_event'"),
    ],
)
def test_an_option_that_the_sheet_calls_for_is_taken_and_told(cohort, options, remedy, hint):
    columns = {
        "group": ["Control"] * 14 + ["sick"] * 26,
        "Donor ID": [k // 2 for k in range(40)],
        "os_days": range(10, 50),
        "os_event": [0, 1] * 20,
    }
    samples = cohort.samples.assign(**columns)
    without, given = (
        " ".join(sigfold.estimate(cohort.expression, samples, **options | more).notes)
        for more in ({}, remedy)
    )
    assert hint in without
    assert hint not in given
