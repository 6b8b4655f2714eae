"""Whether a point is outside the least circle through one, two or three others, exactly.

With the first of those at the origin, the circle is `weight * |p|**2 = pull . p`, and its centre
is `pull / (2 * weight)`.
"""

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import Wide, WideVector
from ringfence.kernels.exact.double_double import Pair, PairVector
from ringfence.kernels.jit.compiler import helper, inlined
from ringfence.kernels.jit.types import OutFloatRows, OutInts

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
def wide_step(pad: OutInts, points: OutFloatRows, start: int, end: int) -> WideVector:
    return bignum.vector(pad, points[start, 0], points[start, 1], points[end, 0], points[end, 1])


@helper
def exact_equation(pad: OutInts, points: OutFloatRows, support: Support) -> tuple[Wide, WideVector]:
    """Weight and pull, on a freshly wiped pad."""
    a, b, c, count = support
    bignum.wipe(pad)
    u = wide_step(pad, points, a, b if count > 1 else a)
    if count < 3:
        return bignum.widen(pad, 1.0), u
    v = wide_step(pad, points, a, c)
    squares = bignum.dot(pad, u, u), bignum.dot(pad, v, v)
    pull = bignum.cross(pad, squares, (u[1], v[1])), bignum.cross(pad, (u[0], v[0]), squares)
    return bignum.cross(pad, u, v), pull


@helper
def exact_side(pad: OutInts, points: OutFloatRows, support: Support, row: int) -> int:
    """+1 if `row` is outside, 0 if on the circle, and -1 if inside. The weight must be positive."""
    weight, pull = exact_equation(pad, points, support)
    step = wide_step(pad, points, support[0], row)
    weighted = bignum.times(pad, weight, bignum.dot(pad, step, step))
    return bignum.sign(pad, bignum.minus(pad, weighted, bignum.dot(pad, pull, step)))
