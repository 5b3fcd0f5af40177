"""From a grid to a dataset: which side is the genes, and what is a sample, a gene, or neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from sigfold.arrays import Bools, Floats
from sigfold.errors import InputError
from sigfold.options.fields import GenesIn
from sigfold.readers.cells import NON_DETECT, caseless, is_stand_in
from sigfold.readers.grid import Grid, Side, TextCells
from sigfold.readers.limits import MAX_GENES, MAX_SAMPLES, check_size
from sigfold.readers.request import Request, SheetTable, check_sample_ids
from sigfold.readers.scale import guess_scale
from sigfold.storage.dataset import Dataset, Scale
from sigfold.wording import count, listing

# What HTSeq and STAR count besides genes.
TALLY = re.compile(
    r"(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_LOW_CT = 18
_SUMMARY = re.compile(r"(?i)(grand )?totals?:?|sum|mean|average|median")
_ANNOTATION = re.compile(
    r"(?i)(gene|transcript|effective)?[ _.]?"
    r"(chr(om(osome)?)?|start|end|strand|length|description|symbol|name|(entrez|ncbi).*|gene.?id)"
    r"|.*detection[ _.]?p.?val(ue)?([ _.]*\d+)?|gweight|gc[ _.]?(content|percent)"
)

_SAMPLE_WORDS = re.compile(r"(?i)sample|patient|subject|donor|array")
_GENE_WORDS = re.compile(r"(?i)gene|probe|symbol|feature|transcript|id_ref|ensembl|target")
_MORE_THAN_A_COHORT = 2000

_MONTH = "(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"(?i)\d\d?[-./ ]+{_MONTH}\.?([-./ ]\d+)?|{_MONTH}[- ]\d\d"
    r"|(\d+[-/]\d\d?[-/]\d+|\d\d?\.\d\d?\.\d{4})([ T]00:00(:00)?)?"
)
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}")  # A spreadsheet's count of days, 1998 to 2036.
_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class _Roles:
    """What each column and row of a grid holds, with genes in rows."""

    is_sample: Bools
    has_words: Bools  # Each column. A non-detect is no word.
    is_gene: Bools
    is_label: Bools  # A fact about the samples.
    is_summary: Bools
    has_tallies: bool
    has_values: bool


def to_dataset(
    grid: Grid,
    request: Request,
    form: str,
    genes_in: GenesIn | None = None,
    is_sample: Bools | None = None,
) -> Dataset:
    """`genes_in` and `is_sample` are for formats that fix them. Uses up the grid's values."""
    genes_in = request.options.genes_in or genes_in
    genes_in = genes_in or ("rows" if TALLY.fullmatch(grid.rows.ids[-1]) else None)
    genes_in = genes_in or find_genes(grid, request.sheet, request.known_genes)
    grid = grid if genes_in == "rows" else grid.transposed()
    check_size(grid.source, len(grid.rows.ids), MAX_GENES, "genes")
    roles = _find_roles(grid, request, is_sample)
    scale = _read_text(grid, roles, request.options.scale)
    if not roles.has_values:
        raise InputError(
            f"{grid.source} holds no expression values. Give the matrix first, then the sample "
            "sheet."
        )
    samples = grid.columns.kept(roles.is_sample)
    _check_samples(grid, samples, roles.has_tallies)

    notes, labels = [*grid.notes, *_left_out(grid, roles)], _labels(grid, roles)
    if labels:
        notes.append(f"Taken as facts about the samples, not as genes: {listing(labels, 12)}.")
    by_gene, gene_ids = one_row_a_gene(grid, roles.is_gene, roles.is_sample, notes)
    values = by_gene.T
    scale = scale or guess_scale(values)
    if scale == "log" and not request.options.scale and np.mean(values[:, :100] > _LOW_CT) > 0.8:
        notes.append("The values are high for log intensities. If they are Ct, add --scale ct.")
    dataset = Dataset(values, samples.ids, gene_ids, labels, scale, notes)
    return described(with_non_detects(dataset), f"{form}, with genes in {genes_in}")


def described(dataset: Dataset, form: str) -> Dataset:
    """With a first note that says what was read."""
    sizes = f"{count(len(dataset.sample_ids), 'sample')} and {count(len(dataset.gene_ids), 'gene')}"
    return replace(dataset, notes=[f"Read {sizes} from {form}.", *dataset.notes])


def with_non_detects(dataset: Dataset) -> Dataset:
    """In a table of Ct, 999 is a non-detect. Zero may be real there, as a difference of Cts."""
    if dataset.scale != "ct":
        return dataset
    values = dataset.values
    values[is_stand_in(values) & (values > 0)] = np.inf
    if n_undetected := int(np.isinf(values).sum()):
        dataset.notes.append(
            f"Kept apart from missing values: {count(n_undetected, 'non-detect')}."
        )
    return dataset


def _find_roles(grid: Grid, request: Request, is_sample: Bools | None) -> _Roles:
    listed, sheet_columns = set(), set()
    if sheet := request.sheet:
        listed = set(map(caseless, sheet.columns[sheet.id_column(grid.columns.ids)[1]]))
        sheet_columns = set(map(caseless, sheet.names)) - {""} if not sheet.by_position else set()

    words = [place for place, cell in grid.text.items() if not _is_non_detect(cell)]
    n_words, is_number = Counter(column for _, column in words), grid.values == grid.values
    if is_sample is None or len(is_sample) != len(grid.columns.ids):
        is_sample = _find_samples(grid, n_words, is_number, listed)
    has_number = is_number.any(1, where=is_sample)
    has_text = np.zeros(len(has_number), bool)
    has_text[[row for row, column in words if is_sample[column]]] = True
    # A copy of the outcome among the genes would predict it perfectly.
    is_label = has_text & ~has_number & has_number.any() & (is_sample.sum() > 1)
    is_label |= np.array([caseless(name) in sheet_columns for name in grid.rows.ids])
    is_tally = np.array([TALLY.fullmatch(name) is not None for name in grid.rows.ids])
    is_summary = is_tally | [_SUMMARY.fullmatch(name) is not None for name in grid.rows.ids]
    is_named = np.array([bool(name) for name in grid.rows.ids])
    is_gene = ~is_label & ~is_summary & (has_text | has_number | is_named)
    return _Roles(
        is_sample=is_sample,
        has_words=np.array([k in n_words for k in range(len(is_sample))], bool),
        is_gene=is_gene,
        is_label=is_label,
        is_summary=is_summary,
        has_tallies=bool(is_tally.any()),
        has_values=bool((has_number & is_gene).any()),
    )


def _read_text(grid: Grid, roles: _Roles, stated: Scale | None) -> Scale | None:
    """Put non-detects among the values, and refuse other text. Returns the scale, if it shows."""
    is_gene, is_sample = roles.is_gene, roles.is_sample
    unread = {at: cell for at, cell in grid.text.items() if is_gene[at[0]] and is_sample[at[1]]}
    scale = stated or ("counts" if roles.has_tallies else None)
    if not scale and any(map(_is_non_detect, unread.values())) and _could_be_ct(grid, roles):
        scale = "ct"
    if scale == "ct":
        for place in [at for at, cell in unread.items() if NON_DETECT.fullmatch(cell)]:
            grid.values[place] = np.inf
            del unread[place]
    _refuse_text(grid, unread)
    return scale


def _left_out(grid: Grid, roles: _Roles) -> Iterator[str]:
    annotations = [
        name or grid.columns.place(k)
        for k, name in enumerate(grid.columns.ids)
        if not roles.is_sample[k] and (name or roles.has_words[k])
    ]
    if annotations:
        yield f"Left out as annotation, not samples: {listing(annotations, 12)}."
    if roles.is_summary.any():
        yield f"Left out as tallies, not genes: {listing(grid.rows.kept(roles.is_summary).ids)}."


def _labels(grid: Grid, roles: _Roles) -> dict[str, list[str]]:
    rows, is_sample = grid.rows, roles.is_sample
    return {
        rows.ids[row] or rows.place(row): [*compress(grid.row_as_text(row), is_sample)]
        for row in np.flatnonzero(roles.is_label).tolist()
    }


def _is_non_detect(cell: str) -> bool:
    """Infinity alone is no sign of Ct: it is as likely the log of 0, with the sign lost."""
    return NON_DETECT.fullmatch(cell) is not None and "inf" not in cell.lower()


def _is_annotation(name: str) -> bool:
    return bool(_ANNOTATION.fullmatch(name) or _SUMMARY.fullmatch(name))


def _could_be_ct(grid: Grid, roles: _Roles) -> bool:
    genes, samples = np.flatnonzero(roles.is_gene)[:1000], np.flatnonzero(roles.is_sample)
    values = grid.values[np.ix_(genes, samples)]
    values = values[~np.isnan(values)]
    return values.size > 0 and bool(np.mean((values > 5) & (values <= 50)) > 0.9)


def _find_samples(
    grid: Grid, n_words: Counter[int], is_number: Bools, listed: Collection[str]
) -> Bools:
    n_numbers = is_number.sum(0, dtype=np.int32).tolist()
    return np.array(
        [
            (bool(name) and caseless(name) in listed)
            or not (n_words[k] > numbers or _is_annotation(name) or not (name or numbers))
            for k, (name, numbers) in enumerate(zip(grid.columns.ids, n_numbers, strict=True))
        ],
        bool,
    )


def _check_samples(grid: Grid, samples: Side, are_counts: bool) -> None:
    value = r"\d+" if are_counts and re.search(r"\d", grid.corner) else r"-?\d+[.,]\d{3,}"
    if sum(bool(re.fullmatch(value, name)) for name in samples.ids) > len(samples.ids) / 2:
        raise InputError(
            f"{grid.source} has values ({listing(samples.ids, 3)}) where the sample ids should "
            "be. Add the ids."
        )
    check_sample_ids(samples, grid.source)
    check_size(grid.source, len(samples.ids), MAX_SAMPLES, "samples")


def _refuse_text(grid: Grid, unread: TextCells) -> None:
    if not unread:
        return
    row, column = min(unread)
    cell, others = unread[row, column], len(unread) - 1
    place = ", ".join(sorted([grid.rows.place(row), grid.columns.place(column)], reverse=True))
    problem = f"{cell!r} is not a number"
    if re.fullmatch(r"(?i)[+-]?(inf(inity)?|[\d.]+e\+?\d+)", cell):
        problem = f"{cell!r} is infinite or too large, as after taking the log of 0"
    if others:
        problem += f"; {count(others, 'more cell')} cannot be read either"
    hint = " If these are Ct values, add --scale ct." if _is_non_detect(cell) else ""
    raise InputError(
        f"{grid.source}, {place} (gene {grid.rows.ids[row]!r}, sample "
        f"{grid.columns.ids[column]!r}): {problem}. Put a number there, or NA if the value is "
        f"missing.{hint}"
    )


def find_genes(grid: Grid, sheet: SheetTable | None, known_genes: Collection[str]) -> GenesIn:
    """By the ids that are known, else by the name above the ids, else by size."""
    rows, columns = grid.rows.ids, grid.columns.ids
    for_rows, for_columns = 0.0, 0.0
    if known_genes:
        known = set(map(caseless, known_genes))
        for_rows, for_columns = (
            len(known.intersection(map(caseless, ids))) for ids in (rows, columns)
        )
    elif sheet is not None:
        for_rows, for_columns = (sheet.id_column(ids)[0] for ids in (columns, rows))
    if for_rows != for_columns:
        return "rows" if for_rows > for_columns else "columns"
    if _GENE_WORDS.search(grid.corner):
        return "rows"
    if _SAMPLE_WORDS.search(grid.corner):
        return "columns"
    nothing_matches = bool(known_genes or sheet) and not for_rows  # That error is the clearer.
    if max(len(rows), len(columns)) > _MORE_THAN_A_COHORT or nothing_matches:
        return "rows" if len(rows) > len(columns) else "columns"
    raise InputError(
        f"{grid.source}: nothing tells whether its {len(rows):,} rows or its {len(columns):,} "
        "columns are the genes. Add --genes-in rows or --genes-in columns."
    )


def one_row_a_gene(
    grid: Grid, is_gene: Bools, is_sample: Bools, notes: list[str]
) -> tuple[Floats, list[str]]:
    """Values (n_genes, n_samples) and ids. Rows that share an id are averaged."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row in np.flatnonzero(is_gene).tolist():
        rows_of[grid.rows.ids[row]].append(row)
    if nameless := rows_of.pop("", None):
        notes.append(f"Left out for want of a gene id: {listing(map(grid.rows.place, nameless))}.")
    if not rows_of:
        raise InputError(
            f"{grid.source} has no gene ids. Put them in its first {grid.columns.kind}."
        )
    if dates := _dates(list(rows_of)):
        notes.append(
            "These gene ids look like symbols that a spreadsheet turned into dates: "
            f"{listing(dates)}."
        )
    for gene in dates:  # MARC1 and MARCH1 both become 1-Mar, so they are kept apart.
        if len(rows_of[gene]) > 1:
            rows_of |= {f"{gene} ({grid.rows.place(row)})": [row] for row in rows_of.pop(gene)}
    repeated = {gene: rows for gene, rows in rows_of.items() if len(rows) > 1}
    for rows in repeated.values():
        grid.values[rows[0]] = mean_of_rows(grid.values[rows])
    if repeated:
        notes.append(
            f"Averaged the repeats of {count(len(repeated), 'gene id')}: {listing(repeated)}."
        )
    gene_at = {rows[0]: gene for gene, rows in rows_of.items()}
    firsts = sorted(gene_at)
    return _packed(grid.values, firsts, is_sample), [gene_at[row] for row in firsts]


def _dates(ids: list[str]) -> list[str]:
    are_symbols = sum(map(str.isdecimal, ids)) < len(ids) / 2
    return [
        gene
        for gene in ids
        if _DATE.fullmatch(gene) or (are_symbols and _DAY_NUMBER.fullmatch(gene))
    ]


def _packed(values: Floats, rows: list[int], is_kept: Bools) -> Floats:
    """These rows, ascending, and these columns, moved up within the same memory if possible."""
    shape = len(rows), int(is_kept.sum())
    if values.flags.c_contiguous and shape == values.shape:
        return values
    owner = values.base if isinstance(values.base, np.ndarray) else values
    if values.strides[1] == values.itemsize and values.strides[0] >= values[0].nbytes:
        packed = owner.ravel("K")[: shape[0] * shape[1]].reshape(shape)
    else:
        packed = np.empty(shape)
    step = _VALUES_AT_ONCE // values.shape[1] + 1
    for first in range(0, len(rows), step):
        packed[first : first + step] = values[rows[first : first + step]].compress(is_kept, axis=1)
    return packed


def mean_of_rows(rows: Floats) -> Floats:
    """Over the values that are there. Sorting first makes the order of the rows immaterial."""
    ordered = np.sort(rows, axis=0)
    is_finite = np.isfinite(ordered)
    n_finite = is_finite.sum(0)
    # With no finite value, the first is a non-detect if any is, and else NaN.
    return np.divide(
        ordered.sum(0, where=is_finite), n_finite, out=ordered[0].copy(), where=n_finite > 0
    )
