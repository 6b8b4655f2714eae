"""Reading points from an Excel workbook. Cells become text, as in a CSV file saved from it."""

import contextlib
import datetime
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import IO, NamedTuple
from xml.parsers import expat

import pyarrow as pa
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from ringfence.cells.names import find_column, listing
from ringfence.coordinates.resolve import Batch, ReadOptions, lay_out
from ringfence.errors import InputError, Option
from ringfence.formats.header_row import (
    MAX_TITLE_ROWS,
    likeliest_start,
    numbered,
    title_notes,
    with_numbered_axes,
)
from ringfence.formats.input_file import InputFile, refusing
from ringfence.formats.source import LazyBatch, Source, without_blank_rows

Range = tuple[int, int, int, int]  # Left, top, right and bottom, from 1.

_MOST_ROWS = 2**20
_TOP_ROWS = 2 * MAX_TITLE_ROWS
_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 2**22

_ITEM, _TEXT, _RUN = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "t", "r"))
_ROW, _CELL, _MERGE = (f"{SHEET_MAIN_NS} {tag}" for tag in ("row", "c", "mergeCell"))
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml/main"  # A namespace that openpyxl does not know.
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, EOFError, OSError)

# For text's escapes, and for number formats.
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<|>|=)(\d+)\]")
_MARKS = set("-() +:")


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
    """A workbook that is open for reading. `titles` are those of its sheets of cells.

    openpyxl is slow, but it streams, and the faster readers give no number formats.
    """

    def __init__(self, file: IO[bytes]) -> None:
        with _damage_named(), warnings.catch_warnings(action="ignore"):  # They are about styles.
            super().__init__(file, read_only=True, data_only=True, keep_links=False)
            self.read()
            self._parts = {sheet.name: link.target for sheet, link in self.parser.find_sheets()}
            if _STRICT in self.archive.read(self.parser.workbook_part_name):
                raise InputError("it is a Strict Open XML workbook. Save it as plain .xlsx or CSV")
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
        """They follow the rows, and openpyxl gives them only with every cell in memory.

        This pass also refuses rows and cells that are out of order, which openpyxl would drop.
        """
        ranges: set[Range] = set()
        row, column = 0.0, 0

        def enter(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column
            before, place = (row, column), attributes.get("r")
            if tag == _CELL:
                column = coordinate_to_tuple(place)[1] if place else column + 1
            elif tag == _ROW:
                row, column = float(place) if place else row + 1, 0
            elif tag == _MERGE:
                ranges.add(range_boundaries(attributes["ref"]))
            if tag in (_CELL, _ROW) and (row, column) <= before:
                raise ValueError(f"its rows or cells are out of order at row {row:.0f}")

        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = enter
        with _damage_named(), self.archive.open(self._parts[title]) as source:
            parser.ParseFile(source)
        return {cells for cells in ranges if None not in cells}  # A:A is no range of cells.


def _spread(cells: list[str], merged: list[_MergedCell]) -> list[str]:
    cells = cells + [""] * (max(cell.right for cell in merged) - len(cells))
    for left, right, _, text in merged:
        cells[left - 1 : right] = [text] * (right - left + 1)
    return cells


def _damage_named() -> contextlib.AbstractContextManager[None]:
    faults = (*_DAMAGE, expat.ExpatError)
    return refusing(faults, "it is not a readable .xlsx workbook, and must be saved again")


def open_rows(file: InputFile, options: ReadOptions) -> Source:
    book = Workbook(file.stack.enter_context(file.on_disk().open("rb")))
    title = _choose_sheet(book, options)
    rows = file.stack.enter_context(contextlib.closing(book.rows(title, book.merged_ranges(title))))
    top = _top(rows)
    start, names = _header(top, options)
    if options.no_header and options.columns.x is None and len(names) in (2, 3):
        options = with_numbered_axes(options)
    layout = lay_out(_table(top[start:], names, start + 1), options)

    def load(table: pa.Table) -> Batch:
        return without_blank_rows(layout.batch(table))

    def pieces(count: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        body, number = itertools.chain(top[start:], rows), start + 1
        while some := _take(body, min(count, _BATCH_ROWS), len(names)):
            yield LazyBatch(partial(load, _table(some, names, number)))
            number += len(some)

    above = start if options.no_header else start - 1
    return Source(layout, pieces, title_notes(above, "row", options))


def _choose_sheet(book: Workbook, options: ReadOptions) -> str:
    titles = book.titles
    if options.layer is not None:
        return titles[find_column(titles, options.layer, what="sheet")]
    if not titles:
        raise InputError("the workbook has no sheet of cells")
    if len(titles) == 1:
        return titles[0]
    tops = {title: [row.typed for row in _top(book.rows(title))] for title in titles}
    fitting = [title for title in titles if any(map(options.columns.fits, tops[title]))]
    if len(fitting) > 1:
        option = Option("layer" if options.cells_only else "points_layer")
        raise InputError(f"several sheets hold points: {listing(fitting)}. Pick one with ", option)
    tables = [title for title in titles if any(len(row) > 1 for row in tops[title])]
    return (fitting or tables or titles)[0]


def _top(rows: Iterator[Row]) -> list[Row]:
    return list(itertools.islice(rows, _TOP_ROWS)) or [Row([], [])]


def _header(top: list[Row], options: ReadOptions) -> tuple[int, list[str]]:
    """Where the table's own rows start, and the names of its columns."""
    width = max(len(row.typed) for row in top)
    padded = [row.typed + [""] * (width - len(row.typed)) for row in top]
    if options.no_header:
        return likeliest_start(padded, options), numbered(width)
    header = next((at for at, row in enumerate(top) if options.columns.fits(row.typed)), None)
    header = likeliest_start(padded, options) if header is None else header
    width = max(len(row.typed) for row in top[header:])
    names = _once(top[header])
    return header + 1, (names + [""] * width)[: max(width, len(names))]


def _once(row: Row) -> list[str]:
    """A name that is merged across columns stays with the first. One from above is taken."""
    return [
        "" if at and name == row.filled[at - 1] and name not in row.typed[at : at + 1] else name
        for at, name in enumerate(row.filled)
    ]


def _take(rows: Iterator[Row], count: int, width: int) -> list[Row]:
    taken, size = [], 0
    for row in itertools.islice(rows, count):
        taken.append(row)
        size += sum(map(len, row.filled[:width])) + 8 * max(width, len(row.filled))
        if size > _BATCH_CHARACTERS:
            break
    return taken


def _table(rows: list[Row], names: list[str], first_number: int) -> pa.Table:
    for number, row in enumerate(rows, first_number):
        if len(row.typed) > len(names):
            raise InputError(f"row {number} has a cell beyond the header. Give its column a name")
    cells = [row.filled for row in rows]
    columns = [[row[at] if at < len(row) else "" for row in cells] for at in range(len(names))]
    return pa.table([pa.array(column, pa.string()) for column in columns], names=names)


def cell_text(value: object, number_format: str) -> str:
    """A cell's whole value, in the form that its number format gives it."""
    if value is None:
        return ""
    if isinstance(value, str):
        return _unescaped(value) if "_x" in value else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | int):
        is_code = number_format != "General" and value >= 0 and value % 1 == 0
        return (is_code and as_code(int(value), number_format)) or str(value)
    if isinstance(value, datetime.timedelta):
        minutes, rest = divmod(abs(value), datetime.timedelta(minutes=1))
        sign = "-" if value.days < 0 else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{str(rest).rpartition(':')[2]}"
    if isinstance(value, datetime.datetime) and "h" not in number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _unescaped(text: str) -> str:
    """Excel writes a carriage return as _x000D_, and that very text as _x005F_x000D_."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_code(number: int, number_format: str) -> str | None:
    """A postal code, telephone number or the like. None if the format is one for quantities.

    >>> as_code(5011234, "00000\\\\-0000"), as_code(501, "00000"), as_code(501, "#,##0.00")
    ('00501-1234', '00501', None)
    """
    if not number_format.strip("0"):
        return str(number).zfill(len(number_format))
    for section in number_format.split(";"):
        if not (condition := _CONDITION.search(section)) or _holds(number, *condition.groups()):
            return _filled(number, tokens) if (tokens := _code_tokens(section)) else None
    return None


@lru_cache(maxsize=256)
def _code_tokens(section: str) -> list[str]:
    """Places for digits, and literal text after a backslash. Nothing for other formats."""
    tokens = []
    for token in _TOKEN.findall(section):
        if token in ("0", "#"):
            tokens.append(token)
        elif token in _MARKS or token[0] in '"\\':
            tokens.append("\\" + (token[1:] if token[0] == "\\" else token.strip('"')))
        elif token[0] not in "[_*":
            return []
    places = "".join(token[0] for token in tokens).strip("\\")
    # 0 "kg" and # ##0 are quantities. Leading zeros, or a dash among the digits, make a code.
    is_parted = "\\" in places and any("-" in token for token in tokens)
    return tokens if is_parted or places.startswith("00") else []


def _holds(number: int, relation: str, bound: str) -> bool:
    return ("<" if number < int(bound) else ">" if number > int(bound) else "=") in relation


def _filled(number: int, tokens: list[str]) -> str:
    places = [at for at, token in enumerate(tokens) if token[0] != "\\"]
    shown, digits = [token[1:] for token in tokens], str(number)
    for at in reversed(places):
        taken = len(digits) if at == places[0] else 1
        shown[at], digits = digits[-taken:] or tokens[at].strip("#"), digits[:-taken]
    return "".join(shown)
