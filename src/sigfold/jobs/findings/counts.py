"""Counts of samples, as runs, blind tests and explorations all report them."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sigfold.validation.outcome import Outcome


def class_sizes(outcome: Outcome, classes: list[str]) -> dict[str, int]:
    return dict(zip(classes, outcome.indicators().sum(-1).astype(int).tolist(), strict=True))


def left_out_counts(reasons: Mapping[str, str]) -> dict[str, int]:
    return dict(sorted(Counter(reasons.values()).items()))


def left_out_table(reasons: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(sorted(reasons.items()), columns=["sample", "reason"], dtype=str)


def confusion_table(classes: list[str], **matrices: np.ndarray) -> pd.DataFrame:
    """A row for each pair of classes, and a column for each matrix (observed, called)."""
    n = len(classes)
    pairs = {"observed": np.repeat(classes, n), "called": np.tile(classes, n)}
    return pd.DataFrame(pairs | {name: matrix.ravel() for name, matrix in matrices.items()})
