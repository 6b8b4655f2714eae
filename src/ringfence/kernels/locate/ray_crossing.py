"""Ray casting: a point is inside if a ray from it to the right crosses an odd number of edges."""

import math

from ringfence.kernels.exact.orientation import exact_cross_sign, filtered_determinant
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser
from ringfence.native.types import Column, FloatRows, Ints, OutInt8s

INSIDE, BOUNDARY, OUTSIDE = 1, 0, -1

# What one edge is to a ray: these, or 1 if it crosses. A sum keeps the parity in bit 0, and no
# count of crossings reaches `TOUCHES`.
MISSES, TOUCHES = 0, 1 << 32

# What to write for outside, boundary and inside, so that one kernel serves three questions.
Answers = tuple[int, int, int]


@inlined
def straddles(start_y: float, end_y: float, y: float) -> bool:
    """Whether an edge crosses the level `y`: with its lower end on it, but not its upper end.

    So a ray through a vertex meets a passing chain once, and a peak or a valley twice or never.
    """
    return (start_y > y) != (end_y > y)


@helper
def meet_ray_exactly(x1: float, y1: float, x2: float, y2: float, x: float, y: float) -> int:
    """`meet_ray` for a point that is on the edge's line, or too near it for floats to tell."""
    if (y < y1 and y < y2) or (y > y1 and y > y2) or (x > x1 and x > x2):
        return MISSES
    if x < x1 and x < x2:
        return int(straddles(y1, y2, y))
    side = exact_cross_sign(x1, y1, x2, y2, x1, y1, x, y)
    if side == 0:
        return TOUCHES
    return int(straddles(y1, y2, y) and (side > 0) == (y2 > y1))


@inlined
def meet_ray(x1: float, y1: float, x2: float, y2: float, x: float, y: float) -> int:
    """Whether an edge misses the ray from (x, y), crosses it, or touches the point itself."""
    side, certain = filtered_determinant(x1, y1, x2, y2, x, y)
    if certain:
        return int(straddles(y1, y2, y) & ((side > 0) == (y2 > y1)))
    return meet_ray_exactly(x1, y1, x2, y2, x, y)


@inlined
def location_from(meetings: int) -> int:
    """The location of a point, from the sum of what a part's edges are to its ray."""
    return BOUNDARY if meetings >= TOUCHES else 2 * (meetings & 1) - 1


@inlined
def meet_edges(vertices: FloatRows, start: int, stop: int, x: float, y: float) -> int:
    """The sum of what the edges that start at these vertices are to a point's ray."""
    meetings = 0
    for edge in range(start, stop):
        x1, y1, x2, y2 = edge_at(vertices, edge)
        if (lesser(y1, y2) <= y) & (y <= greater(y1, y2)):
            meetings += meet_ray(x1, y1, x2, y2, x, y)
    return meetings


@helper
def cast_ray(vertices: FloatRows, ring_starts: Ints, part_starts: Ints, x: float, y: float) -> int:
    """Locate a point by trying every edge. Inside any part beats the boundary of another."""
    location = OUTSIDE
    if not (math.isfinite(x) and math.isfinite(y)):
        return location
    for part in range(len(part_starts) - 1):
        meetings = 0
        for ring in range(part_starts[part], part_starts[part + 1]):
            meetings += meet_edges(vertices, ring_starts[ring], ring_starts[ring + 1] - 1, x, y)
        location = max(location, location_from(meetings))
    return location


@brief_kernel
def cast_one(vertices: FloatRows, ring_starts: Ints, part_starts: Ints, x: float, y: float) -> int:
    """`cast_ray`, for Python to call."""
    return cast_ray(vertices, ring_starts, part_starts, x, y)


@brief_kernel
def cast_one_in_ring(ring: FloatRows, x: float, y: float) -> int:
    """`cast_one` for a polygon of one ring. Each array passed costs as much as several edges."""
    if not (math.isfinite(x) and math.isfinite(y)):
        return OUTSIDE
    return location_from(meet_edges(ring, 0, len(ring) - 1, x, y))


@kernel
def cast_many(
    vertices: FloatRows,
    ring_starts: Ints,
    part_starts: Ints,
    answers: Answers,
    x: Column,
    y: Column,
    out: OutInt8s,
) -> None:
    """Write the answer for each point's `cast_ray`."""
    for i in range(len(out)):
        out[i] = answers[cast_ray(vertices, ring_starts, part_starts, x[i], y[i]) + 1]
