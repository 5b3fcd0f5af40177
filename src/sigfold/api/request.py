"""A call's arguments and its JOB.toml, put together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from sigfold.api.result import Result
from sigfold.api.signatures import with_series_as_columns
from sigfold.readers.cohort import Sheets, Source, as_path
from sigfold.readers.job_file import read_job_file
from sigfold.storage.store import Location

_GENE_LISTS = ("genes", "exclude_genes", "force_genes")


@dataclass(frozen=True)
class Arguments:
    """Those given directly override a job file's."""

    expression: Source
    samples: Sheets
    out: Location | None
    no_report: bool
    options: dict[str, Any]

    @classmethod
    def of(
        cls,
        expression: Source,
        samples: Source | None,
        given: Mapping[str, Any],
        out: Location | None = None,
        no_report: bool = False,
    ) -> Self:
        options, path = dict(given), as_path(expression)
        if path and path.suffix.lower() == ".toml":
            from_file = read_job_file(path)
            expression, listed = from_file.pop("expression"), from_file.pop("samples", None)
            samples = listed if samples is None else samples
            options = from_file | options
        for key in options.keys() & _GENE_LISTS:
            if isinstance(result := options[key], Result) and result.location is None:
                options[key] = result.model.panel_genes
        sheets, options = with_series_as_columns(samples, options)
        out_in_file, no_report_in_file = options.pop("out", None), options.pop("no_report", False)
        out = out_in_file if out is None else out
        return cls(expression, sheets, out, no_report or no_report_in_file, options)
