"""Find the convex hulls of points in space: filter, run Quickhull, and measure."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.threads import CHUNK, run_interruptibly, run_ranges, thread_count
from ringfence.errors import InputError
from ringfence.kernels.grouping import sort_by_group
from ringfence.kernels.space.columns import filter_columns, raise_columns
from ringfence.kernels.space.hulls import FLOATS_PER_POINT, WORDS_PER_POINT, find_hulls
from ringfence.kernels.space.measures import MEASURES, measure_hulls
from ringfence.space.mesh_index import axis_over
from ringfence.space.points import Columns, require_finite

#: Three numbers for each triangle, in one flat run.
Faces = NDArray[np.int32]

#: Half-edges are numbered in 32 bits, and a point takes up 16 numbers.
MOST_POINTS = 100_000_000

_WORTH_FILTERING = 20_000
# The filter is built from one point in so many, and has a column for so many of those.
_SAMPLE_STRIDE, _SAMPLES_PER_COLUMN = 16, 12
_GROUPS_CHUNK = 1 << 14
# A point on the hull costs as much time as this many in the plane.
_WORST_POINT = 10


class FoundHulls(NamedTuple):
    """Hulls, one after another."""

    #: The corners, as positions in the input.
    indices: IntArray
    #: Each hull's faces number its own corners from 0.
    faces: Faces
    #: How many corners each hull has.
    counts: IntArray


def face_counts(corner_counts: IntArray) -> IntArray:
    return np.maximum(2 * corner_counts - 4, 0)


def hull_of_points(columns: Columns, threads: int | None) -> FoundHulls:
    """The one hull of all the points. With no points there is none."""
    size, workers = len(columns[0]), thread_count(threads)
    _require_few_enough(size)
    rows = np.arange(size) if size < _WORTH_FILTERING else _outer_rows(columns, threads)
    if workers > 1 and len(rows) > 2 * _GROUPS_CHUNK and _are_mostly_inner(columns, rows):
        starts = np.linspace(0, len(rows), min(workers, len(rows) // _GROUPS_CHUNK) + 1, dtype=int)
        rows = hulls_of_groups(columns, rows, starts, threads).indices
    return _find(columns, rows, np.array([0, len(rows)] if size else [0]))


def hulls_of_groups(
    columns: Columns, rows: IntArray, starts: IntArray, threads: int | None
) -> FoundHulls:
    """The hull of each run of `rows`. No run may be empty."""

    def work(start: int, stop: int) -> FoundHulls:
        first, last = np.searchsorted(starts[:-1], (start, stop))
        return _find(columns, rows, starts[first : last + 1])

    chunks = run_ranges(work, len(rows), chunk=_GROUPS_CHUNK, threads=threads) or [work(0, 0)]
    return FoundHulls(*map(np.concatenate, zip(*chunks, strict=True)))


def measures_of(vertices: NDArray[np.number], starts: IntArray, faces: Faces) -> FloatArray:
    """For each hull, a row of its volume, its area, and its centroid's x, y and z."""
    corners, out = vertices.astype(np.float64).ravel(), np.empty((len(starts) - 1, MEASURES))
    run_interruptibly(lambda: measure_hulls(corners, starts, faces, out), size=len(faces))
    return frozen(out)


def _require_few_enough(size: int) -> None:
    if size > MOST_POINTS:
        raise InputError(
            f"a hull in space takes {MOST_POINTS:,} points at most, not {size:,}: "
            "find the hulls of parts, and then the hull of their vertices"
        )


def _find(columns: Columns, rows: IntArray, starts: IntArray) -> FoundHulls:
    if len(starts) == 1:
        return FoundHulls(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int64))
    total, largest = int(starts[-1] - starts[0]), int((starts[1:] - starts[:-1]).max())
    _require_few_enough(largest)
    room = (
        np.empty((largest + 1) * 3),
        np.empty((largest + 1) * FLOATS_PER_POINT),
        np.empty((largest + 1) * WORDS_PER_POINT, np.int32),
    )
    x, y, z = columns
    indices, faces = np.empty(total, np.int64), np.empty(6 * total, np.int32)
    counts = np.empty(len(starts) - 1, np.int64)
    corners = run_interruptibly(
        lambda: find_hulls(x, y, z, rows, starts, room, indices, faces, counts),
        size=_WORST_POINT * total,
    )
    if corners < 0:
        require_finite(columns, "point")
    return FoundHulls(
        indices[:corners].copy(), faces[: 3 * face_counts(counts).sum()].copy(), counts
    )


def _are_mostly_inner(columns: Columns, rows: IntArray) -> bool:
    """Whether hulls of parts would drop enough of the points to be worth finding first."""
    sample = rows[:: len(rows) // 1000].copy()
    return 2 * len(_find(columns, sample, np.array([0, len(sample)])).indices) < len(sample)


def _outer_rows(columns: Columns, threads: int | None) -> IntArray:
    """The points that the interior filter keeps, which include every corner.

    They come column by column, which halves the time of a hull too large for the cache.
    """
    x, y, z = (column[::_SAMPLE_STRIDE].copy() for column in columns)
    if not all(np.isfinite(sample).all() for sample in (x, y, z)):
        require_finite(columns, "point")
    cells = min(math.isqrt(len(x) // _SAMPLES_PER_COLUMN), 256)
    across, along = axis_over(x, cells), axis_over(y, cells)
    ends = np.full((along.cells, across.cells, 2), -np.inf)
    raise_columns(across, along, x, y, z, ends.reshape(-1))
    inner = _least_of_quadrants(ends).reshape(-1)

    def work(start: int, stop: int) -> IntArray:
        x, y, z = (column[start:stop] for column in columns)
        kept = np.empty((stop - start, 2), np.int64)
        count = filter_columns(across, along, inner, x, y, z, kept)
        kept[:count, 0] += start
        return kept[:count].copy()

    rows, places = np.concatenate(run_ranges(work, len(columns[0]), chunk=CHUNK, threads=threads)).T
    return rows[sort_by_group(places, across.cells * along.cells)[1]]


def _least_of_quadrants(ends: FloatArray) -> FloatArray:
    """How far up and down all four quadrants reach, round each column. The border has none."""
    inner = np.full_like(ends, -np.inf)
    inner[1:-1, 1:-1] = np.inf
    for rows, columns in (1, 1), (1, -1), (-1, 1), (-1, -1):
        reached = np.maximum.accumulate(np.maximum.accumulate(ends[::rows, ::columns]), axis=1)
        within = inner[::rows, ::columns][1:, 1:]
        np.minimum(within, reached[:-1, :-1], out=within)
    return inner
