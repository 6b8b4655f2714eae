"""Cut a region into trapezoids by a sweep upwards, and draw uniform points from them.

The rings must not cross, and must have the inside on their left. Level edges are left out, and
the trapezoids' corners are rounded.

de Berg and others, "Computational Geometry" (2008), chapter 6; Turk, "Generating random points in
triangles", in Graphics Gems (1990).
"""

import math

from ringfence.kernels.boundary.edges import between, flipped
from ringfence.kernels.motion.segment_crossings import side_of
from ringfence.kernels.primitives import Segment, box_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, Floats, Ints, OutFloatRows, OutFloats, OutInts

# A trapezoid's row: its lower y and the x of its two ends there, and the same for its upper side.
TRAPEZOID_COLUMNS = 6


@inlined
def upward(edges: FloatRows, row: int) -> Segment:
    edge = box_at(edges, row)
    return edge if edge[1] < edge[3] else flipped(edge)


@inlined
def is_west(edges: FloatRows, row: int) -> bool:
    """Whether an edge runs down, and so has the inside towards +x."""
    return edges[row, 1] > edges[row, 3]


@inlined
def x_at(edge: Segment, y: float) -> float:
    rise = edge[3] - edge[1]
    if rise < math.inf:
        return between(edge[0], edge[2], (y - edge[1]) / rise)
    return between(edge[0], edge[2], (y / 2 - edge[1] / 2) / (edge[3] / 2 - edge[1] / 2))


@helper
def place_among(edges: FloatRows, active: OutInts, count: int, row: int, edge: Segment) -> int:
    """How many of the active edges are left of one whose first point is on the sweep line. Where
    two faces share an edge, the one ends before the other begins."""
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        other = upward(edges, active[middle])
        side = side_of(other, edge[0], edge[1]) or side_of(other, edge[2], edge[3])
        if side < 0 or (side == 0 and is_west(edges, row) and not is_west(edges, active[middle])):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def cut_trapezoids(
    edges: FloatRows, events: Ints, active: OutInts, since: OutFloats, out: OutFloatRows
) -> int:
    """Write at most three trapezoids an edge, and return how many.

    No edge is level. Event `i` is the top of edge `i`, and event `len(edges) + i` its bottom. They
    come by y, with tops first. `active` and `since` are scratch, of one value an edge.
    """
    count = made = 0
    for event in events:
        row, is_top = event % len(edges), event < len(edges)
        edge = flipped(upward(edges, row)) if is_top else upward(edges, row)
        at, y = place_among(edges, active, count, row, edge), edge[1]
        # The search misses an edge only where rounding made edges cross.
        while is_top and (at == count or active[at] != row):
            at = (at + 1) % (count + 1)
        for gap in range(max(at - 1, 0), min(at + is_top, count)):
            west = active[gap]
            if gap + 1 < count and since[west] < y and is_west(edges, west):
                sides = upward(edges, west), upward(edges, active[gap + 1])
                for column, level in ((0, since[west]), (3, y)):
                    out[made, column] = level
                    out[made, column + 1] = x_at(sides[0], level)
                    out[made, column + 2] = x_at(sides[1], level)
                made += 1
            since[west] = y
        if is_top:
            count -= 1
            for place in range(at, count):
                active[unsigned(place)] = active[unsigned(place + 1)]
        else:
            for place in range(count, at, -1):
                active[unsigned(place)] = active[unsigned(place - 1)]
            active[at], since[row], count = row, y, count + 1
    return made


@kernel
def draw_points(trapezoids: FloatRows, totals: Floats, draws: FloatRows, out: OutFloatRows) -> None:
    """Turn rows of three uniform numbers into uniform points.

    Trapezoid `i` is triangles `2 i`, on its lower side, and `2 i + 1`, on its upper side. `totals`
    is their areas' running sum, which ends at 1.
    """
    for i in range(len(out)):
        triangle, span = 0, len(totals)
        while span > 1:
            half = span // 2
            triangle += half * (totals[unsigned(triangle + half - 1)] <= draws[i, 0])
            span -= half
        row, base, apex = triangle >> 1, 3 * (triangle & 1), 3 - 3 * (triangle & 1)
        spread = math.sqrt(draws[i, 1])
        on_base = between(trapezoids[row, base + 1], trapezoids[row, base + 2], draws[i, 2])
        out[i, 0] = between(trapezoids[row, apex + 1 + (triangle & 1)], on_base, spread)
        out[i, 1] = between(trapezoids[row, apex], trapezoids[row, base], spread)
