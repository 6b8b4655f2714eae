"""A workbook's sheets as rows of text, with each merged cell filling its range.

openpyxl is slow, but it streams, and the faster readers give no number formats.
"""

import contextlib
import re
import warnings
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from typing import IO, NamedTuple

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from ringfence.errors import InputError
from ringfence.formats.excel.cell_text import cell_text

_MOST_ROWS = 2**20
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_ITEM, _TEXT, _RUN = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "t", "r"))
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, EOFError, OSError)

Range = tuple[int, int, int, int]  # Left, top, right and bottom, from 1.


class Row(NamedTuple):
    """`typed` has a merged cell's text once, and `filled` has it all over its range."""

    typed: list[str]
    filled: list[str]


class _MergedCell(NamedTuple):
    left: int
    right: int
    bottom: int
    text: str


class Workbook(ExcelReader):
    """A workbook that is open for reading. `titles` are those of its sheets of cells."""

    def __init__(self, file: IO[bytes]) -> None:
        with _damage_named(), warnings.catch_warnings(action="ignore"):  # They are about styles.
            super().__init__(file, read_only=True, data_only=True, keep_links=False)
            self.read()
            self._parts = {sheet.name: link.target for sheet, link in self.parser.find_sheets()}
        self.titles: list[str] = [sheet.title for sheet in self.wb.worksheets]

    def read_strings(self) -> None:
        """openpyxl's own version half decodes the escapes, so `_x000D_` gets two meanings."""
        if (part := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == _ITEM:
                    runs = [node, *node.findall(_RUN)]
                    self.shared_strings.append("".join(run.findtext(_TEXT, "") for run in runs))
                    node.clear()

    def rows(self, title: str, merged: Iterable[Range] = ()) -> Generator[Row, None, None]:
        """Every row of a sheet from the first, without the empty cells at its end."""
        sheet = self.wb[title]
        sheet.reset_dimensions()  # Some programs declare too few rows.
        below = sorted(merged, key=lambda cells: -cells[1])
        current: list[_MergedCell] = []
        with _damage_named():
            for number, row in enumerate(sheet.iter_rows(), 1):
                if number > _MOST_ROWS:
                    raise ValueError(f"it has more than {_MOST_ROWS:,} rows")
                cells = [cell_text(cell.value, cell.number_format) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                while below and below[-1][1] <= number:
                    left, _, right, bottom = below.pop()
                    if left <= len(cells) and cells[left - 1]:
                        current.append(_MergedCell(left, right, bottom, cells[left - 1]))
                current = [cell for cell in current if cell.bottom >= number]
                yield Row(cells, _spread(cells, current) if current else cells)

    def merged_ranges(self, title: str) -> set[Range]:
        """They follow the rows, and openpyxl gives them only with every cell in memory."""
        found, tail = set(), b""
        with _damage_named(), self.archive.open(self._parts[title]) as source:
            while chunk := source.read(2**20):
                found.update(_MERGE.findall(tail + chunk))
                tail = chunk[-100:]
            return {range_boundaries(text.decode()) for text in found}


def _spread(cells: list[str], merged: list[_MergedCell]) -> list[str]:
    cells = cells + [""] * (max(cell.right for cell in merged) - len(cells))
    for left, right, _, text in merged:
        cells[left - 1 : right] = [text] * (right - left + 1)
    return cells


@contextlib.contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        raise InputError(f"not a readable .xlsx workbook ({error}). Save it again") from error
