"""Cells as float64: correctly rounded, and NaN where a cell holds no number.

Text may have either decimal mark, and marks between its thousands.
"""

import contextlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.angles import parse_angles
from ringfence.cells.columns import Column, flat_cells, holds_text, is_text
from ringfence.cells.parsers.decimals import read_decimals
from ringfence.cells.text_buffers import as_texts, bytes_of, scratch
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Option

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[%s]\d{3}$"
_COMMA_GROUPS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_DOT_GROUPS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_SPACE_GROUPS = r"^[+-]?[1-9]\d{0,2}([ '\x{2019}]\d{3})+([.,]\d*)?$"
# Cells that show which mark is the decimal one: by a fraction, or by two marks between thousands.
_SHOWS_MARK = {
    ".": r"^[+-]?([\d, '\x{2019}]*\.\d+([eE][+-]?\d+)?|[1-9]\d{0,2}(,\d{3}){2,})$",
    ",": r"^[+-]?([\d. '\x{2019}]*,\d+([eE][+-]?\d+)?|[1-9]\d{0,2}(\.\d{3}){2,})$",
}
_GIVE_THE_MARK = (
    "Give the decimal mark with ",
    Option("decimal", "."),
    " or ",
    Option("decimal", ","),
)


class Notation(NamedTuple):
    """How to read `1,234` and `1.234`, the only cells that can mean two numbers.

    `dot` and `comma` say whether that mark is a decimal one there, and are None if nothing tells.
    If the notation was `guessed` from the first rows, a later cell that contradicts it is refused.
    """

    dot: bool | None = True
    comma: bool | None = None
    guessed: bool = False


DEGREES = Notation(dot=True, comma=True)  # No angle reaches a thousand.
MARKS = {".": Notation(dot=True, comma=False), ",": Notation(dot=False, comma=True)}


def notation_of(cells: Column, *, otherwise: Notation) -> Notation:
    """The decimal mark that the unambiguous cells agree on, or `otherwise` if there are none."""
    cells = flat_cells(cells)
    shown = [MARKS[mark] for mark in MARKS if len(_cells_that_show(mark, cells))]
    if len(shown) == 2:
        return Notation(None, None)
    return (shown[0] if shown else otherwise)._replace(guessed=True)


def to_floats(column: Column, notation: Notation) -> FloatArray:
    """
    >>> to_floats(pa.array([" 37,75 ", "1.234,5", "n/a", None]), DEGREES).tolist()
    [37.75, 1234.5, nan, nan]
    """
    cells = flat_cells(column)
    if is_text(cells.type):
        return _read(cells, notation)
    if pa.types.is_decimal(cells.type):  # Arrow's own cast is not correctly rounded.
        return _read(cells.cast(pa.large_string()), MARKS["."])
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid as error:
        raise InputError(f"a coordinate is too large for float64 to hold: {error}") from error


def to_degrees(column: Column, axis: int) -> FloatArray:
    """Longitudes (axis 0) or latitudes, which may also have minutes, seconds and a hemisphere."""
    degrees = to_floats(column, DEGREES)
    if holds_text(column.type) and len(rest := np.flatnonzero(np.isnan(degrees))):
        cells = flat_cells(column, pa.string()).take(rest)
        if pc.any(_match(cells, r"\d")).as_py():
            degrees = degrees.copy()
            degrees[rest] = parse_angles(cells, axis)
    return degrees


def _read(cells: pa.Array, notation: Notation) -> FloatArray:
    """A kernel reads the simple decimals, and Arrow the rest."""
    cells = cells.fill_null("") if cells.null_count else cells
    texts, numbers, rest = as_texts(cells), scratch(len(cells), np.float64), cells[:0]
    if read_decimals(texts, bool(notation.dot), bool(notation.comma), numbers):
        rows = np.flatnonzero(np.isnan(numbers) & (np.diff(texts.offsets) > 0))
        rest = cells.take(rows)
        numbers[rows] = _parse(rest, notation).to_numpy(zero_copy_only=False)
    if notation.guessed and bool(notation.dot) != bool(notation.comma):
        mark, other = ".," if notation.dot else ",."
        # Searching the bytes is far quicker than matching every cell.
        suspects = cells if (bytes_of(cells) == ord(other)).any() else rest
        if len(contrary := _cells_that_show(other, suspects)):
            raise InputError(
                f"{contrary[0].as_py()!r} does not fit the decimal mark {mark!r}, which the first "
                "rows suggested. ",
                *_GIVE_THE_MARK,
            )
    return numbers


def _cells_that_show(mark: str, cells: pa.Array) -> pa.Array:
    """The cells that are numbers only if this is the decimal mark."""
    if not len(cells):
        return cells
    cells = _tidy(cells)
    cells = cells.filter(_match(cells, _SHOWS_MARK[mark]))
    return cells.filter(pc.invert(_match(cells, _EITHER_WAY % mark)))


def _parse(cells: pa.Array, notation: Notation) -> pa.Array:
    if notation.dot:
        with contextlib.suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    cells = _with_decimal_dot(_tidy(cells), notation)
    return _null_unless(_match(cells, _NUMBER), cells).cast(pa.float64())


def _tidy(cells: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
        cells = pc.utf8_rtrim(cells, " \N{DEGREE SIGN}")
    cells = pc.ascii_trim_whitespace(cells)
    if pc.any(pc.ends_with(cells, "-")).as_py():  # As accounting programs export negatives.
        cells = pc.replace_substring_regex(cells, r"^([\d.,]+)-$", r"-\1")
    return cells


def _with_decimal_dot(cells: pa.Array, notation: Notation) -> pa.Array:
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
            cell = cells.filter(unclear)[0].as_py()
            raise InputError(f"{cell!r} could be a decimal or in the thousands. ", *_GIVE_THE_MARK)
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
