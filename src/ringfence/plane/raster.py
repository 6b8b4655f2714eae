"""Masks and rasters: exactly what the point queries say of each pixel's centre.

An upright grid is filled by scanlines. On a rotated or sheared grid, the rounded centres of a row
are not in line, so no scanline passes through them. But the outlines can be moved into the grid's
own axes and filled there. That rounds too, and can be wrong only for a centre that is very near an
edge. Those few go to the exact point query, as does every centre of a grid in another CRS.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise, product, starmap
from typing import SupportsIndex, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfence.coordinates.crs import Reprojection
from ringfence.coordinates.points import Number, Points, read_number, read_points
from ringfence.core import resources
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Bounds, Outlines
from ringfence.core.ragged import owners, take_zones
from ringfence.core.threads import CHUNK, run_ranges
from ringfence.errors import InputError
from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.raster import (
    DOUBTFUL,
    Affine,
    Axis,
    Flips,
    Image,
    Parts,
    mark_far_columns,
    mark_near_edges,
    paint_tile,
)
from ringfence.plane.locate import GrowingIndex, PolygonIndex, locate_points, lookup_points

#: Height and width.
ShapeLike: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer]
#: An `affine.Affine`, or its first six numbers.
TransformLike: TypeAlias = Iterable[Number] | None

Along = TypeVar("Along", float, FloatArray)
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
Pixels = NDArray[np.signedinteger]
PixelType = np.dtype[np.signedinteger]
Scan = Callable[[Outlines, "PixelGrid"], Pixels]
Query = Callable[[Points], Pixels]
Axes = list[tuple[int, Axis]]

# A centre, a moved vertex and a place along an edge are under 20 roundings in all.
_ERROR = 2.0**-46
# Within this factor of 1, nothing that matters overflows or underflows.
_MODERATE = 2.0**200
# A map of the globe moves the points that are farther east or west.
_MAP_SIDE = 180.0

# Looking up one pixel can cost as much as scanning this many edges.
_EDGES_A_PIXEL = 256

# A thread takes a tile, and paints it a band of rows at a time. A band should fit the cache, but
# each one reads the outlines again, so it grows with them. Its flips take two bits a pixel.
TILE_PIXELS, TILE_SIDE = 1 << 23, 1 << 14
LEAST_BAND, MOST_BAND, BAND_BYTES_A_VERTEX = 1 << 18, 1 << 22, 1 << 9

# From this size on, zeros come from the system, and cost nothing until they are painted.
LAZY_ZEROS = 1 << 25

_SIGNED: list[PixelType] = [np.dtype(kind) for kind in (np.int8, np.int16, np.int32, np.int64)]
_UNUSED = tuple(np.empty(0, dtype) for dtype in _SIGNED)


class PixelGrid(Points):
    """The centres of an image's pixels, row by row. They are computed a range at a time."""

    def __init__(self, shape: ShapeLike, transform: TransformLike) -> None:
        self.shape = self.height, self.width = _read_shape(shape)
        self.size, self.what = self.height * self.width, "pixel"
        self.transform = _IDENTITY if transform is None else _read_transform(transform)

    @property
    def is_upright(self) -> bool:
        """Whether x depends only on the column, and y only on the row."""
        return self.transform[1] == self.transform[3] == 0

    @property
    def is_moved(self) -> bool:
        """Whether longitudes past the antimeridian are folded or left out."""
        return bool(self._moves)

    @property
    def is_reprojected(self) -> bool:
        """Whether the centres are moved to another CRS, where they no longer form a grid."""
        return any(isinstance(move, Reprojection) for move in self._moves)

    def position(self, u: Along, v: Along) -> tuple[Along, Along]:
        """The x and y of a place `u` columns and `v` rows from the corner, before any move. It is
        rounded as the `affine` package does."""
        a, b, c, d, e, f = self.transform
        with np.errstate(all="ignore"):
            return u * a + v * b + c, u * d + v * e + f

    def extent(self) -> Bounds:
        """The bounding box of the centres, before any move. The grid must not be empty."""
        corners = product((0.5, self.width - 0.5), (0.5, self.height - 0.5))
        x, y = zip(*starmap(self.position, corners), strict=True)
        return min(x), min(y), max(x), max(y)

    def centres_at(self, pixels: IntArray) -> tuple[FloatArray, FloatArray]:
        """`columns` for chosen pixels."""
        rows, columns = np.divmod(pixels, self.width)
        return self._moved(*self.position(columns + 0.5, rows + 0.5))

    def columns(self, start: int, stop: int) -> tuple[FloatArray, FloatArray]:
        return self.centres_at(np.arange(start, stop))

    def column_axes(self, left: int, right: int) -> Axes:
        """For a range of columns of an upright grid. A move there depends on x alone."""
        step, _, origin = self.transform[:3]
        if not self.is_moved:
            return _even_axes(left, right, step, origin)
        x = _even_centres(left, right, step, origin)
        with np.errstate(all="ignore"):
            return _axes(self._moved(x, x)[0], step)

    def row_axes(self, top: int, bottom: int) -> Axes:
        return _even_axes(top, bottom, *self.transform[4:])

    def require_memory(self, dtype: DTypeLike) -> None:
        """Refuse an image of this type that would not fit."""
        needed = max(self.height, 1) * max(self.width, 1) * np.dtype(dtype).itemsize
        if needed > resources.SMALL and needed > (room := resources.available_bytes()):
            raise MemoryError(
                f"{self.height:,} by {self.width:,} pixels of {np.dtype(dtype)} do not fit the "
                f"{room / 1e9:.1f} GB of free memory: use larger pixels, or a window at a time"
            )


def _read_shape(shape: ShapeLike) -> tuple[int, int]:
    try:
        height, width = map(operator.index, shape)
        if height >= 0 and width >= 0:
            return height, width
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"shape must be (height, width), two whole numbers of 0 or more, not {shape!r:.60}"
    )


def _read_transform(transform: Iterable[Number]) -> Affine:
    is_affine = hasattr(transform, "to_gdal")
    try:
        given = list(transform if is_affine else np.ravel(list(transform)).tolist())
    except (TypeError, ValueError):
        given = []
    if len(given) < 6 or given[6:] not in ([], [0, 0, 1]):
        raise InputError(
            f"transform must be an Affine or its six numbers, a to f, not {transform!r:.80}"
        )
    a, b, c, d, e, f = (read_number(value, "each number of transform") for value in given[:6])
    if len(given) == 6 and c == e == 0 and b > 0 > f:
        raise InputError(
            f"transform looks like a GDAL geotransform: in rasterio's order it is "
            f"{(b, c, a, e, f, d)}. If it is meant as it is, add 0, 0, 1 to its end"
        )
    if Fraction(a) * Fraction(e) == Fraction(b) * Fraction(d):
        raise InputError(f"transform {(a, b, c, d, e, f)} gives pixels with no area")
    return a, b, c, d, e, f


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
    query = partial(lookup_points, index, threads=1, ranks=ranks)
    if grid.size * _EDGES_A_PIXEL < index.edges:
        return query(grid).astype(dtype).reshape(grid.shape)
    if grid.is_upright and not grid.is_reprojected:
        return scan(index.outlines, grid)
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
        across = grid.column_axes(left, right)
        band = band_bytes // dtype.itemsize // (right - left)

        def work(top: int, bottom: int) -> None:
            flips = _flips(min(band, bottom - top), right - left)
            for row, rows in grid.row_axes(top, bottom):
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
    bits = np.zeros((2 * words + 2 + words // 64, height), np.int64)
    return Flips(bits[:words], bits[words : 2 * words], bits[2 * words : -1], bits[-1])


@np.errstate(all="ignore")
def _even_centres(start: int, stop: int, step: float, origin: float) -> FloatArray:
    return np.arange(start + 0.5, stop) * step + origin


@lru_cache(maxsize=8)  # Frame after frame has the same grid.
def _even_axes(start: int, stop: int, step: float, origin: float) -> Axes:
    return _axes(_even_centres(start, stop, step, origin), step)


def _axes(centres: FloatArray, step: float) -> Axes:
    """Each run of centres that go the way of `step` or are not finite, and where it starts.
    Longitudes that were folded at the antimeridian make more than one."""
    sign = 1.0 if step > 0 else -1.0
    centres = centres if step > 0 else -centres
    finite = np.isfinite(centres)
    breaks = (finite[1:] != finite[:-1]) | (centres[1:] < centres[:-1])
    starts = [0, *(at + 1 for at in breaks.nonzero()[0].tolist()), len(centres)]
    return [(at, Axis(centres[at:stop], sign, 1 / abs(step))) for at, stop in pairwise(starts)]
