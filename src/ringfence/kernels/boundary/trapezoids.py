"""Cut a region into trapezoids by a sweep upwards, and draw uniform points from them.

The rings must not cross, and must have the inside on their left. Level edges are left out, and
the trapezoids' corners are rounded. It takes O(n log n) time for n edges.

de Berg and others, "Computational Geometry" (2008), chapter 6; Turk, "Generating random points in
triangles", in Graphics Gems (1990).
"""

import math

from ringfence.kernels.boundary.edges import between, flipped
from ringfence.kernels.boundary.sweep_line import (
    ABOVE,
    BELOW,
    NONE,
    ROOT,
    Slot,
    child_at,
    clear,
    descend,
    link,
    unlink,
)
from ringfence.kernels.motion.segment_crossings import side_of
from ringfence.kernels.primitives import Segment, box_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, Floats, Ints, OutFloatRows, OutFloats, OutIntRows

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
def slot_for(edges: FloatRows, links: OutIntRows, row: int) -> Slot:
    """Where an edge belongs whose bottom is on the sweep line. Where two faces share an edge, the
    one ends before the other begins."""
    edge, slot = upward(edges, row), ROOT
    while child_at(links, slot) != NONE:
        rival = child_at(links, slot)
        other = upward(edges, rival)
        side = side_of(other, edge[0], edge[1]) or side_of(other, edge[2], edge[3])
        is_after = side < 0 or (side == 0 and is_west(edges, row) and not is_west(edges, rival))
        slot = descend(slot, rival, is_after)
    return slot


@helper
def close_gap(
    edges: FloatRows, west: int, east: int, y: float, since: OutFloats, out: OutFloatRows, made: int
) -> int:
    """End the gap between two neighbours at `y`. If it is inside, write its trapezoid after the
    `made` that there are. Returns their new number."""
    if west != NONE and east != NONE and since[west] < y and is_west(edges, west):
        for column, level in ((0, since[west]), (3, y)):
            out[made, column] = level
            out[made, column + 1] = x_at(upward(edges, west), level)
            out[made, column + 2] = x_at(upward(edges, east), level)
        made += 1
    since[west] = y
    return made


@kernel
def cut_trapezoids(
    edges: FloatRows, events: Ints, links: OutIntRows, since: OutFloats, out: OutFloatRows
) -> int:
    """Write at most three trapezoids an edge, and return how many.

    No edge is level, and row `NONE` is no edge. Event `i` is the top of edge `i`, and event
    `len(edges) + i` its bottom. They come by y, with tops first. `links` and `since` are scratch,
    of one row an edge. On the sweep line, BELOW is to the west and ABOVE to the east.
    """
    clear(links)
    made = 0
    for event in events:
        row = event % len(edges)
        if row == NONE:
            continue
        _, bottom, _, top = upward(edges, row)
        if event < len(edges):
            made = close_gap(edges, links[row, BELOW], row, top, since, out, made)
            made = close_gap(edges, row, links[row, ABOVE], top, since, out, made)
            unlink(links, row)
        else:
            link(links, row, slot_for(edges, links, row))
            made = close_gap(edges, links[row, BELOW], links[row, ABOVE], bottom, since, out, made)
            since[row] = bottom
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
