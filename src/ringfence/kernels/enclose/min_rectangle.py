"""The calipers' best frame as floats: its measures, and four corners that hold the hull."""

import math

import numpy as np

from ringfence.kernels.enclose.rotating_calipers import (
    Frame,
    arrow,
    edge_from,
    exact_step,
    load_frames,
    long_side,
    side_of,
    turned_left,
)
from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.bignum import ARENA_WORDS, BigNum, BigVector
from ringfence.kernels.jit.compiler import brief_kernel, helper
from ringfence.kernels.jit.intrinsics import fma, stack_array
from ringfence.kernels.jit.types import FloatRows, OutFloatRows, OutInts

# The finer axis is treated as no finer than this share of the coarser, so that no step underflows.
FINEST_GRAIN = 2.0**-500
LAST_ANGLE = math.nextafter(180.0, 0.0)


@helper
def frame_point(
    arena: OutInts, origin: BigVector, edge: BigVector, along: BigNum, across: BigNum
) -> tuple[float, float]:
    """The point at `along` and `across` from `origin`, both given times the edge's length."""
    mark = arena[0]
    norm = bignum.dot(arena, edge, edge)
    dx = bignum.cross(arena, edge, (across, along))
    dy = bignum.dot(arena, edge, (across, along))
    x = bignum.quotient(arena, bignum.plus(arena, bignum.times(arena, origin[0], norm), dx), norm)
    y = bignum.quotient(arena, bignum.plus(arena, bignum.times(arena, origin[1], norm), dy), norm)
    arena[0] = mark
    return x, y


@helper
def unit_vector(arena: OutInts, step: BigVector) -> tuple[float, float]:
    (x, x_place), (y, y_place) = bignum.leading(arena, step[0]), bignum.leading(arena, step[1])
    place = max(x_place if x else y_place, y_place if y else x_place)
    x = math.ldexp(x, (x_place - place) * bignum.DIGIT_BITS)
    y = math.ldexp(y, (y_place - place) * bignum.DIGIT_BITS)
    length = math.hypot(x, y)
    return x / length, y / length


@helper
def holds_frame(corners: FloatRows, frame: Frame, box: OutFloatRows) -> bool:
    """Whether `box` is convex and has both ends of each side on or beyond the frame's side."""
    direction = edge_from(corners, frame[0])
    for side in range(4):
        touch_x, touch_y = corners[frame[side], 0], corners[frame[side], 1]
        a, b, c = side, (side + 1) % 4, (side + 2) % 4
        ab = box[a, 0], box[a, 1], box[b, 0], box[b, 1]
        if (
            side_of(direction, (touch_x, touch_y, ab[0], ab[1])) > 0
            or side_of(direction, (touch_x, touch_y, ab[2], ab[3])) > 0
            or side_of(ab, (ab[2], ab[3], box[c, 0], box[c, 1])) < 0
        ):
            return False
        direction = turned_left(direction)
    return True


@helper
def spacing(a: float, b: float, c: float, d: float) -> float:
    """The gap between floats at the largest of four coordinates."""
    largest = max(abs(a), abs(b), abs(c), abs(d))
    if largest == np.inf:
        return largest
    return max(math.ldexp(1.0, math.frexp(largest)[1] - 53) if largest else 0.0, 5e-324)


@helper
def round_outwards(
    corners: FloatRows, frame: Frame, ux: float, uy: float, box: OutFloatRows
) -> None:
    """Push the corners out, half a float at a time, until they hold the frame or overflow.

    A step is the gap between floats as seen along each side, so a long thin hull stays thin.
    """
    nearest = stack_array(8, np.float64)
    for corner in range(4):
        nearest[2 * corner], nearest[2 * corner + 1] = box[corner, 0], box[corner, 1]
    gap_x = spacing(box[0, 0], box[1, 0], box[2, 0], box[3, 0])
    gap_y = spacing(box[0, 1], box[1, 1], box[2, 1], box[3, 1])
    gap = max(gap_x, gap_y)
    grain_x, grain_y = max(gap_x / gap, FINEST_GRAIN), max(gap_y / gap, FINEST_GRAIN)
    step_along = abs(ux) * grain_x + abs(uy) * grain_y
    step_across = abs(uy) * grain_x + abs(ux) * grain_y

    steps, finite = 0.0, gap < np.inf
    while finite and not holds_frame(corners, frame, box):
        steps += 0.5
        for corner in range(4):
            along = steps * (step_along if 1 <= corner <= 2 else -step_along)
            across = steps * (step_across if corner >= 2 else -step_across)
            x = fma(along * ux - across * uy, gap, nearest[2 * corner])
            y = fma(along * uy + across * ux, gap, nearest[2 * corner + 1])
            box[corner, 0], box[corner, 1] = x, y
            finite = finite and max(abs(x), abs(y)) < np.inf


@brief_kernel
def measure_rectangle(
    corners: FloatRows, state: OutInts, box: OutFloatRows
) -> tuple[float, float, float, float, float, float]:
    """Fill `box` counter-clockwise. Returns the centre's x and y, length, width, angle, area."""
    arena = stack_array(ARENA_WORDS, np.int64)
    frame = load_frames(state)[1]
    start, ahead, above, behind = frame
    bignum.wipe(arena)
    origin = (
        bignum.from_float(arena, corners[start, 0]),
        bignum.from_float(arena, corners[start, 1]),
    )
    edge = exact_step(arena, edge_from(corners, start))
    front = bignum.dot(arena, edge, exact_step(arena, arrow(corners, start, ahead)))
    back = bignum.dot(arena, edge, exact_step(arena, arrow(corners, start, behind)))
    top = bignum.cross(arena, edge, exact_step(arena, arrow(corners, start, above)))
    bottom, half = bignum.from_float(arena, 0.0), bignum.from_float(arena, 0.5)
    for corner in range(4):
        along, across = front if 1 <= corner <= 2 else back, top if corner >= 2 else bottom
        box[corner, 0], box[corner, 1] = frame_point(arena, origin, edge, along, across)
    middle = bignum.times(arena, bignum.plus(arena, front, back), half)
    x, y = frame_point(arena, origin, edge, middle, bignum.times(arena, top, half))

    norm, extent = bignum.dot(arena, edge, edge), bignum.minus(arena, front, back)
    base, height = bignum.over_root(arena, extent, norm), bignum.over_root(arena, top, norm)
    area = bignum.quotient(arena, bignum.times(arena, extent, top), norm)

    bignum.wipe(arena)
    ux, uy = unit_vector(arena, exact_step(arena, edge_from(corners, start)))
    round_outwards(corners, frame, ux, uy, box)
    ux, uy = unit_vector(arena, exact_step(arena, long_side(arena, corners, frame)))
    angle = min(math.degrees(math.atan2(uy, ux)), LAST_ANGLE)
    return x, y, max(base, height), min(base, height), angle, area
