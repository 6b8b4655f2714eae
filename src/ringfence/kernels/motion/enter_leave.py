"""Move things among zones, and turn the crossings of each move into enter and leave events."""

import math

import numpy as np

from ringfence.kernels.index.packed_rtree import list_overlapping
from ringfence.kernels.index.part_tree import PartTree
from ringfence.kernels.motion.crossing_order import (
    AT_START,
    PART,
    TOUCH,
    ZONE,
    Crossings,
    add_crossing,
)
from ringfence.kernels.motion.edge_bitmap import EdgeBitmap
from ringfence.kernels.motion.edge_grid import EdgeGrid, pass_clean
from ringfence.kernels.motion.movers import (
    COUNT,
    FIRST,
    NEVER,
    PROGRESS,
    RADIUS,
    UPDATED_AT,
    Batch,
    Movers,
    X,
    Y,
    keep_memberships,
    pass_calm,
    target_of,
)
from ringfence.kernels.motion.moves import (
    TURN,
    Globe,
    Move,
    between,
    leg_to_antimeridian,
    move_of,
)
from ringfence.kernels.motion.part_crossings import View, follow_part, may_sweep
from ringfence.kernels.motion.segment_crossings import may_reach_part
from ringfence.kernels.motion.zone_poses import (
    ADDED_AT,
    CHANGED_AT,
    FIRST_PART,
    IS_FRAMED,
    JUMPED_AT,
    STOP_PART,
    Poses,
    pose_at,
)
from ringfence.kernels.motion.zone_states import (
    EVENT_ROW,
    EVENT_SHARE,
    INSIDE,
    IS_IN,
    NEAR,
    WHOLE_MOVE,
    MoveScratch,
    involve,
    report_crossings,
    report_end,
    settle,
)
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import greater, unsigned
from ringfence.native.types import OutIntRows, OutInts

# Why `advance` stopped: it is done, or a buffer is too small.
DONE, NEEDS_CROSSINGS, NEEDS_EVENTS, NEEDS_MEMBERSHIPS = range(4)

# Flags below the number of a part in reach: it is seen a turn away, or can cause no event.
WEST, EAST, IDLE = 1, 2, 4
FLAG_BITS = 3


@inlined
def list_parts(trees: PartTree, move: Move, parts: OutInts) -> int:
    """List the parts in reach: with their flags."""
    found, (left, bottom, right, top) = 0, move.reach
    for side in range(3 if move.globe[0] else 1):
        # The box errs outwards, by a little more than adding a turn rounds.
        shift, slack = shift_of(side), side * 2.0**-40
        box = (left - shift - slack, bottom, right - shift + slack, top)
        first, found = found, found + list_overlapping(trees.parts, box, parts[found:])
        for at in range(first, found):
            parts[unsigned(at)] = (
                trees.leaf_parts[unsigned(parts[unsigned(at)])] << FLAG_BITS | side
            )
    return found


@inlined
def shift_of(entry: int) -> float:
    return TURN * (int(entry & EAST != 0) - int(entry & WEST != 0))


@inlined
def may_change(
    trees: PartTree, poses: Poses, move: Move, parts: OutInts, movers: Movers, slot: int
) -> bool:
    """Whether a move can cause an event: it nears an edge, or a zone came or jumped.

    A part that is a whole zone, and that cannot, is flagged as `IDLE`.
    """
    since, first, may = movers.ints[slot, UPDATED_AT], movers.ints[slot, FIRST], False
    distance = greater(move.radii[0], move.radii[1]) + move.margin
    distance = np.inf if move.globe[0] and distance else distance
    for at in range(len(parts)):
        part = parts[unsigned(at)] >> FLAG_BITS
        number = trees.part_zones[unsigned(part)]
        zone = poses.zones[unsigned(number)]
        if zone[CHANGED_AT] <= since and not parts[unsigned(at)] & (WEST | EAST):
            is_near = may_reach_part(trees, part, move.path, move.reach, distance)
        elif max(zone[ADDED_AT], zone[JUMPED_AT]) <= since and not move.globe[0]:
            before = poses.vertices[pose_at(poses, number, since)]
            is_near = may_sweep(trees, before, part, move.reach)
        else:
            is_near = True
        is_whole = zone[STOP_PART] - zone[FIRST_PART] == 1 and not move.globe[0]
        parts[unsigned(at)] |= IDLE * (is_whole & (not is_near))
        may |= is_near
    for at in range(first, first + movers.ints[slot, COUNT]):
        may |= poses.zones[unsigned(movers.memberships[unsigned(at)]), JUMPED_AT] > since
    return may


@inlined
def survey(
    trees: PartTree,
    poses: Poses,
    move: Move,
    since: int,
    window: tuple[float, float],
    found: int,
    buffers: tuple[Crossings, MoveScratch],
    involved: int,
) -> tuple[int, int]:
    """Collect the crossings of the parts in reach, and what holds the thing at the start.

    Returns the number of crossings, and of zones involved.
    """
    (crossings, scratch), count = buffers, 0
    x, y, radius = move.path[2], move.path[3], move.radii[1]
    at_end = move_of((x, y, x, y), (radius, radius), move.margin, move.globe)
    for at in range(found):
        entry, first = scratch.parts[at], count
        zone = trees.part_zones[entry >> FLAG_BITS]
        if entry & IDLE:
            scratch.zones[zone, NEAR] = scratch.zones[zone, IS_IN]
            continue
        has_jumped = poses.zones[zone, JUMPED_AT] > since
        if has_jumped and window[1] < 1:
            continue
        pose = 0 if has_jumped else pose_at(poses, zone, since)
        view = View(pose, window, shift_of(entry), poses.zones[zone, IS_FRAMED] != 0)
        count, odd, touching, near = follow_part(
            trees,
            poses.vertices,
            entry >> FLAG_BITS,
            view,
            at_end if has_jumped else move,
            crossings,
            count,
        )
        if odd + touching and not has_jumped and not scratch.zones[zone, IS_IN]:
            count = add_crossing(crossings, count, TOUCH, AT_START, 0.0)  # A zone that was added.
        for row in range(first, min(count, len(crossings.order))):
            crossings.ints[row, PART], crossings.ints[row, ZONE] = at, zone
        scratch.odd[at] = odd
        scratch.zones[zone, INSIDE] += odd + touching
        scratch.zones[zone, NEAR] += near
        involved = involve(scratch, involved, zone)
    return count, involved


@inlined
def follow(
    trees: PartTree,
    poses: Poses,
    move: Move,
    window: tuple[float, float],
    found: int,
    movers: Movers,
    slot: int,
    buffers: tuple[Crossings, MoveScratch],
    events: OutIntRows,
    made: int,
) -> tuple[int, int]:
    """Write one move's events. Returns the new number of them, and any buffer that is too small."""
    (crossings, scratch), since, involved = buffers, movers.ints[slot, UPDATED_AT], 0
    for at in range(movers.ints[slot, COUNT]):
        zone = movers.memberships[movers.ints[slot, FIRST] + at]
        involved = involve(scratch, involved, zone)
        # A zone that jumped keeps the thing until the last leg.
        scratch.zones[zone, NEAR] = window[1] < 1 and poses.zones[zone, JUMPED_AT] > since
        scratch.zones[zone, IS_IN] = 1
    count, involved = survey(trees, poses, move, since, window, found, buffers, involved)

    need = DONE
    if max(count, involved) > len(crossings.order):
        need = NEEDS_CROSSINGS
    elif made + involved + 2 * count > len(events):
        need = NEEDS_EVENTS
    else:
        made = report_crossings(crossings, count, move.path, scratch, events, made)
        made = report_end(crossings, involved, move.path, scratch, events, made)
    members = settle(scratch, involved)
    if need == DONE and not keep_memberships(movers, slot, scratch.involved, members):
        need = NEEDS_MEMBERSHIPS
    return made, need


@kernel
def advance(
    trees: PartTree,
    poses: Poses,
    bitmap: EdgeBitmap,
    grid: EdgeGrid,
    movers: Movers,
    buffers: tuple[Crossings, MoveScratch],
    events: OutIntRows,
    batch: Batch,
    rows: tuple[int, int],
    updates: tuple[int, int],
    margin: float,
    globe: Globe,
) -> tuple[int, int, int, int]:
    """Move a range of the batch in turn, writing `events` as `zone_states` lays them out.

    `updates` has the first update that a thing must have seen to go by the bitmap, and this one.
    A `grid` with cells takes the bitmap's place, for zones that never change.
    Returns the row that it got to, the number of events, how many things had no position, and why
    it stopped. A thing that does not fit the buffers is left as it was.
    """
    floats, parts = movers.floats, buffers[1].parts
    i, stop, made, lost = rows[0], rows[1], 0, 0
    while i < stop:
        if len(grid.starts):
            i, made = pass_clean(
                trees.vertices, grid, movers, batch, (i, stop), margin, globe, events, made
            )
        else:
            i = pass_calm(movers, bitmap, batch, (i, stop), updates, margin)
        if i == stop:
            break
        slot, x, y, radius = target_of(batch, i)
        if not (math.isfinite(x) and math.isfinite(y)):
            i, lost = i + 1, lost + 1
            continue
        if movers.ints[slot, UPDATED_AT] == NEVER:
            floats[slot, X], floats[slot, Y], floats[slot, RADIUS] = x, y, radius
        path, window = (floats[slot, X], floats[slot, Y], x, y), (floats[slot, PROGRESS], 1.0)
        is_last_leg = not (globe[0] and abs(x - path[0]) > TURN / 2)
        if not is_last_leg:
            path, share = leg_to_antimeridian(path)
            window = 0.0, min(share, 1 - 2.0**-53)  # Only the last leg ends at 1.
            radius = between(floats[slot, RADIUS], radius, share)
        move = move_of(path, (floats[slot, RADIUS], radius), margin, globe)
        found = list_parts(trees, move, parts)
        if may_change(trees, poses, move, parts[:found], movers, slot):
            first = made
            made, need = follow(
                trees, poses, move, window, found, movers, slot, buffers, events, made
            )
            if need != DONE:
                return i, first, lost, need
            for event in range(first, made):
                share = between(window[0], window[1], events[event, EVENT_SHARE] / WHOLE_MOVE)
                events[event, EVENT_ROW], events[event, EVENT_SHARE] = i, int(share * WHOLE_MOVE)
        floats[slot, Y], floats[slot, RADIUS] = path[3], radius
        if is_last_leg:
            floats[slot, X], floats[slot, PROGRESS] = x, 0.0
            movers.ints[slot, UPDATED_AT], i = updates[1], i + 1
        else:
            floats[slot, X], floats[slot, PROGRESS] = -path[2], window[1]
    return stop, made, lost, DONE
