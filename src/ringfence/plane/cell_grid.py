"""Building the cell index: how fine to make it, and within what memory."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import FloatArray, frozen
from ringfence.core.outlines import Outlines
from ringfence.core.threads import CHUNK, run_ranges, thread_count
from ringfence.errors import InputError
from ringfence.kernels.index.grid_build import (
    ALLOWANCE,
    OVER_BUDGET,
    START,
    STOP,
    WAITING_COLUMNS,
    Limits,
    Scatter,
    Workspace,
    build_index,
)
from ringfence.kernels.index.grid_layout import MAX_SIDE, MAX_WORDS, Grid
from ringfence.native.types import FloatRows, Int32s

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
# With as many points as edges, lists this long cost as much to query as to split.
LIST_BALANCE = 32
SHORTEST_LIST = 4

# A kernel cannot see Ctrl-C, so it gets few enough points to return soon, wherever they fall.
# A test takes 2 ns, or 50 if it needs the exact stage.
EDGE_TESTS_A_CHUNK = 5_000_000

# Splitting the cells of so many edges takes a few milliseconds, which repays another thread.
ITEMS_A_THREAD = 50_000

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
    cells = min(max(points / POINTS_A_CELL, min(edges / 16, points), FEWEST_CELLS), finest)
    if edges <= FEW_EDGES * parts:
        cells = max(cells, min(points / POINTS_A_FURTHER_CELL, CELLS_A_SMALL_PART * parts))
    return Plan(
        int(min(cells, MOST_CELLS)), max(SHORTEST_LIST, int(LIST_BALANCE * edges / max(points, 1)))
    )


def build(outlines: Outlines, plan: Plan, threads: int | None = 1) -> CellIndex:
    """Index `outlines`, on a coarser grid than planned if overlaps or long edges demand it."""
    items = len(outlines.vertices) + len(outlines.part_starts)
    boxes = outlines.part_bounds()
    boxes = boxes[boxes[:, 0] <= boxes[:, 2]]
    cells, shares = plan.cells, items // ITEMS_A_THREAD
    shares = min(shares, thread_count(threads)) if shares else 1
    while True:
        # Fresh memory is slow to touch, so a coarse index asks for little.
        spare = min(SPARE_WORDS, 16 * plan.cells + 1024)
        spare += WORDS_A_FURTHER_CELL * max(cells - USUAL_CELLS, 0)
        budget = min(WORDS_AN_EDGE * items + spare, MAX_WORDS)
        most_pairs = min(PAIRS_AN_EDGE * items + spare, budget * 3 // 4)
        grid = _grid_over(boxes, cells)
        if cells == 0 or _cells_under(boxes, grid) <= 4 * budget:
            limits = Limits(plan.leaf, most_pairs, top_only=shares > 1)
            if built := _try_build(outlines, grid, limits, budget, shares):
                return built
        if cells == 0:
            raise InputError(f"{items:,} vertices and parts are more than the index can hold")
        cells //= 3


def _try_build(
    outlines: Outlines, grid: Grid, limits: Limits, budget: int, shares: int
) -> CellIndex | None:
    words, cells = np.empty(budget, np.int32), grid.columns * grid.rows
    fill = partial(build_index, grid, outlines.vertices, outlines[1:])
    work = _workspace(cells, limits.most_pairs, len(outlines.part_starts))
    used, waiting, longest = fill(limits, work, words, (0, 0))
    if used == OVER_BUDGET:
        return None

    def split(first: int, stop: int) -> tuple[int, int, int]:
        """Split some top cells into their own stretch of `words`. Its end is never touched."""
        mine = work.waiting[first:stop]
        low, high = mine[0, START], mine[-1, STOP]
        own = _workspace(len(mine), limits.most_pairs, len(outlines.part_starts))
        own.lists[: high - low], own.waiting[: len(mine)] = work.lists[low:high], mine
        own.waiting[: len(mine), START : STOP + 1] -= low
        start = used + work.waiting[:first, ALLOWANCE].sum()
        return fill(limits._replace(top_only=False), own, words, (start, len(mine)))

    if waiting:
        ends = run_ranges(split, waiting, chunk=-(-waiting // shares), threads=shares)
        used, _, longest = np.max(ends, axis=0).tolist()
    words.resize(used, refcheck=False)
    chunk = min(max(EDGE_TESTS_A_CHUNK // min(longest, used), 1), CHUNK)
    return CellIndex(grid, frozen(words), outlines.vertices, chunk)


def _workspace(cells: int, most_pairs: int, parts: int) -> Workspace:
    """Sized for the worst case. Memory that is never written costs nothing."""
    cells = max(cells, 256)
    pairs = np.empty((2, most_pairs + cells + 1), np.int32)
    return Workspace(
        waiting=np.empty((cells + _SPLIT_STACK, WAITING_COLUMNS), np.int64),
        lists=np.empty(2 * most_pairs + parts, np.int32),
        counts=np.empty(cells, np.int32),
        pairs=Scatter(pairs[0], pairs[1], np.zeros(cells, np.uint8)),
    )


def _grid_over(boxes: FloatArray, cells: int) -> Grid:
    """A grid of about so many nearly square cells. With 0 it is one cell, which always fits."""
    if cells == 0 or not len(boxes):
        return Grid(0.0, 0.0, 0.0, 0.0, 1, 1)
    (left, bottom), (right, top) = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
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


def _cells_under(boxes: FloatArray, grid: Grid) -> float:
    """How many cells the build will sweep: those under each part's bounding box."""
    widths = boxes[:, 2] * grid.x_scale - boxes[:, 0] * grid.x_scale
    heights = boxes[:, 3] * grid.y_scale - boxes[:, 1] * grid.y_scale
    return float(((widths + 1) * (heights + 1)).sum())
