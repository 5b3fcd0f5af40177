"""Refusals of a method, an outcome and a design that don't go together."""

import numpy as np

from sigfold.arrays import Bools
from sigfold.errors import InputError
from sigfold.jobs.columns import Columns
from sigfold.jobs.spec import Spec
from sigfold.jobs.variables import Variable, encode
from sigfold.methods.registry import method_named, offered_methods
from sigfold.methods.standardise import training_basis
from sigfold.validation.outcome import Outcome
from sigfold.wording import listing

_STATISTICS = ("auc", "r2", "concordance", "error")
_CLASHES = (("sensitivity", "specificity"), ("covariates", "tiers"))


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
    values = encode(variables, columns, option)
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
