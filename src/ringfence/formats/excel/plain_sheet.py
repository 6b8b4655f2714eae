"""Reading a sheet in bulk, as long as its XML has the form that spreadsheet programs write.

Numbers and plain text never become Python objects. Each other distinct cell, such as a date, goes
to openpyxl. Anything unexpected ends this reading, and leaves the rest to `sheet_rows`.
"""

import itertools
import re
from collections.abc import Generator, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl.utils.cell import column_index_from_string
from openpyxl.xml.constants import SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring

from ringfence.cells.json_text import float_text
from ringfence.cells.row_sizes import MOST_BATCH_BYTES
from ringfence.core.arrays import BoolArray, IntArray
from ringfence.formats.excel.cell_text import cell_text
from ringfence.formats.excel.workbook import FAULTS, MOST_ROWS, cell_parser, number_formats

_CHUNK_BYTES = 2**21
_START = re.compile(
    rb'(?:<\?xml version="1.0"(?: encoding="(?i:utf-8)")?(?: standalone="\w+")? ?\?>)?'
    rb"(?:[^<]|<[^!?])*?<sheetData>"
)
_FORMULA = r"<f( [^<>]*)?/>|<f( [^<>]*)?>[^<]*</f>"
_TAG = re.compile(r'(?: s="(\d+)")?(?: t="(\w+)")?')
_INTEGER = r"^<v>(0|-?[1-9]\d{0,17})</v></c>$"
_FRACTION = r"^<v>-?\d{1,20}\.\d+([eE][+-]?\d\d?)?</v></c>$"
_INLINE = r"^<is><t>[^<>&\x00-\x1f]*</t></is></c>$"


class _Cells(NamedTuple):
    """Cells that hold something, in reading order. `codes` are positions in `texts`."""

    rows: IntArray
    columns: IntArray
    codes: IntArray
    texts: pa.Array


def plain_tables(
    sheet: Any, names: list[str], after: int, most_rows: int
) -> Generator[pa.Table, None, int | None]:
    """The rows below row `after`. Returns the last one that it dealt with, or None if all."""
    last = 0
    try:
        with sheet._get_source() as source:
            for chunk in _chunks(source):
                cells, reached = _parse(sheet, chunk, last)
                wanted = cells.rows > after
                cells = _Cells(
                    cells.rows[wanted], cells.columns[wanted], cells.codes[wanted], cells.texts
                )
                _expect((cells.columns < len(names)).all())
                yield from _tables(cells, names, most_rows)
                last = reached
    except FAULTS:  # The other reader meets it too, if it is a fault, and has the words for it.
        return max(last, after)
    return None


def _expect(condition: object) -> None:
    if not condition:
        raise ValueError("the sheet is not plain")


def _chunks(source: IO[bytes]) -> Iterator[bytes]:
    """The XML of whole rows."""
    data = source.read(_CHUNK_BYTES)
    start = _START.match(data, 0, 2**16)
    _expect(start)
    data = data[start.end() if start else 0 :]
    while (end := data.find(b"</sheetData>")) < 0:
        rows, mark, rest = data.rpartition(b"</row>")
        more = source.read(_CHUNK_BYTES)
        _expect(mark and more)
        yield rows + mark
        data = rest + more
    if end:
        yield data[:end]


def _parse(sheet: Any, chunk: bytes, last: int) -> tuple[_Cells, int]:
    """The cells of rows that follow row `last`, and the number of the last of them."""
    _expect(chunk.startswith(b'<row r="') and b"<!" not in chunk and b"<?" not in chunk)
    xml = pa.array([chunk.replace(b"</row>", b"")], pa.binary()).cast(pa.string())
    xml = pc.replace_substring_regex(xml, _FORMULA, "") if b"<f" in chunk else xml
    rows = pc.split_pattern(pc.split_pattern(xml, '<row r="').flatten()[1:], '<c r="')
    heads, cells = pc.list_element(rows, 0), pc.list_slice(rows, 1)
    _expect(_matches(heads, r'^\d{1,7}"[^<>]*>$').all())
    numbers = _parted(heads, '"')[0].cast(pa.int64()).to_numpy()
    _expect((np.diff(numbers, prepend=last) > 0).all() and numbers[-1] <= MOST_ROWS)
    references, rests = _parted(cells.flatten(), '"')
    letters = pc.ascii_rtrim(references, "0123456789").dictionary_encode()
    known = np.array(list(map(column_index_from_string, letters.dictionary.to_pylist())), np.int64)
    row, column = numbers[pc.list_parent_indices(cells).to_numpy()], known[letters.indices] - 1
    _expect((np.diff(row * 2**15 + column) > 0).all())
    codes, texts = _texts(sheet, rests)
    filled = pc.binary_length(texts).to_numpy()[codes] > 0
    return _Cells(row[filled], column[filled], codes[filled], texts), int(numbers[-1])


def _texts(sheet: Any, cells: pa.Array) -> tuple[IntArray, pa.Array]:
    """What cells show, given their XML after the reference: positions in an array of texts."""
    formats, dates = number_formats(sheet), sheet.parent._date_formats
    tags, bodies = _parted(cells, ">")
    tags = tags.dictionary_encode()
    parsed = [_TAG.fullmatch(tag) for tag in tags.dictionary.to_pylist()]
    kinds = np.array([(tag[2] or "n") if tag else "" for tag in parsed], str)
    styles = [int(tag[1] or 0) if tag else 0 for tag in parsed]
    is_general = np.array([formats[style] == "General" for style in styles], bool)[tags.indices]
    is_date = np.array([style in dates for style in styles], bool)
    is_number = ((kinds == "n") & ~is_date)[tags.indices]
    is_integer = _matches(bodies, _INTEGER)
    codes = np.full(len(cells), -1)
    texts: list[pa.Array] = []

    def settle(chosen: BoolArray | IntArray, shown: pa.Array, order: Any = None) -> None:
        codes[chosen] = sum(map(len, texts)) + (np.arange(len(shown)) if order is None else order)
        texts.append(shown.cast(pa.string()))

    def inner(chosen: BoolArray, start: str = "<v>", end: str = "</v></c>") -> pa.Array:
        raw = pc.binary_slice(bodies.filter(chosen).view(pa.binary()), len(start), -len(end))
        return raw.view(pa.string())

    chosen = is_number & is_general & is_integer
    settle(chosen, inner(chosen))
    chosen = is_number & _matches(bodies, _FRACTION)
    values = inner(chosen).cast(pa.float64()).to_numpy()
    is_quantity = is_general[chosen] | (values % 1 != 0)  # A whole number may be shown as a code.
    settle(np.flatnonzero(chosen)[is_quantity], float_text(values[is_quantity]))
    chosen = (kinds == "inlineStr")[tags.indices] & _matches(bodies, _INLINE)
    chosen &= ~_matches(bodies, "_x")
    settle(chosen, inner(chosen, "<is><t>", "</t></is></c>"))
    chosen = (kinds == "s")[tags.indices] & is_integer
    shared = inner(chosen).cast(pa.int64()).dictionary_encode()
    settle(chosen, _shared(sheet, shared.dictionary.to_pylist()), shared.indices.to_numpy())
    others = cells.filter(chosen := codes < 0).dictionary_encode()
    settle(chosen, _one_by_one(sheet, others.dictionary, formats), others.indices.to_numpy())
    return codes, pa.concat_arrays(texts)


def _shared(sheet: Any, numbers: list[int]) -> pa.Array:
    strings = sheet._shared_strings
    _expect(min(numbers, default=0) >= 0 and strings.size_of(numbers) <= MOST_BATCH_BYTES)
    return pa.array([cell_text(strings[number], "General") for number in numbers], pa.string())


def _one_by_one(sheet: Any, cells: pa.Array, formats: list[str]) -> pa.Array:
    xml = "".join(f"<c{cell}" for cell in cells.to_pylist())
    elements = fromstring(f'<row xmlns="{SHEET_MAIN_NS}">{xml}</row>')
    _expect(len(elements) == len(cells) and 't="s"><v>' not in xml)
    parsed = map(cell_parser(sheet, None).parse_cell, elements)
    shown = [cell_text(cell["value"], formats[cell["style_id"] or 0]) for cell in parsed]
    return pa.array(shown, pa.string())


def _tables(cells: _Cells, names: list[str], most_rows: int) -> Iterator[pa.Table]:
    if not len(cells.rows):
        return
    rows = np.cumsum(np.diff(cells.rows, prepend=cells.rows[0]) > 0)
    sizes = np.bincount(rows, pc.binary_length(cells.texts).to_numpy()[cells.codes])
    # Many cells may share one long text, and a sheet may be wide and nearly empty.
    shares = np.cumsum(np.maximum(sizes + 8 * len(names), 2**22 / most_rows)) // 2**22
    starts = [*np.flatnonzero(np.diff(shares, prepend=-1)).tolist(), len(sizes)]
    texts = pa.concat_arrays([cells.texts, pa.array([""])])
    for top, bottom in itertools.pairwise(starts):
        own = slice(*np.searchsorted(rows, [top, bottom]))
        grid = np.full((len(names), bottom - top), len(cells.texts))
        grid[cells.columns[own], rows[own] - top] = cells.codes[own]
        yield pa.table([texts.take(column) for column in grid], names=names)


def _parted(cells: pa.Array, mark: str) -> tuple[pa.Array, pa.Array]:
    """What comes before and after the first mark. Arrow raises a ValueError if there is none."""
    parts = pc.split_pattern(cells, mark, max_splits=1)
    return pc.list_element(parts, 0), pc.list_element(parts, 1)


def _matches(cells: pa.Array, pattern: str) -> BoolArray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)
