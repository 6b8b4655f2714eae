"""Fill an image on any grid: upright, turned or sheared.

Once rounded, the centres of a slanting row are not in line, so no scanline passes through them.
But the outlines can be moved into the grid's own axes and filled there. That rounds too, and can
be wrong only for a centre that is very near an edge. Those few go to the exact point query.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Points, read_points
from ringfence.core.arrays import BoolArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.threads import CHUNK, run_ranges
from ringfence.kernels.raster.centres import DOUBTFUL, mark_far_columns, mark_near_edges
from ringfence.kernels.raster.scanline import Canvas
from ringfence.plane.locate import locate_points, lookup_points
from ringfence.plane.raster.pixel_grid import PixelGrid
from ringfence.plane.raster.rasterize import canvas_views, scan_mask, scan_zones
from ringfence.plane.strategy import GrowingIndex, PolygonIndex

Scan = Callable[[Outlines, PixelGrid], NDArray[Any]]
Query = Callable[[Points], NDArray[Any]]

# A centre, a moved vertex and a place along an edge are under 20 roundings in all.
_ERROR = 2.0**-46
# Within this factor of 1, nothing that matters overflows or underflows.
_MODERATE = 2.0**200
# A map of the globe moves the points that are farther east or west.
_MAP_SIDE = 180.0


def fill_mask(index: PolygonIndex, grid: PixelGrid, threads: int | None) -> BoolArray:
    """Whether a polygon covers each pixel."""
    if grid.is_upright:
        return scan_mask(index.outlines, grid, threads)
    scan = partial(scan_mask, threads=threads)
    query = partial(locate_points, index, answers=(0, 1, 1), threads=1)
    return _turned(index.outlines, grid, np.dtype(np.int8), scan, query, threads).view(np.bool_)


def fill_zones(
    index: GrowingIndex,
    grid: PixelGrid,
    ranks: IntArray | None,
    dtype: np.dtype[Any],
    threads: int | None,
) -> NDArray[np.signedinteger]:
    """The first zone that covers each pixel, or with `ranks` the first of least rank."""
    scan = partial(scan_zones, ranks=ranks, dtype=dtype, threads=threads)
    if grid.is_upright and not grid.is_reprojected:
        return scan(index.outlines, grid)
    query = partial(lookup_points, index, threads=1, ranks=ranks)
    return _turned(index.outlines, grid, dtype, scan, query, threads)


def _turned(
    outlines: Outlines,
    grid: PixelGrid,
    dtype: np.dtype[Any],
    scan: Scan,
    query: Query,
    threads: int | None,
) -> NDArray[Any]:
    """What `query` says of each centre. `scan` must say the same on an upright grid."""
    if grid.is_reprojected or (moved := _in_pixels(outlines, grid)) is None:
        image = np.full(grid.size, DOUBTFUL, dtype)
    else:
        pixels, doubt = moved
        image = scan(pixels, PixelGrid((grid.height, grid.width), None)).view(dtype).reshape(-1)
        canvas = Canvas._make([*canvas_views(image), 0, grid.width, 0])
        mark_near_edges(*pixels[:2], doubt, grid.height, canvas)
        if grid.is_moved:
            slack = _ERROR * (_reach(grid)[0] + _MAP_SIDE)
            mark_far_columns(grid.transform, _MAP_SIDE - slack, grid.height, canvas)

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
