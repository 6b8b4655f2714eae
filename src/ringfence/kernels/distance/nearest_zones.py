"""The zones nearest to points on a plane, by the search of `ranking`.

Distances are rounded, but their order, and whether each is within a limit, are exact: a close call
is settled in long integers. Ties go to the first zone. An edge of no length is a point. A point
that is not finite has no nearest zone.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.distance.nearest_edge import (
    LARGE,
    ROUNDING,
    SMALL,
    compare_distances,
    doubt_at,
    edge_distance,
    length_of,
)
from ringfence.kernels.distance.ranking import (
    Best,
    Found,
    Progress,
    every_edge,
    has_room,
    zone_ranking,
)
from ringfence.kernels.distance.tree_walk import ALL_LEAVES, EDGES_A_LEAF, EdgeRuns
from ringfence.kernels.distance.within_distance import is_ahead, is_within
from ringfence.kernels.exact.orientation import FILTER_ERROR, UNDERFLOW
from ringfence.kernels.primitives import Segment, edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import Column, FloatRows, Ints, OutInts


class NearQuery(NamedTuple):
    position: tuple[float, float]
    #: How far apart the rounded distances to two equally near edges may be.
    doubt: float
    limit: float
    sides: FloatRows


@inlined
def rough_square(edge: Segment, x: float, y: float) -> tuple[float, bool]:
    """The square of a distance that errs by less than the doubt, on a map of moderate size. And
    whether the nearest place on the edge is surely its start."""
    ex, ey, dx, dy = edge[2] - edge[0], edge[3] - edge[1], x - edge[0], y - edge[1]
    along, error = dx * ex + dy * ey, FILTER_ERROR * (abs(dx * ex) + abs(dy * ey)) + UNDERFLOW
    share = lesser(greater(along / (ex * ex + ey * ey), 0.0), 1.0)
    return (dx - share * ex) ** 2 + (dy - share * ey) ** 2, along < -error


@inlined
def likely_edges(runs: EdgeRuns, query: NearQuery, leaf: int, best: Best) -> int:
    """A bit for each edge in reach that may be the nearest of its leaf. Of two that tie at their
    common vertex, which would take an exact comparison, the second is left out."""
    start, count = runs.starts[leaf], runs.stops[leaf] - runs.starts[leaf]
    if count == 1 or not SMALL < query.doubt < LARGE:
        return every_edge(runs, query, leaf, best)
    (x, y), squares, least = query.position, stack_array(EDGES_A_LEAF, np.float64), best[0]
    for at in range(count):
        square, is_at_start = rough_square(edge_at(runs.vertices, start + at), x, y)
        squares[at] = square = np.inf if is_at_start & (at > 0) else square
        least = lesser(square, least)
    bound, edges = (math.sqrt(least) + 2 * query.doubt) ** 2, 0
    for at in range(count):
        edges |= int(squares[at] <= bound) << at
    return edges


@inlined
def measure(runs: EdgeRuns, query: NearQuery, start: int, best: Best) -> float:
    x1, y1, x2, y2 = edge = edge_at(runs.vertices, start)
    x, y = query.position
    if x1 == x2 and y1 == y2:
        distance = length_of(x - x1, y - y1)
    else:
        distance = edge_distance(x1, y1, x2, y2, x, y)
    if distance > best[1]:
        return np.nan
    if distance + query.doubt > query.limit and not is_within(edge, x, y, query.limit):
        return np.nan
    return lesser(distance, query.limit)


@inlined
def nearest_end(edge: Segment, x: float, y: float) -> tuple[float, float]:
    """The end of an edge that is its nearest place to a point, or NaN if that is between them."""
    x1, y1, x2, y2 = edge
    if not is_ahead(edge, x, y):
        return x1, y1
    return (np.nan, np.nan) if is_ahead((x2, y2, x1, y1), x, y) else (x2, y2)


@helper
def compare_exactly(edge: Segment, other: Segment, x: float, y: float) -> int:
    """The sign of the distance to one edge less that to another. Most close calls are between
    edges that share their nearest vertex, or are the same, and those need no long integers."""
    is_same = edge == other or edge == (other[2], other[3], other[0], other[1])
    if is_same or nearest_end(edge, x, y) == nearest_end(other, x, y):
        return 0
    return compare_distances(edge, x, y, other, x, y)


@inlined
def precedes(runs: EdgeRuns, query: NearQuery, found: Found, row: int, other: int) -> bool:
    row, other = unsigned(row), unsigned(other)
    lead = found.distances[other] - found.distances[row]
    if abs(lead) > query.doubt:
        return lead > 0
    edges = edge_at(runs.vertices, found.edges[row]), edge_at(runs.vertices, found.edges[other])
    order = compare_exactly(edges[0], edges[1], query.position[0], query.position[1])
    return order < 0 or (order == 0 and found.zones[row] < found.zones[other])


@inlined
def reach_of(query: NearQuery, found: Found, row: int) -> float:
    return found.distances[unsigned(row)] * ROUNDING + query.doubt


rank_zones = zone_ranking(measure, precedes, reach_of, likely_edges)


@kernel
def find_near_zones(
    runs: EdgeRuns,
    sides: FloatRows,
    x: Column,
    y: Column,
    k: int,
    limit: float,
    found: Found,
    counts: OutInts,
) -> int:
    """List each point's `k` nearest zones within `limit`, and write how many it has.

    It stops when `found` could overflow, and returns how many points are done.
    """
    progress = Progress(0, 0, 0)
    for i in range(len(counts)):
        if not has_room(found, k, progress):
            return i
        counts[i] = 0
        if math.isfinite(x[i]) and math.isfinite(y[i]):
            query = NearQuery((x[i], y[i]), doubt_at(runs, x[i], y[i]), limit, sides)
            reach = limit * ROUNDING + query.doubt
            progress = rank_zones(runs, query, found, k, reach, ALL_LEAVES, progress)
            counts[i] = progress.stop - progress.first
    return len(counts)


@kernel
def take_nearest_centers(
    centers: FloatRows, x: Column, y: Column, points: Ints, zones: Ints, nearest: OutInts
) -> None:
    """Of the sorted pairs of a point and a zone, keep each point's zone with the nearest centre.

    `nearest` starts as each point's first zone. A centre of NaN loses to any other.
    """
    for pair in range(len(points)):
        i, zone = points[pair], zones[pair]
        u, v = centers[zone, 0], centers[zone, 1]
        s, t = centers[nearest[i], 0], centers[nearest[i], 1]
        if zone == nearest[i] or math.isnan(u):
            continue
        own, rival = length_of(x[i] - u, y[i] - v), length_of(x[i] - s, y[i] - t)
        if own > rival * ROUNDING + UNDERFLOW:
            continue
        is_clear = math.isnan(s) or own * ROUNDING + UNDERFLOW < rival
        if is_clear or compare_exactly((u, v, u, v), (s, t, s, t), x[i], y[i]) < 0:
            nearest[i] = zone
