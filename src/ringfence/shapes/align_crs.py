"""Bringing points and zones into the same coordinates. The points move, so edges stay as drawn."""

from typing import Any

import numpy as np

from ringfence.coordinates.crs import Reprojection, in_degrees, is_on_globe
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Option, Part
from ringfence.globe.ellipsoid import EARTH, ellipsoid_of
from ringfence.globe.units import Distance
from ringfence.shapes.zones import Zones, as_zones, fits_degrees

_AS_THEY_ARE = Option("points_crs", "none")


def align(zones: Zones, *, lonlat: bool, points_crs: Any = None) -> tuple[Zones, Reprojection]:
    """The zones to query, and what takes points into their coordinates.

    `lonlat` says that the points are longitude and latitude, which makes them WGS 84 unless
    `points_crs` says otherwise. Other points are in the zones' own coordinates.
    """
    if points_crs is None and not lonlat:
        return as_zones(zones, geographic="declared"), Reprojection()
    if _declared(zones) is None:
        body = ellipsoid_of(points_crs)
        zones = as_zones(zones, crs=None if body == EARTH else body.degrees_crs)
    crs = zones.crs_as_given
    if (crs is None or in_degrees(crs)) and not (zones.geographic or fits_degrees(zones.outlines)):
        west, south, east, north = zones.bounds
        raise InputError(
            f"the zones run from ({west:.7g}, {south:.7g}) to ({east:.7g}, {north:.7g}), "
            "which are not degrees: name their CRS with ",
            Option("zones_crs"),
            ", or give ",
            _AS_THEY_ARE,
            " for points in the same coordinates",
        )
    degrees = ellipsoid_of(crs).degrees_crs
    source, target = degrees if points_crs is None else points_crs, degrees if crs is None else crs
    return zones, Reprojection(source, target)


def xy_are_degrees(zones: Zones, x: FloatArray, y: FloatArray, distance: Distance | None) -> bool:
    """Whether points that have no CRS, and no names that tell, are longitude and latitude.

    Where their values leave that in doubt, or cannot be in the zones' coordinates, it refuses.
    """
    telling = np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))  # 0, 0 is a failed fix.
    x, y = x[telling], y[telling]
    # Most, and not all: a file in degrees may mark missing values with -999.
    fit = 2 * int(np.count_nonzero((np.abs(x) <= 360) & (np.abs(y) <= 90))) >= len(x)
    crs = _declared(zones)
    if is_on_globe(crs) and not in_degrees(crs):
        return fit and _lie_there_as_degrees(zones, x, y)
    if not (crs is None or in_degrees(crs)) or not fits_degrees(zones.outlines):
        return False
    if not fit and not _any_in_box(zones, x, y):
        raise _doubt(f"such as ({x[0]:.9g}, {y[0]:.9g}) are not degrees, and the zones seem to be")
    if fit and crs is None and distance and distance.value and not distance.has_unit:
        raise InputError(
            "x and y could be degrees, so ",
            Option("max_distance"),
            f" needs a unit, as in {_in_metres(distance)}. If they are plain numbers, give ",
            _AS_THEY_ARE,
        )
    return fit and crs is None and distance is not None and distance.has_unit


def _lie_there_as_degrees(zones: Zones, x: FloatArray, y: FloatArray) -> bool:
    crs = zones.crs_as_given
    if not _any_in_box(zones, *Reprojection(ellipsoid_of(crs).degrees_crs, crs)(x, y)):
        return False
    if _any_in_box(zones, x, y):
        raise _doubt("could be degrees, or could be in the zones' own CRS")
    return True


def _declared(zones):
    return None if zones._map.reference.is_assumed else zones._map.crs


def _any_in_box(zones: Zones, x: FloatArray, y: FloatArray) -> bool:
    west, south, east, north = zones.bounds
    return bool(((west <= x) & (x <= east) & (south <= y) & (y <= north)).any())


def _in_metres(distance: Distance) -> str:
    return f"{distance.value:g}m" if distance.value < np.inf else "40000km"


def _doubt(cause: str) -> InputError:
    parts: tuple[Part, ...] = (Option("points_crs"), ", such as EPSG:4326, or give ", _AS_THEY_ARE)
    return InputError(f"x and y {cause}: name their CRS with ", *parts, " to take them as they are")
