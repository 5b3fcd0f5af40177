"""Checks that a method keeps the contract on which a run's honesty rests."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sigfold.arrays import Bools, Floats, Ints
from sigfold.methods.base import Fits, Method, Predictor
from sigfold.methods.problems import GeneMatrix, Problems
from sigfold.methods.registry import method_named
from sigfold.options.fields import check
from sigfold.source import packages_behind
from sigfold.validation.outcome import CensoredTime, Classes, Number, Outcome, Predictions
from sigfold.validation.resampling import Design

_N_SAMPLES, _N_GENES, _N_HELD_OUT, _PANEL_SIZE = 60, 40, 12, 4
_FILTERED_GENE, _FORCED_GENE = 1, 30  # The first is among the best, and the second is noise.


def check_method(
    method: str | type[Method[Any]], settings: Mapping[str, Any] | None = None
) -> None:
    """Fit a method to simulated data, for each kind of outcome that it takes, and check it.

    It must read no held-out sample and no filtered gene; give the same model alone as in a batch;
    keep forced genes; and give a predictor that survives JSON, copes with gaps, and calls each
    sample without regard to the others.

    Parameters
    ----------
    method : str or subclass of Method
        With a name, the entry point is checked too.
    settings : dict, optional
        As for `set`. The simulated numbers and times are of the order of 1.

    Raises
    ------
    AssertionError
        Says what is broken, and for which kind of outcome.
    """
    method = method_named(method) if isinstance(method, str) else method
    for attribute in ("settings_type", "outcomes"):
        _require(bool(getattr(method, attribute, None)), f"It must declare `{attribute}`.")
    given = check(method.settings_type, settings or {}, prefix="")
    outcomes = [outcome for outcome in _outcomes() if method.takes(outcome)]
    _require(bool(outcomes), "`outcomes` must hold classes of sigfold.validation.outcome.")
    for outcome in outcomes:
        settled = method.settle(given, outcome, _N_GENES)
        stored = json.loads(settled.model_dump_json())
        _require(method.settings_type(**stored) == settled, "Its settings must survive JSON.")
        forced = [_FORCED_GENE] if "force_genes" in method.options else []
        configured = method(settled, _PANEL_SIZE, _N_GENES, forced)
        try:
            check_configured(configured, method.view(settled, outcome))
        except Exception as error:  # It is another package's code, and may raise anything.
            what = error if isinstance(error, AssertionError) else f"It raised {error!r}."
            raise AssertionError(f"{method.__name__}, on {outcome.kind}: {what}") from error


def check_configured(method: Method[Any], outcome: Outcome) -> None:
    """For a method that is configured for 40 genes, and an outcome of 60 samples."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_N_SAMPLES, _N_GENES))
    X[:, :4] += 1.5 * (outcome.values / outcome.values.std())[:, None]
    X[::9, ::5] = np.nan
    train = rng.random((3, _N_SAMPLES)).argsort(1) >= _N_HELD_OUT
    everyone = np.arange(_N_SAMPLES)

    def fit(X: Floats, orders: Ints, train: Bools) -> Fits:
        X = X.copy("F")
        X.flags.writeable = False  # As workers share it.
        allowed = np.tile(np.arange(_N_GENES) != _FILTERED_GENE, (len(train), 1))
        seeds, design = np.zeros((len(train), 1), np.int64), Design.plain(_N_SAMPLES)
        return method.fit(
            Problems(GeneMatrix(X), train, outcome.take(orders), design, seeds, allowed)
        )

    def model_of(fits: Fits, problem: int) -> object:
        return fits.panel(problem), fits.predictor(problem).record()

    rows = np.tile(everyone, (3, 1))
    fits, alone = fit(X, rows, train), fit(X, everyone[None], train[1:2])
    _require(
        model_of(fits, 1) == model_of(alone, 0),
        "Its model must depend on its problem alone. Draw random numbers from `problem.random()`.",
    )
    # Each held-out sample gets other values, and the outcome of the first training sample.
    other_X = np.where(train[1, :, None], X, 100 * X**2)
    other_order = np.where(train[1], everyone, train[1].argmax())
    _require(
        model_of(fit(other_X, other_order[None], train[1:2]), 0) == model_of(alone, 0),
        "Held-out samples changed its model. Read values and outcomes only where `train` is true.",
    )
    panel = fits.panel(1)
    _require(len(set(panel)) == len(panel) > 0, "Its panel must name some genes, each once.")
    _require(_FILTERED_GENE not in panel, "It chose a filtered gene. Choose among `problem.genes`.")
    _require(
        set(method.forced) <= set(panel),
        "Its panel lacks a forced gene. Keep `self.forced`, or drop force_genes from `options`.",
    )
    _require(np.isfinite(fits.apparent()).all(), "Its own figure must be a number.")
    predictor = _through_json(fits.predictor(1), packages_behind(type(method)))
    _check_predictor(predictor, X[:, panel], fits.predict(rows).take(1), outcome)


def _through_json(predictor: Predictor, packages: Sequence[str]) -> Predictor:
    try:
        return Predictor.of(json.loads(json.dumps(predictor.record(), allow_nan=False)), packages)
    except ValueError as error:
        raise AssertionError(
            "Its predictor must survive JSON: plain fields, finite numbers, and a class of the "
            f"method's own package ({error})."
        ) from error


def _check_predictor(
    predictor: Predictor, values: Floats, in_run: Predictions, outcome: Outcome
) -> None:
    together, shape = predictor.predict(values), (max(outcome.n_classes, 1), len(values))
    _require(
        (together.calls.shape, together.scores.shape) == (shape[1:], shape),
        "Its calls must be (n_samples,), and its scores (n_classes, n_samples) or one row.",
    )
    _require(
        np.allclose(together.scores, in_run.scores, equal_nan=True)
        and np.allclose(together.calls, in_run.calls, equal_nan=True),
        "Its stored predictor must answer as its fit did. Keep every constant in a field.",
    )
    for row in range(0, len(values), 7):
        _require(
            np.allclose(
                predictor.predict(values[[row]]).scores, together.scores[:, [row]], equal_nan=True
            ),
            "A sample's scores must not depend on the other samples.",
        )
    gappy = predictor.predict(np.where(np.eye(*values.shape) > 0, np.nan, values))
    _require(
        np.isfinite(gappy.scores).all() and np.isfinite(gappy.calls).all(),
        "A sample with a missing value must still get a call and scores.",
    )


def _outcomes() -> list[Outcome]:
    rng, place = np.random.default_rng(0), np.arange(_N_SAMPLES, dtype=float)
    return [
        Classes.of(place % 2, ["control", "case"]),
        Classes.of(place % 3, ["a", "b", "c"]),
        Number(rng.normal(size=_N_SAMPLES)),
        CensoredTime(rng.exponential(size=_N_SAMPLES), 1.0 * (place % 5 > 0), horizon=1.0),
    ]


def _require(condition: bool | np.bool_, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)
