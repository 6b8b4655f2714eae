"""Scanline fill by the even-odd rule, with each crossing settled by the exact predicate.

A pixel is painted exactly when a part covers its centre, so a centre on an edge is painted. Of
parts that overlap, the first wins.

Where an edge crosses a row, it flips one bit: that of the first pixel whose centre is not left of
it. A part's spans then run from one set bit to the next, so crossings are never sorted, and any
number of them fits the same buffer. A centre on an edge sets a bit of another kind.

After the fill come two questions about the centres of pixels: how many a convex ring covers, and
which of them rounding leaves in doubt.

Source: Ackland and Weste, "The edge flag algorithm", IEEE Transactions on Computers 30 (1981).
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.kernels.exact.orientation import ROUNDOFF, UNDERFLOW, orientation
from ringfence.kernels.primitives import Segment, box_at, edge_at
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, lowest_bit, unsigned
from ringfence.native.types import (
    Array,
    FloatRows,
    Floats,
    Ints,
    OutInt8s,
    OutInt32s,
    OutIntRows,
    OutInts,
)

# A crossing is six roundings of at most the size of the ends' x. The rest pays for the comparison.
CROSSING_ERROR = 16 * ROUNDOFF

OutInt16s = Annotated[NDArray[np.int16], Array("int16", 1, writable=True)]
# x = a * column + b * row + c, and y = d * column + e * row + f.
Affine = tuple[float, float, float, float, float, float]
#: Neither a zone, nor no zone, nor a mask's 0 or 1.
DOUBTFUL = -2


class Parts(NamedTuple):
    """Outlines, with each part's bounding box and the value to paint it in."""

    vertices: FloatRows
    ring_starts: Ints
    part_starts: Ints
    boxes: FloatRows
    values: Ints


class Flips(NamedTuple):
    """Zeros between uses. `crossed[w, row]` and `touched[w, row]` have the bits of 64 columns, and
    `used` a bit for each `w`, so that a row's empty words are never read."""

    crossed: OutIntRows
    touched: OutIntRows
    used: OutIntRows
    has_touches: OutInts


class Axis(NamedTuple):
    """The centres of columns or rows, times `sign`, which makes them ascend. Mirroring is exact
    and changes no answer. `density` is centres to a unit, and serves only for guesses."""

    centres: Floats
    sign: float
    density: float


class Image(NamedTuple):
    """The flat image, in whichever of these is not empty, and where a tile's rows start."""

    int8s: OutInt8s
    int16s: OutInt16s
    int32s: OutInt32s
    int64s: OutInts
    start: int
    stride: int
    background: int


@inlined
def fill(pixels: NDArray[np.signedinteger], start: int, stop: int, value: int) -> None:
    for at in range(start, stop):
        pixels[unsigned(at)] = value


@inlined
def paint(image: Image, row: int, start: int, stop: int, value: int) -> None:
    first = image.start + row * image.stride
    start, stop = first + start, first + stop
    if len(image.int8s):
        fill(image.int8s, start, stop, value)
    elif len(image.int16s):
        fill(image.int16s, start, stop, value)
    elif len(image.int32s):
        fill(image.int32s, start, stop, value)
    else:
        fill(image.int64s, start, stop, value)


@inlined
def guess_first(axis: Axis, value: float) -> int:
    """About where the centres reach a value: from 0 to their number, even for NaN."""
    place = np.ceil((value - axis.centres[0]) * axis.density)
    return int(lesser(greater(place, 0.0), float(len(axis.centres))))


@inlined
def first_from(axis: Axis, value: float) -> int:
    """The first centre that is not below a value."""
    centres, low, high = axis.centres, 0, len(axis.centres)
    at = guess_first(axis, value)
    if at == 0 or centres[unsigned(at - 1)] < value:
        if at == high or centres[unsigned(at)] >= value:
            return at
    while low < high:
        at = (low + high) >> 1
        low, high = (at + 1, high) if centres[unsigned(at)] < value else (low, at)
    return low


@helper
def bisect_row(columns: Floats, edge: Segment, y: float, guess: int) -> tuple[int, bool]:
    """The first column whose centre is not left of a rising edge, and whether it is on the edge.
    It tries the guess and its neighbours first."""
    x1, y1, x2, y2 = edge
    low, high, touches = 0, len(columns), False
    at = min(guess, high - 1)
    while low < high:
        side = orientation(x1, y1, x2, y2, columns[unsigned(at)], y)
        if side > 0:
            low = at + 1
        else:
            high, touches = at, side == 0
        at = (low if side > 0 else high - 1) if abs(at - guess) <= 1 else (low + high) >> 1
    return low, touches


@inlined
def note_word(flips: Flips, row: int, column: int) -> tuple[int, int]:
    """Mark the word of a pixel as used, and return its position."""
    word = column >> 6
    flips.used[unsigned(word >> 6), unsigned(row)] |= 1 << (word & 63)
    return unsigned(word), unsigned(row)


@inlined
def scan_row_exactly(edge: Segment, columns: Axis, y: float, row: int, flips: Flips) -> None:
    """Flip the bit where a rising or level edge crosses a row, and mark the centres on it."""
    (x1, y1, x2, y2), xs = edge, columns.centres
    if (y1 < y) & (y < y2) & (x1 != x2):
        guess = guess_first(columns, x1 + (y - y1) * ((x2 - x1) / (y2 - y1)))
        column, touches = bisect_row(xs, edge, y, guess)
        last = xs[unsigned(column)] if touches else 0.0
    else:  # The row meets an end, an upright edge, or all of a level one.
        one, other = x1 if y == y1 else x2, x2 if y == y2 else x1
        column, touches, last = first_from(columns, lesser(one, other)), True, greater(one, other)
    if y < y2:
        flips.crossed[note_word(flips, row, column)] ^= 1 << (column & 63)
    while touches and column < len(xs) and xs[unsigned(column)] <= last:
        flips.touched[note_word(flips, row, column)] |= 1 << (column & 63)
        flips.has_touches[unsigned(row)], column = True, column + 1


@inlined
def scan_edge(edge: Segment, columns: Axis, rows: Axis, flips: Flips) -> None:
    """`scan_row_exactly` for each row. Mostly a rounded crossing is well clear of any centre."""
    x1, y1, x2, y2 = edge
    xs, ys, slope = columns.centres, rows.centres, (x2 - x1) / (y2 - y1)
    doubt = CROSSING_ERROR * (abs(x1) + abs(x2)) + UNDERFLOW * (y2 - y1 + 1)
    row = first_from(rows, y1)
    while row < len(ys) and ys[unsigned(row)] <= y2:
        y = ys[unsigned(row)]
        x = x1 + (y - y1) * slope
        column = guess_first(columns, x)
        before = xs[unsigned(column - 1)] if column else -np.inf
        after = xs[unsigned(column)] if column < len(xs) else np.inf
        if (x - before > doubt) & (after - x > doubt) & (y < y2):
            flips.crossed[note_word(flips, row, column)] ^= 1 << (column & 63)
        else:
            scan_row_exactly(edge, columns, y, row, flips)
        row += 1


@inlined
def paint_spans(flips: Flips, row: int, image: Image, value: int) -> None:
    """Paint between each pair of a row's crossings, and forget them."""
    start, inside, at = 0, False, unsigned(row)
    for group in range(len(flips.used)):
        used = flips.used[group, at]
        flips.used[group, at] = used if flips.has_touches[at] else 0
        while used:
            word, used = (group << 6) + lowest_bit(used), used & used - 1
            bits, flips.crossed[unsigned(word), at] = flips.crossed[unsigned(word), at], 0
            while bits:
                column = (word << 6) + lowest_bit(bits)
                if inside:
                    paint(image, row, start, column, value)
                start, inside, bits = column, not inside, bits & bits - 1


@inlined
def paint_boundary(flips: Flips, row: int, image: Image, value: int) -> None:
    """Paint a row's centres that are on edges, and forget them and its used words."""
    at = unsigned(row)
    flips.has_touches[at] = False
    for group in range(len(flips.used)):
        used, flips.used[group, at] = flips.used[group, at], 0
        while used:
            word, used = (group << 6) + lowest_bit(used), used & used - 1
            bits, flips.touched[unsigned(word), at] = flips.touched[unsigned(word), at], 0
            while bits:
                column, bits = (word << 6) + lowest_bit(bits), bits & bits - 1
                paint(image, row, column, column + 1, value)


@inlined
def mirrored(axis: Axis, low: float, high: float) -> tuple[float, float]:
    return (low, high) if axis.sign > 0 else (-high, -low)


@inlined
def paint_band(parts: Parts, columns: Axis, rows: Axis, flips: Flips, image: Image) -> None:
    """Paint the parts from the last to the first, so that the first wins."""
    vertices, ring_starts, part_starts, boxes, values = parts
    xs, ys = columns.centres, rows.centres
    lowest, highest = ys[0], ys[len(ys) - 1]
    for part in range(len(values) - 1, -1, -1):
        box = box_at(boxes, part)
        left, right = mirrored(columns, box[0], box[2])
        bottom, top = mirrored(rows, box[1], box[3])
        if top < lowest or bottom > highest or right < xs[0] or left > xs[len(xs) - 1]:
            continue
        for ring in range(part_starts[part], part_starts[part + 1]):
            for start in range(ring_starts[ring], ring_starts[ring + 1] - 1):
                x1, y1, x2, y2 = edge_at(vertices, start)
                y1, y2 = y1 * rows.sign, y2 * rows.sign
                if (greater(y1, y2) >= lowest) & (lesser(y1, y2) <= highest):
                    x1, x2 = x1 * columns.sign, x2 * columns.sign
                    edge = (x1, y1, x2, y2) if y1 <= y2 else (x2, y2, x1, y1)
                    scan_edge(edge, columns, rows, flips)
        row = first_from(rows, bottom)
        while row < len(ys) and ys[unsigned(row)] <= top:
            paint_spans(flips, row, image, values[part])
            if flips.has_touches[unsigned(row)]:
                paint_boundary(flips, row, image, values[part])
            row += 1


@kernel
def paint_tile(
    parts: Parts,
    columns: Axis,
    rows: Axis,
    flips: Flips,
    image: Image,
    clear: bool,
) -> None:
    """Paint the pixels that each part covers and, with `clear`, the background.

    It takes as many rows at a time as `flips` has, so that they stay in the cache.
    `flips` needs one bit more than there are columns.
    """
    int8s, int16s, int32s, int64s, start, stride, background = image
    height, width = len(flips.has_touches), len(columns.centres)
    for top in range(0, len(rows.centres), height):
        band = Axis(rows.centres[top : top + height], rows.sign, rows.density)
        image = Image(int8s, int16s, int32s, int64s, start + top * stride, stride, background)
        # Processors fill one long stretch of memory much sooner than many short ones.
        joined = len(band.centres) if width == stride else 1
        for row in range(0, len(band.centres) if clear else 0, joined):
            paint(image, row, 0, joined * width, background)
        paint_band(parts, columns, band, flips, image)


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
