"""The orientation predicate, on which every answer rests. It is exact for all finite floats.

Three stages, each run only if the one before gives up: plain floats with an error bound, floats
with their rounding errors added back, and integers. The staging follows Shewchuk, "Adaptive
Precision Floating-Point Arithmetic and Fast Robust Geometric Predicates" (1997).
"""

import numpy as np

from ringfence.kernels.exact.long_accumulator import dot_sign
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import fma, stack_array
from ringfence.native.types import Column, OutInt8s

# In place of a sign, from a stage that gives up.
UNDECIDED = 2

ROUNDOFF = 2.0**-53
# Each product carries three roundings. The fourth unit pays for the subtraction and for rounding
# the bound itself.
FILTER_ERROR = 4 * ROUNDOFF
# The terms that the refined stage drops or rounds add up to under 16 ROUNDOFF**2 of the products.
REFINED_ERROR = 32 * ROUNDOFF**2
# A product above this has a rounding error that a float can hold, with bits to spare. Added to a
# bound, it covers all that underflow can lose.
UNDERFLOW = 2.0**-900


@inlined
def filtered_determinant(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float
) -> tuple[float, bool]:
    """Twice the triangle's signed area, and whether its sign is certain.

    Overflow makes the bound infinite or NaN, so the same comparison rejects it.
    """
    left, right = (bx - ax) * (cy - ay), (by - ay) * (cx - ax)
    determinant = left - right
    return determinant, abs(determinant) > FILTER_ERROR * (abs(left) + abs(right)) + UNDERFLOW


@helper
def two_difference(a: float, b: float) -> tuple[float, float]:
    """`a - b` as rounded, and what the rounding lost (Knuth)."""
    difference = a - b
    taken = a - difference
    return difference, (a - (difference + taken)) + (taken - b)


@helper
def are_equal_products(a: float, b: float, c: float, d: float) -> bool:
    """Whether `a * b` surely equals `c * d`, with no rounding."""
    if (a == 0 or b == 0) and (c == 0 or d == 0):
        return True
    product = a * b
    in_range = UNDERFLOW < abs(product) < np.inf
    return in_range and product == c * d and fma(a, b, -product) == fma(c, d, -product)


@helper
def refined_cross(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float, dx: float, dy: float
) -> tuple[float, bool]:
    """`(b - a) x (d - c)` from twice the precision, and whether its sign is certain."""
    ux, ux_lost = two_difference(bx, ax)
    uy, uy_lost = two_difference(by, ay)
    vx, vx_lost = two_difference(dx, cx)
    vy, vy_lost = two_difference(dy, cy)
    left, right = ux * vy, uy * vx
    correction = (ux * vy_lost + ux_lost * vy) - (uy * vx_lost + uy_lost * vx)
    cross = (left - right) + ((fma(ux, vy, -left) - fma(uy, vx, -right)) + correction)
    if REFINED_ERROR * (abs(left) + abs(right)) + UNDERFLOW < abs(cross) < np.inf:
        return cross, True

    # Points on a grid, or on a level, upright or diagonal line, end here: every term cancels.
    cancels = (
        are_equal_products(ux, vy, uy, vx)
        and are_equal_products(ux, vy_lost, uy, vx_lost)
        and are_equal_products(ux_lost, vy, uy_lost, vx)
        and are_equal_products(ux_lost, vy_lost, uy_lost, vx_lost)
    )
    return (0.0, True) if cancels else (cross, False)


@helper
def exact_cross_sign(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float, dx: float, dy: float
) -> int:
    """The sign of `(b - a) x (d - c)`, for when floats could not tell."""
    cross, certain = refined_cross(ax, ay, bx, by, cx, cy, dx, dy)
    if certain:
        return int(cross > 0) - int(cross < 0)
    left, right = stack_array(8, np.float64), stack_array(8, np.float64)
    left[0], left[1], left[2], left[3] = bx, -bx, -ax, -by
    right[0], right[1], right[2], right[3] = dy, cy, dy, dx
    left[4], left[5], left[6], left[7] = by, ay, ax, -ay
    right[4], right[5], right[6], right[7] = cx, dx, cy, cx
    return dot_sign(left, right)


@inlined
def orientation(ax: float, ay: float, bx: float, by: float, cx: float, cy: float) -> int:
    """+1 if a, b, c turn left, -1 if they turn right, and 0 if they are collinear."""
    determinant, certain = filtered_determinant(ax, ay, bx, by, cx, cy)
    if certain:
        return 1 if determinant > 0 else -1
    return exact_cross_sign(ax, ay, bx, by, ax, ay, cx, cy)


@inlined
def cross_sign(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float, dx: float, dy: float
) -> int:
    """+1 if the direction c to d is left of the direction a to b, -1 if right, 0 if parallel."""
    left, right = (bx - ax) * (dy - cy), (by - ay) * (dx - cx)
    if abs(left - right) > FILTER_ERROR * (abs(left) + abs(right)) + UNDERFLOW:
        return 1 if left > right else -1
    return exact_cross_sign(ax, ay, bx, by, cx, cy, dx, dy)


@brief_kernel
def orient_one(ax: float, ay: float, bx: float, by: float, cx: float, cy: float) -> int:
    """`orientation`, for Python to call."""
    return orientation(ax, ay, bx, by, cx, cy)


@kernel
def orient_many(
    ax: Column, ay: Column, bx: Column, by: Column, cx: Column, cy: Column, signs: OutInt8s
) -> None:
    """`orientation` of each row."""
    for i in range(len(signs)):
        signs[i] = orientation(ax[i], ay[i], bx[i], by[i], cx[i], cy[i])
