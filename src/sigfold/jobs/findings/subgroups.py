"""Performance within subgroups of the samples."""

import numpy as np
import pandas as pd

from sigfold.jobs.findings.out_of_fold import OutOfFold, interval_columns
from sigfold.jobs.job import Subgroups
from sigfold.storage.records import Record
from sigfold.validation.correlation import spearman


def subgroup_table(divisions: list[Subgroups], out_of_fold: OutOfFold) -> pd.DataFrame:
    rows = []
    for division in divisions:
        labels = np.array(division.labels)
        for level in division.levels + [""] * ("" in division.labels):
            members = labels == level
            row: Record = {
                "column": division.column,
                "subgroup": level or "not given",
                "n_samples": int(members[np.unique(out_of_fold.rows)].sum()),
            }
            for metric in out_of_fold.procedure.metrics:
                row |= interval_columns(metric, out_of_fold.interval(metric, members))
            rows.append(row)
    return pd.DataFrame(rows)


def subgroup_trends(divisions: list[Subgroups], out_of_fold: OutOfFold) -> Record:
    """For each ordered column, its rank correlation with the samples' errors."""
    losses = out_of_fold.sample_losses()
    trends = {
        each.column: spearman(np.array(each.numbers, float), losses)
        for each in divisions
        if each.numbers
    }
    return {column: trend and trend._asdict() for column, trend in trends.items()}
