"""Ray casting: a point is inside if a ray from it crosses the outline an odd number of times.

The ray goes towards +x. An edge counts only if one end is above the ray and the other is not, so a
ray through a vertex or along an edge needs no special case. A point on an edge is on the boundary.
See Shimrat, "Algorithm 112: position of point relative to polygon" (1962).
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import count, pairwise
from typing import NamedTuple

from ringfence.coordinates.points import GeometryLike, Number, Plane, PointsLike
from ringfence.core.answers import Location
from ringfence.trace.common import Point, on_edge, read_point, read_polygon, turn
from ringfence.trace.record import PointTest


class Crossing(NamedTuple):
    """Where the ray meets an edge. `edge` is a row of `Polygon.edges`, and `part` its part.

    Examples
    --------
    >>> ray_cast([(0, 0), (4, 0), (0, 4)], (1, 1)).crossings
    (Crossing(edge=1, x=3.0, y=1.0, part=0),)
    """

    edge: int
    x: float
    y: float
    part: int


@dataclass(frozen=True)
class RayCast(PointTest):
    """The record of `ray_cast`.

    `crossings` come in the order that the ray meets them, and the point is on the `touched` edges.

    Examples
    --------
    >>> ray_cast([(0, 0), (4, 0), (0, 4)], (2, 2))
    RayCast(location=<Location.BOUNDARY: 0>, crossings=(), touched=(1,))
    """

    crossings: tuple[Crossing, ...] = ()
    touched: tuple[int, ...] = ()


def ray_cast(
    polygon: GeometryLike | PointsLike,
    point: PointsLike,
    y: Number | None = None,
    *,
    plane: Plane = None,
) -> RayCast:
    """Locate one point by a ray towards +x. Each part of a multipolygon has its own count.

    A point that is NaN, infinite or null is outside, with no crossings.

    Examples
    --------
    The ray from a diamond's centre passes through a vertex, and counts it once.

    >>> cast = ray_cast([(0, -2), (2, 0), (0, 2), (-2, 0)], (0, 0))
    >>> cast.location, cast.crossings
    (<Location.INSIDE: 1>, (Crossing(edge=1, x=2.0, y=0.0, part=0),))
    """
    polygon = read_polygon(polygon, plane)
    plane = plane or polygon.plane
    start = read_point(point, y, plane)
    record = partial(RayCast, polygon=polygon, point=start, plane=plane)
    if start is None:
        return record(Location.OUTSIDE)

    location, crossings, touched = Location.OUTSIDE, [], []
    edge_numbers = count()
    for part, rings in enumerate(polygon.parts):
        inside = on_boundary = False
        for a, b in (edge for ring in rings for edge in pairwise(ring.tolist())):
            edge = next(edge_numbers)
            if on_edge(a, b, start):
                on_boundary = True
                touched.append(edge)
            elif crosses(a, b, start):
                inside = not inside
                crossings.append(Crossing(edge, x_at(a, b, start[1]), start[1], part))
        if on_boundary:
            location = max(location, Location.BOUNDARY)
        elif inside:
            location = Location.INSIDE
    crossings.sort(key=lambda crossing: crossing.x)
    return record(location, tuple(crossings), tuple(touched))


def crosses(a: Point, b: Point, start: Point) -> bool:
    """Whether the ray from `start` crosses the edge.

    An edge owns its lower end and not its upper. So a ray through a vertex meets a passing chain
    once, a peak or a valley never or twice, and a level edge never.
    """
    if (a[1] > start[1]) == (b[1] > start[1]):
        return False
    lower, upper = (a, b) if a[1] < b[1] else (b, a)
    return turn(lower, upper, start) > 0


def x_at(a: Point, b: Point, y: float) -> float:
    """Where the edge is at height `y`. This is only shown: `crosses` needs no division."""
    ax, ay, bx, by = map(Fraction, (*a, *b))
    return float(ax + (bx - ax) * (Fraction(y) - ay) / (by - ay))
