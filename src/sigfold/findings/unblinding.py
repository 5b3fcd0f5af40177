"""A file of predictions, joined to the labels that were kept from it."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sigfold.arrays import Floats, Ints, numbered
from sigfold.data.columns import Columns, Roster, find_label
from sigfold.data.labels import class_named, class_of_label, positive_last, read_events
from sigfold.errors import InputError
from sigfold.model.locked import Predicted
from sigfold.model.seal import SUFFIX, Seal
from sigfold.options.spec import EvaluateOptions
from sigfold.readers.cohort import Source, as_path
from sigfold.readers.sheet import join, read_sheet, sheet_of_frame
from sigfold.storage.dataset import Dataset
from sigfold.storage.spreadsheet import as_typed
from sigfold.validation.outcome import RISK_GROUPS, Outcome, Predictions
from sigfold.wording import count, listing


@dataclass(frozen=True)
class Unblinded:
    seal: Seal | None
    predicted: Predicted
    rows: Ints  # Of the file's samples, those that are judged.
    sample_ids: list[str]
    subjects: Ints
    outcome: Outcome
    predictions: Predictions
    left_out: dict[str, str]
    is_blind: bool
    notes: list[str]


def unblind(path: Path, samples: Source, options: EvaluateOptions) -> Unblinded:
    seal, calls = Seal.beside(path), _read_calls(path)
    if seal is None and "note" in calls.sheet and not options.unsealed:
        raise InputError(
            f"{path} has no seal beside it. Keep {path.name}{SUFFIX} with it, or add --unsealed "
            "to go on without."
        )
    if not options.outcome:
        if seal is None:
            raise InputError("--outcome is needed, since no seal says what was predicted.")
        options = options.model_copy(update={"outcome": seal.outcome.column})
    sheet = read_sheet(place) if (place := as_path(samples)) else sheet_of_frame(samples)
    joined = join(sheet, calls.sample_ids, str(path))
    labelled = _table(calls.sample_ids, joined.columns)
    columns, roster = Columns(labelled, options.derive), Roster(labelled)
    roster.left_out |= dict.fromkeys(joined.without_values, "not among the predictions")
    columns.name(options.outcome, "--outcome")
    roster.keep_meeting(options.where, columns)
    roster.keep(np.array(calls.cells("prediction", str(path))) != "", "no call")

    predicted = seal.outcome if seal else _as_the_files_suggest(calls, columns, options)
    outcome = _read_outcome(columns, predicted, options, roster)
    is_blind, notes = _leave_out_training(seal, calls.sample_ids, roster)
    if seal is None:
        notes.append("The predictions are not sealed, so nothing shows that they were made blind.")
    elif seal.is_standardised:
        notes.append("The cohort was standardised, so each call depended on the other samples.")

    rows = roster.rows()
    outcome, predictions = outcome.take(rows), _read_predictions(calls, predicted, rows, str(path))
    if predicted.cuts:
        outcome = outcome.in_bands(predicted.cuts)
    outcome = replace(outcome, tolerance=predicted.tolerance)
    if _is_reversed(predicted, options.positive):
        predicted = predicted.model_copy(update={"classes": predicted.classes[::-1]})
        outcome = replace(outcome, values=1 - outcome.values)
        predictions = Predictions(1 - predictions.calls, predictions.scores[::-1])
    ids = [calls.sample_ids[row] for row in rows]
    subjects = _subjects(columns, options.subject, rows)
    return Unblinded(
        seal, predicted, rows, ids, subjects, outcome, predictions, roster.left_out, is_blind, notes
    )


def _leave_out_training(
    seal: Seal | None, sample_ids: list[str], roster: Roster
) -> tuple[bool, list[str]]:
    """Unless that leaves nothing to judge. Returns whether the test is blind, and notes."""
    is_new = np.array([not seal or sample not in seal.in_training for sample in sample_ids])
    is_blind, notes = bool(is_new[roster.kept].any()), []
    if old := [sample_ids[row] for row in np.flatnonzero(roster.kept & ~is_new)]:
        fate = "left out" if is_blind else "all there is to judge"
        notes.append(
            f"{count(len(old), 'sample')} had been in training, by their values, and are {fate}: "
            f"{listing(old)}."
        )
    if is_blind:
        roster.keep(is_new, "was in training")
    new = np.compress(roster.kept & is_new, sample_ids).tolist()
    if same_ids := [sample for sample in new if seal and sample in seal.training.samples]:
        notes.append(
            f"{count(len(same_ids), 'sample')} have a training sample's id, but other values: "
            f"{listing(same_ids)}. If they are the same people, this is no blind test."
        )
    return is_blind, notes


def _is_reversed(predicted: Predicted, positive: str | None) -> bool:
    """Whether --positive names the model's negative class."""
    if not positive or predicted.kind != "two classes":
        return False
    return class_named(positive, predicted.classes, "--positive") == predicted.classes[0]


def _subjects(columns: Columns, column: str | None, rows: Ints) -> Ints:
    """A sample with none is a subject of its own."""
    ids = columns.sample_ids
    names = columns.cells(column, "--subject") if column else ids
    return numbered([names[row] or f" {ids[row]}" for row in rows])


def _table(sample_ids: list[str], sheet: dict[str, list[str]]) -> Dataset:
    return Dataset(np.empty((len(sample_ids), 0)), sample_ids, [], sheet, "log")


def _read_calls(path: Path) -> Columns:
    table = read_sheet(path)
    sheet = {
        as_typed(name): list(map(as_typed, cells))
        for name, cells in zip(table.names, table.columns, strict=True)
    }
    if not {"sample", "prediction"} <= sheet.keys():
        raise InputError(
            f"{path} has no columns `sample` and `prediction`. Name the file that `sigfold "
            "predict` wrote."
        )
    return Columns(_table(sheet["sample"], sheet))


def _as_the_files_suggest(calls: Columns, columns: Columns, options: EvaluateOptions) -> Predicted:
    """For predictions from elsewhere: two classes, or a number."""
    called = sorted(set(calls.labels("prediction", "--outcome")) - {""})
    sizes = Counter(columns.labels(options.outcome, "--outcome"))
    labels = sorted(set(sizes) - {""})
    known = list(dict.fromkeys(class_of_label(options.classes, labels, options.outcome).values()))
    classes = known + [name for name in called if find_label(name, known) is None]
    if len(classes) == 2:
        classes = positive_last(classes, sizes, options.positive, bool(options.classes))
    elif calls.parse("prediction", "The predictions")[1].any():
        raise InputError(
            "Predictions with no seal must be numbers or of two classes, but these and the sheet "
            f"have {listing(classes)}."
        )
    kind, classes = ("two classes", classes) if len(classes) == 2 else ("a number", [])
    return Predicted(
        column=options.outcome,
        kind=kind,
        classes=classes,
        pools={},
        cuts=[],
        tolerance=None,
        horizon=None,
    )


def _read_outcome(
    columns: Columns, predicted: Predicted, options: EvaluateOptions, roster: Roster
) -> Outcome:
    if predicted.kind in ("two classes", "several classes"):
        return _read_classes(columns, predicted, options, roster)
    values = columns.numbers(options.outcome, "--outcome", roster.kept)
    roster.keep(~np.isnan(values), "no outcome")
    if predicted.kind == "a number":
        return Outcome(values, 0)
    if options.event is None:
        raise InputError(
            "The model predicts a censored time. Name the event's column with --event."
        )
    event = read_events(columns, options.event, values, roster.kept)
    roster.keep(~np.isnan(event), "no event status")
    return Outcome(values, 0, event=event, horizon=predicted.horizon)


def _read_classes(
    columns: Columns, predicted: Predicted, options: EvaluateOptions, roster: Roster
) -> Outcome:
    """Labels are pooled as --classes says, or else as they were in training."""
    labels = columns.labels(options.outcome, "--outcome", (*options.classes, *predicted.pools))
    roster.keep(np.array(labels) != "", "no outcome")
    present = sorted({label for label, kept in zip(labels, roster.kept, strict=True) if kept})
    pools = predicted.pools
    if options.classes:
        pools = class_of_label(options.classes, present, options.outcome)
    codes = {}
    for label in present:
        name = pools.get(find_label(label, list(pools)) or "", "" if options.classes else label)
        if found := find_label(name, predicted.classes):
            codes[label] = predicted.classes.index(found)
    if not codes:
        raise InputError(
            f"Column {options.outcome!r} has {listing(present)}, but the model calls "
            f"{listing(predicted.classes)}. Say which is which, as in --classes "
            f"'{predicted.classes[-1]}={present[0]}'."
        )
    roster.keep(np.isin(labels, list(codes)), "not one of the model's classes")
    values = np.array([codes.get(label, -1) for label in labels], float)
    return Outcome(values, len(predicted.classes))


def _read_predictions(calls: Columns, predicted: Predicted, rows: Ints, source: str) -> Predictions:
    def numbers(name: str) -> Floats:
        return calls.numbers(name, source)[rows]

    if predicted.kind == "a number":
        return Predictions(numbers("prediction"), numbers("prediction")[None])
    names, cells = predicted.classes or RISK_GROUPS, calls.cells("prediction", source)
    called = np.array([names.index(find_label(cells[row], names) or "") for row in rows], float)
    if predicted.kind == "a censored time":
        return Predictions(called, numbers("score")[None])
    if predicted.kind == "two classes":
        return Predictions.of_two(
            numbers("score") if "score" in calls.sheet else called, called > 0
        )
    scores = np.array([numbers(f"score_{name}") for name in names])
    return Predictions(called, scores, numbers("time_if_first_band") if predicted.cuts else None)
