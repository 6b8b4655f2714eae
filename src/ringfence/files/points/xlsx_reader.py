"""Reading points from an Excel workbook. Cells become text, as in a CSV file saved from it."""

import contextlib
import datetime
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any

import openpyxl
import pyarrow as pa

from ringfence.errors import (
    InputError,
    Note,
    Option,
)
from ringfence.files.arrow.column_names import find_column, listing
from ringfence.files.points.csv_reader import MAX_TITLE_ROWS
from ringfence.files.points.source import (
    Batch,
    LazyBatch,
    PointSchema,
    ReadOptions,
    Source,
    lay_out,
    without_blank_rows,
)

_BATCH_ROWS = 10_000


def open_xlsx(file: IO[bytes], options: ReadOptions) -> Source:
    with _damage_named(), warnings.catch_warnings(action="ignore"):  # They are about styles.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    sheet = _choose_sheet(book.worksheets, options)
    top = _top_rows(sheet)
    fitting = (at for at, row in enumerate(top) if options.columns.fits(row))
    header = next(fitting, max(range(len(top)), key=lambda at: len(top[at])))
    names = top[header] + [""] * (max(map(len, top[header:])) - len(top[header]))
    layout = lay_out(_table(top[header + 1 :], names, header + 2), options)

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        remaining = itertools.islice(_rows(sheet), header + 1, None)
        number = header + 2
        while cells := list(itertools.islice(remaining, min(rows, _BATCH_ROWS))):
            yield LazyBatch(partial(_load, _table(cells, names, number), layout))
            number += len(cells)

    titles = [Note(f"The header is in row {header + 1}, and the rows above it were left out.")]
    return Source(layout, pieces, titles if header else [])


def _choose_sheet(sheets: list[Any], options: ReadOptions) -> Any:
    if options.layer is not None:
        return sheets[find_column([sheet.title for sheet in sheets], options.layer, what="sheet")]
    fitting = [sheet for sheet in sheets if any(map(options.columns.fits, _top_rows(sheet)))]
    if len(fitting) > 1:
        titles = listing([sheet.title for sheet in fitting])
        raise InputError(
            f"several sheets hold points: {titles}. Pick one with ", Option("points_layer")
        )
    if not sheets:
        raise InputError("the workbook has no sheet of cells")
    return (fitting or sheets)[0]


def _top_rows(sheet: Any) -> list[list[str]]:
    return list(itertools.islice(_rows(sheet), 2 * MAX_TITLE_ROWS)) or [[]]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and the rest would be lost.
    with _damage_named():
        for row in sheet.iter_rows():
            cells = [_text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield cells


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and re.fullmatch("0{2,}", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # A postal code such as 00501.
    if isinstance(value, datetime.datetime) and "h" not in cell.number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _table(rows: list[list[str]], names: list[str], first_number: int) -> pa.Table:
    for number, row in enumerate(rows, first_number):
        if len(row) > len(names):
            raise InputError(f"row {number} has a cell beyond the header. Give its column a name")
    columns = [[row[at] if at < len(row) else "" for row in rows] for at in range(len(names))]
    return pa.table([pa.array(column, pa.string()) for column in columns], names=names)


def _load(table: pa.Table, layout: PointSchema) -> Batch:
    return without_blank_rows(layout.batch(table))


@contextlib.contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        SyntaxError,
        LookupError,
        ValueError,
        EOFError,
    ) as error:
        raise InputError(f"not a readable .xlsx workbook ({error}). Save it again") from error
