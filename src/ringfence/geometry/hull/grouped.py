"""The convex hull of each group of points."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.geometry.core.arrays import FloatArray, IntArray, frozen
from ringfence.geometry.core.outlines import bounds_of_runs
from ringfence.geometry.core.ragged import offsets
from ringfence.geometry.hull.convex import Hull, measure
from ringfence.geometry.hull.find_corners import corner_indices
from ringfence.geometry.inputs.group_labels import label_key, number_labels
from ringfence.geometry.inputs.points import Plane, Points, read_points, read_vertices
from ringfence.geometry.runtime.threads import CHUNK, run_interruptibly, run_ranges
from ringfence.kernels.grouping import order_by_group
from ringfence.kernels.hull.small_groups import ROOM, GroupRoom, hull_small_groups, pack_corners


class Hulls(Mapping[Any, Hull]):
    """The result of `convex_hulls`: a read-only mapping from label to `Hull`.

    The arrays have one entry a group, in order of first appearance.
    """

    def __init__(
        self,
        labels: NDArray[Any],
        counts: IntArray,
        starts: IntArray,
        indices: IntArray,
        vertices: NDArray[Any],
        plane: Plane,
    ) -> None:
        self._labels, self._counts, self._starts = frozen(labels), frozen(counts), frozen(starts)
        self._indices, self._vertices, self._plane = frozen(indices), frozen(vertices), plane

    @property
    def labels(self) -> NDArray[Any]:
        return self._labels

    @property
    def counts(self) -> IntArray:
        """How many points each group has."""
        return self._counts

    @property
    def indices(self) -> IntArray:
        """The corners of all the hulls, one after another, as positions in the input."""
        return self._indices

    @property
    def vertices(self) -> NDArray[Any]:
        """The input's own rows at `indices`."""
        return self._vertices

    @property
    def starts(self) -> IntArray:
        """Where each hull starts in `indices`, and then where the last one ends."""
        return self._starts

    @property
    def areas(self) -> FloatArray:
        return self._measures[0]

    @property
    def perimeters(self) -> FloatArray:
        return self._measures[1]

    @property
    def bounds(self) -> FloatArray:
        """(n, 4) rows of least x, least y, greatest x and greatest y."""
        return bounds_of_runs(self._corners, self._starts)

    @property
    def diameters(self) -> FloatArray:
        return np.array([hull.diameter for hull in self.values()], np.float64)

    @property
    def widths(self) -> FloatArray:
        return np.array([hull.width for hull in self.values()], np.float64)

    @cached_property
    def _corners(self) -> FloatArray:
        return read_vertices(self._vertices, plane=self._plane)

    @cached_property
    def _measures(self) -> tuple[FloatArray, FloatArray]:
        return measure(self._corners, self._starts)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        labels = self._labels if self._labels.dtype.kind in "Mm" else self._labels.tolist()
        return {label_key(label): position for position, label in enumerate(labels)}

    def __getitem__(self, label: Any) -> Hull:
        position = self._positions[label_key(label)]
        run = slice(self._starts[position], self._starts[position + 1])
        return Hull(self._indices[run], self._vertices[run], self._plane)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._labels)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        features = [
            {"type": "Feature", "properties": {"label": label}, "geometry": hull.__geo_interface__}
            for label, hull in self.items()
        ]
        return {"type": "FeatureCollection", "features": features}

    def __repr__(self) -> str:
        return f"<Hulls: {len(self):,} groups of {self._counts.sum():,} points in all>"

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = self._labels, self._counts, self._starts, self._indices, self._vertices
        return Hulls, (*arrays, self._plane)


def convex_hulls(
    points: Any, y: Any = None, *, groups: Any, plane: Plane = None, threads: int | None = None
) -> Hulls:
    """The `convex_hull` of each group of points.

    `groups` has one label a point, of any hashable type and in any order. Each hull's `indices`
    are into the whole input.

    Examples
    --------
    >>> points = [(0, 0), (9, 9), (2, 0), (0, 2), (9, 7)]
    >>> hulls = convex_hulls(points, groups=["fox", "owl", "fox", "fox", "owl"])
    >>> hulls.areas, hulls["owl"].indices
    (array([2., 0.]), array([4, 1]))
    """
    source = read_points(points, y, plane=plane)

    def gather() -> tuple[NDArray[Any], IntArray, IntArray]:
        labels, numbers = number_labels(groups, source.size)
        starts, order = np.zeros(len(labels) + 2, np.int64), np.empty(source.size, np.int64)
        order_by_group(numbers, starts, order)
        return labels, starts[:-1], order

    labels, starts, order = run_interruptibly(gather, size=source.size)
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
        room = GroupRoom(*(np.empty((rows, ROOM), dtype) for rows, dtype in shapes))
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
