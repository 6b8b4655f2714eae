"""Find the corners of convex hulls, as `kernels.hull.convex_hull` defines them, on threads."""

import threading

import numpy as np

from ringfence.coordinates.points import Points, read_points
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import Rings, offsets
from ringfence.core.threads import CHUNK, run_interruptibly, run_ranges
from ringfence.kernels.hull.convex_hull import find_hulls, room_words

# The interior filter's sample is a smaller share of a longer chunk.
_ONE_HULL_CHUNK = 2 * CHUNK
_SAMPLE = 61


class _KeptRoom(threading.local):
    size, room = -1, np.empty(0, np.int64)


_kept = _KeptRoom()


def room_for(size: int) -> IntArray:
    """Working room for one call of a hull's kernel. Each thread keeps up to a chunk's, since
    getting fresh memory can take as long as the hull."""
    if size <= _kept.size:
        return _kept.room
    room = np.empty(room_words(size), np.int64)
    if size <= _ONE_HULL_CHUNK:
        _kept.room, _kept.size = room, size
    return room


def corner_indices(points: Points, *, clockwise: bool, threads: int | None) -> IntArray:
    """The indices of the hull's corners, in order. It is the hull of its chunks' hulls."""

    def corners_of(x: FloatArray, y: FloatArray) -> IntArray:
        return _find(points, x, y, np.array([0, len(x)]), clockwise)[0]

    def work(start: int, stop: int) -> IntArray:
        return start + corners_of(*points.columns(start, stop))

    chunk = _ONE_HULL_CHUNK
    if points.size > chunk:
        sample = points.take(np.arange(_SAMPLE) * (points.size // _SAMPLE))
        if len(corners_of(*sample)) > 0.9 * _SAMPLE:  # As on a circle, chunks would drop nothing.
            chunk = points.size
    chunks = run_ranges(work, points.size, chunk=chunk, threads=threads)
    if len(chunks) < 2:
        return chunks[0] if chunks else np.empty(0, np.int64)
    indices = np.concatenate(chunks)
    return indices[corners_of(*points.take(indices))]


def corners_of_groups(
    points: Points,
    starts: IntArray,
    order: IntArray | None,
    *,
    clockwise: bool,
    threads: int | None,
) -> tuple[IntArray, IntArray]:
    """The indices of every group's corners, and where each group's start among them.

    A group is a run of `order`, or with None a run of the points. No group may be empty.
    """
    x, y = points.columns(0, points.size)

    def work(start: int, stop: int) -> tuple[IntArray, IntArray]:
        first, last = np.searchsorted(starts[:-1], (start, stop))
        runs = starts[first : last + 1]
        if order is None:
            return _find(points, x, y, runs, clockwise)
        rows = order[runs[0] : runs[-1]]
        corners, counts = _find(points, x[rows], y[rows], runs - runs[0], clockwise)
        return rows[corners], counts

    chunks = run_ranges(work, points.size, chunk=CHUNK, threads=threads) or [work(0, 0)]
    indices, counts = map(np.concatenate, zip(*chunks, strict=True))
    return indices, offsets(counts)


def corners_of_runs(runs: Rings) -> tuple[IntArray, IntArray]:
    """`corners_of_groups` for consecutive runs of points, counter-clockwise and on this thread."""
    points = read_points(runs.vertices)
    return corners_of_groups(points, runs.starts, None, clockwise=False, threads=1)


def hulls_of_runs(runs: Rings) -> Rings:
    """The convex hull of each run of points, as an open ring."""
    indices, starts = corners_of_runs(runs)
    return Rings(runs.vertices.take(indices, axis=0), starts)


def _find(
    source: Points, x: FloatArray, y: FloatArray, starts: IntArray, clockwise: bool
) -> tuple[IntArray, IntArray]:
    """The corners of each run, and their counts. `source` names a point that is not finite."""
    size = starts.item(-1) - starts.item(0)
    room, corners, counts = room_for(size), np.empty(size, np.int64), np.empty_like(starts[1:])
    total = run_interruptibly(
        lambda: find_hulls(x, y, starts, clockwise, room, corners, counts), size=size
    )
    if total < 0:
        source.require_finite(x, y)
    return corners[:total].copy(), counts
