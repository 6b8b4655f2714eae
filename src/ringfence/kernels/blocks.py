"""Batch kernels work through their points in blocks that stay in the first-level cache."""

from ringfence.kernels.compiler import Column, Floats, OutFloats, inlined
from ringfence.kernels.intrinsics import memory_from, unsigned


@inlined
def read_block(
    x: Column, y: Column, start: int, count: int, buffer: OutFloats
) -> tuple[Floats, Floats]:
    """`count` points as vector instructions need them, with each column's values side by side:
    in place, or in a `buffer` that has room for both."""
    if x.strides[0] == 8 and y.strides[0] == 8:
        return memory_from(x, start, count), memory_from(y, start, count)
    half = len(buffer) // 2
    if x.strides[0] == y.strides[0] == 16 and y.ctypes.data - x.ctypes.data == 8:
        pairs = memory_from(x, start, 2 * count)  # Rows of (n, 2) points, which vectors can split.
        for i in range(count):
            buffer[i], buffer[unsigned(half + i)] = (
                pairs[unsigned(2 * i)],
                pairs[unsigned(2 * i + 1)],
            )
    else:
        for i in range(count):
            buffer[i], buffer[unsigned(half + i)] = x[unsigned(start + i)], y[unsigned(start + i)]
    return memory_from(buffer, 0, count), memory_from(buffer, half, count)
