"""Reading points from an Excel workbook. Cells become text, as in a CSV file saved from it."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from ringfence.cells.names import find_column, listing
from ringfence.coordinates.resolve import Batch, PointSchema, ReadOptions, lay_out
from ringfence.errors import InputError, Option
from ringfence.formats.excel.workbook import Row, Workbook
from ringfence.formats.header_row import (
    MAX_TITLE_ROWS,
    first_full_row,
    numbered,
    refuse_data_as_header,
    title_notes,
    with_numbered_axes,
)
from ringfence.formats.input_file import InputFile
from ringfence.formats.source import LazyBatch, Source, without_blank_rows

_TOP_ROWS = 2 * MAX_TITLE_ROWS
_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 2**22


def open_rows(file: InputFile, options: ReadOptions) -> Source:
    book = Workbook(file.stack.enter_context(file.on_disk().open("rb")))
    title = _choose_sheet(book, options)
    rows = file.stack.enter_context(contextlib.closing(book.rows(title, book.merged_ranges(title))))
    top = _top(rows)
    start, names = _header(top, options)
    if options.no_header and options.columns.x is None and len(names) in (2, 3):
        options = with_numbered_axes(options)
    layout = lay_out(_table(top[start:], names, start + 1), options)

    def pieces(count: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        body, number = itertools.chain(top[start:], rows), start + 1
        while some := _take(body, min(count, _BATCH_ROWS), len(names)):
            yield LazyBatch(partial(_load, _table(some, names, number), layout))
            number += len(some)

    above = start if options.no_header else start - 1
    return Source(layout, pieces, title_notes(above, "row", options))


def _choose_sheet(book: Workbook, options: ReadOptions) -> str:
    titles = book.titles
    if options.layer is not None:
        return titles[find_column(titles, options.layer, what="sheet")]
    if not titles:
        raise InputError("the workbook has no sheet of cells")
    if len(titles) == 1:
        return titles[0]
    tops = {title: [row.typed for row in _top(book.rows(title))] for title in titles}
    fitting = [title for title in titles if any(map(options.columns.fits, tops[title]))]
    if len(fitting) > 1:
        option = Option("layer" if options.cells_only else "points_layer")
        raise InputError(f"several sheets hold points: {listing(fitting)}. Pick one with ", option)
    tables = [title for title in titles if any(len(row) > 1 for row in tops[title])]
    return (fitting or tables or titles)[0]


def _top(rows: Iterator[Row]) -> list[Row]:
    return list(itertools.islice(rows, _TOP_ROWS)) or [Row([], [])]


def _header(top: list[Row], options: ReadOptions) -> tuple[int, list[str]]:
    """Where the table's own rows start, and the names of its columns."""
    width = max(len(row.typed) for row in top)
    if options.no_header:
        filled = (at for at, row in enumerate(top) if sum(map(bool, row.typed)) > 1)
        return next(filled, 0), numbered(width)
    header = next((at for at, row in enumerate(top) if options.columns.fits(row.typed)), None)
    if header is None:
        header = first_full_row([row.typed + [""] * (width - len(row.typed)) for row in top])
        refuse_data_as_header(top[header].typed, options)
    width = max(len(row.typed) for row in top[header:])
    names = _once(top[header])
    return header + 1, (names + [""] * width)[: max(width, len(names))]


def _once(row: Row) -> list[str]:
    """A name that is merged across columns stays with the first. One from above is taken."""
    return [
        "" if at and name == row.filled[at - 1] and name not in row.typed[at : at + 1] else name
        for at, name in enumerate(row.filled)
    ]


def _take(rows: Iterator[Row], count: int, width: int) -> list[Row]:
    taken, size = [], 0
    for row in itertools.islice(rows, count):
        taken.append(row)
        size += sum(map(len, row.filled[:width])) + 8 * max(width, len(row.filled))
        if size > _BATCH_CHARACTERS:
            break
    return taken


def _table(rows: list[Row], names: list[str], first_number: int) -> pa.Table:
    for number, row in enumerate(rows, first_number):
        if len(row.typed) > len(names):
            raise InputError(f"row {number} has a cell beyond the header. Give its column a name")
    cells = [row.filled for row in rows]
    columns = [[row[at] if at < len(row) else "" for row in cells] for at in range(len(names))]
    return pa.table([pa.array(column, pa.string()) for column in columns], names=names)


def _load(table: pa.Table, layout: PointSchema) -> Batch:
    return without_blank_rows(layout.batch(table))
