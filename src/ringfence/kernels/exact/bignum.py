"""Exact sums and products of any depth, for formulas of a higher degree than orientation.

A big number is a run of digits in an arena. Each operation writes its result after the
last one, and `arena[0]` marks the first free word. Digits are balanced about zero, so the top one
gives the sign. The arithmetic is the schoolbook kind (Knuth, The Art of Computer Programming,
section 4.3.1). Inputs must be finite, and the caller makes sure that the arena is large enough.
"""

import math

from ringfence.kernels.exact.float_parts import EXPONENT_BIAS, unpack_float
from ringfence.kernels.exact.orientation import two_difference
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutInts

# Where the digits start in the arena, how many there are, and the place of the lowest.
BigNum = tuple[int, int, int]
BigVector = tuple[BigNum, BigNum]

# Even, so that a square root halves the exponent. 2,000 products of two digits fit in a word.
DIGIT_BITS = 26
DIGIT_MASK = (1 << DIGIT_BITS) - 1
HALF_DIGIT = 1 << (DIGIT_BITS - 1)
# A difference of floats spans 84 digits at most. The largest formula, a comparison of two
# rectangles, writes about 80 times that.
ARENA_WORDS = 8192


@helper
def wipe(arena: OutInts) -> None:
    """Start a new formula. Earlier big numbers become invalid."""
    arena[0] = 1


@inlined
def put_digit(arena: OutInts, word: int, total: int) -> int:
    """Store the lowest digit of `total`, and return the rest to be carried."""
    carry = (total + HALF_DIGIT) >> DIGIT_BITS
    arena[unsigned(word)] = total - (carry << DIGIT_BITS)
    return carry


@helper
def keep(arena: OutInts, stop: int, place: int) -> BigNum:
    """Make a number of the digits just written, without the zeros at either end."""
    start = first = arena[0]
    while stop > start and arena[unsigned(stop - 1)] == 0:
        stop -= 1
    while first < stop and arena[unsigned(first)] == 0:
        first += 1
    arena[0] = stop
    return first, stop - first, place + first - start


@helper
def from_float(arena: OutInts, value: float) -> BigNum:
    """A finite float."""
    significand, exponent = unpack_float(value)
    place, shift = (exponent - EXPONENT_BIAS) // DIGIT_BITS, (exponent - EXPONENT_BIAS) % DIGIT_BITS
    unit = -1 << shift if value < 0 else 1 << shift
    start = arena[0]
    carry = put_digit(arena, start, (significand & DIGIT_MASK) * unit)
    carry = put_digit(arena, start + 1, carry + (significand >> DIGIT_BITS) * unit)
    arena[start + 3] = put_digit(arena, start + 2, carry)
    return keep(arena, start + 4, place)


@helper
def add_multiple(arena: OutInts, a: BigNum, b: BigNum, factor: float) -> BigNum:
    """`a + factor * b`, for a factor of 1 or -1. An integer factor would compile once a value."""
    if b[1] == 0:
        return a
    a_place = a[2] if a[1] else b[2]
    place = min(a_place, b[2])
    size = max(a_place + a[1], b[2] + b[1]) - place + 1
    start, carry = arena[0], 0
    for word in range(size):
        in_a, in_b = word + place - a_place, word + place - b[2]
        from_a = arena[unsigned(a[0] + in_a)] if 0 <= in_a < a[1] else 0
        from_b = arena[unsigned(b[0] + in_b)] if 0 <= in_b < b[1] else 0
        carry = put_digit(arena, start + word, carry + from_a + int(factor) * from_b)
    return keep(arena, start + size, place)


@helper
def plus(arena: OutInts, a: BigNum, b: BigNum) -> BigNum:
    return add_multiple(arena, a, b, 1.0)


@helper
def minus(arena: OutInts, a: BigNum, b: BigNum) -> BigNum:
    return add_multiple(arena, a, b, -1.0)


@helper
def times(arena: OutInts, a: BigNum, b: BigNum) -> BigNum:
    size = a[1] + b[1] + 1
    start, carry = arena[0], 0
    for word in range(size):
        for digit in range(max(0, word - b[1] + 1), min(a[1], word + 1)):
            carry += arena[unsigned(a[0] + digit)] * arena[unsigned(b[0] + word - digit)]
        carry = put_digit(arena, start + word, carry)
    return keep(arena, start + size, a[2] + b[2])


@helper
def sign(arena: OutInts, a: BigNum) -> int:
    if a[1] == 0:
        return 0
    return 1 if arena[a[0] + a[1] - 1] > 0 else -1


@helper
def difference(arena: OutInts, a: float, b: float) -> BigNum:
    """`a - b`. Between near points it is mostly a float."""
    rounded, lost = two_difference(a, b)
    if lost == 0:  # Overflow gives NaN.
        return from_float(arena, rounded)
    return minus(arena, from_float(arena, a), from_float(arena, b))


@helper
def vector(arena: OutInts, ax: float, ay: float, bx: float, by: float) -> BigVector:
    """The step from a to b."""
    return difference(arena, bx, ax), difference(arena, by, ay)


@helper
def dot(arena: OutInts, u: BigVector, v: BigVector) -> BigNum:
    return plus(arena, times(arena, u[0], v[0]), times(arena, u[1], v[1]))


@helper
def cross(arena: OutInts, u: BigVector, v: BigVector) -> BigNum:
    return minus(arena, times(arena, u[0], v[1]), times(arena, u[1], v[0]))


@helper
def leading(arena: OutInts, a: BigNum) -> tuple[float, int]:
    """`a`, rounded, as a float of moderate size and the place that scales it."""
    lowest = max(0, a[1] - 4)
    value = 0.0
    for digit in range(lowest, a[1]):
        value = value * 2.0**-DIGIT_BITS + arena[a[0] + digit]
    return value, a[2] + a[1] - 1


@helper
def scaled_quotient(arena: OutInts, a: BigNum, b: BigNum) -> tuple[float, int]:
    """`a / b` as a float and a place. One correction makes it exact whenever a float can be."""
    (top, top_place), (bottom, bottom_place) = leading(arena, a), leading(arena, b)
    guess, place = top / bottom, top_place - bottom_place
    start, size, guess_place = from_float(arena, guess)
    rest, rest_place = leading(
        arena, minus(arena, a, times(arena, b, (start, size, guess_place + place)))
    )
    return guess + math.ldexp(rest / bottom, (rest_place - top_place) * DIGIT_BITS), place


@helper
def quotient(arena: OutInts, a: BigNum, b: BigNum) -> float:
    """`a / b`, rounded. It is infinite if it overflows."""
    value, place = scaled_quotient(arena, a, b)
    return math.ldexp(value, place * DIGIT_BITS)


@helper
def over_root(arena: OutInts, a: BigNum, b: BigNum) -> float:
    """`abs(a) / sqrt(b)`, rounded. It is infinite if it overflows."""
    value, place = scaled_quotient(arena, times(arena, a, a), b)
    return math.ldexp(math.sqrt(value), place * (DIGIT_BITS // 2))
