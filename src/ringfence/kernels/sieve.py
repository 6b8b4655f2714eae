"""The all-edges sign test for a small convex polygon, vectorised across points.

A point is inside if it is left of every counter-clockwise edge. The sieve asks that in float32,
eight points an instruction, and passes on whatever lies within its error bound of an edge.
"""

import math

import numpy as np

from ringfence.kernels.blocks import read_block
from ringfence.kernels.compiler import (
    Column,
    FloatRows,
    Floats,
    OutFloat32s,
    OutInt8s,
    OutInts,
    helper,
    inlined,
    kernel,
)
from ringfence.kernels.crossing import BOUNDARY, INSIDE, OUTSIDE, Answers, edge_at
from ringfence.kernels.intrinsics import (
    flag_word,
    greater,
    lesser,
    lowest_bit,
    multiply_add,
    stack_array,
    unsigned,
)
from ringfence.kernels.predicates import orientation
from ringfence.kernels.rings import bounds_of

BLOCK = 256
BUFFER = 2 * BLOCK
MAX_SIDES = 64
# Four sides have twelve coefficients, which leaves four of AVX2's sixteen registers to work in.
SIDES_A_PASS = 4
LINE_WORDS = 3 * MAX_SIDES

# The polygon is scaled into [-1, 1] and points are clamped to [-2, 2]. A side is a u + b v + c
# with |a| + |b| = 1 and |c| <= 1, so no sum passes 3. Rounding the point, the coefficients and
# the sums to float32 then costs under 16 * 2**-24 in all, and this is twice that.
MARGIN = np.float32(2.0**-19)
REACH = np.float32(2)
# Lengths between these scale and subtract with no overflow or underflow that matters.
SHORTEST, LONGEST = 2.0**-900, 2.0**900

Frame = tuple[float, float, float, float]


@helper
def fit_sides(ring: FloatRows, lines: OutFloat32s) -> tuple[Frame, int]:
    """Fill `lines` for a closed ring. Returns the centre and scales that the lines are in, and
    their number: 0 if floats cannot serve this ring."""
    left, bottom, right, top = bounds_of(ring, 0, len(ring))
    width, height = right - left, top - bottom
    frame = (left + width / 2, bottom + height / 2, 1 / width, 1 / height)
    if not (SHORTEST < width < LONGEST and SHORTEST < height < LONGEST):
        return frame, 0
    edges = len(ring) - 1
    sides = -(-edges // SIDES_A_PASS) * SIDES_A_PASS
    for side in range(sides):
        x1, y1, x2, y2 = edge_at(ring, min(side, edges - 1))
        a, b = (y1 - y2) * frame[3], (x2 - x1) * frame[2]
        length = abs(a) + abs(b)
        if length < SHORTEST:
            return frame, 0
        a, b = a / length, b / length
        c = -a * ((x1 - frame[0]) * frame[2]) - b * ((y1 - frame[1]) * frame[3])
        lines[3 * side], lines[3 * side + 1], lines[3 * side + 2] = a, b, c
    return frame, sides


@inlined
def into_frame(value: float, centre: float, scale: float) -> np.float32:
    """A clamped point, or a NaN, lands clear of the polygon's box, so it is never called inside."""
    return greater(lesser(np.float32((value - centre) * scale), REACH), -REACH)


@inlined
def height_over(lines: OutFloat32s, side: int, u: np.float32, v: np.float32) -> np.float32:
    a, b, c = unsigned(3 * side), unsigned(3 * side + 1), unsigned(3 * side + 2)
    return multiply_add(lines[a], u, multiply_add(lines[b], v, lines[c]))


@inlined
def measure_depths(
    frame: Frame, lines: OutFloat32s, sides: int, x: Floats, y: Floats, depths: OutFloat32s
) -> None:
    """How far each point of a block is left of the side that it is least left of."""
    u, v = stack_array(BLOCK, np.float32), stack_array(BLOCK, np.float32)
    for i in range(len(x)):
        u[i], v[i] = into_frame(x[i], frame[0], frame[2]), into_frame(y[i], frame[1], frame[3])
        depths[i] = REACH if sides else np.float32(0)
    for side in range(0, sides, SIDES_A_PASS):
        for i in range(len(x)):
            depth = lesser(height_over(lines, side, u[i], v[i]), depths[i])
            depth = lesser(height_over(lines, side + 1, u[i], v[i]), depth)
            depth = lesser(height_over(lines, side + 2, u[i], v[i]), depth)
            depths[i] = lesser(height_over(lines, side + 3, u[i], v[i]), depth)


@inlined
def list_flagged(flags: OutInt8s, count: int, first: int, out: OutInts, listed: int) -> int:
    """Append `first + i` to `out[:listed]` for each set flag of a block. Returns the new length."""
    for i in range(count, BLOCK):
        flags[unsigned(i)] = 0
    for start in range(0, BLOCK, 64):
        word = flag_word(flags, start)
        while word:
            out[unsigned(listed)] = first + start + lowest_bit(word)
            listed += 1
            word &= word - 1
    return listed


@helper
def locate_by_signs(ring: FloatRows, x: float, y: float) -> int:
    """The same test, exactly, for a convex counter-clockwise ring with no repeated vertex."""
    if not (math.isfinite(x) and math.isfinite(y)):
        return OUTSIDE
    location = INSIDE
    for start in range(len(ring) - 1):
        x1, y1, x2, y2 = edge_at(ring, start)
        side = orientation(x1, y1, x2, y2, x, y)
        if side < 0:
            return OUTSIDE
        location = BOUNDARY if side == 0 else location
    return location


@kernel
def locate_convex(ring: FloatRows, answers: Answers, x: Column, y: Column, out: OutInt8s) -> None:
    """Write the answer for each point's location in a ring as `locate_by_signs` takes it."""
    lines, depths = stack_array(LINE_WORDS, np.float32), stack_array(BLOCK, np.float32)
    buffer = stack_array(BUFFER, np.float64)
    unsure, listed = stack_array(BLOCK, np.int8), stack_array(BLOCK, np.int64)
    outside, inside = np.int8(answers[0]), np.int8(answers[2])
    frame, sides = fit_sides(ring, lines)
    for start in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - start)
        xs, ys = read_block(x, y, start, count, buffer)
        measure_depths(frame, lines, sides, xs, ys, depths)
        for i in range(count):
            out[unsigned(start + i)] = inside if depths[i] > 0 else outside
            unsure[i] = abs(depths[i]) <= MARGIN
        for k in range(list_flagged(unsure, count, 0, listed, 0)):
            i = listed[k]
            out[start + i] = answers[locate_by_signs(ring, xs[i], ys[i]) + 1]


@kernel
def sift(ring: FloatRows, x: Column, y: Column, kept: OutInts) -> int:
    """List the points that are not provably left of every edge, and return how many.

    The ring winds round each of the others, convex or not, so none is a corner of any hull that
    holds the ring. Points that are not finite are kept.
    """
    lines, depths = stack_array(LINE_WORDS, np.float32), stack_array(BLOCK, np.float32)
    buffer = stack_array(BUFFER, np.float64)
    keep = stack_array(BLOCK, np.int8)
    frame, sides = fit_sides(ring, lines)
    listed = 0
    for start in range(0, len(x), BLOCK):
        count = min(BLOCK, len(x) - start)
        xs, ys = read_block(x, y, start, count, buffer)
        measure_depths(frame, lines, sides, xs, ys, depths)
        for i in range(count):
            keep[i] = depths[i] <= MARGIN
        listed = list_flagged(keep, count, start, kept, listed)
    return listed
