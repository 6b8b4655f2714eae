"""Mark the pixels of a turned grid that a fill in the grid's own axes cannot be sure of."""

import numpy as np

from ringfence.kernels.primitives import edge_at
from ringfence.kernels.raster.centres import Affine
from ringfence.kernels.raster.scanline import Canvas, paint
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import greater, lesser
from ringfence.native.types import FloatRows, Ints

#: Neither a zone, nor no zone, nor a mask's 0 or 1.
DOUBTFUL = -2


@inlined
def centres_between(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of the pixels, out of so many, whose centres are from `low` to `high`."""
    first, last = np.ceil(low - 0.5), np.floor(high - 0.5)
    return int(lesser(greater(first, 0.0), float(count))), int(
        lesser(greater(last + 1, 0.0), float(count))
    )


@kernel
def mark_near_edges(
    vertices: FloatRows, ring_starts: Ints, doubt: float, height: int, canvas: Canvas
) -> None:
    """Mark the centres within `doubt` of an edge along both axes. The vertices are in pixels."""
    for ring in range(len(ring_starts) - 1):
        for start in range(ring_starts[ring], ring_starts[ring + 1] - 1):
            x1, y1, x2, y2 = edge_at(vertices, start)
            if y2 < y1:
                x1, y1, x2, y2 = x2, y2, x1, y1
            top, bottom = centres_between(y1 - doubt, y2 + doubt, height)
            for row in range(top, bottom):
                # A level edge gives infinity or NaN, and so the whole of itself.
                since = greater((row + 0.5 - doubt - y1) / abs(y2 - y1), 0.0)
                until = lesser((row + 0.5 + doubt - y1) / abs(y2 - y1), 1.0)
                a, b = x1 + since * (x2 - x1), x1 + until * (x2 - x1)
                left, right = centres_between(
                    lesser(a, b) - doubt, greater(a, b) + doubt, canvas.stride
                )
                if left < right:
                    paint(canvas, row, left, right, DOUBTFUL)


@kernel
def mark_far_columns(transform: Affine, limit: float, height: int, canvas: Canvas) -> None:
    """Mark the centres whose x may be over `limit` in size. They are at the ends of the rows."""
    a, b, c = transform[:3]
    for row in range(height):
        origin = (row + 0.5) * b + c
        one, other = (-limit - origin) / a, (limit - origin) / a
        left, right = centres_between(lesser(one, other), greater(one, other), canvas.stride)
        paint(canvas, row, 0, left, DOUBTFUL)
        paint(canvas, row, right, canvas.stride, DOUBTFUL)
