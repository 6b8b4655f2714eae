"""Longitude and latitude as directions in space, and back.

A place's vector is the normal of the ellipsoid there, also called its n-vector. x points to 0, 0
and z to the north pole. ±180° give one vector, and so do all the longitudes of a pole.
"""

import math

import numpy as np

from ringfence.kernels.exact.triple_product import Vector
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import fma, unsigned
from ringfence.native.types import FloatRows, Floats, OutFloatRows, OutFloats

RADIAN = 180 / math.pi
# Taylor's series, highest power first. The next terms are under 1e-17 at 45 degrees.
SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1))
COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))
# A smaller angle is taken as 0, so that no product of components underflows.
LEAST_ANGLE = 1e-30


@inlined
def sine_cosine(degrees: float) -> tuple[float, float]:
    """Unlike the C library's, these are exact at right angles, run in vectors, and are the same
    on every machine of a cluster."""
    quarters = np.rint(degrees * (1 / 90))
    angle = (degrees - 90 * quarters) * (1 / RADIAN)
    angle = 0.0 if abs(angle) < LEAST_ANGLE else angle
    square, odd, even = angle * angle, 0.0, 0.0
    for k in range(len(SINE)):
        odd, even = fma(odd, square, SINE[k]), fma(even, square, COSINE[k])
    sine, cosine = fma(odd * square, angle, angle), fma(even, square, 1.0)
    quadrant = quarters - 4 * np.floor(quarters * 0.25)
    swapped = (quadrant == 1) | (quadrant == 3)
    sine, cosine = cosine if swapped else sine, -sine if swapped else cosine
    sign = -1.0 if quadrant >= 2 else 1.0
    return sign * sine + 0.0, sign * cosine + 0.0


@inlined
def vector_of(longitude: float, latitude: float) -> Vector:
    (east, ahead), (up, out) = sine_cosine(longitude), sine_cosine(latitude)
    return out * ahead + 0.0, out * east + 0.0, up


@inlined
def longitude_of(point: Vector) -> float:
    return math.atan2(point[1], point[0]) * RADIAN


@inlined
def from_axis(point: Vector) -> float:
    """The cosine of the latitude."""
    return math.sqrt(point[0] * point[0] + point[1] * point[1])


@inlined
def vector_at(vectors: FloatRows, at: int) -> Vector:
    """Vectors are stored as three rows: x, y and z."""
    at = unsigned(at)
    return vectors[0, at], vectors[1, at], vectors[2, at]


@inlined
def store_vector(vectors: OutFloatRows, at: int, point: Vector) -> None:
    at = unsigned(at)
    vectors[0, at], vectors[1, at], vectors[2, at] = point


@kernel
def fill_vectors(
    longitudes: Floats, latitudes: Floats, x: OutFloats, y: OutFloats, z: OutFloats
) -> None:
    for i in range(len(x)):
        x[i], y[i], z[i] = vector_of(longitudes[i], latitudes[i])
