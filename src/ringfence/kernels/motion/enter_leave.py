"""Turn the marks along each mover's move into enter and leave events."""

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
    Marks,
    compare_times,
    sort_marks,
)
from ringfence.kernels.motion.segment_crossings import Sweep, mark_part, may_reach_part, sweep_of

LEAVE, ENTER = 0, 1

# Why `advance` stopped: it is done, or a buffer is too small.
DONE, NEEDS_MARKS, NEEDS_EVENTS, NEEDS_MEMBERSHIPS = range(4)

# The columns of `Tally.zones`: how many things hold the mover in the zone, whether it is in,
# whether the zone covers the start of the move, and whether it has marks on the move.
HOLDS, IS_IN, COVERS_START, IS_MARKED = range(4)
ZONE_COLUMNS = 4


class Movers(NamedTuple):
    """For each slot: the last position (NaN before the first), the update that set it, and the
    zones that the mover is in, as a count and then so many zone numbers."""

    positions: OutFloatRows
    updates: OutInts
    memberships: OutIntRows


class Tally(NamedTuple):
    """Room to follow one move. `zones` is all zeros between moves."""

    leaves: OutInts
    odd: OutInts
    zones: OutIntRows
    involved: OutInts


@inlined
def may_change(
    trees: PartTree, moved_at: Ints, sweep: Sweep, leaves: OutInts, membership: OutInts, since: int
) -> bool:
    """Whether a move can cause an event: it nears an edge, or a zone that matters has moved."""
    for k in range(membership[0]):
        if moved_at[unsigned(membership[unsigned(1 + k)])] > since:
            return True
    for leaf in leaves:
        part = trees.leaf_parts[unsigned(leaf)]
        if moved_at[unsigned(trees.part_zones[unsigned(part)])] > since:
            return True
        if may_reach_part(trees, part, sweep):
            return True
    return False


@inlined
def survey(
    trees: PartTree, sweep: Sweep, leaves: OutInts, marks: Marks, tally: Tally, involved: int
) -> tuple[int, int]:
    """Collect the marks of every part in reach, and what holds the mover at the start.

    Returns the number of marks, and the new length of `tally.involved`, which may repeat zones.
    """
    count = 0
    for leaf in leaves:
        part, first = trees.leaf_parts[leaf], count
        zone = trees.part_zones[part]
        count, tally.odd[part], along, near = mark_part(trees, part, sweep, marks, count)
        for mark in range(first, min(count, len(marks.order))):
            marks.facts[mark, PART], marks.facts[mark, ZONE] = part, zone
            tally.zones[zone, COVERS_START] |= marks.facts[mark, AT_START]
        tally.zones[zone, HOLDS] += tally.odd[part] + along + near
        tally.zones[zone, COVERS_START] |= tally.odd[part] + along > 0
        tally.zones[zone, IS_MARKED] |= count > first
        tally.involved[involved] = zone
        involved += 1
    return count, involved


@inlined
def report(tally: Tally, zone: int, kind: int, events: OutIntRows, made: int) -> int:
    """Put the mover in or out of a zone, with an event if that is a change."""
    if tally.zones[zone, IS_IN] == kind:
        return made
    tally.zones[zone, IS_IN] = kind
    events[made, 1], events[made, 2] = zone, kind
    return made + 1


@helper
def report_start(tally: Tally, involved: int, events: OutIntRows, made: int) -> int:
    """Report what zones did by moving, and what a new mover is in: leaves first, in zone order.

    A zone that moved off the start but is met again on the way keeps its mover, so that one who
    rides a moving platform stays on it.
    """
    first = made
    for zone in tally.involved[:involved]:
        if tally.zones[zone, COVERS_START]:
            made = report(tally, zone, ENTER, events, made)
        elif not tally.zones[zone, HOLDS] and not tally.zones[zone, IS_MARKED]:
            made = report(tally, zone, LEAVE, events, made)
    for last in range(first + 1, made):
        zone, kind, at = events[last, 1], events[last, 2], last
        while at > first and (events[at - 1, 2], events[at - 1, 1]) > (kind, zone):
            events[at, 1], events[at, 2] = events[at - 1, 1], events[at - 1, 2]
            at -= 1
        events[at, 1], events[at, 2] = zone, kind
    return made


@inlined
def apply_mark(tally: Tally, kind: int, part: int, zone: int) -> None:
    if kind == CROSS:
        tally.odd[part] ^= 1
        tally.zones[zone, HOLDS] += 2 * tally.odd[part] - 1
    elif kind in (JOIN_EDGE, JOIN_MARGIN):
        tally.zones[zone, HOLDS] += 1
    elif kind in (QUIT_EDGE, QUIT_MARGIN):
        tally.zones[zone, HOLDS] -= 1


@helper
def report_marks(
    marks: Marks, count: int, sweep: Sweep, tally: Tally, events: OutIntRows, made: int
) -> int:
    """Walk the marks a place at a time. The boundary is in, so entering comes before leaving."""
    sort_marks(marks, count, sweep.move)
    facts, order, start = marks.facts, marks.order, 0
    while start < count:
        stop = start + 1
        while stop < count and compare_times(marks, order[stop - 1], order[stop], sweep.move) == 0:
            stop += 1
        for mark in order[start:stop]:
            if facts[mark, KIND] < JOIN_MARGIN:
                made = report(tally, facts[mark, ZONE], ENTER, events, made)
            apply_mark(tally, facts[mark, KIND], facts[mark, PART], facts[mark, ZONE])
        for mark in order[start:stop]:
            if tally.zones[facts[mark, ZONE], HOLDS] == 0 and not facts[mark, AT_END]:
                made = report(tally, facts[mark, ZONE], LEAVE, events, made)
        start = stop
    return made


@inlined
def settle(tally: Tally, involved: int) -> int:
    """Wipe the tally. Leaves the zones that the mover is in at the front of `involved`."""
    members = 0
    for zone in tally.involved[:involved]:
        if tally.zones[zone, IS_IN]:
            tally.involved[members] = zone
            members += 1
        for column in range(ZONE_COLUMNS):
            tally.zones[zone, column] = 0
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
    scratch: tuple[Marks, Tally],
    events: OutIntRows,
) -> tuple[int, int, int]:
    """Move the movers in turn, writing rows of mover, zone and kind to `events`.

    `moved_at` has the update in which each zone last moved, and `update` is this one's number.
    Returns how many were moved, how many events they made, and why it stopped. A mover that does
    not fit the buffers is left as it was.
    """
    marks, tally = scratch
    made = 0
    for i in range(len(slots)):
        if not (math.isfinite(x[i]) and math.isfinite(y[i])):
            continue
        slot = unsigned(slots[i])
        position, membership = movers.positions[slot], movers.memberships[slot]
        x0, y0 = (x[i], y[i]) if math.isnan(position[0]) else (position[0], position[1])
        sweep = sweep_of(x0, y0, x[i], y[i], margin)
        leaves = tally.leaves[: list_overlapping(trees.parts, sweep.reach, tally.leaves)]
        if not may_change(trees, moved_at, sweep, leaves, membership, movers.updates[slot]):
            position[0], position[1], movers.updates[slot] = x[i], y[i], update
            continue

        for k in range(membership[0]):
            tally.involved[k] = membership[1 + k]
            tally.zones[membership[1 + k], IS_IN] = 1
        count, involved = survey(trees, sweep, leaves, marks, tally, membership[0])

        first, need = made, DONE
        if count > len(marks.order):
            need = NEEDS_MARKS
        elif made + involved + 2 * count > len(events):
            need = NEEDS_EVENTS
        else:
            made = report_start(tally, involved, events, made)
            made = report_marks(marks, count, sweep, tally, events, made) if count else made
        members = settle(tally, involved)
        if need != DONE or members >= len(membership):
            return i, first, NEEDS_MEMBERSHIPS if need == DONE else need

        for event in range(first, made):
            events[event, 0] = i
        position[0], position[1], movers.updates[slot] = x[i], y[i], update
        membership[0] = members
        for k in range(members):
            membership[1 + k] = tally.involved[k]
    return len(slots), made, DONE
