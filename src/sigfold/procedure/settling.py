"""From the options and the selected data to the procedure, with every default settled.

A method, an outcome and a design that don't go together are refused here.
"""

import hashlib
import json

import numpy as np

from sigfold.arrays import Bools, Ints
from sigfold.data.columns import Columns
from sigfold.data.look_alikes import Likeness
from sigfold.data.variables import Subgroups, Variable, subgroups_of, values_of, variables_of
from sigfold.errors import InputError
from sigfold.methods.registry import method_named, methods_that
from sigfold.methods.wrappers import SIZES, TargetRate
from sigfold.options.fields import check, flag
from sigfold.options.keywords import warn_of_ignored
from sigfold.options.spec import Spec
from sigfold.preprocessing.gene_filter import FilterLimits
from sigfold.preprocessing.steps import STEPS
from sigfold.procedure.audit import audit
from sigfold.procedure.design import check_permutable, check_sizes, find_subjects, lay_out
from sigfold.procedure.procedure import Preprocessing, Procedure, RunDefaults, Study, usable_metrics
from sigfold.procedure.selection import Selected, ct_table, unmet_needs
from sigfold.stats.linear import training_basis
from sigfold.validation.outcome import Bands, CensoredTime, Classes, Outcome, TwoClasses
from sigfold.validation.resampling import LeaveGroupOut
from sigfold.wording import listing

MAX_FITS = 30_000_000
_STATISTICS = ("auc", "r2", "concordance", "error")
_CLASHES = (("sensitivity", "specificity"), ("covariates", "tiers"))


def settle(selected: Selected, spec: Spec) -> Study:
    columns, named, defaults = Columns(selected.scaled), selected.named, RunDefaults.of(spec)
    likeness = Likeness.of(selected.scaled.values[:, : selected.n_candidates])
    divided = dict.fromkeys(named["subgroups"] + named["leave_out"])
    subgroups = [subgroups_of(columns, name) for name in divided]
    _check_kind(spec, selected.outcome)
    subjects, look_alikes = find_subjects(columns, likeness, spec)
    procedure = _procedure(selected, spec, defaults, subjects, subgroups)
    if (n_fits := defaults.permutations * procedure.fits_per_permutation) > MAX_FITS:
        raise InputError(
            f"That is {n_fits:,} searches, and the limit is {MAX_FITS:,}. Lower --permutations, "
            "--repeats or --folds."
        )
    audited = audit(selected, spec, procedure, likeness, look_alikes)
    tables = audited.tables | {"ct_values": ct_table(selected.dataset, selected.scaling)}
    return Study(
        spec=spec,
        procedure=procedure,
        permutations=defaults.permutations,
        sample_ids=selected.dataset.sample_ids,
        subgroups=subgroups,
        left_out=selected.left_out,
        pools=selected.pools,
        recipe=selected.recipe,
        tables={name: table for name, table in tables.items() if table},
        reading_notes=selected.reading_notes,
        notes=selected.notes + audited.notes,
    )


def _procedure(
    selected: Selected,
    spec: Spec,
    defaults: RunDefaults,
    subjects: Ints,
    subgroups: list[Subgroups],
) -> Procedure:
    method, columns, given = method_named(spec.method), Columns(selected.scaled), selected.outcome
    candidates = variables_of(columns, spec.candidates, "--candidates")
    covariates = variables_of(columns, spec.covariates, "--covariates")
    gene_ids = selected.scaled.gene_ids[: selected.n_candidates]
    n_columns = len(gene_ids) + len(candidates)
    size = SIZES[-1] if defaults.panel_size == "auto" else defaults.panel_size
    if method.uses_all_named_genes and spec.genes and spec.panel_size is None:
        size = n_columns
    _check_genes(selected.is_varying, gene_ids, selected.forced, size, bool(candidates))
    settings = method.settle(check(method.settings_type, spec.set), given, n_columns)
    outcome = method.view(settings, given)

    _check_not_the_outcome(covariates, columns, "--covariates", outcome)
    removed = variables_of(columns, spec.batch, "--batch", are_groups=True)
    removed += variables_of(columns, spec.adjust, "--adjust")
    _check_not_the_outcome(removed, columns, "--batch" if spec.batch else "--adjust", outcome)
    wanted = [step for step in STEPS if step.is_wanted(spec, selected.dataset.scale)]

    measured = values_of(covariates, columns, "--covariates")
    design, splitter = lay_out(columns, spec, defaults, subjects, given, measured, subgroups)
    check_sizes(outcome, design, splitter)
    check_permutable(design, given)

    roles = ("candidates", "covariates", "batch", "adjust")
    read = [columns.sheet[name] for role in roles for name in selected.named[role]]
    metrics = usable_metrics(outcome, design, splitter)
    return Procedure(
        values_sha256=selected.dataset.values_hash,
        sheet_sha256=hashlib.sha256(json.dumps(read).encode()).hexdigest(),
        given_outcome=given,
        design=design,
        splitter=splitter,
        preprocessing=Preprocessing(
            scaling=selected.scaling,
            limits=FilterLimits.of(spec, selected.scaling),
            steps=[step.settled(spec, columns) for step in wanted],
        ),
        n_genes=len(gene_ids),
        candidates=candidates,
        covariates=covariates,
        forced=[gene_ids.index(gene) for gene in selected.forced],
        method=spec.method,
        settings=settings.model_dump(mode="json"),
        panel_size=size,
        chooses_size=spec.panel_size == "auto",
        target_rate=_target_rate(spec),
        learning_curve=defaults.learning_curve,
        statistic=_settled_statistic(defaults.statistic, metrics, bool(covariates)),
        seed=spec.seed,
    )


def _target_rate(spec: Spec) -> TargetRate | None:
    if spec.sensitivity:
        return TargetRate(metric="sensitivity", rate=spec.sensitivity)
    return TargetRate(metric="specificity", rate=spec.specificity) if spec.specificity else None


def check_options(spec: Spec) -> None:
    """What can be refused before the slow reading."""
    RunDefaults.of(spec)  # Checks the method's name and its settings.
    for option in ("force_genes", "candidates", "covariates"):
        _check_method_takes(spec, option)
    for one, other in _CLASHES:
        if getattr(spec, one) and getattr(spec, other):
            raise InputError(f"--{one} and --{other} don't go together. Keep one.")
    if spec.batch_method == "combat" and not spec.batch:
        raise InputError("--batch-method combat needs the batches. Name their column with --batch.")


def _check_method_takes(spec: Spec, option: str) -> None:
    if getattr(spec, option) and option not in method_named(spec.method).options:
        others = methods_that(lambda each: option in each.options)
        raise InputError(
            f"The method {spec.method} does not take {flag(option)}. These do: "
            f"{listing(others, 12)}."
        )


def _check_kind(spec: Spec, outcome: Outcome) -> None:
    if not (method := method_named(spec.method)).takes(outcome):
        others = methods_that(lambda each: each.takes(outcome))
        if method.outcomes == {CensoredTime}:
            hint = "Name the event's column with --event"
        elif isinstance(outcome, Classes):
            hint = "Choose or pool two with --classes, or use --tiers"
        else:
            hint = "Check --outcome"
        kinds = " or ".join(sorted(each.kind for each in method.outcomes))
        raise InputError(
            f"The method {spec.method} is for {kinds}, and this outcome is {outcome.kind}. "
            f"{hint}; or use another method: {listing(others, 12)}."
        )
    if (spec.sensitivity or spec.specificity) and not isinstance(outcome, TwoClasses):
        raise InputError(
            f"--sensitivity and --specificity need two classes, and this outcome is {outcome.kind}."
        )


def _check_genes(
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


def _check_not_the_outcome(
    variables: list[Variable], columns: Columns, option: str, outcome: Outcome
) -> None:
    if not variables:
        return
    values = values_of(variables, columns, option)
    known = ~np.isnan(values).any(0)
    known |= known.sum() < 2 * len(variables) + 10  # Too few complete samples to judge by.
    basis, _ = training_basis(values, known)
    targets = [outcome.indicators() if outcome.n_classes else outcome.values[None]]
    if isinstance(outcome, CensoredTime | Bands):
        targets.append(outcome.event[None])
    for target in targets:
        truth, _ = training_basis(target, known)
        total, explained = (truth**2).sum(), ((truth @ basis.T) ** 2).sum()
        if total > 1e-6 and explained > total - 1e-6:
            names = listing(dict.fromkeys(variable.column for variable in variables))
            raise InputError(
                f"{option}: {names} is identical to the outcome, or determines it, so the genes "
                "would have nothing left to predict. Leave it out."
            )


def _settled_statistic(wanted: str | None, metrics: list[str], has_covariates: bool) -> str:
    usable = [name for name in metrics if name in _STATISTICS]
    if not usable:
        raise InputError(
            "Concordance compares samples within a fold, so it cannot leave one out. Use fewer "
            "--folds."
        )
    if not has_covariates:
        usable.append("apparent")
    if wanted and wanted not in usable:
        raise InputError(
            f"--statistic {wanted} does not apply to this run. Choose from: {listing(usable)}."
        )
    return wanted or usable[0]


def warn_of_ignored_options(spec: Spec, study: Study) -> None:
    procedure = study.procedure
    needs = unmet_needs(procedure.preprocessing.scaling)
    if isinstance(procedure.splitter, LeaveGroupOut) and spec.repeats != 1:
        needs["repeats"] = "folds or hold-outs that are drawn at random"
    if not study.permutations:
        needs |= dict.fromkeys(("early_stop", "statistic"), "a run with permutations")
    if isinstance(procedure.outcome, Bands):
        needs["horizon"] = "a method that predicts a risk"
    warn_of_ignored(spec, needs)
