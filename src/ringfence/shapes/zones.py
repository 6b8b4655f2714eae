"""`Zones`: planar with no CRS, and with one, under the rules of geography."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from ringfence.coordinates.crs import (
    WGS84,
    CrsLike,
    Reprojection,
    in_degrees,
    is_on_globe,
    parse_crs,
)
from ringfence.coordinates.points import Plane, Points
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.outlines import Outlines, frozen_outlines
from ringfence.core.ragged import Rings, offsets, ring_zones, take_zones
from ringfence.errors import InputError, Option, warn_all
from ringfence.globe.antimeridian.cut import cut
from ringfence.globe.antimeridian.rays import cast_on_globe
from ringfence.globe.antimeridian.true_borders import true_borders
from ringfence.globe.antimeridian.unwrap import OVERSTEP, Way, fold, wrap
from ringfence.globe.draw_features import draw_zone_inputs
from ringfence.globe.ellipsoid import areas_on_globe, ellipsoid_of, laid_flat, projected_rings
from ringfence.globe.nearest_zone import GlobeTree
from ringfence.globe.units import distance_limit
from ringfence.plane.areas import Areas
from ringfence.plane.boundary import Edges, Rays, boundary_of
from ringfence.plane.locate import lookup_points, pair_as_counted
from ringfence.plane.nearest_edge import EdgeTree
from ringfence.shapes.polygon import Polygon
from ringfence.shapes.seam_polygon import zone_polygon
from ringfence.shapes.zone_boundaries import BoundedZones
from ringfence.shapes.zone_inputs import PolygonsLike, are_polygons

if TYPE_CHECKING:
    import pyarrow as pa
    import pyproj

Geographic = bool | Literal["declared"] | None

_WIDEST_MAP = 400  # Degrees: the world, with room to keep Chukotka or Greenland in one piece.


class Zones(BoundedZones):
    """An immutable sequence of polygons that says which one each point is in.

    A zone covers its boundary. Zones may overlap, and an empty or missing one keeps its number
    and covers nothing. With a CRS the zones follow the rules of geography: measures are in metres,
    and in degrees, longitudes a whole turn apart are one place. With none they are planar.

    Parameters
    ----------
    polygons
        Each a `Polygon`, a ring of points, or what `Polygon.from_geometry` reads. A GeoDataFrame,
        a GeoSeries, a FeatureCollection or another `Zones` brings its fields and CRS. The keys of
        a dict of shapes become the field `name`.
    plane
        How to read points of three components. By default, as the polygons do.
    crs
        The CRS of the coordinates, in place of any that they bring.
    geographic
        False keeps zones in degrees planar. True takes zones with no CRS as WGS 84.
    antimeridian
        Whether edges of over 180° of longitude go the "short" or the "long" way round the world.
        By default each is judged, and one that could go either way is refused.

    Examples
    --------
    >>> zones = Zones([[(0, 0), (5, 0), (5, 4), (0, 4)], [(5, 0), (9, 0), (9, 4), (5, 4)]])
    >>> zones.lookup([(2, 2), (5, 2), (7, 2), (20, 2)])
    array([ 0,  0,  1, -1])
    >>> Zones(zones, crs="EPSG:4326")
    <Zones: 2 zones, 10 vertices, geographic, crs='WGS 84'>
    """

    _crs: Any = None
    # What the zones were made from, for making them again with other options.
    _stored: Outlines | None = None
    _options: dict[str, Any] = {"crs": None, "geographic": None, "antimeridian": None}  # noqa: RUF012
    _REMADE = (*BoundedZones._REMADE, "_globe_tree", "_border_tree", "_variants")

    def __init__(
        self,
        polygons: PolygonsLike,
        *,
        plane: Plane = None,
        crs: CrsLike | None = None,
        geographic: bool | None = None,
        antimeridian: Way = None,
    ) -> None:
        if isinstance(polygons, Zones):
            same = polygons.with_options(crs=crs, geographic=geographic, antimeridian=antimeridian)
            self._share(same, plane)
        elif crs is None and geographic is None and antimeridian is None and are_polygons(polygons):
            self._set_polygons(polygons, plane)  # type: ignore[arg-type]
        else:
            features, plane, way = draw_zone_inputs(
                polygons, plane, crs=crs, geographic=geographic, antimeridian=antimeridian
            )
            options = {"crs": features.crs, "geographic": geographic, "antimeridian": way}
            self._set_on_globe(features.outlines, features.attributes, plane, options, guess=False)
            warn_all(features.notes, stacklevel=2)

    @classmethod
    def from_outlines(
        cls,
        outlines: Outlines,
        *,
        attributes: "pa.Table | None" = None,
        plane: Plane = None,
        crs: CrsLike | None = None,
        geographic: Geographic = None,
        antimeridian: Way = None,
    ) -> Self:
        """Zones as a file stores them: with no CRS, they are WGS 84 if they fit degrees.

        :meta private:
        """
        zones = cls.__new__(cls)
        guess = geographic != "declared"
        chosen = geographic if guess else None
        options = {"crs": crs, "geographic": chosen, "antimeridian": antimeridian}
        zones._set_on_globe(outlines, attributes, plane, options, guess=guess)
        return zones

    def _set_on_globe(
        self, outlines: Outlines, attributes: Any, plane: Plane, options: Any, *, guess: bool
    ) -> None:
        crs, way = options["crs"], options["antimeridian"]
        if way not in (None, "short", "long"):
            raise InputError(Option("antimeridian"), f' must be "short" or "long", not {way!r}')
        self._geographic = _is_geographic(outlines, crs, options["geographic"], guess=guess)
        self._crs = WGS84 if self._geographic and crs is None else crs
        self._stored, self._options = outlines, options
        self._set(wrap(outlines, way) if self._geographic else outlines, attributes, plane)

    def with_options(self, *, guess: bool | None = None, **given: Any) -> "Zones":
        """These zones, with the options that are not None changed.

        `guess` says whether, with no CRS, zones that fit degrees are WGS 84: by default as before.

        :meta private:
        """
        options = self._options | {name: each for name, each in given.items() if each is not None}
        guess = self._geographic if guess is None else guess
        is_open = options["crs"] is None and options["geographic"] is None
        if options == self._options and not (is_open and guess != self._geographic):
            return self
        key = repr((options, guess))
        if key not in self._variants:  # So that job after job finds its index built.
            zones, stored = object.__new__(Zones), self._stored or self._outlines
            zones._set_on_globe(stored, self._attributes, self._plane, options, guess=guess)
            is_same = zones._crs is self._crs and zones._outlines is self._outlines
            self._variants[key] = None if is_same and not zones._geographic else zones
        return self._variants[key] or self

    @lazy_property
    def _variants(self) -> "dict[str, Zones | None]":
        return {}

    @property
    def geographic(self) -> bool:
        """Whether the coordinates are longitude and latitude on a globe."""
        return self._geographic

    @property
    def crs(self) -> "pyproj.CRS | None":
        """The CRS of the zones, and by default of queries, or None."""
        return None if self._crs is None else parse_crs(self._crs)

    @property
    def crs_as_given(self) -> CrsLike | None:
        """`crs` as text, where it was given so, which saves loading pyproj.

        :meta private:
        """
        return self._crs

    @property
    def declared_crs(self) -> CrsLike | None:
        """`crs_as_given`, unless that is only a guess.

        :meta private:
        """
        return self._crs if self._options["geographic"] is True else self._options["crs"]

    @property
    def drawn(self) -> Outlines:
        """The outlines to draw or write. Unlike `outlines`, they are cut at the antimeridian.

        :meta private:
        """
        return self._cut if self._geographic else self.outlines

    @lazy_property
    def _cut(self) -> Outlines:
        with delaying_fork():
            return cut(self.outlines)

    def _zone(self, number: int) -> Polygon:
        if not self._geographic:
            return super()._zone(number)
        return zone_polygon(self.drawn.zone(number), self.outlines.zone(number), self._plane)

    def _measure(self) -> Areas:
        if not self._is_on_globe:
            return super()._measure()
        return areas_on_globe(self.drawn, self._crs)

    @property
    def _is_on_globe(self) -> bool:
        return self._geographic or (is_on_globe(self._crs) and not in_degrees(self._crs))

    def _limit(self, max_distance: float | str) -> float:
        return distance_limit(max_distance, self._crs, in_metres=self._is_on_globe)

    def _nearest_edges(
        self, x: FloatArray, y: FloatArray, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        if not self._is_on_globe:
            return super()._nearest_edges(x, y, limit, threads)
        tree, to_degrees = self._globe_tree
        return tree.nearest(*to_degrees(x, y), limit=limit, threads=threads)

    @lazy_property
    def _globe_tree(self) -> tuple[GlobeTree, Reprojection]:
        with delaying_fork():
            degrees, move = self._in_degrees()
            return GlobeTree(Rings.of(degrees), ring_zones(degrees), ellipsoid_of(self._crs)), move

    def _in_degrees(self) -> tuple[Outlines, Reprojection]:
        if self._geographic:
            return self.drawn, Reprojection()
        degrees = laid_flat(projected_rings(Rings.of(self.outlines), self._crs), self.outlines)
        return degrees, Reprojection(self._crs, ellipsoid_of(self._crs).degrees_crs)

    @lazy_property
    def _edges(self) -> Edges:
        if not self._geographic:
            return Edges.of(self.outlines)
        lines, _, origins = true_borders(self.drawn)
        return Edges(boundary_of(self.drawn, lines, origins))

    def _cast(self, rays: Rays, floats: FloatArray, ints: IntArray) -> None:
        if self._geographic:
            return cast_on_globe(self._edges, rays, floats, ints)
        return super()._cast(rays, floats, ints)

    def _has_facts_of(self, other: Any) -> bool:
        is_alike = self._geographic == other._geographic and super()._has_facts_of(other)
        return is_alike and (self._crs is other._crs or self.crs == other.crs)

    def border_distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        """How far each point is from the outline of its `own` zone, or for -1 of the nearest.

        :meta private:
        """
        x, y = self._points(x, y, None, None).columns(0, len(x))
        distances, inside = np.empty(len(x)), own >= 0
        if not inside.all():
            distances[~inside] = self._nearest_edges(x[~inside], y[~inside], np.inf, 1)[1]
        (tree, move), own = self._border_tree, own[inside]
        x, y = move(x[inside], y[inside])
        if isinstance(tree, GlobeTree):
            distances[inside] = tree.nearest(x, y, limit=np.inf, threads=1, own=own)[1]
        else:
            distances[inside] = tree.distances(x, y, own)
        return np.where(np.isfinite(distances), distances, np.nan)

    @lazy_property
    def _border_tree(self) -> tuple[GlobeTree | EdgeTree, Reprojection]:
        if not self._is_on_globe:
            return EdgeTree.of(self.outlines, by_zone=True), Reprojection()
        with delaying_fork():
            degrees, move = self._in_degrees()
            lines, zones, _ = true_borders(degrees)
            return GlobeTree(lines, zones, ellipsoid_of(self._crs), by_zone=True), move

    def smallest(self, x: FloatArray, y: FloatArray) -> IntArray:
        """The zone of least area that covers each point. Of equal ones, the first.

        :meta private:
        """
        source = self._points(x, y, None, None)
        return lookup_points(self._index, source, 1, ranks=self._areas.ranks)

    def join_as_counted(self, x: FloatArray, y: FloatArray) -> IntArray:
        """The pairs of `join` that `count` counts by default, in no order.

        :meta private:
        """
        return pair_as_counted(self._index.for_points(len(x)), self._points(x, y, None, None))

    def only(self, chosen: BoolArray) -> "Zones":
        """These zones, with all but the chosen ones emptied.

        :meta private:
        """
        zones = object.__new__(Zones)
        zones._crs, zones._geographic, zones._options = self._crs, self._geographic, self._options
        kept = take_zones(self.outlines, np.flatnonzero(chosen))
        starts = offsets(np.diff(self.outlines.zone_starts) * chosen)
        zones._set(frozen_outlines(*kept[:3], starts), self._attributes, self._plane)
        return zones

    def _placed(self, points: Points, crs: CrsLike | None) -> Points:
        if crs is None and self._crs is not None:
            crs = ellipsoid_of(self._crs).degrees_crs if points.lonlat else points.crs
        if crs is None:
            return points.moved(_folded) if self._geographic else points
        if self._crs is None:
            raise InputError("the zones have no CRS to move points into: make them with crs=")
        reproject = Reprojection(crs, self._crs)
        warn_all(reproject.warnings, stacklevel=4)
        points = points.moved(reproject)
        return points.moved(_folded) if self._geographic else points

    def _one_point_path(self) -> Callable[..., int]:
        lookup = super()._one_point_path()

        def lookup_folded(x: float, y: float) -> int:
            return lookup(fold(np.array([x], np.float64)).item() if abs(x) > 180 else x, y)

        return lookup_folded if self._geographic else lookup

    def _facts(self) -> list[str]:
        crs = self.crs
        kind = "geographic" if self._geographic else "projected" if self._is_on_globe else "planar"
        return [*super()._facts(), kind, *([] if crs is None else [f"crs={crs.name!r}"])]


def as_zones(
    zones: Any, *, crs: Any = None, geographic: Geographic = None, antimeridian: Way = None
) -> Zones:
    """`Zones` from what `Zones` takes, read as a file would be. Options are `read_zones`'s.

    A map keeps what it was made with, but for the options that are given here.
    """
    guess = geographic != "declared"
    chosen: Any = geographic if guess else None
    if not isinstance(zones, Zones):
        zones = Zones(zones, crs=crs, geographic=chosen, antimeridian=antimeridian)
    return zones.with_options(crs=crs, geographic=chosen, antimeridian=antimeridian, guess=guess)


def fits_degrees(outlines: Outlines) -> bool:
    """Whether the coordinates could be longitudes and latitudes."""
    west, south, east, north = outlines.bounds()
    too_far = max(-west, east) > 360 + OVERSTEP or max(-south, north) > 90 + OVERSTEP
    return not (too_far or east - west > _WIDEST_MAP)


def _is_geographic(outlines: Outlines, crs: Any, geographic: bool | None, *, guess: bool) -> bool:
    if geographic not in (None, True, False):
        raise InputError(f'geographic must be True, False, "declared" or None, not {geographic!r}')
    may_guess = geographic is True or (guess and geographic is None)
    possible = (may_guess if crs is None else in_degrees(crs)) and fits_degrees(outlines)
    if geographic is True and not possible:
        raise InputError("the zones cannot be geographic: their coordinates are not degrees")
    return possible and geographic is not False


def _folded(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    return fold(x), y
