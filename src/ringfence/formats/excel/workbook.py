"""A workbook's sheets as rows of text, with each merged cell filling its range.

openpyxl is slow, but it streams, and the faster readers give no number formats.
"""

import array
import contextlib
import re
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from ringfence.errors import InputError
from ringfence.formats.excel.cell_text import cell_text
from ringfence.formats.unpack import check_sizes

MOST_ROWS = 2**20
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_ITEM, _TEXT, _RUN = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "t", "r"))
FAULTS = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, EOFError, OSError)

Range = tuple[int, int, int, int]  # Left, top, right and bottom, from 1.


class Row(NamedTuple):
    """`typed` has a merged cell's text once, and `filled` has it all over its range."""

    typed: list[str]
    filled: list[str]


@contextlib.contextmanager
def open_sheets(file: IO[bytes]) -> Iterator[list[Any]]:
    with tempfile.SpooledTemporaryFile(2**25) as spool:
        with _damage_named(), warnings.catch_warnings(action="ignore"):  # They are about styles.
            reader = _Reader(file, spool)
            check_sizes(reader.archive.infolist())
            reader.read()
        yield reader.wb.worksheets


def sheet_rows(sheet: Any, merged: Iterable[Range] = ()) -> Iterator[Row]:
    with _damage_named():
        waiting = sorted(merged, key=lambda r: -r[1])
        current: list[tuple[int, int, int, str]] = []
        for number, cells in enumerate(_typed_rows(sheet), 1):
            while waiting and waiting[-1][1] <= number:
                left, _, right, bottom = waiting.pop()
                current.append((left, right, bottom, cells[left - 1] if left <= len(cells) else ""))
            current = current and [span for span in current if span[2] >= number and span[3]]
            yield Row(cells, _spread(cells, current) if current else cells)


def number_formats(sheet: Any) -> list[str]:
    """By the number of a cell's style."""
    styles = range(len(sheet.parent._cell_styles))
    return [ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format for style in styles]


def cell_parser(sheet: Any, source: IO[bytes] | None) -> WorkSheetParser:
    book = sheet.parent
    return WorkSheetParser(
        source,
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )


def _typed_rows(sheet: Any) -> Iterator[list[str]]:
    """From the parser itself. `iter_rows` makes an object of each cell, and stops at the size that
    the sheet declares, which some programs get wrong.
    """
    formats, last = number_formats(sheet), 0
    with sheet._get_source() as source:
        for number, row in cell_parser(sheet, source).parse():
            if number - last > MOST_ROWS:
                raise ValueError(f"row {last:,} is followed by row {number:,}")
            for _ in range(last + 1, number):
                yield []
            cells: list[str] = []
            for cell in row:
                if text := cell_text(cell["value"], formats[cell["style_id"] or 0]):
                    if (gap := cell["column"] - len(cells)) == 1:
                        cells.append(text)
                    else:
                        cells += [""] * gap
                        cells[cell["column"] - 1] = text
            last = number
            yield cells


def _spread(cells: list[str], spans: list[tuple[int, int, int, str]]) -> list[str]:
    cells = cells + [""] * (max(span[1] for span in spans) - len(cells))
    for left, right, _, text in spans:
        cells[left - 1 : right] = [text] * (right - left + 1)
    return cells


def merged_ranges(sheet: Any) -> set[Range]:
    """They follow the rows in the file, and openpyxl gives them only with every cell in memory."""
    found, tail = set(), b""
    with _damage_named(), sheet._get_source() as source:
        while chunk := source.read(2**20):
            found.update(_MERGE.findall(tail + chunk))
            tail = chunk[-100:]
        return {range_boundaries(text.decode()) for text in found}


class _Sheet(ReadOnlyWorksheet):
    def _get_size(self) -> None:
        """openpyxl would parse all of a sheet that declares no size, and we need none."""


class _Reader(ExcelReader):
    """openpyxl's own table of shared text is all in memory, and garbles escaped underscores."""

    def __init__(self, file: IO[bytes], spool: IO[bytes]) -> None:
        super().__init__(file, read_only=True, data_only=True, keep_links=False)
        self.shared_strings = _Strings(spool)

    def read_worksheets(self) -> None:
        for sheet, link in self.parser.find_sheets():
            if link.target not in self.valid_files:
                continue
            if "chartsheet" in link.Type:
                self.read_chartsheet(sheet, link)
            else:
                self.wb._sheets.append(
                    _Sheet(self.wb, sheet.name, link.target, self.shared_strings)
                )

    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == _ITEM:
                    runs = [node, *node.findall(_RUN)]
                    self.shared_strings.append("".join(run.findtext(_TEXT, "") for run in runs))
                    node.clear()


class _Strings:
    """A list of texts that moves to disk if it grows large."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._ends = array.array("q", [0])

    def append(self, text: str) -> None:
        self._ends.append(self._ends[-1] + self._spool.write(text.encode()))

    def size_of(self, numbers: Iterable[int]) -> int:
        return sum(self._ends[at + 1] - self._ends[at] for at in numbers)

    def __getitem__(self, at: int) -> str:
        self._spool.seek(self._ends[at])
        return self._spool.read(self._ends[at + 1] - self._ends[at]).decode()


@contextlib.contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        raise InputError(f"not a readable .xlsx workbook ({error}). Save it again") from error
