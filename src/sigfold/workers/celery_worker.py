"""The worker's side of the Celery back end."""

import json
import os
import platform
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import signals
from redis import RedisError

from sigfold import source
from sigfold.options.placement import without_password
from sigfold.storage.mapped import FOLDER_VARIABLE
from sigfold.workers import broker
from sigfold.workers.perform import answer

_INBOX_SECONDS = 3600  # How long reports are kept for a scheduler that has gone.


class _Worker:
    """Celery forks, so each of its processes has its own copy of this, and its own heartbeat."""

    def __init__(self, address: str) -> None:
        self._redis = broker.connect(address)
        self._running: str | None = None

    def perform(self, key: str, message: dict[str, Any], inbox: str) -> None:
        self._running = key
        self._report(inbox, key, answer(message))
        self._running = None

    def report_death(self, task_id: str, args: list[Any], exception: Exception, **_: Any) -> None:
        """Called in the parent. The heartbeat would tell the scheduler too, but later."""
        cause = f"its worker on {platform.node()} ended ({str(exception).rstrip('.')})"
        self._report(args[1], task_id, {"status": "lost", "cause": cause})

    def start_beating(self, **_: Any) -> None:
        threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        name = f"{platform.node()}:{os.getpid()}:{uuid.uuid4().hex[:8]}"
        while True:
            with suppress(RedisError):  # Redis's clock, so that the machines' need not agree.
                beat = {"time": self._redis.time()[0], "running": self._running}
                self._redis.hset(broker.HEARTBEATS, name, json.dumps(beat))
            time.sleep(broker.BEAT_SECONDS)

    def _report(self, inbox: str, key: str, ending: dict[str, Any]) -> None:
        with suppress(RedisError):  # The scheduler then finds the result in the store.
            sending = self._redis.pipeline().rpush(inbox, json.dumps([key, ending]))
            sending.expire(inbox, _INBOX_SECONDS).execute()


def work(address: str, processes: int, note: Callable[[str], None]) -> None:
    """Until SIGTERM or Ctrl-C, after which the running tasks are finished."""
    source.build()  # While the installed libraries are still those that were loaded.
    worker, app = _Worker(address), broker.make_app(address)

    def perform(task: Any, message: dict[str, Any], inbox: str) -> None:
        worker.perform(task.request.id, message, inbox)

    app.task(perform, name=broker.TASK, bind=True)
    signals.worker_process_init.connect(worker.start_beating, weak=False)
    signals.task_failure.connect(worker.report_death, weak=False)
    note(f"Doing tasks from {without_password(address)}, {processes} at a time.")
    app.set_current()
    with tempfile.TemporaryDirectory(prefix="sigfold-") as matrices:
        os.environ[FOLDER_VARIABLE] = matrices
        app.Worker(
            concurrency=processes,
            loglevel="WARNING",
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()
