"""Angles as people write them: with minutes and seconds, or with a letter for the hemisphere."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError

# For longitude and then latitude: the words for the positive side, and for the negative one.
HEMISPHERES = (
    ("e|east(?:ern)?|est|este|leste|ost|[ns]e", "w|west(?:ern)?|ouest|oeste|ovest|[ns]w"),
    ("n|north(?:ern)?|nord|norte|n[ew]", "s|south(?:ern)?|s[uü]d|sur|sul|s[ew]"),
)

_NUMBER = r"\d{1,3}(?:[.,]\d*)?"
_DEGREE = r"\s*(?:[°º\x{2DA}*d]|deg)"
_TICK = r"['`\x{B4}\x{2018}\x{2019}\x{2032}]"
_MINUTE = rf"\s*(?:{_TICK}|m|min)"
_SECOND = rf'\s*(?:["\x{{201C}}\x{{201D}}\x{{2033}}]|{_TICK}{_TICK}|sec)'
_GAP = r"[\s:-]+"
_ANGLE = (
    rf"^(?P<before>[a-zü]*)\s*(?P<sign>[+\-\x{{2212}}]?)\s*(?P<degrees>{_NUMBER})"
    rf"(?:(?:{_DEGREE}\s*|{_GAP})(?P<minutes>{_NUMBER})"
    rf"(?:(?:{_MINUTE}\s*|{_GAP})(?P<seconds>{_NUMBER})(?:{_SECOND})?|{_MINUTE})?|{_DEGREE})?"
    r"\s*(?P<after>[a-zü]*)$"
)
# NMEA's 4530.000N and aviation's 453000N have no marks. No angle has four digits.
_PACKED = r"^[nsew]\d{4}|^\d{4,}(\.\d*)?\s*[nsew]$"
_UNPACKINGS = (
    (r"^([nsew]?)(\d{2,3})(\d\d)(\d\d(?:\.\d+)?)\s*([nsew]?)$", r"\1\2 \3 \4\5"),
    (r"^([nsew]?)(\d{2,3})(\d\d(?:\.\d+)?)\s*([nsew]?)$", r"\1\2 \3\4"),
)
_MOST_DECIMALS = 9  # 360 * 3600 * 10**9 is below 2**53.


def parse_angles(cells: pa.Array, axis: int) -> FloatArray:
    """Degrees of longitude (axis 0) or latitude, and NaN for a cell that is no such angle.

    >>> parse_angles(pa.array(["23°30'00\\"S", "N45 06.000", "41.5N", "41.5E"]), 1).tolist()
    [-23.5, 45.1, 41.5, nan]
    """
    found = pc.extract_regex(_respelled(cells), _ANGLE)
    before, sign, *numbers, after = (part.fill_null("") for part in found.flatten())
    sides = hemisphere_signs(pc.binary_join_element_wise(before, after, ""), axis)
    minus = pc.match_substring_regex(sign, r"[^+]").to_numpy(zero_copy_only=False)
    return signed(np.where(minus, -1, 1) * from_parts(*numbers), sides)


def has_angle_marks(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a cell has minutes or a hemisphere after its degree sign, as no planar one would."""
    return bool(pc.any(pc.match_substring_regex(cells, r"\d\s*[°º]\s*[\dNSEW]")).as_py())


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
        pc.match_substring_regex(words, f"^(?:{side})$").to_numpy(zero_copy_only=False)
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
    if pc.any(packed := pc.match_substring_regex(cells, _PACKED)).as_py():
        for pattern, spaced in _UNPACKINGS:
            cells = pc.if_else(packed, pc.replace_substring_regex(cells, pattern, spaced), cells)
    return cells


def _floats(text: pa.Array) -> FloatArray:
    numbers = pc.if_else(pc.greater(pc.binary_length(text), 0), text, None).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def _decimals(text: pa.Array) -> FloatArray:
    point = pc.find_substring(text, ".").to_numpy()
    return np.where(point < 0, 0, pc.binary_length(text).to_numpy() - point - 1)
