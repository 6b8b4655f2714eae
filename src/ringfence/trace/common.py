"""What the three algorithms share: reading their input, and the turn of three points."""

import math
from collections.abc import Sequence

from ringfence.coordinates.points import (
    GeometryLike,
    Number,
    Plane,
    PointsLike,
    check_plane,
    read_points,
)
from ringfence.errors import InputError
from ringfence.kernels.exact.orientation import orient_one
from ringfence.shapes.polygon import Polygon, polygon_of
from ringfence.shapes.zone_inputs import read_outlines

Point = Sequence[float]


def turn(a: Point, b: Point, c: Point, plane: Plane = None) -> int:
    """`orientation`: +1 if a, b, c turn the way that a hull winds, -1 if not, 0 if collinear."""
    sign = orient_one(a[0], a[1], b[0], b[1], c[0], c[1])
    return -sign if plane == "xz" else sign


def on_edge(a: Point, b: Point, point: Point) -> bool:
    return (
        min(a[1], b[1]) <= point[1] <= max(a[1], b[1])
        and min(a[0], b[0]) <= point[0] <= max(a[0], b[0])
        and turn(a, b, point) == 0
    )


def read_polygon(polygon: GeometryLike | PointsLike, plane: Plane) -> Polygon:
    """A `Polygon` as it is, or one made from a geometry or a ring of points."""
    if isinstance(polygon, Polygon):
        return polygon
    plane = check_plane(plane) or getattr(polygon, "plane", None)  # A hull has its own.
    return polygon_of(read_outlines(polygon, plane), plane)


def read_point(point: PointsLike, y: Number | None, plane: Plane) -> Point | None:
    """One point as a pair, or None if it is NaN, infinite or null."""
    source = read_points(point, y, plane=plane)
    if source.size != 1:
        raise InputError(f"a trace follows one point, not {source.size}: use locate() for many")
    pair = [column.item() for column in source.columns(0, 1)]
    return pair if all(map(math.isfinite, pair)) else None
