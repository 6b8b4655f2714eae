"""The header of delimited text, and the delimiter that it shows."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ringfence.coordinates.resolve import ReadOptions
from ringfence.errors import InputError, Option
from ringfence.formats.csv.blocks import Dialect, without_padding
from ringfence.formats.header_row import (
    MAX_TITLE_ROWS,
    first_full_row,
    numbered,
    refuse_data_as_header,
)

_DELIMITERS = "\t;|,"  # Where a header holds several, the comma is most likely part of a name.
_RECORD = re.compile(rf'(?:(?<![^{_DELIMITERS} \r\n])"(?:[^"]|"")*+"|[^\r\n])++(?:\r\n?|\n)?')
_QUOTED = re.compile(r'"[^"]*"')
_BRACKETED = re.compile(r"[a-zA-Z=;\d ]*[(\[].*[)\]]\s*")
_LONGEST_ROW = 2**16


class Header(NamedTuple):
    """The names, and where in the text they stand."""

    names: list[str]
    dialect: Dialect
    start: int
    stop: int


def named_header(sample: str, options: ReadOptions) -> Header | None:
    """The first record that names the coordinates."""
    for record, delimiter in _records(sample, options):
        with contextlib.suppress(csv.Error):
            header = _split(record, _sniff(record[0], delimiter))
            if options.columns.fits(header.names):
                return header
    return None


def likeliest_header(sample: str, options: ReadOptions) -> Header:
    """The header where no names show it, or the numbers that stand in for one."""
    records = list(_records(sample, options))
    if not sample.strip() or not records:
        raise InputError("the file is empty")
    if "\0" in records[0][0][0]:
        raise InputError(
            f"it is not text, and starts with {sample[:20]!r}. If it is UTF-16 without a "
            "byte-order mark, give ",
            Option("encoding", "utf-16-le" if sample[0] != "\0" else "utf-16-be"),
        )
    texts = [record[0] for record, _ in records]
    dialect = Dialect(delimiter) if (delimiter := records[-1][1]) else _usual_dialect(texts)
    rows = [_split(record, dialect) for record, _ in records]
    if options.no_header:
        first = next((row for row in rows if sum(map(bool, row.names)) > 1), rows[0])
        width = max(len(row.names) for row in rows)
        return first._replace(names=numbered(width), stop=first.start)
    header = rows[first_full_row([row.names for row in rows])]
    refuse_data_as_header(header.names, options)
    return header


def _records(sample: str, options: ReadOptions) -> Iterator[tuple[re.Match[str], str | None]]:
    """The first records, each with the delimiter that was given or declared by then."""
    delimiter = options.delimiter
    for record in itertools.islice(_RECORD.finditer(sample), MAX_TITLE_ROWS + 1):
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', record[0], re.IGNORECASE):
            delimiter = delimiter or declared[1]
        else:
            yield record, delimiter


def _split(record: re.Match[str], dialect: Dialect) -> Header:
    text = without_padding(record[0][:_LONGEST_ROW], dialect)
    try:
        (names,) = csv.reader([text], delimiter=dialect.delimiter)
    except csv.Error:  # A line break after a stray quote.
        names = text.rstrip("\r\n").split(dialect.delimiter)
    return Header(names, dialect, *record.span())


def _sniff(record: str, delimiter: str | None) -> Dialect:
    if delimiter:
        return Dialect(delimiter)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    # Sniffing takes quadratic time on some text, and a header's start says enough.
    found = sniffer.sniff(" ".join(record[:1000].splitlines()), _DELIMITERS)
    return Dialect(found.delimiter, bool(found.skipinitialspace))


def _usual_dialect(records: list[str]) -> Dialect:
    """The delimiter that the most records have equally often. A single column is read as tabs."""
    bare = [_QUOTED.sub("", record) for record in records]

    def agreeing(mark: str) -> int:
        return max(Counter(filter(None, (text.count(mark) for text in bare))).values(), default=0)

    mark = max(_DELIMITERS, key=agreeing)
    if mark not in bare[0] and all(_BRACKETED.fullmatch(text) for text in bare if mark in text):
        return Dialect("\t")
    having = [text for text in bare if mark in text]
    spaced = bool(having) and all(text.count(mark) == text.count(f"{mark} ") for text in having)
    return Dialect(mark, spaced)
