"""Measure, or fit a shape round, each of many hulls.

A convex hull is an open ring of corners, as `find_corners` gives it.
"""

import math
from collections.abc import Callable

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.kernels.enclose.rotating_calipers import (
    CENTER,
    RECTANGLE_WORDS,
    fill_diameters,
    fill_rectangles,
    fill_widths,
)
from ringfence.kernels.enclose.welzl_circle import fill_circles
from ringfence.kernels.measure.rings import measure_hulls
from ringfence.plane.areas import perimeters, shoelace

# The sides of the polygon that is written for a circle.
SIDES = 64

_HULLS_AT_ONCE = 4096
# Where coordinates span the whole range of floats, a corner costs as much as this many points.
_WORST_CORNER = 100

_Fill = Callable[[FloatArray, IntArray, FloatArray], None]


def areas_and_perimeters(hulls: Rings) -> tuple[FloatArray, FloatArray]:
    areas, lengths = np.empty((2, len(hulls.starts) - 1))
    run_interruptibly(lambda: measure_hulls(*hulls, areas, lengths), size=len(hulls.vertices))
    return frozen(areas), frozen(lengths)


def diameters(hulls: Rings, plane: Plane) -> FloatArray:
    return _each(fill_diameters, hulls, plane, (), None)


def widths(hulls: Rings, plane: Plane) -> FloatArray:
    return _each(fill_widths, hulls, plane, (), None)


def rectangles(hulls: Rings, plane: Plane = None, threads: int | None = None) -> FloatArray:
    """A row for each hull, as `rotating_calipers` lays it out. No hull may be empty."""

    def fill(corners: FloatArray, starts: IntArray, out: FloatArray) -> None:
        fill_rectangles(corners, starts, plane == "xz", out)

    return _each(fill, hulls, plane, (RECTANGLE_WORDS,), threads)


def rectangle_corners(rows: FloatArray) -> FloatArray:
    """The (n, 4, 2) corners in the rows of `rectangles`."""
    return rows[:, :CENTER].reshape(-1, 4, 2)


def circles(hulls: Rings, threads: int | None = None) -> FloatArray:
    """Rows of x, y and radius. No hull may be empty, and they may wind either way."""

    def fill(corners: FloatArray, starts: IntArray, out: FloatArray) -> None:
        fill_circles(corners, starts, np.empty(starts[-1] - starts[0], np.int64), out)

    return _each(fill, hulls, None, (3,), threads)


def circle_outlines(centers: FloatArray, radii: FloatArray, sides: int = SIDES) -> FloatArray:
    """The (n, sides, 2) corners of regular polygons that cover circles, counter-clockwise."""
    angles = (2 * np.arange(sides) + 1) * (math.pi / sides)
    with np.errstate(over="ignore", invalid="ignore"):
        # Rounding the angles, their cosines and the sums moves a corner by less than this.
        slack = 16 * np.spacing(radii) + 2 * np.spacing(np.abs(centers).max(axis=1))
        reach = np.where(radii > 0, (radii + np.nan_to_num(slack)) / math.cos(math.pi / sides), 0)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        return centers[:, None] + reach[:, None, None] * rays


def polygon_areas(outlines: Outlines) -> FloatArray:
    """The area of each concave hull: one part, whose holes wind against its shell."""
    return np.abs(shoelace(Rings.of(outlines), outlines.part_starts)[0])


def polygon_perimeters(outlines: Outlines) -> FloatArray:
    return perimeters(Rings.of(outlines), outlines.part_starts)


def _each(
    fill: _Fill, hulls: Rings, plane: Plane, shape: tuple[int, ...], threads: int | None
) -> FloatArray:
    """Kernels need counter-clockwise corners, so on xz they get all the hulls back to front."""
    corners, starts = hulls
    if plane == "xz":
        corners, starts = corners[::-1].copy(), starts[-1] - starts[::-1]
    out = np.empty((len(starts) - 1, *shape))

    def work(first: int, last: int) -> None:
        size = _WORST_CORNER * int(starts[last] - starts[first])
        these = starts[first : last + 1]
        run_interruptibly(lambda: fill(corners, these, out[first:last]), size=size)

    run_ranges(work, len(out), chunk=_HULLS_AT_ONCE, threads=threads)
    return out[::-1] if plane == "xz" else out
