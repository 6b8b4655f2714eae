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
    in_circle,
    rounded_equation,
)
from ringfence.kernels.exact.orientation import (
    ROUNDOFF,
    UNDECIDED,
    UNDERFLOW,
    cross_sign,
    orientation,
)
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.simd import as_pairs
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


@inlined
def point_at(points: FloatRows, row: int) -> tuple[float, float]:
    return points[unsigned(row), 0], points[unsigned(row), 1]


@inlined
def is_outside(points: FloatRows, support: Support, row: int) -> bool:
    a, b, c, count = support
    if count == 3:
        return in_circle(points, a, b, c, row) < 0
    # From outside a circle, its diameter is seen at an acute angle.
    (ax, ay), (bx, by), (x, y) = point_at(points, a), point_at(points, b), point_at(points, row)
    return cross_sign(x, y, ax, ay, -y, x, -by, bx) > 0


@inlined
def counter_clockwise(points: FloatRows, a: int, b: int, c: int) -> Support:
    (ax, ay), (bx, by), (cx, cy) = point_at(points, a), point_at(points, b), point_at(points, c)
    return (a, b, c, 3) if orientation(ax, ay, bx, by, cx, cy) > 0 else (a, c, b, 3)


@inlined
def least_circle(points: FloatRows, order: OutInts) -> Support:
    """The points are a hull's corners, so no three are collinear."""
    for row in range(len(points)):
        draw_row(order, row)
    support = order[0], order[min(len(points) - 1, 1)], 0, 2
    for i in range(2, len(points)):
        if is_outside(points, support, order[i]):
            support = order[i], order[0], 0, 2
            for j in range(1, i):
                if is_outside(points, support, order[j]):
                    support = order[i], order[j], 0, 2
                    for k in range(j):
                        if is_outside(points, support, order[k]):
                            support = counter_clockwise(points, order[i], order[j], order[k])
    return support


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
    support = least_circle(points, order)
    x, y = quick_centre(points, support[0], rounded_equation(points, support))
    if x != x or y != y:
        x, y = exact_centre(arena, points, support)
    return x, y, radius_about(arena, points, x, y, support[0])


@brief_kernel
def small_circle(found: Ints, count: int) -> tuple[tuple[float, float], float]:
    """`fit_circle` around what `small_hull` found."""
    x, y, radius = fit_circle(
        as_pairs(found[count : 3 * count]), stack_array(FEW_CORNERS, np.int64)
    )
    return (x, y), radius


@kernel
def fill_circles(corners: FloatRows, starts: Ints, order: OutInts, circles: OutFloatRows) -> None:
    """`fit_circle` round each run of corners."""
    for hull in range(len(circles)):
        circle = fit_circle(corners[starts[hull] : starts[hull + 1]], order)
        circles[hull, 0], circles[hull, 1], circles[hull, 2] = circle
