"""Kaplan-Meier curves and log-rank tests by columns of the sample sheet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigfold.errors import InputError
from sigfold.jobs.columns import Columns
from sigfold.jobs.preparing.subgroups import subgroups_of
from sigfold.storage.records import Record
from sigfold.validation.censoring import kaplan_meier
from sigfold.validation.outcome import Outcome
from sigfold.validation.survival import confidence_band, log_rank

_MOST_CURVES = 12


def survival_by(
    columns: Columns, names: Sequence[str], outcome: Outcome
) -> tuple[pd.DataFrame, Record]:
    """The whole cohort comes first, under an empty column name."""
    assert outcome.event is not None
    time, event, tests = outcome.values, outcome.event, {}
    divisions = {"": (["all samples"], np.full(time.size, "all samples"))}
    for name in (columns.name(name, "--by") for name in names):
        try:
            division = subgroups_of(columns, name)
        except InputError:  # Its message is about --subgroups.
            division = None
        if division is None or len(division.levels) > _MOST_CURVES:
            raise InputError(
                f"--by: column {name!r} needs numbers, or 1 to {_MOST_CURVES} groups. Name "
                "another, or pool its values with --derive."
            )
        labels = np.array(division.labels)
        known, divisions[name] = labels != "", (division.levels, labels)
        tests[name] = log_rank(time[known], event[known], pd.factorize(labels[known])[0])._asdict()
    steps = []
    for name, (levels, labels) in divisions.items():
        for level in levels:
            curve = kaplan_meier(time[labels == level], event[labels == level])
            low, high = confidence_band(curve)
            figures = {**curve._asdict(), "survival_low": low, "survival_high": high}
            steps.append(pd.DataFrame({"column": name, "group": level, **figures}))
    return pd.concat(steps, ignore_index=True).rename(columns={"times": "time"}), tests
