"""Follow movers among zones, and report each time that one enters or leaves a zone.

This is continuous collision detection, in the two phases of Ericson's "Real-Time Collision
Detection" (2005). The broad phase finds the parts in reach of a move, through a grid of the edges,
and then an R-tree. The narrow phase lists the move's crossings with those parts' edges, and sweeps
them in time order to find the events.

- A zone covers its boundary, and is the union of its parts. Within a part, rings are even-odd.
- A mover enters a zone when it touches it, and leaves once it is more than the margin away. Edges
  that are buried in a zone lie within what it covers, so they change neither time.
- For one mover and one zone, events alternate and start with an enter.
- A zone that jumped is tested only at the end of the move.
- A move over the antimeridian is not cut there, since the cut would be rounded. It is followed on
  past ±180°, and each part is also looked for 360° east and west of where it is stored.

A zone has two counters. One counts the parts that contain the mover and the edges that it is
touching, and the other the edges that have it within their margin. The mover enters at any touch,
and leaves when both are zero after all the crossings of a moment. So passing between two parts that
touch gives no event, and at a shared border the enter comes before the leave.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.index.packed_rtree import (
    PartTree,
    list_overlapping,
    skip_far_runs,
)
from ringfence.kernels.motion.broad_phase import EdgeGrid, follow_proper_moves
from ringfence.kernels.motion.crossings import (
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
from ringfence.kernels.motion.moves import (
    COUNT,
    ENTER,
    EVENT_KIND,
    EVENT_ROW,
    EVENT_SHARE,
    EVENT_ZONE,
    FIRST,
    LEAVE,
    MARGIN,
    NEVER,
    PERIOD,
    RADIUS,
    UPDATED_AT,
    WHOLE_MOVE,
    Move,
    Movers,
    Spheroid,
    Targets,
    X,
    Y,
    is_off_map,
    keep_memberships,
    move_of,
    place_mover,
    target_of,
)
from ringfence.kernels.motion.moving_edges import cross_moving_edge
from ringfence.kernels.motion.near_crossings import cross_near
from ringfence.kernels.motion.segment_crossings import (
    cross_part,
    side_of,
)
from ringfence.kernels.motion.zone_poses import (
    IS_PERIODIC,
    JUMPED_AT,
    OutPoses,
    Poses,
    pose_at,
    short_way_shift,
)
from ringfence.kernels.primitives import Segment, box_of_edge, edge_at, overlap, union
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, OutIntRows, OutInts

# The columns of `MoveScratch.zones`: how many parts and edges have the mover inside or touch it,
# how many have it in their margin, whether it is in, and whether the zone is in `involved`.
INSIDE, NEAR, IS_IN, IS_INVOLVED = range(4)
STATE_COLUMNS = 4

# Why `advance` stopped: it is done, or a buffer is too small.
DONE, NEEDS_CROSSINGS, NEEDS_EVENTS, NEEDS_MEMBERSHIPS = range(4)

# An entry in the list of parts in reach is the part's number above these flags: it is shifted by
# 360° to the west, or to the east.
WEST, EAST = 1, 2
FLAG_BITS = 2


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


@inlined
def shifted_edge(vertices: FloatRows, start: int, shift: float) -> Segment:
    x1, y1, x2, y2 = edge_at(vertices, start)
    return x1 + shift, y1, x2 + shift, y2


@inlined
def follow_part(
    trees: PartTree,
    vertices: OutPoses,
    part: int,
    pose: int,
    shift: float,
    move: Move,
    crossings: Crossings,
    count: int,
) -> tuple[int, int, int, int]:
    """Add the crossings of a part that comes from `pose`, `shift` degrees east of where it is kept.

    `segment_crossings` takes a part that stands still, and `moving_edges` one that has moved or is
    shifted. `near_crossings` adds those of a radius or a margin.

    Returns the new count and, for the start of the move: the parity, how many edges the mover
    touches, and how many edges have it within their margin.
    """
    path, reach = move.path, move.reach
    odd = touching = near = 0
    is_still = pose == 0 and shift == 0
    if is_still:
        count, odd, touching = cross_part(trees, part, path, move.line, crossings, count)
    has_radius = move.radii[0] > 0 or move.radii[1] > 0
    has_margin = move.margins[0] > 0 or move.margins[1] > 0
    if is_still and not (has_radius or has_margin):
        return count, odd, touching, near

    period = PERIOD if move.globe[0] and pose else 0.0
    # For the parity, runs that meet the ray towards +x count too. A shifted box is widened for its
    # rounding.
    slack = abs(shift) * 2.0**-40
    right = reach[2] if is_still else np.inf
    box = (reach[0] - shift - slack, reach[1], right, reach[3])
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        past_shift = shift + short_way_shift(vertices, pose, start, period) if start < stop else 0.0
        while start < stop:
            skipped = skip_far_runs(trees.runs, box, start)
            if skipped > start:
                start = skipped
                continue
            before = shifted_edge(vertices[pose], start, past_shift)
            edge = before, shifted_edge(vertices[0], start, shift)
            start += 1
            y1, y2 = before[1], before[3]
            if not is_still and (y1 > path[1]) != (y2 > path[1]):
                odd ^= side_of(before, path[0], path[1]) == (1 if y2 > y1 else -1)
            if not overlap(reach, union(box_of_edge(edge[0]), box_of_edge(edge[1]))):
                continue
            if not is_still:
                count, along = cross_moving_edge(crossings, count, edge, path)
                touching += along
            # One call in a loop, as it is inlined: for the radius, and then with the margin.
            for with_margin in range(int(not has_radius), 1 + has_margin):
                count, within = cross_near(crossings, count, edge, move, with_margin != 0)
                touching, near = touching + within * (1 - with_margin), near + within * with_margin
    return count, odd, touching, near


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


@inlined
def leave_all(movers: Movers, slot: int, row: int, events: OutIntRows, made: int) -> int:
    """Take a mover out of its zones at the start of a row's move, and forget where it was."""
    first, count = movers.ints[slot, FIRST], movers.ints[slot, COUNT]
    for at in range(count):
        event = events[made + at]
        event[EVENT_ROW], event[EVENT_ZONE] = row, movers.memberships[first + at]
        event[EVENT_KIND], event[EVENT_SHARE] = LEAVE, 0
    movers.ints[slot, COUNT], movers.ints[slot, UPDATED_AT] = 0, NEVER
    return made + count


@kernel
def advance(
    trees: PartTree,
    poses: Poses,
    grid: EdgeGrid,
    movers: Movers,
    buffers: tuple[Crossings, MoveScratch],
    events: OutIntRows,
    targets: Targets,
    rows: tuple[int, int],
    updates: tuple[int, int],
    globe: Spheroid,
) -> tuple[int, int, int, int]:
    """Make a range of the moves in order, writing `events` as `moves` lays them out.

    `updates` has the first update that a mover must have seen to go by the grid, and this one.
    Returns the row that it got to, the number of events, how many rows had no position, and why
    it stopped. A mover whose move does not fit the buffers is left as it was.
    """
    floats, parts = movers.floats, buffers[1].parts
    i, stop, made, lost = rows[0], rows[1], 0, 0
    while i < stop:
        i, made = follow_proper_moves(
            trees.vertices, grid, movers, targets, (i, stop), updates, globe, events, made
        )
        if i == stop:
            break
        slot, x, y, radius, margin = target_of(targets, i)
        if not (math.isfinite(x) and math.isfinite(y)):
            i, lost = i + 1, lost + 1
            continue
        if targets.slots[i] < 0:
            if made + movers.ints[slot, COUNT] > len(events):
                return i, made, lost, NEEDS_EVENTS
            made = leave_all(movers, slot, i, events, made)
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
        if found or movers.ints[slot, COUNT]:
            first = made
            made, need = follow_move(trees, poses, move, found, movers, slot, buffers, events, made)
            if need != DONE:
                return i, first, lost, need
            for event in range(first, made):
                events[event, EVENT_ROW] = i
                if is_arriving:
                    events[event, EVENT_SHARE] = int(WHOLE_MOVE)
        place_mover(movers, slot, (x, y, radius, margin), updates[1])
        i += not is_off_map(x, globe)
    return stop, made, lost, DONE
