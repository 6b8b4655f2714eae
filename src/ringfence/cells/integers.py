"""Integers, decimals, durations and times as whole numbers of their smallest unit, and back.

Arrow stores them all so, which lets one exact integer arithmetic serve for every one.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.core.arrays import BoolArray, IntArray, ObjectArray
from ringfence.errors import InputError

#: Python's integers stand in where 64 bits are too few.
Integers = NDArray[np.integer] | ObjectArray

TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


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
        return pa.array(values.astype(storage.to_pandas_dtype()), mask=missing).view(kind)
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
