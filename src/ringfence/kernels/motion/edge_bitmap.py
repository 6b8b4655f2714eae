"""A bitmap of the cells that an edge passes through, or that a zone has changed in.

This is the broad phase of a game's frame: a move whose box is on clear cells causes no event, and
most are. It is conservative. The outer cells reach to infinity, and a cell that is set needlessly
only costs a search.
"""

from typing import NamedTuple

from ringfence.kernels.index.part_tree import PartTree
from ringfence.kernels.primitives import Box, edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import Ints, OutInts

# Cells on a side. The bitmap is 32 kB, which fits a first-level cache.
SIDE = 512
WORDS = SIDE * SIDE // 64
# In cells: far more than rounding moves a point of an edge.
SLACK = 2.0**-20


class EdgeBitmap(NamedTuple):
    """`frame` is the least x and y, and the cells to a unit of each. Words go column by column."""

    words: OutInts
    frame: Box


@inlined
def in_cells(frame: Box, box: Box) -> Box:
    left, bottom, across, up = frame
    return (
        (box[0] - left) * across,
        (box[1] - bottom) * up,
        (box[2] - left) * across,
        (box[3] - bottom) * up,
    )


@inlined
def cell_of(place: float) -> int:
    return int(lesser(greater(place, 0.0), SIDE - 1.0))


@inlined
def bits_from(first: int, last: int, word: int) -> int:
    """The bits of one word of a row that are in a range of columns."""
    return -1 << max(first - 64 * word, 0) & ~(-2 << min(last - 64 * word, 63))


@inlined
def is_clear(bitmap: EdgeBitmap, box: Box) -> bool:
    """Whether a box is on clear cells. A wide one is not looked at."""
    left, bottom, right, top = in_cells(bitmap.frame, box)
    first, last, row, last_row = cell_of(left), cell_of(right), cell_of(bottom), cell_of(top)
    if (first ^ last) >> 6 == 0 and last_row - row < 4:  # As most are. A fixed count unrolls.
        rows = 0
        for step in range(4):
            rows |= bitmap.words[unsigned((first >> 6) * SIDE + min(row + step, last_row))]
        return not rows & -1 << (first & 63) & ~(-2 << (last & 63))
    if last - first + last_row - row >= 64:
        return False
    for word in range(first >> 6, (last >> 6) + 1):
        for at in range(word * SIDE + row, word * SIDE + last_row + 1):
            if bitmap.words[unsigned(at)] & bits_from(first, last, word):
                return False
    return True


@helper
def set_cells(words: OutInts, cells: Box) -> None:
    first, last = cell_of(cells[0]), cell_of(cells[2])
    for word in range(first >> 6, (last >> 6) + 1):
        for row in range(cell_of(cells[1]), cell_of(cells[3]) + 1):
            words[unsigned(word * SIDE + row)] |= bits_from(first, last, word)


@kernel
def draw_edges(trees: PartTree, rings: Ints, bitmap: EdgeBitmap) -> bool:
    """Set the cells of some rings that are in the frame. False if too few could stay clear."""
    budget = SIDE * SIDE // 2
    for ring in rings:
        for start in range(trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1):
            x, y, to_x, to_y = in_cells(bitmap.frame, edge_at(trees.vertices, start))
            steps = 1 + cell_of(greater(abs(to_x - x), abs(to_y - y)))
            dx, dy, budget = (to_x - x) / steps, (to_y - y) / steps, budget - steps
            if budget < 0:
                return False
            for step in range(steps):
                left, bottom = x + dx * step + lesser(dx, 0.0), y + dy * step + lesser(dy, 0.0)
                right, top = left + abs(dx), bottom + abs(dy)
                set_cells(bitmap.words, (left - SLACK, bottom - SLACK, right + SLACK, top + SLACK))
    return True
