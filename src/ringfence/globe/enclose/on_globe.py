"""The outline round each group of longitudes and latitudes.

The hull is the spherical convex hull, whose edges are great circles, and the rectangle and circle
are fitted round it. The area and perimeter are those of that true shape. The written outline is
densified on its outer side, so it covers every point. A group with no area is a point or a line,
and one that fits in no open hemisphere is the whole world.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.globe.ellipsoid import Ellipsoid
from ringfence.globe.enclose.boxes import WHOLE_WORLD, extremes_of, measure_boxes, outline_boxes
from ringfence.globe.enclose.local_projection import fit_circles, fit_rectangles
from ringfence.globe.enclose.spherical_hulls import (
    SphericalPolygons,
    hulls_of,
    new_links,
    unit_vectors,
)
from ringfence.globe.enclose.wkb import LINE, POLYGON, interleaved, to_wkb
from ringfence.kernels.hull.spherical_outline import (
    MARGIN,
    OutlineScratch,
    outline_arcs,
    outline_polygons,
)

# The share of a polygon's area that densifying may add. Half of what is promised, as it is an
# estimate, and the margin adds some.
_AREA_ERROR = 5e-5
# How far the outline of a shape with no area may stray, as a share of its perimeter.
_LINE_ERROR = 5e-6
# A sliver's perimeter gets about this many steps at most, however thin it is.
_MOST_STEPS = 2**19


def enclose_on_globe(
    x: FloatArray, y: FloatArray, starts: IntArray, shape: str, body: Ellipsoid
) -> tuple[pa.Array, FloatArray, FloatArray]:
    """The WKB, area and perimeter of the shape round each run of points."""
    rows, bounds, places, _ = extremes_of(x, y, starts, any_width=shape == "box")
    if shape == "box":
        return outline_boxes(bounds), *measure_boxes(bounds, body)

    polygons, whole = hulls_of(unit_vectors(x, y), starts)
    ends = np.column_stack([bounds[:, 0], y[rows[:, 0]], bounds[:, 2], y[rows[:, 2]]]) + 0.0
    is_box, is_arc = _lines(bounds, ends, places)
    if shape == "circle":
        is_box, is_arc = places == 1, np.zeros_like(is_arc)
    if shape != "hull":
        which = np.flatnonzero(~(whole | is_box | is_arc) & (polygons.sizes > 1))
        fit = fit_circles if shape == "circle" else fit_rectangles
        polygons, whole = _refitted(polygons, which, fit(polygons.take(which), body))
    boxes = np.flatnonzero(is_box | whole)
    arcs, rest = np.flatnonzero(is_arc & ~whole), np.flatnonzero(~(is_box | is_arc | whole))

    areas, perimeters = np.zeros((2, len(whole)))
    bounded = np.flatnonzero(~whole)
    areas[bounded], perimeters[bounded] = polygons.take(bounded).measure(body)
    areas[boxes], bounds[whole] = 0, WHOLE_WORLD
    if whole.any():
        areas[whole] = measure_boxes(np.array([WHOLE_WORLD]), body)[0]
    tolerances = _tolerances(areas / body.radius**2, perimeters / body.radius)
    outlines = [(rest, _outline_polygons(polygons.take(rest), tolerances[rest]))]
    if len(boxes):
        outlines.append((boxes, outline_boxes(bounds[boxes])))
    if len(arcs):
        outlines.append((arcs, _outline_arcs(ends[arcs], tolerances[arcs])))
    return interleaved(outlines), areas, perimeters


def _lines(bounds: FloatArray, ends: FloatArray, places: IntArray) -> tuple[BoolArray, BoolArray]:
    """The groups that a point or line covers as written: straight ones, and densified arcs.

    Any other with no area becomes a very thin polygon.
    """
    west, south, east, north = bounds.T
    is_straight = (west == east) | ((south == 0) & (north == 0))
    widths = (east - west) % 360
    is_clear = (widths > 1e-9) & (widths < 180 - 1e-9) & (south > -90) & (north < 90)
    is_clear &= (ends[:, 0] < 180) & (ends[:, 2] > -180)
    return is_straight, (places == 2) & is_clear & ~is_straight


def _refitted(
    hulls: SphericalPolygons, which: IntArray, fitted: FloatArray
) -> tuple[SphericalPolygons, BoolArray]:
    """With some hulls replaced by those of the `fitted` corners, which are (3, n, sides)."""
    sizes, is_fitted = hulls.sizes, np.zeros(len(hulls.sizes), bool)
    sizes[which], is_fitted[which] = fitted.shape[2], True
    corners, is_new = np.empty((3, sizes.sum())), is_fitted.repeat(sizes)
    corners[:, is_new] = fitted.reshape(3, -1)
    corners[:, ~is_new] = hulls.corners[:, ~is_fitted.repeat(hulls.sizes)]
    return hulls_of(corners, np.append(0, sizes.cumsum()))


def _tolerances(areas: FloatArray, perimeters: FloatArray) -> FloatArray:
    """How many degrees an outline may stray on average, from measures on the unit sphere."""
    breadths = areas / np.maximum(perimeters, MARGIN)
    wanted = np.where(breadths > MARGIN, _AREA_ERROR * breadths, _LINE_ERROR * perimeters)
    return np.degrees(np.maximum(wanted, np.maximum((perimeters / _MOST_STEPS) ** 2, MARGIN / 4)))


def _outline_polygons(polygons: SphericalPolygons, tolerances: FloatArray) -> pa.Array:
    size = 2 * polygons.sizes.max(initial=0) + 4
    scratch = OutlineScratch(new_links(size), np.empty((3, size)), np.empty(size, np.int64))

    def write(first: int, out: FloatArray, sizes: IntArray) -> int:
        starts = polygons.starts[first:]
        return outline_polygons(polygons.corners, starts, tolerances[first:], scratch, out, sizes)

    return to_wkb(*_written(write, len(tolerances)), POLYGON)


def _outline_arcs(ends: FloatArray, tolerances: FloatArray) -> pa.Array:
    def write(first: int, out: FloatArray, sizes: IntArray) -> int:
        return outline_arcs(ends[first:], tolerances[first:], out, sizes)

    return to_wkb(*_written(write, len(ends)), LINE)


def _written(
    write: Callable[[int, FloatArray, IntArray], int], count: int
) -> tuple[FloatArray, IntArray]:
    """Call a kernel with ever more room, each time from the first outline that did not fit."""
    sizes = np.empty((count, 2), np.int64)
    parts: list[FloatArray] = []
    done, room = 0, 64 * count + 4096
    while done < count or not parts:
        out = np.empty((room, 2))
        more = write(done, out, sizes[done:])
        parts.append(out[: sizes[done : done + more].sum()])
        done, room = done + more, 2 * room
    return parts[0] if len(parts) == 1 else np.concatenate(parts), sizes
