"""The interior filter (Akl and Toussaint, 1978): drop the points inside a ring of a few of them.

It never drops a corner of the hull. A point goes only if it is left of every edge by more than the
error bound, so points on or near the ring stay, and so do those that are not finite.

The ring joins the points of a sample that reach farthest in 32 directions. Rounding there can cost
speed only: any ring of input points, convex or not, winds round what is left of all its edges.
"""

import math

import numpy as np

from ringfence.kernels.locate.convex_sign_test import (
    LINE_WORDS,
    MARGIN,
    UnitScale,
    depths_of,
    fit_sides,
    to_unit_scale,
)
from ringfence.kernels.primitives import union
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import (
    float_bits,
    greater,
    lowest_bit,
    multiply_add,
    stack_array,
    unsigned,
)
from ringfence.native.simd import (
    LANES,
    as_pairs,
    at_most,
    broadcast,
    load_lanes,
    store_lanes,
    where_above,
)
from ringfence.native.types import Column, OutFloatRows, OutInts

COSINES = np.cos(np.arange(LANES) * (math.tau / LANES)).astype(np.float32)
SINES = np.roll(COSINES, LANES // 4)
RING_WORDS = 2 * (LANES + 1)
# Of n points, the sample has this many times the root of n. A disk needs the most, and there this
# balances the time for the sample against that for the points that the ring misses.
SAMPLE_FACTOR = 16
# The directions need only the rough shape of the points' box, which so many points give.
BOX_SAMPLE = 16
SLOT_BITS = 9
SLOTS = 1 << SLOT_BITS


@inlined
def scattered(step: int, size: int) -> int:
    """A position below `size`. Steps of the golden ratio cover it evenly, and match no grid."""
    return (step * 0x9E37 & 0xFFFF) * size >> 16


@inlined
def rough_scale(x: Column, y: Column) -> UnitScale:
    box = np.inf, np.inf, -np.inf, -np.inf
    for step in range(BOX_SAMPLE):
        row = unsigned(scattered(step, len(x)))
        box = union(box, (x[row], y[row], x[row], y[row]))
    return box[0], box[1], 1 / (box[2] - box[0]), 1 / (box[3] - box[1])


@inlined
def fill_ring(x: Column, y: Column, ring: OutFloatRows) -> int:
    """Write a closed counter-clockwise ring, and return its rows, or 0 if it is not finite."""
    u, v = stack_array(LANES, np.float32), stack_array(LANES, np.float32)
    cosines, sines, scale = load_lanes(COSINES, 0), load_lanes(SINES, 0), rough_scale(x, y)
    # The sample is a block of consecutive points from each stretch of this length.
    stretch = max(int(math.sqrt(len(x)) * (LANES / SAMPLE_FACTOR)), LANES)
    reaches, rows = broadcast(-np.inf), broadcast(0.0)
    for block in range((len(x) - 1) // stretch + 1):
        start = min(block * stretch + scattered(block, stretch - LANES), len(x) - LANES)
        points = to_unit_scale(scale, x, y, start)
        store_lanes(u, 0, points[0])
        store_lanes(v, 0, points[1])
        for at in range(LANES):
            reach = multiply_add(broadcast(u[at]), cosines, broadcast(v[at]) * sines)
            rows = where_above(reach, reaches, broadcast(start + at), rows)
            reaches = greater(reach, reaches)

    store_lanes(u, 0, rows)
    size, last, nan_unless_finite = 0, u[LANES - 1], 0.0
    for lane in range(LANES):
        row = unsigned(min(int(u[lane]), len(x) - 1))  # float32 rounds rows past 2**24.
        ring[unsigned(size), 0], ring[unsigned(size), 1] = x[row], y[row]
        size, last = size + (u[lane] != last), u[lane]
    for row in range(size):
        nan_unless_finite += ring[row, 0] * 0 * ring[row, 1]
    ring[size, 0], ring[size, 1] = ring[0, 0], ring[0, 1]
    return size + 1 if nan_unless_finite == 0 else 0


@helper
def filter_interior(x: Column, y: Column, kept: OutInts) -> int:
    """List in order the points that are not provably inside the ring, and return how many."""
    ring = as_pairs(stack_array(RING_WORDS, np.float64))
    rows = fill_ring(x, y, ring) if len(x) > LANES else 0
    if rows < 4:
        for row in range(len(x)):
            kept[row] = row
        return len(x)
    lines = stack_array(LINE_WORDS, np.float32)
    scale, sides = fit_sides(ring[:rows], lines)
    count = 0
    for start in range(0, len(x), LANES):
        overlap = max(start + LANES - len(x), 0)  # The last block starts early, to be whole.
        depths = depths_of(lines, sides, to_unit_scale(scale, x, y, start - overlap))
        keep = at_most(depths, broadcast(MARGIN)) >> overlap
        while keep:
            kept[unsigned(count)] = start + lowest_bit(keep)
            count, keep = count + 1, keep & keep - 1
    return count


@helper
def drop_repeats(x: Column, y: Column, rows: OutInts) -> int:
    """Drop most rows whose point an earlier one has, and return how many are left.

    Many points on a coarse grid repeat those on its border, which no ring can drop.
    """
    seen_x, seen_y = stack_array(SLOTS, np.int64), stack_array(SLOTS, np.int64)
    for slot in range(SLOTS):
        seen_x[slot], seen_y[slot] = float_bits(x[rows[0]]), float_bits(y[rows[0]])
    count = 1
    for row in rows[1:]:
        a, b = float_bits(x[unsigned(row)]), float_bits(y[unsigned(row)])
        mixed = (a >> 32) * 0x2545F4914F6CDD1D + (b >> 32) * 0x5851F42D4C957F2D
        slot = unsigned(mixed >> 64 - SLOT_BITS & SLOTS - 1)
        rows[unsigned(count)] = row
        count += (seen_x[slot] != a) | (seen_y[slot] != b)
        seen_x[slot], seen_y[slot] = a, b
    return count
