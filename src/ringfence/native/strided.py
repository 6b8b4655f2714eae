"""Read points from columns of any stride, in the form that vector instructions need."""

from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import memory_from, prefetch, unsigned
from ringfence.native.types import Column, Floats, OutFloats

# Points to fetch in advance. The processor's own prefetching does not run far enough ahead to
# overlap the wait for memory with the work.
AHEAD = 512


@inlined
def are_rows(x: Column, y: Column) -> bool:
    """Whether these are the two columns of one (n, 2) array."""
    return x.strides[0] == 16 and y.strides[0] == 16 and y.ctypes.data - x.ctypes.data == 8


@inlined
def prefetch_ahead(x: Column, y: Column, start: int, count: int) -> None:
    for line in range(count // 8):
        prefetch(x, start + AHEAD + 8 * line)
        prefetch(y, start + AHEAD + 8 * line + 4)  # In (n, 2) rows, this is the other cache line.


@inlined
def read_block(
    x: Column, y: Column, start: int, count: int, buffer: OutFloats
) -> tuple[Floats, Floats]:
    """`count` points with each column's values side by side: in place, or in `buffer`."""
    prefetch_ahead(x, y, start, count)
    if x.strides[0] == 8 and y.strides[0] == 8:
        return memory_from(x, start, count), memory_from(y, start, count)
    half = len(buffer) // 2
    if are_rows(x, y):
        pairs = memory_from(x, start, 2 * count)
        for i in range(count):
            buffer[i], buffer[unsigned(half + i)] = pairs[2 * i], pairs[2 * i + 1]
    else:
        for i in range(count):
            buffer[i], buffer[unsigned(half + i)] = x[unsigned(start + i)], y[unsigned(start + i)]
    return memory_from(buffer, 0, count), memory_from(buffer, half, count)
