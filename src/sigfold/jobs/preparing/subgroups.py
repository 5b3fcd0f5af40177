"""A column of the sheet as groups of samples."""

import numpy as np

from sigfold.arrays import with_nulls
from sigfold.errors import InputError
from sigfold.jobs.columns import Columns
from sigfold.jobs.job import Subgroups

_MOST_NUMBERS, _MOST_LEVELS = 12, 50


def subgroups_of(columns: Columns, name: str) -> Subgroups:
    """A column of numbers is ordered; one with many values is cut into quarters."""
    labels = np.array(columns.labels(name, "--subgroups"), object)
    values, is_text = columns.parse(name, "--subgroups")
    known = ~np.isnan(values)
    if is_text.any() or not known.any():
        levels = sorted(set(labels) - {""})
        if not 0 < len(levels) <= _MOST_LEVELS:
            raise InputError(
                f"--subgroups: column {name!r} has {len(levels)} groups among these samples; it "
                f"needs 1 to {_MOST_LEVELS}. Name another."
            )
        return Subgroups(column=name, levels=levels, labels=labels.tolist(), numbers=None)

    tops = np.unique(values[known])
    if tops.size > _MOST_NUMBERS:
        tops = np.unique(np.quantile(values[known], [0.25, 0.5, 0.75, 1], method="lower"))
    groups, levels = np.searchsorted(tops, values), []
    labels[:] = ""
    for group, top in enumerate(tops):
        bottom = values[groups == group].min()
        levels.append(f"{top:g}" if bottom == top else f"{bottom:g} to {top:g}")
        labels[groups == group] = levels[-1]
    numbers = with_nulls(values)
    return Subgroups(column=name, levels=levels, labels=labels.tolist(), numbers=numbers)
