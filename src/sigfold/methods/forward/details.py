"""The paper's tables. All are the search's own view of its training samples, so optimistic."""

from collections.abc import Callable

import numpy as np

from sigfold.methods.base import ClassNumber, Details, GeneNumber, Predictor, SampleNumber, Table
from sigfold.methods.forward.search import SearchRecord
from sigfold.methods.problems import Problem
from sigfold.stats.classification import confusion
from sigfold.validation.outcome import Number
from sigfold.validation.resampling import StratifiedFolds
from sigfold.wording import count

_FOLDS_OF_A_FIFTH = StratifiedFolds(5, 10)
_PURPOSE = 2

FitPanel = Callable[[Problem, list[int]], Predictor]


def describe(record: SearchRecord, problem: Problem, fit_panel: FitPanel) -> Details:
    rounds, n_cut = record.rounds, len(record.tied) - len(record.final_errors)
    errors, times = np.unique(np.round(record.winner_errors, 2), return_counts=True)
    tables: dict[str, Table] = {
        "search_steps": {
            "panel_size": [len(step.best) for step in rounds],
            "best_panel": [_genes(step.best) for step in rounds],
            "apparent_error": [step.error for step in rounds],
            "panels_scored": [step.n_scored for step in rounds],
            "panels_tied": [step.n_tied for step in rounds],
            "cut_by_beam": [step.n_tied - step.n_kept for step in rounds],
        },
        "tied_panels": {
            "panel": [_genes(panel) for panel in record.tied],
            "search_error": record.tied_errors,
            "final_error": record.final_errors + [None] * n_cut,
            "tied_in_final_round": record.still_tied + [None] * n_cut,
            "chosen": [k == record.winner for k in range(len(record.tied))],
        },
        "apparent_error_distribution": {
            "error": errors.tolist(),
            "share_of_splits": (times / times.sum()).tolist(),
        },
        **_with_panel_fixed(record.tied[record.winner], problem, fit_panel),
    }
    notes = []
    if cut := sum(step.n_tied - step.n_kept for step in rounds):
        notes.append(
            f"The beam cut {count(cut, 'panel')} of the {sum(step.n_tied for step in rounds):,} "
            f"that tied in the search's {count(len(rounds), 'step')}; --set beam=N keeps more."
        )
    if isinstance(problem.outcome, Number) and (tolerance := problem.outcome.tolerance):
        notes.append(f"An error is a miss by more than {tolerance:g}.")
    return Details(tables, notes)


def _genes(panel: list[int]) -> list[GeneNumber]:
    return [GeneNumber(gene) for gene in panel]


def _with_panel_fixed(panel: list[int], problem: Problem, fit_panel: FitPanel) -> dict[str, Table]:
    outcome, values = problem.outcome, problem.values(panel).T
    calls = np.empty((_FOLDS_OF_A_FIFTH.repeats, problem.rows.size))
    for split, held_out in enumerate(problem.held_out(_FOLDS_OF_A_FIFTH, _PURPOSE)):
        if held_out.any():
            predictor = fit_panel(problem.among(~held_out), panel)
            calls[split // _FOLDS_OF_A_FIFTH.folds, held_out] = predictor.predict(
                values[held_out]
            ).calls
    if not outcome.n_classes:
        samples = [SampleNumber(row) for row in problem.rows]
        return {
            "apparent_predictions": {
                "sample": samples,
                "observed": outcome.values.tolist(),
                "predicted": calls.mean(0).tolist(),
            }
        }
    shares = confusion(outcome.values, calls, outcome.sample_weights, outcome.n_classes)
    observed, called = (list(map(ClassNumber, side.ravel())) for side in np.indices(shares.shape))
    probabilities = (shares / shares.sum(1, keepdims=True)).ravel().tolist()
    return {
        "apparent_confusion": {"observed": observed, "called": called, "probability": probabilities}
    }
