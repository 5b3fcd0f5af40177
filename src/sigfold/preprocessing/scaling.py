"""Steps that bring a sample's values to a log2 scale.

They learn nothing from other samples, so one pass serves every fold. Each works in place,
because the matrix may fill much of the memory.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sigfold.arrays import Floats, gene_blocks
from sigfold.plain import PlainData


class Logarithm(PlainData):
    """Floor, cap, then log2."""

    step: Literal["log2"] = "log2"
    floor: float
    cap: float | None = None

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        np.clip(values, self.floor, self.cap, out=values)
        np.log2(values, out=values)


class CountsPerMillion(PlainData):
    """log2(1 + counts per million). A sample with no reads has no values."""

    step: Literal["log2 cpm"] = "log2 cpm"

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        # Summed in order, so that genes with no reads, present or not, change no digit.
        library = np.zeros(len(values))
        for genes_at_once in gene_blocks(*values.T.shape):
            library = np.nancumsum(np.vstack([library, values.T[genes_at_once]]), axis=0)[-1]
        values *= (1e6 / np.where(library > 0, library, np.nan))[:, None]
        values += 1
        np.log2(values, out=values)


class LogCounts(PlainData):
    """log2 of counts floored at 1. A reference gene with no reads is missing."""

    step: Literal["log2 counts"] = "log2 counts"
    references: list[str]

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        _zero_is_missing(values, genes, self.references)
        Logarithm(floor=1).apply(values, genes)


class FromCt(PlainData):
    """max_ct - Ct: the log2 of 2^(40 - Ct).

    A non-detect, or any later Ct, counts as `max_ct`. A missing well stays missing, and so does
    a reference gene that was not detected.
    """

    step: Literal["ct"] = "ct"
    max_ct: float
    references: list[str]

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        np.subtract(self.max_ct, np.minimum(values, self.max_ct), out=values)
        _zero_is_missing(values, genes, self.references)


def _zero_is_missing(values: Floats, genes: Sequence[str], references: list[str]) -> None:
    for column in map(genes.index, references):
        values[values[:, column] == 0, column] = np.nan


class Reference(PlainData):
    """Less the mean of the reference genes: minus delta Ct. If one is missing, all is."""

    step: Literal["reference"] = "reference"
    genes: list[str]

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        total = sum(values[:, [genes.index(gene)]] for gene in self.genes)
        values -= total / len(self.genes)


class Calibrator(PlainData):
    """Less a calibrator's values: minus delta delta Ct, the log2 of 2^-ddCt."""

    step: Literal["calibrator"] = "calibrator"
    values: dict[str, float]

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        values -= [self.values.get(gene, 0.0) for gene in genes]


Scaling = Annotated[
    Logarithm | CountsPerMillion | LogCounts | FromCt | Reference | Calibrator,
    Field(discriminator="step"),
]


def scale(steps: Sequence[Scaling], values: Floats, genes: Sequence[str]) -> Floats:
    for step in steps:
        step.apply(values, genes)
    return values
