"""Turn whatever holds numbers into NumPy arrays, and those into float64 with nothing lost."""

from collections.abc import Callable, Iterator, Set
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ringfence.errors import InputError

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
ObjectArray = NDArray[np.object_]
Array = TypeVar("Array", bound=NDArray[Any])

# Names the value at a flat position, for an error message.
Namer = Callable[[int], str]

# Every integer up to here is a float64.
EXACT_INTEGERS = 2**53


def as_array(values: object) -> NDArray[Any]:
    """`values` as an array of real numbers or of objects, without a needless copy."""
    if type(values) is np.ndarray:  # Before `np.ma` is touched, which takes a while to load.
        array = values
    elif isinstance(values, np.ndarray):
        array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    else:
        array = _convert(list(values) if isinstance(values, Iterator | Set) else values)
    if array.dtype.kind not in "fiubO":
        kind = "text" if array.dtype.kind in "UST" else array.dtype.name
        raise InputError(f"coordinates must be real numbers, not {kind}")
    return array


def _convert(values: Any) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError("every point must have the same number of coordinates") from error
    # Beside a float or a null, NumPy rounds a large integer without a word.
    declared = str(getattr(values, "dtype", getattr(values, "type", ""))).lower()
    if array.dtype.kind == "f" and not declared.startswith(("float", "double")):
        if (np.abs(array) >= EXACT_INTEGERS).any():
            for listing in ("to_pylist", "to_list"):
                values = getattr(values, listing)() if hasattr(values, listing) else values
            return np.array(values, dtype=object)
    return array


def as_floats(values: NDArray[Any], name: Namer) -> FloatArray:
    """A 1-D array from `as_array` as float64. Nulls and masked values become NaN."""
    if type(values) is not np.ndarray:
        masked = np.ma.getmaskarray(values)
        return np.where(masked, np.nan, as_floats(np.ma.filled(values, 0), name))
    if values.dtype == np.float64 and values.flags.aligned:
        return values
    if values.dtype.kind == "O":
        return np.array([_as_float(value, name, at) for at, value in enumerate(values)], np.float64)
    floats = values.astype(np.float64)
    if values.dtype.kind in "iu" and values.itemsize == 8 and len(values):
        if floats.max() >= EXACT_INTEGERS or floats.min() <= -EXACT_INTEGERS:
            for at in np.flatnonzero(np.abs(floats) >= EXACT_INTEGERS).tolist():
                _as_float(values[at], name, at)
    return floats


def _as_float(value: object, name: Namer, at: int) -> float:
    if isinstance(value, Integral):
        whole = int(value)
        if whole.bit_length() > 1024 or (whole and whole // (whole & -whole)).bit_length() > 53:
            shown = whole if whole.bit_length() <= 128 else f"of {whole.bit_length()} bits"
            raise InputError(f"{name(at)}: float64 cannot hold the integer {shown} exactly")
    if isinstance(value, Real | Decimal):
        return float(value)
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return np.nan
    raise InputError(f"{name(at)}: coordinates must be real numbers, not {value!r:.60}")


def frozen(array: Array) -> Array:
    """Make an array that we own read-only."""
    array.setflags(False)  # type: ignore[call-arg]  # Naming `write` takes twice as long.
    return array
