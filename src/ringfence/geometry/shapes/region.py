"""What `Polygon` and `Hull` share: locating points.

Each method repeats the test for two plain floats, since one more Python call would cost as much
as the answer.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ringfence.geometry.core.location import Location
from ringfence.geometry.inputs.points import Plane, plain_point, read_points
from ringfence.geometry.search.locate_polygon import Locator
from ringfence.geometry.shapes.base import Shape
from ringfence.kernels.locate.ray_crossing import Answers

# Indexed by location, so that -1 is the last.
_LOCATIONS = (Location.BOUNDARY, Location.INSIDE, Location.OUTSIDE)


class Region(Shape):
    """A part of the plane with an inside, a boundary and an outside."""

    # Once it is settled, the function that locates one point, with no Python in its way.
    _compiled: Callable[[float, float], int] | None = None

    def locate(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Whether each point is inside (1), on the boundary (0) or outside (-1).

        Parameters
        ----------
        points, y
            `x, y` as numbers or arrays, one pair, or an (n, 2) array. A point that is NaN,
            infinite or null is outside.
        plane
            How to read three components, if not as this shape was built.
        threads
            The most threads to use.

        Returns
        -------
        A `Location` for one point, else an int8 array of the points' shape.
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return _LOCATIONS[(self._compiled or self._locate_one)(u, v)]
        if pair := plain_point(points, y, plane or self._plane):
            return _LOCATIONS[(self._compiled or self._locate_one)(pair[0], pair[1])]
        found = self._answer((-1, 0, 1), np.int8, points, y, plane, threads)
        return _LOCATIONS[found] if isinstance(found, int) else found

    def contains(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Whether each point is strictly inside: a bool, or a bool array. See `locate`."""
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._locate_one)(u, v) > 0
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._locate_one)(pair[0], pair[1]) > 0
        return self._answer((0, 0, 1), np.bool_, points, y, plane, threads)

    def covers(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Whether each point is inside or on the boundary. See `locate`."""
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._locate_one)(u, v) >= 0
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._locate_one)(pair[0], pair[1]) >= 0
        return self._answer((0, 1, 1), np.bool_, points, y, plane, threads)

    def _answer(
        self, answers: Answers, dtype: Any, points: Any, y: Any, plane: Plane, threads: int | None
    ) -> Any:
        source = read_points(points, y, plane=plane or self._plane)
        return source.shaped(self._locator.locate(source, answers, threads).view(dtype))

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.outlines)

    def _locate_one(self, x: float, y: float) -> int:
        locate, is_final = self._locator.one_point_path()
        if is_final:
            self._compiled = locate
        return locate(x, y)
