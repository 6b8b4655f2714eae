"""Measure, or fit a shape round, each of many hulls. One hull is a run of corners."""

from collections.abc import Callable

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.ragged import Rings
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.kernels.enclose.min_rectangle import RECTANGLE_WORDS, fill_rectangles
from ringfence.kernels.enclose.rotating_calipers import fill_diameters, fill_widths
from ringfence.kernels.enclose.welzl_circle import fill_circles
from ringfence.kernels.measure.rings import measure_hulls
from ringfence.shapes.enclosing.circle import Circles
from ringfence.shapes.enclosing.rectangle import Rectangles

_HULLS_AT_ONCE = 4096
# Where coordinates span the whole range of floats, a corner costs as much as this many points.
_WORST_CORNER = 100

_Fill = Callable[[FloatArray, IntArray, FloatArray], None]


def areas_and_perimeters(hulls: Rings) -> tuple[FloatArray, FloatArray]:
    areas, perimeters = np.empty((2, len(hulls.starts) - 1))
    run_interruptibly(lambda: measure_hulls(*hulls, areas, perimeters), size=len(hulls.vertices))
    return frozen(areas), frozen(perimeters)


def diameters(hulls: Rings, plane: Plane) -> FloatArray:
    return _each(fill_diameters, hulls, plane, (), None)


def widths(hulls: Rings, plane: Plane) -> FloatArray:
    return _each(fill_widths, hulls, plane, (), None)


def rectangles(hulls: Rings, plane: Plane, threads: int | None = None) -> Rectangles:
    """No hull may be empty."""

    def fill(corners: FloatArray, starts: IntArray, out: FloatArray) -> None:
        fill_rectangles(corners, starts, plane == "xz", out)

    return Rectangles(_each(fill, hulls, plane, (RECTANGLE_WORDS,), threads), plane)


def circles(hulls: Rings, plane: Plane, threads: int | None = None) -> Circles:
    """No hull may be empty. They may wind either way."""

    def fill(corners: FloatArray, starts: IntArray, out: FloatArray) -> None:
        fill_circles(corners, starts, np.empty(starts[-1] - starts[0], np.int64), out)

    return Circles(_each(fill, hulls, None, (3,), threads), plane)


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
