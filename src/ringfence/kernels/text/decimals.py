"""Plain decimals to and from float64, exactly. Any other number is left to other code."""

import math

import numpy as np

from ringfence.kernels.jit.compiler import inlined, kernel
from ringfence.kernels.jit.intrinsics import fma, unsigned
from ringfence.kernels.jit.types import Floats, OutBytes, OutFloats, OutInts
from ringfence.kernels.text.spans import SPACE, Bytes, Texts

MOST_CHARACTERS = 22  # Of a number that `write_decimals` writes.

_ZERO, _MINUS, _PLUS, _DOT, _COMMA = b"0-+.,"
_POWERS = np.array([float(10**n) for n in range(23)])  # All those that float64 holds exactly.


@inlined
def _digits(data: Bytes, at: int, stop: int, number: int) -> tuple[int, int]:
    """Append digits to a number while it has room, and say where they stopped."""
    while at < stop and number < 10**17:
        digit = np.int64(data[unsigned(at)]) - _ZERO
        if unsigned(digit) > unsigned(9):
            break
        at, number = at + 1, 10 * number + int(digit)
    return at, number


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


@kernel
def read_decimals(cells: Texts, dot: bool, comma: bool, out: OutFloats) -> int:
    """Read cells such as -12.5 or -12,5. Others give NaN, and are counted unless they are empty.

    `dot` and `comma` say whether that mark is a decimal one even where it may mark thousands.
    """
    data, unread = cells.data, 0
    for row in range(len(out)):
        start, stop = cells.offsets[row], cells.offsets[row + 1]
        out[row] = math.nan
        if start == stop:
            continue
        start += data[unsigned(start)] == SPACE and start + 1 < stop
        sign = data[unsigned(start)]
        start += (sign == _MINUS) | (sign == _PLUS)
        at, number = _digits(data, start, stop, 0)
        whole, places, is_clear = at - start, 0, True
        mark = data[unsigned(min(at, stop - 1))]
        if at < stop and (mark == _DOT) | (mark == _COMMA):
            end, number = _digits(data, at + 1, stop, number)
            at, places = end, end - at - 1
            is_clear = (dot if mark == _DOT else comma) or places != 3 or whole > 3
        if at == stop and is_clear and whole + places > 0 and places < len(_POWERS):
            value = _quotient(number, _POWERS[unsigned(places)])
            out[row] = -value if sign == _MINUS else value
        unread += math.isnan(out[row])
    return unread


@inlined
def _short_decimal(size: float) -> tuple[int, int]:
    """The digits of the shortest decimal that reads as `size`, and how many follow the point.

    No two decimals of up to 15 digits read as one float, so any that does is the only one.
    The digits are -1 if there is none.
    """
    places = 14
    while places > 5 and size >= _POWERS[unsigned(15 - places)]:
        places -= 1
    digits = int(size * _POWERS[unsigned(places)] + 0.5)
    if digits / _POWERS[unsigned(places)] != size:
        return -1, 0
    for zeros, power in ((8, 10**8), (4, 10**4), (2, 100), (1, 10)):
        if places > zeros and digits % power == 0:
            digits, places = digits // power, places - zeros
    return digits, places


@kernel
def write_decimals(values: Floats, out: OutBytes, ends: OutInts) -> int:
    """Write values as `repr` does, and note where each ends.

    Those that need over 15 digits, or are very large or small, are left empty and counted.
    """
    at = unwritten = 0
    for row in range(len(values)):
        size = abs(values[row])
        digits, places = _short_decimal(size) if 1e-4 <= size < 1e10 or size == 0 else (-1, 0)
        if digits < 0:
            unwritten += 1
        else:
            out[unsigned(at)] = _MINUS
            at += math.copysign(1.0, values[row]) < 0
            whole = 1
            while size >= _POWERS[unsigned(whole)]:
                whole += 1
            rest, ten = np.uint64(digits), np.uint64(10)
            for place in range(whole + places - 1, -1, -1):
                out[unsigned(at + place + (place >= whole))] = np.uint64(_ZERO) + rest % ten
                rest //= ten
            out[unsigned(at + whole)] = _DOT
            at += whole + places + 1
        ends[row] = at
    return unwritten
