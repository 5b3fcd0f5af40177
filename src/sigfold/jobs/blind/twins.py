"""Recognising a training sample among new ones, under any name."""

import numpy as np

from sigfold.arrays import Floats, Ints
from sigfold.jobs.blind.locked_model import Training
from sigfold.methods.standardise import training_moments

_FEWEST_WITNESSES = 3
# In standard deviations. The first allows for rounding; the second is for equal digits.
_SAME, _IDENTICAL = 0.02, 1e-5


def training_twins(
    training: Training, sample_ids: list[str], scaled: Floats, genes: list[str]
) -> dict[int, str]:
    """By row, the training sample that a new one equals in the witness genes.

    A value that many training samples share, such as the floor, is no evidence. A few genes
    may differ, as they do between two exports of one experiment.
    """
    known, witnesses = training.witnesses_among(genes)
    if not known:
        return {}
    _, deviation = training_moments(witnesses, np.ones(witnesses.shape[1], bool))
    is_telling = np.array([_times_seen(row) <= 2 for row in witnesses])
    # With few genes, only equal digits rule out chance.
    tolerance = _SAME if len(known) >= 2 * _FEWEST_WITNESSES else _IDENTICAL
    limit = np.nan_to_num(deviation, posinf=0)[:, None] * tolerance
    enough_under_same_id = max(_FEWEST_WITNESSES + 1, len(known) / 4)
    twins, names = {}, np.array(training.samples)
    for row, sample in enumerate(scaled[:, known]):
        gaps = np.abs(witnesses - sample[:, None])
        n_same, n_other = ((gaps <= limit) & is_telling).sum(0), (gaps > limit).sum(0)
        is_same = n_same >= _FEWEST_WITNESSES * (1 + n_other)
        is_same |= (names == sample_ids[row]) & (n_same >= enough_under_same_id)
        if is_same.any():
            twins[row] = training.samples[int((n_same * is_same).argmax())]
    # Once ids are seen to mean the same samples in both cohorts, the rest of them do too.
    shared = {row: name for row, name in enumerate(sample_ids) if name in training.samples}
    is_same_naming = sum(twins.get(row) == name for row, name in shared.items()) > len(shared) / 2
    return dict(sorted((shared | twins).items())) if is_same_naming else twins


def _times_seen(values: Floats) -> Ints:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[codes]
