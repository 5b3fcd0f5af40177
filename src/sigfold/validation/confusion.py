"""Which class is taken for which."""

import numpy as np

from sigfold.arrays import Floats


def confusion(truth: Floats, calls: Floats, weights: Floats, n_classes: int) -> Floats:
    """(observed, called): the total weight. The arguments are broadcast together."""
    truth, calls, weights = np.broadcast_arrays(truth, calls, weights)
    cells = (truth * n_classes + calls)[weights > 0].astype(int)
    totals = np.bincount(cells, weights[weights > 0], n_classes**2)
    return totals.astype(float).reshape(n_classes, n_classes)
