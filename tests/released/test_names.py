"""Programs that follow the manual of a release keep working."""

import click

import sigfold
from sigfold.cli.main import sigfold as command_line
from sigfold.methods.registry import METHODS

PYTHON_NAMES = [
    "GreedyClassifier",
    "GreedyRegressor",
    "InputError",
    "PanelClassifier",
    "PanelRegressor",
    "Result",
    "RunError",
    "__version__",
    "cancel",
    "compare",
    "demo",
    "estimate",
    "evaluate",
    "explore",
    "import_dataset",
    "load",
    "logs",
    "predict",
    "read_dataset",
    "resume",
    "run",
    "serve",
    "status",
    "submit",
    "wait",
    "worker",
    "write_report",
]
COMMANDS = [
    "cancel",
    "compare",
    "demo",
    "evaluate",
    "explore",
    "import",
    "logs",
    "predict",
    "report",
    "resume",
    "run",
    "scheduler",
    "status",
    "submit",
    "wait",
    "worker",
]


def test_every_name_and_command_is_there():
    assert set(PYTHON_NAMES) <= set(sigfold.__all__)
    assert all(getattr(sigfold, name) for name in PYTHON_NAMES)
    assert set(COMMANDS) <= set(command_line.list_commands(click.Context(command_line)))


def test_a_method_written_for_the_release_runs_and_predicts(cohort, monkeypatch):
    monkeypatch.setitem(METHODS, "centroid", "tests.released.centroid:Centroid")
    options = {"method": "centroid", "set": "power=1", "permutations": 19, "workers": 1}
    result = sigfold.run(cohort.expression, cohort.samples, outcome="outcome", **options)
    assert result.p_value == 0.05
    calls = result.predict(cohort.expression)["prediction"]
    assert (calls == cohort.samples["outcome"].to_numpy()).mean() > 0.9
