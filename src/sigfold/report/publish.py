"""Build the report of a folder's findings. Plotting is imported only when one is built."""

import os
import pkgutil
import shlex
from collections.abc import Callable
from functools import partial

from sigfold.errors import InputError
from sigfold.findings.types import (
    BlindResult,
    ComparisonResult,
    ExplorationResult,
    Finding,
    RunFindings,
)
from sigfold.storage.records import encode_csv
from sigfold.storage.run_directory import (
    ENRICHMENT,
    RunDirectory,
    read_remark,
    read_results,
    store_report,
)
from sigfold.storage.store import Location, open_store

OFF_VARIABLE = "SIGFOLD_NO_REPORT"
_RESULTS: dict[str, type[Finding]] = {
    "evaluation": BlindResult,
    "comparison": ComparisonResult,
    "exploration": ExplorationResult,
}


def publish(folder: Location, gene_sets: Location | None = None) -> str:
    """Returns where the report is."""
    store = open_store(folder)
    if other := read_results(store):
        if gene_sets is not None:
            raise InputError(
                f"--gene-sets tests a run's panel, and {store.location} is not a run. Leave it "
                "out, or name a run's folder."
            )
        kind, record, tables = other
        result = _RESULTS[kind].of_record(record, f"{store.location}/{kind}.json")
        make_page = partial(
            pkgutil.resolve_name(f"sigfold.report.pages.{kind}:page"), result, tables
        )
    else:
        run = RunDirectory(folder)
        findings = RunFindings.read(run)
        if "predictions" not in findings.tables:
            raise InputError(
                f"The run in {run.location} has lost its tables. `sigfold resume` makes them again."
            )
        from sigfold.findings.enrichment import enrichment_of_run
        from sigfold.report.pages.run import page

        enriched = None if gene_sets is None else enrichment_of_run(run, findings.result, gene_sets)
        if enriched is not None:
            store.replace(ENRICHMENT, encode_csv(enriched))
        make_page = partial(page, findings, enriched)
    from sigfold.report.render import render

    html, files = render(make_page, read_remark(store))
    return store_report(store, html, files)


def publish_or_note(folder: Location, note: Callable[[str], None]) -> None:
    """For the end of a command, whose findings are stored and must outlive any fault in here."""
    if os.environ.get(OFF_VARIABLE, "") not in ("", "0"):
        return
    try:
        publish(folder)
    except Exception as error:
        note(
            f"The results are safe, but their report could not be built ({type(error).__name__}: "
            f"{error}). To try again, run: sigfold report {shlex.quote(os.fspath(folder))}"
        )
