"""Cells as float64: correctly rounded, and NaN where a cell holds no number.

Text may have either decimal mark, and marks between its thousands. An angle may also have minutes
and seconds, and a letter for the hemisphere.
"""

import contextlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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

# For longitude and then latitude: the words for the positive side, and for the negative one.
HEMISPHERES = (
    ("e|east(?:ern)?|est|este|leste|ost|[ns]e", "w|west(?:ern)?|ouest|oeste|ovest|[ns]w"),
    ("n|north(?:ern)?|nord|norte|n[ew]", "s|south(?:ern)?|s[uü]d|sur|sul|s[ew]"),
)

_PART = r"\d{1,3}(?:[.,]\d*)?"
_DEGREE = r"\s*(?:[°º\x{2DA}*d]|deg)"
_TICK = r"['`\x{B4}\x{2018}\x{2019}\x{2032}]"
_MINUTE = rf"\s*(?:{_TICK}|m|min)"
_SECOND = rf'\s*(?:["\x{{201C}}\x{{201D}}\x{{2033}}]|{_TICK}{_TICK}|sec)'
_GAP = r"[\s:-]+"
_ANGLE = (
    rf"^(?P<before>[a-zü]*)\s*(?P<sign>[+\-\x{{2212}}]?)\s*(?P<degrees>{_PART})"
    rf"(?:(?:{_DEGREE}\s*|{_GAP})(?P<minutes>{_PART})"
    rf"(?:(?:{_MINUTE}\s*|{_GAP})(?P<seconds>{_PART})(?:{_SECOND})?|{_MINUTE})?|{_DEGREE})?"
    r"\s*(?P<after>[a-zü]*)$"
)
# NMEA's 4530.000N and aviation's 453000N have no marks. No angle has four digits.
_PACKED = r"^[nsew]\d{4}|^\d{4,}(\.\d*)?\s*[nsew]$"
_UNPACKINGS = (
    (r"^([nsew]?)(\d{2,3})(\d\d)(\d\d(?:\.\d+)?)\s*([nsew]?)$", r"\1\2 \3 \4\5"),
    (r"^([nsew]?)(\d{2,3})(\d\d(?:\.\d+)?)\s*([nsew]?)$", r"\1\2 \3\4"),
)
_MOST_DECIMALS = 9  # 360 * 3600 * 10**9 is below 2**53.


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
    if column.type == pa.float64():
        return column.to_numpy(zero_copy_only=False)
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
    return pc.if_else(_match(cells, _NUMBER), cells, None).cast(pa.float64())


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


def _match(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def parse_angles(cells: pa.Array, axis: int) -> FloatArray:
    """Degrees of longitude (axis 0) or latitude, and NaN for a cell that is no such angle.

    >>> parse_angles(pa.array(["23°30'00\\"S", "N45 06.000", "41.5N", "41.5E"]), 1).tolist()
    [-23.5, 45.1, 41.5, nan]
    """
    found = pc.extract_regex(_respelled(cells), _ANGLE)
    before, sign, *numbers, after = (part.fill_null("") for part in found.flatten())
    sides = hemisphere_signs(pc.binary_join_element_wise(before, after, ""), axis)
    minus = _match(sign, r"[^+]").to_numpy(zero_copy_only=False)
    return signed(np.where(minus, -1, 1) * from_parts(*numbers), sides)


def has_angle_marks(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a cell has minutes or a hemisphere after its degree sign, as no planar one would."""
    return bool(pc.any(_match(cells, r"\d\s*[°º]\s*[\dNSEW]")).as_py())


def from_parts(degrees: pa.Array, minutes: pa.Array, seconds: pa.Array) -> FloatArray:
    """Degrees from text without signs, where only the last part may have a fraction.

    One division of two exact integers gives the nearest float, so 45°06' is 45.1 and lies on a
    border there. The sum of three quotients would not.
    """
    parts = [pc.replace_substring(part, ",", ".") for part in (degrees, minutes, seconds)]
    d, m, s = (_floats(part) for part in parts)
    decimals = np.maximum.reduce([_decimals(part) for part in parts[1:]])
    scale = 10.0 ** np.minimum(decimals, _MOST_DECIMALS)
    whole = np.isnan(m) & np.isnan(s)
    m, s = np.nan_to_num(m), np.nan_to_num(s)
    fine = [np.where(decimals <= _MOST_DECIMALS, np.rint(p * scale), p * scale) for p in (m, s)]
    angles = (3600 * scale * d + 60 * fine[0] + fine[1]) / (3600 * scale)
    # Programs that round write 60 for 59.96.
    sound = (d % 1 == 0) & (m <= 60) & (s <= 60) & ((m % 1 == 0) | (s == 0))
    return np.where(whole, d, np.where(sound, angles, np.nan))


def hemisphere_signs(cells: pa.Array, axis: int) -> FloatArray:
    """1 for east, north or nothing, -1 for west or south, and NaN for anything else."""
    coded = cells.fill_null("").dictionary_encode()
    words = pc.utf8_lower(pc.utf8_trim_whitespace(coded.dictionary))
    if axis == 0 and "o" in words.to_pylist():
        raise InputError(
            "the hemisphere O is east in German and Dutch, but west in French and Spanish. "
            "Write E or W"
        )
    positive, negative = (
        _match(words, f"^(?:{side})$").to_numpy(zero_copy_only=False)
        for side in (f"|{HEMISPHERES[axis][0]}", HEMISPHERES[axis][1])
    )
    return np.select([positive, negative], [1.0, -1.0], np.nan)[coded.indices.to_numpy()]


def signed(angles: FloatArray, sides: FloatArray) -> FloatArray:
    """Both -73.5 W and -73.5 E are west: one repeats the sign, and the other is a unit."""
    return np.where(sides < 0, -np.abs(angles), angles * sides)


def _respelled(cells: pa.Array) -> pa.Array:
    cells = pc.replace_substring(cells, "\N{NO-BREAK SPACE}", " ")
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    if pc.any(pc.match_substring(cells, "m")).as_py():  # The s of 23d30m15s is not south.
        cells = pc.replace_substring_regex(cells, r"(\dm\s*[\d.,]+)s", r'\1"')
    if pc.any(packed := _match(cells, _PACKED)).as_py():
        for pattern, spaced in _UNPACKINGS:
            cells = pc.if_else(packed, pc.replace_substring_regex(cells, pattern, spaced), cells)
    return cells


def _floats(text: pa.Array) -> FloatArray:
    numbers = pc.if_else(pc.greater(pc.binary_length(text), 0), text, None).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def _decimals(text: pa.Array) -> FloatArray:
    point = pc.find_substring(text, ".").to_numpy()
    return np.where(point < 0, 0, pc.binary_length(text).to_numpy() - point - 1)
