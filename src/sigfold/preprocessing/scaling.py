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
from sigfold.storage.dataset import Scale
from sigfold.wording import listing


class Logarithm(PlainData):
    """Floor, cap, then log2."""

    step: Literal["log2"] = "log2"
    floor: float
    cap: float | None = None

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        np.clip(values, self.floor, self.cap, out=values)
        np.log2(values, out=values)

    @property
    def phrase(self) -> str:
        cap = f", capped at {self.cap:g}" if self.cap else ""
        return f"linear scale: floored at {self.floor:g}{cap}, then log2"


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

    @property
    def phrase(self) -> str:
        return "counts: log2(1 + counts per million)"


class LogCounts(PlainData):
    """log2 of counts floored at 1. A reference gene with no reads is missing."""

    step: Literal["log2 counts"] = "log2 counts"
    references: list[str]

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        _zero_is_missing(values, genes, self.references)
        Logarithm(floor=1).apply(values, genes)

    @property
    def phrase(self) -> str:
        return "counts: log2"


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

    @property
    def phrase(self) -> str:
        return f"{self.max_ct:g} minus Ct, which is 0 for a non-detect"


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

    @property
    def phrase(self) -> str:
        return f"less the mean of {listing(self.genes)}"


class Calibrator(PlainData):
    """Less a calibrator's values: minus delta delta Ct, the log2 of 2^-ddCt."""

    step: Literal["calibrator"] = "calibrator"
    values: dict[str, float] = Field(default_factory=dict)  # Findings leave them out.

    def apply(self, values: Floats, genes: Sequence[str]) -> None:
        values -= [self.values.get(gene, 0.0) for gene in genes]

    @property
    def phrase(self) -> str:
        return "less the calibrator's"


Scaling = Annotated[
    Logarithm | CountsPerMillion | LogCounts | FromCt | Reference | Calibrator,
    Field(discriminator="step"),
]


def scale(steps: Sequence[Scaling], values: Floats, genes: Sequence[str]) -> Floats:
    for step in steps:
        step.apply(values, genes)
    return values


def steps_to_log2(
    given: Scale, references: list[str], floor: float, cap: float | None, max_ct: float
) -> list[Scaling]:
    """From values on this scale. `floor` and `cap` are for linear ones, and `max_ct` for Ct."""
    steps: list[Scaling] = []
    if given == "linear":
        steps.append(Logarithm(floor=floor, cap=cap))
    elif given == "counts":
        steps.append(LogCounts(references=references) if references else CountsPerMillion())
    elif given == "ct":
        steps.append(FromCt(max_ct=max_ct, references=references))
    return [*steps, Reference(genes=references)] if references else steps


def scale_before(steps: Sequence[Scaling]) -> Scale:
    """That of the values which these steps take."""
    match steps:
        case [Logarithm(), *_]:
            return "linear"
        case [CountsPerMillion() | LogCounts(), *_]:
            return "counts"
        case [FromCt(), *_]:
            return "ct"
    return "log"


def reference_genes(steps: Sequence[Scaling]) -> list[str]:
    return [gene for step in steps if isinstance(step, Reference) for gene in step.genes]


def needs_library_size(steps: Sequence[Scaling]) -> bool:
    return any(isinstance(step, CountsPerMillion) for step in steps)
