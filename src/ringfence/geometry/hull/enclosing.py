"""The minimum-area rectangles and minimum enclosing circles round hulls."""

import math
import operator

import numpy as np

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import FloatArray, frozen
from ringfence.kernels.enclose.min_rectangle import ANGLE, AREA, CENTER, LENGTH, WIDTH

SIDES = 64


class Rectangle:
    """The minimum-area rectangle round some points, from `Hull.min_rectangle`.

    Its measures are those of the exact rectangle, rounded. One point, or points in line, give
    width 0 and repeated corners. It is immutable, and equal to any with the same corners.

    Examples
    --------
    >>> import ringfence as rf
    >>> rectangle = rf.convex_hull([(2, 0), (3, 1), (1, 3), (0, 2)]).min_rectangle()
    >>> rectangle
    <Rectangle 2.82843 by 1.41421 at 135 degrees, center (1.5, 1.5)>
    >>> rectangle.area, rectangle.corners[0]
    (4.0, array([2., 0.]))
    """

    __slots__ = ("_row",)

    def __init__(self, row: FloatArray) -> None:
        self._row = row

    @property
    def corners(self) -> FloatArray:
        """A read-only (4, 2) array that starts and winds like the hull.

        They are rounded outwards, so they hold every point exactly. On xz they are (x, z) pairs.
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
        return _geo_polygon([first, second, third, fourth])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rectangle) and self.corners.tolist() == other.corners.tolist()

    def __hash__(self) -> int:
        return hash(tuple(self.corners.flat))

    def __reduce__(self) -> tuple[object, ...]:
        return Rectangle, (self._row,)

    def __repr__(self) -> str:
        return (
            f"<Rectangle {self.length:.6g} by {self.width:.6g} at {self.angle:.6g} degrees, "
            f"center ({self.center[0]:.10g}, {self.center[1]:.10g})>"
        )


class Circle:
    """The minimum enclosing circle of some points, from `Hull.min_circle`.

    One point gives radius 0. It is immutable, and equal to any with the same center and radius.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.convex_hull([(0, 0), (8, 0), (8, 6)]).min_circle()
    Circle(center=(4.0, 3.0), radius=5.0)
    """

    __match_args__ = ("center", "radius")
    __slots__ = ("_center", "_radius")

    def __init__(self, center: tuple[float, float], radius: float) -> None:
        self._center = center
        self._radius = radius

    @property
    def center(self) -> tuple[float, float]:
        """Rounded to nearest. On the xz plane it is an (x, z) pair."""
        return self._center

    @property
    def radius(self) -> float:
        """Rounded up until it holds every point, both exactly and as `hypot` measures."""
        return self._radius

    @property
    def area(self) -> float:
        """That of the true circle, not of its `outline`."""
        return math.pi * self._radius * self._radius

    def outline(self, *, sides: int = SIDES) -> FloatArray:
        """The corners of a regular polygon that covers the whole circle, counter-clockwise.

        Parameters
        ----------
        sides
            At least 3.

        Returns
        -------
        ndarray
            Of shape (sides, 2). With radius 0, every row is the center.

        Examples
        --------
        >>> Circle((0.0, 0.0), 1.0).outline(sides=4).round(6).tolist()
        [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]]
        """
        if sides < 3:
            raise InputError(f"an outline needs at least 3 sides, not {sides}")
        center, radius = np.array([self._center], float), np.array([self._radius], float)
        return circle_outlines(center, radius, sides)[0]

    @property
    def __geo_interface__(self) -> dict[str, object]:
        return _geo_polygon(self.outline().tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Circle) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self._center, self._radius))

    def __reduce__(self) -> tuple[object, ...]:
        return Circle, (self._center, self._radius)

    def __repr__(self) -> str:
        return f"Circle(center={self._center!r}, radius={self._radius!r})"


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

    def __init__(self, rows: FloatArray) -> None:
        self._rows = frozen(rows)

    @property
    def corners(self) -> FloatArray:
        """Of shape (n, 4, 2), rounded outwards."""
        return self._rows[:, :CENTER].reshape(-1, 4, 2)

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
        return Rectangle(self._rows[operator.index(position)])

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Rectangles, (self._rows,)

    def __repr__(self) -> str:
        return f"<Rectangles: {len(self):,}>"


class Circles:
    """The result of `Hulls.min_circles`: read-only arrays with one entry a group.

    Each is what `Circle` has under the singular name, and `circles[i]` is that `Circle`.

    Examples
    --------
    >>> import ringfence as rf
    >>> circles = rf.convex_hulls([(0, 0), (8, 6), (9, 9)], groups=[1, 1, 2]).min_circles()
    >>> circles.radii, circles[0]
    (array([5., 0.]), Circle(center=(4.0, 3.0), radius=5.0))
    """

    def __init__(self, rows: FloatArray) -> None:
        self._rows = frozen(rows)

    @property
    def centers(self) -> FloatArray:
        """Of shape (n, 2), rounded to nearest."""
        return self._rows[:, :2]

    @property
    def radii(self) -> FloatArray:
        """Rounded up, to hold every point."""
        return self._rows[:, 2]

    @property
    def areas(self) -> FloatArray:
        """Those of the true circles."""
        return math.pi * self.radii * self.radii

    def __getitem__(self, position: int) -> Circle:
        x, y, radius = self._rows[position].tolist()
        return Circle((x, y), radius)

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Circles, (self._rows,)

    def __repr__(self) -> str:
        return f"<Circles: {len(self):,}>"


def circle_outlines(centers: FloatArray, radii: FloatArray, sides: int) -> FloatArray:
    """`Circle.outline` of many circles, as an (n, sides, 2) array."""
    angles = (2 * np.arange(sides) + 1) * (math.pi / sides)
    with np.errstate(over="ignore", invalid="ignore"):
        # Rounding the angles, their cosines and the sums moves a corner by less than this.
        slack = 16 * np.spacing(radii) + 2 * np.spacing(np.abs(centers).max(axis=1))
        reach = np.where(radii > 0, (radii + np.nan_to_num(slack)) / math.cos(math.pi / sides), 0)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        return centers[:, None] + reach[:, None, None] * rays


def _geo_polygon(ring: list[list[float]]) -> dict[str, object]:
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
