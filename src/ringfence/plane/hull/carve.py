"""Run the kernels that cut shapes from a Delaunay triangulation, and put their rings in order."""

import functools
from typing import NamedTuple

import numpy as np

from ringfence.coordinates.points import Points, read_number
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import MAX_VERTICES, Outlines, frozen_outlines
from ringfence.core.ragged import offsets, owners, spread
from ringfence.core.resources import SMALL, available_bytes
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.errors import InputError, Option
from ringfence.kernels.measure.rings import close_rings
from ringfence.kernels.triangulate.alpha_shape import alpha_rings
from ringfence.kernels.triangulate.concave_hull import Heap, Room, Rule, concave_groups
from ringfence.kernels.triangulate.delaunay import hilbert_curve
from ringfence.kernels.triangulate.mesh import WORDS, Traced, Triangulation

_CHUNK = 1 << 14
_BYTES_A_POINT = 180
# A point takes as long to triangulate as this many take to sort.
_COST = 5

# The arrays of `Traced`, as far as they were written.
_Piece = tuple[IntArray, IntArray, IntArray]

curve = functools.cache(hilbert_curve)


class Erosion(NamedTuple):
    """Which edges are too long. With `ratio` and `max_edge` both NaN, the spacing decides."""

    ratio: float = np.nan
    max_edge: float | FloatArray = np.nan  # For all groups, or for each.
    allow_holes: bool = False


class Carved(NamedTuple):
    """Polygons whose vertices are rows of the input. Rings are open, and a shell comes first."""

    indices: IntArray
    ring_starts: IntArray
    part_starts: IntArray

    def outlines(self, x: FloatArray, y: FloatArray, zone_starts: IntArray) -> Outlines:
        """Closed rings, from the coordinates of the input."""
        rings = len(self.ring_starts) - 1
        vertices, starts = np.empty((len(self.indices) + rings, 2)), np.empty(rings + 1, np.int64)
        close_rings(x, y, self.indices, self.ring_starts, vertices, starts)
        return frozen_outlines(vertices, starts, self.part_starts, zone_starts)

    def reversed(self) -> "Carved":
        """Each ring the other way round, from the same vertex."""
        rings = owners(self.ring_starts)
        firsts, sizes = self.ring_starts[rings], np.diff(self.ring_starts)[rings]
        return self._replace(
            indices=self.indices[firsts + (firsts - np.arange(len(rings))) % sizes]
        )


def read_erosion(ratio: float | None, max_edge: float | None, allow_holes: bool = False) -> Erosion:
    if ratio is not None and max_edge is not None:
        raise InputError("give ", Option("ratio"), " or ", Option("max_edge"), ", not both")
    if ratio is not None:
        try:
            is_share = 0 <= read_number(ratio, "ratio") <= 1
        except InputError:
            is_share = False
        if not is_share:
            raise InputError(Option("ratio"), f" must be a number from 0 to 1, not {ratio!r:.60}")
    limit = np.nan if max_edge is None else read_length(max_edge, "max_edge")
    return Erosion(np.nan if ratio is None else float(ratio), limit, bool(allow_holes))


def read_length(value: float, name: str) -> float:
    """A length of 0 or more, which may be infinite."""
    is_endless = isinstance(value, float) and value == np.inf
    return value if is_endless else read_number(value, name, least=0)


def finite_columns(points: Points) -> tuple[FloatArray, FloatArray]:
    if points.size > MAX_VERTICES:
        raise InputError(f"there are more points to triangulate than the limit of {MAX_VERTICES:,}")
    x, y = points.columns(0, points.size)
    points.require_finite(x, y)
    return x, y


def carve_hulls(
    x: FloatArray,
    y: FloatArray,
    order: IntArray,
    starts: IntArray,
    erosion: Erosion,
    threads: int | None,
) -> tuple[Carved, FloatArray]:
    """The concave hull of each run of `order`, none of them empty, and its limit on edges."""
    sizes, rule = starts[1:] - starts[:-1], Rule(erosion.ratio, erosion.allow_holes)
    limits, ring_counts = np.empty(len(sizes)), np.empty_like(sizes)
    limits[:] = erosion.max_edge

    def erode(groups: slice, total: int, largest: int) -> _Piece:
        seeds = _new_heap(2 * largest * erosion.allow_holes)
        room = Room(new_mesh(largest), _new_heap(largest), seeds, np.empty((largest, 3)), curve())
        runs = starts[groups.start : groups.stop + 1]
        out = new_rings(total, len(runs) + total // 3)
        results = out, ring_counts[groups], limits[groups]
        count = run_interruptibly(
            lambda: concave_groups(x, y, order, runs, rule, room, *results), size=_COST * total
        )
        return _written(out, count)

    def work(start: int, stop: int) -> _Piece:
        groups = slice(*starts[:-1].searchsorted((start, stop)))
        return erode(groups, sizes[groups].sum(), sizes[groups].max(initial=0))

    if len(sizes) > 1:
        pieces = run_ranges(work, len(order), chunk=_CHUNK, threads=threads)
        indices, ring_starts, signs = _joined(pieces)
    else:
        indices, ring_starts, signs = erode(slice(0, len(sizes)), len(order), len(order))
    if len(signs) == len(sizes):  # There are no holes.
        return Carved(indices, ring_starts, np.arange(len(ring_starts))), limits
    ranks, parts = _ranks(x, y, indices, ring_starts), owners(offsets(ring_counts))
    return _in_order(indices, ring_starts, ranks, parts, signs > 0), limits


def carve_alpha(x: FloatArray, y: FloatArray, radius: float) -> Carved:
    size = len(x)
    if size < 3:
        return Carved(np.empty(0, np.int64), np.zeros(1, np.int64), np.zeros(1, np.int64))
    out = new_rings(3 * size, size)  # There are under 3 n edges.
    count = run_interruptibly(
        lambda: alpha_rings(x, y, np.arange(size), radius, new_mesh(size), curve(), out),
        size=_COST * size,
    )
    indices, ring_starts, parts = _written(out, count)
    is_shell = parts > 0
    if count < 2:
        return Carved(indices, ring_starts, np.arange(count + 1))
    ranks, shell_ranks = _ranks(x, y, indices, ring_starts), np.empty(count + 1, np.int64)
    shell_ranks[parts[is_shell]] = ranks[is_shell]
    return _in_order(indices, ring_starts, ranks, shell_ranks[np.abs(parts)], is_shell)


def new_mesh(size: int) -> Triangulation:
    needed = _BYTES_A_POINT * size
    if needed > SMALL and needed > (free := available_bytes()):
        raise InputError(
            f"triangulating {size:,} points needs {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free"
        )
    rows, marks = np.empty(size, np.int32), np.empty(size, np.int32)
    words = np.empty(2 * WORDS * size, np.int32)
    return Triangulation(np.empty((size, 2)), rows, words, marks, np.empty(2 * size + 2, np.int32))


def _new_heap(size: int) -> Heap:
    return Heap(np.empty(size), np.empty(size, np.int32))


def new_rings(vertices: int, rings: int) -> Traced:
    starts, parts = np.empty(rings + 1, np.int32), np.empty(rings, np.int32)
    return Traced(np.empty(vertices, np.int32), starts, parts)


def _written(out: Traced, count: int) -> _Piece:
    starts = out.starts[: count + 1].astype(np.int64)
    return out.rows[: starts[-1]].astype(np.int64), starts, out.parts[:count].astype(np.int64)


def _joined(pieces: list[_Piece]) -> _Piece:
    indices, starts, parts = zip(*pieces, strict=True)
    sizes = np.concatenate([np.diff(each) for each in starts])
    return np.concatenate(indices), offsets(sizes), np.concatenate(parts)


def _ranks(x: FloatArray, y: FloatArray, indices: IntArray, ring_starts: IntArray) -> IntArray:
    """Each ring's place by its first edge, which no other ring of its shape has."""
    first, second = indices[ring_starts[:-1]], indices.take(ring_starts[:-1] + 1, mode="clip")
    return np.lexsort((x[second], y[second], x[first], y[first])).argsort()


def _in_order(
    indices: IntArray, ring_starts: IntArray, ranks: IntArray, parts: IntArray, is_shell: BoolArray
) -> Carved:
    order = np.lexsort((ranks, ~is_shell, parts))
    sizes = np.diff(ring_starts)[order]
    part_starts = np.append(np.flatnonzero(is_shell[order]), len(order))
    return Carved(indices[spread(ring_starts[order], sizes)], offsets(sizes), part_starts)
