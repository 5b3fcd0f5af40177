"""Turn a complete set of task results into the run's findings."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import pandas as pd

from sigfold.findings.out_of_fold import OutOfFold, Probabilities
from sigfold.findings.shared_tables import class_sizes, left_out_counts
from sigfold.findings.tables import make_tables, subgroup_trends
from sigfold.jobs.job import Job
from sigfold.jobs.plan import Results
from sigfold.model.locked import LockedModel
from sigfold.stats.association import spearman
from sigfold.storage.records import Record, rounded
from sigfold.storage.run_directory import Findings
from sigfold.validation.metrics import apparent_metric
from sigfold.version import __version__
from sigfold.wording import listing

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "pyarrow")


def merge(job: Job, results: Results) -> Findings:
    out_of_fold = OutOfFold.of(job.procedure, [fold["predictions"] for fold in results.folds])
    probabilities = Probabilities.of(out_of_fold) if job.procedure.classes else None
    tables = make_tables(job, results, out_of_fold, probabilities)
    model = LockedModel.of_run(
        job, results.final, probabilities.calibration if probabilities else None
    )
    # No times, paths or host names, so that equal jobs give equal bytes.
    result = {
        **_setting(job, results, out_of_fold),
        **_figures(job, results, out_of_fold, tables),
        "calibration": rounded(probabilities.figures()) if probabilities else None,
        "notes": job.notes + results.final["notes"] + _never_called(job, out_of_fold),
    }
    return Findings(result, model.model_dump(mode="json"), _provenance(job), tables)


def _never_called(job: Job, out_of_fold: OutOfFold) -> list[str]:
    classes = job.procedure.classes
    uncalled = [name for k, name in enumerate(classes) if k not in out_of_fold.flat.calls]
    if not uncalled:
        return []
    note = f"No held-out sample was ever called {listing(uncalled)}."
    if len(classes) == 2:
        note += " --sensitivity or --specificity sets a cut-off for a rare class."
    return [note]


def _setting(job: Job, results: Results, out_of_fold: OutOfFold) -> Record:
    procedure = job.procedure
    outcome, layout, steps = procedure.outcome, procedure.layout, procedure.preprocessing
    one = "subject" if layout.design.has_repeats else "sample"
    n_empty = sum(not fold["panel"] for fold in results.folds)
    return {
        "method": procedure.method,
        "n_samples": len(job.sample_ids),
        "n_subjects": layout.design.n_subjects,
        "n_genes": job.n_genes,
        "candidates": [variable.name for variable in procedure.candidates],
        "covariates": [variable.name for variable in procedure.covariates],
        "outcome": job.spec.outcome,
        "outcome_kind": outcome.kind,
        "classes": class_sizes(outcome, procedure.classes),
        "positive": procedure.classes[1] if outcome.kind == "two classes" else None,
        "tolerance": outcome.tolerance,
        "left_out": left_out_counts(job.left_out),
        "preprocessing": {
            "scaling": [step.model_dump(exclude={"values"}) for step in steps.scaling],
            **{"quantile": False, "combat": [], "removed": []},
            **{key: each for step in steps.steps for key, each in step.described().items()},
        },
        "validation": {
            **layout.model_dump(include={"folds", "repeats", "holdout"}),
            "left_out_in_turn": job.spec.leave_out or (one if layout.is_leave_one_out else None),
            "splits": procedure.n_splits,
            "test_to_train": rounded(out_of_fold.test_to_train),
            "statistic": procedure.statistic,
            "seed": procedure.seed,
            "empty_panels": n_empty if procedure.method_for("folds").sizes() else 0,
        },
    }


def _figures(
    job: Job, results: Results, out_of_fold: OutOfFold, tables: Mapping[str, pd.DataFrame]
) -> Record:
    procedure, final = job.procedure, results.final
    intervals = {name: out_of_fold.interval(name) for name in procedure.metrics}
    test = {
        "statistic": procedure.statistic,
        "observed": rounded(results.observed),
        **results.test()._asdict(),
    }
    correlations = {
        name: spearman(table["observed"].to_numpy(float), table["predicted"].to_numpy(float))
        for name, table in tables.items()
        if {"observed", "predicted"} <= set(table)
    }
    panels = [fold["panel"] for fold in results.folds]
    return {
        "panel": final["panel"],
        "roles": final["roles"],
        "nested": rounded({name: each._asdict() for name, each in intervals.items() if each}),
        "apparent": rounded({apparent_metric(procedure.outcome): final["apparent"]}),
        "permutation": test if job.permutations else None,
        "stability": rounded(stability(panels, job.n_genes + len(procedure.candidates))),
        "spearman": rounded({name: each._asdict() for name, each in correlations.items() if each}),
        "subgroup_trends": rounded(subgroup_trends(job.subgroups, out_of_fold)),
    }


def _provenance(job: Job) -> Record:
    return {
        "spec": job.spec.model_dump(mode="json"),
        "settings": job.procedure.settings,
        "inputs": [source.model_dump() for source in job.inputs],
        "values_sha256": job.procedure.values_sha256,
        "reading_notes": job.reading_notes,
        "code": job.code,
        "versions": {
            "sigfold": __version__,
            "python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
        },
        "created": job.created,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def stability(panels: Sequence[Sequence[str]], n_genes: int) -> float | None:
    """The overlap of two panels beyond chance: 1 if all are the same, 0 if drawn at random.

    With equal sizes it is Kuncheva's index. None if there was nothing to choose.
    """
    n_panels, chosen = len(panels), Counter(gene for panel in panels for gene in panel)
    size = chosen.total() / n_panels
    if n_panels < 2 or not 0 < size < n_genes:
        return None
    overlap = sum(times * (times - 1) for times in chosen.values()) / (n_panels * (n_panels - 1))
    by_chance = size**2 / n_genes
    return (overlap - by_chance) / (size - by_chance)
