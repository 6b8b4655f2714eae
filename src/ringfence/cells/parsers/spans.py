"""Searching and copying bytes, a vector at a time."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.native.compiler import inlined
from ringfence.native.deferred import ir, types
from ringfence.native.intrinsics import intrinsic, unsigned, vector_pointer
from ringfence.native.numba_private import cgutils
from ringfence.native.types import Array, Ints

Bytes = Annotated[NDArray[np.uint8], Array("uint8", 1)]

QUOTE, LF, CR, SPACE, TAB = b'"\n\r \t'
WINDOW = 64
_STRIDE = 16


class Texts(NamedTuple):
    """Cells end to end, as Arrow holds them. Each runs from its offset to the next."""

    data: Bytes
    offsets: Ints


@intrinsic
def _equal_bits(_: Any, data: Any, start: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), WINDOW)
        source = vector_pointer(context, builder, data, arguments[0], arguments[1], kind)
        wanted = builder.trunc(arguments[2], kind.element)
        first = builder.insert_element(kind(None), wanted, cgutils.int32_t(0))
        everywhere = builder.shuffle_vector(
            first, first, ir.VectorType(cgutils.int32_t, WINDOW)(None)
        )
        equal = builder.icmp_unsigned("==", builder.load(source, align=1), everywhere)
        return builder.bitcast(equal, ir.IntType(WINDOW))

    return types.int64(data, types.intp, types.int64), generate


@intrinsic
def _copy_stride(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), _STRIDE)
        read = vector_pointer(context, builder, source, arguments[0], arguments[1], kind)
        written = vector_pointer(context, builder, target, arguments[2], arguments[3], kind)
        builder.store(builder.load(read, align=1), written, align=1)

    return types.void(source, types.intp, target, types.intp), generate


@inlined
def places_of(data: Bytes, start: int, byte: int) -> int:
    """A bit for each of the `WINDOW` bytes from `start` on, the first lowest: set for `byte`."""
    if start + WINDOW <= len(data):
        return _equal_bits(data, start, byte)
    bits = 0
    for at in range(start, len(data)):
        bits |= int(data[unsigned(at)] == byte) << (at - start)
    return bits


@inlined
def places_of_marks(data: Bytes, start: int, delimiter: int) -> int:
    """`places_of` all the bytes that mean something in CSV."""
    ends = places_of(data, start, LF) | places_of(data, start, CR)
    return ends | places_of(data, start, delimiter) | places_of(data, start, QUOTE)


@inlined
def copy(source: Bytes, start: int, stop: int, target: Bytes, at: int) -> int:
    """Copy `source[start:stop]` to `at`, and return where it ends there.

    It may also overwrite up to `WINDOW` bytes after that, for which the target must have room.
    """
    size = stop - start
    if stop + _STRIDE > len(source):
        for step in range(size):
            target[unsigned(at + step)] = source[unsigned(start + step)]
        return at + size
    _copy_stride(source, start, target, at)
    done = _STRIDE
    while done < size:
        _copy_stride(source, start + done, target, at + done)
        done += _STRIDE
    return at + size
