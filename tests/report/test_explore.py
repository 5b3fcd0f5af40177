"""`explore` against R 4.2.2, whose outputs have 12 to 15 digits, and on simulated cohorts."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sigfold
from sigfold.exploration.cohort_table import fisher
from sigfold.exploration.structure import distances
from sigfold.simulation import simulate_cohort
from sigfold.stats.association import benjamini_hochberg, bonferroni


@pytest.fixture
def oracles(shared_data):
    return shared_data / "oracles"


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        (
            {"outcome": "cell_type", "control": "T"},
            "welch_t welch_p student_t student_p welch_bh welch_bonferroni",
        ),
        ({"outcome": "group"}, "anova_p"),
        ({"outcome": "age"}, "pearson_r pearson_p spearman_p"),
    ],
)
def test_gene_tests_match_r(oracles, options, columns):
    folder, columns = oracles / "tests", columns.split()
    expected = pd.read_csv(folder / "per_gene.csv", index_col=0)
    table = sigfold.explore(folder / "input.csv", folder / "samples.csv", **options).tables[
        "gene_tests"
    ]
    table = (
        table.drop_duplicates("gene").set_index("gene").rename(columns={"correlation": "pearson_r"})
    )
    assert_allclose(table.loc[expected.index, columns], expected[columns], rtol=1e-7)


def test_corrections_and_fisher_match_r(oracles):
    edge = pd.read_csv(oracles / "tests" / "p_adjust_edge.csv")
    assert_allclose(benjamini_hochberg(edge["p"].to_numpy()), edge["bh"])
    assert_allclose(bonferroni(edge["p"].to_numpy()), edge["bonferroni"])
    tables = pd.read_csv(oracles / "tests" / "fisher.csv")
    tables = tables[
        (tables.a + tables.b)
        * (tables.c + tables.d)
        * (tables.a + tables.c)
        * (tables.b + tables.d)
        > 0
    ]
    found = [fisher(cells.reshape(2, 2), 0)[1] for cells in tables[list("abcd")].to_numpy()]
    assert_allclose(found, tables["p_two_sided"], rtol=1e-7)


def test_fisher_for_larger_tables_is_near_the_exact_value():
    # Of the 90 ways to deal six samples into three pairs, 6 x 1 keep each pair together.
    assert fisher(2 * np.eye(3, dtype=int), 0)[1] == pytest.approx(6 / 90, abs=0.01)


@pytest.mark.parametrize("name", ["veer_samples", "qpcr_samples", "qpcr_genes"])
def test_clustering_with_gaps_matches_r(oracles, name):
    folder, (source, side) = oracles / "hclust", name.split("_")
    values = pd.read_csv(folder / f"{source}_input.csv", index_col=0)
    values = values.T if side == "samples" else values
    tree = json.loads((folder / f"{name}_tree.json").read_text())
    assert values.isna().any(axis=None)
    assert_allclose(
        distances(values.to_numpy()),
        pd.read_csv(folder / f"{name}_distances.csv", index_col=0),
        rtol=1e-8,
    )
    sheet = pd.DataFrame({"side": np.arange(len(values)) % 2}, values.index)
    tables = sigfold.explore(
        values, sheet, outcome="side", scale="log", clusters=3, gene_missing=1, sample_missing=1
    ).tables
    assert_allclose(tables["tree"]["height"], tree["height"], rtol=1e-8)
    found = tables["clusters"].set_index("sample").loc[tree["labels"], "average_linkage"]
    assert (pd.factorize(found)[0] + 1).tolist() == tree["cut_3"]


def test_survival_matches_r(oracles):
    folder = oracles / "survival"
    explored = sigfold.explore(
        folder / "gse7390_genes.csv",
        folder / "gse7390_input.csv",
        outcome="time",
        event="event",
        by="group,group3",
    )
    expected = json.loads((folder / "gse7390_results.json").read_text())
    for column, test in explored.findings["log_rank"].items():
        assert test["p_value"] == pytest.approx(expected[f"logrank_{column}"]["p"], rel=1e-8)
    assert len(explored.findings["log_rank"]) == 2
    cox = pd.read_csv(folder / "gse7390_cox_per_gene.csv", index_col=0)
    found = explored.tables["gene_tests"].set_index("gene").loc[cox.index]
    assert_allclose(found["cox_p"], cox["score_p"], rtol=1e-6)


def test_gaps_are_left_out_gene_by_gene(cohort):
    expression, is_case = cohort.expression.copy(), cohort.samples["outcome"] == "case"
    expression.iloc[:7, 0], expression.iloc[:, 1] = np.nan, 0.1
    cohort.samples["age"] = age = np.arange(40.0) ** 2
    explored = sigfold.explore(expression, cohort.samples, outcome="outcome")
    table, gene = explored.tables["gene_tests"].set_index("gene"), expression.iloc[:, 0]
    sides = gene[is_case].dropna(), gene[~is_case].dropna()
    assert_allclose(
        table.loc[gene.name, ["welch_p", "anova_p", "log2_fold_change"]].astype(float),
        [
            stats.ttest_ind(*sides, equal_var=False).pvalue,
            stats.f_oneway(*sides).pvalue,
            sides[0].mean() - sides[1].mean(),
        ],
    )
    assert expression.columns[1] not in table.index and "do not vary" in repr(explored)
    assert set(table.index[:3]) == set(cohort.planted)
    assert_allclose(
        explored.tables["cohort"]["p"], stats.ttest_ind(age[is_case], age[~is_case]).pvalue
    )


def test_only_clustering_that_is_labelled_so_sees_the_outcome(tmp_path):
    noise = simulate_cohort(40, 2000, shift=0, correlation=0)
    shuffled = noise.samples.assign(outcome=noise.samples["outcome"].to_numpy()[::-1])
    options = {"outcome": "outcome", "cluster_genes": 50}
    first, second = (
        sigfold.explore(noise.expression, sheet, **options).tables
        for sheet in (noise.samples, shuffled)
    )
    for name in ("clusters", "pca"):
        assert first[name].drop(columns="group").equals(second[name].drop(columns="group"))
    chosen = sigfold.explore(
        noise.expression, noise.samples, cluster_on="outcome", out=tmp_path, **options
    ).tables["clusters"]
    assert pd.crosstab(chosen["k_means"], chosen["group"]).max(axis=1).sum() >= 38
    assert "genes chosen by the outcome" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--control", "contrl"], "Did you mean 'control'"),
        (["--by", "outcome"], "--event"),
        (["--batch", "plate"], "no column 'plate'"),
        (["--clusters", "41"], "one for each cluster"),
    ],
)
def test_bad_options_write_nothing(cli, files, tmp_path, words, cause):
    done = cli("explore", *files, "--outcome", "outcome", "--out", tmp_path / "out", *words)
    assert done.exit_code == 2 and cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_command_keeps_its_findings_and_spares_other_folders(cli, files, tmp_path):
    words = "explore", *files, "--outcome", "outcome", "--no-report", "--json", "--out"
    done = cli(*words, tmp_path / "out")
    assert json.loads(done.stdout) == json.loads(
        (tmp_path / "out" / "exploration.json").read_text()
    )
    refused = cli(*words, tmp_path)
    assert refused.exit_code == 2 and "never overwritten" in refused.stderr
