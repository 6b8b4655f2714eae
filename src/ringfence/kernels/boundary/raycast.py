"""The first edge that a segment meets, by a walk down the edges' R-tree in the order of the ray.

Times run from 0 to 1 along the ray. Two that rounding cannot tell apart are compared exactly.
Touching counts, and a ray may run along an edge or have no length. Of edges met at one point it
takes one that no other zone shares there, then the one that faces it most, and then the first.

Boxes are entered by the slab test of Kay and Kajiya, "Ray tracing complex scenes" (1986).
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
    next_leaf_in,
    normal_of,
    outward_at,
    point_along,
)
from ringfence.kernels.boundary.nearest_point import left_to_right
from ringfence.kernels.distance.tree_walk import ALL_LEAVES, EdgeRuns, nearest_first
from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import ARENA_WORDS
from ringfence.kernels.exact.orientation import UNDERFLOW
from ringfence.kernels.locate.ray_crossing import INSIDE, OUTSIDE, TOUCHES, meet_ray_exactly
from ringfence.kernels.motion.segment_crossings import (
    is_aside,
    is_clear_of,
    line_across,
    side_of,
    time_of,
)
from ringfence.kernels.primitives import Box, Segment, box_at, box_of_edge, edge_at, overlap
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, row_overlaps, stack_array
from ringfence.native.types import Column, OutFloatRows, OutIntRows, OutInts

# A box's time is two differences and a quotient, so this much less is surely no later.
ROUNDED_DOWN = 1 - 2.0**-50
# A time that may be off by more than this is worked out again in long integers.
FINE_TIME = 2.0**-44

# The latest and the earliest that the first hit may be; its edge's first vertex and line; and
# whether another edge is met at the same point.
Best = tuple[float, float, int, int, bool]
# The point, the time, the normal, the edge's number and the zone's.
Hit = tuple[Vector, float, Vector, int, int]
# A leaf of the tree, and the first vertex of one of its edges.
Place = tuple[int, int]
BEFORE_ALL = (0, -1)


@helper
def crossing_line(edge: Segment, ray: Segment) -> tuple[Segment, bool]:
    """A line that passes a ray from right to left where it first meets an edge, and whether it
    does meet it."""
    if is_point(ray):
        return edge, meet_ray_exactly(edge[0], edge[1], edge[2], edge[3], ray[0], ray[1]) == TOUCHES
    side1, side2 = side_of(ray, edge[0], edge[1]), side_of(ray, edge[2], edge[3])
    if side1 != side2:
        across = edge if side2 > side1 else flipped(edge)
    elif side1:
        return edge, False
    else:
        across, far = line_across(ray, edge[0], edge[1]), line_across(ray, edge[2], edge[3])
        if side_of(across, edge[2], edge[3]) > 0:
            across, far = far, across
        if side_of(across, ray[0], ray[1]) < 0 <= side_of(far, ray[0], ray[1]):
            across = line_across(ray, ray[0], ray[1])
    return across, side_of(across, ray[0], ray[1]) >= 0 and side_of(across, ray[2], ray[3]) <= 0


@helper
def exact_time(arena: OutInts, across: Segment, ray: Segment) -> bignum.BigVector:
    """When a ray reaches a `crossing_line`, as a numerator and a positive denominator."""
    step = bignum.vector(arena, across[0], across[1], across[2], across[3])
    before = bignum.vector(arena, across[0], across[1], ray[0], ray[1])
    whole = bignum.vector(arena, ray[2], ray[3], ray[0], ray[1])
    return bignum.cross(arena, step, before), bignum.cross(arena, step, whole)


@helper
def compare_times(across: Segment, other: Segment, ray: Segment) -> int:
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    first, second = exact_time(arena, across, ray), exact_time(arena, other, ray)
    return bignum.sign(arena, bignum.cross(arena, first, second))


@helper
def fine_time(across: Segment, ray: Segment) -> float:
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    before, whole = exact_time(arena, across, ray)
    return bignum.quotient(arena, before, whole)


@helper
def compare_hits(edge: Segment, other: Segment, ray: Segment) -> int:
    """-1, 0 or 1 as a ray that meets two edges meets the first sooner, together or later."""
    if is_point(ray) or is_same(edge, other):
        return 0
    return compare_times(crossing_line(edge, ray)[0], crossing_line(other, ray)[0], ray)


@inlined
def is_same(edge: Segment, other: Segment) -> bool:
    return edge == other or edge == flipped(other)


@inlined
def is_about(runs: EdgeRuns, ray: Segment, row: int) -> bool:
    return row_overlaps(runs.tree.boxes, row, box_of_edge(ray))


@inlined
def entry_time(runs: EdgeRuns, ray: Segment, row: int) -> float:
    """At most the time at which a ray enters a box that `is_about`; infinite if it does not."""
    box = box_at(runs.tree.boxes, row)
    dx, dy = ray[2] - ray[0], ray[3] - ray[1]
    across = greater(box[0] - ray[0], ray[0] - box[2]) / abs(dx)
    up = greater(box[1] - ray[1], ray[1] - box[3]) / abs(dy)
    time = greater(across, greater(up, 0.0)) * ROUNDED_DOWN - UNDERFLOW
    return np.inf if is_clear_of(ray, box) else time


@inlined
def try_edge(runs: EdgeRuns, ray: Segment, start: int, line: int, best: Best) -> Best:
    edge = edge_at(runs.vertices, start)
    if is_aside(ray, edge) | is_aside(edge, ray):
        return best
    across, is_met = crossing_line(edge, ray)
    if is_met:
        time, error = time_of(across, ray)
        if best[2] < 0 or time + error < best[1]:
            return time + error, time - error, start, line, False
        if time - error <= best[0]:
            other = edge_at(runs.vertices, best[2])
            order = compare_hits(edge, other, ray)
            # Two copies of an edge, as on every border of a map, leave a ray no choice.
            is_tied = order == 0 and (best[4] or time <= error or not is_same(edge, other))
            if order < 0 or (order == 0 and start < best[2]):
                return time + error, time - error, start, line, is_tied
            return best[0], best[1], best[2], best[3], best[4] or is_tied
    return best


walk_along_ray = nearest_first(entry_time, try_edge, is_about)


@inlined
def first_edge(runs: EdgeRuns, ray: Segment) -> Best:
    """The first edge that a finite ray meets. Its vertex is -1 if there is none."""
    return walk_along_ray(runs, ray, (2.0, 2.0, -1, -1, False), ALL_LEAVES)


@helper
def place_of_hit(edge: Segment, ray: Segment) -> tuple[Vector, float, bool]:
    """Where and when a ray first meets an edge, and whether that is exactly at the ray's start or
    at a vertex."""
    across = crossing_line(edge, ray)[0]
    if is_point(ray) or side_of(across, ray[0], ray[1]) == 0:
        return (ray[0], ray[1]), 0.0, True
    time, error = time_of(across, ray)
    if side_of(across, ray[2], ray[3]) == 0:
        time = 1.0
    elif error > FINE_TIME:
        time = fine_time(across, ray)
    for x, y in ((edge[0], edge[1]), (edge[2], edge[3])):
        if side_of(ray, x, y) == 0 and side_of(across, x, y) == 0:
            return (x, y), time, True
    (x, y), (left, bottom, right, top) = point_along(ray, time), box_of_edge(edge)
    return (min(max(x, left), right), min(max(y, bottom), top)), time, False


@inlined
def hit_on(boundary: Boundary, start: int, line: int, ray: Segment) -> Hit:
    """The hit on an edge that a ray meets no later than any other."""
    trees, edge = boundary.trees, edge_at(boundary.runs.vertices, start)
    part = boundary.line_parts[line]
    point, time, is_exact = place_of_hit(edge, ray)
    if is_point(edge):
        normal = direction(flipped(ray))
    elif is_exact:
        normal = outward_at(trees, part, edge, point[0], point[1])
    else:  # Nothing lies between, so the side that faces the start is in if the start is.
        facing, location = side_of(edge, ray[0], ray[1]), location_in(trees, part, ray[0], ray[1])
        normal = normal_of(edge, facing if location == OUTSIDE else -facing)
    return point, time, normal, boundary.edge_rows[start], trees.part_zones[part]


@helper
def next_tie(runs: EdgeRuns, ray: Segment, first: Segment, box: Box, after: Place) -> Place:
    """The next edge with a length that a ray meets together with `first`, within a box. The
    search starts after `BEFORE_ALL`, and ends with a vertex of -1."""
    leaf, start = next_leaf_in(runs.tree, box, after[0]), after[1]
    while leaf < len(runs.starts):
        for vertex in range(max(start + 1, runs.starts[leaf]), runs.stops[leaf]):
            edge = edge_at(runs.vertices, vertex)
            if overlap(box, box_of_edge(edge)) and not is_point(edge):
                if crossing_line(edge, ray)[1] and compare_hits(edge, first, ray) == 0:
                    return leaf, vertex
        leaf, start = next_leaf_in(runs.tree, box, leaf + 1), -1
    return BEFORE_ALL


@inlined
def is_in_line(edge: Segment, other: Segment) -> bool:
    return side_of(edge, other[0], other[1]) == 0 and side_of(edge, other[2], other[3]) == 0


@helper
def is_shared(boundary: Boundary, ray: Segment, edge: Segment, box: Box, hit: Hit) -> bool:
    """Whether edges of other zones run along this one, each way that it leaves the point hit."""
    runs, point, edge = boundary.runs, hit[0], left_to_right(edge)
    is_left_shared, is_right_shared = edge[:2] == point, edge[2:] == point
    leaf, start = next_tie(runs, ray, edge, box, BEFORE_ALL)
    while start >= 0:
        other = left_to_right(edge_at(runs.vertices, start))
        zone = boundary.trees.part_zones[boundary.line_parts[runs.zones[leaf]]]
        if zone != hit[4] and is_in_line(edge, other):
            is_left_shared |= other[:2] != point
            is_right_shared |= other[2:] != point
        leaf, start = next_tie(runs, ray, edge, box, (leaf, start))
    return is_left_shared and is_right_shared


@helper
def break_tie(boundary: Boundary, ray: Segment, first: Segment, hit: Hit) -> Hit:
    """The best of the hits at the point of `hit`, which is on the edge `first`."""
    runs, along = boundary.runs, (0.0, 0.0) if is_point(ray) else direction(ray)
    point, _, is_exact = place_of_hit(first, ray)
    box = point + point if is_exact else box_of_edge(first)
    best, best_edge = (True, np.inf, hit[4], hit[3]), first
    leaf, start = next_tie(runs, ray, first, box, BEFORE_ALL)
    while start >= 0:
        edge, line = edge_at(runs.vertices, start), runs.zones[leaf]
        rival = hit_on(boundary, start, line, ray)
        # A ray from outside faces an outward normal that is against it, and one from inside the
        # other way about.
        slant = rival[2][0] * along[0] + rival[2][1] * along[1]
        if location_in(boundary.trees, boundary.line_parts[line], ray[0], ray[1]) == INSIDE:
            slant = -slant
        if best[1] < np.inf and slant * best[1] > 0 and is_in_line(edge, best_edge):
            slant = best[1]  # They differ only by rounding.
        if best[0] or (slant, rival[4], rival[3]) < best[1:]:
            rank = (is_shared(boundary, ray, edge, box, rival), slant, rival[4], rival[3])
            if rank < best:
                best, best_edge, hit = rank, edge, rival
        leaf, start = next_tie(runs, ray, first, box, (leaf, start))
    return hit


@inlined
def cast(boundary: Boundary, ray: Segment) -> Hit:
    start, line, is_tied = -1, -1, False
    if math.isfinite(ray[0] / 4 + ray[1] / 4 + ray[2] / 4 + ray[3] / 4):
        _, _, start, line, is_tied = first_edge(boundary.runs, ray)
    if start < 0:
        return (np.nan, np.nan), np.nan, (np.nan, np.nan), -1, -1
    hit = hit_on(boundary, start, line, ray)
    return break_tie(boundary, ray, edge_at(boundary.runs.vertices, start), hit) if is_tied else hit


@brief_kernel
def cast_one(boundary: Boundary, x1: float, y1: float, x2: float, y2: float) -> Hit:
    """`cast`, for Python to call."""
    return cast(boundary, (x1, y1, x2, y2))


@kernel
def cast_many(
    boundary: Boundary,
    x1: Column,
    y1: Column,
    x2: Column,
    y2: Column,
    floats: OutFloatRows,
    ints: OutIntRows,
) -> None:
    """Write each `cast`: its place, time and normal, and its edge and zone."""
    for i in range(len(x1)):
        hit = cast(boundary, (x1[i], y1[i], x2[i], y2[i]))
        point, floats[i, 2], normal, ints[i, 0], ints[i, 1] = hit
        floats[i, 0], floats[i, 1] = point
        floats[i, 3], floats[i, 4] = normal
