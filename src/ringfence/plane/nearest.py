"""Running a search for near zones over many points, in pieces of a bounded size."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import MAX_ZONES
from ringfence.core.ragged import spread
from ringfence.core.threads import run_ranges, thread_count
from ringfence.kernels.distance.ranking import Found, place_entries
from ringfence.plane.rtree import curve_order

# Points that are sorted together. With more, each lies nearer to the one before it.
_LEAST_BLOCK, _MOST_BLOCK = 1 << 13, 1 << 18
# Entries that a kernel lists at once. So few stay in the cache.
_ENTRIES = 1 << 13
_FEW_POINTS = 64
_ZONE_BITS = MAX_ZONES.bit_length()


class Pairs(NamedTuple):
    """Points' rows, zones, and the distances between them."""

    rows: IntArray
    zones: IntArray
    distances: FloatArray


class Search(NamedTuple):
    """The nearest edges of some zones, on a plane or on the globe.

    `find(x, y, k, limit, found, counts)` is as `find_near_zones`, but may leave entries of zone -1
    and distance NaN. It is given the points that are not yet done.
    """

    find: Callable[[FloatArray, FloatArray, int, float, Found, IntArray], int]
    zone_count: int
    #: How many columns `Found.details` needs.
    details: int = 0

    def nearest(
        self, x: FloatArray, y: FloatArray, k: int, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        """(n, k) zones within `limit` and their distances, nearest first, then -1 and NaN."""
        zones, distances = np.full((len(x), k), -1, np.int64), np.full((len(x), k), np.nan)
        wanted = max(min(k, self.zone_count), 1)

        def work(start: int, stop: int) -> None:
            order = start + search_order(x[start:stop], y[start:stop])
            for rows, counts, found in self._pieces(x[order], y[order], wanted, limit, _ENTRIES):
                place_entries(found, order[rows], counts, zones, distances)

        run_ranges(work, len(x), chunk=block_size(len(x), threads), threads=threads)
        return zones, distances

    def pairs(
        self, x: FloatArray, y: FloatArray, k: int, limit: float, most: int = _ENTRIES
    ) -> Iterator[tuple[slice, Pairs]]:
        """Ranges of the points, each with about `most` pairs. `k` is as in `ranking`."""
        for rows, counts, found in self._pieces(x, y, k, limit, most):
            points = np.arange(rows.start, rows.stop).repeat(counts)
            kept = np.flatnonzero(found.zones[: len(points)] >= 0)
            yield rows, Pairs(points[kept], found.zones[kept], found.distances[kept])

    def _pieces(
        self, x: FloatArray, y: FloatArray, k: int, limit: float, most: int
    ) -> Iterator[tuple[slice, IntArray, Found]]:
        """Ranges of the points, how many entries each has, and those entries."""
        each = self.zone_count if k <= 0 else k
        size = min(most, each * len(x)) + each + 1
        zones, edges = np.empty((2, size), np.int64)
        rows, counts = np.empty(self.zone_count, np.int64), np.empty(len(x), np.int64)
        found = Found(zones, edges, np.empty(size), np.empty((size, self.details)), rows)
        start = 0
        while start < len(x):
            stop = start + self.find(x[start:], y[start:], k, limit, found, counts[start:])
            yield slice(start, stop), counts[start:stop], found
            start = stop


def block_size(count: int, threads: int | None) -> int:
    """How many of so many points a thread sorts and searches at once."""
    if count <= _LEAST_BLOCK:
        return _LEAST_BLOCK
    return min(max(-(-count // thread_count(threads)), _LEAST_BLOCK), _MOST_BLOCK)


def search_order(x: FloatArray, y: FloatArray) -> IntArray:
    """An order in which each point is near the one before it, and so is found sooner."""
    return curve_order(np.column_stack([x, y, x, y])) if len(x) > _FEW_POINTS else np.arange(len(x))


def sorted_pairs(rows: IntArray, zones: IntArray) -> IntArray:
    """(2, m), by row and then zone."""
    keys = np.sort(rows << _ZONE_BITS | zones)
    return np.stack([keys >> _ZONE_BITS, keys & (1 << _ZONE_BITS) - 1])


def with_covering(near: Pairs, covering: IntArray) -> Pairs:
    """The pairs by row and zone, with those of `covering` among them at distance 0."""
    keys = np.concatenate(
        [covering[0] << _ZONE_BITS | covering[1], near.rows << _ZONE_BITS | near.zones]
    )
    order = np.argsort(keys, kind="stable")
    order = order[np.diff(keys[order], prepend=-1) > 0]
    distances = np.append(np.zeros(covering.shape[1]), near.distances)
    return Pairs(keys[order] >> _ZONE_BITS, keys[order] & (1 << _ZONE_BITS) - 1, distances[order])


def covering_first(
    zones: IntArray, distances: FloatArray, covering: IntArray
) -> tuple[IntArray, FloatArray]:
    """Rows of nearest zones, each of which starts instead with its zones in sorted `covering`."""
    (count, k), (rows, own) = zones.shape, covering
    counts = np.bincount(rows, minlength=count)
    keys, covered = np.arange(count)[:, None] << _ZONE_BITS | zones, rows << _ZONE_BITS | own
    is_other = covered.take(np.searchsorted(covered, keys), mode="clip") != keys
    ranks = counts[:, None] + is_other.cumsum(axis=1) - 1
    moved, own_ranks = is_other & (ranks < k), spread(0, counts)
    merged, lengths = np.full_like(zones, -1), np.full_like(distances, np.nan)
    at = np.nonzero(moved)[0], ranks[moved]
    merged[at], lengths[at] = zones[moved], distances[moved]
    at = rows[own_ranks < k], own_ranks[own_ranks < k]
    merged[at], lengths[at] = own[own_ranks < k], 0
    return merged, lengths
