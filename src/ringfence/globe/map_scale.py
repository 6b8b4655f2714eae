"""How long a unit of a projected map is on the ground, which varies from place to place."""

from collections.abc import Callable

import numpy as np

from ringfence.coordinates.crs import CrsLike, Reprojection, parse_crs
from ringfence.core.arrays import FloatArray
from ringfence.core.outlines import Bounds
from ringfence.globe.ellipsoid import ellipsoid_of

# Cells on a side of the table of scales. On a Mercator map of the world, interpolating the
# logarithm between them errs by under 0.04%.
_CELLS = 128


def nominal_scale(crs: CrsLike) -> float:
    """The metres in the CRS's unit, such as 0.3048 for a foot."""
    return float(parse_crs(crs).axis_info[0].unit_conversion_factor)


def ground_scales(x: FloatArray, y: FloatArray, crs: CrsLike) -> FloatArray:
    """The metres on the ground in one unit of the map, at each point.

    Where the map stretches x and y differently, this is their geometric mean. Off the globe, as in
    a gap of an interrupted map, it is the nominal scale.
    """
    body, unit = ellipsoid_of(crs), nominal_scale(crs)
    to_degrees, geodesics = Reprojection(crs, body.degrees_crs), body.geodesics()
    here, steps = to_degrees(x, y), (to_degrees(x + 1 / unit, y), to_degrees(x, y + 1 / unit))
    across, up = (geodesics.inv(*here, *step)[2] for step in steps)
    return unit * np.where(across * up > 0, np.sqrt(across * up), 1)


def scale_table(bounds: Bounds, crs: CrsLike) -> Callable[[FloatArray, FloatArray], FloatArray]:
    """A quick `ground_scales` for many finite points, interpolated bilinearly within a box.

    A point outside the box gets the scale of the nearest place in it.
    """
    columns = np.linspace(bounds[0], bounds[2], _CELLS + 1)
    rows = np.linspace(bounds[1], bounds[3], _CELLS + 1)
    node_x, node_y = np.meshgrid(columns, rows)
    logs = np.log(ground_scales(node_x.ravel(), node_y.ravel(), crs)).reshape(
        len(rows), len(columns)
    )
    numbers = np.arange(_CELLS + 1.0)

    def scales(x: FloatArray, y: FloatArray) -> FloatArray:
        u, v = np.interp(x, columns, numbers), np.interp(y, rows, numbers)
        column, row = (np.minimum(place.astype(np.int64), _CELLS - 1) for place in (u, v))
        u, v = u - column, v - row
        below = (1 - u) * logs[row, column] + u * logs[row, column + 1]
        above = (1 - u) * logs[row + 1, column] + u * logs[row + 1, column + 1]
        return np.exp((1 - v) * below + v * above)

    return scales
