"""Wrapped outlines cut at the sides of the map, to be written or measured.

A part that lies within ±180° keeps its vertices. Any other is clipped by shapely, which rounds the
new vertices on the antimeridian. RFC 7946, section 3.1.9, asks this of GeoJSON.
"""

import numpy as np

from ringfence.cells.geometry.geometries import outlines_from_shapely
from ringfence.core.arrays import IntArray, ObjectArray
from ringfence.core.outlines import Bounds, Outlines
from ringfence.core.ragged import Rings, assemble, owners, ring_zones, spread, to_shapely

WORLD = (-180, -90, 180, 90)
SLIVER = 1e-9  # Degrees. A part that is over the side by less is not worth cutting.


def cut(wrapped: Outlines) -> Outlines:
    """The result of `wrap` without what hangs over the sides. Other parts stay as they are."""
    rings = Rings.of(wrapped)
    west, _, east, _ = wrapped.part_bounds().T
    whole = (west >= -180 - SLIVER) & (east <= 180 + SLIVER)
    if whole.all():
        return wrapped

    parts, zones = owners(wrapped.part_starts), ring_zones(wrapped)
    hanging = ~whole & (west < 180 - SLIVER) & (east > -180 + SLIVER)
    kept, chosen = np.flatnonzero(whole[parts]), np.flatnonzero(hanging[parts])
    regions = by_parity(rings.take(chosen), np.diff(wrapped.part_starts)[hanging], within=WORLD)
    pieces = outlines_from_shapely(regions)
    piece_zones = owners(wrapped.zone_starts)[hanging][ring_zones(pieces)]
    return assemble(
        Rings.joined([rings.take(kept), Rings.of(pieces)]),
        np.concatenate([parts[kept], len(whole) + owners(pieces.part_starts)]),
        np.concatenate([zones[kept], piece_zones]),
        wrapped.zone_count,
    )


def by_parity(rings: Rings, sizes: IntArray, *, within: Bounds | None = None) -> ObjectArray:
    """Valid shapely geometry for what each run of rings covers, by the rule of odd crossings."""
    import shapely

    regions = _areas_only(shapely.make_valid(to_shapely(rings.as_zones())))
    if within is not None:
        regions = _areas_only(shapely.intersection(regions, shapely.box(*within)))
    return _combined(regions, sizes)


def _areas_only(geometries: ObjectArray) -> ObjectArray:
    return to_shapely(outlines_from_shapely(geometries))


def _combined(regions: ObjectArray, sizes: IntArray) -> ObjectArray:
    """What an odd number of each run of regions cover. Pairing them off keeps many holes quick."""
    import shapely

    while (sizes > 1).any():
        place = spread(0, sizes)
        second = np.flatnonzero(place % 2)
        regions[second - 1] = shapely.symmetric_difference(regions[second - 1], regions[second])
        regions, sizes = np.delete(regions, second), (sizes + 1) // 2
    return regions
