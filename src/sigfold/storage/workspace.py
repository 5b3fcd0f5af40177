"""The layout of a workspace: a queue of runs, served by one scheduler.

workspace.json    the back end and its settings, with no password
runs/NAME/        a run's folder
queue/ID.json     a request to finish a run; never changed, and removed when the run has ended
lease/, log.json  the scheduler's
"""

import re
import time
import uuid
from dataclasses import asdict, dataclass
from typing import Self

from sigfold.errors import InputError
from sigfold.storage.lease import Lease
from sigfold.storage.records import DamagedFileError, Record, encode, read_record
from sigfold.storage.run_directory import Journal, RunDirectory, read_claim
from sigfold.storage.store import Location, open_store

_SETTINGS = "workspace.json"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


@dataclass(frozen=True)
class Request:
    name: str
    priority: int


class Workspace:
    def __init__(self, location: Location) -> None:
        self.store = open_store(location)
        self.location = self.store.location
        self.lease, self.journal = Lease(self.store.at("lease")), Journal(self.store)
        self._queue = self.store.at("queue")
        self._requests: dict[str, Request] = {}

    @classmethod
    def existing(cls, location: Location) -> Self:
        workspace = cls(location)
        if _SETTINGS not in workspace.store.names():
            raise InputError(
                f"{workspace.location} is not a sigfold workspace: it has no {_SETTINGS}. "
                "Name the folder that was given to `sigfold submit --workspace`."
            )
        return workspace

    @classmethod
    def around(cls, run: RunDirectory) -> Self | None:
        location, runs, name = run.location.rpartition("/runs/")
        if not runs or not location.removeprefix("s3:/") or "/" in name:
            return None
        workspace = cls(location)
        return workspace if workspace.store.read(_SETTINGS) else None

    def settings(self) -> Record:
        """Empty for a workspace that is still to be made."""
        return read_claim(self.store, _SETTINGS, "workspace", "--workspace") or {}

    def remember(self, settings: Record) -> None:
        if settings != self.settings():
            self.store.replace(_SETTINGS, encode(settings))

    def run(self, name: str) -> RunDirectory:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"A run cannot be called {name!r}. Use up to 100 letters, digits, dots, hyphens "
                "and underscores, starting with a letter or digit."
            )
        return RunDirectory(f"{self.location}/runs/{name}")

    def runs(self) -> list[RunDirectory]:
        names = sorted(filter(_NAME.fullmatch, self.store.at("runs").names()))
        return [run for run in map(self.run, names) if run.has_job()]

    def enqueue(self, request: Request) -> None:
        key = f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.json"
        self._queue.create(key, encode(asdict(request)))

    def requests(self) -> dict[str, Request]:
        """By key, oldest first."""
        keys = sorted(key for key in self._queue.names() if key.endswith(".json"))
        found = {key: self._requests.get(key) or self._read_request(key) for key in keys}
        self._requests = {key: request for key, request in found.items() if request}
        return self._requests

    def is_queued(self, run: RunDirectory) -> bool:
        return any(request.name == run.name for request in self.requests().values())

    def dequeue(self, key: str) -> None:
        self._queue.delete(key)

    def _read_request(self, key: str) -> Request | None:
        try:
            record = read_record(self._queue, key)
            return Request(record["name"], record["priority"]) if record else None
        except (DamagedFileError, KeyError):
            self.journal.log(f"queue/{key} was damaged, and is removed. Submit its run again.")
            self.dequeue(key)
            return None
