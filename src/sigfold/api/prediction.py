"""The blind test: calling new samples, then judging those calls."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sigfold.api.summarised import Summarised
from sigfold.api.watcher import Watcher
from sigfold.errors import InputError
from sigfold.findings import evaluation
from sigfold.findings.unblinding import unblind
from sigfold.model.calling import call, chosen_samples
from sigfold.model.locked import LockedModel
from sigfold.model.new_values import trained_scale
from sigfold.model.seal import Seal
from sigfold.options.fields import check
from sigfold.options.spec import EvaluateOptions, PredictOptions
from sigfold.readers.cohort import Source, read_cohort
from sigfold.report.publish import publish_or_note
from sigfold.report.summaries import blind_summary
from sigfold.storage.records import Record
from sigfold.storage.results_folder import write_results
from sigfold.storage.store import Location, open_store

if TYPE_CHECKING:
    from sigfold.api.result import Result


def predict(
    model: "Location | LockedModel | Result",
    expression: Source,
    samples: "Source | None" = None,
    *,
    out: Location | None = None,
    watcher: Watcher | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Call each sample. No labels are needed, and no sample affects another's call.

    Parameters
    ----------
    model : path or Result
        A run's folder, or its `model.json`.
    expression : path or DataFrame
    samples : path or DataFrame, optional
        For a model that reads batches or clinical variables.
    out : path, optional
        A CSV file to write, with its seal. Only untouched predictions are ever replaced.
    **options
        Those of `sigfold predict`, such as `where`, `scale` and `standardize`.

    Returns
    -------
    DataFrame
        `sample`, `prediction`, `score`, class probabilities or a risk, and `note`.
        With `out`, `attrs["seal"]` is the seal's hash.
    """
    chosen = check(PredictOptions, options)
    if isinstance(model, str | os.PathLike):
        model = LockedModel.read(model)
    elif not isinstance(model, LockedModel):
        model = model.model
    # Plain numbers don't show that they are Ct values, but the model knows.
    is_ct = chosen.scale is None and trained_scale(model) == "ct" and not chosen.standardize
    reading = chosen.model_copy(update={"scale": "ct"}) if is_ct else chosen
    dataset = read_cohort(expression, samples, reading, model.genes, recipe=model.recipe)
    dataset = chosen_samples(dataset, chosen)
    for note in dataset.notes:
        (watcher or Watcher()).note(note)
    calls = call(model, dataset, chosen.scale, chosen.standardize)
    if out is not None:
        seal = Seal.of(model, dataset, calls, chosen.standardize)
        seal.write(calls, Path(out))
        calls.table.attrs["seal"] = seal.sha256
    return calls.table


class Evaluation(Summarised):
    """A blind test's `findings`, as `evaluate --json` prints them, and its `tables`."""

    def __init__(self, findings: Record, tables: dict[str, pd.DataFrame]) -> None:
        self.findings, self.tables = findings, tables

    def __repr__(self) -> str:
        return blind_summary(self.findings, self.tables)


def evaluate(
    predictions: Location,
    samples: Source,
    *,
    out: Location | None = None,
    no_report: bool = False,
    watcher: Watcher | None = None,
    **options: Any,
) -> Evaluation:
    """Check the seal of a file that `predict` wrote, and judge its calls against the truth.

    `options` are those of `sigfold evaluate`: `outcome`, `event`, `prevalence`, ...
    With `out`, the findings, the tables and, unless `no_report`, a report are kept in that folder.
    """
    if not isinstance(predictions, str | os.PathLike):
        raise InputError(
            "evaluate judges a sealed file, not a table. Give predict out='calls.csv', and then "
            "name that file here."
        )
    chosen = check(EvaluateOptions, options)
    evaluated = evaluation.evaluate(unblind(Path(predictions), samples, chosen), chosen.prevalence)
    if out is not None:
        write_results(open_store(out), "evaluation", evaluated.result, evaluated.tables)
        if not no_report:
            publish_or_note(out, (watcher or Watcher()).warn)
    return Evaluation(evaluated.result, evaluated.tables)
