"""`sigfold status`, `logs`, `wait` and `cancel`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

import sigfold
from sigfold.cli.options import json_option
from sigfold.cli.terminal import Terminal, show
from sigfold.errors import RunError
from sigfold.scheduler.status import Status
from sigfold.wording import listing, p_text


def _about_runs(function: Callable[..., Any]) -> click.Command:
    workspace = click.option(
        "--workspace", metavar="W", help="Every run in this workspace; or the one named RUN."
    )
    return click.command()(click.argument("run", required=False)(workspace(json_option(function))))


@_about_runs
def status(run: str | None, workspace: str | None, as_json: bool) -> None:
    """Show a run's progress, time left and p-value so far, or a table of a workspace's runs."""
    _show(sigfold.status(run, workspace=workspace), run, as_json)


@_about_runs
def logs(run: str | None, workspace: str | None, as_json: bool) -> None:
    """Show what has happened to a run, or to a workspace's scheduler."""
    lines = sigfold.logs(run, workspace=workspace)
    show("\n".join(lines) or "Nothing has been logged.", {"lines": lines}, as_json)


@_about_runs
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this.")
def wait(run: str | None, workspace: str | None, timeout: float | None, as_json: bool) -> None:
    """Wait until a run, or every run, has ended. The exit status is 1 unless all are done."""
    click.get_current_context().meta["after_interrupt"] = "Only the waiting has stopped."
    statuses = sigfold.wait(run, workspace=workspace, timeout=timeout, watcher=Terminal())
    _show(statuses, run, as_json)
    if others := [f"{each.name} ({each.state})" for each in statuses if each.state != "done"]:
        raise RunError(f"Not done: {listing(others)}.")


@_about_runs
def cancel(run: str | None, workspace: str | None, as_json: bool) -> None:
    """Start no more tasks of a run, or of every run. Submit or resume it to go on."""
    _show(sigfold.cancel(run, workspace=workspace), run, as_json)


def _show(statuses: list[Status], run: str | None, as_json: bool) -> None:
    if run is not None:
        (only,) = statuses
        return show(f"{only.line}\n{only.message}".rstrip(), asdict(only), as_json)
    messages = dict.fromkeys(
        f"{each.name}: {each.message}" if each.state == "failed" else each.message
        for each in statuses
    )
    text = "\n\n".join([_table(statuses), *filter(None, messages)])
    show(text if statuses else "There are no runs.", {"runs": [*map(asdict, statuses)]}, as_json)


def _table(statuses: list[Status]) -> str:
    rows = [("Run", "State", "Tasks", "Time left", "p so far")] + [
        (
            each.name,
            each.state,
            f"{each.tasks_done:,}/{each.tasks_total:,}",
            each.time_left,
            p_text(each.p_value) if each.p_value else "",
        )
        for each in statuses
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
