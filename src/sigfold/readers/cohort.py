"""The one way in: expression and a sample sheet, as paths or tables, to a dataset."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from sigfold.errors import InputError
from sigfold.options.spec import ReadOptions
from sigfold.readers.grid import grid_of_frame
from sigfold.readers.matrix import to_dataset, with_non_detects
from sigfold.readers.probes import annotate, apply_map
from sigfold.readers.recipe import probe_ids
from sigfold.readers.recognise import read_expression
from sigfold.readers.request import Request, SheetTable
from sigfold.readers.sheet import join, read_sheet, sheet_of_frame
from sigfold.storage.dataset import Dataset, Scale
from sigfold.storage.dataset_files import read_dataset
from sigfold.storage.records import Record
from sigfold.storage.store import is_remote, open_store
from sigfold.wording import listing

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


def read_cohort(
    expression: Source,
    samples: "Source | None",
    options: ReadOptions,
    known_genes: Collection[str] = (),
    *,
    recipe: Record | None = None,
) -> Dataset:
    """`expression` may be a dataset's folder. `known_genes` help to tell which side is which.
    With the `recipe` of an earlier dataset, the samples are read as that one's were."""
    sheet, recipe = None, recipe or {}
    if samples is not None:
        path = as_path(samples)
        sheet = read_sheet(path, options.samples_worksheet) if path else sheet_of_frame(samples)
    request = Request(options, sheet, [*known_genes, *probe_ids(recipe)], recipe)
    path = as_path(expression)
    if is_remote(expression):
        dataset = read_dataset(open_store(expression))
    elif path:
        dataset = read_expression(path, request)
    else:
        dataset = to_dataset(grid_of_frame(expression), request, "a table")
    source = str(path or "the expression table")
    if options.scale and options.scale != dataset.scale:
        dataset = _rescaled(dataset, options.scale, source)
    if options.annotation:
        dataset = annotate(
            dataset, Path(options.annotation).expanduser(), options.annotation_column
        )
    elif "probes" in recipe:
        dataset = apply_map(dataset, recipe["probes"], source)
    return _joined(dataset, sheet, source) if sheet else dataset


def as_path(source: Source) -> Path | None:
    """None for a table in memory."""
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    if not hasattr(source, "columns"):
        raise InputError(
            f"Expected a path or a pandas DataFrame, not {type(source).__name__}. "
            "Samples are matched by id, so put the values in a DataFrame whose index names them."
        )
    return None


def _rescaled(dataset: Dataset, scale: Scale, source: str) -> Dataset:
    if np.isinf(dataset.values).any():
        raise InputError(
            f"{source} holds Ct values with non-detects, which mean nothing on a {scale} scale. "
            "Leave out --scale."
        )
    return with_non_detects(replace(dataset, scale=scale))


def _joined(dataset: Dataset, sheet: SheetTable, source: str) -> Dataset:
    joined = join(sheet, dataset.sample_ids, source)
    notes = dataset.notes + joined.notes
    if changed := [
        name for name, cells in joined.columns.items() if dataset.sheet.get(name, cells) != cells
    ]:
        notes.append(f"The sample sheet's columns replace those of the file: {listing(changed)}.")
    absent = dict.fromkeys(joined.without_values, "not in the expression matrix")
    return replace(
        dataset,
        sheet=dataset.sheet | joined.columns,
        notes=notes,
        left_out=absent | dataset.left_out,
    )
