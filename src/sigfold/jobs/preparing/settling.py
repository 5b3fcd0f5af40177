"""From the options and the selected data to the procedure, with every default settled."""

import hashlib
import json
from typing import Any

import numpy as np

from sigfold.jobs.checking import check
from sigfold.jobs.columns import Columns
from sigfold.jobs.job import Subgroups
from sigfold.jobs.preparing import checks
from sigfold.jobs.preparing.cohort import Selected
from sigfold.jobs.preparing.layout import (
    check_permutable,
    check_sizes,
    find_subjects,
    lacking_covariates,
    lay_out,
)
from sigfold.jobs.procedure import Preprocessing, Procedure, usable_metrics
from sigfold.jobs.spec import Spec
from sigfold.jobs.variables import Batches, encode, variables_of
from sigfold.methods.preprocessing.gene_filter import FilterLimits
from sigfold.methods.preprocessing.scaling import CountsPerMillion
from sigfold.methods.registry import method_named
from sigfold.methods.wrappers.auto_size import SIZES
from sigfold.methods.wrappers.cutoff import Wanted
from sigfold.validation.design import numbered
from sigfold.validation.look_alikes import Likeness
from sigfold.validation.outcome import Outcome


def settle_procedure(
    selected: Selected,
    likeness: Likeness,
    spec: Spec,
    chosen: dict[str, Any],
    subgroups: list[Subgroups],
    notes: list[str],
) -> tuple[Procedure, dict[str, list[Any]]]:
    """Also gives the table of look-alikes. `chosen` is from `run_options`."""
    scaled, named = selected.scaled, selected.named
    method, columns = method_named(spec.method), Columns(scaled)
    target, n_genes, given = selected.target, selected.n_candidates, selected.target.outcome()
    checks.check_kind(spec, given)
    candidates, covariates = (
        variables_of(columns, named[key], f"--{key}") for key in ("candidates", "covariates")
    )
    size = SIZES[-1] if spec.panel_size == "auto" else chosen["panel_size"]
    if method.uses_all_named_genes and spec.genes and spec.panel_size is None:
        size = n_genes + len(candidates)
    gene_ids = scaled.gene_ids[:n_genes]
    checks.check_genes(selected.is_varying, gene_ids, selected.forced, size, bool(candidates))
    settings = method.settle(
        check(method.settings_type, spec.set), given, n_genes + len(candidates)
    )
    outcome = method.view(settings, given)
    checks.check_not_the_outcome(covariates, columns, "--covariates", outcome)
    preprocessing = _preprocessing(selected, columns, spec, outcome)

    subjects, look_alikes = find_subjects(columns, likeness, spec, notes)
    labels = numbered(
        given.values, *(each for each in (given.event, given.tiers) if each is not None)
    )
    measured = encode(covariates, columns, "--covariates")
    permuted, is_fixed = numbered(labels, *measured), lacking_covariates(columns, measured, notes)
    layout = lay_out(
        columns, spec, chosen, subjects, permuted, is_fixed, [each.labels for each in subgroups]
    )
    tiers = [target.classes[1], *target.tier_names] if target.tiers else []
    check_sizes(outcome, outcome.band_names() or tiers or target.classes, layout)
    check_permutable(layout, labels)

    read = [
        columns.sheet[name]
        for key in ("candidates", "covariates", "batch", "adjust")
        for name in named[key]
    ]
    rates = {"sensitivity": spec.sensitivity, "specificity": spec.specificity}
    procedure = Procedure(
        values_sha256=selected.dataset.values_hash,
        sheet_sha256=hashlib.sha256(json.dumps(read).encode()).hexdigest(),
        target=target,
        layout=layout,
        preprocessing=preprocessing,
        n_genes=n_genes,
        candidates=candidates,
        covariates=covariates,
        forced=[gene_ids.index(gene) for gene in selected.forced],
        method=spec.method,
        settings=settings.model_dump(mode="json"),
        panel_size=size,
        chooses_size=spec.panel_size == "auto",
        wanted=next(
            (Wanted(metric=metric, rate=rate) for metric, rate in rates.items() if rate), None
        ),
        learning_curve=chosen["learning_curve"],
        statistic=checks.settled_statistic(
            chosen["statistic"], usable_metrics(outcome, layout), bool(covariates)
        ),
        seed=spec.seed,
    )
    return procedure, look_alikes


def _preprocessing(
    selected: Selected, columns: Columns, spec: Spec, outcome: Outcome
) -> Preprocessing:
    named, is_combat = selected.named, spec.batch_method == "combat"
    batches = variables_of(columns, named["batch"], "--batch", are_groups=True)
    adjusted = variables_of(columns, named["adjust"], "--adjust")
    checks.check_not_the_outcome(
        batches + adjusted, columns, "--batch" if batches else "--adjust", outcome
    )
    is_cpm = any(isinstance(step, CountsPerMillion) for step in selected.scaling)
    limits = FilterLimits(
        max_missing=spec.gene_missing,
        least_level=np.log2(1 + spec.min_cpm) if is_cpm and spec.min_cpm else None,
        min_sd=spec.min_sd,
        most_variable=spec.most_variable,
    )
    return Preprocessing(
        scaling=selected.scaling,
        limits=limits,
        quantile=spec.normalize == "quantile",
        combat=Batches.of(columns, named["batch"]) if is_combat else None,
        # ComBat removes the covariates' differences between batches; a linear model restores them.
        nuisance=adjusted if is_combat and not named["covariates"] else batches + adjusted,
    )
