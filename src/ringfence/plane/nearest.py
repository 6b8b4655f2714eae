"""The zones near many points: the nearest, the `k` nearest, or all within a distance.

A search of the edges finds the zones that a point is outside. The cell index finds those that cover
it, which are at distance 0. Points go a block at a time, so that memory stays bounded.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Move, Points, read_points
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lines import paths_of
from ringfence.core.outlines import MAX_ZONES, Outlines
from ringfence.core.ragged import bounded_ranges, ring_zones, spread
from ringfence.core.threads import CHUNK, run_ranges, thread_count
from ringfence.kernels.distance.nearest_zones import find_near_zones
from ringfence.kernels.distance.ranking import ALL_ZONES, ANY_EDGE, Found, place_entries
from ringfence.kernels.index.packed_rtree import FAN
from ringfence.plane import locate
from ringfence.plane.locate import GrowingIndex, PairTally
from ringfence.plane.rtree import EdgeTree, point_order

# Points that are sorted together. With more, each lies nearer to the one before it.
_LEAST_BLOCK, _MOST_BLOCK = 1 << 13, 1 << 18
# Entries that a kernel lists at once. So few stay in the cache.
_ENTRIES = 1 << 13
_FEW_POINTS = 64
# So many points repay a sieve, which has so many cells for each box.
_SIEVED_POINTS, _CELLS_A_BOX, _MOST_CELLS = 1 << 12, 64, 1 << 20
# A pair is sorted as one number, with its row above its zone.
_ZONE_BITS = MAX_ZONES.bit_length()


class NearPairs(NamedTuple):
    """Points' rows, zones, and the distances between them."""

    rows: IntArray
    zones: IntArray
    distances: FloatArray


class Sieve:
    """A coarse grid that rules out most of the points that are in none of some boxes.

    Rounding cannot lose a point, since the column of a coordinate never falls as the coordinate
    rises. A ring of spare cells takes the points that are off the grid, or NaN.
    """

    def __init__(self, boxes: FloatArray) -> None:
        self._side = math.isqrt(min(_CELLS_A_BOX * (len(boxes) + 1), _MOST_CELLS))
        self._least = boxes[:, :2].min(axis=0, initial=np.inf)
        self._most = boxes[:, 2:].max(axis=0, initial=-np.inf)
        left, bottom, right, top = (self._cells(boxes[:, at], at % 2) for at in range(4))
        # Running sums of a 1 or a -1 at each box's corners count the boxes that touch each cell.
        counts = np.zeros((self._side + 1, self._side + 1), np.int32)
        np.add.at(counts, ([bottom, top + 1], [left, right + 1]), np.int32(1))
        np.add.at(counts, ([bottom, top + 1], [right + 1, left]), np.int32(-1))
        self._marks = counts.cumsum(0, out=counts).cumsum(1, out=counts) > 0

    def kept(self, x: FloatArray, y: FloatArray) -> IntArray:
        cells = self._cells(y, 1) * (self._side + 1) + self._cells(x, 0)
        return np.flatnonzero(self._marks.take(cells))

    def _cells(self, values: FloatArray, axis: int) -> NDArray[np.int32]:
        least, most = self._least[axis], self._most[axis]
        with np.errstate(all="ignore"):
            cells = (values - least) * ((self._side - 3) / (most - least)) + 1
        return np.fmin(np.fmax(cells, 0, out=cells), self._side - 1, out=cells).astype(np.int32)


class Search(NamedTuple):
    """The nearest edges of some zones, on a plane or on the globe.

    `find(x, y, k, limit, found, counts)` is as `find_near_zones`. It is given the points that are
    not yet done.
    """

    find: Callable[[FloatArray, FloatArray, int, float, Found, IntArray], int]
    zone_count: int
    #: Takes points from the zones' coordinates to those of `find`.
    move: Move = lambda x, y: (x, y)
    #: Gives what rules out most of the moved points that have no edge within a distance.
    sieve_for: Callable[[float], Sieve] | None = None

    def write_nearest(
        self, x: FloatArray, y: FloatArray, limit: float, zones: IntArray, distances: FloatArray
    ) -> None:
        """Fill each point's row with its zones within `limit`, nearest first, then -1 and NaN."""
        zones[:], distances[:] = -1, np.nan
        k = max(min(zones.shape[1], self.zone_count), 1)
        order, x, y = self._in_order(x, y, limit)
        for rows, counts, found in self._pieces(x, y, k, limit, _ENTRIES):
            place_entries(found, order[rows], counts, zones, distances)

    def keys_within(self, x: FloatArray, y: FloatArray, limit: float) -> Iterator[IntArray]:
        """The pairs of a point and a zone with an edge within `limit`, in no order."""
        order, x, y = self._in_order(x, y, limit)
        for _, pairs in self.pairs(x, y, ANY_EDGE, limit, CHUNK):
            yield _keys(order[pairs.rows], pairs.zones)

    def pairs(
        self, x: FloatArray, y: FloatArray, k: int, limit: float, most: int = _ENTRIES
    ) -> Iterator[tuple[slice, NearPairs]]:
        """Ranges of points that are moved, each with about `most` pairs. `k` is as in `ranking`.

        The arrays of each are overwritten by the next.
        """
        for rows, counts, found in self._pieces(x, y, k, limit, most):
            points = np.arange(rows.start, rows.stop).repeat(counts)
            yield (
                rows,
                NearPairs(points, found.zones[: len(points)], found.distances[: len(points)]),
            )

    def _in_order(
        self, x: FloatArray, y: FloatArray, limit: float
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """The rows and the moved coordinates of the points that may have an edge within `limit`,
        so ordered that each is near the one before, and is found sooner."""
        (x, y), rows = self.move(x, y), np.arange(len(x))
        if len(x) >= _SIEVED_POINTS and limit < np.inf and self.sieve_for:
            rows = self.sieve_for(limit).kept(x, y)
            x, y = x[rows], y[rows]
        if len(x) <= _FEW_POINTS:
            return rows, x, y
        order = point_order(x, y)
        return rows.take(order), x.take(order), y.take(order)

    def _pieces(
        self, x: FloatArray, y: FloatArray, k: int, limit: float, most: int
    ) -> Iterator[tuple[slice, IntArray, Found]]:
        """Ranges of the points, how many entries each has, and those entries."""
        each = self.zone_count if k <= 0 else k
        size = min(most, each * len(x)) + each + 1
        zones, edges = np.empty((2, size), np.int64)
        rows, counts = np.empty(self.zone_count, np.int64), np.empty(len(x), np.int64)
        found = Found(zones, edges, np.empty(size), np.empty(size), rows)
        start = 0
        while start < len(x):
            stop = start + self.find(x[start:], y[start:], k, limit, found, counts[start:])
            yield slice(start, stop), counts[start:stop], found
            start = stop


def plane_search(outlines: Outlines) -> Search:
    """From outside a zone its nearest edge is always a wall, so this need not find walls."""
    runs = EdgeTree(paths_of(outlines), ring_zones(outlines), packed=True).runs
    leaves, outwards = runs.tree.boxes[: len(runs.starts)], np.array([-1, -1, 1, 1])
    sieve_for = lru_cache(1)(np.errstate(over="ignore")(lambda far: Sieve(leaves + far * outwards)))
    # A row for each side of the boxes, with the padding that the walk reads.
    sides = np.zeros((4, len(runs.tree.boxes) + FAN))
    sides[:, :-FAN] = runs.tree.boxes.T
    find = partial(find_near_zones, runs, frozen(sides))
    return Search(find, outlines.zone_count, sieve_for=sieve_for)


@dataclass(slots=True)
class NearZones:
    """The queries by distance on one map. `limit` is how far from a point a zone may be."""

    #: Gives the search to use for so many more points.
    search_for: Callable[[int], Search]
    #: None if the zones cover nothing that the search does not find at distance 0.
    index: GrowingIndex | None

    def nearest(
        self, points: Points, limit: float, threads: int | None = 1
    ) -> tuple[IntArray, FloatArray]:
        """Each point's nearest zone, and the distance. Else -1 and NaN."""
        if self.index is None:
            zones, distances = self.k_nearest(points, 1, limit, threads)
            return zones[:, 0], distances[:, 0]
        x, y = points.columns(0, points.size)
        zones = locate.lookup_points(self.index, read_points(x, y), threads)
        distances, outside = np.zeros(points.size), np.flatnonzero(zones < 0)
        if len(outside):
            found = self.of_edges.nearest(read_points(x[outside], y[outside]), limit, threads)
            zones[outside], distances[outside] = found
        return zones, distances

    @property
    def of_edges(self) -> "NearZones":
        """The same queries, for points that are known to be outside every zone."""
        return NearZones(self.search_for, None)

    def k_nearest(
        self, points: Points, k: int, limit: float, threads: int | None = 1
    ) -> tuple[IntArray, FloatArray]:
        """(n, k) zones and their distances, nearest first, then -1 and NaN."""
        PairTally().add(points.size * k)
        zones, distances = np.empty((points.size, k), np.int64), np.empty((points.size, k))
        search, index = self._prepared(points.size, threads), self.index

        def work(start: int, stop: int) -> None:
            (x, y), ranked = points.columns(start, stop), (zones[start:stop], distances[start:stop])
            search.write_nearest(x, y, limit, *ranked)
            if index is None:
                return
            counts = locate.match_points(index, read_points(x, y), 1)[1]
            covered = np.flatnonzero(counts)
            for first, last in bounded_ranges(counts[covered] + k, CHUNK):
                rows = covered[first:last]
                _put_covering_first(*ranked, rows, _covering(index, x[rows], y[rows]))

        run_ranges(work, points.size, chunk=_block_size(points.size, threads), threads=threads)
        return zones, distances

    def join(self, points: Points, limit: float, threads: int | None = 1) -> IntArray:
        """The rows and zones of `pairs`, in one array."""
        search, index = self._prepared(points.size, threads), self.index
        tally = PairTally(copies=3)  # Sorting and joining the pieces copies them.

        def work(start: int, stop: int) -> IntArray:
            x, y = points.columns(start, stop)
            pieces = []
            for keys in chain([_keys(*_covering(index, x, y))], search.keys_within(x, y, limit)):
                tally.add(len(keys))
                pieces.append(keys)
            keys = np.sort(np.concatenate(pieces))
            return keys[np.diff(keys, prepend=-1) > 0] + (start << _ZONE_BITS)

        size = _block_size(points.size, threads)
        blocks = run_ranges(work, points.size, chunk=size, threads=threads)
        return np.stack(_rows_and_zones(np.concatenate([np.empty(0, np.int64), *blocks])))

    def pairs(self, points: Points, limit: float, most: int) -> Iterator[NearPairs]:
        """Every pair of a point and a zone, sorted, and about `most` at once."""
        search, index = self._prepared(points.size, 1), self.index
        ranges: Iterable[tuple[int, int]] = [(0, points.size)]
        if index is not None:
            ranges = bounded_ranges(locate.match_points(index, points, 1)[1], most)
        for start, stop in ranges:
            x, y = points.columns(start, stop)
            for rows, near in search.pairs(*search.move(x, y), ALL_ZONES, limit, most):
                covered, covering = _covering(index, x[rows], y[rows])
                keys = np.append(_keys(rows.start + covered, covering), _keys(*near[:2]))
                keys, firsts = np.unique(keys + (start << _ZONE_BITS), return_index=True)
                distances = np.append(np.zeros(len(covered)), near.distances)
                yield NearPairs(*_rows_and_zones(keys), distances[firsts])

    def _prepared(self, count: int, threads: int | None) -> Search:
        """Index for all the points now, since the threads will each ask about a few."""
        if self.index is not None:
            self.index.cells_if_repaid(count, threads)
        return self.search_for(count)


def _block_size(count: int, threads: int | None) -> int:
    """How many of so many points a thread sorts and searches at once."""
    if count <= _LEAST_BLOCK:
        return _LEAST_BLOCK
    return min(max(-(-count // thread_count(threads)), _LEAST_BLOCK), _MOST_BLOCK)


def _keys(rows: IntArray, zones: IntArray) -> IntArray:
    return rows << _ZONE_BITS | zones


def _rows_and_zones(keys: IntArray) -> tuple[IntArray, IntArray]:
    return keys >> _ZONE_BITS, keys & (1 << _ZONE_BITS) - 1


def _covering(index: GrowingIndex | None, x: FloatArray, y: FloatArray) -> IntArray:
    """The sorted (2, m) pairs of a point and a zone that covers it."""
    if index is None:
        return np.empty((2, 0), np.int64)
    return locate.pair_points(index, read_points(x, y), 1)


def _put_covering_first(
    zones: IntArray, distances: FloatArray, chosen: IntArray, covering: IntArray
) -> None:
    """Start the chosen rows of nearest zones with those that cover their points."""
    (points, own), near, lengths, k = covering, zones[chosen], distances[chosen], zones.shape[1]
    counts, covered = np.bincount(points, minlength=len(chosen)), _keys(points, own)
    keys = _keys(np.arange(len(chosen))[:, None], near)
    is_other = covered.take(np.searchsorted(covered, keys), mode="clip") != keys
    ranks = counts[:, None] + is_other.cumsum(axis=1) - 1
    moved, own_ranks = is_other & (ranks < k), spread(0, counts)
    at = chosen[np.nonzero(moved)[0]], ranks[moved]
    zones[at], distances[at] = near[moved], lengths[moved]
    at = chosen[points[own_ranks < k]], own_ranks[own_ranks < k]
    zones[at], distances[at] = own[own_ranks < k], 0
