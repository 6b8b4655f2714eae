"""Run batches of points through one polygon, or many zones.

A batch goes by every edge, the convex sign test, R-trees, or the cell index. Each costs more to set
up than the one before, and is taken once the points so far have repaid it. Every path gives the
same answers.
"""

import math
import os
import threading
from collections.abc import Callable
from functools import partial
from types import MethodType

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Points
from ringfence.core import resources
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.core.threads import CHUNK, run_interruptibly, run_ranges
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.locate.convex_sign_test import locate_convex
from ringfence.kernels.locate.grid_query import (
    count_in_each,
    list_inside,
    list_pairs,
    locate_many,
    locate_one,
    lookup_many,
    take_least,
)
from ringfence.kernels.locate.ray_crossing import Answers, cast_many, cast_one, cast_one_in_ring
from ringfence.kernels.measure.rings import convex_winding
from ringfence.plane import cell_grid
from ringfence.plane.cell_grid import CellIndex, plan_for
from ringfence.plane.rtree import locate_in_zones, part_tree_chunk, part_tree_of, search_part_tree

# Past this the index is quicker than the sign test.
MAX_CONVEX_EDGES = 24
# Up to this, one point tries every edge in less time than passing it an index takes.
MAX_SCANNED_EDGES = 32
# Building a coarse index costs about this many edge tests, plus so many for each edge.
BUILD_COST, BUILD_COST_AN_EDGE = 30_000, 16
# One point costs the R-trees about what this many edges cost the cells to build.
EDGES_A_TREE_POINT = 8
# An index is built anew when the points so far reach this multiple of what it was built for.
REGROWTH = 8

LocateKernel = Callable[[Answers, FloatArray, FloatArray, NDArray[np.int8]], None]
LookupKernel = Callable[[FloatArray, FloatArray, IntArray], None]

_NOT_COUNTED = np.empty(0, np.int32)
_BYTES_A_PAIR = 16


class GrowingIndex:
    """An index that nobody prepares. A few points get a coarse one, built in a moment, and it is
    rebuilt finer as more arrive, so the time spent building stays in proportion to the queries."""

    points_seen = 0.0
    _built: CellIndex | None = None
    _good_until = 0.0
    _trees: PartTree | None = None
    _tree_points = 0

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        self.edges = len(outlines.vertices)
        self._locks: dict[int, threading.Lock] = {}

    def lookup_path(self, count: int, threads: int | None = 1) -> tuple[LookupKernel, int]:
        """A kernel that finds the first zones of so many points, and how many to give it."""
        if trees := self._trees_for(count):
            return partial(_look_up_in_trees, trees), part_tree_chunk(trees)
        cells = self.for_points(count, threads)
        return lambda x, y, out: lookup_many(*cells.arrays, x, y, out, _NOT_COUNTED), cells.chunk

    def for_points(self, count: float, threads: int | None = 1) -> CellIndex:
        """The index to use for `count` more points. So many threads may build it."""
        self.points_seen += count
        if self._built is None or self.points_seen > self._good_until:
            # A lock for each process, since a forked child could inherit one that is held.
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if self._built is None or self.points_seen > self._good_until:
                    self._rebuild(self.points_seen, threads)
        assert self._built is not None
        return self._built

    def for_single_points(self) -> CellIndex:
        """An index for one point a call. The call costs more than any finer index could save."""
        return self.for_total(self.edges)

    def for_total(self, count: float, threads: int | None = 1) -> CellIndex:
        """The index to use if there will be at least `count` points in all."""
        return self.for_points(count - self.points_seen if count > self.points_seen else 0, threads)

    def _trees_for(self, count: int) -> PartTree | None:
        """The quick R-trees, for as long as using them has cost less than the cells would."""
        self._tree_points += count
        if self._built is not None or self._tree_points * EDGES_A_TREE_POINT > self.edges:
            self._trees = None
            return None
        trees = self._trees or run_interruptibly(
            lambda: part_tree_of(self.outlines), size=self.edges
        )
        self._trees = trees
        return trees

    def _rebuild(self, points: float, threads: int | None) -> None:
        plan = plan_for(self.outlines, points)
        self._built = run_interruptibly(
            lambda: cell_grid.build(self.outlines, plan, threads), size=self.edges
        )
        is_finest = plan == plan_for(self.outlines, math.inf)
        self._good_until = math.inf if is_finest else REGROWTH * max(points, 1)


class PolygonIndex(GrowingIndex):
    """The same for one polygon, which has two cheaper paths besides."""

    _scanned = 0

    @lazy_property
    def winding(self) -> int:
        """+1 or -1 if the polygon is one convex ring, counter-clockwise or clockwise; else 0."""
        return convex_winding(self.outlines.vertices) if len(self.outlines.ring_starts) == 2 else 0

    @lazy_property
    def convex_ring(self) -> FloatArray:
        """The ring counter-clockwise, without repeated vertices."""
        ring = self.outlines.vertices[:: self.winding]
        return ring[np.append(True, (ring[1:] != ring[:-1]).any(axis=1))]

    def locate_path(self, count: int) -> tuple[LocateKernel, int]:
        """A kernel that locates so many points, and how many to give it at once."""
        if self._may_scan(count):
            return partial(cast_many, *self.outlines[:3]), CHUNK
        if self.edges <= MAX_CONVEX_EDGES + 1 and self.winding:
            return partial(locate_convex, self.convex_ring), CHUNK
        if trees := self._trees_for(count):
            return partial(_locate_in_trees, trees), part_tree_chunk(trees)
        cells = self.for_points(count)
        return partial(locate_many, *cells.arrays), cells.chunk

    def one_point_path(self) -> tuple[Callable[[float, float], int], bool]:
        """A function that locates one point, and whether it is the one to keep."""
        if (small := small_path(self.outlines)) is not None:
            return small, True
        if self._may_scan(1):
            return partial(cast_one.direct, *self.outlines[:3]), False
        return partial(locate_one.direct, *self.for_single_points().arrays), True

    def _may_scan(self, count: int) -> bool:
        """Try every edge until that has cost as much as an index would."""
        self._scanned += count * (self.edges + BUILD_COST_AN_EDGE)
        affordable = BUILD_COST + BUILD_COST_AN_EDGE * self.edges
        return self._scanned <= affordable and not self.points_seen


def small_path(outlines: Outlines) -> Callable[[float, float], int] | None:
    """A function that locates one point, if the polygon is too small ever to need an index."""
    if len(outlines.vertices) > MAX_SCANNED_EDGES:
        return None
    if len(outlines.ring_starts) == 2:
        # A bound method passes its first argument sooner than `partial` does.
        return MethodType(cast_one_in_ring.direct, outlines.vertices)
    return partial(cast_one.direct, *outlines[:3])


def _look_up_in_trees(trees: PartTree, x: FloatArray, y: FloatArray, out: IntArray) -> None:
    out[:] = search_part_tree(trees, x, y)[0]


def _locate_in_trees(
    trees: PartTree, answers: Answers, x: FloatArray, y: FloatArray, out: NDArray[np.int8]
) -> None:
    out[:] = np.take(answers, search_part_tree(trees, x, y)[1] + 1)


def locate_points(
    index: PolygonIndex, points: Points, answers: Answers, threads: int | None
) -> NDArray[np.int8]:
    """The answer for the location of each point."""
    return locate_with(*index.locate_path(points.size), points, answers, threads)


def locate_with(
    kernel: LocateKernel, chunk: int, points: Points, answers: Answers, threads: int | None
) -> NDArray[np.int8]:
    out = np.empty(points.size, np.int8)

    def work(start: int, stop: int) -> None:
        kernel(answers, *points.columns(start, stop), out[start:stop])

    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return out


def _path(
    index: GrowingIndex, count: int, ranks: IntArray | None, threads: int | None
) -> tuple[LookupKernel, int]:
    if ranks is None:
        return index.lookup_path(count, threads)
    cells = index.for_points(count, threads)
    return lambda x, y, out: take_least(*cells.arrays, x, y, ranks, out), cells.chunk


def lookup_points(
    index: GrowingIndex, points: Points, threads: int | None, *, ranks: IntArray | None = None
) -> IntArray:
    """The first zone that covers each point, or with `ranks` the first of least rank."""
    lookup, chunk = _path(index, points.size, ranks, threads)
    first = np.empty(points.size, np.int64)

    def work(start: int, stop: int) -> None:
        lookup(*points.columns(start, stop), first[start:stop])

    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return first


def count_points(
    index: GrowingIndex, points: Points, ranks: IntArray | None, threads: int | None
) -> IntArray:
    """How many points `lookup_points` gives to each zone."""
    lookup, chunk = _path(index, points.size, ranks, threads)

    def add(x: FloatArray, y: FloatArray, totals: IntArray) -> None:
        first = np.empty(len(x), np.int64)
        lookup(x, y, first)
        np.add.at(totals, first, 1)

    return _totals(add, index, points, chunk, threads)


def count_in_every(
    index: GrowingIndex, points: Points, borders_too: bool, threads: int | None
) -> IntArray:
    """How many points each zone has inside. See `count_in_each` for those on borders."""
    cells = index.for_points(points.size, threads)

    def add(x: FloatArray, y: FloatArray, totals: IntArray) -> None:
        count_in_each(*cells.arrays, x, y, borders_too, totals)

    return _totals(add, index, points, cells.chunk, threads)


def _totals(
    add: LookupKernel, index: GrowingIndex, points: Points, chunk: int, threads: int | None
) -> IntArray:
    """Let each thread add to totals of its own, which have a last entry for zone -1."""
    size, totals = index.outlines.zone_count + 1, {}

    def work(start: int, stop: int) -> None:
        if (thread := threading.get_ident()) not in totals:
            totals[thread] = np.zeros(size, np.int64)
        add(*points.columns(start, stop), totals[thread])

    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return sum(totals.values(), np.zeros(size, np.int64))[:NO_ZONE]


def locate_in_own_zones(
    trees: PartTree, zone_starts: IntArray, points: Points, zones: IntArray, threads: int | None
) -> NDArray[np.int8]:
    """The location of point `i` in zone `zones[i]`."""
    locations = np.empty(points.size, np.int8)

    def work(start: int, stop: int) -> None:
        own = np.ascontiguousarray(zones[start:stop], np.int64)
        x, y = points.columns(start, stop)
        locations[start:stop] = locate_in_zones(trees, zone_starts, x, y, own)

    run_ranges(work, points.size, chunk=min(part_tree_chunk(trees), 1 << 15), threads=threads)
    return locations


def match_points(
    cells: CellIndex,
    points: Points,
    threads: int | None,
    each_chunk: Callable[[NDArray[np.int32]], None] | None = None,
) -> tuple[IntArray, NDArray[np.int32]]:
    """The first zone that covers each point, and how many do."""
    first, counts = np.empty(points.size, np.int64), np.empty(points.size, np.int32)

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        lookup_many(*cells.arrays, *points.columns(start, stop), first[rows], counts[rows])
        if each_chunk:
            each_chunk(counts[rows])

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return first, counts


def pair_points(cells: CellIndex, points: Points, threads: int | None) -> IntArray:
    """Every pair of a point and a zone that covers it. They are counted before any is stored."""
    tally = PairTally()
    first, counts = match_points(
        cells, points, threads, lambda counts: tally.add(int(counts.sum(dtype=np.int64)))
    )
    starts = range(0, points.size, cells.chunk)
    ends = np.cumsum([0, *(counts[at : at + cells.chunk].sum(dtype=np.int64) for at in starts)])
    pairs = np.empty((2, ends[-1]), np.int64)

    def work(start: int, stop: int) -> None:
        x, y = points.columns(start, stop)
        rows = pairs[:, ends[start // cells.chunk] : ends[start // cells.chunk + 1]]
        list_pairs(*cells.arrays, x, y, start, first[start:stop], counts[start:stop], *rows)

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return pairs


def pair_as_counted(cells: CellIndex, points: Points) -> IntArray:
    """The pairs of a point and a zone that `count_in_every` counts without `borders_too`."""
    first, counts = match_points(cells, points, 1)
    pairs = np.empty((2, counts.sum(dtype=np.int64)), np.int64)
    inside = pairs[:, : list_inside(*cells.arrays, *points.columns(0, points.size), *pairs)]
    first[inside[0]] = NO_ZONE
    on_borders = np.flatnonzero(first != NO_ZONE)
    return np.hstack([inside, [on_borders, first[on_borders]]])


class PairTally:
    """Stops a join as soon as its pairs are known not to fit."""

    def __init__(self, copies: int = 1) -> None:
        self._pairs, self._room, self._size = 0, resources.SMALL, copies * _BYTES_A_PAIR
        self._lock = threading.Lock()

    def add(self, pairs: int) -> None:
        with self._lock:
            self._pairs += int(pairs)
            if self._pairs * self._size > self._room:
                self._room = resources.available_bytes()
            if self._pairs * self._size > self._room:
                raise MemoryError(
                    f"found at least {self._pairs:,} pairs, which do not fit the "
                    f"{self._room / 1e9:.1f} GB of free memory: pass fewer points or shapes at a "
                    "time, or use lookup or count"
                )
