"""Convex hulls on the globe, whose edges are great circles, and rectangles and circles round them.

A shape is fitted on a gnomonic map about its own centre. Great circles are straight there, so
one that covers a hull's corners covers the whole hull, and its own edges are great circles too.
The map's axes are scaled by the ellipsoid's curvature, which makes it true in metres at its centre.

Snyder, "Map Projections: A Working Manual" (1987), chapters 22 and 25.
"""

from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import Rings, offsets, owners, spread
from ringfence.core.threads import run_interruptibly
from ringfence.globe.ellipsoid import Ellipsoid
from ringfence.globe.failed_fixes import are_near_null_island
from ringfence.kernels.enclose.rotating_calipers import CENTER, LENGTH
from ringfence.kernels.enclose.spherical_measures import measure_polygons
from ringfence.kernels.enclose.unit_vectors import fill_vectors
from ringfence.kernels.hull.spherical_quickhull import Links, spherical_hulls
from ringfence.plane.hull.find_corners import hulls_of_runs
from ringfence.plane.hull.measures import (
    SIDES,
    circle_outlines,
    circles,
    rectangle_corners,
    rectangles,
)

_SERIES_TERMS = 200  # Enough for a body twice as wide as it is tall.
# Radians short of 180° for an edge, and of 360° for a perimeter. On Earth, either
# means that the points are within a few metres of fitting in no hemisphere.
_NEARLY_OPPOSITE, _NEARLY_ROUND = 1e-7, 1e-12
# A centre is moved until that would change a length by less than this share, or this many times.
_SETTLED, _MOST_MOVES = 1e-5, 30


class SphericalPolygons(NamedTuple):
    """Convex rings of unit vectors, counter-clockwise and open. `corners` has rows x, y and z."""

    corners: FloatArray
    starts: IntArray

    @property
    def sizes(self) -> IntArray:
        return np.diff(self.starts)

    def take(self, which: IntArray) -> "SphericalPolygons":
        """The polygons at these places, which are in order."""
        if len(which) == len(self.starts) - 1:
            return self
        sizes = self.sizes[which]
        rows = spread(self.starts[which], sizes)
        return SphericalPolygons(self.corners.take(rows, axis=1), offsets(sizes))

    def following(self) -> FloatArray:
        """The corner after each."""
        return self.corners.take(Rings(self.corners.T, self.starts).neighbours()[1], axis=1)

    def measure(self, body: Ellipsoid) -> tuple[FloatArray, FloatArray]:
        """Each area and perimeter, in metres. Two corners have no area, and go there and back."""
        e2, powers = body.eccentricity_squared, np.arange(_SERIES_TERMS)
        terms = (1 - e2) * e2**powers * (powers + 1) / (2 * powers + 1)
        series = np.cumsum(terms[np.abs(terms) > 1e-17][::-1])[::-1].copy()
        areas, lengths = np.empty((2, len(self.starts) - 1))
        measure_polygons(*self, e2, series, areas, lengths)
        return areas * body.radius**2, lengths * body.radius

    def reach_null_island(self, body: Ellipsoid) -> BoolArray:
        """Whether each polygon comes near enough to 0, 0 to vouch for a fix there."""
        # This scaling keeps great circles, and makes the sphere's angles true at the equator.
        scaling = np.array([[1], [1], [1 - body.eccentricity_squared]])
        a, b = normalized(self.corners * scaling), normalized(self.following() * scaling)
        normals = normalized(np.cross(a, b - a, axis=0))
        feet = np.array([[1], [0], [0]]) - normals[0] * normals
        is_between = (np.cross(normals, a, axis=0)[0] > 0) & (np.cross(b, normals, axis=0)[0] > 0)
        x, y, z = np.where(is_between, feet, a) / scaling
        nearest = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        is_near = are_near_null_island(nearest[0], nearest[1], body)
        is_inside = np.bincount(owners(self.starts), normals[0] <= 0) == 0
        return is_inside | np.logical_or.reduceat(is_near, self.starts[:-1])


def unit_vectors(longitudes: FloatArray, latitudes: FloatArray) -> FloatArray:
    """The upward direction at each place, as rows x, y and z."""
    vectors = np.empty((3, len(longitudes)))
    fill_vectors(longitudes, latitudes, vectors[0], vectors[1], vectors[2])
    return vectors


def normalized(vectors: FloatArray) -> FloatArray:
    """Columns scaled to a length of 1. Zero stays zero."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=0)), 1e-300)


def new_links(size: int) -> Links:
    return Links(*np.empty((4, size), np.int64))


def hull_corners(vectors: FloatArray, starts: IntArray) -> tuple[IntArray, IntArray, BoolArray]:
    """The corners of the hull of each run of vectors, where each hull starts among them, and
    whether it is the whole sphere. If so, its "corners" are points that fit in no hemisphere."""
    size = vectors.shape[1]
    corners, corner_starts = np.empty(size, np.int64), np.empty(len(starts), np.int64)
    whole = np.empty(len(starts) - 1, np.uint8)
    run_interruptibly(
        lambda: spherical_hulls(vectors, starts, new_links(size), corners, corner_starts, whole),
        size=size,
    )
    return corners[: corner_starts[-1]], corner_starts, whole.view(bool)


def hulls_of(vectors: FloatArray, starts: IntArray) -> tuple[SphericalPolygons, BoolArray]:
    """The hull of each run of vectors, and whether it is the whole sphere."""
    corners, corner_starts, whole = hull_corners(vectors, starts)
    hulls = SphericalPolygons(vectors.take(corners, axis=1), corner_starts)
    return hulls, whole | _is_borderline(hulls)


def _is_borderline(hulls: SphericalPolygons) -> BoolArray:
    """Whether each hull is so nearly a hemisphere that rounding could choose its side."""
    a, firsts = hulls.corners, hulls.starts[:-1]
    # Such a hull reaches about a right angle, or more, from each of its corners.
    if np.einsum("ij,ij->j", a, a[:, firsts].repeat(hulls.sizes, axis=1)).min() > 0.5:
        return np.zeros(len(firsts), bool)
    b = hulls.following()
    arcs = 2 * np.arctan2(np.linalg.norm(a - b, axis=0), np.linalg.norm(a + b, axis=0))
    has_opposites = np.maximum.reduceat(arcs, firsts) > np.pi - _NEARLY_OPPOSITE
    return has_opposites | (np.add.reduceat(arcs, firsts) > 2 * np.pi - _NEARLY_ROUND)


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

    def project(self, polygons: SphericalPolygons) -> Rings:
        east, north, up = self.directions(polygons)
        return hulls_of_runs(Rings(np.column_stack([east / up, north / up]), polygons.starts))

    def unproject(self, points: FloatArray) -> FloatArray:
        """(n, k, 2) points, a row of them on each map, as (3, n, k) unit vectors."""
        east, north, up = self.axes[..., None]
        northings = points[..., 1] / self._north_scale[:, None]
        return normalized(up + (east * points[..., 0] + north * northings))


def fit_shapes(hulls: SphericalPolygons, shape: str, body: Ellipsoid) -> FloatArray:
    """The (3, n, sides) corners of the minimum-area "rectangle" round each hull, or of a regular
    polygon round its least "circle"."""
    # A fit gives the corners, a better centre, and whether it is worth moving there.
    fit, sides = (_circles, SIDES) if shape == "circle" else (_rectangles, 4)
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
    order = np.lexsort((_cosines(hulls, centres), owners(hulls.starts)))
    return hulls.corners[:, order[hulls.starts[:-1]]]


def _rectangles(
    hulls: SphericalPolygons, maps: _LocalMaps
) -> tuple[FloatArray, FloatArray, BoolArray]:
    fitted = rectangles(maps.project(hulls))
    corners = maps.unproject(rectangle_corners(fitted))
    shifts = np.hypot(fitted[:, CENTER], fitted[:, CENTER + 1]) * fitted[:, LENGTH]
    return corners, normalized(corners.sum(axis=2)), shifts > _SETTLED


def _circles(
    hulls: SphericalPolygons, maps: _LocalMaps
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """The next centre comes from an azimuthal equidistant map, where no move can overshoot."""
    fitted = circles(maps.project(hulls))
    centers, radii = fitted[:, :2], fitted[:, 2]
    corners = maps.unproject(circle_outlines(centers, radii))

    east, north, up = maps.directions(hulls)
    stretch = 1 / np.sinc(np.arctan2(np.hypot(east, north), up) / np.pi)
    true = np.column_stack([east, north]) * (stretch / np.sqrt(east**2 + north**2 + up**2))[:, None]
    steps = circles(hulls_of_runs(Rings(true, hulls.starts)))[:, :2]
    angles = np.hypot(*steps.T)
    steps = steps * (np.sinc(angles / np.pi) / np.cos(angles))[:, None]
    return corners, maps.unproject(steps[:, None])[..., 0], angles * radii > _SETTLED
