"""A thing's straight move, and an edge that moves in the same time.

Time runs from 0 to 1 over a move.
"""

import math
import sys
from typing import NamedTuple

from ringfence.kernels.primitives import Box, Segment
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, lesser

# An edge at times 0 and 1. Each of its ends goes in a straight line.
MovingEdge = tuple[Segment, Segment]
# The radius of the equator in metres, and the eccentricity squared. On a plane both are 0.
Globe = tuple[float, float]

PLANE = (0.0, 0.0)
TURN = 360.0
LARGEST = sys.float_info.max
# No degree on a globe is shorter than this share of the rule that `reach_of` goes by.
SHORTEST_DEGREE = 0.99


class Move(NamedTuple):
    """A path, the line that it is on, and the box that a zone must meet to matter.

    `radii` are the thing's at its two ends. On a globe, they and `margin` are in metres.
    """

    path: Segment
    line: Segment
    reach: Box
    radii: tuple[float, float]
    margin: float
    globe: Globe


@inlined
def between(start: float, end: float, time: float) -> float:
    """Exact at both ends, and for a value that does not change."""
    if time == 0 or start == end:
        return start
    return end if time == 1 else start + (end - start) * time


@helper
def edge_when(edge: MovingEdge, time: float) -> Segment:
    before, after = edge
    x1, y1 = between(before[0], after[0], time), between(before[1], after[1], time)
    return x1, y1, between(before[2], after[2], time), between(before[3], after[3], time)


@inlined
def seen_from(edge: Segment, x: float, y: float) -> Segment:
    """An edge relative to a point. Its signs are exact."""
    return edge[0] - x, edge[1] - y, edge[2] - x, edge[3] - y


@inlined
def reach_of(path: Segment, distance: float, globe: Globe) -> Box:
    """A box that holds all within `distance` of a path. It is finite, so it meets no empty box."""
    x0, y0, x1, y1 = path
    box = lesser(x0, x1), lesser(y0, y1), greater(x0, x1), greater(y0, y1)
    if distance == 0:
        return box
    dx = dy = distance * (1 + 2.0**-50)
    if globe[0]:
        dy = math.degrees(distance / (globe[0] * (1 - globe[1]))) / SHORTEST_DEGREE
        farthest = lesser(greater(-box[1], box[3]) + dy, 90.0)
        dx = lesser(dy / math.cos(math.radians(farthest)), TURN / 2)
    left, bottom = greater(box[0] - dx, -LARGEST), greater(box[1] - dy, -LARGEST)
    return left, bottom, lesser(box[2] + dx, LARGEST), lesser(box[3] + dy, LARGEST)


@inlined
def move_of(path: Segment, radii: tuple[float, float], margin: float, globe: Globe) -> Move:
    x0, y0, x1, y1 = path
    # A thing at rest is on every line through it, so any will do.
    line = path if x0 != x1 or y0 != y1 else (x0, y0, 0.0 if x0 else 1.0, y0)
    reach = reach_of(path, greater(radii[0], radii[1]) + margin, globe)
    return Move(path, line, reach, radii, margin, globe)


@helper
def leg_to_antimeridian(path: Segment) -> tuple[Segment, float]:
    """The short way of a path of over half a turn, as far as 180°, and its share of the whole."""
    x0, y0, x1, y1 = path
    side = math.copysign(TURN / 2, x0)
    share = (side - x0) / ((side - x0) + (x1 + side)) if x0 != side else 0.0
    return (x0, y0, side, between(y0, y1, share)), share
