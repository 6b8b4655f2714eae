"""Many polygons, numbered from 0, behind one index: the queries that every `Zones` answers."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.coordinates.forms import Number, PointLike, PointsLike, ZoneQuery
from ringfence.coordinates.points import Plane, Points, plain_point, read_points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.errors import InputError, Option
from ringfence.kernels.locate.grid_query import lookup_one
from ringfence.plane import locate
from ringfence.plane.nearest_edge import EdgeTree
from ringfence.shapes.zone_list import ZoneList

if TYPE_CHECKING:
    import pyarrow as pa
    import pyproj

CountRule = Literal["each", "first", "smallest", "all"]
Crs: TypeAlias = Union[str, int, "pyproj.CRS", None]


class PlanarZones(ZoneList):
    """The queries, on a plane. The subclass that users see moves points and measures on a globe."""

    #: The function that looks up one point, with no Python in its way.
    _compiled: Callable[..., int] | None = None
    _REMADE = (*ZoneList._REMADE, "_compiled", "_edge_tree")

    @overload
    def lookup(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        field: None = None,
        **options: Unpack[ZoneQuery],
    ) -> int: ...
    @overload
    def lookup(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        field: str,
        **options: Unpack[ZoneQuery],
    ) -> Any: ...
    @overload
    def lookup(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        field: None = None,
        **options: Unpack[ZoneQuery],
    ) -> IntArray: ...
    @overload
    def lookup(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        field: str,
        **options: Unpack[ZoneQuery],
    ) -> "pa.Array": ...
    def lookup(
        self,
        points: Any,
        y: Any = None,
        *,
        field: str | None = None,
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Any:
        """The first zone that covers each point, so a point on a shared border has one owner.

        Parameters
        ----------
        points, y, plane, threads
            As for `Polygon.locate`.
        field
            Return this field of the zone in place of its number.
        crs
            The points' CRS, if it is not that of the zones. A GeoSeries brings its own, and
            columns named like longitude and latitude are WGS 84.

        Returns
        -------
        zones
            An int, or an int64 array, with -1 for no zone. With `field`, the value or None, or a
            flat Arrow array with nulls. A point that is NaN, infinite or null is in no zone.

        Examples
        --------
        >>> import ringfence as rf
        >>> countries = rf.read_zones("examples/data/countries_110m.geojson")
        >>> countries.lookup([2.35, -30.0], [48.86, 0.0], field="country").to_pylist()
        ['France', None]
        >>> countries.lookup(261_600, 6_251_000, crs="EPSG:3857")
        43
        """
        if field is not None:
            return self._field_of(
                self.lookup(points, y, crs=crs, plane=plane, threads=threads), field
            )
        if crs is None:
            is_pair = y is None and type(points) is tuple and len(points) == 2
            u, v = points if is_pair else (points, y)
            if type(u) is float and type(v) is float:
                return (self._compiled or self._lookup_one)(u, v)
            if pair := plain_point(points, y, plane or self._plane):
                return (self._compiled or self._lookup_one)(pair[0], pair[1])
        source = self._points(points, y, crs, plane)
        return source.shaped(locate.lookup_points(self._index, source, threads))

    @overload
    def match(
        self, points: PointLike, y: Number | None = None, **options: Unpack[ZoneQuery]
    ) -> tuple[int, int]: ...
    @overload
    def match(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[ZoneQuery]
    ) -> tuple[IntArray, NDArray[np.int32]]: ...
    def match(
        self,
        points: Any,
        y: Any = None,
        *,
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> tuple[Any, Any]:
        """`lookup`, and how many zones cover each point: -1 and 0 for a point in none.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)], [(0, 0), (9, 0), (0, 9)]]).match(1, 1)
        (0, 2)
        """
        source = self._points(points, y, crs, plane)
        cells = self._index.for_points(source.size, threads)
        first, counts = locate.match_points(cells, source, threads)
        return source.shaped(first), source.shaped(counts)

    def join(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> IntArray:
        """The spatial join: every pair of a point and a zone that covers it.

        Returns
        -------
        pairs
            Sorted (2, m) indices of points and of zones. With no pair, m is 0.

        Raises
        ------
        MemoryError
            If the pairs would not fit in memory.

        Examples
        --------
        >>> import ringfence as rf
        >>> zones = rf.Zones([[(0, 0), (4, 0), (0, 4)], [(0, 0), (9, 0), (0, 9)]])
        >>> zones.join([(1, 1), (50, 1), (6, 1)])
        array([[0, 0, 2],
               [0, 1, 1]])
        """
        source = self._points(points, y, crs, plane)
        return locate.pair_points(self._index.for_points(source.size, threads), source, threads)

    def count(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        overlap: CountRule = "each",
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> IntArray:
        """How many points are in each zone. With no points, every count is 0.

        Parameters
        ----------
        overlap
            With "each", a point counts in every zone that has it inside, and one that is only on
            borders counts once, in the first. So counts add up on a map of districts, and are
            right for ranges that overlap. "all" counts it in every zone that covers it, and
            "first" and "smallest" in one.

        Examples
        --------
        >>> import ringfence as rf
        >>> zones = rf.Zones([[(0, 0), (4, 0), (0, 4)], [(0, 0), (9, 0), (0, 9)]])
        >>> zones.count([(1, 1), (6, 1)]), zones.count([(1, 1), (6, 1)], overlap="first")
        (array([1, 2]), array([1, 1]))
        """
        source = self._points(points, y, crs, plane)
        if overlap in ("each", "all"):
            return locate.count_in_every(self._index, source, overlap == "all", threads)
        if overlap not in ("first", "smallest"):
            choices = "each, first, smallest, all"
            raise InputError(Option("overlap"), f" must be one of {choices}, not {overlap!r}")
        ranks = self._areas.ranks if overlap == "smallest" else None
        return locate.count_points(self._index, source, ranks, threads)

    @overload
    def nearest(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        max_distance: float | str = ...,
        field: None = None,
        **options: Unpack[ZoneQuery],
    ) -> tuple[int, float]: ...
    @overload
    def nearest(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        max_distance: float | str = ...,
        field: str,
        **options: Unpack[ZoneQuery],
    ) -> tuple[Any, float]: ...
    @overload
    def nearest(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        max_distance: float | str = ...,
        field: None = None,
        **options: Unpack[ZoneQuery],
    ) -> tuple[IntArray, FloatArray]: ...
    @overload
    def nearest(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        max_distance: float | str = ...,
        field: str,
        **options: Unpack[ZoneQuery],
    ) -> "tuple[pa.Array, FloatArray]": ...
    def nearest(
        self,
        points: Any,
        y: Any = None,
        *,
        max_distance: float | str = math.inf,
        field: str | None = None,
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> tuple[Any, Any]:
        """The zone whose outline is nearest to each point, and how far that is.

        Parameters
        ----------
        max_distance
            How far to look. It may carry a unit, as in "25km".
        points, y, field, crs, plane, threads
            As for `lookup`.

        Returns
        -------
        zones, distances
            A point in a zone gets the first that covers it, at distance 0. With no zone in reach,
            the answers are -1 and NaN. Ties go to the first zone. Distances are geodesic, in
            metres, where there is a CRS, and otherwise in the zones' own units.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)]]).nearest(7, -4)
        (0, 5.0)
        """
        limit, source = self._limit(max_distance), self._points(points, y, crs, plane)
        x, y = source.columns(0, source.size)
        zones = locate.lookup_points(self._index, read_points(x, y), threads)
        distances, outside = np.zeros(source.size), np.flatnonzero(zones < 0)
        if len(outside):
            found = self._nearest_edges(x[outside], y[outside], limit, threads)
            zones[outside], distances[outside] = found
        distances[zones < 0] = np.nan
        answers = source.shaped(zones)
        return answers if field is None else self._field_of(answers, field), source.shaped(
            distances
        )

    def expect(self, count: float, *, threads: int | None = None) -> None:
        """Index now for so many points, which will come in batches. It changes no answer.

        Parameters
        ----------
        threads
            The most threads to use.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)]]).expect(1_000_000)
        """
        self._index.for_total(count, threads)

    def _points(self, points: Any, y: Any, crs: Crs, plane: Plane) -> Points:
        return self._placed(read_points(points, y, plane=plane or self._plane), crs)

    def _placed(self, points: Points, crs: Crs) -> Points:
        """The points in the zones' coordinates. Every batch passes through here."""
        return points

    def _limit(self, max_distance: float | str) -> float:
        return float(max_distance)

    def _nearest_edges(
        self, x: FloatArray, y: FloatArray, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        return self._edge_tree.nearest_zones(x, y, limit=limit, threads=threads)

    @lazy_property
    def _edge_tree(self) -> EdgeTree:
        return EdgeTree.of(self._outlines)

    def _one_point_path(self) -> Callable[..., int]:
        """A function that looks up one point. A subclass that moves points wraps it."""
        return partial(lookup_one.unchecked, *self._index.for_single_points().arrays)

    def _lookup_one(self, x: float, y: float) -> int:
        self._compiled = self._one_point_path()
        return self._compiled(x, y)

    def _warm_up(self) -> None:
        self.expect(math.inf)
