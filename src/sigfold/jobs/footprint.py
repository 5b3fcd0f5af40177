"""The memory that a job needs. `benchmarks` sets these figures beside measured ones."""

from typing import NamedTuple, Self

from sigfold.arrays import Floats, has_gaps
from sigfold.memory import check_fits, machine_limit, process_limit
from sigfold.methods.registry import method_named
from sigfold.procedure.folds import Route
from sigfold.procedure.procedure import Procedure

_PROCESS_BYTES = 180 << 20  # Without the libraries' code, which processes share.
_SCRATCH_BYTES = 100 << 20  # At most, for one batch of searches.
_LESS = "fewer genes (--genes, --exclude-genes) or fewer samples (--where)"


class Footprint(NamedTuple):
    """In bytes."""

    matrix: int = 0  # Workers that were started together share it.
    each_worker: int = _PROCESS_BYTES

    @classmethod
    def of(cls, procedure: Procedure, values: Floats) -> Self:
        """values : the scaled matrix (n_samples, n_genes)"""
        method, is_gapped = method_named(procedure.method), has_gaps(values)
        routes = [Route.of(procedure, series, is_gapped) for series in ("folds", "null")]
        own_copies = (
            sum(step.n_matrices(is_gapped) for step in procedure.preprocessing.steps)
            + 1.25 * (routes.count(Route.ONE_COPY) + (Route.COPY_EACH_FOLD in routes))
            # The covariates' rival, genes alone, is made while the fold's own copy is in use.
            + 1.25 * (routes[0] is Route.COPY_EACH_FOLD and bool(procedure.covariates))
            + 0.25 * bool(procedure.covariates)
            + bool(procedure.candidates)
            + 0.5 * procedure.design.has_repeats
        )
        n_samples, n_values = len(values), values.size
        own = n_values * (8 * own_copies + method.bytes_per_value) + 40 * n_samples**2
        return cls(8 * n_values, _PROCESS_BYTES + min(_SCRATCH_BYTES, 32 * n_values) + int(own))

    def with_workers(self, n_workers: int) -> int:
        """And the scheduler, which also builds the report."""
        return self.matrix + n_workers * self.each_worker + _PROCESS_BYTES

    def most_workers(self) -> int:
        """That fit on this machine, and at least one."""
        return max((machine_limit() - self.matrix - _PROCESS_BYTES) // self.each_worker, 1)

    def check_one_worker(self) -> None:
        remedy = f"Use a larger machine, or {_LESS}."
        check_fits("This run", self.with_workers(1), process_limit(), remedy)

    def check_workers(self, n_workers: int) -> None:
        self.check_one_worker()
        remedy = f"Use --workers {self.most_workers()}."
        what = f"With {n_workers:,} workers, this run"
        check_fits(what, self.with_workers(n_workers), machine_limit(), remedy)

    def check_slurm_job(self, n_workers: int, n_bytes: int) -> None:
        remedy = f"Raise --slurm memory, or use {_LESS}."
        check_fits("Each Slurm job of this run", n_workers * sum(self), n_bytes, remedy)
