"""Simple decimals as float64, correctly rounded. Any other number is left to other code.

A simple decimal has an optional sign, at most 18 significant digits, at most one mark and no
exponent. Its digits are read as an integer. One division then gives the nearest float if both
operands are exact (Clinger, "How to read floating point numbers accurately", 1990), and otherwise
is corrected by its remainder. Unlike Arrow's cast, this does not fail on a cell that is no number.
"""

import math

import numpy as np

from ringfence.cells.parsers.spans import SPACE, Bytes, Texts
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import fma, unsigned
from ringfence.native.types import OutFloats

_ZERO, _MINUS, _PLUS, _DOT, _COMMA = b"0-+.,"
_POWERS = np.array([float(10**n) for n in range(23)])  # All those that float64 holds exactly.


@inlined
def _with_digits(number: int, data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """The number with the digits from `at` on appended, until it has 18, and where they end."""
    while at < stop and unsigned(data[unsigned(at)] - _ZERO) <= 9 and number < 10**17:
        number, at = 10 * number + data[unsigned(at)] - _ZERO, at + 1
    return number, at


@inlined
def _quotient(number: int, power: float) -> float:
    """The float nearest to `number / power`, or NaN if that is too close to a tie to be sure."""
    high = float(number)
    quotient = high / power
    if number <= 2**53:  # Both are exact, so the division is the only rounding.
        return quotient
    # The remainder is exact, so the correction is off by two roundings, far less than it is varied.
    correction = (fma(-quotient, power, high) + float(number - int(high))) / power
    nearest = quotient + correction * (1 - 2.0**-40)
    return nearest if nearest == quotient + correction * (1 + 2.0**-40) else math.nan


@inlined
def decimal_in(data: Bytes, start: int, stop: int, dot: bool, comma: bool) -> float:
    """The number in `data[start:stop]`, which is not empty, or NaN. See `read_decimals`."""
    lead = data[unsigned(start)]
    first = start + ((lead == _MINUS) | (lead == _PLUS))
    number, point = _with_digits(0, data, first, stop)
    places = 0
    if point < stop:
        number, end = _with_digits(number, data, point + 1, stop)
        places, mark = stop - point - 1, data[unsigned(point)]
        if end < stop or (mark != _DOT) & (mark != _COMMA) or places >= len(_POWERS):
            return math.nan
        if places == 3 and point - first <= 3 and not (dot if mark == _DOT else comma):
            return math.nan
    if point - first + places == 0:
        return math.nan
    return _quotient(number, _POWERS[unsigned(places)]) * (1 - 2 * (lead == _MINUS))


@kernel
def read_decimals(cells: Texts, dot: bool, comma: bool, out: OutFloats) -> int:
    """Read cells such as -12.5 or -12,5. Others give NaN, and are counted unless they are empty.

    `dot` and `comma` say whether that mark is a decimal one even where it may mark thousands.
    """
    data, unread = cells.data, 0
    for row in range(len(out)):
        start, stop = cells.offsets[row], cells.offsets[row + 1]
        if stop - start > 1 and data[unsigned(start)] == SPACE:
            start += 1
        value = decimal_in(data, start, stop, dot, comma) if start < stop else math.nan
        out[row] = value
        unread += math.isnan(value) & (stop > start)
    return unread
