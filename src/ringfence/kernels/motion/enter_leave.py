"""Follow movers among zones, and report each time that one enters or leaves a zone.

This is continuous collision detection, in the two phases of Ericson's "Real-Time Collision
Detection" (2005). The broad phase finds the parts in reach of a move, through a bitmap or a grid of
the edges, and then an R-tree. The narrow phase lists the move's crossings with those parts' edges,
which `zone_states` sorts by time and turns into events.

- A zone covers its boundary, and is the union of its parts. Within a part, rings are even-odd.
- A mover enters a zone when it touches it, and leaves once it is more than the margin away. Edges
  that are buried in a zone lie within what it covers, so they change neither time.
- For one mover and one zone, events alternate and start with an enter.
- A zone that jumped is tested only at the end of the move.
- A move over the antimeridian is not cut there, since the cut would be rounded. It is followed on
  past ±180°, and each part is also looked for 360° east and west of where it is stored.
"""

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
from ringfence.kernels.motion.edge_grid import EdgeGrid, follow_proper_moves
from ringfence.kernels.motion.movers import (
    COUNT,
    FIRST,
    MARGIN,
    NEVER,
    RADIUS,
    UPDATED_AT,
    Movers,
    Targets,
    X,
    Y,
    keep_memberships,
    skip_clear_moves,
    target_of,
)
from ringfence.kernels.motion.moves import (
    PERIOD,
    Move,
    Spheroid,
    clearance_of,
    is_off_map,
    move_of,
)
from ringfence.kernels.motion.part_crossings import follow_part, may_sweep
from ringfence.kernels.motion.segment_crossings import may_reach_part
from ringfence.kernels.motion.zone_poses import (
    ADDED_AT,
    CHANGED_AT,
    FIRST_PART,
    IS_PERIODIC,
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
    reset_states,
)
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutIntRows, OutInts

# Why `advance` stopped: it is done, or a buffer is too small.
DONE, NEEDS_CROSSINGS, NEEDS_EVENTS, NEEDS_MEMBERSHIPS = range(4)

# An entry in the list of parts in reach is the part's number above these flags: it is shifted by
# 360° to the west, or to the east, or it can cause no event.
WEST, EAST, IDLE = 1, 2, 4
FLAG_BITS = 3


@inlined
def list_parts(trees: PartTree, poses: Poses, move: Move, parts: OutInts) -> int:
    """List the parts in reach of a move, with their flags, and return how many."""
    found, (left, bottom, right, top) = 0, move.reach
    for side in range(3 if move.globe[0] else 1):
        # The box errs outwards, by a little more than adding 360° rounds.
        shift, slack = shift_of(side), side * 2.0**-40
        box = (left - shift - slack, bottom, right - shift + slack, top)
        for at in range(found, found + list_overlapping(trees.parts, box, parts[found:])):
            part = trees.leaf_parts[unsigned(parts[unsigned(at)])]
            if not (side and poses.zones[trees.part_zones[part], IS_PERIODIC]):
                parts[unsigned(found)] = part << FLAG_BITS | side
                found += 1
    return found


@inlined
def shift_of(entry: int) -> float:
    return PERIOD * (int(entry & EAST != 0) - int(entry & WEST != 0))


@inlined
def may_change(
    trees: PartTree, poses: Poses, move: Move, parts: OutInts, movers: Movers, slot: int
) -> bool:
    """Whether a move can cause an event: it nears an edge, or a zone came or jumped.

    A part that is a whole zone, and that cannot, is flagged as `IDLE`.
    """
    since, first, may = movers.ints[slot, UPDATED_AT], movers.ints[slot, FIRST], False
    distance = clearance_of(move.radii, move.margins)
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
def collect_crossings(
    trees: PartTree,
    poses: Poses,
    move: Move,
    since: int,
    found: int,
    buffers: tuple[Crossings, MoveScratch],
    involved: int,
) -> tuple[int, int]:
    """Collect the crossings of the parts in reach, and each zone's state at the start.

    Returns the number of crossings, and of zones involved.
    """
    (crossings, scratch), count = buffers, 0
    x, y, radius, margin = move.path[2], move.path[3], move.radii[1], move.margins[1]
    at_end = move_of((x, y, x, y), (radius, radius), (margin, margin), move.globe)
    for at in range(found):
        entry, first = scratch.parts[at], count
        zone = trees.part_zones[entry >> FLAG_BITS]
        if entry & IDLE:
            scratch.zones[zone, NEAR] = scratch.zones[zone, IS_IN]
            continue
        has_jumped = poses.zones[zone, JUMPED_AT] > since
        pose = 0 if has_jumped else pose_at(poses, zone, since)
        count, odd, touching, near = follow_part(
            trees,
            poses.vertices,
            entry >> FLAG_BITS,
            pose,
            shift_of(entry),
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
def follow_move(
    trees: PartTree,
    poses: Poses,
    move: Move,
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
        scratch.zones[zone, IS_IN] = 1
    count, involved = collect_crossings(trees, poses, move, since, found, buffers, involved)

    need = DONE
    if max(count, involved) > len(crossings.order):
        need = NEEDS_CROSSINGS
    elif made + involved + 2 * count > len(events):
        need = NEEDS_EVENTS
    else:
        made = report_crossings(crossings, count, move.path, scratch, events, made)
        made = report_end(crossings, involved, move.path, scratch, events, made)
    members = reset_states(scratch, involved)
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
    targets: Targets,
    rows: tuple[int, int],
    updates: tuple[int, int],
    globe: Spheroid,
) -> tuple[int, int, int, int]:
    """Make a range of the moves in order, writing `events` as `zone_states` lays them out.

    `updates` has the first update that a mover must have seen to go by the bitmap, and this one.
    A `grid` with cells takes the bitmap's place, for zones that never change.
    Returns the row that it got to, the number of events, how many rows had no position, and why
    it stopped. A mover whose move does not fit the buffers is left as it was.
    """
    floats, parts = movers.floats, buffers[1].parts
    i, stop, made, lost = rows[0], rows[1], 0, 0
    while i < stop:
        if len(grid.starts):
            i, made = follow_proper_moves(
                trees.vertices, grid, movers, targets, (i, stop), globe, events, made
            )
        else:
            i = skip_clear_moves(movers, bitmap, targets, (i, stop), updates)
        if i == stop:
            break
        slot, x, y, radius, margin = target_of(targets, i)
        if not (math.isfinite(x) and math.isfinite(y)):
            i, lost = i + 1, lost + 1
            continue
        # Adding 360° may have rounded the end of a move past ±180°. So the mover then takes the
        # same row again, at rest in its true position.
        is_new = movers.ints[slot, UPDATED_AT] == NEVER
        is_arriving = not is_new and is_off_map(floats[slot, X], globe)
        start = floats[slot, X], floats[slot, Y], floats[slot, RADIUS], floats[slot, MARGIN]
        if is_new or is_arriving:
            start = x, y, radius, margin
        if is_off_map(x - start[X], globe):
            x += math.copysign(PERIOD, start[X])
        path = start[X], start[Y], x, y
        move = move_of(path, (start[RADIUS], radius), (start[MARGIN], margin), globe)
        found = list_parts(trees, poses, move, parts)
        if may_change(trees, poses, move, parts[:found], movers, slot) or is_arriving:
            first = made
            made, need = follow_move(trees, poses, move, found, movers, slot, buffers, events, made)
            if need != DONE:
                return i, first, lost, need
            for event in range(first, made):
                events[event, EVENT_ROW] = i
                if is_arriving:
                    events[event, EVENT_SHARE] = int(WHOLE_MOVE)
        floats[slot, X], floats[slot, Y] = x, y
        floats[slot, RADIUS], floats[slot, MARGIN] = radius, margin
        movers.ints[slot, UPDATED_AT] = updates[1]
        i += not is_off_map(x, globe)
    return stop, made, lost, DONE
