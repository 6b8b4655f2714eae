"""A coarse grid that rules out most of the points that are in none of some boxes.

A cell is marked if a box touches it. Rounding cannot lose a point, since the column of a coordinate
never falls as the coordinate rises: a point between a box's sides is between their columns. A ring
of spare cells takes the points that are off the grid, or NaN.
"""

from typing import NamedTuple

from ringfence.kernels.primitives import box_at
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import Column, FloatRows, OutInt8s, OutInts

SPARE_CELLS = 3
# Boxes that cover the grid so many times over leave little to rule out.
MOST_LAYERS = 4


class Sieve(NamedTuple):
    """`side` by `side` marks. The origin is at cell 1, and the scale is in cells a unit."""

    marks: OutInt8s
    side: int
    origin: tuple[float, float]
    scale: tuple[float, float]


@inlined
def cell_of(sieve: Sieve, x: float, y: float) -> tuple[int, int]:
    column = greater((x - sieve.origin[0]) * sieve.scale[0] + 1, 0.0)
    row = greater((y - sieve.origin[1]) * sieve.scale[1] + 1, 0.0)
    return int(lesser(column, sieve.side - 1.0)), int(lesser(row, sieve.side - 1.0))


@kernel
def mark_boxes(sieve: Sieve, boxes: FloatRows) -> bool:
    """Mark the cells, which start as zeros. Returns False if it gave up."""
    allowed = MOST_LAYERS * len(sieve.marks)
    for at in range(len(boxes)):
        box = box_at(boxes, at)
        (left, bottom), (right, top) = (
            cell_of(sieve, box[0], box[1]),
            cell_of(sieve, box[2], box[3]),
        )
        allowed -= (right + 1 - left) * (top + 1 - bottom)
        if allowed < 0:
            return False
        for row in range(bottom, top + 1):
            for column in range(left, right + 1):
                sieve.marks[unsigned(row * sieve.side + column)] = 1
    return True


@kernel
def list_marked(sieve: Sieve, x: Column, y: Column, rows: OutInts) -> int:
    """List the points in marked cells, and return how many there are."""
    count = 0
    for i in range(len(rows)):
        column, row = cell_of(sieve, x[i], y[i])
        rows[unsigned(count)] = i
        count += sieve.marks[unsigned(row * sieve.side + column)]
    return count
