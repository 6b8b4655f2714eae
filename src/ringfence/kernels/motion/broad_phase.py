"""The broad phase: settle most moves by cells, with no search of the R-tree.

A trigger has a bitmap of the cells that an edge passes through, or that a zone has changed in.
A move whose box is on clear cells causes no event, and most are. The outer cells reach to infinity,
and a cell that is set needlessly only costs a search.

Recorded tracks, whose zones stand still, have a uniform grid that lists each cell's edges.
Most moves meet no edge, or cross a few properly: at a point inside both segments, as the
floating-point filter of the orientation test can prove. Each such crossing takes the mover into or
out of that edge's zone. Any other move is left to `enter_leave`, so the grid changes no event.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.exact.orientation import filtered_determinant
from ringfence.kernels.index.packed_rtree import PartTree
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
    PLANE,
    RADIUS,
    UPDATED_AT,
    WHOLE_MOVE,
    Movers,
    Spheroid,
    Targets,
    X,
    Y,
    is_off_map,
    keep_memberships,
    reach_of,
    target_of,
)
from ringfence.kernels.motion.segment_crossings import FINE_TIME, is_aside, time_of
from ringfence.kernels.primitives import Box, Segment, box_of_edge, edge_at, overlap
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloats, OutInt32s, OutIntRows, OutInts

# Cells on a side. The bitmap is 32 kB, which fits a first-level cache.
SIDE = 512
WORDS = SIDE * SIDE // 64
# In cells: far more than rounding moves a point of an edge.
SLACK = 2.0**-20
# The most crossings of one move, and zones that a mover is in, that are dealt with here.
MOST = 16
MOST_MEMBERS = 2 * MOST
# Past so many edges and rows of cells, the R-tree is quicker.
BUDGET = 400
# The zone of an edge whose crossing may change nothing, as another part of that zone lies over it.
UNSURE = -1


class EdgeBitmap(NamedTuple):
    """`frame` is the least x and y, and the cells to a unit of each. Words go column by column."""

    words: OutInts
    frame: Box


@inlined
def in_cells(frame: Box, box: Box) -> Box:
    left, bottom, across, up = frame
    return (
        (box[0] - left) * across,
        (box[1] - bottom) * up,
        (box[2] - left) * across,
        (box[3] - bottom) * up,
    )


@inlined
def cells_of(box: Box, shape: tuple[int, int]) -> tuple[int, int, int, int]:
    """The first and last column and row of a box that is measured in cells."""
    right, top = shape[0] - 1.0, shape[1] - 1.0
    return (
        int(lesser(greater(box[0], 0.0), right)),
        int(lesser(greater(box[1], 0.0), top)),
        int(lesser(greater(box[2], 0.0), right)),
        int(lesser(greater(box[3], 0.0), top)),
    )


@inlined
def steps_along(edge: Segment) -> int:
    """How many steps, each shorter than a cell, cover an edge that is measured in cells."""
    return 1 + int(greater(abs(edge[2] - edge[0]), abs(edge[3] - edge[1])))


@inlined
def box_of_step(edge: Segment, step: int, steps: int) -> Box:
    dx, dy = (edge[2] - edge[0]) / steps, (edge[3] - edge[1]) / steps
    left, bottom = edge[0] + dx * step + lesser(dx, 0.0), edge[1] + dy * step + lesser(dy, 0.0)
    return left - SLACK, bottom - SLACK, left + abs(dx) + SLACK, bottom + abs(dy) + SLACK


@inlined
def bits_from(first: int, last: int, word: int) -> int:
    """The bits of one word of a row that are in a range of columns."""
    return -1 << max(first - 64 * word, 0) & ~(-2 << min(last - 64 * word, 63))


@inlined
def is_clear(bitmap: EdgeBitmap, box: Box) -> bool:
    """Whether a box is on clear cells. A wide one is not looked at."""
    first, row, last, last_row = cells_of(in_cells(bitmap.frame, box), (SIDE, SIDE))
    if (first ^ last) >> 6 == 0 and last_row - row < 4:  # As most are. A fixed count unrolls.
        rows = 0
        for step in range(4):
            rows |= bitmap.words[unsigned((first >> 6) * SIDE + min(row + step, last_row))]
        return not rows & -1 << (first & 63) & ~(-2 << (last & 63))
    if last - first + last_row - row >= 64:
        return False
    for word in range(first >> 6, (last >> 6) + 1):
        for at in range(word * SIDE + row, word * SIDE + last_row + 1):
            if bitmap.words[unsigned(at)] & bits_from(first, last, word):
                return False
    return True


@helper
def set_cells(words: OutInts, cells: Box) -> None:
    first, low, last, high = cells_of(cells, (SIDE, SIDE))
    for word in range(first >> 6, (last >> 6) + 1):
        for row in range(low, high + 1):
            words[unsigned(word * SIDE + row)] |= bits_from(first, last, word)


@kernel
def draw_edges(trees: PartTree, rings: Ints, bitmap: EdgeBitmap) -> bool:
    """Set the cells of some rings that are in the frame. False if too few could stay clear."""
    budget = SIDE * SIDE // 2
    for ring in rings:
        for start in range(trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1):
            edge = in_cells(bitmap.frame, edge_at(trees.vertices, start))
            steps = steps_along(edge)
            budget -= steps
            if budget < 0:
                return False
            for step in range(steps):
                set_cells(bitmap.words, box_of_step(edge, step, steps))
    return True


@helper
def skip_clear_moves(
    movers: Movers,
    bitmap: EdgeBitmap,
    targets: Targets,
    rows: tuple[int, int],
    updates: tuple[int, int],
) -> int:
    """Make the moves that stay on clear cells, up to the first that does not. Returns its row.

    Only a trigger has a bitmap, and its margin never changes.
    """
    floats, (drawn_at, update), margin = movers.floats, updates, targets.margins[0]
    for i in range(rows[0], rows[1]):
        slot, x, y, radius, _ = target_of(targets, i)
        if movers.ints[slot, UPDATED_AT] < drawn_at or not math.isfinite(x + y):
            return i
        clearance = greater(floats[slot, RADIUS], radius) + margin
        reach = reach_of((floats[slot, X], floats[slot, Y], x, y), clearance, PLANE)
        if not is_clear(bitmap, reach):
            return i
        floats[slot, X], floats[slot, Y], floats[slot, RADIUS] = x, y, radius
        movers.ints[slot, UPDATED_AT] = update
    return rows[1]


class EdgeGrid(NamedTuple):
    """Each cell's run of `edges`, row by row. An edge is the number of its first vertex, and
    `zones` has the zone of each. `frame` is as for `EdgeBitmap`, and the outer cells reach to
    infinity. It is complete only between the longitudes `sides`, as it has no shifted parts."""

    starts: OutInt32s
    edges: OutInt32s
    zones: OutInt32s
    frame: Box
    shape: tuple[int, int]
    sides: tuple[float, float]


@kernel
def list_edges(vertices: FloatRows, ring_starts: Ints, grid: EdgeGrid, most: int) -> int:
    """Count each cell's edges in `starts`, and return the total, giving up once it is past `most`.

    With `edges` that long and `starts` summed up, a second call fills the one and sets the other.
    """
    total, step_by = 0, -1 if len(grid.edges) else 1
    for ring in range(len(ring_starts) - 1):
        for edge in range(ring_starts[ring], ring_starts[ring + 1] - 1):
            ends = in_cells(grid.frame, edge_at(vertices, edge))
            steps = steps_along(ends)
            for step in range(steps):
                first, low, last, high = cells_of(box_of_step(ends, step, steps), grid.shape)
                for row in range(low, high + 1):
                    for cell in range(row * grid.shape[0] + first, row * grid.shape[0] + last + 1):
                        grid.starts[unsigned(cell)] += step_by
                        if step_by < 0:
                            grid.edges[grid.starts[unsigned(cell)]] = edge
                        total += 1
            if total > most:
                return total
    return total


@helper
def proper_time(edge: Segment, path: Segment) -> float:
    """When a path crosses an edge, or NaN unless it surely does so properly.

    Neither may be surely on one side of the other."""
    x0, y0, x1, y1 = path
    _, first_sure = filtered_determinant(x0, y0, x1, y1, edge[0], edge[1])
    side, second_sure = filtered_determinant(x0, y0, x1, y1, edge[2], edge[3])
    _, start_sure = filtered_determinant(edge[0], edge[1], edge[2], edge[3], x0, y0)
    _, end_sure = filtered_determinant(edge[0], edge[1], edge[2], edge[3], x1, y1)
    # One way round, so that both zones of a shared border get the same time.
    time, error = time_of(edge if side > 0 else (edge[2], edge[3], edge[0], edge[1]), path)
    return time if first_sure & second_sure & start_sure & end_sure & (error < 1) else np.nan


@helper
def add_proper(
    zones: OutInt32s, edge: int, time: float, edges: OutInts, times: OutFloats, count: int
) -> int:
    """Keep crossings by time and zone. Returns their new count, or -1 if this one is in doubt."""
    zone = zones[edge]
    if math.isnan(time) or zone == UNSURE or count == MOST:
        return -1
    for at in range(count):
        if edges[at] == edge:  # It is in several cells.
            return count
        if zones[edges[at]] == zone and abs(times[at] - time) <= 2 * FINE_TIME:
            return -1
    at = count
    while at and (times[at - 1] > time or (times[at - 1] == time and zones[edges[at - 1]] > zone)):
        edges[at], times[at] = edges[at - 1], times[at - 1]
        at -= 1
    edges[at], times[at] = edge, time
    return count + 1


@inlined
def find_proper(
    vertices: FloatRows,
    grid: EdgeGrid,
    path: Segment,
    reach: Box,
    inside: OutInts,
    edges: OutInts,
    times: OutFloats,
) -> int:
    """List a move's crossings, and return how many. That is -1 unless all are proper.

    It is -1 too if an edge in reach is of a zone in `inside`, whose margin may delay a leave.
    """
    first, low, last, high = cells_of(in_cells(grid.frame, reach), grid.shape)
    count, budget = 0, BUDGET
    for row in range(low, high + 1):
        start = grid.starts[unsigned(row * grid.shape[0] + first)]
        stop = grid.starts[unsigned(row * grid.shape[0] + last + 1)]
        budget -= 1 + stop - start
        if budget < 0:
            return -1
        for at in range(start, stop):
            number = grid.edges[unsigned(at)]
            edge = edge_at(vertices, number)
            if not overlap(reach, box_of_edge(edge)):
                continue
            for member in inside:
                if grid.zones[number] == member or grid.zones[number] == UNSURE:
                    return -1
            if is_aside(path, edge) | is_aside(edge, path):
                continue
            count = add_proper(grid.zones, number, proper_time(edge, path), edges, times, count)
            if count < 0:
                return -1
    return count


@helper
def report_proper(
    zones: OutInt32s,
    edges: OutInts,
    times: OutFloats,
    movers: Movers,
    slot: int,
    has_margin: bool,
    events: OutIntRows,
) -> bool:
    """Write an event for each crossing, and keep the mover's zones.

    False if they do not fit, or if a margin would put off a leave.
    """
    members, count = stack_array(MOST_MEMBERS, np.int64), movers.ints[slot, COUNT]
    if count > MOST or len(edges) > len(events):
        return False
    for at in range(count):
        members[at] = movers.memberships[movers.ints[slot, FIRST] + at]
    for event in range(len(edges)):
        zone, at = zones[edges[event]], 0
        members[count] = zone
        while members[at] != zone:
            at += 1
        if has_margin and at < count:
            return False
        events[event, EVENT_ZONE], events[event, EVENT_KIND] = zone, LEAVE if at < count else ENTER
        events[event, EVENT_SHARE] = int(times[event] * WHOLE_MOVE)
        if at < count:
            members[at] = members[count - 1]
        count += -1 if at < count else 1
    return keep_memberships(movers, slot, members, count)


@helper
def follow_proper_moves(
    vertices: FloatRows,
    grid: EdgeGrid,
    movers: Movers,
    targets: Targets,
    rows: tuple[int, int],
    globe: Spheroid,
    events: OutIntRows,
    made: int,
) -> tuple[int, int]:
    """Make moves of no radius, up to the first with a crossing that is not surely proper.

    Returns its row, and the new number of events.
    """
    edges, times = stack_array(MOST, np.int64), stack_array(MOST, np.float64)
    floats, (west, east) = movers.floats, grid.sides
    for i in range(rows[0], rows[1]):
        slot, x, y, _, margin = target_of(targets, i)
        path = floats[slot, X], floats[slot, Y], x, y
        reach = reach_of(path, greater(floats[slot, MARGIN], margin), globe)
        is_on_grid = (west < reach[0]) & (reach[2] < east) & math.isfinite(x + y)
        goes_round = is_off_map(x - path[0], globe)
        if movers.ints[slot, UPDATED_AT] == NEVER or goes_round or not is_on_grid:
            return i, made
        first = movers.ints[slot, FIRST]
        inside = movers.memberships[first : first + movers.ints[slot, COUNT] * (margin > 0)]
        count = find_proper(vertices, grid, path, reach, inside, edges, times)
        if count:
            if count < 0 or not report_proper(
                grid.zones, edges[:count], times, movers, slot, margin > 0, events[made:]
            ):
                return i, made
            for event in range(made, made + count):
                events[event, EVENT_ROW] = i
            made += count
        floats[slot, X], floats[slot, Y], floats[slot, MARGIN] = x, y, margin
    return rows[1], made
