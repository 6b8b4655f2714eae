"""Find the corners of convex hulls: filter out the inner points, sort the rest, and chain them.

The corners are exactly those of the true hull, with no repeats and no collinear points. They start
at the lowest y, then the lowest x. The filter is Akl and Toussaint's heuristic (1978) with more
sides, and the chain is Andrew's (1979).
"""

import numpy as np

from ringfence.coordinates.points import Points, read_points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import Rings, offsets
from ringfence.core.threads import CHUNK as GROUPS_CHUNK
from ringfence.core.threads import run_interruptibly, run_ranges, thread_count
from ringfence.kernels.hull.interior_filter import MAX_SAMPLE, filter_interior, grow_inner_ring
from ringfence.kernels.hull.monotone_chain import chain_hull, fill_sort_keys, gather_sorted
from ringfence.kernels.hull.small_groups import (
    ROOM,
    SMALL_HULL,
    GroupRoom,
    hull_small_groups,
    pack_corners,
    small_hull,
)
from ringfence.kernels.locate.convex_sign_test import MAX_SIDES

# Fewer points than this are sorted sooner than a filter is made.
WORTH_FILTERING = 2000
# 16 sides leave 2.5% of a disk. What they leave repays a finer filter.
FIRST_SIDES = 16
CHUNK = 1 << 18

# Steps of this share of the input cover it evenly, and fall in step with no grid.
_SPREAD = np.sort(np.arange(MAX_SAMPLE) * (5**0.5 - 1) / 2 % 1)


def corner_indices(points: Points, *, clockwise: bool, threads: int | None) -> IntArray:
    """The indices of the hull's corners, in order."""
    thread_count(threads)
    kept, sides = None, FIRST_SIDES
    while (ring := _inner_ring(points, sides)) is not None:
        before = points.size
        survivors, points = _filter_interior(points, ring, threads)
        kept, sides = survivors if kept is None else kept[survivors], MAX_SIDES
        if points.size > before // 2:
            break
    if not points.size:
        return np.empty(0, np.int64)
    x, y = points.columns(0, points.size)
    corners = _few_corners(x, y, clockwise)
    if not len(corners):
        points.require_finite(x, y)
        corners = run_interruptibly(lambda: _chain(x, y, clockwise), size=len(x))
    return corners if kept is None else kept[corners]


def corners_of_groups(
    points: Points, starts: IntArray, order: IntArray, *, clockwise: bool, threads: int | None
) -> tuple[IntArray, IntArray]:
    """The indices of every group's corners, and where each group's start among them.

    A group is a run of `order`, which is overwritten. No group may be empty.
    """
    x, y = points.columns(0, points.size)
    counts = np.empty(len(starts) - 1, np.int64)

    def work(start: int, stop: int) -> None:
        """Move each group's corners to the front of its run."""
        first, last = np.searchsorted(starts[:-1], (start, stop))
        shapes = ((4, np.float64), (3, np.int64), (2, np.float32))
        room = GroupRoom._make(tuple(np.empty((rows, ROOM), dtype)) for rows, dtype in shapes)
        these = counts[first:last]
        hull_small_groups(x, y, starts[first : last + 1], clockwise, room, order, these)
        for group in first + np.flatnonzero(these == 0):  # Too large for that kernel.
            rows = order[starts[group] : starts[group + 1]]
            members = Points([x[rows], y[rows]], None, points.what)
            points.require_finite(*members.columns(0, members.size))
            corners = corner_indices(members, clockwise=clockwise, threads=1)
            counts[group], rows[: len(corners)] = len(corners), rows[corners]

    run_ranges(work, points.size, chunk=GROUPS_CHUNK, threads=threads)
    corner_starts = offsets(counts)
    indices = np.empty(corner_starts[-1], np.int64)
    pack_corners(order, starts, corner_starts, indices)
    return indices, corner_starts


def corners_of_runs(runs: Rings) -> tuple[IntArray, IntArray]:
    """`corners_of_groups` for consecutive runs of points, counter-clockwise and on this thread."""
    points, order = read_points(runs.vertices), np.arange(len(runs.vertices))
    return corners_of_groups(points, runs.starts, order, clockwise=False, threads=1)


def hulls_of_runs(runs: Rings) -> Rings:
    """The convex hull of each run of points, as an open ring."""
    indices, starts = corners_of_runs(runs)
    return Rings(runs.vertices.take(indices, axis=0), starts)


def _few_corners(x: FloatArray, y: FloatArray, clockwise: bool) -> IntArray:
    """The corners in one call, or none if the points are many or one is not finite."""
    if len(x) > SMALL_HULL:
        return np.empty(0, np.int64)
    found = np.empty((len(x), 3))
    return found[: small_hull(np.array([x, y]).T, clockwise, found), 2].astype(np.int64)


def _inner_ring(points: Points, sides: int) -> FloatArray | None:
    """A ring to filter by, or None if too few points would drop out."""
    if points.size < WORTH_FILTERING:
        return None
    spread = _SPREAD[:: max(1, MAX_SAMPLE * sides // points.size)]
    x, y = points.take((spread * points.size).astype(np.int64))
    points.require_finite(x, y)
    ring = np.empty((sides + 1, 2))
    rows, missed = grow_inner_ring(x, y, ring)
    return ring[:rows] if missed < len(x) // 2 else None


def _filter_interior(
    points: Points, ring: FloatArray, threads: int | None
) -> tuple[IntArray, Points]:
    def work(start: int, stop: int) -> tuple[IntArray, FloatArray, FloatArray]:
        x, y = points.columns(start, stop)
        kept = np.empty(len(x), np.int64)
        kept = kept[: filter_interior(ring, x, y, kept)]
        x, y = x[kept], y[kept]
        points.require_finite(x, y)
        return kept + start, x, y

    chunks = run_ranges(work, points.size, chunk=CHUNK, threads=threads)
    kept, x, y = map(np.concatenate, zip(*chunks, strict=True))
    return kept, Points([x, y], None, points.what)


def _chain(x: FloatArray, y: FloatArray, clockwise: bool) -> IntArray:
    order, index_bits = np.empty(len(x), np.int64), len(x).bit_length()
    sorted_x, sorted_y = np.empty(len(x)), np.empty(len(x))
    fill_sort_keys(x, index_bits, order)
    order.sort()
    if not gather_sorted(x, y, index_bits, order, sorted_x, sorted_y):
        order = np.argsort(x, kind="stable")
        sorted_x, sorted_y = x[order], y[order]
    scratch, corners = np.empty_like(order), np.empty_like(order)
    return order[corners[: chain_hull(sorted_x, sorted_y, clockwise, scratch, corners)]]
