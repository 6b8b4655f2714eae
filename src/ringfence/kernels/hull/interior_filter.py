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
    REACH,
    UnitScale,
    fit_sides,
    to_unit_scale,
)
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import (
    float_bits,
    greater,
    lesser,
    lowest_bit,
    multiply_add,
    stack_array,
    unsigned,
)
from ringfence.native.simd import (
    LANES,
    Float32x32,
    as_pairs,
    at_most,
    broadcast,
    load_lanes,
    store_lanes,
    where_above,
)
from ringfence.native.strided import AHEAD, prefetch_ahead
from ringfence.native.types import Column, OutFloat32s, OutFloatRows, OutInts

COSINES = np.cos(np.arange(LANES) * (math.tau / LANES)).astype(np.float32)
SINES = np.roll(COSINES, LANES // 4)
RING_WORDS = 2 * (LANES + 1)
# Of n points, the sample has this many times the root of n. A disk needs the most, and there this
# balances the time for the sample against that for the points that the ring misses.
SAMPLE_FACTOR = 16
# An upright side is tilted by this much, which is far within the margin.
LEAST_TILT = 2.0**-30
# `drop_repeats` remembers the latest point in each of so many slots of a hash table.
SLOT_BITS = 9
SLOTS = 1 << SLOT_BITS


@inlined
def scattered(step: int, size: int) -> int:
    """A position below `size`. Steps of the golden ratio cover it evenly, and match no grid."""
    return (step * 0x9E37 & 0xFFFF) * size >> 16


@inlined
def spread_of(x: Column, y: Column) -> tuple[UnitScale, float]:
    """Roughly: the points' mean, the inverses of their spreads, and their correlation."""
    size = 8 + int(math.sqrt(len(x))) // 4
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for step in range(1, size):
        row = unsigned(scattered(step, len(x)))
        dx, dy = x[row] - x[0], y[row] - y[0]
        sum_x, sum_y = sum_x + dx, sum_y + dy
        sum_xx, sum_xy, sum_yy = sum_xx + dx * dx, sum_xy + dx * dy, sum_yy + dy * dy
    mean_x, mean_y = sum_x / size, sum_y / size
    x_scale = 1 / math.sqrt(sum_xx - sum_x * mean_x)
    y_scale = 1 / math.sqrt(sum_yy - sum_y * mean_y)
    correlation = (sum_xy - sum_x * mean_y) * x_scale * y_scale
    return (x[0] + mean_x, y[0] + mean_y, x_scale, y_scale), correlation


@inlined
def fill_ring(x: Column, y: Column, ring: OutFloatRows) -> int:
    """Write a closed counter-clockwise ring, and return its rows, or 0 if it is not finite."""
    u, v = stack_array(LANES, np.float32), stack_array(LANES, np.float32)
    # The directions are sheared to suit a long, slanting cloud as well as a round one.
    (scale, correlation), sines = spread_of(x, y), load_lanes(SINES, 0)
    width = math.sqrt(greater(1 - correlation * correlation, 2.0**-40))
    cosines = load_lanes(COSINES, 0) * broadcast(width) - sines * broadcast(correlation)
    # The sample is a block of consecutive points from each stretch of this length.
    stretch = max(int(math.sqrt(len(x)) * (LANES / SAMPLE_FACTOR)), LANES)
    reaches, rows = broadcast(-np.inf), broadcast(0.0)
    for block in range((len(x) - 1) // stretch + 1):
        start = min(block * stretch + scattered(block, stretch - LANES), len(x) - LANES)
        points = to_unit_scale(scale, x, y, start)
        following = (block + 1) * stretch + scattered(block + 1, stretch - LANES)
        prefetch_ahead(x, y, following - AHEAD, LANES)
        store_lanes(u, 0, points[0])
        store_lanes(v, 0, points[1])
        row = broadcast(start)
        for at in range(LANES):
            reach = multiply_add(broadcast(u[at]), cosines, broadcast(v[at]) * sines)
            rows = where_above(reach, reaches, row, rows)
            reaches, row = greater(reach, reaches), row - broadcast(-1.0)

    store_lanes(u, 0, rows)
    size, last, nan_unless_finite = 0, u[LANES - 1], 0.0
    for lane in range(LANES):
        point = unsigned(min(int(u[lane]), len(x) - 1))  # float32 rounds rows past 2**24.
        ring[unsigned(size), 0], ring[unsigned(size), 1] = x[point], y[point]
        size, last = size + (u[lane] != last), u[lane]
    for at in range(size):
        nan_unless_finite += ring[at, 0] * 0 * ring[at, 1]
    ring[size, 0], ring[size, 1] = ring[0, 0], ring[0, 1]
    return size + 1 if nan_unless_finite == 0 else 0


@inlined
def solve_for_v(lines: OutFloat32s, sides: int, limits: OutFloat32s) -> int:
    """Write each line of `fit_sides`, moved in by the margin, as a slope and an intercept.

    That halves the work for a point, and rounds by under 3 * 2**-24 more, which the margin covers.
    Limits from below are at even places and those from above at odd ones, so that one loop can
    follow both. Returns where they end.
    """
    for at in range(2 * sides):  # These fill out the shorter list, and limit nothing.
        limits[2 * at], limits[2 * at + 1] = 0.0, np.inf if at & 1 else -np.inf
    lower, upper = 0, 1
    for side in range(sides):
        a, b, c = lines[3 * side], lines[3 * side + 1], lines[3 * side + 2]
        inverse = (1.0 if b > 0 else -1.0) / greater(abs(float(b)), LEAST_TILT)
        at, lower, upper = (lower, lower + 2, upper) if b > 0 else (upper, lower, upper + 2)
        limits[unsigned(2 * at)] = -a * inverse
        limits[unsigned(2 * at + 1)] = (MARGIN - c) * inverse
    return max(lower, upper - 1)


@inlined
def limit_at(limits: OutFloat32s, at: int, u: Float32x32) -> Float32x32:
    slope, intercept = limits[unsigned(2 * at)], limits[unsigned(2 * at + 1)]
    return multiply_add(broadcast(slope), u, broadcast(intercept))


@helper
def filter_interior(x: Column, y: Column, kept: OutInts) -> int:
    """List in order the points that are not provably inside the ring, and return how many."""
    ring = as_pairs(stack_array(RING_WORDS, np.float64))
    lines, limits = stack_array(LINE_WORDS, np.float32), stack_array(LINE_WORDS, np.float32)
    rows = fill_ring(x, y, ring) if len(x) > LANES else 0
    scale, sides = fit_sides(ring[:rows], lines) if rows > 3 else ((0.0, 0.0, 0.0, 0.0), 0)
    if not sides:
        for row in range(len(x)):
            kept[row] = row
        return len(x)
    end, count = solve_for_v(lines, sides, limits), 0
    for start in range(0, len(x), LANES):
        overlap = max(start + LANES - len(x), 0)  # The last block starts early, to be whole.
        u, v = to_unit_scale(scale, x, y, start - overlap)
        # A clamped point, or a NaN, lands clear of the ring's box.
        u = greater(lesser(u, broadcast(REACH)), broadcast(-REACH))
        v = greater(lesser(v, broadcast(REACH)), broadcast(-REACH))
        floor, ceiling = broadcast(-np.inf), broadcast(np.inf)
        for at in range(0, end, 2):
            floor = greater(limit_at(limits, at, u), floor)
            ceiling = lesser(limit_at(limits, at + 1, u), ceiling)
        keep = (at_most(v, floor) | at_most(ceiling, v)) >> overlap
        while keep:
            kept[unsigned(count)] = start + lowest_bit(keep)
            count, keep = count + 1, keep & keep - 1
    return count


@helper
def drop_repeats(x: Column, y: Column, rows: OutInts) -> int:
    """Drop most rows whose point an earlier one has, and return how many are left.

    Many points on a coarse grid repeat those on its border, which no ring can drop. Points that
    share a slot evict each other, so the hash depends on the number of rows, for another try.
    """
    seen_x, seen_y = stack_array(SLOTS, np.int64), stack_array(SLOTS, np.int64)
    for slot in range(SLOTS):
        seen_x[slot], seen_y[slot] = float_bits(x[rows[0]]), float_bits(y[rows[0]])
    count = 1
    for row in rows[1:]:
        a, b = float_bits(x[unsigned(row)]), float_bits(y[unsigned(row)])
        mixed = (a ^ a >> 32) * 0x2545F4914F6CDD1D + (b ^ b >> 32) * 0x5851F42D4C957F2D
        slot = unsigned(mixed * (2 * len(rows) + 1) >> 64 - SLOT_BITS & SLOTS - 1)
        rows[unsigned(count)] = row
        count += (seen_x[slot] != a) | (seen_y[slot] != b)
        seen_x[slot], seen_y[slot] = a, b
    return count
