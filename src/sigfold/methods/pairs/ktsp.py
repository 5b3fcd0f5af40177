"""`ktsp`: a majority vote of the top-scoring disjoint pairs (Tan et al. 2005)."""

import numpy as np

from sigfold.arrays import Floats, Ints, known_mean
from sigfold.methods.base import Predictor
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

_PAIRS_CONSIDERED = 5000


class PairVotes(Predictor):
    """A pair votes for the positive class when its first gene is the higher; a gap abstains."""

    pairs: list[tuple[int, int]]

    def predict(self, panel_values: Floats) -> Predictions:
        ratios = differences(panel_values, self.pairs)
        score = (ratios > 0).sum(1) - (ratios <= 0).sum(1)
        return Predictions.of_two(score, score > 0)

    def formula(self, inputs: list[str], classes: list[str]) -> list[str]:
        rules = (f"{name} > 0" for name in ratio_names(inputs, self.pairs))
        return indented(f"Call {classes[1]} if over half of these hold:", rules)


class TopScoringPairs(PairMethod[PairSettings]):
    settings_type = PairSettings
    description = "a vote of top-scoring pairs (Tan et al. 2005)"

    def fit_one(self, problem: Problem) -> Fit:
        from sigfold.methods.pairs.scan_kernel import order_reversals  # Only fitting needs Numba.

        genes, values, n_controls = controls_first(problem)
        pairs, scores = best_pairs(order_reversals, values, n_controls, _PAIRS_CONSIDERED, 1)
        in_controls, in_cases = (
            np.nan_to_num(known_mean(side, 0)) for side in np.split(values, [n_controls])
        )
        shifts = in_cases - in_controls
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
