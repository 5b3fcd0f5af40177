"""`ratioscore`: the fewest gene ratios that put the cases above every control (Tossberg 2013)."""

import numpy as np
from pydantic import Field

from sigfold.arrays import Bools, Floats, Ints, bitsets, round_up
from sigfold.methods.base import ClassNumber, Details, GeneNumber, Predictor, SampleNumber
from sigfold.methods.pairs.scan import (
    PairMethod,
    PairSettings,
    as_panel,
    best_pairs,
    controls_first,
    differences,
    ratio_names,
)
from sigfold.methods.problems import Problem
from sigfold.methods.single import Fit, Model, resubstituted
from sigfold.validation.outcome import Predictions
from sigfold.wording import indented

LEFT_OUT_SHARE = 0.2


class RatioscoreSettings(PairSettings):
    draws: int = Field(200, ge=1, le=5000)
    # The draws choose among so many ratios: those that cover most cases against all controls.
    shortlist: int = Field(1000, ge=1, le=20_000)


class RatioPredictor(Predictor):
    """The score is the number of log ratios strictly above their cut-offs; positive from 1."""

    ratios: list[tuple[int, int]]  # Places in the panel: the numerator, then the denominator.
    cutoffs: list[float]

    def is_above(self, panel_values: Floats) -> Bools:
        return differences(panel_values, self.ratios) > self.cutoffs

    def predict(self, panel_values: Floats) -> Predictions:
        score = self.is_above(panel_values).sum(1)
        return Predictions.of_two(score, score >= 1)

    def formula(self, inputs: list[str], classes: list[str]) -> list[str]:
        pairs = zip(ratio_names(inputs, self.ratios), self.cutoffs, strict=True)
        rules = (f"{name} > {cutoff:.6g}" for name, cutoff in pairs)
        return indented(f"Call {classes[1]} if any of these holds:", rules)


class Ratioscore(PairMethod[RatioscoreSettings]):
    settings_type = RatioscoreSettings
    description = (
        "covering the cases with gene ratios that exceed every control (Tossberg et al. 2013)"
    )
    size_counts = "ratios"

    def fit_one(self, problem: Problem) -> Fit:
        pairs = choose_ratios(problem, self.settings, self.panel_size)

        def model(size: int | None) -> Model:
            return ratio_model(problem, pairs[:size])

        return Fit(model, lambda size: describe_ratios(problem, pairs[:size]))


def draws_of_controls(problem: Problem, n_draws: int) -> Bools:
    """(n_draws, n_controls): 80% of the control subjects in each."""
    controls = problem.design.take(np.flatnonzero(problem.outcome.values == 0))
    n_subjects = controls.n_subjects
    is_drawn = np.arange(n_subjects) >= min(round(LEFT_OUT_SHARE * n_subjects), n_subjects - 1)
    return problem.random().permuted(np.tile(is_drawn, (n_draws, 1)), axis=1)[:, controls.subjects]


def choose_ratios(problem: Problem, settings: RatioscoreSettings, most: int) -> Ints:
    """(n_ratios, 2) columns of the matrix, in the order in which they cover the cases."""
    from sigfold.methods.pairs import cover_kernel, scan_kernel  # Only fitting needs Numba.

    genes, values, n_controls = controls_first(problem)
    n_cases = len(values) - n_controls
    if not n_controls or not n_cases:
        return np.empty((0, 2), np.int64)
    pairs, _ = best_pairs(scan_kernel.cases_covered, values, n_controls, settings.shortlist, 0)
    drawn = draws_of_controls(problem, settings.draws)
    n_levels, at_once = (~drawn).sum(1).max() + 1, cover_kernel.WORDS_AT_ONCE
    n_words = round_up(n_cases, 64 * at_once) // 64
    covers = cover_kernel.Covers(
        np.zeros((n_levels, n_words, len(pairs)), np.uint64),
        np.empty((len(drawn), len(pairs), 2), np.uint32),
        np.zeros(len(drawn), np.int64),
    )
    all_draws = bitsets(np.ones(len(drawn), bool))
    cover_kernel.find_covers(
        values.T.copy(),
        pairs,
        n_controls,
        bitsets(drawn.T),
        all_draws,
        np.empty(len(values)),
        all_draws.copy(),
        covers,
    )

    uncovered = np.empty(n_words, np.uint64)
    gains = np.empty(len(pairs), np.uint64)
    chosen = np.empty(n_cases, np.int64)
    pooled = np.zeros(len(pairs), bool)
    cover_kernel.pool_draws(covers, covers.bitsets[0].copy(), uncovered, gains, chosen, pooled)
    n_chosen = cover_kernel.greedy_cover(
        covers.bitsets[0] * pooled, uncovered, gains, chosen[:most]
    )
    return genes[pairs[chosen[:n_chosen]]]


def ratio_model(problem: Problem, pairs: Ints) -> Model:
    panel, ratios = as_panel(pairs)
    controls = differences(problem.values(panel).T[problem.outcome.values == 0], ratios)
    cutoffs = np.fmax.reduce(controls, axis=0, initial=-np.inf)
    return resubstituted(problem, panel, RatioPredictor(ratios=ratios, cutoffs=cutoffs.tolist()))


def describe_ratios(problem: Problem, pairs: Ints) -> Details:
    model, outcome = ratio_model(problem, pairs), problem.outcome.values
    assert isinstance(model.predictor, RatioPredictor)
    is_above = model.predictor.is_above(problem.values(model.panel).T)
    numbers = range(1, len(pairs) + 1)
    ratios = {
        "ratio": list(numbers),
        "numerator": list(map(GeneNumber, pairs[:, 0])),
        "denominator": list(map(GeneNumber, pairs[:, 1])),
        "log2_cutoff": model.predictor.cutoffs,
        "training_cases_above": is_above.sum(0).tolist(),
        "training_cases_covered_so_far": (is_above.cumsum(1) > 0).sum(0).tolist(),
    }
    by_sample = {
        "sample": list(map(SampleNumber, problem.rows)),
        "observed": list(map(ClassNumber, outcome)),
        "score": is_above.sum(1).tolist(),
        **{
            f"ratio_{number}": column.astype(int).tolist()
            for number, column in zip(numbers, is_above.T, strict=True)
        },
    }
    note = (
        f"In training, the ratios cover {is_above.any(1).sum()} of {int(outcome.sum())} "
        "cases with a specificity of 1. That specificity is so by construction, and says nothing "
        "of new controls."
    )
    return Details({"ratios": ratios, "positive_ratios": by_sample}, [note])
