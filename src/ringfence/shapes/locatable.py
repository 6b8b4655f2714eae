"""Locating points and pixels in one shape.

Each method repeats the test for two plain floats, since one more Python call would cost as much
as the answer.
"""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Callable
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.coordinates.forms import Number, PointLike, PointsLike, Query
from ringfence.coordinates.points import Plane, Points, plain_point, read_points
from ringfence.core.answers import Location
from ringfence.core.arrays import BoolArray
from ringfence.core.lazy import lazy_property
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.plane.locate import locate_points
from ringfence.plane.raster.fill import fill_mask
from ringfence.plane.raster.pixel_grid import PixelGrid, ShapeLike, TransformLike
from ringfence.plane.strategy import PolygonIndex, small_path
from ringfence.shapes.base import Shape

# Indexed by location, so that -1 is the last.
_LOCATIONS = (Location.BOUNDARY, Location.INSIDE, Location.OUTSIDE)


class Locatable(Shape):
    """A shape that says whether a point is inside, on its boundary or outside."""

    # Once it is settled, the function that locates one point, with no Python in its way.
    _compiled: Callable[[float, float], int] | None = None

    @overload
    def locate(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> Location: ...
    @overload
    def locate(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> NDArray[np.int8]: ...
    def locate(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Whether each point is inside (1), on the boundary (0) or outside (-1).

        Parameters
        ----------
        points, y
            `x, y` as numbers or arrays, one pair, an (n, 2) array, or a table, which is read by
            its column names if those name the axes. `x, y` from xarray are broadcast by name, and
            give a `DataArray`.
        plane
            How to read three components, if not as this shape was built.
        threads
            The most threads to use.

        Returns
        -------
        location
            A `Location` for one point, else an int8 array of the points' shape. A point that is
            NaN, infinite or null is outside, and so is every point of an empty shape.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).locate([(1, 1), (2, 2), (3, 3)])
        array([ 1,  0, -1], dtype=int8)
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return _LOCATIONS[(self._compiled or self._locate_one)(u, v)]
        if pair := plain_point(points, y, plane or self._plane):
            return _LOCATIONS[(self._compiled or self._locate_one)(pair[0], pair[1])]
        found = self._answer((-1, 0, 1), np.int8, points, y, plane, threads)
        return _LOCATIONS[found] if isinstance(found, int) else found

    @overload
    def contains(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> bool: ...
    @overload
    def contains(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> BoolArray: ...
    def contains(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Whether each point is strictly inside: a bool, or a bool array.

        The parameters are those of `locate`. A shape with no area contains nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).contains([(1, 1), (2, 2)])
        array([ True, False])
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._locate_one)(u, v) > 0
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._locate_one)(pair[0], pair[1]) > 0
        return self._answer((0, 0, 1), np.bool_, points, y, plane, threads)

    @overload
    def covers(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> bool: ...
    @overload
    def covers(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> BoolArray: ...
    def covers(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Whether each point is inside or on the boundary: a bool, or a bool array.

        The parameters are those of `locate`. A shape with no area covers its outline.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).covers(2, 2)
        True
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._locate_one)(u, v) >= 0
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._locate_one)(pair[0], pair[1]) >= 0
        return self._answer((0, 1, 1), np.bool_, points, y, plane, threads)

    def mask(
        self, shape: ShapeLike, transform: TransformLike = None, *, threads: int | None = None
    ) -> BoolArray:
        """An image that is true where this shape `covers` the pixel's centre.

        Parameters
        ----------
        shape
            The image's height and width.
        transform
            What takes a centre, `(column + 0.5, row + 0.5)`, to x and y: an `affine.Affine` or its
            six numbers, as in rasterio. By default it stays as it is.
        threads
            The most threads to use.

        Returns
        -------
        mask
            A shape with no area has only the pixels whose centres are on it.

        Raises
        ------
        MemoryError
            If the image would not fit in memory.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (3, 0), (0, 3)]).mask((3, 4)).astype(int)
        array([[1, 1, 1, 0],
               [1, 1, 0, 0],
               [1, 0, 0, 0]])
        """
        grid = PixelGrid(shape, transform)
        grid.require_memory(np.bool_)
        return self._scan(grid, threads)

    def _scan(self, grid: PixelGrid, threads: int | None) -> BoolArray:
        return fill_mask(self._index, grid, threads)

    def _answer(
        self, answers: Answers, dtype: Any, points: Any, y: Any, plane: Plane, threads: int | None
    ) -> Any:
        source = read_points(points, y, plane=plane or self._plane)
        return source.shaped(self._locate_many(source, answers, threads).view(dtype))

    @lazy_property
    def _index(self) -> PolygonIndex:
        return PolygonIndex(self.outlines)

    def _locate_many(
        self, points: Points, answers: Answers, threads: int | None
    ) -> NDArray[np.int8]:
        return locate_points(self._index, points, answers, threads)

    def _locate_one(self, x: float, y: float) -> int:
        small = small_path(self.outlines)
        locate, is_final = (small, True) if small else self._index.one_point_path()
        if is_final:
            self._compiled = locate
        return locate(x, y)
