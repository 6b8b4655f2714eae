"""Reading delimited text: its header, its delimiter and its rows. Every cell stays text."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from ringfence.cells.row_sizes import bounded_slices
from ringfence.coordinates.column_names import NoCoordinatesError
from ringfence.coordinates.resolve import Batch, ReadOptions, lay_out
from ringfence.errors import InputError, Note, Option
from ringfence.formats.csv.number_list import find_list, open_list
from ringfence.formats.csv.records import (
    Block,
    Dialect,
    count_lines,
    parse_block,
    whole_records,
    without_padding,
)
from ringfence.formats.encodings import SAMPLE_BYTES, Text
from ringfence.formats.header_row import (
    MAX_TITLE_ROWS,
    likeliest_start,
    numbered,
    title_notes,
)
from ringfence.formats.input_file import InputFile
from ringfence.formats.source import LazyBatch, Source, without_blank_rows

_DELIMITERS = "\t;|,"  # Where a header holds several, the comma is most likely part of a name.
_RECORD = re.compile(rf'(?:(?<![^{_DELIMITERS} \r\n])"(?:[^"]|"")*+"|[^\r\n])++(?:\r\n?|\n)?')
_QUOTED = re.compile(r'"[^"]*"')
_BRACKETED = re.compile(r"[a-zA-Z=;\d ]*[(\[].*[)\]]\s*")
_LONGEST_ROW = 2**16
_MOST_BLOCK_BYTES = 2**21
_SHORT_ROWS = Note(
    "Some rows have fewer cells than the header. Their last ones were taken as empty."
)


class Header(NamedTuple):
    """The names, and where in the text they stand."""

    names: list[str]
    dialect: Dialect
    start: int
    stop: int


def _named_header(sample: str, options: ReadOptions) -> Header | None:
    """The first record that names the coordinates."""
    for record, delimiter in _records(sample, options):
        header = _split(record, Dialect(delimiter) if delimiter else _usual_dialect([record[0]]))
        # A lone name may be a title.
        if (delimiter or len(header.names) > 1) and options.columns.fits(header.names):
            return header
    return None


def _likeliest_header(sample: str, options: ReadOptions) -> Header:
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
    header = rows[likeliest_start([row.names for row in rows], options)]
    if not options.no_header:
        return header
    return header._replace(names=numbered(max(len(row.names) for row in rows)), stop=header.start)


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


def open_rows(file: InputFile, options: ReadOptions) -> Source:
    """Read the header and a sample."""
    text = Text(file.stream, options.encoding)
    header = None if options.no_header else _named_header(text.sample, options)
    # A row such as 2,1 fits the columns 1 and 2. No column is number 0: that is pandas' header.
    if header is None or all(name.strip().isdigit() and int(name) for name in header.names):
        if found := find_list(text.sample, options):
            return open_list(text, found, options)
    header = header or _likeliest_header(text.sample, options)
    try:
        return _open_table(file, text, header, options)
    except NoCoordinatesError:
        if len(header.names) > 1:
            raise
        raise InputError(
            f"no header of separate columns in {text.sample[:60]!r}. A table needs a row of "
            "names, such as lon,lat; give an unusual separator with ",
            Option("delimiter"),
        ) from None


def _open_table(file: InputFile, text: Text, header: Header, options: ReadOptions) -> Source:
    size = file.size
    body, line = text.sample[header.stop :], 1 + count_lines(text.sample, header.stop)
    row_bytes = len(body) // (count_lines(body) + 1) + 1
    notes = text.notes  # The same list, since an encoding may come to light later.
    notes += title_notes(count_lines(text.sample, header.start), "line", options)

    def parse(block: Block) -> pa.Table:
        table, was_short = parse_block(block, header.names, header.dialect)
        if was_short and _SHORT_ROWS not in notes:
            notes.append(_SHORT_ROWS)
        return table

    block_bytes = SAMPLE_BYTES
    texts = itertools.chain([body.encode()], iter(lambda: text.read_utf8(block_bytes), None))
    blocks = whole_records(texts, header.dialect, line, len(header.names), notes)
    sample = parse(next(blocks, Block(b"\n", line)))
    layout = lay_out(sample, options, dots_may_group=header.dialect.delimiter == ";")

    def load(cells: Block | pa.Table) -> Batch:
        return without_blank_rows(layout.batch(parse(cells) if isinstance(cells, Block) else cells))

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        nonlocal block_bytes
        block_bytes = max(min(rows * row_bytes, _MOST_BLOCK_BYTES), 2**16)
        for part in bounded_slices(sample, rows):
            yield LazyBatch(partial(load, part), file.stream.tell() / size if size else None)
        for block in blocks:
            # Rows may turn out shorter than the sample's, and each gets a zone's fields.
            for part in [block] if block.lines <= 2 * rows else bounded_slices(parse(block), rows):
                progress = file.stream.tell() / size if size else None
                yield LazyBatch(partial(load, part), progress, most_rows=block.lines + 1)

    return Source(layout, pieces, notes, (size or 0) // row_bytes)
