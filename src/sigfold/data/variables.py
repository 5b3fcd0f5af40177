"""Columns of the sample sheet as a model's variables, and as subgroups."""

from collections.abc import Sequence

import numpy as np

from sigfold.arrays import Floats, with_nulls
from sigfold.data.columns import Columns, label_key
from sigfold.errors import InputError
from sigfold.plain import PlainData

_MOST_LEVELS = 100

_MOST_NUMBERS, _MOST_SUBGROUPS = 12, 50


class Variable(PlainData):
    """A column of numbers or, with a `level`, whether a column of categories has that one."""

    column: str
    level: str | None = None
    levels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"

    def values(self, columns: Columns, option: str) -> Floats:
        """NaN for a gap, and for a category that training did not have."""
        if self.level is None:
            return columns.numbers(self.column, option)
        known = {label_key(level): float(level == self.level) for level in self.levels}
        return np.array(
            [known.get(label_key(cell), np.nan) for cell in columns.cells(self.column, option)]
        )


def variables_of(
    columns: Columns, names: Sequence[str], option: str, are_groups: bool = False
) -> list[Variable]:
    """Mostly numeric columns are numbers, unless they `are_groups`. A category gets a variable
    for each level, or for the second of two."""
    variables = []
    for name in dict.fromkeys(columns.name(name, option) for name in names):
        values, is_text = columns.parse(name, option)
        levels = tuple(sorted(set(columns.labels(name, option)) - {""}))
        if len(levels) < 2:
            raise InputError(
                f"{option}: column {name!r} does not vary between the selected samples. Leave it "
                "out."
            )
        if not are_groups and is_text.sum() < np.count_nonzero(~np.isnan(values)):
            columns.numbers(name, option)  # Refuses the odd cell of text.
            variables.append(Variable(column=name))
        elif len(levels) > min(_MOST_LEVELS, columns.n_samples / 2):
            raise InputError(
                f"{option}: column {name!r} has {len(levels)} categories, too many to learn from. "
                "Pool them, or leave it out."
            )
        else:
            own = levels[1:] if len(levels) == 2 else levels
            variables += [Variable(column=name, level=level, levels=levels) for level in own]
    return variables


def values_of(variables: Sequence[Variable], columns: Columns, option: str) -> Floats:
    """(n_variables, n_samples)"""
    values = [variable.values(columns, option) for variable in variables]
    return np.reshape(values, (len(variables), columns.n_samples))


class Subgroups(PlainData):
    """One column's division of the samples."""

    column: str
    levels: list[str]
    labels: list[str]  # Each sample's level, or "".
    numbers: list[float | None] | None  # Each sample's value, if the column is ordered.


def subgroups_of(columns: Columns, name: str) -> Subgroups:
    """A column of numbers is ordered; one with many values is cut into quarters."""
    labels = np.array(columns.labels(name, "--subgroups"), object)
    values, is_text = columns.parse(name, "--subgroups")
    known = ~np.isnan(values)
    if is_text.any() or not known.any():
        levels = sorted(set(labels) - {""})
        if not 0 < len(levels) <= _MOST_SUBGROUPS:
            raise InputError(
                f"--subgroups: column {name!r} has {len(levels)} groups among these samples; it "
                f"needs 1 to {_MOST_SUBGROUPS}. Name another."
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
