"""The exact times at which a moving point and a moving edge line up.

Seen from the point, the ends of the edge have four coordinates that are linear in time, and a
cross product that is quadratic. The signs of these five say all about the two, so the times that
matter are their roots. Each is `(top + side * sqrt(square)) / bottom` in big numbers.
"""

from typing import NamedTuple

from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import BigNum, minus, plus, sign, times
from ringfence.kernels.motion.moves import MovingEdge
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper
from ringfence.native.types import OutInts

# The roots: those of the four coordinates in a segment's order, then where the cross product
# falls through zero, and where it rises.
FALLING, RISING = 4, 5
ROOTS = 6
# A difference of floats spans 84 digits at most. Making two roots and comparing them writes about
# 300 times that.
ARENA_WORDS = 1 << 15
# `rounded` works from leading digits, in under twenty roundings of a time that is at most 1.
TIME_ROUNDING = 2.0**-46

ZERO = (0, 0, 0)
# The coefficients of 1, time, and time squared.
Quadratic = tuple[BigNum, BigNum, BigNum]


class Root(NamedTuple):
    """`bottom` is 0 if there is no such root. `side` is 0 for a rational one."""

    top: BigNum
    side: int
    square: BigNum
    bottom: BigNum


@helper
def coordinate(arena: OutInts, edge: MovingEdge, path: Segment, axis: int) -> bignum.BigVector:
    """One coordinate of the edge as seen from the point: at time 0, and its rate."""
    start, end = bignum.vector(
        arena, path[axis & 1], path[2 + (axis & 1)], edge[0][axis], edge[1][axis]
    )
    return start, minus(arena, end, start)


@helper
def polynomial(arena: OutInts, edge: MovingEdge, path: Segment, root: int) -> Quadratic:
    """The polynomial that a root belongs to."""
    if root < FALLING:
        start, rate = coordinate(arena, edge, path, root)
        return start, rate, ZERO
    x1, y1 = coordinate(arena, edge, path, 0), coordinate(arena, edge, path, 1)
    x2, y2 = coordinate(arena, edge, path, 2), coordinate(arena, edge, path, 3)
    start1, rate1, start2, rate2 = (x1[0], y1[0]), (x1[1], y1[1]), (x2[0], y2[0]), (x2[1], y2[1])
    linear = plus(arena, bignum.cross(arena, start1, rate2), bignum.cross(arena, rate1, start2))
    return bignum.cross(arena, start1, start2), linear, bignum.cross(arena, rate1, rate2)


@helper
def solve(arena: OutInts, terms: Quadratic, root: int) -> Root:
    constant, linear, quadratic = terms
    if not quadratic[1]:
        exists = root < FALLING or (root == RISING) == (sign(arena, linear) > 0)
        return Root(minus(arena, ZERO, constant), 0, ZERO, linear if exists else ZERO)
    bottom = plus(arena, quadratic, quadratic)
    square = bignum.cross(arena, (linear, bottom), (plus(arena, constant, constant), linear))
    side = (1 if root == RISING else -1) * sign(arena, square)
    return Root(
        minus(arena, ZERO, linear), side, square, ZERO if sign(arena, square) < 0 else bottom
    )


@helper
def sign_with_root(arena: OutInts, rational: BigNum, side: int, square: BigNum) -> int:
    """The sign of `rational + side * sqrt(square)`."""
    first, second = sign(arena, rational), side if square[1] else 0
    if first * second >= 0:
        return first if first else second
    return first * sign(arena, minus(arena, times(arena, rational, rational), square))


@helper
def sides_of_ends(arena: OutInts, root: Root) -> tuple[int, int]:
    """The signs of a root less 0, and less 1."""
    way, less_one = sign(arena, root.bottom), minus(arena, root.top, root.bottom)
    return (
        way * sign_with_root(arena, root.top, root.side, root.square),
        way * sign_with_root(arena, less_one, root.side, root.square),
    )


@helper
def rounded(arena: OutInts, terms: Quadratic, root: Root) -> float:
    """A root between 0 and 1, as a float."""
    top, top_place = bignum.leading(arena, root.top)
    square, square_place = bignum.leading(arena, root.square)
    bottom, place = bignum.leading(arena, root.bottom)
    size = bignum.DIGIT_BITS
    if not root.side:
        return top / bottom * 2.0 ** float(size * (top_place - place))
    # Both terms are scaled by the larger one, so that neither overflows.
    scale = max(2 * top_place, square_place) if top else square_place
    top = top * 2.0 ** (size * (top_place - scale / 2)) if top else 0.0
    radical = root.side * square**0.5 * 2.0 ** (size * (square_place - scale) / 2)
    if top * radical >= 0:
        return (top + radical) / bottom * 2.0 ** (size * (scale / 2 - place))
    # The sum would cancel, so go by the product of the two roots.
    constant, place = bignum.leading(arena, terms[0])
    return 2 * constant / (top - radical) * 2.0 ** (size * (place - scale / 2))


@helper
def compare_roots(arena: OutInts, a: Root, b: Root) -> int:
    """The sign of `a - b`: over one bottom, that of `u + a.side * sqrt(v) - b.side * sqrt(w)`."""
    a_way, b_way = sign(arena, a.bottom), sign(arena, b.bottom)
    u = bignum.cross(arena, (a.top, a.bottom), (b.top, b.bottom))
    v = times(arena, a.square, times(arena, b.bottom, b.bottom))
    w = times(arena, b.square, times(arena, a.bottom, a.bottom))
    left, right = sign_with_root(arena, u, a.side * b_way, v), b.side * a_way
    if left * right <= 0:
        return a_way * b_way * (left if left else -right)
    # The two sides have one sign, so compare their squares.
    twice = plus(arena, u, u)
    rational = plus(arena, times(arena, u, u), minus(arena, v, w))
    square = times(arena, times(arena, twice, twice), v)
    larger = sign_with_root(arena, rational, a.side * b_way * sign(arena, u), square)
    return a_way * b_way * left * larger
