"""The curves that keep a radius from an edge: a line on each side, and a circle round its start.

A place on one is its length from the curve's origin. All of this is rounded. It only proposes
points, which `clamp` then tests exactly.
"""

import math
from typing import NamedTuple

from ringfence.kernels.boundary.edges import Vector, direction
from ringfence.kernels.distance.nearest_edge import length_of
from ringfence.kernels.distance.within_distance import span_within
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined


class Curve(NamedTuple):
    """A line runs `along`, at `radius` to the side that is `across`. An arc goes round `origin`
    from `along` towards `across`. Either runs from `first` to `last`, ever farther from the point
    that is being clamped."""

    origin: Vector
    along: Vector
    across: Vector
    radius: float
    first: float
    last: float
    is_arc: bool


@inlined
def side_line(
    edge: Segment, along: Vector, side: int, radius: float, first: float, last: float
) -> Curve:
    across = (-side * along[1], side * along[0])
    return Curve((edge[0], edge[1]), along, across, radius, first, last, False)


@helper
def half_circle(vertex: Vector, turn: int, radius: float, x: float, y: float) -> Curve:
    """Round a vertex, from the side that faces a point to the far side."""
    ux, uy = direction((vertex[0], vertex[1], x, y))
    return Curve(vertex, (ux, uy), (-turn * uy, turn * ux), radius, 0.0, math.pi * radius, True)


@inlined
def corner_range(before: Vector, after: Vector, radius: float, dx: float, dy: float) -> Vector:
    """Bounds on the distance from a point, at `dx, dy` from a corner, to the arc round the corner.

    The arc is outside the turn, where the corner is nearer than its two edges. It is within the
    length of `bend`, as a share of the radius, of where either of their side lines ends.
    """
    side = 1.0 if before[0] * after[1] < before[1] * after[0] else -1.0
    bend = length_of(after[0] - before[0], after[1] - before[1])
    distance = length_of(dx + side * after[1] * radius, dy - side * after[0] * radius)
    return distance - bend * radius, distance + bend * radius


@helper
def place_on(curve: Curve, length: float) -> tuple[Vector, Vector]:
    """A point of a curve, and the direction there away from its edge."""
    (x, y), (ux, uy), (nx, ny) = curve.origin, curve.along, curve.across
    if curve.is_arc:
        cosine, sine = math.cos(length / curve.radius), math.sin(length / curve.radius)
        nx, ny = ux * cosine + nx * sine, uy * cosine + ny * sine
    else:
        x, y = x + ux * length, y + uy * length
    return (x + nx * curve.radius, y + ny * curve.radius), (nx, ny)


@inlined
def in_frame(curve: Curve, x: float, y: float) -> Vector:
    dx, dy = x - curve.origin[0], y - curve.origin[1]
    return dx * curve.along[0] + dy * curve.along[1], dx * curve.across[0] + dy * curve.across[1]


@helper
def turn_past(edge: Segment, radius: float, angle: float) -> float:
    """The next angle at which a circle round the origin leaves one of the two disks or the strip
    that make up the points within `radius` of an edge."""
    ux, uy = direction(edge)
    near = (edge[0], edge[1]) if edge[2] != 0 or edge[3] != 0 else (0.0, 0.0)
    height, least = near[0] * uy - near[1] * ux, math.inf
    for x, y, side in ((edge[0], edge[1], 1.0), (edge[2], edge[3], -1.0)):
        apart = length_of(x, y)
        if 0 < apart <= 2 * radius:
            leaves = math.atan2(y, x) + math.acos(apart / (2 * radius))
            least = min(least, (leaves - angle) % math.tau or math.inf)
        if 0 <= side * height <= 2 * radius:
            leaves = math.atan2(side * ux, -side * uy) - math.acos(1 - side * height / radius)
            least = min(least, (leaves - angle) % math.tau or math.inf)
    return angle + least


@helper
def length_past(curve: Curve, edge: Segment, length: float) -> float:
    """How far a curve that is too near an edge at `length` surely stays so."""
    local = in_frame(curve, edge[0], edge[1]) + in_frame(curve, edge[2], edge[3])
    if curve.is_arc:
        return turn_past(local, curve.radius, length / curve.radius) * curve.radius
    return span_within(local, (0.0, curve.radius, 1.0, curve.radius), curve.radius)[1]
