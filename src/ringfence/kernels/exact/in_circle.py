"""Whether a point is outside the least circle through one, two or three others, exactly.

With the first of those at the origin, the circle is `weight * |p|**2 = pull . p`, and its centre
is `pull / (2 * weight)`.
"""

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import BigNum, BigVector
from ringfence.kernels.exact.double_double import Pair, PairVector
from ringfence.native.compiler import helper, inlined
from ringfence.native.types import OutFloatRows, OutInts

# The rows of up to three points on the circle, and how many there are.
Support = tuple[int, int, int, int]
# Weight and pull, and a bound on the terms that made each.
Equation = tuple[Pair, PairVector, float, float]


@inlined
def pair_step(points: OutFloatRows, start: int, end: int) -> tuple[PairVector, float]:
    return double_double.vector(points[start, 0], points[start, 1], points[end, 0], points[end, 1])


@helper
def rounded_equation(points: OutFloatRows, support: Support) -> Equation:
    a, b, c, count = support
    u, u_size = pair_step(points, a, b if count > 1 else a)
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
    u = wide_step(arena, points, a, b if count > 1 else a)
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
