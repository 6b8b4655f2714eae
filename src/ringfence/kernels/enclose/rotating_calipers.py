"""Rotating calipers (Shamos, 1978; Toussaint, 1983): a hull's diameter, width and least rectangle.

The least rectangle has a side along an edge of the hull (Freeman and Shapira, 1975), and so has the
narrowest strip. So a frame, the bounding rectangle along one edge, rests on each edge in turn. The
corners that its other three sides touch only ever move forwards, so this takes linear time.

Frames are compared exactly: in floats, then in twice the precision, then in big numbers. Of equal
ones, that with the least angle wins. Corners run counter-clockwise. The helpers need at least two,
but the kernels take hulls of any size.
"""

import math

import numpy as np

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import ARENA_WORDS, BigNum, BigVector
from ringfence.kernels.exact.double_double import Pair, PairVector
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, UNDERFLOW, cross_sign
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloats, OutInts

# The corner where the frame's edge starts, then those farthest ahead of, above and behind it.
Frame = tuple[int, int, int, int]
# A measure as a numerator and a divisor, and a bound on the terms of each.
Estimate = tuple[Pair, Pair, float, float]


@inlined
def arrow(corners: FloatRows, start: int, end: int) -> Segment:
    """A direction, kept as its two ends because their difference would be rounded."""
    start, end = unsigned(start), unsigned(end)
    return corners[start, 0], corners[start, 1], corners[end, 0], corners[end, 1]


@inlined
def after(corners: FloatRows, corner: int) -> int:
    return corner + 1 if corner + 1 < len(corners) else 0


@inlined
def edge_from(corners: FloatRows, corner: int) -> Segment:
    return arrow(corners, corner, after(corners, corner))


@helper
def turned_left(a: Segment) -> Segment:
    return -a[1], a[0], -a[3], a[2]


@inlined
def side_of(a: Segment, b: Segment) -> int:
    """+1 if `b` points to the left of `a`, -1 if to the right, and 0 if they are parallel."""
    return cross_sign(a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3])


@inlined
def farthest_left(corners: FloatRows, direction: Segment, corner: int) -> int:
    """Walk on from `corner` for as long as that leads to the left of `direction`."""
    while side_of(direction, edge_from(corners, corner)) > 0:
        corner = after(corners, corner)
    return corner


@inlined
def rest_on(corners: FloatRows, edge: int, last: Frame) -> Frame:
    """The frame on `edge`, given the frame on the edge before it. The first needs none."""
    forwards = edge_from(corners, edge)
    upwards = turned_left(forwards)
    downwards = turned_left(turned_left(upwards))
    ahead = farthest_left(corners, downwards, last[1])
    above = farthest_left(corners, forwards, last[2] if edge else ahead)
    behind = farthest_left(corners, upwards, last[3] if edge else above)
    return edge, ahead, above, behind


@inlined
def pair_step(a: Segment) -> tuple[PairVector, float]:
    return double_double.vector(a[0], a[1], a[2], a[3])


@helper
def exact_step(arena: OutInts, a: Segment) -> BigVector:
    return bignum.vector(arena, a[0], a[1], a[2], a[3])


@helper
def exact_sides(arena: OutInts, corners: FloatRows, frame: Frame) -> tuple[BigNum, BigNum, BigNum]:
    """The frame's extent along and across its edge, and the edge's length, each times that."""
    edge = exact_step(arena, edge_from(corners, frame[0]))
    along = bignum.dot(arena, edge, exact_step(arena, arrow(corners, frame[3], frame[1])))
    across = bignum.cross(arena, edge, exact_step(arena, arrow(corners, frame[0], frame[2])))
    return along, across, bignum.dot(arena, edge, edge)


@inlined
def rough_measure(corners: FloatRows, frame: Frame, by_area: bool) -> tuple[float, float]:
    """`estimate` in float64, and a bound on its error. Each term has under 16 roundings."""
    ((ex, _), (ey, _)), edge_size = pair_step(edge_from(corners, frame[0]))
    ((ux, _), (uy, _)), rise_size = pair_step(arrow(corners, frame[0], frame[2]))
    ((vx, _), (vy, _)), run_size = pair_step(arrow(corners, frame[3], frame[1]))
    across, inverse = ex * uy - ey * ux, 1 / (ex * ex + ey * ey)
    other, other_size = (ex * vx + ey * vy, run_size) if by_area else (across, rise_size)
    size = (edge_size * rise_size) * (edge_size * other_size)
    return across * other * inverse, 32 * ROUNDOFF * (
        size * inverse
    ) if inverse > UNDERFLOW else np.inf


@helper
def estimate(corners: FloatRows, frame: Frame, by_area: bool) -> Estimate:
    """The frame's area, or its squared extent across its edge."""
    edge, edge_size = pair_step(edge_from(corners, frame[0]))
    rise, rise_size = pair_step(arrow(corners, frame[0], frame[2]))
    run, run_size = pair_step(arrow(corners, frame[3], frame[1]))
    across = double_double.cross(edge, rise)
    other, other_size = (double_double.dot(edge, run), run_size) if by_area else (across, rise_size)
    norm_size = edge_size * edge_size
    size = norm_size * rise_size * other_size
    return double_double.times(across, other), double_double.dot(edge, edge), size, norm_size


@helper
def compare_estimates(a: Estimate, b: Estimate) -> int:
    """The sign of one `estimate` less another, or `UNDECIDED`."""
    left, right = double_double.times(a[0], b[1]), double_double.times(b[0], a[1])
    return double_double.compare(left, right, a[2] * b[3] + b[2] * a[3])


@helper
def compare(arena: OutInts, corners: FloatRows, a: Frame, b: Frame, by_area: bool) -> int:
    """The exact sign of `a`'s measure less `b`'s."""
    bignum.wipe(arena)
    a_along, a_across, a_norm = exact_sides(arena, corners, a)
    b_along, b_across, b_norm = exact_sides(arena, corners, b)
    left = bignum.times(
        arena, bignum.times(arena, a_across, a_along if by_area else a_across), b_norm
    )
    right = bignum.times(
        arena, bignum.times(arena, b_across, b_along if by_area else b_across), a_norm
    )
    return bignum.sign(arena, bignum.minus(arena, left, right))


@helper
def compare_sides(arena: OutInts, corners: FloatRows, frame: Frame) -> int:
    """The exact sign of the frame's extent along its edge less its extent across."""
    edge, edge_size = pair_step(edge_from(corners, frame[0]))
    rise, rise_size = pair_step(arrow(corners, frame[0], frame[2]))
    run, run_size = pair_step(arrow(corners, frame[3], frame[1]))
    size = edge_size * (rise_size + run_size)
    order = double_double.compare(
        double_double.dot(edge, run), double_double.cross(edge, rise), size
    )
    if order != UNDECIDED:
        return order
    bignum.wipe(arena)
    along, across, _ = exact_sides(arena, corners, frame)
    return bignum.sign(arena, bignum.minus(arena, along, across))


@helper
def long_side(arena: OutInts, corners: FloatRows, frame: Frame) -> Segment:
    """The direction of the frame's long side, in [0, 180) degrees. A square's is below 90."""
    first = edge_from(corners, frame[0])
    quarter_turns = 0
    while not (first[2] > first[0] and first[3] >= first[1]):
        first = turned_left(first)
        quarter_turns += 1
    excess = compare_sides(arena, corners, frame)
    second_is_longer = excess > 0 if quarter_turns % 2 else excess < 0
    return turned_left(first) if second_is_longer else first


@helper
def beats(arena: OutInts, corners: FloatRows, a: Frame, b: Frame, by_area: bool) -> bool:
    """Whether `a` is less than `b`, or else equal with its long side at a smaller angle."""
    order = compare_estimates(estimate(corners, a, by_area), estimate(corners, b, by_area))
    if order == UNDECIDED:
        order = compare(arena, corners, a, b, by_area)
    if order == 0:
        return side_of(long_side(arena, corners, a), long_side(arena, corners, b)) > 0
    return order < 0


@helper
def least_frame(arena: OutInts, corners: FloatRows, by_area: bool) -> Frame:
    """The frame of least area, or else of least width."""
    frame = best = rest_on(corners, 0, (0, 0, 0, 0))
    least, least_error = rough_measure(corners, best, by_area)
    for edge in range(1, len(corners)):
        frame = rest_on(corners, edge, frame)
        measure, error = rough_measure(corners, frame, by_area)
        is_clear = abs(measure - least) > error + least_error
        if measure < least if is_clear else beats(arena, corners, frame, best, by_area):
            best, least, least_error = frame, measure, error
    return best


@kernel
def fill_widths(corners: FloatRows, starts: Ints, widths: OutFloats) -> None:
    """The width of each run of corners."""
    arena = stack_array(ARENA_WORDS, np.int64)
    for hull in range(len(widths)):
        ring, widths[hull] = corners[starts[hull] : starts[hull + 1]], 0.0
        if len(ring) > 2:
            frame = least_frame(arena, ring, False)
            bignum.wipe(arena)
            _, across, norm = exact_sides(arena, ring, frame)
            widths[hull] = bignum.over_root(arena, across, norm)


@kernel
def fill_diameters(corners: FloatRows, starts: Ints, diameters: OutFloats) -> None:
    """For each run of corners, the greatest distance from one to the corner opposite its edge.

    The two ends of a diameter stay opposite until the frame reaches the edge after one of them.
    """
    for hull in range(len(diameters)):
        ring, frame, longest = corners[starts[hull] : starts[hull + 1]], (0, 0, 0, 0), 0.0
        for edge in range(len(ring)):
            frame = rest_on(ring, edge, frame)
            ax, ay, bx, by = arrow(ring, edge, frame[2])
            longest = max(longest, math.hypot(bx - ax, by - ay))
        diameters[hull] = longest
