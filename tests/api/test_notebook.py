"""The Python interface as a notebook user meets it."""

import inspect
import io
import subprocess
import sys
import typing
import warnings
from types import SimpleNamespace

import click
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import sigfold
from sigfold.cli.main import sigfold as command_line
from sigfold.options.keywords import in_keywords
from sigfold.simulation import simulate_cohort
from tests.api.running import run

QUICK = {"permutations": 0, "learning_curve": 0, "repeats": 1}
FUNCTION_OF = {"import": "import_dataset", "scheduler": "serve", "report": "write_report"}
COMMANDS = command_line.list_commands(click.Context(command_line))


def function_of(command):
    return getattr(sigfold, FUNCTION_OF.get(command, command))


@pytest.mark.parametrize("command", COMMANDS)
def test_keywords_are_the_commands_options(command):
    parameters = command_line.get_command(click.Context(command_line), command).params
    options = {each.name for each in parameters if isinstance(each, click.Option)}
    options -= {"as_json", "dry_run"}  # A result has `findings`, and `estimate` is the dry run.
    keywords = inspect.signature(function_of(command)).parameters
    assert all(each.kind is not each.VAR_KEYWORD for each in keywords.values())
    arguments = list(keywords)[: sum(isinstance(each, click.Argument) for each in parameters)]
    expected = set(keywords) - {*arguments, "watcher"}
    if command == "demo":  # Only Python can vary the whole run.
        expected &= options
    assert options == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_keywords_are_typed_and_documented(command):
    function = function_of(command)
    keywords = inspect.signature(function).parameters
    assert typing.get_type_hints(function).keys() == {*keywords, "return"}
    assert [name for name in keywords if name not in function.__doc__] == []


def test_the_defaults_that_are_shown_are_the_real_ones(cohort):
    shown = {name: each.default for name, each in inspect.signature(sigfold.run).parameters.items()}
    given = {"expression": cohort.expression, "samples": cohort.samples, "outcome": "outcome"}
    assert sigfold.run(**shown | given | QUICK).findings == run(cohort, repeats=1).findings


def test_a_type_checker_sees_the_keywords(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sigfold\n"
        "sigfold.run('x.tsv', outcome='y', panel_size=5).panel[0].upper()\n"
        "sigfold.run('x.tsv', outcome='y', panel_sise=5)\n"
        "sigfold.run('x.tsv', outcome='y', folds='five')\n"
    )
    words = "--follow-imports=silent", "--ignore-missing-imports", "--no-error-summary", script
    checked = subprocess.run([sys.executable, "-m", "mypy", *words], capture_output=True, text=True)
    errors = [line.split(":")[1] for line in checked.stdout.splitlines() if ": error:" in line]
    assert errors == ["3", "4"], checked.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panel_sise": 3}, "run has no keyword `panel_sise`. Did you mean 'panel_size'?"),
        ({"panel_size": 0}, "`panel_size`: it should be auto"),
        ({"folds": 30}, "small classes with `classes`, or use folds=20."),
        ({"floor": 2}, "`floor` and `cap` are for linear values"),
        ({"set": {"penalty": -1}}, "set['penalty'] cannot be -1"),
        ({"ignore_flags": "maybe"}, "`ignore_flags` cannot be 'maybe'"),
        ({"floor": 2}, "or add scale='linear'."),
        ({"batch_method": "combat"}, "batch_method='combat' needs the batches"),
        ({"where": "outcome=--folds"}, "where='outcome=--folds': no sample has '--folds' there"),
    ],
)
def test_errors_name_keywords(cohort, options, message):
    with pytest.raises(sigfold.InputError) as refusal:
        run(cohort, **options)
    assert message in str(refusal.value)


def test_the_command_names_its_own_options(cli, files):
    refusal = cli("run", *files, "--outcome", "outcome", "--floor", 2, "--dry-run")
    assert "--floor and --cap are for linear values" in refusal.stderr


@pytest.mark.parametrize(
    "text",
    [
        "Start one with: sigfold scheduler --workspace panels",
        "See `squeue --name x`, or `sigfold logs --workspace`.",
        "data/--folds/my--seed.csv is empty, and so is --pleats.",
    ],
)
def test_commands_and_paths_are_not_reworded(text):
    assert in_keywords(text) == text


def annotated(cohort, X):
    """With the attributes of an AnnData, whose package would hold pandas back."""
    genes = pd.DataFrame(index=cohort.expression.columns)
    layers = {"logged": cohort.expression.to_numpy()}
    return SimpleNamespace(X=X, obs=cohort.samples, var=genes, layers=layers, raw=None)


def test_every_way_to_give_the_data_gives_one_result(cohort, files):
    X, y, options = cohort.expression, cohort.samples["outcome"], QUICK | {"outcome": "outcome"}
    dataset = sigfold.read_dataset(*files)
    results = [
        sigfold.run(X, y, **QUICK),
        sigfold.run(X, outcome=y[::-1].rename(None), **QUICK),
        sigfold.run(files[0], cohort.samples.assign(outcome="stale"), outcome=y, **QUICK),
        sigfold.run(annotated(cohort, sparse.csr_matrix(X)), **options),
        sigfold.run(annotated(cohort, 0 * X.to_numpy()), layer="logged", **options),
        sigfold.run(dataset, **options),
    ]
    assert all(each.findings == run(cohort, repeats=1).findings for each in results)
    assert dataset.expression.equals(sigfold.read_dataset(*files).expression)


def test_a_time_and_its_event_as_series(cohort):
    time = pd.Series(range(1, 41), cohort.samples.index)
    event = cohort.samples["outcome"] == "case"
    result = sigfold.run(cohort.expression, outcome=time, event=event, **QUICK)
    sheet = pd.DataFrame({"outcome": time, "died": event})
    assert (
        result.findings
        == sigfold.run(cohort.expression, sheet, outcome="outcome", event="died", **QUICK).findings
    )


def test_an_outcome_without_ids_is_refused(cohort):
    with pytest.raises(sigfold.InputError, match="a Series whose index names them"):
        sigfold.run(cohort.expression, outcome=cohort.samples["outcome"].to_numpy())


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_result_goes_wherever_its_folder_does(cohort, tmp_path, is_kept):
    result = run(cohort, panel_size=3, out=tmp_path / "run" if is_kept else None)
    assert sorted(run(cohort, genes=result).panel) == sorted(result.panel)
    assert not set(run(cohort, exclude_genes=result).panel) & set(result.panel)
    assert len(sigfold.predict(result, cohort.expression)) == 40
    assert sigfold.load(result).findings == result.findings
    if is_kept:
        assert sigfold.resume(result).findings == result.findings
        assert sigfold.status(result)[0].state == sigfold.wait(result)[0].state == "done"
        assert sigfold.write_report(result) == str(tmp_path / "run" / "report.html")
    else:
        with pytest.raises(sigfold.InputError, match="not kept in a folder"):
            sigfold.write_report(result)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_table_of_predictions_is_judged_as_its_file_is(tmp_path, n_classes):
    cohort = simulate_cohort(70, 60, n_classes=n_classes, shift=2)
    result = sigfold.run(cohort.expression[:40], cohort.samples, outcome="outcome", **QUICK)
    calls = result.predict(cohort.expression[35:], out=tmp_path / "calls.csv")
    from_file = sigfold.evaluate(tmp_path / "calls.csv", cohort.samples).findings
    assert from_file["left_out"]["was in training"] == 5
    for table in (calls, calls.sort_values("score"), calls.set_index("sample")):
        assert sigfold.evaluate(table, cohort.samples["outcome"]).findings == from_file
    with pytest.raises(sigfold.InputError, match="not as `predict` returned it"):
        sigfold.evaluate(calls.assign(score=0.0), cohort.samples)


def test_a_table_from_elsewhere_is_judged_as_unsealed(cohort):
    calls = cohort.samples.rename(columns={"outcome": "prediction"})
    findings = sigfold.evaluate(calls, outcome=cohort.samples["outcome"]).findings
    assert (findings["n_correct"], findings["seal"]) == (40, None)


def test_every_result_gives_the_figures_of_its_report(cohort, tmp_path):
    tables, options = (cohort.expression, cohort.samples), {"outcome": "outcome"}
    result = run(cohort, permutations=19)
    kept = run(cohort, permutations=19, out=tmp_path)
    sigfold.write_report(kept)
    assert result.figures.keys() == {path.stem for path in tmp_path.glob("figures/*.svg")}
    others = {
        "roc": sigfold.evaluate(result.predict(cohort.expression), cohort.samples),
        "volcano": sigfold.explore(*tables, **options),
        "auc_by_method": sigfold.compare(*tables, methods=["top-genes"], **options | QUICK),
    }
    for name, shown in [("permutations", result), *others.items()]:
        figure = shown.figures[name]
        assert isinstance(figure, Figure)
        figure.savefig(image := io.BytesIO(), format="svg")
        assert b"<text" in image.getvalue()  # In sigfold's style, which keeps text as text.
        assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options", [{"backend": "dask"}, {"workers": 2}, {"panel_size": 3}, {"set": "C=2"}], ids=str
)
def test_an_estimator_refuses_the_options_that_it_cannot_honour(cohort, options):
    with pytest.raises(sigfold.InputError, match=f"`{next(iter(options))}` cannot apply"):
        run(cohort, method=LogisticRegression(), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"max_ct": 35},
        {"min_cpm": 5},
        {"early_stop": 10},
        {"statistic": "error"},
        {"repeats": 3, "folds": 40},
        {"worksheet": "Results"},
        {"samples_worksheet": "Patients"},
        {"layer": "raw"},
        {"cdf": "chip.cdf"},
        {"decimal": ","},
        {"replicates": "median"},
        {"ignore_flags": True},
        {"annotation_column": "Symbol"},
    ],
    ids=str,
)
def test_an_option_with_no_effect_is_named(cohort, options):
    with pytest.warns(sigfold.IgnoredOptionWarning, match=next(iter(options))) as caught:
        run(cohort, **options)
    assert [each.filename for each in caught] == [inspect.getfile(run)]


def test_the_command_names_it_too_and_nothing_else_is_named(cli, cohort, files):
    said = cli("run", *files, "--outcome", "outcome", "--max-ct", 35, "--dry-run").stderr
    assert said == "Warning: --max-ct has no effect here: it is for Ct values.\n"
    samples = cohort.samples.assign(site=[*"ABCD"] * 10)
    with warnings.catch_warnings(action="error", category=sigfold.IgnoredOptionWarning):
        options = {"outcome": "outcome", "leave_out": "site", "permutations": 0}
        sigfold.compare(cohort.expression, samples, methods="greedy", statistic="error", **options)


def test_a_series_hides_no_column_that_another_option_means(cohort):
    sheet = cohort.samples.assign(age=np.arange(len(cohort.samples)) + 20)
    options = {"where": "age<50", "permutations": 0}
    result = sigfold.run(cohort.expression, sheet, outcome=np.log(sheet["age"]), **options)
    assert result.findings["n_samples"] == 30
    with pytest.raises(sigfold.InputError, match="`batch` is written with the names of columns"):
        run(cohort, batch=sheet["age"])


def test_a_boolean_outcome_and_a_series_of_calls(cohort):
    is_case = cohort.samples["outcome"] == "case"
    result = sigfold.run(cohort.expression, outcome=is_case, positive=False, permutations=0)
    assert result.findings["positive"] == "False"
    calls = result.predict(cohort.expression).set_index("sample")["prediction"]
    assert sigfold.evaluate(calls, is_case).findings["n_correct"] > 0.8 * len(calls)
