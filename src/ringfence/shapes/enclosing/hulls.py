"""The convex hull, or the concave hull, of each group of points."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ringfence.cells.geometry.features import Features
from ringfence.cells.group_labels import Labels, label_key
from ringfence.coordinates.points import Plane, PointsLike, read_points
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, bounds_of_runs
from ringfence.core.ragged import Rings
from ringfence.plane.hull import measures
from ringfence.plane.hull.carve import carve_hulls, finite_columns, read_erosion
from ringfence.plane.hull.find_corners import corners_of_groups
from ringfence.plane.hull.measures import polygon_areas, polygon_perimeters
from ringfence.shapes.enclosing.by_label import ByLabel, labelled_runs
from ringfence.shapes.enclosing.circle import Circles
from ringfence.shapes.enclosing.concave_hull import ConcaveHull
from ringfence.shapes.enclosing.hull import Hull, Rows, hull_of_corners
from ringfence.shapes.enclosing.rectangle import Rectangles


class Hulls(ByLabel[Hull]):
    """The result of `convex_hulls`: a read-only mapping from label to `Hull`.

    The arrays have one entry a group, in order of first appearance. No hull is empty, and no
    points give no groups. Each array holds the `Hull` attribute with the singular name.

    Examples
    --------
    >>> hulls = convex_hulls([(0, 0), (4, 0), (0, 3), (9, 9)], groups=["fox", "fox", "fox", "owl"])
    >>> list(hulls), hulls.counts, hulls.diameters, len(hulls["owl"])
    (['fox', 'owl'], array([3, 1]), array([5., 0.]), 1)
    """

    @property
    def areas(self) -> FloatArray:
        """0 for a hull of fewer than three corners."""
        return self._measured[0]

    @property
    def perimeters(self) -> FloatArray:
        """The length of each outline. With two corners, it is twice the distance between them."""
        return self._measured[1]

    @property
    def bounds(self) -> FloatArray:
        """(n, 4) rows of min x, min y, max x and max y."""
        return bounds_of_runs(*self._corners)

    @property
    def diameters(self) -> FloatArray:
        """The greatest distance between two points of each group."""
        return measures.diameters(self._corners, self._plane)

    @property
    def widths(self) -> FloatArray:
        """The least gap between two parallel lines that span each group."""
        return measures.widths(self._corners, self._plane)

    def min_rectangles(self, *, threads: int | None = None) -> Rectangles:
        """The `Hull.min_rectangle` of every group, as arrays.

        Parameters
        ----------
        threads
            The most threads to use.

        Returns
        -------
        Rectangles
            A group that is a point or a line has width 0.

        Examples
        --------
        >>> hulls = convex_hulls([(0, 0), (4, 0), (4, 3), (1, 3), (9, 9)], groups=[1, 1, 1, 1, 2])
        >>> hulls.min_rectangles().areas
        array([12.,  0.])
        """
        return Rectangles(measures.rectangles(self._corners, self._plane, threads), self._plane)

    def min_circles(self, *, threads: int | None = None) -> Circles:
        """The `Hull.min_circle` of every group, as arrays.

        Parameters
        ----------
        threads
            The most threads to use.

        Returns
        -------
        Circles
            A group that is one point has radius 0.

        Examples
        --------
        >>> convex_hulls([(0, 0), (8, 6), (9, 9)], groups=[1, 1, 2]).min_circles().radii
        array([5., 0.])
        """
        return Circles(measures.circles(self._corners, threads), self._plane)

    @lazy_property
    def _corners(self) -> Rings:
        rows = self._vertices  # Already checked, so they convert with nothing lost.
        planar = rows[:, :: rows.shape[1] - 1] if self._plane == "xz" else rows[:, :2]
        return Rings(np.ascontiguousarray(planar, np.float64), self._starts)

    @property
    def _as_features(self) -> Features:
        return Features(self._corners.closed().as_zones())

    @lazy_property
    def _measured(self) -> tuple[FloatArray, FloatArray]:
        return measures.areas_and_perimeters(self._corners)

    def __getitem__(self, label: Hashable) -> Hull:
        position = self._positions[label_key(label)]
        run = slice(self._starts[position], self._starts[position + 1])
        corners = self._corners.vertices[run]
        return hull_of_corners(corners, self._indices[run], self._vertices[run], self._plane)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        return _feature_collection(self)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = self._labels, self._counts, self._starts, self._indices, self._vertices
        return type(self), (*arrays, self._plane)


def convex_hulls(
    points: PointsLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | Iterable[Hashable],
    plane: Plane = None,
    threads: int | None = None,
) -> Hulls:
    """The `convex_hull` of each group of points.

    Parameters
    ----------
    points, y, plane, threads
        As for `convex_hull`.
    groups
        One label a point, of any hashable type and in any order.

    Returns
    -------
    Hulls
        Each hull's `indices` are into the whole input. No points give no groups.

    Examples
    --------
    >>> points = [(0, 0), (9, 9), (2, 0), (0, 2), (9, 7)]
    >>> hulls = convex_hulls(points, groups=["fox", "owl", "fox", "fox", "owl"])
    >>> hulls.areas, hulls["owl"].indices
    (array([2., 0.]), array([4, 1]))
    """
    source = read_points(points, y, plane=plane)
    labels, starts, order = labelled_runs(groups, source.size)
    indices, corner_starts = corners_of_groups(
        source, starts, order, clockwise=plane == "xz", threads=threads
    )
    return Hulls(labels, np.diff(starts), corner_starts, indices, source.rows(indices), plane)


class ConcaveHulls(ByLabel[ConcaveHull]):
    """The result of `concave_hulls`: a read-only mapping from label to `ConcaveHull`.

    The arrays have one entry a group, in order of first appearance. No hull is empty, and no
    points give no groups. Each array holds the `ConcaveHull` attribute with the singular name.

    Examples
    --------
    >>> hulls = concave_hulls([(0, 0), (4, 0), (0, 3), (9, 9)], groups=["fox", "fox", "fox", "owl"])
    >>> list(hulls), hulls.counts, hulls.perimeters, len(hulls["owl"])
    (['fox', 'owl'], array([3, 1]), array([12.,  0.]), 1)
    """

    def __init__(
        self,
        arrays: tuple[Labels, IntArray, IntArray, IntArray, Rows],
        outlines: Outlines,
        max_edges: FloatArray,
        plane: Plane,
    ) -> None:
        super().__init__(*arrays, plane)
        self._outlines, self._max_edges = outlines, frozen(max_edges)

    @property
    def max_edges(self) -> FloatArray:
        """The limit on each group's edges. Unless it was given, each group has its own."""
        return self._max_edges

    @property
    def areas(self) -> FloatArray:
        """0 for a hull of fewer than three vertices."""
        return polygon_areas(self._outlines)

    @property
    def perimeters(self) -> FloatArray:
        """The length of each hull's rings. With two vertices, it is twice their distance."""
        return polygon_perimeters(self._outlines)

    @property
    def bounds(self) -> FloatArray:
        """(n, 4) rows of min x, min y, max x and max y."""
        return self._outlines.part_bounds()

    @property
    def _as_features(self) -> Features:
        return Features(self._outlines)

    def __getitem__(self, label: Hashable) -> ConcaveHull:
        position = self._positions[label_key(label)]
        run = slice(self._starts[position], self._starts[position + 1])
        arrays = self._outlines.zone(position), self._indices[run], self._vertices[run]
        return ConcaveHull(*arrays, self._max_edges[position].item(), self._plane)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        return _feature_collection(self)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = self._labels, self._counts, self._starts, self._indices, self._vertices
        return ConcaveHulls, (arrays, self._outlines, self._max_edges, self._plane)


def concave_hulls(
    points: PointsLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | Iterable[Hashable],
    ratio: float | None = None,
    max_edge: float | None = None,
    allow_holes: bool = False,
    plane: Plane = None,
    threads: int | None = None,
) -> ConcaveHulls:
    """The `concave_hull` of each group of points.

    Parameters
    ----------
    points, y, ratio, max_edge, allow_holes, plane
        As for `concave_hull`.
    groups
        One label a point, of any hashable type and in any order.
    threads
        The most threads to use. Each group runs on one.

    Returns
    -------
    ConcaveHulls
        Each hull's `indices` are into the whole input. No points give no groups.

    Examples
    --------
    >>> points = [(9, 9), (0, 0), (8, 0), (4, 1), (4, 6)]
    >>> hulls = concave_hulls(points, groups=["owl", "fox", "fox", "fox", "fox"], max_edge=7.5)
    >>> hulls.areas, hulls["fox"].indices
    (array([ 0., 20.]), array([1, 3, 2, 4]))
    """
    erosion = read_erosion(ratio, max_edge, allow_holes)
    source = read_points(points, y, plane=plane)
    u, v = finite_columns(source)
    labels, starts, order = labelled_runs(groups, source.size)
    order = np.arange(source.size) if order is None else order
    carved, limits = carve_hulls(u, v, order, starts, erosion, threads)
    carved = carved.reversed() if plane == "xz" else carved
    rows, row_starts = carved.indices, carved.ring_starts[carved.part_starts]
    arrays = labels, np.diff(starts), row_starts, rows, source.rows(rows)
    outlines = carved.outlines(u, v, np.arange(len(starts)))
    return ConcaveHulls(arrays, outlines, limits, plane)


def _feature_collection(hulls: Hulls | ConcaveHulls) -> dict[str, object]:
    features = [
        {"type": "Feature", "properties": {"label": label}, "geometry": hull.__geo_interface__}
        for label, hull in hulls.items()
    ]
    return {"type": "FeatureCollection", "features": features}
