"""Quickhull on the sphere: the hull of unit vectors, whose edges are great circles.

Each point outside the ring so far is listed with an edge that it sees. The farthest of an edge's
points joins the ring, and those of the edges that it hides move to its two new edges, or drop out.
Every decision is an exact sign, and none needs a projection or a centre. A point that sees every
edge is opposite a point of the hull, so then they fit in no open hemisphere.

For Quickhull and its outside sets, see Barber, Dobkin and Huhdanpaa (1996). One place gives one
corner, and points on one arc give its two ends.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.enclose.unit_vectors import vector_at
from ringfence.kernels.exact.triple_product import cross, dot, height, unit
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import lesser, memory_from, stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutBytes, OutInts

END = -1
# A larger group is first filtered by a ring of a few corners of a sample.
WORTH_FILTERING, MAX_SAMPLE, FILTER_SIDES, BLOCK = 256, 512, 16, 256
# The dot product of two unit vectors errs by under 1e-15.
SURELY_INSIDE = 2e-15


class Links(NamedTuple):
    """One entry a point. An edge goes by the number of the corner where it starts."""

    after: OutInts
    before: OutInts
    outside: OutInts  # The first, and farthest, point of an edge's outside set.
    queue: OutInts  # The next point of the same list.


@inlined
def height_over(points: FloatRows, a: int, b: int, point: int) -> float:
    """How far a point is left of the arc from corner `a` to corner `b`. The sign is exact."""
    start, end = vector_at(points, a), vector_at(points, b)
    return height(start, end, cross(start, end), vector_at(points, point))


@inlined
def join(links: Links, a: int, b: int) -> None:
    """Make an edge from corner `a` to corner `b`, with an empty outside set."""
    links.after[unsigned(a)], links.before[unsigned(b)], links.outside[unsigned(a)] = b, a, END


@helper
def claim(points: FloatRows, links: Links, edge: int, point: int) -> int:
    """Give an edge those of a list of points that see it. Returns the list of the others."""
    a, b = vector_at(points, edge), vector_at(points, links.after[unsigned(edge)])
    normal, queue = cross(a, b), links.queue
    others = claimed = farthest = END
    deepest = 0.0
    while point != END:
        following = queue[unsigned(point)]
        depth = height(a, b, normal, vector_at(points, point))
        if depth >= 0:
            queue[unsigned(point)], others = others, point
        else:
            if depth < deepest:
                deepest, farthest, point = depth, point, farthest
            if point != END:
                queue[unsigned(point)], claimed = claimed, point
        point = following
    if farthest != END:
        queue[unsigned(farthest)] = claimed
    links.outside[unsigned(edge)] = farthest
    return others


@inlined
def prepend(links: Links, point: int, rest: int) -> int:
    """Move a list of points to the front of another."""
    while point != END:
        following = links.queue[unsigned(point)]
        links.queue[unsigned(point)], rest, point = rest, point, following
    return rest


@helper
def first_corners(points: FloatRows, point: int, queue: OutInts) -> tuple[int, int, int, bool]:
    """A counter-clockwise triangle, or else the ends of the points' arc, or their one place.

    The last result is whether the three given, of which some may be `END`, fit no hemisphere.
    """
    a, b = point, END
    while point != END:
        start, here = vector_at(points, a), vector_at(points, point)
        if b == END:
            if cross(start, here) != (0.0, 0.0, 0.0):
                b = point
            elif dot(start, here) < 0:
                return a, point, END, True
        else:
            end = vector_at(points, b)
            normal = cross(start, end)
            side = height(start, end, normal, here)
            if side != 0:
                return (a, b, point, False) if side > 0 else (b, a, point, False)
            # On one great circle these products are parallel, so their signs are exact.
            past_start, short_of_end = (
                dot(cross(start, here), normal),
                dot(cross(here, end), normal),
            )
            if past_start <= 0 and short_of_end <= 0:
                return a, b, point, True
            a, b = point if past_start < 0 else a, point if short_of_end < 0 else b
        point = queue[unsigned(point)]
    return a, b, END, False


@helper
def insert_farthest(points: FloatRows, links: Links, edge: int) -> int:
    """Add an edge's farthest point to the ring. Returns the corner before it, or `END` if it sees
    every edge."""
    point = links.outside[unsigned(edge)]
    orphans, left, right = links.queue[unsigned(point)], edge, links.after[unsigned(edge)]
    while height_over(points, right, links.after[unsigned(right)], point) <= 0:
        orphans = prepend(links, links.outside[unsigned(right)], orphans)
        right = links.after[unsigned(right)]
        if right == edge:
            return END
    while height_over(points, links.before[unsigned(left)], left, point) <= 0:
        left = links.before[unsigned(left)]
        orphans = prepend(links, links.outside[unsigned(left)], orphans)
    join(links, left, point)
    join(links, point, right)
    if orphans != END:
        claim(points, links, point, claim(points, links, left, orphans))
    return left


@helper
def write_ring(points: FloatRows, links: Links, corner: int, out: OutInts) -> int:
    """Start at the least vector, so that the order of the points leaves no trace."""
    least, other = corner, links.after[corner]
    while other != corner:
        least = other if vector_at(points, other) < vector_at(points, least) else least
        other = links.after[unsigned(other)]
    count, corner = 0, least
    while count == 0 or corner != least:
        out[unsigned(count)] = corner
        count, corner = count + 1, links.after[unsigned(corner)]
    return count


@helper
def quickhull(points: FloatRows, links: Links, first: int, out: OutInts) -> tuple[int, bool]:
    """Write the corners of a list of points, counter-clockwise. Returns how many, and whether the
    points fit no hemisphere. In that case, those written are enough to show it."""
    a, b, c, whole = first_corners(points, first, links.queue)
    b = a if b == END else b
    join(links, a, b)
    join(links, b, a if c == END else c)
    if c != END:
        join(links, c, a)
    if whole or c == END:
        return write_ring(points, links, a, out), whole
    claim(points, links, c, claim(points, links, b, claim(points, links, a, first)))

    edge = settled = a
    while True:
        if links.outside[unsigned(edge)] == END:
            edge = links.after[unsigned(edge)]
            if edge == settled:
                return write_ring(points, links, edge, out), False
        else:
            left = insert_farthest(points, links, edge)
            if left == END:
                count = write_ring(points, links, edge, out)
                out[count] = links.outside[edge]
                return count + 1, True
            edge = settled = left


@inlined
def list_range(queue: OutInts, start: int, stop: int, step: int) -> int:
    """Link a range of points into a list, and return its first."""
    first = END
    for point in range(start, stop, step):
        queue[unsigned(point)], first = first, point
    return first


@helper
def list_outer(points: FloatRows, ring: OutInts, start: int, stop: int, queue: OutInts) -> int:
    """List the points that are not surely inside some of a convex ring's corners."""
    depths, sides, first = stack_array(BLOCK, np.float64), min(len(ring), FILTER_SIDES), END
    for block in range(start, stop, BLOCK):
        size = min(BLOCK, stop - block)
        x, y = memory_from(points[0], block, size), memory_from(points[1], block, size)
        z = memory_from(points[2], block, size)
        for i in range(size):
            depths[i] = 1.0
        for side in range(sides):
            a, b = ring[side * len(ring) // sides], ring[(side + 1) % sides * len(ring) // sides]
            normal = unit(cross(vector_at(points, a), vector_at(points, b)))
            for i in range(size):
                depths[i] = lesser(dot(normal, (x[i], y[i], z[i])), depths[i])
        for i in range(size):
            if depths[i] <= SURELY_INSIDE:
                queue[unsigned(block + i)], first = first, block + i
    return first


@helper
def hull_of_range(
    points: FloatRows, links: Links, start: int, stop: int, out: OutInts
) -> tuple[int, bool]:
    """`quickhull` of a range of points, after the interior filter if they are many."""
    if stop - start > WORTH_FILTERING:
        step = max(8, (stop - start) // MAX_SAMPLE)
        count, whole = quickhull(points, links, list_range(links.queue, start, stop, step), out)
        if whole:
            return count, whole
        if count > 2:
            first = list_outer(points, out[:count], start, stop, links.queue)
            return quickhull(points, links, first, out)
    return quickhull(points, links, list_range(links.queue, start, stop, 1), out)


@kernel
def spherical_hulls(
    points: FloatRows,
    starts: Ints,
    links: Links,
    corners: OutInts,
    corner_starts: OutInts,
    whole: OutBytes,
) -> None:
    """The `quickhull` of each run of points, end to end. No run is empty."""
    corner_starts[0] = 0
    for group in range(len(whole)):
        out = corners[corner_starts[group] :]
        count, whole[group] = hull_of_range(points, links, starts[group], starts[group + 1], out)
        corner_starts[group + 1] = corner_starts[group] + count
