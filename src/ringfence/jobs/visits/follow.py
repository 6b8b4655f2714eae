"""Take a log of fixes into the zones' coordinates, and through the zones."""

import math

import numpy as np

from ringfence.globe.ellipsoid import ellipsoid_of
from ringfence.globe.failed_fixes import without_failed_fixes
from ringfence.globe.map_scale import nominal_scale, scale_table
from ringfence.globe.tracks import onto_map
from ringfence.jobs.assign_zones import ZoneAssigner
from ringfence.jobs.visits.fix_log import FixLog
from ringfence.plane.motion.stays import StayFinder
from ringfence.shapes.trigger_zones import store_of


def follow_log(log: FixLog, assigner: ZoneAssigner, margin: float, max_gap: float) -> StayFinder:
    """`margin` is in metres if the zones have a CRS. This also counts the log's failed fixes."""
    zones = assigner.zones
    body, max_width, scales = ellipsoid_of(zones.crs), math.inf, None
    if zones.crs is not None and zones.is_on_globe and not zones.geographic:
        # A move across over half of a world map went out at one side and in at the other.
        max_width = math.pi * body.radius / nominal_scale(zones.crs)
        scales = (
            scale_table(zones.bounds, zones.crs) if margin and len(zones.stored.vertices) else None
        )
    finder = StayFinder(store_of(zones), log.tracks, max_gap=max_gap, max_width=max_width)

    log.sort()
    batches = log.batches()
    if assigner.degrees:
        batches = without_failed_fixes(log.batches, log.tracks, body)
    log.failed = len(log)
    for fixes in batches:
        log.failed -= len(fixes.x)
        x, y = assigner.move(fixes.x, fixes.y)
        x, y = onto_map(x, y) if zones.geographic else (x, y)
        fixes = fixes._replace(x=x, y=y)
        fixes = fixes if np.isfinite(x).all() else fixes.take(np.isfinite(x))
        finder.follow(fixes, margin / scales(fixes.x, fixes.y) if scales else np.array([margin]))
    return finder
