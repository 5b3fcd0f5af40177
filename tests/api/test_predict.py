import numpy as np
import pandas as pd
import pytest

import sigfold


@pytest.fixture
def trained(cohort, tmp_path):
    return sigfold.run(
        cohort.expression, cohort.samples, outcome="outcome", permutations=0, out=tmp_path / "run"
    )


def test_golub_test_set_is_called_from_the_training_set(real_cohort):
    result = sigfold.run(*real_cohort("golub_train"), outcome="class", permutations=0)
    assert "'source' mirrors the outcome" in str(result)
    matrix, sheet = real_cohort("golub_test")
    calls = result.predict(matrix).set_index("sample")["prediction"]
    assert (calls == pd.read_csv(sheet, index_col=0)["class"]).sum() >= 30


def test_genes_and_samples_are_matched_by_id_and_model_json_stands_alone(trained, cohort, tmp_path):
    expected = trained.predict(cohort.expression).set_index("sample")
    assert (expected["prediction"] == cohort.samples["outcome"]).mean() > 0.9
    assert ((expected["score"] > 0) == (expected["prediction"] == "case")).all()
    model = (tmp_path / "run" / "model.json").rename(tmp_path / "panel.json")
    for samples in (cohort.expression.index[::-1], ["S0007"]):
        cohort.expression.loc[samples, trained.panel[::-1]].T.to_csv(tmp_path / "new.csv")
        calls = sigfold.predict(model, tmp_path / "new.csv").set_index("sample")
        del calls["note"]  # Only its run can name the training samples.
        pd.testing.assert_frame_equal(calls, expected.loc[samples, calls.columns], check_exact=True)


def test_a_missing_panel_gene_is_refused_by_name(trained, cohort):
    with pytest.raises(sigfold.InputError, match=f"lack 1 gene of the panel: {trained.panel[2]}"):
        trained.predict(cohort.expression.drop(columns=trained.panel[2]))


@pytest.mark.parametrize("trained_on_linear", [False, True])
def test_another_scale_is_refused_until_it_is_named(cohort, trained_on_linear):
    log, linear = cohort.expression, 2**cohort.expression
    old, new, scale = (linear, log, "log") if trained_on_linear else (log, linear, "linear")
    result = sigfold.run(old, cohort.samples, outcome="outcome", permutations=0)
    for blind in (new, new.iloc[:1][result.panel]):
        with pytest.raises(sigfold.InputError, match=f"these look {scale}-scale"):
            result.predict(blind)
    pd.testing.assert_frame_equal(result.predict(new, scale=scale), result.predict(old))


def test_notes_explain_gaps_outliers_and_missing_calls(trained, cohort):
    between = (cohort.expression.iloc[:4] + cohort.expression.iloc[4:8].to_numpy()) / 2
    new, first = between, trained.panel[0]
    new.loc["S0001", first], new.loc["S0002", first] = np.nan, 40
    new.loc["S0003", trained.panel[:6]] = np.nan
    table = trained.predict(new)
    assert table["prediction"].isna().tolist() == [False, False, True, False]
    assert [note.partition(":")[0] for note in table["note"]] == [
        "called without",
        "outside the training range",
        "no call",
        "",
    ]


def test_only_earlier_predictions_are_replaced(trained, files, tmp_path):
    matrix, sheet = files
    for _ in range(2):
        trained.predict(matrix, out=tmp_path / "calls.csv")
    assert len(pd.read_csv(tmp_path / "calls.csv")) == 40
    before = sheet.read_bytes()
    with pytest.raises(sigfold.InputError, match="never overwritten"):
        trained.predict(matrix, out=sheet)
    assert sheet.read_bytes() == before


def test_a_loaded_run_equals_the_returned_one_and_its_panel_can_be_refitted(trained, cohort):
    loaded = sigfold.load(trained.location)
    assert (loaded.findings, str(loaded)) == (trained.findings, str(trained))
    refitted = sigfold.run(
        cohort.expression, cohort.samples, outcome="outcome", permutations=0, genes=trained.location
    )
    assert sorted(refitted.panel) == sorted(trained.panel)


def test_hostile_names_stay_text(cohort, tmp_path):
    names = dict(zip(cohort.planted, ["<b>x</b>", "=1+1", "NA"], strict=True))
    result = sigfold.run(
        cohort.expression.rename(columns=names),
        cohort.samples,
        outcome="outcome",
        permutations=0,
        out=tmp_path,
    )
    assert "&lt;b&gt;x" in result._repr_html_()
    assert set(names.values()) <= set(result.tables["selection_frequency"]["gene"])
    assert "\n'=1+1," in (tmp_path / "tables" / "selection_frequency.csv").read_text()
