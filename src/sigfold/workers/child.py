"""The program that `processes` starts for each worker."""

import json
import os
import queue
import shutil
import sys
import threading

from sigfold.workers.tuning import collect_less_often


def main() -> None:
    collect_less_often()
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not pass for a reply.
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    from sigfold.workers.perform import Performer  # Slow, so the listener starts first.

    performer = Performer()
    while True:
        ending = performer.answer(json.loads(requests.get()))
        try:
            replies.write(json.dumps(ending) + "\n")
        except BrokenPipeError:
            _leave()


def _listen(requests: "queue.SimpleQueue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    _leave()  # The pipe closes when the parent ends, however it ends.


def _leave() -> None:
    shutil.rmtree(sys.argv[1], ignore_errors=True)  # The shared matrices, as the parent cannot.
    os._exit(0)


if __name__ == "__main__":
    main()
