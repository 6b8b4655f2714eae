"""A block of delimited records as a table of text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.parsers.spans import WINDOW
from ringfence.cells.parsers.split_records import find_cells, gather_columns
from ringfence.cells.text_buffers import scratch
from ringfence.errors import InputError
from ringfence.formats.csv.blocks import Block, Dialect, count_lines, split_records, without_padding

_MOST_MISSING_CELLS = 2**25  # In one block.


def parse_block(block: Block, names: list[str], dialect: Dialect) -> tuple[pa.Table, bool]:
    """The cells, and whether any row was short of some."""
    if block.is_regular and (columns := _regular_columns(block, len(names), dialect)):
        return pa.table(columns, names=names), False
    text = without_padding(block.data.decode(), dialect)
    try:
        return _read(text.encode(), names, dialect), False
    except pa.ArrowInvalid:
        evened, was_short = _evened(block._replace(data=text.encode()), len(names), dialect)
        return _read(evened, names, dialect), was_short


def _regular_columns(block: Block, width: int, dialect: Dialect) -> list[pa.Array] | None:
    """The columns, if no row needs mending. This is several times faster than Arrow's reader."""
    if dialect.spaced or not dialect.delimiter.isascii():
        return None
    data, sizes = np.frombuffer(block.data, np.uint8), np.zeros(width, np.int64)
    spans = scratch(2 * min(block.lines * width, len(data)), np.int32)
    if (rows := find_cells(data, ord(dialect.delimiter), spans, sizes)) <= 0:
        return None
    ends, offsets = np.cumsum(sizes + WINDOW), scratch(width * (rows + 1), np.int32)
    offsets[:: rows + 1] = ends - sizes - WINDOW
    gather_columns(data, spans, rows, offsets, out := scratch(ends[-1]))
    return [
        pa.StringArray.from_buffers(rows, pa.py_buffer(own), pa.py_buffer(out))
        for own in offsets.reshape(width, rows + 1)
    ]


def _read(data: bytes, names: list[str], dialect: Dialect) -> pa.Table:
    import pyarrow.csv

    data = b"\n" + data  # Arrow would take a mark at the start of any block for a byte-order mark.
    numbers = [str(position) for position in range(len(names))]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=numbers, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(numbers, pa.string()), check_utf8=False
        ),
    )
    return table.rename_columns(names)


def _evened(block: Block, width: int, dialect: Dialect) -> tuple[bytes, bool]:
    """The records, with empty cells added to or dropped from their ends. Arrow takes no others."""
    whole = split_records(block.data.decode(), dialect)
    mark = dialect.delimiter
    coded = rf"\x{{{ord(mark):x}}}"
    records = pc.utf8_rtrim(pa.array(whole, pa.string()), "\r\n")
    blank = pc.match_substring_regex(records, rf'^[{coded}" \t\x1a]*$').to_numpy(False)
    widths = _widths(records, mark, coded)
    short = (widths < width) & ~blank
    if short[-1] and not whole[-1].endswith(("\r", "\n")):
        raise _ragged_row(block, whole, len(whole) - 1, widths[-1], width, mark)
    if (long := (widths > width) & ~blank).any():
        trimmed = pc.replace_substring_regex(records, rf'({coded}(""| *))+$', "")
        records = pc.if_else(long, trimmed, records)
        kept = _widths(records, mark, coded)
        for row in np.flatnonzero((kept > width) & ~blank)[:1].tolist():
            raise _ragged_row(block, whole, row, widths[row], width, mark)
        widths = kept
    missing = width - widths[~blank]
    if missing.sum() > _MOST_MISSING_CELLS:
        raise InputError(f"from line {block.first_line}, rows have few of the {width:,} columns")
    ends = pc.binary_repeat(mark, pa.array(missing))
    lines = pc.binary_join_element_wise(records.filter(~blank), ends, "\n", "")
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")
    return joined[0].as_buffer().to_pybytes(), bool(short.any())


def _widths(records: pa.Array, mark: str, coded: str) -> np.ndarray:
    unquoted = pc.replace_substring_regex(records, rf'(^|{coded})"(?:[^"]|"")*"', r"\1")
    return pc.count_substring(unquoted, mark).to_numpy() + 1


def _ragged_row(
    block: Block, records: list[str], row: int, cells: int, width: int, mark: str
) -> InputError:
    line = block.first_line + count_lines("".join(records[:row]))
    fix = (
        f"Put quotes round any cell that holds {mark!r}"
        if cells > width
        else "Complete or remove the line; the file may be cut off"
    )
    shown = re.sub(r"[\r\n]+$", "", records[row][:60])
    return InputError(
        f"line {line} has {cells} cells where the header has {width}: {shown!r}. {fix}"
    )
