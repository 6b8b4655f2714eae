"""Fill an image with exactly what the point queries say of each pixel's centre.

An upright grid is filled by scanlines. On a rotated or sheared grid, the rounded centres of a row
are not in line, so no scanline passes through them. But the outlines can be moved into the grid's
own axes and filled there. That rounds too, and can be wrong only for a centre that is very near an
edge. Those few go to the exact point query, as does every centre of a grid in another CRS.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfence.coordinates.points import Points, read_points
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import owners, take_zones
from ringfence.core.threads import CHUNK, run_ranges
from ringfence.errors import InputError
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.raster.centres import DOUBTFUL, mark_far_columns, mark_near_edges
from ringfence.kernels.raster.scanline import Axis, Flips, Image, Parts, paint_tile
from ringfence.plane.locate import locate_points, lookup_points
from ringfence.plane.raster.pixel_grid import PixelGrid
from ringfence.plane.strategy import GrowingIndex, PolygonIndex

Pixels = NDArray[np.signedinteger]
PixelType = np.dtype[np.signedinteger]
Scan = Callable[[Outlines, "PixelGrid"], Pixels]
Query = Callable[[Points], Pixels]

# A centre, a moved vertex and a place along an edge are under 20 roundings in all.
_ERROR = 2.0**-46
# Within this factor of 1, nothing that matters overflows or underflows.
_MODERATE = 2.0**200
# A map of the globe moves the points that are farther east or west.
_MAP_SIDE = 180.0

# A thread takes a tile, and paints it a band of rows at a time. A band should fit the cache, but
# each one reads the outlines again, so it grows with them. Its flips take two bits a pixel.
TILE_PIXELS, TILE_SIDE = 1 << 23, 1 << 14
LEAST_BAND, MOST_BAND, BAND_BYTES_A_VERTEX = 1 << 18, 1 << 22, 1 << 9

# From this size on, zeros come from the system, and cost nothing until they are painted.
LAZY_ZEROS = 1 << 25

_SIGNED: list[PixelType] = [np.dtype(kind) for kind in (np.int8, np.int16, np.int32, np.int64)]
_UNUSED = tuple(np.empty(0, dtype) for dtype in _SIGNED)


def fill_mask(index: PolygonIndex, grid: PixelGrid, threads: int | None) -> BoolArray:
    """Whether a polygon covers each pixel."""
    if grid.is_upright:
        return _scan_mask(index.outlines, grid, threads).view(np.bool_)
    scan = partial(_scan_mask, threads=threads)
    query = partial(locate_points, index, answers=(0, 1, 1), threads=1)
    return _by_scan_and_query(index.outlines, grid, np.dtype(np.int8), scan, query, threads).view(
        np.bool_
    )


def fill_zones(
    index: GrowingIndex,
    grid: PixelGrid,
    ranks: IntArray | None,
    dtype: PixelType,
    threads: int | None,
) -> Pixels:
    """The first zone that covers each pixel, or with `ranks` the first of least rank."""
    scan = partial(_scan_zones, ranks=ranks, dtype=dtype, threads=threads)
    if grid.is_upright and not grid.is_reprojected:
        return scan(index.outlines, grid)
    query = partial(lookup_points, index, threads=1, ranks=ranks)
    return _by_scan_and_query(index.outlines, grid, dtype, scan, query, threads)


def _by_scan_and_query(
    outlines: Outlines,
    grid: PixelGrid,
    dtype: PixelType,
    scan: Scan,
    query: Query,
    threads: int | None,
) -> Pixels:
    """What `query` says of each centre. `scan` must say the same on an upright grid."""
    if grid.is_reprojected or (moved := _in_pixels(outlines, grid)) is None:
        image = np.full(grid.size, DOUBTFUL, dtype)
    else:
        pixels, doubt = moved
        image = scan(pixels, PixelGrid((grid.height, grid.width), None)).reshape(-1)
        target = Image._make([*_views(image), 0, grid.width, 0])
        mark_near_edges(*pixels[:2], doubt, grid.height, target)
        if grid.is_moved:
            slack = _ERROR * (_reach(grid)[0] + _MAP_SIDE)
            mark_far_columns(grid.transform, _MAP_SIDE - slack, grid.height, target)

    def settle(start: int, stop: int) -> None:
        if image[start:stop].min() == DOUBTFUL:
            doubtful = start + np.flatnonzero(image[start:stop] == DOUBTFUL)
            image[doubtful] = query(read_points(*grid.centres_at(doubtful)))

    run_ranges(settle, grid.size, chunk=2 * CHUNK, threads=threads)
    return image.reshape(grid.shape)


def _in_pixels(outlines: Outlines, grid: PixelGrid) -> tuple[Outlines, float] | None:
    """The outlines in columns and rows, and how many pixels rounding may have moved them and the
    centres. None if that would leave most centres in doubt."""
    a, b, c, d, e, f = grid.transform
    if not all(1 / _MODERATE < abs(each) < _MODERATE for each in (a, b, d, e) if each):
        return None
    determinant = Fraction(a) * Fraction(e) - Fraction(b) * Fraction(d)
    inverse = np.array([float(Fraction(each) / determinant) for each in (e, -b, -d, a)])
    inverse = inverse.reshape(2, 2)
    with np.errstate(all="ignore"):
        steps = outlines.vertices - (c, f)
        sizes = _reach(grid) + np.abs(steps).max(initial=0)
        doubt = float(_ERROR * (np.abs(inverse) @ sizes).max())
    if not (doubt < 0.25 and _ERROR * _reach(grid)[0] < 1):
        return None
    return outlines._replace(
        vertices=steps[:, :1] * inverse[:, 0] + steps[:, 1:] * inverse[:, 1]
    ), doubt


def _reach(grid: PixelGrid) -> NDArray[np.float64]:
    """A bound on the terms that make each centre's x, and its y."""
    return np.abs(grid.transform).reshape(2, 3) @ (grid.width, grid.height, 1)


def _scan_mask(outlines: Outlines, grid: PixelGrid, threads: int | None) -> Pixels:
    """1 where a part covers each pixel of an upright grid."""
    ones = np.ones(len(outlines.part_starts) - 1, np.int64)
    return _scan(outlines, ones, 0, grid, _SIGNED[0], threads)


def _scan_zones(
    outlines: Outlines,
    grid: PixelGrid,
    ranks: IntArray | None,
    dtype: PixelType,
    threads: int | None,
) -> Pixels:
    """The first zone that covers each pixel of an upright grid, in the order of any `ranks`."""
    if ranks is None:
        return _scan(outlines, owners(outlines.zone_starts), NO_ZONE, grid, dtype, threads)
    order = np.argsort(ranks, kind="stable")
    ordered = take_zones(outlines, order)
    return _scan(ordered, order[owners(ordered.zone_starts)], NO_ZONE, grid, dtype, threads)


def zone_dtype(count: int, dtype: DTypeLike | None) -> PixelType:
    """The type for the numbers of so many zones and -1: the least, unless one is given."""
    fitting = [each for each in _SIGNED if count <= 1 << 8 * each.itemsize - 1]
    try:
        chosen = fitting[0] if dtype is None else np.dtype(dtype)
        if chosen in fitting:
            return cast(PixelType, chosen)
    except (TypeError, ValueError):
        chosen = dtype  # type: ignore[assignment]
    raise InputError(
        f"dtype must hold -1 and the numbers of {count:,} zones: "
        f"{' or '.join(map(str, fitting))}, not {chosen}"
    )


def _scan(
    outlines: Outlines,
    values: IntArray,
    background: int,
    grid: PixelGrid,
    dtype: PixelType,
    threads: int | None,
) -> Pixels:
    """An image with each part's value on the pixels that it covers."""
    parts = Parts(*outlines[:3], outlines.part_bounds(), values)
    band_bytes = min(max(len(outlines.vertices) * BAND_BYTES_A_VERTEX, LEAST_BAND), MOST_BAND)
    clear = background != 0 or grid.size < LAZY_ZEROS

    def scan_strip(left: int, right: int) -> None:
        across = _axes(grid.columns(left, right)[0], grid.transform[0])
        band = band_bytes // dtype.itemsize // (right - left)

        def work(top: int, bottom: int) -> None:
            flips = _flips(min(band, bottom - top), right - left)
            for row, rows in _axes(grid.row_centres(top, bottom), grid.transform[4]):
                for column, columns in across:
                    start = (top + row) * grid.width + left + column
                    target = Image._make([*views, start, grid.width, background])
                    is_real = math.isfinite(rows.centres[0]) and math.isfinite(columns.centres[0])
                    shown = parts if is_real else parts._replace(values=values[:0])
                    paint_tile(shown, columns, rows, flips, target, clear)

        height = min(TILE_PIXELS // (right - left), TILE_SIDE)
        run_ranges(work, grid.height, chunk=height, threads=threads)

    image = (np.empty if clear else np.zeros)(grid.size, dtype)
    views = _views(image)
    for left in range(0, grid.width if grid.height else 0, TILE_SIDE):
        scan_strip(left, min(left + TILE_SIDE, grid.width))
    return image.reshape(grid.shape)


def _views(image: Pixels) -> list[Pixels]:
    """A flat image in its place among the first fields of an `Image`."""
    return [image if unused.dtype == image.dtype else unused for unused in _UNUSED]


def _flips(height: int, width: int) -> Flips:
    words = width // 64 + 1
    bits = np.zeros((2 * words + 3 + words // 64, height), np.int64)
    return Flips(bits[:words], bits[words : 2 * words], bits[2 * words : -2], bits[-2], bits[-1])


def _axes(centres: FloatArray, step: float) -> list[tuple[int, Axis]]:
    """Each run of centres that go the way of `step` or are not finite, and where it starts.
    Longitudes that were folded at the antimeridian make more than one."""
    sign = 1.0 if step > 0 else -1.0
    centres = centres if step > 0 else -centres
    if math.isfinite(centres[0]) and math.isfinite(centres[-1]):
        if np.count_nonzero(centres[1:] >= centres[:-1]) == len(centres) - 1:
            return [(0, Axis(centres, sign, 1 / abs(step)))]
    finite = np.isfinite(centres)
    breaks = (finite[1:] != finite[:-1]) | (centres[1:] < centres[:-1])
    starts = [0, *(at + 1 for at in breaks.nonzero()[0].tolist()), len(centres)]
    return [(at, Axis(centres[at:stop], sign, 1 / abs(step))) for at, stop in pairwise(starts)]
