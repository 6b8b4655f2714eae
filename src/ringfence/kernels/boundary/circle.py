"""Points, segments and disks against a true circle, exactly.

Floats decide where their error bound allows, and otherwise squared distances are compared in long
integers: the filter of Fortune and Van Wyk, "Efficient exact arithmetic for computational
geometry" (1993). A radius of 0 is one point, and what is not finite is outside.
"""

import math

from ringfence.kernels.distance.nearest_edge import compare_distances, length_of
from ringfence.kernels.distance.within_distance import compare_to_margin
from ringfence.kernels.exact.orientation import ROUNDOFF, UNDERFLOW
from ringfence.kernels.locate.ray_crossing import INSIDE, OUTSIDE, Answers
from ringfence.native.compiler import brief_kernel, inlined, kernel
from ringfence.native.types import Column, OutInt8s

# The centre's x and y, and the radius.
Disk = tuple[float, float, float]


@inlined
def location_in_disk(disk: Disk, x: float, y: float) -> int:
    distance, radius = length_of(x - disk[0], y - disk[1]), disk[2]
    if abs(distance - radius) > 8 * ROUNDOFF * distance + UNDERFLOW:
        return INSIDE if distance < radius else OUTSIDE
    if not math.isfinite(x / 4 + y / 4 + disk[0] / 4 + disk[1] / 4):
        return OUTSIDE
    return (
        -compare_to_margin((x, y, x, y), disk[0], disk[1], radius) if radius < math.inf else INSIDE
    )


@brief_kernel
def locate_one_in_disk(disk: Disk, x: float, y: float) -> int:
    """`location_in_disk`, for Python to call."""
    return location_in_disk(disk, x, y)


@kernel
def locate_many_in_disk(disk: Disk, answers: Answers, x: Column, y: Column, out: OutInt8s) -> None:
    """Write the answer for each point's location."""
    for i in range(len(out)):
        out[i] = answers[location_in_disk(disk, x[i], y[i]) + 1]


@kernel
def touch_disk(disk: Disk, x1: Column, y1: Column, x2: Column, y2: Column, out: OutInt8s) -> None:
    """Write whether each segment has a point in the disk. One that is not finite has none."""
    for i in range(len(out)):
        is_finite = math.isfinite(x1[i] / 4 + y1[i] / 4 + x2[i] / 4 + y2[i] / 4)
        segment = (x1[i], y1[i], x2[i], y2[i])
        out[i] = is_finite and compare_to_margin(segment, disk[0], disk[1], disk[2]) <= 0


@brief_kernel
def disks_meet(a: Disk, b: Disk) -> bool:
    """Whether two disks share a point."""
    reach = (-a[2], 0.0, -a[2], 0.0)  # From here to `b`'s radius is the sum of both, unrounded.
    return compare_distances((a[0], a[1], a[0], a[1]), b[0], b[1], reach, b[2], 0.0) <= 0
