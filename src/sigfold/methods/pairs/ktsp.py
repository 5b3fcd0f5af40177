"""`ktsp`: a majority vote of the top-scoring disjoint pairs (Tan et al. 2005)."""

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.methods.base import Predictor
from sigfold.methods.pairs.scan import (
    PairMethod,
    PairSettings,
    as_panel,
    best_pairs,
    controls_first,
    differences,
)
from sigfold.methods.problems import Problem
from sigfold.methods.single import Fit, Model, resubstituted
from sigfold.validation.outcome import Predictions

_PAIRS_CONSIDERED = 5000


class PairVotes(Predictor):
    """A pair votes for the positive class when its first gene is the higher; a gap abstains."""

    pairs: list[tuple[int, int]]

    def predict(self, panel_values: Floats) -> Predictions:
        ratios = differences(panel_values, self.pairs)
        score = (ratios > 0).sum(1) - (ratios <= 0).sum(1)
        return Predictions.of_two(score, score > 0)


class TopScoringPairs(PairMethod[PairSettings]):
    settings_type = PairSettings

    def fit_one(self, problem: Problem) -> Fit:
        from sigfold.methods.pairs.scan_kernel import order_reversals  # Only fitting needs Numba.

        genes, values, n_controls = controls_first(problem)
        pairs, scores = best_pairs(order_reversals, values, n_controls, _PAIRS_CONSIDERED, 1)
        shifts = _means(values[n_controls:]) - _means(values[:n_controls])
        pairs = pairs[np.lexsort((shifts[pairs[:, 1]] - shifts[pairs[:, 0]], -scores))]
        chosen: list[Ints] = []
        is_free = np.ones(genes.size, bool)
        while len(pairs) and 2 * len(chosen) < self.panel_size:
            chosen.append(genes[pairs[0]])
            is_free[pairs[0]] = False
            pairs = pairs.compress(is_free[pairs[:, 0]] & is_free[pairs[:, 1]], axis=0)

        def model(size: int | None) -> Model:
            most = min(max((size or self.panel_size) // 2, 1), len(chosen))
            odd = most - (most > 0 and most % 2 == 0)  # So that the vote cannot tie.
            panel, places = as_panel(np.array(chosen[:odd], int).reshape(-1, 2))
            return resubstituted(problem, panel, PairVotes(pairs=places))

        return Fit(model)


def _means(values: Floats) -> Floats:
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(0), 1)
