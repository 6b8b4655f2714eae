"""The monotone chain (Andrew, 1979): the exact convex hull of points that are sorted by x.

The points are split by the line from the least x to the greatest, and each half is reduced to a
convex chain in linear time. Points of equal x may come in any order. Collinear points are not
corners, and of equal points the first is used.
"""

from ringfence.kernels.exact.orientation import orientation
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Floats, OutInts


@inlined
def turn_of(x: Floats, y: Floats, a: int, b: int, c: int) -> int:
    """The `orientation` of three of the points."""
    a, b, c = unsigned(a), unsigned(b), unsigned(c)
    return orientation(x[a], y[a], x[b], y[b], x[c], y[c])


@inlined
def split_by_chord(x: Floats, y: Floats, lower: OutInts, upper: OutInts) -> tuple[int, int]:
    """List the points below and above a line from the least x to the greatest, with its ends."""
    end = len(x) - 1
    while end > 0 and x[unsigned(end - 1)] == x[unsigned(end)]:
        end -= 1
    lower[0] = upper[0] = 0
    below = above = 1
    for i in range(1, len(x)):
        on_both = i == end or end == 0
        side = 0 if on_both else turn_of(x, y, 0, end, i)
        lower[unsigned(below)] = upper[unsigned(above)] = i
        below += (side < 0) | on_both
        above += (side > 0) | on_both
    return below, above


@helper
def keep_convex(x: Floats, y: Floats, chain: OutInts, count: int, turn: int) -> int:
    """Reduce `chain[:count]` in place to the corners that all turn one way; return how many."""
    kept = 1
    for k in range(1, count):
        point, last = chain[k], unsigned(chain[unsigned(kept - 1)])
        if x[unsigned(point)] == x[last]:  # Only the outermost point at one x can be a corner.
            if turn * y[unsigned(point)] >= turn * y[last]:
                continue
            kept -= 1
        while kept > 1:
            if turn_of(x, y, chain[unsigned(kept - 2)], chain[unsigned(kept - 1)], point) == turn:
                break
            kept -= 1
        chain[unsigned(kept)] = point
        kept += 1
    return kept


@helper
def hull_of_sorted(
    x: Floats, y: Floats, clockwise: bool, lower: OutInts, upper: OutInts, corners: OutInts
) -> int:
    """Write the positions of the corners, from the lowest y, then the lowest x; return how many.

    Of equal points the first is used. One distinct point gives one corner, and collinear points
    two. There must be a point, and `corners` may be `upper`.
    """
    below, above = split_by_chord(x, y, lower, upper)
    below, above = keep_convex(x, y, lower, below, 1), keep_convex(x, y, upper, above, -1)
    count = below
    for k in range(above - 1, -1, -1):
        if upper[k] != lower[below - 1] and upper[k] != lower[0]:
            lower[unsigned(count)] = upper[k]
            count += 1

    at = 0
    while at + 1 < below and y[unsigned(lower[at + 1])] < y[unsigned(lower[at])]:
        at += 1
    step = count - 1 if clockwise else 1
    for k in range(count):
        corners[k] = lower[unsigned(at)]
        at += step - count if at + step >= count else step
    return count


@kernel
def chain_hull(x: Floats, y: Floats, clockwise: bool, scratch: OutInts, corners: OutInts) -> int:
    """`hull_of_sorted`, for Python to call. Both outputs are as long as the input."""
    return hull_of_sorted(x, y, clockwise, scratch, corners, corners)
