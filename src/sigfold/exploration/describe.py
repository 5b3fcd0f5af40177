"""From the files to an exploration's findings and tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigfold.arrays import Floats, Ints, varies
from sigfold.data.columns import Columns, find_label
from sigfold.data.labels import MEANS_CONTROL, class_named
from sigfold.data.variables import subgroups_of
from sigfold.errors import InputError
from sigfold.exploration import gene_tests
from sigfold.exploration.cohort_table import cohort_table
from sigfold.exploration.structure import describe_structure
from sigfold.findings.shared_tables import class_sizes, left_out_counts, left_out_table
from sigfold.options.spec import ExploreOptions, Spec
from sigfold.preprocessing.gene_filter import EXPRESSED_SHARE
from sigfold.preprocessing.scaling import CountsPerMillion
from sigfold.procedure.procedure import Target
from sigfold.procedure.selection import Selected, select
from sigfold.readers.cohort import Source, read_cohort
from sigfold.stats.survival import confidence_band, kaplan_meier, log_rank
from sigfold.storage.records import Record, rounded
from sigfold.validation.outcome import Outcome
from sigfold.version import __version__
from sigfold.wording import count, listing

Tables = dict[str, pd.DataFrame]

FALSE_DISCOVERY_RATE = 0.05
_FEWEST_SAMPLES = 4

_MOST_CURVES = 12


def explore(
    expression: Source, samples: "Source | None", spec: Spec, options: ExploreOptions
) -> tuple[Record, Tables]:
    cohort = read_cohort(expression, samples, spec)
    notes = list(cohort.notes)
    selected = select(cohort, spec, notes)
    del cohort  # If little of it was selected, that was copied.
    target, columns, ids = selected.target, Columns(selected.dataset), selected.dataset.sample_ids
    _check(len(ids), target, options)
    batches = {
        columns.name(name, "--batch"): columns.labels(name, "--batch") for name in options.batch
    }
    control, (codes, groups) = _control(target, options.control), _groups(target)
    genes, values = _values(selected, spec, notes)

    tests, test, effect = _tests(genes, values, target, control)
    overall = "anova" if len(target.classes) > 2 else test
    of_outcome = selected.named["outcome"] + selected.named["event"]
    described = [name for name in columns.sheet if name not in of_outcome]
    variables, skipped = cohort_table(columns, described, codes, groups, options.seed)
    if skipped:
        notes.append(f"Not in the cohort table, having one value or many: {listing(skipped)}.")
    p = tests[f"{overall}_p"].to_numpy()[: len(genes)]
    labels, k = np.array(groups, object)[codes], options.clusters or len(groups)
    shape, tables = describe_structure(genes, values, p, ids, labels, k, options)
    tables |= {
        "gene_tests": tests.sort_values(f"{test}_p", kind="stable", ignore_index=True),
        "cohort": variables,
        "left_out": left_out_table(selected.left_out),
    }
    for name, own in batches.items():
        tables["pca"][f"batch_{name}"] = [label or "not given" for label in own]
    log_ranks: Record = {}
    if target.events is not None:
        tables["kaplan_meier"], log_ranks = survival_by(columns, options.by, target.outcome())
    result = {
        "n_samples": len(ids),
        "n_genes": len(genes),
        "outcome": selected.named["outcome"][0],
        "outcome_kind": target.outcome().kind,
        "classes": class_sizes(target.outcome(), target.classes),
        "control": target.classes[control] if target.classes else None,
        "left_out": left_out_counts(selected.left_out),
        "scaling": [step.model_dump(exclude={"values"}) for step in selected.scaling],
        "test": test,
        "effect": effect,
        "overall_test": overall,
        "n_significant": {
            name: int(tests["gene"][tests[f"{overall}_{name}"] <= FALSE_DISCOVERY_RATE].nunique())
            for name in ("p", "bh", "bonferroni")
        },
        **shape,
        "log_rank": rounded(log_ranks),
        "seed": options.seed,
        "values_sha256": selected.dataset.values_hash,
        "version": __version__,
        "notes": notes,
    }
    return result, tables


def _check(n_samples: int, target: Target, options: ExploreOptions) -> None:
    if n_samples < max(_FEWEST_SAMPLES, options.clusters or 0):
        raise InputError(
            f"Only {count(n_samples, 'sample')} are left, and explore needs {_FEWEST_SAMPLES}, or "
            "one for each cluster. Check --where, --classes and --clusters."
        )
    if options.by and target.events is None:
        raise InputError(
            "--by draws survival curves. Name the time with --outcome, and the event's column "
            "with --event."
        )


def _values(selected: Selected, spec: Spec, notes: list[str]) -> tuple[list[str], Floats]:
    """The genes that can be tested, and their log2 values (n_genes, n_samples)."""
    dataset, n = selected.scaled, selected.n_candidates
    values = dataset.values.T[:n]
    checks = {
        "are missing too often (--gene-missing)": np.isnan(values).mean(1) <= spec.gene_missing,
        "do not vary": varies(values.T),
    }
    if any(isinstance(step, CountsPerMillion) for step in selected.scaling):
        is_expressed = values >= np.log2(1 + spec.min_cpm)
        checks["have too few reads (--min-cpm)"] = is_expressed.mean(1) >= EXPRESSED_SHARE
    kept = np.ones(n, bool)
    for reason, passes in checks.items():
        if failing := np.compress(kept & ~passes, dataset.gene_ids[:n]).tolist():
            notes.append(f"Genes left out because they {reason}: {listing(failing)}.")
        kept &= passes
    if not kept.any():
        raise InputError(
            "No gene both varies and is measured often enough. Check --genes, --scale and "
            "--gene-missing."
        )
    return np.compress(kept, dataset.gene_ids[:n]).tolist(), values[kept]


def _control(target: Target, named: str | None) -> int:
    classes = target.classes
    if named is not None:
        if not classes:
            raise InputError(
                "--control names a class, and this outcome is a number or a time. Drop it."
            )
        return classes.index(class_named(named, classes, "--control"))
    if len(classes) <= 2:
        return 0
    usual = (classes.index(found) for word in MEANS_CONTROL if (found := find_label(word, classes)))
    return next(usual, int(np.bincount(np.array(target.values, int)).argmax()))


def _groups(target: Target) -> tuple[Ints, Sequence[str]]:
    """What the samples are described and coloured by."""
    values = np.array(target.values)
    if target.classes:
        return values.astype(int), target.classes
    if target.events is not None:
        return np.array(target.events, int), ["censored", "event"]
    middle = min(np.median(values), np.unique(values)[-2])  # Some must lie above it.
    return (values > middle).astype(int), [f"up to {middle:.3g}", f"over {middle:.3g}"]


def _tests(
    genes: list[str], values: Floats, target: Target, control: int
) -> tuple[pd.DataFrame, str, str]:
    """The table, its leading test and its column of effects."""
    y = np.array(target.values)
    if target.classes:
        table = gene_tests.against_control(genes, values, y, target.classes, control)
        return table, "welch", "log2_fold_change"
    if target.events is None:
        return gene_tests.against_number(genes, values, y), "pearson", "correlation"
    table = gene_tests.against_time(genes, values, y, np.array(target.events))
    return table, "cox", "log_hazard_ratio"


def survival_by(
    columns: Columns, names: Sequence[str], outcome: Outcome
) -> tuple[pd.DataFrame, Record]:
    """The whole cohort comes first, under an empty column name."""
    assert outcome.event is not None
    time, event, tests = outcome.values, outcome.event, {}
    divisions = {"": (["all samples"], np.full(time.size, "all samples"))}
    for name in (columns.name(name, "--by") for name in names):
        try:
            division = subgroups_of(columns, name)
        except InputError:  # Its message is about --subgroups.
            division = None
        if division is None or len(division.levels) > _MOST_CURVES:
            raise InputError(
                f"--by: column {name!r} needs numbers, or 1 to {_MOST_CURVES} groups. Name "
                "another, or pool its values with --derive."
            )
        labels = np.array(division.labels)
        known, divisions[name] = labels != "", (division.levels, labels)
        tests[name] = log_rank(time[known], event[known], pd.factorize(labels[known])[0])._asdict()
    steps = []
    for name, (levels, labels) in divisions.items():
        for level in levels:
            curve = kaplan_meier(time[labels == level], event[labels == level])
            low, high = confidence_band(curve)
            figures = {**curve._asdict(), "survival_low": low, "survival_high": high}
            steps.append(pd.DataFrame({"column": name, "group": level, **figures}))
    return pd.concat(steps, ignore_index=True).rename(columns={"times": "time"}), tests
