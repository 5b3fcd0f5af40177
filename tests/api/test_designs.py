"""Subjects, survival, covariates, rare classes and the comparison of methods."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import sigfold
from sigfold.simulation import plant, simulate_cohort, simulate_gurevich


def run(cohort, **options):
    return sigfold.run(
        cohort.expression,
        cohort.samples,
        **{"outcome": "outcome", "permutations": 0, "learning_curve": 0} | options,
    )


def repeated(cohort, times, spread):
    rows = np.repeat(np.arange(len(cohort.samples)), times)
    ids = [f"{cohort.samples.index[row]}-{k % times}" for k, row in enumerate(rows)]
    noise = np.random.default_rng(0).normal(0, spread, (rows.size, cohort.expression.shape[1]))
    samples = cohort.samples.iloc[rows].reset_index(names="person").set_axis(ids)
    return replace(
        cohort, expression=cohort.expression.iloc[rows].set_axis(ids) + noise, samples=samples
    )


def auc(result):
    return result.nested["auc"]["estimate"]


@pytest.mark.parametrize(
    ("options", "at_chance"),
    [({"subject": "person"}, True), ({}, True), ({"look_alikes": "ignore"}, False)],
)
def test_near_identical_samples_with_random_labels(options, at_chance):
    results = [
        run(repeated(simulate_cohort(30, 300, n_planted=0, seed=seed), 4, 0.05), **options)
        for seed in range(8)
    ]
    assert (abs(np.mean(list(map(auc, results))) - 0.5) < 0.12) == at_chance
    if not options:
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
    with pytest.raises(sigfold.InputError, match=r"groups nothing.*--derive"):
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


@pytest.mark.parametrize("method", ["greedy", "top-genes"])
def test_survival_on_real_data(real_cohort, method):
    result = sigfold.run(
        *real_cohort("nki295"),
        outcome="time_years",
        event="event",
        horizon=5,
        method=method,
        permutations=19,
    )
    assert result.nested["concordance"]["estimate"] >= 0.65
    assert result.p_value == 0.05
    low, high = result.tables["risk_groups"].itertuples()
    assert low.observed_risk < 0.1 < 0.2 < high.observed_risk
    sheet = pd.read_csv(real_cohort("nki295")[1])
    assert low.events + high.events == sheet.query("time_years <= 5")["event"].sum()
    assert high.predicted_risk == pytest.approx(high.observed_risk, abs=0.08)


def with_covariate(seed, gene_effect):
    rng = np.random.default_rng(seed)
    age, hidden = rng.normal(size=(2, 80))
    samples = pd.DataFrame(
        {
            "outcome": 1.5 * age + hidden + rng.normal(0, 0.5, 80) > 0,
            "age": age,
            "ward": rng.choice(["a", "b", "c", None], 80),
        }
    )
    return plant(samples, np.column_stack([age, age, *[gene_effect * hidden] * 3]), 100, 0, rng)


def test_the_p_value_tests_only_what_genes_add_to_covariates():
    options = {"covariates": "age,ward", "permutations": 39, "repeats": 2, "panel_size": 3}
    p_values = [run(with_covariate(seed, 0), **options).p_value for seed in range(20)]
    assert np.mean(p_values) > 0.35
    assert sum(p <= 0.05 for p in p_values) <= 3
    cohort = with_covariate(0, 2)
    result = run(cohort, **options)
    table = result.tables["comparison"].query("metric == 'auc'").set_index("model")
    assert result.p_value == 0.025
    assert result.findings["permutation"]["observed"] == pytest.approx(
        table.loc["covariates alone", "gain_over_it"]
    )
    assert table.loc["genes alone", "estimate"] > 0.7
    calls = result.predict(cohort.expression, cohort.samples.drop(columns="outcome"))
    assert (calls["prediction"] == cohort.samples["outcome"].astype(str).to_numpy()).mean() > 0.85


def test_panel_size_is_chosen_in_each_fold():
    few, many = (
        run(simulate_cohort(100, 200, n_planted=n, shift=shift), panel_size="auto", repeats=1)
        for n, shift in ((1, 5), (30, 0.8))
    )
    assert len(few.panel) == 1 < 6 < len(many.panel)
    assert (
        few.tables["selection_frequency"]["times_chosen"].sum()
        < many.tables["selection_frequency"]["times_chosen"].sum() / 4
    )


def rare(n_samples, shift, seed=0):
    is_case = np.arange(n_samples) % 10 == 0
    return plant(
        pd.DataFrame({"outcome": is_case}),
        np.outer(is_case, [shift] * 3),
        20,
        0,
        np.random.default_rng(seed),
    )


def test_a_weak_panel_still_calls_the_rare_class_and_a_wanted_rate_is_met():
    assert run(rare(400, 0.5)).nested["sensitivity"]["estimate"] > 0.25
    for metric in ("sensitivity", "specificity"):
        result = run(rare(600, 0.8), **{metric: 0.9})
        assert result.nested[metric]["estimate"] == pytest.approx(0.9, abs=0.04)
    new = rare(2000, 0.8)
    assert "was in training" not in result.predict(new.expression[600:])["note"].sum()


def test_probabilities_are_calibrated_on_new_samples():
    cohort = simulate_cohort(2100, 2000, shift=0.9)
    result = run(replace(cohort, expression=cohort.expression[:100], samples=cohort.samples[:100]))
    calls = result.predict(cohort.expression[100:])
    is_case = (cohort.samples["outcome"][100:] == "case").to_numpy()
    confidence = np.maximum(calls["probability_case"], calls["probability_control"])
    accuracy = ((calls["probability_case"] > 0.5) == is_case).mean()
    assert confidence.mean() == pytest.approx(accuracy, abs=0.07)
    assert (1 / (1 + np.exp(-calls["score"].abs()))).mean() > accuracy + 0.07  # Raw odds are not.
    assert result.findings["calibration"]["brier"] == pytest.approx(
        ((calls["probability_case"] - is_case) ** 2).mean(), abs=0.05
    )


def test_sites_and_single_samples_are_left_out_in_turn(cohort):
    sited = replace(cohort, samples=cohort.samples.assign(site=np.arange(40) // 14))
    result = run(sited, leave_out="site", permutations=19)
    assert result.tables["predictions"]["fold"].tolist() == [1] * 14 + [2] * 14 + [3] * 12
    assert result.tables["subgroups"]["n_samples"].tolist() == [14, 14, 12]
    one_out = run(cohort, folds=40, permutations=19)
    assert "auc" not in one_out.nested
    assert (one_out.findings["permutation"]["statistic"], one_out.p_value) == ("error", 0.05)


def test_a_twin_gene_is_named_as_a_substitute(cohort):
    twin = cohort.expression[cohort.planted[0]] + np.random.default_rng(0).normal(0, 0.05, 40)
    result = run(
        replace(cohort, expression=cohort.expression.assign(twin=twin)),
        panel_size=1,
        genes=["twin", cohort.planted[0], "G00001"],
    )
    (row,) = result.tables["substitutes"].itertuples()
    assert {row.gene, row.substitute} == {"twin", cohort.planted[0]}
    assert row.correlation > 0.95


def test_compare_shares_folds_and_allows_for_picking_the_best(cli, files, tmp_path):
    words = (
        "--outcome",
        "outcome",
        "--methods",
        "greedy,top-genes,elastic-net,ktsp",
        "--set",
        "penalty=1",
        "--permutations",
        39,
    )
    found = json.loads(cli("compare", *files, *words, "--out", tmp_path / "all", "--json").stdout)
    runs = {name: sigfold.load(tmp_path / "all" / name) for name in found["methods"]}
    assert list(runs) == ["greedy", "top-genes", "elastic-net", "ktsp", "random"]
    assert len({tuple(each.tables["predictions"]["sample"]) for each in runs.values()}) == 1
    assert found["methods"]["greedy"]["gain_over_random"] == pytest.approx(
        auc(runs["greedy"]) - auc(runs["random"])
    )
    assert found["methods"]["greedy"]["gain_over_random_low"] > 0
    noise = simulate_cohort(40, 100, n_planted=0)
    table = sigfold.compare(
        noise.expression,
        noise.samples,
        outcome="outcome",
        methods=["greedy", "ktsp", "profile"],
        permutations=39,
    ).table[:3]
    assert (table["p_value_allowing_for_choice"] > table["p_value"]).all()


def test_any_estimator_is_validated_and_none_is_stored(cohort, tmp_path):
    result = run(
        cohort,
        method=make_pipeline(SelectKBest(k=3), LogisticRegression()),
        permutations=19,
        repeats=1,
        out=tmp_path,
    )
    assert (result.panel, result.p_value) == (cohort.planted, 0.05)
    assert {path.suffix for path in tmp_path.rglob("*.*")} <= {
        ".json",
        ".csv",
        ".parquet",
        ".html",
        ".svg",
        ".pdf",
    }
    with pytest.raises(sigfold.InputError, match="not stored"):
        result.predict(cohort.expression)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "days", "event": "never"}, "no events"),
        (
            {"outcome": "days", "event": "relapse", "method": "profile"},
            "profile is for two classes, and this outcome is a censored time",
        ),
        ({"outcome": "band", "method": "ratioscore"}, "ratioscore is for two classes"),
        ({"outcome": "band", "subject": "band"}, "Too few subjects for 5 folds"),
        ({"outcome": "relapse", "covariates": "copy"}, "copy is identical to the outcome"),
        ({"outcome": "relapse", "covariates": "relapse"}, "which is the outcome"),
        (
            {"outcome": "relapse", "covariates": "stage", "method": "ktsp"},
            "ktsp does not take --covariates",
        ),
        ({"outcome": "relapse", "strata": "band"}, "No permutation can change the outcome"),
        ({"outcome": "relapse", "holdout": 0.4, "folds": 3}, "Keep one"),
        ({"outcome": "band", "tiers": "early"}, "must leave one class"),
    ],
)
def test_mistakes_are_named(options, message):
    cohort = simulate_gurevich(20)
    band = pd.cut(
        cohort.samples["days"], [0, 499, 1263, 9999], labels=["early", "late", "none"]
    ).astype(str)
    samples = cohort.samples.assign(
        never=0, band=band, copy=cohort.samples["relapse"].map({0: "no", 1: "yes"})
    )
    with pytest.raises(sigfold.InputError, match=message):
        run(replace(cohort, samples=samples), **options)


def test_one_incomplete_pair_or_a_covariate_that_varies_within_subjects_costs_little():
    rng, place = np.random.default_rng(0), np.arange(59)
    for is_case, options in ((place % 2 == 0, {}), (place // 2 % 2 == 0, {"covariates": "hour"})):
        samples = pd.DataFrame({"outcome": is_case, "person": place // 2, "hour": rng.random(59)})
        cohort = plant(samples, np.outer(is_case, [2.0] * 4), 1000, 0, rng)
        assert (
            sorted(run(cohort, subject="person", panel_size=4, **options).panel) == cohort.planted
        )


def test_the_audit_names_a_confounder_an_outlier_and_what_the_batch_predicts():
    noise = simulate_cohort(80, 200, n_planted=0)
    is_case = noise.samples["outcome"] == "case"
    samples = noise.samples.assign(
        ward=is_case ^ (noise.samples.groupby("outcome").cumcount() < 8), age=np.arange(80)
    )
    noise.expression.loc["S0009"] += np.random.default_rng(0).normal(0, 2, 200)
    result = run(replace(noise, samples=samples))
    audit = result.tables["audit"].set_index("column")
    test = chi2_contingency(pd.crosstab(samples["ward"], is_case), False)
    assert audit.loc["ward", ["association", "p_value"]].tolist() == pytest.approx(
        [0.6, test.pvalue], rel=1e-5
    )
    assert "0 to 1: ward (0.60). A panel" in " ".join(result.findings["notes"])
    assert result.tables["outliers"]["sample"].tolist() == ["S0009"]
    assert "The batch alone gives a nested AUC of 0.80" in " ".join(
        run(replace(noise, samples=samples), batch="ward").findings["notes"]
    )


def test_forced_genes_survive_an_automatic_size_and_a_hold_out_counts_only_its_own(cohort):
    forced = list(cohort.expression.columns[:6])
    times = (
        run(cohort, force_genes=forced, panel_size="auto", repeats=1)
        .tables["selection_frequency"]
        .set_index("gene")
    )
    assert (times.loc[forced, "frequency"] == 1).all()
    samples = cohort.samples.assign(ward=np.arange(40) % 2, age=np.arange(40))
    result = run(replace(cohort, samples=samples), holdout=0.4, subgroups="ward", covariates="age")
    assert result.tables["subgroups"]["n_samples"].sum() == 16
    gain = result.tables["comparison"].query("model == 'covariates alone'").iloc[0]
    assert gain["gain_over_it_low"] < gain["gain_over_it"] < gain["gain_over_it_high"]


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
    with pytest.raises(sigfold.InputError, match="--scale ct or --scale log"):
        result.predict(matrix, standardize=True)


def test_a_site_that_is_left_out_gets_an_interval_of_its_own():
    noise = simulate_cohort(60, 50, n_classes=0, n_planted=0)
    table = run(
        replace(noise, samples=noise.samples.assign(site=np.arange(60) // 22)), leave_out="site"
    ).tables["subgroups"]
    assert ((table["r2_low"] < table["r2"]) & (table["r2"] < table["r2_high"])).all()
