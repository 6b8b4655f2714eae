"""Find the corners of one hull: filter out the inner points, sort the rest, and chain them."""

import numpy as np

from ringfence.coordinates.points import Points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.threads import run_interruptibly, run_ranges, thread_count
from ringfence.kernels.hull.interior_filter import MAX_SAMPLE, filter_interior, grow_inner_ring
from ringfence.kernels.hull.monotone_chain import chain_hull
from ringfence.kernels.hull.small_groups import SMALL_HULL, small_hull
from ringfence.kernels.hull.sort_by_x import fill_sort_keys, gather_sorted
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
