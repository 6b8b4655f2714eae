"""The nearest edge to a point on a plane, by a walk down an R-tree over short runs of edges.

Distances are rounded, and `compare_distances` orders two of them exactly. An edge of no length is a
point. A point that is not finite has no nearest edge. The walk is that of `tree_walk`.
"""

import math

import numpy as np

from ringfence.kernels.distance.tree_walk import (
    ALL_LEAVES,
    EdgeRuns,
    Leaves,
    leaves_for,
    nearest_first,
)
from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import ARENA_WORDS
from ringfence.kernels.exact.orientation import UNDERFLOW, refined_cross
from ringfence.kernels.measure.rings import precedes
from ringfence.kernels.primitives import Box, Segment, box_at, box_of_edge, edge_at
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, stack_array
from ringfence.native.types import Column, Ints, OutFloats, OutInts

# Between these, squares and products of lengths are ordinary floats.
SMALL, LARGE = 2.0**-400, 2.0**400
# A box is passed over only if it is farther by more than rounding, so that ties are all seen.
ROUNDING = 1 + 2.0**-48
# `edge_distance` errs by under ten roundings of the lengths that it is made from.
DISTANCE_ERROR = 2.0**-46

# A point, and how much nearer than its rounded distance an edge could really be.
Query = tuple[float, float, float]
# How far an edge may be and still matter, and the nearest edge's distance.
Best = tuple[float, float]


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
def squared_distance(arena: OutInts, edge: Segment, x: float, y: float) -> bignum.BigVector:
    """The square of `edge_distance`, exactly, as a numerator and a denominator."""
    along = bignum.vector(arena, edge[0], edge[1], edge[2], edge[3])
    from_start = bignum.vector(arena, edge[0], edge[1], x, y)
    from_end = bignum.vector(arena, edge[2], edge[3], x, y)
    if bignum.sign(arena, bignum.dot(arena, along, from_start)) <= 0:
        return bignum.dot(arena, from_start, from_start), bignum.from_float(arena, 1.0)
    if bignum.sign(arena, bignum.dot(arena, along, from_end)) >= 0:
        return bignum.dot(arena, from_end, from_end), bignum.from_float(arena, 1.0)
    across = bignum.cross(arena, along, from_start)
    return bignum.times(arena, across, across), bignum.dot(arena, along, along)


@helper
def compare_distances(edge: Segment, x: float, y: float, other: Segment, u: float, v: float) -> int:
    """The exact sign of the distance from (x, y) to `edge` less that from (u, v) to `other`."""
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    first, second = squared_distance(arena, edge, x, y), squared_distance(arena, other, u, v)
    return bignum.sign(arena, bignum.cross(arena, first, second))


@inlined
def doubt_at(runs: EdgeRuns, x: float, y: float) -> float:
    """How far apart the rounded distances from a point to two equally near edges may be."""
    left, bottom, right, top = box_at(runs.tree.boxes, len(runs.tree.boxes) - 1)
    size = abs(x - left) + abs(x - right) + abs(y - bottom) + abs(y - top)
    return 4 * DISTANCE_ERROR * size + UNDERFLOW


@inlined
def node_distance(runs: EdgeRuns, query: Query, row: int) -> float:
    return box_distance(box_at(runs.tree.boxes, row), query[0], query[1])


@inlined
def distance_within(edge: Segment, query: Query, reach: float) -> float:
    """The distance to an edge, or NaN if its box is out of reach."""
    if box_distance(box_of_edge(edge), query[0], query[1]) > reach:
        return np.nan
    return edge_distance(edge[0], edge[1], edge[2], edge[3], query[0], query[1])


@inlined
def try_edge(runs: EdgeRuns, query: Query, start: int, _: int, best: Best) -> Best:
    distance = distance_within(edge_at(runs.vertices, start), query, best[0])
    return (distance * ROUNDING, distance) if distance < best[1] else best


walk_edges = nearest_first(node_distance, try_edge)


@helper
def least_distance(runs: EdgeRuns, x: float, y: float, leaves: Leaves) -> float:
    if not (math.isfinite(x) and math.isfinite(y)):
        return np.inf
    return walk_edges(runs, (x, y, 0.0), (np.inf, np.inf), leaves)[1]


@kernel
def distance_many(runs: EdgeRuns, x: Column, y: Column, spans: Ints, distances: OutFloats) -> None:
    """Write `distance_one` for each point, among the leaves of its span."""
    for i in range(len(distances)):
        distances[i] = least_distance(runs, x[i], y[i], leaves_for(spans, i))


@brief_kernel
def distance_one(runs: EdgeRuns, x: float, y: float) -> float:
    """The distance from a point to the nearest edge."""
    return least_distance(runs, x, y, ALL_LEAVES)
