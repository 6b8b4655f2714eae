"""Telling whether the quotes in tab-separated text enclose cells.

In tab-separated text a quote may be just a character, as in GBIF's and eBird's downloads.
Spreadsheets and data frames also save such text, and they do quote. Standard quoting is taken
unless the text rules it out. The first record that the two read differently settles it for the
file, and a later one that only the other can read is refused.
"""

import re

from ringfence.errors import InputError, InputWarning, Note

QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'

_WITHIN_CELL = r'[^"\t\r\n]*+(?:""[^"\t\r\n]*+)*+"'
_UNLESS_SIMPLY_QUOTED = rf"(?!{_WITHIN_CELL} *+(?![^\t\r\n]))"
_DOUBTFUL_CELL = re.compile(rf'(?<![^\t\r\n]) *+"{_UNLESS_SIMPLY_QUOTED}[^\t\r\n]*+')
# Every such cell has one of these, and a search that starts with a literal is far quicker.
_DOUBTFUL_QUOTE = re.compile(rf'"(?<![^\t\r\n ]"){_UNLESS_SIMPLY_QUOTED}')
_CELL = rf'(?: *+{QUOTED} *+|(?! *+")[^\t\r\n]*+)'
_RECORD = re.compile(rf"(?:{_CELL}\t)*+{_CELL}(?![^\r\n])")
_OPEN_RECORD = re.compile(rf'(?:{_CELL}\t)*+ *+"[^"]*+(?:""[^"]*+)*+\Z')
_QUOTED_CELL = re.compile(rf"(?<![^\t]) *+{QUOTED}")
_TWO_LINES = re.compile(r"([^\r\n]*+)[\r\n]*+([^\r\n]*+)")
_LINE_END = re.compile(r"\r\n?|\n")


class TabQuotes:
    """Rewrites one file's bare quotes in standard quoting. `tabs` is the header's number."""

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
