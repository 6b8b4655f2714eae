"""Arrow's text as the kernels take it, and lines made of its columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.cells.parsers.spans import WINDOW, Texts, join_rows
from ringfence.core.arrays import IntArray

_NOTHING = Texts(np.empty(0, np.uint8), np.zeros(1, np.int64))


class LookedUp(NamedTuple):
    """A column whose cells are those of `texts` at `keys`. The last is for the key -1."""

    texts: pa.Array
    keys: NDArray[np.integer]


def scratch(count: int, dtype: type[np.generic] = np.uint8) -> np.ndarray:
    """`np.empty` from Arrow's pool, which reuses pages that malloc would have to fault in again."""
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def as_texts(cells: pa.Array) -> Texts:
    """The buffers of strings, large strings or large bytes. A null cell may hold anything."""
    if not len(cells):
        return _NOTHING
    _, offsets, data = cells.buffers()
    kind = np.dtype(np.int32 if cells.type == pa.string() else np.int64)
    bounds = np.frombuffer(offsets, kind, len(cells) + 1, kind.itemsize * cells.offset)
    return Texts(np.frombuffer(data or b"", np.uint8), bounds.astype(np.int64, copy=False))


def bytes_of(cells: pa.Array) -> NDArray[np.uint8]:
    """The cells' bytes, end to end."""
    data, offsets = as_texts(cells)
    return data[offsets[0] : offsets[-1]]


def new_offsets(count: int) -> IntArray:
    """For so many cells. A kernel fills in all but the first."""
    offsets = scratch(count + 1, np.int64)
    offsets[0] = 0
    return offsets


def as_cells(data: NDArray[np.uint8], offsets: IntArray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data[: offsets[-1]])]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def joined(parts: Sequence[str | pa.Array | LookedUp], rows: int) -> pa.Array:
    """Each row's parts end to end. Columns are large strings, not null. One may be looked up.

    >>> joined(["<", pa.array(["a", "b"], pa.large_string()), ">"], 2).to_pylist()
    ['<a>', '<b>']
    """
    glue = [b""]
    columns: list[pa.Array] = []
    lookup, keys, place, size = _NOTHING, _NOTHING.offsets, -1, 0
    for part in parts:
        if isinstance(part, str):
            glue[-1] += part.encode()
            continue
        if isinstance(part, LookedUp):
            lookup, place = as_texts(part.texts), len(columns)
            keys = np.ascontiguousarray(part.keys, np.int64)
            size = np.diff(lookup.offsets)[keys].sum()
        else:
            columns.append(part)
        glue.append(b"")
    cells = as_texts(pa.concat_arrays(columns)) if columns else _NOTHING
    bounds = np.cumsum([0, *map(len, glue)], dtype=np.int64)
    between = Texts(np.frombuffer(b"".join(glue) + bytes(WINDOW), np.uint8), bounds)
    out, offsets = scratch(size + cells.offsets[-1] + rows * bounds[-1] + WINDOW), new_offsets(rows)
    join_rows(cells, between, lookup, keys, place, out, offsets[1:])
    return as_cells(out, offsets)
