"""The least rectangle and circle round a hull, and the hull's diameter and width."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import FloatArray
from ringfence.kernels.enclose import rotating_calipers, welzl_circle
from ringfence.kernels.enclose.min_rectangle import measure_rectangle

KERNELS = (
    rotating_calipers.seek_least,
    rotating_calipers.longest_span,
    measure_rectangle,
    welzl_circle.seek_circle,
    welzl_circle.circle_centre,
    welzl_circle.grow_radius,
)

# Corners in one compiled call, between which Ctrl-C is noticed. A corner takes well under a
# microsecond as a rule, but tens of them where coordinates span the whole range of floats.
CHUNK = 2048


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Rectangle:
    """The rectangle of least area round some points, from `Hull.min_rectangle`.

    Attributes
    ----------
    corners
        A read-only (4, 2) array that starts and winds like the hull. The corners are rounded
        outwards, so they hold every point exactly. On the xz plane they are (x, z) pairs.
    center, length, width, area
        Those of the exact rectangle, rounded. `length >= width`.
    angle
        Of the long side, in degrees in [0, 180) from +x towards +y (or +z).
    """

    corners: FloatArray
    center: tuple[float, float]
    length: float
    width: float
    angle: float
    area: float

    def __post_init__(self) -> None:
        self.corners.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, since an array is writable again once unpickled.
        fields = self.corners, self.center, self.length, self.width, self.angle, self.area
        return type(self), fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rectangle) and self.corners.tolist() == other.corners.tolist()

    def __hash__(self) -> int:
        return hash(tuple(self.corners.flat))

    def __repr__(self) -> str:
        return (
            f"<Rectangle {self.length:.6g} by {self.width:.6g} at {self.angle:.6g} degrees, "
            f"center ({self.center[0]:.10g}, {self.center[1]:.10g})>"
        )

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        first, second, third, fourth = self.corners.tolist()
        # GeoJSON runs counter-clockwise, which is to the right from the lowest corner.
        if second[0] < fourth[0]:
            second, fourth = fourth, second
        return _geo_polygon([first, second, third, fourth])


@dataclass(frozen=True, slots=True)
class Circle:
    """The least circle round some points, from `Hull.min_circle`.

    The radius is rounded up until every point is within it of the rounded center, both exactly
    and as `hypot` measures. On the xz plane the center is an (x, z) pair.
    """

    center: tuple[float, float]
    radius: float

    @property
    def area(self) -> float:
        return math.pi * self.radius * self.radius

    def outline(self, *, sides: int = 64) -> FloatArray:
        """The corners of a regular polygon that covers the whole circle, counter-clockwise.

        >>> Circle((0.0, 0.0), 1.0).outline(sides=4).round(6).tolist()
        [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]]
        """
        if sides < 3:
            raise InputError(f"an outline needs at least 3 sides, not {sides}")
        # Rounding the angles, their cosines and the sums moves a corner by less than this.
        slack = 16 * math.ulp(self.radius) + 2 * math.ulp(max(map(abs, self.center)))
        reach = (self.radius + slack) / math.cos(math.pi / sides) if self.radius else 0.0
        angles = (2 * np.arange(sides) + 1) * (math.pi / sides)
        with np.errstate(over="ignore"):
            return self.center + reach * np.column_stack([np.cos(angles), np.sin(angles)])

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return _geo_polygon(self.outline().tolist())


def min_rectangle(corners: FloatArray, plane: str | None) -> Rectangle:
    """The rectangle of least area round a hull's corners. Ties go to the smallest angle.

    >>> min_rectangle(np.array([[2.0, 0.0], [3.0, 1.0], [1.0, 3.0], [0.0, 2.0]]), None)
    <Rectangle 2.82843 by 1.41421 at 135 degrees, center (1.5, 1.5)>
    """
    _refuse_empty(corners, "rectangle")
    if len(corners) == 1:
        x, y = corners[0].tolist()
        return Rectangle(corners.repeat(4, axis=0), (x, y), 0.0, 0.0, 0.0, 0.0)
    ring = _counter_clockwise(corners, plane)
    state, _ = _least_frame(ring, by_area=True)
    box = np.empty((4, 2))
    x, y, length, across, angle, area = measure_rectangle(ring, state, box)
    return Rectangle(_in_hull_order(box, plane), (x, y), length, across, angle, area)


def min_circle(corners: FloatArray, plane: str | None) -> Circle:
    """The least circle round a hull's corners, which may wind either way.

    >>> min_circle(np.array([[0.0, 0.0], [8.0, 0.0], [8.0, 6.0]]), None)
    Circle(center=(4.0, 3.0), radius=5.0)
    """
    _refuse_empty(corners, "circle")
    points, state = corners.copy(), np.zeros(welzl_circle.STATE_WORDS, np.int64)
    while not welzl_circle.seek_circle(points, CHUNK, state):
        pass
    x, y = welzl_circle.circle_centre(points, state)
    radius = 0.0
    for start in range(0, len(points), CHUNK):
        radius = welzl_circle.grow_radius(points[start : start + CHUNK], x, y, radius)
    return Circle((x, y), radius)


def diameter(corners: FloatArray, plane: str | None) -> float:
    """The greatest distance between two of a hull's corners."""
    if len(corners) < 2:
        return 0.0
    ring, state = (
        _counter_clockwise(corners, plane),
        np.zeros(rotating_calipers.STATE_WORDS, np.int64),
    )
    return max(
        rotating_calipers.longest_span(ring, start, stop, state) for start, stop in _chunks(ring)
    )


def width(corners: FloatArray, plane: str | None) -> float:
    """The least distance between two parallel lines that hold a hull's corners."""
    if len(corners) < 3:
        return 0.0
    return _least_frame(_counter_clockwise(corners, plane), by_area=False)[1]


def _least_frame(ring: FloatArray, *, by_area: bool) -> tuple[NDArray[np.int64], float]:
    state = np.zeros(rotating_calipers.STATE_WORDS, np.int64)
    for start, stop in _chunks(ring):
        across = rotating_calipers.seek_least(ring, start, stop, by_area, state)
    return state, across


def _chunks(ring: FloatArray) -> list[tuple[int, int]]:
    return [(start, min(start + CHUNK, len(ring))) for start in range(0, len(ring), CHUNK)]


def _counter_clockwise(corners: FloatArray, plane: str | None) -> FloatArray:
    return np.ascontiguousarray(corners[::-1] if plane == "xz" else corners)


def _in_hull_order(box: FloatArray, plane: str | None) -> FloatArray:
    ring = box[::-1] if plane == "xz" else box
    heights = ring[:, ::-1].tolist()
    first = heights.index(min(heights))
    return np.concatenate((ring[first:], ring[:first]))


def _refuse_empty(corners: FloatArray, shape: str) -> None:
    if not len(corners):
        raise InputError(f"a hull of no points has no enclosing {shape}")


def _geo_polygon(ring: list[list[float]]) -> dict[str, Any]:
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
