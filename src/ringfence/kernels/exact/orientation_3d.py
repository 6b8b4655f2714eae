"""Which side of a plane a point is on. It is exact for all finite floats.

The height of p over the triangle a, b, c is `((b - a) x (c - a)) . (p - a)`: six times the volume
of their tetrahedron, and positive if the triangle runs counter-clockwise as seen from p. It has
the three stages of `orientation`: floats with an error bound, twice the precision, and integers
(Shewchuk, "Adaptive Precision Floating-Point Arithmetic and Fast Robust Geometric Predicates").
"""

import numpy as np

from ringfence.kernels.exact import double_double
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDERFLOW, two_difference
from ringfence.kernels.exact.triple_product import Vector, dot, exact_height
from ringfence.native.compiler import helper
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Floats

# A term carries three differences, two products and three sums. One more unit rounds the bound.
FILTER_ERROR = 9 * ROUNDOFF
# A height this many times its error bound has eleven good digits.
ACCURATE = 2.0**37
# Where all coordinates are multiples of this, as those of voxels are, a height is one of its cube.
GRAIN = 2.0**-3


@helper
def point_at(points: Floats, row: int) -> Vector:
    """Points are kept as one flat run of x, y and z."""
    return points[unsigned(3 * row)], points[unsigned(3 * row + 1)], points[unsigned(3 * row + 2)]


@helper
def step(a: Vector, b: Vector) -> Vector:
    return b[0] - a[0], b[1] - a[1], b[2] - a[2]


@helper
def normal_of(a: Vector, b: Vector, c: Vector, reach: Vector) -> tuple[Vector, float]:
    """The rounded normal, and a bound on the error of `dot(normal, step(a, p))` for every p that
    is within `reach` of a along each axis. Overflow makes the bound infinite or NaN."""
    u, v = step(a, b), step(a, c)
    left, right = (u[1] * v[2], u[2] * v[0], u[0] * v[1]), (u[2] * v[1], u[0] * v[2], u[1] * v[0])
    sizes = (
        abs(left[0]) + abs(right[0]) + UNDERFLOW,
        abs(left[1]) + abs(right[1]) + UNDERFLOW,
        abs(left[2]) + abs(right[2]) + UNDERFLOW,
    )
    return step(right, left), FILTER_ERROR * dot(sizes, reach) + UNDERFLOW


@helper
def filtered_height(a: Vector, b: Vector, c: Vector, p: Vector) -> tuple[float, float]:
    """The height in floats, and a bound on its error."""
    w = step(a, p)
    normal, error = normal_of(a, b, c, (abs(w[0]), abs(w[1]), abs(w[2])))
    return dot(normal, w), error


@helper
def refined_height(a: Vector, b: Vector, c: Vector, p: Vector) -> float:
    """The height in twice the precision."""
    total = (0.0, 0.0)
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        u = two_difference(b[j], a[j]), two_difference(b[k], a[k])
        v = two_difference(c[j], a[j]), two_difference(c[k], a[k])
        term = double_double.times(double_double.cross(u, v), two_difference(a[i], p[i]))
        total = double_double.minus(total, term)
    return total[0]


@helper
def is_on_lattice(p: Vector) -> bool:
    x, y, z = p[0] / GRAIN, p[1] / GRAIN, p[2] / GRAIN
    return (x == np.floor(x)) & (y == np.floor(y)) & (z == np.floor(z))


@helper
def height(a: Vector, b: Vector, c: Vector, p: Vector) -> float:
    """The height of p over a, b, c. Its sign is exact, and its size good to eleven digits."""
    rounded, error = filtered_height(a, b, c, p)
    if ACCURATE * error < abs(rounded) < np.inf:
        return rounded
    # Faces that are square to an axis, repeated points and ties on a lattice end here.
    for axis in range(3):
        if a[axis] == b[axis] == c[axis] == p[axis]:
            return 0.0
    if (p == a) | (p == b) | (p == c):
        return 0.0
    if abs(rounded) + error < GRAIN**3:
        if is_on_lattice(a) & is_on_lattice(b) & is_on_lattice(c) & is_on_lattice(p):
            return 0.0
    refined = refined_height(a, b, c, p)
    # `error / FILTER_ERROR` bounds the sum of the terms, and what underflow loses with them.
    if ACCURATE * double_double.ERROR / FILTER_ERROR * error < abs(refined) < np.inf:
        return refined
    return exact_height(a, b, c, p)
