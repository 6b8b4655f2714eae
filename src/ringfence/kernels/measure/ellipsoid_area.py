"""The area within rings on an ellipsoid, whose edges are straight in longitude and latitude.

By Green's theorem it is the sum of the strips between the edges and the equator. Each is integrated
by three-point Gauss-Legendre quadrature. A ring must be closed, and may run along a pole.

The strip is from Snyder, Map Projections: A Working Manual, USGS Professional Paper 1395 (1987),
equation 3-12, expanded in powers of the eccentricity.
"""

import math

from ringfence.kernels.exact.orientation import two_difference
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import inlined, kernel
from ringfence.native.types import FloatRows, Floats, Ints, OutFloats

#: Degrees. Over a longer step the quadrature would lose digits.
LONGEST_STEP = 5.0
#: How far the outer two nodes are from the middle of a step of 1.
NODE = math.sqrt(0.15)


@inlined
def strip_below(latitude: float, series: Floats) -> float:
    sine, total = math.sin(math.radians(latitude)), 0.0
    for coefficient in series:
        total = total * (sine * sine) + coefficient
    return total * sine


@inlined
def mean_strip(south: float, north: float, series: Floats) -> float:
    """The mean of `strip_below` between two latitudes."""
    if south == north:
        return strip_below(south, series)
    steps = math.ceil((north - south) / LONGEST_STEP)
    step, total = (north - south) / steps, 0.0
    for number in range(steps):
        middle, reach = south + (number + 0.5) * step, NODE * step
        outer = strip_below(middle - reach, series) + strip_below(middle + reach, series)
        total += 5 * outer + 8 * strip_below(middle, series)
    return total / (18 * steps)


@kernel
def fill_ring_areas(vertices: FloatRows, starts: Ints, series: Floats, areas: OutFloats) -> None:
    """Each ring's area, which is negative if it runs clockwise.

    The area between the equator and a parallel, for one degree of longitude, is a polynomial in
    the sine of the latitude. `series` has the coefficients of its odd powers, the highest first.
    """
    for ring in range(len(areas)):
        total = lost = 0.0  # With what rounding loses, it hardly matters where a ring starts.
        for start in range(starts[ring], starts[ring + 1] - 1):
            x1, y1, x2, y2 = edge_at(vertices, start)
            if x1 != x2:
                strip = (x2 - x1) * mean_strip(min(y1, y2), max(y1, y2), series)
                total, error = two_difference(total, strip)
                lost += error
        areas[ring] = total + lost
