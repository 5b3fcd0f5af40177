"""ROC curves and cut-offs, for scores that are higher in cases."""

from typing import NamedTuple

import numpy as np

from sigfold.arrays import Bools, Floats


class RocCurve(NamedTuple):
    """A sample is positive at or above the cut-off, as in R's ROCR. The first is infinite."""

    cutoff: Floats
    fpr: Floats
    tpr: Floats


def roc_curve(scores: Floats, is_case: Bools) -> RocCurve:
    known = ~np.isnan(scores)
    cutoffs = np.append(np.inf, np.unique(scores[known])[::-1])
    sides = (np.sort(scores[known & side]) for side in (~is_case, is_case))
    return RocCurve(
        cutoffs, *(1 - np.searchsorted(side, cutoffs) / max(side.size, 1) for side in sides)
    )


def cutoff_at(controls: Floats, fpr: float) -> Floats:
    """The lowest value that at most this share of the controls (..., n) lie strictly above.

    Gaps don't count.
    """
    n = np.count_nonzero(controls == controls, axis=-1, keepdims=True)
    place = np.maximum(n - 1 - (fpr * n + 1e-9).astype(int), 0)
    return np.take_along_axis(np.sort(controls), place, axis=-1)[..., 0]
