"""Outlines that follow a set of points: the concave hull and the alpha shape."""

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import Plane, PointsLike, read_points
from ringfence.core.arrays import IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, outlines_of_parts
from ringfence.core.ragged import Rings
from ringfence.plane.hull.carve import (
    carve_alpha,
    carve_hulls,
    finite_columns,
    read_erosion,
    read_length,
)
from ringfence.shapes.enclosing.hull import Rows, hull_of_corners
from ringfence.shapes.polygon import Polygon, polygon_of


class ConcaveHull(Polygon):
    """The result of `concave_hull`: a `Polygon` whose vertices are some of the points.

    The shell starts at the lowest y, then the lowest x, and runs counter-clockwise. On the xz
    plane it faces +y. Holes run the other way. No points, one point and collinear points give the
    0, 1 and 2 vertices of `convex_hull`, and `len` tells how many there are.

    Examples
    --------
    >>> hull = concave_hull([(0, 0), (8, 0), (4, 1), (4, 6)], max_edge=7.5)
    >>> len(hull), hull.area, hull.indices, hull.covers(4, 0.5)
    (4, 20.0, array([0, 2, 1, 3]), False)
    """

    def __init__(
        self, outlines: Outlines, indices: IntArray, given: Rows, max_edge: float, plane: Plane
    ) -> None:
        self._indices, self._given, self._max_edge = frozen(indices), frozen(given), max_edge
        self._set(outlines, plane)

    @property
    def indices(self) -> IntArray:
        """The positions in the input of the shell's vertices, and then of each hole's, with no
        closing point. Of equal points, the first is used."""
        return self._indices

    @property
    def vertices(self) -> Rows:  # type: ignore[override]
        """The input's own rows at `indices`, with their type and all their components."""
        return self._given

    @property
    def max_edge(self) -> float:
        """The length above which outer edges were removed: as given, or as it was worked out.

        A longer edge stays where the polygon would otherwise split or lose a point. If there was
        no triangle to work it out from, it is 0.
        """
        return self._max_edge

    @lazy_property
    def _simple_rings(self) -> Rings:
        vertices, starts = rings = Rings.of(self._outlines)
        return (
            Rings(vertices[::-1].copy(), starts[-1] - starts[::-1])
            if self._plane == "xz"
            else rings
        )

    def __len__(self) -> int:
        return len(self._indices)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        if len(self) > 2:
            return super().__geo_interface__
        corners = self._outlines.vertices[: len(self)]
        return hull_of_corners(corners, self._indices, self._given, self._plane).__geo_interface__

    def __repr__(self) -> str:
        holes = len(self._outlines.ring_starts) - 2
        facts = [f"vertices={len(self)}", *[f"holes={holes}"] * (holes > 0), f"area={self.area:g}"]
        facts += [f"max_edge={self._max_edge:g}", *[f"plane={self._plane!r}"] * bool(self._plane)]
        return f"<ConcaveHull: {', '.join(facts)}>"

    def __reduce__(self) -> tuple[object, ...]:
        arrays = self._outlines, self._indices, self._given
        return ConcaveHull, (*arrays, self._max_edge, self._plane)


def concave_hull(
    points: PointsLike,
    y: ArrayLike | None = None,
    *,
    ratio: float | None = None,
    max_edge: float | None = None,
    allow_holes: bool = False,
    plane: Plane = None,
) -> ConcaveHull:
    """One valid polygon that covers every point, and follows them into bays.

    It is the Delaunay triangulation without its long outer edges, longest first. The points'
    order makes no difference. With neither `ratio` nor `max_edge`, the limit is chosen from the
    points' spacing, and the result's `max_edge` tells it.

    Parameters
    ----------
    points, y
        `x, y` or an (n, 2) array. All must be finite.
    ratio
        Sets the limit between the triangulation's shortest edge, at 0, and its longest, at 1,
        as in shapely and PostGIS. 1 gives the convex hull.
    max_edge
        The limit as a length. Longer outer edges are removed.
    allow_holes
        Whether long edges are also removed from within.
    plane
        "xy" or "xz", if points have three components.

    Returns
    -------
    ConcaveHull
        No points, one distinct point and collinear points give 0, 1 and 2 vertices.

    Examples
    --------
    >>> letter_l = [(x, y) for x in range(10) for y in range(10) if x < 3 or y < 3]
    >>> concave_hull(letter_l, max_edge=1.5).area, concave_hull(letter_l, ratio=1).area
    (32.5, 56.5)
    >>> concave_hull(letter_l)
    <ConcaveHull: vertices=34, area=33, max_edge=2.66421>
    """
    erosion = read_erosion(ratio, max_edge, allow_holes)
    source = read_points(points, y, plane=plane)
    u, v = finite_columns(source)
    if not source.size:
        none, nothing = np.empty(0, np.int64), outlines_of_parts([[np.empty((0, 2))]])
        return ConcaveHull(nothing, none, source.rows(none), float(max_edge or 0), plane)
    carved, limits = carve_hulls(u, v, np.arange(len(u)), np.array([0, len(u)]), erosion, 1)
    carved = carved.reversed() if plane == "xz" else carved
    rows = carved.indices
    outlines = carved.outlines(u, v, np.arange(2))
    return ConcaveHull(outlines, rows, source.rows(rows), limits.item(), plane)


def alpha_shape(
    points: PointsLike, y: ArrayLike | None = None, *, radius: float, plane: Plane = None
) -> Polygon:
    """The union of the Delaunay triangles whose circumradius is at most `radius`.

    Unlike a concave hull, it may have many parts and holes, and leaves out stray points. It is a
    valid polygon or multipolygon, and the points' order makes no difference.

    Parameters
    ----------
    points, y, plane
        As for `concave_hull`.
    radius
        A length, compared exactly. Libraries that take `alpha` often mean `1 / radius`.

    Returns
    -------
    Polygon
        Empty if no triangle is small enough, or if the points are collinear or fewer than three.

    Examples
    --------
    >>> islands = [(0, 0), (1, 0), (0, 1), (8, 0), (9, 0), (9, 1), (5, 20)]
    >>> alpha_shape(islands, radius=1)
    <Polygon: edges=6, parts=2, bounds=(0.0, 0.0, 9.0, 1.0)>
    """
    limit = read_length(radius, "radius")
    u, v = finite_columns(read_points(points, y, plane=plane))
    carved = carve_alpha(u, v, limit)
    carved = carved.reversed() if plane == "xz" else carved
    parts = np.array([0, len(carved.part_starts) - 1])
    outlines = carved.outlines(u, v, parts)
    return polygon_of(outlines, plane)
