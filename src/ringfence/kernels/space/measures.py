"""The volume, area and centroid of convex hulls.

A hull is cut into tetrahedra that meet at its first corner. None is negative, and each is good to
eleven digits however thin it is, so their sum is too.
"""

import math

import numpy as np

from ringfence.kernels.exact.orientation import refined_cross
from ringfence.kernels.exact.orientation_3d import ACCURATE, height, normal_of, point_at, step
from ringfence.kernels.exact.triple_product import Vector, dot, moved
from ringfence.kernels.space.hulls import MODERATE, rescale
from ringfence.kernels.space.quickhull import word
from ringfence.native.compiler import helper, kernel
from ringfence.native.types import Ints, OutFloatRows, OutFloats, OutInt32s

# Volume, area, and the centroid's x, y and z.
MEASURES = 5
Exponents = tuple[int, int, int]


@helper
def face_at(corners: OutFloats, faces: OutInt32s, at: int) -> tuple[Vector, Vector, Vector]:
    a, b, c = word(faces, at), word(faces, at + 1), word(faces, at + 2)
    return point_at(corners, a), point_at(corners, b), point_at(corners, c)


@helper
def triangle_area(a: Vector, b: Vector, c: Vector, exponents: Exponents) -> float:
    """The area that a triangle had before `rescale`."""
    normal, error = normal_of(a, b, c, (1.0, 1.0, 1.0))
    length = math.sqrt(dot(normal, normal))
    if exponents == (0, 0, 0) and ACCURATE * error + 1 / MODERATE < length < np.inf:
        return length / 2
    area = 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        shadow = refined_cross(a[j], a[k], b[j], b[k], a[j], a[k], c[j], c[k])[0]
        area = math.hypot(area, math.ldexp(shadow, exponents[j] + exponents[k] - 1))
    return area if area == area else np.inf


@helper
def measure_hull(corners: OutFloats, faces: OutInt32s) -> tuple[float, float, Vector]:
    """With no volume the centroid is that of the area, and with no area that of the corners."""
    exponents = rescale(corners, 0)[0], rescale(corners, 1)[0], rescale(corners, 2)[0]
    origin = point_at(corners, 0)
    volume = area = flat_weight = 0.0
    moment = flat_moment = (0.0, 0.0, 0.0)
    for at in range(0, len(faces), 3):
        a, b, c = face_at(corners, faces, at)
        middle = moved(moved(step(origin, a), 1.0, step(origin, b)), 1.0, step(origin, c))
        part = triangle_area(a, b, c, exponents)
        area += part
        if faces[at]:
            part = -height(a, b, c, origin)
            volume, moment = volume + part, moved(moment, part / 4, middle)
        elif not volume:  # Every face of a flat hull has the first corner.
            part = triangle_area(a, b, c, (0, 0, 0))
            flat_weight, flat_moment = flat_weight + part, moved(flat_moment, part / 3, middle)
    weight, moment = (volume, moment) if volume else (flat_weight, flat_moment)
    if not weight:
        weight, moment = 2.0, step(origin, point_at(corners, len(corners) // 3 - 1))
    x, y, z = moved(origin, 1.0, (moment[0] / weight, moment[1] / weight, moment[2] / weight))
    centroid = math.ldexp(x, exponents[0]), math.ldexp(y, exponents[1]), math.ldexp(z, exponents[2])
    return math.ldexp(volume / 6, exponents[0] + exponents[1] + exponents[2]), area, centroid


@kernel
def measure_hulls(corners: OutFloats, starts: Ints, faces: OutInt32s, out: OutFloatRows) -> None:
    """Write the `MEASURES` of each run of corners, which are overwritten. No run is empty."""
    at = 0
    for hull in range(len(out)):
        run = corners[3 * starts[hull] : 3 * starts[hull + 1]]
        stop = at + 3 * max(2 * len(run) // 3 - 4, 0)
        out[hull, 0], out[hull, 1], centroid = measure_hull(run, faces[at:stop])
        out[hull, 2], out[hull, 3], out[hull, 4] = centroid
        at = stop
