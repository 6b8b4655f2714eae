"""Build the cell index: scatter the map over the top grid, then split the crowded cells.

Each waiting cell has an allowance of words, and a split shares what it leaves among the children
by the length of their lists. So the whole index fits its budget, and edges that no split can part,
such as a fan of spikes, use up only their own share.
"""

from typing import NamedTuple

from ringfence.kernels.index.grid_layout import (
    FINE_BITS,
    LAST,
    NO_ZONE,
    Grid,
    closing_item,
    edge_item,
    link_to,
)
from ringfence.kernels.index.grid_scatter import OVER_BUDGET, Scatter, Window, scatter
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, Ints, OutInt32s, OutIntRows

MAX_SPLIT_BITS = 4
# Below this a cell is little wider than the padding round an edge.
MIN_SHIFT = 4
# An edge this many cells long comes through a split nearly as crowded as it went in.
LONG_EDGE = 2.0
# Even so, a list this many times the usual length is worth the memory.
VERY_CROWDED = 4

# The columns of a waiting cell: its word, its place, its allowance and its list.
SLOT, LEFT, BOTTOM, SHIFT, ALLOWANCE, START, STOP = range(7)
WAITING_COLUMNS = 7

# How many words are used, and how many cells wait.
Fill = tuple[int, int]


class Limits(NamedTuple):
    """The longest list left whole, the most pairs of one split, and whether to leave the crowded
    cells of the top grid waiting."""

    leaf: int
    most_pairs: int
    top_only: bool


class Workspace(NamedTuple):
    """A stack of cells that wait to be split or stored, their lists, and room for one split."""

    waiting: OutIntRows
    lists: OutInt32s
    counts: OutInt32s
    pairs: Scatter


@helper
def list_everything(ring_starts: Ints, part_starts: Ints, zone_starts: Ints, out: OutInt32s) -> int:
    """Write the list of a cell that holds the whole map, and return its length."""
    length = 0
    for zone in range(len(zone_starts) - 1):
        for part in range(zone_starts[zone], zone_starts[zone + 1]):
            for ring in range(part_starts[part], part_starts[part + 1]):
                for start in range(ring_starts[ring], ring_starts[ring + 1] - 1):
                    out[unsigned(length)] = edge_item(start, 0)
                    length += 1
            out[length] = closing_item(zone, 0)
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
    window: Window,
    start: int,
    leaf: int,
    share: float,
    work: Workspace,
    words: OutInt32s,
    fill: Fill,
) -> Fill:
    """Write a new grid with its answers and short lists, and stack its crowded cells."""
    table, top = fill
    used = table + window.columns * window.rows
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
def build_index(
    grid: Grid,
    vertices: FloatRows,
    starts: tuple[Ints, Ints, Ints],  # Of rings, parts and zones, all really read-only.
    limits: Limits,
    work: Workspace,
    words: OutInt32s,
    fill: Fill,
) -> tuple[int, int, int]:
    """Fill `words`: from the top grid if none is used yet, and else from the cells that wait.

    Returns the new `Fill`, with `OVER_BUDGET` words if the top grid is too fine, and a bound on the
    length of any list.
    """
    (used, top), (leaf, most_pairs, top_only), longest = fill, limits, limits.leaf
    slot, start, stop, allowance, bits = -1, 0, 0, len(words) - 1, 1
    window, is_taken = Window(0, 0, FINE_BITS, grid.columns, grid.rows), used == 0
    if is_taken:
        words[0], used = NO_ZONE, 1
        stop = list_everything(starts[0], starts[1], starts[2], work.lists)
    while is_taken or (top and not top_only):
        if not is_taken:
            top -= 1
            cell = work.waiting[unsigned(top)]
            slot, allowance, start, stop = cell[SLOT], cell[ALLOWANCE], cell[START], cell[STOP]
            bits = split_bits(grid, vertices, work.lists[start:stop], cell[SHIFT], leaf)
            window = Window(cell[LEFT], cell[BOTTOM], cell[SHIFT] - bits, 1 << bits, 1 << bits)
        is_taken = False
        cells = window.columns * window.rows
        budget = min(allowance - cells, most_pairs, len(work.lists) - 1 - start)
        made = OVER_BUDGET
        if bits and budget >= stop - start:
            made = scatter(grid, vertices, work.lists[start:stop], window, budget, work.pairs)

        if made != OVER_BUDGET:
            if slot >= 0:
                words[slot] = link_to(used, bits)
            sort_pairs(work, made, cells, start)
            share = (allowance - cells) / max(made, 1)
            used, top = fill_grid(window, start, leaf, share, work, words, (used, top))
        elif slot < 0:
            return OVER_BUDGET, 0, 0
        elif bits > 1:  # A coarser split may fit.
            bits, is_taken = bits - 1, True
            window = Window(window.left, window.bottom, window.shift + 1, 1 << bits, 1 << bits)
        else:
            words[slot] = link_to(used, 0)
            used = store_list(work.lists, start, stop, words, used)
            longest = max(longest, stop - start)
    return used, top, longest
