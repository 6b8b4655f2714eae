"""An image's shape and transform, checked, and its pixels' centres as points."""

import operator
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ringfence.coordinates.crs import Reprojection
from ringfence.coordinates.forms import Number
from ringfence.coordinates.points import Points, read_number
from ringfence.core import resources
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import Bounds
from ringfence.errors import InputError
from ringfence.kernels.raster.centres import Affine, fill_centres, fill_chosen_centres

#: Height and width.
ShapeLike: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer]
#: An `affine.Affine`, or its first six numbers.
TransformLike: TypeAlias = Iterable[Number] | None

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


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

    def extent(self) -> Bounds:
        """The bounding box of the centres, before any move. The grid must not be empty."""
        a, b, c, d, e, f = self.transform
        corners = [(u, v) for u in (0.5, self.width - 0.5) for v in (0.5, self.height - 0.5)]
        x, y = [u * a + v * b + c for u, v in corners], [u * d + v * e + f for u, v in corners]
        return min(x), min(y), max(x), max(y)

    def centres_at(self, pixels: IntArray) -> tuple[FloatArray, FloatArray]:
        """`columns` for chosen pixels."""
        x, y = np.empty(len(pixels)), np.empty(len(pixels))
        fill_chosen_centres(self.transform, self.width, pixels, x, y)
        return self._moved(x, y)

    def _given(self, start: int, stop: int) -> tuple[FloatArray, FloatArray]:
        x, y = np.empty(stop - start), np.empty(stop - start)
        fill_centres(self.transform, self.width, start, x, y)
        return x, y

    def row_centres(self, start: int, stop: int) -> FloatArray:
        """The y of a range of rows of an upright grid."""
        x, y = np.empty(stop - start), np.empty(stop - start)
        a, b, c, d, e, f = self.transform
        fill_centres((b, a, c, e, d, f), self.height, start, x, y)  # The transposed first row.
        return y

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
