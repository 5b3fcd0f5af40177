"""CLS: a class, or some numbers, for each sample of a matrix, in its order."""

import re

from sigfold.errors import InputError
from sigfold.readers.request import SheetTable
from sigfold.readers.text import Text
from sigfold.wording import listing


def read(text: Text) -> SheetTable:
    first, *lines = filter(None, map(str.strip, text.lines()))
    columns = _profiles(lines) if first.startswith("#") else _classes(first, lines, text.source)
    if len(lengths := {len(cells) for cells in columns.values()}) != 1:
        raise InputError(f"{text.source} needs one value a sample under each name. Mend it.")
    note = f"{text.name} has no sample ids, so its labels follow the order of the matrix."
    numbers = [*range(1, lengths.pop() + 1)]
    return SheetTable(text.source, [*columns], [*columns.values()], numbers, [note], True)


def _profiles(lines: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    cells: list[str] = []
    for line in lines:
        if line.startswith("#"):
            cells = columns[line[1:].strip()] = []
        else:
            cells += line.split()
    return columns


def _classes(sizes: str, lines: list[str], source: str) -> dict[str, list[str]]:
    n_samples, n_classes = map(int, re.findall(r"[0-9]+", sizes)[:2])
    names, labels = lines[0][1:].split(), " ".join(lines[1:]).split()
    used = list(dict.fromkeys(labels))
    if len(labels) != n_samples or len(names) != n_classes or len(used) > n_classes:
        raise InputError(
            f"{source}, line 1 announces {n_samples} samples in {n_classes} classes, but there are "
            f"{len(labels)} labels of {len(used)} kinds, and {len(names)} names. The file may be "
            "truncated; copy it again, or mend that line."
        )
    if set(used) <= set(names):
        return {"class": labels}
    # GenePattern numbers the names from 0, whereas GSEA takes them in order of appearance.
    if all(map(str.isdecimal, used)) and used != sorted(used, key=int):
        raise InputError(
            f"{source}: its labels first appear as {listing(used)}, so programs disagree on which "
            f"of {listing(names)} each stands for. Write the names themselves on line 3."
        )
    if len(used) < n_classes:
        raise InputError(
            f"{source} names {n_classes} classes but uses {len(used)} labels. Write the names "
            "themselves on line 3."
        )
    name_of = dict(zip(used, names, strict=True))
    return {"class": [name_of[label] for label in labels]}
