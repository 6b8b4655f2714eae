"""The first edge that a segment meets, by a walk down the edges' R-tree in the order of the ray.

Times run from 0 to 1 along the ray. Two that rounding cannot tell apart are compared exactly.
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
    ring_round,
)
from ringfence.kernels.distance.tree_walk import ALL_LEAVES, EdgeRuns, nearest_first
from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import ARENA_WORDS
from ringfence.kernels.exact.orientation import UNDERFLOW, filtered_determinant
from ringfence.kernels.locate.ray_crossing import OUTSIDE, TOUCHES, meet_ray_exactly
from ringfence.kernels.motion.segment_crossings import (
    is_aside,
    is_clear_of,
    line_across,
    side_of,
    time_of,
)
from ringfence.kernels.primitives import Segment, box_at, box_of_edge, edge_at
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, row_overlaps, stack_array
from ringfence.native.types import Column, FloatRows, OutFloatRows, OutIntRows, OutInts

# A box's time is two differences and a quotient, so this much less is surely no later.
ROUNDED_DOWN = 1 - 2.0**-50
# A time that may be off by more than this is worked out again in long integers.
FINE_TIME = 2.0**-44

# The latest and the earliest that the first hit may be; its edge's first vertex, and its line.
Best = tuple[float, float, int, int]
# The point, the time, the normal, the edge's number and the zone's.
Hit = tuple[Vector, float, Vector, int, int]


@inlined
def is_plain(edge: Segment, ray: Segment) -> bool:
    """Whether floats can tell that no end of either is on the other's line, as they mostly can."""
    is_sure = True
    for line, ends in ((edge, ray), (ray, edge)):
        is_sure &= filtered_determinant(line[0], line[1], line[2], line[3], ends[0], ends[1])[1]
        is_sure &= filtered_determinant(line[0], line[1], line[2], line[3], ends[2], ends[3])[1]
    return is_sure


@inlined
def oriented(edge: Segment, ray: Segment) -> Segment:
    """The gate of an edge that `is_plain` a ray and meets it."""
    is_left = filtered_determinant(edge[0], edge[1], edge[2], edge[3], ray[0], ray[1])[0] > 0
    return edge if is_left else flipped(edge)


@helper
def gate_of(edge: Segment, ray: Segment) -> tuple[Segment, bool]:
    """A line that passes a ray from right to left where it first meets an edge, and whether it
    does meet it."""
    if is_point(ray):
        return edge, meet_ray_exactly(edge[0], edge[1], edge[2], edge[3], ray[0], ray[1]) == TOUCHES
    side1, side2 = side_of(ray, edge[0], edge[1]), side_of(ray, edge[2], edge[3])
    if side1 != side2:
        gate = edge if side2 > side1 else flipped(edge)
    elif side1:
        return edge, False
    else:
        gate, far = line_across(ray, edge[0], edge[1]), line_across(ray, edge[2], edge[3])
        if side_of(gate, edge[2], edge[3]) > 0:
            gate, far = far, gate
        if side_of(gate, ray[0], ray[1]) < 0 <= side_of(far, ray[0], ray[1]):
            gate = line_across(ray, ray[0], ray[1])
    return gate, side_of(gate, ray[0], ray[1]) >= 0 and side_of(gate, ray[2], ray[3]) <= 0


@helper
def exact_time(arena: OutInts, gate: Segment, ray: Segment) -> bignum.BigVector:
    """When a ray reaches a gate, as a numerator and a positive denominator."""
    across = bignum.vector(arena, gate[0], gate[1], gate[2], gate[3])
    before = bignum.vector(arena, gate[0], gate[1], ray[0], ray[1])
    whole = bignum.vector(arena, ray[2], ray[3], ray[0], ray[1])
    return bignum.cross(arena, across, before), bignum.cross(arena, across, whole)


@helper
def compare_times(gate: Segment, other: Segment, ray: Segment) -> int:
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    first, second = exact_time(arena, gate, ray), exact_time(arena, other, ray)
    return bignum.sign(arena, bignum.cross(arena, first, second))


@helper
def fine_time(gate: Segment, ray: Segment) -> float:
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    before, whole = exact_time(arena, gate, ray)
    return bignum.quotient(arena, before, whole)


@helper
def is_sooner(vertices: FloatRows, start: int, rival: int, ray: Segment) -> bool:
    """Settle a close call exactly. A tie goes to the first edge."""
    edge, other = edge_at(vertices, start), edge_at(vertices, rival)
    if not (is_point(ray) or edge == other or edge == flipped(other)):
        order = compare_times(gate_of(edge, ray)[0], gate_of(other, ray)[0], ray)
        if order:
            return order < 0
    return start < rival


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
    gate, is_met = (oriented(edge, ray), True) if is_plain(edge, ray) else gate_of(edge, ray)
    if is_met:
        time, error = time_of(gate, ray)
        if best[2] < 0 or time + error < best[1]:
            return time + error, time - error, start, line
        if time - error <= best[0] and is_sooner(runs.vertices, start, best[2], ray):
            return time + error, time - error, start, line
    return best


walk_along_ray = nearest_first(entry_time, try_edge, is_about)


@inlined
def first_edge(runs: EdgeRuns, ray: Segment) -> Best:
    """The first edge that a finite ray meets. Its vertex is -1 if there is none."""
    return walk_along_ray(runs, ray, (2.0, 2.0, -1, -1), ALL_LEAVES)


@helper
def place_of_hit(edge: Segment, ray: Segment) -> tuple[Vector, float, bool]:
    """Where and when a ray first meets an edge, and whether that is exactly at the ray's start or
    at a vertex."""
    gate = gate_of(edge, ray)[0]
    if is_point(ray) or side_of(gate, ray[0], ray[1]) == 0:
        return (ray[0], ray[1]), 0.0, True
    time, error = time_of(gate, ray)
    if side_of(gate, ray[2], ray[3]) == 0:
        time = 1.0
    elif error > FINE_TIME:
        time = fine_time(gate, ray)
    for x, y in ((edge[0], edge[1]), (edge[2], edge[3])):
        if side_of(ray, x, y) == 0 and side_of(gate, x, y) == 0:
            return (x, y), time, True
    (x, y), (left, bottom, right, top) = point_along(ray, time), box_of_edge(edge)
    return (min(max(x, left), right), min(max(y, bottom), top)), time, False


@inlined
def cast(boundary: Boundary, ray: Segment) -> Hit:
    runs, trees = boundary.runs, boundary.trees
    start = line = -1
    if math.isfinite(ray[0] / 4 + ray[1] / 4 + ray[2] / 4 + ray[3] / 4):
        _, _, start, line = first_edge(runs, ray)
    if start < 0:
        return (np.nan, np.nan), np.nan, (np.nan, np.nan), -1, -1
    edge, part = edge_at(runs.vertices, start), boundary.line_parts[line]
    point, time, is_exact = place_of_hit(edge, ray)
    # A repeated vertex has no normal of its own, so the next edge with a length stands in.
    while is_point(edge) and start + 1 < ring_round(trees, start)[1]:
        start += 1
        edge = edge_at(runs.vertices, start)
    if is_point(edge):
        normal = direction(flipped(ray))
    elif is_exact:
        normal = outward_at(trees, part, edge, point[0], point[1])
    else:  # Nothing lies between, so the side that faces the start is in if the start is.
        facing, location = side_of(edge, ray[0], ray[1]), location_in(trees, part, ray[0], ray[1])
        normal = normal_of(edge, facing if location == OUTSIDE else -facing)
    return point, time, normal, start + boundary.line_shifts[line], trees.part_zones[part]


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
