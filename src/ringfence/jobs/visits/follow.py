"""Take a log of fixes into the zones' coordinates, and through the zones."""

import math
from collections.abc import Iterator

import numpy as np

from ringfence.coordinates.crs import Reprojection, is_on_globe, parse_crs
from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.units import distance_limit
from ringfence.jobs.assign_zones import ZoneAssigner
from ringfence.jobs.visits.failed_fixes import FailedFixes
from ringfence.jobs.visits.fix_log import FixLog
from ringfence.plane.motion.moving_zones import MovingZones
from ringfence.plane.motion.stays import Fixes, StayFinder
from ringfence.shapes.trigger import GlobeZones
from ringfence.shapes.zones import Zones


def follow_log(log: FixLog, assigner: ZoneAssigner, margin: float, max_gap: float) -> StayFinder:
    zones = assigner.zones
    stored = (GlobeZones if zones.geographic else MovingZones)(zones, None)
    finder = StayFinder(stored, log.tracks, margin=margin, max_gap=max_gap, max_width=_seam(zones))
    for fixes in _without_failed(log, assigner):
        x, y = stored.placed(*assigner.move(fixes.x, fixes.y))
        fixes = fixes._replace(x=x, y=y)
        finder.follow(fixes if np.isfinite(x).all() else fixes.take(np.isfinite(x)))
    return finder


def margin_of(given: float | str, zones: Zones) -> float:
    """In the unit that the zones are followed in. With a CRS, it is given in metres."""
    crs = zones.crs_as_given
    margin = distance_limit(given, crs, in_metres=zones.geographic or is_on_globe(crs))
    return margin / _metres_a_unit(zones) if margin and _is_projected(zones) else margin


def _without_failed(log: FixLog, assigner: ZoneAssigner) -> Iterator[Fixes]:
    if not assigner.degrees:
        yield from log.by_time()
        return
    failed = FailedFixes(log.tracks, ellipsoid_of(assigner.zones.crs_as_given))
    yield from failed.dropped_from(log.by_time())
    log.failed = failed.count


def _is_projected(zones: Zones) -> bool:
    return not zones.geographic and is_on_globe(zones.crs_as_given)


def _seam(zones: Zones) -> float:
    """Half of a world map's width. A wider move went out at one side and in at the other."""
    if not _is_projected(zones):
        return math.inf
    crs = zones.crs_as_given
    return math.pi * ellipsoid_of(crs).radius / _unit_of(zones)


def _unit_of(zones: Zones) -> float:
    return float(parse_crs(zones.crs_as_given).axis_info[0].unit_conversion_factor)


def _metres_a_unit(zones: Zones) -> float:
    """On the ground, at the middle of the map. In Web Mercator that is far from one."""
    (west, south, east, north), body = zones.bounds, ellipsoid_of(zones.crs_as_given)
    x, y = (west + east) / 2 + np.array([0, 1, 0]), (south + north) / 2 + np.array([0, 0, 1])
    lon, lat = Reprojection(zones.crs_as_given, body.degrees_crs)(x, y)
    steps = body.geodesics().inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])[2]
    scale = math.sqrt(steps[0] * steps[1])
    return scale if scale > 0 else _unit_of(zones)
