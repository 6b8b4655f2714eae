"""Sweep the crossings of one move in time order, and report each zone entered or left.

Each zone has two counters. One counts the parts that contain the mover and the edges that it is
touching, and the other the edges that have it within their margin. The mover enters at any touch,
and leaves when both are zero after all the crossings of a moment. So passing between two parts that
touch gives no event, and at a shared border the enter comes before the leave.
"""

from typing import NamedTuple

from ringfence.kernels.motion.crossing_order import (
    AT_END,
    AT_START,
    CROSS,
    JOIN,
    JOIN_MARGIN,
    KIND,
    PART,
    QUIT,
    QUIT_MARGIN,
    TIME,
    TOUCH,
    WHEN,
    ZONE,
    Crossings,
    add_crossing,
    end_of_moment,
    sort_crossings,
)
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import inlined
from ringfence.native.types import OutIntRows, OutInts

LEAVE, ENTER = 0, 1
# The columns of an event: the row of the targets, the zone, `LEAVE` or `ENTER`, and how far
# through the move it is, in parts of `WHOLE_MOVE`.
EVENT_ROW, EVENT_ZONE, EVENT_KIND, EVENT_SHARE = range(4)
EVENT_COLUMNS = 4
WHOLE_MOVE = 2.0**62

# The columns of `MoveScratch.zones`: how many parts and edges have the mover inside or touch it,
# how many have it in their margin, whether it is in, and whether the zone is in `involved`.
INSIDE, NEAR, IS_IN, IS_INVOLVED = range(4)
STATE_COLUMNS = 4


class MoveScratch(NamedTuple):
    """Room to follow one move: the parts in reach and the parity of each, and the zones that the
    move involves. `zones` is all zeros between moves."""

    parts: OutInts
    odd: OutInts
    zones: OutIntRows
    involved: OutInts


@inlined
def involve(scratch: MoveScratch, involved: int, zone: int) -> int:
    """Add a zone to the first `involved` of that list, if it is new. Returns the new length."""
    if scratch.zones[zone, IS_INVOLVED]:
        return involved
    scratch.zones[zone, IS_INVOLVED], scratch.involved[involved] = 1, zone
    return involved + 1


@inlined
def report(
    states: OutIntRows, zone: int, kind: int, time: float, events: OutIntRows, made: int
) -> int:
    """Put the mover in or out of a zone, with an event if that is a change."""
    if states[zone, IS_IN] == kind:
        return made
    states[zone, IS_IN] = kind
    events[made, EVENT_ZONE], events[made, EVENT_KIND] = zone, kind
    events[made, EVENT_SHARE] = int(time * WHOLE_MOVE)
    return made + 1


@inlined
def apply_crossing(scratch: MoveScratch, kind: int, part: int, zone: int) -> None:
    if kind & CROSS:
        scratch.odd[part] ^= 1
        scratch.zones[zone, INSIDE] += 2 * scratch.odd[part] - 1
    scratch.zones[zone, INSIDE] += int(kind & JOIN != 0) - int(kind & QUIT != 0)
    scratch.zones[zone, NEAR] += int(kind & JOIN_MARGIN != 0) - int(kind & QUIT_MARGIN != 0)


@inlined
def report_crossings(
    crossings: Crossings,
    count: int,
    path: Segment,
    scratch: MoveScratch,
    events: OutIntRows,
    made: int,
) -> int:
    """Walk up to the end, a moment at a time. The boundary is in, so enters come before leaves."""
    crossings.order[0] = 0
    if count > 1:
        sort_crossings(crossings, 0, count, path)
    ints, order, states, start = crossings.ints, crossings.order, scratch.zones, 0
    while start < count and ints[order[start], WHEN] != AT_END:
        stop = end_of_moment(crossings, start, count, path)
        time = 0.0 if ints[order[start], WHEN] == AT_START else crossings.floats[order[start], TIME]
        for at in range(start, stop):
            kind, zone = ints[order[at], KIND], ints[order[at], ZONE]
            if kind & TOUCH:
                made = report(states, zone, ENTER, time, events, made)
            apply_crossing(scratch, kind, ints[order[at], PART], zone)
        for at in range(start, stop):
            kind, zone = ints[order[at], KIND], ints[order[at], ZONE]
            if kind and states[zone, INSIDE] + states[zone, NEAR] == 0:
                made = report(states, zone, LEAVE, time, events, made)
        start = stop
    for at in range(start, count):
        states[ints[order[at], ZONE], INSIDE] += ints[order[at], KIND] & TOUCH
    return made


@inlined
def report_end(
    crossings: Crossings,
    involved: int,
    path: Segment,
    scratch: MoveScratch,
    events: OutIntRows,
    made: int,
) -> int:
    """Report the changes at the end of the move: leaves first, then enters, each in zone order."""
    states = scratch.zones
    for kind in range(2):
        count = 0
        for at in range(involved):
            zone = scratch.involved[at]
            covering = states[zone, INSIDE] + (states[zone, NEAR] if kind == LEAVE else 0)
            if states[zone, IS_IN] != kind and (covering > 0) == kind:
                crossings.ints[count, ZONE] = zone
                count = add_crossing(crossings, count, 0, AT_END, 1.0)
        if count:
            sort_crossings(crossings, 0, count, path)
        for at in range(count):
            zone = crossings.ints[crossings.order[at], ZONE]
            made = report(states, zone, kind, 1.0, events, made)
    return made


@inlined
def reset_states(scratch: MoveScratch, involved: int) -> int:
    """Wipe the states. Leaves the zones that the mover is in at the front of `involved`."""
    members = 0
    for at in range(involved):
        zone = scratch.involved[at]
        if scratch.zones[zone, IS_IN]:
            scratch.involved[members] = zone
            members += 1
        for column in range(STATE_COLUMNS):
            scratch.zones[zone, column] = 0
    return members
