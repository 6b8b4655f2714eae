"""Turn the crossings along each mover's move into enter and leave events."""

import math
from typing import NamedTuple

from ringfence.kernels.index.packed_rtree import list_overlapping
from ringfence.kernels.index.part_tree import PartTree
from ringfence.kernels.jit.compiler import helper, inlined, kernel
from ringfence.kernels.jit.intrinsics import unsigned
from ringfence.kernels.jit.types import Column, Ints, OutFloatRows, OutIntRows, OutInts
from ringfence.kernels.motion.crossing_order import (
    AT_END,
    AT_START,
    CROSS,
    JOIN_EDGE,
    JOIN_MARGIN,
    KIND,
    PART,
    QUIT_EDGE,
    QUIT_MARGIN,
    ZONE,
    Crossings,
    compare_times,
    sort_crossings,
)
from ringfence.kernels.motion.segment_crossings import Move, cross_part, may_reach_part, move_of

LEAVE, ENTER = 0, 1

# Why `advance` stopped: it is done, or a buffer is too small.
DONE, NEEDS_CROSSINGS, NEEDS_EVENTS, NEEDS_MEMBERSHIPS = range(4)

# The columns of `MoveScratch.zones`: how many things hold the mover in the zone, whether it is in,
# whether the zone covers the start of the move, and whether it has crossings on the move.
HOLDS, IS_IN, COVERS_START, IS_CROSSED = range(4)
ZONE_COLUMNS = 4


class Movers(NamedTuple):
    """For each slot: the last position (NaN before the first), the update that set it, and the
    zones that the mover is in, as a count and then so many zone numbers."""

    positions: OutFloatRows
    updates: OutInts
    memberships: OutIntRows


class MoveScratch(NamedTuple):
    """Room to follow one move. `zones` is all zeros between moves."""

    leaves: OutInts
    odd: OutInts
    zones: OutIntRows
    involved: OutInts


@inlined
def may_change(
    trees: PartTree, moved_at: Ints, move: Move, leaves: OutInts, membership: OutInts, since: int
) -> bool:
    """Whether a move can cause an event: it nears an edge, or a zone that matters has moved."""
    for k in range(membership[0]):
        if moved_at[unsigned(membership[unsigned(1 + k)])] > since:
            return True
    for leaf in leaves:
        part = trees.leaf_parts[unsigned(leaf)]
        if moved_at[unsigned(trees.part_zones[unsigned(part)])] > since:
            return True
        if may_reach_part(trees, part, move):
            return True
    return False


@inlined
def survey(
    trees: PartTree,
    move: Move,
    leaves: OutInts,
    crossings: Crossings,
    scratch: MoveScratch,
    involved: int,
) -> tuple[int, int]:
    """Collect the crossings of every part in reach, and what holds the mover at the start.

    Returns the number of crossings, and the length of `scratch.involved`, which may repeat zones.
    """
    count = 0
    for leaf in leaves:
        part, first = trees.leaf_parts[leaf], count
        zone = trees.part_zones[part]
        count, scratch.odd[part], along, near = cross_part(trees, part, move, crossings, count)
        for crossing in range(first, min(count, len(crossings.order))):
            crossings.ints[crossing, PART], crossings.ints[crossing, ZONE] = part, zone
            scratch.zones[zone, COVERS_START] |= crossings.ints[crossing, AT_START]
        scratch.zones[zone, HOLDS] += scratch.odd[part] + along + near
        scratch.zones[zone, COVERS_START] |= scratch.odd[part] + along > 0
        scratch.zones[zone, IS_CROSSED] |= count > first
        scratch.involved[involved] = zone
        involved += 1
    return count, involved


@inlined
def report(scratch: MoveScratch, zone: int, kind: int, events: OutIntRows, made: int) -> int:
    """Put the mover in or out of a zone, with an event if that is a change."""
    if scratch.zones[zone, IS_IN] == kind:
        return made
    scratch.zones[zone, IS_IN] = kind
    events[made, 1], events[made, 2] = zone, kind
    return made + 1


@helper
def report_start(scratch: MoveScratch, involved: int, events: OutIntRows, made: int) -> int:
    """Report what zones did by moving, and what a new mover is in: leaves first, in zone order.

    A zone that moved off the start but is met again on the way keeps its mover, so that one who
    rides a moving platform stays on it.
    """
    first = made
    for zone in scratch.involved[:involved]:
        if scratch.zones[zone, COVERS_START]:
            made = report(scratch, zone, ENTER, events, made)
        elif not scratch.zones[zone, HOLDS] and not scratch.zones[zone, IS_CROSSED]:
            made = report(scratch, zone, LEAVE, events, made)
    for last in range(first + 1, made):
        zone, kind, at = events[last, 1], events[last, 2], last
        while at > first and (events[at - 1, 2], events[at - 1, 1]) > (kind, zone):
            events[at, 1], events[at, 2] = events[at - 1, 1], events[at - 1, 2]
            at -= 1
        events[at, 1], events[at, 2] = zone, kind
    return made


@inlined
def apply_crossing(scratch: MoveScratch, kind: int, part: int, zone: int) -> None:
    if kind == CROSS:
        scratch.odd[part] ^= 1
        scratch.zones[zone, HOLDS] += 2 * scratch.odd[part] - 1
    elif kind in (JOIN_EDGE, JOIN_MARGIN):
        scratch.zones[zone, HOLDS] += 1
    elif kind in (QUIT_EDGE, QUIT_MARGIN):
        scratch.zones[zone, HOLDS] -= 1


@helper
def report_crossings(
    crossings: Crossings,
    count: int,
    move: Move,
    scratch: MoveScratch,
    events: OutIntRows,
    made: int,
) -> int:
    """Walk the crossings place by place. The boundary is in, so entering comes before leaving."""
    sort_crossings(crossings, count, move.path)
    ints, order, start = crossings.ints, crossings.order, 0
    while start < count:
        stop = start + 1
        while (
            stop < count and compare_times(crossings, order[stop - 1], order[stop], move.path) == 0
        ):
            stop += 1
        for crossing in order[start:stop]:
            if ints[crossing, KIND] < JOIN_MARGIN:
                made = report(scratch, ints[crossing, ZONE], ENTER, events, made)
            apply_crossing(
                scratch, ints[crossing, KIND], ints[crossing, PART], ints[crossing, ZONE]
            )
        for crossing in order[start:stop]:
            if scratch.zones[ints[crossing, ZONE], HOLDS] == 0 and not ints[crossing, AT_END]:
                made = report(scratch, ints[crossing, ZONE], LEAVE, events, made)
        start = stop
    return made


@inlined
def settle(scratch: MoveScratch, involved: int) -> int:
    """Wipe the scratch. Leaves the zones that the mover is in at the front of `involved`."""
    members = 0
    for zone in scratch.involved[:involved]:
        if scratch.zones[zone, IS_IN]:
            scratch.involved[members] = zone
            members += 1
        for column in range(ZONE_COLUMNS):
            scratch.zones[zone, column] = 0
    return members


@kernel
def advance(
    trees: PartTree,
    moved_at: Ints,
    update: int,
    margin: float,
    slots: Ints,
    x: Column,
    y: Column,
    movers: Movers,
    buffers: tuple[Crossings, MoveScratch],
    events: OutIntRows,
) -> tuple[int, int, int]:
    """Move the movers in turn, writing rows of mover, zone and kind to `events`.

    `moved_at` has the update in which each zone last moved, and `update` is this one's number.
    Returns how many were moved, how many events they made, and why it stopped. A mover that does
    not fit the buffers is left as it was.
    """
    crossings, scratch = buffers
    made = 0
    for i in range(len(slots)):
        if not (math.isfinite(x[i]) and math.isfinite(y[i])):
            continue
        slot = unsigned(slots[i])
        position, membership = movers.positions[slot], movers.memberships[slot]
        x0, y0 = (x[i], y[i]) if math.isnan(position[0]) else (position[0], position[1])
        move = move_of(x0, y0, x[i], y[i], margin)
        leaves = scratch.leaves[: list_overlapping(trees.parts, move.reach, scratch.leaves)]
        if not may_change(trees, moved_at, move, leaves, membership, movers.updates[slot]):
            position[0], position[1], movers.updates[slot] = x[i], y[i], update
            continue

        for k in range(membership[0]):
            scratch.involved[k] = membership[1 + k]
            scratch.zones[membership[1 + k], IS_IN] = 1
        count, involved = survey(trees, move, leaves, crossings, scratch, membership[0])

        first, need = made, DONE
        if count > len(crossings.order):
            need = NEEDS_CROSSINGS
        elif made + involved + 2 * count > len(events):
            need = NEEDS_EVENTS
        else:
            made = report_start(scratch, involved, events, made)
            made = (
                report_crossings(crossings, count, move, scratch, events, made) if count else made
            )
        members = settle(scratch, involved)
        if need != DONE or members >= len(membership):
            return i, first, NEEDS_MEMBERSHIPS if need == DONE else need

        for event in range(first, made):
            events[event, 0] = i
        position[0], position[1], movers.updates[slot] = x[i], y[i], update
        membership[0] = members
        for k in range(members):
            membership[1 + k] = scratch.involved[k]
    return len(slots), made, DONE
