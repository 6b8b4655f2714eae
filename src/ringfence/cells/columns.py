"""Arrow columns with their storage undone: chunks, dictionaries, extension types and views.

Arrow's compute functions each take only some of these, so code that reads cells flattens first.
"""

from typing import TypeAlias

import pyarrow as pa

Column: TypeAlias = pa.Array | pa.ChunkedArray

# Arrow has no 128-bit integers. These hold them, and the engines turn them back.
INT128, UINT128 = pa.decimal256(39, 0), pa.decimal256(40, 0)

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


def flat_cells(column: Column, kind: pa.DataType | None = None) -> pa.Array:
    """The column as one array of its `flat_type`, or else of `kind`. It copies only what it must.

    >>> flat_cells(pa.chunked_array([["a"], ["b"]]).dictionary_encode()).type
    DataType(large_string)
    """
    kind = kind or flat_type(column.type)
    if not len(column):
        return pa.array([], kind)
    chunks = [_flat_chunk(chunk, kind) for chunk in getattr(column, "chunks", [column])]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _flat_chunk(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if isinstance(cells, pa.ExtensionArray):
        return _flat_chunk(cells.storage, kind)
    if isinstance(cells, pa.DictionaryArray):
        cells = flat_cells(cells.dictionary).take(cells.indices)
    return cells if cells.type == kind else cells.cast(kind)


def flat_type(kind: pa.DataType) -> pa.DataType:
    """The type under any dictionary and extension. Text and bytes have their large types."""
    kind = value_type(kind)
    if isinstance(kind, pa.BaseExtensionType):
        return flat_type(kind.storage_type)
    return pa.large_string() if kind in _TEXT else pa.large_binary() if kind in _BYTES else kind


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type of a dictionary's values, or else the type itself."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_pandas_type(kind: pa.DataType) -> bool:
    """Whether it is a period or an interval, whose stored numbers mean nothing to a reader."""
    return isinstance(kind, pa.ExtensionType) and kind.extension_name.startswith("pandas.")


def is_text(kind: pa.DataType) -> bool:
    return kind in _TEXT


def is_view(kind: pa.DataType) -> bool:
    return kind in (pa.string_view(), pa.binary_view())


def holds_text(kind: pa.DataType) -> bool:
    return is_text(value_type(kind))


def holds_bytes(kind: pa.DataType) -> bool:
    return bool(flat_type(kind) == pa.large_binary())


def holds_numbers(kind: pa.DataType) -> bool:
    """Whether the cells are numbers, or text that may be."""
    kind = value_type(kind)
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return is_text(kind) or any(test(kind) for test in tests)
