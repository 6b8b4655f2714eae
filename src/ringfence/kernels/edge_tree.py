"""The nearest edge to a point, by a walk down a box tree over short runs of edges."""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.box_tree import (
    MAX_WALK,
    Box,
    BoxTree,
    box_at,
    box_of_edge,
    children,
    store_box,
)
from ringfence.kernels.compiler import (
    Column,
    FloatRows,
    Ints,
    OutFloatRows,
    OutInts,
    brief_kernel,
    helper,
    inlined,
    kernel,
)
from ringfence.kernels.crossing import edge_at
from ringfence.kernels.intrinsics import greater, stack_array, unsigned
from ringfence.kernels.predicates import refined_cross
from ringfence.kernels.rings import bounds_of, precedes

# Between these, squares and products of lengths are ordinary floats.
SMALL, LARGE = 2.0**-400, 2.0**400
# A box is passed over only if it is farther by more than rounding, so that ties are all seen.
ROUNDING = 1 + 2.0**-48


class EdgeRuns(NamedTuple):
    """Leaf `i` of `tree` holds the edges that start at vertices `starts[i]` up to `stops[i]`."""

    tree: BoxTree
    vertices: FloatRows
    starts: Ints
    stops: Ints
    zones: Ints


@inlined
def length_of(dx: float, dy: float) -> float:
    length = math.sqrt(dx * dx + dy * dy)
    return length if SMALL < length < LARGE else math.hypot(dx, dy)


@inlined
def box_distance(box: Box, x: float, y: float, x_scale: float) -> float:
    dx = greater(greater(box[0] - x, x - box[2]), 0.0) * x_scale
    dy = greater(greater(box[1] - y, y - box[3]), 0.0)
    return dx + dy if dx == 0 or dy == 0 else length_of(dx, dy)


@helper
def edge_distance(
    x1: float, y1: float, x2: float, y2: float, x: float, y: float, x_scale: float
) -> tuple[float, float, float]:
    """The distance from a point to an edge, and the edge's nearest point."""
    if precedes(x2, y2, x1, y1):  # So that two zones agree about the edge that they share.
        x1, y1, x2, y2 = x2, y2, x1, y1
    # Quarters keep the differences finite. The largest floats lose nothing by it.
    unit = 0.25 if max(abs(x1), abs(y1), abs(x2), abs(y2), abs(x), abs(y)) > 2.0**1020 else 1.0
    ex, ey = (x2 * unit - x1 * unit) * x_scale, y2 * unit - y1 * unit
    dx, dy = (x * unit - x1 * unit) * x_scale, y * unit - y1 * unit
    fx, fy = (x * unit - x2 * unit) * x_scale, y * unit - y2 * unit
    length = length_of(ex, ey)
    along = dx * (ex / length) + dy * (ey / length)
    if not along > 0:
        return length_of(dx, dy) / unit, x1, y1
    if fx * (ex / length) + fy * (ey / length) >= 0:
        return length_of(fx, fy) / unit, x2, y2

    across = abs(dy * (ex / length) - dx * (ey / length))
    if across < along / 16 and along > SMALL and length < LARGE and unit == 1:  # It cancelled.
        across = abs(refined_cross(x1, y1, x2, y2, x1, y1, x, y)[0]) * x_scale / length
    share = along / length
    return across / unit, x1 * (1 - share) + x2 * share, y1 * (1 - share) + y2 * share


@helper
def nearest_edge(
    runs: EdgeRuns, x: float, y: float, x_scale: float, limit: float
) -> tuple[int, float, float, float]:
    """The zone, distance and nearest point of the nearest edge within `limit`, or zone -1."""
    tree, zone, near = runs.tree, -1, (limit, np.nan, np.nan)
    walk, reach = stack_array(MAX_WALK, np.int64), stack_array(MAX_WALK, np.float64)
    walk[0], reach[0] = len(tree.level_starts) - 2, 0.0
    waiting = int(math.isfinite(x) and math.isfinite(y))
    while waiting:
        waiting -= 1
        node, level = walk[waiting] >> 8, walk[waiting] & 255
        if reach[waiting] > near[0] * ROUNDING:
            continue
        if level == 0:
            for start in range(runs.starts[node], runs.stops[node]):
                x1, y1, x2, y2 = edge_at(runs.vertices, start)
                box = box_of_edge((x1, y1, x2, y2))
                if box_distance(box, x, y, x_scale) <= near[0] * ROUNDING:
                    found = edge_distance(x1, y1, x2, y2, x, y, x_scale)
                    wins_tie = found[0] == near[0] and not 0 <= zone <= runs.zones[node]
                    if found[0] < near[0] or wins_tie:
                        zone, near = runs.zones[node], found
            continue
        base = waiting
        first, stop = children(tree, level, node)
        for child in range(first, stop):
            box = box_at(tree.boxes, tree.level_starts[level - 1] + child)
            distance = box_distance(box, x, y, x_scale)
            if distance <= near[0] * ROUNDING:
                at = waiting
                while at > base and reach[unsigned(at - 1)] < distance:  # The nearest goes on top.
                    walk[at], reach[at] = walk[unsigned(at - 1)], reach[unsigned(at - 1)]
                    at -= 1
                walk[at], reach[at] = child << 8 | level - 1, distance
                waiting += 1
    return zone, near[0] if zone >= 0 else np.inf, near[1], near[2]


@kernel
def fill_run_bounds(vertices: FloatRows, starts: Ints, stops: Ints, out: OutFloatRows) -> None:
    """The bounds of each run of edges."""
    for run in range(len(out)):
        store_box(out, run, bounds_of(vertices, starts[run], stops[run] + 1))


@kernel
def nearest_many(
    runs: EdgeRuns,
    x: Column,
    y: Column,
    x_scale: Column,
    limit: float,
    zones: OutInts,
    out: OutFloatRows,
) -> None:
    """Write `nearest_edge` for each point: the zone, and a row of the other three."""
    for i in range(len(zones)):
        zones[i], out[i, 0], out[i, 1], out[i, 2] = nearest_edge(
            runs, x[i], y[i], x_scale[i], limit
        )


@brief_kernel
def distance_one(runs: EdgeRuns, x: float, y: float) -> float:
    """The distance from a point to the nearest edge."""
    return nearest_edge(runs, x, y, 1.0, np.inf)[1]
