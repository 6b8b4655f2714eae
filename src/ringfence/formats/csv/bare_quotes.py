"""Tab-separated text in which a quote is just a character, as in GBIF's and eBird's downloads.

Spreadsheets also save tab-separated text, and they do quote. So each doubtful cell is judged by the
tabs on its own line and the next, and quoted properly if its quotes are its own.
"""

import re

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'

_WITHIN_CELL = r'[^"\t\r\n]*+(?:""[^"\t\r\n]*+)*+"'
_CELL_END = r" *+(?![^\t\r\n])"
# A cell that starts with a quote, and is not simply quoted. The search is quick from a literal.
_DOUBTFUL = re.compile(rf'"(?<![^\t\r\n ]")(?!{_WITHIN_CELL}{_CELL_END})[^\t\r\n]*+')
_CLOSED_EARLY = re.compile(f'"{_WITHIN_CELL}')
_QUOTED_CELL = re.compile(QUOTED)
_TWO_LINES = re.compile(r"([^\r\n]*+)[\r\n]*+([^\r\n]*+)")


def quote_bare_cells(text: str, tabs: int, *, is_all: bool) -> tuple[str, int]:
    """The text with such cells quoted, and how much of that is settled without seeing more.

    `tabs` is the header's number of them. The text starts where a record does.
    """
    parts, done, at, settled = [], 0, 0, len(text)
    line_start = line_end = 0
    is_row = False
    while found := _DOUBTFUL.search(text, at):
        start, at = _cell_start(text, found.start()), found.end()
        if start is None:
            continue
        if start >= line_end:
            line_start = max(text.rfind(end, line_start, start) + 1 or line_start for end in "\r\n")
            lines = next(_TWO_LINES.finditer(text, line_start))
            if lines.end() == len(text) and not is_all:
                settled = line_start
                break
            line_end, is_row = lines.end(1), _is_row(lines, tabs)
        if is_row or _CLOSED_EARLY.match(found[0]):
            cell = text[start:at].replace('"', '""')
            parts += [text[done:start], f'"{cell}"']
            done = at
        elif quoted := _QUOTED_CELL.match(text, found.start()):
            at = quoted.end()
            if at > line_end:  # The line where it closes is the rest of the same record.
                line_end = next(_TWO_LINES.finditer(text, at)).end(1)
        else:
            break
    head = "".join(parts)
    return head + text[done:], len(head) + settled - done


def _cell_start(text: str, quote: int) -> int | None:
    """Where the cell starts, if only spaces stand before this quote in it."""
    while quote and text[quote - 1] == " ":
        quote -= 1
    return quote if not quote or text[quote - 1] in "\t\r\n" else None


def _is_row(lines: re.Match[str], tabs: int) -> bool:
    """A line break in a quoted cell would share one row's tabs between the two lines."""
    here, following = lines[1].count("\t"), lines[2].count("\t")
    if not lines[2]:
        return here == tabs
    return here <= tabs < 2 * min(here, following)
