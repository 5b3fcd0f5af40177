"""Why a signature failed: each gene in training, beside the same gene in the blind cohort."""

import warnings

import numpy as np
import pandas as pd

from sigfold.arrays import Bools, Floats
from sigfold.jobs.blind.seal import Seal
from sigfold.jobs.blind.unblinding import Unblinded
from sigfold.storage.records import Record
from sigfold.validation.metrics import weighted_auc
from sigfold.validation.roc import cutoff_at

_USUAL_FPR = 0.05


def diagnose(seal: Seal, cohort: Unblinded) -> tuple[pd.DataFrame, Record]:
    labels, blind_labels = np.array(seal.training.outcome), cohort.outcome.values
    if cohort.predicted.classes != seal.outcome.classes:  # The other class was named positive.
        blind_labels = 1 - blind_labels
    rows, by_class = [], bool(seal.outcome.classes)
    # Absent classes give NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for gene, column in seal.training.inputs.items():
            training = np.array(column, float)
            blind = np.array(seal.inputs[gene], float)[cohort.rows]
            shift = _shift(training, labels, blind, blind_labels, by_class)
            row = {"gene": gene, "shift_in_training_sds": shift}
            if seal.outcome.kind == "two classes":
                row |= _as_a_marker(training, labels > 0, blind, blind_labels > 0, seal.settings)
            elif seal.outcome.kind == "a number":
                row |= {
                    "correlation_training": pd.Series(training).corr(pd.Series(labels)),
                    "correlation_blind": pd.Series(blind).corr(pd.Series(blind_labels)),
                }
            rows.append(row)
        table = pd.DataFrame(rows)
        figures = {}
        if not seal.is_standardised:  # That takes any shift away.
            figures["median_shift"] = float(table["shift_in_training_sds"].abs().median())
        if "accuracy_blind" in table and len(table) > 2 and np.ptp(blind_labels):
            figures["accuracy_correlation"] = float(
                table["accuracy_training"].corr(table["accuracy_blind"])
            )
            figures |= {
                name: float(table[name].mean()) for name in ("accuracy_training", "accuracy_blind")
            }
    return table, figures


def _shift(
    training: Floats, labels: Floats, blind: Floats, blind_labels: Floats, by_class: bool
) -> float:
    """Like is compared with like, so that another mix of classes is not taken for a shift."""
    groups = [
        (labels * by_class == k, blind_labels * by_class == k)
        for k in np.unique(blind_labels * by_class)
    ]
    return float(
        np.nanmean([np.nanmean(blind[new]) - np.nanmean(training[old]) for old, new in groups])
        / np.nanstd(training)
    )


def _as_a_marker(
    training: Floats, was_case: Bools, blind: Floats, is_case: Bools, settings: Record
) -> Record:
    """The gene alone, with its cut-off at a false-positive rate in training, as Frampton had it."""
    from scipy.stats import ttest_ind

    known = ~np.isnan(training)
    is_down = (
        settings.get("direction") != "up"
        and weighted_auc(training[known], 1.0 * was_case[known], 1.0 - was_case[known]) < 0.5
    )
    sign = -1 if is_down else 1
    cutoff = cutoff_at(sign * training[known & ~was_case], settings.get("fpr", _USUAL_FPR))
    row: Record = {"direction": "down" if is_down else "up", "cutoff": sign * cutoff}
    for name, values, cases in (("training", training, was_case), ("blind", blind, is_case)):
        sides = [values[own & ~np.isnan(values)] for own in (cases, ~cases)]
        row[f"accuracy_{name}"] = float(((sign * values > cutoff) == cases).mean())
        row[f"welch_p_{name}"] = (
            float(ttest_ind(*sides, equal_var=False).pvalue) if min(map(len, sides)) > 1 else np.nan
        )
    return row
