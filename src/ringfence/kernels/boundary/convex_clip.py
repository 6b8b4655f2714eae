"""What two convex rings have in common, by cutting one along each edge of the other.

Which side of an edge a corner is on is exact, and new corners are rounded. A ring within the other
comes through unchanged. Rings that only touch have nothing in common, and nor may those that
overlap by less than that rounding. Where edges are nearly in line a new corner may slide along
them, which hardly changes the area.

Sutherland and Hodgman, "Reentrant polygon clipping", Communications of the ACM 17 (1974).
"""

import numpy as np

from ringfence.kernels.boundary.edges import between
from ringfence.kernels.exact.orientation import orientation
from ringfence.kernels.measure.rings import is_repeat, winding_if_convex
from ringfence.kernels.motion.segment_crossings import time_of
from ringfence.kernels.primitives import Segment, edge_at
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutFloats, OutInt8s, OutInts

# The time grows with the product of the two rings' sizes. Past this, GEOS is as quick.
MAX_VERTICES = 65
# The x and y of both rings' corners, and room for one cut to double them.
ROOM = 8 * MAX_VERTICES


@kernel
def fill_windings(vertices: FloatRows, ring_starts: Ints, windings: OutInt8s) -> None:
    """+1 or -1 for each convex ring that is short enough to clip, as it winds. Else 0."""
    for at in range(len(windings)):
        ring = vertices[ring_starts[at] : ring_starts[at + 1]]
        windings[at] = winding_if_convex(ring) if 3 < len(ring) <= MAX_VERTICES else 0


@inlined
def side(line: Segment, x: float, y: float) -> int:
    return orientation(line[0], line[1], line[2], line[3], x, y)


@inlined
def has_inside(ring: FloatRows, x: float, y: float) -> bool:
    for start in range(len(ring) - 1):
        if side(edge_at(ring, start), x, y) <= 0 and not is_repeat(ring, start):
            return False
    return True


@inlined
def is_shared(corners: OutFloats, size: int, ring: FloatRows, window: FloatRows) -> bool:
    """Whether the mean of some corners is inside both rings. If it is not, the corners are what
    rounding has left of a common edge or point."""
    x = y = 0.0
    for at in range(2, size, 2):
        x, y = x + (corners[at] - corners[0]), y + (corners[at + 1] - corners[1])
    x, y = corners[0] + 2 * x / size, corners[1] + 2 * y / size
    return has_inside(ring, x, y) and has_inside(window, x, y)


@inlined
def crossing(line: Segment, edge: Segment) -> tuple[float, float]:
    """Where an edge crosses a line. It is exactly on one that is level or upright."""
    share = time_of(line, edge)[0]
    x = line[0] if line[0] == line[2] else between(edge[0], edge[2], share)
    y = line[1] if line[1] == line[3] else between(edge[1], edge[3], share)
    return x, y


@inlined
def cut_along(line: Segment, corners: OutFloats, size: int, kept: OutFloats) -> int:
    """Keep what is on or left of a line. Both arrays hold x and y in turn, and `size` numbers of
    `corners` are in use. Returns how many of `kept` are."""
    x1, y1 = corners[unsigned(size - 2)], corners[unsigned(size - 1)]
    before, used = side(line, x1, y1), 0
    for at in range(0, size, 2):
        x2, y2 = corners[unsigned(at)], corners[unsigned(at + 1)]
        here = side(line, x2, y2)
        if before * here < 0:
            kept[unsigned(used)], kept[unsigned(used + 1)] = crossing(line, (x1, y1, x2, y2))
            used += 2
        kept[unsigned(used)], kept[unsigned(used + 1)] = x2, y2
        used += 2 * (here >= 0)
        x1, y1, before = x2, y2, here
    return used


@kernel
def clip_pairs(
    vertices: FloatRows,
    ring_starts: Ints,
    firsts: Ints,
    seconds: Ints,
    out: OutFloatRows,
    out_starts: OutInts,
    is_done: OutInt8s,
) -> None:
    """Write the closed ring that ring `firsts[i]` shares with ring `seconds[i]`, or an empty one.

    All are convex and counter-clockwise, with at most `MAX_VERTICES`. `out` has room for both rings
    of each pair. If rounding should dent a ring so that it needs more, that pair is not done.
    """
    corners, kept = stack_array(ROOM, np.float64), stack_array(ROOM, np.float64)
    written = out_starts[0] = 0
    for pair in range(len(firsts)):
        ring = vertices[ring_starts[firsts[pair]] : ring_starts[firsts[pair] + 1]]
        window = vertices[ring_starts[seconds[pair]] : ring_starts[seconds[pair] + 1]]
        size, most = 2 * (len(ring) - 1), 2 * (len(ring) + len(window) - 1)
        for at in range(len(ring) - 1):
            corners[2 * at], corners[2 * at + 1] = ring[at, 0], ring[at, 1]
        for start in range(len(window) - 1):
            if 0 < size <= most:
                size = cut_along(edge_at(window, start), corners, size, kept)
                corners, kept = kept, corners
        is_done[pair] = size <= most
        if 0 < size <= most and is_shared(corners, size, ring, window):
            corners[size], corners[size + 1] = corners[0], corners[1]
            for at in range(0, size + 2, 2):
                out[written, 0], out[written, 1] = corners[at], corners[at + 1]
                written += 1
        out_starts[pair + 1] = written
