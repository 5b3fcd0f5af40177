"""`sigfold import`."""

from typing import Any

import click

import sigfold
from sigfold.cli.options import GroupedCommand, given, json_option, options_of
from sigfold.options.spec import ReadOptions

_SCALES = {
    "log": "on a log scale, so a run uses them as given",
    "linear": "on a linear scale, so a run floors them and takes their log2",
    "counts": "read counts, so a run scales them by library size and takes their log2",
    "ct": "Ct, so a higher value means less RNA",
}


@click.command("import", cls=GroupedCommand)
@click.argument("expression")
@click.argument("samples", required=False)
@click.option("--out", required=True, metavar="DATASET", help="A new folder for the dataset.")
@options_of(ReadOptions)
@json_option
def import_files(
    expression: str, samples: str | None, out: str, as_json: bool, **options: Any
) -> None:
    """Join a matrix and a sample sheet by id, and store them as a Parquet dataset.

    EXPRESSION is delimited text, Excel, Parquet, .h5ad, a GEO series matrix or DataSet, GCT,
    featureCounts or a qPCR export; or a folder of HTSeq counts, qPCR plates or CEL files.
    SAMPLES is delimited text, Excel, Parquet, CLS or a GEO series matrix.
    """
    from sigfold.cli.terminal import show
    from sigfold.report.sheet_summary import sheet_lines

    dataset = sigfold.import_dataset(expression, samples, out=out, **given(options))
    lines = [
        *dataset.notes,
        f"The values are {_SCALES[dataset.scale]}. If that is wrong, set --scale.",
        *sheet_lines(dataset.sheet),
        f"The dataset is in {out}",
    ]
    record = {
        "n_samples": len(dataset.sample_ids),
        "n_genes": len(dataset.gene_ids),
        "scale": dataset.scale,
        "columns": list(dataset.sheet),
        "notes": dataset.notes,
        "left_out": dataset.left_out,
    }
    show("\n".join(lines), record, as_json)
