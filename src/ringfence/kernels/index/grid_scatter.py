"""Spread one cell's item list over a finer grid. The whole map is the first such cell.

Each edge is listed in every cell that it touches, and perhaps in a neighbour too, which changes no
answer. For the cells to its left, it flips a parity bit in place of being listed. A sweep of each
row then gives every cell the parity of its unlisted edges. `grid_layout` describes the lists.
"""

from typing import NamedTuple

from ringfence.kernels.index.grid_layout import (
    END_FLIPS,
    ODD,
    START_FLIPS,
    Grid,
    closing_item,
    edge_item,
    fine_position,
)
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, OutBytes, OutInt32s

OVER_BUDGET = -1

# Truncation moves an edge and a point by under one unit each, and rounding adds under one more.
# Padding only lists an edge in more cells, which changes no answer.
PADDING = 4

# Flags on a cell while one part is being drawn.
FLIPS_LEFTWARDS, HAS_EDGES = 1, 2


class Window(NamedTuple):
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
    window: Window, start: int, x1: int, y1: int, x2: int, y2: int, out: Scatter, made: int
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
def flip_rows_below(window: Window, y: int, flags: OutBytes) -> None:
    """Carry a flagged end down a level: for the rows wholly below it, its flip is a constant."""
    for row in range(y >> window.shift):
        flags[unsigned((row + 1) * window.columns - 1)] ^= FLIPS_LEFTWARDS


@inlined
def close_part(window: Window, closing: int, drawn: CellRange, out: Scatter, made: int) -> int:
    """Sweep each row leftwards, closing the part in the cells it reaches, and wipe the flags."""
    first_column, first_row, last_column, last_row = drawn
    for row in range(max(first_row, 0), min(last_row + 1, window.rows)):
        odd = ~closing & ODD
        column = min(last_column, window.columns - 1)
        while column >= 0 and (odd or column >= first_column - 1):
            cell = row * window.columns + column
            flag = out.flags[unsigned(cell)]
            out.flags[unsigned(cell)] = 0
            odd ^= flag & FLIPS_LEFTWARDS
            emit(out, made, cell, closing_item(~closing >> 2, odd))
            made += (odd | flag >> 1) & 1
            column -= 1
    return made


@helper
def scatter(
    grid: Grid, vertices: FloatRows, items: OutInt32s, window: Window, budget: int, out: Scatter
) -> int:
    """Spread `items` over `window`, and return the number of pairs made, or `OVER_BUDGET`.

    The budget is checked between items, so `out` needs room for one more pair a cell.
    """
    shift, columns, rows = window.shift, window.columns, window.rows
    whole, nothing = (0, 0, columns - 1, rows - 1), (columns, rows, -1, -1)
    drawn, made = nothing, 0
    for item in items:
        if item < 0:
            made = close_part(window, item, whole if ~item & ODD else drawn, out, made)
            drawn = nothing
        else:
            start_x, start_y, end_x, end_y = edge_at(vertices, item >> 2)
            x1, y1 = fine_position(grid, start_x, start_y)
            x2, y2 = fine_position(grid, end_x, end_y)
            x1, y1, x2, y2 = (
                x1 - window.left,
                y1 - window.bottom,
                x2 - window.left,
                y2 - window.bottom,
            )
            column, row = x1 >> shift, y1 >> shift
            drawn = widened(widened(drawn, column, row), x2 >> shift, y2 >> shift)
            if (x1 ^ x2 | y1 ^ y2) >> shift == 0:  # Both ends in one cell, as for most edges.
                out.flags[unsigned(row * columns + column)] |= HAS_EDGES
                made = emit(out, made, row * columns + column, item)
            else:
                if item & (START_FLIPS | END_FLIPS):
                    drawn = whole
                    flip_rows_below(window, y1 if item & START_FLIPS else 0, out.flags)
                    flip_rows_below(window, y2 if item & END_FLIPS else 0, out.flags)
                made = draw_edge(window, item >> 2, x1, y1, x2, y2, out, made)
        if made > budget:
            for cell in range(columns * rows):
                out.flags[cell] = 0
            return OVER_BUDGET
    return made
