"""Exact sums and products of any depth, for formulas of a higher degree than orientation.

A wide number is a run of digits on a scratch pad. Each operation writes its result after the
last one, and `pad[0]` marks the first free word. Digits are balanced about zero, so the top one
gives the sign.
"""

import math

from ringfence.kernels.jit.compiler import helper, inlined
from ringfence.kernels.jit.intrinsics import float_bits
from ringfence.kernels.jit.types import OutInts

# Where the digits start on the pad, how many there are, and the place of the lowest.
Wide = tuple[int, int, int]
WideVector = tuple[Wide, Wide]

# Even, so that a square root halves the exponent. 2,000 products of two digits fit in a word.
DIGIT_BITS = 26
DIGIT_MASK = (1 << DIGIT_BITS) - 1
HALF_DIGIT = 1 << (DIGIT_BITS - 1)
# A difference of floats spans 84 digits at most. The largest formula, a comparison of two
# rectangles, writes about 80 times that.
PAD_WORDS = 8192


@helper
def wipe(pad: OutInts) -> None:
    """Start a new formula. Earlier wide numbers become invalid."""
    pad[0] = 1


@inlined
def put_digit(pad: OutInts, word: int, total: int) -> int:
    """Store the lowest digit of `total`, and return the rest to be carried."""
    carry = (total + HALF_DIGIT) >> DIGIT_BITS
    pad[word] = total - (carry << DIGIT_BITS)
    return carry


@helper
def keep(pad: OutInts, stop: int, place: int) -> Wide:
    """Make a number of the digits just written, without the zeros at either end."""
    start = first = pad[0]
    while stop > start and pad[stop - 1] == 0:
        stop -= 1
    while first < stop and pad[first] == 0:
        first += 1
    pad[0] = stop
    return first, stop - first, place + first - start


@helper
def widen(pad: OutInts, value: float) -> Wide:
    """A finite float."""
    bits = float_bits(value)
    exponent, fraction = bits >> 52 & 0x7FF, bits & ((1 << 52) - 1)
    significand = fraction | 1 << 52 if exponent else fraction << 1
    place, shift = (exponent - 1075) // DIGIT_BITS, (exponent - 1075) % DIGIT_BITS
    unit = -1 << shift if value < 0 else 1 << shift
    start = pad[0]
    carry = put_digit(pad, start, (significand & DIGIT_MASK) * unit)
    carry = put_digit(pad, start + 1, carry + (significand >> DIGIT_BITS) * unit)
    pad[start + 3] = put_digit(pad, start + 2, carry)
    return keep(pad, start + 4, place)


@helper
def add_multiple(pad: OutInts, a: Wide, b: Wide, factor: float) -> Wide:
    """`a + factor * b`, for a factor of 1 or -1. An integer factor would compile once a value."""
    if b[1] == 0:
        return a
    a_place = a[2] if a[1] else b[2]
    place = min(a_place, b[2])
    size = max(a_place + a[1], b[2] + b[1]) - place + 1
    start, carry = pad[0], 0
    for word in range(size):
        in_a, in_b = word + place - a_place, word + place - b[2]
        from_a = pad[a[0] + in_a] if 0 <= in_a < a[1] else 0
        from_b = pad[b[0] + in_b] if 0 <= in_b < b[1] else 0
        carry = put_digit(pad, start + word, carry + from_a + int(factor) * from_b)
    return keep(pad, start + size, place)


@helper
def plus(pad: OutInts, a: Wide, b: Wide) -> Wide:
    return add_multiple(pad, a, b, 1.0)


@helper
def minus(pad: OutInts, a: Wide, b: Wide) -> Wide:
    return add_multiple(pad, a, b, -1.0)


@helper
def times(pad: OutInts, a: Wide, b: Wide) -> Wide:
    size = a[1] + b[1] + 1
    start, carry = pad[0], 0
    for word in range(size):
        for digit in range(max(0, word - b[1] + 1), min(a[1], word + 1)):
            carry += pad[a[0] + digit] * pad[b[0] + word - digit]
        carry = put_digit(pad, start + word, carry)
    return keep(pad, start + size, a[2] + b[2])


@helper
def sign(pad: OutInts, a: Wide) -> int:
    if a[1] == 0:
        return 0
    return 1 if pad[a[0] + a[1] - 1] > 0 else -1


@helper
def vector(pad: OutInts, ax: float, ay: float, bx: float, by: float) -> WideVector:
    """The step from a to b."""
    return minus(pad, widen(pad, bx), widen(pad, ax)), minus(pad, widen(pad, by), widen(pad, ay))


@helper
def dot(pad: OutInts, u: WideVector, v: WideVector) -> Wide:
    return plus(pad, times(pad, u[0], v[0]), times(pad, u[1], v[1]))


@helper
def cross(pad: OutInts, u: WideVector, v: WideVector) -> Wide:
    return minus(pad, times(pad, u[0], v[1]), times(pad, u[1], v[0]))


@helper
def leading(pad: OutInts, a: Wide) -> tuple[float, int]:
    """`a`, rounded, as a float of moderate size and the place that scales it."""
    lowest = max(0, a[1] - 4)
    value = 0.0
    for digit in range(lowest, a[1]):
        value = value * 2.0**-DIGIT_BITS + pad[a[0] + digit]
    return value, a[2] + a[1] - 1


@helper
def scaled_quotient(pad: OutInts, a: Wide, b: Wide) -> tuple[float, int]:
    """`a / b` as a float and a place. One correction makes it exact whenever a float can be."""
    (top, top_place), (bottom, bottom_place) = leading(pad, a), leading(pad, b)
    guess, place = top / bottom, top_place - bottom_place
    start, size, guess_place = widen(pad, guess)
    rest, rest_place = leading(
        pad, minus(pad, a, times(pad, b, (start, size, guess_place + place)))
    )
    return guess + math.ldexp(rest / bottom, (rest_place - top_place) * DIGIT_BITS), place


@helper
def quotient(pad: OutInts, a: Wide, b: Wide) -> float:
    """`a / b`, rounded. It is infinite if it overflows."""
    value, place = scaled_quotient(pad, a, b)
    return math.ldexp(value, place * DIGIT_BITS)


@helper
def over_root(pad: OutInts, a: Wide, b: Wide) -> float:
    """`abs(a) / sqrt(b)`, rounded. It is infinite if it overflows."""
    value, place = scaled_quotient(pad, times(pad, a, a), b)
    return math.ldexp(math.sqrt(value), place * (DIGIT_BITS // 2))
