"""The minimum-area rectangles round hulls."""

import operator

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, outlines_of_parts
from ringfence.errors import InputError
from ringfence.kernels.enclose.rotating_calipers import ANGLE, AREA, CENTER, LENGTH, WIDTH
from ringfence.plane.hull.measures import rectangle_corners
from ringfence.shapes.region import Region


class Rectangle(Region):
    """The minimum-area rectangle round some points, from `Hull.min_rectangle`.

    Its measures are those of the exact rectangle, rounded. One point, or points in line, give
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

        They are rounded outwards, so they cover every point exactly. On xz they are (x, z) pairs.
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
        """Of the long side, in degrees in [0, 180) from +x towards +y (or +z). 0 for a point."""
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
    """The result of `Hulls.min_rectangles`: read-only arrays with one entry a group.

    Each is what `Rectangle` has under the singular name, and `rectangles[i]` is that `Rectangle`.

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

    @property
    def corners(self) -> FloatArray:
        """Of shape (n, 4, 2), rounded outwards."""
        return rectangle_corners(self._rows)

    @property
    def centers(self) -> FloatArray:
        """Of shape (n, 2)."""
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
        """Of the long sides, in degrees in [0, 180)."""
        return self._rows[:, ANGLE]

    @property
    def areas(self) -> FloatArray:
        """Length times width, rounded once."""
        return self._rows[:, AREA]

    def __getitem__(self, position: int) -> Rectangle:
        return Rectangle(self._rows[operator.index(position)], self._plane)

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Rectangles, (self._rows, self._plane)

    def __repr__(self) -> str:
        return f"<Rectangles: {len(self):,}>"
