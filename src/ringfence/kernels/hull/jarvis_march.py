"""Gift wrapping (Jarvis, 1973), as a fast path for the hull of a few points.

It gives the exact hull or none. It guesses each next corner in float32 vector lanes, and then
proves the edge: every other point must be left of it by more than the error bound. It gives up on
repeated or nearly collinear points along an edge, and the caller then uses the monotone chain.
Unlike the chain, it has no branch that depends on a point.
"""

import numpy as np

from ringfence.kernels.locate.convex_sign_test import LONGEST, SHORTEST
from ringfence.kernels.primitives import Box
from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import count_bits, greater, lowest_bit, unsigned
from ringfence.native.simd import (
    LANES,
    at_most,
    broadcast,
    largest,
    load_lanes,
    narrow,
    store_lanes,
)
from ringfence.native.types import OutFloat32s, OutFloats, OutInts

# Each corner costs a pass over the points, so past this many the chain is quicker.
MAX_CORNERS = 40
# Coordinates are in [0, 1]. A difference errs by under 3 * 2**-24 and a cross product by under
# 16 * 2**-24. This is twice that.
MARGIN = 2.0**-19


@inlined
def look_ahead(
    u: OutFloat32s, v: OutFloat32s, size: int, corner: int, du: np.float32, dv: np.float32
) -> tuple[int, int]:
    """From a corner with the heading (du, dv): the point that is the least turn to the left, and
    how many points are not surely left of the heading."""
    from_u, from_v = broadcast(u[unsigned(corner)]), broadcast(v[unsigned(corner)])
    best, following, unsure = np.float32(-1), 0, 0
    for start in range(0, size, LANES):
        to_u, to_v = load_lanes(u, start) - from_u, load_lanes(v, start) - from_v
        ahead = broadcast(du) * to_u + broadcast(dv) * to_v
        left = broadcast(du) * to_v - broadcast(dv) * to_u
        unsure += count_bits(at_most(left, broadcast(MARGIN)))
        # From 1 straight ahead to -1 behind. The corner itself gives NaN, as the padding does.
        keys = greater(ahead / (abs(ahead) + abs(left)), broadcast(-2.0))
        top = largest(keys)
        found = start + lowest_bit(at_most(broadcast(top), keys))
        following, best = found if top > best else following, greater(top, best)
    return following, unsure


@inlined
def jarvis_march(
    x: OutFloats,
    y: OutFloats,
    size: int,
    box: Box,
    lowest: int,
    scratch: tuple[OutFloat32s, OutFloat32s],
    corners: OutInts,
) -> int:
    """Write the corners counter-clockwise from point `lowest`; return how many, or 0 to give up.

    `x`, `y` and both of `scratch` must have room for `LANES` more points.
    """
    width, height = box[2] - box[0], box[3] - box[1]
    if not (SHORTEST < width < LONGEST and SHORTEST < height < LONGEST):
        return 0
    u, v = scratch
    for start in range(0, size, LANES):
        store_lanes(u, start, narrow(x, start, (box[0],), (1 / width,)))
        store_lanes(v, start, narrow(y, start, (box[1],), (1 / height,)))
    store_lanes(u, size, broadcast(np.nan))

    corner, du, dv = lowest, np.float32(1), np.float32(0)
    for count in range(MAX_CORNERS):
        following, unsure = look_ahead(u, v, size, corner, du, dv)
        if count and unsure != 2:  # Only the last edge's own ends may be on its line.
            return 0
        if count and corner == lowest:
            # Of two lowest corners, the hull must start at the left one.
            return count if y[unsigned(corners[unsigned(count - 1)])] != box[1] else 0
        if following == corner:
            return 0
        corners[count], here, there = corner, unsigned(corner), unsigned(following)
        corner, du, dv = following, u[there] - u[here], v[there] - v[here]
    return 0
