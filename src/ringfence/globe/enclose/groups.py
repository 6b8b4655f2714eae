"""The outline round each group of points, ready to write, with its area and perimeter."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.coordinates.crs import CrsLike, in_degrees
from ringfence.coordinates.points import read_points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.threads import run_ranges
from ringfence.errors import InputError
from ringfence.globe.antimeridian.unwrap import fold
from ringfence.globe.ellipsoid import Ellipsoid, ellipsoid_of
from ringfence.globe.enclose.boxes import extremes_of
from ringfence.globe.enclose.concave_on_globe import concave_on_globe
from ringfence.globe.enclose.on_globe import enclose_on_globe
from ringfence.globe.enclose.on_plane import concave_on_plane, enclose_on_plane
from ringfence.globe.enclose.percent import is_central
from ringfence.globe.enclose.spherical_hulls import hull_corners, hulls_of, unit_vectors
from ringfence.kernels.grouping import sort_by_group
from ringfence.plane.hull.carve import Erosion
from ringfence.plane.hull.find_corners import corners_of_groups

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

    def outline(
        x: FloatArray, y: FloatArray, starts: IntArray
    ) -> tuple[pa.Array, FloatArray, FloatArray]:
        if shape == "concave" and geographic:
            return concave_on_globe(x, y, starts, erosion, body)
        if shape == "concave":
            return concave_on_plane(x, y, starts, erosion, crs)
        if geographic:
            return enclose_on_globe(x, y, starts, shape, body)
        return enclose_on_plane(x, y, starts, shape, crs)

    def work(first: int, last: int) -> pa.Array:
        starts = runs.starts[first : last + 1]
        points = runs.x[starts[0] : starts[-1]], runs.y[starts[0] : starts[-1]], starts - starts[0]
        wkb, areas[first:last], perimeters[first:last] = outline(*points)
        return wkb.cast(pa.binary())

    # Concave hulls have all their points here, so a few large groups are worth sharing out.
    fewer = max(_POINTS_AT_ONCE * len(areas) // max(len(x), 1), 1)
    chunk = min(_GROUPS_AT_ONCE, fewer) if shape == "concave" else _GROUPS_AT_ONCE
    chunks = run_ranges(work, len(areas), chunk=chunk, threads=threads)
    return Enclosures(runs.groups, pa.chunked_array(chunks, pa.binary()), areas, perimeters)
