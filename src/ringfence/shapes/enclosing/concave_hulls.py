"""The concave hull of each group of points."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ringfence.cells.group_labels import label_key
from ringfence.coordinates.forms import PointsLike
from ringfence.coordinates.points import Plane, read_points
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.outlines import Outlines
from ringfence.plane.hull.carve import carve_hulls, finite_columns, read_erosion
from ringfence.shapes.enclosing.by_label import ByLabel, Labels
from ringfence.shapes.enclosing.concave_hull import ConcaveHull, polygon_areas, polygon_perimeters
from ringfence.shapes.enclosing.hull import Rows
from ringfence.shapes.enclosing.hulls import labelled_runs


class ConcaveHulls(ByLabel[ConcaveHull]):
    """The result of `concave_hulls`: a read-only mapping from label to `ConcaveHull`.

    The arrays have one entry a group, in order of first appearance. No hull is empty, and no
    points give no groups. Each measure is what `ConcaveHull` has under the singular name.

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
        """The length of each hull's rings. For two vertices that is there and back."""
        return polygon_perimeters(self._outlines)

    @property
    def bounds(self) -> FloatArray:
        """(n, 4) rows of least x, least y, greatest x and greatest y."""
        return self._outlines.part_bounds()

    def __getitem__(self, label: Hashable) -> ConcaveHull:
        position = self._positions()[label_key(label)]
        run = slice(self._starts[position], self._starts[position + 1])
        arrays = self._outlines.zone(position), self._indices[run], self._vertices[run]
        return ConcaveHull(*arrays, self._max_edges[position].item(), self._plane)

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
    carved, limits = carve_hulls(u, v, order, starts, erosion, threads)
    carved = carved.reversed() if plane == "xz" else carved
    rows, row_starts = carved.indices, carved.ring_starts[carved.part_starts]
    arrays = labels, np.diff(starts), row_starts, rows, source.rows(rows)
    outlines = carved.outlines(u, v, np.arange(len(starts)))
    return ConcaveHulls(arrays, outlines, limits, plane)
