"""The outline round each group of planar points. With a CRS it is measured on the ground."""

import numpy as np
import pyarrow as pa

from ringfence.coordinates.crs import CrsLike, is_on_globe
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import bounds_of_runs
from ringfence.core.ragged import Rings
from ringfence.globe.ellipsoid import (
    ellipsoid_of,
    laid_flat,
    projected_rings,
    ring_areas,
    short_way_lengths,
    zone_areas,
)
from ringfence.globe.enclose.wkb import POLYGON, to_wkb
from ringfence.globe.map_scale import ground_scales
from ringfence.plane.hull import measures
from ringfence.plane.hull.carve import Erosion, carve_hulls
from ringfence.plane.hull.find_corners import hulls_of_runs
from ringfence.plane.hull.measures import polygon_areas, polygon_perimeters


def enclose_on_plane(
    x: FloatArray, y: FloatArray, starts: IntArray, shape: str, crs: CrsLike | None
) -> tuple[pa.Array, FloatArray, FloatArray]:
    """The WKB, area and perimeter of the shape round each run of points."""
    hulls = hulls_of_runs(Rings(np.column_stack([x, y]) + 0.0, starts))
    if shape != "hull":
        # The hull of a shape's corners has no repeats, and is a point or a line if the shape is.
        corners = _fitted(hulls, shape)
        fitted = Rings(corners.reshape(-1, 2), np.arange(len(starts)) * corners.shape[1])
        hulls = hulls_of_runs(fitted)
    if crs is not None and is_on_globe(crs):
        return _written(hulls), *_on_ground(hulls, crs)
    return _written(hulls), *measures.areas_and_perimeters(hulls)


def concave_on_plane(
    x: FloatArray, y: FloatArray, starts: IntArray, erosion: Erosion, crs: CrsLike | None
) -> tuple[pa.Array, FloatArray, FloatArray]:
    """The same for concave hulls. With a CRS, `max_edge` is in metres on the ground."""
    if crs is not None and is_on_globe(crs) and not np.isnan(erosion.max_edge):
        left, bottom, right, top = bounds_of_runs(np.column_stack([x, y]), starts).T
        scales = ground_scales((left + right) / 2, (bottom + top) / 2, crs)
        erosion = erosion._replace(max_edge=erosion.max_edge / scales)
    carved, _ = carve_hulls(x, y, np.arange(len(x)), starts, erosion, 1)
    rings = Rings(np.column_stack([x[carved.indices], y[carved.indices]]) + 0.0, carved.ring_starts)
    if crs is not None and is_on_globe(crs):
        return _written(rings), *_on_ground(rings, crs)
    outlines = rings.as_zones()
    return _written(rings), polygon_areas(outlines), polygon_perimeters(outlines)


def _written(rings: Rings) -> pa.Array:
    closed = rings.closed()
    written = closed.keep(closed.edge_starts() | (rings.sizes > 2).repeat(closed.sizes))
    return to_wkb(written.vertices, written.sizes[:, None], np.minimum(rings.sizes, POLYGON))


def _on_ground(rings: Rings, crs: CrsLike) -> tuple[FloatArray, FloatArray]:
    degrees, body = projected_rings(rings.closed(), crs), ellipsoid_of(crs)
    flat = laid_flat(degrees, rings.as_zones())
    areas = np.where(rings.sizes > 2, zone_areas(flat, ring_areas(Rings.of(flat), body)), 0)
    return areas, short_way_lengths(degrees, body)


def _fitted(hulls: Rings, shape: str) -> FloatArray:
    """The (n, k, 2) corners of each shape."""
    if shape == "box":
        return bounds_of_runs(*hulls)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    if shape == "circle":
        circles = measures.circles(hulls)
        return measures.circle_outlines(circles[:, :2], circles[:, 2])
    return measures.rectangle_corners(measures.rectangles(hulls))
