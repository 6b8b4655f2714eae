"""Convex hulls on the globe, whose edges are great circles."""

from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import Rings, offsets, owners, spread
from ringfence.core.threads import run_interruptibly
from ringfence.globe.ellipsoid import Ellipsoid
from ringfence.globe.failed_fixes import are_near_null_island
from ringfence.kernels.enclose.spherical_measures import measure_polygons
from ringfence.kernels.enclose.unit_vectors import fill_vectors
from ringfence.kernels.hull.spherical_quickhull import Links, spherical_hulls

_SERIES_TERMS = 200  # Enough for a body twice as wide as it is tall.
# Radians short of 180° for an edge, and of 360° for a perimeter. On Earth, either
# means that the points are within a few metres of fitting in no hemisphere.
_NEARLY_OPPOSITE, _NEARLY_ROUND = 1e-7, 1e-12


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
