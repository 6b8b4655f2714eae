"""Rectangles at any angle, such as the smallest ones around hulls."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.points import (
    Plane,
    PointLike,
    PointsLike,
    check_plane,
    read_number,
    read_pair,
    read_vertices,
)
from ringfence.core.arrays import FloatArray, as_array, as_floats, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, outlines_of_parts
from ringfence.core.ragged import Rings
from ringfence.errors import InputError
from ringfence.kernels.enclose.rotating_calipers import (
    ANGLE,
    AREA,
    CENTER,
    LENGTH,
    RECTANGLE_WORDS,
    WIDTH,
)
from ringfence.plane.hull.measures import rectangle_corners
from ringfence.shapes.region import Region


class Rectangle(Region):
    """A rectangle at any angle: your own, from `from_center`, or the one with the smallest area
    around some points, from `Hull.min_rectangle`.

    Its measures are those of the exact rectangle, rounded. One point, or points on one line, give
    width 0 and repeated corners. It answers what a `Polygon` of its `corners` would.

    Examples
    --------
    >>> import ringfence as rf
    >>> rectangle = rf.convex_hull([(2, 0), (3, 1), (1, 3), (0, 2)]).min_rectangle()
    >>> rectangle
    <Rectangle 2.82843 by 1.41421 at 135 degrees, center (1.5, 1.5)>
    >>> rectangle.area, rectangle.corners[0]
    (4.0, array([2., 0.]))
    """

    def __init__(self, row: FloatArray, plane: Plane = None) -> None:
        self._row = row
        self._plane = plane

    @staticmethod
    def from_center(
        center: PointLike, size: PointLike, angle: float = 0, *, plane: Plane = None
    ) -> "Rectangle":
        """A rectangle in the form that OpenCV gives, as in `from_center(*cv2.minAreaRect(points))`.

        Parameters
        ----------
        center
            One point.
        size
            The side that lies along x before the turn, and then the other. Each is 0 or more.
        angle
            In degrees from +x towards +y (or +z), which is clockwise in an image.
        plane
            "xy" or "xz", if points have three components.

        Examples
        --------
        >>> Rectangle.from_center((5, 5), (4, 2), 90).corners.tolist()
        [[4.0, 3.0], [6.0, 3.0], [6.0, 7.0], [4.0, 7.0]]
        """
        centers = np.array([read_pair(center, check_plane(plane), "center")])
        sizes, angles = np.array([read_pair(size, None, "size")]), read_number(angle, "angle")
        return Rectangle(_rows_of(centers, sizes, np.array([angles]), plane)[0], plane)

    @property
    def outlines(self) -> Outlines:
        """The closed ring of `corners`, as flat, read-only arrays."""
        return self._outlines

    @lazy_property
    def _outlines(self) -> Outlines:
        corners = self.corners
        if not np.isfinite(corners).all():
            raise InputError("the rectangle's corners are too large for float64")
        return outlines_of_parts([[corners[[0, 1, 2, 3, 0]]]])

    @property
    def corners(self) -> FloatArray:
        """A read-only (4, 2) array that starts and winds like the hull.

        Around a hull they are rounded outwards, so they cover every point exactly. On xz they are
        (x, z) pairs.
        """
        return frozen(self._row[:CENTER].reshape(4, 2))

    @property
    def center(self) -> tuple[float, float]:
        """Where the diagonals cross."""
        return self._row.item(CENTER), self._row.item(CENTER + 1)

    @property
    def length(self) -> float:
        """The long side."""
        return self._row.item(LENGTH)

    @property
    def width(self) -> float:
        """The short side."""
        return self._row.item(WIDTH)

    @property
    def angle(self) -> float:
        """The long side's angle from +x towards +y (or +z), in [0, 180) degrees. 0 for a point."""
        return self._row.item(ANGLE)

    @property
    def area(self) -> float:
        """Length times width, rounded once."""
        return self._row.item(AREA)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        first, second, third, fourth = self.corners.tolist()
        # GeoJSON runs counter-clockwise, which is to the right from the lowest corner.
        if second[0] < fourth[0]:
            second, fourth = fourth, second
        return {"type": "Polygon", "coordinates": [[first, second, third, fourth, first]]}

    def __reduce__(self) -> tuple[object, ...]:
        return Rectangle, (self._row, self._plane)

    def __repr__(self) -> str:
        return (
            f"<Rectangle {self.length:.6g} by {self.width:.6g} at {self.angle:.6g} degrees, "
            f"center ({self.center[0]:.10g}, {self.center[1]:.10g})>"
        )


class Rectangles:
    """Many rectangles as read-only arrays, from `Hulls.min_rectangles` or `from_centers`.

    Each array holds the `Rectangle` attribute with the singular name, and `rectangles[i]` is one.

    Examples
    --------
    >>> import ringfence as rf
    >>> hulls = rf.convex_hulls([(0, 0), (4, 0), (4, 3), (0, 3), (9, 9)], groups=[1, 1, 1, 1, 2])
    >>> rectangles = hulls.min_rectangles()
    >>> rectangles.corners.shape, rectangles.lengths, rectangles[1].center
    ((2, 4, 2), array([4., 0.]), (9.0, 9.0))
    """

    def __init__(self, rows: FloatArray, plane: Plane = None) -> None:
        self._rows, self._plane = frozen(rows), plane

    @staticmethod
    def from_centers(
        centers: PointsLike, sizes: PointsLike, angles: ArrayLike = 0, *, plane: Plane = None
    ) -> "Rectangles":
        """`Rectangle.from_center` for many, such as a detector's turned boxes.

        Parameters
        ----------
        centers, sizes, angles
            (n, 2) rows, (n, 2) rows and n degrees. One size or one angle serves for all.
        plane
            "xy" or "xz", if points have three components.

        Examples
        --------
        >>> Rectangles.from_centers([(0, 0), (9, 9)], [(4, 2), (1, 3)], [0, 30]).angles
        array([  0., 120.])
        """
        middles = read_vertices(centers, plane=check_plane(plane), what="center")
        sides = read_vertices(sizes, what="size")
        turns = as_floats(as_array(angles).ravel(), "angle {}".format)
        for name, values in ("sizes", sides), ("angles", turns):
            if len(values) not in (1, len(middles)):
                raise InputError(f"there are {len(middles):,} centers but {len(values):,} {name}")
        if not np.isfinite(turns).all():
            raise InputError(f"angle {np.argmin(np.isfinite(turns))} is not finite")
        return Rectangles(_rows_of(middles, sides, turns, plane), plane)

    @property
    def corners(self) -> FloatArray:
        """The corners, in an array of shape (n, 4, 2)."""
        return rectangle_corners(self._rows)

    @property
    def centers(self) -> FloatArray:
        """The centers, as (n, 2) rows."""
        return self._rows[:, CENTER : CENTER + 2]

    @property
    def lengths(self) -> FloatArray:
        """The long sides."""
        return self._rows[:, LENGTH]

    @property
    def widths(self) -> FloatArray:
        """The short sides."""
        return self._rows[:, WIDTH]

    @property
    def angles(self) -> FloatArray:
        """The long sides' angles, in degrees in [0, 180)."""
        return self._rows[:, ANGLE]

    @property
    def areas(self) -> FloatArray:
        """Length times width, rounded once."""
        return self._rows[:, AREA]

    @property
    def _as_features(self) -> Features:
        closed = self.corners[:, [0, 1, 2, 3, 0]].reshape(-1, 2)
        return Features(Rings(closed, 5 * np.arange(len(self) + 1)).as_zones())

    def __getitem__(self, position: int) -> Rectangle:
        return Rectangle(self._rows[operator.index(position)], self._plane)

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Rectangles, (self._rows, self._plane)

    def __repr__(self) -> str:
        return f"<Rectangles: {len(self):,}>"


def _rows_of(
    centers: FloatArray, sizes: FloatArray, angles: FloatArray, plane: Plane
) -> FloatArray:
    """The rows that `rotating_calipers` would give. One size or angle serves for every centre."""
    if (sizes < 0).any():
        raise InputError(f"a rectangle's size must be 0 or more, not {sizes.min():g}")
    # Whole quarter turns only swap the sides, so they round nothing.
    quarters, rest = np.divmod(angles % 360, 90)
    along, across = np.where(quarters[:, None] % 2, sizes[:, ::-1], sizes).T
    cosine, sine = np.cos(np.radians(rest)), np.sin(np.radians(rest))
    # With under a quarter turn, the corner that was the lower left is still the lowest.
    signs = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    u, v = signs[[0, 3, 2, 1] if plane == "xz" else [0, 1, 2, 3]].T[..., None]
    rows = np.empty((len(centers), RECTANGLE_WORDS))
    with np.errstate(over="ignore"):
        rows[:, 0:CENTER:2] = (centers[:, 0] + (u * along * cosine - v * across * sine)).T
        rows[:, 1:CENTER:2] = (centers[:, 1] + (u * along * sine + v * across * cosine)).T
        rows[:, AREA] = along * across
    rows[:, CENTER : CENTER + 2] = centers
    rows[:, LENGTH], rows[:, WIDTH] = np.maximum(along, across), np.minimum(along, across)
    rows[:, ANGLE] = (rest + 90 * (across > along)) % 180
    return rows
