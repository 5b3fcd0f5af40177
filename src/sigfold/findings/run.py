"""From a run's fits to its findings."""

import platform
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np

from sigfold.findings.out_of_fold import OutOfFold, Probabilities
from sigfold.findings.shared_tables import cohort_fields
from sigfold.findings.tables import make_tables
from sigfold.findings.types import (
    PreprocessingDone,
    Provenance,
    RunFindings,
    RunResult,
    StoredTest,
    Tables,
    Validation,
)
from sigfold.model.locked import LockedModel, Predicted, Training
from sigfold.preprocessing.scaling import Calibrator
from sigfold.procedure.fits import FinalFit, RunFits
from sigfold.procedure.procedure import Origin, Preprocessing, Study, is_leave_one_out
from sigfold.readers.recipe import narrow
from sigfold.stats.association import spearman
from sigfold.stats.calibration import Calibration
from sigfold.storage.records import Record
from sigfold.validation.resampling import RandomSplits
from sigfold.version import __version__
from sigfold.wording import listing

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "pyarrow")


def run_findings(study: Study, fits: RunFits, origin: Origin) -> RunFindings:
    out_of_fold = OutOfFold.of(study.procedure, [fold.predictions for fold in fits.folds])
    probabilities = Probabilities.of(out_of_fold) if study.procedure.outcome.n_classes else None
    tables = make_tables(study, fits, out_of_fold, probabilities)
    return RunFindings(
        _result(study, fits, out_of_fold, probabilities, tables),
        _model(study, fits.final, probabilities.calibration if probabilities else None),
        _provenance(study, origin),
        tables,
    )


def _result(
    study: Study,
    fits: RunFits,
    out_of_fold: OutOfFold,
    probabilities: Probabilities | None,
    tables: Tables,
) -> RunResult:
    procedure, final = study.procedure, fits.final
    estimates = {name: out_of_fold.estimate(name) for name in procedure.metrics}
    test = StoredTest(statistic=procedure.statistic, observed=fits.observed, **fits.test._asdict())
    correlations = {
        name: spearman(table["observed"].to_numpy(float), table["predicted"].to_numpy(float))
        for name, table in tables.items()
        if {"observed", "predicted"} <= set(table)
    }
    panels = [fold.panel for fold in fits.folds]
    return RunResult(
        **cohort_fields(procedure.outcome, study.spec.outcome, study.left_out),
        method=procedure.method,
        n_subjects=procedure.design.n_subjects,
        n_genes=procedure.n_genes,
        candidates=[variable.name for variable in procedure.candidates],
        covariates=[variable.name for variable in procedure.covariates],
        preprocessing=_preprocessing(procedure.preprocessing),
        validation=_validation(study, panels, out_of_fold),
        panel=final.panel,
        roles=final.roles,
        nested={name: each for name, each in estimates.items() if each},
        apparent={procedure.outcome.apparent_metric: final.apparent},
        permutation=test if study.permutations else None,
        stability=stability(panels, procedure.n_genes + len(procedure.candidates)),
        spearman={name: each for name, each in correlations.items() if each},
        subgroup_trends={
            each.column: spearman(np.array(each.numbers, float), out_of_fold.sample_losses())
            for each in study.subgroups
            if each.numbers
        },
        calibration=probabilities.brier_scores() if probabilities else None,
        notes=study.notes + final.notes + _never_called(out_of_fold),
    )


def _preprocessing(preprocessing: Preprocessing) -> PreprocessingDone:
    entries: Record = {"quantile": False, "combat": [], "removed": []}
    for step in preprocessing.steps:
        entries |= step.described()
    return PreprocessingDone(scaling=preprocessing.scaling, **entries)


def _validation(study: Study, panels: list[list[str]], out_of_fold: OutOfFold) -> Validation:
    procedure, splitter = study.procedure, study.procedure.splitter
    left_out_in_turn = study.spec.leave_out
    if not left_out_in_turn and is_leave_one_out(splitter):
        left_out_in_turn = "subject" if procedure.design.has_repeats else "sample"
    chooses_genes = bool(procedure.method_for("folds").sizes())
    return Validation(
        folds=splitter.n_splits // splitter.repeats,
        repeats=splitter.repeats,
        holdout=splitter.share if isinstance(splitter, RandomSplits) else None,
        left_out_in_turn=left_out_in_turn,
        splits=splitter.n_splits,
        test_to_train=out_of_fold.test_to_train,
        statistic=procedure.statistic,
        seed=procedure.seed,
        empty_panels=panels.count([]) if chooses_genes else 0,
    )


def stability(panels: Sequence[Sequence[str]], n_genes: int) -> float | None:
    """The overlap of two panels beyond chance: 1 if all are the same, 0 if drawn at random.

    With equal sizes it is Kuncheva's index. None if there was nothing to choose.
    """
    n_panels, chosen = len(panels), Counter(gene for panel in panels for gene in panel)
    size = chosen.total() / n_panels
    if n_panels < 2 or not 0 < size < n_genes:
        return None
    overlap = sum(times * (times - 1) for times in chosen.values()) / (n_panels * (n_panels - 1))
    by_chance = size**2 / n_genes
    return (overlap - by_chance) / (size - by_chance)


def _never_called(out_of_fold: OutOfFold) -> list[str]:
    classes = out_of_fold.procedure.outcome.class_names
    uncalled = [name for k, name in enumerate(classes) if k not in out_of_fold.flat.calls]
    if not uncalled:
        return []
    note = f"No held-out sample was ever called {listing(uncalled)}."
    if len(classes) == 2:
        note += " --sensitivity or --specificity sets a cut-off for a rare class."
    return [note]


def _model(study: Study, final: FinalFit, calibration: Calibration | None) -> LockedModel:
    procedure, outcome = study.procedure, study.procedure.outcome
    chosen = [each for each in procedure.candidates if each.name in final.panel]
    read = {*final.assay, *final.marker_genes}
    return LockedModel(
        method=procedure.method,
        settings=procedure.settings,
        outcome=Predicted.of(outcome, study.spec.outcome, study.pools),
        panel=final.panel,
        variables=procedure.covariates + chosen,
        scaling=[
            Calibrator(values={gene: v for gene, v in step.values.items() if gene in read})
            if isinstance(step, Calibrator)
            else step
            for step in procedure.preprocessing.scaling
        ],
        steps=final.steps,
        predictor=final.predictor,
        calibration=calibration,
        genes=final.assay,
        recipe=narrow(study.recipe, final.assay),
        training=Training(
            samples=study.sample_ids,
            outcome=outcome.values.tolist(),
            mean=float(outcome.training_mean(np.ones(procedure.n_samples, bool))),
            inputs=final.inputs,
            marker_genes=final.marker_genes,
        ),
    )


def _provenance(study: Study, origin: Origin) -> Provenance:
    return Provenance(
        spec=study.spec,
        settings=study.procedure.settings,
        inputs=origin.inputs,
        values_sha256=study.procedure.values_sha256,
        reading_notes=study.reading_notes,
        code=origin.code,
        versions={
            "sigfold": __version__,
            "python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
        },
        created=origin.created,
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
    )
