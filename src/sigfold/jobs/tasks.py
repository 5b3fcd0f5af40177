"""Tasks, the ids that carry them over a queue, and their results."""

import base64
import re
import zlib
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from pydantic import Field

from sigfold.methods.scanning import Scored
from sigfold.plain import PlainData, StoredInts
from sigfold.procedure.fits import Computed
from sigfold.procedure.procedure import Series

_RESAMPLE = re.compile(r"(final|folds|learning|null)-(\d+)-(\d+)")
_SCAN = re.compile(r"scan-(final|folds)-(\d+)-(\d+)-(\d+)")


@dataclass(frozen=True)
class Resample:
    """Whole searches: the fits `start` to `stop` of a series."""

    series: Series
    start: int
    stop: int

    @property
    def id(self) -> str:
        return f"{self.series}-{self.start}-{self.stop}"

    @property
    def fits(self) -> range:
        return range(self.start, self.stop)


@dataclass(frozen=True)
class ScanBlock:
    """One block of candidates, in one step of one fit's search. Its result is error vectors."""

    fit: Resample
    step: int
    block: int

    @property
    def id(self) -> str:
        return f"scan-{self.fit.series}-{self.fit.start}-{self.step}-{self.block}"


class StoredScored(PlainData):
    """`Scored`, with its bulky error vectors compressed."""

    genes: StoredInts
    totals: StoredInts
    shape: tuple[int, ...]
    errors: str

    @classmethod
    def of(cls, scored: Scored) -> Self:
        packed = base64.b64encode(zlib.compress(scored.errors.astype("<u2").tobytes(), 1)).decode()
        return cls(
            genes=scored.genes, totals=scored.totals, shape=scored.errors.shape, errors=packed
        )

    def unpacked(self) -> Scored:
        errors = np.frombuffer(zlib.decompress(base64.b64decode(self.errors)), "<u2")
        return Scored(self.genes, errors.reshape(self.shape), self.totals)


class TaskResult(PlainData):
    stamp: str  # The job's.
    fits: Computed = Field(default_factory=Computed)  # Of a `Resample`.
    scored: StoredScored | None = None  # Of a `ScanBlock`.


def task_of(task_id: str) -> Resample | ScanBlock | None:
    """None for any other name, such as the copy that a syncing tool leaves."""
    if parts := _RESAMPLE.fullmatch(task_id):
        return Resample(cast(Series, parts[1]), int(parts[2]), int(parts[3]))
    if parts := _SCAN.fullmatch(task_id):
        fit, step, block = map(int, parts.groups()[1:])
        return ScanBlock(Resample(cast(Series, parts[1]), fit, fit + 1), step, block)
    return None
