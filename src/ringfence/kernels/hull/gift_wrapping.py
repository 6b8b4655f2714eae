"""Gift wrapping (Jarvis, 1973) of up to 32 points, one in each vector lane: the exact hull or none.

In float32, every point at once guesses the corner that would follow it. Each edge from the leftmost
point on is then proved: every other point must be left of it by more than the error bound. So it
gives up on repeated or nearly collinear points along an edge, and on points that are not finite.
Unlike a sort and a scan, it has no branch that depends on a point.
"""

import numpy as np

from ringfence.kernels.locate.convex_sign_test import LONGEST, SHORTEST
from ringfence.kernels.primitives import union
from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import count_bits, lowest_bit, stack_array, unsigned
from ringfence.native.simd import LANES, at_most, broadcast, load_lanes, store_lanes, where_above
from ringfence.native.types import Column, OutFloat32s, OutInts

# Coordinates are in [0, 1]. A difference errs by under 3 * 2**-24 and a cross product by under
# 16 * 2**-24. This is twice that.
MARGIN = 2.0**-19


@inlined
def guess_following(
    u: OutFloat32s, v: OutFloat32s, size: int, mean: tuple[float, float], following: OutFloat32s
) -> None:
    """For each point, the one that it sees farthest to the right of the mean."""
    all_u, all_v, best = load_lanes(u, 0), load_lanes(v, 0), broadcast(0.0)
    best_u, best_v = broadcast(mean[0]) - all_u, broadcast(mean[1]) - all_v
    for other in range(size):
        to_u, to_v = broadcast(u[other]) - all_u, broadcast(v[other]) - all_v
        right, left = best_v * to_u, best_u * to_v
        best = where_above(right, left, broadcast(other), best)
        best_u, best_v = (
            where_above(right, left, to_u, best_u),
            where_above(right, left, to_v, best_v),
        )
    store_lanes(following, 0, best)


@inlined
def wrap_points(x: Column, y: Column, rows: OutInts, corners: OutInts) -> int:
    """Write the corners' rows counter-clockwise from a leftmost. Returns how many, or 0."""
    box, sum_x, sum_y = (np.inf, np.inf, -np.inf, -np.inf), 0.0, 0.0
    for row in rows:
        point = x[unsigned(row)], y[unsigned(row)]
        box, sum_x, sum_y = union(box, point + point), sum_x + point[0], sum_y + point[1]
    size, width, height = len(rows), box[2] - box[0], box[3] - box[1]
    is_finite = sum_x * 0 * sum_y == 0
    if not (size > 2 and is_finite and SHORTEST < width < LONGEST and SHORTEST < height < LONGEST):
        return 0
    u, v = stack_array(LANES, np.float32), stack_array(LANES, np.float32)
    store_lanes(u, 0, broadcast(1.0))
    store_lanes(v, 0, broadcast(1.0))
    for at in range(size):
        row = unsigned(rows[at])
        u[at], v[at] = (x[row] - box[0]) * (1 / width), (y[row] - box[1]) * (1 / height)
    following = stack_array(LANES, np.float32)
    mean = (sum_x / size - box[0]) / width, (sum_y / size - box[1]) / height
    guess_following(u, v, size, mean, following)

    all_u, all_v = load_lanes(u, 0), load_lanes(v, 0)
    corner = first = lowest_bit(at_most(all_u, broadcast(0.0)))
    for count in range(size):
        corners[count] = rows[unsigned(corner)]
        a, corner = unsigned(corner), int(following[unsigned(corner)])
        du, dv = u[unsigned(corner)] - u[a], v[unsigned(corner)] - v[a]
        left = broadcast(du) * (all_v - broadcast(v[a])) - broadcast(dv) * (all_u - broadcast(u[a]))
        # Only the edge's own ends may be on its line.
        if count_bits(at_most(left, broadcast(MARGIN)) & (1 << size) - 1) != 2:
            break
        if corner == first:
            return count + 1
    return 0
