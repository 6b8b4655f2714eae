"""What every single shape answers: a polygon, a hull, a rectangle or a circle."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias, Union, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.forms import GeometryLike, Number, PointLike, PointsLike, Query
from ringfence.coordinates.point_objects import is_rect
from ringfence.coordinates.points import Plane, plain_point, read_number, read_points
from ringfence.core.answers import ManyHits, ManyNearest, Nearest, OneHit, OneNearest, Pair
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import join_outlines
from ringfence.core.resources import SMALL, available_bytes
from ringfence.core.threads import run_ranges
from ringfence.errors import InputError
from ringfence.kernels.boundary.intersects import meet_shape
from ringfence.plane.boundary import Edges, Outline
from ringfence.plane.contacts import cast_plain_ray, cast_rays, clamp_points, nearest_points
from ringfence.plane.rtree import part_tree_of
from ringfence.shapes.base import Shape, one_answer
from ringfence.shapes.measurable import Measurable
from ringfence.shapes.ring_inputs import read_outlines

if TYPE_CHECKING:
    from ringfence.shapes.zone_list import ZoneList

Seed: TypeAlias = Union["np.random.Generator", int, None]

_SMALLEST = math.ulp(0.0)
_new = tuple.__new__  # A named tuple's own constructor takes as long as the answer.


class Region(Measurable):
    """A part of the plane with an inside, a boundary and an outside. It is a value: two are equal
    if they have the same rings, vertex for vertex, and both or neither are on the xz plane."""

    #: Whether `_outline` is `_edges`, so that one point can go straight to a kernel.
    _is_straight = True

    @overload
    def distance(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> float: ...
    @overload
    def distance(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> FloatArray: ...
    def distance(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """The distance to the nearest edge: positive inside, 0 on the boundary, negative outside.

        Its sign always equals `locate`, if need be by the smallest float. A point that is not
        finite is at `-inf`, and so is every point from an empty shape.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).distance([(1, 3), (8, 3), (11, 10)])
        array([ 1.,  0., -5.])
        """
        if (pair := plain_point(points, y, plane or self._plane)) and self._is_straight:
            location = (self._compiled or self._locate_one)(*pair)
            return location * max(self._edges.distance_one(*pair), _SMALLEST) if location else 0.0
        source = read_points(points, y, plane=plane or self._plane)
        locations = self._locate_many(source, (-1, 0, 1), threads)
        outline, distances = self._outline, np.empty(source.size)

        def work(start: int, stop: int) -> None:
            lengths = outline.distances(*source.columns(start, stop))
            distances[start:stop] = locations[start:stop] * np.maximum(lengths, _SMALLEST)

        run_ranges(work, source.size, chunk=outline.chunk, threads=threads)
        return source.shaped(distances)

    @overload
    def nearest(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> OneNearest: ...
    @overload
    def nearest(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> ManyNearest: ...
    def nearest(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """The nearest point of the boundary, from inside or outside, as a `Nearest`.

        Which edge that is on is exact. Of equally near places, the one with the least x and then y
        is given, and of the edges there, the first. The parameters are those of `locate`.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).nearest(3, 1)
        Nearest(point=(3.0, 0.0), distance=1.0, edge=0, normal=(0.0, -1.0))
        """
        if (pair := plain_point(points, y, plane or self._plane)) and self._is_straight:
            return _new(Nearest, self._edges.nearest_one(*pair))
        source = read_points(points, y, plane=plane or self._plane)
        return nearest_points(self._outline, source, threads)

    @overload
    def clamp(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        radius: float = 0,
        **options: Unpack[Query],
    ) -> Pair: ...
    @overload
    def clamp(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        radius: float = 0,
        **options: Unpack[Query],
    ) -> FloatArray: ...
    def clamp(
        self,
        points: Any,
        y: Any = None,
        *,
        radius: float = 0,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Any:
        """The nearest point that `covers` accepts, and that is `radius` or more from every edge.

        Parameters
        ----------
        radius
            The room that a round thing needs.
        points, y, plane, threads
            As for `locate`.

        Returns
        -------
        points
            A pair, or an array of them: (x, z) on the xz plane. A point that has the room stays as
            it is, and one that is not finite gives NaN.

        Raises
        ------
        InputError
            If no point has that much room, or the shape is empty.

        Examples
        --------
        >>> import ringfence as rf
        >>> arena = rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)])
        >>> arena.clamp(11, 3), arena.clamp(11, 10, radius=1)
        ((8.0, 3.0), (7.0, 5.0))
        """
        if type(radius) not in (int, float) or not 0 <= radius < 2**53:
            radius = read_number(radius, "radius", least=0)
        if (pair := plain_point(points, y, plane or self._plane)) and self._is_straight:
            found = self._edges.clamp_one(radius, *pair)
            if found[0] == found[0]:  # Else it is NaN, and the long way says why.
                return found
        if isinstance(y, Real) and (hasattr(points, "x") or np.shape(points)[-1:] in ((2,), (3,))):
            raise InputError(f"{y!r} could be a y or a radius: write radius={y!r}, or give rows")
        source = read_points(points, y, plane=plane or self._plane)
        return clamp_points(self._outline, source, radius, threads)

    @overload
    def raycast(
        self, start: PointLike, end: PointLike, **options: Unpack[Query]
    ) -> OneHit | None: ...
    @overload
    def raycast(self, start: PointsLike, end: PointsLike, **options: Unpack[Query]) -> ManyHits: ...
    def raycast(
        self, start: Any, end: Any, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """Where the segment from `start` to `end` first meets an edge, from either side.

        Whether it does, and which edge comes first, are exact. Touching counts, so a ray that
        starts on the boundary hits at once. Of edges that are met together, the first is given.

        Parameters
        ----------
        start, end
            Each is one point or rows of points, and they broadcast. A ray with a NaN misses.
        plane, threads
            As for `locate`.

        Returns
        -------
        Hit
            For one ray that meets nothing, None.

        Examples
        --------
        >>> import ringfence as rf
        >>> rock = rf.Polygon([(2, 0), (4, 0), (4, 4), (2, 4)])
        >>> rock.raycast((0, 1), (8, 1)).point, rock.raycast((0, 1), (1, 1))
        ((2.0, 1.0), None)
        >>> rock.raycast((0, 1), [(8, 1), (1, 1)]).edge
        array([ 3, -1])
        """
        plane = plane or self._plane
        if self._is_straight:
            if (hit := cast_plain_ray(self._edges, start, end, plane)) is not NotImplemented:
                return hit
        ends = (
            read_points(start, plane=plane, what="start"),
            read_points(end, plane=plane, what="end"),
        )
        return cast_rays(self._outline.cast, self._outline.chunk, *ends, threads)

    @overload
    def intersects(self, other: "ZoneList | Sequence[Region]") -> BoolArray: ...
    @overload
    def intersects(self, other: "Region | GeometryLike | PointsLike") -> bool: ...
    def intersects(self, other: Any) -> Any:
        """Whether two shapes share a point, exactly. Touching counts, and so does lying within.

        Parameters
        ----------
        other
            A shape, or what `Polygon` or `Polygon.from_geometry` takes. Two points are a segment.
            `Zones`, or a list of shapes, give an array with an answer for each.

        Examples
        --------
        >>> import ringfence as rf
        >>> rock = rf.Polygon([(0, 0), (4, 0), (0, 4)])
        >>> rock.intersects([(2, 2), (5, 2), (5, 5)]), rock.intersects(rf.Circle((3, 3), 1))
        (True, False)
        """
        if isinstance(other, Region):
            return self._meets(other)
        if isinstance(other, Shape):
            return self._outline.meets(other._edges.arrays.trees, other.outlines.zone_count)
        if isinstance(other, list | tuple) and all(map(_is_shape, other)):
            return self._meets_each(other)
        if pair := plain_point(other, None, self._plane):
            return self.covers(*pair)
        outlines = read_outlines(other, self._plane)
        return self._outline.meets(Edges.of(outlines).arrays.trees, 1).item()

    def _meets_each(self, shapes: Sequence[Any]) -> BoolArray:
        pieces = [
            each.outlines if isinstance(each, Region) else read_outlines(each, self._plane)
            for each in shapes
        ]
        met = self._outline.meets(part_tree_of(join_outlines(pieces)), len(shapes))
        for at in met.nonzero()[0].tolist():  # A circle's outline is a little too large.
            met[at] = getattr(shapes[at], "_is_straight", True) or self._meets(shapes[at])
        return met

    def _meets(self, other: "Region") -> bool:
        if other._is_straight:
            return meet_shape.unchecked(self._edges.arrays, other._edges.arrays)
        return other._meets(self)

    def sample(self, n: int, rng: Seed = None) -> FloatArray:
        """Points drawn uniformly from the area, as (n, 2) rows. `covers` accepts every one.

        Parameters
        ----------
        n
            How many.
        rng
            A NumPy `Generator`, or a seed for one. The same seed gives the same points.

        Raises
        ------
        InputError
            If the shape has no area.

        Examples
        --------
        >>> import ringfence as rf
        >>> pond = rf.Polygon([(0, 0), (8, 0), (0, 6)])
        >>> pond.covers(pond.sample(3, rng=1))
        array([ True,  True,  True])
        """
        if not isinstance(n, int | np.integer) or n < 0:
            raise InputError(f"n must be a whole number of 0 or more, not {n!r:.60}")
        if (needed := 18 * int(n)) > SMALL and needed > available_bytes():
            raise MemoryError(f"{n:,} points do not fit in the free memory")
        try:
            generator = np.random.default_rng(rng)
        except (TypeError, ValueError):
            raise InputError(f"rng must be a NumPy Generator or a seed, not {rng!r:.60}") from None
        points = np.empty((n, 2))
        if n:
            self._draw(generator, points)
            strays = ~self.covers(points)  # Rounding can leave one a hair outside.
            if strays.any():
                points[strays] = self.clamp(points[strays])
        return points

    @lazy_property
    def _outline(self) -> Outline:
        return self._edges

    def __contains__(self, point: PointLike) -> bool:
        return one_answer(self.covers(point))

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Region) and other._is_straight):
            return NotImplemented
        return self._has_outlines_of(other)

    def __hash__(self) -> int:
        return self._hash


def _is_shape(value: Any) -> bool:
    """Whether an item of a list is a whole shape, and not a point of a ring."""
    return is_rect(value) or (hasattr(value, "__geo_interface__") and not hasattr(value, "x"))
