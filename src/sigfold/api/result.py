"""A finished run, as Python sees it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from sigfold.api.prediction import predict
from sigfold.api.summarised import Summarised
from sigfold.model.locked import LockedModel
from sigfold.readers.cohort import Source
from sigfold.report.summaries import summary
from sigfold.storage.records import Record
from sigfold.storage.run_directory import MODEL, Findings, RunDirectory
from sigfold.storage.store import Location


class Result(Summarised):
    """The findings of a run. Printing it gives the summary.

    Attributes
    ----------
    panel : list of str
        Gene ids, in the order in which they were chosen.
    nested : dict
        For each metric, its `estimate`, `low` and `high`.
    p_value : float or None
    tables : dict of DataFrame
    findings : dict
        All of `result.json`.
    location : str or None
        The run's folder, if it was kept.
    """

    def __init__(self, stored: Findings, location: str | None) -> None:
        self.stored, self.location = stored, location
        self.findings: Record = stored.result
        self.panel: list[str] = stored.result["panel"]
        self.nested: Record = stored.result["nested"]
        self.p_value: float | None = (stored.result["permutation"] or {}).get("p_value")
        self.tables: Mapping[str, pd.DataFrame] = stored.tables

    def predict(
        self, expression: Source, samples: "Source | None" = None, **options: Any
    ) -> pd.DataFrame:
        """Call new samples with the locked model, as `sigfold.predict` does."""
        return predict(self.model, expression, samples, **options)

    @cached_property
    def model(self) -> LockedModel:
        return LockedModel.of(self.stored.model, MODEL)

    def __repr__(self) -> str:
        return summary(self.stored)


def load(run: Location) -> Result:
    """Open a finished run."""
    directory = RunDirectory(run)
    return Result(directory.read_findings(), directory.location)
