"""Which samples and genes a run analyses. Whatever it leaves out is listed, with the reason."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sigfold.arrays import Bools, Ints, in_blocks
from sigfold.errors import InputError
from sigfold.jobs.columns import Columns
from sigfold.jobs.spec import Spec
from sigfold.readers.cells import fold
from sigfold.readers.gene_list import read_gene_list
from sigfold.storage.dataset import Dataset
from sigfold.validation.outcome import Outcome
from sigfold.wording import count, listing, suggestion


class Roster:
    """The samples still in the analysis."""

    def __init__(self, dataset: Dataset) -> None:
        self._ids = dataset.sample_ids
        self.kept = np.ones(len(self._ids), bool)
        self.left_out = dict(dataset.left_out)

    def keep(self, samples: Bools, reason_for_others: str) -> None:
        for row in np.flatnonzero(self.kept & ~samples):
            self.left_out[self._ids[row]] = reason_for_others
        self.kept &= samples
        if not self.kept.any():
            raise InputError(
                f"No sample is left; the last were left out for this reason: {reason_for_others}. "
                "Check --outcome, --classes and --where."
            )

    def keep_meeting(self, conditions: Sequence[str], columns: Columns) -> None:
        for condition in conditions:
            self.keep(columns.meeting(condition, self.kept), f"not {condition}")

    def rows(self) -> Ints:
        return in_id_order(self._ids, self.kept)


def in_id_order(ids: Sequence[str], kept: Bools) -> Ints:
    """Sorting makes the order of the input immaterial, and sends ties to the first id."""
    return np.array(sorted(np.flatnonzero(kept).tolist(), key=ids.__getitem__), np.int64)


def select_genes(
    gene_ids: list[str], spec: Spec, not_candidates: list[str], notes: list[str]
) -> tuple[Bools, list[str]]:
    """Which genes are candidates, and the ids of those that are forced."""
    wants_none = [*map(fold, spec.genes)] == ["none"] and bool(spec.candidates)
    kept = np.full(len(gene_ids), not spec.genes)
    kept[listed_genes(gene_ids, () if wants_none else spec.genes, "--genes")] = True
    excluded = listed_genes(gene_ids, spec.exclude_genes, "--exclude-genes", notes)
    forced = listed_genes(gene_ids, spec.force_genes, "--force-genes")
    kept[excluded] = False
    if n_left_out := np.count_nonzero(~kept):
        notes.append(f"{count(int(n_left_out), 'gene')} left out by your choice of genes.")
    excluded += [gene_ids.index(name) for name in not_candidates]
    kept[excluded], kept[forced] = False, True
    if both := sorted(set(forced) & set(excluded)):
        raise InputError(
            f"{listing(gene_ids[k] for k in both)} cannot be forced while also excluded, a "
            "reference gene or the outcome. Drop one option."
        )
    if not kept.any() and not spec.candidates:
        raise InputError("No gene is left to choose from. Check --genes and --exclude-genes.")
    if (spec.genes and not wants_none) or spec.force_genes:
        notes.append(
            "If the genes that you named were chosen on these same samples, nesting cannot undo "
            "that: every figure here is then optimistic."
        )
    return kept, sorted(gene_ids[k] for k in forced)


def measured_in_one_class(
    dataset: Dataset, outcome: Outcome, rows: Ints, genes: Bools, notes: list[str]
) -> Bools:
    """Genes that a whole class lacks. Their gaps alone would give the class away."""
    by_gene, members = dataset.values.T, outcome.indicators()
    gappy, members = np.flatnonzero(genes & np.isnan(by_gene.sum(1))), members[members.any(1)]
    n_measured = in_blocks(
        lambda some: ~np.isnan(by_gene[gappy[some]])[:, rows] @ members.T, gappy.size, rows.size
    )
    lacking = np.zeros_like(genes)
    lacking[gappy] = n_measured.any(1) & ~n_measured.all(1)
    if names := sorted(dataset.gene_ids[gene] for gene in np.flatnonzero(lacking)):
        notes.append(
            f"Left out, having been measured in no sample of some class: {listing(names, 12)}."
        )
    return lacking


def locate_genes(gene_ids: Sequence[str], wanted: Sequence[str]) -> tuple[list[int], list[str]]:
    """The positions of the genes that are there, and the ids of those that are not.

    Letter case counts only where it tells two genes apart.
    """
    exact, alike = {gene: k for k, gene in enumerate(gene_ids)}, defaultdict(list)
    if not exact.keys() >= set(wanted):
        for gene, position in exact.items():
            alike[fold(gene)].append(position)
    matches = {gene: [exact[gene]] if gene in exact else alike[fold(gene)] for gene in wanted}
    found = [positions[0] for positions in matches.values() if len(positions) == 1]
    return found, [gene for gene, positions in matches.items() if len(positions) != 1]


def listed_genes(
    gene_ids: list[str], entries: Sequence[str], option: str, notes: list[str] | None = None
) -> list[int]:
    """With `notes`, some of the genes may be absent."""
    if not entries:
        return []
    found, absent = locate_genes(gene_ids, read_gene_list(entries))
    if absent and (notes is None or not found):
        cause = (
            "neither a file nor a gene of the matrix"
            if absent[0] in entries
            else "not in the matrix"
        )
        raise InputError(
            f"{option}: {listing(map(repr, absent))}: {cause}. "
            f"{suggestion(absent[0], gene_ids, most=3)}"
        )
    if absent and notes is not None:
        notes.append(
            f"{option} names {count(len(absent), 'gene')} that the matrix lacks: {listing(absent)}."
        )
    return sorted(set(found))
