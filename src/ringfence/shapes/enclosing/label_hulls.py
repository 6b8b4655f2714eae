"""The convex hull of each region of a label image."""

import operator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.core.arrays import BoolArray, IntArray
from ringfence.core.ragged import Rings
from ringfence.errors import InputError
from ringfence.kernels.raster import count_centres
from ringfence.plane.hull.find_corners import corners_of_runs
from ringfence.shapes.enclosing.hulls import Hulls

Pixels = NDArray[np.integer | np.bool_]
Enclose = Literal["corners", "midpoints", "centers"]

# The points of a region's row that can be corners of its hull: 0 for the row's first pixel or 1
# for its last, and x and y within that pixel.
_CANDIDATES = {
    "corners": [(0, 0, 0), (0, 0, 1), (1, 1, 0), (1, 1, 1)],
    "midpoints": [(0, 0, 0.5), (0, 0.5, 0), (0, 0.5, 1), (1, 0.5, 0), (1, 0.5, 1), (1, 1, 0.5)],
    "centers": [(0, 0.5, 0.5), (1, 0.5, 0.5)],
}


class LabelHulls(Hulls):
    """The result of `label_hulls`: `Hulls` in ascending order of label.

    `counts` is each region's number of pixels, and `indices` has the pixel of each corner, as a
    position in the flattened image. An image of background alone gives no hulls.

    Examples
    --------
    >>> hulls = label_hulls([[7, 0, 7], [7, 7, 7]])
    >>> hulls.labels, hulls.counts, hulls.covered_counts
    (array([7]), array([5]), array([6]))
    """

    @property
    def covered_counts(self) -> IntArray:
        """How many pixels have their centre in each hull or on it.

        With `enclose="midpoints"` this is scikit-image's `area_convex`.
        """
        counts = np.empty(len(self), np.int64)
        count_centres(*self._corners, counts)
        return counts


def label_hulls(
    image: ArrayLike, *, enclose: Enclose = "corners", background: int | None = 0
) -> LabelHulls:
    """The convex hull of each region of a segmentation.

    x is the column and y the row. As in `Polygon.mask`, a pixel is the unit square whose centre is
    `(column + 0.5, row + 0.5)`.

    Parameters
    ----------
    image
        A 2-D array of integers or bools. The pixels of one label need not touch, and masked ones
        are in no region.
    enclose
        What a hull covers of each pixel: its "corners", and so all of it, the "midpoints" of its
        sides, as in scikit-image, or only the pixels' "centers", as in OpenCV.
    background
        The label that gets no hull, or None.

    Returns
    -------
    LabelHulls
        Only with "centers" can a hull be a point or a line.

    Examples
    --------
    >>> hulls = label_hulls([[1, 0, 2], [1, 1, 2]])
    >>> hulls.areas, hulls.counts / hulls.areas  # The second is solidity.
    (array([3.5, 2. ]), array([0.85714286, 1.        ]))
    """
    if not isinstance(enclose, str) or enclose not in _CANDIDATES:
        raise InputError(f"enclose must be one of {', '.join(_CANDIDATES)}, not {enclose!r:.60}")
    shape, labels, run_starts, firsts, lasts = label_runs(image, background)
    counts = np.add.reduceat(lasts - firsts + 1, run_starts[:-1])

    # Only the first and the last pixel of a region's row can hold a corner.
    width = max(shape[1], 1)
    starts_row = _changes(firsts // width)
    starts_row[run_starts[:-1]] = True
    rows = np.flatnonzero(starts_row)
    ends = np.column_stack([firsts[rows], np.maximum.reduceat(lasts, rows)])
    candidates = np.array(_CANDIDATES[enclose], np.float64)
    sides = candidates[:, 0].astype(np.int64)
    points = np.empty((len(rows), len(sides), 2))
    points[..., 0] = (ends % width)[:, sides] + candidates[:, 1]
    points[..., 1] = ends[:, :1] // width + candidates[:, 2]

    starts = np.searchsorted(rows, run_starts) * len(sides)
    flat = points.reshape(-1, 2)
    corners, corner_starts = corners_of_runs(Rings(flat, starts))
    row, candidate = np.divmod(corners, len(sides))
    indices = ends[row, sides[candidate]]
    return LabelHulls(labels, counts, corner_starts, indices, flat[corners], None)


class LabelRuns(NamedTuple):
    """The runs of one label along an image's rows: by label, and then in order."""

    shape: tuple[int, ...]
    labels: Pixels
    #: Where each label's runs start, and where the last one's end.
    starts: IntArray
    #: Each run's first and last pixel, as positions in the flattened image.
    firsts: IntArray
    lasts: IntArray


def label_runs(image: ArrayLike, background: int | None) -> LabelRuns:
    """Check a user's image, and find its runs but for those of the background or under a mask."""
    (pixels, masked), background = _read_image(image), _read_background(background)
    firsts = np.flatnonzero(
        _changes(pixels) if masked is None else _changes(pixels) | _changes(masked)
    )
    lasts, values = np.append(firsts, pixels.size)[1:] - 1, pixels.take(firsts)
    kept = np.ones(len(values), np.bool_) if masked is None else ~masked.take(firsts)
    if background is not None:
        kept &= values != background
    order = np.flatnonzero(kept)[np.argsort(values[kept], kind="stable")]
    starts = np.append(np.flatnonzero(_changes(values[order])), len(order))
    return LabelRuns(pixels.shape, values[order[starts[:-1]]], starts, firsts[order], lasts[order])


def _read_image(image: ArrayLike) -> tuple[Pixels, BoolArray | None]:
    try:
        pixels = np.asarray(image)
    except ValueError:
        raise InputError("every row of a label image must have the same length") from None
    if pixels.ndim != 2:
        raise InputError(f"a label image must have the shape (height, width), not {pixels.shape}")
    if pixels.dtype.kind not in "iub":
        raise InputError(f"a label image must hold integers or bools, not {pixels.dtype.name}")
    return pixels, np.ma.getmaskarray(np.asanyarray(image)) if hasattr(image, "filled") else None


def _read_background(background: int | None) -> int | None:
    try:
        return None if background is None else operator.index(background)
    except TypeError:
        raise InputError(f"background must be an integer or None, not {background!r:.60}") from None


def _changes(values: Pixels) -> BoolArray:
    """Whether each value is the first of its row, or differs from the one before."""
    changes = np.empty(values.shape, np.bool_)
    changes[..., :1] = True
    np.not_equal(values[..., 1:], values[..., :-1], out=changes[..., 1:])
    return changes
