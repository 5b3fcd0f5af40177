"""The scheduler's side of the Celery back end."""

import json
import time
import uuid
from contextlib import suppress
from dataclasses import asdict

from kombu.exceptions import OperationalError
from redis import RedisError

from sigfold.options.placement import without_password
from sigfold.workers import broker
from sigfold.workers.backend import Attempt, Report, Survey

_SILENT_SECONDS = 5 * broker.BEAT_SECONDS
_FORGET_SECONDS = 24 * 3600


class CeleryBackend:
    def __init__(self, address: str) -> None:
        self._redis, self._app = broker.connect(address), broker.make_app(address)
        self._shown = without_password(address)
        self._inbox = f"sigfold:reports:{uuid.uuid4().hex}"
        self._sent: dict[str, tuple[Attempt, float]] = {}
        self._is_reachable = True

    def survey(self) -> Survey:
        try:
            looks = self._redis.pipeline().time().hgetall(broker.HEARTBEATS)
            (now, _), heartbeats, queued = looks.lrange(broker.QUEUE, 0, -1).execute()
            beats = {worker: json.loads(beat) for worker, beat in heartbeats.items()}
            if silent := [w for w, beat in beats.items() if now - beat["time"] > _SILENT_SECONDS]:
                self._redis.hdel(broker.HEARTBEATS, *silent)
        except RedisError:
            return Survey(0, set(), f"Redis at {self._shown} is not answering.")
        self._is_reachable = True
        running = [beats[worker]["running"] for worker in beats.keys() - set(silent)]
        ids = {*running, *(json.loads(message)["headers"]["id"] for message in queued)}
        oldest = time.monotonic() - _FORGET_SECONDS
        self._sent = {
            key: sent for key, sent in self._sent.items() if key in ids or sent[1] > oldest
        }
        held = {attempt for key, (attempt, _) in self._sent.items() if key in ids}
        return Survey(
            len(running), held, f"Start some with: sigfold worker --address {self._shown}"
        )

    def submit(self, attempt: Attempt) -> None:
        """A message that cannot be sent is missed in the survey, like one that Redis lost."""
        key = uuid.uuid4().hex
        self._sent[key] = attempt, time.monotonic()
        try:
            if self._is_reachable:  # Or a whole window of messages would each wait to time out.
                self._app.send_task(broker.TASK, (asdict(attempt), self._inbox), task_id=key)
        except (OperationalError, RedisError):
            self._is_reachable = False

    def poll(self, timeout: float) -> list[Report]:
        try:
            popped = self._redis.blpop([self._inbox], timeout)
        except RedisError:
            time.sleep(timeout)
            return []
        if popped is None:
            return []
        key, ending = json.loads(popped[1])
        return [Report(self._sent.pop(key)[0], **ending)] if key in self._sent else []

    def close(self) -> None:
        with suppress(RedisError):
            self._redis.delete(self._inbox)
        self._app.close()
        self._redis.close()
