"""The convex hull of each group of points."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ringfence.cells.group_labels import label_key, number_labels
from ringfence.coordinates.forms import PointsLike
from ringfence.coordinates.points import Plane, Points, read_points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import bounds_of_runs
from ringfence.core.ragged import Rings, offsets
from ringfence.core.threads import CHUNK, run_interruptibly, run_ranges
from ringfence.kernels.grouping import order_by_group
from ringfence.kernels.hull.small_groups import ROOM, GroupRoom, hull_small_groups, pack_corners
from ringfence.plane.hull import measures
from ringfence.plane.hull.find_corners import corner_indices
from ringfence.shapes.enclosing.by_label import ByLabel, Labels
from ringfence.shapes.enclosing.circle import Circles
from ringfence.shapes.enclosing.hull import Hull, hull_of_corners
from ringfence.shapes.enclosing.rectangle import Rectangles


class Hulls(ByLabel[Hull]):
    """The result of `convex_hulls`: a read-only mapping from label to `Hull`.

    The arrays have one entry a group, in order of first appearance. No hull is empty, and no
    points give no groups. Each measure is what `Hull` has under the singular name.

    Examples
    --------
    >>> hulls = convex_hulls([(0, 0), (4, 0), (0, 3), (9, 9)], groups=["fox", "fox", "fox", "owl"])
    >>> list(hulls), hulls.counts, hulls.diameters, len(hulls["owl"])
    (['fox', 'owl'], array([3, 1]), array([5., 0.]), 1)
    """

    # Each of these is found when it is first needed.
    _rings: Rings | None = None
    _measures: tuple[FloatArray, FloatArray] | None = None

    @property
    def areas(self) -> FloatArray:
        """0 for a hull of fewer than three corners."""
        return self._measured()[0]

    @property
    def perimeters(self) -> FloatArray:
        """The way round each hull. For two corners that is there and back."""
        return self._measured()[1]

    @property
    def bounds(self) -> FloatArray:
        """(n, 4) rows of least x, least y, greatest x and greatest y."""
        return bounds_of_runs(*self._corners())

    @property
    def diameters(self) -> FloatArray:
        """The greatest distance between two points of each group."""
        return measures.diameters(self._corners(), self._plane)

    @property
    def widths(self) -> FloatArray:
        """The least gap between two parallel lines that hold each group."""
        return measures.widths(self._corners(), self._plane)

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
        return measures.rectangles(self._corners(), self._plane, threads)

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
        return measures.circles(self._corners(), self._plane, threads)

    def _corners(self) -> Rings:
        if self._rings is None:
            rows = self._vertices  # Already checked, so they convert with nothing lost.
            planar = rows[:, :: rows.shape[1] - 1] if self._plane == "xz" else rows[:, :2]
            self._rings = Rings(np.ascontiguousarray(planar, np.float64), self._starts)
        return self._rings

    def _measured(self) -> tuple[FloatArray, FloatArray]:
        if self._measures is None:
            self._measures = measures.areas_and_perimeters(self._corners())
        return self._measures

    def __getitem__(self, label: Hashable) -> Hull:
        position = self._positions()[label_key(label)]
        run = slice(self._starts[position], self._starts[position + 1])
        corners = self._corners().vertices[run]
        return hull_of_corners(corners, self._indices[run], self._vertices[run], self._plane)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = self._labels, self._counts, self._starts, self._indices, self._vertices
        return Hulls, (*arrays, self._plane)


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
    return _hulls(source, *labelled_runs(groups, source.size), plane, threads)


def labelled_runs(
    groups: ArrayLike | Iterable[Hashable], size: int
) -> tuple[Labels, IntArray, IntArray]:
    """The distinct labels of `size` points, and their `runs_of`."""

    def gather() -> tuple[Labels, IntArray, IntArray]:
        labels, numbers = number_labels(groups, size)
        return labels, *runs_of(numbers, len(labels))

    return run_interruptibly(gather, size=size)


def runs_of(groups: IntArray, count: int) -> tuple[IntArray, IntArray]:
    """Sort rows by their groups' numbers: where each group starts, and the rows in that order."""
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(groups), np.int64)
    order_by_group(np.ascontiguousarray(groups, np.int64), starts, order)
    return starts[:-1], order


def hulls_of_runs(runs: Rings) -> Hulls:
    """The hull of each run of points, on this thread. No run may be empty."""
    labels, order = np.arange(len(runs.starts) - 1), np.arange(len(runs.vertices))
    return _hulls(read_points(runs.vertices), labels, runs.starts, order, None, 1)


def _hulls(
    source: Points,
    labels: Labels,
    starts: IntArray,
    order: IntArray,
    plane: Plane,
    threads: int | None,
) -> Hulls:
    corner_counts = _find_corners(source, starts, order, plane == "xz", threads)
    packed_starts = offsets(corner_counts)
    indices = np.empty(packed_starts[-1], np.int64)
    pack_corners(order, starts, packed_starts, indices)
    return Hulls(labels, np.diff(starts), packed_starts, indices, source.rows(indices), plane)


def _find_corners(
    points: Points, starts: IntArray, order: IntArray, clockwise: bool, threads: int | None
) -> IntArray:
    """Move each group's corners to the front of its run of `order`, and return their numbers."""
    x, y = points.columns(0, points.size)
    counts = np.empty(len(starts) - 1, np.int64)

    def work(start: int, stop: int) -> None:
        first, last = np.searchsorted(starts[:-1], (start, stop))
        shapes = ((4, np.float64), (3, np.int64), (2, np.float32))
        room = GroupRoom._make(tuple(np.empty((rows, ROOM), dtype)) for rows, dtype in shapes)
        these = counts[first:last]
        hull_small_groups(x, y, starts[first : last + 1], clockwise, room, order, these)
        for group in first + np.flatnonzero(these == 0):
            rows = order[starts[group] : starts[group + 1]]
            members = Points([x[rows], y[rows]], None, points.what)
            points.require_finite(*members.columns(0, members.size))
            corners = corner_indices(members, clockwise=clockwise, threads=1)
            counts[group], rows[: len(corners)] = len(corners), rows[corners]

    run_ranges(work, points.size, chunk=CHUNK, threads=threads)
    return counts
