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

# Radians: far more than rounding moves the end of an arc.
ANGLE_ERROR = 2.0**-42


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


@inlined
def outer_turn(before: Vector, after: Vector) -> tuple[Vector, float]:
    """The arc outside a corner, where the corner is nearer than its two edges, which run in these
    directions: the unit vector to the arc's middle, and the chord from there to each end."""
    side = 1.0 if before[0] * after[1] < before[1] * after[0] else -1.0
    # Both point to the middle. The first is short at a slight bend, and the second at a spike.
    back = before[0] - after[0], before[1] - after[1]
    aside = -side * (before[1] + after[1]), side * (before[0] + after[0])
    x, y = back[0] + aside[0], back[1] + aside[1]
    size = length_of(x, y)
    middle = x / size, y / size
    return middle, length_of(middle[0] + side * after[1], middle[1] - side * after[0])


@helper
def half_circle(
    vertex: Vector, turn: int, radius: float, point: Vector, middle: Vector, chord: float
) -> Curve:
    """Round a vertex, from the side that faces a point towards the far side, but only within
    `chord` of `middle` on the unit circle. A chord of 2 leaves it whole."""
    ux, uy = direction(vertex + point)
    nx, ny = -turn * uy, turn * ux
    first, last = 0.0, math.pi
    if chord < 2:
        half = 2 * math.asin(chord / 2) + ANGLE_ERROR
        angle = math.atan2(middle[0] * nx + middle[1] * ny, middle[0] * ux + middle[1] * uy)
        angle += math.tau * (angle < -math.pi / 2)
        first, last = max(angle - half, first), min(angle + half, last)
    return Curve(vertex, (ux, uy), (nx, ny), radius, first * radius, last * radius, True)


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
