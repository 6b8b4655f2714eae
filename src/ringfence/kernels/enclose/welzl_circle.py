"""The smallest enclosing circle (Welzl), in expected linear time.

Take the points in random order. One that falls outside the circle so far must lie on the next
circle, so pin it there and go through the earlier points again, pinning up to three.
"""

import math

import numpy as np

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import ARENA_WORDS
from ringfence.kernels.exact.in_circle import (
    Support,
    exact_equation,
    exact_side,
    rounded_equation,
    rounded_side,
)
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, orientation
from ringfence.kernels.jit.compiler import brief_kernel, helper, kernel
from ringfence.kernels.jit.intrinsics import stack_array
from ringfence.kernels.jit.types import OutFloatRows, OutInts

# A search pauses with this state: three rows on the circle, how many of them are in use, how many
# of those are pinned, and the next row to test.
STATE_WORDS = 6
IN_USE, PINNED, NEXT_ROW = 3, 4, 5


@helper
def draw_row(points: OutFloatRows, row: int) -> None:
    """One step of a Fisher-Yates shuffle, the same in every run (SplitMix64's mixer)."""
    bits = np.uint64(row + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    other = row + np.int64(bits >> np.uint64(16)) % (len(points) - row)
    for axis in range(2):
        points[row, axis], points[other, axis] = points[other, axis], points[row, axis]


@helper
def support_of(points: OutFloatRows, state: OutInts) -> Support:
    """The rows on the circle, counter-clockwise if three, which makes the weight positive."""
    a, b, c, count = state[0], state[1], state[2], state[IN_USE]
    if count == 3:
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        if orientation(ax, ay, bx, by, points[c, 0], points[c, 1]) < 0:
            b, c = c, b
    return a, b, c, count


@kernel
def seek_circle(points: OutFloatRows, tests: int, state: OutInts) -> bool:
    """Carry on for up to `tests` tests, shuffling `points`. Returns whether the circle is found.

    The points are a hull's corners, so no three are collinear. `state` starts as zeros.
    """
    arena = stack_array(ARENA_WORDS, np.int64)
    pinned, row = state[PINNED], state[NEXT_ROW]
    support = support_of(points, state)
    equation = rounded_equation(points, support)
    for _ in range(tests):
        while pinned and (pinned == 3 or row == state[pinned - 1]):
            pinned -= 1
            row = state[pinned] + 1
        if row == len(points):
            return True
        if not pinned:
            draw_row(points, row)

        side = rounded_side(points, support[0], equation, row) if support[3] else 1
        if side == UNDECIDED:
            side = exact_side(arena, points, support, row)
        if side > 0:
            state[pinned] = row
            pinned, row = pinned + 1, 0
            state[IN_USE] = pinned
            support = support_of(points, state)
            equation = rounded_equation(points, support)
        else:
            row += 1
    state[PINNED], state[NEXT_ROW] = pinned, row
    return False


@brief_kernel
def circle_centre(points: OutFloatRows, state: OutInts) -> tuple[float, float]:
    """The centre of the circle found, rounded once."""
    arena = stack_array(ARENA_WORDS, np.int64)
    origin = state[0]
    weight, pull = exact_equation(arena, points, (origin, state[1], state[2], state[IN_USE]))
    divisor = bignum.plus(arena, weight, weight)
    x = bignum.plus(
        arena, bignum.times(arena, bignum.from_float(arena, points[origin, 0]), divisor), pull[0]
    )
    y = bignum.plus(
        arena, bignum.times(arena, bignum.from_float(arena, points[origin, 1]), divisor), pull[1]
    )
    return bignum.quotient(arena, x, divisor), bignum.quotient(arena, y, divisor)


@helper
def exceeds(arena: OutInts, ax: float, ay: float, bx: float, by: float, radius: float) -> bool:
    """Whether a is farther than `radius` from b."""
    near, size = double_double.vector(ax, ay, bx, by)
    square = double_double.times((radius, 0.0), (radius, 0.0))
    order = double_double.compare(double_double.dot(near, near), square, size * size + square[0])
    if order == UNDECIDED:
        bignum.wipe(arena)
        step, length = bignum.vector(arena, ax, ay, bx, by), bignum.from_float(arena, radius)
        excess = bignum.minus(
            arena, bignum.dot(arena, step, step), bignum.times(arena, length, length)
        )
        order = bignum.sign(arena, excess)
    return order > 0


@kernel
def grow_radius(points: OutFloatRows, x: float, y: float, radius: float) -> float:
    """Grow `radius` until it holds `points`: exactly, and as a caller's floats measure them."""
    arena = stack_array(ARENA_WORDS, np.int64)
    for row in range(len(points)):
        dx, dy = points[row, 0] - x, points[row, 1] - y
        distance = math.hypot(dx, dy)
        # The differences and hypot lose under 3 ROUNDOFF, or one float among subnormals.
        if distance * (1 + 8 * ROUNDOFF) + 5e-324 < radius:
            continue
        radius = max(radius, distance)
        while radius < np.inf and (
            exceeds(arena, x, y, points[row, 0], points[row, 1], radius)
            or exceeds(arena, 0.0, 0.0, dx, dy, radius)
        ):
            radius = np.nextafter(radius, np.inf)
        plain = math.sqrt(dx * dx + dy * dy)
        if plain == np.nextafter(radius, np.inf):
            radius = plain
    return radius
