"""The three papers' own figures: Gurevich's search, Tossberg's ratios and Frampton's markers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigfold.findings.types import BlindResult, RunFindings, RunResult, Tables
from sigfold.model.locked import LockedModel
from sigfold.report import charts
from sigfold.report.canvas import MOST_NAMES, short
from sigfold.report.charts import Trace
from sigfold.report.page import Block, Plot, Text, by, frame_table
from sigfold.report.parts.performance import ROC_AXES, class_to_class, predicted_against_observed
from sigfold.wording import provided

_CELLS, _MOST_PANELS = 70, 10


def search(findings: RunFindings) -> Iterator[Block]:
    tables = findings.tables
    if "search_steps" not in tables:
        return
    yield Text("Everything here is the search's view of its own samples, and so is optimistic.")
    stages = (
        {"": "Stage 1: ", "stage2_": "Stage 2: "} if "stage2_search_steps" in tables else {"": ""}
    )
    for key, stage in stages.items():
        errors = tables.get(name := f"{key}apparent_error_distribution", pd.DataFrame())
        if len(errors):
            yield _error_distribution(errors, name, f"{stage}Error over the search's splits")
        if (name := f"{key}apparent_confusion") in tables and "tier" not in tables[name]:
            yield class_to_class(tables[name], name, f"{stage}Class-to-class errors, panel fixed")
        if (name := f"{key}apparent_predictions") in tables:
            title = f"{stage}Predicted against observed, panel fixed"
            yield from predicted_against_observed(tables[name], name, title)
    yield from _regions(findings.model, tables["panel_values"])
    for key, stage in stages.items():
        yield from frame_table(f"{stage}Steps", tables[f"{key}search_steps"], f"{key}search_steps")
        tied = tables[name := f"{key}tied_panels"]
        yield from frame_table(
            f"{stage}Tied panels",
            tied.sort_values(["chosen", "search_error"], ascending=[False, True]).head(
                _MOST_PANELS
            ),
            name,
            f"Tied in the search, which does not make them equivalent. tables/{name}.csv has all "
            f"{len(tied):,}.",
        )


def _error_distribution(errors: pd.DataFrame, name: str, title: str) -> Plot:
    shares = errors["share_of_splits"] / errors["share_of_splits"].sum()
    mean = float(shares @ errors["error"])
    figure = charts.histogram(
        errors["error"],
        "Error of the chosen panel",
        "Share of splits",
        "Splits",
        (f"Mean: {mean:.2f}", mean),
        shares,
    )
    reading = "A wide spread means that the error depends much on which samples are left out."
    return Plot(name, title, reading, errors, figure)


def _regions(model: LockedModel, values: pd.DataFrame) -> Iterator[Block]:
    classes = model.outcome.classes
    names = list(model.training.inputs)
    if not classes or len(names) < 2:
        return
    inputs = values["value"].to_numpy(float).reshape(len(names), -1).T
    low, high = np.nanmin(inputs[:, :2], axis=0), np.nanmax(inputs[:, :2], axis=0)
    margin = 0.05 * (high - low) + 1e-6
    x, y = np.meshgrid(*np.linspace(low - margin, high + margin, _CELLS).T)
    grid = np.tile(np.nanmedian(inputs, axis=0), (x.size, 1))
    grid[:, 0], grid[:, 1] = x.ravel(), y.ravel()
    called, truth = model.fitted.predict(grid).calls, values["observed"][: len(inputs)].to_numpy()
    series = [charts.Trace(name, *inputs[truth == name, :2].T) for name in classes]
    numbers = pd.concat(
        [pd.DataFrame({"what": "sample", "class": s.label, "x": s.x, "y": s.y}) for s in series]
        + [
            pd.DataFrame(
                {
                    "what": "region",
                    "class": np.array(classes)[called.astype(int)],
                    "x": x.ravel(),
                    "y": y.ravel(),
                }
            )
        ]
    )
    others = provided(len(names) > 2, ", with the other genes at their medians")
    yield Plot(
        "decision_regions",
        "Decision regions of the first two genes",
        f"The shading is the model's call{others}, and each point is a training sample in its "
        "true colour.",
        numbers,
        charts.points(series, names[0], names[1], regions=(x, y, called.reshape(x.shape))),
    )


def ratios(result: RunResult, tables: Tables) -> Iterator[Block]:
    if "ratios" not in tables:
        return
    chosen, samples = tables["ratios"], tables["positive_ratios"]
    is_tiered = "tier" in chosen
    if not is_tiered:
        chosen, samples = chosen.assign(tier=""), samples.assign(tier="")
    for k, (tier, own) in enumerate(by(chosen, "tier"), 1):
        columns = [f"ratio_{int(number)}" for number in own["ratio"]]
        ranked = samples[samples["tier"] == tier].sort_values(
            ["observed", "score", *columns], ascending=[True] + [False] * (1 + len(columns))
        )
        names = [f"{short(r.numerator, 10)}/{short(r.denominator, 10)}" for r in own.itertuples()]
        yield Plot(
            "positive_ratios" + provided(is_tiered, f"_tier_{k}"),
            "Subjects by positive ratios" + provided(is_tiered, f", against {tier}"),
            "Each column is a training sample, dark where a ratio is above its cut-off; controls "
            "are blank by construction.",
            ranked[["sample", "observed", "score", *columns]],
            charts.heat_map(
                ranked[columns].to_numpy(float).T,
                names,
                ranked["observed"].tolist(),
                list(result.classes),
                "Samples, by their number of positive ratios",
                None,
            ),
        )
    yield from frame_table("The ratios", tables["ratios"], "ratios")


def _first(genes: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    return genes.head(MOST_NAMES), provided(len(genes) > MOST_NAMES, f", first {MOST_NAMES}")


def _curves(frame: pd.DataFrame, label: str) -> list[Trace]:
    """One for each gene and tier."""
    keys = [frame.get(key, pd.Series("", frame.index)) for key in ("tier", "gene")]
    return [
        Trace(f"{label} {tier}".strip(), own["fpr"], own["tpr"])
        for (tier, _), own in frame.groupby(keys, sort=False)
    ]


def markers(tables: Tables) -> Iterator[Block]:
    if (genes := tables.get("gene_cutoffs")) is None or genes.empty:
        return
    shown, cut = _first(genes.sort_values("auc", ascending=False))
    yield Plot(
        "auc_by_gene",
        f"AUC by gene{cut}",
        "The further right of the dotted line, the better that gene alone separates the training "
        "samples.",
        genes,
        charts.dots(shown["gene"].tolist(), {"": shown["auc"]}, "AUC in training", reference=0.5),
    )
    each, score = tables["gene_roc_curves"], tables["score_roc_curve"]
    yield Plot(
        "roc_with_cutoffs",
        "ROC curves in training, with cut-offs",
        "Each faint curve is a gene and each diamond its cut-off; the heavy curve is the sum of "
        "their votes.",
        pd.concat([each, score.assign(gene="profile score")]),
        charts.lines(
            _curves(score, "Profile score"),
            *ROC_AXES,
            is_unit_square=True,
            behind=_curves(each, "Genes"),
            spots=Trace("Cut-offs", genes["fpr"], genes["tpr"]),
        ),
    )


def training_beside_blind(result: BlindResult, tables: Tables) -> Iterator[Block]:
    if (genes := tables.get("gene_diagnosis")) is None or genes.empty:
        return
    shown, cut = _first(genes)
    names = shown["gene"].tolist()
    for measure in ("accuracy", "correlation"):
        # Accuracy on one class alone does not compare with that on both.
        if f"{measure}_blind" in genes and all(result.classes.values()):
            series = {"Training": shown[f"{measure}_training"], "Blind": shown[f"{measure}_blind"]}
            yield Plot(
                f"gene_{measure}",
                f"Each gene's {measure}, in training and blind{cut}",
                "A gene whose two marks lie far apart did not carry over to the new samples.",
                genes,
                charts.dots(names, series, f"{measure.capitalize()} of the gene alone"),
            )
    if result.gene_diagnosis is None or result.gene_diagnosis.median_shift is None:
        return  # Standardising takes any shift away.
    shifts = {"": shown["shift_in_training_sds"]}
    yield Plot(
        "gene_shift",
        f"Each gene's shift since training{cut}",
        "Marks far from the dotted line suggest a change of platform, handling or population.",
        genes[["gene", "shift_in_training_sds"]],
        charts.dots(names, shifts, "Shift, in training standard deviations", reference=0),
    )
