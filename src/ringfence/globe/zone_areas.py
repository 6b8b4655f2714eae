"""The areas of zones in square metres."""

from typing import Any

import numpy as np

from ringfence.coordinates.crs import in_degrees
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, reduce_runs
from ringfence.globe.ellipsoid import ellipsoid_of, laid_flat, projected_rings, signed_ring_areas
from ringfence.plane.areas import Areas, ranked, untangled, zone_totals

# Radians by which rounding can shift an edge, in its place or in the sums along it: 0.1 µm.
_ROUNDING = 2.0**-46


def areas_on_globe(outlines: Outlines, crs: Any) -> Areas:
    """What each zone covers on the ellipsoid. Zones in degrees must lie within -180..180."""
    body, simple = ellipsoid_of(crs), untangled(outlines)[0]
    if not in_degrees(crs):
        simple = untangled(laid_flat(projected_rings(Rings.of(simple), crs), simple))[0]
    rings = Rings.of(simple)
    areas = signed_ring_areas(rings, body)
    values = np.abs(reduce_runs(np.add, areas, simple.part_starts[simple.zone_starts], 0))
    lengths = zone_totals(np.add, np.radians(np.abs(rings.steps()).sum(axis=1)), simple)
    return ranked(values, _ROUNDING * body.radius**2 * lengths)
