"""Several methods on the same folds."""

import tempfile
from collections.abc import Sequence
from typing import Any

import pandas as pd

from sigfold.api.result import Result, load
from sigfold.api.stages import agree_cost, cost_on, finish_run, note_compiling
from sigfold.api.summarised import Summarised
from sigfold.api.watcher import Watcher
from sigfold.errors import InputError
from sigfold.findings import comparison
from sigfold.jobs.cost import combined
from sigfold.jobs.job import Job
from sigfold.jobs.plan import Plan
from sigfold.jobs.prepare import prepare, register, run_options, stored_twin
from sigfold.methods.registry import method_named
from sigfold.options.placement import split_options
from sigfold.readers.cohort import Source, read_cohort
from sigfold.readers.job_file import unpack
from sigfold.report.publish import publish_or_note
from sigfold.report.summaries import comparison_summary
from sigfold.storage.dataset import Dataset
from sigfold.storage.records import Record, read_record
from sigfold.storage.results_folder import claim, write_results
from sigfold.storage.run_directory import RunDirectory, read_tables
from sigfold.storage.store import Store, open_store
from sigfold.wording import listing


class Comparison(Summarised):
    """`table` has a row for each method, `runs` each one's `Result`, and `findings` the rest."""

    def __init__(self, findings: Record, table: pd.DataFrame, runs: dict[str, Result]) -> None:
        self.findings, self.table, self.runs = findings, table, runs

    def __repr__(self) -> str:
        return comparison_summary(self.findings)


def compare(
    expression: Source,
    samples: "Source | None" = None,
    *,
    watcher: Watcher | None = None,
    **options: Any,
) -> Comparison:
    """Run each of `methods` on the same folds and permutations, beside random panels.

    The other arguments are those of `run`. A key of `set` goes to every method that has it; write
    `forward.beam` for one alone. With `out`, each run is kept in a folder named after its method.
    """
    expression, samples, out, options = unpack(expression, samples, options)
    if out is None:
        with tempfile.TemporaryDirectory(prefix="sigfold-") as scratch:
            return compare(
                expression, samples, watcher=watcher, out=scratch, **options | {"no_report": True}
            )
    watcher, folder = watcher or Watcher(), open_store(out)
    no_report = options.pop("no_report", False)
    split = {name: split_options(own) for name, own in _options_of_each(options).items()}
    first_spec, placement = next(iter(split.values()))
    cohort = read_cohort(expression, samples, first_spec).set_aside()
    plans, datasets = {}, dict[str, Dataset]()
    for name, (spec, _) in split.items():
        note_compiling(name, watcher)
        job, dataset = prepare(expression, samples, spec, cohort)
        stored_twin(directory := RunDirectory(folder.at(name).location), job)
        plans[name] = Plan(directory, job)
        if dataset.values_hash not in datasets:
            datasets[dataset.values_hash] = dataset.set_aside()
        del dataset
    for note in cohort.notes:
        watcher.note(note)
    del cohort

    if closed := [name for name, plan in plans.items() if plan.is_closed]:
        return _stored(folder, list(plans), closed)
    total = combined([cost_on(plan, placement) for plan in plans.values()])
    if total.needs_consent and not placement.yes and not watcher.accepts(total):
        raise InputError(f"Not started. {total} To go ahead as it is, add --yes.")
    claim(folder, "comparison")
    runs, placement = {}, placement.model_copy(update={"yes": True})
    for name, plan in plans.items():
        watcher.note(f"\n{name}")
        estimate = agree_cost(plan, placement, watcher)
        register(plan.run, plan.job, datasets[plan.job.procedure.values_sha256])
        job = Job.of(plan.run)
        runs[name] = finish_run(Plan(plan.run, job), placement, estimate, watcher, no_report)
    result, table = comparison.compare(
        {name: each.stored for name, each in runs.items()},
        next(iter(runs.values())).findings["validation"]["statistic"],
    )
    write_results(folder, "comparison", result, {"comparison": table})
    if not no_report:
        publish_or_note(out, watcher.warn)
    return Comparison(result, table, runs)


def _stored(folder: Store, methods: list[str], closed: list[str]) -> Comparison:
    """The comparison that other code made, if it is the one that was asked for."""
    stored = read_record(folder, "comparison.json") or {}
    if closed != methods or list(stored.get("methods", ())) != methods:
        raise InputError(
            f"{folder.location} holds runs that other code finished ({listing(closed)}), and "
            "results of different code are never compared. Give --out a new folder."
        )
    runs = {name: load(folder.at(name).location) for name in methods}
    return Comparison(stored, read_tables(folder)["comparison"], runs)


def _options_of_each(options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    given: str | Sequence[str] = options.pop("methods", ())
    names = list(
        dict.fromkeys(
            name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)
        )
    )
    if not names or "method" in options:
        raise InputError(
            "Name the methods to compare with --methods, as in --methods greedy,top-genes."
        )
    # Every name is checked here, before it is looked up.
    settings, *_ = (split_options({**options, "method": name})[0].set for name in names)
    apart = [name for name in names if not method_named(name).is_comparable]
    if options.get("early_stop") or options.get("statistic") == "apparent" or apart:
        raise InputError(
            "Methods are compared by one nested statistic over all permutations, so leave out "
            f"{listing(apart) or '--early-stop and --statistic apparent'}."
        )
    each, used = {}, set[str]()
    for name in names:
        known = method_named(name).settings_type.model_fields
        own = {
            key: value for key, value in settings.items() if key.removeprefix(f"{name}.") in known
        }
        used |= own.keys()
        each[name] = {
            **options,
            "method": name,
            "set": {key.removeprefix(f"{name}."): value for key, value in own.items()},
        }
    if unused := sorted(settings.keys() - used):
        raise InputError(
            f"--set {listing(unused)} is not a setting of any of these methods. Check its spelling."
        )
    # The lightest method's defaults would be too slow for the costliest, so all take the latter's.
    defaults = [run_options(split_options(own)[0]) for own in each.values()]
    shared = {key: min(own[key] for own in defaults) for key in ("repeats", "permutations")}
    shared = {
        key: value
        for key, value in shared.items()
        if key != "repeats" or not options.get("holdout")
    }
    each = {
        name: own | shared | {"statistic": options.get("statistic")} for name, own in each.items()
    }
    size = options.get("panel_size")
    floor = {
        **each[names[0]],
        "method": comparison.FLOOR,
        "set": {},
        "force_genes": (),
        "permutations": 0,
        "panel_size": None if size == "auto" else size,
    }
    return {**each, comparison.FLOOR: each.get(comparison.FLOOR, floor)}
