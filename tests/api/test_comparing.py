"""Several methods on the same folds, and estimators from outside."""

import json

import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import sigfold
from sigfold.simulation import simulate_cohort
from tests.api.running import auc, run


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
