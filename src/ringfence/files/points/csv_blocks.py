"""Cutting CSV text into blocks of whole records, which threads can then parse side by side.

Arrow's parser reads on through a quote that is never closed, and merges rows without a word.
So a block is accepted only as far as its quotes are well formed.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ringfence.errors import (
    InputError,
)

MAX_RECORD = 16 * 2**20  # Characters: room for a large WKT outline in one cell.

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


class Block(NamedTuple):
    text: str
    first_line: int


class Dialect(NamedTuple):
    delimiter: str
    spaced: bool = False  # A space follows each delimiter.

    @property
    def padding(self) -> str:
        """A pattern for the spaces that may stand round a quoted cell."""
        return "" if self.delimiter == " " else " *+"


def whole_records(texts: Iterable[str], dialect: Dialect, line: int) -> Iterator[Block]:
    """Regroup pieces of text so that each ends where a record does."""
    rest, pieces = "", iter(texts)
    while piece := _at_least(min(len(rest), MAX_RECORD - len(rest)) + 1, pieces):
        text = rest + piece
        stop = _whole_part(text, dialect, line)
        if len(text) - stop > MAX_RECORD:
            raise InputError(
                f"line {line + count_lines(text, stop)} starts a record of more than "
                f"{MAX_RECORD:,} characters, which is the limit. Is a closing quote missing?"
            )
        if stop:
            yield Block(text[:stop], line)
            line += count_lines(text, stop)
        rest = text[stop:]
    if rest:
        if _whole_part(rest + "\n", dialect, line) < len(rest):
            raise _bad_quote(line)
        yield Block(rest, line)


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


def _at_least(size: int, pieces: Iterator[str]) -> str:
    """More text. Doubling a long record before looking at it again keeps the time linear."""
    taken = []
    while size > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        size -= len(piece)
    return "".join(taken)


def _whole_part(text: str, dialect: Dialect, line: int) -> int:
    """How much of the text is whole records."""
    stop = len(text) - text.endswith("\r")  # That may be the first half of a line end.
    if '"' not in text:
        return max(text.rfind("\n", 0, stop), text.rfind("\r", 0, stop)) + 1
    delimiter, pad = re.escape(dialect.delimiter), dialect.padding
    cell = rf'(?:{pad}{_QUOTED}{pad}|(?!{pad}")[^{delimiter}\r\n]*+)'
    cells = rf"(?:{cell}{delimiter})*+"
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
