"""A run's tables."""

from collections import Counter

import numpy as np
import pandas as pd

from sigfold.arrays import Floats, Ints, ratio
from sigfold.data.variables import Subgroups
from sigfold.findings.out_of_fold import OutOfFold, Probabilities, interval_columns
from sigfold.findings.shared_tables import confusion_table, left_out_table, risk_tables
from sigfold.jobs.job import Job
from sigfold.jobs.plan import Results
from sigfold.procedure.procedure import Procedure
from sigfold.stats.association import spearman
from sigfold.stats.classification import confusion
from sigfold.storage.records import Record
from sigfold.validation.metrics import METRICS, apparent_metric, metrics_for, pool
from sigfold.validation.outcome import named, prediction_columns, risk_of

_LARGER_COHORTS = np.array([1, 1.5, 2])


def make_tables(
    job: Job, results: Results, out_of_fold: OutOfFold, probabilities: Probabilities | None
) -> dict[str, pd.DataFrame]:
    outcome = job.procedure.outcome
    null = {
        "permutation": np.arange(1, len(results.null) + 1),
        job.procedure.statistic: np.array(results.null, float),
        "at_least_as_good": np.array(results.as_good, bool),
    }
    tables = {
        "predictions": _predictions(job, out_of_fold, probabilities),
        "folds": _folds(job, out_of_fold),
        "null_distribution": pd.DataFrame(null),
        "error_by_panel_size": _by_panel_size(job, results),
        **panel_tables(job, results),
        **rival_tables(out_of_fold, results.folds),
        "left_out": left_out_table(job.left_out),
    }
    if outcome.kind == "a censored time":
        # A sample's group is the one that most repeats put it in.
        groups = np.floor(out_of_fold.sample_means(out_of_fold.predictions.calls) + 0.5)
        risks = out_of_fold.sample_means(risk_of(out_of_fold.predictions.scores[:, 0]))
        tables |= risk_tables(outcome, groups, risks)
    else:
        tables["sample_errors"] = _sample_errors(job, out_of_fold)
    if probabilities:
        tables["confusion"] = _confusion(job, out_of_fold)
        tables["calibration"] = probabilities.table(job.procedure.classes)
    if outcome.kind in ("a number", "bands of time"):
        tables["predicted_vs_observed"] = _predicted_vs_observed(job, out_of_fold)
    if outcome.kind == "bands of time":
        tables["censoring"] = _censoring(job)
    if job.subgroups:
        tables["subgroups"] = subgroup_table(job.subgroups, out_of_fold)
    if job.procedure.learning_curve:
        tables["learning_curve"] = _learning_curve(job, results, out_of_fold)
    stored = job.tables | results.final["tables"]
    return tables | {name: pd.DataFrame(table) for name, table in stored.items()}


def _numbered(splits: Ints, procedure: Procedure) -> dict[str, Ints]:
    repeats, folds = np.divmod(splits, procedure.n_splits // procedure.repeats)
    return {"repeat": repeats + 1, "fold": folds + 1}


def _predictions(
    job: Job, out_of_fold: OutOfFold, probabilities: Probabilities | None
) -> pd.DataFrame:
    procedure, outcome, rows = job.procedure, job.procedure.outcome, out_of_fold.rows
    honest = probabilities.honest if probabilities else None
    return pd.DataFrame(
        {
            "sample": [job.sample_ids[row] for row in rows],
            **_numbered(out_of_fold.is_real.nonzero()[0], procedure),
            "observed": named(outcome.values[rows], procedure.classes),
            **({} if outcome.event is None else {"event": outcome.event[rows].astype(int)}),
            **prediction_columns(out_of_fold.flat, outcome.kind, procedure.classes, honest),
        }
    )


def _by_panel_size(job: Job, results: Results) -> pd.DataFrame:
    outcome = job.procedure.outcome
    table = pd.DataFrame({"panel_size": job.procedure.method_for("folds").sizes()})
    for metric in job.procedure.metrics:
        parts = np.reshape(
            [fold["parts_by_size"][metric] for fold in results.folds],
            (job.procedure.n_splits, len(table), 2),
        )
        table[f"nested_{metric}"] = pool(parts[..., 0].T, parts[..., 1].T, job.procedure.repeats)
    table[f"apparent_{apparent_metric(outcome)}"] = results.final["apparent_by_size"]
    return table


def _folds(job: Job, out_of_fold: OutOfFold) -> pd.DataFrame:
    procedure, tables = job.procedure, []
    splits = _numbered(np.arange(procedure.n_splits), procedure)
    for metric in procedure.metrics:
        numerators, weights = out_of_fold.parts(metric)
        figures = {"metric": metric, "value": ratio(numerators, weights), "weight": weights}
        tables.append(pd.DataFrame(splits | figures))
    return pd.concat(tables, ignore_index=True)


def _sample_errors(job: Job, out_of_fold: OutOfFold) -> pd.DataFrame:
    outcome = job.procedure.outcome
    loss = "error_rate" if "error" in metrics_for(outcome) else "mean_miss"
    observed = named(outcome.values, job.procedure.classes)
    return pd.DataFrame(
        {"sample": job.sample_ids, "observed": observed, loss: out_of_fold.sample_losses()}
    ).dropna()


def _confusion(job: Job, out_of_fold: OutOfFold) -> pd.DataFrame:
    held_out, classes = out_of_fold.held_out, job.procedure.classes
    totals = confusion(
        held_out.truth.values, out_of_fold.predictions.calls, held_out.weights, len(classes)
    )
    return confusion_table(
        classes,
        samples_per_repeat=totals / job.procedure.repeats,
        probability=ratio(totals, totals.sum(1, keepdims=True)),
    )


def _predicted_vs_observed(job: Job, out_of_fold: OutOfFold) -> pd.DataFrame:
    """For bands, the events of the first."""
    outcome, predictions = job.procedure.outcome, out_of_fold.predictions
    observed, predicted = outcome.values, predictions.calls
    if outcome.time is not None and predictions.times is not None:
        observed, predicted = np.where(outcome.values == 0, outcome.time, np.nan), predictions.times
    table = {
        "sample": job.sample_ids,
        "observed": observed,
        "predicted": out_of_fold.sample_means(predicted),
    }
    return pd.DataFrame(table).dropna()


def _censoring(job: Job) -> pd.DataFrame:
    outcome = job.procedure.outcome
    band = named(outcome.values, job.procedure.classes)
    return pd.DataFrame(
        {
            "sample": job.sample_ids,
            "time": outcome.time,
            "event": outcome.event,
            "band": band,
            "weight": outcome.weights,
        }
    )


def _learning_curve(job: Job, results: Results, out_of_fold: OutOfFold) -> pd.DataFrame:
    procedure, n_samples = job.procedure, len(job.sample_ids)
    smaller = results.series("learning")
    fits, shape = smaller + results.folds, (-1, procedure.n_splits)
    n_train = [*(fit["n_train"] for fit in smaller), *(n_samples - out_of_fold.is_real.sum(1))]
    sizes, larger = np.reshape(n_train, shape).mean(1), np.rint(n_samples * _LARGER_COHORTS)
    table = pd.DataFrame({"training_samples": np.append(sizes, larger)})
    table["extrapolated"] = table.index >= sizes.size
    for metric in procedure.metrics:
        numerators, denominators = np.array([fit["parts"][metric] for fit in fits]).T
        measured = pool(numerators.reshape(shape), denominators.reshape(shape), procedure.repeats)
        if METRICS[metric].higher_is_better:
            table[metric] = np.append(measured, 1 - power_law(sizes, 1 - measured, larger))
        else:
            table[metric] = np.append(measured, power_law(sizes, measured, larger))
    return table


def panel_tables(job: Job, results: Results) -> dict[str, pd.DataFrame]:
    final, panels = results.final, [set(fold["panel"]) for fold in results.folds]
    chosen = Counter(gene for panel in panels for gene in panel)
    genes = sorted({*chosen, *final["panel"]}, key=lambda gene: (-chosen[gene], gene))
    times = np.array([chosen[gene] for gene in genes], int)
    in_panel = np.array([gene in final["panel"] for gene in genes], bool)
    substitutes = [
        (gene, other, correlation, sum(other in panel and gene not in panel for panel in panels))
        for gene, other, correlation in final["substitutes"]
    ]
    inputs, n_samples = final["inputs"], len(job.sample_ids)
    observed = named(job.procedure.outcome.values, job.procedure.classes)
    return {
        "selection_frequency": pd.DataFrame(
            {
                "gene": genes,
                "times_chosen": times,
                "frequency": times / len(panels),
                "in_panel": in_panel,
            }
        ),
        "substitutes": pd.DataFrame(
            substitutes, columns=["gene", "substitute", "correlation", "folds_chosen_instead"]
        ),
        "panel_values": pd.DataFrame(
            {
                "gene": np.repeat(list(inputs), n_samples).astype(str),
                "sample": job.sample_ids * len(inputs),
                "observed": np.tile(observed, len(inputs)),
                "value": np.array(list(inputs.values()), float).ravel(),
            }
        ),
    }


def rival_tables(own: OutOfFold, folds: list[Record]) -> dict[str, pd.DataFrame]:
    procedure = own.procedure
    rivals = {
        name: OutOfFold.of(procedure, [fold["rivals"][name] for fold in folds])
        for name in folds[0]["rivals"]
    }
    if not rivals:
        return {}
    models = {"all tiers" if procedure.target.tiers else "covariates and genes": own, **rivals}
    rows = [
        {
            "model": name,
            "metric": metric,
            **interval_columns("estimate", model.interval(metric)),
            **interval_columns(
                "gain_over_it", None if model is own else own.gain_over(model, metric)
            ),
        }
        for name, model in models.items()
        for metric in procedure.metrics
    ]
    tables = {"comparison": pd.DataFrame(rows)}
    if (tiers := procedure.outcome.tiers) is not None:
        groups = [procedure.classes[1], *procedure.target.tier_names]
        rows = [
            {
                "model": name,
                "group": group,
                "n_samples": int((tiers[np.unique(own.rows)] == k).sum()),
                "metric": metric,
                **interval_columns("estimate", model.interval(metric, tiers == k)),
            }
            for name, model in models.items()
            for k, group in enumerate(groups)
            for metric in ["specificity" if k else "sensitivity"]
        ]
        tables["tiers"] = pd.DataFrame(rows)
    return tables


def subgroup_table(divisions: list[Subgroups], out_of_fold: OutOfFold) -> pd.DataFrame:
    rows = []
    for division in divisions:
        labels = np.array(division.labels)
        for level in division.levels + [""] * ("" in division.labels):
            members = labels == level
            row: Record = {
                "column": division.column,
                "subgroup": level or "not given",
                "n_samples": int(members[np.unique(out_of_fold.rows)].sum()),
            }
            for metric in out_of_fold.procedure.metrics:
                row |= interval_columns(metric, out_of_fold.interval(metric, members))
            rows.append(row)
    return pd.DataFrame(rows)


def subgroup_trends(divisions: list[Subgroups], out_of_fold: OutOfFold) -> Record:
    """For each ordered column, its rank correlation with the samples' errors."""
    losses = out_of_fold.sample_losses()
    trends = {
        each.column: spearman(np.array(each.numbers, float), losses)
        for each in divisions
        if each.numbers
    }
    return {column: trend and trend._asdict() for column, trend in trends.items()}


def power_law(sizes: Floats, losses: Floats, new_sizes: Floats) -> Floats:
    """Extend loss = a * size^-b, fitted on a log scale. More samples are never taken to hurt."""
    x, y = np.log(sizes), np.log(np.maximum(losses, 0.5 / sizes.max()))
    spread = ((x - x.mean()) ** 2).sum()
    slope = min((x - x.mean()) @ y / spread, 0.0) if spread else 0.0
    return np.exp(y.mean() + slope * (np.log(new_sizes) - x.mean()))
