"""Which side of a great circle a point is on: the sign of `(a x b) . c`, exactly.

The vectors are about a unit long, and each component is 0 or far above underflow.
"""

import math

import numpy as np

from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import ARENA_WORDS, BigNum
from ringfence.kernels.exact.orientation import ROUNDOFF
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import fma, stack_array
from ringfence.native.types import OutInts

Vector = tuple[float, float, float]

# A component of `cross` is off by 2 roundings at most, and `dot` adds 3. One more is to spare.
FILTER_ERROR = 6 * ROUNDOFF
SMALLEST = 5e-324


@inlined
def minor(a: float, b: float, c: float, d: float) -> float:
    """`a * b - c * d` to within two roundings of the result, so with the right sign (Kahan)."""
    product = c * d
    return fma(a, b, -product) - fma(c, d, -product)


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    """It keeps its digits however close together, or nearly opposite, the two are."""
    return (
        minor(a[1], b[2], a[2], b[1]),
        minor(a[2], b[0], a[0], b[2]),
        minor(a[0], b[1], a[1], b[0]),
    )


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def moved(a: Vector, step: float, b: Vector) -> Vector:
    return a[0] + step * b[0], a[1] + step * b[1], a[2] + step * b[2]


@inlined
def unit(a: Vector) -> Vector:
    scale = 1 / math.sqrt(dot(a, a))
    return a[0] * scale, a[1] * scale, a[2] * scale


@helper
def exact_difference(arena: OutInts, a: float, b: float) -> BigNum:
    return bignum.minus(arena, bignum.from_float(arena, a), bignum.from_float(arena, b))


@helper
def exact_height(a: Vector, b: Vector, c: Vector, p: Vector) -> float:
    """`((b - a) x (c - a)) . (p - a)` in integers, rounded once, but never to 0."""
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    total = bignum.from_float(arena, 0.0)
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        u = bignum.vector(arena, a[j], a[k], b[j], b[k])
        v = bignum.vector(arena, a[j], a[k], c[j], c[k])
        term = bignum.times(arena, bignum.cross(arena, u, v), exact_difference(arena, p[i], a[i]))
        total = bignum.plus(arena, total, term)
    value, place = bignum.leading(arena, total)
    size = max(math.ldexp(abs(value), place * bignum.DIGIT_BITS), SMALLEST)
    return size * bignum.sign(arena, total)


@inlined
def height(a: Vector, b: Vector, normal: Vector, c: Vector) -> float:
    """How far `c` is to the left of the arc from a to b, whose `normal` is `cross(a, b)`.

    The size is rounded, and the sign is exact.
    """
    x, y, z = normal[0] * c[0], normal[1] * c[1], normal[2] * c[2]
    if abs(x + y + z) > FILTER_ERROR * (abs(x) + abs(y) + abs(z)):
        return x + y + z
    if (c == a) | (c == b) or a[2] == b[2] == c[2] == 0:
        return 0.0
    return exact_height((0.0, 0.0, 0.0), a, b, c)
