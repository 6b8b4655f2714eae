"""Metres on an ellipsoid, along edges that are straight in longitude and latitude.

A length is the integral of the speed along each edge, by the same quadrature as `ellipsoid_area`
uses. Rings must be closed, and may run along a pole. Projected rings are densified in degrees.

Source of the formulas for the radii: Snyder, Map Projections: A Working Manual, USGS Professional
Paper 1395 (1987), chapter 4.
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
from ringfence.kernels.measure.ellipsoid_area import LONGEST_STEP, NODE, fill_ring_areas
from ringfence.plane.areas import Areas
from ringfence.plane.overlay import untangled, zone_totals

if TYPE_CHECKING:
    import pyproj

# Halving an edge quarters its bow, so this many rounds tame any edge that is smooth at all.
_MOST_HALVINGS = 14
# Degrees of latitude. Nearer a pole, even a short edge may be far from a parabola in degrees.
_NEAR_POLE = 89.999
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
    squared = body.eccentricity_squared
    # As many terms as can change a float: 8 on Earth.
    powers = np.arange(np.ceil(np.log(2.0**-53) / np.log(max(squared, 2.0**-53))))[::-1]
    scale = body.radius * body.metres_a_degree * (1 - squared)
    series = scale * squared**powers * (powers + 1) / (2 * powers + 1)
    areas = np.empty(len(rings.starts) - 1)
    fill_ring_areas(np.ascontiguousarray(rings.vertices), rings.starts, series, areas)
    return areas


def ring_lengths(rings: Rings, body: Ellipsoid) -> FloatArray:
    """The metres round each closed ring."""
    rings, squared = rings.subdivided(LONGEST_STEP), body.eccentricity_squared
    east, north = np.radians(rings.steps()).T
    start, lengths = np.radians(rings.vertices[:, 1]), np.zeros(len(east))
    for node, weight in (0.5 - NODE, 5 / 18), (0.5, 8 / 18), (0.5 + NODE, 5 / 18):
        latitude = start + node * north
        squeeze = 1 - squared * np.sin(latitude) ** 2
        step = np.hypot(east * np.cos(latitude), north * ((1 - squared) / squeeze))
        lengths += weight * (body.radius / np.sqrt(squeeze) * step)
    return reduce_runs(np.add, lengths, rings.starts, 0)


def zone_areas(outlines: Outlines, areas: FloatArray) -> FloatArray:
    """Each zone's area from those of its rings: in each part, the largest less the others."""
    largest = reduce_runs(np.maximum, areas, outlines.part_starts, 0)
    total = reduce_runs(np.add, areas, outlines.part_starts, 0)
    return reduce_runs(np.add, np.abs(2 * largest - total), outlines.zone_starts, 0)


def to_degrees(
    rings: Rings,
    unproject: Unproject,
    tolerances: FloatArray,
    body: Ellipsoid,
    *,
    for_area: bool = False,
) -> Rings:
    """Closed projected rings in longitude and latitude, with vertices added until each ring's
    edges are within its tolerance, in metres, of the true curves.

    `unproject(points, rings)` gives NaN for a point off the globe, and that vertex is left out.

    `for_area` gives each edge one more vertex, at 4/3 of its bow. That triangle has the area of the
    curve (Archimedes), so the pieces of a shape add up to it far more closely than the tolerance.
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
        bows = _bows(degrees[edges], degrees[edges + 1], true)
        arcs = np.hypot(bows[:, 0] * np.cos(np.radians(true[:, 1])), bows[:, 1])
        bowed = body.metres_a_degree * arcs > tolerances[ring]
        doubtful[edges[~bowed]] = False
        is_last = ~bowed & (np.abs(true[:, 1]) < _NEAR_POLE) & (arcs > 0) & for_area
        true[is_last] += bows[is_last] / 3
        added = bowed | is_last
        places = edges[added] + 1
        flat = np.insert(flat, places, middles[added], axis=0)
        degrees = np.insert(degrees, places, true[added], axis=0)
        doubtful = np.insert(doubtful, places, bowed[added])
        starts = starts + offsets(np.bincount(ring[added], minlength=len(starts) - 1))
    return Rings(degrees, starts).keep(np.isfinite(degrees[:, 0]))


def _bows(start: FloatArray, end: FloatArray, middle: FloatArray) -> FloatArray:
    """How many degrees east and north `middle` is from halfway along the short way."""
    east = short_way(middle[:, 0] - start[:, 0] - short_way(end[:, 0] - start[:, 0]) / 2)
    return np.column_stack([east, middle[:, 1] - (start[:, 1] + end[:, 1]) / 2])


def short_way(step: FloatArray) -> FloatArray:
    """A step in longitude, taken the short way round."""
    return step - 360 * np.round(step / 360)


def projected_rings(rings: Rings, crs: CrsLike, *, for_area: bool = False) -> Rings:
    """Closed rings of any CRS in longitude and latitude, true to a centimetre."""
    body = ellipsoid_of(crs)
    move = Reprojection(crs, body.degrees_crs)

    def unproject(points: FloatArray, _rings: IntArray) -> FloatArray:
        return np.column_stack(move(*points.T))

    return to_degrees(rings, unproject, np.full(len(rings.sizes), 0.01), body, for_area=for_area)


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
    return Areas(ground_areas(simple, body.degrees_crs), doubt)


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
    rings = projected_rings(Rings.of(simple), crs, for_area=True)
    return untangled(laid_flat(rings, simple))[0]
