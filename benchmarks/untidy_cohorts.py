"""Simulated cohorts whose genes seem to predict the outcome, though they hold nothing of it.

With a `strength`, four genes do follow the outcome too.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

N_GENES = 100
SURVIVAL = {"outcome": "os_months", "event": "os_event"}
_SIGNS = np.array([1, -1, 1, -1])


class Cohort(NamedTuple):
    values: np.ndarray
    sheet: dict[str, object]
    options: dict[str, object]  # What a user who does not see the trap would give.
    told: dict[str, object] | None = None  # What one who sees it would add, if anything helps.

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        ids = [f"S{k:04}" for k in range(len(self.values))]
        genes = [f"G{k:04}" for k in range(self.values.shape[1])]
        return pd.DataFrame(self.values, ids, genes), pd.DataFrame(self.sheet, ids)


def genes_following(rng, driver, strength, n_genes=N_GENES):
    """`driver` has a standard deviation of 1, and `strength` is the gap between two classes."""
    values = rng.normal(8, 1, (driver.size, n_genes))
    values[:, :4] += np.outer(driver, strength / 2 * _SIGNS)
    return values


def outcome_of(rng, kind, risk):
    """The sheet's columns and their options, from a risk on the scale of log odds."""
    if kind == "number":
        return {"outcome": risk + 1.8 * rng.normal(size=risk.size)}, {}
    if kind == "time":
        due, last_seen = rng.exponential(30 * np.exp(-0.7 * risk)), rng.uniform(20, 90, risk.size)
        return {
            "os_months": np.minimum(due, last_seen),
            "os_event": 1 * (due < last_seen),
        }, SURVIVAL
    return {"outcome": np.where(rng.logistic(size=risk.size) < risk, "case", "control")}, {}


def curved(rng, strength, shape, option="covariates", kind="classes", n=100):
    """A hidden z drives the outcome and the genes, and the sheet has a curved measure of it."""
    hidden, own = rng.normal(size=(2, n))
    measured, z = {
        "skew": (np.exp(hidden), hidden),
        "square": (np.exp(2 * hidden), hidden),
        "step": (hidden, np.sign(hidden)),
        "U": (hidden, (hidden**2 - 1) / np.sqrt(2)),
    }[shape]
    values = genes_following(rng, own, 2 * strength) + np.outer(z, rng.normal(0, 0.5, N_GENES))
    sheet, options = outcome_of(rng, kind, 2 * z + 2.5 * own * (strength > 0))
    sheet |= {"psa": measured} | ({"z": z} if strength else {})
    return Cohort(values, sheet, options | {option: "psa"}, {option: "z"})


def counts(rng, strength, artefact, n=60):
    """In cases, three transcripts take more of the reads; or all are read ten times as deeply."""
    is_case = np.arange(n) % 2 > 0
    abundance = np.exp(rng.normal(0, 2, 600))
    abundance[:4] = 5
    shares = abundance * 2 ** (0.4 * (genes_following(rng, 2.0 * is_case - 1, strength, 600) - 8))
    depth = 2e5 * np.exp(rng.normal(0, 0.25, n))
    if artefact == "globin":
        shares[:, -3:] = (shares[:, :-3].sum(1) * np.where(is_case, 1, 0.25) / 3)[:, None]
    else:
        depth *= np.where(is_case ^ (np.arange(n) % 5 == 0) * (artefact == "some depth"), 1, 0.1)
    values = rng.poisson(shares / shares.sum(1, keepdims=True) * depth[:, None])
    sheet = {"outcome": np.where(is_case, "case", "control")}
    options = {"scale": "counts", "exclude_genes": "G0597,G0598,G0599"}
    if artefact == "globin":  # One who knew might name well-read genes as the reference.
        return Cohort(
            values,
            sheet,
            options,
            {"reference": [f"G{k:04}" for k in np.argsort(-abundance[:-3])[:20] if k > 3]},
        )
    return Cohort(values, sheet, options)


def brighter(rng, strength, n=60):
    """Arrays that were never normalised, and were scanned brighter for most cases."""
    is_case = np.arange(n) % 2 > 0
    level = 0.8 * is_case + rng.normal(0, 0.4, n)
    values = genes_following(rng, 2.0 * is_case - 1, strength) + level[:, None]
    sheet = {"outcome": np.where(is_case, "case", "control")}
    return Cohort(2**values, sheet, {}, {"normalize": "quantile"})


def repeated(rng, strength, column, label="P{}", kind="classes", n_subjects=30, n_each=3):
    """Samples of one subject correlate at 0.5."""
    subjects, risk = np.repeat(np.arange(n_subjects), n_each), np.resize([1.0, -1.0], n_subjects)
    own = genes_following(rng, risk, 1.4 * strength)
    values = (own[subjects] + rng.normal(size=(subjects.size, N_GENES))) / np.sqrt(2)
    sheet, options = outcome_of(rng, kind, (40 if kind == "classes" else 3) * risk)
    sheet = {name: cells[subjects] for name, cells in sheet.items()}
    sheet[column] = [label.format(k) for k in rng.permutation(n_subjects)[subjects]]
    return Cohort(values, sheet, options, {"subject": column})


def unequal(rng, strength):
    """8 cases with one sample, and 23 controls with four."""
    subjects = np.repeat(np.arange(31), [1] * 8 + [4] * 23)
    own = genes_following(rng, np.where(np.arange(31) < 8, 1.0, -1.0), 1.8 * strength)
    values = (own[subjects] + rng.normal(size=(subjects.size, N_GENES))) / np.sqrt(2)
    sheet = {"outcome": np.where(subjects < 8, "case", "control"), "patient": subjects}
    return Cohort(values, sheet, {"subject": "patient"})


def batched(rng, strength, column, n_batches=2, kind="classes", effect=0.7, n=100):
    """Batches that run 80:20 with the outcome. With no `effect` on the genes, they are harmless."""
    risk = np.resize([1.0, -1.0], n)
    batches = ((risk > 0) ^ (rng.random(n) < 0.2)) + 2 * rng.integers(n_batches // 2, size=n)
    values = (
        genes_following(rng, risk, strength) + rng.normal(0, effect, (n_batches, N_GENES))[batches]
    )
    sheet, options = outcome_of(rng, kind, (40 if kind == "classes" else 3) * risk)
    return Cohort(
        values,
        sheet | {column: [f"B{k}" for k in batches]},
        options,
        {"batch": column} if effect else {},
    )


def degraded(rng, strength, n=100):
    """The RNA's quality, a number, goes with the outcome and bends the genes."""
    risk = np.resize([1.0, -1.0], n)
    quality = rng.normal(7 - 0.7 * risk, 1)
    values = genes_following(rng, risk, strength) + np.outer(
        quality - 7, rng.normal(0, 0.5, N_GENES)
    )
    sheet = {"outcome": np.where(risk > 0, "case", "control"), "rin": quality.round(1)}
    return Cohort(values, sheet, {}, {"adjust": "rin"})


def followed_unequally(rng, strength, n=100):
    """One batch was followed for much longer, and nobody names the event's column."""
    risk, batch = rng.normal(size=n), np.arange(n) % 2
    due = rng.exponential(50 * np.exp(-risk * strength))
    last_seen = rng.uniform(10, 30, n) + 70 * batch
    values = genes_following(rng, risk, 1.5 * strength) + rng.normal(0, 0.7, (2, N_GENES))[batch]
    sheet = {"os_months": np.minimum(due, last_seen), "os_event": 1 * (due < last_seen)}
    return Cohort(values, sheet, {"outcome": "os_months"}, SURVIVAL)


def gappy(rng, strength, method, n=60):
    is_case = np.arange(n) % 2 > 0
    values = genes_following(rng, 2.0 * is_case - 1, strength)
    values[rng.random(values.shape) < np.where(is_case, 0.25, 0.02)[:, None]] = np.nan
    return Cohort(values, {"outcome": np.where(is_case, "case", "control")}, {"method": method})


def with_forward(make):
    def cohort(rng, strength):
        made = make(rng, strength)
        search = {"splits": 10, "final_splits": 10, "beam": 1, "model": "linear"}
        return made._replace(options=made.options | {"method": "forward", "set": search})

    return cohort


COHORTS: dict[str, Callable[[np.random.Generator, float], Cohort]] = {
    "A skewed covariate": partial(curved, shape="skew"),
    "A very skewed one, 60 samples": partial(curved, shape="square", n=60),
    "A step": partial(curved, shape="step"),
    "A U shape": partial(curved, shape="U"),
    "A skewed covariate, a number": partial(curved, shape="skew", kind="number"),
    "A skewed covariate, a censored time": partial(curved, shape="skew", kind="time"),
    "A skewed variable, `--adjust`": partial(curved, shape="skew", option="adjust"),
    "Globin in one class": partial(counts, artefact="globin"),
    "One class ten times as deep": partial(counts, artefact="depth"),
    "Most of one class as deep": partial(counts, artefact="some depth"),
    "Brighter arrays": brighter,
    "Repeated subjects in `pid`": partial(repeated, column="pid"),
    "Pairs in a numeric `ref`": partial(
        repeated, column="ref", label="{}", n_subjects=40, n_each=2
    ),
    "Subjects in `source`, a number": partial(repeated, column="source", kind="number"),
    "Subjects, a censored time": partial(repeated, column="case_id", kind="time"),
    "Subjects, `forward`": with_forward(partial(repeated, column="patient_no")),
    "Subjects of unequal size": unequal,
    "An unnamed batch": partial(batched, column="batch"),
    "Six in `x7`, 200 samples": partial(batched, column="x7", n_batches=6, n=200),
    "A batch, 40 samples": partial(batched, column="site", n=40),
    "A batch, a number": partial(batched, column="lab", kind="number"),
    "A batch, a censored time": partial(batched, column="lab", kind="time"),
    "A batch, `forward`": with_forward(partial(batched, column="batch")),
    "A harmless batch": partial(batched, column="batch", effect=0),
    "RNA quality": degraded,
    "An unnamed event": followed_unequally,
    "Gaps by class, `svm`": partial(gappy, method="svm"),
    "Gaps by class, `profile`": partial(gappy, method="profile"),
}
