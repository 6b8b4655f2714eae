"""Cutting CSV text into blocks of whole records, which threads then parse side by side.

Arrow's parser reads on through a quote that is never closed, and merges rows without a word.
So a block is accepted only as far as its quotes are well formed.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.parsers.spans import WINDOW
from ringfence.cells.parsers.split_records import find_cells, gather_columns, has_regular_quotes
from ringfence.cells.text_buffers import scratch
from ringfence.errors import InputError, InputWarning, Note

MAX_RECORD = 16 * 2**20  # Characters: room for a large WKT outline in one cell.
_MOST_MISSING_CELLS = 2**25  # In one block.

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'

# These are for tab-separated text alone.
_WITHIN_CELL = r'[^"\t\r\n]*+(?:""[^"\t\r\n]*+)*+"'
_UNLESS_SIMPLY_QUOTED = rf"(?!{_WITHIN_CELL} *+(?![^\t\r\n]))"
_DOUBTFUL_CELL = re.compile(rf'(?<![^\t\r\n]) *+"{_UNLESS_SIMPLY_QUOTED}[^\t\r\n]*+')
# Every such cell has one of these, and a search that starts with a literal is far quicker.
_DOUBTFUL_QUOTE = re.compile(rf'"(?<![^\t\r\n ]"){_UNLESS_SIMPLY_QUOTED}')
_CELL = rf'(?: *+{_QUOTED} *+|(?! *+")[^\t\r\n]*+)'
_RECORD = re.compile(rf"(?:{_CELL}\t)*+{_CELL}(?![^\r\n])")
_OPEN_RECORD = re.compile(rf'(?:{_CELL}\t)*+ *+"[^"]*+(?:""[^"]*+)*+\Z')
_QUOTED_CELL = re.compile(rf"(?<![^\t]) *+{_QUOTED}")
_TWO_LINES = re.compile(r"([^\r\n]*+)[\r\n]*+([^\r\n]*+)")
_LINE_END = re.compile(r"\r\n?|\n")


class Block(NamedTuple):
    data: bytes  # UTF-8.
    first_line: int
    lines: int = 1
    is_regular: bool = False  # It is whole lines, and `has_regular_quotes`.


class Dialect(NamedTuple):
    delimiter: str
    spaced: bool = False  # A space follows each delimiter.

    @property
    def padding(self) -> str:
        """A pattern for the spaces that may stand round a quoted cell."""
        return "" if self.delimiter == " " else " *+"


def whole_records(
    texts: Iterable[bytes], dialect: Dialect, line: int, width: int, notes: list[InputWarning]
) -> Iterator[Block]:
    """Regroup pieces of UTF-8 so that each ends where a record of `width` cells does."""
    rest, pieces, tab_quotes = "", iter(texts), _TabQuotes(width - 1, notes)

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
        # NumPy counts several times faster than `str` does, and lets other threads run.
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)) or data.count(b"\r")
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
        yield Block(rest.encode(), line)


def _split_records(text: str, dialect: Dialect) -> list[str]:
    """The records of a block, each with its line end."""
    cell, cells = _cell_patterns(dialect)
    end = r"(?:\r\n?|\n|\Z)"
    return re.findall(rf'(?!\Z)(?:[^"\r\n]*+{end}|{cells}{cell}{end})', text)


def without_padding(text: str, dialect: Dialect) -> str:
    """Drop the spaces that are part of no cell: round quotes, and after a spaced delimiter."""
    if not (dialect.spaced or ('"' in text and (' "' in text or '" ' in text))):
        return text
    cell_start = rf"(?<![^{re.escape(dialect.delimiter)}\r\n])"
    bare = "| ++" if dialect.spaced else ""
    pad = dialect.padding
    return re.sub(rf"{cell_start}(?:{pad}({_QUOTED}){pad}{bare})", r"\1", text)


def count_lines(text: str, stop: int | None = None) -> int:
    return text.count("\n", 0, stop) or text.count("\r", 0, stop)


def _at_least(size: int, pieces: Iterator[bytes]) -> bytes:
    """More text. Doubling a long record before looking at it again keeps the time linear."""
    taken = []
    while size > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        size -= len(piece)
    return b"".join(taken)


def _is_regular(lines: bytes, dialect: Dialect) -> bool:
    """Whether these lines are whole records that the kernels can split. Most text is so."""
    if b'"' not in lines:
        return True
    mark = dialect.delimiter
    return mark.isascii() and has_regular_quotes(np.frombuffer(lines, np.uint8), ord(mark))


def _cell_patterns(dialect: Dialect) -> tuple[str, str]:
    """One cell, and any number of cells with their delimiters."""
    delimiter, pad = re.escape(dialect.delimiter), dialect.padding
    cell = rf'(?:{pad}{_QUOTED}{pad}|(?!{pad}")[^{delimiter}\r\n]*+)'
    return cell, rf"(?:{cell}{delimiter})*+"


def _whole_part(text: str, stop: int, dialect: Dialect, line: int) -> int:
    """How much of the text before `stop` is whole records."""
    stop -= stop == len(text) and text.endswith("\r")  # That may be the first half of a line end.
    delimiter, pad = re.escape(dialect.delimiter), dialect.padding
    cell, cells = _cell_patterns(dialect)
    records = re.compile(rf'(?:[^"\r\n]*+[\r\n]|{cells}{cell}[\r\n])*+').match(text, 0, stop)
    whole = records.end() if records else 0
    closed_in_mid_cell = re.compile(rf"{cells}{pad}{_QUOTED}{pad}[^{delimiter}\r\n]")
    if closed_in_mid_cell.match(text, whole, stop):
        raise _bad_quote(line + count_lines(text, whole))
    return whole


def _bad_quote(line: int) -> InputError:
    return InputError(
        f"line {line}: a cell starts with a quote but does not end with one. Close it, and write "
        'a quote inside a quoted cell as ""'
    )


class _TabQuotes:
    """Rewrites one file's bare quotes in standard quoting. `tabs` is the header's number.

    In tab-separated text a quote may be just a character, as in GBIF's and eBird's downloads.
    Spreadsheets and data frames also save such text, and they do quote. Standard quoting is taken
    unless the text rules it out. The first record that the two read differently settles it for the
    file, and a later one that only the other can read is refused.
    """

    def __init__(self, tabs: int, notes: list[InputWarning]) -> None:
        self._tabs, self._notes = tabs, notes
        self._is_bare: bool | None = None

    def standardised(self, text: str, line: int, *, is_all: bool) -> tuple[str, int]:
        """The text, and how much of it is settled without seeing more. It starts a record."""
        parts, done, at, settled = [], 0, 0, len(text)
        while quote := _DOUBTFUL_QUOTE.search(text, at):
            start = max(text.rfind(end, at, quote.start()) + 1 or at for end in "\r\n")
            lines, record = next(_TWO_LINES.finditer(text, start)), _RECORD.match(text, start)
            at = lines.end(1)
            if not _DOUBTFUL_CELL.search(lines[1]):
                continue
            seen = max(lines.end(), record.end() if record else 0)
            if not is_all and (seen == len(text) or _OPEN_RECORD.match(text, start)):
                settled = start
                break
            if record is None and not self._are_rows(lines[1], lines[2]):
                break  # Neither reading fits, and the caller has the words for that.
            if not self._settle(self._must_be_bare(record[0]) if record else True):
                raise InputError(
                    f"line {line + len(_LINE_END.findall(text, 0, start))}: quotes enclose cells "
                    "in one part of the file, and are part of the text in another. Put such a "
                    'cell in quotes, and write a quote inside it as ""'
                )
            if record and not self._is_bare:
                at = record.end()
            else:
                parts += [text[done:start], _DOUBTFUL_CELL.sub(_in_quotes, lines[1])]
                done = at
        head = "".join(parts)
        return head + text[done:], len(head) + settled - done

    def _settle(self, is_bare: bool | None) -> bool:
        """Whether a record agrees with those before it. None fits either reading."""
        if self._is_bare is None:
            self._is_bare = bool(is_bare)
            if is_bare is None:
                self._notes.append(Note("Tabs and line breaks in quotes were read as one cell."))
        return is_bare in (None, self._is_bare)

    def _are_rows(self, line: str, following: str) -> bool:
        """A line break in a quoted cell would share one row's tabs between the two lines."""
        return all(2 * text.count("\t") >= self._tabs for text in (line, following) if text)

    def _must_be_bare(self, record: str) -> bool | None:
        """For a record in standard quoting: False if its lines are no rows, None if they may be."""
        counts = [line.count("\t") for line in _LINE_END.split(record)]
        if len(set(counts)) > 1 or counts[0] > self._tabs or 2 * counts[0] <= self._tabs > 0:
            return False
        if _QUOTED_CELL.sub("", record).count("\t") != self._tabs:
            return True if len(counts) > 1 or counts[0] == self._tabs else None
        # A table that was pasted into a cell does not also fill out the rows on each side of it.
        cells = [_LINE_END.split(cell) for cell in _QUOTED_CELL.findall(record)]
        return any(len(c) > 2 and "\t" in c[0] and "\t" in c[-1] for c in cells) or None


def _in_quotes(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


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
    whole = _split_records(block.data.decode(), dialect)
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
