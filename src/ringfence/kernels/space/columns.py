"""A grid of upright columns over x and y, and the interior filter that it gives.

A coordinate's cell never falls as the coordinate rises, however it is rounded. So a point in a
later cell has a strictly greater coordinate, and the points of one cell fill a box.

A point is inside the hull if each of the eight octants round it holds another point (the maxima
of Bentley, Clarkson and Levine, "Fast Linear Expected-Time Algorithms for Computing Maxima and
Convex Hulls", 1993). For a whole column that is so between two heights.
"""

from typing import NamedTuple

from ringfence.native.compiler import helper, kernel
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import Column, Floats, OutFloats, OutIntRows


class CellAxis(NamedTuple):
    """Equal cells along one axis. The first and the last also take all that is beyond them."""

    start: float
    #: Cells to a unit of length.
    scale: float
    cells: int


@helper
def place_on(axis: CellAxis, value: float) -> float:
    """How many cells from the start a value is: never under 0, which is also the place of NaN."""
    return lesser(greater((value - axis.start) * axis.scale, 0.0), float(axis.cells))


@helper
def cell_on(axis: CellAxis, value: float) -> int:
    return min(int(place_on(axis, value)), axis.cells - 1)


@helper
def column_of(across: CellAxis, along: CellAxis, x: float, y: float) -> int:
    return cell_on(along, y) * across.cells + cell_on(across, x)


@kernel
def raise_columns(
    across: CellAxis, along: CellAxis, x: Column, y: Column, z: Column, ends: OutFloats
) -> None:
    """`ends` has the greatest z and the greatest -z of each column. Take these points in."""
    for i in range(len(x)):
        at = 2 * column_of(across, along, x[i], y[i])
        ends[at], ends[at + 1] = greater(z[i], ends[at]), greater(-z[i], ends[at + 1])


@kernel
def filter_columns(
    across: CellAxis,
    along: CellAxis,
    ends: Floats,
    x: Column,
    y: Column,
    z: Column,
    kept: OutIntRows,
) -> int:
    """List the points that are not strictly between their column's ends, each with that column,
    and return how many."""
    count = 0
    for i in range(len(x)):
        column = column_of(across, along, x[i], y[i])
        if not (z[i] < ends[unsigned(2 * column)]) & (-z[i] < ends[unsigned(2 * column + 1)]):
            kept[count, 0], kept[count, 1] = i, column
            count += 1
    return count
