"""Rotating calipers (Shamos, 1978; Toussaint, 1983): a hull's diameter, width and least rectangle.

The least rectangle has a side along an edge of the hull (Freeman and Shapira, 1975), and so has the
narrowest strip. So a frame, the bounding rectangle along one edge, rests on each edge in turn. The
corners that its other three sides touch only ever move forwards, so this takes linear time.

Frames are compared exactly: in floats, then in twice the precision, then in big numbers. Of equal
ones, that with the least angle wins. Corners run counter-clockwise. The helpers need at least two,
but the kernels take hulls of any size.

The least frame's centre and measures are rounded to nearest. Its corners are rounded outwards,
until exact tests show that they contain the frame. A hull that is a point or a line gives width 0
and repeated corners.
"""

import math

import numpy as np

from ringfence.kernels.exact import bignum, double_double
from ringfence.kernels.exact.bignum import ARENA_WORDS, BigNum, BigVector
from ringfence.kernels.exact.double_double import Pair, PairVector, rounded_quotient
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, UNDERFLOW, cross_sign
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import fma, stack_array, unsigned
from ringfence.native.simd import as_pairs
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutFloats, OutInts

# The corner where the frame's edge starts, then those farthest ahead of, above and behind it.
Frame = tuple[int, int, int, int]
# A measure as a numerator and a divisor, and a bound on the terms of each.
Estimate = tuple[Pair, Pair, float, float]
# A rectangle is a row of numbers: x and y of four corners and of the centre, then four measures.
CENTER, LENGTH, WIDTH, AREA, ANGLE, RECTANGLE_WORDS = 8, 10, 11, 12, 13, 14
# The finer axis is treated as no finer than this share of the coarser, so that no step underflows.
FINEST_GRAIN = 2.0**-500
LAST_ANGLE = math.nextafter(180.0, 0.0)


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
    error = 32 * ROUNDOFF * (size * inverse) if inverse > UNDERFLOW else np.inf
    return across * other * inverse, error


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
def measure_exactly(arena: OutInts, corners: FloatRows, frame: Frame, box: OutFloats) -> None:
    """Fill in all but the angle. The length is along the frame's edge, and may be the shorter."""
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
        box[2 * corner], box[2 * corner + 1] = frame_point(arena, origin, edge, along, across)
    middle = bignum.times(arena, bignum.plus(arena, front, back), half)
    across = bignum.times(arena, top, half)
    box[CENTER], box[CENTER + 1] = frame_point(arena, origin, edge, middle, across)

    norm, extent = bignum.dot(arena, edge, edge), bignum.minus(arena, front, back)
    box[LENGTH] = bignum.over_root(arena, extent, norm)
    box[WIDTH] = bignum.over_root(arena, top, norm)
    box[AREA] = bignum.quotient(arena, bignum.times(arena, extent, top), norm)


@inlined
def quick_point(
    origin: Segment, edge: PairVector, place: PairVector, norm: Pair, sizes: tuple[float, float]
) -> tuple[float, float]:
    """`frame_point` in twice the precision. `place` is across, then along."""
    x = rounded_quotient(origin[0], double_double.cross(edge, place), sizes[0], norm, sizes[1])
    return x, rounded_quotient(origin[1], double_double.dot(edge, place), sizes[0], norm, sizes[1])


@helper
def measure_quickly(corners: FloatRows, frame: Frame, box: OutFloats) -> bool:
    """`measure_exactly` in twice the precision. Returns whether that was enough."""
    origin = edge_from(corners, frame[0])
    edge, edge_size = pair_step(origin)
    ahead, ahead_size = pair_step(arrow(corners, frame[0], frame[1]))
    above, above_size = pair_step(arrow(corners, frame[0], frame[2]))
    behind, behind_size = pair_step(arrow(corners, frame[0], frame[3]))
    front, back = double_double.dot(edge, ahead), double_double.dot(edge, behind)
    top, norm = double_double.cross(edge, above), double_double.dot(edge, edge)
    reach, norm_size = ahead_size + above_size + behind_size, edge_size * edge_size
    sizes = (norm_size * reach, norm_size)
    box[0], box[1] = quick_point(origin, edge, ((0.0, 0.0), back), norm, sizes)
    box[2], box[3] = quick_point(origin, edge, ((0.0, 0.0), front), norm, sizes)
    box[4], box[5] = quick_point(origin, edge, (top, front), norm, sizes)
    box[6], box[7] = quick_point(origin, edge, (top, back), norm, sizes)
    both = double_double.minus(front, (-back[0], -back[1]))
    middle = (top[0] / 2, top[1] / 2), (both[0] / 2, both[1] / 2)
    box[CENTER], box[CENTER + 1] = quick_point(origin, edge, middle, norm, sizes)

    extent, size = double_double.minus(front, back), sizes[0] * reach
    for at, a, b in ((LENGTH, extent, extent), (WIDTH, top, top), (AREA, extent, top)):
        square = rounded_quotient(0.0, double_double.times(a, b), size, norm, norm_size)
        box[at] = square if at == AREA else math.sqrt(square)
    total = 0.0
    for at in range(ANGLE):
        total += box[at]
    return total == total


@inlined
def heading_of(a: Segment) -> tuple[float, float]:
    """Its direction, with the larger component 1 or -1."""
    x, y = a[2] - a[0], a[3] - a[1]
    if max(abs(x), abs(y)) == np.inf:
        x, y = a[2] / 2 - a[0] / 2, a[3] / 2 - a[1] / 2
    return x / max(abs(x), abs(y)), y / max(abs(x), abs(y))


@inlined
def contains_frame(corners: FloatRows, frame: Frame, box: OutFloats) -> bool:
    """Whether `box` is convex and has both ends of each side on or beyond the frame's side."""
    direction = edge_from(corners, frame[0])
    for side in range(4):
        touch_x, touch_y = corners[frame[side], 0], corners[frame[side], 1]
        a, b, c = 2 * side, (2 * side + 2) % 8, (2 * side + 4) % 8
        ab = box[a], box[a + 1], box[b], box[b + 1]
        if (
            side_of(direction, (touch_x, touch_y, ab[0], ab[1])) > 0
            or side_of(direction, (touch_x, touch_y, ab[2], ab[3])) > 0
            or side_of(ab, (ab[2], ab[3], box[c], box[c + 1])) < 0
        ):
            return False
        direction = turned_left(direction)
    return True


@inlined
def spacing(a: float, b: float, c: float, d: float) -> float:
    """The gap between floats at the largest of four coordinates."""
    largest = max(abs(a), abs(b), abs(c), abs(d))
    if 1e-280 < largest < 1e300:  # What is added is over half a gap, and under one and a half.
        return (largest + largest * (0.625 * 2.0**-52)) - largest
    if largest == np.inf:
        return largest
    return max(math.ldexp(1.0, math.frexp(largest)[1] - 53) if largest else 0.0, 5e-324)


@helper
def round_outwards(corners: FloatRows, frame: Frame, box: OutFloats) -> None:
    """Push the corners out, half a float at a time, until they cover the frame or overflow.

    A step is the gap between floats as seen along each side, so a long thin hull stays thin.
    """
    nearest = stack_array(8, np.float64)
    for at in range(8):
        nearest[at] = box[at]
    ux, uy = heading_of(edge_from(corners, frame[0]))
    length = math.sqrt(ux * ux + uy * uy)
    ux, uy = ux / length, uy / length
    gap_x, gap_y = spacing(box[0], box[2], box[4], box[6]), spacing(box[1], box[3], box[5], box[7])
    gap = max(gap_x, gap_y)
    grain_x, grain_y = max(gap_x / gap, FINEST_GRAIN), max(gap_y / gap, FINEST_GRAIN)
    step_along = abs(ux) * grain_x + abs(uy) * grain_y
    step_across = abs(uy) * grain_x + abs(ux) * grain_y

    steps, finite = 0.0, gap < np.inf
    while finite and not contains_frame(corners, frame, box):
        steps += 0.5
        for corner in range(4):
            along = steps * (step_along if 1 <= corner <= 2 else -step_along)
            across = steps * (step_across if corner >= 2 else -step_across)
            x = fma(along * ux - across * uy, gap, nearest[2 * corner])
            y = fma(along * uy + across * ux, gap, nearest[2 * corner + 1])
            box[2 * corner], box[2 * corner + 1] = x, y
            finite = finite and max(abs(x), abs(y)) < np.inf


@inlined
def start_at_lowest(box: OutFloats, clockwise: bool) -> None:
    """Put the corners in a hull's order."""
    ring = (box[0], box[1]), (box[2], box[3]), (box[4], box[5]), (box[6], box[7])
    first = 0
    for corner in range(1, 4):
        if (ring[corner][1], ring[corner][0]) < (ring[first][1], ring[first][0]):
            first = corner
    for corner in range(4):
        box[2 * corner], box[2 * corner + 1] = ring[(first + corner * (3 if clockwise else 1)) % 4]


@helper
def fit_rectangle(corners: FloatRows, clockwise: bool, box: OutFloats) -> None:
    """The corners run counter-clockwise, and the rectangle's will run as `clockwise` says."""
    if len(corners) == 1:
        for at in range(RECTANGLE_WORDS):
            box[at] = corners[0, at % 2] if at < LENGTH else 0.0
        return
    arena = stack_array(ARENA_WORDS, np.int64)
    frame = least_frame(arena, corners, True)
    if not measure_quickly(corners, frame, box):
        measure_exactly(arena, corners, frame, box)
    round_outwards(corners, frame, box)
    start_at_lowest(box, clockwise)
    x, y = heading_of(long_side(arena, corners, frame))
    box[ANGLE] = min(math.degrees(math.atan2(y, x)), LAST_ANGLE) + 0.0
    box[LENGTH], box[WIDTH] = max(box[LENGTH], box[WIDTH]), min(box[LENGTH], box[WIDTH])


@brief_kernel
def small_rectangle(found: Ints, count: int, box: OutFloats) -> None:
    """`fit_rectangle` around what `small_hull` found."""
    fit_rectangle(as_pairs(found[count : 3 * count]), False, box)


@kernel
def fill_rectangles(corners: FloatRows, starts: Ints, clockwise: bool, boxes: OutFloatRows) -> None:
    """`fit_rectangle` round each run of corners."""
    for hull in range(len(boxes)):
        fit_rectangle(corners[starts[hull] : starts[hull + 1]], clockwise, boxes[hull])
