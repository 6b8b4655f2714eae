"""The nearest covered point that is a radius or more from every edge.

If a point has no such room itself, the answer is on one of the `offset_curves`. They are searched
nearest edge first, and each is followed past the edges that block it. Rounded arithmetic proposes
points, and one is taken only if exact tests accept it. So room that is only a few floats wide can
be missed. A point that has the room stays where it is, and with no room anywhere the answer is NaN.

The points with room are the free space of a disk: de Berg and others, "Computational Geometry"
(2008), chapter 13.
"""

import math
from typing import NamedTuple

import numpy as np

from ringfence.kernels.boundary.edges import (
    Boundary,
    Vector,
    covers,
    direction,
    edge_before,
    flipped,
    is_point,
    normal_of,
    point_along,
)
from ringfence.kernels.boundary.nearest_point import (
    SMALLEST,
    left_to_right,
    nearest_point,
    share_along,
)
from ringfence.kernels.boundary.offset_curves import (
    Curve,
    half_circle,
    length_past,
    outer_turn,
    place_on,
    side_line,
)
from ringfence.kernels.boundary.raycast import first_edge
from ringfence.kernels.distance.nearest_edge import (
    ROUNDING,
    box_distance,
    distance_within,
    doubt_at,
    edge_distance,
    length_of,
    node_distance,
)
from ringfence.kernels.distance.tree_walk import ALL_LEAVES, EdgeRuns, nearest_first
from ringfence.kernels.distance.within_distance import compare_to_margin
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.measure.rings import precedes
from ringfence.kernels.primitives import Segment, box_of_edge, edge_at
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.types import Column, OutFloatRows

# Steps between floats by which a proposed point is moved until it passes.
NUDGES = (0.0, 1.0, 4.0, 16.0)
# A proposed point is off by fewer steps than this.
SLACK = 32.0
NOWHERE = (np.nan, np.nan)


class Wanted(NamedTuple):
    """A point, the room that it needs, and a distance within which there surely is none."""

    x: float
    y: float
    radius: float
    floor: float
    trees: PartTree


# How far an edge may be and still matter; the best point so far, after its distance; and the last
# edge that was in the way, which is likely to be in the way again.
Best = tuple[float, float, Vector, int]
NOTHING = (np.inf, np.inf, NOWHERE, -1)


@inlined
def spacing(size: float) -> float:
    """At least the step between floats of this size, and under twice it."""
    return size * 2.0**-52 + SMALLEST


@inlined
def try_blocker(
    runs: EdgeRuns, query: tuple[float, ...], start: int, _: int, best: tuple[float, int]
) -> tuple[float, int]:
    edge, (x, y, doubt, limit) = edge_at(runs.vertices, start), query
    distance = distance_within(edge, (x, y, doubt), best[0])
    if distance <= best[0]:
        if distance < limit or compare_to_margin(edge, x, y, limit) < 0:
            return -1.0, start
    return best


# `node_distance` reads only the x and y that every kind of query starts with.
walk_to_blocker = nearest_first(node_distance, try_blocker)


@helper
def blocker(runs: EdgeRuns, point: Vector, limit: float) -> int:
    """The first vertex of an edge that is nearer than `limit`, either exactly or as `distance`
    rounds it; else -1."""
    doubt = doubt_at(runs, point[0], point[1])
    query = (point[0], point[1], doubt, limit)
    return walk_to_blocker(runs, query, (limit * ROUNDING + doubt, -1), ALL_LEAVES)[1]  # type: ignore[arg-type]


@inlined
def distance_from(runs: EdgeRuns, start: int, point: Vector) -> float:
    x1, y1, x2, y2 = edge_at(runs.vertices, start)
    return edge_distance(x1, y1, x2, y2, point[0], point[1])


@helper
def settled(runs: EdgeRuns, wanted: Wanted, point: Vector, inward: Vector, step: Vector) -> Vector:
    """A proposed point, moved a few floats inward if it must be to pass; else `NOWHERE`."""
    for nudge in NUDGES:
        x = point[0] + np.sign(inward[0]) * nudge * step[0]
        y = point[1] + np.sign(inward[1]) * nudge * step[1]
        start = blocker(runs, (x, y), wanted.radius) if wanted.radius else -1
        if start < 0 and covers(wanted.trees, x, y):
            return x, y
        slack = SLACK * (step[0] + step[1])
        if start >= 0 and distance_from(runs, start, (x, y)) < wanted.radius - slack:
            break  # No nudge could mend that.
    return NOWHERE


@helper
def better(wanted: Wanted, point: Vector, best: Best) -> Best:
    if math.isnan(point[0]):
        return best
    distance, known = length_of(point[0] - wanted.x, point[1] - wanted.y), best[2]
    if distance > best[1] or (distance == best[1] and precedes(known[0], known[1], *point)):
        return best
    return (distance + wanted.radius) * ROUNDING, distance, point, best[3]


@helper
def follow(runs: EdgeRuns, wanted: Wanted, curve: Curve, step: float, best: Best) -> Best:
    """Go along a curve to the first point that has room, unless `best` is nearer."""
    length, creep = curve.first, step
    while length <= curve.last:
        point, inward = place_on(curve, length)
        if not length_of(point[0] - wanted.x, point[1] - wanted.y) <= best[1]:
            break
        onward = length
        if not math.isfinite(point[0] / 2 + point[1] / 2):
            break
        start, limit, is_covered = best[3], curve.radius - SLACK * step, False
        if start < 0 or not distance_from(runs, start, point) < limit:
            is_covered = covers(wanted.trees, point[0], point[1])
            start = blocker(runs, point, limit) if is_covered or curve.is_arc else -1
        if start >= 0:
            best = (best[0], best[1], best[2], start)
            onward = length_past(curve, edge_at(runs.vertices, start), length)
        elif is_covered:
            found = settled(runs, wanted, point, inward, (step, step))
            if not math.isnan(found[0]):
                return better(wanted, found, best)
        elif curve.is_arc:  # All its points that have room are on one side of the boundary.
            break
        else:  # Only past an edge can the line be inside.
            _, time, start, _, _ = first_edge(runs, point + place_on(curve, curve.last)[0])
            if start < 0:
                break
            onward += time * (curve.last - length)
        length, creep = (onward, step) if onward > length + creep else (length + creep, 2 * creep)
    return best


@helper
def covered_near(runs: EdgeRuns, wanted: Wanted, edge: Segment) -> Vector:
    """A covered point by an edge, as near as may be. Where the shape is thinner than the steps
    between floats, that can be as far off as a vertex."""
    step = spacing(max(abs(edge[0]), abs(edge[2]))), spacing(max(abs(edge[1]), abs(edge[3])))
    share, shift = share_along(edge, wanted.x, wanted.y), 2.0**-54
    best = NOTHING
    while math.isnan(best[2][0]):
        for way in (-1.0, 1.0):
            point = point_along(edge, max(share + way * shift, 0.0))
            for side in (-1, 1):
                best = better(
                    wanted, settled(runs, wanted, point, normal_of(edge, side), step), best
                )
        shift *= 2
    return best[2]


@inlined
def may_improve(wanted: Wanted, least: float, most: float, best: Best) -> bool:
    """Whether a curve that is between these distances from the point is worth following."""
    return not (least > best[1] or most < wanted.floor)


@inlined
def try_sides(
    runs: EdgeRuns, wanted: Wanted, edge: Segment, radius: float, step: float, best: Best
) -> Best:
    (ux, uy), length = direction(edge), length_of(edge[2] - edge[0], edge[3] - edge[1])
    dx, dy = wanted.x - edge[0], wanted.y - edge[1]
    along, across = dx * ux + dy * uy, dy * ux - dx * uy
    first, farthest = min(max(along, 0.0), length), max(along, length - along)
    for side in (-1, 1):
        height = across - side * radius
        if may_improve(wanted, length_of(along - first, height), length_of(farthest, height), best):
            forth = side_line(edge, (ux, uy), side, radius, first, length)
            back = side_line(flipped(edge), (-ux, -uy), -side, radius, length - first, length)
            best = follow(runs, wanted, back, step, follow(runs, wanted, forth, step, best))
    return best


@inlined
def try_corner(
    runs: EdgeRuns, wanted: Wanted, start: int, radius: float, step: float, best: Best
) -> Best:
    edge, x, y = edge_at(runs.vertices, start), wanted.x, wanted.y
    before = edge_before(wanted.trees, start)
    middle, chord = (0.0, 0.0), 2.0
    if not (is_point(edge) or is_point(before)):
        middle, chord = outer_turn(direction(before), direction(edge))
    distance = length_of(x - edge[0] - middle[0] * radius, y - edge[1] - middle[1] * radius)
    if may_improve(wanted, distance - chord * radius, distance + chord * radius, best):
        for way in (-1, 1):
            arc = half_circle((edge[0], edge[1]), way, radius, (x, y), middle, chord)
            best = follow(runs, wanted, arc, step, best)
    return best


@helper
def try_edge(runs: EdgeRuns, wanted: Wanted, start: int, _: int, best: Best) -> Best:
    edge = edge_at(runs.vertices, start)
    if box_distance(box_of_edge(edge), wanted.x, wanted.y) > best[0]:
        return best
    if wanted.radius == 0:
        return better(wanted, covered_near(runs, wanted, left_to_right(edge)), best)
    step = spacing(max(abs(edge[0]), abs(edge[1]), abs(edge[2]), abs(edge[3]), wanted.radius))
    radius = max(wanted.radius, 2 * SLACK * step)
    if not is_point(edge):
        best = try_sides(runs, wanted, edge, radius, step, best)
    return try_corner(runs, wanted, start, radius, step, best)


walk_to_room = nearest_first(node_distance, try_edge)


@helper
def clamp(boundary: Boundary, radius: float, x: float, y: float) -> Vector:
    """`NOWHERE` if there is no room, or the point is not finite."""
    runs, trees = boundary.runs, boundary.trees
    if not (math.isfinite(x) and math.isfinite(y) and len(runs.starts)):
        return NOWHERE
    is_covered = covers(trees, x, y)
    if is_covered and (radius == 0 or blocker(runs, (x, y), radius) < 0):
        return x, y
    # Nothing can be nearer than straight in from the nearest edge, and mostly there is room there.
    foot, distance, _, (nx, ny) = nearest_point(boundary, x, y)
    floor = radius - distance if is_covered else radius + distance
    wanted = Wanted(x, y, radius, floor - doubt_at(runs, x, y), trees)
    point = foot[0] - nx * radius, foot[1] - ny * radius
    step = spacing(abs(foot[0]) + radius), spacing(abs(foot[1]) + radius)
    found = settled(runs, wanted, point, (-nx, -ny), step)
    if math.isnan(found[0]):
        return walk_to_room(runs, wanted, NOTHING, ALL_LEAVES)[2]  # type: ignore[arg-type]
    return found


@brief_kernel
def clamp_one(boundary: Boundary, radius: float, x: float, y: float) -> Vector:
    """`clamp`, for Python to call."""
    return clamp(boundary, radius, x, y)


@kernel
def clamp_many(boundary: Boundary, radius: float, x: Column, y: Column, out: OutFloatRows) -> bool:
    """Write each `clamp`. Stops, and returns False, on finding that there is no room."""
    for i in range(len(x)):
        out[i, 0], out[i, 1] = clamp(boundary, radius, x[i], y[i])
        if math.isnan(out[i, 0]) and math.isfinite(x[i]) and math.isfinite(y[i]):
            return False
    return True
