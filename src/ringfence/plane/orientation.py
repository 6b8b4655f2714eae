"""The CCW test on users' points. The predicate is in kernels/exact/orientation.py."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

import math
from typing import Unpack, overload

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import (
    Plane,
    PointLike,
    PointsLike,
    Query,
    plain_point,
    read_points,
)
from ringfence.core.threads import CHUNK, run_ranges
from ringfence.errors import InputError
from ringfence.kernels.exact.orientation import orient_many, orient_one


@overload
def orientation(a: PointLike, b: PointLike, c: PointLike, **options: Unpack[Query]) -> int: ...
@overload
def orientation(
    a: PointsLike, b: PointsLike, c: PointsLike, **options: Unpack[Query]
) -> NDArray[np.int8]: ...
def orientation(
    a: PointsLike, b: PointsLike, c: PointsLike, *, plane: Plane = None, threads: int | None = None
) -> int | NDArray[np.int8]:
    """Which way a, b, c turn: +1 left (with y up), -1 right, 0 if they are collinear.

    The sign is exact for all finite floats. Each argument is one point or an (n, 2) array, and
    they broadcast. With `plane="xz"` it is the sign of the y component of `(b - a) x (c - a)`.
    Points that coincide are collinear, and one that is not finite is an `InputError`.

    Examples
    --------
    >>> orientation((0, 0), (4, 0), (1, 3))
    1
    >>> orientation((0, 0), (3, 0.9), [(1.5, 0.45), (1, 0.3)])  # 0.3 is not a third of 0.9
    array([ 0, -1], dtype=int8)
    """
    flip = -1 if plane == "xz" else 1
    p, q, r = (plain_point(point, None, plane) for point in (a, b, c))
    if p and q and r and math.isfinite(sum(p + q + r)):
        return flip * orient_one.direct(*p, *q, *r)

    corners = [
        read_points(points, plane=plane, what=f"{name}: point")
        for name, points in zip("abc", (a, b, c), strict=True)
    ]
    shapes = [corner.shape for corner in corners]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(
            f"a, b and c hold points in shapes that do not broadcast: {shapes}"
        ) from None
    corners = [corner.spread_with(shape, "the others") for corner in corners]
    signs = np.empty(corners[0].size, np.int8)

    def work(start: int, stop: int) -> None:
        columns = [corner.columns(start, stop) for corner in corners]
        for corner, (x, y) in zip(corners, columns, strict=True):
            corner.require_finite(x, y)
        orient_many(*columns[0], *columns[1], *columns[2], signs[start:stop])
        signs[start:stop] *= flip

    run_ranges(work, len(signs), chunk=CHUNK, threads=threads)
    return corners[0].shaped(signs)
