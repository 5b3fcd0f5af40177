"""A locked model's calls for new samples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sigfold.arrays import Bools, Floats, Ints
from sigfold.data.columns import Columns, Roster, values_of
from sigfold.errors import InputError
from sigfold.model.locked import LockedModel, Training
from sigfold.model.new_values import scaled_values
from sigfold.options.spec import SampleOptions
from sigfold.preprocessing.scaling import reference_genes
from sigfold.stats.linear import standardise, training_moments
from sigfold.storage.dataset import Dataset, Scale
from sigfold.wording import count, listing

_MARGIN = 0.25  # Of the training range, beyond which a value earns a note.
_FEWEST_TO_STANDARDISE = 10

_FEWEST_MARKERS = 3
# In standard deviations. The first allows for rounding; the second is for equal digits.
_SAME, _IDENTICAL = 0.02, 1e-5


class _Remark(NamedTuple):
    """Part of a sample's note."""

    cause: str
    detail: str = ""  # With the punctuation that joins it to the cause.


@dataclass(frozen=True)
class Calls:
    table: pd.DataFrame
    inputs: Floats  # (n_samples, n_inputs), as the predictor read them
    in_training: dict[str, str]  # The training sample that each of these is, under any name.
    causes: Counter[str]  # How many samples have each kind of remark in their note.


def chosen_samples(dataset: Dataset, options: SampleOptions) -> Dataset:
    """With the derived columns, and a note of any samples that --where leaves out."""
    columns, roster = Columns(dataset, options.derive), Roster(dataset)
    roster.keep_meeting(options.where, columns)
    dataset = replace(dataset, sheet=columns.sheet)
    if n_others := np.count_nonzero(~roster.kept):
        dataset = dataset.select(np.flatnonzero(roster.kept), np.arange(len(dataset.gene_ids)))
        dataset.notes.append(f"Not called, because of --where: {count(int(n_others), 'sample')}.")
    return dataset


def call(
    model: LockedModel, dataset: Dataset, stated_scale: Scale | None, standardises: bool
) -> Calls:
    scaled, genes = scaled_values(model, dataset, stated_scale, standardises)
    columns, names, own = Columns(dataset), list(model.training.inputs), model.panel_genes
    places, notes = (
        [names.index(gene) for gene in own],
        [list[_Remark]() for _ in dataset.sample_ids],
    )
    inputs = np.empty((len(scaled), len(names)))
    from_sheet = [names.index(each.name) for each in model.variables]
    inputs[:, from_sheet] = values_of(model.variables, columns, "The model").T
    if standardises:
        inputs[:, places] = _like_training(scaled[:, : len(own)], model.training_inputs[:, places])
    else:
        values, is_unknown = scaled.T[: len(model.genes)], np.zeros(len(scaled), bool)
        for frozen in model.steps:
            variables = frozen.step.read(columns)
            values = frozen.apply(values, variables)
            is_unknown |= np.isnan(variables).any(0)
        inputs[:, places] = values[: len(own)].T
        for row in np.flatnonzero(is_unknown).tolist():
            notes[row].append(_Remark("a new or missing batch or variable", ", taken as average"))

    table = _table(model, dataset.sample_ids, inputs)
    in_panel = [names.index(name) for name in model.panel]
    no_call = np.isnan(inputs[:, in_panel]).sum(1) > len(in_panel) / 2
    table.loc[no_call, table.columns[1:]] = np.nan
    for own_notes, remarks in zip(notes, _value_remarks(model, inputs, no_call), strict=True):
        own_notes += remarks
    twins = training_twins(model.training, dataset.sample_ids, scaled, genes)
    for row, twin in twins.items():
        notes[row].append(_Remark("was in training", f", as {twin}"))
    table["note"] = ["; ".join(cause + detail for cause, detail in each) for each in notes]
    in_training = {dataset.sample_ids[row]: twin for row, twin in twins.items()}
    causes = Counter(remark.cause for each in notes for remark in each)
    return Calls(table, inputs, in_training, causes)


def _table(model: LockedModel, sample_ids: list[str], inputs: Floats) -> pd.DataFrame:
    outcome, calibration = model.outcome.for_no_samples(), model.calibration
    predictions = model.fitted.predict(inputs)
    probabilities = calibration.probabilities(predictions.scores) if calibration else None
    columns = outcome.prediction_columns(predictions, probabilities)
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


def _value_remarks(model: LockedModel, inputs: Floats, no_call: Bools) -> Iterator[list[_Remark]]:
    """For each sample."""
    names, training = np.array(list(model.training.inputs)), model.training_inputs
    low, high = np.fmin.reduce(training, axis=0), np.fmax.reduce(training, axis=0)
    is_outside = (inputs < low - _MARGIN * (high - low)) | (inputs > high + _MARGIN * (high - low))
    references = reference_genes(model.scaling)
    for is_missing, outside, is_uncalled in zip(np.isnan(inputs), is_outside, no_call, strict=True):
        if is_uncalled and references and is_missing.all():
            why = f"a reference gene ({listing(references)}) failed, or nothing was measured"
            yield [_Remark("no call", f": {why}")]
        elif is_uncalled:
            why = f"most of the panel is missing ({listing(names[is_missing])})"
            yield [_Remark("no call", f": {why}")]
        else:
            causes = {"called without": is_missing, "outside the training range": outside}
            yield [
                _Remark(cause, f": {listing(names[which])}")
                for cause, which in causes.items()
                if which.any()
            ]


def training_twins(
    training: Training, sample_ids: list[str], scaled: Floats, genes: list[str]
) -> dict[int, str]:
    """By row, the training sample that a new one equals in the marker genes.

    A value that many training samples share, such as the floor, is no evidence. A few genes
    may differ, as they do between two exports of one experiment.
    """
    known, markers = training.markers_among(genes)
    if not known:
        return {}
    _, deviation = training_moments(markers, np.ones(markers.shape[1], bool))
    is_telling = np.array([_times_seen(row) <= 2 for row in markers])
    # With few genes, only equal digits rule out chance.
    tolerance = _SAME if len(known) >= 2 * _FEWEST_MARKERS else _IDENTICAL
    limit = np.nan_to_num(deviation, posinf=0)[:, None] * tolerance
    enough_under_same_id = max(_FEWEST_MARKERS + 1, len(known) / 4)
    twins, names = {}, np.array(training.samples)
    for row, sample in enumerate(scaled[:, known]):
        gaps = np.abs(markers - sample[:, None])
        n_same, n_other = ((gaps <= limit) & is_telling).sum(0), (gaps > limit).sum(0)
        is_same = n_same >= _FEWEST_MARKERS * (1 + n_other)
        is_same |= (names == sample_ids[row]) & (n_same >= enough_under_same_id)
        if is_same.any():
            twins[row] = training.samples[int((n_same * is_same).argmax())]
    # Once ids are seen to mean the same samples in both cohorts, the rest of them do too.
    shared = {row: name for row, name in enumerate(sample_ids) if name in training.samples}
    is_same_naming = sum(twins.get(row) == name for row, name in shared.items()) > len(shared) / 2
    return dict(sorted((shared | twins).items())) if is_same_naming else twins


def _times_seen(values: Floats) -> Ints:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[codes]
