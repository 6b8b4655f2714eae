"""The CCW test: a point is inside a convex polygon if it is on the same side of every edge.

Each side is the sign of the exact orientation predicate, so the polygon may wind either way. A
point on an edge is on the boundary. The test is wrong for a polygon that is not convex.
See O'Rourke, *Computational Geometry in C*, 2nd edition (1998), chapters 1 and 7.
"""

from dataclasses import dataclass
from functools import partial

from ringfence.coordinates.points import GeometryLike, Number, Plane, PointsLike
from ringfence.core.answers import Location
from ringfence.errors import InputError
from ringfence.trace.common import on_edge, read_point, read_polygon, turn
from ringfence.trace.record import PointTest


@dataclass(frozen=True)
class CcwTest(PointTest):
    """`signs` has `orientation(start, end, point)` for each row of `Polygon.edges`.

    It is empty for a point that is NaN, infinite or null.

    Examples
    --------
    >>> ccw_test([(0, 0), (4, 0), (0, 4)], (2, 2)).signs
    (1, 0, 1)
    """

    signs: tuple[int, ...] = ()


def ccw_test(
    polygon: GeometryLike | PointsLike,
    point: PointsLike,
    y: Number | None = None,
    *,
    plane: Plane = None,
    check: bool = True,
) -> CcwTest:
    """Locate one point in a convex polygon of either winding.

    Any other polygon, or one with no area, raises a `ValueError`. With `check=False` it gets the
    test's own answer instead, which can be wrong.

    Examples
    --------
    >>> triangle = [(0, 0), (4, 0), (0, 4)]
    >>> ccw_test(triangle, (1, 1))
    CcwTest(location=<Location.INSIDE: 1>, signs=(1, 1, 1))
    >>> ccw_test(triangle, (3, 3))
    CcwTest(location=<Location.OUTSIDE: -1>, signs=(1, -1, 1))
    """
    polygon = read_polygon(polygon, plane)
    plane = plane or polygon.plane
    if check and not polygon.is_convex:
        raise InputError(
            "the CCW test needs a convex polygon: use ray_cast, or check=False to see it go wrong"
        )
    probe = read_point(point, y, plane)
    record = partial(CcwTest, polygon=polygon, point=probe, plane=plane)
    if probe is None:
        return record(Location.OUTSIDE)

    edges = [(edge[:2], edge[2:]) for edge in polygon.edges.tolist()]
    signs = tuple(turn(a, b, probe, plane) for a, b in edges)
    if 1 in signs and -1 in signs:
        return record(Location.OUTSIDE, signs)
    # A zero alone does not prove it: a repeated vertex gives one for every point.
    if any(on_edge(a, b, probe) for a, b in edges):
        return record(Location.BOUNDARY, signs)
    return record(Location.INSIDE if any(signs) else Location.OUTSIDE, signs)
