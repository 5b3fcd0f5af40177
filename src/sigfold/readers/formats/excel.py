"""Workbooks (xlsx, xls, ods). A worksheet becomes lines of text, for the other readers."""

import csv
import io
import re
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

from sigfold.errors import InputError
from sigfold.readers.cells import caseless, to_text
from sigfold.readers.limits import MAX_WHOLE_BYTES, MAX_WORKSHEET_CELLS, check_size
from sigfold.readers.signs import ZIP
from sigfold.readers.text import Text, read_bytes
from sigfold.wording import listing, suggestion

_ABOUT_SAMPLES = re.compile(r"(?i)sample|pheno|meta|clinic|design|patient")
_ABOUT_THE_FILE = re.compile(r"(?i)read.?me|notes?$|info|legend|contents|cover")


class Workbook:
    def __init__(self, path: Path) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

        self._path, self._errors = path, (CalamineError, zipfile.BadZipFile, zlib.error, EOFError)
        self._texts: dict[str, Text] = {}
        content = read_bytes(path)
        try:
            if content.startswith(ZIP):
                self._check_size(zipfile.ZipFile(io.BytesIO(content)))
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        except self._errors as error:
            raise self._unreadable(error) from error
        sheets = self._book.sheets_metadata
        self.names = [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]

    def named(self, wanted: str) -> Text:
        name = next((name for name in self.names if caseless(name) == caseless(wanted)), None)
        if name is None:
            raise InputError(
                f"{self._path} has no sheet called {wanted!r}. {suggestion(wanted, self.names)}"
            )
        if name not in self._texts:
            self._texts[name] = self._read(name)
        return self._texts[name]

    def first_table(self, about_samples: bool = False) -> Text:
        """Going by the sheets' names, so that one workbook can hold values and samples."""

        def demerit(name: str) -> tuple[bool, bool]:
            is_other_kind = bool(_ABOUT_SAMPLES.search(name)) != about_samples
            return bool(_ABOUT_THE_FILE.match(name)), is_other_kind

        for text in map(self.named, sorted(self.names, key=demerit)):
            if sum("\t" in line.strip() for line in text.head) > 1:
                return text
        raise InputError(
            f"{self._path} has no sheet with a table. Check that it is the right file."
        )

    def notes(self, used: list[Text], option: str) -> list[str]:
        read = [name for name, text in self._texts.items() if text in used]
        others = [repr(name) for name in self.names if name not in read]
        note = (
            f"{self._path.name}: read sheet {listing(map(repr, read))}, and passed over "
            f"{listing(others, 12)}. {option} names another."
        )
        return [note] if others else []

    def _read(self, name: str) -> Text:
        source = f"{self._path}, sheet {name!r}"
        try:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
            check_size(source, sheet.total_height * sheet.total_width, MAX_WORKSHEET_CELLS, "cells")
            rows = sheet.to_python(skip_empty_area=False)
        except self._errors as error:
            raise self._unreadable(error) from error
        buffer = io.StringIO()
        csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(
            map(_as_text, row) for row in rows
        )
        buffer.seek(0)
        lines = buffer.readlines()
        return Text(source, lambda: iter(lines), len(lines), delimiter="\t")

    def _check_size(self, archive: zipfile.ZipFile) -> None:
        """Before the library unpacks a sheet and makes it dense."""
        source, members = str(self._path), archive.infolist()
        check_size(source, sum(member.file_size for member in members), MAX_WHOLE_BYTES, "bytes")
        for member in members:
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as file:
                    extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
                if extent:
                    width = sum((code - 64) * 26**k for k, code in enumerate(extent[1][::-1]))
                    check_size(source, width * int(extent[2]), MAX_WORKSHEET_CELLS, "cells")

    def _unreadable(self, error: Exception) -> InputError:
        return InputError(
            f"{self._path} is not a text file, nor a workbook that can be opened ({error}). It may "
            "be truncated or have a password. Copy it again, or unpack it if it is an archive."
        )


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return to_text(cell)
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return " ".join(str(cell).splitlines())  # So that lines are numbered as the rows are.
