"""The least box that lies flush with a face of a convex hull.

For each direction that a face has, look along it, and take the least rectangle round the hull's
outline (Barequet and Har-Peled, 2001). The time grows as the faces times the corners. The least box
of all need not be flush with a face (O'Rourke, 1985), but it is seldom much smaller.

Volumes are compared in floats. The box is then widened until it holds every point.
"""

import math
from fractions import Fraction

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import Rings
from ringfence.core.threads import CHUNK, run_ranges
from ringfence.errors import InputError
from ringfence.kernels.enclose.rotating_calipers import ANGLE, AREA
from ringfence.plane.hull.find_corners import hulls_of_runs
from ringfence.plane.hull.measures import rectangles

MOST_CORNERS = 20_000
#: Beyond this, a side or a corner of the box may not fit a float.
MOST_COORDINATE = 1e307


def least_box(
    corners: FloatArray, faces: IntArray, threads: int | None
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The centre, the axes as rows of a rotation, and the size along each, longest first."""
    if len(corners) > MOST_CORNERS:
        raise InputError(
            f"an oriented box takes a hull of {MOST_CORNERS:,} corners at most, not "
            f"{len(corners):,}: round the points to a grid first"
        )
    if np.abs(corners).max() > MOST_COORDINATE:
        raise InputError(f"an oriented box takes coordinates up to {MOST_COORDINATE:g}")
    near = _to_unit_size(corners - corners[0], axis=None)
    frames = _face_frames(near[faces])

    def work(start: int, stop: int) -> FloatArray:
        seen = frames[start:stop] @ near.T
        outlines = np.ascontiguousarray(seen[:, :2].transpose(0, 2, 1)).reshape(-1, 2)
        runs = Rings(outlines, np.arange(stop - start + 1) * len(near))
        rows = rectangles(hulls_of_runs(runs), threads=1)
        return np.column_stack([rows[:, AREA] * np.ptp(seen[:, 2], axis=1), rows[:, ANGLE]])

    chunks = run_ranges(work, len(frames), chunk=CHUNK // len(near), threads=threads)
    volumes, angles = np.concatenate(chunks).T
    best = volumes.argmin()
    angle = math.radians(angles[best] % 90)
    cos, sin = math.cos(angle), math.sin(angle)
    axes = np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)]) @ frames[best]
    return _box_along(_in_standard_order(axes, near), corners)


def _to_unit_size(vectors: FloatArray, axis: int | None) -> FloatArray:
    """Scaled by a power of two, so that products neither overflow nor underflow."""
    return np.ldexp(vectors, -np.frexp(np.abs(vectors).max(axis, keepdims=True))[1])


def _unit(vectors: FloatArray) -> FloatArray:
    """Each row at length 1. One of no length becomes the x axis."""
    vectors = np.where(vectors.any(axis=1, keepdims=True), _to_unit_size(vectors, 1), (1, 0, 0))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _face_frames(triangles: FloatArray) -> FloatArray:
    """Three axes for each direction of a face. The last is the normal."""
    sides = np.roll(triangles, 1, axis=1) - triangles
    order = np.argsort(np.abs(sides).max(axis=2), axis=1)
    shortest, _, longest = np.take_along_axis(sides, order[..., None], axis=1).transpose(1, 0, 2)
    first = _unit(longest)
    normals = np.cross(first, _unit(shortest))
    # Any normal serves a face that is too thin for floats to tell it from its longest side.
    is_thin = np.abs(normals).max(axis=1) < 2.0**-48
    normals[is_thin] = np.eye(3)[np.abs(first[is_thin]).argmin(axis=1)]
    second = _unit(np.cross(normals, first))
    frames = np.stack([first, second, _unit(np.cross(first, second))], axis=1)
    frames = frames[np.sort(np.unique(frames[:, 2] + 0.0, axis=0, return_index=True)[1])]
    # A face that is square to an axis gets the other two, so that an upright box stays exact.
    is_square = np.count_nonzero(frames[:, 2], axis=1) == 1
    frames[is_square] = np.eye(3)[(np.abs(frames[is_square, 2]).argmax(1)[:, None] + (1, 2, 3)) % 3]
    return frames


def _in_standard_order(axes: FloatArray, points: FloatArray) -> FloatArray:
    """Longest first and right-handed, with the first two pointing mostly the positive way."""
    leading = np.abs(axes).argmax(axis=1)
    axes = axes * np.sign(axes[range(3), leading])[:, None]
    axes = axes[np.lexsort((leading, -np.ptp(axes @ points.T, axis=1)))]
    axes[2] *= np.sign(np.linalg.det(axes))
    return axes + 0.0


def _box_along(axes: FloatArray, points: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    if np.count_nonzero(axes) == 3:
        least, most = points.min(axis=0), points.max(axis=0)
        center = least + (most - least) / 2
        reach = np.maximum(list(map(_gap, least, center)), list(map(_gap, center, most)))
        return center, axes, 2 * np.abs(axes) @ reach
    seen = (points - points[0]) @ axes.T
    center = points[0] + (seen.min(axis=0) + seen.max(axis=0)) / 2 @ axes
    reach = np.abs((points - center) @ axes.T).max(axis=0)
    # This is more than rounding can move a point along an axis, or a corner of the box.
    slack = 32 * np.spacing(reach.sum()) + 2 * np.spacing(np.abs(center).max())
    return center, axes, 2 * (reach + slack)


def _gap(low: float, high: float) -> float:
    """`high - low`, rounded up."""
    gap = high - low
    return gap if gap >= Fraction(high) - Fraction(low) else math.nextafter(gap, math.inf)
