"""Which steps bring these values to a log scale, and which samples they cannot serve."""

import numpy as np

from sigfold.arrays import Bools, Floats, with_nulls
from sigfold.errors import InputError
from sigfold.jobs.columns import find_label
from sigfold.jobs.preparing.selection import Roster
from sigfold.jobs.spec import Spec
from sigfold.methods.preprocessing.scaling import (
    Calibrator,
    CountsPerMillion,
    FromCt,
    Logarithm,
    LogCounts,
    Reference,
    Scaling,
    scale,
)
from sigfold.readers.scale import BEYOND_ANY_LOG, default_floor
from sigfold.storage.dataset import Dataset
from sigfold.wording import listing, suggestion

_LONGEST_CT_TABLE = 200_000


def scaling_steps(
    cohort: Dataset, references: list[str], spec: Spec, roster: Roster, notes: list[str]
) -> list[Scaling]:
    if cohort.scale != "linear" and (spec.floor or spec.cap):
        raise InputError(
            f"--floor and --cap are for linear values, and these are taken as {cohort.scale}. "
            "Drop them, or add --scale linear."
        )
    if spec.scale is None and cohort.scale in ("log", "linear"):
        _check_one_scale(cohort, roster.kept)
    steps: list[Scaling] = []
    if cohort.scale == "linear":
        steps.append(_logarithm(cohort.values, spec, notes))
    elif cohort.scale == "counts":
        if np.fmin.reduce(cohort.values, axis=None) < 0:
            raise InputError(
                "These are not counts: some are negative. Use --scale linear or --scale log."
            )
        roster.keep(np.fmax.reduce(cohort.values, axis=1) > 0, "no reads")
        steps.append(LogCounts(references=references) if references else CountsPerMillion())
    elif cohort.scale == "ct":
        steps.append(FromCt(max_ct=spec.max_ct, references=references))
        if not references:
            notes.append(
                "No reference gene was named, so differences in the amount of RNA remain. See "
                "--reference."
            )
    if references:
        steps.append(Reference(genes=references))
        own = cohort.values[:, [cohort.gene_ids.index(gene) for gene in references]]
        roster.keep(~np.isnan(scale(steps, own, references)[:, 0]), "a reference gene failed")
    return [*steps, _calibrator(cohort, steps, spec, notes)] if spec.calibrator else steps


def ct_table(dataset: Dataset, steps: list[Scaling]) -> dict[str, list[object]]:
    """Each well in the usual terms of qPCR; empty for other data."""
    if not steps or not isinstance(steps[0], FromCt) or dataset.values.size > _LONGEST_CT_TABLE:
        return {}
    values = dataset.values.copy()
    columns: dict[str, Floats] = {"ct": np.minimum(values, steps[0].max_ct)}
    for step in steps:
        step.apply(values, dataset.gene_ids)
        if isinstance(step, Calibrator):
            values[:, [gene not in step.values for gene in dataset.gene_ids]] = np.nan
        named = {
            "ct": {"linear": 2**values},
            "reference": {"delta_ct": -values},
            "calibrator": {"relative_quantity": 2**values},
        }
        columns |= named[step.step]
    return {
        "sample": np.repeat(dataset.sample_ids, len(dataset.gene_ids)).tolist(),
        "gene": [*dataset.gene_ids] * len(dataset.sample_ids),
        "non_detect": (dataset.values >= steps[0].max_ct).ravel().tolist(),
        **{name: with_nulls(each.ravel()) for name, each in columns.items()},
    }


def _check_one_scale(cohort: Dataset, kept: Bools) -> None:
    """Refuses a few samples that were logged, or left unlogged, unlike the rest."""
    shares = (cohort.values > BEYOND_ANY_LOG).mean(1)
    odd = kept & (
        shares > 0.25
        if cohort.scale == "log"
        else (shares == 0) & (np.quantile(shares, 0.75) > 0.5)
    )
    if odd.any() and cohort.values.shape[1] >= 20:
        raise InputError(
            f"Most samples are on a {cohort.scale} scale, but not "
            f"{listing(np.compress(odd, cohort.sample_ids))}. Put all on one scale, or say which "
            "that is with --scale."
        )


def _logarithm(values: Floats, spec: Spec, notes: list[str]) -> Logarithm:
    floor = spec.floor or default_floor(values)
    if spec.cap is not None and spec.cap <= floor:
        raise InputError(
            f"--cap {spec.cap:g} is not above the floor of {floor:g}. Raise it, or lower --floor."
        )
    if not (values > floor).any():
        raise InputError(
            f"No value is above the floor of {floor:g}. Lower --floor, or use --scale log."
        )
    if (floored := np.count_nonzero(values < floor) / values.size) >= 0.01:
        notes.append(
            f"{floored:.0%} of the values were under the floor of {floor:g}; --floor changes it."
        )
    return Logarithm(floor=floor, cap=spec.cap)


def _calibrator(cohort: Dataset, steps: list[Scaling], spec: Spec, notes: list[str]) -> Calibrator:
    rows = []
    for name in spec.calibrator:
        if (found := find_label(name, cohort.sample_ids)) is None:
            raise InputError(
                f"--calibrator: there is no sample {name!r}. "
                f"{suggestion(name, cohort.sample_ids, 3)}"
            )
        rows.append(cohort.sample_ids.index(found))
    values = scale(steps, cohort.values[rows], cohort.gene_ids)
    is_lacking = np.isnan(values).all(0)
    if lacking := sorted(np.compress(is_lacking, cohort.gene_ids).tolist()):
        notes.append(
            f"The calibrator has no value for {listing(lacking)}, which are used without it."
        )
    offsets = zip(
        np.compress(~is_lacking, cohort.gene_ids).tolist(),
        np.nanmean(values[:, ~is_lacking], axis=0).tolist(),
        strict=True,
    )
    return Calibrator(values=dict(sorted(offsets)))
