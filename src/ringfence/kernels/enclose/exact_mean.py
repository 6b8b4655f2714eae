"""Means and distances from them, summed with no rounding so that row order cannot matter.

They serve the minimum convex polygon, which ranks points by their distance from the mean. Values
must be finite, and no run may be empty.
"""

import numpy as np

from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import ARENA_WORDS, DIGIT_BITS, BigNum
from ringfence.kernels.exact.float_parts import EXPONENT_BIAS
from ringfence.native.compiler import helper, kernel
from ringfence.native.intrinsics import stack_array
from ringfence.native.types import Floats, Ints, OutFloats, OutInts

# The digits that any sum of floats fits in, with room to carry.
LOWEST_PLACE = -EXPONENT_BIAS // DIGIT_BITS
PLACES = 2048 // DIGIT_BITS + 10


@helper
def exact_sum(arena: OutInts, values: Floats, start: int, stop: int) -> BigNum:
    """Digits are added in place and carried once, which has room for 2**37 values."""
    first = arena[0]
    for word in range(first, first + PLACES):
        arena[word] = 0
    for row in range(start, stop):
        arena[0] = first + PLACES
        digits, size, place = bignum.from_float(arena, values[row])
        for digit in range(size):
            arena[first + place - LOWEST_PLACE + digit] += arena[digits + digit]
    arena[0], carry = first, 0
    for word in range(first, first + PLACES):
        carry = bignum.put_digit(arena, word, arena[word] + carry)
    return bignum.keep(arena, first + PLACES, LOWEST_PLACE)


@kernel
def fill_means(values: Floats, starts: Ints, means: OutFloats) -> None:
    """The mean of each run of values, rounded once."""
    arena = stack_array(ARENA_WORDS, np.int64)
    for group in range(len(means)):
        start, stop = starts[group], starts[group + 1]
        bignum.wipe(arena)
        total = exact_sum(arena, values, start, stop)
        means[group] = bignum.quotient(arena, total, bignum.from_float(arena, float(stop - start)))


@helper
def scaled_square(arena: OutInts, value: float, count: BigNum, total: BigNum) -> BigNum:
    step = bignum.minus(arena, bignum.times(arena, bignum.from_float(arena, value), count), total)
    return bignum.times(arena, step, step)


@kernel
def fill_excesses(
    x: Floats, y: Floats, starts: Ints, radii: Floats, rows: Ints, excesses: OutFloats
) -> None:
    """For rows in order: `(distance from the group's mean / the group's radius)**2 - 1`.

    Only the result is rounded, so it ranks points whose distances agree to the last digit.
    """
    arena = stack_array(ARENA_WORDS, np.int64)
    at = 0
    for group in range(len(radii)):
        start, stop = starts[group], starts[group + 1]
        if at == len(rows) or rows[at] >= stop:
            continue
        bignum.wipe(arena)
        count = bignum.from_float(arena, float(stop - start))
        sum_x, sum_y = exact_sum(arena, x, start, stop), exact_sum(arena, y, start, stop)
        radius = scaled_square(arena, radii[group], count, bignum.from_float(arena, 0.0))
        mark = arena[0]
        while at < len(rows) and rows[at] < stop:
            arena[0] = mark
            across = scaled_square(arena, x[rows[at]], count, sum_x)
            square = bignum.plus(arena, across, scaled_square(arena, y[rows[at]], count, sum_y))
            excesses[at] = bignum.quotient(arena, bignum.minus(arena, square, radius), radius)
            at += 1
