"""Closed rings: their bounds and convexity, and affine transforms of their vertices."""

import math

import numpy as np

from ringfence.kernels.exact.orientation import orientation, refined_cross
from ringfence.kernels.primitives import edge_at, store_box
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, memory_from, unsigned
from ringfence.native.types import Column, FloatRows, Ints, OutFloatRows, OutFloats, OutInts

Pair = tuple[float, float]


@helper
def bounds_of(vertices: FloatRows, start: int, stop: int) -> tuple[float, float, float, float]:
    """Left, bottom, right and top. With no vertices they are infinite and inside out."""
    left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
    for i in range(start, stop):
        x, y = vertices[unsigned(i), 0], vertices[unsigned(i), 1]
        left, right = lesser(x, left), greater(x, right)
        bottom, top = lesser(y, bottom), greater(y, top)
    return left, bottom, right, top


@kernel
def fill_bounds(vertices: FloatRows, starts: Ints, out: OutFloatRows) -> None:
    """The bounds of each run of vertices."""
    for run in range(len(out)):
        store_box(out, run, bounds_of(vertices, starts[run], starts[run + 1]))


@kernel
def copy_runs(
    vertices: FloatRows, firsts: Ints, sizes: Ints, places: Ints, out: OutFloatRows
) -> None:
    """Copy runs of vertices, from each of `firsts` on, to their places in `out`."""
    for run in range(len(firsts)):
        first, place = firsts[run], places[run]
        for step in range(sizes[run]):
            source, target = unsigned(first + step), unsigned(place + step)
            out[target, 0], out[target, 1] = vertices[source, 0], vertices[source, 1]


@inlined
def are_within(values: Column, limit: float) -> bool:
    count = 0
    for i in range(len(values)):
        count += abs(values[i]) <= limit
    return count == len(values)


@kernel
def all_within(values: Column, limit: float) -> bool:
    """Whether every value is at most `limit` from zero. NaN is not."""
    if values.strides[0] == 8:  # This copy of the loop is vectorised.
        return are_within(memory_from(values, 0, len(values)), limit)
    return are_within(values, limit)


@kernel
def close_rings(
    x: Column, y: Column, rows: Ints, starts: Ints, out: OutFloatRows, out_starts: OutInts
) -> None:
    """Gather the points of open rings, none of them empty, each with its first again at its end.

    -0 becomes 0, so that it does not show which of two equal points was taken.
    """
    out_starts[0] = 0
    for ring in range(len(starts) - 1):
        start, stop = starts[ring], starts[ring + 1]
        for at in range(start, stop + 1):
            row = rows[at if at < stop else start]
            out[at + ring, 0], out[at + ring, 1] = x[row] + 0.0, y[row] + 0.0
        out_starts[ring + 1] = stop + ring + 1


@kernel
def convex_winding(ring: FloatRows) -> int:
    """`winding_if_convex`, for Python to call."""
    return winding_if_convex(ring)


@helper
def winding_if_convex(ring: FloatRows) -> int:
    """+1 for a convex counter-clockwise ring, -1 for a convex clockwise one, else 0.

    Repeated vertices and straight angles are allowed. A ring with no area is not convex.
    Schorn and Fisher, "Testing the convexity of a polygon", in Graphics Gems IV (1994).
    """
    edges = len(ring) - 1
    previous = edges - 1
    while previous > 0 and is_repeat(ring, previous):
        previous -= 1
    winding = reversals = 0
    for start in range(edges):
        if is_repeat(ring, start):
            continue
        x0, y0 = ring[previous, 0], ring[previous, 1]
        x1, y1, x2, y2 = edge_at(ring, start)
        turn = orientation(x0, y0, x1, y1, x2, y2)
        reverses = precedes(x0, y0, x1, y1) != precedes(x1, y1, x2, y2)
        if turn * winding < 0 or (turn == 0 and reverses):
            return 0
        winding = turn if turn else winding
        reversals += reverses
        previous = start
    # A star turns one way too, but goes round more than once.
    return winding if reversals == 2 else 0


@helper
def is_repeat(ring: FloatRows, start: int) -> bool:
    x1, y1, x2, y2 = edge_at(ring, start)
    return x1 == x2 and y1 == y2


@helper
def precedes(x1: float, y1: float, x2: float, y2: float) -> bool:
    return x1 < x2 or (x1 == x2 and y1 < y2)


@helper
def unit_exponent(low: float, high: float) -> int:
    """The power of two that brings a range to about 1, as far as a float can scale it."""
    return min(-math.frexp(max(abs(low), abs(high)))[1], 1000)


@helper
def convex_area(corners: FloatRows, start: int, stop: int) -> float:
    """A fan of triangles in twice the precision, so that a sliver far from the origin keeps its
    digits. Scaling first keeps the products in range."""
    if stop - start < 3:
        return 0.0
    left, bottom, right, top = bounds_of(corners, start, stop)
    x_exponent, y_exponent = unit_exponent(left, right), unit_exponent(bottom, top)
    sx, sy = math.ldexp(1.0, x_exponent), math.ldexp(1.0, y_exponent)
    x0, y0 = corners[start, 0] * sx, corners[start, 1] * sy
    doubled = 0.0
    for i in range(start + 1, stop - 1):
        x1, y1, x2, y2 = edge_at(corners, i)
        doubled += abs(refined_cross(x0, y0, x1 * sx, y1 * sy, x0, y0, x2 * sx, y2 * sy)[0])
    return math.ldexp(doubled, -1 - x_exponent - y_exponent)


@kernel
def measure_hulls(corners: FloatRows, starts: Ints, areas: OutFloats, lengths: OutFloats) -> None:
    """The area and perimeter of each run of convex corners."""
    for hull in range(len(areas)):
        start, stop = starts[hull], starts[hull + 1]
        areas[hull] = convex_area(corners, start, stop)
        length, previous = 0.0, stop - 1
        for i in range(start, stop):
            dx, dy = corners[i, 0] - corners[previous, 0], corners[i, 1] - corners[previous, 1]
            length += math.hypot(dx, dy)
            previous = i
        lengths[hull] = length


@brief_kernel
def transform(
    vertices: FloatRows, origin: Pair, scale: Pair, turn: Pair, shift: Pair, out: OutFloatRows
) -> bool:
    """Scale and `turn` (cosine, sine) about `origin`, then shift. Says whether all stay finite."""
    finite = True
    for i in range(len(out)):
        x, y = (vertices[i, 0] - origin[0]) * scale[0], (vertices[i, 1] - origin[1]) * scale[1]
        out[i, 0] = x * turn[0] - y * turn[1] + origin[0] + shift[0]
        out[i, 1] = x * turn[1] + y * turn[0] + origin[1] + shift[1]
        finite &= math.isfinite(out[i, 0]) and math.isfinite(out[i, 1])
    return finite
