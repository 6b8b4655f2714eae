"""Sums of products of floats with no rounding at all, for every finite float64.

A float is an integer times a power of two, so a sum of products is one long fixed-point number:
Kulisch's long accumulator. It is kept as signed 27-bit digits in 64-bit words, which leaves room to
carry only at the end.
"""

import numpy as np

from ringfence.kernels.exact.float_parts import unpack_float
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import Floats, OutInts

DIGIT_BITS = 27
DIGIT_MASK = (1 << DIGIT_BITS) - 1
# A factor spans 3 digits from place 2046 // 27 at most, so a product ends at digit 2 * 75 + 4.
DIGITS = 155


@helper
def place_of(value: float) -> int:
    """The place of the lowest digit of `value`, counted from that of the smallest float."""
    return unpack_float(value)[1] // DIGIT_BITS


@helper
def digits_of(value: float) -> tuple[int, int, int]:
    """The three digits of `abs(value)`, lowest first."""
    significand, exponent = unpack_float(value)
    shift = exponent % DIGIT_BITS
    upper = significand >> (DIGIT_BITS - shift)
    return significand << shift & DIGIT_MASK, upper & DIGIT_MASK, upper >> DIGIT_BITS


@inlined
def add_product(total: OutInts, a: float, b: float) -> None:
    """Add `a * b`. A word gains under 2**56, so 127 products fit without a carry."""
    sign = -1 if (a < 0) != (b < 0) else 1
    a0, a1, a2 = digits_of(a)
    b0, b1, b2 = digits_of(b)
    place = place_of(a) + place_of(b)
    total[unsigned(place)] += sign * (a0 * b0)
    total[unsigned(place + 1)] += sign * (a0 * b1 + a1 * b0)
    total[unsigned(place + 2)] += sign * (a0 * b2 + a1 * b1 + a2 * b0)
    total[unsigned(place + 3)] += sign * (a1 * b2 + a2 * b1)
    total[unsigned(place + 4)] += sign * (a2 * b2)


@helper
def dot_sign(left: Floats, right: Floats) -> int:
    """The sign of `sum(left * right)`, for up to 127 terms."""
    lowest, highest = DIGITS, 0
    for term in range(len(left)):
        if left[term] != 0 and right[term] != 0:
            place = place_of(left[term]) + place_of(right[term])
            lowest, highest = min(lowest, place), max(highest, place + 5)

    total = stack_array(DIGITS, np.int64)
    for place in range(lowest, highest):
        total[place] = 0
    for term in range(len(left)):
        if left[term] != 0 and right[term] != 0:
            add_product(total, left[term], right[term])

    carry = remainder = 0
    for place in range(lowest, highest):
        carry += total[place]
        remainder |= carry & DIGIT_MASK
        carry >>= DIGIT_BITS
    return -1 if carry < 0 else int(carry > 0 or remainder > 0)
