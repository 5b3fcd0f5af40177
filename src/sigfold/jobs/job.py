"""A job: a spec settled against its data. With the stored dataset, it is all that a task needs."""

from typing import Self

from sigfold.jobs.footprint import Footprint
from sigfold.methods.registry import code_of, is_method
from sigfold.procedure.procedure import Origin, Series, Study
from sigfold.storage.records import Record, checking
from sigfold.storage.run_directory import JOB, RunDirectory


class Job(Study, Origin):
    seconds_per_fit: float  # On permuted labels.
    seconds_per_observed_fit: float
    footprint: Footprint

    @classmethod
    def of(cls, run: RunDirectory, record: Record | None = None) -> Self:
        with checking(f"{run.location}/{JOB}", "job"):
            return cls(**(record or run.read_job()))

    def record(self) -> Record:
        return self.model_dump(mode="json")

    @property
    def stamp(self) -> str:
        """Every stored result bears it, and one that bears another is never used."""
        return f"{self.procedure.fingerprint} {self.code}"

    @property
    def is_of_this_code(self) -> bool:
        return is_method(self.procedure.method) and self.code == code_of(self.procedure.method)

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
