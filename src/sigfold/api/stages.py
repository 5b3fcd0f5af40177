"""The stages that `run`, `compare` and `submit` have in common."""

from contextlib import closing

from sigfold.api.result import Result, load
from sigfold.api.watcher import Watcher
from sigfold.errors import InputError
from sigfold.jit import cache_directory, needs_compiling
from sigfold.jobs import cost
from sigfold.jobs.plan import Plan
from sigfold.methods.registry import method_named
from sigfold.options.placement import Placement
from sigfold.report.publish import publish_or_note
from sigfold.scheduler.foreground import finish
from sigfold.storage.report_files import has_report
from sigfold.storage.run_directory import RESULT
from sigfold.workers.choice import open_backend, workers_that_fit

_A_WHILE_SECONDS = 30


def note_compiling(method: str, watcher: Watcher) -> None:
    if not needs_compiling(method_named(method).kernels):
        return
    if cache_directory():
        watcher.note(f"Compiling {method} for this machine. That takes a few seconds, once.")
    else:
        watcher.note(
            f"Compiling {method}, which takes a few seconds. To do that only once, set "
            "NUMBA_CACHE_DIR to a folder that can be written."
        )


def agree_cost(plan: Plan, placement: Placement, watcher: Watcher) -> cost.Estimate:
    """Say what is left to do, and refuse a long run that nobody has agreed to."""
    estimate = cost_on(plan, placement)
    if plan.is_complete:
        return estimate
    if plan.restart_note:
        watcher.warn(plan.restart_note)
    # The summary has these too, but nobody should wait long to hear of a confounder.
    for note in estimate.notes if estimate.seconds > _A_WHILE_SECONDS else []:
        watcher.note(f"Note: {note}")
    watcher.note(str(estimate))
    if estimate.needs_consent and not placement.yes and not watcher.accepts(estimate):
        raise InputError(f"Not started. {estimate} To go ahead as it is, add --yes.")
    return estimate


def cost_on(plan: Plan, placement: Placement) -> cost.Estimate:
    n_workers = 1 if plan.is_complete else workers_that_fit(placement, plan.job.footprint)
    return cost.estimate(plan, n_workers)


def finish_run(
    plan: Plan, placement: Placement, estimate: cost.Estimate, watcher: Watcher, no_report: bool
) -> Result:
    if plan.is_closed:
        return _load_closed(plan, watcher)
    if plan.is_complete:  # At most the merge is left, which needs no cluster.
        placement = Placement(workers=1)
    elif placement.backend in ("local", "dask") and placement.workers is None:
        placement = placement.model_copy(update={"workers": estimate.workers})
    if not (plan.is_complete and plan.run.has_whole_findings()):
        with closing(open_backend(placement, plan.run.location)) as backend:
            finish(plan, backend, watcher.note, watcher.progress)
    if not no_report and not has_report(plan.run.store):
        publish_or_note(plan.run.location, watcher.warn)
    return load(plan.run.location)


def _load_closed(plan: Plan, watcher: Watcher) -> Result:
    finished = f"{plan.run.location} was finished by other code ({plan.stored_code})"
    if not plan.run.has_whole_findings():
        raise InputError(
            f"{finished}, and some of its findings are lost. Restore them from a copy; or delete "
            f"its {RESULT} and resume it, to compute it all again."
        )
    watcher.note(f"{finished}. These are its results, unchanged.")
    return load(plan.run.location)
