"""The length of rings, and the centroid of what they enclose. Both are rounded.

The centroid is the mean of those of a fan of triangles, weighted by their signed areas: Bashein
and Detmer, "Centroid of a polygon", in Graphics Gems IV (1994).
"""

import math

import numpy as np

from ringfence.kernels.exact.orientation import refined_cross
from ringfence.kernels.measure.rings import bounds_of, unit_exponent
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import kernel
from ringfence.native.types import FloatRows, Ints, OutFloats


@kernel
def fill_lengths(vertices: FloatRows, ring_starts: Ints, starts: Ints, lengths: OutFloats) -> None:
    """The length of all the edges of each run of rings."""
    for run in range(len(lengths)):
        total = 0.0
        for ring in range(starts[run], starts[run + 1]):
            for start in range(ring_starts[ring], ring_starts[ring + 1] - 1):
                x1, y1, x2, y2 = edge_at(vertices, start)
                total += math.hypot(x2 - x1, y2 - y1)
        lengths[run] = total


@kernel
def centroid_of(vertices: FloatRows, ring_starts: Ints, of_edges: bool) -> tuple[float, float]:
    """The centroid of the area within rings whose holes wind against their shells, or else that
    of their edges. NaN if there is no area, or no length.

    Each ring is a fan of triangles from its own first vertex, so that far parts do not cancel.
    """
    left, bottom, right, top = bounds_of(vertices, 0, len(vertices))
    if not len(vertices):
        return np.nan, np.nan
    sx = math.ldexp(1.0, unit_exponent(left, right))
    sy = math.ldexp(1.0, unit_exponent(bottom, top))
    if of_edges:
        sx = sy = min(sx, sy)
    total = x_moment = y_moment = 0.0
    left, bottom, corners = left * sx, bottom * sy, 2 if of_edges else 3
    for ring in range(len(ring_starts) - 1):
        first = ring_starts[ring]
        for start in range(first, ring_starts[ring + 1] - 1):
            x0, y0 = vertices[first, 0] * sx, vertices[first, 1] * sy
            x1, y1, x2, y2 = edge_at(vertices, start)
            x1, y1, x2, y2 = x1 * sx, y1 * sy, x2 * sx, y2 * sy
            if of_edges:
                weight, x0, y0 = math.hypot(x2 - x1, y2 - y1), left, bottom
            else:
                weight = refined_cross(x0, y0, x1, y1, x0, y0, x2, y2)[0]
            total += weight
            x_moment += weight * ((x0 - left) + (x1 - left) + (x2 - left))
            y_moment += weight * ((y0 - bottom) + (y1 - bottom) + (y2 - bottom))
    total *= corners
    return (left + x_moment / total) / sx, (bottom + y_moment / total) / sy
