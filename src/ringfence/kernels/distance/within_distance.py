"""Where a point or a straight move is within a margin of an edge.

For a point on a plane the answer is exact, and a point at exactly the margin is within it. Three
stages each prove their answer or pass it on: floats with an error bound, pairs of floats, and long
integers. The times of a move, and metres on the globe, are rounded. An edge may have no length.

Source of the stages: Shewchuk, "Adaptive precision floating-point arithmetic and fast robust
geometric predicates", Discrete & Computational Geometry 18 (1997).
"""

import math

import numpy as np

from ringfence.kernels.distance.nearest_edge import (
    DISTANCE_ERROR,
    compare_distances,
    edge_distance,
    length_of,
)
from ringfence.kernels.enclose.unit_vectors import sine_cosine
from ringfence.kernels.exact import double_double as pairs
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDECIDED, UNDERFLOW, cross_sign
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, lesser

# Each step shrinks the error by about the distance as a share of the globe's radius.
NEWTON_STEPS = 4


@helper
def is_ahead(edge: Segment, x: float, y: float) -> bool:
    """Whether a point is past the line that is square to an edge at its start, exactly."""
    return cross_sign(edge[0], edge[1], edge[2], edge[3], -edge[1], edge[0], -y, x) > 0


@helper
def compare_in_pairs(edge: Segment, x: float, y: float, margin: float) -> int:
    """`compare_to_margin` from twice the precision, or `UNDECIDED`."""
    x1, y1, x2, y2 = edge
    is_past_start, is_before_end = is_ahead(edge, x, y), is_ahead((x2, y2, x1, y1), x, y)
    step, size = pairs.vector(x2, y2, x, y) if is_past_start else pairs.vector(x1, y1, x, y)
    square, size = pairs.times((margin, 0.0), (margin, 0.0)), size + margin
    if not (is_past_start and is_before_end):
        return pairs.compare(pairs.dot(step, step), square, size * size)
    along, length = pairs.vector(x1, y1, x2, y2)
    across, reach = pairs.cross(along, step), pairs.times(square, pairs.dot(along, along))
    return pairs.compare(pairs.times(across, across), reach, (size * length) ** 2)


@helper
def compare_to_margin(edge: Segment, x: float, y: float, margin: float) -> int:
    """The exact sign of a point's distance from an edge less `margin`."""
    x1, y1, x2, y2 = edge
    distance = edge_distance(x1, y1, x2, y2, x, y)
    size = abs(x - x1) + abs(y - y1) + abs(x - x2) + abs(y - y2)
    if abs(distance - margin) > DISTANCE_ERROR * size + UNDERFLOW:
        return -1 if distance < margin else 1
    order = compare_in_pairs(edge, x, y, margin)
    if order != UNDECIDED:
        return order
    return compare_distances(edge, x, y, (0.0, 0.0, 0.0, 0.0), margin, 0.0)


@inlined
def is_within(edge: Segment, x: float, y: float, margin: float) -> bool:
    """Whether a point is at most `margin` from an edge, exactly."""
    return compare_to_margin(edge, x, y, margin) <= 0


@inlined
def span_between(start: float, speed: float, low: float, high: float) -> tuple[float, float]:
    """The times at which `start + speed * time` is in a range."""
    if speed == 0:
        return (-np.inf, np.inf) if low <= start <= high else (np.inf, -np.inf)
    first, second = (low - start) / speed, (high - start) / speed
    return min(first, second), max(first, second)


@helper
def span_within(edge: Segment, move: Segment, margin: float) -> tuple[float, float]:
    """When, from 0 to 1, a move's line is within `margin` of an edge, to rounding.

    That region is a strip with a disk on each end. An empty span ends before it starts.
    """
    mx, my = move[2] - move[0], move[3] - move[1]
    speed = length_of(mx, my)
    first, last = np.inf, -np.inf
    for x, y in ((edge[0], edge[1]), (edge[2], edge[3])):
        along = (x - move[0]) * (mx / speed) + (y - move[1]) * (my / speed)
        across = abs((y - move[1]) * (mx / speed) - (x - move[0]) * (my / speed))
        if across <= margin:
            half_chord = math.sqrt(margin - across) * math.sqrt(margin + across)
            first = min(first, (along - half_chord) / speed)
            last = max(last, (along + half_chord) / speed)

    length = length_of(edge[2] - edge[0], edge[3] - edge[1])
    if length > 0:
        ux, uy = (edge[2] - edge[0]) / length, (edge[3] - edge[1]) / length
        dx, dy = move[0] - edge[0], move[1] - edge[1]
        beside = span_between(dx * ux + dy * uy, mx * ux + my * uy, 0.0, length)
        near = span_between(dy * ux - dx * uy, my * ux - mx * uy, -margin, margin)
        start, stop = max(beside[0], near[0]), min(beside[1], near[1])
        if start <= stop:
            first, last = min(first, start), max(last, stop)
    return first, last


@inlined
def on_meridian(latitude: float, radius: float, e2: float) -> Segment:
    """A place's distances from the axis and the equator's plane, and how fast a radian northwards
    changes each."""
    sine, cosine = sine_cosine(latitude)
    normal = radius / math.sqrt(1 - e2 * sine * sine)
    meridional = normal * (1 - e2) / (1 - e2 * sine * sine)
    return normal * cosine, normal * (1 - e2) * sine, -meridional * sine, meridional * cosine


@inlined
def globe_distance(edge: Segment, x: float, y: float, globe: tuple[float, float]) -> float:
    """Metres from a point to an edge that is straight in degrees.

    `globe` is the radius and the eccentricity squared. The nearest place on a flat map is refined
    by Gauss-Newton steps on the chord, which is then bent into an arc.
    """
    dx, dy = edge[2] - edge[0], edge[3] - edge[1]
    out, up, _, _ = on_meridian(y, globe[0], globe[1])
    flat = (out / globe[0]) ** 2
    share = ((x - edge[0]) * dx * flat + (y - edge[1]) * dy) / (dx * dx * flat + dy * dy)
    share, chord = lesser(greater(share, 0.0), 1.0), np.inf  # NaN, for no length, becomes 0.
    for _ in range(NEWTON_STEPS):
        here = on_meridian(edge[1] + share * dy, globe[0], globe[1])
        sine, cosine = sine_cosine(x - edge[0] - share * dx)
        east, away, rise = out * sine, out * cosine - here[0], up - here[1]
        chord = lesser(math.sqrt(east * east + away * away + rise * rise), chord)
        pace = (here[0] * dx) ** 2 + (here[2] * dy) ** 2 + (here[3] * dy) ** 2
        step = math.degrees(east * here[0] * dx + (away * here[2] + rise * here[3]) * dy) / pace
        before, share = share, lesser(greater(share + step, 0.0), 1.0)
        if math.radians(share - before) ** 2 * pace <= ROUNDOFF * chord * chord:
            break  # A step across the chord this short changes no digit of it.
    return 2 * globe[0] * math.asin(lesser(chord / (2 * globe[0]), 1.0))
