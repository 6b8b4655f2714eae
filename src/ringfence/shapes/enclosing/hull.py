"""The convex hull of a set of points."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.coordinates.points import Plane, PointsLike, read_points
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.outlines import Bounds, Outlines, outlines_of_parts, overall_bounds
from ringfence.core.ragged import Rings
from ringfence.errors import InputError
from ringfence.kernels.enclose.rotating_calipers import RECTANGLE_WORDS, small_rectangle
from ringfence.kernels.enclose.welzl_circle import FEW_CORNERS, small_circle
from ringfence.kernels.hull.convex_hull import small_hull
from ringfence.plane.hull import measures
from ringfence.plane.hull.find_corners import corner_indices, room_for
from ringfence.shapes.enclosing.circle import Circle, fitted_circle
from ringfence.shapes.enclosing.rectangle import Rectangle
from ringfence.shapes.region import Region

Rows = NDArray[np.floating | np.integer]

_FLOAT64, _INT64 = np.dtype(np.float64), np.dtype(np.int64)
# What OpenCV's contours come in. Float64 holds all their values.
_NARROW = (np.dtype(np.float32), np.dtype(np.int32))
# So many points take a few tens of microseconds, for which `small_hull` may keep the GIL.
_SMALL_HULL = 1 << 15
# Up to so many points, a hull keeps the array that had room for them all to be corners.
_FEW_POINTS = 256


class Hull(Region):
    """The result of `convex_hull`: corners only, with no repeats and no closing point.

    It starts at the lowest y, then the lowest x, and runs counter-clockwise. On the xz plane it
    starts at the lowest z and faces +y. No points, one point and collinear points give 0, 1 and 2
    corners, and `len` tells how many there are.

    Examples
    --------
    >>> hull = convex_hull([(0, 0), (4, 0), (1, 1), (0, 3)])
    >>> len(hull), hull.area, hull.diameter, hull.width, hull.contains(1, 1)
    (3, 6.0, 5.0, 2.4, True)
    """

    _outlines: Outlines | None = None

    def __init__(
        self,
        found: IntArray,
        count: int,
        given: Rows | np.dtype[np.floating | np.integer],
        plane: Plane,
    ) -> None:
        # `found` is as `small_hull` writes it: one array, since making another takes longer than
        # finding a small hull. `given` is the corners as they came, or only their type.
        self._found = found
        self._count = count
        self._given = given
        self._plane = plane

    @property
    def indices(self) -> IntArray:
        """The corners' positions in the input. Of equal points, the first is used."""
        return frozen(self._found[: self._count])

    @property
    def vertices(self) -> Rows:  # type: ignore[override]
        """The input's own rows at `indices`, with their type and all their components."""
        given = self._given
        return frozen(self.corners.astype(given) if isinstance(given, np.dtype) else given)

    @property
    def corners(self) -> FloatArray:
        """`vertices` as (k, 2) float64 in the hull's plane: (x, z) pairs on xz."""
        return frozen(self._found[self._count : 3 * self._count].view(np.float64).reshape(-1, 2))

    @property
    def outlines(self) -> Outlines:
        """The closed ring as flat, read-only arrays."""
        if self._outlines is None:
            self._outlines = outlines_of_parts([[self.corners]])
        return self._outlines

    @property
    def area(self) -> float:
        """0 for fewer than three corners."""
        return measures.areas_and_perimeters(self._ring())[0].item()

    @property
    def perimeter(self) -> float:
        """The length of the outline. With two corners, it is twice the distance between them."""
        return measures.areas_and_perimeters(self._ring())[1].item()

    @property
    def bounds(self) -> Bounds:
        """The bounding box, as min x, min y, max x and max y. It is NaN for an empty hull."""
        return overall_bounds(self.corners)

    @property
    def diameter(self) -> float:
        """The greatest distance between two of the points. 0 for fewer than two corners."""
        return measures.diameters(self._ring(), self._plane).item()

    @property
    def width(self) -> float:
        """The least gap between two parallel lines that span the points. 0 on one line."""
        return measures.widths(self._ring(), self._plane).item()

    def min_rectangle(self) -> Rectangle:
        """The minimum-area rectangle, at any angle, rounded outwards to cover every point.

        Returns
        -------
        Rectangle
            Of equal ones, that with the smallest angle. A point or a line gives width 0.

        Raises
        ------
        InputError
            If the hull is empty.

        Examples
        --------
        >>> convex_hull([(0, 0), (4, 0), (4, 3), (1, 3)]).min_rectangle()
        <Rectangle 4 by 3 at 0 degrees, center (2, 1.5)>
        """
        if 0 < self._count <= FEW_CORNERS and self._plane != "xz":
            row = np.empty(RECTANGLE_WORDS)
            small_rectangle.direct(self._found, self._count, row)
            return Rectangle(row, self._plane)
        rows = measures.rectangles(self._ring(to_fit="rectangle"), self._plane)
        return Rectangle(rows[0], self._plane)

    def min_circle(self) -> Circle:
        """The minimum enclosing circle, rounded outwards to cover every point.

        Returns
        -------
        Circle
            One point gives radius 0.

        Raises
        ------
        InputError
            If the hull is empty.

        Examples
        --------
        >>> convex_hull([(0, 0), (8, 6), (5, 1)]).min_circle()
        Circle(center=(4.0, 3.0), radius=5.0)
        """
        if 0 < self._count <= FEW_CORNERS:
            center, radius = small_circle.direct(self._found, self._count)
            return fitted_circle(center, radius, self._plane)
        x, y, radius = measures.circles(self._ring(to_fit="circle"))[0].tolist()
        return fitted_circle((x, y), radius, self._plane)

    def _ring(self, *, to_fit: str = "") -> Rings:
        if to_fit and not self._count:
            raise InputError(f"a hull of no points has no enclosing {to_fit}")
        return Rings(self.corners, np.array([0, self._count], np.int64))

    def _marked_corners(self) -> FloatArray:
        return self.corners

    def __len__(self) -> int:
        return self._count

    @property
    def __geo_interface__(self) -> dict[str, object]:
        corners = self.corners.tolist()
        if len(corners) == 1:
            return {"type": "Point", "coordinates": corners[0]}
        if len(corners) == 2:
            return {"type": "LineString", "coordinates": corners}
        return {"type": "Polygon", "coordinates": [corners + corners[:1]] if corners else []}

    def __repr__(self) -> str:
        plane = f", plane={self._plane!r}" if self._plane else ""
        return f"<Hull: corners={len(self)}, area={self.area:g}{plane}, bounds={self.bounds}>"

    def __reduce__(self) -> tuple[object, ...]:
        return Hull, (self._found[: 3 * self._count], self._count, self._given, self._plane)


def hull_of_corners(corners: FloatArray, indices: IntArray, given: Rows, plane: Plane) -> Hull:
    found = np.concatenate([indices, corners.ravel().view(np.int64)])
    return Hull(found, len(indices), given, plane)


def convex_hull(
    points: PointsLike,
    y: ArrayLike | None = None,
    *,
    plane: Plane = None,
    threads: int | None = None,
) -> Hull:
    """The smallest convex polygon that covers the points, with exactly the right corners.

    Parameters
    ----------
    points, y
        `x, y` or an (n, 2) array. All must be finite.
    plane
        "xy" or "xz", if points have three components.
    threads
        The most threads to use.

    Returns
    -------
    Hull
        No points, one distinct point and collinear points give 0, 1 and 2 corners.

    Examples
    --------
    >>> hull = convex_hull([(1, 1), (0, 0), (4, 0), (2, 0), (4, 3), (0, 3)])
    >>> hull.indices, hull.area, hull.perimeter
    (array([1, 2, 4, 5]), 12.0, 14.0)
    """
    if type(points) is np.ndarray and y is None and plane is None and threads in (None, 1):
        dtype, shape = points.dtype, points.shape
        if len(shape) == 2 and shape[1] == 2 and 0 < (size := shape[0]) <= _SMALL_HULL:
            if dtype is _FLOAT64 or dtype in _NARROW:
                found, is_few = np.empty(3 * size, _INT64), size <= _FEW_POINTS
                wide = points if dtype is _FLOAT64 else points.astype(_FLOAT64)
                if count := small_hull.direct(wide, room_for(size), found):
                    return Hull(found if is_few else found[: 3 * count].copy(), count, dtype, None)
    source = read_points(points, y, plane=plane)
    indices = corner_indices(source, clockwise=plane == "xz", threads=threads)
    corners = np.array(source.take(indices)).T
    return hull_of_corners(corners, indices, source.rows(indices), plane)
