"""What two convex rings have in common, by cutting one along each edge of the other.

New corners are rounded. A ring within the other comes through unchanged. Rings that only touch
have exactly nothing in common, and nor may those that overlap by less than that rounding. Where
edges are nearly in line a new corner may slide along them, which hardly changes the area.

Sutherland and Hodgman, "Reentrant polygon clipping", Communications of the ACM 17 (1974).
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.boundary.edges import flipped
from ringfence.kernels.exact.orientation import orientation, refined_cross
from ringfence.kernels.measure.rings import is_repeat, winding_if_convex
from ringfence.kernels.motion.segment_crossings import height_over
from ringfence.kernels.primitives import Segment, edge_at
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutFloats, OutInt8s, OutInts

# The time grows with the product of the two rings' sizes. Past this, GEOS is as quick.
MAX_VERTICES = 65
# The x and y of both rings' corners, and room for one cut to double them.
ROOM = 8 * MAX_VERTICES
# Of random corners, about one in a million has a height with a larger relative error.
LEAST_PRECISION = 2.0**-32
NOT_KNOWN = 2  # In place of a winding.


class WoundRings(NamedTuple):
    """Closed rings, and what `fill_windings` says of each, or `NOT_KNOWN`."""

    vertices: FloatRows
    starts: Ints
    windings: OutInt8s


@inlined
def rows_of(rings: WoundRings, number: int) -> slice:
    return slice(rings.starts[number], rings.starts[number + 1])


@inlined
def side_at(ring: FloatRows, winding: int, number: int) -> Segment:
    """An edge of a ring, as if the ring were counter-clockwise."""
    return edge_at(ring, number) if winding > 0 else flipped(edge_at(ring, len(ring) - 2 - number))


@kernel
def fill_windings(rings: WoundRings, numbers: Ints) -> None:
    """+1 or -1 for each of these rings that is convex and short enough to clip. Else 0."""
    for at in numbers:
        if rings.windings[at] == NOT_KNOWN:
            ring = rings.vertices[rows_of(rings, at)]
            rings.windings[at] = winding_if_convex(ring) if 3 < len(ring) <= MAX_VERTICES else 0


@inlined
def has_inside(ring: FloatRows, winding: int, x: float, y: float) -> bool:
    for start in range(len(ring) - 1):
        x1, y1, x2, y2 = edge_at(ring, start)
        if winding * orientation(x1, y1, x2, y2, x, y) <= 0 and not is_repeat(ring, start):
            return False
    return True


@inlined
def mean_of(corners: OutFloats, size: int) -> tuple[float, float]:
    x = y = 0.0
    for at in range(2, size, 2):
        x, y = x + (corners[at] - corners[0]), y + (corners[at + 1] - corners[1])
    return corners[0] + 2 * x / size, corners[1] + 2 * y / size


@inlined
def height(line: Segment, x: float, y: float) -> float:
    """How far left of a line a point is, times the line's length. Where plain floats would leave
    too few digits of that, it is found in twice the precision."""
    value, error = height_over(line, x, y)
    if abs(value) * LEAST_PRECISION < error:
        return refined_cross(line[0], line[1], line[2], line[3], line[0], line[1], x, y)[0]
    return value


@inlined
def cut_along(line: Segment, corners: OutFloats, size: int, kept: OutFloats) -> int:
    """Keep what is on or left of a line. Both arrays hold x and y in turn, and `size` numbers of
    `corners` are in use. Returns how many of `kept` are."""
    x1, y1 = corners[unsigned(size - 2)], corners[unsigned(size - 1)]
    before, used = height(line, x1, y1), 0
    for at in range(0, size, 2):
        x2, y2 = corners[unsigned(at)], corners[unsigned(at + 1)]
        here = height(line, x2, y2)
        if ((before < 0) & (here > 0)) | ((before > 0) & (here < 0)):
            # A crossing is exactly on a line that is level or upright.
            share = before / (before - here)
            kept[unsigned(used)] = line[0] if line[0] == line[2] else x1 + share * (x2 - x1)
            kept[unsigned(used + 1)] = line[1] if line[1] == line[3] else y1 + share * (y2 - y1)
            used += 2
        kept[unsigned(used)], kept[unsigned(used + 1)] = x2, y2
        used += 2 * (here >= 0)
        x1, y1, before = x2, y2, here
    return used


@kernel
def clip_pairs(
    rings: WoundRings,
    firsts: Ints,
    windows: WoundRings,
    seconds: Ints,
    out: OutFloatRows,
    out_starts: OutInts,
    is_done: OutInt8s,
) -> None:
    """Write the closed ring that ring `firsts[i]` shares with window `seconds[i]`, if any.

    All of these have a winding, and what is written is counter-clockwise. `out` has room for both
    rings of each pair. If rounding should dent a ring so that it needs more, that pair is not done.
    """
    corners, kept = stack_array(ROOM, np.float64), stack_array(ROOM, np.float64)
    written = out_starts[0] = 0
    for pair in range(len(firsts)):
        ring = rings.vertices[rows_of(rings, firsts[pair])]
        window = windows.vertices[rows_of(windows, seconds[pair])]
        ring_way, way = rings.windings[firsts[pair]], windows.windings[seconds[pair]]
        size, most = 2 * (len(ring) - 1), 2 * (len(ring) + len(window) - 1)
        for at in range(len(ring) - 1):
            x, y = side_at(ring, ring_way, at)[:2]
            corners[unsigned(2 * at)], corners[unsigned(2 * at + 1)] = x, y
        for start in range(len(window) - 1):
            if 0 < size <= most:
                size = cut_along(side_at(window, way, start), corners, size, kept)
                corners, kept = kept, corners
        is_done[pair] = size <= most
        if 0 < size <= most:
            # If their mean is not inside both, they are what rounding left of an edge or a point.
            x, y = mean_of(corners, size)
            if has_inside(ring, ring_way, x, y) and has_inside(window, way, x, y):
                corners[size], corners[size + 1] = corners[0], corners[1]
                for at in range(0, size + 2, 2):
                    out[written, 0], out[written, 1] = corners[at], corners[at + 1]
                    written += 1
        out_starts[pair + 1] = written
