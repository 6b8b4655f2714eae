"""Run batches of points through one polygon, or many zones.

A batch goes by every edge, the convex sign test, R-trees, or the cell index. Each costs more to set
up than the one before, and is taken once the points so far have repaid it. Every path gives the
same answers.
"""

import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from types import MethodType

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Points
from ringfence.core import resources
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.core.threads import CHUNK, Result, run_interruptibly, run_ranges
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.locate.convex_sign_test import locate_convex
from ringfence.kernels.locate.grid_query import (
    POINT_SHIFT,
    list_pairs,
    locate_many,
    locate_one,
    lookup_many,
)
from ringfence.kernels.locate.ray_crossing import Answers, cast_many, cast_one, cast_one_in_ring
from ringfence.kernels.measure.rings import convex_winding
from ringfence.plane import cell_grid
from ringfence.plane.cell_grid import EDGES_A_BAND, CellIndex, plan_for
from ringfence.plane.rtree import (
    SORTED_POINTS,
    list_in_part_tree,
    locate_in_zones,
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
# Among many that the trees take in sorted order, a point costs this share of that.
SORTED_SHARE = 0.4
# An index is built anew when the points so far reach this multiple of what it was built for.
REGROWTH = 8

LocateKernel = Callable[[Answers, FloatArray, FloatArray, NDArray[np.int8]], None]

_NOT_COUNTED = np.empty(0, np.int32)
_ZONE_MASK = (1 << POINT_SHIFT - 1) - 1
_BYTES_A_PAIR = 16
_KEYS_AT_ONCE = 1 << 15  # So few stay in the cache.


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
        return part_tree_of(self.outlines)

    def cells_if_repaid(self, count: float, threads: int | None = 1) -> CellIndex | None:
        """The cells to use for `count` more points, or None to use the trees."""
        self.points_seen += count
        if self.points_seen > self._good_until:
            if (work := count * EDGES_A_TREE_POINT) >= self.edges:
                self._build_at_once(threads)
            else:
                self._build_some(1 + int(work) // EDGES_A_BAND)
        return self._built

    def leaves_to_trees(self, count: int) -> bool:
        """Whether so many points are found soonest by sorting them. If so, they count as seen."""
        cost = count * SORTED_SHARE
        if self._built or count < SORTED_POINTS or self.points_seen + cost > self._good_until:
            return False
        self.points_seen += cost
        return True

    def for_points(self, count: float, threads: int | None = 1) -> CellIndex:
        """The cells to use for `count` more points, for a caller that cannot use the trees."""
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


class _Finder:
    """Finds the zones of one batch's points, by the cells if it repays them or else the trees."""

    def __init__(self, index: GrowingIndex, points: Points, threads: int | None) -> None:
        self.index, self.points, self.threads = index, points, threads
        self.cells = index.cells_if_repaid(points.size, threads)

    def each_chunk(self, work: Callable[[FloatArray, FloatArray, slice], Result]) -> list[Result]:
        """Call `work` with the x, y and rows of each chunk, on the threads."""
        return run_ranges(
            lambda start, stop: work(*self.points.columns(start, stop), slice(start, stop)),
            self.points.size,
            chunk=self.cells.chunk if self.cells else part_tree_chunk(self.index.trees),
            threads=self.threads,
        )

    def choose(self, x: FloatArray, y: FloatArray, ranks: IntArray | None, out: IntArray) -> None:
        """Write the first zone that covers each point, or with `ranks` the first of least rank."""
        if ranks is not None:
            out[:] = np.iinfo(np.int64).max
            for own, zones in map(_unpacked, self.keys(x, y)):
                np.minimum.at(out, own, ranks[zones] << 32 | zones)
            out[:] = out.astype(np.int32)  # The low half of the greatest integer is -1.
        elif self.cells:
            lookup_many(*self.cells.arrays, x, y, out, _NOT_COUNTED)
        else:
            out[:] = search_part_tree(self.index.trees, x, y)[0]

    def keys(self, x: FloatArray, y: FloatArray, borders_too: bool = True) -> Iterator[IntArray]:
        """The sorted `pair_key`s of the zones that cover the points, in pieces of whole points.

        Without `borders_too`, a point is paired with the zones that have it inside. One that is
        only on borders is paired with the first zone.
        """
        trees, cells, start = self.index.trees, self.cells, 0
        kernel = partial(list_pairs, *cells.arrays) if cells else partial(list_in_part_tree, trees)
        room = np.empty(_KEYS_AT_ONCE + len(trees.part_starts), np.int64)
        while start < len(x):
            done, size = kernel(x[start:], y[start:], room)
            keys = room[:size] + (start << POINT_SHIFT)
            if not borders_too and np.bitwise_or.reduce(keys) & 1:
                own, is_inside = keys >> POINT_SHIFT, keys & 1 == 0
                is_first = np.diff(own, prepend=-1) > 0
                keys = keys[is_inside | (is_first & ~np.isin(own, own[is_inside], kind="table"))]
            yield keys
            start += done

    def totals(self, zones_of: Callable[[FloatArray, FloatArray], Iterable[IntArray]]) -> IntArray:
        """How often each zone is given. Each thread has its own totals, with a last one for -1."""
        zeros = np.zeros(self.index.outlines.zone_count + 1, np.int64)
        totals: dict[int, IntArray] = defaultdict(zeros.copy)

        def add(x: FloatArray, y: FloatArray, _: slice) -> None:
            for zones in zones_of(x, y):
                np.add.at(totals[threading.get_ident()], zones, 1)

        self.each_chunk(add)
        return sum(totals.values(), zeros)[:NO_ZONE]


def _unpacked(keys: IntArray) -> tuple[IntArray, IntArray]:
    """The points and the zones of some `pair_key`s."""
    return keys >> POINT_SHIFT, keys >> 1 & _ZONE_MASK


def lookup_points(
    index: GrowingIndex, points: Points, threads: int | None, *, ranks: IntArray | None = None
) -> IntArray:
    """The first zone that covers each point, or with `ranks` the first of least rank."""
    first = np.empty(points.size, np.int64)
    if ranks is None and index.leaves_to_trees(points.size):
        for start in range(0, points.size, CHUNK):
            x, y = points.columns(start, min(start + CHUNK, points.size))
            first[start : start + CHUNK] = search_part_tree(index.trees, x, y, threads)[0]
        return first
    finder = _Finder(index, points, threads)
    finder.each_chunk(lambda x, y, rows: finder.choose(x, y, ranks, first[rows]))
    return first


def match_points(
    index: GrowingIndex, points: Points, threads: int | None
) -> tuple[IntArray, NDArray[np.int32]]:
    """The first zone that covers each point, and how many do."""
    finder = _Finder(index, points, threads)
    first, counts = np.empty(points.size, np.int64), np.empty(points.size, np.int32)

    def match(x: FloatArray, y: FloatArray, rows: slice) -> None:
        if finder.cells:
            lookup_many(*finder.cells.arrays, x, y, first[rows], counts[rows])
            return
        first[rows], counts[rows] = NO_ZONE, 0
        for own, zones in map(_unpacked, finder.keys(x, y)):
            first[rows][own[::-1]] = zones[::-1]  # Of repeated rows, NumPy assigns the last.
            counts[rows] += np.bincount(own, minlength=len(x))

    finder.each_chunk(match)
    return first, counts


def pair_points(
    index: GrowingIndex, points: Points, threads: int | None, *, borders_too: bool = True
) -> IntArray:
    """Sorted (2, m) points and zones that cover them. See `_Finder.keys` for `borders_too`."""
    finder, tally = _Finder(index, points, threads), PairTally(copies=2)

    def list_keys(x: FloatArray, y: FloatArray, rows: slice) -> list[IntArray]:
        pieces = []
        for keys in finder.keys(x, y, borders_too):
            tally.add(len(keys))
            pieces.append(keys + (rows.start << POINT_SHIFT))
        return pieces

    pieces = list(chain.from_iterable(finder.each_chunk(list_keys)))
    pairs, done = np.empty((2, sum(map(len, pieces))), np.int64), 0
    for keys in pieces:
        pairs[0, done : done + len(keys)], pairs[1, done : done + len(keys)] = _unpacked(keys)
        done += len(keys)
    return pairs


def count_points(
    index: GrowingIndex, points: Points, ranks: IntArray | None, threads: int | None
) -> IntArray:
    """How many points `lookup_points` gives to each zone."""
    finder = _Finder(index, points, threads)

    def chosen(x: FloatArray, y: FloatArray) -> list[IntArray]:
        finder.choose(x, y, ranks, zones := np.empty(len(x), np.int64))
        return [zones]

    return finder.totals(chosen)


def count_in_every(
    index: GrowingIndex, points: Points, borders_too: bool, threads: int | None
) -> IntArray:
    """How many of `pair_points` each zone is in."""
    finder = _Finder(index, points, threads)
    return finder.totals(lambda x, y: (_unpacked(k)[1] for k in finder.keys(x, y, borders_too)))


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
