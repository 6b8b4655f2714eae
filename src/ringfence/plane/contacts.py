"""Run batches of points and rays against `Walls`, and shape the answers like the input."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Plane, Points, plain_point
from ringfence.core.answers import Hit, ManyHits, ManyNearest, Nearest, OneHit, OneNearest, Pair
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.threads import run_ranges
from ringfence.errors import InputError
from ringfence.kernels.boundary.nearest_point import SMALLEST
from ringfence.plane.boundary import Edges, MergedWalls, Rays, Walls

Caster = Callable[[Rays, FloatArray, IntArray], None]

# With a radius, one point may take this many searches among the edges.
_CLAMP_COST = 16


def signed_distances(
    walls: Walls, points: Points, locations: NDArray[np.int8], threads: int | None
) -> float | FloatArray:
    """Each distance takes the sign of the point's location, if need be by the smallest float."""
    distances = np.empty(points.size)

    def work(start: int, stop: int) -> None:
        (x, y), signs = points.columns(start, stop), locations[start:stop]
        if isinstance(walls, MergedWalls):  # An edge that two parts share is within the walls.
            on_edge = signs == 0
            signs[on_edge] = walls.are_on_shared_edges(x[on_edge], y[on_edge])
        distances[start:stop] = signs * np.maximum(walls.distances(x, y), SMALLEST)

    run_ranges(work, points.size, chunk=walls.chunk, threads=threads)
    return points.shaped(distances)


def nearest_points(walls: Walls, points: Points, threads: int | None) -> OneNearest | ManyNearest:
    floats, ints = np.empty((points.size, 5)), np.empty((points.size, 1), np.int64)

    def work(start: int, stop: int) -> None:
        walls.nearest(*points.columns(start, stop), floats[start:stop], ints[start:stop])

    run_ranges(work, points.size, chunk=walls.chunk, threads=threads)
    point, normal = _pairs(floats[:, :2], points), _pairs(floats[:, 3:], points)
    return Nearest(point, points.shaped(floats[:, 2]), points.shaped(ints[:, 0]), normal)


def clamp_points(
    walls: Walls, points: Points, radius: float, threads: int | None
) -> Pair | FloatArray:
    out = np.empty((points.size, 2))

    def work(start: int, stop: int) -> None:
        if not walls.clamp(radius, *points.columns(start, stop), out[start:stop]):
            raise InputError(
                f"there is no room for radius {radius!r}: no point of the shape is that far from "
                "every wall"
                if radius
                else "the shape is empty, so there is nowhere to clamp to"
            )

    run_ranges(work, points.size, chunk=max(walls.chunk // _CLAMP_COST, 1), threads=threads)
    return _pairs(out, points)


def cast_rays(
    cast: Caster, chunk: int, starts: Points, ends: Points, threads: int | None
) -> OneHit | ManyHits | None:
    starts, ends = starts.spread_with(ends.shape, "ends"), ends.spread_with(starts.shape, "starts")
    floats, ints = np.empty((starts.size, 5)), np.empty((starts.size, 2), np.int64)

    def work(start: int, stop: int) -> None:
        rays = starts.columns(start, stop) + ends.columns(start, stop)
        if any(np.isinf(column).any() for column in rays):
            ray = start + np.isinf(rays).any(axis=0).argmax()
            raise InputError(f"ray {ray} is infinite: end it at a point beyond the shape")
        cast(rays, floats[start:stop], ints[start:stop])

    run_ranges(work, starts.size, chunk=chunk, threads=threads)
    if not starts.shape and ints[0, 0] < 0:
        return None
    point, normal = _pairs(floats[:, :2], starts), _pairs(floats[:, 3:], starts)
    time, edge, zone = map(starts.shaped, (floats[:, 2], ints[:, 0], ints[:, 1]))
    return Hit(point, time, normal, edge, zone)


def _pairs(rows: FloatArray, points: Points) -> Any:
    return rows.reshape(*points.shape, 2) if points.shape else tuple(rows[0].tolist())


def cast_plain_ray(edges: Edges, start: object, end: object, plane: Plane) -> Any:
    """The answer for one finite ray of plain numbers, and `NotImplemented` for any other."""
    if (a := plain_point(start, None, plane)) and (b := plain_point(end, None, plane)):
        hit = edges.cast_one(a[0], a[1], b[0], b[1])
        if hit[3] >= 0:
            return tuple.__new__(Hit, hit)
        if math.isfinite(a[0] + a[1] + b[0] + b[1]):
            return None
    return NotImplemented
