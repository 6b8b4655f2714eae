"""The convex hull of each group of points in space."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ringfence.cells.group_labels import Labels, label_key
from ringfence.coordinates.points import PointsLike
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.ragged import offsets
from ringfence.shapes.enclosing.by_label import ByLabel, labelled_runs
from ringfence.shapes.enclosing.hull import Rows
from ringfence.shapes.solids.hull import Hull3D
from ringfence.space.hulls import Faces, face_counts, hulls_of_groups, measures_of
from ringfence.space.points import read_points_3d


class Hulls3D(ByLabel[Hull3D]):
    """The result of `convex_hulls_3d`: a read-only mapping from label to `Hull3D`.

    The arrays have one entry a group, in order of first appearance. No hull is empty, and no
    points give no groups. Each array holds the `Hull3D` attribute with the singular name.

    Examples
    --------
    >>> points = [(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6), (9, 9, 9)]
    >>> hulls = convex_hulls_3d(points, groups=["oak", "oak", "oak", "oak", "ash"])
    >>> list(hulls), hulls.counts, hulls.volumes, len(hulls["ash"])
    (['oak', 'ash'], array([4, 1]), array([36.,  0.]), 1)
    """

    def __init__(
        self, arrays: tuple[Labels, IntArray, IntArray, IntArray, Rows], faces: Faces
    ) -> None:
        super().__init__(*arrays, None)
        self._faces = faces

    @property
    def volumes(self) -> FloatArray:
        """0 for a group whose points lie in one plane."""
        return self._measured[:, 0]

    @property
    def areas(self) -> FloatArray:
        """The area of each hull's faces, so a flat hull counts both its sides."""
        return self._measured[:, 1]

    @property
    def centroids(self) -> FloatArray:
        """(n, 3) rows: each hull's centre of mass."""
        return self._measured[:, 2:]

    @property
    def bounds(self) -> FloatArray:
        """(n, 6) rows of the least x, y and z, and then the greatest."""
        corners, starts = self._vertices.astype(np.float64), self._starts[:-1]
        return np.hstack([end.reduceat(corners, starts) for end in (np.minimum, np.maximum)])

    @lazy_property
    def _measured(self) -> FloatArray:
        return measures_of(self._vertices, self._starts, self._faces)

    @lazy_property
    def _face_starts(self) -> IntArray:
        return 3 * offsets(face_counts(np.diff(self._starts)))

    def __getitem__(self, label: Hashable) -> Hull3D:
        position = self._positions[label_key(label)]
        run = slice(self._starts[position], self._starts[position + 1])
        faces = self._faces[self._face_starts[position] : self._face_starts[position + 1]]
        return Hull3D(self._indices[run], self._vertices[run], faces)

    def __reduce__(self) -> tuple[object, ...]:
        arrays = self._labels, self._counts, self._starts, self._indices, self._vertices
        return Hulls3D, (arrays, self._faces)


def convex_hulls_3d(
    points: PointsLike,
    y: ArrayLike | None = None,
    z: ArrayLike | None = None,
    *,
    groups: ArrayLike | Iterable[Hashable],
    threads: int | None = None,
) -> Hulls3D:
    """The `convex_hull_3d` of each group of points.

    Parameters
    ----------
    points, y, z, threads
        As for `convex_hull_3d`.
    groups
        One label a point, of any hashable type and in any order.

    Returns
    -------
    Hulls3D
        Each hull's `indices` and `faces` are into the whole input. No points give no groups.

    Examples
    --------
    >>> points = [(9, 9, 9), (0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6), (9, 9, 7)]
    >>> hulls = convex_hulls_3d(points, groups=[2, 1, 1, 1, 1, 2])
    >>> hulls.volumes, hulls[2].indices
    (array([ 0., 36.]), array([5, 0]))
    """
    source = read_points_3d(points, y, z)
    labels, starts, order = labelled_runs(groups, source.size)
    order = np.arange(source.size) if order is None else order
    found = hulls_of_groups(source.all_columns(0, source.size), order, starts, threads)
    corners = offsets(found.counts), found.indices, source.rows(found.indices)
    return Hulls3D((labels, np.diff(starts), *corners), found.faces)
