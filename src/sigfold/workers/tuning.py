"""Settings for the processes that are sigfold's own, and so not for its callers'."""

import atexit
import gc


def collect_less_often() -> None:
    """Imports make a million objects with hardly any garbage among them."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
