"""The nearest point of a boundary, with its edge and the outward normal there.

The edge is exact: distances that rounding cannot tell apart are compared in long integers. The
point, distance and normal are rounded. A point that is not finite, or an empty boundary, gives NaN
and edge -1. The search is branch and bound down an R-tree, as in Roussopoulos, Kelley and Vincent,
"Nearest neighbor queries" (1995).
"""

import math

import numpy as np

from ringfence.kernels.boundary.edges import (
    Boundary,
    Vector,
    direction,
    flipped,
    is_point,
    location_in,
    normal_of,
    outward_at,
    point_along,
)
from ringfence.kernels.distance.nearest_edge import (
    LARGE,
    ROUNDING,
    SMALL,
    Query,
    compare_distances,
    distance_within,
    doubt_at,
    node_distance,
)
from ringfence.kernels.distance.tree_walk import ALL_LEAVES, EdgeRuns, leaves_for, nearest_first
from ringfence.kernels.distance.within_distance import is_ahead
from ringfence.kernels.locate.ray_crossing import BOUNDARY, INSIDE
from ringfence.kernels.measure.rings import precedes
from ringfence.kernels.motion.segment_crossings import side_of
from ringfence.kernels.primitives import Segment, edge_at
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser
from ringfence.native.types import Column, Ints, OutFloatRows, OutIntRows, OutInts

SMALLEST = 5e-324

# How far an edge may be and still matter; the nearest edge's distance, first vertex and line.
Best = tuple[float, float, int, int]
# The point, its distance, its edge's number, and the normal.
Nearest = tuple[Vector, float, int, Vector]
NO_EDGE = (np.inf, np.inf, -1, -1)


@helper
def share_along(edge: Segment, x: float, y: float) -> float:
    """How far along an edge, from 0 to 1, a point's nearest place on it is, to rounding."""
    ex, ey, dx, dy = edge[2] - edge[0], edge[3] - edge[1], x - edge[0], y - edge[1]
    square = ex * ex + ey * ey
    if SMALL < square < LARGE:
        share = (dx * ex + dy * ey) / square
    else:
        ux, uy = direction(edge)
        length = (edge[2] / 4 - edge[0] / 4) * ux + (edge[3] / 4 - edge[1] / 4) * uy
        share = ((x / 4 - edge[0] / 4) * ux + (y / 4 - edge[1] / 4) * uy) / length
    return lesser(greater(share, 0.0), 1.0)


@inlined
def left_to_right(edge: Segment) -> Segment:
    """So that rounding does not depend on the winding."""
    return flipped(edge) if precedes(edge[2], edge[3], edge[0], edge[1]) else edge


@helper
def foot_on(edge: Segment, x: float, y: float) -> tuple[Vector, bool]:
    """The nearest place on an edge, and whether that is one of its ends."""
    edge = left_to_right(edge)
    if not is_ahead(edge, x, y):
        return (edge[0], edge[1]), True
    if not is_ahead(flipped(edge), x, y):
        return (edge[2], edge[3]), True
    foot = point_along(edge, share_along(edge, x, y))
    return (x if edge[1] == edge[3] else foot[0], y if edge[0] == edge[2] else foot[1]), False


@helper
def is_nearer(runs: EdgeRuns, start: int, rival: int, x: float, y: float) -> bool:
    """Settle a close call exactly. A tie goes to the place with the lower x and then y, and at
    one place to the first edge that has a length."""
    edge, other = edge_at(runs.vertices, start), edge_at(runs.vertices, rival)
    (here, is_end), (there, is_other_end) = foot_on(edge, x, y), foot_on(other, x, y)
    if not (is_end and is_other_end and here == there):
        order = compare_distances(edge, x, y, other, x, y)
        if order:
            return order < 0
    if here != there:
        return precedes(here[0], here[1], there[0], there[1])
    return start < rival if is_point(edge) == is_point(other) else is_point(other)


@inlined
def try_edge(runs: EdgeRuns, query: Query, start: int, line: int, best: Best) -> Best:
    distance = distance_within(edge_at(runs.vertices, start), query, best[0])
    reach = distance * ROUNDING + query[2]
    if distance <= best[0]:
        if best[2] < 0 or reach < best[1] or is_nearer(runs, start, best[2], query[0], query[1]):
            return reach, distance, start, line
    return best


walk_to_nearest = nearest_first(node_distance, try_edge)


@helper
def nearest_point(boundary: Boundary, x: float, y: float) -> Nearest:
    runs = boundary.runs
    if not (math.isfinite(x) and math.isfinite(y) and len(runs.starts)):
        return (np.nan, np.nan), np.inf, -1, (np.nan, np.nan)
    query = (x, y, doubt_at(runs, x, y))
    _, distance, start, line = walk_to_nearest(runs, query, NO_EDGE, ALL_LEAVES)
    edge, part = edge_at(runs.vertices, start), boundary.line_parts[line]
    number, location = boundary.edge_rows[start], location_in(boundary.trees, part, x, y)
    if location == BOUNDARY:
        return (x, y), 0.0, number, outward_at(boundary.trees, part, edge, x, y)
    foot, is_end = foot_on(edge, x, y)
    if is_end:
        away = (foot[0], foot[1], x, y)
        normal = direction(flipped(away) if location == INSIDE else away)
    else:
        normal = normal_of(edge, -location * side_of(edge, x, y))
    return foot, max(distance, SMALLEST), number, normal


@brief_kernel
def nearest_one(boundary: Boundary, x: float, y: float) -> Nearest:
    """`nearest_point`, for Python to call."""
    return nearest_point(boundary, x, y)


@kernel
def nearest_many(
    boundary: Boundary, x: Column, y: Column, floats: OutFloatRows, ints: OutIntRows
) -> None:
    """Write each `nearest_point`: its place, distance and normal, and its edge."""
    for i in range(len(x)):
        point, floats[i, 2], ints[i, 0], normal = nearest_point(boundary, x[i], y[i])
        floats[i, 0], floats[i, 1] = point
        floats[i, 3], floats[i, 4] = normal


@kernel
def fill_nearest_edges(runs: EdgeRuns, x: Column, y: Column, spans: Ints, starts: OutInts) -> None:
    """Write the first vertex of each finite point's nearest edge, among its span of leaves."""
    for i in range(len(starts)):
        query = (x[i], y[i], doubt_at(runs, x[i], y[i]))
        starts[i] = walk_to_nearest(runs, query, NO_EDGE, leaves_for(spans, i))[2]
