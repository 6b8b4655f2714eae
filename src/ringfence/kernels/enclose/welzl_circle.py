"""The smallest enclosing circle (Welzl, 1991), in expected linear time.

Take the points in random order. One that falls outside the circle so far must lie on the next
circle, so fix it there and go through the earlier points again, fixing up to three.

The points are a hull's corners, and one alone gives radius 0. Which of them define the circle is
exact. The centre is rounded to nearest, and the radius up until the circle covers every point.
"""

import math

import numpy as np

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import ARENA_WORDS
from ringfence.kernels.exact.double_double import rounded_quotient
from ringfence.kernels.exact.in_circle import (
    Equation,
    Support,
    exact_equation,
    exact_side,
    rounded_equation,
    rounded_side,
)
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, UNDERFLOW, orientation
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import stack_array
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutInts

# The most corners that `small_circle` takes.
FEW_CORNERS = 128


@inlined
def draw_row(order: OutInts, row: int) -> None:
    """One step of a Fisher-Yates shuffle, the same in every run (SplitMix64's mixer)."""
    bits = np.uint64(row + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    other = np.int64(np.float64(bits >> np.uint64(32)) * 2.0**-32 * (row + 1))
    order[row] = order[other]
    order[other] = row


@helper
def circle_through(points: FloatRows, support: Support) -> tuple[Support, Equation]:
    """Three rows are put counter-clockwise, which makes the weight positive."""
    a, b, c, count = support
    if count == 3:
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        if orientation(ax, ay, bx, by, points[c, 0], points[c, 1]) < 0:
            b, c = c, b
    return (a, b, c, count), rounded_equation(points, (a, b, c, count))


@inlined
def is_outside(
    arena: OutInts, points: FloatRows, circle: tuple[Support, Equation], row: int
) -> bool:
    side = rounded_side(points, circle[0][0], circle[1], row)
    return (exact_side(arena, points, circle[0], row) if side == UNDECIDED else side) > 0


@inlined
def least_circle(arena: OutInts, points: FloatRows, order: OutInts) -> tuple[Support, Equation]:
    """The points are a hull's corners, so no three are collinear."""
    for row in range(len(points)):
        draw_row(order, row)
    circle = circle_through(points, (order[0], 0, 0, 1))
    for i in range(1, len(points)):
        if is_outside(arena, points, circle, order[i]):
            circle = circle_through(points, (order[i], order[0], 0, 2))
            for j in range(1, i):
                if is_outside(arena, points, circle, order[j]):
                    circle = circle_through(points, (order[i], order[j], 0, 2))
                    for k in range(j):
                        if is_outside(arena, points, circle, order[k]):
                            circle = circle_through(points, (order[i], order[j], order[k], 3))
    return circle


@inlined
def quick_centre(points: FloatRows, origin: int, equation: Equation) -> tuple[float, float]:
    """The centre, rounded once, or NaN if twice the precision is not enough."""
    (high, low), pull, weight_size, pull_size = equation
    divisor = (2 * high, 2 * low)
    x = rounded_quotient(points[origin, 0], pull[0], pull_size, divisor, 2 * weight_size)
    return x, rounded_quotient(points[origin, 1], pull[1], pull_size, divisor, 2 * weight_size)


@helper
def exact_centre(arena: OutInts, points: FloatRows, support: Support) -> tuple[float, float]:
    origin = support[0]
    weight, pull = exact_equation(arena, points, support)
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


@helper
def radius_about(arena: OutInts, points: FloatRows, x: float, y: float, on_circle: int) -> float:
    """A radius that covers the points: exactly, and as a caller's floats measure them."""
    radius = math.hypot(points[on_circle, 0] - x, points[on_circle, 1] - y)
    for row in range(len(points)):
        dx, dy = points[row, 0] - x, points[row, 1] - y
        if (dx * dx + dy * dy) * (1 + 2.0**-40) + UNDERFLOW < radius * radius:
            continue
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
        if plain > radius and plain == np.nextafter(radius, np.inf):
            radius = plain
    return radius


@helper
def fit_circle(points: FloatRows, order: OutInts) -> tuple[float, float, float]:
    """The centre's x and y, and the radius. `order` is room for a number a point."""
    arena = stack_array(ARENA_WORDS, np.int64)
    support, equation = least_circle(arena, points, order)
    x, y = quick_centre(points, support[0], equation)
    if x != x or y != y:
        x, y = exact_centre(arena, points, support)
    return x, y, radius_about(arena, points, x, y, support[0])


@brief_kernel
def small_circle(corners: FloatRows, count: int) -> tuple[tuple[float, float], float]:
    """`fit_circle` round the first few rows."""
    x, y, radius = fit_circle(corners[:count], stack_array(FEW_CORNERS, np.int64))
    return (x, y), radius


@kernel
def fill_circles(corners: FloatRows, starts: Ints, order: OutInts, circles: OutFloatRows) -> None:
    """`fit_circle` round each run of corners."""
    for hull in range(len(circles)):
        circle = fit_circle(corners[starts[hull] : starts[hull + 1]], order)
        circles[hull, 0], circles[hull, 1], circles[hull, 2] = circle
