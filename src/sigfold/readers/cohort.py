"""The one way in: expression and a sample sheet, as paths or tables, to a dataset."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from sigfold.errors import InputError
from sigfold.options.keywords import warn_of_ignored
from sigfold.options.spec import ReadOptions
from sigfold.readers.formats import h5ad
from sigfold.readers.grid import grid_of_frame
from sigfold.readers.matrix import to_dataset, with_non_detects
from sigfold.readers.probes import annotate, apply_map
from sigfold.readers.recipe import probe_ids
from sigfold.readers.recognise import read_expression
from sigfold.readers.request import Request, SheetTable
from sigfold.readers.sheet import join, read_sheet, sheet_of_frame
from sigfold.readers.signs import is_workbook
from sigfold.readers.text import first_bytes
from sigfold.storage.dataset import Dataset, Scale
from sigfold.storage.dataset_files import MANIFEST, read_dataset
from sigfold.storage.records import Record
from sigfold.storage.store import is_remote, open_store
from sigfold.wording import listing

InMemory: TypeAlias = pd.DataFrame | pd.Series | h5ad.AnnData | Dataset
Source: TypeAlias = str | os.PathLike[str] | InMemory
# One sample sheet, or several whose columns are put together.
Sheets: TypeAlias = Source | tuple[Source, ...] | None


def read_cohort(
    expression: Source,
    samples: Sheets,
    options: ReadOptions,
    known_genes: Collection[str] = (),
    *,
    recipe: Record | None = None,
) -> Dataset:
    """`expression` may be a dataset's folder. `known_genes` help to tell which side is which.
    With the `recipe` of an earlier dataset, the samples are read as that one's were."""
    recipe, path = recipe or {}, as_path(expression)
    sheets = [sheet_from(each, options.samples_worksheet) for each in each_sheet(samples)]
    request = Request(options, next(iter(sheets), None), [*known_genes, *probe_ids(recipe)], recipe)
    if isinstance(expression, Dataset):  # A copy, since a run uses up the values.
        dataset = replace(expression, values=expression.values.copy("F"), notes=[*expression.notes])
    elif isinstance(expression, h5ad.AnnData):
        dataset = h5ad.read_object(expression, request)
    elif path is None:
        dataset = to_dataset(grid_of_frame(pd.DataFrame(expression)), request, "a table")
    elif is_remote(expression):
        dataset = read_dataset(open_store(expression))
    else:
        dataset = read_expression(path, request)
    warn_of_ignored(options, _unmet_needs(expression, samples, dataset, options))

    source = str(path or "the expression table")
    if options.scale and options.scale != dataset.scale:
        dataset = _rescaled(dataset, options.scale, source)
    if options.annotation:
        dataset = annotate(
            dataset, Path(options.annotation).expanduser(), options.annotation_column
        )
    elif "probes" in recipe:
        dataset = apply_map(dataset, recipe["probes"], source)
    for sheet in sheets:
        dataset = _joined(dataset, sheet, source)
    return dataset


def each_sheet(samples: Sheets) -> list[Source]:
    if samples is None:
        return []
    return list(samples) if isinstance(samples, tuple) else [samples]


def sheet_from(source: Source, worksheet: str | None = None) -> SheetTable:
    if path := as_path(source):
        return read_sheet(path, worksheet)
    if isinstance(source, Dataset):
        return sheet_of_frame(source.samples)
    return sheet_of_frame(source.obs if isinstance(source, h5ad.AnnData) else pd.DataFrame(source))


def as_path(source: Source) -> Path | None:
    """None for a table in memory."""
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser()
    if not isinstance(source, InMemory):
        raise InputError(
            f"Expected a path, a pandas DataFrame or an AnnData, not {type(source).__name__}. "
            "Samples are matched by id, so put the values in a DataFrame whose index names them."
        )
    return None


def _unmet_needs(
    expression: Source, samples: Sheets, dataset: Dataset, options: ReadOptions
) -> dict[str, str]:
    """The options that these inputs have no use for, and what each is for."""
    path = None if is_remote(expression) else as_path(expression)
    is_stored = is_remote(expression) or isinstance(expression, Dataset)
    is_stored |= path is not None and (path / MANIFEST).exists()
    is_folder = path is not None and path.is_dir() and not is_stored
    magic = first_bytes(path) if path and path.is_file() else b""
    is_anndata = isinstance(expression, h5ad.AnnData) or magic.startswith(h5ad.MAGIC)
    is_qpcr = "replicates" in dataset.recipe and not is_stored

    def in_excel(source: Source) -> bool:
        return bool((file := as_path(source)) and file.is_file() and is_workbook(file))

    needs = {
        "genes_in": (not is_stored, "a matrix that has not been imported"),
        "decimal": (is_folder or (bool(magic) and not is_anndata), "text files"),
        "annotation_column": (bool(options.annotation), "the file of --annotation"),
        "cdf": ("rma" in dataset.recipe and not is_stored, "CEL files"),
        "worksheet": (is_folder or in_excel(expression), "a matrix in an Excel workbook"),
        "samples_worksheet": (any(map(in_excel, each_sheet(samples))), "a sheet in a workbook"),
        "layer": (is_anndata, "AnnData"),
        "replicates": (is_qpcr, "qPCR exports"),
        "ignore_flags": (is_qpcr, "qPCR exports"),
    }
    return {name: need for name, (is_met, need) in needs.items() if not is_met}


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
