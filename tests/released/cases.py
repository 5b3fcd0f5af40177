"""A simulated cohort, and the methods and designs whose results are kept as a check.

It uses only the documented interface, so that any version of sigfold can run it.
"""

import numpy as np
import pandas as pd

import sigfold

N_TRAINING, N_NEW, N_GENES = 48, 24, 40

_USUAL = {"outcome": "outcome", "permutations": 5, "repeats": 1, "folds": 4, "panel_size": 3}
_USUAL |= {"learning_curve": 0, "workers": 1}
_SEARCH = {"splits": 6, "final_splits": 8, "beam": 2}
_TIME = {"outcome": "days", "event": "relapse"}
_TIERS = {"outcome": "group", "tiers": "healthy,other"}
_BATCH, _AGE, _QUANTILE = {"batch": "batch"}, {"covariates": "age"}, {"normalize": "quantile"}
_COMBAT = _BATCH | {"batch_method": "combat"}

METHODS = {
    "greedy": {},
    "top-genes": {"method": "top-genes"},
    "elastic-net": {"method": "elastic-net"},
    "random": {"method": "random"},
    "svm": {"method": "svm"},
    "profile": {"method": "profile"},
    "ktsp": {"method": "ktsp", "panel_size": 6},
    "ratioscore": {"method": "ratioscore", "set": {"draws": 10}},
    "ratio-svm": {"method": "ratio-svm", "set": {"draws": 10}},
    "forward": {"method": "forward", "set": _SEARCH},
}

# `values` is no option of a run: it names the form of the matrix, for `cohort`.
CASES = {
    **METHODS,
    **{f"{name}, batch": options | _BATCH for name, options in METHODS.items()},
    **{f"{name}, gaps": options | {"values": "gaps"} for name, options in METHODS.items()},
    **{
        f"{name}, {outcome}": METHODS[name] | {"outcome": outcome}
        for name in ("greedy", "top-genes", "elastic-net", "forward")
        for outcome in ("group", "severity")
    },
    **{f"{name}, time": METHODS[name] | _TIME for name in ("greedy", "top-genes", "random")},
    "two-stage": _TIME | {"method": "two-stage", "set": _SEARCH | {"cuts": 300}, "panel_size": 2},
    "linear": {"values": "linear", "cap": 2000},
    "counts": {"values": "counts"},
    "counts, reference": {"values": "counts", "reference": "G39,G40"},
    "ct": {"values": "ct", "scale": "ct", "reference": "G40", "calibrator": "S01,S02"},
    "filters": {"most_variable": 20, "min_sd": 0.9},
    "chosen genes": {"exclude_genes": "G01", "force_genes": "G20", "where": "age>-1.5"},
    "repeats and curve": {"repeats": 2, "learning_curve": 2, "subgroups": "sex,age"},
    "hold-out": {"folds": None, "repeats": None, "holdout": 0.3},
    "hold-out, covariates": _AGE | {"folds": None, "repeats": None, "holdout": 0.3},
    "leave out sites": {"folds": None, "repeats": None, "leave_out": "batch"},
    "leave one out": {"folds": N_TRAINING, "repeats": None, "permutations": 2},
    "strata": {"strata": "sex"},
    "apparent": {"statistic": "apparent"},
    "early stop": {"outcome": "sex", "permutations": 30, "early_stop": 3},
    "subjects": {"subject": "patient"},
    "pairs": {"subject": "pair"},
    "auto size": {"panel_size": "auto"},
    "cut-off": {"sensitivity": 0.9},
    "tiers": _TIERS,
    "tiers, ratioscore": _TIERS | METHODS["ratioscore"],
    "candidates": {"candidates": "age,sex"},
    "candidates alone": {"candidates": "age,sex", "genes": "none"},
    "adjust": {"adjust": "age"},
    "covariates": _AGE,
    "covariates, time": _AGE | _TIME,
    "covariates with gaps": {"covariates": "weight,sex"},
    "covariates, gaps": _AGE | {"values": "gaps"},
    "covariates, subjects": _AGE | {"subject": "patient"},
    "covariates, candidates": _AGE | {"candidates": "sex"},
    "quantile": _QUANTILE,
    "quantile, gaps": _QUANTILE | {"values": "gaps"},
    "quantile, some genes": _QUANTILE | {"genes": "G01,G02,G03,G04,G05,G06"},
    "quantile, batch": _QUANTILE | _BATCH,
    "quantile, covariates": _QUANTILE | _AGE,
    "quantile, auto size": _QUANTILE | {"panel_size": "auto"},
    "quantile, tiers": _QUANTILE | _TIERS,
    "combat": _COMBAT,
    "every step": _QUANTILE | _COMBAT | {"adjust": "age", "values": "gaps"},
    "batch, gaps": _BATCH | {"values": "gaps"},
    "batch, tiers": _BATCH | _TIERS,
    "batch, candidates": _BATCH | {"candidates": "sex"},
    "batch, covariates": _BATCH | _AGE,
    "batch, subjects": _BATCH | {"subject": "patient"},
    "batch, pairs": _BATCH | {"subject": "pair"},
    "batch, subjects, gaps": _BATCH | {"subject": "patient", "values": "gaps"},
    "batch, auto size": _BATCH | {"panel_size": "auto"},
    "batch, cut-off": _BATCH | {"specificity": 0.9},
    "batch, covariates, gaps": _BATCH | _AGE | {"values": "gaps"},
    "batch, covariates, random": _BATCH | _AGE | METHODS["random"],
    "combat, covariates": _COMBAT | _AGE,
}


def cohort(values="log"):
    """The matrix and the sheet: training samples, then new ones."""
    n = N_TRAINING + N_NEW
    rng, place = np.random.default_rng(7), np.arange(n)
    is_case, age, batch = place % 2, rng.normal(size=n), place // 4 % 3
    severity = is_case + rng.normal(0, 0.7, n)
    due, last_seen = 500 * np.exp(rng.normal(-severity, 0.5)), rng.exponential(2000, n)
    sheet = {
        "outcome": np.where(is_case, "case", "control"),
        "group": np.where(is_case, "ill", np.where(place % 4, "healthy", "other")),
        "severity": severity.round(2),
        "days": np.ceil(np.minimum(due, last_seen)),
        "relapse": (due <= last_seen).astype(int),
        "batch": [f"plate{k}" for k in batch],
        "age": (age + 0.5 * is_case).round(2),
        "weight": np.where(place % 7, rng.normal(70, 9, n).round(), np.nan),
        "sex": rng.choice(["F", "M"], n),
        "patient": [f"P{k - 2 * (k % 6 in (4, 5))}" for k in place],  # One sample, or two.
        "pair": [f"T{k // 2}" for k in place],
    }
    X = rng.normal(size=(n, N_GENES)) + rng.normal(0, 0.6, (3, N_GENES))[batch]
    X += np.outer(age, rng.normal(0, 0.3, N_GENES)) + rng.normal(8, 0.5, N_GENES)
    X[:, :4] += np.outer(severity, [1, -1, 0.8, -0.8])
    forms = {
        "log": X,
        "gaps": np.where(rng.random(X.shape) < 0.03, np.nan, X),
        "linear": 2**X,
        "counts": rng.poisson(2 ** (X - 4)),
        "ct": np.minimum(44 - 1.5 * X, 36),
    }
    samples = pd.Index([f"S{k + 1:02}" for k in place], name="sample")
    genes = [f"G{k + 1:02}" for k in range(N_GENES)]
    return pd.DataFrame(forms[values].round(2), samples, genes), pd.DataFrame(sheet, samples)


def inputs(case):
    """The training matrix and sheet, the run's options, and the new matrix and sheet."""
    options = _USUAL | CASES[case]
    expression, samples = cohort(options.pop("values", "log"))
    if options.get("subject") != "patient":  # Or it would be found, and its samples kept together.
        samples = samples.drop(columns="patient")
    training, new = slice(N_TRAINING), slice(N_TRAINING, None)
    return (expression[training], samples[training]), options, (expression[new], samples[new])


def run(case, **more):
    training, options, _ = inputs(case)
    return sigfold.run(*training, **options | more)
