"""Whether a point is outside the least circle through one, two or three others, exactly.

With the first of those at the origin, the circle is `weight * |p|**2 = pull . p`, and its centre
is `pull / (2 * weight)`. The test runs in twice the precision, since points sampled from a circle
defeat plain floats every time, and then in wide numbers if that cannot tell.
"""

from ringfence.kernels import wide
from ringfence.kernels.compiler import OutFloatRows, OutInts, helper
from ringfence.kernels.intrinsics import fma
from ringfence.kernels.predicates import ROUNDOFF, UNDECIDED, two_difference
from ringfence.kernels.wide import Wide, WideVector

# A float, and what rounding to it lost.
Pair = tuple[float, float]
PairVector = tuple[Pair, Pair]
# The rows of up to three points on the circle, and how many there are.
Support = tuple[int, int, int, int]
# Weight and pull, and a bound on the terms that made each.
Equation = tuple[Pair, PairVector, float, float]

# A product of pairs loses under 8 ROUNDOFF**2 of its terms and a sum under 4. The longest chain
# has three products and four sums, which makes 40.
POWER_ERROR = 128 * ROUNDOFF**2
# With every length taken as at least this, the bound dwarfs whatever underflow loses.
LEAST_LENGTH = 2.0**-200


@helper
def pair_minus(a: Pair, b: Pair) -> Pair:
    high, lost = two_difference(a[0], b[0])
    return two_difference(high, (b[1] - a[1]) - lost)


@helper
def pair_times(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[0], b[0], -high) + (a[0] * b[1] + a[1] * b[0])


@helper
def pair_dot(u: PairVector, v: PairVector) -> Pair:
    high, low = pair_times(u[1], v[1])
    return pair_minus(pair_times(u[0], v[0]), (-high, -low))


@helper
def pair_cross(u: PairVector, v: PairVector) -> Pair:
    return pair_minus(pair_times(u[0], v[1]), pair_times(u[1], v[0]))


@helper
def pair_step(points: OutFloatRows, start: int, end: int) -> tuple[PairVector, float]:
    """The exact step between two rows, and a bound on its length."""
    dx = two_difference(points[end, 0], points[start, 0])
    dy = two_difference(points[end, 1], points[start, 1])
    return (dx, dy), abs(dx[0]) + abs(dy[0]) + LEAST_LENGTH


@helper
def rounded_equation(points: OutFloatRows, support: Support) -> Equation:
    a, b, c, count = support
    u, u_size = pair_step(points, a, b if count > 1 else a)
    if count < 3:
        return (1.0, 0.0), u, 1.0, u_size
    v, v_size = pair_step(points, a, c)
    squares = pair_dot(u, u), pair_dot(v, v)
    pull = pair_cross(squares, (u[1], v[1])), pair_cross((u[0], v[0]), squares)
    return pair_cross(u, v), pull, u_size * v_size, u_size * v_size * (u_size + v_size)


@helper
def rounded_side(points: OutFloatRows, origin: int, equation: Equation, row: int) -> int:
    """+1 if `row` is outside and -1 if inside, or `UNDECIDED`. The weight must be positive."""
    weight, pull, weight_size, pull_size = equation
    step, size = pair_step(points, origin, row)
    power = pair_minus(pair_times(weight, pair_dot(step, step)), pair_dot(pull, step))[0]
    # Overflow anywhere leaves a NaN, which fails the comparison.
    if abs(power) > POWER_ERROR * (weight_size * size + pull_size) * size:
        return 1 if power > 0 else -1
    return UNDECIDED


@helper
def wide_step(pad: OutInts, points: OutFloatRows, start: int, end: int) -> WideVector:
    return wide.vector(pad, points[start, 0], points[start, 1], points[end, 0], points[end, 1])


@helper
def exact_equation(pad: OutInts, points: OutFloatRows, support: Support) -> tuple[Wide, WideVector]:
    """Weight and pull, on a freshly wiped pad."""
    a, b, c, count = support
    wide.wipe(pad)
    u = wide_step(pad, points, a, b if count > 1 else a)
    if count < 3:
        return wide.widen(pad, 1.0), u
    v = wide_step(pad, points, a, c)
    squares = wide.dot(pad, u, u), wide.dot(pad, v, v)
    pull = wide.cross(pad, squares, (u[1], v[1])), wide.cross(pad, (u[0], v[0]), squares)
    return wide.cross(pad, u, v), pull


@helper
def exact_side(pad: OutInts, points: OutFloatRows, support: Support, row: int) -> int:
    """+1 if `row` is outside, 0 if on the circle, and -1 if inside. The weight must be positive."""
    weight, pull = exact_equation(pad, points, support)
    step = wide_step(pad, points, support[0], row)
    weighted = wide.times(pad, weight, wide.dot(pad, step, step))
    return wide.sign(pad, wide.minus(pad, weighted, wide.dot(pad, pull, step)))
