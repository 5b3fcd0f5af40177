"""`sigfold import` of 1,000 samples by 60,000 genes, beside `pyarrow.csv` reading the same file.

The values are random. Both sides are fresh processes with all cores, and the start-up of each,
measured on a tiny file, is taken off.
"""

import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.timing import SIGFOLD, Measured, duration, header, measure, row

N_SAMPLES, N_GENES, REPEATS = 1000, 60_000, 3
_READ_CSV = """
import sys, pyarrow.csv as csv
blocks, tabs = csv.ReadOptions(block_size=int(sys.argv[2])), csv.ParseOptions(delimiter="\\t")
csv.read_csv(sys.argv[1], blocks, tabs)
"""


def write_matrix(path: Path, corner: str, n_rows: int, n_columns: int) -> None:
    rng = np.random.default_rng(0)
    numbers = np.char.mod("%.4f", rng.normal(8, 2, 1 << 16)).astype(object)
    with path.open("w") as file:
        print(corner, *(f"c{k}" for k in range(n_columns)), sep="\t", file=file)
        for k in range(n_rows):
            print(f"r{k}", "\t".join(rng.choice(numbers, n_columns)), sep="\t", file=file)


def above_start_up(run: Callable[[Path], Measured], matrix: Path, tiny: Path) -> Measured:
    pairs = [(run(matrix), run(tiny)) for _ in range(REPEATS)]
    return Measured(
        statistics.median(full.seconds - idle.seconds for full, idle in pairs),
        max(full.peak_megabytes - idle.peak_megabytes for full, idle in pairs),
    )


def from_text(folder: Path) -> None:
    matrix, tiny, out = folder / "matrix.tsv", folder / "tiny.tsv", folder / "dataset"

    def run_import(path: Path) -> Measured:
        shutil.rmtree(out, ignore_errors=True)
        return measure(*SIGFOLD, "import", path, "--out", out)

    def run_pyarrow(path: Path) -> Measured:
        return measure(sys.executable, "-c", _READ_CSV, path, block_size)

    write_matrix(tiny, "gene", 3, 3)
    header("Genes in", "`import`", "`pyarrow.csv`", "Ratio", "Memory", "Times the float32 matrix")
    # pyarrow's default block of 1 MB would hold only two of the long rows.
    for side, block_size, *layout in (  # noqa: B007 - run_pyarrow reads it.
        ("rows", 1 << 20, "gene", N_GENES, N_SAMPLES),
        ("columns", 1 << 26, "sample", N_SAMPLES, N_GENES),
    ):
        write_matrix(matrix, *layout)
        ours, peer = (above_start_up(run, matrix, tiny) for run in (run_import, run_pyarrow))
        times = duration(ours.seconds), duration(peer.seconds), f"{ours.seconds / peer.seconds:.2f}"
        over_matrix = ours.peak_megabytes / (4 * N_SAMPLES * N_GENES / 2**20)
        row(side, *times, f"{ours.peak_megabytes:.0f} MB", f"{over_matrix:.2f}")
