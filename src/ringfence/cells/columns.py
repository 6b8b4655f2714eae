"""Arrow columns with their storage undone: chunks, dictionaries, extension types and views.

Arrow's compute functions each take only some of these, so code that reads cells flattens first.
Decimals, durations and times are stored as whole numbers of their smallest unit, which lets one
exact integer arithmetic serve for them all.
"""

import functools
import importlib
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.core.arrays import BoolArray, IntArray, ObjectArray
from ringfence.errors import InputError

Column: TypeAlias = pa.Array | pa.ChunkedArray

# Arrow has no 128-bit integers. These hold them, and the engines turn them back.
INT128, UINT128 = pa.decimal256(39, 0), pa.decimal256(40, 0)
# The names of pandas' extension types, whose stored numbers mean nothing to a reader.
PERIOD, INTERVAL = "pandas.period", "pandas.interval"

# By their ids, which are far quicker to compare than the types.
_TEXT = {kind.id for kind in (pa.string(), pa.large_string(), pa.string_view())}
_BYTES = {kind.id for kind in (pa.binary(), pa.large_binary(), pa.binary_view())}
_VIEWS = {pa.string_view().id, pa.binary_view().id}

#: Python's integers stand in where 64 bits are too few.
Integers = NDArray[np.integer] | ObjectArray

TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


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
    if kind.id in _TEXT:
        return pa.large_string()
    return pa.large_binary() if kind.id in _BYTES else kind


def value_type(kind: pa.DataType) -> pa.DataType:
    """The type of a dictionary's values, or else the type itself."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def extension_name(kind: pa.DataType) -> str:
    return getattr(kind, "extension_name", "")


class _Period(pa.ExtensionType):
    """Stands for pandas' own type where there is no pandas, as in the command."""

    def __init__(self, details: bytes = b"") -> None:
        self._details = details
        super().__init__(pa.int64(), PERIOD)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Period) and self._details == other._details

    def __hash__(self) -> int:
        return hash(self._details)

    def __arrow_ext_serialize__(self) -> bytes:
        return self._details

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, details: bytes) -> Self:
        return cls(details)


@functools.cache
def register_periods() -> None:
    """Call this before a file is opened. Arrow reads a period as its ordinal until it is told."""
    try:
        importlib.import_module("pandas.core.arrays.arrow.extension_types")
    except ImportError:
        pa.register_extension_type(_Period())


def is_text(kind: pa.DataType) -> bool:
    return kind.id in _TEXT


def is_view(kind: pa.DataType) -> bool:
    return kind.id in _VIEWS


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)


def holds_text(kind: pa.DataType) -> bool:
    return is_text(value_type(kind))


def holds_bytes(kind: pa.DataType) -> bool:
    return flat_type(kind).id in _BYTES


def holds_numbers(kind: pa.DataType) -> bool:
    """Whether the cells are numbers, or text that may be."""
    kind = value_type(kind)
    return is_number(kind) or is_text(kind) or pa.types.is_null(kind)


def to_integers(cells: pa.Array) -> Integers:
    """A null gives an arbitrary number.

    >>> to_integers(pa.array(["1.50", "-2"]).cast(pa.decimal128(5, 2))).tolist()
    [150, -200]
    """
    kind = cells.type
    if pa.types.is_decimal(kind):
        return _unscaled(cells)
    if pa.types.is_temporal(kind):
        cells = cells.view(_storage(kind))
    return (cells if kind == pa.uint64() else cells.cast(pa.int64())).fill_null(0).to_numpy()


def from_integers(values: Integers, kind: pa.DataType, missing: BoolArray | None) -> pa.Array:
    """The inverse of `to_integers`. It raises `OverflowError` if a value does not fit."""
    if isinstance(kind, pa.ExtensionType):
        return kind.wrap_array(from_integers(values, kind.storage_type, missing))
    if not pa.types.is_decimal(kind):
        storage = _storage(kind) if pa.types.is_temporal(kind) else kind
        return pa.array(values.astype(str(storage)), mask=missing).view(kind)
    values = values.astype(object)
    if (np.abs(values) >= 10**kind.precision).any():
        raise OverflowError
    unscaled = getattr(pa, f"decimal{kind.bit_width}")(kind.precision, 0)
    return pa.array(values, unscaled, mask=missing).view(kind)


def interval_parts(intervals: pa.Array) -> tuple[IntArray, IntArray, IntArray]:
    """The months, days and nanoseconds of calendar intervals, which are 0 for a null."""
    zero = pa.scalar((0, 0, 0), intervals.type)
    parts = _values(intervals.fill_null(zero), _INTERVAL)
    months, days, nanoseconds = (parts[name].astype(np.int64) for name in _INTERVAL.names or ())
    return months, days, nanoseconds


def to_durations(intervals: pa.Array) -> pa.Array:
    """Calendar intervals, which are DuckDB's only durations. A day is taken as 24 hours."""
    months, days, nanoseconds = interval_parts(intervals)
    if months.any():
        raise InputError("an interval of months has no fixed length. Give it in days")
    if (nanoseconds % 1000).any() or (np.abs(days) > 10**8).any():
        raise InputError("an interval is too fine or too long for a duration in microseconds")
    ticks = days * 86400 * 10**6 + nanoseconds // 1000
    return from_integers(ticks, pa.duration("us"), np.asarray(intervals.is_null(), bool))


def _storage(kind: pa.DataType) -> pa.DataType:
    return pa.int64() if kind.bit_width == 64 else pa.int32()


def _unscaled(decimals: pa.Array) -> Integers:
    """A decimal is stored as words of 64 bits in two's complement, the lowest first."""
    if decimals.type.bit_width < 128:
        decimals = decimals.cast(pa.decimal128(38, decimals.type.scale))
    words = _values(decimals, np.dtype((np.int64, decimals.type.bit_width // 64)))
    if (words[:, 1:] == words[:, :1] >> 63).all():
        return words[:, 0]
    total = words[:, -1].astype(object)
    for word in words.view(np.uint64).T[-2::-1]:
        total = (total << 64) + word.astype(object)
    return total


def _values(cells: pa.Array, dtype: np.dtype) -> np.ndarray:
    data = cells.buffers()[1] or b""
    return np.frombuffer(data, dtype, len(cells), cells.offset * dtype.itemsize)
