"""Points in little-endian WKB that are all laid out alike, read where Arrow holds them.

The kernels write the bits of each x and y, and those of NaN for a cell that is laid out otherwise.
Arrow's two layouts of bytes are in its columnar format, under "Variable-size Binary Layout" and
"Variable-size Binary View Layout".
"""

from typing import NamedTuple

from ringfence.cells.parsers.spans import Bytes, Texts
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Int32s, OutInts

_NAN = 0x7FF8 << 48


class PointForm(NamedTuple):
    """A cell of `size` bytes, with x at `x_at`, and y after it.

    After the byte order comes `head`: the type, and then the SRID if `x_at` leaves room for one.
    """

    size: int
    x_at: int
    head: int


@inlined
def _word_at(data: Bytes, at: int) -> int:
    word = 0
    for byte in range(8):
        word |= int(data[unsigned(at) + unsigned(byte)]) << 8 * byte
    return word


@inlined
def _point_at(data: Bytes, at: int, size: int, form: PointForm) -> tuple[int, int]:
    if size == form.size and 0 <= at <= len(data) - size and data[unsigned(at)] == 1:
        # Shifting drops the bytes of x that follow a head with no SRID.
        if (_word_at(data, at + 1) ^ form.head) << 8 * (9 - form.x_at) == 0:
            return _word_at(data, at + form.x_at), _word_at(data, at + form.x_at + 8)
    return _NAN, _NAN


@kernel
def read_points(cells: Texts, form: PointForm, x: OutInts, y: OutInts) -> None:
    for row in range(len(x)):
        start, stop = cells.offsets[row], cells.offsets[row + 1]
        x[row], y[row] = _point_at(cells.data, start, stop - start, form)


@kernel
def read_viewed_points(
    views: Int32s, buffer: int, data: Bytes, form: PointForm, x: OutInts, y: OutInts
) -> int:
    """Read rows until one has its bytes in another buffer than `data`, and return how many.

    A view is four integers: the cell's size, its first bytes, its buffer, and its offset there.
    """
    for row in range(len(x)):
        size = views[4 * row]
        if size == form.size and views[4 * row + 2] != buffer:
            return row
        x[row], y[row] = _point_at(data, int(views[4 * row + 3]), int(size), form)
    return len(x)
