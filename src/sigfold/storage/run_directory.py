"""The layout of a run's folder.

job.json          what was asked, and of which data; written first
dataset/          the samples and genes that are analysed
tasks/ID.json     one result a task
scans/            the steps of searches that are spread over workers
findings/         the tables with their types, for `sigfold.load`
tables/*.csv      the same tables, for R and Excel
model.json, provenance.json
status.json, log.json, lease/   kept by the scheduler
cancelled.json    there from `sigfold cancel` until the run is started again
result.json       written last: a run is finished when it is there
report.html, figures/NAME.svg, .pdf, .csv   made from the findings afterwards, the page last
remark.json       a line for the top of the report, such as that the data are simulated

An evaluation, a comparison or an exploration has KIND.json, and then tables and a report alike.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from sigfold.errors import InputError
from sigfold.storage.lease import Lease
from sigfold.storage.records import (
    DamagedFileError,
    Record,
    Upgrades,
    decode,
    encode,
    encode_csv,
    encode_frame,
    read_frame,
    read_record,
)
from sigfold.storage.store import Location, Store, open_store
from sigfold.storage.upgrades import JOB_UPGRADES, MODEL_UPGRADES

if TYPE_CHECKING:
    import pandas as pd

_STATUS, _LOG = "status.json", "log.json"
_MOST_LINES = 1000

JOB, RESULT, MODEL, PROVENANCE = "job.json", "result.json", "model.json", "provenance.json"
_CANCELLED = "cancelled.json"

REPORT, _REMARK, _FIGURES = "report.html", "remark.json", "findings/figures.json"
ENRICHMENT = "tables/enrichment.csv"

_KINDS = ("evaluation", "comparison", "exploration")


class Journal:
    """What a scheduler tells those who are not watching it: a status and a log, both kept small."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def status(self) -> Record:
        return self._read(_STATUS)

    def set_status(self, status: Record) -> None:
        self._store.replace(_STATUS, encode(status))

    def lines(self) -> list[str]:
        return self._read(_LOG).get("lines", [])

    def log(self, text: str) -> None:
        """The file is written anew, because S3 cannot append."""
        line = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}Z  {text}"
        self._store.replace(_LOG, encode({"lines": [*self.lines(), line][-_MOST_LINES:]}))

    def _read(self, key: str) -> Record:
        with suppress(DamagedFileError):  # No result depends on these files.
            return read_record(self._store, key) or {}
        return {}


@dataclass(frozen=True)
class StoredFindings:
    """A finished run's files. The model stays as it was written, since its hash names it."""

    result: Record
    model: bytes
    provenance: Record
    tables: Mapping[str, "pd.DataFrame"]


def read_claim(
    store: Store, key: str, kind: str, option: str, upgrades: Upgrades = ()
) -> Record | None:
    """The file that makes a folder ours, or None if the folder is free. All else is refused."""
    is_empty = not store.names()
    record = read_record(store, key, upgrades)
    if record is None and not is_empty:
        raise InputError(
            f"{store.location} already holds something that is not a sigfold {kind}, "
            f"and is never overwritten. Give {option} a new folder."
        )
    return record


def write_tables(store: Store, tables: Mapping[str, "pd.DataFrame"]) -> None:
    """As CSV for people, and as Parquet, which keeps their types, for sigfold."""
    withdraw_report(store)
    for stale in set(_table_names(store)) - set(tables):
        store.delete(f"tables/{stale}.csv")
        store.delete(f"findings/{stale}.parquet")
    for name, table in tables.items():
        store.replace(f"findings/{name}.parquet", encode_frame(table))
        store.replace(f"tables/{name}.csv", encode_csv(table))


def read_tables(store: Store) -> dict[str, "pd.DataFrame"]:
    return {name: read_frame(store, f"findings/{name}.parquet") for name in _table_names(store)}


def read_table(store: Store, name: str) -> "pd.DataFrame | None":
    return read_frame(store, f"findings/{name}.parquet") if name in _table_names(store) else None


def _table_names(store: Store) -> list[str]:
    names = store.at("findings").names()
    return sorted(name.removesuffix(".parquet") for name in names if name.endswith(".parquet"))


class RunDirectory:
    def __init__(self, location: Location) -> None:
        self.store = open_store(location)
        self.location = self.store.location
        self.name = self.location.rpartition("/")[2]
        self.journal = Journal(self.store)

    @cached_property
    def lease(self) -> Lease:
        return Lease(self.store.at("lease"))

    @property
    def dataset(self) -> Store:
        return self.store.at("dataset")

    def claim(self, job: Record) -> None:
        """Store the job, if the folder is empty."""
        if not self.store.names():
            self.store.create(JOB, encode(job, None, JOB_UPGRADES))

    def has_job(self) -> bool:
        return self.store.read(JOB) is not None

    def existing_job(self) -> Record | None:
        """The job that is stored here, or None if the folder is free."""
        return read_claim(self.store, JOB, "run", "--out", JOB_UPGRADES)

    def read_job(self) -> Record:
        job = read_record(self.store, JOB, JOB_UPGRADES)
        if job is None:
            raise InputError(
                f"{self.location} is not a sigfold run: it has no {JOB}. "
                "Name the folder that was given to --out."
            )
        return job

    def revise_job(self, job: Record) -> None:
        """The findings are withdrawn first, so that none outlive the job they answer."""
        self.store.delete(RESULT)
        withdraw_report(self.store)
        self.store.replace(JOB, encode(job, None, JOB_UPGRADES))

    def discard_work(self) -> None:
        for folder in map(self.store.at, ("tasks", "scans")):
            for name in folder.names():
                folder.delete(name)

    def finished_tasks(self) -> list[str]:
        names = self.store.at("tasks").names()
        return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))

    def read_task(self, task: str) -> Record | None:
        """A task's result. One that a crash or a copy cut short is removed, to be made again."""
        try:
            return read_record(self.store, f"tasks/{task}.json")
        except DamagedFileError:
            self.discard_task(task)
            return None

    def discard_task(self, task: str) -> None:
        self.store.delete(f"tasks/{task}.json")

    def publish_task(self, task: str, result: Record) -> None:
        """The first result stands."""
        self.store.create(f"tasks/{task}.json", encode(result, indent=None))

    def is_cancelled(self) -> bool:
        return self.store.read(_CANCELLED) is not None

    def cancel(self) -> None:
        self.store.create(_CANCELLED, encode({}))

    def withdraw_cancellation(self) -> None:
        self.store.delete(_CANCELLED)

    def is_finished(self) -> bool:
        return self.store.read(RESULT) is not None

    def has_whole_findings(self) -> bool:
        """Findings that are lost or damaged don't count, since the tasks can give them again."""
        try:
            return self.is_finished() and "predictions" in self.read_findings().tables
        except InputError:
            return False

    def write_findings(self, findings: StoredFindings) -> None:
        write_tables(self.store, findings.tables)
        self.store.replace(MODEL, findings.model)
        self.store.replace(PROVENANCE, encode(findings.provenance))
        self.store.replace(RESULT, encode(findings.result))

    def read_findings(self) -> StoredFindings:
        result, provenance = (
            decode(self.read_finished(key), f"{self.location}/{key}")
            for key in (RESULT, PROVENANCE)
        )
        model = self.read_finished(MODEL)
        decode(model, f"{self.location}/{MODEL}", MODEL_UPGRADES)  # Refuses a damaged one.
        return StoredFindings(result, model, provenance, read_tables(self.store))

    def read_finished(self, key: str) -> bytes:
        content = self.store.read(key)
        if content is None:
            self.read_job()
            raise InputError(
                f"The run in {self.location} has not finished: it has no {key}. "
                "Finish it with `sigfold resume`."
            )
        return content


def has_report(store: Store) -> bool:
    return REPORT in store.names()


def store_report(store: Store, html: bytes, figures: Mapping[str, bytes]) -> str:
    store.replace(_FIGURES, encode({"names": sorted({*_figures_written(store), *figures})}))
    for name, content in figures.items():
        store.replace(f"figures/{name}", content)
    store.replace(REPORT, html)
    return f"{store.location}/{REPORT}"


def withdraw_report(store: Store) -> None:
    """When findings change, so that nothing goes on showing the old ones."""
    store.delete(REPORT)
    store.delete(ENRICHMENT)
    for name in _figures_written(store):  # Users keep their edited figures there too.
        store.delete(f"figures/{name}")


def _figures_written(store: Store) -> list[str]:
    return (read_record(store, _FIGURES) or {}).get("names", [])


def write_remark(store: Store, text: str) -> None:
    store.replace(_REMARK, encode({"text": text}))


def read_remark(store: Store) -> str:
    return (read_record(store, _REMARK) or {}).get("text", "")


def claim(store: Store, kind: str) -> None:
    """Refuses a folder that holds anything but earlier findings of this kind."""
    if read_claim(store, f"{kind}.json", kind, "--out") is None:
        store.create(f"{kind}.json", encode({}))


def write_results(
    store: Store, kind: str, result: Record, tables: Mapping[str, "pd.DataFrame"]
) -> None:
    claim(store, kind)
    write_tables(store, tables)
    store.replace(f"{kind}.json", encode(result))


def read_results(store: Store) -> tuple[str, Record, dict[str, "pd.DataFrame"]] | None:
    """The kind, the findings and the tables. None if this is no such folder."""
    for kind in _KINDS:
        if (result := read_record(store, f"{kind}.json")) is None:
            continue
        if not result or not (tables := read_tables(store)):
            raise InputError(
                f"The {kind} in {store.location} is not complete. Repeat the command that made it."
            )
        return kind, result, tables
    return None
