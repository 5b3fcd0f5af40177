"""A table in Parquet, with its ids in pandas' index or in a column."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from sigfold.errors import InputError
from sigfold.readers.delimited import names_ids
from sigfold.readers.grid import grid_of_frame
from sigfold.readers.limits import check_values
from sigfold.readers.matrix import to_dataset
from sigfold.readers.request import Request
from sigfold.readers.text import truncated
from sigfold.storage.dataset import Dataset

if TYPE_CHECKING:
    import pandas as pd

MAGIC = b"PAR1"


def read(path: Path, request: Request) -> Dataset:
    frame = read_frame(path)
    if frame.index.name is None and frame.index.dtype.kind == "i":  # Mere row numbers.
        texts = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
        ids = [name for name in frame.columns if names_ids(str(name))] + texts
        if not ids:
            raise InputError(f"{path} has no column of ids. Add one that names each row.")
        frame = frame.set_index(ids[0])
    grid = replace(grid_of_frame(frame, str(path)), corner=str(frame.index.name or ""))
    return to_dataset(grid, request, "Parquet")


def read_frame(path: Path) -> "pd.DataFrame":
    try:
        file = pq.ParquetFile(path)
        n_values = file.metadata.num_rows * file.metadata.num_columns
        check_values(str(path), n_values)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise truncated(path, error) from error
    return frame.reset_index() if frame.index.nlevels > 1 else frame
