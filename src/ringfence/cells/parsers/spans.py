"""Searching, copying and joining cells of text, a vector of bytes at a time."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.native.compiler import inlined, kernel
from ringfence.native.deferred import ir, types
from ringfence.native.intrinsics import intrinsic, unsigned, vector_pointer
from ringfence.native.numba_private import cgutils
from ringfence.native.types import Array, Ints, OutBytes, OutInts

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


@inlined
def _append(texts: Texts, number: int, out: OutBytes, at: int) -> int:
    start, stop = texts.offsets[unsigned(number)], texts.offsets[unsigned(number + 1)]
    return copy(texts.data, start, stop, out, at)


@kernel
def join_rows(
    cells: Texts, glue: Texts, lookup: Texts, keys: Ints, place: int, out: OutBytes, ends: OutInts
) -> None:
    """Write each row's cells with `glue` before, between and after them, and note where it ends.

    `cells` has one column after another. At column `place` comes the text that the row's key has
    in `lookup`, whose last is for the key -1. `out` needs `WINDOW` spare bytes.
    """
    rows, width, at = len(ends), len(glue.offsets) - 2, 0
    for row in range(rows):
        cell = row
        for column in range(width):
            at = _append(glue, column, out, at)
            if column == place:
                key = keys[row]
                at = _append(lookup, key + (key < 0) * (len(lookup.offsets) - 1), out, at)
            else:
                at = _append(cells, cell, out, at)
                cell += rows
        at = _append(glue, width, out, at)
        ends[row] = at


@kernel
def quote_cells(cells: Texts, delimiter: int, out: OutBytes, ends: OutInts) -> None:
    """Copy cells, in quotes if CSV needs them, and note where each ends.

    `out` needs room for twice their bytes, two more for each cell, and `WINDOW` spare ones.
    """
    data, at = cells.data, 0
    for row in range(len(ends)):
        start, stop = cells.offsets[row], cells.offsets[row + 1]
        marks = quotes = 0
        for window in range(start, stop, WINDOW):
            own = -1 if stop - window >= WINDOW else (1 << (stop - window)) - 1
            marks |= places_of_marks(data, window, delimiter) & own
            quotes |= places_of(data, window, QUOTE) & own
        out[unsigned(at)] = QUOTE  # Overwritten, if it is not needed.
        at += marks != 0
        if quotes:
            for source in range(start, stop):
                out[at] = out[at + 1] = data[source]
                at += 1 + (data[source] == QUOTE)
        else:
            at = copy(data, start, stop, out, at)
        out[unsigned(at)] = QUOTE
        at += marks != 0
        ends[row] = at


@inlined
def _span(texts: Texts, key: int) -> tuple[int, int]:
    """Where a key's cell starts and stops. The key -1 has an empty one, with no branch."""
    return texts.offsets[unsigned(key + (key < 0))], texts.offsets[unsigned(key + 1)]


@kernel
def find_ends(texts: Texts, keys: Ints, ends: OutInts) -> None:
    """Where each key's cell will end, when they are laid end to end."""
    end = 0
    for row in range(len(keys)):
        start, stop = _span(texts, keys[row])
        end += stop - start
        ends[row] = end


@kernel
def take_texts(texts: Texts, keys: Ints, out: OutBytes) -> None:
    """Lay the keys' cells end to end. `out` needs `WINDOW` spare bytes."""
    at = 0
    for key in keys:
        start, stop = _span(texts, key)
        at = copy(texts.data, start, stop, out, at)
