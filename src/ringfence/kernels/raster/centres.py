"""The centres of pixels: where they are, and how many a convex ring covers."""

import numpy as np

from ringfence.kernels.primitives import edge_at
from ringfence.kernels.raster.scanline import Image, paint
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloats, OutInts

# x = a * column + b * row + c, and y = d * column + e * row + f.
Affine = tuple[float, float, float, float, float, float]
#: Neither a zone, nor no zone, nor a mask's 0 or 1.
DOUBTFUL = -2


@inlined
def centre_of(transform: Affine, row: int, column: int) -> tuple[float, float]:
    """Rounded as the `affine` package does."""
    (a, b, c, d, e, f), u, v = transform, column + 0.5, row + 0.5
    return u * a + v * b + c, u * d + v * e + f


@kernel
def fill_chosen_centres(
    transform: Affine, width: int, pixels: Ints, x: OutFloats, y: OutFloats
) -> None:
    """Write the centres of these pixels."""
    for i in range(len(pixels)):
        x[i], y[i] = centre_of(transform, pixels[i] // width, pixels[i] % width)


@kernel
def fill_centres(transform: Affine, width: int, start: int, x: OutFloats, y: OutFloats) -> None:
    """Write the centres of the pixels from `start` on."""
    done = 0
    while done < len(x):
        row, column = divmod(start + done, width)
        count = min(width - column, len(x) - done)
        for i in range(count):
            x[unsigned(done + i)], y[unsigned(done + i)] = centre_of(transform, row, column + i)
        done += count


@inlined
def in_halves(corners: FloatRows, at: int) -> tuple[int, int]:
    """A corner in half pixels from the first centre, so that centres are the even numbers."""
    return int(2 * corners[at, 0]) - 1, int(2 * corners[at, 1]) - 1


@kernel
def count_centres(corners: FloatRows, starts: Ints, counts: OutInts) -> None:
    """Count the centres that each open, convex, counter-clockwise ring covers. Its corners are on
    whole or half pixels. Each row adds its last column and takes away the one before its first."""
    for ring in range(len(counts)):
        start, stop = starts[ring], starts[ring + 1]
        top = bottom = in_halves(corners, start)[1]
        for at in range(start, stop):
            y = in_halves(corners, at)[1]
            top, bottom = max(top, y), min(bottom, y)
        total = 0
        if top == bottom:  # One row of centres.
            total = abs(in_halves(corners, stop - 1)[0] - in_halves(corners, start)[0]) // 2 + 1
        for at in range(start, stop):
            x1, y1 = in_halves(corners, at)
            x2, y2 = in_halves(corners, at + 1 if at + 1 < stop else start)
            rises = y2 > y1
            if not rises:
                x1, y1, x2, y2 = x2, y2, x1, y1
            for y in range(y1 + (y1 & 1), y2 + (y2 == top and y1 < y2), 2):
                crossing, scale = x1 * (y2 - y1) + (x2 - x1) * (y - y1), 2 * (y2 - y1)
                total += crossing // scale if rises else -crossing // scale + 1
        counts[ring] = total


@inlined
def centres_between(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of the pixels, out of so many, whose centres are from `low` to `high`."""
    first, last = np.ceil(low - 0.5), np.floor(high - 0.5)
    return int(lesser(greater(first, 0.0), float(count))), int(
        lesser(greater(last + 1, 0.0), float(count))
    )


@kernel
def mark_near_edges(
    vertices: FloatRows, ring_starts: Ints, doubt: float, height: int, image: Image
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
                    lesser(a, b) - doubt, greater(a, b) + doubt, image.stride
                )
                if left < right:
                    paint(image, row, left, right, DOUBTFUL)


@kernel
def mark_far_columns(transform: Affine, limit: float, height: int, image: Image) -> None:
    """Mark the centres whose x may be over `limit` in size. They are at the ends of the rows."""
    a, b, c = transform[:3]
    for row in range(height):
        origin = (row + 0.5) * b + c
        one, other = (-limit - origin) / a, (limit - origin) / a
        left, right = centres_between(lesser(one, other), greater(one, other), image.stride)
        paint(image, row, 0, left, DOUBTFUL)
        paint(image, row, right, image.stride, DOUBTFUL)
