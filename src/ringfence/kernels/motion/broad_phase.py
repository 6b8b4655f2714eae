"""The broad phase: settle most moves in a uniform grid that lists each cell's edges.

Most moves meet no edge, or cross a few properly: at a point inside both segments, as the
floating-point filter of the orientation test can prove. Each such crossing takes the mover into or
out of that edge's zone. Any other move, and any in a cell where a zone has changed, is left to
`enter_leave`, so the grid changes no event.

Ericson, "Real-Time Collision Detection" (2005), section 7.1.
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
    place_mover,
    reach_of,
    target_of,
)
from ringfence.kernels.motion.segment_crossings import FINE_TIME, is_aside, time_of
from ringfence.kernels.primitives import Box, Segment, box_of_edge, edge_at, overlap
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import (
    FloatRows,
    Ints,
    OutBytes,
    OutFloats,
    OutInt32s,
    OutIntRows,
    OutInts,
)

# In cells: far more than rounding moves a point of an edge.
SLACK = 2.0**-20
# The most crossings of one move, and zones that a mover is in, that are dealt with here.
MOST = 16
MOST_MEMBERS = 2 * MOST
# Past so many edges and rows of cells, the R-tree is quicker.
BUDGET = 400
# The zone of an edge whose crossing may change nothing, as another part of that zone lies over it.
UNSURE = -1


class EdgeGrid(NamedTuple):
    """Each cell's run of `edges`, row by row. An edge is the number of its first vertex, and
    `zones` has the zone of each. `changed` marks the cells whose runs are out of date.

    `frame` is the least x and y, and the cells to a unit of each. The outer cells reach to
    infinity. It is complete only between the longitudes `sides`, as it has no shifted parts.
    A move may have `most` crossings. They are ordered by their rounded times, so that must be 1
    if the order of different zones' events matters.
    """

    starts: OutInt32s
    edges: OutInt32s
    zones: OutInt32s
    changed: OutBytes
    frame: Box
    shape: tuple[int, int]
    sides: tuple[float, float]
    most: int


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


@helper
def mark_changed(grid: EdgeGrid, box: Box) -> None:
    first, low, last, high = cells_of(in_cells(grid.frame, box), grid.shape)
    for row in range(low, high + 1):
        for cell in range(row * grid.shape[0] + first, row * grid.shape[0] + last + 1):
            grid.changed[unsigned(cell)] = 1


@inlined
def has_changed(grid: EdgeGrid, start: int, stop: int) -> bool:
    marks = grid.changed[unsigned(start)] | grid.changed[unsigned(stop - 1)]
    for cell in range(start + 1, stop - 1):  # Most moves are within two columns.
        marks |= grid.changed[unsigned(cell)]
    return marks != 0


@inlined
def box_of_step(edge: Segment, step: int, steps: int) -> Box:
    dx, dy = (edge[2] - edge[0]) / steps, (edge[3] - edge[1]) / steps
    left, bottom = edge[0] + dx * step + lesser(dx, 0.0), edge[1] + dy * step + lesser(dy, 0.0)
    return left - SLACK, bottom - SLACK, left + abs(dx) + SLACK, bottom + abs(dy) + SLACK


@kernel
def list_edges(trees: PartTree, rings: Ints, grid: EdgeGrid, most: int) -> int:
    """Count each cell's edges in `starts`, and return the total, giving up once it is past `most`.

    With `edges` that long and `starts` summed up, a second call fills the one and sets the other.
    """
    total, step_by = 0, -1 if len(grid.edges) else 1
    for ring in rings:
        for edge in range(trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1):
            ends = in_cells(grid.frame, edge_at(trees.vertices, edge))
            steps = 1 + int(greater(abs(ends[2] - ends[0]), abs(ends[3] - ends[1])))
            for step in range(steps):  # Each is shorter than a cell.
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
    has_radius: bool,
    inside: OutInts,
    edges: OutInts,
    times: OutFloats,
) -> int:
    """List a move's crossings, and return how many. That is -1 unless all are proper.

    It is -1 too for any edge in reach of a radius, and for one of a zone in `inside`, whose margin
    may delay a leave.
    """
    first, low, last, high = cells_of(in_cells(grid.frame, reach), grid.shape)
    count, budget = 0, BUDGET
    for row in range(low, high + 1):
        left, right = row * grid.shape[0] + first, row * grid.shape[0] + last + 1
        start, stop = grid.starts[unsigned(left)], grid.starts[unsigned(right)]
        budget -= 1 + stop - start
        if budget < 0 or has_changed(grid, left, right):
            return -1
        for at in range(start, stop):
            number = grid.edges[unsigned(at)]
            edge = edge_at(vertices, number)
            if not overlap(reach, box_of_edge(edge)):
                continue
            if has_radius:
                return -1
            for member in inside:
                if grid.zones[number] == member or grid.zones[number] == UNSURE:
                    return -1
            if is_aside(path, edge) | is_aside(edge, path):
                continue
            count = add_proper(grid.zones, number, proper_time(edge, path), edges, times, count)
            if not 0 <= count <= grid.most:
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
    updates: tuple[int, int],
    globe: Spheroid,
    events: OutIntRows,
    made: int,
) -> tuple[int, int]:
    """Make moves, up to the first that the grid cannot settle. The arguments are `advance`'s.

    Returns its row, and the new number of events.
    """
    edges, times = stack_array(MOST, np.int64), stack_array(MOST, np.float64)
    floats, (west, east) = movers.floats, grid.sides
    for i in range(rows[0], rows[1]):
        slot, x, y, radius, margin = target_of(targets, i)
        if targets.slots[unsigned(i)] < 0 or movers.ints[slot, UPDATED_AT] < updates[0]:
            return i, made
        path = floats[slot, X], floats[slot, Y], x, y
        widest = greater(floats[slot, RADIUS], radius)
        reach = reach_of(path, widest + greater(floats[slot, MARGIN], margin), globe)
        is_on_grid = (west < reach[0]) & (reach[2] < east) & math.isfinite(x + y)
        if is_off_map(x - path[0], globe) or not is_on_grid:
            return i, made
        first = movers.ints[slot, FIRST]
        inside = movers.memberships[first : first + movers.ints[slot, COUNT] * (margin > 0)]
        count = find_proper(vertices, grid, path, reach, widest > 0, inside, edges, times)
        if count:
            if count < 0 or not report_proper(
                grid.zones, edges[:count], times, movers, slot, margin > 0, events[made:]
            ):
                return i, made
            for event in range(made, made + count):
                events[event, EVENT_ROW] = i
            made += count
        place_mover(movers, slot, (x, y, radius, margin), updates[1])
    return rows[1], made
