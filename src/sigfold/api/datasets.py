"""Making and opening datasets."""

from typing import Unpack

from sigfold.api.signatures import ReadKeywords, with_keywords_of
from sigfold.options.fields import check
from sigfold.options.spec import ReadOptions
from sigfold.readers.cohort import Source, read_cohort
from sigfold.storage.dataset import Dataset
from sigfold.storage.dataset_files import write_dataset
from sigfold.storage.store import Location, open_store


@with_keywords_of(ReadOptions)
def import_dataset(
    expression: Source,
    samples: Source | None = None,
    *,
    out: Location,
    **options: Unpack[ReadKeywords],
) -> Dataset:
    """Join a matrix and a sample sheet by id, and store them as a Parquet dataset.

    Parameters
    ----------
    expression, samples : path, DataFrame or AnnData
    out : path
        A new folder. Whatever else it holds is never overwritten.
    """
    dataset = read_cohort(expression, samples, check(ReadOptions, options))
    write_dataset(open_store(out), dataset)
    return dataset


@with_keywords_of(ReadOptions)
def read_dataset(
    path: Source, samples: Source | None = None, **options: Unpack[ReadKeywords]
) -> Dataset:
    """Open a dataset's folder, or read any file or folder that `sigfold import` takes.

    The result has `.expression`, a DataFrame of samples by genes with the values as they were
    given, and `.samples`, the sample sheet as text.
    """
    return read_cohort(path, samples, check(ReadOptions, options))
