"""From the options and the selected data to the procedure, with every default settled.

A method, an outcome and a design that don't go together are refused here.
"""

import hashlib
import json
from typing import Any

import numpy as np

from sigfold.arrays import Bools, numbered
from sigfold.data.columns import Columns
from sigfold.data.look_alikes import Likeness
from sigfold.data.variables import Subgroups, Variable, values_of, variables_of
from sigfold.errors import InputError
from sigfold.methods.registry import method_named, offered_methods
from sigfold.methods.wrappers import SIZES, TargetRate
from sigfold.options.fields import check
from sigfold.options.spec import Spec
from sigfold.preprocessing.gene_filter import FilterLimits
from sigfold.preprocessing.scaling import CountsPerMillion
from sigfold.preprocessing.steps import STEPS
from sigfold.procedure.design import (
    check_permutable,
    check_sizes,
    find_subjects,
    lacking_covariates,
    lay_out,
)
from sigfold.procedure.procedure import Preprocessing, Procedure, usable_metrics
from sigfold.procedure.selection import Selected
from sigfold.stats.linear import training_basis
from sigfold.validation.outcome import Outcome
from sigfold.wording import listing

_STATISTICS = ("auc", "r2", "concordance", "error")
_CLASHES = (("sensitivity", "specificity"), ("covariates", "tiers"))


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
    check_kind(spec, given)
    candidates, covariates = (
        variables_of(columns, named[key], f"--{key}") for key in ("candidates", "covariates")
    )
    size = SIZES[-1] if spec.panel_size == "auto" else chosen["panel_size"]
    if method.uses_all_named_genes and spec.genes and spec.panel_size is None:
        size = n_genes + len(candidates)
    gene_ids = scaled.gene_ids[:n_genes]
    check_genes(selected.is_varying, gene_ids, selected.forced, size, bool(candidates))
    settings = method.settle(
        check(method.settings_type, spec.set), given, n_genes + len(candidates)
    )
    outcome = method.view(settings, given)
    check_not_the_outcome(covariates, columns, "--covariates", outcome)
    preprocessing = _preprocessing(selected, columns, spec, outcome)

    subjects, look_alikes = find_subjects(columns, likeness, spec, notes)
    labels = numbered(
        given.values, *(each for each in (given.event, given.tiers) if each is not None)
    )
    measured = values_of(covariates, columns, "--covariates")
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
        target_rate=next(
            (TargetRate(metric=metric, rate=rate) for metric, rate in rates.items() if rate), None
        ),
        learning_curve=chosen["learning_curve"],
        statistic=settled_statistic(
            chosen["statistic"], usable_metrics(outcome, layout), bool(covariates)
        ),
        seed=spec.seed,
    )
    return procedure, look_alikes


def _preprocessing(
    selected: Selected, columns: Columns, spec: Spec, outcome: Outcome
) -> Preprocessing:
    named, scale = selected.named, selected.dataset.scale
    batches = variables_of(columns, named["batch"], "--batch", are_groups=True)
    adjusted = variables_of(columns, named["adjust"], "--adjust")
    check_not_the_outcome(
        batches + adjusted, columns, "--batch" if batches else "--adjust", outcome
    )
    is_cpm = any(isinstance(step, CountsPerMillion) for step in selected.scaling)
    limits = FilterLimits(
        max_missing=spec.gene_missing,
        least_level=np.log2(1 + spec.min_cpm) if is_cpm and spec.min_cpm else None,
        min_sd=spec.min_sd,
        most_variable=spec.most_variable,
    )
    steps = [each.settled(spec, columns) for each in STEPS if each.is_wanted(spec, scale)]
    return Preprocessing(scaling=selected.scaling, limits=limits, steps=steps)


def check_options(spec: Spec) -> None:
    for option in ("force_genes", "candidates", "covariates"):
        if getattr(spec, option) and option not in method_named(spec.method).options:
            others = [name for name in offered_methods() if option in method_named(name).options]
            raise InputError(
                f"--method {spec.method} does not take --{option.replace('_', '-')}. These do: "
                f"{listing(others, 12)}."
            )
    for one, other in _CLASHES:
        if getattr(spec, one) and getattr(spec, other):
            raise InputError(f"--{one} and --{other} don't go together. Keep one.")
    if spec.batch_method == "combat" and not spec.batch:
        raise InputError("--batch-method combat needs the batches. Name their column with --batch.")


def check_kind(spec: Spec, outcome: Outcome) -> None:
    takes = method_named(spec.method).outcomes
    if outcome.kind not in takes:
        others = [name for name in offered_methods() if outcome.kind in method_named(name).outcomes]
        hint = (
            "Choose or pool two with --classes, or use --tiers"
            if outcome.n_classes
            else "Check --outcome"
        )
        hint = "Name the event's column with --event" if takes == {"a censored time"} else hint
        raise InputError(
            f"--method {spec.method} is for {' or '.join(sorted(takes))}, and this outcome is "
            f"{outcome.kind}. {hint}; or use another method: {listing(others, 12)}."
        )
    if (spec.sensitivity or spec.specificity) and outcome.kind != "two classes":
        raise InputError(
            f"--sensitivity and --specificity need two classes, and this outcome is {outcome.kind}."
        )


def check_genes(
    is_varying: Bools,
    gene_ids: list[str],
    forced: list[str],
    panel_size: int,
    has_other_candidates: bool,
) -> None:
    if not is_varying.any() and not has_other_candidates:
        raise InputError(
            "No gene varies between the selected samples. Check the matrix and --genes."
        )
    if constant := [
        gene for gene in forced if gene not in gene_ids or not is_varying[gene_ids.index(gene)]
    ]:
        raise InputError(
            f"--force-genes: {listing(constant)} does not vary, or is not measured, in the "
            "selected samples. Leave it out."
        )
    if len(forced) > panel_size:
        raise InputError(
            f"--force-genes names {len(forced)} genes, but --panel-size is {panel_size}. Raise "
            "--panel-size."
        )


def check_not_the_outcome(
    variables: list[Variable], columns: Columns, option: str, outcome: Outcome
) -> None:
    if not variables:
        return
    values = values_of(variables, columns, option)
    known = ~np.isnan(values).any(0)
    known |= known.sum() < 2 * len(variables) + 10  # Too few complete samples to judge by.
    basis, _ = training_basis(values, known)
    own = [outcome.indicators() if outcome.n_classes else outcome.values[None]]
    for target in own + ([] if outcome.event is None else [outcome.event[None]]):
        truth, _ = training_basis(target, known)
        if ((truth @ basis.T) ** 2).sum() > (truth**2).sum() - 1e-6 > 0:
            names = listing(dict.fromkeys(variable.column for variable in variables))
            raise InputError(
                f"{option}: {names} is identical to the outcome, or determines it, so the genes "
                "would have nothing left to predict. Leave it out."
            )


def settled_statistic(wanted: str | None, metrics: list[str], has_covariates: bool) -> str:
    usable = [name for name in metrics if name in _STATISTICS]
    if not usable:
        raise InputError(
            "Concordance compares samples within a fold, so it cannot leave one out. Use fewer "
            "--folds."
        )
    usable += ["apparent"] * (not has_covariates)
    if wanted and wanted not in usable:
        raise InputError(
            f"--statistic {wanted} does not apply to this run. Choose from: {listing(usable)}."
        )
    return wanted or usable[0]
