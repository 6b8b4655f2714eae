"""Fill an image from outlines: by scanlines if the grid is upright, else by point queries."""

import math
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.outlines import Outlines
from ringfence.geometry.core.ragged import owners
from ringfence.geometry.raster.pixel_grid import PixelGrid
from ringfence.geometry.runtime.threads import run_ranges
from ringfence.geometry.search.strategy import GrowingIndex
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.raster.scanline import Axis, Canvas, Flips, paint_parts

# A tile's flips take a bit a pixel. Smaller tiles would read a large part's edges more often.
TILE_PIXELS = 1 << 21
TILE_SIDE = 1 << 14

_SIGNED = tuple(map(np.dtype, (np.int8, np.int16, np.int32, np.int64)))
_UNUSED = tuple(np.empty(0, dtype) for dtype in _SIGNED)


def scan_mask(outlines: Outlines, grid: PixelGrid, threads: int | None) -> NDArray[np.bool_]:
    """Whether any part covers each pixel of an upright grid."""
    image = np.zeros(grid.shape, np.int8)
    _scan(outlines, np.ones(len(outlines.part_starts) - 1, np.int64), grid, image, 0, threads)
    return image.view(np.bool_)


def scan_zones(
    outlines: Outlines, grid: PixelGrid, dtype: np.dtype[Any], threads: int | None
) -> NDArray[np.signedinteger]:
    """The first zone that covers each pixel of an upright grid."""
    image = np.empty(grid.shape, dtype)
    _scan(outlines, owners(outlines.zone_starts), grid, image, NO_ZONE, threads)
    return image


def look_up_zones(
    index: GrowingIndex, grid: PixelGrid, dtype: np.dtype[Any], threads: int | None
) -> NDArray[np.signedinteger]:
    """The same for any grid. Once rounded, the centres of a slanting row are not in line."""
    image = np.empty(grid.size, dtype)
    lookup, chunk = index.lookup_path(grid.size)

    def work(start: int, stop: int) -> None:
        zones = np.empty(stop - start, np.int64)
        lookup(*grid.columns(start, stop), zones)
        image[start:stop] = zones

    run_ranges(work, grid.size, chunk=chunk, threads=threads)
    return image.reshape(grid.shape)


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
    grid: PixelGrid,
    image: NDArray[Any],
    background: int,
    threads: int | None,
) -> None:
    """Paint each part's value, a tile at a time. A background of 0 must be there already."""
    parts = (*outlines[:3], outlines.part_bounds(), values)

    band = min(TILE_PIXELS // max(min(grid.width, TILE_SIDE), 1), TILE_SIDE)
    spare: dict[int, Flips] = {}  # One a thread: the kernel leaves them as zeros.

    def scan_strip(left: int, right: int) -> None:
        across = list(_axes(grid.columns(left, right)[0], grid.transform[0]))

        def work(top: int, bottom: int) -> None:
            if (thread := threading.get_ident()) not in spare:
                spare[thread] = _flips(min(band, grid.height), right - left)
            if background:
                image[top:bottom, left:right] = background
            for row, rows in _axes(grid.row_centres(top, bottom), grid.transform[4]):
                for column, columns in across:
                    canvas = _canvas(image, top + row, left + column)
                    paint_parts(*parts, columns, rows, spare[thread], canvas)

        run_ranges(work, grid.height, chunk=band, threads=threads)

    for left in range(0, grid.width, TILE_SIDE):  # The first strip is the widest.
        scan_strip(left, min(left + TILE_SIDE, grid.width))


def _flips(height: int, width: int) -> Flips:
    words = width // 64 + 1
    bits = np.zeros((words + 1 + words // 64, height), np.int64)
    return Flips(bits[:words], bits[words:])


def _axes(centres: FloatArray, step: float) -> Iterator[tuple[int, Axis]]:
    """Each run of finite centres that go the way of `step`, and where it starts. Longitudes
    that were folded at the antimeridian make more than one."""
    sign = 1.0 if step > 0 else -1.0
    centres = centres * sign
    if math.isfinite(centres[0]) and math.isfinite(centres[-1]):
        if np.count_nonzero(centres[1:] >= centres[:-1]) == len(centres) - 1:
            yield 0, Axis(centres, sign, 1 / abs(step))
            return
    finite = np.isfinite(centres)
    turns = (finite[1:] != finite[:-1]) | (centres[1:] < centres[:-1])
    for start, stop in pairwise([0, *(turns.nonzero()[0] + 1).tolist(), len(centres)]):
        if finite[start]:
            yield start, Axis(centres[start:stop], sign, 1 / abs(step))


def _canvas(image: NDArray[Any], row: int, column: int) -> Canvas:
    pixels = image.reshape(-1)[row * image.shape[1] + column :]
    views = [pixels if unused.dtype == image.dtype else unused for unused in _UNUSED]
    return Canvas._make([*views, image.shape[1]])
