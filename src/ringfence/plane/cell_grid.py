"""Building the cell index: how fine to make it, within what memory, and in what steps."""

import math
from collections.abc import Generator, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import frozen
from ringfence.core.outlines import Outlines
from ringfence.core.threads import CHUNK, run_ranges, thread_count
from ringfence.errors import InputError
from ringfence.kernels.index.grid_build import (
    OVER_BUDGET,
    WAITING_COLUMNS,
    Band,
    Scatter,
    Workspace,
    index_band,
)
from ringfence.kernels.index.grid_layout import MAX_SIDE, MAX_WORDS, NO_ZONE, TOP_GRID, Grid
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.primitives import Box
from ringfence.native.types import FloatRows, Int32s
from ringfence.plane.rtree import parts_in_box

# The budget, in words: 100 bytes an edge, plus 6 MB, plus 12 for each top cell past the usual.
WORDS_AN_EDGE, SPARE_WORDS, WORDS_A_FURTHER_CELL = 25, 1_500_000, 3
# The most cells that one split may list each edge in, on average. It bounds the build's own memory.
PAIRS_AN_EDGE = 5

# A top grid of 2**18 cells takes 1 MB, about a second-level cache. Only a map with many edges
# gains more from finer cells than it loses to cache misses.
FEWEST_CELLS, USUAL_CELLS, MOST_CELLS = 16, 1 << 18, 1 << 22
# A top cell costs about as much to build as it saves on this many points.
POINTS_A_CELL = 8
# Parts of so few edges have long ones, which no split can part. Only finer top cells help there,
# so those repay sooner. At this many for each part, a sixth of a map of districts is lists.
FEW_EDGES, CELLS_A_SMALL_PART, POINTS_A_FURTHER_CELL = 32, 256, 3
# With as many points as edges, lists this long cost as much to query as to split. Halving their
# length doubles the splitting and halves the querying, so it takes four times the points to repay.
LIST_BALANCE = 44
SHORTEST_LIST = 4

# A kernel cannot see Ctrl-C, so it gets few enough points to return soon, wherever they fall.
# A test takes 2 ns, or 50 if it needs the exact stage.
EDGE_TESTS_A_CHUNK = 5_000_000

# A band of so many edges stays in the cache, and takes a millisecond or two. A top cell takes
# about a quarter of the time of an edge.
EDGES_A_BAND, CELLS_AN_EDGE = 1 << 16, 4
# Bands are laid out from one vertex in so many: a prime, so that it meets no pattern. A few more
# samples are taken to be spread evenly, so that a band which the sample missed still has room.
_SAMPLE_STEP, _EVEN_SAMPLES = 101, 16
_BANDS_FOR_THREADS = 4

# Enough waiting cells for the deepest chain of 16 by 16 splits.
_SPLIT_STACK = 4096


class CellIndex(NamedTuple):
    """A built index, and how many points a kernel may be given at once."""

    grid: Grid
    words: Int32s
    vertices: FloatRows
    chunk: int

    @property
    def arrays(self) -> tuple[Grid, Int32s, FloatRows]:
        """The leading arguments of every query kernel."""
        return self[:3]


class Plan(NamedTuple):
    """About how many top cells to use, and how long a list may be before its cell is split."""

    cells: int
    leaf: int


def plan_for(outlines: Outlines, points: float) -> Plan:
    """Balance the time to build against the time to answer so many points."""
    edges, parts = len(outlines.vertices), len(outlines.part_starts) - 1
    finest = max(USUAL_CELLS, edges // 2)
    # Up to a cell an edge, finer top cells shorten the lists for less than splitting them costs.
    cells = min(max(points / POINTS_A_CELL, min(edges, 2 * points), FEWEST_CELLS), finest)
    if edges <= FEW_EDGES * parts:
        cells = max(cells, min(points / POINTS_A_FURTHER_CELL, CELLS_A_SMALL_PART * parts))
    leaf = LIST_BALANCE * math.sqrt(edges / max(points, 1))
    return Plan(int(min(cells, MOST_CELLS)), max(int(leaf), SHORTEST_LIST))


def build(trees: PartTree, plan: Plan, threads: int | None = 1) -> CellIndex:
    """Index the outlines under `trees`, all at once."""
    return next(filter(None, build_in_steps(trees, plan, threads)))


def build_in_steps(
    trees: PartTree, plan: Plan, threads: int | None = 1
) -> Iterator[CellIndex | None]:
    """Yield None between bands, and last the index. Several threads make no such pauses.

    Its grid is coarser than planned if overlaps or long edges demand it.
    """
    cells = plan.cells
    while not (index := (yield from _try_build(trees, plan, cells, threads))):
        if cells == 0:
            raise InputError(f"{len(trees.vertices):,} vertices are more than the index can hold")
        cells //= 3
    yield index


def _try_build(
    trees: PartTree, plan: Plan, cells: int, threads: int | None
) -> Generator[None, None, CellIndex | None]:
    """An index with about so many top cells, or None if it would pass its budget."""
    grid = _grid_over(trees, cells)
    bands = _bands(trees, grid, plan, cells)
    starts = np.cumsum([TOP_GRID + grid.columns * grid.rows, *(band.allowance for band in bands)])
    words = np.empty(starts[-1], np.int32)
    words[0] = NO_ZONE

    def fill(first: int, stop: int) -> Iterator[tuple[int, int]]:
        """Index some bands, in their own stretch of `words`. Its end is never touched."""
        work, used = _workspace(trees, grid, bands[first:stop]), int(starts[first])
        for band in bands[first:stop]:
            if used != OVER_BUDGET:
                parts = parts_in_box(trees, band.box)
                used, longest = index_band(grid, trees, parts, band, work, words, used)
                yield used, longest

    results: list[tuple[int, int]] = []
    if len(bands) < _BANDS_FOR_THREADS or (shares := thread_count(threads)) == 1:
        for result in fill(0, len(bands)):
            results.append(result)
            if len(results) < len(bands):
                yield
    else:
        chunk = -(-len(bands) // shares)
        for share in run_ranges(lambda *at: [*fill(*at)], len(bands), chunk=chunk, threads=shares):
            results += share
    ends, longest = zip(*results, strict=True)
    if OVER_BUDGET in ends:
        return None
    words.resize(ends[-1], refcheck=False)
    chunk = min(max(EDGE_TESTS_A_CHUNK // min(max(longest), len(words)), 1), CHUNK)
    return CellIndex(grid, frozen(words), trees.vertices, chunk)


def _bands(trees: PartTree, grid: Grid, plan: Plan, cells: int) -> list[Band]:
    """Bands of about equal work, each with its share of the budget."""
    items = len(trees.vertices) + len(trees.part_starts)
    # Fresh memory is slow to touch, so a coarse index asks for little.
    spare = min(SPARE_WORDS, 16 * plan.cells + 1024)
    spare += WORDS_A_FURTHER_CELL * max(cells - USUAL_CELLS, 0)
    addressable = min((MAX_WORDS - TOP_GRID) / (WORDS_AN_EDGE * items + spare), 1)

    sample = trees.vertices[::_SAMPLE_STEP, 1] * grid.y_scale - grid.y_offset
    in_rows = np.bincount(sample.astype(np.int64), minlength=grid.rows) + _EVEN_SAMPLES / grid.rows
    in_rows *= items / (len(sample) + _EVEN_SAMPLES)
    numbers = (in_rows + grid.columns / CELLS_AN_EDGE).cumsum() // EDGES_A_BAND
    cuts = (numbers[1:] > numbers[:-1]).nonzero()[0] + 1

    bands = []
    for first, stop in pairwise([0, *cuts.tolist(), grid.rows]):
        rows, own_items = stop - first, in_rows[first:stop].sum()
        own_spare = spare * rows / grid.rows
        budget = int((WORDS_AN_EDGE * own_items + own_spare) * addressable)
        allowance = max(budget - rows * grid.columns, 0)
        most_pairs = min(int(PAIRS_AN_EDGE * own_items + own_spare), budget * 3 // 4, allowance)
        box = _box_of_rows(grid, first, stop)
        bands.append(Band(first, rows, box, allowance, most_pairs, plan.leaf))
    return bands


def _box_of_rows(grid: Grid, first: int, stop: int) -> Box:
    """A box that holds every point in these rows. Rounding never reverses two values, so the margin
    need only cover that of `in_cells` itself."""
    if grid.rows == 1:
        return -math.inf, -math.inf, math.inf, math.inf
    bottom, top = ((row + grid.y_offset) / grid.y_scale for row in (first - 0.01, stop + 0.01))
    return -math.inf, bottom, math.inf, top


def _workspace(trees: PartTree, grid: Grid, bands: list[Band]) -> Workspace:
    """Sized for the worst case. Memory that is never written costs nothing."""
    cells = max(max(band.rows for band in bands) * grid.columns, 256)
    most_pairs = max(band.most_pairs for band in bands)
    pairs = np.empty((2, most_pairs + cells + 1), np.int32)
    return Workspace(
        waiting=np.empty((cells + _SPLIT_STACK, WAITING_COLUMNS), np.int64),
        lists=np.empty(2 * most_pairs + len(trees.vertices) + len(trees.part_starts), np.int32),
        counts=np.empty(cells, np.int32),
        pairs=Scatter(pairs[0], pairs[1], np.zeros(cells, np.uint8)),
    )


def _grid_over(trees: PartTree, cells: int) -> Grid:
    """A grid of about so many nearly square cells. With 0 it is one cell, which always fits."""
    if cells == 0 or not len(trees.vertices):
        return Grid(0.0, 0.0, 0.0, 0.0, 1, 1)
    left, bottom, right, top = trees.parts.boxes[-1].tolist()
    log_width, log_height = _log_length(left, right), _log_length(bottom, top)
    log_cells, log_most = math.log2(cells), math.log2(min(cells, MAX_SIDE // 2))
    log_columns = min(max((log_cells + log_width - log_height) / 2, 0), log_most)
    x_scale, x_offset, columns = _axis(left, right, log_columns)
    y_scale, y_offset, rows = _axis(bottom, top, min(log_cells - math.log2(columns), log_most))
    return Grid(x_scale, x_offset, y_scale, y_offset, columns, rows)


def _log_length(low: float, high: float) -> float:
    length = high - low
    return math.log2(length) if 0 < length < math.inf else 1025 if length else -1075


def _axis(low: float, high: float, log_cells: float) -> tuple[float, float, int]:
    exponent = min(round(log_cells - _log_length(low, high)), 1023) if high > low else 0
    scale = math.ldexp(1.0, exponent)
    return scale, low * scale, int(high * scale - low * scale) + 1
