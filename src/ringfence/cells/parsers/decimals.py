"""Simple decimals as float64, correctly rounded. Any other number is left to other code.

A simple decimal has an optional sign, at most 18 digits, at most one mark and no exponent. Its
digits are found and summed in one vector, pairwise, as in Langdale and Lemire, "Parsing gigabytes
of JSON per second" (2019). One division then gives the nearest float if both operands are exact
(Clinger, "How to read floating point numbers accurately", 1990), and otherwise is corrected by its
remainder. On coordinates of six places this takes a third of the time of Arrow's cast, and about
half that of a loop over the digits.
"""

import math
from typing import Any

import numpy as np

from ringfence.cells.parsers.spans import SPACE, Bytes, Texts
from ringfence.native.compiler import inlined, kernel
from ringfence.native.deferred import ir, types
from ringfence.native.intrinsics import (
    fma,
    intrinsic,
    lowest_bit,
    stack_array,
    unsigned,
    vector_pointer,
)
from ringfence.native.numba_private import cgutils
from ringfence.native.types import OutFloats

_ZERO, _MINUS, _PLUS, _DOT, _COMMA = b"0-+.,"
_POWERS = np.array([float(10**n) for n in range(23)])  # All those that float64 holds exactly.
LANES = 32  # The most characters of a number that is read here.


def _digit_values(context: Any, builder: Any, data: Any, arguments: Any) -> tuple[Any, Any]:
    """A vector of bytes as digits, and which of them are none."""
    kind = ir.VectorType(ir.IntType(8), LANES)
    source = vector_pointer(context, builder, data, arguments[0], arguments[1], kind)
    values = builder.sub(builder.load(source, align=1), kind([_ZERO] * LANES))
    return values, builder.icmp_unsigned(">", values, kind([9] * LANES))


@intrinsic
def _non_digits(_: Any, data: Any, start: Any) -> Any:
    """A bit for each of `LANES` bytes from `start` on, the first lowest: clear for a digit."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        others = _digit_values(context, builder, data, arguments)[1]
        return builder.zext(builder.bitcast(others, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(data, types.intp), generate


@intrinsic
def _eight_digit_groups(_: Any, data: Any, start: Any, first: Any, point: Any) -> Any:
    """The digits in the lanes from `first` on, without the lane `point`, as four numbers."""
    groups = types.UniTuple(types.int64, 4)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        digits = _digit_values(context, builder, data, arguments)[0]
        kind, order = digits.type, ir.VectorType(cgutils.int32_t, LANES)

        def before(lane: Any) -> Any:
            bound = builder.trunc(lane, kind.element)
            bounds = builder.insert_element(kind(None), bound, cgutils.int32_t(0))
            bounds = builder.shuffle_vector(bounds, bounds, order(None))
            return builder.icmp_signed("<", kind(list(range(LANES))), bounds)

        digits = builder.select(before(arguments[2]), kind(None), digits)
        moved = builder.shuffle_vector(digits, kind(None), order([LANES, *range(LANES - 1)]))
        digits = builder.select(
            before(builder.add(arguments[3], arguments[3].type(1))), moved, digits
        )
        for size in (1, 2, 4):  # Neighbours pair up, into lanes that are twice as wide.
            count = LANES // (2 * size)
            wide = ir.VectorType(ir.IntType(16 * size), count)
            pairs = builder.bitcast(digits, wide)
            left = builder.and_(pairs, wide([256**size - 1] * count))
            right = builder.lshr(pairs, wide([8 * size] * count))
            digits = builder.add(builder.mul(left, wide([10**size] * count)), right)
        values = [builder.extract_element(digits, cgutils.int32_t(at)) for at in range(4)]
        return context.make_tuple(builder, groups, values)

    return groups(data, types.intp, types.int64, types.int64), generate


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
def decimal_in(data: Bytes, begin: int, stop: int, dot: bool, comma: bool) -> float:
    """The number in `data[begin:stop]`, or NaN, as it also is within the first `LANES` bytes."""
    size = stop - begin
    if not 0 < size <= LANES <= stop:
        return math.nan
    start, first = stop - LANES, LANES - size
    lead = data[unsigned(begin)]
    first += (lead == _MINUS) | (lead == _PLUS)
    others = _non_digits(data, start) >> first << first
    point, places = -1, 0
    if others:
        point = lowest_bit(others)
        places, mark = LANES - 1 - point, data[unsigned(start + point)]
        if others & (others - 1) or (mark != _DOT) & (mark != _COMMA) or places >= len(_POWERS):
            return math.nan
        if places == 3 and point - first <= 3 and not (dot if mark == _DOT else comma):
            return math.nan
    excess, high, middle, low = _eight_digit_groups(data, start, first, point)
    if excess or high >= 100 or first + (others != 0) == LANES:  # Over 18 digits, or none.
        return math.nan
    value = _quotient(high * 10**16 + middle * 10**8 + low, _POWERS[unsigned(places)])
    return value * (1 - 2 * (lead == _MINUS))


@kernel
def read_decimals(cells: Texts, dot: bool, comma: bool, out: OutFloats) -> int:
    """Read cells such as -12.5 or -12,5. Others give NaN, and are counted unless they are empty.

    `dot` and `comma` say whether that mark is a decimal one even where it may mark thousands.
    """
    data, unread = cells.data, 0
    head = stack_array(64, np.uint8)  # The first cells, with room to look back from them.
    for at in range(len(head)):
        head[at] = 0
    for at in range(min(LANES, len(data))):
        head[LANES + at] = data[at]
    for row in range(len(out)):
        start, stop = cells.offsets[row], cells.offsets[row + 1]
        if stop - start > 1 and data[unsigned(start)] == SPACE:
            start += 1
        if stop < LANES:
            value = decimal_in(head, LANES + start, LANES + stop, dot, comma)
        else:
            value = decimal_in(data, start, stop, dot, comma)
        out[row] = value
        unread += math.isnan(value) & (stop > start)
    return unread
