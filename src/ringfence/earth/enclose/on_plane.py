"""The outline round each group of planar points. With a CRS it is measured on the ground."""

import numpy as np
import pyarrow as pa

from ringfence.earth.crs import CrsLike, is_on_globe
from ringfence.earth.ellipsoid import (
    ellipsoid_of,
    laid_flat,
    projected_rings,
    ring_areas,
    short_way_lengths,
    zone_areas,
)
from ringfence.earth.enclose.wkb import POLYGON, to_wkb
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.ragged import Rings
from ringfence.geometry.hull.enclosing import SIDES, circle_outlines
from ringfence.geometry.hull.grouped import Hulls, hulls_of_runs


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
    rings = Rings(np.asarray(hulls.vertices, np.float64), hulls.starts)
    closed = rings.closed()
    written = closed.keep(closed.edge_starts() | (rings.sizes > 2).repeat(closed.sizes))
    wkb = to_wkb(written.vertices, written.sizes[:, None], np.minimum(rings.sizes, POLYGON))
    if not is_on_globe(crs):
        return wkb, hulls.areas, hulls.perimeters
    degrees, body = projected_rings(closed, crs), ellipsoid_of(crs)
    flat = laid_flat(degrees, rings.as_zones())
    areas = np.where(rings.sizes > 2, zone_areas(flat, ring_areas(Rings.of(flat), body)), 0)
    return wkb, areas, short_way_lengths(degrees, body)


def _fitted(hulls: Hulls, shape: str) -> FloatArray:
    """The (n, k, 2) corners of each shape."""
    if shape == "box":
        return hulls.bounds[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    if shape == "circle":
        circles = hulls.min_circles()
        return circle_outlines(circles.centers, circles.radii, SIDES)
    return hulls.min_rectangles().corners
