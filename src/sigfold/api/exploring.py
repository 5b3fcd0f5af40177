"""A first look at a cohort."""

from typing import Any

import pandas as pd

from sigfold.api.summarised import Summarised
from sigfold.api.watcher import Watcher
from sigfold.exploration import describe
from sigfold.options.placement import Placement
from sigfold.options.spec import SHARED_WITH_RUN, Spec, split_explore_options
from sigfold.readers.cohort import Source
from sigfold.readers.job_file import unpack
from sigfold.report.publish import publish_or_note
from sigfold.report.summaries import exploration_summary
from sigfold.storage.records import Record
from sigfold.storage.results_folder import write_results
from sigfold.storage.run_directory import read_claim
from sigfold.storage.store import Location, open_store


class Exploration(Summarised):
    """`findings`, as `explore --json` prints them, and `tables`."""

    def __init__(self, findings: Record, tables: dict[str, pd.DataFrame]) -> None:
        self.findings, self.tables = findings, tables

    def __repr__(self) -> str:
        return exploration_summary(self.findings)


def explore(
    expression: Source,
    samples: "Source | None" = None,
    *,
    out: Location | None = None,
    no_report: bool = False,
    watcher: Watcher | None = None,
    **options: Any,
) -> Exploration:
    """Describe a cohort: its variables, each gene's tests, PCA, clusters and survival.

    The inputs are those of `run`, JOB.toml included, and `options` those of `sigfold explore`. With
    `out`, the findings, the tables and, unless `no_report`, a report are kept in that folder.
    """
    expression, samples, _, merged = unpack(expression, samples, options)
    for_runs_only = merged.keys() - options.keys() - SHARED_WITH_RUN - {"batch", "seed"}
    for_runs_only &= {*Spec.model_fields, *Placement.model_fields, "no_report"}
    spec, chosen = split_explore_options(
        {key: merged[key] for key in merged.keys() - for_runs_only}
    )
    if out is not None:  # A taken folder is refused before the slow reading.
        read_claim(open_store(out), "exploration.json", "exploration", "--out")
    result, tables = describe.explore(expression, samples, spec, chosen)
    if out is not None:
        write_results(open_store(out), "exploration", result, tables)
        if not no_report:
            publish_or_note(out, (watcher or Watcher()).warn)
    return Exploration(result, tables)
