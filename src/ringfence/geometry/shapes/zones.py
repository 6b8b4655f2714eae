"""Many polygons, numbered from 0, behind one index."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Self

from ringfence.geometry.core.arrays import IntArray
from ringfence.geometry.core.outlines import Bounds, Outlines, check_limits, join_outlines
from ringfence.geometry.inputs.geometries import geojson_of
from ringfence.geometry.inputs.points import Plane, Points, check_plane, plain_point, read_points
from ringfence.geometry.runtime.warm_up import note_shape
from ringfence.geometry.search.cell_grid import GrowingIndex
from ringfence.geometry.search.locate_zones import (
    count_points,
    lookup_points,
    match_points,
    pair_points,
)
from ringfence.geometry.shapes.base import Shape
from ringfence.geometry.shapes.polygon import Polygon
from ringfence.geometry.shapes.zone_inputs import (
    are_polygons,
    common_plane,
    read_polygons,
    read_zone_inputs,
)
from ringfence.kernels.locate.grid_query import lookup_one


class PlanarZones(Shape):
    """An immutable sequence of polygons that says which one each point is in.

    A zone covers its boundary. Zones may overlap, and an empty or missing one keeps its number.

    Parameters
    ----------
    polygons
        Each a `Polygon`, a ring of points, or what `Polygon.from_geometry` reads. A GeoDataFrame
        or GeoSeries brings its attributes and CRS.
    plane
        How to read points of three components. By default, as the polygons do.

    Examples
    --------
    >>> zones = PlanarZones([[(0, 0), (5, 0), (5, 4), (0, 4)], [(5, 0), (9, 0), (9, 4), (5, 4)]])
    >>> points = [(2, 2), (5, 2), (7, 2), (20, 2)]
    >>> zones.lookup(points)
    array([ 0,  0,  1, -1])
    >>> zones.join(points)
    array([[0, 1, 1, 2],
           [0, 0, 1, 1]])
    >>> zones.count(points)
    array([2, 1])
    """

    #: The polygons that it was made from, if they are all ours. A trigger reads only those that
    #: moved, so a game that makes new zones each frame need not pay for joining them.
    _polygons: tuple[Polygon, ...] | None = None
    #: The function that looks up one point, with no Python in its way.
    _compiled: Callable[..., int] | None = None
    _attributes: Any = None
    _crs: Any = None

    def __init__(self, polygons: Any, *, plane: Plane = None) -> None:
        if are_polygons(polygons):
            self._polygons = tuple(polygons)
            self._plane = common_plane(polygons, check_plane(plane))
            vertices = sum([len(polygon._outlines.vertices) for polygon in polygons])
            check_limits(vertices=vertices, zones=len(polygons))
            note_shape(self, vertices)
        elif not isinstance(polygons, PlanarZones):
            outlines, plane, attributes, crs = read_zone_inputs(polygons, plane)
            self._set(outlines, attributes, crs, plane)
        else:
            outlines, plane = read_polygons(polygons, plane)
            self._set(outlines, None, None, plane)

    @classmethod
    def from_outlines(
        cls, outlines: Outlines, *, attributes: Any = None, crs: Any = None, plane: Plane = None
    ) -> Self:
        """Wrap flat arrays, with an Arrow table of one row a zone."""
        zones = cls.__new__(cls)
        zones._set(outlines, attributes, crs, plane)
        return zones

    def _set(self, outlines: Outlines, attributes: Any, crs: Any, plane: Plane) -> None:
        self._outlines, self._attributes, self._crs = outlines, attributes, crs
        self._plane = check_plane(plane)
        note_shape(self, len(outlines.vertices))

    @cached_property
    def _outlines(self) -> Outlines:
        return join_outlines([polygon.outlines for polygon in self._polygons or ()])

    @property
    def _index(self) -> GrowingIndex:
        # `setdefault` is atomic, so threads that race here all get one index.
        known = vars(self).get("_growing")
        return known or vars(self).setdefault("_growing", GrowingIndex(self._outlines))

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays."""
        return self._outlines

    @property
    def attributes(self) -> Any:
        """A `pyarrow.Table` with one row a zone, or None."""
        return self._attributes

    @property
    def crs(self) -> Any:
        """The `pyproj.CRS` of the zones, and so of queries, or None."""
        return self._crs

    @property
    def bounds(self) -> Bounds:
        """Least x, least y, greatest x and greatest y of all the zones."""
        return self.drawn.bounds()

    def lookup(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> Any:
        """The first zone that covers each point, or -1: an int, or an int64 array.

        Points are as for `Polygon.locate`.
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._lookup_one)(u, v)
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._lookup_one)(pair[0], pair[1])
        source = self._points(points, y, plane)
        return source.shaped(lookup_points(self._index, source, threads))

    def match(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> tuple[Any, Any]:
        """`lookup`, and how many zones cover each point."""
        source = self._points(points, y, plane)
        first, counts = match_points(self._index.for_points(source.size), source, threads)
        return source.shaped(first), source.shaped(counts)

    def join(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> IntArray:
        """Every pair of a point and a zone that covers it, as sorted (2, m) indices.

        Raises `MemoryError` if the pairs would not fit in memory.
        """
        source = self._points(points, y, plane)
        return pair_points(self._index.for_points(source.size), source, threads)

    def count(
        self, points: Any, y: Any = None, *, plane: Plane = None, threads: int | None = None
    ) -> IntArray:
        """How many points `lookup` puts in each zone."""
        return count_points(self._index, self._points(points, y, plane), threads)

    def expect(self, count: float) -> None:
        """Index now for so many points, which will come in batches. It changes no answer."""
        self._index.for_total(count)

    def _points(self, points: Any, y: Any, plane: Plane) -> Points:
        return self._read(read_points(points, y, plane=plane or self._plane), None)

    def _read(self, points: Any, y: Any) -> Points:
        """Every batch of points passes through here, for a subclass to move them."""
        return read_points(points, y)

    def _one_point_path(self) -> Callable[..., int]:
        """A function that looks up one point. A subclass that moves points wraps it."""
        return partial(lookup_one.unchecked, *self._index.for_single_points().arrays)

    def _lookup_one(self, x: float, y: float) -> int:
        self._compiled = self._one_point_path()
        return self._compiled(x, y)

    def __len__(self) -> int:
        return self._outlines.zone_count

    def __getitem__(self, number: int) -> Polygon:
        if not -len(self) <= operator.index(number) < len(self):
            raise IndexError(f"there is no zone {number} among {len(self)}")
        return Polygon.from_outlines(self.drawn.zone(number % len(self)), plane=self._plane)

    def __iter__(self) -> Iterator[Polygon]:
        return map(self.__getitem__, range(len(self)))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        has_fields = self._attributes is not None and self._attributes.num_columns
        rows = self._attributes.to_pylist() if has_fields else [{} for _ in range(len(self))]
        features = [
            {"type": "Feature", "properties": row, "geometry": geojson_of(zone.outlines)}
            for zone, row in zip(self, rows, strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}

    def __repr__(self) -> str:
        facts = [f"{len(self):,} zones", f"{len(self._outlines.vertices):,} vertices"]
        if self._attributes is not None:
            names = self._attributes.column_names
            facts.append(f"fields={names}" if len(names) <= 6 else f"{len(names)} fields")
        if self.crs is not None:
            facts.append(f"crs={getattr(self.crs, 'name', self.crs)!r}")
        return f"<Zones: {', '.join(facts)}>"

    def __getstate__(self) -> dict[str, Any]:
        remade = ("_growing", "_compiled", "_polygons")
        state = {name: value for name, value in vars(self).items() if name not in remade}
        return state | {"_outlines": self._outlines}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._set(self._outlines, self._attributes, self._crs, self._plane)

    def _warm_up(self) -> None:
        self.expect(math.inf)
