"""What could pass for a signal, looked for before any search."""

from dataclasses import replace

import numpy as np

from sigfold.errors import InputError
from sigfold.jobs.columns import Columns
from sigfold.jobs.preparing.cohort import Selected
from sigfold.jobs.preparing.remarks import mirroring_columns, remarks
from sigfold.jobs.procedure import Procedure
from sigfold.jobs.variables import encode, variables_of
from sigfold.methods.base import Table
from sigfold.methods.linear.fits import LinearFits
from sigfold.methods.ranking import regression_targets
from sigfold.methods.standardise import training_basis
from sigfold.validation.look_alikes import Likeness
from sigfold.validation.metrics import METRICS, HeldOut, pool
from sigfold.wording import count, listing

_SIGNIFICANT, _STRONG = 0.01, 0.3
_REMOTE = 3.0
_FEWEST_SAMPLES = 8
_DESIGN = ("batch", "adjust", "covariates", "candidates", "subject")


def audit(
    selected: Selected, procedure: Procedure, likeness: Likeness, notes: list[str]
) -> dict[str, Table]:
    """Adds its findings to the notes, and returns its tables."""
    scaled, named = selected.scaled, selected.named
    outcomes = named["outcome"] + named["event"]
    mirrors = mirroring_columns(scaled, procedure.outcome, outcomes)
    notes += remarks(scaled, procedure.n_genes, procedure.outcome, mirrors)
    _audit_batches(procedure, Columns(scaled), named["batch"], notes)
    sheet = {name: cells for name, cells in scaled.sheet.items() if name not in outcomes}
    known = [name for option in _DESIGN for name in named[option]] + mirrors
    return {
        "audit": _audit_columns(procedure, Columns(replace(scaled, sheet=sheet)), known, notes),
        "outliers": _audit_samples(likeness, scaled.sample_ids, notes),
    }


def _audit_columns(
    procedure: Procedure, columns: Columns, skipped: list[str], notes: list[str]
) -> Table:
    """The outcome against every column of the sheet. Those in `skipped` get no note."""
    from scipy.special import chdtrc

    problems = procedure.problems("final", np.array([0]))
    outcome, rows = problems.outcome, []
    target = (outcome.indicators() if outcome.n_classes else regression_targets(problems))[0]
    for name in sorted(columns.sheet):
        try:
            values = encode(variables_of(columns, [name], ""), columns, "")
        except InputError:  # A constant, an id or free text.
            continue
        known = ~np.isnan(values).any(0) & (procedure.outcome.sample_weights > 0)
        if known.sum() < _FEWEST_SAMPLES:
            continue
        # Pearson's chi-squared for two categories, and the same score test for anything else.
        bases = [training_basis(side, known)[0] for side in (values, target)]
        ranks = [round((basis**2).sum()) for basis in bases]
        shared = ((bases[0] @ bases[1].T) ** 2).sum()
        if min(ranks):
            rows.append(
                (
                    name,
                    int(known.sum()),
                    round(float(np.sqrt(shared / min(ranks))), 6),
                    float(f"{chdtrc(ranks[0] * ranks[1], known.sum() * shared):.6g}"),
                )
            )
    suspects = [
        f"{name} ({strength:.2f})"
        for name, _, strength, p in rows
        if name not in skipped and strength >= _STRONG and p * len(rows) < _SIGNIFICANT
    ]
    if suspects:
        notes.append(
            f"These columns go with the outcome, on a scale of 0 to 1: {listing(suspects)}. A "
            "panel may detect them instead; if one is a nuisance, see --batch, --adjust and "
            "--covariates."
        )
    header = "column", "n_samples", "association", "p_value"
    return {key: [row[k] for row in rows] for k, key in enumerate(header)} if rows else {}


def _audit_batches(
    procedure: Procedure, columns: Columns, batches: list[str], notes: list[str]
) -> None:
    """How well the batch alone predicts, on the run's own folds."""
    if not batches:
        return
    variables = encode(variables_of(columns, batches, "--batch", are_groups=True), columns, "")
    metric = procedure.metrics[0]
    problems = procedure.problems("folds", np.arange(procedure.n_splits), variables)
    held_out = HeldOut.of(problems.outcome, problems.train, ~problems.train)
    fits = LinearFits(np.zeros((columns.n_samples, 1)), problems, np.full((len(problems), 1), -1))
    estimate = pool(
        *METRICS[metric].parts(held_out, fits.predict(held_out.rows)), procedure.repeats
    )
    notes.append(
        f"The batch alone gives a nested {metric.replace('auc', 'AUC')} of {estimate:.2f}. "
        "Permutations stay within batches, so the p-value does not count that."
    )


def _audit_samples(likeness: Likeness, sample_ids: list[str], notes: list[str]) -> Table:
    """Samples that lie far from all others. They stay in the analysis."""
    distances = likeness.remoteness()
    remote = np.flatnonzero(distances > _REMOTE)
    if not remote.size:
        return {}
    names = [sample_ids[row] for row in remote]
    notes.append(
        f"Far from all other samples, but kept: {count(remote.size, 'sample')} "
        f"({listing(names)}). If one failed, leave it out with --where sample!=ID."
    )
    return {"sample": names, "times_the_usual_distance": distances[remote].round(3).tolist()}
