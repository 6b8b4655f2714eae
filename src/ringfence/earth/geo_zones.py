"""Zones that know where on Earth they are."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ringfence.earth.antimeridian.cut import cut
from ringfence.earth.antimeridian.unwrap import OVERSTEP, Way, fold, wrap
from ringfence.earth.crs import WGS84, Reprojection, in_degrees, is_on_globe, parse_crs
from ringfence.earth.ellipsoid import (
    ellipsoid_of,
    laid_flat,
    projected_rings,
    ring_areas,
    zone_areas,
)
from ringfence.earth.nearest_zone import GlobeTree
from ringfence.errors import (
    InputError,
)
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.outlines import Outlines
from ringfence.geometry.core.ragged import Rings, owners, reduce_runs
from ringfence.geometry.inputs.points import Points, read_points
from ringfence.geometry.search.nearest_edge import EdgeTree
from ringfence.geometry.shapes.zones import PlanarZones

Geographic = bool | Literal["declared"] | None

_WIDEST_MAP = 400  # Degrees: the world, with room to keep Chukotka or Greenland in one piece.


class Zones(PlanarZones):
    """`Zones` with the rules of geography: see `read_zones`, which makes one.

    On a geographic map, longitudes a whole turn apart are the same place, in zones and in queries.
    """

    _geographic = False
    _stored: Outlines
    _options: dict[str, Any]

    @classmethod
    def from_outlines(  # type: ignore[override]
        cls,
        outlines: Outlines,
        *,
        attributes: Any = None,
        crs: Any = None,
        geographic: Geographic = None,
        antimeridian: Way = None,
    ) -> "Zones":
        """Zones from outlines as they were stored, in the CRS that was declared for them."""
        if antimeridian not in (None, "short", "long"):
            raise InputError(f'antimeridian must be "short" or "long", not {antimeridian!r}')
        wraps = _is_geographic(outlines, crs, geographic)
        zones = super().from_outlines(
            wrap(outlines, antimeridian) if wraps else outlines,
            attributes=attributes,
            crs=WGS84 if wraps and crs is None else crs,
        )
        zones._geographic, zones._stored = wraps, outlines
        zones._options = {"crs": crs, "geographic": geographic, "antimeridian": antimeridian}
        return zones

    @property
    def geographic(self) -> bool:
        """Whether the coordinates are longitude and latitude on a globe."""
        return self._geographic

    @property
    def crs(self) -> Any:
        """The `pyproj.CRS` of the zones, and so of queries, or None."""
        return None if self._crs is None else parse_crs(self._crs)

    @property
    def crs_as_given(self) -> Any:
        """`crs` as text, where it was given so, which saves loading pyproj."""
        return self._crs

    @property
    def non_polygons(self) -> int:
        """How many features hold no polygon. They keep their numbers, and cover nothing."""
        return int(np.count_nonzero(np.diff(self.outlines.zone_starts) == 0))

    @cached_property
    def drawn(self) -> Outlines:
        """The outlines to draw or write. Unlike `outlines`, they are cut at 180°."""
        return cut(self.outlines) if self._geographic else self.outlines

    @cached_property
    def areas(self) -> FloatArray:
        """Each zone's area: in square metres on Earth, and otherwise in its own units."""
        if self._degrees is None:
            areas = zone_areas(self.outlines, _planar_areas(Rings.of(self.outlines)))
        else:
            areas = zone_areas(
                self._degrees, ring_areas(Rings.of(self._degrees), ellipsoid_of(self._crs))
            )
        areas.setflags(write=False)
        return areas

    def nearest(
        self, points: Any, y: Any = None, *, max_distance: float, threads: int | None = None
    ) -> tuple[Any, Any]:
        """The zone whose outline is nearest to each point, and how far that is.

        A point in a zone gets the first that covers it, at distance 0. With none within
        `max_distance`, the answers are -1 and NaN. Ties go to the lowest zone. Distances are in
        metres on Earth, and otherwise in the zones' own units.
        """
        if not max_distance >= 0:
            raise InputError(f"max_distance must be zero or more, not {max_distance}")
        limit = float(max_distance)
        source = self._read(points, y)
        x, y = source.columns(0, source.size)
        zones, distances = self.lookup(x, y, threads=threads), np.zeros(source.size)
        outside = zones < 0
        zones[outside], distances[outside] = self._search(x[outside], y[outside], limit, threads)
        distances[zones < 0] = np.nan
        return source.shaped(zones), source.shaped(distances)

    def _search(
        self, x: FloatArray, y: FloatArray, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        if isinstance(self._tree, EdgeTree):
            return self._tree.nearest(x, y, limit=limit, threads=threads)
        return self._tree.nearest(*self._to_degrees(x, y), limit=limit, threads=threads)

    @cached_property
    def _tree(self) -> EdgeTree | GlobeTree:
        return EdgeTree(self.outlines) if self._degrees is None else GlobeTree(self._degrees)

    @cached_property
    def _to_degrees(self) -> Reprojection:
        return Reprojection() if self._geographic else Reprojection(self._crs, WGS84)

    @cached_property
    def _degrees(self) -> Outlines | None:
        """The zones in longitude and latitude, unless they are on no globe."""
        if self._geographic:
            return self.drawn
        if in_degrees(self._crs) or not is_on_globe(self._crs):
            return None
        return laid_flat(projected_rings(Rings.of(self.outlines), self._crs), self.outlines)

    def _read(self, points: Any, y: Any) -> Points:
        source = read_points(points, y)
        return _Folded(source) if self._geographic else source

    def _one_point_path(self) -> Callable[..., int]:
        lookup = super()._one_point_path()

        def lookup_folded(x: float, y: float) -> int:
            return lookup(fold(np.array([x], np.float64)).item() if abs(x) > 180 else x, y)

        return lookup_folded if self._geographic else lookup

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_tree"}


class _Folded(Points):
    """Points whose longitudes are brought into -180..180 as they are read."""

    __slots__ = ()

    def __init__(self, source: Points) -> None:
        for name in Points.__slots__:
            setattr(self, name, getattr(source, name))

    def columns(self, start: int, stop: int) -> tuple[FloatArray, FloatArray]:
        x, y = super().columns(start, stop)
        return fold(x), y


def as_zones(
    zones: Any, *, crs: Any = None, geographic: Geographic = None, antimeridian: Way = None
) -> Zones:
    """A `ZoneMap` from one, from `Zones`, or from what `Zones` takes. Options are `read_zones`'s.

    A map keeps what it was read with, but for the options that are given here.
    """
    if not isinstance(zones, Zones) or not hasattr(zones, "_options"):
        plain = zones if isinstance(zones, PlanarZones) else PlanarZones(zones)
        return Zones.from_outlines(
            plain.outlines,
            attributes=plain.attributes,
            crs=plain.crs if crs is None else crs,
            geographic=geographic,
            antimeridian=antimeridian,
        )
    options = dict(zones._options)
    if geographic == "declared" and (
        options["geographic"] is not None or options["crs"] is not None or not zones.geographic
    ):
        geographic = None  # It could change nothing, or would undo a choice that the user made.
    given = {"crs": crs, "geographic": geographic, "antimeridian": antimeridian}
    options |= {name: value for name, value in given.items() if value is not None}
    if options == zones._options:
        return zones
    return Zones.from_outlines(zones._stored, attributes=zones.attributes, **options)


def fits_degrees(outlines: Outlines) -> bool:
    """Whether the coordinates could be longitudes and latitudes."""
    west, south, east, north = outlines.bounds()
    too_far = max(-west, east) > 360 + OVERSTEP or max(-south, north) > 90 + OVERSTEP
    return not (too_far or east - west > _WIDEST_MAP)


def _is_geographic(outlines: Outlines, crs: Any, geographic: Geographic) -> bool:
    if geographic not in (None, True, False, "declared"):
        raise InputError(f'geographic must be True, False, "declared" or None, not {geographic!r}')
    degrees = in_degrees(crs) or (crs is None and geographic != "declared")
    possible = degrees and fits_degrees(outlines)
    if geographic is True and not possible:
        raise InputError("the zones cannot be geographic: their coordinates are not degrees")
    return possible and geographic is not False


def _planar_areas(rings: Rings) -> FloatArray:
    x, y = (rings.vertices - rings.vertices[rings.starts[owners(rings.starts)]]).T
    # Each ring starts and ends at the origin, so a step from one ring to the next adds nothing.
    return np.abs(reduce_runs(np.add, x * np.roll(y, -1) - y * np.roll(x, -1), rings.starts, 0)) / 2
