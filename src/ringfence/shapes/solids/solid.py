"""What a hull in space and a mesh both answer."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ringfence.coordinates.points import Number, PointsLike
from ringfence.core.answers import Location
from ringfence.core.arrays import EXACT_INTEGERS, BoolArray, FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.errors import InputError
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.kernels.space.winding import MeshIndex, locate_one_in_mesh
from ringfence.space.mesh_index import index_of, locate_points
from ringfence.space.points import read_points_3d

if TYPE_CHECKING:
    from mpl_toolkits.mplot3d import Axes3D

#: One point, or its x.
OnePoint: TypeAlias = Number | Sequence[Number]

# Indexed by location, so that -1 is the last.
_LOCATIONS = (Location.BOUNDARY, Location.INSIDE, Location.OUTSIDE)


class Solid:
    """A part of space that a closed surface of triangles bounds."""

    def _surface(self) -> tuple[FloatArray, IntArray]:
        """The vertices, and each triangle's three rows of them."""
        raise NotImplementedError

    @lazy_property
    def _index(self) -> MeshIndex:
        return index_of(*self._surface())

    @property
    def bounds(self) -> tuple[float, ...]:
        """The least x, y and z, and then the greatest. They are NaN if the shape is empty."""
        vertices, faces = self._surface()
        if not len(faces):
            return (np.nan,) * 6
        used = vertices[faces.ravel()]
        return (*used.min(axis=0).tolist(), *used.max(axis=0).tolist())

    @overload
    def locate(
        self,
        points: OnePoint,
        y: Number | None = None,
        z: Number | None = None,
        *,
        threads: int | None = None,
    ) -> Location: ...
    @overload
    def locate(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        z: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> NDArray[np.int8]: ...
    def locate(
        self,
        points: OnePoint | PointsLike,
        y: ArrayLike | None = None,
        z: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> Location | NDArray[np.int8]:
        """Whether each point is inside (1), on the surface (0) or outside (-1), exactly.

        Parameters
        ----------
        points, y, z
            `x, y, z` as numbers or arrays, one point, an (n, 3) array, or a table with columns
            named x, y and z.
        threads
            The most threads to use.

        Returns
        -------
        location
            A `Location` for one point, else an int8 array of the points' shape. A point that is
            NaN, infinite or null is outside.

        Examples
        --------
        >>> import ringfence as rf
        >>> hull = rf.convex_hull_3d([(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6)])
        >>> hull.locate([(1, 1, 1), (2, 2, 2), (3, 3, 3)])
        array([ 1,  0, -1], dtype=int8)
        """
        found = self._answer((-1, 0, 1), np.int8, points, y, z, threads)
        return _LOCATIONS[found] if isinstance(found, int) else found

    @overload
    def contains(
        self,
        points: OnePoint,
        y: Number | None = None,
        z: Number | None = None,
        *,
        threads: int | None = None,
    ) -> bool: ...
    @overload
    def contains(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        z: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> BoolArray: ...
    def contains(
        self,
        points: OnePoint | PointsLike,
        y: ArrayLike | None = None,
        z: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> bool | BoolArray:
        """Whether each point is strictly inside: a bool, or a bool array.

        The parameters are those of `locate`. A shape with no volume contains nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> hull = rf.convex_hull_3d([(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6)])
        >>> hull.contains([(1, 1, 1), (2, 2, 2)])
        array([ True, False])
        """
        return self._answer((False, False, True), np.bool_, points, y, z, threads)

    @overload
    def covers(
        self,
        points: OnePoint,
        y: Number | None = None,
        z: Number | None = None,
        *,
        threads: int | None = None,
    ) -> bool: ...
    @overload
    def covers(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        z: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> BoolArray: ...
    def covers(
        self,
        points: OnePoint | PointsLike,
        y: ArrayLike | None = None,
        z: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> bool | BoolArray:
        """Whether each point is inside or on the surface: a bool, or a bool array.

        The parameters are those of `locate`.

        Examples
        --------
        >>> import ringfence as rf
        >>> hull = rf.convex_hull_3d([(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6)])
        >>> hull.covers(2, 2, 2)
        True
        """
        return self._answer((False, True, True), np.bool_, points, y, z, threads)

    def plot(self, ax: "Axes3D | None" = None) -> "Axes3D":
        """Draw on matplotlib's 3-D axes, new ones by default, and return them.

        It needs the `plot` extra. An empty shape draws nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> hull = rf.convex_hull_3d([(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6)])
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().add_subplot(projection="3d")
        >>> hull.plot(ax) is ax
        True
        """
        from ringfence.plot.shapes import draw_solid

        return draw_solid(*self._surface(), ax)

    def __contains__(self, point: OnePoint) -> bool:
        if not isinstance(covered := self.covers(point), bool):
            raise InputError("`in` takes one point: for several, use covers()")
        return covered

    def _answer(
        self, answers: Answers, dtype: DTypeLike, points: Any, y: Any, z: Any, threads: int | None
    ) -> Any:
        one = points if y is None and z is None else (points, y, z)
        if type(one) is tuple and len(one) == 3 and all(map(_is_exact_float, one)):
            return answers[locate_one_in_mesh.direct(self._index, one) + 1]
        source = read_points_3d(points, y, z)
        return source.shaped(locate_points(self._index, source, answers, threads).view(dtype))


def _is_exact_float(value: object) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) <= EXACT_INTEGERS)
