"""Nearest points, rays, room and overlap, on a true circle."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.ragged import Rings, owners
from ringfence.core.threads import CHUNK
from ringfence.kernels.boundary.circle import Disk, locate_many_in_disk, touch_disk
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.plane.boundary import Rays
from ringfence.plane.rtree import locate_in_zones


class RoundBoundary:
    """`Walls` that are one round edge, with the number 0."""

    chunk = CHUNK

    def __init__(self, disk: Disk) -> None:
        self._disk, self._center, self._radius = disk, np.array(disk[:2]), disk[2]

    def distances(self, x: FloatArray, y: FloatArray) -> FloatArray:
        with np.errstate(over="ignore", invalid="ignore"):
            apart = np.abs(np.hypot(x - self._disk[0], y - self._disk[1]) - self._radius)
        return np.where(np.isfinite(x) & np.isfinite(y), apart, np.inf)

    def nearest(self, x: FloatArray, y: FloatArray, floats: FloatArray, ints: IntArray) -> None:
        normals = self._normals(x, y)
        floats[:, :2], floats[:, 3:] = self._center + self._radius * normals, normals
        floats[:, 2] = self.distances(x, y)
        ints[:, 0] = np.where(np.isnan(normals[:, 0]), -1, 0)

    def cast(self, rays: Rays, floats: FloatArray, ints: IntArray) -> None:
        before, after = _locate(self._disk, *rays[:2]), _locate(self._disk, *rays[2:])
        is_hit = self._touched_by(rays) & ((before <= 0) | (after <= 0))
        start, end = np.column_stack(rays[:2]), np.column_stack(rays[2:])
        with np.errstate(all="ignore"):
            length = np.hypot(*(end - start).T)
            (ux, uy), (dx, dy) = (end - start).T / length, (self._center - start).T
            aside = np.minimum(np.abs(dx * uy - dy * ux), self._radius)
            half_chord = np.sqrt(self._radius - aside) * np.sqrt(self._radius + aside)
            times = (dx * ux + dy * uy + before * half_chord) / length
            floats[:, 2] = np.where(before == 0, 0, np.clip(times, 0, 1))
            floats[:, :2] = start + floats[:, 2:3] * (end - start)
        floats[:, 3:] = self._normals(floats[:, 0], floats[:, 1])
        floats[~is_hit], ints[:] = np.nan, is_hit[:, None] - 1

    def clamp(self, radius: float, x: FloatArray, y: FloatArray, out: FloatArray) -> bool:
        if radius > self._radius:
            return False
        reach = self._radius - radius
        if reach < math.inf and Fraction(reach) + Fraction(radius) > self._radius:
            reach = math.nextafter(reach, 0)
        inner, normals = (*self._disk[:2], reach), self._normals(x, y)
        out[:, 0], out[:, 1] = x, y
        out[np.isnan(normals[:, 0])] = np.nan
        rows, shrink = np.flatnonzero(~np.isnan(normals[:, 0])), 2.0**-54
        while len(rows):  # At worst it ends at the centre.
            u, v = out[rows].T
            rows = rows[(_locate(inner, u, v) < 0) | (self.distances(u, v) < radius)]
            out[rows] = self._center + normals[rows] * (reach * (1 - shrink))
            shrink *= 2
        return True

    def meets(self, other: PartTree, zones: int) -> BoolArray:
        x, y = np.full((zones, 2), self._center).T
        zone_starts = np.searchsorted(other.part_zones, np.arange(zones + 1))
        met = locate_in_zones(other, zone_starts, x, y, np.arange(zones)) >= 0
        starts = np.flatnonzero(Rings(other.vertices, other.ring_starts).edge_starts())
        (x1, y1), (x2, y2) = other.vertices[starts].T, other.vertices[starts + 1].T
        touching = starts[self._touched_by((x1, y1, x2, y2))]
        met[other.part_zones[owners(other.ring_starts[other.part_starts])[touching]]] = True
        return met

    def _touched_by(self, rays: Rays) -> BoolArray:
        touched = np.empty(len(rays[0]), np.int8)
        touch_disk(self._disk, *rays, touched)
        return touched.view(np.bool_)

    def _normals(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """Unit vectors from the centre. The centre itself gets +x."""
        steps = np.column_stack([x, y]) / 2 - self._center / 2
        steps[~steps.any(axis=1), 0] = 1
        steps[np.isinf(steps).any(axis=1)] = np.nan
        return steps / np.hypot(*steps.T)[:, None]


def _locate(disk: Disk, x: FloatArray, y: FloatArray) -> NDArray[np.int8]:
    locations = np.empty(len(x), np.int8)
    locate_many_in_disk(disk, (-1, 0, 1), x, y, locations)
    return locations
