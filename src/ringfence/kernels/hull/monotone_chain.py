"""The monotone chain (Andrew, 1979): the exact convex hull of any finite points.

The chord from the least point to the greatest, by x and then y, splits the others in two. Each half
is sorted by x, and reduced to a convex chain in linear time. Collinear points are not corners, and
of equal points the first is used. One distinct point gives one corner, and collinear points two.
"""

from ringfence.kernels.exact.orientation import orientation
from ringfence.kernels.hull.bucket_sort import PADDING, sort_rows
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Column, OutInts

# The room for n points is so many arrays, each of n words and the sort's `PADDING`.
PARTS = 6

Point = tuple[float, float]


@inlined
def point_at(x: Column, y: Column, row: int) -> Point:
    return x[unsigned(row)], y[unsigned(row)]


@inlined
def chord_of(x: Column, y: Column, rows: OutInts) -> tuple[int, int]:
    """The rows of the least point and of the greatest, or -1 if a point is not finite."""
    first = last = rows[0]
    least = greatest = point_at(x, y, first)
    for row in rows:
        point = point_at(x, y, row)
        if point[0] * 0 * point[1] != 0:
            return -1, -1
        if point < least:
            first, least = row, point
        if point > greatest:
            last, greatest = row, point
    return first, last


@inlined
def keep_convex(x: Column, y: Column, chain: OutInts, count: int) -> int:
    """Reduce a sorted chain to its ends and the corners between them; return how many."""
    kept = 1
    for row in chain[1:count]:
        c = point_at(x, y, row)
        while kept > 1:
            a, b = (
                point_at(x, y, chain[unsigned(kept - 2)]),
                point_at(x, y, chain[unsigned(kept - 1)]),
            )
            if orientation(a[0], a[1], b[0], b[1], c[0], c[1]) > 0:
                break
            kept -= 1
            row = chain[unsigned(kept)] if b == c else row
        chain[unsigned(kept)] = row
        kept += 1
    return kept


@helper
def chain_half(
    x: Column, y: Column, rows: OutInts, ends: tuple[int, int], room: OutInts, chain: OutInts
) -> int:
    """Write the corners from one end of the chord to the other, and return how many, with both.

    The rows are of the points that are right of it. They may be in `chain`.
    """
    heading, count = 1.0 if x[ends[0]] < x[ends[1]] else -1.0, len(rows) + 2
    sort_rows(x, heading, rows, room, chain[1:])
    chain[0], chain[count - 1] = ends
    return keep_convex(x, y, chain, count)


@helper
def chain_points(x: Column, y: Column, count: int, room: OutInts) -> int:
    """Replace the `count` rows at the start of `room` with the corners' rows, counter-clockwise
    from the leftmost. Returns how many there are, or 0 if a point is not finite."""
    first, last = chord_of(x, y, room[:count])
    if first == last:
        return int(first >= 0)
    part = count + PADDING
    lower, upper, spare = room[:part], room[part : 2 * part], room[2 * part :]
    (ax, ay), (bx, by) = point_at(x, y, first), point_at(x, y, last)
    below = above = 0
    for row in room[:count]:
        cx, cy = point_at(x, y, row)
        side = orientation(ax, ay, bx, by, cx, cy)
        lower[unsigned(below)] = upper[unsigned(above)] = row
        below, above = below + (side < 0), above + (side > 0)
    below = chain_half(x, y, lower[:below], (first, last), spare, room) - 1
    return below + chain_half(x, y, upper[:above], (last, first), spare, room[below:]) - 1
