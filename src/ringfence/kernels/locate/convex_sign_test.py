"""The all-edges sign test for a small convex polygon, vectorised across points.

A point is inside if it is left of every counter-clockwise edge, and on the boundary if it is right
of none and on the line of one. This asks that in float32, 32 points at a time. What lies within
the error bound of an edge goes to the exact predicate, as does every point if the polygon is too
large or too small for floats. A point that is not finite is outside.

Source: the exterior edge test of Haines, "Point in polygon strategies", Graphics Gems IV (1994).
"""

import math

import numpy as np

from ringfence.kernels.exact.orientation import orientation
from ringfence.kernels.locate.ray_crossing import BOUNDARY, INSIDE, OUTSIDE, Answers
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import (
    greater,
    lesser,
    lowest_bit,
    memory_from,
    multiply_add,
    stack_array,
    unsigned,
)
from ringfence.native.simd import (
    LANES,
    Float32x32,
    at_most,
    broadcast,
    narrow,
    split_pairs,
    store_choice,
)
from ringfence.native.strided import are_rows, prefetch_ahead
from ringfence.native.types import Column, FloatRows, OutFloat32s, OutInt8s

MAX_SIDES = 64
LINE_WORDS = 3 * MAX_SIDES
PAIRS = 2 * LANES

# The polygon is scaled into [-1, 1] and points are clamped to [-2, 2]. A side is a u + b v + c
# with |a| + |b| = 1 and |c| <= 1, so no sum passes 3. Rounding the point, the coefficients and
# the sums to float32 then costs under 16 * 2**-24 in all, and this is twice that.
MARGIN = 2.0**-19
REACH = 2.0
# Lengths between these scale and subtract with no overflow or underflow that matters.
SHORTEST, LONGEST = 2.0**-900, 2.0**900

UnitScale = tuple[float, float, float, float]


@helper
def fit_sides(ring: FloatRows, lines: OutFloat32s) -> tuple[UnitScale, int]:
    """Fill `lines` for a closed ring. Returns the centre and scales that the lines are in, and
    their number: 0 if floats cannot serve this ring."""
    left, bottom, right, top = bounds_of(ring, 0, len(ring))
    width, height = right - left, top - bottom
    scale = (left + width / 2, bottom + height / 2, 1 / width, 1 / height)
    if not (SHORTEST < width < LONGEST and SHORTEST < height < LONGEST):
        return scale, 0
    sides = len(ring) - 1
    for side in range(sides):
        x1, y1, x2, y2 = edge_at(ring, side)
        a, b = (y1 - y2) * scale[3], (x2 - x1) * scale[2]
        length = abs(a) + abs(b)
        if length < SHORTEST:
            return scale, 0
        a, b = a / length, b / length
        c = -a * ((x1 - scale[0]) * scale[2]) - b * ((y1 - scale[1]) * scale[3])
        lines[3 * side], lines[3 * side + 1], lines[3 * side + 2] = a, b, c
    return scale, sides


@inlined
def to_unit_scale(
    scale: UnitScale, x: Column, y: Column, start: int
) -> tuple[Float32x32, Float32x32]:
    """The points from `start` on, centred and scaled."""
    prefetch_ahead(x, y, start, LANES)
    if x.strides[0] == 8 and y.strides[0] == 8:
        u = narrow(memory_from(x, start, LANES), 0, (scale[0],), (scale[2],))
        return u, narrow(memory_from(y, start, LANES), 0, (scale[1],), (scale[3],))
    pairs = memory_from(x, start, PAIRS)
    if not are_rows(x, y):
        buffer = stack_array(PAIRS, np.float64)
        for lane in range(LANES):
            point = unsigned(start + lane)
            buffer[2 * lane], buffer[2 * lane + 1] = x[point], y[point]
        pairs = memory_from(buffer, 0, PAIRS)
    origins, scales = (scale[0], scale[1]), (scale[2], scale[3])
    return split_pairs(narrow(pairs, 0, origins, scales), narrow(pairs, LANES, origins, scales))


@inlined
def depths_of(lines: OutFloat32s, sides: int, points: tuple[Float32x32, Float32x32]) -> Float32x32:
    """How far each point is left of the side that it is least left of."""
    # A clamped point, or a NaN, lands clear of the polygon's box, so it is never called inside.
    u = greater(lesser(points[0], broadcast(REACH)), broadcast(-REACH))
    v = greater(lesser(points[1], broadcast(REACH)), broadcast(-REACH))
    depths = broadcast(REACH if sides else 0.0)
    for at in range(0, 3 * sides, 3):
        a, b, c = lines[unsigned(at)], lines[unsigned(at + 1)], lines[unsigned(at + 2)]
        depths = lesser(
            multiply_add(broadcast(a), u, multiply_add(broadcast(b), v, broadcast(c))), depths
        )
    return depths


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
    lines = stack_array(LINE_WORDS, np.float32)
    scale, sides = fit_sides(ring, lines)
    for start in range(0, len(out), LANES):
        if start + LANES <= len(out):
            depths = depths_of(lines, sides, to_unit_scale(scale, x, y, start))
            store_choice(out, start, at_most(depths, broadcast(0.0)), answers[0], answers[2])
            unsure = at_most(abs(depths), broadcast(MARGIN))
        else:
            unsure = (1 << len(out) - start) - 1
        while unsure:
            point = unsigned(start + lowest_bit(unsure))
            out[point] = answers[locate_by_signs(ring, x[point], y[point]) + 1]
            unsure &= unsure - 1
