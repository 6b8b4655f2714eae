"""The polygon of each region of a label image."""

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.crs import CrsLike
from ringfence.core.arrays import IntArray
from ringfence.core.ragged import Rings, assemble
from ringfence.core.threads import run_interruptibly
from ringfence.errors import InputError
from ringfence.kernels.boundary.pixel_outlines import trace_labels
from ringfence.plane.overlay import reversed_rings
from ringfence.plane.raster import PixelGrid, TransformLike
from ringfence.shapes.enclosing.label_hulls import label_runs
from ringfence.shapes.zone_map import ZoneMap
from ringfence.shapes.zones import Zones


def label_polygons(
    image: ArrayLike,
    transform: TransformLike = None,
    background: int | None = 0,
    *,
    crs: CrsLike | None = None,
) -> Zones:
    """The outline of each region of a segmentation, along the edges of its pixels.

    Parameters
    ----------
    image
        A 2-D array of integers or bools. The pixels of one label need not touch, and masked ones
        are in no region.
    transform
        The mapping from a column and a row to x and y, as for `Polygon.mask`. By default they stay
        as they are.
    background
        The label that gets no zone, or None.
    crs
        The CRS of x and y.

    Returns
    -------
    Zones
        One for each label, in ascending order, with the field `label`. Each is a valid polygon with
        its holes and parts, and `rasterize` gives each pixel its own zone back. Pixels that touch
        only at a corner are separate parts, unless other pixels join them.

    Examples
    --------
    >>> zones = label_polygons([[7, 7, 0], [7, 3, 3]])
    >>> zones.attributes["label"].to_pylist(), zones.areas
    ([3, 7], array([2., 3.]))
    >>> zones[0].vertices.tolist()
    [[1.0, 1.0], [3.0, 1.0], [3.0, 2.0], [1.0, 2.0]]
    """
    import pyarrow as pa

    runs = label_runs(image, background)
    grid = PixelGrid(runs.shape, transform)
    a, b, _, d, e, _ = grid.transform
    if a * e == b * d:
        raise InputError("the transform gives the pixels no area")
    rings, parts = _traced(runs.firsts, runs.lasts, runs.starts, runs.shape[1])
    if transform is not None:
        rings.vertices[:] = np.column_stack(grid.position(*rings.vertices.T))
    zones = np.searchsorted(runs.starts, parts, "right") - 1
    outlines = assemble(rings, parts, zones, len(runs.labels))
    outlines = reversed_rings(outlines, np.full(len(parts), a * e < b * d))
    fields = pa.table({"label": runs.labels.astype(runs.labels.dtype.newbyteorder("="))})
    # An edge follows a row of pixels, however far round the world that goes.
    return Zones(ZoneMap.of(outlines, fields, crs=crs, antimeridian="long"))


def _traced(
    firsts: IntArray, lasts: IntArray, starts: IntArray, width: int
) -> tuple[Rings, IntArray]:
    """The rings round runs of pixels, and for each the first run of its part."""
    count, rows = len(firsts), firsts // max(width, 1)
    sides = np.column_stack([firsts + rows, lasts + rows + 1]).ravel()
    scratch = np.arange(count), np.empty(2 * count, np.int64)
    vertices, (ring_starts, parts) = (
        np.empty((5 * count + 2, 2)),
        np.empty((2, count + 1), np.int64),
    )
    rings = run_interruptibly(
        lambda: trace_labels(sides, width + 1, starts, *scratch, vertices, ring_starts, parts),
        size=count,
    )
    return Rings(vertices[: ring_starts[rings]], ring_starts[: rings + 1]), parts[:rings]
