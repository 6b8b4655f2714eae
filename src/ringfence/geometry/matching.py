"""Run batches of points through the index of many zones."""

import threading

import numpy as np
from numpy.typing import NDArray

from ringfence.geometry import memory
from ringfence.geometry.arrays import IntArray
from ringfence.geometry.coordinates import Points
from ringfence.geometry.index import GrowingIndex
from ringfence.geometry.threads import run_ranges
from ringfence.kernels.cells import NO_ZONE
from ringfence.kernels.index_query import list_pairs, lookup_many

_NOT_COUNTED = np.empty(0, np.int32)
_BYTES_A_PAIR = 16


def match_points(
    index: GrowingIndex, points: Points, threads: int | None, *, counted: bool
) -> tuple[IntArray, NDArray[np.int32]]:
    """The first zone that covers each point and, if `counted`, how many do."""
    cells = index.for_points(points.size)
    first = np.empty(points.size, np.int64)
    counts = np.empty(points.size, np.int32) if counted else _NOT_COUNTED

    def work(start: int, stop: int) -> None:
        lookup_many(
            *cells.arrays, *points.columns(start, stop), first[start:stop], counts[start:stop]
        )

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return first, counts


def count_points(index: GrowingIndex, points: Points, threads: int | None) -> IntArray:
    """How many points have each zone as their first."""
    cells = index.for_points(points.size)
    totals = np.zeros(index.outlines.zone_count + 1, np.int64)
    lock = threading.Lock()

    def work(start: int, stop: int) -> None:
        first = np.empty(stop - start, np.int64)
        lookup_many(*cells.arrays, *points.columns(start, stop), first, _NOT_COUNTED)
        with lock:
            np.add.at(totals, first, 1)

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return totals[:NO_ZONE]


def pair_points(index: GrowingIndex, points: Points, threads: int | None) -> IntArray:
    """Every pair of a point and a zone that covers it. They are counted before any is stored."""
    cells = index.for_points(points.size)
    chunk = cells.chunk
    first, counts = np.empty(points.size, np.int64), np.empty(points.size, np.int32)
    tally = _PairTally()

    def count(start: int, stop: int) -> int:
        lookup_many(
            *cells.arrays, *points.columns(start, stop), first[start:stop], counts[start:stop]
        )
        return tally.add(int(counts[start:stop].sum(dtype=np.int64)))

    ends = np.cumsum([0, *run_ranges(count, points.size, chunk=chunk, threads=threads)])
    pairs = np.empty((2, ends[-1]), np.int64)

    def fill(start: int, stop: int) -> None:
        x, y = points.columns(start, stop)
        rows = pairs[:, ends[start // chunk] : ends[start // chunk + 1]]
        list_pairs(
            *cells.arrays, x, y, start, first[start:stop], counts[start:stop], rows[0], rows[1]
        )

    run_ranges(fill, points.size, chunk=chunk, threads=threads)
    return pairs


class _PairTally:
    """Stops a join as soon as its pairs are known not to fit."""

    def __init__(self) -> None:
        self._pairs, self._room = 0, memory.SMALL
        self._lock = threading.Lock()

    def add(self, pairs: int) -> int:
        with self._lock:
            self._pairs += pairs
            if self._pairs * _BYTES_A_PAIR > self._room:
                self._room = memory.available_bytes()
            if self._pairs * _BYTES_A_PAIR > self._room:
                raise MemoryError(
                    f"join found at least {self._pairs:,} pairs, which do not fit the "
                    f"{self._room / 1e9:.1f} GB of free memory: pass fewer points at a time, "
                    "or use lookup or count"
                )
        return pairs
