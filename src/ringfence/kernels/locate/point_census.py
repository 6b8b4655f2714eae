"""What the values of points say about their CRS. Codes for a missing position say nothing."""

import numpy as np

from ringfence.kernels.primitives import Box
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import lesser
from ringfence.native.types import Column

# No map of a planet has a coordinate this large, and fill values such as 1e20 are larger.
FILL_VALUE = 1e9


@inlined
def is_nines(value: float) -> bool:
    """Whether this is a code such as -999, 9999 or -9999.99."""
    size = abs(value)
    whole = np.floor(size)
    nines = (whole == 999) | (whole == 9_999) | (whole == 99_999) | (whole == 999_999)
    return nines and not 0 < size - whole < 0.89


@inlined
def is_missing(x: float, y: float) -> bool:
    """Whether a point is NaN, a fill value, a code of nines, or the 0, 0 of a failed fix."""
    if not (abs(x) < FILL_VALUE and abs(y) < FILL_VALUE):
        return True
    # -99 is a code only as a latitude, since it is the longitude of Kansas.
    return (x == 0 and y == 0) or is_nines(x) or is_nines(y) or abs(y) == 99 or abs(y) == 99.99


@kernel
def any_in_box(x: Column, y: Column, box: Box) -> bool:
    """Whether the box, with its sides, holds a point that is not missing."""
    left, bottom, right, top = box
    for i in range(len(x)):
        # Four comparisons would be four branches. Rounding keeps the sign of a difference.
        depth = lesser(lesser(x[i] - left, right - x[i]), lesser(y[i] - bottom, top - y[i]))
        if depth >= 0 and not is_missing(x[i], y[i]):
            return True
    return False


@kernel
def count_by_size(x: Column, y: Column, longitude: float, far: float) -> tuple[int, int, int, int]:
    """Count the points that could be degrees, those that could not, and those of the latter with
    a coordinate of at least `far`. The last number is the row of one that could not, or -1."""
    degrees, others, distant, example = 0, 0, 0, -1
    for i in range(len(x)):
        if abs(x[i]) <= longitude and abs(y[i]) <= 90:
            degrees += x[i] != 0 or y[i] != 0
        elif not is_missing(x[i], y[i]):
            others += 1
            distant += abs(x[i]) >= far or abs(y[i]) >= far
            example = i if example < 0 else example
    return degrees, others, distant, example
