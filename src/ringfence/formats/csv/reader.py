"""Reading points from delimited text. Every cell stays text."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from ringfence.cells.row_sizes import bounded_slices
from ringfence.coordinates.column_names import NoCoordinatesError
from ringfence.coordinates.resolve import Batch, ReadOptions, lay_out
from ringfence.errors import InputError, Note, Option
from ringfence.formats.csv.blocks import Block, count_lines, whole_records
from ringfence.formats.csv.cells import parse_block
from ringfence.formats.csv.header import Header, likeliest_header, named_header
from ringfence.formats.csv.number_list import find_list, open_list
from ringfence.formats.decode import SAMPLE_BYTES, Text
from ringfence.formats.header_row import title_notes
from ringfence.formats.input_file import InputFile
from ringfence.formats.source import LazyBatch, Source, without_blank_rows

_MOST_BLOCK_BYTES = 2**21
_SHORT_ROWS = Note(
    "Some rows have fewer cells than the header. Their last ones were taken as empty."
)


def open_rows(file: InputFile, options: ReadOptions) -> Source:
    """Read the header and a sample."""
    text = Text(file.stream, options.encoding)
    header = None if options.no_header else named_header(text.sample, options)
    # A row such as 2,1 fits the columns 1 and 2. No column is number 0: that is pandas' header.
    if header is None or all(name.strip().isdigit() and int(name) for name in header.names):
        if found := find_list(text.sample, options):
            return open_list(text, found, options)
    header = header or likeliest_header(text.sample, options)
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
