"""Batch kernels work through their points in blocks that stay in the first-level cache."""

from ringfence.kernels.compiler import Column, Floats, OutFloats, helper
from ringfence.kernels.intrinsics import memory_from, unsigned


@helper
def copy_column(column: Column, start: int, count: int, out: OutFloats) -> None:
    if column.strides[0] == 16:  # A column of (n, 2) points. The known stride vectorises.
        pairs = memory_from(column, start, 2 * count - 1)
        for i in range(count):
            out[i] = pairs[unsigned(2 * i)]
    else:
        for i in range(count):
            out[i] = column[unsigned(start + i)]


@helper
def read_block(
    x: Column, y: Column, start: int, count: int, buffer: OutFloats
) -> tuple[Floats, Floats]:
    """`count` points as vector instructions need them, with each column's values side by side:
    in place, or in a `buffer` that has room for both."""
    if x.strides[0] == 8 and y.strides[0] == 8:
        return memory_from(x, start, count), memory_from(y, start, count)
    half = len(buffer) // 2
    copy_column(x, start, count, buffer[:half])
    copy_column(y, start, count, buffer[half:])
    return memory_from(buffer, 0, count), memory_from(buffer, half, count)
