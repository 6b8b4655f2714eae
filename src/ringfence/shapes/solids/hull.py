"""The convex hull of points in space."""

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import PointsLike
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.errors import InputError
from ringfence.kernels.exact.triple_product import Vector
from ringfence.kernels.space.hulls import SMALL_HULL, small_hull
from ringfence.shapes.enclosing.hull import Rows
from ringfence.shapes.solids.enclosing import OrientedBox, Sphere
from ringfence.shapes.solids.solid import Solid
from ringfence.space.hulls import Faces, hull_of_points, measures_of
from ringfence.space.least_box import least_box
from ringfence.space.least_sphere import least_sphere
from ringfence.space.points import read_points_3d

_FLOAT64 = np.dtype(np.float64)


class Hull3D(Solid):
    """The result of `convex_hull_3d`: the corners, and the triangles between them.

    Corners are sorted by x, then y, then z, and a flat side of more than three is cut into a fan
    from its first. So `vertices` and the triangles depend on the hull's shape alone. `len` tells
    how many corners there are. Flat points give a hull with both its sides and no volume, and
    points on one line give two corners and no faces.

    Examples
    --------
    >>> hull = convex_hull_3d([(0, 0, 0), (6, 0, 0), (1, 1, 1), (0, 6, 0), (0, 0, 6)])
    >>> len(hull), hull.volume, hull.centroid, hull.contains(1, 1, 1)
    (4, 36.0, (1.5, 1.5, 1.5), True)
    """

    def __init__(self, indices: IntArray, vertices: Rows, faces: Faces) -> None:
        # `faces` numbers the corners, and not the input. It may run on past the last face.
        self._indices, self._vertices, self._faces = indices, vertices, faces

    @property
    def indices(self) -> IntArray:
        """The corners' positions in the input. Of equal points, the first is used."""
        return frozen(self._indices)

    @property
    def vertices(self) -> Rows:
        """The input's own rows at `indices`, with their type."""
        return frozen(self._vertices)

    @property
    def faces(self) -> IntArray:
        """(f, 3) positions in the input, counter-clockwise as seen from outside.

        They close up, so k corners have 2k - 4. `Mesh(hull).faces` are rows of `vertices` instead.
        """
        return self._input_faces

    @property
    def volume(self) -> float:
        """0 for points that lie in one plane."""
        return self._measured[0]

    @property
    def area(self) -> float:
        """The area of all the faces, so a flat hull counts both its sides."""
        return self._measured[1]

    @property
    def centroid(self) -> Vector:
        """The centre of mass of the volume, or else of the area or the line. NaN if it is empty."""
        x, y, z = self._measured[2:]
        return x, y, z

    def min_sphere(self) -> Sphere:
        """The smallest sphere that holds every point, with its radius rounded up.

        Raises
        ------
        InputError
            If the hull is empty.

        Examples
        --------
        >>> convex_hull_3d([(0, 0, 0), (8, 6, 0), (5, 1, 1)]).min_sphere()
        Sphere(center=(4.0, 3.0, 0.0), radius=5.0)
        """
        center, radius = least_sphere(self._surface_to_fit("sphere")[0])
        return Sphere(tuple(center.tolist()), radius)

    def oriented_box(self, *, threads: int | None = None) -> OrientedBox:
        """The box of least volume that lies flush with a face, rounded outwards.

        The time grows as the square of the corners, so more than 20,000 are refused.

        Parameters
        ----------
        threads
            The most threads to use.

        Raises
        ------
        InputError
            If the hull is empty, or has too many corners.

        Examples
        --------
        >>> plank = [(x, y, z) for x, y in [(0, 0), (8, 6), (5, 10), (-3, 4)] for z in (0, 1)]
        >>> [round(side, 9) for side in convex_hull_3d(plank).oriented_box().size]
        [10.0, 5.0, 1.0]
        """
        center, axes, size = (
            each.tolist() for each in least_box(*self._surface_to_fit("box"), threads)
        )
        first, second, third = map(tuple, axes)
        return OrientedBox(tuple(center), (first, second, third), tuple(size))

    @property
    def _triangles(self) -> Faces:
        return self._faces[: 3 * max(2 * len(self) - 4, 0)].reshape(-1, 3)

    @lazy_property
    def _input_faces(self) -> IntArray:
        return frozen(self._indices.take(self._triangles))

    @lazy_property
    def _measured(self) -> list[float]:
        if not len(self):
            return [0.0, 0.0, np.nan, np.nan, np.nan]
        return measures_of(self._vertices, np.array([0, len(self)]), self._faces)[0].tolist()

    def _surface(self) -> tuple[FloatArray, IntArray]:
        # A point or a line is a triangle with no area.
        faces = np.array([(0, 0, len(self) - 1)]) if 0 < len(self) < 3 else self._triangles
        return self._vertices.astype(np.float64), faces.astype(np.int64)

    def _surface_to_fit(self, shape: str) -> tuple[FloatArray, IntArray]:
        if not len(self):
            raise InputError(f"a hull of no points has no enclosing {shape}")
        return self._surface()

    def __len__(self) -> int:
        return len(self._indices)

    def __reduce__(self) -> tuple[object, ...]:
        return Hull3D, (self._indices, self._vertices, self._triangles.ravel())

    def __repr__(self) -> str:
        return f"<Hull3D: corners={len(self)}, volume={self.volume:g}, bounds={self.bounds}>"


def convex_hull_3d(
    points: PointsLike,
    y: ArrayLike | None = None,
    z: ArrayLike | None = None,
    *,
    threads: int | None = None,
) -> Hull3D:
    """The smallest convex solid that covers the points, with exactly the right corners.

    Parameters
    ----------
    points, y, z
        `x, y, z`, an (n, 3) array, or a table with columns named x, y and z. All must be finite,
        and there may be 100 million at most.
    threads
        The most threads to use.

    Returns
    -------
    Hull3D
        Points that are flat, collinear, all equal or none are no error, and give volume 0.

    Examples
    --------
    >>> lattice = [(x, y, z) for x in range(3) for y in range(3) for z in range(3)]
    >>> hull = convex_hull_3d(lattice)
    >>> hull.indices, hull.faces.shape, hull.volume, hull.area
    (array([ 0,  2,  6,  8, 18, 20, 24, 26]), (12, 3), 8.0, 24.0)
    """
    if type(points) is np.ndarray and y is None and z is None and threads in (None, 1):
        shape = points.shape
        if points.dtype is _FLOAT64 and shape[1:] == (3,) and 0 < shape[0] <= SMALL_HULL:
            indices, faces = np.empty(shape[0], np.int64), np.empty(6 * shape[0], np.int32)
            if (count := small_hull.direct(points, indices, faces)) > 0:
                indices = indices[:count]
                return Hull3D(indices, points.take(indices, 0), faces)
    source = read_points_3d(points, y, z)
    indices, faces, _ = hull_of_points(source.all_columns(0, source.size), threads)
    return Hull3D(indices, source.rows(indices), faces)
