"""Writing an Excel workbook of one sheet, with XlsxWriter.

A cell is a number, a date, a boolean or text, and never a formula. A value that Excel would change
is written as text, and text becomes a number or a date only if it reads back the same.
"""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from ringfence.cells.columns import holds_text
from ringfence.cells.local_times import local_times
from ringfence.cells.names import listing
from ringfence.cells.to_text import to_text, to_wkt
from ringfence.errors import InputError, InputWarning, Note
from ringfence.formats.atomic import open_output, scratch_folder
from ringfence.formats.result import ResultSchema, Rows, Writer
from ringfence.formats.spool import folder_beside, spool_beside

MOST_ROWS = 2**20 - 1  # Below the header.
MOST_COLUMNS = 2**14
MOST_CHARACTERS = 2**15 - 1

_CELLS_AT_ONCE = 2**16
_DAY = 86_400_000  # Milliseconds.
_EPOCH = 25_569  # Excel's number for 1970-01-01.
_FIRST_DAY, _LAST_DAY = 61, 2_958_465  # Before March 1900, Excel's calendar is a day out.
_DIGITS = 15  # Excel turns any more to zeros.
_NUMBER = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,14})\.\d{0,19}[1-9])$"
_DATES = {
    "%Y-%m-%d": (r"^[12]\d{3}-\d\d-\d\d$", pa.date32()),
    "%Y-%m-%d %H:%M:%S": (r"^[12]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d$", pa.timestamp("s")),
}
# What XML cannot hold, and an underscore that Excel would take for the start of an escape.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
# With `quote_prefix`, text stays text even when someone edits the cell.
_STYLES: dict[str, dict[str, str | bool]] = {
    "header": {"quote_prefix": True, "bold": True},
    "text": {"quote_prefix": True},
    "integer": {"num_format": "0"},
    "date": {"num_format": r"yyyy\-mm\-dd"},
    "seconds": {"num_format": r"yyyy\-mm\-dd\ hh:mm:ss"},
    "milliseconds": {"num_format": r"yyyy\-mm\-dd\ hh:mm:ss.000"},
    "time": {"num_format": "hh:mm:ss"},
}


def check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"the result has more than the {MOST_ROWS:,} rows that an Excel sheet holds below its "
            "header. Write .csv or .parquet"
        )


class XlsxWriter(Writer):
    def __init__(self, form: ResultSchema) -> None:
        if len(form.schema) > MOST_COLUMNS:
            raise InputError(
                f"the result has {len(form.schema):,} columns, and an Excel sheet holds "
                f"{MOST_COLUMNS:,}. Write .csv or .parquet"
            )
        super().__init__(form)

    def encode(self, rows: Rows) -> pa.Table:
        table, at = self.form.table(rows), self.form.geometry
        if at is None:
            return table
        return table.set_column(at, table.column_names[at], to_wkt(table.column(at)))

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        size = _SheetSize(self.form.schema.names)
        # Rows come far faster than they are written, so a result that is too large is soon refused.
        tables = spool_beside(path, map(size.add, encoded))
        with scratch_folder(folder_beside(path)) as folder, open_output(path) as file:
            _write_workbook(file, folder, tables, size)
        notes: list[InputWarning] = [
            Note(f"Excel has no time zones, so {field.name!r} has the clock time in {zone}.")
            for field in self.form.schema
            if (zone := getattr(field.type, "tz", None))
        ]
        if names := list(size.fine_times):
            notes.append(InputWarning(f"Excel cuts the times in {listing(names)} to milliseconds."))
        return notes


class _SheetSize:
    """The columns' widths, measured while the rows are checked against Excel's limits."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.rows = names, 0
        self.widths = [len(name) for name in names]
        self.fine_times: dict[str, None] = {}

    def add(self, table: pa.Table) -> pa.Table:
        check_rows(self.rows + len(table))
        for at, column in enumerate(table.columns):
            is_float = pa.types.is_floating(column.type)
            width = 11 if is_float else self._longest(to_text(column), self.names[at])
            self.widths[at] = max(self.widths[at], width)
            if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
                clock = column if pa.types.is_time(column.type) else local_times(column)
                if pc.max(pc.add(pc.microsecond(clock), pc.nanosecond(clock))).as_py():
                    self.fine_times[self.names[at]] = None
        self.rows += len(table)
        return table

    def _longest(self, text: pa.Array, name: str) -> int:
        pairs = pc.count_substring_regex(text, r"[\x{10000}-\x{10FFFF}]")  # Two each, in UTF-16.
        lengths = pc.add(pc.utf8_length(text), pairs)
        if (row := pc.index(pc.greater(lengths, MOST_CHARACTERS), True).as_py()) >= 0:
            raise InputError(
                f"row {self.rows + row + 1} of column {name!r} has more than the "
                f"{MOST_CHARACTERS:,} characters that a cell in Excel holds. Write .csv or .parquet"
            )
        return pc.max(lengths).as_py() or 0


class _ExactFloat(float):
    """XlsxWriter formats a number to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


class _Sheet(Worksheet):
    """XlsxWriter's own escapes garble `_x0041_x0042_`, and pandas reads its CR as `_x000D_`.

    No public name changes them. These two are private, which is why its version is capped.
    """

    def _escape_control_characters(self, data: object) -> str:
        return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(data))

    def _escape_data(self, data: object) -> str:
        return super()._escape_data(str(data)).replace("\r", "&#13;")


class _ZipOutput:
    """A file that ignores writes once it is dropped.

    After a failure XlsxWriter leaves its `ZipFile` open, which writes again when it is collected.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file: IO[bytes] | None = file

    def write(self, data: bytes) -> int:
        return self.file.write(data) if self.file else len(data)

    def flush(self) -> None:
        pass


def _write_workbook(
    file: IO[bytes], folder: Path, tables: Iterable[pa.Table], size: _SheetSize
) -> None:
    output = _ZipOutput(file)
    book = Workbook(output, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
    sheet = book.add_worksheet(worksheet_class=_Sheet)
    styles = {name: book.add_format(style) for name, style in _STYLES.items()}
    try:
        sheet.freeze_panes(1, 0)
        for at, (name, width) in enumerate(zip(size.names, size.widths, strict=True)):
            sheet.set_column(at, at, min(max(width, 7), 50) + 2)
            sheet.write_string(0, at, name, styles["header"])
        step = max(_CELLS_AT_ONCE // len(size.names), 256)
        batches = (batch for table in tables for batch in table.to_batches(step))
        rows = (row for batch in batches for row in zip(*map(_cells, batch.columns), strict=True))
        for number, row in enumerate(rows, 1):
            for at, (value, style) in enumerate(row):
                if isinstance(value, str):
                    sheet.write_string(number, at, value, styles["text"])
                elif isinstance(value, bool):
                    sheet.write_boolean(number, at, value)
                elif value is not None:
                    sheet.write_number(number, at, _ExactFloat(value), styles.get(style))
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # The system's own error, such as a full disk.
    finally:
        output.file = None
        for scratch in sheet.row_data_fh, sheet.fh:
            with contextlib.suppress(OSError):
                scratch.close()


class _Numbers(NamedTuple):
    """Cells as Excel's numbers, with null for those that are none, and their styles' names."""

    values: pa.Array
    styles: pa.Array


def _cells(column: pa.Array) -> list[tuple[str | float | bool | None, str]]:
    """Each cell's value, and its style if it is a number."""
    if pa.types.is_dictionary(column.type) and not holds_text(column.type):
        column = column.dictionary_decode()
    if pa.types.is_boolean(column.type):
        return [(value, "") for value in column.to_pylist()]
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    text = to_text(column)
    numbers, styles = _as_numbers(column, text)
    cells = zip(numbers.to_pylist(), styles.to_pylist(), text.to_pylist(), strict=True)
    return [(cell or None, "") if n is None else (n, style) for n, style, cell in cells]


def _as_numbers(column: pa.Array, text: pa.Array) -> _Numbers:
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return _days(column)
    if pa.types.is_floating(kind):
        return _quantities(text, pc.is_finite(column.cast(pa.float64())))
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        digits = pc.replace_substring_regex(pc.ascii_ltrim(text, "-0."), r"\.(\d*[1-9])?0*$", r"\1")
        return _quantities(text, pc.less_equal(pc.binary_length(digits), _DIGITS))
    if holds_text(kind):
        return _numbers_in_text(text)
    return _Numbers(pa.nulls(len(text)), pa.nulls(len(text)))


def _quantities(text: pa.Array, fits: pa.Array) -> _Numbers:
    values = pc.if_else(fits, text, None).cast(pa.float64())
    # The general format shows twelve digits or more as 1.23457E+11.
    is_long = pc.match_substring_regex(text, r"^(-\d{11,}|\d{12,})$")
    return _Numbers(values, pc.if_else(is_long, "integer", "general"))


def _numbers_in_text(text: pa.Array) -> _Numbers:
    """The cells that a number or a date spells in just the same way."""
    values, styles = _quantities(text, pc.match_substring_regex(text, _NUMBER))
    is_whole = pc.invert(pc.match_substring(text, "."))
    values = pc.if_else(pc.or_(is_whole, pc.equal(to_text(values), text)), values, None)
    for form, (pattern, kind) in _DATES.items():
        likely = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
        times = pc.strptime(likely, form, "s", error_is_null=True).cast(kind)
        days = _days(pc.if_else(pc.equal(to_text(times), text), times, None))
        styles = pc.if_else(days.values.is_valid(), days.styles, styles)
        values = pc.coalesce(values, days.values)
    return _Numbers(values, styles)


def _days(column: pa.Array) -> _Numbers:
    """Days since Excel's epoch, by the clock of the column's own zone. Null past its calendar."""
    kind = column.type
    if pa.types.is_time(kind):
        ticks = column.cast(pa.time64("ns")).view(pa.int64()).cast(pa.float64())
        return _Numbers(pc.divide(ticks, _DAY * 1e6), pa.repeat("time", len(column)))
    if pa.types.is_date(kind):
        ticks, a_day = column.cast(pa.date32(), safe=False).view(pa.int32()), 1.0
        styles = pa.repeat("date", len(column))
    else:
        clock = local_times(column)
        ticks = clock.view(pa.int64())
        a_day = _DAY * {"s": 1e-3, "ms": 1, "us": 1e3, "ns": 1e6}[kind.unit]
        styles = pc.if_else(pc.equal(pc.subsecond(clock), 0), "seconds", "milliseconds")
    days = pc.add(pc.divide(ticks.cast(pa.float64(), safe=False), a_day), _EPOCH)
    fits = pc.and_(pc.greater_equal(days, _FIRST_DAY), pc.less(days, _LAST_DAY + 1 - 1 / _DAY))
    return _Numbers(pc.if_else(fits, days, None), styles)
