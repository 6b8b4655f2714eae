"""Exact tests on the least circle through two or three points: what it holds, and its size.

With the first of those at the origin, the circle is `weight * |p|**2 = pull . p`, and its centre
is `pull / (2 * weight)`.

The tests are exact for all finite floats. Those on a triangle, which must run counter-clockwise,
try float64 with an error bound first, as Shewchuk's predicates do (1997).
"""

import numpy as np

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import ARENA_WORDS, BigNum, BigVector
from ringfence.kernels.exact.double_double import Pair, PairVector
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, UNDERFLOW, two_difference
from ringfence.kernels.exact.orientation_3d import is_on_lattice
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import OutFloatRows, OutInts

# The rows of two or three points on the circle, and how many there are.
Support = tuple[int, int, int, int]
# Weight and pull, and a bound on the terms that made each.
Equation = tuple[Pair, PairVector, float, float]
# A term of the determinant carries 11 roundings. The terms add up to no more than the products of
# the squared distances in pairs, since a cross product is at most the product of two lengths.
IN_CIRCLE_ERROR = 16 * ROUNDOFF
# The product of three squared lengths carries 14 roundings, and the other side of the test fewer.
RADIUS_ERROR = 32 * ROUNDOFF
# With squared lengths within this factor of 1, no product of three overflows or underflows.
MODERATE = 2.0**300
# On a lattice of eighths the determinant is a multiple of 2**-12. Over this span, one that twice
# the precision cannot tell from 0 is under 2**-15, so it is 0.
LATTICE_SPAN = 2.0**20


@inlined
def pair_step(points: OutFloatRows, start: int, end: int) -> tuple[PairVector, float]:
    start, end = unsigned(start), unsigned(end)
    return double_double.vector(points[start, 0], points[start, 1], points[end, 0], points[end, 1])


@helper
def rounded_equation(points: OutFloatRows, support: Support) -> Equation:
    a, b, c, count = support
    u, u_size = pair_step(points, a, b)
    if count < 3:
        return (1.0, 0.0), u, 1.0, u_size
    v, v_size = pair_step(points, a, c)
    squares = double_double.dot(u, u), double_double.dot(v, v)
    pull = double_double.cross(squares, (u[1], v[1])), double_double.cross((u[0], v[0]), squares)
    return double_double.cross(u, v), pull, u_size * v_size, u_size * v_size * (u_size + v_size)


@inlined
def rounded_side(points: OutFloatRows, origin: int, equation: Equation, row: int) -> int:
    """+1 if `row` is outside and -1 if inside, or `UNDECIDED`. The weight must be positive."""
    weight, pull, weight_size, pull_size = equation
    step, size = pair_step(points, origin, row)
    weighted = double_double.times(weight, double_double.dot(step, step))
    return double_double.compare(
        weighted, double_double.dot(pull, step), (weight_size * size + pull_size) * size
    )


@helper
def wide_step(arena: OutInts, points: OutFloatRows, start: int, end: int) -> BigVector:
    return bignum.vector(arena, points[start, 0], points[start, 1], points[end, 0], points[end, 1])


@helper
def exact_equation(
    arena: OutInts, points: OutFloatRows, support: Support
) -> tuple[BigNum, BigVector]:
    """Weight and pull, in a freshly wiped arena."""
    a, b, c, count = support
    bignum.wipe(arena)
    u = wide_step(arena, points, a, b)
    if count < 3:
        return bignum.from_float(arena, 1.0), u
    v = wide_step(arena, points, a, c)
    squares = bignum.dot(arena, u, u), bignum.dot(arena, v, v)
    pull = bignum.cross(arena, squares, (u[1], v[1])), bignum.cross(arena, (u[0], v[0]), squares)
    return bignum.cross(arena, u, v), pull


@helper
def exact_side(arena: OutInts, points: OutFloatRows, support: Support, row: int) -> int:
    """+1 if `row` is outside, 0 if on the circle, and -1 if inside. The weight must be positive."""
    weight, pull = exact_equation(arena, points, support)
    step = wide_step(arena, points, support[0], row)
    weighted = bignum.times(arena, weight, bignum.dot(arena, step, step))
    return bignum.sign(arena, bignum.minus(arena, weighted, bignum.dot(arena, pull, step)))


@inlined
def step_between(points: OutFloatRows, start: int, end: int) -> tuple[float, float]:
    start, end = unsigned(start), unsigned(end)
    return points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]


@inlined
def in_circle(points: OutFloatRows, a: int, b: int, c: int, row: int) -> int:
    """+1 if `row` is inside the circle through a, b and c, which turn left; 0 on it; -1 outside."""
    ax, ay = step_between(points, row, a)
    bx, by = step_between(points, row, b)
    cx, cy = step_between(points, row, c)
    aa, bb, cc = ax * ax + ay * ay, bx * bx + by * by, cx * cx + cy * cy
    determinant = aa * (bx * cy - by * cx) + bb * (cx * ay - cy * ax) + cc * (ax * by - ay * bx)
    # What underflow loses in one factor is multiplied by a squared distance at most.
    bound = IN_CIRCLE_ERROR * (aa * bb + (aa + bb) * cc) + UNDERFLOW * (aa + bb + cc + 1)
    if bound < abs(determinant) < np.inf:
        return 1 if determinant > 0 else -1
    return close_in_circle(points, a, b, c, row)


@inlined
def is_upright_trapezoid(points: OutFloatRows, a: int, b: int, c: int, d: int, axis: int) -> bool:
    """Whether a to b and c to d both run along an axis, and have one bisector."""
    a, b, c, d = unsigned(a), unsigned(b), unsigned(c), unsigned(d)
    if points[a, 1 - axis] != points[b, 1 - axis] or points[c, 1 - axis] != points[d, 1 - axis]:
        return False
    first = two_difference(points[a, axis], points[c, axis])
    return first == two_difference(points[d, axis], points[b, axis])


@helper
def close_in_circle(points: OutFloatRows, a: int, b: int, c: int, row: int) -> int:
    """`in_circle`, for when floats could not tell."""
    for _ in range(3):  # Most ties on a grid end here, whatever its step.
        for axis in range(2):
            if is_upright_trapezoid(points, a, b, c, row, axis):
                return 0
        a, b, c = b, c, a
    side = rounded_side(points, a, rounded_equation(points, (a, b, c, 3)), row)
    if side != UNDECIDED:
        return -side
    is_tie = True
    for other in a, b, c, row:
        is_tie &= pair_step(points, a, other)[1] < LATTICE_SPAN
        is_tie &= is_on_lattice((points[other, 0], points[other, 1], 0.0))
    if is_tie:
        return 0
    return -exact_side(stack_array(ARENA_WORDS, np.int64), points, (a, b, c, 3), row)


@inlined
def fits_radius(points: OutFloatRows, a: int, b: int, c: int, radius: float) -> bool:
    """Whether the circle through a, b and c, which turn left, has at most this radius.

    Its diameter is the product of the sides over the cross product of two of them.
    """
    ux, uy = step_between(points, a, b)
    vx, vy = step_between(points, a, c)
    wx, wy = step_between(points, b, c)
    uu, vv, ww = ux * ux + uy * uy, vx * vx + vy * vy, wx * wx + wy * wy
    if min(uu, vv, ww) > 1 / MODERATE and max(uu, vv, ww) < MODERATE:
        left, right = ux * vy, uy * vx
        doubt = RADIUS_ERROR * (abs(left) + abs(right)) + UNDERFLOW
        sides = np.sqrt(uu * vv * ww) / 2
        if sides * (1 + RADIUS_ERROR) < radius * (left - right - doubt):
            return True
        if sides * (1 - RADIUS_ERROR) > radius * (left - right + doubt):
            return False
    return exactly_fits_radius(points, a, b, c, radius)


@helper
def exactly_fits_radius(points: OutFloatRows, a: int, b: int, c: int, radius: float) -> bool:
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    u, v = wide_step(arena, points, a, b), wide_step(arena, points, a, c)
    w = wide_step(arena, points, b, c)
    sides = bignum.times(arena, bignum.dot(arena, u, u), bignum.dot(arena, v, v))
    sides = bignum.times(arena, sides, bignum.dot(arena, w, w))
    half = bignum.times(arena, bignum.from_float(arena, radius), bignum.cross(arena, u, v))
    limit = bignum.plus(arena, half, half)
    return bignum.sign(arena, bignum.minus(arena, sides, bignum.times(arena, limit, limit))) <= 0
