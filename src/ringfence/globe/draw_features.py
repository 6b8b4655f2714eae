"""Outlines for features that are circles or closed lines, or whose edges are geodesics."""

from typing import Literal

import numpy as np

from ringfence.cells.geometry.features import Features, with_closed_lines
from ringfence.coordinates.crs import (
    MAX_LONGITUDE,
    WGS84,
    CrsLike,
    Reprojection,
    in_degrees,
    is_on_globe,
    parse_crs,
)
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import Outlines, check_limits, overall_bounds
from ringfence.core.ragged import Rings, assemble, owners, ring_zones
from ringfence.errors import InputError, Note, Option, counted
from ringfence.globe.antimeridian.unwrap import Way, box_fits_degrees, fits_degrees
from ringfence.globe.circles import SIDES, geodesic_circles, planar_circles
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.geodesic_edges import TOLERANCE, densify, refuse_inside_out
from ringfence.globe.radii import Radii, read_radii

#: The option `geographic` of `read_zones`.
Geographic = bool | Literal["declared"] | None


def draw_features(
    features: Features,
    *,
    crs: CrsLike | None = None,
    radius: float | str | None = None,
    geographic: Geographic = None,
    antimeridian: Way = None,
) -> tuple[Features, Way]:
    """Features whose outlines are all that they cover, and the way that their long edges go.

    The options are those of `read_zones`.
    """
    features = with_closed_lines(features if crs is None else features._replace(crs=crs))
    if features.edges != "planar" and features.has_polygons:
        features, antimeridian = _with_geodesic_edges(features), "short"
    if radius is not None and features.points is None:
        raise InputError(Option("radius"), " makes circles of points, and there are none")
    if features.points is not None and (radii := read_radii(features, radius)):
        features = _with_circles(features, features.points, radii, geographic)
    return features, antimeridian


def _with_geodesic_edges(features: Features) -> Features:
    crs = features.crs or WGS84
    if not (in_degrees(crs) and fits_degrees(features.outlines)):
        raise InputError(f"its edges are declared {features.edges}, but it is not in degrees")
    body = ellipsoid_of(crs)
    is_sphere = features.edges == "spherical"
    outlines = densify(features.outlines, body._replace(flattening=0) if is_sphere else body)
    if features.oriented:
        refuse_inside_out(outlines)
    paths = "great circles" if is_sphere else "geodesics"
    note = Note(f"The zones' edges are {paths}, which are followed to within {TOLERANCE:g} m.")
    return features._replace(outlines=outlines, crs=crs, edges="planar").noting(note)


def _with_circles(
    features: Features, points: FloatArray, radii: Radii, geographic: Geographic
) -> Features:
    rows = np.flatnonzero(np.isfinite(points).all(axis=1) & ~np.isnan(radii.values))
    centers, sizes = np.ascontiguousarray(points[rows]), radii.values[rows]
    if not len(rows) and not features.has_polygons:
        raise InputError("it has no polygons, and no point with a radius")
    check_limits(vertices=len(features.outlines.vertices) + (SIDES + 1) * len(rows))
    if np.isinf(sizes).any():
        raise InputError("a radius is infinite, which is over the limit")
    crs = _globe_crs(features, centers, radii.has_unit, geographic)
    rings = planar_circles(centers, sizes) if crs is None else _on_globe(centers, sizes, rows, crs)
    unit = "the coordinates' own units" if crs is None else "metres"
    source = radii.source if radii.has_unit else f"{radii.source}, in {unit}"
    note = Note(f"Made {counted(len(rows), 'circle')}, with the radius from {source}.")
    outlines = _with_rings(features.outlines, rings, rows)
    return features._replace(outlines=outlines, crs=crs or features.crs).noting(note)


def _globe_crs(
    features: Features, centers: FloatArray, has_unit: bool, geographic: Geographic
) -> CrsLike | None:
    """The CRS in which the circles are geodesic, or None if they are on a plane."""
    fit = fits_degrees(features.outlines) and box_fits_degrees(overall_bounds(centers))
    if features.crs is not None and is_on_globe(features.crs):
        if has_unit or geographic is not False or not in_degrees(features.crs):
            return features.crs
    elif features.crs is None and fit and geographic is not False:
        if geographic == "declared" and not has_unit:
            raise InputError(
                "a radius could be in metres or in the units of x and y: say which with ",
                Option("zones_crs", WGS84),
                " or ",
                Option("points_crs", "none"),
            )
        return WGS84
    if has_unit:
        raise InputError(
            "a radius with a unit needs a CRS on the globe: give ", Option("zones_crs")
        )
    return None


def _on_globe(centers: FloatArray, metres: FloatArray, zones: IntArray, crs: CrsLike) -> Rings:
    body = ellipsoid_of(crs)
    largest = 1.5 * body.radius  # Past a quarter of the way round, a ring's inside is in doubt.
    for row in np.flatnonzero(metres > largest)[:1]:
        raise InputError(f"zone {zones[row]} has a radius over the limit of {largest:,.0f} m")
    # On the CRS's own datum, the way there and back loses nothing to a datum shift.
    degrees = crs if in_degrees(crs) else parse_crs(crs).geodetic_crs
    degrees = degrees if in_degrees(degrees) else body.degrees_crs
    lonlat = np.column_stack(Reprojection(crs, degrees)(*centers.T))
    for row in np.flatnonzero(~(np.abs(lonlat) <= (MAX_LONGITUDE, 90)).all(axis=1))[:1]:
        raise InputError(f"zone {zones[row]} has its centre off the globe: {centers[row].tolist()}")
    rings = geodesic_circles(lonlat, metres, body)
    return Rings(np.column_stack(Reprojection(degrees, crs)(*rings.vertices.T)), rings.starts)


def _with_rings(outlines: Outlines, rings: Rings, zones: IntArray) -> Outlines:
    """The outlines, with one ring for each of these zones, which have none."""
    parts = np.concatenate([owners(outlines.part_starts), zones])
    every = np.concatenate([ring_zones(outlines), zones])
    return assemble(Rings.joined([Rings.of(outlines), rings]), parts, every, outlines.zone_count)
