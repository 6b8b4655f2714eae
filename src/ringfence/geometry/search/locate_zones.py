"""Run batches of points through the index of many zones."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ringfence.geometry.core.arrays import IntArray
from ringfence.geometry.inputs.points import Points
from ringfence.geometry.runtime import free_memory
from ringfence.geometry.runtime.threads import run_ranges
from ringfence.geometry.search.cell_grid import CellIndex, GrowingIndex
from ringfence.geometry.search.rtree import part_tree_chunk, search_part_tree
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.locate.grid_query import list_pairs, lookup_many

_NOT_COUNTED = np.empty(0, np.int32)
_BYTES_A_PAIR = 16


def _lookup_path(index: GrowingIndex, count: int) -> tuple[Callable[..., None], int]:
    """A function of x, y and an output for the first zones, and how many points to give it."""
    if trees := index.part_tree_for(count):
        return lambda x, y, out: np.copyto(out, search_part_tree(trees, x, y)[0]), part_tree_chunk(
            trees
        )
    cells = index.for_points(count)
    return lambda x, y, out: lookup_many(*cells.arrays, x, y, out, _NOT_COUNTED), cells.chunk


def lookup_points(index: GrowingIndex, points: Points, threads: int | None) -> IntArray:
    """The first zone that covers each point."""
    lookup, chunk = _lookup_path(index, points.size)
    first = np.empty(points.size, np.int64)

    def work(start: int, stop: int) -> None:
        lookup(*points.columns(start, stop), first[start:stop])

    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return first


def count_points(index: GrowingIndex, points: Points, threads: int | None) -> IntArray:
    """How many points have each zone as their first."""
    lookup, chunk = _lookup_path(index, points.size)
    totals = np.zeros(index.outlines.zone_count + 1, np.int64)
    lock = threading.Lock()

    def work(start: int, stop: int) -> None:
        first = np.empty(stop - start, np.int64)
        lookup(*points.columns(start, stop), first)
        with lock:
            np.add.at(totals, first, 1)

    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return totals[:NO_ZONE]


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
    first, counts = match_points(cells, points, threads, _PairTally().add)
    starts = range(0, points.size, cells.chunk)
    ends = np.cumsum([0, *(counts[at : at + cells.chunk].sum(dtype=np.int64) for at in starts)])
    pairs = np.empty((2, ends[-1]), np.int64)

    def work(start: int, stop: int) -> None:
        x, y = points.columns(start, stop)
        rows = pairs[:, ends[start // cells.chunk] : ends[start // cells.chunk + 1]]
        list_pairs(*cells.arrays, x, y, start, first[start:stop], counts[start:stop], *rows)

    run_ranges(work, points.size, chunk=cells.chunk, threads=threads)
    return pairs


class _PairTally:
    """Stops a join as soon as its pairs are known not to fit."""

    def __init__(self) -> None:
        self._pairs, self._room = 0, free_memory.SMALL
        self._lock = threading.Lock()

    def add(self, counts: NDArray[np.int32]) -> None:
        with self._lock:
            self._pairs += int(counts.sum(dtype=np.int64))
            if self._pairs * _BYTES_A_PAIR > self._room:
                self._room = free_memory.available_bytes()
            if self._pairs * _BYTES_A_PAIR > self._room:
                raise MemoryError(
                    f"join found at least {self._pairs:,} pairs, which do not fit the "
                    f"{self._room / 1e9:.1f} GB of free memory: pass fewer points at a time, "
                    "or use lookup or count"
                )
