"""Double-double arithmetic (Dekker, 1971): twice the precision, as a filter before big numbers.

A number is an unevaluated sum of two floats. A comparison gives the exact sign, or `UNDECIDED`.

Points sampled from a circle make every rectangle and circle tie to within rounding, so a filter
in float64 would give up on all of them.
"""

import numpy as np

from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, two_difference
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import fma

# A float, and what rounding to it lost.
Pair = tuple[float, float]
PairVector = tuple[Pair, Pair]

# A product or a sum loses under 16 ROUNDOFF**2 of its terms. In the largest formula a term goes
# through five products and four sums, which makes 144.
ERROR = 256 * ROUNDOFF**2
# With every length taken as at least this, the bound on a product of six dwarfs any underflow.
LEAST_LENGTH = 2.0**-140


@helper
def minus(a: Pair, b: Pair) -> Pair:
    high, lost = two_difference(a[0], b[0])
    return two_difference(high, (b[1] - a[1]) - lost)


@helper
def times(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[0], b[0], -high) + (a[0] * b[1] + a[1] * b[0])


@helper
def dot(u: PairVector, v: PairVector) -> Pair:
    high, low = times(u[1], v[1])
    return minus(times(u[0], v[0]), (-high, -low))


@helper
def cross(u: PairVector, v: PairVector) -> Pair:
    return minus(times(u[0], v[1]), times(u[1], v[0]))


@helper
def vector(ax: float, ay: float, bx: float, by: float) -> tuple[PairVector, float]:
    """The exact step from a to b, and a bound on its length."""
    dx, dy = two_difference(bx, ax), two_difference(by, ay)
    return (dx, dy), abs(dx[0]) + abs(dy[0]) + LEAST_LENGTH


@helper
def compare(a: Pair, b: Pair, size: float) -> int:
    """The sign of `a - b`, or `UNDECIDED`. `size` bounds the sum of all the terms in both."""
    difference = minus(a, b)[0]
    # Overflow anywhere leaves a NaN, which fails the comparison.
    if abs(difference) > ERROR * size:
        return 1 if difference > 0 else -1
    return UNDECIDED


@inlined
def rounded_quotient(
    offset: float, top: Pair, top_size: float, bottom: Pair, bottom_size: float
) -> float:
    """The float nearest to `offset + top / bottom`, or NaN if that is in doubt.

    Each size bounds the terms that made its number, as in `compare`.
    """
    inverse = 1 / bottom[0]
    high = top[0] * inverse
    low = (fma(-high, bottom[0], top[0]) + top[1] - high * bottom[1]) * inverse
    value, rest = minus((offset, 0.0), (-high, -low))
    doubt = bottom_size * abs(inverse)
    error = 4 * ERROR * (abs(offset) + top_size * abs(inverse) * doubt * doubt)
    is_sure = value + (rest + error) == value == value + (rest - error)
    return value if is_sure and doubt < 2.0**40 and abs(value) < np.inf else np.nan
