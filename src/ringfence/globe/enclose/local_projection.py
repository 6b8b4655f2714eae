"""Rectangles and circles on the globe.

Each is fitted on a gnomonic map about its own centre. Great circles are straight there, so a
shape that covers a hull's corners covers the whole hull, and its own edges are great circles too.
The map's axes are scaled by the ellipsoid's curvature, which makes it true in metres at its centre.
"""

from collections.abc import Callable

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.ragged import Rings
from ringfence.globe.ellipsoid import Ellipsoid
from ringfence.globe.enclose.spherical_hulls import SphericalPolygons, normalized
from ringfence.kernels.enclose.min_rectangle import CENTER, LENGTH
from ringfence.plane.hull.find_corners import hulls_of_runs
from ringfence.plane.hull.measures import (
    SIDES,
    circle_outlines,
    circles,
    rectangle_corners,
    rectangles,
)

# A centre is moved until that would change a length by less than this share, or this many times.
_SETTLED, _MOST_MOVES = 1e-5, 30


class _LocalMaps:
    """One map for each centre. `axes` are east, north and up, each with rows x, y and z."""

    def __init__(self, centres: FloatArray, body: Ellipsoid) -> None:
        x, y, z = centres
        east = normalized(np.array([-y, np.where((x == 0) & (y == 0), 1, x), 0 * z]))
        self.axes = np.array([east, np.cross(centres, east, axis=0), centres])
        e2 = body.eccentricity_squared
        self._north_scale = (1 - e2) / (1 - e2 * z * z)

    def directions(self, polygons: SphericalPolygons) -> FloatArray:
        """The corners along their map's axes. Dividing by the last projects them."""
        sizes = polygons.sizes
        local = np.einsum("aij,ij->aj", self.axes.repeat(sizes, axis=2), polygons.corners)
        local[1] *= self._north_scale.repeat(sizes)
        return local

    def project(self, polygons: SphericalPolygons) -> FloatArray:
        east, north, up = self.directions(polygons)
        return np.column_stack([east / up, north / up])

    def unproject(self, points: FloatArray) -> FloatArray:
        """(n, k, 2) points, a row of them on each map, as (3, n, k) unit vectors."""
        east, north, up = self.axes[..., None]
        northings = points[..., 1] / self._north_scale[:, None]
        return normalized(up + (east * points[..., 0] + north * northings))


# From hulls and maps: each shape's corners, a better centre, and whether it is worth moving there.
_Fit = Callable[[SphericalPolygons, _LocalMaps], tuple[FloatArray, FloatArray, BoolArray]]


def fit_rectangles(hulls: SphericalPolygons, body: Ellipsoid) -> FloatArray:
    """The (3, n, 4) corners of the minimum-area rectangle round each hull."""
    return _centred(_rectangles, 4, hulls, body)


def fit_circles(hulls: SphericalPolygons, body: Ellipsoid) -> FloatArray:
    """The (3, n, sides) corners of a regular polygon round each hull's least circle."""
    return _centred(_circles, SIDES, hulls, body)


def _centred(fit: _Fit, sides: int, hulls: SphericalPolygons, body: Ellipsoid) -> FloatArray:
    pending = np.arange(len(hulls.sizes))
    corners = np.empty((3, len(pending), sides))
    if not len(pending):
        return corners
    centres = first_centres(hulls)
    # A hull too near a hemisphere for any map gets corners that fit in none: the whole world.
    corners[:] = np.resize([[1, 0, 0], [-1, 0, 0]], (sides, 3)).T[:, None]
    is_moving = np.ones(len(pending), bool)
    for _ in range(_MOST_MOVES):
        moving = np.flatnonzero(is_moving & (_least_cosines(hulls, centres) > 1e-12))
        if not len(moving):
            break
        hulls, pending = hulls.take(moving), pending[moving]
        corners[:, pending], centres, is_moving = fit(hulls, _LocalMaps(centres[:, moving], body))
    return corners


def first_centres(hulls: SphericalPolygons) -> FloatArray:
    """The mean of the corners or, for a large hull, its centroid, which is within 90° of it all."""
    centres = normalized(np.add.reduceat(hulls.corners, hulls.starts[:-1], axis=1))
    large = np.flatnonzero((_least_cosines(hulls, centres) < 0.1) & (hulls.sizes > 2))
    if len(large):
        hulls = hulls.take(large)
        a, b = hulls.corners, hulls.following()
        moments = normalized(np.cross(a, b - a, axis=0)) * np.arccos((a * b).sum(0).clip(-1, 1))
        centroids = normalized(np.add.reduceat(moments, hulls.starts[:-1], axis=1))
        # Rounding spoils the centroid of a sliver, whose two ends show the way instead.
        tip = _farthest(hulls, centres[:, large])
        choices = np.array([centroids, normalized(tip + _farthest(hulls, tip))])
        best = np.argmax([_least_cosines(hulls, choice) for choice in choices], axis=0)
        centres[:, large] = np.choose(best, choices)
    return centres


def _cosines(hulls: SphericalPolygons, centres: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->j", hulls.corners, centres.repeat(hulls.sizes, axis=1))


def _least_cosines(hulls: SphericalPolygons, centres: FloatArray) -> FloatArray:
    return np.minimum.reduceat(_cosines(hulls, centres), hulls.starts[:-1])


def _farthest(hulls: SphericalPolygons, centres: FloatArray) -> FloatArray:
    owners = np.arange(len(hulls.sizes)).repeat(hulls.sizes)
    return hulls.corners[:, np.lexsort((_cosines(hulls, centres), owners))[hulls.starts[:-1]]]


def _rectangles(
    hulls: SphericalPolygons, maps: _LocalMaps
) -> tuple[FloatArray, FloatArray, BoolArray]:
    fitted = rectangles(hulls_of_runs(Rings(maps.project(hulls), hulls.starts)))
    corners = maps.unproject(rectangle_corners(fitted))
    shifts = np.hypot(fitted[:, CENTER], fitted[:, CENTER + 1]) * fitted[:, LENGTH]
    return corners, normalized(corners.sum(axis=2)), shifts > _SETTLED


def _circles(
    hulls: SphericalPolygons, maps: _LocalMaps
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """The next centre comes from an azimuthal equidistant map, where no move can overshoot."""
    east, north, up = maps.directions(hulls)
    fitted = circles(hulls_of_runs(Rings(np.column_stack([east / up, north / up]), hulls.starts)))
    centers, radii = fitted[:, :2], fitted[:, 2]
    corners = maps.unproject(circle_outlines(centers, radii))

    stretch = 1 / np.sinc(np.arctan2(np.hypot(east, north), up) / np.pi)
    true = np.column_stack([east, north]) * (stretch / np.sqrt(east**2 + north**2 + up**2))[:, None]
    steps = circles(hulls_of_runs(Rings(true, hulls.starts)))[:, :2]
    angles = np.hypot(*steps.T)
    steps = steps * (np.sinc(angles / np.pi) / np.cos(angles))[:, None]
    return corners, maps.unproject(steps[:, None])[..., 0], angles * radii > _SETTLED
