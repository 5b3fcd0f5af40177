"""GCT 1.2 and 1.3: a version, the sizes, a header, rows about the samples, then the genes."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from sigfold.errors import InputError
from sigfold.readers.delimited import DelimitedFile, find_delimiter, split_rows, wrong_width
from sigfold.readers.grid import read_grid
from sigfold.readers.matrix import to_dataset
from sigfold.readers.request import Request
from sigfold.readers.text import Text, truncated
from sigfold.storage.dataset import Dataset

_NO_VALUE = "-666"  # The Connectivity Map's mark, in annotations.


def read(text: Text, request: Request) -> Dataset:
    version = text.opening[1:4]
    delimiter = "\t" if "\t" in "".join(text.head[2:3]) else find_delimiter(text)
    rows = split_rows(text, delimiter)
    if len(top := list(islice(rows, 3))) < 3:
        raise truncated(text.source, "it ends before its header")
    _, size_row, header = top
    sizes = " ".join(size_row.cells).split()
    place = f"{text.source}, line {size_row.number}"
    if len(sizes) not in (2, 4) or not all(re.fullmatch(r"[0-9]{1,9}", size) for size in sizes):
        raise InputError(
            f"{place} should give the numbers of genes and samples, but reads "
            f"{' '.join(sizes)[:60]!r}. Mend that line."
        )
    n_genes, n_samples, *annotations = map(int, sizes)
    n_gene_facts, n_sample_facts = annotations or (int(version == "1.2"), 0)
    facts = list(islice(rows, n_sample_facts))
    body = text.part([header, *facts][-1].number, delimiter=delimiter)
    grid = read_grid(DelimitedFile(body, header=header), request.options.decimal)
    found = len(grid.rows.ids), len(grid.columns.ids) - n_gene_facts
    if found != (n_genes, n_samples):
        raise InputError(
            f"{place} announces {n_genes:,} genes and {n_samples:,} samples, but the table has "
            f"{found[0]:,} and {found[1]:,}. The file may be truncated; copy it again, or mend "
            "that line."
        )
    is_sample = np.arange(len(grid.columns.ids)) >= n_gene_facts
    dataset = to_dataset(grid, request, f"GCT {version}", "rows", is_sample)
    sheet, width = dict(dataset.sheet), len(grid.columns.ids) + 1
    for row in facts if request.options.genes_in != "columns" else ():
        if len(row.cells) < width:
            raise wrong_width(text.source, row, header.number, width)
        cells = map(str.strip, row.cells[width - n_samples : width])
        sheet[row.cells[0].strip()] = ["" if cell == _NO_VALUE else cell for cell in cells]
    return replace(dataset, sheet=sheet)
