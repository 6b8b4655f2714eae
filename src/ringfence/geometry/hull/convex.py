"""The convex hull of a set of points."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.geometry.core.arrays import FloatArray, IntArray, frozen
from ringfence.geometry.core.outlines import Bounds, Outlines, outlines_of_parts, overall_bounds
from ringfence.geometry.hull import enclosing
from ringfence.geometry.hull.find_corners import corner_indices
from ringfence.geometry.inputs.points import Plane, read_points, read_vertices
from ringfence.geometry.runtime.threads import run_interruptibly
from ringfence.geometry.shapes.region import Region
from ringfence.kernels.measure.rings import measure_hulls


class Hull(Region):
    """The result of `convex_hull`: corners only, with no repeats and no closing point.

    It starts at the lowest y, then the lowest x, and runs counter-clockwise. On the xz plane it
    starts at the lowest z and faces +y. No points, one point and collinear points give 0, 1 and 2
    corners.
    """

    def __init__(self, indices: IntArray, vertices: NDArray[Any], plane: Plane) -> None:
        self._indices, self._vertices, self._plane = frozen(indices), frozen(vertices), plane

    @property
    def indices(self) -> IntArray:
        """The corners' positions in the input. Of equal points, the first is used."""
        return self._indices

    @property
    def vertices(self) -> NDArray[Any]:
        """The input's own rows at `indices`, with all their components."""
        return self._vertices

    @property
    def corners(self) -> FloatArray:
        """`vertices` as (k, 2) float64 in the hull's plane: (x, z) pairs on xz."""
        return self._corners

    @property
    def outlines(self) -> Outlines:
        """The closed ring as flat, read-only arrays."""
        return self._outlines

    @property
    def area(self) -> float:
        return self._measures[0]

    @property
    def perimeter(self) -> float:
        """The way round. For two corners that is there and back."""
        return self._measures[1]

    @property
    def bounds(self) -> Bounds:
        """Least x, least y, greatest x and greatest y. They are NaN for an empty hull."""
        return overall_bounds(self._corners)

    @property
    def diameter(self) -> float:
        """The greatest distance between two of the points."""
        return enclosing.diameter(self._corners, self._plane)

    @property
    def width(self) -> float:
        """The least distance between two parallel lines that have all the points between them."""
        return enclosing.width(self._corners, self._plane)

    def min_rectangle(self) -> enclosing.Rectangle:
        """The rectangle of least area, at any angle, rounded outwards to hold every point."""
        return enclosing.min_rectangle(self._corners, self._plane)

    def min_circle(self) -> enclosing.Circle:
        """The smallest circle, rounded outwards to hold every point."""
        return enclosing.min_circle(self._corners, self._plane)

    @cached_property
    def _corners(self) -> FloatArray:
        return frozen(read_vertices(self._vertices, plane=self._plane))

    @cached_property
    def _outlines(self) -> Outlines:
        return outlines_of_parts([[self._corners]])

    @cached_property
    def _measures(self) -> tuple[float, float]:
        areas, perimeters = measure(self._corners, np.array([0, len(self._corners)], np.int64))
        return areas.item(), perimeters.item()

    def _marked_corners(self) -> FloatArray:
        return self._corners

    def __len__(self) -> int:
        return len(self._indices)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        corners = self._corners.tolist()
        if len(corners) == 1:
            return {"type": "Point", "coordinates": corners[0]}
        if len(corners) == 2:
            return {"type": "LineString", "coordinates": corners}
        return {"type": "Polygon", "coordinates": [corners + corners[:1]] if corners else []}

    def __repr__(self) -> str:
        plane = f", plane={self._plane!r}" if self._plane else ""
        return f"<Hull: corners={len(self)}, area={self.area:g}{plane}, bounds={self.bounds}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Hull, (self._indices, self._vertices, self._plane)


def measure(corners: FloatArray, starts: IntArray) -> tuple[FloatArray, FloatArray]:
    """The area and perimeter of each run of hull corners."""
    areas, perimeters = np.empty(len(starts) - 1), np.empty(len(starts) - 1)
    run_interruptibly(lambda: measure_hulls(corners, starts, areas, perimeters), size=len(corners))
    return frozen(areas), frozen(perimeters)


def convex_hull(
    points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
) -> Hull:
    """The smallest convex polygon that holds the points, with exactly the right corners.

    Parameters
    ----------
    points, y
        `x, y` or an (n, 2) array. All must be finite.
    plane
        "xy" or "xz", if points have three components.
    threads
        The most threads to use.

    Examples
    --------
    >>> hull = convex_hull([(1, 1), (0, 0), (4, 0), (2, 0), (4, 3), (0, 3)])
    >>> hull.indices, hull.area, hull.perimeter
    (array([1, 2, 4, 5]), 12.0, 14.0)
    """
    source = read_points(points, y, plane=plane)
    indices = corner_indices(source, clockwise=plane == "xz", threads=threads)
    return Hull(indices, source.rows(indices), plane)
