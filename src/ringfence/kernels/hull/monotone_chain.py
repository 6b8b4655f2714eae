"""The monotone chain (Andrew, 1979): the exact convex hull of any finite points.

The points are sorted by x and split by the line from the least x to the greatest, and each half is
reduced to a convex chain in linear time. Collinear points are not corners, and of equal points the
first is used. One distinct point gives one corner, and collinear points give two.
"""

import numpy as np

from ringfence.kernels.exact.orientation import orientation
from ringfence.kernels.hull.bucket_sort import REACH, sort_keys
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Column, Floats, OutInts

# The room for n points is five arrays of n words and this many more.
PARTS, SPARE_WORDS = 5, 2 * REACH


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
def chain_points(x: Column, y: Column, count: int, room: OutInts) -> int:
    """Replace the `count` rows at `room[REACH]` with the corners' rows, counter-clockwise from the
    leftmost. Returns how many there are, or 0 if a point is not finite."""
    part = count + SPARE_WORDS
    rows, order, lower = room[REACH:part], room[part : 2 * part], room[2 * part : 3 * part]
    keys = room[3 * part : 4 * part].view(np.float64)
    sorted_x = room[4 * part : 5 * part].view(np.float64)
    for at in range(count):
        row = unsigned(rows[at])
        keys[at + REACH] = x[row]
        if x[row] * 0 * y[row] != 0:
            return 0
    sort_keys((keys, room), count, (sorted_x, order), lower)
    sorted_y, upper = keys, rows  # Their first contents are no longer needed.
    for at in range(count):
        sorted_y[at] = y[unsigned(order[at])]

    below, above = split_by_chord(sorted_x[:count], sorted_y, lower, upper)
    below = keep_convex(sorted_x, sorted_y, lower, below, 1)
    above = keep_convex(sorted_x, sorted_y, upper, above, -1)
    count = below
    for k in range(above - 1, -1, -1):
        if upper[k] != lower[below - 1] and upper[k] != lower[0]:
            lower[unsigned(count)] = upper[k]
            count += 1
    for k in range(count):
        rows[k] = order[unsigned(lower[k])]
    return count
