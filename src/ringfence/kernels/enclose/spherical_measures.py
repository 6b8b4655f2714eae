"""The area and perimeter, on an ellipsoid, of convex polygons whose edges are great circles.

With z the sine of the latitude, the ellipsoid stretches the unit sphere's area by
`(1 - e2) / (1 - e2 * z**2)**2`. Its mean times the spherical excess is most of the area. What is
left is a divergence, and so an integral along the edges.

One corner has no length, and two have no area: their perimeter is there and back.
"""

import math

from ringfence.kernels.enclose.unit_vectors import RADIAN, sine_cosine, vector_at
from ringfence.kernels.exact.triple_product import Vector, cross, dot, unit
from ringfence.native.compiler import helper, kernel
from ringfence.native.types import FloatRows, Floats, Ints, OutFloats

# Three-point Gauss-Legendre quadrature on 0..1 errs by under 1e-14 on arcs of this many radians.
NODES = (0.5 - math.sqrt(0.15), 0.5, 0.5 + math.sqrt(0.15))
WEIGHTS = (5 / 18, 8 / 18, 5 / 18)
LONGEST_ARC = 0.05


@helper
def spherical_excess(corners: FloatRows, start: int, stop: int) -> float:
    """A fan of triangles, each by the formula of Van Oosterom and Strackee (1983)."""
    a, excess = vector_at(corners, start), 0.0
    for corner in range(start + 1, stop - 1):
        b, c = vector_at(corners, corner), vector_at(corners, corner + 1)
        excess += 2 * math.atan2(abs(dot(cross(a, b), c)), 1 + dot(a, b) + dot(b, c) + dot(c, a))
    return excess


@helper
def along_arc(a: Vector, b: Vector, e2: float, series: Floats) -> tuple[float, float]:
    """The arc's term of the area, and its length."""
    normal = cross(a, b)
    arc = math.atan2(math.sqrt(dot(normal, normal)), dot(a, b))
    normal = unit(normal)
    climb = normal[0] * a[1] - normal[1] * a[0]
    pieces = int(arc / LONGEST_ARC) + 1
    step, flux, length = arc / pieces, 0.0, 0.0
    for piece in range(pieces):
        for node in range(3):
            sine, cosine = sine_cosine((piece + NODES[node]) * step * RADIAN)
            z, field = a[2] * cosine + climb * sine, 0.0
            for power in range(len(series) - 1, 0, -1):
                field = field * (z * z) + series[power]
            flux += WEIGHTS[node] * z * field
            swell = 1 / (1 - e2 * z * z)
            ratio = (1 - e2) * swell  # Of the two radii of curvature.
            across = (1 + ratio) * e2 * normal[2] * normal[2] * swell
            length += WEIGHTS[node] * math.sqrt(swell * (ratio * ratio + across))
    return flux * normal[2] * step, length * step


@kernel
def measure_polygons(
    corners: FloatRows,
    starts: Ints,
    e2: float,
    series: Floats,
    areas: OutFloats,
    lengths: OutFloats,
) -> None:
    """Measure each run of corners, on an ellipsoid whose equator has radius 1.

    The stretch, integrated from the equator, is a series in odd powers of z. `series[k]` is the
    sum of its coefficients from the kth on.
    """
    for polygon in range(len(areas)):
        start, stop = starts[polygon], starts[polygon + 1]
        area = length = 0.0
        for corner in range(start, stop if stop - start > 1 else start):
            following = vector_at(corners, corner + 1 if corner + 1 < stop else start)
            flux, arc = along_arc(vector_at(corners, corner), following, e2, series)
            area, length = area + flux, length + arc
        if stop - start > 2:
            area += series[0] * spherical_excess(corners, start, stop)
        areas[polygon], lengths[polygon] = max(area, 0.0) if stop - start > 2 else 0.0, length
