"""Reading points from an Excel workbook. Cells become text, as in a CSV file saved from it."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

import pyarrow as pa

from ringfence.cells.names import find_column, listing
from ringfence.coordinates.resolve import Batch, PointSchema, ReadOptions, lay_out
from ringfence.errors import InputError, Note, Option
from ringfence.formats.excel.plain_sheet import plain_tables
from ringfence.formats.excel.workbook import Row, merged_ranges, open_sheets, sheet_rows
from ringfence.formats.header_row import (
    MAX_TITLE_ROWS,
    first_full_row,
    numbered,
    refuse_data_as_header,
)
from ringfence.formats.source import LazyBatch, Source, without_blank_rows

_TOP_ROWS = 2 * MAX_TITLE_ROWS
_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 2**22


@contextlib.contextmanager
def open_xlsx(file: IO[bytes], options: ReadOptions) -> Iterator[Source]:
    with open_sheets(file) as sheets:
        sheet = _choose_sheet(sheets, options)
        merged = merged_ranges(sheet)
        rows = sheet_rows(sheet, merged)
        top = _top(rows)
        start, names = _header(top, options)
        above = start if options.no_header else start - 1
        if options.no_header and options.columns.x is None and len(names) in (2, 3):
            second = "3" if options.columns.plane == "xz" else "2"
            options = replace(options, columns=replace(options.columns, x="1", y=second))
        layout = lay_out(_table(top[start:], names, start + 1), options)

        def tables(count: int) -> Iterator[pa.Table]:
            yield from _in_tables(iter(top[start:]), names, start + 1, count)
            done: int | None = len(top)
            if len(top) == _TOP_ROWS and all(bottom <= len(top) for *_, bottom in merged):
                done = yield from plain_tables(sheet, names, len(top), count)
            if done is not None:
                rest = itertools.islice(rows, done - len(top), None)
                yield from _in_tables(rest, names, done + 1, count)

        def pieces(count: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            return (LazyBatch(partial(_load, table, layout)) for table in tables(count))

        what = "The table starts" if options.no_header else "The header is"
        titles = [Note(f"{what} in row {above + 1}, and the rows above it were left out.")]
        yield Source(layout, pieces, titles if above else [])


def _choose_sheet(sheets: list[Any], options: ReadOptions) -> Any:
    option = Option("layer" if options.cells_only else "points_layer")
    if options.layer is not None:
        return sheets[find_column([sheet.title for sheet in sheets], options.layer, what="sheet")]
    if not sheets:
        raise InputError("the workbook has no sheet of cells")
    if len(sheets) == 1:
        return sheets[0]
    tops = {sheet: [row.typed for row in _top(sheet_rows(sheet))] for sheet in sheets}
    fitting = [sheet for sheet in sheets if any(map(options.columns.fits, tops[sheet]))]
    if len(fitting) > 1:
        titles = listing([sheet.title for sheet in fitting])
        raise InputError(f"several sheets hold points: {titles}. Pick one with ", option)
    tables = [sheet for sheet in sheets if any(len(row) > 1 for row in tops[sheet])]
    return (fitting or tables or sheets)[0]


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


def _in_tables(
    rows: Iterator[Row], names: list[str], number: int, count: int
) -> Iterator[pa.Table]:
    while some := _take(rows, min(count, _BATCH_ROWS), len(names)):
        yield _table(some, names, number)
        number += len(some)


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
