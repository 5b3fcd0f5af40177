"""The figures of Gurevich et al. (2009), for `forward` and `two-stage`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigfold.jobs.blind.locked_model import LockedModel
from sigfold.report.drawing import xy
from sigfold.report.page import Block, Plot, Text, frame_table
from sigfold.report.parts import calls
from sigfold.storage.run_directory import MODEL, Findings

_CELLS, _MOST_PANELS = 70, 10


def search(findings: Findings) -> Iterator[Block]:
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
            yield calls.class_to_class(
                tables[name], name, f"{stage}Class-to-class errors, panel fixed"
            )
        if (name := f"{key}apparent_predictions") in tables:
            title = f"{stage}Predicted against observed, panel fixed"
            yield from calls.predicted_against_observed(tables[name], name, title)
    yield from _regions(LockedModel.of(findings.model, MODEL))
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
    figure = xy.histogram(
        errors["error"],
        "Error of the chosen panel",
        "Share of splits",
        "Splits",
        (f"Mean: {mean:.2f}", mean),
        shares,
    )
    reading = "A wide spread means that the error depends much on which samples are left out."
    return Plot(name, title, reading, errors, figure)


def _regions(model: LockedModel) -> Iterator[Block]:
    inputs = model.training_inputs
    classes = model.outcome.classes
    names = list(model.training.inputs)
    if not classes or len(names) < 2:
        return
    low, high = np.nanmin(inputs[:, :2], axis=0), np.nanmax(inputs[:, :2], axis=0)
    margin = 0.05 * (high - low) + 1e-6
    x, y = np.meshgrid(*np.linspace(low - margin, high + margin, _CELLS).T)
    grid = np.tile(np.nanmedian(inputs, axis=0), (x.size, 1))
    grid[:, 0], grid[:, 1] = x.ravel(), y.ravel()
    called, truth = model.fitted.predict(grid).calls, np.array(model.training.outcome, int)
    series = [xy.Series(name, *inputs[truth == k, :2].T) for k, name in enumerate(classes)]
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
    others = ", with the other genes at their medians" * (len(names) > 2)
    yield Plot(
        "decision_regions",
        "Decision regions of the first two genes",
        f"The shading is the model's call{others}, and each point is a training sample in its "
        "true colour.",
        numbers,
        xy.points(series, names[0], names[1], regions=(x, y, called.reshape(x.shape))),
    )
