"""Build the cell index, a band of the top grid's rows at a time.

Rays are level, so a band needs only the edges that reach its own rows. They are scattered over its
cells, and then each crowded cell is split, by scattering its list over a finer grid.

To scatter an edge is to list it in every cell that it touches, and perhaps in a neighbour too,
which changes no answer. For the cells to its left, it flips a parity bit in place of being listed.
A sweep of each row then gives every cell the parity of its unlisted edges. `grid_layout` describes
the lists.

Each waiting cell has an allowance of words, and a split shares what it leaves among the children
by the length of their lists. So the whole index fits its budget, and edges that no split can part,
such as a fan of spikes, use up only their own share.
"""

from typing import NamedTuple

from ringfence.kernels.index.grid_layout import (
    END_FLIPS,
    FINE_BITS,
    LAST,
    NO_ZONE,
    ODD,
    START_FLIPS,
    TOP_GRID,
    Grid,
    closing_item,
    edge_item,
    fine_position,
    link_to,
)
from ringfence.kernels.index.packed_rtree import RUN, PartTree, skip_far_runs
from ringfence.kernels.primitives import Box, edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import prefetch, unsigned
from ringfence.native.types import FloatRows, Ints, OutBytes, OutInt32s, OutIntRows

OVER_BUDGET = -1
# From an edge's item to that of the next edge, and how many items on to start loading vertices.
NEXT_EDGE, AHEAD = 4, 48

# Truncation moves an edge and a point by under one unit each, and rounding adds under one more.
# Padding only lists an edge in more cells, which changes no answer.
PADDING = 4

# Flags on a cell while one part is being drawn.
FLIPS_LEFTWARDS, HAS_EDGES = 1, 2
MAX_SPLIT_BITS = 4
# Below this a cell is little wider than the padding round an edge.
MIN_SHIFT = 4
# An edge this many cells long comes through a split nearly as crowded as it went in.
LONG_EDGE = 2.0
# Even so, a list this many times the usual length is worth the memory.
VERY_CROWDED = 4
# The most cells that a scatter may sweep for each word of its budget, and for each item. Only
# the boxes of many long, slanted parts come to more.
SWEPT_A_WORD, SWEPT_AN_ITEM = 4, 1 << 2 * MAX_SPLIT_BITS

# The columns of a waiting cell: its word, its place, its allowance and its list.
SLOT, LEFT, BOTTOM, SHIFT, ALLOWANCE, START, STOP = range(7)
WAITING_COLUMNS = 7

# How many words are used, and how many cells wait.
Fill = tuple[int, int]


class CellWindow(NamedTuple):
    """A grid of cells `2**shift` units wide, from the fine position (left, bottom)."""

    left: int
    bottom: int
    shift: int
    columns: int
    rows: int


class Scatter(NamedTuple):
    """Pairs of a cell and an item, in the order made, and the flags on each cell."""

    cells: OutInt32s
    items: OutInt32s
    flags: OutBytes


# First column, first row, last column and last row.
CellRange = tuple[int, int, int, int]


@inlined
def emit(out: Scatter, made: int, cell: int, item: int) -> int:
    out.cells[unsigned(made)], out.items[unsigned(made)] = cell, item
    return made + 1


@inlined
def widened(box: CellRange, column: int, row: int) -> CellRange:
    return min(box[0], column), min(box[1], row), max(box[2], column), max(box[3], row)


@inlined
def columns_in_row(x1: int, y1: int, x2: int, y2: int, shift: int, row: int) -> tuple[int, int]:
    """The first and last column that an edge may touch in a row."""
    least, most = min(x1, x2), max(x1, x2)
    if y1 >> shift != y2 >> shift and least >> shift != most >> shift:
        slope = (x2 - x1) / (y2 - y1)
        low = max((row << shift) - PADDING, min(y1, y2))
        high = min((row + 1 << shift) + PADDING, max(y1, y2))
        at_low, at_high = x1 + int((low - y1) * slope), x1 + int((high - y1) * slope)
        least = max(least, min(at_low, at_high) - PADDING)
        most = min(most, max(at_low, at_high) + PADDING)
    return least >> shift, most >> shift


@inlined
def draw_edge(
    window: CellWindow, start: int, x1: int, y1: int, x2: int, y2: int, out: Scatter, made: int
) -> int:
    """List an edge in the cells that it may touch, and flip the parity of those left of it."""
    shift, columns = window.shift, window.columns
    column1, row1, column2, row2 = x1 >> shift, y1 >> shift, x2 >> shift, y2 >> shift
    top = max(row1, row2)
    for row in range(max(min(row1, row2), 0), min(top + 1, window.rows)):
        first, last = columns_in_row(x1, y1, x2, y2, shift, row)
        if row < top and first > 0:
            out.flags[unsigned(row * columns + min(first, columns) - 1)] ^= FLIPS_LEFTWARDS
        for column in range(max(first, 0), min(last + 1, columns)):
            flags = START_FLIPS * ((row1 == row) & (column1 > column))
            flags |= END_FLIPS * ((row2 == row) & (column2 > column))
            out.flags[unsigned(row * columns + column)] |= HAS_EDGES
            made = emit(out, made, row * columns + column, edge_item(start, flags))
    return made


@inlined
def flip_rows_below(window: CellWindow, y: int, flags: OutBytes) -> None:
    """Carry a flagged end down a level: for the rows wholly below it, its flip is a constant."""
    for row in range(y >> window.shift):
        flags[unsigned((row + 1) * window.columns - 1)] ^= FLIPS_LEFTWARDS


@inlined
def close_part(
    window: CellWindow, closing: int, drawn: CellRange, out: Scatter, made: int
) -> tuple[int, int]:
    """Sweep each row leftwards, closing the part in the cells it reaches, and wipe the flags.

    Returns the number of pairs so far, and of the cells that it swept.
    """
    first_column, first_row, last_column, last_row = drawn
    last_column, swept = min(last_column, window.columns - 1), 0
    for row in range(max(first_row, 0), min(last_row + 1, window.rows)):
        odd, column = ~closing & ODD, last_column
        while column >= 0 and (odd or column >= first_column - 1):
            cell = row * window.columns + column
            flag = out.flags[unsigned(cell)]
            out.flags[unsigned(cell)] = 0
            odd ^= flag & FLIPS_LEFTWARDS
            emit(out, made, cell, closing_item(~closing >> 2, odd))
            made += (odd | flag >> 1) & 1
            column -= 1
        swept += last_column - column
    return made, swept


@inlined
def position_in(
    window: CellWindow, grid: Grid, vertices: FloatRows, vertex: int
) -> tuple[int, int]:
    x, y = fine_position(grid, vertices[unsigned(vertex), 0], vertices[unsigned(vertex), 1])
    return x - window.left, y - window.bottom


@helper
def scatter(
    grid: Grid, vertices: FloatRows, items: OutInt32s, window: CellWindow, budget: int, out: Scatter
) -> int:
    """Spread `items` over `window`, and return the number of pairs made, or `OVER_BUDGET`.

    The budget is checked between items, so `out` needs room for one more pair a cell.
    """
    shift, columns, rows = window.shift, window.columns, window.rows
    whole, nothing = (0, 0, columns - 1, rows - 1), (columns, rows, -1, -1)
    drawn, made, may_sweep = nothing, 0, SWEPT_A_WORD * budget + SWEPT_AN_ITEM * len(items)
    at = 0
    while at < len(items):
        item, at = items[unsigned(at)], at + 1
        if item < 0:
            made, swept = close_part(window, item, whole if ~item & ODD else drawn, out, made)
            drawn, may_sweep = nothing, may_sweep - swept
        else:
            prefetch(vertices[0], items[unsigned(min(at + AHEAD, len(items) - 1))] >> 1)
            x1, y1 = position_in(window, grid, vertices, item >> 2)
            x2, y2 = position_in(window, grid, vertices, (item >> 2) + 1)
            column, row = x1 >> shift, y1 >> shift
            drawn = widened(widened(drawn, column, row), x2 >> shift, y2 >> shift)
            if (x1 ^ x2 | y1 ^ y2) >> shift:
                if item & (START_FLIPS | END_FLIPS):
                    drawn = whole
                    flip_rows_below(window, y1 if item & START_FLIPS else 0, out.flags)
                    flip_rows_below(window, y2 if item & END_FLIPS else 0, out.flags)
                made = draw_edge(window, item >> 2, x1, y1, x2, y2, out, made)
            elif 0 <= row < rows:  # Both ends are in one cell, as for most edges.
                out.flags[unsigned(row * columns + column)] |= HAS_EDGES
                made = emit(out, made, row * columns + column, item)
                # The edges that follow on mostly stay there too.
                while items[unsigned(at)] == item + NEXT_EDGE and made <= budget:
                    x2, y2 = position_in(window, grid, vertices, (item >> 2) + 2)
                    if (x1 ^ x2 | y1 ^ y2) >> shift:
                        break
                    item, at = items[unsigned(at)], at + 1
                    made = emit(out, made, row * columns + column, item)
        if made > budget or may_sweep < 0:
            for cell in range(columns * rows):
                out.flags[cell] = 0
            return OVER_BUDGET
    return made


class Band(NamedTuple):
    """Some rows of the top grid, and a box that holds every point in them."""

    first_row: int
    rows: int
    box: Box
    #: The most words for its finer grids and lists, and the most pairs of one scatter.
    allowance: int
    most_pairs: int
    #: The longest list that is left whole.
    leaf: int


class Workspace(NamedTuple):
    """A stack of cells that wait to be split or stored, their lists, and room for one split."""

    waiting: OutIntRows
    lists: OutInt32s
    counts: OutInt32s
    pairs: Scatter


@helper
def list_items(trees: PartTree, parts: Ints, box: Box, out: OutInt32s) -> int:
    """List these parts, without the runs of edges that miss a box. Returns the list's length."""
    length = 0
    for part in parts:
        for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
            start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
            while start < stop:
                end = skip_far_runs(trees.runs, box, start) if stop - start > RUN else start
                if end == start:
                    end = min(start + RUN & -RUN, stop)
                    for edge in range(start, end):
                        out[unsigned(length + edge - start)] = edge_item(edge, 0)
                    length += end - start
                start = end
        out[length] = closing_item(trees.part_zones[part], 0)
        length += 1
    return length


@inlined
def split_bits(grid: Grid, vertices: FloatRows, items: OutInt32s, shift: int, leaf: int) -> int:
    """How finely to split a cell so that its lists hold about `leaf` items: 0 to leave it."""
    reach = LONG_EDGE * (1 << shift) / (1 << FINE_BITS)
    crowd = edges = 0
    for item in items:
        if item >= 0:
            x1, y1, x2, y2 = edge_at(vertices, item >> 2)
            crowd += abs(x2 - x1) * grid.x_scale + abs(y2 - y1) * grid.y_scale < reach
            edges += 1
            if crowd > leaf << MAX_SPLIT_BITS:
                break
    crowd = max(crowd, edges // VERY_CROWDED)
    bits = 0
    while crowd > leaf << bits >> 1 and bits < MAX_SPLIT_BITS:
        bits += 1
    return bits if crowd >= leaf and shift - bits >= MIN_SHIFT else 0


@inlined
def sort_pairs(work: Workspace, made: int, cells: int, base: int) -> None:
    """Gather each cell's items, in order, from `lists[base]` on. `counts` gets their ends."""
    counts, pairs = work.counts, work.pairs
    for cell in range(cells):
        counts[cell] = 0
    for pair in range(made):
        counts[unsigned(pairs.cells[pair])] += 1
    for cell in range(cells):
        counts[cell], base = base, base + counts[cell]
    for pair in range(made):
        slot = unsigned(pairs.cells[pair])
        work.lists[unsigned(counts[slot])] = pairs.items[pair]
        counts[slot] += 1


@inlined
def store_list(lists: OutInt32s, start: int, stop: int, words: OutInt32s, used: int) -> int:
    for k in range(stop - start):
        words[unsigned(used + k)] = lists[unsigned(start + k)]
    used += stop - start
    words[unsigned(used - 1)] ^= LAST
    return used


@inlined
def fill_grid(
    window: CellWindow,
    table: int,
    start: int,
    leaf: int,
    share: float,
    work: Workspace,
    words: OutInt32s,
    fill: Fill,
) -> Fill:
    """Write a grid at `table`, with its answers and short lists, and stack its crowded cells."""
    used, top = fill
    for cell in range(window.columns * window.rows):
        slot, stop = unsigned(table + cell), work.counts[cell]
        if stop - start <= 1:  # A closing item alone is a part that covers the whole cell.
            zone = ~work.lists[unsigned(start)] >> 2
            words[slot] = zone if stop > start else NO_ZONE
        elif stop - start <= leaf:
            words[slot] = link_to(used, 0)
            used = store_list(work.lists, start, stop, words, used)
        else:
            waiting, (row, column) = work.waiting[unsigned(top)], divmod(cell, window.columns)
            waiting[SLOT], waiting[SHIFT] = table + cell, window.shift
            waiting[LEFT] = window.left + (column << window.shift)
            waiting[BOTTOM] = window.bottom + (row << window.shift)
            waiting[ALLOWANCE] = max(int((stop - start) * share), stop - start)
            waiting[START], waiting[STOP] = start, stop
            top += 1
        start = stop
    return used, top


@kernel
def index_band(
    grid: Grid,
    trees: PartTree,
    parts: Ints,
    band: Band,
    work: Workspace,
    words: OutInt32s,
    used: int,
) -> tuple[int, int]:
    """Fill a band of the top grid, and write what it links to from `words[used]` on.

    `parts` are those that reach the band, in order. Returns the new `used`, or `OVER_BUDGET` if the
    top grid is too fine, and a bound on the length of any list.
    """
    vertices, leaf, longest = trees.vertices, band.leaf, band.leaf
    window = CellWindow(0, band.first_row << FINE_BITS, FINE_BITS, grid.columns, band.rows)
    items = work.lists[: list_items(trees, parts, band.box, work.lists)]
    made = scatter(grid, vertices, items, window, band.most_pairs, work.pairs)
    if made == OVER_BUDGET:
        return OVER_BUDGET, 0
    sort_pairs(work, made, grid.columns * band.rows, 0)
    table, share = TOP_GRID + band.first_row * grid.columns, band.allowance / max(made, 1)
    used, top = fill_grid(window, table, 0, leaf, share, work, words, (used, 0))

    while top:
        top -= 1
        cell = work.waiting[unsigned(top)]
        slot, start, stop = cell[SLOT], cell[START], cell[STOP]
        items = work.lists[start:stop]
        bits, made = split_bits(grid, vertices, items, cell[SHIFT], leaf) + 1, OVER_BUDGET
        while bits > 1 and made == OVER_BUDGET:  # A coarser split may fit.
            bits -= 1
            window = CellWindow(cell[LEFT], cell[BOTTOM], cell[SHIFT] - bits, 1 << bits, 1 << bits)
            allowance = cell[ALLOWANCE] - (1 << 2 * bits)
            budget = min(allowance, band.most_pairs, len(work.lists) - 1 - start)
            if budget >= len(items):
                made = scatter(grid, vertices, items, window, budget, work.pairs)
        if made == OVER_BUDGET:
            words[slot], longest = link_to(used, 0), max(longest, len(items))
            used = store_list(work.lists, start, stop, words, used)
        else:
            words[slot], cells = link_to(used, bits), 1 << 2 * bits
            sort_pairs(work, made, cells, start)
            share = (cell[ALLOWANCE] - cells) / max(made, 1)
            used, top = fill_grid(
                window, used, start, leaf, share, work, words, (used + cells, top)
            )
    return used, longest
