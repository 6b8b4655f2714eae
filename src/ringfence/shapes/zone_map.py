"""What stands behind `Zones`: outlines, where on Earth they lie, and their indexes.

Jobs, triggers and plots use this object directly. Its queries take points that are already in the
zones' coordinates, and give flat arrays. `placement` brings points into those coordinates.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.crs import WGS84, CrsLike, in_degrees, is_on_globe
from ringfence.coordinates.points import Plane, Points, read_points
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.lazy import delaying_fork, lazy_module, lazy_property
from ringfence.core.lines import AREA, EMPTY, LINE, emptied, shapes_of, zone_dimensions
from ringfence.core.outlines import Bounds, Outlines
from ringfence.core.ragged import bounded_ranges
from ringfence.core.threads import CHUNK
from ringfence.errors import InputError, Option
from ringfence.globe.antimeridian import Way, box_fits_degrees, cut, fits_degrees, fold, wrap
from ringfence.globe.units import distance_limit
from ringfence.kernels.locate.point_census import any_in_box
from ringfence.plane import locate
from ringfence.plane.areas import Areas, planar_areas
from ringfence.plane.locate import GrowingIndex
from ringfence.plane.rtree import EdgeTree

if TYPE_CHECKING:
    import pyarrow as pa

    from ringfence.globe import borders, surface
    from ringfence.kernels.distance import nearest_zones
    from ringfence.plane import boundary, intersections, nearest, walls
    from ringfence.shapes import growing_search
else:  # Looking up points needs none of these.
    borders = lazy_module("ringfence.globe.borders")
    surface = lazy_module("ringfence.globe.surface")
    nearest_zones = lazy_module("ringfence.kernels.distance.nearest_zones")
    boundary = lazy_module("ringfence.plane.boundary")
    intersections = lazy_module("ringfence.plane.intersections")
    nearest = lazy_module("ringfence.plane.nearest")
    walls = lazy_module("ringfence.plane.walls")
    growing_search = lazy_module("ringfence.shapes.growing_search")

#: Which one zone a point gets, of several that cover it.
Overlap = Literal["first", "smallest"]
LookupRule = Literal["first", "smallest", "nearest"]


@dataclass(frozen=True)
class Georeference:
    """How the coordinates of some zones are read."""

    #: As it was given. Parsing it would load pyproj.
    crs: CrsLike | None = None
    #: The coordinates are degrees, and longitudes that are 360° apart are one place.
    geographic: bool = False
    #: Nothing declared the CRS. It is WGS 84 only because the coordinates fit degrees.
    is_assumed: bool = False
    #: The user or the file's format said that the zones are planar, even if they fit degrees.
    stays_planar: bool = False
    antimeridian: Way = None

    def with_options(
        self, outlines: Outlines, crs: CrsLike | None, geographic: bool | None, antimeridian: Way
    ) -> Georeference:
        """This reference, changed by those options of `Zones` that are not None."""
        if antimeridian not in (None, "short", "long"):
            cause = f' must be "short" or "long", not {antimeridian!r}'
            raise InputError(Option("antimeridian"), cause)
        if geographic not in (None, True, False):
            raise InputError(
                f'geographic must be True, False, "declared" or None, not {geographic!r}'
            )
        way = antimeridian or self.antimeridian
        if crs is None and geographic is None:
            return self if way == self.antimeridian else replace(self, antimeridian=way)
        if crs is None and not self.is_assumed:
            crs = self.crs
        if crs is None and geographic:
            crs = WGS84
        stays_planar = self.stays_planar if geographic is None else not geographic
        are_degrees = not stays_planar and in_degrees(crs) and fits_degrees(outlines)
        if geographic and not are_degrees:
            raise InputError("the zones cannot be geographic: their coordinates are not degrees")
        return Georeference(crs, are_degrees, stays_planar=stays_planar, antimeridian=way)


PLANAR = Georeference()


class PlaneSurface:
    """Measures zones on a plane. `GlobeSurface` has the same methods."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines

    def areas(self) -> Areas:
        return planar_areas(self._outlines)

    @property
    def search(self) -> nearest.Search:
        return nearest.plane_search(self._outlines)

    def take_nearest_centers(
        self, centers: FloatArray, x: FloatArray, y: FloatArray, pairs: IntArray, chosen: IntArray
    ) -> None:
        """Of the sorted pairs of a point and a zone, write each point's with the nearest centre."""
        nearest_zones.take_nearest_centers(centers, x, y, pairs[0], pairs[1], chosen)

    def wall_distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        """The distance from each point to the walls of its `own` zone."""
        return self._walls.distances(x, y, own)

    @lazy_property
    def _walls(self) -> EdgeTree:
        return EdgeTree.of(walls.walls_of(self._outlines), by_zone=True)


class ZoneMap:
    """Immutable zones. Each index is built when it is first needed, and is left out of a pickle.

    The outlines have three forms, which differ only on a geographic map. `stored` is what was
    given. In `outlines`, which queries read, a ring that crosses 180° is whole on both sides of
    the map. In `drawn`, which is written and measured, it is cut at 180°.
    """

    def __init__(
        self,
        stored: Outlines,
        attributes: pa.Table | None = None,
        plane: Plane = None,
        reference: Georeference = PLANAR,
        centers: FloatArray | None = None,
    ) -> None:
        #: (n, 2), with NaN for a zone that is no circle. None if no zone is.
        self.centers = centers
        self.stored, self.attributes, self.plane = stored, attributes, plane
        self.reference, self.crs, self.geographic = reference, reference.crs, reference.geographic
        self.outlines = wrap(stored, reference.antimeridian) if self.geographic else stored
        self.index = GrowingIndex(self.outlines)
        self._other_readings: list[ZoneMap] = []

    @classmethod
    def of(
        cls,
        outlines: Outlines,
        attributes: pa.Table | None = None,
        plane: Plane = None,
        *,
        crs: CrsLike | None = None,
        geographic: bool | None = None,
        antimeridian: Way = None,
    ) -> Self:
        """A map with the options of `Zones`."""
        reference = PLANAR.with_options(outlines, crs, geographic, antimeridian)
        return cls(outlines, attributes, plane, reference)

    @classmethod
    def of_features(cls, features: Features, *, geographic: bool | None, antimeridian: Way) -> Self:
        """A map of what `draw_features` gave."""
        reference = PLANAR.with_options(features.outlines, features.crs, geographic, antimeridian)
        return cls(
            features.outlines, features.attributes, features.plane, reference, features.centers
        )

    def with_options(
        self,
        *,
        crs: CrsLike | None = None,
        geographic: bool | None = None,
        antimeridian: Way = None,
    ) -> ZoneMap:
        """This map, changed by those options of `Zones` that are not None."""
        return self._read_as(
            self.reference.with_options(self.stored, crs, geographic, antimeridian)
        )

    def assuming_degrees(self) -> ZoneMap:
        """This map in WGS 84, if nothing says what its coordinates are and they fit degrees."""
        if not self.may_be_degrees:
            return self
        return self._read_as(replace(self.reference, crs=WGS84, geographic=True, is_assumed=True))

    def as_declared(self) -> ZoneMap:
        """This map without what `assuming_degrees` assumed."""
        if not self.reference.is_assumed:
            return self
        return self._read_as(Georeference(antimeridian=self.reference.antimeridian))

    def _read_as(self, reference: Georeference) -> ZoneMap:
        """Each reading is kept, so that job after job on one map finds its index built."""
        for known in self, *self._other_readings:
            if known.reference == reference:
                return known
        other = ZoneMap(self.stored, self.attributes, self.plane, reference, self.centers)
        if other.outlines is self.outlines:
            other.index = self.index
        self._other_readings.append(other)
        return other

    def only(self, chosen: BoolArray) -> ZoneMap:
        """This map, with all but the chosen zones emptied."""
        kept = emptied(self.stored, chosen)
        return ZoneMap(kept, self.attributes, self.plane, self.reference, self.centers)

    def __reduce__(self) -> tuple[Callable[..., ZoneMap], tuple[object, ...]]:
        return ZoneMap, (self.stored, self.attributes, self.plane, self.reference, self.centers)

    def __len__(self) -> int:
        return self.outlines.zone_count

    @property
    def non_polygons(self) -> int:
        return int(np.count_nonzero(np.diff(self.outlines.zone_starts) == 0))

    @lazy_property
    def dimensions(self) -> IntArray:
        """For each zone: 2 if it has polygons, 1 for lines, 0 for points, and -1 if it is empty."""
        return zone_dimensions(self.stored)

    @lazy_property
    def dimension(self) -> int:
        """The greatest of `dimensions`."""
        return int(self.dimensions.max(initial=EMPTY))

    def shapes(self) -> ObjectArray:
        """One shapely geometry a zone, for writing."""
        return shapes_of(self.drawn)

    @lazy_property
    def drawn(self) -> Outlines:
        if not self.geographic:
            return self.outlines
        with delaying_fork():
            return cut(self.outlines)

    @property
    def bounds(self) -> Bounds:
        return self.drawn.bounds()

    @lazy_property
    def box(self) -> Bounds:
        """A box that holds `bounds`, and needs no cutting at the antimeridian."""
        if not len(self.outlines.vertices):
            return self.outlines.bounds()
        return tuple(self.index.trees.parts.boxes[-1].tolist())  # Every query needs that tree.

    @lazy_property
    def may_be_degrees(self) -> bool:
        """Whether nothing says what the coordinates are, and they fit degrees."""
        return self.crs is None and not self.reference.stays_planar and box_fits_degrees(self.box)

    @lazy_property
    def is_projected(self) -> bool:
        return is_on_globe(self.crs) and not in_degrees(self.crs)

    @property
    def is_on_globe(self) -> bool:
        """Whether the zones are geographic or projected, and so are measured in metres."""
        return self.geographic or self.is_projected

    @property
    def _surface_of(self) -> Callable[[Outlines], PlaneSurface | surface.GlobeSurface]:
        if self.crs is not None and self.is_on_globe:
            return partial(surface.GlobeSurface, crs=self.crs)
        return PlaneSurface

    @lazy_property
    def _surface(self) -> PlaneSurface | surface.GlobeSurface:
        return self._surface_of(self.drawn)

    @lazy_property
    def areas(self) -> Areas:
        with delaying_fork():
            return self._surface.areas()

    @lazy_property
    def walls(self) -> boundary.Edges:
        """The outline of what each zone covers, which is what rays meet."""
        if self.geographic:
            return borders.walls_on_globe(self.drawn)
        return boundary.Edges.of(self.outlines).walls()

    @lazy_property
    def operand(self) -> intersections.Operand:
        """What other shapes are intersected with."""
        index = self.index if self.drawn is self.outlines else GrowingIndex(self.drawn)
        return intersections.Operand(index)

    @property
    def near(self) -> nearest.NearZones:
        """The queries by distance. On the globe, that of a point on a line is not exactly 0."""
        covers = self.dimension == AREA or (self.dimension == LINE and self.is_on_globe)
        return nearest.NearZones(self._search.for_points, self.index if covers else None)

    @lazy_property
    def _search(self) -> growing_search.GrowingSearch:
        surface_of, crs = self._surface_of, self.crs if self.is_on_globe else None
        return growing_search.GrowingSearch(self.drawn, lambda some: surface_of(some).search, crs)

    def distance_limit(self, max_distance: float | str) -> float:
        """A user's greatest distance, in the unit of this map's distances."""
        return distance_limit(max_distance, self.crs, in_metres=self.is_on_globe)

    def ranks(self, overlap: Overlap) -> IntArray | None:
        """Of several zones, the one of least rank wins. With no ranks, the first does."""
        if overlap not in ("first", "smallest"):
            raise InputError(Option("overlap"), f" must be one of first, smallest, not {overlap!r}")
        return self.areas.ranks if overlap == "smallest" else None

    def points(self, x: FloatArray | Points, y: FloatArray | None = None) -> Points:
        """Points in the zones' coordinates as the queries take them: longitudes within ±180°."""
        points = x if isinstance(x, Points) else read_points(x, y)
        return points.moved(_folded) if self.geographic else points

    def any_in_box(self, x: FloatArray, y: FloatArray) -> bool:
        """Whether `box` holds a point. Codes for a missing position, such as 0, 0, do not count."""
        return any_in_box(fold(x) if self.geographic else x, y, self.box)

    def lookup(
        self, points: Points, overlap: LookupRule = "first", threads: int | None = 1
    ) -> IntArray:
        if overlap == "nearest":
            return self._lookup_by_center(points, threads)
        return locate.lookup_points(self.index, points, threads, ranks=self.ranks(overlap))

    def _lookup_by_center(self, points: Points, threads: int | None) -> IntArray:
        if self.centers is None:
            cause = " chooses among circles, and the zones are none: see "
            raise InputError(Option("overlap", "nearest"), cause, Option("radius"))
        columns = points.columns(0, points.size)
        zones, counts = self.match(read_points(*columns), threads)
        shared = np.flatnonzero(counts > 1)
        for start, stop in bounded_ranges(counts[shared], CHUNK):
            x, y = (axis[shared[start:stop]] for axis in columns)
            pairs, chosen = self.join(read_points(x, y), threads), zones[shared[start:stop]]
            self._surface.take_nearest_centers(self.centers, x, y, pairs, chosen)
            zones[shared[start:stop]] = chosen
        return zones

    def match(self, points: Points, threads: int | None = 1) -> tuple[IntArray, NDArray[np.int32]]:
        return locate.match_points(self.index, points, threads)

    def join(self, points: Points, threads: int | None = 1) -> IntArray:
        return locate.pair_points(self.index, points, threads)

    def join_as_counted(self, points: Points) -> IntArray:
        """The pairs of `join` that `Zones.count` counts by default."""
        return locate.pair_points(self.index, points, 1, borders_too=False)

    def border_distances(self, points: Points, own: IntArray) -> FloatArray:
        """How far each point is from the walls of its `own` zone, or for -1 of the nearest zone."""
        x, y = points.columns(0, points.size)
        distances, inside = np.empty(points.size), own >= 0
        if not inside.all():
            distances[~inside] = self.near.of_edges.nearest(
                read_points(x[~inside], y[~inside]), np.inf
            )[1]
        distances[inside] = self._surface.wall_distances(x[inside], y[inside], own[inside])
        return np.where(np.isfinite(distances), distances, np.nan)

    def cast(self, rays: boundary.Rays, floats: FloatArray, ints: IntArray) -> None:
        """`Edges.cast`. On a geographic map each ray goes the short way round."""
        if self.geographic:
            borders.cast_on_globe(self.walls, rays, floats, ints)
        else:
            self.walls.cast(rays, floats, ints)


def zone_map(zones: object) -> ZoneMap | None:
    """The map behind a `Zones`, or a map itself. None for any other object."""
    found = getattr(zones, "_map", zones)
    return found if isinstance(found, ZoneMap) else None


def _folded(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    return fold(x), y
