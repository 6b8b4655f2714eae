"""The exact convex hull in the plane, of one set of points or of many.

The corners start at the lowest y, then the lowest x. Collinear points are not corners, and of equal
points the first is used. One distinct point gives one corner, and collinear points give two.

The interior filter drops most points. If few are left, gift wrapping tries them. Otherwise, or if
it gives up, they go to the monotone chain.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ringfence.kernels.hull.bucket_sort import PADDING
from ringfence.kernels.hull.gift_wrapping import wrap_points
from ringfence.kernels.hull.interior_filter import SLOTS, drop_repeats, filter_interior
from ringfence.kernels.hull.monotone_chain import PARTS, chain_points
from ringfence.native.compiler import brief_kernel, helper, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.simd import LANES, as_pairs
from ringfence.native.types import Array, Column, Ints, OutInts

StridedRows = Annotated[NDArray[np.float64], Array("float64", 2, "A")]


def room_words(size: int) -> int:
    """The working room for a hull of so many points. Most of it is rarely touched."""
    return PARTS * (size + PADDING)


@helper
def find_hull(x: Column, y: Column, clockwise: bool, room: OutInts, out: OutInts) -> int:
    """Write the rows of the corners of one or more points. Returns how many, or 0 if a point is
    not finite."""
    size, ring = filter_interior(x, y, room), stack_array(LANES, np.int64)
    before = 3 * size
    while SLOTS < size < before // 2:
        before, size = size, drop_repeats(x, y, room[:size])
    count = wrap_points(x, y, room[:size], ring) if size <= LANES else 0
    if not count:
        count, ring = chain_points(x, y, size, room), room

    at = 0
    while at + 1 < count and y[unsigned(ring[at + 1])] < y[unsigned(ring[at])]:
        at += 1
    step = count - 1 if clockwise else 1
    for corner in range(count):
        out[corner] = ring[unsigned(at)]
        at += step - count if at + step >= count else step
    return count


@brief_kernel
def small_hull(points: StridedRows, room: OutInts, out: OutInts) -> int:
    """Write the corners' rows, and then the bits of each one's x and y. Returns how many corners
    there are, or 0 if a point is not finite."""
    count = find_hull(points[:, 0], points[:, 1], False, room, out)
    corners = as_pairs(out[count:])
    for corner in range(count):
        row = unsigned(out[corner])
        corners[corner, 0], corners[corner, 1] = points[row, 0], points[row, 1]
    return count


@kernel
def find_hulls(
    x: Column,
    y: Column,
    starts: Ints,
    clockwise: bool,
    room: OutInts,
    out: OutInts,
    counts: OutInts,
) -> int:
    """Write the corners' rows for each run of points, end to end, and how many each run has.

    Returns how many there are in all, or -1 if a point is not finite. No run may be empty.
    """
    total = 0
    for run in range(len(counts)):
        start, stop = starts[run], starts[run + 1]
        count = find_hull(x[start:stop], y[start:stop], clockwise, room, out[total:])
        if not count:
            return -1
        for corner in range(total, total + count):
            out[unsigned(corner)] += start
        counts[run], total = count, total + count
    return total
