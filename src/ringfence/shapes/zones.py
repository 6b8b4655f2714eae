"""`Zones`: many polygons, lines or points, numbered from 0, behind one index."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

import math
import operator
import sys
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ringfence.cells.geometry.geometries import geojson_of
from ringfence.cells.names import find_column
from ringfence.coordinates.crs import WGS84, CrsLike, parse_crs
from ringfence.coordinates.points import (
    GeometryLike,
    Number,
    Plane,
    PointLike,
    Points,
    PointsLike,
    ZoneQuery,
    check_plane,
    plain_point,
    read_points,
)
from ringfence.core.answers import Location, ManyHits, OneHit
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.lines import LINE, POINT, point_outlines
from ringfence.core.outlines import Bounds, Outlines, check_limits, join_outlines
from ringfence.core.warm_up import note_shape
from ringfence.errors import InputError, Option, warn_all
from ringfence.globe.antimeridian import Way
from ringfence.globe.draw_features import draw_features
from ringfence.plane import locate
from ringfence.plane.contacts import cast_plain_ray, cast_rays
from ringfence.plane.raster import PixelGrid, ShapeLike, TransformLike, fill_zones, zone_dtype
from ringfence.shapes.overlaps import Overlaps, user_overlaps, zones_touching
from ringfence.shapes.placement import check_point, one_point_lookup, place_points
from ringfence.shapes.polygon import Polygon, polygon_of
from ringfence.shapes.region import Region, one_answer
from ringfence.shapes.seam_polygon import zone_polygon
from ringfence.shapes.svg import svg_of
from ringfence.shapes.zone_inputs import PolygonsLike, common_plane, read_features
from ringfence.shapes.zone_map import LookupRule, Overlap, ZoneMap, zone_map

if TYPE_CHECKING:
    import pyarrow as pa
    import pyproj
    from matplotlib.axes import Axes

CountRule = Literal["each", "first", "smallest", "all"]


class Zones:
    """An immutable sequence of polygons, lines or points. It finds those a point is in or near.

    A zone covers its boundary. Zones may overlap, and an empty or missing one keeps its number
    and covers nothing. With a CRS the zones follow the rules of geography: measures are in metres,
    and in degrees, longitudes 360° apart are one place. With none they are planar.

    A line or a point has no inside, and covers only what is exactly on it. Search those with
    `nearest`, or `join` with a distance.

    Parameters
    ----------
    polygons
        Each a `Polygon`, a ring of points, or any geometry, in the forms that
        `Polygon.from_geometry` reads. A GeoDataFrame, a GeoSeries, a FeatureCollection or another
        `Zones` brings its fields and CRS. Such a layer gives its polygons, or else its lines, or
        else its points. The keys of a dict of shapes become the field `name`.
    plane
        How to read points of three components. By default, as the polygons do.
    crs
        The CRS of the coordinates, in place of any that they bring.
    geographic
        False keeps zones in degrees planar. True takes zones with no CRS as WGS 84.
    antimeridian
        Whether edges of over 180° of longitude go the "short" or the "long" way around the world.
        By default each is judged, and one that could go either way is refused.

    Examples
    --------
    >>> zones = Zones([[(0, 0), (5, 0), (5, 4), (0, 4)], [(5, 0), (9, 0), (9, 4), (5, 4)]])
    >>> zones.lookup([(2, 2), (5, 2), (7, 2), (20, 2)])
    array([ 0,  0,  1, -1])
    >>> Zones(zones, crs="EPSG:4326")
    <Zones: 2 zones, 10 vertices, geographic, crs='WGS 84'>
    """

    #: The polygons that it was made from, if they are all ours. A trigger reads only those that
    #: moved, so a game that makes new zones each frame need not pay for joining them.
    _polygons: tuple[Polygon, ...] | None = None
    #: Looks up one point. As a `lazy_property` it would add a tenth to the time of each call.
    _lookup_one: Callable[[float, float], int] | None = None
    _is_projected: bool  # Set with `_lookup_one`.

    def __init__(
        self,
        polygons: PolygonsLike | ZoneMap,
        *,
        plane: Plane = None,
        crs: CrsLike | None = None,
        geographic: bool | None = None,
        antimeridian: Way = None,
    ) -> None:
        plane = check_plane(plane)
        has_options = not (crs is None and geographic is None and antimeridian is None)
        if (
            isinstance(polygons, (list, tuple))
            and not has_options
            and set(map(type, polygons)) == {Polygon}
        ):
            self._polygons, self._plane = tuple(polygons), common_plane(polygons, plane)
            vertices = sum([len(polygon._outlines.vertices) for polygon in polygons])
            check_limits(vertices=vertices, zones=len(polygons))
            note_shape(self, vertices)
            return
        if (known := zone_map(polygons)) is not None:
            zones = known.with_options(crs=crs, geographic=geographic, antimeridian=antimeridian)
            if plane not in (None, zones.plane):
                zones = ZoneMap(
                    zones.stored, zones.attributes, plane, zones.reference, zones.centers
                )
        else:
            assert not isinstance(polygons, ZoneMap)
            features, way = draw_features(
                read_features(polygons, plane=plane, crs=crs),
                geographic=geographic,
                antimeridian=antimeridian,
            )
            zones = ZoneMap.of_features(features, geographic=geographic, antimeridian=way)
            warn_all(features.notes, stacklevel=2)
        self._map, self._plane = zones, zones.plane
        note_shape(self, len(zones.outlines.vertices))

    @classmethod
    def from_points(
        cls,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        plane: Plane = None,
        crs: CrsLike | None = None,
        geographic: bool | None = None,
    ) -> "Zones":
        """A zone for each point, for `nearest` and `join` to search.

        Parameters
        ----------
        points, y, plane
            As for `lookup`. A point that is NaN, infinite or null gives an empty zone. To keep a
            table's other columns as fields, give it to `Zones` itself.
        crs, geographic
            As for `Zones`. A GeoSeries brings its own CRS, and columns named like longitude and
            latitude are WGS 84.

        Examples
        --------
        >>> import ringfence as rf
        >>> cities = rf.Zones.from_points([(2.35, 48.86), (-0.13, 51.51)], crs="EPSG:4326")
        >>> city, metres = cities.nearest(4.35, 50.85)
        >>> city, round(metres)
        (0, 263940)
        """
        source = read_points(points, y, plane=check_plane(plane))
        check_limits(zones=source.size)
        if crs is None:
            crs = WGS84 if source.crs is None and source.lonlat else source.crs
        outlines = point_outlines(np.column_stack(source.columns(0, source.size)))
        return cls(ZoneMap.of(outlines, plane=plane, crs=crs, geographic=geographic))

    @lazy_property
    def _map(self) -> ZoneMap:
        outlines = join_outlines([polygon.outlines for polygon in self._polygons or ()])
        return ZoneMap(outlines, plane=self._plane)

    @property
    def plane(self) -> Plane:
        """How points of three components are read: "xy", "xz", or None to refuse them."""
        return self._plane

    @property
    def geographic(self) -> bool:
        """Whether the coordinates are longitude and latitude on a globe."""
        return self._map.geographic

    @property
    def crs(self) -> "pyproj.CRS | None":
        """The CRS of the zones, and by default of queries, or None."""
        return None if self._map.crs is None else parse_crs(self._map.crs)

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays. On a geographic map they are not cut at 180°.

        A line is a ring that runs to its end and back, and a point is a ring of two equal vertices.
        """
        return self._map.outlines

    @property
    def attributes(self) -> "pa.Table | None":
        """The zones' fields, with one row a zone, or None."""
        return self._map.attributes

    @property
    def bounds(self) -> Bounds:
        """The bounding box: min x, min y, max x and max y. NaN with no vertices."""
        return self._map.bounds

    @property
    def non_polygons(self) -> int:
        """How many zones are empty, as a line among polygons is. They keep their numbers."""
        return self._map.non_polygons

    @property
    def areas(self) -> FloatArray:
        """The area that each zone covers: in square metres with a CRS, else in its own units.

        Parts that overlap count once, and the loops of a ring that crosses itself all count. An
        empty zone, a line and a point have 0.
        """
        return self._map.areas.values

    @overload
    def lookup(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        field: None = None,
        overlap: LookupRule = ...,
        **options: Unpack[ZoneQuery],
    ) -> int: ...
    @overload
    def lookup(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        field: str,
        overlap: LookupRule = ...,
        **options: Unpack[ZoneQuery],
    ) -> Any: ...
    @overload
    def lookup(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        field: None = None,
        overlap: LookupRule = ...,
        **options: Unpack[ZoneQuery],
    ) -> IntArray: ...
    @overload
    def lookup(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        field: str,
        overlap: LookupRule = ...,
        **options: Unpack[ZoneQuery],
    ) -> "pa.Array": ...
    def lookup(
        self,
        points: Any,
        y: Any = None,
        *,
        field: str | None = None,
        overlap: LookupRule = "first",
        crs: CrsLike | None = None,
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
        overlap
            With "smallest", a point in several zones gets the one of least area. With "nearest", a
            point in several circles gets the one with the nearest centre.
        crs
            The points' CRS, if it is not that of the zones. A GeoSeries brings its own, and
            columns named like longitude and latitude are WGS 84. With "none", the points are
            taken as they are, and are never refused.

        Returns
        -------
        zones
            An int, or an int64 array, with -1 for no zone. With `field`, the value or None, or a
            flat Arrow array with nulls. A point that is NaN, infinite or null is in no zone.

        Raises
        ------
        InputError
            If the points have no CRS and clearly are not in the zones', as when they are degrees
            and the zones are in feet.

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
            zones = self.lookup(points, y, overlap=overlap, crs=crs, plane=plane, threads=threads)
            return _field_of(self.attributes, field, zones)
        if crs is None and overlap == "first":
            u, v = points, y
            if y is None and type(points) is tuple and len(points) == 2:
                u, v = points
            if type(u) is not float or type(v) is not float:
                u, v = plain_point(points, y, plane or self._plane) or (None, None)
            if u is not None and (lookup := self._lookup_one or self._try_lookup_one()):
                zone = lookup(u, v)
                if zone < 0 and self._is_projected and -90.0 <= v <= 90.0:
                    check_point(self._map, u, v)
                return zone
        source = self._points(points, y, crs, plane)
        return source.shaped(self._map.lookup(source, overlap, threads))

    def _try_lookup_one(self) -> Callable[[float, float], int] | None:
        self._is_projected = self._map.is_projected
        self._lookup_one = one_point_lookup(self._map)
        return self._lookup_one

    def _points(self, points: object, y: object, crs: CrsLike | None, plane: Plane) -> Points:
        return place_points(self._map, read_points(points, y, plane=plane or self._plane), crs)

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
        points: object,
        y: object = None,
        *,
        crs: CrsLike | None = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> tuple[int | IntArray, int | NDArray[np.int32]]:
        """`lookup`, and how many zones cover each point: -1 and 0 for a point in none.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)], [(0, 0), (9, 0), (0, 9)]]).match(1, 1)
        (0, 2)
        """
        source = self._points(points, y, crs, plane)
        first, counts = self._map.match(source, threads)
        return source.shaped(first), source.shaped(counts)

    def join(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        max_distance: float | str | None = None,
        crs: CrsLike | None = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> IntArray:
        """The spatial join: every pair of a point and a zone that covers it.

        Parameters
        ----------
        max_distance
            Also pair a point with every zone within this distance, which is as for `nearest`.
        points, y, crs, plane, threads
            As for `lookup`.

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
        >>> zones.join([(6, 0)], max_distance=2)
        array([[0, 0],
               [0, 1]])
        """
        source = self._points(points, y, crs, plane)
        if max_distance is None:
            return self._map.join(source, threads)
        return self._map.near.join(source, self._map.distance_limit(max_distance), threads)

    def count(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        overlap: CountRule = "each",
        crs: CrsLike | None = None,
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
            return locate.count_in_every(self._map.index, source, overlap == "all", threads)
        if overlap not in ("first", "smallest"):
            choices = "each, first, smallest, all"
            raise InputError(Option("overlap"), f" must be one of {choices}, not {overlap!r}")
        return locate.count_points(self._map.index, source, self._map.ranks(overlap), threads)

    def overlaps(self, other: "PolygonsLike | Zones", *, threads: int | None = None) -> Overlaps:
        """Which of many shapes touch which zones, exactly, and how much they share.

        Parameters
        ----------
        other
            Polygons, lines or points, in any form that `Zones` takes. They are reprojected if they
            have another CRS. With none, they are taken to be in that of the zones.
        threads
            The most threads to use.

        Returns
        -------
        Overlaps
            The `pairs` of a shape and a zone, with the `size`, `share` and `iou` of each. An empty
            or missing shape is in no pair.

        Raises
        ------
        MemoryError
            If the pairs would not fit in memory.

        Examples
        --------
        >>> zones = Zones([[(0, 0), (4, 0), (4, 4), (0, 4)], [(4, 0), (8, 0), (8, 4), (4, 4)]])
        >>> found = zones.overlaps(["LINESTRING (1 1, 5 1)", "POINT (6 2)"])
        >>> found.pairs.tolist(), found.share
        ([[0, 0, 1], [0, 1, 1]], array([0.75, 0.25, 1.  ]))
        """
        return user_overlaps(other, self._map, threads)

    def intersecting(self, shape: "Region | GeometryLike | PointsLike") -> IntArray:
        """The numbers of the zones that share a point with one shape, exactly, in rising order.

        Parameters
        ----------
        shape
            One of our shapes, a geometry of any kind, or a ring of points. Two points are a line.

        Examples
        --------
        >>> zones = Zones([[(0, 0), (4, 0), (0, 4)], [(5, 0), (9, 0), (5, 4)]])
        >>> zones.intersecting([(3, 3), (6, 1)])
        array([1])
        """
        return zones_touching(shape, self._map)

    @overload
    def nearest(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        k: None = None,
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
        k: None = None,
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
        k: int | None = None,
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
        k: int | None = None,
        max_distance: float | str = ...,
        field: str,
        **options: Unpack[ZoneQuery],
    ) -> "tuple[pa.Array, FloatArray]": ...
    def nearest(
        self,
        points: object,
        y: object = None,
        *,
        k: int | None = None,
        max_distance: float | str = math.inf,
        field: str | None = None,
        crs: CrsLike | None = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> tuple[Any, Any]:
        """The zone that is nearest to each point, and how far that is.

        Parameters
        ----------
        k
            Find this many zones for each point, nearest first. The answers gain a last axis of
            this length. With `field`, the values are flat, with `k` for each point in turn.
        max_distance
            How far to look. It may carry a unit, as in "25km".
        points, y, field, crs, plane, threads
            As for `lookup`.

        Returns
        -------
        zones, distances
            A point in a zone gets the first that covers it, at distance 0. With no zone in reach,
            the answers are -1 and NaN. Ties go to the first zone. Distances are geodesic, in
            metres, where there is a CRS, and otherwise in the zones' own units. With `field`, its
            value or None takes the place of the number, in an Arrow array if there are several.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)]]).nearest(7, -4)
        (0, 5.0)
        >>> rf.Zones.from_points([(0, 0), (3, 0), (9, 9)]).nearest([(3, 4)], k=3, max_distance=5)
        (array([[ 1,  0, -1]]), array([[ 4.,  5., nan]]))
        """
        limit, source = self._map.distance_limit(max_distance), self._points(points, y, crs, plane)
        if k is None:
            zones, distances = map(source.shaped, self._map.near.nearest(source, limit, threads))
        else:
            if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
                raise InputError(Option("k"), f" must be a whole number of 1 or more, not {k!r}")
            found = self._map.near.k_nearest(source, int(k), limit, threads)
            zones, distances = (each.reshape(*source.shape, k) for each in found)
        return zones if field is None else _field_of(self.attributes, field, zones), distances

    def expect(self, count: float, *, threads: int | None = None) -> None:
        """Build the index now for this many points, which will come in batches. No answer changes.

        Parameters
        ----------
        threads
            The most threads to use.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)]]).expect(1_000_000)
        """
        self._map.index.for_total(count, threads)

    @overload
    def locate(
        self, points: PointLike, y: Number | None = None, *, zone: int, **options: Unpack[ZoneQuery]
    ) -> Location: ...
    @overload
    def locate(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        zone: ArrayLike,
        **options: Unpack[ZoneQuery],
    ) -> NDArray[np.int8]: ...
    def locate(
        self,
        points: object,
        y: object = None,
        *,
        zone: ArrayLike,
        crs: CrsLike | None = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Location | NDArray[np.int8]:
        """Whether point `i` is inside (1), on the boundary of (0) or outside (-1) zone `zone[i]`.

        Parameters
        ----------
        zone
            Zones' numbers, which broadcast with the points. -1 is no zone, as from `lookup`, and
            every point is outside it.
        points, y, crs, plane, threads
            As for `lookup`.

        Returns
        -------
        location
            A `Location` for one point and one zone, else an int8 array.

        Examples
        --------
        >>> import ringfence as rf
        >>> zones = rf.Zones([[(0, 0), (4, 0), (0, 4)], [(0, 0), (9, 0), (0, 9)]])
        >>> zones.locate([(2, 2), (2, 2), (6, 1)], zone=[0, 1, 0])
        array([ 0,  1, -1], dtype=int8)
        """
        numbers = self._zone_numbers(zone)
        source = self._points(points, y, crs, plane).spread_with(numbers.shape, "zones")
        numbers = np.broadcast_to(numbers, source.shape).reshape(-1)
        trees, starts = self._map.index.trees, self.outlines.zone_starts
        locations = locate.locate_in_own_zones(trees, starts, source, numbers, threads)
        return source.shaped(locations) if source.shape else Location(locations.item())

    def _zone_numbers(self, zone: ArrayLike) -> IntArray:
        numbers = np.asarray(zone)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise InputError(Option("zone"), f" takes zones' numbers, not {zone!r:.60}")
        if numbers.size and not -1 <= numbers.min() <= numbers.max() < len(self):
            stray = numbers.min() if numbers.min() < -1 else numbers.max()
            raise InputError(f"there is no zone {stray} among {len(self)}")
        return numbers

    @overload
    def raycast(
        self, start: PointLike, end: PointLike, **options: Unpack[ZoneQuery]
    ) -> OneHit | None: ...
    @overload
    def raycast(
        self, start: PointsLike, end: PointsLike, **options: Unpack[ZoneQuery]
    ) -> ManyHits: ...
    def raycast(
        self,
        start: object,
        end: object,
        *,
        crs: CrsLike | None = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> OneHit | ManyHits | None:
        """`Polygon.raycast` on all the zones at once. Of those met together, the first is given.

        A ray is straight in the zones' coordinates, and so is the answer given in them. In
        longitude and latitude it goes the short way around, and the antimeridian is no border.

        Examples
        --------
        >>> import ringfence as rf
        >>> zones = rf.Zones([[(6, 0), (8, 0), (6, 4)], [(2, 0), (4, 0), (2, 4)]])
        >>> zones.raycast((0, 1), (8, 1))
        Hit(point=(2.0, 1.0), fraction=0.25, normal=(-1.0, 0.0), edge=2, zone=1)
        >>> zones.raycast((5, 1), [(8, 1), (5, 9)]).zone
        array([ 0, -1])
        """
        zones, plane = self._map, plane or self._plane
        if crs is None and not zones.geographic:
            if (hit := cast_plain_ray(zones.walls, start, end, plane)) is not NotImplemented:
                if hit is None and zones.crs is not None:
                    check_point(zones, *plain_point(start, None, plane) or (0, 0))
                return hit
        # The starts settle the CRS. A ray may well end off the map.
        starts = self._points(read_points(start, plane=plane, what="start"), None, crs, plane)
        ends = read_points(end, plane=plane, what="end")
        is_bare = crs is None and not ends.is_table
        ends = zones.points(ends) if is_bare else self._points(ends, None, crs, plane)
        return cast_rays(zones.cast, zones.walls.chunk, starts, ends, threads)

    def rasterize(
        self,
        shape: ShapeLike,
        transform: TransformLike = None,
        dtype: DTypeLike | None = None,
        *,
        overlap: Overlap = "first",
        crs: CrsLike | None = None,
        threads: int | None = None,
    ) -> NDArray[np.signedinteger]:
        """An image of what `lookup` says of each pixel's centre: the first zone, or -1.

        Parameters
        ----------
        shape, transform, threads
            As for `Polygon.mask`. On a geographic map the grid's longitudes may run past 180.
        dtype
            A signed integer type. By default, the least that holds every zone's number.
        overlap, crs
            As for `lookup`. `crs` is that of the grid.

        Returns
        -------
        zones
            Neighbours leave no gap. A zone that covers no centre has no pixel.

        Raises
        ------
        MemoryError
            If the image would not fit in memory.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Zones([[(0, 0), (2, 0), (0, 2)], [(2, 0), (2, 2), (0, 2)]]).rasterize((2, 3))
        array([[ 0,  0, -1],
               [ 0,  1, -1]], dtype=int8)
        """
        ranks, dtype = self._map.ranks(overlap), zone_dtype(len(self), dtype)
        grid = PixelGrid(shape, transform)
        grid.require_memory(dtype)
        placed = self._points(grid, None, crs, None)
        assert isinstance(placed, PixelGrid)
        return fill_zones(self._map.index, placed, ranks, dtype, threads)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw on matplotlib axes, new ones by default, and return them.

        It needs the `plot` extra. An empty zone draws nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> rf.Zones([[(0, 0), (4, 0), (0, 4)]]).plot(ax) is ax
        True
        """
        from ringfence.plot.shapes import draw

        return draw(self._map.drawn, ax, plane=self._plane, geographic=self.geographic)

    def __len__(self) -> int:
        return len(self._map)

    def __getitem__(self, number: int) -> Polygon:
        if not -len(self) <= operator.index(number) < len(self):
            raise IndexError(f"there is no zone {number} among {len(self)}")
        zones, number = self._map, number % len(self)
        if zones.geographic:
            return zone_polygon(zones.drawn.zone(number), zones.outlines.zone(number), self._plane)
        return polygon_of(zones.outlines.zone(number), self._plane)

    def __iter__(self) -> Iterator[Polygon]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, item: Region | PointLike) -> bool:
        """Whether a zone covers this point, or is this shape."""
        if isinstance(item, Region):
            return any(item == zone for zone in self)
        return one_answer(self.lookup(item) >= 0)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        table = self.attributes
        has_fields = table is not None and table.num_columns
        rows = table.to_pylist() if table and has_fields else [{} for _ in range(len(self))]
        dimensions = self._map.dimensions
        shapes = self._map.shapes() if np.isin(dimensions, (POINT, LINE)).any() else None
        geometries = (
            geojson_of(zone.outlines)
            if shapes is None or dimensions[at] not in (POINT, LINE)
            else shapes[at].__geo_interface__
            for at, zone in enumerate(self)
        )
        features = [
            {"type": "Feature", "properties": row, "geometry": geometry}
            for geometry, row in zip(geometries, rows, strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Zones):
            return NotImplemented
        ours, theirs = self._map, other._map
        return ours is theirs or (
            (self._plane == "xz") == (other._plane == "xz")
            and ours.geographic == theirs.geographic
            and all(map(np.array_equal, ours.outlines, theirs.outlines))
            and _are_equal_tables(ours.attributes, theirs.attributes)
            and (ours.crs is theirs.crs or self.crs == other.crs)
        )

    def __hash__(self) -> int:
        return self._hash

    @lazy_property
    def _hash(self) -> int:
        return hash((self.outlines.vertices + 0.0).tobytes())  # Adding 0 turns -0 into 0.

    def __reduce__(self) -> tuple[type["Zones"], tuple[ZoneMap]]:
        return Zones, (self._map,)

    def __repr__(self) -> str:
        kind = {POINT: "points", LINE: "lines"}.get(self._map.dimension)
        facts = [f"{len(self):,} zones", kind or f"{len(self.outlines.vertices):,} vertices"]
        if self.attributes is not None:
            names = self.attributes.column_names
            facts.append(f"fields={names}" if len(names) <= 6 else f"{len(names)} fields")
        is_projected = self._map.is_projected
        facts.append("geographic" if self.geographic else "projected" if is_projected else "planar")
        if self.crs is not None:
            facts.append(f"crs={self.crs.name!r}")
        return f"<Zones: {', '.join(facts)}>"

    def _repr_svg_(self) -> str | None:
        return svg_of(self._map.drawn) if len(self.outlines.vertices) else None

    def _warm_up(self) -> None:
        self.expect(math.inf)
        self._map.near.search_for(sys.maxsize)
        self.raycast((0, 0), (0, 0))


def _field_of(table: "pa.Table | None", field: str, zones: Any) -> Any:
    """A field of these zones, with null for -1. A `DataArray` of zones gives another."""
    import pyarrow as pa

    from ringfence.cells.take_cells import as_indices, take_cells

    at = find_column([] if table is None else table.column_names, field, what="field")
    assert table is not None
    column = table.column(at)
    if isinstance(zones, int):
        return None if zones < 0 else column[zones].as_py()
    if column.type == pa.string_view():  # Few of Arrow's functions take those.
        column = column.cast(pa.large_string())
    values = take_cells(column.combine_chunks(), as_indices(np.asarray(zones).ravel()))
    if isinstance(zones, np.ndarray):
        return values
    if pa.types.is_dictionary(values.type):  # NumPy would get a category in place of a null.
        values = values.dictionary_decode()
    named = zones.copy(data=values.to_numpy(zero_copy_only=False).reshape(zones.shape))
    return named.rename(table.column_names[at])


def _are_equal_tables(first: "pa.Table | None", second: "pa.Table | None") -> bool:
    """Arrow's `equals`, but NaN equals NaN, so that a copy is equal."""
    if first is None or second is None:
        return first is second
    if first.schema != second.schema:
        return False
    pairs = zip(first.columns, second.columns, strict=True)
    return all(a.equals(b) or repr(a.to_pylist()) == repr(b.to_pylist()) for a, b in pairs)
