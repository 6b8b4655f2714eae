"""One polygon, with any holes and parts."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, Self, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import FloatArray, frozen
from ringfence.geometry.core.lazy import lazy_property
from ringfence.geometry.core.outlines import (
    Bounds,
    Outlines,
    check_limits,
    outlines_of_parts,
    small_ring,
)
from ringfence.geometry.inputs.forms import GeometryLike, Number, PointLike, PointsLike, Query
from ringfence.geometry.inputs.geometries import geojson_of, outlines_from_geometry
from ringfence.geometry.inputs.points import (
    Plane,
    check_plane,
    plain_point,
    read_number,
    read_points,
    read_vertices,
)
from ringfence.geometry.runtime.threads import run_ranges
from ringfence.geometry.runtime.warm_up import note_shape
from ringfence.geometry.search.nearest_edge import EdgeTree
from ringfence.geometry.shapes.region import Region
from ringfence.kernels.measure.affine import transform

_NO_HOLES = ()
_SMALLEST = math.ulp(0.0)
_ZERO, _ONE = (0.0, 0.0), (1.0, 1.0)


class Polygon(Region):
    """An immutable polygon that locates points exactly.

    A point is inside if a ray from it crosses the rings an odd number of times, so holes and
    rings that cross themselves need no repair. A ring with no area has a boundary and no inside,
    and one with no vertices covers nothing.

    Parameters
    ----------
    points, y
        The outer ring, as `x, y` or (n, 2): in either winding, open or closed.
    holes
        More rings, each (n, 2).
    plane
        "xy" or "xz", if points have three components. Later points are read the same way.

    Examples
    --------
    >>> field = Polygon([(0, 0), (8, 0), (8, 6), (0, 6)], holes=[[(2, 2), (4, 2), (3, 4)]])
    >>> field.contains(6, 3), field.contains(3, 3)
    (True, False)
    >>> field.locate([(1, 1), (8, 3), (9, 3)])
    array([ 1,  0, -1], dtype=int8)
    """

    def __init__(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        holes: Iterable[PointsLike] = _NO_HOLES,
        plane: Plane = None,
    ) -> None:
        if y is None and holes is _NO_HOLES and (small := small_ring(points)) is not None:
            self._outlines, self._plane = small, plane and check_plane(plane)
            return
        rings = [_read_ring(points, y, plane, "vertex")]
        for number, hole in enumerate(holes):
            rings.append(_read_ring(hole, None, plane, f"hole {number}, vertex"))
        self._set(outlines_of_parts([rings]), plane)

    @classmethod
    def from_geometry(cls, geometry: GeometryLike, *, plane: Plane = None) -> Self:
        """Read a GeoJSON mapping, anything with `__geo_interface__`, WKT or WKB.

        A multipolygon or collection is the union of its polygons. Altitudes are ignored, so
        `plane` only says how later points are read. An empty geometry covers nothing, and a point
        or a line is an `InputError`.

        Examples
        --------
        >>> Polygon.from_geometry("POLYGON ((0 0, 4 0, 0 3, 0 0))").covers(2, 1.5)
        True
        """
        if isinstance(geometry, Region):
            return cls.from_outlines(geometry.outlines, plane=plane or geometry.plane)
        return cls.from_outlines(outlines_from_geometry(geometry), plane=plane)

    @classmethod
    def from_outlines(cls, outlines: Outlines, *, plane: Plane = None) -> Self:
        """Wrap the flat arrays of one zone.

        :meta private:
        """
        polygon = cls.__new__(cls)
        polygon._set(outlines, check_plane(plane))
        return polygon

    def _set(self, outlines: Outlines, plane: Plane) -> None:
        self._outlines, self._plane = outlines, plane
        note_shape(self, len(outlines.vertices))

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays."""
        return self._outlines

    @property
    def parts(self) -> list[list[FloatArray]]:
        """Each part as a list of closed (n, 2) rings."""
        return self._outlines.parts()

    @property
    def edges(self) -> FloatArray:
        """(n, 4) rows of x1, y1, x2, y2, in input order, with each ring's closing edge."""
        return frozen(self._outlines.edges())

    @property
    def bounds(self) -> Bounds:
        """The bounding box: least x, least y, greatest x and greatest y. NaN if it is empty."""
        return self._outlines.bounds()

    @property
    def is_convex(self) -> bool:
        """Whether this is one ring, with some area, that turns one way and goes round once."""
        return self._index.winding != 0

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
        finite is at `-inf`, and so is every point from an empty polygon.

        Examples
        --------
        >>> Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).distance([(1, 3), (8, 3), (11, 10)])
        array([ 1.,  0., -5.])
        """
        if pair := plain_point(points, y, plane or self._plane):
            location = (self._compiled or self._locate_one)(*pair)
            return location * max(self._edge_tree.distance(*pair), _SMALLEST) if location else 0.0
        source = read_points(points, y, plane=plane or self._plane)
        locations = self._locate_many(source, (-1, 0, 1), threads)
        tree, distances = self._edge_tree, np.empty(source.size)

        def work(start: int, stop: int) -> None:
            lengths = tree.distances(*source.columns(start, stop))
            distances[start:stop] = locations[start:stop] * np.maximum(lengths, _SMALLEST)

        run_ranges(work, source.size, chunk=tree.chunk, threads=threads)
        return source.shaped(distances)

    def transformed(
        self,
        *,
        translate: PointsLike = _ZERO,
        rotate: float = 0,
        scale: PointsLike = 1,
        origin: PointsLike = _ZERO,
    ) -> "Polygon":
        """A new polygon: scaled and then rotated about `origin`, and then translated.

        `rotate` is in degrees from +x towards +y (or +z); quarter turns are exact. `scale` is one
        number or a pair. Transform the original each frame, so that rounding does not add up.
        A scale of 0 leaves a polygon with no area.

        Examples
        --------
        >>> Polygon([(0, 0), (4, 0), (0, 1)]).transformed(rotate=90, translate=(10, 0)).bounds
        (9.0, 0.0, 10.0, 4.0)
        """
        shift = _ZERO if translate is _ZERO else self._pair(translate, "translate")
        centre = _ZERO if origin is _ZERO else self._pair(origin, "origin")
        factors = _ONE
        if hasattr(scale, "__len__") or scale != 1:
            factors = self._pair(scale if hasattr(scale, "__len__") else (scale, scale), "scale")
        turn = _cosine_and_sine(read_number(rotate, "rotate"))
        if turn == (1.0, 0.0) and factors == _ONE:
            centre = _ZERO  # Going to the origin and back would only round.
        old, rings, parts, zones = self._outlines
        new = np.empty(old.shape)
        if not transform.unchecked(old, centre, factors, turn, shift, new):
            raise InputError("the transformed polygon is too large for float64")
        moved = object.__new__(Polygon)
        moved._set(Outlines(frozen(new), rings, parts, zones), self._plane)
        return moved

    def _pair(self, value: Any, name: str) -> tuple[float, float]:
        pair = plain_point(value, None, self._plane)
        if pair and math.isfinite(pair[0]) and math.isfinite(pair[1]):
            return pair
        rows = read_vertices(value, plane=self._plane, what=f"{name}: point")
        if len(rows) != 1:
            raise InputError(f"{name} must be one pair, not {len(rows)}")
        return rows[0, 0], rows[0, 1]

    @lazy_property
    def _edge_tree(self) -> EdgeTree:
        return EdgeTree.of(self._outlines)

    def _warm_up(self) -> None:
        self._index.for_total(math.inf)
        self.distance(0.0, 0.0)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(self.from_outlines, plane=self._plane), (self._outlines,)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return geojson_of(self._outlines)

    def __repr__(self) -> str:
        vertices, ring_starts, part_starts, _ = self._outlines
        if not len(vertices):
            return "<Polygon: empty>"
        rings, parts = len(ring_starts) - 1, len(part_starts) - 1
        facts = [f"edges={len(vertices) - int((ring_starts[1:] > ring_starts[:-1]).sum())}"]
        facts += [f"parts={parts}"] * (parts > 1) + [f"holes={rings - parts}"] * (rings > parts)
        facts += [f"plane={self._plane!r}"] * bool(self._plane)
        return f"<Polygon: {', '.join(facts)}, bounds={self.bounds}>"


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    quarters, rest = divmod(degrees, 90)
    cosine, sine = math.cos(math.radians(rest)), math.sin(math.radians(rest))
    if quarters % 2:
        cosine, sine = -sine, cosine
    return (cosine, sine) if quarters % 4 < 2 else (-cosine, -sine)


def _read_ring(points: Any, y: Any, plane: Plane, what: str) -> FloatArray:
    ring = read_points(points, y, plane=plane, what=what)
    if len(ring.shape) != 1:
        found = "one point" if not ring.shape else f"points in the shape {ring.shape}"
        raise InputError(f"a ring must be a list of points, not {found}; holes= is a list of rings")
    check_limits(vertices=ring.size)
    return read_vertices(ring)
