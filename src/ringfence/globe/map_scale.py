"""How long a unit of a projected map is on the ground, which varies from place to place."""

import numpy as np

from ringfence.coordinates.crs import CrsLike, Reprojection, parse_crs
from ringfence.core.arrays import FloatArray
from ringfence.globe.ellipsoid import ellipsoid_of

# Metres on the map. In Mercator, the scale all over a cell is within 0.04% of its middle's.
_CELL = 4000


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


def rough_scales(x: FloatArray, y: FloatArray, crs: CrsLike) -> FloatArray:
    """`ground_scales` for many finite points, found once for each cell of a grid that has any."""
    side = _CELL / nominal_scale(crs)
    cells = np.rint(x / side) + 1j * np.rint(y / side)
    starts = np.flatnonzero(np.diff(cells, prepend=np.nan))  # A track stays in a cell for a while.
    distinct, places = np.unique(cells[starts], return_inverse=True)
    scales = ground_scales(distinct.real * side, distinct.imag * side, crs)
    return scales[places].repeat(np.diff(starts, append=len(x)))
