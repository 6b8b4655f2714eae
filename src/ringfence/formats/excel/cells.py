"""A column as a worksheet's cells. Each is a number, a date, a boolean or text, never a formula."""

from enum import IntEnum

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.numbers import holds_text
from ringfence.cells.to_text import to_text
from ringfence.formats.kml.markup import FORBIDDEN, escaped, glued, replaced


class Style(IntEnum):
    """The cell formats of the workbook, in its order."""

    GENERAL = 0
    TEXT = 1
    HEADER = 2
    INTEGER = 3
    DATE = 4
    DATE_TIME = 5
    MILLISECONDS = 6
    TIME = 7


_DAY = 86_400_000  # Milliseconds.
_EPOCH = 25_569  # Excel's number for 1970-01-01.
_FIRST_DAY, _LAST_DAY = 61, 2_958_465  # Before March 1900, Excel's calendar is a day out.
_DIGITS = 15  # Excel turns any more to zeros.
_NUMBER = r"^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,14})\.\d{0,19}[1-9])$"
_DATES = {
    Style.DATE: r"^[12]\d{3}-\d\d-\d\d$",
    Style.DATE_TIME: r"^[12]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d$",
}
_CODES = {mark: f"_x{ord(mark):04X}_" for mark in FORBIDDEN}


def cells_of(column: pa.Array) -> pa.Array:
    """Each cell's XML from just after its address, or null for an empty one."""
    kind = column.type
    if pa.types.is_dictionary(kind) and not holds_text(kind):
        return cells_of(column.dictionary_decode())
    if pa.types.is_boolean(kind):
        return glued(' t="b"><v>', to_text(column.cast(pa.int8())), "</v></c>")
    if pa.types.is_floating(kind):
        numbers = pc.if_else(pc.is_finite(column.cast(pa.float64())), to_text(column), None)
        return _or_text(_numbers(numbers), pc.if_else(pc.is_nan(column), None, column))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return _or_text(_times(column), column)
    text = to_text(column)
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        digits = pc.ascii_ltrim(text, "-0.")
        if pa.types.is_decimal(kind):
            digits = pc.replace_substring_regex(digits, r"\.(\d*[1-9])?0*$", r"\1")
        held = pc.less_equal(pc.binary_length(digits), _DIGITS)
        return _or_text(_numbers(pc.if_else(held, text, None)), text)
    if not holds_text(kind):
        return text_cells(text)
    text = pc.if_else(pc.equal(text, ""), None, text)
    return _or_text(pc.coalesce(_numbers(_true_numbers(text)), *_true_dates(text)), text)


def text_cells(text: pa.Array, style: Style = Style.TEXT) -> pa.Array:
    # Excel reads _x0041_ as A.
    if pc.any(pc.match_substring(text, "_x")).as_py():
        text = pc.replace_substring_regex(text, r"_(x[0-9A-Fa-f]{4})", r"_x005F_\1")
    start = f' s="{style:d}" t="inlineStr"><is><t xml:space="preserve">'
    return glued(start, escaped(replaced(text, _CODES)), "</t></is></c>")


def _or_text(cells: pa.Array, column: pa.Array) -> pa.Array:
    if cells.null_count == column.null_count:
        return cells
    return pc.coalesce(cells, text_cells(pc.if_else(cells.is_null(), to_text(column), None)))


def _numbers(text: pa.Array) -> pa.Array:
    cells = _styled(text, Style.GENERAL)
    # The general format shows twelve digits or more as 1.23457E+11.
    long = pc.and_(
        pc.greater(pc.binary_length(text), 11), pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    )
    return pc.if_else(long, _styled(text, Style.INTEGER), cells) if long.true_count else cells


def _styled(numbers: pa.Array, style: Style) -> pa.Array:
    return glued(f' s="{style:d}"><v>' if style else "><v>", numbers, "</v></c>")


def _true_numbers(text: pa.Array) -> pa.Array:
    """The cells that a number spells in just the same way, and null for the rest."""
    likely = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    whole = pc.invert(pc.match_substring(likely, "."))
    same = pc.equal(to_text(likely.cast(pa.float64())), likely)
    return pc.if_else(pc.or_(whole, same), likely, None)


def _true_dates(text: pa.Array) -> list[pa.Array]:
    """The same for dates, which is how those of a CSV or of another workbook come."""
    found = []
    for style, pattern in _DATES.items():
        if (likely := pc.match_substring_regex(text, pattern)).true_count:
            form = "%Y-%m-%d" if style == Style.DATE else "%Y-%m-%d %H:%M:%S"
            times = pc.strptime(pc.if_else(likely, text, None), form, "s", error_is_null=True)
            times = times.cast(pa.date32()) if style == Style.DATE else times
            found.append(_times(pc.if_else(pc.equal(to_text(times), text), times, None)))
    return found


def _times(column: pa.Array) -> pa.Array:
    """Days since Excel's epoch, by the clock of the column's own zone. Null past its calendar."""
    kind = column.type
    if pa.types.is_time(kind):
        ticks = column.cast(pa.time64("ns")).view(pa.int64()).cast(pa.float64())
        return _styled(to_text(pc.divide(ticks, _DAY * 1e6)), Style.TIME)
    if pa.types.is_date(kind):
        ticks, a_day = column.cast(pa.date32(), safe=False).view(pa.int32()), 1.0
    else:
        ticks = (pc.local_timestamp(column) if kind.tz else column).view(pa.int64())
        a_day = _DAY * {"s": 1e-3, "ms": 1, "us": 1e3, "ns": 1e6}[kind.unit]
    days = pc.add(pc.divide(ticks.cast(pa.float64(), safe=False), a_day), _EPOCH)
    held = pc.and_(pc.greater_equal(days, _FIRST_DAY), pc.less(days, _LAST_DAY + 1 - 1 / _DAY))
    text = to_text(pc.if_else(held, days, None))
    if pa.types.is_date(kind):
        return _styled(text, Style.DATE)
    whole = pc.equal(pc.subsecond(column), 0)
    return pc.if_else(whole, _styled(text, Style.DATE_TIME), _styled(text, Style.MILLISECONDS))
