"""Jarvis's gift wrapping, as a filter for the hull of a few points.

It guesses each next corner in float32, eight points an instruction, and then proves the edge:
every other point must be left of it by more than the error bound. On a tie, or near one, it gives
up. Unlike the chain it has no branch that depends on a point.
"""

import numpy as np

from ringfence.kernels.box_tree import Box
from ringfence.kernels.compiler import Floats, OutFloat32Rows, OutFloat32s, OutInts, helper, inlined
from ringfence.kernels.intrinsics import float32_bits, unsigned
from ringfence.kernels.sieve import LONGEST, SHORTEST

# Points are padded to a multiple of this, so that no loop has a scalar tail.
LANES = 32
# Each corner costs a pass over the points, so past this many the chain is quicker.
MAX_CORNERS = 40
# Coordinates are in [0, 1]. A difference errs by under 3 * 2**-24 and a cross product by under
# 16 * 2**-24. This is twice that.
MARGIN = np.float32(2.0**-19)
TINY = np.float32(1e-30)


@inlined
def next_corner(
    u: OutFloat32s, v: OutFloat32s, keys: OutFloat32s, corner: int, du: np.float32, dv: np.float32
) -> int:
    """The point that is the least turn left from the heading (du, dv) at a corner."""
    from_u, from_v, best = u[unsigned(corner)], v[unsigned(corner)], np.int32(0)
    for i in range(len(u)):
        ahead = du * (u[i] - from_u) + dv * (v[i] - from_v)
        size = abs(ahead) + abs(du * (v[i] - from_v) - dv * (u[i] - from_u))
        # From 2 straight ahead down to 0 behind, and 0 for the corner itself.
        keys[i] = (ahead + size) / (size + TINY)
        best = max(best, float32_bits(keys[i]))
    found = np.int32(0)
    for i in range(len(u)):
        found = max(found, np.int32(i) if float32_bits(keys[i]) == best else np.int32(0))
    return int(found)


@inlined
def is_proven_edge(u: OutFloat32s, v: OutFloat32s, start: int, end: int) -> bool:
    """Whether every point but the edge's own two is surely left of it."""
    from_u, from_v = u[unsigned(start)], v[unsigned(start)]
    du, dv = u[unsigned(end)] - from_u, v[unsigned(end)] - from_v
    unsure = np.int32(0)
    for i in range(len(u)):
        unsure = np.int32(unsure + (du * (v[i] - from_v) - dv * (u[i] - from_u) <= MARGIN))
    return bool(unsure == 2)


@helper
def wrap(
    x: Floats, y: Floats, box: Box, lowest: int, scratch: OutFloat32Rows, corners: OutInts
) -> int:
    """Write the corners counter-clockwise from point `lowest`; return how many, or 0 to give up."""
    width, height = box[2] - box[0], box[3] - box[1]
    if not (SHORTEST < width < LONGEST and SHORTEST < height < LONGEST):
        return 0
    padded = (len(x) + LANES - 1) & -LANES
    u, v, keys = scratch[0, :padded], scratch[1, :padded], scratch[2, :padded]
    x_scale, y_scale = 1 / width, 1 / height
    # The padding is the centre of three points, which is inside unless they are nearly in line.
    last, middle = unsigned(len(x) - 1), unsigned(len(x) // 2)
    pad_u = ((x[0] - box[0]) + (x[middle] - box[0]) + (x[last] - box[0])) * x_scale / 3
    pad_v = ((y[0] - box[1]) + (y[middle] - box[1]) + (y[last] - box[1])) * y_scale / 3
    for i in range(LANES):
        u[unsigned(padded - LANES + i)], v[unsigned(padded - LANES + i)] = pad_u, pad_v
    for i in range(len(x)):
        u[i], v[i] = (x[i] - box[0]) * x_scale, (y[i] - box[1]) * y_scale

    corner, du, dv = lowest, np.float32(1), np.float32(0)
    for count in range(MAX_CORNERS):
        following = next_corner(u, v, keys, corner, du, dv)
        if following >= len(x) or not is_proven_edge(u, v, corner, following):
            return 0
        corners[count] = corner
        if following == lowest:
            return count + 1
        du, dv = (
            u[unsigned(following)] - u[unsigned(corner)],
            v[unsigned(following)] - v[unsigned(corner)],
        )
        corner = following
    return 0
