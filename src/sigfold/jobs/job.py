"""A job: a spec settled against its data. With the stored dataset, it is all that a task needs."""

from typing import Any, Self

from pydantic import ValidationError

from sigfold.data.variables import Subgroups
from sigfold.jobs.footprint import Footprint
from sigfold.methods.registry import METHODS, code_of
from sigfold.options.spec import Spec
from sigfold.plain import PlainData
from sigfold.procedure.procedure import Procedure, Series
from sigfold.storage.records import DamagedFileError, Record
from sigfold.storage.run_directory import JOB, RunDirectory


class Input(PlainData):
    role: str
    path: str
    sha256: str | None


class Job(PlainData):
    code: str  # Which code computes its results.
    spec: Spec
    procedure: Procedure
    permutations: int
    sample_ids: list[str]
    subgroups: list[Subgroups]
    left_out: dict[str, str]
    pools: dict[str, str]  # The class of each label in the sheet.
    recipe: Record  # How new samples are to be read.
    tables: dict[str, dict[str, list[Any]]]  # About the data, and so known from the start.
    reading_notes: list[str]
    notes: list[str]
    seconds_per_fit: float  # On permuted labels.
    seconds_per_observed_fit: float
    footprint: Footprint
    inputs: list[Input]
    created: str

    @classmethod
    def of(cls, run: RunDirectory, record: Record | None = None) -> Self:
        try:
            return cls(**(record or run.read_job()))
        except ValidationError as error:
            raise DamagedFileError(f"{run.location}/{JOB}", error.errors()[0]["msg"]) from error

    def record(self) -> Record:
        return self.model_dump(mode="json")

    @property
    def stamp(self) -> str:
        """Every stored result bears it, and one that bears another is never used."""
        return f"{self.procedure.fingerprint} {self.code}"

    @property
    def is_of_this_code(self) -> bool:
        return self.procedure.method in METHODS and self.code == code_of(self.procedure.method)

    def for_this_code(self) -> Self:
        return self.model_copy(update={"code": code_of(self.procedure.method)})

    @property
    def n_genes(self) -> int:
        return self.procedure.n_genes

    @property
    def lengths(self) -> dict[Series, int]:
        """The number of fits in each series, in the order in which they are done."""
        n_splits, sizes = self.procedure.n_splits, self.procedure.learning_curve
        n_null = self.permutations * self.procedure.fits_per_permutation
        return {"final": 1, "folds": n_splits, "learning": sizes * n_splits, "null": n_null}

    def seconds_per_fit_in(self, series: Series) -> float:
        if series == "learning":  # Fewer samples, and so fewer genes past a filter.
            return self.seconds_per_observed_fit / 2
        return self.seconds_per_fit if series == "null" else self.seconds_per_observed_fit
