"""Finish one run while the caller waits."""

import time
from collections.abc import Callable

from sigfold.errors import RunError
from sigfold.jobs.plan import Plan, Progress
from sigfold.scheduler.dispatch import POLL_SECONDS, Dispatcher
from sigfold.scheduler.driver import Driver
from sigfold.storage.lease import LEASE_SECONDS
from sigfold.storage.run_directory import RunDirectory
from sigfold.workers.backend import Backend


def finish(
    plan: Plan,
    backend: Backend,
    note: Callable[[str], None],
    on_progress: Callable[[Progress], None],
) -> None:
    run, dispatcher, driver = plan.run, Dispatcher(backend), None
    run.withdraw_cancellation()
    try:
        while driver is None or driver.ending == "superseded":
            is_fresh = _take_lease(run, note) and driver is None
            driver = Driver(run, note, plan if is_fresh else None)
            dispatcher.shares.add(driver, 0)
            while not driver.ending:
                on_progress(driver.plan.progress())
                dispatcher.step()
    finally:
        driver.leave("interrupted") if driver else run.lease.release()
    if driver.error:
        raise driver.error
    if driver.ending == "cancelled":
        raise RunError("The run was cancelled. Finished work is kept: `sigfold resume` goes on.")
    on_progress(driver.plan.progress())


def _take_lease(run: RunDirectory, note: Callable[[str], None]) -> bool:
    """Whether it was free at once. If not, the holder has added results in the meantime."""
    if run.lease.acquire():
        return True
    note(
        f"Waiting for {run.lease.holder() or 'another scheduler'}, which is working on this run. "
        f"If it has died, this one takes over within {LEASE_SECONDS} seconds."
    )
    while not run.lease.acquire():
        time.sleep(2 * POLL_SECONDS)
    return False
