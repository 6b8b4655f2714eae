"""Circles as polygons whose distance from the centre, and whose area, are true to 0.01%."""

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.ragged import Rings, owners
from ringfence.globe.ellipsoid import Ellipsoid, to_degrees

SIDES = 256

_ANGLES = 2 * np.pi / SIDES * (np.arange(SIDES + 1) % SIDES)
# With this stretch the polygon has the circle's area. Its corners lie 0.005% outside the circle,
# and the middles of its sides 0.0025% inside.
_STRETCH = np.sqrt(_ANGLES[1] / np.sin(_ANGLES[1]))
_UNIT_CIRCLE = _STRETCH * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_BOW = 2e-5  # The share of the radius by which drawing a side straight in degrees may move it.
# A side of r / 40 bows by about its square over four times the distance to the axis. So a circle
# whose radius is under this share of that distance needs no more vertices.
_SMALL = 0.05


def planar_circles(centers: FloatArray, radii: FloatArray) -> Rings:
    """One closed ring a circle, counterclockwise."""
    vertices = centers[:, None] + radii[:, None, None] * _UNIT_CIRCLE
    return Rings(vertices.reshape(-1, 2), (SIDES + 1) * np.arange(len(radii) + 1))


def geodesic_circles(centers: FloatArray, metres: FloatArray, body: Ellipsoid) -> Rings:
    """The same in longitude and latitude. No circle may reach a quarter of the way round."""
    small = metres < _SMALL * body.radius * np.cos(np.radians(centers[:, 1]))
    kinds = np.flatnonzero(small), np.flatnonzero(~small)
    rings = [
        _unprojected(centers[rows], metres[rows], body, refine=refine)
        for rows, refine in zip(kinds, (False, True), strict=True)
    ]
    return rings[0] if small.all() else Rings.joined(rings).take(np.argsort(np.concatenate(kinds)))


def _unprojected(centers: FloatArray, metres: FloatArray, body: Ellipsoid, refine: bool) -> Rings:
    """Circles drawn on the azimuthal equidistant projection of each centre."""
    geodesics = body.geodesics()

    def unproject(points: FloatArray, circles: IntArray) -> FloatArray:
        azimuths, distances = np.degrees(np.arctan2(*points.T)), np.hypot(*points.T)
        longitudes, latitudes = centers[circles].T
        return np.column_stack(geodesics.fwd(longitudes, latitudes, azimuths, distances)[:2])

    flat = planar_circles(np.zeros_like(centers), metres)
    if refine:
        return to_degrees(flat, unproject, np.maximum(_BOW * metres, 1e-6), body)
    return Rings(unproject(flat.vertices, owners(flat.starts)), flat.starts)
