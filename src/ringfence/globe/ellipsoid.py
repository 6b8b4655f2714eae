"""Metres on an ellipsoid, along edges that are straight in longitude and latitude.

A length is the integral of the speed along each edge. An area is the integral of the strip between
each edge and the equator, by Green's theorem. Both use Gauss-Legendre quadrature. Rings must be
closed, and may run along a pole. Projected rings are first densified in degrees.

Source of the formulas for the radii and the strip: Snyder, Map Projections: A Working Manual,
USGS Professional Paper 1395 (1987), chapters 3 and 4.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ringfence.coordinates.crs import (
    WGS84,
    CrsLike,
    Reprojection,
    in_degrees,
    is_wgs84_name,
    parse_crs,
)
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import delaying_fork
from ringfence.core.outlines import Outlines, make_outlines
from ringfence.core.ragged import Rings, offsets, owners, reduce_runs
from ringfence.globe.antimeridian import cut, wrap
from ringfence.plane.areas import Areas, ranked
from ringfence.plane.overlay import untangled, zone_totals

if TYPE_CHECKING:
    import pyproj

# Three-point Gauss-Legendre quadrature on 0..1, for edges of at most this many degrees.
_NODES = 0.5 + np.sqrt(0.15) * np.array([-1.0, 0.0, 1.0])
_WEIGHTS = np.array([5, 8, 5]) / 18
_LONGEST_STEP = 5.0
# Halving an edge quarters its bow, so this many rounds tame any edge that is smooth at all.
_MOST_HALVINGS = 14
# Every figure of the Earth in use is within this share of WGS 84's radius, and Venus is 5% off.
_EARTH_LIKE = 0.01

Unproject = Callable[[FloatArray, IntArray], FloatArray]
# Radians by which rounding can shift an edge, in its place or in the sums along it: 0.1 µm.
_ROUNDING = 2.0**-46


class Ellipsoid(NamedTuple):
    """The body that distances and areas are measured on."""

    radius: float  # Of the equator, in metres.
    flattening: float

    @property
    def eccentricity_squared(self) -> float:
        return self.flattening * (2 - self.flattening)

    @property
    def metres_a_degree(self) -> float:
        """Along the equator."""
        return self.radius * np.pi / 180

    @property
    def degrees_crs(self) -> str:
        """Longitude, east positive, and latitude on this body."""
        if self == EARTH:
            return WGS84
        return f"+proj=longlat +a={self.radius!r} +f={self.flattening!r} +type=crs"

    def geodesics(self) -> "pyproj.Geod":
        """pyproj's solver for shortest paths."""
        with delaying_fork():
            from pyproj import Geod

        return Geod(a=self.radius, f=self.flattening)


EARTH = Ellipsoid(6_378_137.0, 1 / 298.257223563)


def ellipsoid_of(crs: CrsLike | None) -> Ellipsoid:
    """WGS 84's for every datum on Earth, and the CRS's own for any other body."""
    own = None if crs is None or is_wgs84_name(crs) else parse_crs(crs).ellipsoid
    if own is None or abs(own.semi_major_metre / EARTH.radius - 1) < _EARTH_LIKE:
        return EARTH
    return Ellipsoid(own.semi_major_metre, 1 - own.semi_minor_metre / own.semi_major_metre)


def ring_areas(rings: Rings, body: Ellipsoid) -> FloatArray:
    """The square metres within each closed ring."""
    return np.abs(signed_ring_areas(rings, body))


def signed_ring_areas(rings: Rings, body: Ellipsoid) -> FloatArray:
    """The same, negative for a ring that runs clockwise."""

    def strip(latitude: FloatArray, east: FloatArray, _north: FloatArray) -> FloatArray:
        return _area_from_equator(latitude, body) * east

    return -_along_edges(rings, strip)


def ring_lengths(rings: Rings, body: Ellipsoid) -> FloatArray:
    """The metres round each closed ring."""

    def speed(latitude: FloatArray, east: FloatArray, north: FloatArray) -> FloatArray:
        squeeze = 1 - body.eccentricity_squared * np.sin(latitude) ** 2
        meridional = (1 - body.eccentricity_squared) / squeeze
        return (
            body.radius / np.sqrt(squeeze) * np.hypot(east * np.cos(latitude), north * meridional)
        )

    return _along_edges(rings, speed)


def zone_areas(outlines: Outlines, areas: FloatArray) -> FloatArray:
    """Each zone's area from those of its rings: in each part, the largest less the others."""
    largest = reduce_runs(np.maximum, areas, outlines.part_starts, 0)
    total = reduce_runs(np.add, areas, outlines.part_starts, 0)
    return reduce_runs(np.add, np.abs(2 * largest - total), outlines.zone_starts, 0)


def _along_edges(
    rings: Rings, rate: Callable[[FloatArray, FloatArray, FloatArray], FloatArray]
) -> FloatArray:
    """Integrate `rate(latitude, step east, step north)`, in radians, round each ring."""
    rings = rings.subdivided(_LONGEST_STEP)
    east, north = np.radians(rings.steps()).T
    start = np.radians(rings.vertices[:, 1])
    total = sum(
        weight * rate(start + node * north, east, north)
        for node, weight in zip(_NODES, _WEIGHTS, strict=True)
    )
    return reduce_runs(np.add, np.asarray(total), rings.starts, 0)


def _area_from_equator(latitude: FloatArray, body: Ellipsoid) -> FloatArray:
    """The area between the equator and a parallel, for one radian of longitude."""
    eccentricity = np.sqrt(body.eccentricity_squared)
    sine = np.sin(latitude)
    curved = sine / (1 - body.eccentricity_squared * sine**2)
    curved += np.arctanh(eccentricity * sine) / eccentricity if eccentricity else sine
    return body.radius**2 * (1 - body.eccentricity_squared) / 2 * curved


def to_degrees(
    rings: Rings, unproject: Unproject, tolerances: FloatArray, body: Ellipsoid
) -> Rings:
    """Closed projected rings in longitude and latitude, with vertices added until each ring's
    edges are within its tolerance, in metres, of the true curves.

    `unproject(points, rings)` gives NaN for a point off the globe, and that vertex is left out.
    """
    flat, starts = rings
    degrees = unproject(flat, owners(starts))
    doubtful = rings.edge_starts()
    for _ in range(_MOST_HALVINGS):
        edges = np.flatnonzero(doubtful)
        if not len(edges):
            break
        ring = np.searchsorted(starts, edges, side="right") - 1
        middles = (flat[edges] + flat[edges + 1]) / 2
        true = unproject(middles, ring)
        bowed = (
            body.metres_a_degree * _bow(degrees[edges], degrees[edges + 1], true) > tolerances[ring]
        )
        doubtful[edges[~bowed]] = False
        places = edges[bowed] + 1
        flat = np.insert(flat, places, middles[bowed], axis=0)
        degrees = np.insert(degrees, places, true[bowed], axis=0)
        doubtful = np.insert(doubtful, places, True)
        starts = starts + offsets(np.bincount(ring[bowed], minlength=len(starts) - 1))
    return Rings(degrees, starts).keep(np.isfinite(degrees[:, 0]))


def _bow(start: FloatArray, end: FloatArray, middle: FloatArray) -> FloatArray:
    """About how many degrees of arc `middle` is from halfway along the short way."""
    east = short_way(middle[:, 0] - start[:, 0] - short_way(end[:, 0] - start[:, 0]) / 2)
    north = middle[:, 1] - (start[:, 1] + end[:, 1]) / 2
    return np.hypot(east * np.cos(np.radians(middle[:, 1])), north)


def short_way(step: FloatArray) -> FloatArray:
    """A step in longitude, taken the short way round."""
    return step - 360 * np.round(step / 360)


def projected_rings(rings: Rings, crs: CrsLike) -> Rings:
    """Closed rings of any CRS in longitude and latitude, true to a centimetre."""
    body = ellipsoid_of(crs)
    move = Reprojection(crs, body.degrees_crs)
    tolerances = np.full(len(rings.sizes), 0.01)
    return to_degrees(rings, lambda points, _: np.column_stack(move(*points.T)), tolerances, body)


def laid_flat(rings: Rings, like: Outlines) -> Outlines:
    """Rings from `to_degrees`, grouped like other outlines, and cut to fit -180..180."""
    outlines = make_outlines(*rings, like.part_starts, like.zone_starts)
    return cut(wrap(outlines, "short", frames=False))


def short_way_lengths(rings: Rings, body: Ellipsoid) -> FloatArray:
    """`ring_lengths` of rings from `to_degrees`, whose longitudes jump at the seam."""
    x = rings.vertices[:, 0]
    turns = np.cumsum(np.round(np.diff(x, prepend=x[:1]) / 360))
    turns -= turns[rings.starts[owners(rings.starts)]]
    return ring_lengths(
        Rings(np.column_stack([x - 360 * turns, rings.vertices[:, 1]]), rings.starts), body
    )


def areas_on_globe(outlines: Outlines, crs: CrsLike) -> Areas:
    """What each zone covers on the ellipsoid. Zones in degrees must lie within -180..180."""
    body, simple = ellipsoid_of(crs), _unprojected(untangled(outlines)[0], crs)
    steps = np.radians(np.abs(Rings.of(simple).steps()).sum(axis=1))
    doubt = _ROUNDING * body.radius**2 * zone_totals(np.add, steps, simple)
    return ranked(ground_areas(simple, body.degrees_crs), doubt)


def ground_areas(simple: Outlines, crs: CrsLike) -> FloatArray:
    """The square metres of each zone, whose holes wind against its shells."""
    simple = _unprojected(simple, crs)
    areas = signed_ring_areas(Rings.of(simple), ellipsoid_of(crs))
    return np.abs(reduce_runs(np.add, areas, simple.part_starts[simple.zone_starts], 0))


def ground_lengths(lines: Rings, crs: CrsLike) -> FloatArray:
    """The metres along each line."""
    if in_degrees(crs):
        return ring_lengths(lines, ellipsoid_of(crs))
    return short_way_lengths(projected_rings(lines, crs), ellipsoid_of(crs))


def _unprojected(simple: Outlines, crs: CrsLike) -> Outlines:
    if in_degrees(crs):
        return simple
    return untangled(laid_flat(projected_rings(Rings.of(simple), crs), simple))[0]
