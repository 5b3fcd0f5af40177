"""From probes to genes, by a platform's annotation or by a model's saved map."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from sigfold.errors import InputError
from sigfold.readers.cells import bare, caseless, is_missing_label
from sigfold.readers.delimited import DelimitedFile
from sigfold.readers.formats import excel, geo
from sigfold.readers.matrix import mean_of_rows
from sigfold.readers.signs import is_soft, is_workbook
from sigfold.readers.text import open_text
from sigfold.storage.dataset import Dataset
from sigfold.wording import count, listing, suggestion

# In order of preference.
_GENE_COLUMNS = ["genesymbol", "symbol", "hgncsymbol", "geneassignment", "ilmngene", "genename"]
_GENE_COLUMNS += ["gene", "orf"]


def annotate(dataset: Dataset, path: Path, column: str | None) -> Dataset:
    genes_of, column = _read_annotation(path, column, set(dataset.gene_ids))
    known = [probe for probe in dataset.gene_ids if probe in genes_of]
    unknown = [probe for probe in dataset.gene_ids if probe not in genes_of]
    if len(known) < len(unknown):
        raise InputError(
            f"{path} lists only {len(known):,} of the matrix's {len(dataset.gene_ids):,} probes; "
            f"it lacks {listing(unknown, 3)}. Under half match, so it is incomplete or for "
            "another platform. Give --annotation the platform that the series names."
        )
    probes_of = defaultdict(list)
    for probe in sorted(known):
        if len(genes_of[probe]) == 1:
            probes_of[genes_of[probe][0]].append(probe)
    if not probes_of:
        raise InputError(
            f"{path}: column {column!r} gives no probe a gene. Name another with "
            "--annotation-column."
        )
    notes = [
        f"Averaged {count(sum(map(len, probes_of.values())), 'probe')} into "
        f"{count(len(probes_of), 'gene')}, by column {column!r} of {path.name}."
    ]
    for reason, probes in (
        ("that the annotation lacks", unknown),
        ("with no gene", [probe for probe in known if not genes_of[probe]]),
        ("with several genes", [probe for probe in known if len(genes_of[probe]) > 1]),
    ):
        if probes:
            notes.append(f"Left out {count(len(probes), 'probe')} {reason}: {listing(probes, 3)}.")
    return _averaged(dataset, dict(sorted(probes_of.items())), notes)


def apply_map(dataset: Dataset, probes_of: dict[str, list[str]], source: str) -> Dataset:
    """Data that has the genes themselves is left as it is."""
    present = set(dataset.gene_ids)
    n_by_probes = sum(not present.isdisjoint(probes) for probes in probes_of.values())
    if n_by_probes <= len(set(map(caseless, present)).intersection(map(caseless, probes_of))):
        return dataset
    if lacking := [
        f"{probe} ({gene})"
        for gene, probes in probes_of.items()
        for probe in probes
        if probe not in present
    ]:
        raise InputError(
            f"{source} lacks probes that the model averages: {listing(lacking)}. A mean of fewer "
            "is another quantity. Add them; for another platform, give its --annotation."
        )
    note = f"Averaged probes into {count(len(probes_of), 'gene')}, by the model's map."
    return _averaged(dataset, probes_of, [note])


def _averaged(dataset: Dataset, probes_of: dict[str, list[str]], notes: list[str]) -> Dataset:
    place = {probe: k for k, probe in enumerate(dataset.gene_ids)}
    by_probe, by_gene = dataset.values.T, np.empty((len(probes_of), len(dataset.sample_ids)))
    for out, probes in zip(by_gene, probes_of.values(), strict=True):
        rows = by_probe[[place[probe] for probe in probes]]
        out[:] = mean_of_rows(rows) if len(rows) > 1 else rows[0]
    return replace(
        dataset,
        values=by_gene.T,
        gene_ids=list(probes_of),
        notes=dataset.notes + notes,
        recipe=dataset.recipe | {"probes": probes_of},
    )


def _read_annotation(
    path: Path, column: str | None, probes: set[str]
) -> tuple[dict[str, list[str]], str]:
    text = excel.Workbook(path).first_table() if is_workbook(path) else open_text(path)
    file = geo.platform_table(text) if is_soft(text) else DelimitedFile(text, True)
    names = file.header.cells
    keys = [bare(name) for name in names]
    wanted = [bare(column)] if column else _GENE_COLUMNS
    place = next((keys.index(key) for key in wanted if key in keys), None)
    if place is None and not column and len(names) == 2:
        place = 1
    if place is None:
        raise InputError(
            f"{path} has no column {f'called {column!r}' if column else 'of gene symbols'}. Name "
            f"one with --annotation-column. {suggestion(column or '', names, 30)}"
        )
    # R's row numbers may stand before the ids.
    pairs = [(row.cells[:2], row.cells[place]) for row in file.rows()]
    ids = max(
        (k for k in range(min(len(names), 2)) if k != place or not k),
        key=lambda k: sum(first[k].strip() in probes for first, _ in pairs),
    )
    genes_of: dict[str, list[str]] = {}
    for first, cell in pairs:
        probe = first[ids].strip()
        genes_of[probe] = sorted({*genes_of.get(probe, ()), *_genes_in(cell)})
    return genes_of, names[place]


def _genes_in(cell: str) -> list[str]:
    """`A /// B`, or Affymetrix's `transcript // A // title /// transcript // B // title`."""
    entries = [entry.split("//") for entry in cell.split("///")]
    genes = [fields[min(1, len(fields) - 1)].strip() for fields in entries]
    return [gene for gene in genes if gene.strip("-") and not is_missing_label(gene)]
