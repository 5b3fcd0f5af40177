"""Names for the array types that the layers pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # float64, which NumPy's stubs lose track of.
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def round_up(n: int, multiple: int) -> int:
    return -(-int(n) // multiple) * multiple
