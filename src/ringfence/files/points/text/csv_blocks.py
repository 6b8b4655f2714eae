"""Cutting CSV text into blocks of whole records, which threads can then parse side by side.

Arrow's parser reads on through a quote that is never closed, and merges rows without a word.
So a block is accepted only as far as its quotes are well formed.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.errors import (
    InputError,
)
from ringfence.files.points.text.bare_quotes import QUOTED, quote_bare_cells

MAX_RECORD = 16 * 2**20  # Characters: room for a large WKT outline in one cell.


class Block(NamedTuple):
    text: str
    first_line: int
    lines: int = 1


class Dialect(NamedTuple):
    delimiter: str
    spaced: bool = False  # A space follows each delimiter.

    @property
    def padding(self) -> str:
        """A pattern for the spaces that may stand round a quoted cell."""
        return "" if self.delimiter == " " else " *+"


def whole_records(texts: Iterable[str], dialect: Dialect, line: int, width: int) -> Iterator[Block]:
    """Regroup pieces of text so that each ends where a record of `width` cells does."""
    rest, pieces = "", iter(texts)
    while piece := _at_least(min(len(rest), MAX_RECORD - len(rest)) + 1, pieces):
        text = rest + piece
        if (stop := _whole_lines(text, dialect)) is None:
            text, settled = _requoted(text, dialect, width, is_all=False)
            stop = _whole_part(text, settled, dialect, line)
        lines = count_lines(text, stop)
        if len(text) - stop > MAX_RECORD:
            raise InputError(
                f"line {line + lines} starts a record of more than "
                f"{MAX_RECORD:,} characters, which is the limit. Is a closing quote missing?"
            )
        if stop:
            yield Block(text[:stop], line, lines)
            line += lines
        rest = text[stop:]
    if rest:
        rest, _ = _requoted(rest, dialect, width, is_all=True)
        if (stop := _whole_part(rest + "\n", len(rest) + 1, dialect, line)) < len(rest):
            raise _bad_quote(line + count_lines(rest, stop))
        yield Block(rest, line)


def split_records(text: str, dialect: Dialect) -> list[str]:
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
    return re.sub(rf"{cell_start}(?:{pad}({QUOTED}){pad}{bare})", r"\1", text)


def count_lines(text: str, stop: int | None = None) -> int:
    return text.count("\n", 0, stop) or text.count("\r", 0, stop)


def _at_least(size: int, pieces: Iterator[str]) -> str:
    """More text. Doubling a long record before looking at it again keeps the time linear."""
    taken = []
    while size > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        size -= len(piece)
    return "".join(taken)


def _whole_lines(text: str, dialect: Dialect) -> int | None:
    """How much of the text is whole lines, if each is plainly a record. Most text is so."""
    stop = max(text.rfind("\n"), text.rfind("\r", 0, len(text) - 1)) + 1
    if '"' not in text:
        return stop
    mark, pad = rf"\x{{{ord(dialect.delimiter):x}}}", dialect.padding.rstrip("+")
    cell = rf'{pad}(?:"(?:[^"\t\r\n]|"")*"{pad}|[^" {mark}\r\n][^{mark}\r\n]*)?'
    # Arrow's regular expressions are several times faster than Python's, and let other threads run.
    lines = pa.array([text[:stop]], pa.large_string())
    plain = pc.match_substring_regex(lines, rf"^(?:{cell}[{mark}\r\n])*$")
    return stop if plain[0].as_py() else None


def _requoted(text: str, dialect: Dialect, width: int, *, is_all: bool) -> tuple[str, int]:
    if dialect.delimiter != "\t" or '"' not in text:
        return text, len(text)
    return quote_bare_cells(text, width - 1, is_all=is_all)


def _cell_patterns(dialect: Dialect) -> tuple[str, str]:
    """One cell, and any number of cells with their delimiters."""
    delimiter, pad = re.escape(dialect.delimiter), dialect.padding
    cell = rf'(?:{pad}{QUOTED}{pad}|(?!{pad}")[^{delimiter}\r\n]*+)'
    return cell, rf"(?:{cell}{delimiter})*+"


def _whole_part(text: str, stop: int, dialect: Dialect, line: int) -> int:
    """How much of the text before `stop` is whole records."""
    stop -= stop == len(text) and text.endswith("\r")  # That may be the first half of a line end.
    delimiter, pad = re.escape(dialect.delimiter), dialect.padding
    cell, cells = _cell_patterns(dialect)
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
