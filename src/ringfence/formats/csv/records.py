"""Cutting CSV text into blocks of whole records, which threads then parse side by side.

A block is accepted only as far as its quotes are well formed. Arrow's reader is not used, since it
reads on through a quote that is never closed, and takes several times as long.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.cells.parsers.spans import CR, LF, WINDOW
from ringfence.cells.parsers.split_records import find_cells, gather_columns, has_regular_quotes
from ringfence.cells.text_buffers import scratch
from ringfence.errors import InputError, InputWarning
from ringfence.formats.csv.tab_quotes import QUOTED, TabQuotes

MAX_RECORD = 16 * 2**20  # Characters: room for a large WKT outline in one cell.
_MOST_MISSING_CELLS = 2**25  # In one block.


class Block(NamedTuple):
    data: bytes  # UTF-8.
    first_line: int
    lines: int = 1
    is_regular: bool = False  # It is whole lines, and `has_regular_quotes`.


class Dialect(NamedTuple):
    delimiter: str  # One character of ASCII.
    spaced: bool = False  # A space follows each delimiter.

    @property
    def padding(self) -> str:
        """A pattern for the spaces that may stand round a quoted cell."""
        return "" if self.delimiter == " " else " *+"


def whole_records(
    texts: Iterable[bytes], dialect: Dialect, line: int, width: int, notes: list[InputWarning]
) -> Iterator[Block]:
    """Regroup pieces of UTF-8 so that each ends where a record of `width` cells does."""
    rest, pieces, tab_quotes = "", iter(texts), TabQuotes(width - 1, notes)

    def standardised(text: str, *, is_all: bool) -> tuple[str, int]:
        if dialect.delimiter != "\t":
            return text, len(text)
        return tab_quotes.standardised(text, line, is_all=is_all)

    while piece := _at_least(min(len(rest), MAX_RECORD - len(rest)) + 1, pieces):
        unread = rest.encode() + piece
        stop = unread.rfind(b"\n") + 1
        stop = unread.rfind(b"\r", stop, len(unread) - 1) + 1 or stop
        data, rest = unread[:stop], unread[stop:].decode()
        if not (is_regular := _is_regular(data, dialect)):
            text, settled = standardised(unread.decode(), is_all=False)
            if len(text) - settled > MAX_RECORD:  # A quote that stays open for so long is bare.
                last = text.rfind("\n") + 1
                whole, settled = standardised(text[:last], is_all=True)
                text = whole + text[last:]
            stop = _whole_part(text, settled, dialect, line)
            data, rest = text[:stop].encode(), text[stop:]
        lines = _occurrences(data, LF) or _occurrences(data, CR)
        if len(rest) > MAX_RECORD:
            raise InputError(
                f"line {line + lines} starts a record of more than "
                f"{MAX_RECORD:,} characters, which is the limit. Is a closing quote missing?"
            )
        if data:
            yield Block(data, line, lines, is_regular)
            line += lines
    if rest:
        rest, _ = standardised(rest, is_all=True)
        if (stop := _whole_part(rest + "\n", len(rest) + 1, dialect, line)) < len(rest):
            raise _bad_quote(line + count_lines(rest, stop))
        yield Block(rest.encode(), line, rest.count("\n") + 1)


def without_padding(text: str, dialect: Dialect) -> str:
    """Drop the spaces that are part of no cell: round quotes, and after a spaced delimiter."""
    if not (dialect.spaced or ('"' in text and (' "' in text or '" ' in text))):
        return text
    cell_start = rf"(?<![^{re.escape(dialect.delimiter)}\r\n])"
    bare = "| ++" if dialect.spaced else ""
    pad = dialect.padding
    return re.sub(rf"{cell_start}(?:{pad}({QUOTED}){pad}{bare})", r"\1", text)


def count_lines(text: str, stop: int | None = None) -> int:
    return text.count("\n", 0, stop) or text.count("\r", 0, stop)


def _occurrences(data: bytes, byte: int) -> int:
    """NumPy counts several times faster than `bytes` does, and lets other threads run."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte)) if byte in data else 0


def _at_least(size: int, pieces: Iterator[bytes]) -> bytes:
    """More text. Doubling a long record before looking at it again keeps the time linear."""
    taken = []
    while size > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        size -= len(piece)
    return b"".join(taken)


def _is_regular(lines: bytes, dialect: Dialect) -> bool:
    """Whether these lines are whole records, with no spaces round quotes. Most text is so."""
    data = np.frombuffer(lines, np.uint8)
    return b'"' not in lines or has_regular_quotes(data, ord(dialect.delimiter))


def _whole_part(text: str, stop: int, dialect: Dialect, line: int) -> int:
    """How much of the text before `stop` is whole records."""
    stop -= stop == len(text) and text.endswith("\r")  # That may be the first half of a line end.
    delimiter, pad = re.escape(dialect.delimiter), dialect.padding
    cell = rf'(?:{pad}{QUOTED}{pad}|(?!{pad}")[^{delimiter}\r\n]*+)'
    cells = rf"(?:{cell}{delimiter})*+"
    records = re.compile(rf'(?:[^"\r\n]*+[\r\n]|{cells}{cell}[\r\n])*+').match(text, 0, stop)
    whole = records.end() if records else 0
    closed_in_mid_cell = re.compile(rf"{cells}{pad}{QUOTED}{pad}[^{delimiter}\r\n]")
    if closed_in_mid_cell.match(text, whole, stop):
        raise _bad_quote(line + count_lines(text, whole))
    return whole


def _bad_quote(line: int) -> InputError:
    return InputError(
        f"line {line}: a cell starts with a quote but does not end with one. Close it, and write "
        'a quote inside a quoted cell as ""'
    )


def parse_block(block: Block, names: list[str], dialect: Dialect) -> tuple[pa.Table, bool]:
    """The cells, and whether any row was short of some."""
    text, width = block.data, len(names)
    if dialect.spaced or not block.is_regular:
        text = without_padding(text.decode(), dialect).encode()
    is_ended = text.endswith((b"\n", b"\r"))
    data = np.frombuffer(text if is_ended else text + b"\n", np.uint8)
    most_rows = block.lines + _occurrences(text, CR) + 1
    spans = scratch(2 * min(most_rows * width, len(data) + _MOST_MISSING_CELLS), np.int32)
    sizes, uneven = np.zeros(width, np.int64), np.zeros(3, np.int64)
    if (rows := find_cells(data, ord(dialect.delimiter), spans, sizes, uneven)) < 0:
        raise InputError(f"from line {block.first_line}, rows have few of the {width:,} columns")
    start, stop, cells = uneven.tolist()
    if cells > width or (cells and stop == len(text)):
        fix = "Complete or remove the line; the file may be cut off"
        if cells > width:
            fix = f"Put quotes round any cell that holds {dialect.delimiter!r}"
        line, shown = block.first_line + count_lines(text[:start].decode()), text[start:stop]
        raise InputError(
            f"line {line} has {cells} cells where the header has {width}: "
            f"{shown.decode()[:60]!r}. {fix}"
        )
    ends, offsets = np.cumsum(sizes + WINDOW), scratch(width * (rows + 1), np.int32)
    offsets[:: rows + 1] = ends - sizes - WINDOW
    gather_columns(data, spans, rows, offsets, out := scratch(ends[-1]))
    columns = [
        pa.StringArray.from_buffers(rows, pa.py_buffer(own), pa.py_buffer(out))
        for own in offsets.reshape(width, rows + 1)
    ]
    return pa.table(columns, names=names), cells > 0
