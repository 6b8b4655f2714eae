"""Find when a mover comes within a distance of an edge, and when it leaves.

On a plane, whether each end of a move is within the distance is exact. The times in between are
rounded. For an edge at rest they have a closed form: the region is a strip with a disk on each end.
Otherwise the distance is reached only at roots of three quartics, one for each end of the edge and
one for its line. Those are isolated by the roots of their derivatives, and bracket each change.

Collins and Loos, "Polynomial real root isolation by differentiation" (1976).
"""

import math

import numpy as np

from ringfence.kernels.distance.nearest_edge import edge_distance
from ringfence.kernels.distance.within_distance import (
    DISTANCE_ERROR,
    globe_distance,
    is_within,
    span_within,
)
from ringfence.kernels.motion.crossings import (
    DURING,
    JOIN,
    JOIN_MARGIN,
    QUIT,
    QUIT_MARGIN,
    TOUCH,
    Crossings,
    add_crossing,
)
from ringfence.kernels.motion.moves import Move, MovingEdge, Spheroid, between, edge_when, seen_from
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, stack_array
from ringfence.native.types import OutFloats

# Bisection finds a time to 2**-HALVINGS of a move.
HALVINGS = 48
# Three quartics and their derivatives have ten roots each at most, and the move has two ends.
MOST_TIMES = 32
BINOMIALS = np.array([[float(math.comb(power, order)) for power in range(5)] for order in range(4)])
# The distance that counts as within reach, at the start of a move and at its end.
Reach = tuple[float, float]
# The coefficients of 1, time, and time squared.
Quadratic = tuple[float, float, float]


@helper
def gap_at(edge: MovingEdge, path: Segment, reach: Reach, globe: Spheroid, time: float) -> float:
    """How far the mover is from being within reach of the edge."""
    x, y = between(path[0], path[2], time), between(path[1], path[3], time)
    now, allowed = edge_when(edge, time), between(reach[0], reach[1], time)
    if globe[0]:
        return globe_distance(now, x, y, globe) - allowed
    return edge_distance(now[0], now[1], now[2], now[3], x, y) - allowed


@inlined
def product(a: float, a_end: float, b: float, b_end: float) -> Quadratic:
    """The product of two values that each change evenly from time 0 to time 1."""
    return a * b, a * (b_end - b) + b * (a_end - a), (a_end - a) * (b_end - b)


@helper
def add_product(terms: OutFloats, a: Quadratic, b: Quadratic, factor: float) -> None:
    for i in range(3):
        for j in range(3):
            terms[i + j] += factor * a[i] * b[j]


@inlined
def value_at(terms: OutFloats, derivative: int, time: float) -> tuple[float, float]:
    """A multiple of a quartic's derivative, and how fast that changes."""
    value = slope = 0.0
    for power in range(4, derivative - 1, -1):
        slope = slope * time + value
        value = value * time + BINOMIALS[derivative, power] * terms[power]
    return value, slope


@inlined
def root_between(terms: OutFloats, derivative: int, low: float, high: float, rises: bool) -> float:
    """By Newton's method, and by bisection wherever that would leave the bracket."""
    time = (low + high) / 2
    for _ in range(HALVINGS):
        value, slope = value_at(terms, derivative, time)
        if abs(value) <= abs(slope) * 2.0**-HALVINGS:
            break
        low, high = (time, high) if (value < 0) == rises else (low, time)
        time -= value / slope
        time = time if low < time < high else (low + high) / 2
    return time


@inlined
def add_turning_times(terms: OutFloats, times: OutFloats, count: int) -> int:
    """Put a quartic's roots, and its derivatives', among sorted times from 0 to 1.

    Between the roots of one derivative, the one below has a single root at most.
    """
    for derivative in range(3, -1, -1):
        for at in range(count - 1, 0, -1):
            low, high = times[at - 1], times[at]
            rises = value_at(terms, derivative, low)[0] < 0
            if rises == (value_at(terms, derivative, high)[0] < 0) or count == MOST_TIMES:
                continue
            for later in range(count, at, -1):
                times[later] = times[later - 1]
            times[at], count = root_between(terms, derivative, low, high, rises), count + 1
    return count


@inlined
def list_times(edge: MovingEdge, move: Move, reach: Reach, times: OutFloats) -> int:
    """The times at which being within reach may change: where the mover is that far from either
    end of the edge, or from its line. A globe is taken as flat round each of the three."""
    path, (radius, e2) = move.path, move.globe
    a, b = seen_from(edge[0], path[0], path[1]), seen_from(edge[1], path[2], path[3])
    size = reach[0] + reach[1] if not radius else 1.0
    for axis in range(4):
        size = greater(size, greater(abs(a[axis]), abs(b[axis])))
    terms, one = stack_array(5, np.float64), (1.0, 0.0, 0.0)
    times[0], times[1], count = 0.0, 1.0, 2
    for piece in range(3):  # The edge's first end, its second end, and its line.
        sx = sy = unit = 1 / size
        if radius:
            at = edge[1][2 * piece + 1] if piece < 2 else (path[1] + path[3]) / 2
            north = math.radians(at)
            sx, unit = sx * math.cos(north), math.degrees(unit / radius)
            sy *= 1 - e2 * math.cos(north) ** 2
        x, x_end, y, y_end = a[0] * sx, b[0] * sx, a[1] * sy, b[1] * sy
        u, u_end, v, v_end = a[2] * sx, b[2] * sx, a[3] * sy, b[3] * sy
        allowed = product(reach[0] * unit, reach[1] * unit, reach[0] * unit, reach[1] * unit)
        for power in range(5):
            terms[power] = 0.0
        if piece == 2:
            p, q = product(x, x_end, v, v_end), product(y, y_end, u, u_end)
            cross = p[0] - q[0], p[1] - q[1], p[2] - q[2]
            add_product(terms, cross, cross, -1.0)
            x, x_end, y, y_end = u - x, u_end - x_end, v - y, v_end - y_end
        else:
            add_product(terms, allowed, one, -1.0)
            allowed = one
            if piece:
                x, x_end, y, y_end = u, u_end, v, v_end
        add_product(terms, product(x, x_end, x, x_end), allowed, 1.0)
        add_product(terms, product(y, y_end, y, y_end), allowed, 1.0)
        count = add_turning_times(terms, times, count)
    return count


@inlined
def most_change(edge: MovingEdge, move: Move) -> tuple[float, float]:
    """Bounds on how much the distance to an edge changes over a move, and on its rounding."""
    path, radius = move.path, move.globe[0]
    change = size = 0.0
    for axis in range(4):
        own, edges = path[2 + (axis & 1)] - path[axis & 1], edge[1][axis] - edge[0][axis]
        change += abs(own) + abs(edges) if radius else abs(own - edges)
        size += abs(edge[0][axis]) + abs(edge[1][axis]) + abs(path[axis])
    unit = math.radians(radius) / (1 - move.globe[1]) if radius else 1.0
    return change * unit, DISTANCE_ERROR * size * unit


@helper
def time_of_change(
    edge: MovingEdge,
    move: Move,
    reach: Reach,
    times: tuple[float, float],
    within: bool,
    error: float,
) -> float:
    """When, between two times, the mover stops being `within` reach, or starts.

    By bisection or, on a globe, where a distance is slow to find, by the Illinois variant of
    regula falsi (Dowell and Jarratt, 1971).
    """
    (low, high), path, globe, moved = times, move.path, move.globe, 0
    early = gap_at(edge, path, reach, globe, low) if globe[0] else np.nan
    late = gap_at(edge, path, reach, globe, high) if globe[0] else np.nan
    for _ in range(HALVINGS):
        middle = low + (high - low) * early / (early - late)
        middle = middle if low < middle < high else (low + high) / 2
        gap = gap_at(edge, path, reach, globe, middle)
        if globe[0] and abs(gap) <= error:
            return middle
        if (gap <= 0) == within:
            low, early, late, moved = middle, gap, late / 2 if moved < 0 else late, -1
        else:
            high, late, early, moved = middle, gap, early / 2 if moved > 0 else early, 1
        early = early if globe[0] else np.nan
    return high


@inlined
def cross_near(
    crossings: Crossings, count: int, edge: MovingEdge, move: Move, with_margin: bool
) -> tuple[int, int]:
    """Add the crossings of the mover's radius, or of its radius and margin together.

    Returns the new count, and 1 if the move starts within reach.
    """
    path, globe, reach = move.path, move.globe, move.radii
    if with_margin:
        reach = reach[0] + move.margins[0], reach[1] + move.margins[1]
    join, quit_ = (JOIN_MARGIN, QUIT_MARGIN) if with_margin else (TOUCH | JOIN, QUIT)
    first = gap_at(edge, path, reach, globe, 0.0)
    last = gap_at(edge, path, reach, globe, 1.0)
    at_start = first <= 0 if globe[0] else is_within(edge[0], path[0], path[1], reach[0])
    at_end = last <= 0 if globe[0] else is_within(edge[1], path[2], path[3], reach[1])
    change, error = most_change(edge, move)
    if at_start == at_end and abs(first + last) >= change + abs(reach[1] - reach[0]):
        return count, int(at_start)

    if not globe[0] and edge[0] == edge[1] and reach[0] == reach[1]:
        first, last = span_within(edge[0], path, reach[0])
        if at_start or at_end or (first <= last and first < 1 and last > 0):
            if not at_start:
                count = add_crossing(crossings, count, join, DURING, min(max(0.0, first), 1.0))
            if not at_end:
                count = add_crossing(crossings, count, quit_, DURING, min(max(0.0, last), 1.0))
        return count, int(at_start)

    times = stack_array(MOST_TIMES, np.float64)
    steps, within, low = 2 * list_times(edge, move, reach, times) - 2, at_start, 0.0
    for step in range(1, steps + 1):  # Each time, and halfway to the next.
        high = time = (times[step >> 1] + times[step + 1 >> 1]) / 2
        gap = gap_at(edge, path, reach, globe, time)
        if step < steps and not abs(gap) > error:  # Too close to call, so it would only flicker.
            continue
        if (gap < 0 if step < steps else at_end) != within:
            high = time_of_change(edge, move, reach, (low, high), within, error)
            count = add_crossing(crossings, count, quit_ if within else join, DURING, high)
            within = not within
        low = time
    return count, int(at_start)
