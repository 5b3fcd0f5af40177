"""A locked model's calls for new samples."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sigfold.arrays import Bools, Floats
from sigfold.errors import InputError
from sigfold.jobs.blind.locked_model import LockedModel
from sigfold.jobs.blind.new_values import scaled_values
from sigfold.jobs.blind.twins import training_twins
from sigfold.jobs.columns import Columns
from sigfold.jobs.findings.naming import prediction_columns
from sigfold.jobs.option_types import SampleOptions
from sigfold.jobs.preparing.selection import Roster
from sigfold.jobs.variables import encode
from sigfold.methods.standardise import standardise, training_moments
from sigfold.storage.dataset import Dataset, Scale
from sigfold.wording import count, listing

_MARGIN = 0.25  # Of the training range, beyond which a value earns a note.
_FEWEST_TO_STANDARDISE = 10


@dataclass(frozen=True)
class Calls:
    table: pd.DataFrame
    inputs: Floats  # (n_samples, n_inputs), as the predictor read them
    in_training: dict[str, str]  # The training sample that each of these is, under any name.


def chosen_samples(dataset: Dataset, options: SampleOptions) -> Dataset:
    """With the derived columns, and a note of any samples that --where leaves out."""
    columns, roster = Columns(dataset, options.derive), Roster(dataset)
    roster.keep_meeting(options.where, columns)
    dataset = replace(dataset, sheet=columns.sheet)
    if n_others := np.count_nonzero(~roster.kept):
        dataset = dataset.select(np.flatnonzero(roster.kept), np.arange(len(dataset.gene_ids)))
        dataset.notes.append(f"Not called, because of --where: {count(int(n_others), 'sample')}.")
    return dataset


def call(model: LockedModel, dataset: Dataset, stated_scale: Scale | None, is_moved: bool) -> Calls:
    scaled, genes = scaled_values(model, dataset, stated_scale, is_moved)
    columns, names, own = Columns(dataset), list(model.training.inputs), model.panel_genes
    places, notes = [names.index(gene) for gene in own], [list[str]() for _ in dataset.sample_ids]
    inputs = np.empty((len(scaled), len(names)))
    from_sheet = [names.index(each.name) for each in model.variables]
    inputs[:, from_sheet] = encode(model.variables, columns, "The model").T
    if is_moved:
        inputs[:, places] = _like_training(scaled[:, : len(own)], model.training_inputs[:, places])
    else:
        nuisance = encode(model.nuisance, columns, "The model")
        batches = np.zeros(len(scaled), np.int64)
        if model.combat:
            batches = model.combat.codes(columns, "The model")
        inputs[:, places] = model.frozen.apply(
            scaled[:, : len(model.genes)], [*range(len(own))], batches, nuisance
        )
        for row in np.flatnonzero(np.isnan(nuisance).any(0) | (batches < 0)).tolist():
            notes[row].append("a new or missing batch or variable, taken as average")

    table = _table(model, dataset.sample_ids, inputs)
    in_panel = [names.index(name) for name in model.panel]
    no_call = np.isnan(inputs[:, in_panel]).sum(1) > len(in_panel) / 2
    table.loc[no_call, table.columns[1:]] = np.nan
    _note_values(model, inputs, no_call, notes)
    twins = training_twins(model.training, dataset.sample_ids, scaled, genes)
    for row, twin in twins.items():
        notes[row].append(f"was in training, as {twin}")
    table["note"] = list(map("; ".join, notes))
    return Calls(table, inputs, {dataset.sample_ids[row]: twin for row, twin in twins.items()})


def _table(model: LockedModel, sample_ids: list[str], inputs: Floats) -> pd.DataFrame:
    outcome, calibration = model.outcome, model.calibration
    predictions = model.fitted.predict(inputs)
    probabilities = calibration.probabilities(predictions.scores) if calibration else None
    columns = prediction_columns(predictions, outcome.kind, outcome.classes, probabilities)
    return pd.DataFrame({"sample": sample_ids, **columns})


def _like_training(values: Floats, training: Floats) -> Floats:
    """Each gene gets its training mean and spread, which assumes a similar mix of outcomes."""
    if len(values) < _FEWEST_TO_STANDARDISE:
        raise InputError(
            f"--standardize learns from the new cohort, so needs {_FEWEST_TO_STANDARDISE} or more "
            f"samples, not {len(values)}."
        )
    mean, deviation = training_moments(training.T, np.ones(len(training), bool))
    scores = standardise(values.T, *training_moments(values.T, np.ones(len(values), bool))).T
    return np.where(np.isnan(values), np.nan, mean + scores * np.nan_to_num(deviation, posinf=0))


def _note_values(
    model: LockedModel, inputs: Floats, no_call: Bools, notes: list[list[str]]
) -> None:
    names, training = np.array(list(model.training.inputs)), model.training_inputs
    low, high = np.fmin.reduce(training, axis=0), np.fmax.reduce(training, axis=0)
    is_outside = (inputs < low - _MARGIN * (high - low)) | (inputs > high + _MARGIN * (high - low))
    references = [gene for step in model.scaling if step.step == "reference" for gene in step.genes]
    for own, is_missing, outside, is_uncalled in zip(
        notes, np.isnan(inputs), is_outside, no_call, strict=True
    ):
        if is_uncalled and references and is_missing.all():
            own.append(
                f"no call: a reference gene ({listing(references)}) failed, or nothing was measured"
            )
        elif is_uncalled:
            own.append(f"no call: most of the panel is missing ({listing(names[is_missing])})")
        else:
            remarks = {"called without": is_missing, "outside the training range": outside}
            own += [
                f"{remark}: {listing(names[which])}"
                for remark, which in remarks.items()
                if which.any()
            ]
