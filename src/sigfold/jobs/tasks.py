"""Tasks, and the ids that carry them over a queue."""

import re
from dataclasses import dataclass
from typing import cast

from sigfold.procedure.procedure import Series

_RESAMPLE = re.compile(r"(final|folds|learning|null)-(\d+)-(\d+)")
_SCAN = re.compile(r"scan-(final|folds)-(\d+)-(\d+)-(\d+)")


@dataclass(frozen=True)
class Resample:
    """Whole searches: the fits `start` to `stop` of a series. Its result has an item for each."""

    series: Series
    start: int
    stop: int

    @property
    def id(self) -> str:
        return f"{self.series}-{self.start}-{self.stop}"


@dataclass(frozen=True)
class ScanBlock:
    """One block of candidates, in one step of one fit's search. Its result is error vectors."""

    fit: Resample
    step: int
    block: int

    @property
    def id(self) -> str:
        return f"scan-{self.fit.series}-{self.fit.start}-{self.step}-{self.block}"


def task_of(task_id: str) -> Resample | ScanBlock | None:
    """None for any other name, such as the copy that a syncing tool leaves."""
    if parts := _RESAMPLE.fullmatch(task_id):
        return Resample(cast(Series, parts[1]), int(parts[2]), int(parts[3]))
    if parts := _SCAN.fullmatch(task_id):
        fit, step, block = map(int, parts.groups()[1:])
        return ScanBlock(Resample(cast(Series, parts[1]), fit, fit + 1), step, block)
    return None
