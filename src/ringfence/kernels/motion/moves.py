"""Movers: their state, their straight moves, and the events that those cause.

A mover is a point, or a disk if it has a radius. Time runs from 0 to 1 over a move. On a globe a
move is straight in longitude and latitude, and radii and margins are in metres.
"""

import math
import sys
from typing import NamedTuple

from ringfence.kernels.primitives import Box, Segment
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import Column, Ints, OutFloatRows, OutIntRows, OutInts

# An edge at times 0 and 1. Each of its ends goes in a straight line.
MovingEdge = tuple[Segment, Segment]
# The radius of the equator in metres, and the eccentricity squared. On a plane both are 0.
Spheroid = tuple[float, float]

PLANE = (0.0, 0.0)
# Degrees: longitudes this far apart are one place.
PERIOD = 360.0
LARGEST = sys.float_info.max
# No degree on a globe is shorter than this share of the rule that `reach_of` goes by.
SHORTEST_DEGREE = 0.99
# The columns of `Movers.floats`, as of the mover's last update.
X, Y, RADIUS, MARGIN = range(4)
# The columns of `Movers.ints`: the last update that placed it, and its run of `memberships`.
UPDATED_AT, FIRST, COUNT, ROOM = range(4)
# `UPDATED_AT` of a mover with no position yet. It is before the update that placed any zone.
NEVER = -1

LEAVE, ENTER = 0, 1
# The columns of an event: the row of the targets, the zone, `LEAVE` or `ENTER`, and how far
# through the move it is, in parts of `WHOLE_MOVE`.
EVENT_ROW, EVENT_ZONE, EVENT_KIND, EVENT_SHARE = range(4)
EVENT_COLUMNS = 4
WHOLE_MOVE = 2.0**62


class Move(NamedTuple):
    """A path, the line that it is on, and the box that a zone must meet to matter.

    `radii` and `margins` are those at its two ends, and change evenly in between.
    """

    path: Segment
    line: Segment
    reach: Box
    radii: tuple[float, float]
    margins: tuple[float, float]
    globe: Spheroid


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
def reach_of(path: Segment, distance: float, globe: Spheroid) -> Box:
    """A box round all that is within `distance` of a path. It is finite, so meets no empty box."""
    x0, y0, x1, y1 = path
    box = lesser(x0, x1), lesser(y0, y1), greater(x0, x1), greater(y0, y1)
    if distance == 0:
        return box
    dx = dy = distance * (1 + 2.0**-50)
    if globe[0]:
        dy = math.degrees(distance / (globe[0] * (1 - globe[1]))) / SHORTEST_DEGREE
        farthest = lesser(greater(-box[1], box[3]) + dy, 90.0)
        dx = lesser(dy / math.cos(math.radians(farthest)), PERIOD / 2)
    left, bottom = greater(box[0] - dx, -LARGEST), greater(box[1] - dy, -LARGEST)
    return left, bottom, lesser(box[2] + dx, LARGEST), lesser(box[3] + dy, LARGEST)


@inlined
def clearance_of(radii: tuple[float, float], margins: tuple[float, float]) -> float:
    """An edge that is farther than this from a path cannot affect the move."""
    return greater(radii[0], radii[1]) + greater(margins[0], margins[1])


@inlined
def move_of(
    path: Segment, radii: tuple[float, float], margins: tuple[float, float], globe: Spheroid
) -> Move:
    x0, y0, x1, y1 = path
    # A mover at rest is on every line through it, so any will do.
    line = path if x0 != x1 or y0 != y1 else (x0, y0, 0.0 if x0 else 1.0, y0)
    reach = reach_of(path, clearance_of(radii, margins), globe)
    return Move(path, line, reach, radii, margins, globe)


@inlined
def is_off_map(longitude: float, globe: Spheroid) -> bool:
    """Whether a longitude, or a difference of two, is beyond ±180°. Never so on a plane."""
    return globe[0] != 0 and abs(longitude) > PERIOD / 2


class Movers(NamedTuple):
    """A row for each mover, and runs of the zones that they are in. `memberships[0]` is where the
    free room starts."""

    floats: OutFloatRows
    ints: OutIntRows
    memberships: OutInts


class Targets(NamedTuple):
    """Where movers go, a row for each move. `radii` and `margins` may have one value for all.

    A slot that is given as `~slot` starts afresh: its mover first leaves all its zones, and then
    appears at the target as a new one does.
    """

    slots: Ints
    x: Column
    y: Column
    radii: Column
    margins: Column


@inlined
def target_of(targets: Targets, i: int) -> tuple[int, float, float, float, float]:
    """A mover's slot, and its new x, y, radius and margin."""
    radius = targets.radii[unsigned(min(i, len(targets.radii) - 1))]
    margin = targets.margins[unsigned(min(i, len(targets.margins) - 1))]
    row = unsigned(i)
    slot = max(targets.slots[row], ~targets.slots[row])
    return unsigned(slot), targets.x[row], targets.y[row], radius, margin


@inlined
def place_mover(
    movers: Movers, slot: int, state: tuple[float, float, float, float], update: int
) -> None:
    floats, movers.ints[slot, UPDATED_AT] = movers.floats, update
    floats[slot, X], floats[slot, Y], floats[slot, RADIUS], floats[slot, MARGIN] = state


@inlined
def keep_memberships(movers: Movers, slot: int, zones: OutInts, count: int) -> bool:
    """Store the zones that a mover is in, in a new run if need be. False if none fits."""
    ints, memberships = movers.ints, movers.memberships
    if count > ints[slot, ROOM]:
        if memberships[0] + count + 1 > len(memberships):
            return False
        ints[slot, FIRST], ints[slot, ROOM] = memberships[0], count + 1
        memberships[0] += count + 1
    ints[slot, COUNT] = count
    for at in range(count):
        memberships[ints[slot, FIRST] + at] = zones[at]
    return True
