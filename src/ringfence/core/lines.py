"""Lines and points, kept in `Outlines` as rings that enclose nothing.

The line a, b, c is the ring a, b, c, b, a, and the point p is the ring p, p. A ray crosses such a
ring an even number of times, so it has no inside and covers just what lies on it. Every index and
predicate for polygons is therefore right for lines and points too.
"""

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray, ObjectArray
from ringfence.core.outlines import Outlines, join_outlines, make_outlines
from ringfence.core.ragged import (
    Rings,
    offsets,
    owners,
    ring_zones,
    spread,
    take_zones,
    to_shapely,
)
from ringfence.kernels.measure.dimensions import AREA as AREA
from ringfence.kernels.measure.dimensions import EMPTY as EMPTY
from ringfence.kernels.measure.dimensions import LINE as LINE
from ringfence.kernels.measure.dimensions import POINT as POINT
from ringfence.kernels.measure.dimensions import fill_dimensions


def line_outlines(lines: Rings, zones: IntArray, zone_count: int) -> Outlines:
    """A part for each line, in these rising zones. A line of one vertex is a point.

    >>> line = Rings(np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 2.0)]), np.array([0, 3]))
    >>> line_outlines(line, np.array([0]), 1).vertices.tolist()
    [[0.0, 0.0], [1.0, 0.0], [1.0, 2.0], [1.0, 0.0], [0.0, 0.0]]
    """
    filled = np.flatnonzero(lines.sizes)
    lines, zones = lines.take(filled), zones[filled]
    points = lines.vertices.view(complex)[:, 0]  # NumPy compares single values sooner than rows.
    is_kept = np.append(True, points[1:] != points[:-1])
    is_kept[lines.starts[:-1]] = is_kept[lines.starts[1:] - 1] = True
    lines = lines.keep(is_kept[: len(lines.vertices)])
    last = lines.sizes - 1
    sizes = 2 * last + 1  # `make_outlines` closes the ring of a point.
    rows = np.repeat(lines.starts[1:] - 1, sizes) - np.abs(spread(-last, sizes))
    part_counts = np.bincount(zones, minlength=zone_count)
    vertices = lines.vertices.take(rows, axis=0)
    return make_outlines(vertices, offsets(sizes), np.arange(len(sizes) + 1), offsets(part_counts))


def point_outlines(points: FloatArray) -> Outlines:
    """A zone for each of (n, 2) points, which is empty if the point is not finite."""
    is_finite = np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])
    vertices = points.repeat(2 * is_finite, axis=0)
    each = np.arange(len(vertices) // 2 + 1)
    return make_outlines(vertices, 2 * each, each, offsets(is_finite))


def ring_dimensions(outlines: Outlines) -> IntArray:
    """Whether each ring is a `POINT`, a `LINE`, the border of an `AREA`, or `EMPTY`."""
    return _greatest_dimensions(outlines, np.arange(len(outlines.ring_starts)))


def zone_dimensions(outlines: Outlines) -> IntArray:
    """The greatest of `ring_dimensions` in each zone."""
    return _greatest_dimensions(outlines, outlines.part_starts[outlines.zone_starts])


def _greatest_dimensions(outlines: Outlines, first_rings: IntArray) -> IntArray:
    dimensions = np.empty(len(first_rings) - 1, np.int64)
    fill_dimensions(outlines.vertices, outlines.ring_starts, first_rings, dimensions)
    return dimensions


def paths_of(outlines: Outlines) -> Rings:
    """The rings, with the lines among them only on their way out."""
    rings, is_line = Rings.of(outlines), ring_dimensions(outlines) == LINE
    if not is_line.any():
        return rings
    sizes = np.where(is_line, rings.sizes // 2 + 1, rings.sizes)
    return Rings(rings.vertices.take(spread(rings.starts[:-1], sizes), axis=0), offsets(sizes))


def filled_in(outlines: Outlines, others: Outlines) -> Outlines:
    """The zones of `outlines`, with those of `others` in the place of the empty ones."""
    if not (len(outlines.vertices) and len(others.vertices)):
        return outlines if len(outlines.vertices) else others
    count, is_empty = outlines.zone_count, np.diff(outlines.zone_starts) == 0
    return take_zones(join_outlines([outlines, others]), np.arange(count) + count * is_empty)


def emptied(outlines: Outlines, is_kept: BoolArray) -> Outlines:
    """The same zones, of which all but these are empty."""
    kept = take_zones(outlines, np.flatnonzero(is_kept))
    return make_outlines(*kept[:3], offsets(np.diff(outlines.zone_starts) * is_kept))


def shapes_of(outlines: Outlines) -> ObjectArray:
    """One shapely geometry a zone, for writing. Zones of one dimension get one type: MultiPolygon,
    or LineString or Point unless a zone has several."""
    import shapely

    dimensions = zone_dimensions(outlines)
    dimensions[dimensions == EMPTY] = dimensions.max() if len(outlines.vertices) else AREA
    if (dimensions == AREA).all():
        return to_shapely(outlines)
    shapes = np.empty(len(dimensions), object)
    for dimension in np.unique(dimensions):
        zones = np.flatnonzero(dimensions == dimension)
        alike = take_zones(outlines, zones)
        if dimension == AREA:
            shapes[zones] = to_shapely(alike)
            continue
        paths, own = paths_of(alike), ring_zones(alike)
        if dimension == LINE:
            parts = shapely.linestrings(paths.vertices, indices=owners(paths.starts))
        else:
            parts = shapely.points(paths.vertices[paths.starts[:-1]])
        is_single = bool(np.diff(own).all())
        kind = ("" if is_single else "MULTI") + ("LINESTRING" if dimension == LINE else "POINT")
        shapes[zones] = shapely.from_wkt(f"{kind} EMPTY")
        if is_single:
            shapes[zones[own]] = parts
        else:
            gather = shapely.multilinestrings if dimension == LINE else shapely.multipoints
            gather(parts, indices=zones[own], out=shapes)
    return shapes
