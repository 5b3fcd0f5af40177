"""Work through a workspace's queue."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from sigfold.errors import SigfoldError
from sigfold.options.placement import Placement
from sigfold.scheduler.dispatch import POLL_SECONDS, Dispatcher
from sigfold.scheduler.driver import Driver
from sigfold.storage.workspace import Workspace
from sigfold.workers.choice import open_backend

_LOOK_SECONDS = 1.0
_IDLE_SECONDS = 60.0  # Workers that we started are then given back, until there is work again.


@dataclass(frozen=True)
class _Admitted:
    driver: Driver
    requests: list[str]  # Later ones stay in the queue, since they may ask for more.


class Server:
    def __init__(
        self, workspace: Workspace, placement: Placement, note: Callable[[str], None]
    ) -> None:
        self._workspace, self._placement, self._note = workspace, placement, note
        self._admitted: dict[str, _Admitted] = {}
        self.stop = threading.Event()

    def serve(self, until_empty: bool) -> None:
        workspace = self._workspace
        while self._take_lease(until_empty):
            try:
                self._say(
                    f"Serving {workspace.location} on the {self._placement.backend} back end."
                )
                while self._serve_on_fresh_workers(until_empty):
                    pass
            except SigfoldError as error:
                with suppress(SigfoldError):
                    workspace.journal.log(f"The scheduler stopped. {error}")
                raise
            finally:
                for admitted in self._admitted.values():
                    admitted.driver.leave("queued")
                self._admitted.clear()
                workspace.lease.release()
            # Looked at after letting go: a run submitted just before that counts on us.
            if until_empty and not workspace.requests():
                return self._say("The queue is empty.")

    def _take_lease(self, until_empty: bool) -> bool:
        """Stand by while another scheduler serves. False if there is no more reason to."""
        lease, has_said = self._workspace.lease, False
        while not self.stop.is_set():
            if lease.acquire():
                return True
            if not has_said:
                self._note(f"Standing by: {lease.holder() or 'another'} serves this workspace.")
                has_said = True
            if until_empty and not self._workspace.requests():
                break
            time.sleep(_LOOK_SECONDS)
        return False

    def _serve_on_fresh_workers(self, until_empty: bool) -> bool:
        """True if it returns only to give idle workers back."""
        workspace, next_look, last_busy = self._workspace, -math.inf, math.inf
        with closing(open_backend(self._placement, workspace.location, may_block=False)) as backend:
            dispatcher = Dispatcher(backend)
            while workspace.lease.is_held and not self.stop.is_set():
                if time.monotonic() >= next_look:
                    self._retire()
                    if not self._admit(dispatcher) and until_empty:
                        break
                    next_look = time.monotonic() + _LOOK_SECONDS
                if dispatcher.shares.drivers:
                    dispatcher.step()
                    last_busy = time.monotonic()
                elif time.monotonic() - last_busy > _IDLE_SECONDS and not self._placement.address:
                    return True
                else:
                    time.sleep(POLL_SECONDS)
        return False

    def _admit(self, dispatcher: Dispatcher) -> bool:
        """Whether anything is in the queue."""
        requests = self._workspace.requests()
        priorities = {request.name: request.priority for request in requests.values()}
        for name, priority in priorities.items():
            if name not in self._admitted:
                run = self._workspace.run(name)
                keys = [key for key, request in requests.items() if request.name == name]
                if not run.has_job():
                    self._say(f"{name}: its folder has been removed.")
                    self._dequeue(keys)
                elif run.lease.acquire():  # Else someone is resuming it by hand.
                    self._say(f"{name}: started.")
                    driver = Driver(run, partial(self._note_about, name), reports=True)
                    self._admitted[name] = _Admitted(driver, keys)
                    dispatcher.shares.add(driver, priority)
            elif self._admitted[name].driver.priority != priority:
                dispatcher.shares.add(self._admitted[name].driver, priority)
        return bool(requests or self._admitted)

    def _retire(self) -> None:
        for name, admitted in list(self._admitted.items()):
            driver = admitted.driver
            if not driver.ending:
                continue
            del self._admitted[name]
            if driver.ending != "superseded":
                self._say(f"{name}: {driver.ending}. {driver.error or ''}".rstrip())
                self._dequeue(admitted.requests)

    def _dequeue(self, keys: list[str]) -> None:
        for key in keys:
            self._workspace.dequeue(key)

    def _say(self, text: str) -> None:
        self._note(text)
        self._workspace.journal.log(text)

    def _note_about(self, name: str, text: str) -> None:
        self._note(f"{name}: {text}")
