"""Run batches of points through one polygon, or many zones.

A batch goes by every edge, the convex sign test, R-trees, or the cell index. Each costs more to set
up than the one before, and is taken once the points so far have repaid it. Every path gives the
same answers.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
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
    list_pairs,
    locate_many,
    locate_one,
    lookup_many,
    take_least,
)
from ringfence.kernels.locate.ray_crossing import Answers, cast_many, cast_one, cast_one_in_ring
from ringfence.kernels.measure.rings import convex_winding
from ringfence.plane import cell_grid
from ringfence.plane.cell_grid import EDGES_A_BAND, CellIndex, plan_for
from ringfence.plane.rtree import (
    locate_in_zones,
    pairs_in_part_tree,
    part_tree_chunk,
    part_tree_of,
    search_part_tree,
)

# Past this the index is quicker than the sign test.
MAX_CONVEX_EDGES = 24
# Up to this, one point tries every edge in less time than passing it an index takes.
MAX_SCANNED_EDGES = 32
# Building a coarse index costs about this many edge tests, plus so many for each edge.
BUILD_COST, BUILD_COST_AN_EDGE = 30_000, 16
# One point costs the R-trees about what this many edges cost the cells to build. A call for one
# point alone costs the second number, until there are cells to pass it straight to.
EDGES_A_TREE_POINT, EDGES_A_CALL = 16, 256
# Zones that overlap more than this many deep, on average, need the cells.
TREE_PAIRS_A_POINT = 8
# An index is built anew when the points so far reach this multiple of what it was built for.
REGROWTH = 8

LocateKernel = Callable[[Answers, FloatArray, FloatArray, NDArray[np.int8]], None]
LookupKernel = Callable[[FloatArray, FloatArray, IntArray], None]

_NOT_COUNTED = np.empty(0, np.int32)
_NO_PAIRS = np.empty((2, 0), np.int64)
_BYTES_A_PAIR = 16


class GrowingIndex:
    """An index that nobody prepares. A few points go through R-trees. More get a coarse cell index,
    which is rebuilt finer as more arrive, so the time spent building stays in proportion to the
    queries.

    A call with enough points to repay the cells builds them at once. A smaller one adds a few bands
    to the next index, and is answered by the last. It never waits for another thread.
    """

    points_seen = 0.0
    _built: CellIndex | None = None
    #: How many points the next index is for, and the steps that are left to build it.
    _begun: tuple[float, Iterator[CellIndex | None]] | None = None
    _single_calls = 0

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        self.edges = len(outlines.vertices)
        self._good_until = self.edges / EDGES_A_TREE_POINT
        self._locks: dict[int, threading.Lock] = {}

    @lazy_property
    def trees(self) -> PartTree:
        return run_interruptibly(lambda: part_tree_of(self.outlines), size=self.edges)

    def cells_if_repaid(self, count: float, threads: int | None = 1) -> CellIndex | None:
        """The cells to use for `count` more points, or None to use the trees."""
        self.points_seen += count
        if self.points_seen > self._good_until:
            if (work := count * EDGES_A_TREE_POINT) >= self.edges:
                self._build_at_once(threads)
            else:
                self._build_some(1 + int(work) // EDGES_A_BAND)
        return self._built

    def for_points(self, count: float, threads: int | None = 1) -> CellIndex:
        """The cells to use for `count` more points, in a query that the trees cannot answer."""
        return self.cells_if_repaid(count, threads) or self._build_at_once(threads)

    def for_total(self, count: float, threads: int | None = 1) -> None:
        """Build now what `count` points in all would repay."""
        self.points_seen = max(self.points_seen, count)
        if self.points_seen > self._good_until:
            self._build_at_once(threads)

    def for_single_points(self) -> CellIndex | None:
        """The cells to keep for one point a call, which costs more than any finer ones could save.
        Until they are built it is None, and the point is to go as a batch of one."""
        self._single_calls += 1
        if self._built or self._single_calls * EDGES_A_CALL >= self.edges:
            self.points_seen = max(self.points_seen, self.edges)
            self.cells_if_repaid(0)
        return self._built if self.points_seen <= self._good_until else None

    @property
    def _lock(self) -> threading.Lock:
        """One for each process, since a forked child could inherit one that is held."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _build_at_once(self, threads: int | None) -> CellIndex:
        with self._lock:
            if self._built is None or self.points_seen > self._good_until:
                points, self._begun = max(self.points_seen, self._good_until), None
                plan = plan_for(self.outlines, points)
                build = partial(cell_grid.build, self.trees, plan, threads)
                self._use(run_interruptibly(build, size=self.edges), points)
        assert self._built is not None
        return self._built

    def _build_some(self, bands: int) -> None:
        if not (lock := self._lock).acquire(blocking=False):
            return
        try:
            if (points := self.points_seen) > self._good_until:
                # It is put back only after the steps, so Ctrl-C or a fork meanwhile starts anew.
                begun, self._begun = self._begun, None
                plan = plan_for(self.outlines, points)
                points, steps = begun or (points, cell_grid.build_in_steps(self.trees, plan))
                if cells := next(filter(None, islice(steps, bands)), None):
                    self._use(cells, points)
                else:
                    self._begun = points, steps
        finally:
            lock.release()

    def _use(self, cells: CellIndex, points: float) -> None:
        is_finest = plan_for(self.outlines, points) == plan_for(self.outlines, math.inf)
        self._built, self._good_until = cells, math.inf if is_finest else REGROWTH * points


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
        if cells := self.cells_if_repaid(count):
            return partial(locate_many, *cells.arrays), cells.chunk
        return partial(_locate_in_trees, self.trees), part_tree_chunk(self.trees)

    def one_point_path(self) -> tuple[Callable[[float, float], int], bool]:
        """A function that locates one point, and whether it is the one to keep."""
        if (small := small_path(self.outlines)) is not None:
            return small, True
        if self._may_scan(1):
            return partial(cast_one.direct, *self.outlines[:3]), False
        if cells := self.for_single_points():
            return partial(locate_one.direct, *cells.arrays), True
        return self._locate_one_in_trees, False

    def _locate_one_in_trees(self, x: float, y: float) -> int:
        return search_part_tree(self.trees, *np.array([[x], [y]], np.float64))[1].item()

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
    """A kernel that finds one zone for each of so many points, and how many to give it at once."""
    if ranks is not None:
        ranked = index.for_points(count, threads)
        return lambda x, y, out: take_least(*ranked.arrays, x, y, ranks, out), ranked.chunk
    if cells := index.cells_if_repaid(count, threads):
        return lambda x, y, out: lookup_many(*cells.arrays, x, y, out, _NOT_COUNTED), cells.chunk
    return partial(_look_up_in_trees, index.trees), part_tree_chunk(index.trees)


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
    index: GrowingIndex, points: Points, threads: int | None
) -> tuple[IntArray, NDArray[np.int32]]:
    """The first zone that covers each point, and how many do."""
    if (pairs := _pairs_by_trees(index, points, threads)) is None:
        return _match(index.for_points(0, threads), points, threads)
    first = np.full(points.size, NO_ZONE)
    first[pairs[0, ::-1]] = pairs[1, ::-1]  # Of repeated rows, NumPy assigns the last.
    return first, np.bincount(pairs[0], minlength=points.size).astype(np.int32)


def pair_points(index: GrowingIndex, points: Points, threads: int | None) -> IntArray:
    """Every pair of a point and a zone that covers it. They are counted before any is stored."""
    if (pairs := _pairs_by_trees(index, points, threads)) is not None:
        return pairs
    cells = index.for_points(0, threads)
    first, counts = _match(cells, points, threads, PairTally())
    starts = range(0, points.size, cells.chunk)
    ends = np.cumsum([0, *(counts[at : at + cells.chunk].sum(dtype=np.int64) for at in starts)])
    pairs = np.empty((2, ends[-1]), np.int64)

    def work(start: int, stop: int) -> None:
        x, y = points.columns(start, stop)
        rows = pairs[:, ends[start // cells.chunk] : ends[start // cells.chunk + 1]]
        list_pairs(*cells.arrays, x, y, start, first[start:stop], counts[start:stop], True, *rows)

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return pairs


def pair_as_counted(index: GrowingIndex, points: Points) -> IntArray:
    """The pairs of a point and a zone that `count_in_every` counts without `borders_too`."""
    cells, (x, y) = index.for_points(points.size), points.columns(0, points.size)
    first, counts = _match(cells, points, 1)
    pairs = np.empty((2, counts.sum(dtype=np.int64)), np.int64)
    return pairs[:, : list_pairs(*cells.arrays, x, y, 0, first, counts, False, *pairs)]


def _match(
    cells: CellIndex, points: Points, threads: int | None, tally: "PairTally | None" = None
) -> tuple[IntArray, NDArray[np.int32]]:
    first, counts = np.empty(points.size, np.int64), np.empty(points.size, np.int32)

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        lookup_many(*cells.arrays, *points.columns(start, stop), first[rows], counts[rows])
        if tally:
            tally.add(int(counts[rows].sum(dtype=np.int64)))

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return first, counts


def _pairs_by_trees(index: GrowingIndex, points: Points, threads: int | None) -> IntArray | None:
    """`pair_points`, or None if it is a job for the cells."""
    if index.cells_if_repaid(points.size, threads):
        return None

    def work(start: int, stop: int) -> IntArray | None:
        most = TREE_PAIRS_A_POINT * max(stop - start, 1024)
        if (pairs := pairs_in_part_tree(trees, *points.columns(start, stop), most)) is not None:
            pairs[0] += start
        return pairs

    trees = index.trees
    pieces = run_ranges(work, points.size, chunk=part_tree_chunk(trees), threads=threads)
    found = [pairs for pairs in pieces if pairs is not None]
    return np.concatenate([_NO_PAIRS, *found], axis=1) if len(found) == len(pieces) else None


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
