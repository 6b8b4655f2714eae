"""The outline round each group of points, ready to write, with its area and perimeter."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.coordinates.crs import CrsLike, in_degrees, is_on_globe
from ringfence.coordinates.points import read_points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import bounds_of_runs
from ringfence.core.ragged import Rings
from ringfence.core.threads import run_ranges
from ringfence.errors import InputError
from ringfence.globe.antimeridian import fold
from ringfence.globe.ellipsoid import (
    Ellipsoid,
    ellipsoid_of,
    laid_flat,
    projected_rings,
    ring_areas,
    short_way_lengths,
    zone_areas,
)
from ringfence.globe.enclose.on_globe import (
    Measured,
    concave_on_globe,
    enclose_on_globe,
    extremes_of,
)
from ringfence.globe.enclose.percent import is_central
from ringfence.globe.enclose.spherical_hulls import hull_corners, hulls_of, unit_vectors
from ringfence.globe.enclose.wkb import POLYGON, to_wkb
from ringfence.globe.map_scale import ground_scales
from ringfence.kernels.grouping import sort_by_group
from ringfence.plane.hull import measures
from ringfence.plane.hull.carve import Erosion, carve_hulls
from ringfence.plane.hull.find_corners import corners_of_groups, hulls_of_runs

Shape = Literal["hull", "concave", "box", "rectangle", "circle"]

_GROUPS_AT_ONCE = 2048  # Each may have hundreds of vertices for a while.
_POINTS_AT_ONCE = 1 << 16
_BY_SPACING = Erosion()


class Enclosures(NamedTuple):
    """One entry for each group that has points, in order of their numbers.

    `geometries` are WKB, in the points' coordinates: a point or a line where a group has no area.
    Measures are in metres where there is a CRS, and otherwise in the points' own units.
    """

    groups: IntArray
    geometries: pa.ChunkedArray
    areas: FloatArray
    perimeters: FloatArray


def alternated(several: Sequence[Enclosures]) -> Enclosures:
    """Outlines of the same groups as one list: all those of the first group, and so on."""
    if len(several) == 1:
        return several[0]
    groups, geometries, areas, perimeters = zip(*several, strict=True)
    order = np.concatenate(groups).argsort(kind="stable")
    chunks = [chunk for column in geometries for chunk in column.chunks]
    return Enclosures(
        np.concatenate(groups)[order],
        pa.chunked_array(chunks, pa.binary()).take(order),
        np.concatenate(areas)[order],
        np.concatenate(perimeters)[order],
    )


class _Runs(NamedTuple):
    """Points sorted by group."""

    x: FloatArray
    y: FloatArray
    starts: IntArray
    groups: IntArray  # Those that have points.
    rows: IntArray  # Where each point was.


def _sorted(x: FloatArray, y: FloatArray, groups: IntArray, *, geographic: bool) -> _Runs:
    starts, rows = sort_by_group(groups, groups.max(initial=-1) + 1)
    filled = np.flatnonzero(np.diff(starts))
    x, y = x.take(rows), y.take(rows)
    if geographic and len(x):
        x = fold(x) if y.min() >= -90 and y.max() <= 90 else np.where(np.abs(y) <= 90, x, np.nan)
        for row in np.flatnonzero(np.isnan(x))[:1]:
            raise InputError(f"point {rows[row]} is not a longitude and latitude")
    return _Runs(x, y, np.append(starts[filled], len(x)), filled, rows)


def candidate_rows(
    x: FloatArray, y: FloatArray, groups: IntArray, *, shape: Shape, geographic: bool
) -> IntArray:
    """The rows that can still matter to `enclose`, whatever rows follow. Groups count from 0."""
    if not geographic:
        starts, order = sort_by_group(groups, groups.max(initial=-1) + 1)
        filled = np.unique(starts)
        return corners_of_groups(read_points(x, y), filled, order, clockwise=False, threads=None)[0]
    runs = _sorted(x, y, groups, geographic=True)
    needed = extremes_of(runs.x, runs.y, runs.starts, any_width=shape == "box").needed
    needed[hull_corners(unit_vectors(runs.x, runs.y), runs.starts)[0]] = True
    return runs.rows[needed]


def central_rows(
    x: FloatArray, y: FloatArray, groups: IntArray, percent: float, *, geographic: bool
) -> IntArray:
    """The rows that each group's minimum convex polygon of this `percent` keeps."""
    runs = _sorted(x, y, groups, geographic=geographic)
    return runs.rows[is_central(runs.x, runs.y, runs.starts, percent, geographic=geographic)]


def groups_far_from_null_island(
    x: FloatArray, y: FloatArray, groups: IntArray, body: Ellipsoid
) -> IntArray:
    """The groups in which a point at 0, 0 would be a failed fix, given their other points."""
    if not len(x):
        return groups
    runs = _sorted(x, y, groups, geographic=True)
    hulls, whole = hulls_of(unit_vectors(runs.x, runs.y), runs.starts)
    return runs.groups[~(whole | hulls.reach_null_island(body))]


def enclose(
    x: FloatArray,
    y: FloatArray,
    groups: IntArray,
    *,
    shape: Shape = "hull",
    erosion: Erosion = _BY_SPACING,
    crs: CrsLike | None = None,
    threads: int | None = None,
) -> Enclosures:
    """Outline each group. The outline covers every point exactly, as it is written.

    >>> x, y = np.array([179.0, -179, -179, 179]), np.array([0.0, 0, 1, 1])
    >>> round(enclose(x, y, np.zeros(4, int), crs="EPSG:4326").areas[0] / 1e6)
    24619
    """
    geographic = in_degrees(crs)
    runs, body = _sorted(x, y, groups, geographic=geographic), ellipsoid_of(crs)
    areas, perimeters = np.empty((2, len(runs.groups)))

    def work(first: int, last: int) -> pa.Array:
        starts = runs.starts[first : last + 1]
        points = runs.x[starts[0] : starts[-1]], runs.y[starts[0] : starts[-1]], starts - starts[0]
        if not geographic:
            measured = _enclose_on_plane(*points, shape, erosion, crs)
        elif shape == "concave":
            measured = concave_on_globe(*points, erosion, body)
        else:
            measured = enclose_on_globe(*points, shape, body)
        wkb, areas[first:last], perimeters[first:last] = measured
        return wkb.cast(pa.binary())

    # Concave hulls have all their points here, so a few large groups are worth sharing out.
    fewer = max(_POINTS_AT_ONCE * len(areas) // max(len(x), 1), 1)
    chunk = min(_GROUPS_AT_ONCE, fewer) if shape == "concave" else _GROUPS_AT_ONCE
    chunks = run_ranges(work, len(areas), chunk=chunk, threads=threads)
    return Enclosures(runs.groups, pa.chunked_array(chunks, pa.binary()), areas, perimeters)


def _enclose_on_plane(
    x: FloatArray,
    y: FloatArray,
    starts: IntArray,
    shape: Shape,
    erosion: Erosion,
    crs: CrsLike | None,
) -> Measured:
    """With a CRS on the globe, the measures and `max_edge` are in metres on the ground."""
    ground = crs if crs is not None and is_on_globe(crs) else None
    points = np.column_stack([x, y]) + 0.0
    if shape == "concave":
        if ground is not None and not np.isnan(erosion.max_edge):
            left, bottom, right, top = bounds_of_runs(points, starts).T
            scales = ground_scales((left + right) / 2, (bottom + top) / 2, ground)
            erosion = erosion._replace(max_edge=erosion.max_edge / scales)
        carved, _ = carve_hulls(x, y, np.arange(len(x)), starts, erosion, 1)
        rings = Rings(points[carved.indices], carved.ring_starts)
    else:
        rings = _fitted(hulls_of_runs(Rings(points, starts)), shape)

    closed = rings.closed()
    written = closed.keep(closed.edge_starts() | (rings.sizes > 2).repeat(closed.sizes))
    wkb = to_wkb(written.vertices, written.sizes[:, None], np.minimum(rings.sizes, POLYGON))
    if ground is not None:
        return wkb, *_on_ground(rings, ground)
    if shape == "concave":
        outlines = rings.as_zones()
        return wkb, measures.polygon_areas(outlines), measures.polygon_perimeters(outlines)
    return wkb, *measures.areas_and_perimeters(rings)


def _on_ground(rings: Rings, crs: CrsLike) -> tuple[FloatArray, FloatArray]:
    degrees, body = projected_rings(rings.closed(), crs), ellipsoid_of(crs)
    flat = laid_flat(degrees, rings.as_zones())
    areas = np.where(rings.sizes > 2, zone_areas(flat, ring_areas(Rings.of(flat), body)), 0)
    return areas, short_way_lengths(degrees, body)


def _fitted(hulls: Rings, shape: Shape) -> Rings:
    """The convex shape round each hull."""
    if shape == "hull":
        return hulls
    if shape == "box":
        corners = bounds_of_runs(*hulls)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    elif shape == "circle":
        circles = measures.circles(hulls)
        corners = measures.circle_outlines(circles[:, :2], circles[:, 2])
    else:
        corners = measures.rectangle_corners(measures.rectangles(hulls))
    # The hull of a shape's corners has no repeats, and is a point or a line if the shape is.
    starts = np.arange(len(hulls.starts)) * corners.shape[1]
    return hulls_of_runs(Rings(corners.reshape(-1, 2), starts))
