"""The interior filter (Akl and Toussaint, 1978): drop the points inside a ring of a few of them.

It never drops a corner of the hull. A point goes only if it is left of every edge by more than the
error bound, so points on or near the ring stay, and so do those that are not finite.

For a large set the ring grows from a sample as Quickhull does, by the largest triangle first.
Rounding there can cost speed only: any ring of input points is a safe filter.
"""

import numpy as np

from ringfence.kernels.exact.orientation import filtered_determinant
from ringfence.kernels.locate.convex_sign_test import (
    LINE_WORDS,
    MARGIN,
    MAX_SIDES,
    depths_of,
    fit_sides,
    to_unit_scale,
)
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import float_bits, lowest_bit, stack_array, unsigned
from ringfence.native.simd import LANES, at_most, broadcast
from ringfence.native.types import Column, FloatRows, Floats, OutFloatRows, OutFloats, OutInts

MAX_SAMPLE = 1 << 12
# Once the ring misses no more than this share, another side costs more than it saves.
GOOD_ENOUGH = 0.005


@helper
def farthest_outside(x: Floats, y: Floats, a: int, b: int) -> tuple[int, int, int]:
    """The point farthest right of a to b, a rank of its triangle's area, and how many are right."""
    ax, ay, dx, dy = x[a], y[a], x[b] - x[a], y[b] - y[a]
    # Positive floats order as their bits do. With the index in the low bits, the search is one
    # integer maximum, which vectorises.
    best = outside = 0
    for i in range(len(x)):
        area = dy * (x[i] - ax) - dx * (y[i] - ay)
        outside += area > 0
        best = max(best, float_bits(area) & -MAX_SAMPLE | i)
    return best % MAX_SAMPLE, best // MAX_SAMPLE, outside


@helper
def extremes_of(values: Floats) -> tuple[int, int]:
    """The positions of the least value and of the greatest."""
    least, most = (values[0], 0), (values[0], 0)
    for i in range(len(values)):
        least = (values[i], i) if values[i] < least[0] else least
        most = (values[i], i) if values[i] > most[0] else most
    return least[1], most[1]


@kernel
def grow_inner_ring(x: Floats, y: Floats, ring: OutFloatRows) -> tuple[int, int]:
    """Write a closed counter-clockwise ring. Returns its rows, and the points that it misses."""
    corner, following = stack_array(MAX_SIDES, np.int64), stack_array(MAX_SIDES, np.int64)
    apex, outside = stack_array(MAX_SIDES, np.int64), stack_array(MAX_SIDES, np.int64)
    gain = stack_array(MAX_SIDES, np.int64)
    corner[0], corner[1] = extremes_of(x)
    following[0], following[1] = 1, 0

    sides, changed = 2, (0, 1)
    while True:
        for side in changed:
            found = farthest_outside(x, y, corner[side], corner[following[side]])
            apex[side], gain[side], outside[side] = found
        best = missed = 0
        for side in range(sides):
            best = side if gain[side] > gain[best] else best
            missed += outside[side]
        enough = sides > 3 and missed <= GOOD_ENOUGH * len(x)
        if enough or gain[best] == 0 or sides == len(ring) - 1:
            break
        corner[sides], following[sides], following[best] = apex[best], following[best], sides
        sides, changed = sides + 1, (best, sides)

    side = 0
    for row in range(sides + 1):
        ring[row, 0], ring[row, 1] = x[corner[side]], y[corner[side]]
        side = following[side]
    return sides + 1, missed if sides > 2 else len(x)


@inlined
def is_surely_left(a: tuple[float, float], b: tuple[float, float], x: float, y: float) -> bool:
    determinant, certain = filtered_determinant(a[0], a[1], b[0], b[1], x, y)
    return certain & (determinant > 0)


@helper
def drop_inner_points(x: OutFloats, y: OutFloats, rows: OutInts, count: int) -> int:
    """Drop the points inside the four diagonal extremes (Akl and Toussaint); return the rest."""
    a = b = c = d = (x[0], y[0])
    for i in range(count):
        point = (x[i], y[i])
        a = point if x[i] + y[i] < a[0] + a[1] else a
        b = point if x[i] - y[i] > b[0] - b[1] else b
        c = point if x[i] + y[i] > c[0] + c[1] else c
        d = point if x[i] - y[i] < d[0] - d[1] else d
    kept = 0
    for i in range(count):
        inner = is_surely_left(a, b, x[i], y[i]) & is_surely_left(b, c, x[i], y[i])
        inner &= is_surely_left(c, d, x[i], y[i]) & is_surely_left(d, a, x[i], y[i])
        x[unsigned(kept)], y[unsigned(kept)], rows[unsigned(kept)] = x[i], y[i], rows[i]
        kept += not inner
    return kept


@kernel
def filter_interior(ring: FloatRows, x: Column, y: Column, kept: OutInts) -> int:
    """List the points that are not provably left of every edge, and return how many.

    The ring winds round each of the others, convex or not, so none is a corner of any hull that
    contains the ring. Points that are not finite are kept.
    """
    lines = stack_array(LINE_WORDS, np.float32)
    scale, sides = fit_sides(ring, lines)
    listed = 0
    for start in range(0, len(x), LANES):
        if start + LANES <= len(x):
            keep = at_most(
                depths_of(lines, sides, to_unit_scale(scale, x, y, start)), broadcast(MARGIN)
            )
        else:
            keep = (1 << len(x) - start) - 1
        while keep:
            kept[unsigned(listed)] = start + lowest_bit(keep)
            listed, keep = listed + 1, keep & keep - 1
    return listed
