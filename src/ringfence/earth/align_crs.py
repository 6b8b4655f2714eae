"""Bringing points and zones into the same coordinates. The points move, so edges stay as drawn."""

from typing import Any

from ringfence.earth.crs import WGS84, Reprojection, in_degrees
from ringfence.earth.geo_zones import Zones, as_zones, fits_degrees
from ringfence.errors import (
    InputError,
    Option,
)


def align(zones: Zones, *, lonlat: bool, points_crs: Any = None) -> tuple[Zones, Reprojection]:
    """The zones to query, and what takes points into their coordinates.

    `lonlat` says that the points' columns are named like longitude and latitude, which makes them
    WGS 84 unless `points_crs` says otherwise. Other columns are in the zones' own coordinates.
    """
    if points_crs is None and not lonlat:
        return as_zones(zones, geographic="declared"), Reprojection()
    crs = zones.crs_as_given
    if crs is None or in_degrees(crs):
        if not zones.geographic and not fits_degrees(zones.outlines):
            west, south, east, north = zones.bounds
            raise InputError(
                f"the zones run from ({west:.7g}, {south:.7g}) to ({east:.7g}, {north:.7g}), "
                "which are not degrees: name their CRS with ",
                Option("zones_crs"),
                ", or give ",
                Option("points_crs", "none"),
                " for points in the same coordinates",
            )
        crs = WGS84 if crs is None else crs
    return zones, Reprojection(WGS84 if points_crs is None else points_crs, crs)
