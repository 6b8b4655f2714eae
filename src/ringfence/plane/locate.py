"""Run batches of points through the index of one polygon, or of many zones."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Points
from ringfence.core import resources
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.threads import run_ranges
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.index.part_tree import PartTree
from ringfence.kernels.locate.grid_query import (
    count_in_each,
    list_inside,
    list_pairs,
    lookup_many,
    take_least,
)
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.plane.cell_grid import CellIndex
from ringfence.plane.rtree import locate_in_zones, part_tree_chunk
from ringfence.plane.strategy import GrowingIndex, LocateKernel, LookupKernel, PolygonIndex

_BYTES_A_PAIR = 16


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


def pair_as_counted(cells: CellIndex, points: Points) -> IntArray:
    """The pairs of a point and a zone that `count_in_every` counts without `borders_too`."""
    first, counts = match_points(cells, points, 1)
    pairs = np.empty((2, counts.sum(dtype=np.int64)), np.int64)
    inside = pairs[:, : list_inside(*cells.arrays, *points.columns(0, points.size), *pairs)]
    first[inside[0]] = NO_ZONE
    on_borders = np.flatnonzero(first != NO_ZONE)
    return np.hstack([inside, [on_borders, first[on_borders]]])


class _PairTally:
    """Stops a join as soon as its pairs are known not to fit."""

    def __init__(self) -> None:
        self._pairs, self._room = 0, resources.SMALL
        self._lock = threading.Lock()

    def add(self, counts: NDArray[np.int32]) -> None:
        with self._lock:
            self._pairs += int(counts.sum(dtype=np.int64))
            if self._pairs * _BYTES_A_PAIR > self._room:
                self._room = resources.available_bytes()
            if self._pairs * _BYTES_A_PAIR > self._room:
                raise MemoryError(
                    f"join found at least {self._pairs:,} pairs, which do not fit the "
                    f"{self._room / 1e9:.1f} GB of free memory: pass fewer points at a time, "
                    "or use lookup or count"
                )
