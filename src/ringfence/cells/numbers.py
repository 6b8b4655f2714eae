"""Coordinate cells as float64: correctly rounded, and NaN where a cell holds no number."""

import contextlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.angles import parse_angles
from ringfence.cells.parsers.decimals import read_decimals
from ringfence.cells.text_buffers import as_texts, one_array, scratch
from ringfence.errors import InputError, Option

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[%s]\d{3}$"
_COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_DOT_GROUPS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_SPACE_GROUPS = r"^[+-]?[1-9]\d{0,2}([ '\x{2019}]\d{3})+([.,]\d*)?$"


class Notation(NamedTuple):
    """How to read `1,234` and `1.234`, the only cells that can mean two numbers.

    Each field says whether its mark is a decimal one there, and is None if nothing tells.
    """

    dot: bool | None = True
    comma: bool | None = None


DEGREES = Notation(dot=True, comma=True)  # No angle reaches a thousand.
MARKS = {".": Notation(dot=True, comma=False), ",": Notation(dot=False, comma=True)}


def notation_of(cells: pa.Array, *, otherwise: Notation) -> Notation:
    """The decimal mark that a table's unambiguous cells agree on."""
    cells = _tidy(cells)
    clear = cells.filter(pc.invert(_match(cells, _EITHER_WAY % ".,")))
    used = [
        notation
        for mark, notation in MARKS.items()
        if pc.any(_match(clear, rf"^[+-]?[^{mark}a-z]*[{mark}]\d+([eE][+-]?\d+)?$")).as_py()
    ]
    return used[0] if len(used) == 1 else Notation(None, None) if used else otherwise


def to_floats(column: pa.Array | pa.ChunkedArray, notation: Notation) -> NDArray[np.float64]:
    """
    >>> to_floats(pa.array([" 37,75 ", "1.234,5", "n/a", None]), DEGREES).tolist()
    [37.75, 1234.5, nan, nan]
    """
    if pa.types.is_dictionary(column.type):
        coded = column.type.value_type
        column = as_strings(column) if is_text(coded) else column.cast(coded)
    if is_text(column.type) or pa.types.is_decimal(column.type):
        # Arrow's own cast of a decimal is not correctly rounded, so it goes by way of text.
        text = column.cast(pa.string())
        return _read(one_array(text), notation if is_text(column.type) else MARKS["."])
    try:
        return column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid as error:
        raise InputError(f"a coordinate is too large for float64 to hold: {error}") from error


def to_degrees(column: pa.Array | pa.ChunkedArray, axis: int) -> NDArray[np.float64]:
    """Longitudes (axis 0) or latitudes, which may also have minutes, seconds and a hemisphere."""
    degrees = to_floats(column, DEGREES)
    if holds_text(column.type) and len(rest := np.flatnonzero(np.isnan(degrees))):
        cells = as_strings(column).take(rest)
        if pc.any(_match(cells, r"\d")).as_py():
            degrees = degrees.copy()
            degrees[rest] = parse_angles(cells, axis)
    return degrees


def as_strings(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array of plain strings, which every text function of Arrow's takes."""
    if pa.types.is_dictionary(column.type):  # Arrow cannot look up string views.
        column = column.cast(pa.dictionary(column.type.index_type, pa.string()))
    cells = column.cast(pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def holds_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def holds_numbers(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return is_text(kind) or any(test(kind) for test in tests)


def _read(cells: pa.Array, notation: Notation) -> NDArray[np.float64]:
    """Plain decimals are read by a kernel, so that a few odd cells do not slow the rest."""
    cells = cells.fill_null("") if cells.null_count else cells
    texts, numbers = as_texts(cells), scratch(len(cells), np.float64)
    if read_decimals(texts, bool(notation.dot), bool(notation.comma), numbers):
        rest = np.flatnonzero(np.isnan(numbers) & (np.diff(texts.offsets) > 0))
        numbers[rest] = _parse(cells.take(rest), notation).to_numpy(zero_copy_only=False)
    return numbers


def _parse(cells: pa.Array, notation: Notation) -> pa.Array:
    if notation.dot:
        with contextlib.suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    cells = _plain(_tidy(cells), notation)
    return _null_unless(_match(cells, _NUMBER), cells).cast(pa.float64())


def _tidy(cells: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
        cells = pc.utf8_rtrim(cells, " \N{DEGREE SIGN}")
    cells = pc.ascii_trim_whitespace(cells)
    if pc.any(pc.ends_with(cells, "-")).as_py():  # As accounting programs export negatives.
        cells = pc.replace_substring_regex(cells, r"^([\d.,]+)-$", r"-\1")
    return cells


def _plain(cells: pa.Array, notation: Notation) -> pa.Array:
    """Drop the marks between thousands, and write the decimal mark as a dot."""
    cells = _drop(cells, _match(cells, _SPACE_GROUPS), r"[ '\x{2019}]")
    for mark, groups, decimal in (
        (".", _DOT_GROUPS, notation.dot),
        (",", _COMMA_GROUPS, notation.comma),
    ):
        grouped = _match(cells, groups)
        if not pc.any(grouped).as_py():
            continue
        unclear = _match(cells, _EITHER_WAY % mark)
        if decimal is None and pc.any(unclear).as_py():
            raise InputError(
                f"the coordinate {cells.filter(unclear)[0].as_py()!r} could be a decimal or in "
                "the thousands. Give the decimal mark with ",
                Option("decimal", "."),
                " or ",
                Option("decimal", ","),
            )
        cells = _drop(cells, pc.and_not(grouped, unclear) if decimal else grouped, f"[{mark}]")
    return pc.replace_substring(cells, ",", ".")


def _drop(cells: pa.Array, where: pa.Array, pattern: str) -> pa.Array:
    if not pc.any(where).as_py():
        return cells
    return pc.if_else(where, pc.replace_substring_regex(cells, pattern, ""), cells)


def _null_unless(keep: pa.Array, cells: pa.Array) -> pa.Array:
    return cells if pc.all(keep).as_py() else pc.if_else(keep, cells, None)


def _match(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)
