"""The layout of the cell index, which building and querying share.

The index locates a point exactly, by casting its ray against only the edges that touch its cell.
It is the grid method of Haines, "Point in polygon strategies", Graphics Gems IV (1994), with
crowded cells split again. docs/how-it-works/cell-index.md shows why no rounding can change an
answer.

The index is one array of 32-bit words. Word 0 stands for everything off the grid, and the top
grid follows, row by row. After it come the finer grids and the item lists, in any order.

A cell's word is its answer (a zone number, or `NO_ZONE`), or else a link to a finer grid or to a
list. A list holds, for each part that reaches the cell, in zone order: the part's edges that touch
the cell, then a closing item with the zone and the parity of all the part's other edges.
"""

from typing import NamedTuple

from ringfence.native.compiler import inlined

NO_ZONE = -1
TOP_GRID = 1

# Positions are integers, with this many bits below a top cell. With at most `MAX_SIDE` cells a
# side they stay under 2**50, so that float64 arithmetic on them errs by less than one unit.
FINE_BITS = 36
FINE_SCALE = float(1 << FINE_BITS)
MAX_SIDE = 1 << 14

# A link keeps three bits for the size of the grid that it leads to, which leaves 28 for where.
MAX_WORDS = (1 << 28) - 1

# Flags of an edge item. Such an end lies in the cell's row, to its right: there an unlisted edge
# may begin, so the parity of the unlisted edges changes at its height.
START_FLIPS, END_FLIPS = 1, 2

# Flags of a closing item, once `~` has made it positive.
ODD, LAST = 1, 2


class Grid(NamedTuple):
    """The top grid. A coordinate is `value * scale - offset` cells from its corner.

    The scales are powers of two, so that formula rounds once, and never reverses two values.
    """

    x_scale: float
    x_offset: float
    y_scale: float
    y_offset: float
    columns: int
    rows: int


@inlined
def in_cells(grid: Grid, x: float, y: float) -> tuple[float, float]:
    return x * grid.x_scale - grid.x_offset, y * grid.y_scale - grid.y_offset


@inlined
def fine_position(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The position of a point on the grid. Its leading bits name its cell at every level."""
    across, up = in_cells(grid, x, y)
    return int(across * FINE_SCALE), int(up * FINE_SCALE)


@inlined
def link_to(position: int, bits: int) -> int:
    """A link to a grid of `2**bits` cells a side, or with `bits` 0 to a list."""
    return ~(position << 3 | bits)


@inlined
def is_link(word: int) -> bool:
    return word < NO_ZONE


@inlined
def link_position(link: int) -> int:
    return ~link >> 3


@inlined
def link_bits(link: int) -> int:
    return ~link & 7


@inlined
def edge_item(start: int, flags: int) -> int:
    return start << 2 | flags


@inlined
def closing_item(zone: int, flags: int) -> int:
    return ~(zone << 2 | flags)
