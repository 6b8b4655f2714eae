"""Fill an image from outlines by scanlines, on an upright grid."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import owners, take_zones
from ringfence.core.threads import run_ranges
from ringfence.errors import InputError
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.raster.scanline import Axis, Canvas, Flips, Parts, paint_tile
from ringfence.plane.raster.pixel_grid import PixelGrid

# A thread takes a tile, and paints it a band of rows at a time. A band should fit the cache, but
# each one reads the outlines again, so it grows with them. Its flips take two bits a pixel.
TILE_PIXELS, TILE_SIDE = 1 << 23, 1 << 14
LEAST_BAND, MOST_BAND, BAND_BYTES_A_VERTEX = 1 << 18, 1 << 22, 1 << 9

# From this size on, zeros come from the system, and cost nothing until they are painted.
LAZY_ZEROS = 1 << 25

_SIGNED = tuple(map(np.dtype, (np.int8, np.int16, np.int32, np.int64)))
_UNUSED = tuple(np.empty(0, dtype) for dtype in _SIGNED)


def scan_mask(outlines: Outlines, grid: PixelGrid, threads: int | None) -> NDArray[np.bool_]:
    """Whether any part covers each pixel of an upright grid."""
    ones = np.ones(len(outlines.part_starts) - 1, np.int64)
    return _scan(outlines, ones, 0, grid, _SIGNED[0], threads).view(np.bool_)


def scan_zones(
    outlines: Outlines,
    grid: PixelGrid,
    ranks: IntArray | None,
    dtype: np.dtype[Any],
    threads: int | None,
) -> NDArray[np.signedinteger]:
    """The first zone that covers each pixel of an upright grid, in the order of any `ranks`."""
    if ranks is None:
        return _scan(outlines, owners(outlines.zone_starts), NO_ZONE, grid, dtype, threads)
    order = np.argsort(ranks, kind="stable")
    ordered = take_zones(outlines, order)
    return _scan(ordered, order[owners(ordered.zone_starts)], NO_ZONE, grid, dtype, threads)


def zone_dtype(count: int, dtype: DTypeLike | None) -> np.dtype[Any]:
    """The type for the numbers of so many zones and -1: the least, unless one is given."""
    fitting = [each for each in _SIGNED if count <= 1 << 8 * each.itemsize - 1]
    try:
        chosen = fitting[0] if dtype is None else np.dtype(dtype)
        if chosen in fitting:
            return chosen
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
    dtype: np.dtype[Any],
    threads: int | None,
) -> NDArray[Any]:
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
                    canvas = Canvas._make([*views, start, grid.width, background])
                    is_real = math.isfinite(rows.centres[0]) and math.isfinite(columns.centres[0])
                    shown = parts if is_real else parts._replace(values=values[:0])
                    paint_tile(shown, columns, rows, flips, canvas, clear)

        height = min(TILE_PIXELS // (right - left), TILE_SIDE)
        run_ranges(work, grid.height, chunk=height, threads=threads)

    image = (np.empty if clear else np.zeros)(grid.size, dtype)
    views = canvas_views(image)
    for left in range(0, grid.width if grid.height else 0, TILE_SIDE):
        scan_strip(left, min(left + TILE_SIDE, grid.width))
    return image.reshape(grid.shape)


def canvas_views(image: NDArray[Any]) -> list[NDArray[Any]]:
    """A flat image in its place among the first fields of a `Canvas`."""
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
    turns = (finite[1:] != finite[:-1]) | (centres[1:] < centres[:-1])
    starts = [0, *(at + 1 for at in turns.nonzero()[0].tolist()), len(centres)]
    return [(at, Axis(centres[at:stop], sign, 1 / abs(step))) for at, stop in pairwise(starts)]
