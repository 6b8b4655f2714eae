"""A field of the zones, for each of many points.

Arrow's `take` branches on each null, and is several times slower where some points have no zone.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.cells.columns import Column, flat_cells, is_text, is_view
from ringfence.cells.parsers.spans import WINDOW, find_ends, take_texts
from ringfence.cells.text_buffers import as_texts, new_offsets, scratch
from ringfence.core.arrays import IntArray

_FEW_ROWS = 512  # Arrow takes so many in less time than the calls below need to start.


def as_indices(keys: NDArray[np.integer]) -> pa.Array:
    """The keys, with null for -1. It may share their memory."""
    return _array(pa.int64(), len(keys), _bits(keys >= 0), np.ascontiguousarray(keys, np.int64))


def take_cells(column: Column, indices: pa.Array) -> Column:
    """`column.take(indices)`, for the result of `as_indices`.

    >>> take_cells(pa.array(["a", "b"]), as_indices(np.array([1, -1, 0]))).to_pylist()
    ['b', None, 'a']
    """
    if is_view(column.type):
        return _take_views(column, indices)
    kind, rows = column.type, len(indices)
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    if not (0 < len(column) <= rows - _FEW_ROWS and (is_number or is_text(kind))):
        return column.take(indices)
    cells, (valid, data) = flat_cells(column), indices.buffers()
    keys = np.frombuffer(data, np.int64)
    if cells.null_count:
        valid = _valid_bits(cells, keys)
    if is_number:
        numbers = cells.fill_null(0) if cells.null_count else cells
        return _array(kind, rows, valid, _gather(numbers.to_numpy(), keys))
    texts, offsets = as_texts(cells), new_offsets(rows)
    find_ends(texts, keys, offsets[1:])
    take_texts(texts, keys, out := scratch(offsets[-1] + WINDOW))
    taken = _array(pa.large_string(), rows, valid, offsets, out[: offsets[-1]])
    return taken if kind == taken.type else taken.cast(kind)


def _take_views(column: Column, indices: pa.Array) -> pa.Array:
    """Arrow cannot take views. The 16 bytes of each are copied, and the text is shared."""
    cells, (valid, data) = flat_cells(column, column.type), indices.buffers()
    if not len(cells):
        return pa.nulls(len(indices), cells.type)
    keys, (_, views, *texts) = np.frombuffer(data, np.int64), cells.buffers()
    if cells.null_count:
        valid = _valid_bits(cells, keys)
    views = np.frombuffer(views, np.complex128, len(cells), 16 * cells.offset)
    texts = [text or b"" for text in texts]  # An older Arrow gives None for an empty buffer.
    return _array(cells.type, len(keys), valid, _gather(views, keys), *texts)


def _valid_bits(cells: pa.Array, keys: IntArray) -> NDArray[np.uint8]:
    return _bits(_gather(cells.is_valid().to_numpy(False), keys) & (keys >= 0))


def _gather(values: np.ndarray, keys: IntArray) -> np.ndarray:
    """Left to clip -1 itself, NumPy would branch too. In its default mode it would copy `out`."""
    out = scratch(len(keys), values.dtype.type)
    return values.take(np.maximum(keys, 0), out=out, mode="clip")


def _bits(flags: NDArray[np.bool_]) -> NDArray[np.uint8]:
    return np.packbits(flags, bitorder="little")


def _array(kind: pa.DataType, rows: int, *buffers: pa.Buffer | np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(kind, rows, list(map(pa.py_buffer, buffers)))


def take_rows(column: Column, rows: NDArray[np.integer]) -> Column:
    """`take`, also for the types with string views, which Polars writes and Arrow cannot take."""
    try:
        return column.take(rows)
    except pa.ArrowNotImplementedError:
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        return pa.concat_arrays([whole.slice(run[0], len(run)) for run in runs])
