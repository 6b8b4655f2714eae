"""Polygons as flat arrays, the form that kernels read."""

import functools
import math
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.core.arrays import EXACT_INTEGERS, FloatArray, IntArray, frozen
from ringfence.errors import InputError
from ringfence.kernels.measure.rings import all_within, fill_bounds
from ringfence.native.types import FloatRows, Ints

# With these, an item for every edge and part fits the index's 28-bit positions.
MAX_VERTICES = 100_000_000
MAX_ZONES = 20_000_000

_SMALL_RING = 64

Bounds = tuple[float, float, float, float]


class Outlines(NamedTuple):
    """Zones made of parts, made of closed rings, made of vertices. Each `starts` array holds
    offsets into the level below, and ends with that level's length. All are read-only."""

    vertices: FloatRows
    ring_starts: Ints
    part_starts: Ints
    zone_starts: Ints

    def __reduce__(self) -> tuple[Callable[..., "Outlines"], tuple[object, ...]]:
        return frozen_outlines, tuple(self)

    @property
    def zone_count(self) -> int:
        return len(self.zone_starts) - 1

    def zone(self, number: int) -> "Outlines":
        """One zone alone. It shares these vertices."""
        parts = self.part_starts[self.zone_starts[number] : self.zone_starts[number + 1] + 1]
        rings = self.ring_starts[parts[0] : parts[-1] + 1]
        vertices = self.vertices[rings[0] : rings[-1]]
        return frozen_outlines(vertices, rings - rings[0], parts - parts[0], _span(len(parts) - 1))

    def parts(self) -> list[list[FloatArray]]:
        """Every part, as a list of closed rings."""
        rings = [self.vertices[start:stop] for start, stop in _ranges(self.ring_starts)]
        return [rings[start:stop] for start, stop in _ranges(self.part_starts)]

    def edges(self) -> FloatArray:
        """(n, 4) rows of x1, y1, x2, y2."""
        is_start = np.ones(len(self.vertices), bool)
        is_start[self.ring_starts[self.ring_starts > 0] - 1] = False
        starts = np.flatnonzero(is_start)
        return np.hstack([self.vertices[starts], self.vertices[starts + 1]])

    def part_bounds(self) -> FloatArray:
        return bounds_of_runs(self.vertices, self.ring_starts[self.part_starts])

    def bounds(self) -> Bounds:
        return overall_bounds(self.vertices)


def bounds_of_runs(vertices: FloatArray, starts: IntArray) -> FloatArray:
    """(n, 4) bounds of consecutive runs of vertices: infinite and inside out for an empty run."""
    bounds = np.empty((len(starts) - 1, 4))
    fill_bounds(vertices, starts, bounds)
    return bounds


def overall_bounds(vertices: FloatArray) -> Bounds:
    """Least x, least y, greatest x and greatest y: NaN with no vertices."""
    if not len(vertices):
        return (np.nan,) * 4
    return tuple(bounds_of_runs(vertices, _span(len(vertices)))[0].tolist())


def frozen_outlines(*arrays: NDArray[Any]) -> Outlines:
    """Outlines from arrays that we own and know to be sound."""
    return Outlines(*map(frozen, arrays))


def check_limits(*, vertices: int = 0, zones: int = 0) -> None:
    """Refuse a map that has at least this much, if the index cannot address it."""
    if vertices > MAX_VERTICES:
        raise InputError(f"there are more vertices than the limit of {MAX_VERTICES:,}")
    if zones > MAX_ZONES:
        raise InputError(f"there are more zones than the limit of {MAX_ZONES:,}")


def make_outlines(
    vertices: FloatArray, ring_starts: ArrayLike, part_starts: ArrayLike, zone_starts: IntArray
) -> Outlines:
    """Check ragged arrays, close their rings, and take them over from the caller."""
    check_limits(vertices=len(vertices), zones=len(zone_starts) - 1)
    vertices = np.ascontiguousarray(vertices, np.float64).reshape(-1, 2)
    rings, parts, zones = (
        np.ascontiguousarray(starts, np.int64) for starts in (ring_starts, part_starts, zone_starts)
    )
    for starts, below in (rings, len(vertices)), (parts, len(rings) - 1), (zones, len(parts) - 1):
        if starts[0] != 0 or starts[-1] != below or (starts[1:] < starts[:-1]).any():
            raise InputError("offsets must rise from 0 to the length of what they index")
    _require_finite(vertices, rings, parts, zones)
    vertices, rings = _closed(vertices, rings)
    check_limits(vertices=len(vertices))
    return frozen_outlines(vertices, rings, parts, zones)


def outlines_of_parts(parts: Sequence[Sequence[FloatArray]]) -> Outlines:
    """One zone, from parts that are lists of checked rings, open or closed."""
    pieces, ring_starts, part_starts = [np.empty((0, 2))], [0], [0]
    for part in parts:
        for ring in part:
            is_open = len(ring) == 1 or ring[:1].tolist() != ring[-1:].tolist()
            pieces += [ring, ring[:1]] if is_open else [ring]
            ring_starts.append(ring_starts[-1] + len(ring) + is_open)
        part_starts.append(len(ring_starts) - 1)
    check_limits(vertices=ring_starts[-1])
    starts = np.array(ring_starts, np.int64), np.array(part_starts, np.int64), _span(len(parts))
    return frozen_outlines(np.concatenate(pieces), *starts)


def small_ring(points: object) -> Outlines | None:
    """A few pairs of numbers as one zone, read in less time than NumPy takes to start. None for
    any other form, and for numbers that need a closer look."""
    if type(points) is np.ndarray and points.ndim == 2 and len(points) <= _SMALL_RING:
        points = points.tolist()
    if type(points) is not list or not 2 <= len(points) <= _SMALL_RING:
        return None
    try:
        flat = [value for x, y in points for value in (x, y)]
        if type(points[0]) not in (tuple, list) or not math.hypot(*flat) < EXACT_INTEGERS:
            return None
    except (TypeError, ValueError, OverflowError):
        return None
    if flat[0] != flat[-2] or flat[1] != flat[-1]:
        flat += flat[:2]
    pack, shape, *starts = _ring_layout(len(flat) // 2)
    return tuple.__new__(Outlines, (np.ndarray(shape, np.float64, pack(*flat)), *starts))


@functools.cache
def _ring_layout(
    size: int,
) -> tuple[Callable[..., bytes], tuple[int, int], IntArray, IntArray, IntArray]:
    one = frozen(_span(1))
    return struct.Struct(f"{2 * size}d").pack, (size, 2), frozen(_span(size)), one, one


def join_outlines(pieces: Sequence[Outlines]) -> Outlines:
    """The zones of all the pieces, in order."""
    vertices, *levels = zip(*pieces or [_NO_ZONES], strict=True)
    check_limits(vertices=sum(map(len, vertices)), zones=sum(map(len, levels[2])) - len(vertices))
    return frozen_outlines(np.concatenate(vertices), *map(_join_starts, levels))


def _join_starts(pieces: Sequence[IntArray]) -> IntArray:
    # A step between two pieces is the only one that lands on a piece's leading zero.
    leads = np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)))[:-1]
    steps = np.delete(np.diff(np.concatenate(pieces), prepend=0), leads)
    return np.cumsum(steps)


def _require_finite(
    vertices: FloatArray, rings: IntArray, parts: IntArray, zones: IntArray
) -> None:
    if all_within(vertices.ravel(), sys.float_info.max):
        return
    at = int(np.argmin(np.isfinite(vertices).all(axis=1)))
    ring = np.searchsorted(rings, at, "right") - 1
    zone = np.searchsorted(parts[zones], ring, "right") - 1
    place = f"ring {ring - parts[zones[zone]]}, vertex {at - rings[ring]}"
    raise InputError(f"zone {zone}: {place} is not finite: {tuple(vertices[at].tolist())}")


def _closed(vertices: FloatArray, ring_starts: IntArray) -> tuple[FloatArray, IntArray]:
    rings = np.flatnonzero(ring_starts[1:] > ring_starts[:-1])
    first, last = ring_starts[rings], ring_starts[rings + 1] - 1
    pairs = vertices.view(np.complex128)[:, 0]  # NumPy takes single values sooner than rows.
    is_open = (first == last) | (pairs[first] != pairs[last])
    if not is_open.any():
        return vertices, ring_starts
    added = np.bincount(rings[is_open] + 1, minlength=len(ring_starts))
    closed = np.insert(vertices, last[is_open] + 1, vertices[first[is_open]], axis=0)
    return closed, ring_starts + np.cumsum(added)


def _ranges(starts: IntArray) -> zip:
    return zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)


def _span(length: int) -> IntArray:
    return np.array([0, length], np.int64)


_NO_ZONES = frozen_outlines(np.empty((0, 2)), *(np.zeros(1, np.int64) for _ in range(3)))
