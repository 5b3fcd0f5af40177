"""What a job will cost, said before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sigfold.jobs.plan import Plan
from sigfold.wording import count, duration, size

_START_UP_SECONDS = 1.5
_ASK_ABOVE_SECONDS = 3600


@dataclass(frozen=True)
class Cost:
    """The work that is left."""

    n_samples: int
    n_genes: int
    searches: int
    learning_curve_searches: int
    tasks: int
    workers: int
    seconds: float
    memory_bytes: int  # If all workers are on one machine.
    cheaper: str
    notes: list[str]  # On the data, including what the audit found.

    @property
    def needs_consent(self) -> bool:
        return self.seconds > _ASK_ABOVE_SECONDS

    def __str__(self) -> str:
        n_extra = self.learning_curve_searches
        extra = f", and {n_extra:,} for the learning curve" if n_extra else ""
        return (
            f"{count(self.searches, 'search', 'searches')} of {count(self.n_genes, 'gene')} in "
            f"{count(self.n_samples, 'sample')}{extra}: "
            f"{count(self.tasks, 'task')}, about {duration(self.seconds)} on "
            f"{count(self.workers, 'worker')}, in {size(self.memory_bytes)} of memory."
            + (f" Cheaper: {self.cheaper}." if self.needs_consent else "")
        )


def combined(estimates: Sequence[Cost]) -> Cost:
    """Of runs that are done one after another."""
    totals: dict[str, Any] = {
        name: sum(getattr(each, name) for each in estimates)
        for name in ("searches", "learning_curve_searches", "tasks", "seconds")
    }
    totals["memory_bytes"] = max(each.memory_bytes for each in estimates)
    return replace(max(estimates, key=lambda each: each.seconds), **totals)


def cost_of(plan: Plan, most_workers: int) -> Cost:
    job, progress = plan.job, plan.progress()
    tasks = progress.tasks_total - progress.tasks_done
    core_seconds = plan.seconds_left
    # A worker is worth starting only if it gets more work than its start-up costs.
    workers = max(
        min(most_workers, tasks * plan.n_blocks, int(core_seconds / _START_UP_SECONDS)), 1
    )
    savings = {
        "--permutations 99": job.permutations > 99,
        "--permutations 0": 0 < job.permutations <= 99,
        "--early-stop 10": job.permutations > 0 and job.spec.early_stop is None,
        "--repeats 1": job.procedure.repeats > 1,
        "--statistic apparent": job.permutations > 0 and job.procedure.statistic != "apparent",
        **job.procedure.method_for("folds").savings(),
        "a smaller --panel-size": True,
    }
    learning = plan.fits_left_in("learning")
    return Cost(
        n_samples=len(job.sample_ids),
        n_genes=job.n_genes,
        searches=plan.fits_left - learning,
        learning_curve_searches=learning,
        tasks=tasks,
        workers=workers,
        seconds=_START_UP_SECONDS + core_seconds / workers,
        memory_bytes=job.footprint.with_workers(workers),
        notes=job.notes,
        cheaper=", ".join(option for option, helps in savings.items() if helps),
    )
