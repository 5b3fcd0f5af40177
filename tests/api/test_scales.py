"""Ct values, counts, batches and other platforms, from the run to its locked model."""

import numpy as np
import pandas as pd
import pytest

import sigfold
from sigfold.simulation import simulate_cohort


def run(expression, samples, **options):
    return sigfold.run(expression, samples, **{"outcome": "outcome", "permutations": 0} | options)


def test_ct_values(cohort):
    ct = (35 - cohort.expression.iloc[:, :12]).assign(A=20.0, B=22.0).astype(object)
    ct.loc["S0001", ["G00001", "G00002", "G00003"]] = 25.0, "Undetermined", None
    ct.loc["S0002", ["G00001", "A"]] = 24.0, 21.0
    ct.loc["S0003", "A"] = "Undetermined"
    ct.loc[cohort.samples["outcome"] == "case", "G00012"] = None
    result = run(ct, cohort.samples, reference="A,B", calibrator="S0002", max_ct=38)
    wells = result.tables["ct_values"].set_index(["sample", "gene"]).loc["S0001"]
    assert wells.loc["G00001", ["linear", "delta_ct", "relative_quantity"]].tolist() == [
        2**13,
        4,
        2**-1.5,
    ]
    assert wells.loc["G00002", ["non_detect", "ct"]].tolist() == [True, 38]
    assert wells.loc["G00003", ["ct", "delta_ct"]].isna().all()
    assert result.findings["left_out"] == {"a reference gene failed": 1}
    assert "no sample of some class: G00012" in " ".join(str(result).split())

    calls = result.predict(ct).set_index("sample")
    assert calls["prediction"].isna().tolist() == (calls.index == "S0003").tolist()
    assert "reference gene (A, B) failed" in calls.loc["S0003", "note"]
    more_rna = result.predict(ct.iloc[3:].astype(float) - 2)
    assert more_rna["score"].tolist() == pytest.approx(calls["score"].iloc[3:].tolist())
    with pytest.raises(sigfold.InputError, match=r"\(B\) that the model uses as a reference"):
        result.predict(ct.drop(columns="B"))
    with pytest.raises(sigfold.InputError, match="`reference`: 'GAPDH'"):
        run(ct, cohort.samples, reference="GAPDH")


@pytest.mark.parametrize("method", ["ratioscore", "ratio-svm", "profile"])
def test_real_qpcr(real_cohort, method):
    result = run(
        *real_cohort("aaa_qpcr"),
        outcome="group",
        scale="ct",
        reference="GAPDH",
        method=method,
        permutations=39,
        repeats=2,
    )
    assert (result.findings["n_subjects"], result.findings["n_genes"]) == (64, 18)
    assert result.p_value <= 0.05


def test_a_model_for_sex_moves_between_count_cohorts(real_cohort):
    result = run(*real_cohort("pickrell_counts"), outcome="sex")
    blind = sigfold.read_dataset(*real_cohort("montgomery_counts"))
    assert "ENSG00000129824" in result.panel
    assert (
        result.predict(blind.expression)["prediction"].to_numpy() == blind.samples["sex"].to_numpy()
    ).sum() >= 59
    with pytest.raises(sigfold.InputError, match=r"library size cannot be computed.*`reference`"):
        result.predict(blind.expression[result.panel])


def test_an_er_model_moves_to_another_platform_only_on_request(real_cohort, tmp_path):
    result = run(*real_cohort("breast_vdx"), outcome="er")
    matrix, sheet = real_cohort("breast_nki")
    with pytest.raises(sigfold.InputError, match="standardize=True"):
        result.predict(matrix)
    result.predict(matrix, standardize=True, out=tmp_path / "calls.csv")
    assert (
        sigfold.evaluate(tmp_path / "calls.csv", sheet, outcome="er").findings["auc"]["estimate"]
        >= 0.9
    )


@pytest.mark.parametrize("change", [np.log, np.log10, np.log2])
def test_any_logarithm_is_refused_by_a_model_of_linear_values(real_cohort, change):
    result = run(*real_cohort("golub_train"), outcome="class")
    logged = change(sigfold.read_dataset(real_cohort("golub_test")[0]).expression.clip(20))
    for samples in (logged, *(logged.iloc[[k]] for k in range(0, 34, 6))):
        with pytest.raises(sigfold.InputError, match="look log-scale"):
            result.predict(samples)


def test_one_unlogged_sample_does_not_set_the_scale(cohort):
    cohort.expression.loc["S0005"] = 2 ** cohort.expression.loc["S0005"]
    with pytest.raises(sigfold.InputError, match="on a log scale, but not S0005"):
        run(cohort.expression, cohort.samples)
    assert (
        run(cohort.expression, cohort.samples, where="sample!=S0005").findings["preprocessing"][
            "scaling"
        ]
        == []
    )


def confounded(seed):
    noise, rng = simulate_cohort(60, 300, n_planted=0, seed=seed), np.random.default_rng(seed)
    in_second = (noise.samples["outcome"] == "case") ^ (
        noise.samples.groupby("outcome").cumcount() < 6
    )
    return noise.expression + np.outer(in_second, rng.normal(0, 1, 300)), noise.samples.assign(
        batch=in_second
    )


@pytest.mark.parametrize("how", ["linear", "combat"])
def test_a_batch_that_is_confounded_with_the_outcome_is_no_signal(how):
    options = {"permutations": 19, "repeats": 1, "learning_curve": 0}
    assert run(*confounded(0), **options).p_value == 0.05
    p_values = [
        run(*confounded(seed), batch="batch", batch_method=how, **options).p_value
        for seed in range(12)
    ]
    assert np.mean(p_values) > 0.3
    assert sum(p <= 0.05 for p in p_values) <= 2


@pytest.mark.parametrize(
    "options",
    [
        {"batch": "batch", "adjust": "age"},
        {"batch": "batch", "batch_method": "combat", "normalize": "quantile"},
    ],
)
@pytest.mark.parametrize("method", ["greedy", "svm"])
def test_the_locked_model_repeats_the_preprocessing(options, method):
    expression, samples = confounded(0)
    samples["age"] = np.arange(60)
    result = run(expression, samples, method=method, **options)
    calls = result.predict(expression, samples)
    one = result.predict(expression[7:8], samples[7:8])
    assert one["score"].item() == calls["score"][7]
    if method == "svm":  # Its own figure is its error on the training samples.
        assert (calls["prediction"] != samples["outcome"].to_numpy()).mean() == pytest.approx(
            result.findings["apparent"]["error"]
        )
    new_batch = result.predict(expression[:1], samples[:1].assign(batch="third"))
    assert np.isfinite(new_batch["score"].item())
    assert "a new or missing batch" in new_batch["note"].item()
    with pytest.raises(sigfold.InputError, match="no column 'batch'"):
        result.predict(expression)


def test_a_batch_that_is_the_outcome_stops_the_run(cohort):
    with pytest.raises(sigfold.InputError, match="identical to the outcome"):
        run(
            cohort.expression,
            cohort.samples.assign(day=pd.factorize(cohort.samples["outcome"])[0]),
            batch="day",
        )


def test_the_map_of_probes_travels_with_the_model(cohort, tmp_path):
    probes = pd.DataFrame(
        {"ID": cohort.expression.columns, "Gene symbol": [f"gene{k // 2}" for k in range(120)]}
    )
    probes.to_csv(tmp_path / "platform.tsv", sep="\t", index=False)
    result = run(cohort.expression, cohort.samples, annotation=tmp_path / "platform.tsv")
    (tmp_path / "platform.tsv").unlink()
    assert result.findings["n_genes"] == 60
    assert (
        result.predict(cohort.expression)["prediction"] == cohort.samples["outcome"].to_numpy()
    ).mean() > 0.9


def test_reference_genes_apply_to_counts_and_to_a_standardised_cohort():
    cohort = simulate_cohort(160, 20, shift=2)
    depth = np.random.default_rng(0).normal(0, 1.5, (160, 1))
    counts = (2 ** (cohort.expression.assign(REF=9) + depth)).round()
    result = run(counts[:80], cohort.samples[:80], scale="counts", reference="REF", panel_size=4)
    new = counts[80:][[*result.panel, "REF"]]
    for options in ({}, {"standardize": True}):
        assert (
            result.predict(new, **options)["prediction"]
            == cohort.samples["outcome"][80:].to_numpy()
        ).mean() > 0.9
    new.iloc[0, -1], new.iloc[1] = 0, 0
    assert result.predict(new)["prediction"].isna().tolist()[:3] == [True, True, False]
