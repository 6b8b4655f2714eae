"""Points of three components, in any of the forms that points of two may take."""

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import Points, PointsLike, read_points, stretched
from ringfence.core.arrays import FloatArray, as_array
from ringfence.errors import InputError

#: x, y and z.
Columns = list[FloatArray]


def read_points_3d(
    points: PointsLike,
    y: ArrayLike | None = None,
    z: ArrayLike | None = None,
    *,
    what: str = "point",
) -> Points:
    """Read `x, y, z`, one point, an array whose last axis holds the components, or a table."""
    if y is not None or z is not None:
        return _from_columns(points, y, z, what)
    source = read_points(points, plane="xy", what=what, expected="an (n, 3) array of x, y and z")
    if len(source.all_columns(0, 0)) == 3:
        return source
    if not source.size:
        return Points([np.empty(0)] * 3, "xy", what)
    raise InputError(
        f"each {what} needs three components, but two were found: give an (n, 3) array, or columns "
        "named x, y and z. For shapely's points, use shapely.get_coordinates(include_z=True)"
    )


def _from_columns(x: PointsLike, y: ArrayLike | None, z: ArrayLike | None, what: str) -> Points:
    if y is None or z is None:
        raise InputError("give all of x, y and z, or one array of points")
    columns = [as_array(column) for column in (x, y, z)]
    try:
        shape = np.broadcast_shapes(*(column.shape for column in columns))
    except ValueError:
        shapes = "{}, {} and {}".format(*(column.shape for column in columns))
        raise InputError(f"x, y and z have the shapes {shapes}") from None
    return Points([stretched(column, shape) for column in columns], "xy", what)


def require_finite(columns: Columns, what: str) -> None:
    """Name the first point that is not finite, if there is one."""
    x, y, z = columns
    for at in np.flatnonzero(~(np.isfinite(x) & np.isfinite(y) & np.isfinite(z)))[:1]:
        raise InputError(f"{what} {at} is not finite: ({x[at]}, {y[at]}, {z[at]})")
