"""The crossings of a move: the times at which a mover may enter or leave a zone, and their order.

A contact is where the mover's centre meets an edge. Seen from the centre, the ends of the edge have
four coordinates that are linear in time, and a cross product that is quadratic. The signs of these
five say all about the two, so the times that matter are their roots. Each is
`(top + side * sqrt(square)) / bottom` in big numbers.

A contact is kept as its edge and its root, so two contacts are ordered exactly: by their rounded
times if the error bounds allow, and otherwise in integers. Where the mover comes within its radius
or margin of an edge, or leaves it, there is only a rounded time. Crossings at the same time make
one "moment".
"""

from typing import NamedTuple

from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import BigNum, minus, plus, sign, times
from ringfence.kernels.motion.moves import MovingEdge
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloatRows, OutIntRows, OutInts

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
# What happens at a crossing, as bits. The mover touches an edge (TOUCH), passes to the other side
# of the outline (CROSS), starts or stops a lasting contact such as sliding along an edge (JOIN,
# QUIT), or comes into or out of an edge's margin.
TOUCH, CROSS, JOIN, QUIT, JOIN_MARGIN, QUIT_MARGIN = (1 << bit for bit in range(6))
# When it is.
AT_START, DURING, AT_END = range(3)
# In place of a root, for a crossing that has only its time.
ROUNDED = -1

# The columns of `Crossings.floats` after the moving edge's eight, and those of `Crossings.ints`.
TIME, TIME_ERROR = 8, 9
FLOAT_COLUMNS = 10
KIND, WHEN, ROOT, PART, ZONE = range(5)
INT_COLUMNS = 5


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


class Crossings(NamedTuple):
    """A row for each crossing, their order, and an arena for big numbers."""

    floats: OutFloatRows
    ints: OutIntRows
    order: OutInts
    arena: OutInts


@helper
def add_crossing(crossings: Crossings, count: int, kind: int, when: int, time: float) -> int:
    """Add a rounded one. Past the last row it only counts, so the caller learns what it needs."""
    if count < len(crossings.order):
        ints, row = crossings.ints, unsigned(count)
        ints[row, KIND], ints[row, WHEN], ints[row, ROOT] = kind, when, ROUNDED
        crossings.floats[row, TIME], crossings.floats[row, TIME_ERROR] = time, 0.0
    return count + 1


@helper
def make_exact(crossings: Crossings, row: int, edge: MovingEdge, root: int, error: float) -> None:
    """Say which root of which edge a crossing is, and how far off its time may be."""
    if row < len(crossings.order):
        floats = crossings.floats[unsigned(row)]
        floats[0], floats[1], floats[2], floats[3] = edge[0]
        floats[4], floats[5], floats[6], floats[7] = edge[1]
        floats[TIME_ERROR], crossings.ints[unsigned(row), ROOT] = error, root


@inlined
def edge_of(crossings: Crossings, row: int) -> MovingEdge:
    at = crossings.floats[unsigned(row)]
    return (at[0], at[1], at[2], at[3]), (at[4], at[5], at[6], at[7])


@inlined
def compare_times(crossings: Crossings, a: int, b: int, path: Segment) -> int:
    """-1 if crossing `a` comes before crossing `b`, +1 if after, and 0 if they come together."""
    ints, floats, arena = crossings.ints, crossings.floats, crossings.arena
    if ints[a, WHEN] != DURING or ints[b, WHEN] != DURING:
        return int(ints[a, WHEN] > ints[b, WHEN]) - int(ints[a, WHEN] < ints[b, WHEN])
    gap, a_root, b_root = floats[a, TIME] - floats[b, TIME], ints[a, ROOT], ints[b, ROOT]
    if min(a_root, b_root) == ROUNDED or abs(gap) > floats[a, TIME_ERROR] + floats[b, TIME_ERROR]:
        return int(gap > 0) - int(gap < 0)
    differs = a_root != b_root
    for column in range(TIME):
        differs |= floats[a, column] != floats[b, column]
    if not differs:  # A border that two zones share.
        return 0
    bignum.wipe(arena)
    first = solve(arena, polynomial(arena, edge_of(crossings, a), path, a_root), a_root)
    second = solve(arena, polynomial(arena, edge_of(crossings, b), path, b_root), b_root)
    return compare_roots(arena, first, second)


@helper
def precedence(crossings: Crossings, a: int, b: int, path: Segment) -> int:
    """Twice `compare_times`. At one moment, -1 if `a` has the lower zone, and otherwise 0."""
    order = compare_times(crossings, a, b, path)
    return 2 * order if order else -int(crossings.ints[a, ZONE] < crossings.ints[b, ZONE])


@helper
def sort_crossings(crossings: Crossings, first: int, stop: int, path: Segment) -> None:
    """Fill that range of `order` by heapsort: most moves have two, but one may cross a comb."""
    order, size = crossings.order[first:], stop - first
    for at in range(size):
        order[at] = first + at
    root = size // 2
    while size > 1:
        if root:
            root -= 1
        else:
            size -= 1
            order[0], order[size] = order[size], order[0]
        parent = root
        while 2 * parent + 1 < size:
            child = 2 * parent + 1
            if child + 1 < size and precedence(crossings, order[child], order[child + 1], path) < 0:
                child += 1
            if precedence(crossings, order[parent], order[child], path) >= 0:
                break
            order[parent], order[child] = order[child], order[parent]
            parent = child


@inlined
def end_of_moment(crossings: Crossings, start: int, stop: int, path: Segment) -> int:
    """Where in `order` the crossings end that come together with the one at `start`."""
    order, end = crossings.order, start + 1
    while end < stop and abs(precedence(crossings, order[end - 1], order[end], path)) < 2:
        end += 1
    return end
