"""Which format a file or folder is, by its content."""

import codecs
import re
from dataclasses import replace
from pathlib import Path

from sigfold.errors import InputError
from sigfold.readers.formats import excel, featurecounts, gct, geo, h5ad, htseq, parquet, plain
from sigfold.readers.qpcr import export
from sigfold.readers.request import Request
from sigfold.readers.signs import (
    is_cdf,
    is_cel,
    is_cls,
    is_featurecounts,
    is_featurecounts_summary,
    is_gct,
    is_series,
    is_soft,
    is_workbook,
)
from sigfold.readers.text import Text, first_bytes, open_text
from sigfold.storage.dataset import Dataset
from sigfold.storage.dataset_files import MANIFEST, read_dataset
from sigfold.storage.store import open_store
from sigfold.wording import listing


def read_expression(path: Path, request: Request) -> Dataset:
    if path.is_dir():
        return _read_folder(path, request)
    magic = first_bytes(path)
    if is_cel(magic):
        return _read_arrays([path], [], request)
    if is_cdf(magic):
        raise _no_values(path, "a chip's layout", "Give the CEL files, and this as --cdf")
    if magic[257:262] == b"ustar":
        raise InputError(f"{path} is an archive. Unpack it, and give the folder.")
    if magic.startswith(parquet.MAGIC):
        return parquet.read(path, request)
    if magic.startswith(h5ad.MAGIC):
        return h5ad.read(path, request)
    if not is_workbook(path):
        text = open_text(path)
        dataset = _read_text(text, request, "delimited text")
        if text.ends_abruptly:  # Editors save files so, but a cut within a number looks the same.
            dataset.notes.append(
                f"{path.name} has no last line end. Check that it is not cut short."
            )
        return dataset
    book = excel.Workbook(path)
    texts = _worksheets(book, request)
    if len(texts) > 1:
        dataset = _read_wells(texts, request)
    else:
        dataset = _read_text(texts[0], request, "a workbook")
    return replace(dataset, notes=dataset.notes + book.notes(texts, "--worksheet"))


def _read_text(text: Text, request: Request, form: str) -> Dataset:
    if is_series(text):
        return geo.read_series(text, request)
    if is_soft(text):
        return geo.read_soft(text, request)
    if is_gct(text):
        return gct.read(text, request)
    if is_featurecounts(text):
        return featurecounts.read(text, request)
    if export.has_wells(text):
        return _read_wells([text], request)
    if htseq.is_htseq(text):
        return htseq.read([text], request)
    if is_cls(text):
        raise _no_values(text.source, "a CLS file of classes", "Give the matrix, then this file")
    if is_featurecounts_summary(text):
        raise _no_values(text.source, "featureCounts' summary", "Give the counts file beside it")
    if text.head and all(re.match(r"[^\t]+\thttps?://[^\t]*\t\D", line) for line in text.head):
        raise _no_values(text.source, "a GMT file of gene sets", "Give the expression matrix")
    return plain.read(text, request, form)


def _worksheets(book: excel.Workbook, request: Request) -> list[Text]:
    """The one named, else an instrument's results, else each plate, else the first table."""
    if name := request.options.worksheet:
        return [book.named(name)]
    if "Results" in book.names and export.has_wells(results := book.named("Results")):
        return [results]
    plates = [text for text in map(book.named, book.names) if export.has_wells(text)]
    return plates or [book.first_table()]


def _read_folder(folder: Path, request: Request) -> Dataset:
    if (folder / MANIFEST).exists():
        return _read_stored(folder, request)
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}. Check the path.") from error
    magic = {path: first_bytes(path) for path in paths if path.is_file()}
    if used := [path for path in magic if is_cel(magic[path])]:
        layouts = [path for path in magic if is_cdf(magic[path])]
        dataset, siblings = _read_arrays(used, layouts, request), used + layouts
    else:
        texts = {path: _texts_of(path, magic[path], request) for path in magic}
        plates = {path: [*filter(export.has_wells, texts[path])] for path in texts}
        if used := [path for path in plates if plates[path]]:
            dataset = _read_wells([text for path in used for text in plates[path]], request)
        elif used := [path for path in texts if any(map(htseq.has_one_count_a_row, texts[path]))]:
            dataset = htseq.read([texts[path][0] for path in used], request)
        else:
            raise InputError(
                f"{folder} is not a sigfold dataset: it has no {MANIFEST}. Nor does it hold CEL "
                "files, HTSeq counts or qPCR exports. Name an expression file, or such a folder."
            )
        siblings = used
    others = [path for path in paths if path not in siblings]
    for path in others:
        if path in magic and not magic[path] and path.suffixes[-1:] == used[0].suffixes[-1:]:
            raise InputError(f"{path} is empty. Copy it again, or take it out of the folder.")
    if others:
        dataset.notes.append(f"Passed over in the folder: {listing((p.name for p in others), 12)}.")
    return dataset


def _texts_of(path: Path, magic: bytes, request: Request) -> list[Text]:
    if request.sheet and request.sheet.source == str(path):
        return []
    # Instruments' own files are zips too, so the name counts here.
    if path.suffix.lower() in (".xls", ".xlsx", ".ods") and is_workbook(path):
        return _worksheets(excel.Workbook(path), request)
    # Other files, such as the reads themselves, may be huge, so their first bytes decide.
    is_utf16 = magic.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_binary = magic.startswith(b"%PDF") or (b"\0" in magic and not is_utf16)
    return [] if is_binary else [open_text(path)]


def _read_stored(folder: Path, request: Request) -> Dataset:
    dataset = read_dataset(open_store(folder))
    ours, theirs = dataset.recipe.get("rma"), request.recipe.get("rma")
    if ours and theirs and ours["reference"] != theirs["reference"]:
        raise InputError(
            f"{folder} was normalised by its own RMA, so its values do not compare with the "
            "model's. Give the CEL files themselves."
        )
    return dataset


def _read_arrays(cel_files: list[Path], layouts: list[Path], request: Request) -> Dataset:
    from sigfold.readers.affymetrix import arrays  # Several modules, which few commands need.

    return arrays.read(cel_files, layouts, request)


def _read_wells(plates: list[Text], request: Request) -> Dataset:
    from sigfold.readers.qpcr import replicates  # Likewise.

    return replicates.read(plates, request)


def _no_values(source: object, what: str, remedy: str) -> InputError:
    return InputError(f"{source} is {what}, and holds no expression values. {remedy}.")
