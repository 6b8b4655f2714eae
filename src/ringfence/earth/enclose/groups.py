"""The outline round each group of points, ready to write, with its area and perimeter."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ringfence.earth.antimeridian.unwrap import fold
from ringfence.earth.crs import in_degrees, is_on_globe
from ringfence.earth.ellipsoid import (
    Ellipsoid,
    ellipsoid_of,
    laid_flat,
    projected_rings,
    ring_areas,
    ring_lengths,
    short_way_lengths,
    unit_vectors,
    zone_areas,
)
from ringfence.earth.enclose.local_projection import fit_on_globe
from ringfence.earth.enclose.seam_hulls import (
    box_corners,
    crosses_seam,
    geometries_of,
    hull_rings,
    split_hulls,
)
from ringfence.errors import (
    InputError,
)
from ringfence.geometry.core.arrays import FloatArray, IntArray, ObjectArray
from ringfence.geometry.core.ragged import Rings, offsets, owners
from ringfence.geometry.hull.convex import measure
from ringfence.geometry.hull.enclosing import min_circle, min_rectangle
from ringfence.geometry.hull.grouped import convex_hulls

Shape = Literal["hull", "box", "rectangle", "circle"]


class Enclosures(NamedTuple):
    """One entry a group, in order of first appearance.

    `geometries` are shapely's, in the points' coordinates: a point or a line where a group has no
    area. Measures are in metres on Earth, and otherwise in the points' own units.
    """

    groups: IntArray
    geometries: ObjectArray
    areas: FloatArray
    perimeters: FloatArray


def candidate_rows(x: FloatArray, y: FloatArray, groups: IntArray, *, geographic: bool) -> IntArray:
    """The rows, in order, that can still matter to `enclose` whatever rows follow.

    Groups are numbered from 0. On the globe the rows are the corners of each group's eastern and
    western points, which hold the hull's corners whether the map is later cut at 180° or at 0°.
    """
    x = _checked_longitudes(x, y) if geographic else x
    halves = 2 * np.asarray(groups, np.int64) + (x < 0) if geographic else groups
    wanted = np.zeros(len(x) + 1, dtype=bool)
    wanted[convex_hulls(x, y, groups=halves).indices] = True
    firsts = np.full(np.max(groups, initial=0) + 1, len(x))
    np.minimum.at(firsts, groups, np.arange(len(x)))
    wanted[firsts] = True  # These keep the order of the groups.
    return np.flatnonzero(wanted[:-1])


def central_rows(
    x: FloatArray, y: FloatArray, groups: IntArray, percent: float, *, geographic: bool
) -> IntArray:
    """The rows, in order, of the `percent` of each group that lie nearest to the group's mean.

    The number is rounded up, and points that tie with the last one kept are kept too.

    >>> x = np.array([0.0, 1, 2, 50])
    >>> central_rows(x, np.zeros(4), np.zeros(4, int), 75, geographic=False)
    array([0, 1, 2])
    """
    codes = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(codes)
    axes = unit_vectors(_checked_longitudes(x, y), y) if geographic else (x, y)
    distances = np.zeros(len(codes))
    for axis in axes:
        distances = np.hypot(distances, axis - (np.bincount(codes, axis) / sizes)[codes])
    kept = np.maximum(np.ceil(np.round(sizes * percent / 100, 9)).astype(np.int64), 1)
    cutoffs = distances[np.lexsort((distances, codes))[offsets(sizes)[:-1] + kept - 1]]
    return np.flatnonzero(distances <= cutoffs[codes])


def enclose(
    x: FloatArray, y: FloatArray, groups: IntArray, *, shape: Shape = "hull", crs: Any = None
) -> Enclosures:
    """Outline each group. The outline covers every point exactly, as it is written.

    >>> x, y = np.array([179.0, -179, -179, 179]), np.array([0.0, 0, 1, 1])
    >>> ranges = enclose(x, y, np.zeros(4, int), crs="EPSG:4326")
    >>> ranges.geometries[0].geom_type, round(ranges.areas[0] / 1e6)
    ('MultiPolygon', 24617)
    """
    if not len(x):
        return Enclosures(np.empty(0, np.int64), np.empty(0, object), np.empty(0), np.empty(0))
    labels, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    if in_degrees(crs):
        results = _on_globe(
            np.column_stack([_checked_longitudes(x, y), y]), codes, shape, ellipsoid_of(crs)
        )
    else:
        results = _on_plane(np.column_stack([x, y]), codes, shape, crs)
    order = np.argsort(firsts)
    geometries, areas, perimeters = results
    return Enclosures(labels[order], geometries[order], areas[order], perimeters[order])


def _checked_longitudes(x: FloatArray, y: FloatArray) -> FloatArray:
    for row in np.flatnonzero((np.abs(x) > 360) | (np.abs(y) > 90))[:1]:
        raise InputError(f"({x[row]:g}, {y[row]:g}) is not a longitude and latitude")
    return fold(x)


def _on_plane(
    points: FloatArray, codes: IntArray, shape: Shape, crs: Any
) -> tuple[ObjectArray, FloatArray, FloatArray]:
    rings = hull_rings(points, codes)
    if shape == "box":
        west, east = rings.extent(rings.vertices[:, 0])
        rings = hull_rings(*box_corners(west, east, *rings.extent(rings.vertices[:, 1])))
    elif shape != "hull":
        outlines = [_fitted(corners, shape) for corners in rings.each()]
        sizes = offsets([len(outline) for outline in outlines])
        rings = hull_rings(np.concatenate(outlines), owners(sizes))
    if not is_on_globe(crs):
        return geometries_of(rings), *measure(rings.vertices, rings.starts)
    degrees, body = projected_rings(rings.closed(), crs), ellipsoid_of(crs)
    flat = laid_flat(degrees, rings.as_zones())
    areas = np.where(rings.sizes > 2, zone_areas(flat, ring_areas(Rings.of(flat), body)), 0)
    return geometries_of(rings), areas, short_way_lengths(degrees, body)


def _fitted(corners: FloatArray, shape: Shape) -> FloatArray:
    if shape == "circle":
        return min_circle(corners, None).outline()
    return min_rectangle(corners, None).corners if len(corners) > 2 else corners


def _on_globe(
    points: FloatArray, codes: IntArray, shape: Shape, body: Ellipsoid
) -> tuple[ObjectArray, FloatArray, FloatArray]:
    crossing, west, east = crosses_seam(points[:, 0], codes)
    if shape == "box":
        rings = hull_rings(points, codes)
        points, codes = box_corners(west, east, *rings.extent(rings.vertices[:, 1]))
    unrolled = points.copy()
    unrolled[crossing[codes] & (points[:, 0] < 0), 0] += 360
    rings = hull_rings(unrolled, codes)
    if shape in ("rectangle", "circle"):
        return fit_on_globe(rings, points, codes, body, circle=shape == "circle")
    areas = np.where(rings.sizes > 2, ring_areas(rings.closed(), body), 0)
    return split_hulls(rings, points, codes, crossing), areas, ring_lengths(rings.closed(), body)
