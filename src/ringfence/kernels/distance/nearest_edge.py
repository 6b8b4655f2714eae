"""The nearest edge to a point, by a walk down an R-tree over short runs of edges."""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.exact.orientation import refined_cross
from ringfence.kernels.index.packed_rtree import MAX_WALK, RTree, children, push_by_distance
from ringfence.kernels.jit.compiler import brief_kernel, helper, inlined, kernel
from ringfence.kernels.jit.intrinsics import greater, stack_array
from ringfence.kernels.jit.types import Column, FloatRows, Ints, OutFloatRows, OutFloats, OutInts
from ringfence.kernels.measure.rings import bounds_of, precedes
from ringfence.kernels.primitives import Box, box_at, box_of_edge, edge_at, store_box

# Between these, squares and products of lengths are ordinary floats.
SMALL, LARGE = 2.0**-400, 2.0**400
# A box is passed over only if it is farther by more than rounding, so that ties are all seen.
ROUNDING = 1 + 2.0**-48


class EdgeRuns(NamedTuple):
    """Leaf `i` of `tree` holds the edges that start at vertices `starts[i]` up to `stops[i]`."""

    tree: RTree
    vertices: FloatRows
    starts: Ints
    stops: Ints
    zones: Ints


@inlined
def length_of(dx: float, dy: float) -> float:
    length = math.sqrt(dx * dx + dy * dy)
    return length if SMALL < length < LARGE else math.hypot(dx, dy)


@inlined
def box_distance(box: Box, x: float, y: float) -> float:
    dx = greater(greater(box[0] - x, x - box[2]), 0.0)
    dy = greater(greater(box[1] - y, y - box[3]), 0.0)
    return dx + dy if dx == 0 or dy == 0 else length_of(dx, dy)


@helper
def edge_distance(x1: float, y1: float, x2: float, y2: float, x: float, y: float) -> float:
    """The distance from a point to an edge."""
    if precedes(x2, y2, x1, y1):  # So that two zones agree about the edge that they share.
        x1, y1, x2, y2 = x2, y2, x1, y1
    # Quarters keep the differences finite. The largest floats lose nothing by it.
    unit = 0.25 if max(abs(x1), abs(y1), abs(x2), abs(y2), abs(x), abs(y)) > 2.0**1020 else 1.0
    ex, ey = x2 * unit - x1 * unit, y2 * unit - y1 * unit
    dx, dy = x * unit - x1 * unit, y * unit - y1 * unit
    fx, fy = x * unit - x2 * unit, y * unit - y2 * unit
    length = length_of(ex, ey)
    ux, uy = ex / length, ey / length
    along = dx * ux + dy * uy
    if not along > 0:
        return length_of(dx, dy) / unit
    if fx * ux + fy * uy >= 0:
        return length_of(fx, fy) / unit

    across = abs(dy * ux - dx * uy)
    if across < along / 16 and along > SMALL and length < LARGE and unit == 1:  # It cancelled.
        return abs(refined_cross(x1, y1, x2, y2, x1, y1, x, y)[0]) / length
    return across / unit


@helper
def nearest_edge(runs: EdgeRuns, x: float, y: float, limit: float) -> tuple[int, float]:
    """The zone and distance of the nearest edge within `limit`, or -1 and infinity."""
    tree, zone, nearest = runs.tree, -1, limit
    walk, reach = stack_array(MAX_WALK, np.int64), stack_array(MAX_WALK, np.float64)
    walk[0], reach[0] = len(tree.level_starts) - 2, 0.0
    waiting = int(math.isfinite(x) and math.isfinite(y))
    while waiting:
        waiting -= 1
        node, level = walk[waiting] >> 8, walk[waiting] & 255
        if reach[waiting] > nearest * ROUNDING:
            continue
        if level == 0:
            for start in range(runs.starts[node], runs.stops[node]):
                x1, y1, x2, y2 = edge_at(runs.vertices, start)
                if box_distance(box_of_edge((x1, y1, x2, y2)), x, y) <= nearest * ROUNDING:
                    distance = edge_distance(x1, y1, x2, y2, x, y)
                    wins_tie = distance == nearest and not 0 <= zone <= runs.zones[node]
                    if distance < nearest or wins_tie:
                        zone, nearest = runs.zones[node], distance
            continue
        base = waiting
        first, stop = children(tree, level, node)
        for child in range(first, stop):
            distance = box_distance(box_at(tree.boxes, tree.level_starts[level - 1] + child), x, y)
            if distance <= nearest * ROUNDING:
                entry = child << 8 | level - 1
                waiting = push_by_distance(walk, reach, base, waiting, entry, distance)
    return zone, nearest if zone >= 0 else np.inf


@kernel
def fill_run_bounds(vertices: FloatRows, starts: Ints, stops: Ints, out: OutFloatRows) -> None:
    """The bounds of each run of edges."""
    for run in range(len(out)):
        store_box(out, run, bounds_of(vertices, starts[run], stops[run] + 1))


@kernel
def nearest_many(
    runs: EdgeRuns, x: Column, y: Column, limit: float, zones: OutInts, distances: OutFloats
) -> None:
    """Write `nearest_edge` for each point."""
    for i in range(len(zones)):
        zones[i], distances[i] = nearest_edge(runs, x[i], y[i], limit)


@brief_kernel
def distance_one(runs: EdgeRuns, x: float, y: float) -> float:
    """The distance from a point to the nearest edge."""
    return nearest_edge(runs, x, y, np.inf)[1]
