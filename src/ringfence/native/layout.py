"""Where the fields of CPython's and NumPy's objects lie. Compiled code reads them in place."""

import ctypes
import sys

import numpy as np

from ringfence.errors import InstallError

WORD, _HEADER = ctypes.sizeof(ctypes.c_void_p), object.__basicsize__

# `PyObject`, `PyVarObject`, `PyFloatObject`, `PyListObject` and `PyTupleObject`.
TYPE, SIZE, FLOAT_VALUE = _HEADER - WORD, _HEADER, _HEADER
LIST_ITEMS, TUPLE_ITEMS = _HEADER + WORD, tuple.__basicsize__
# NumPy 2's `PyArrayObject` and `PyArray_Descr`.
DATA, NDIM, SHAPE, STRIDES, _BASE, DTYPE, FLAGS = range(_HEADER, _HEADER + 7 * WORD, WORD)
KIND, BYTE_ORDER, ITEM_SIZE = (_HEADER + WORD + offset for offset in (0, 2, 16))

LAYOUT_FLAGS = {"A": 0, "C": 0x1, "F": 0x2}
WRITEABLE = 0x400
SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def check() -> None:
    """Read known objects at these offsets, and refuse a Python or NumPy that has moved a field."""
    if not (_python_fits() and _numpy_fits()):
        raise InstallError(
            f"Ringfence's kernels cannot read the objects of Python {sys.version.split()[0]} with "
            f"NumPy {np.__version__}. Upgrade Ringfence, or install an earlier NumPy 2."
        )


def _word_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


# In both, a pointer is followed only once the fields around it have proved right.
def _python_fits() -> bool:
    number = 1.5
    pair, row = (None, number), [None, None, number]
    return (
        _word_at(id(pair) + TYPE) == id(tuple)
        and ctypes.c_double.from_address(id(number) + FLOAT_VALUE).value == number
        and (_word_at(id(pair) + SIZE), _word_at(id(row) + SIZE)) == (2, 3)
        and _word_at(id(pair) + TUPLE_ITEMS + WORD) == id(number)
        and _word_at(_word_at(id(row) + LIST_ITEMS) + 2 * WORD) == id(number)
    )


def _numpy_fits() -> bool:
    array = np.empty((3, 5), np.dtype(np.int32).newbyteorder())
    start, dtype = id(array), id(array.dtype)
    flags = ctypes.c_int.from_address(start + FLAGS).value
    return (
        _word_at(start + DATA) == array.ctypes.data
        and ctypes.c_int.from_address(start + NDIM).value == 2
        and _word_at(start + DTYPE) == dtype
        and flags & (LAYOUT_FLAGS["C"] | LAYOUT_FLAGS["F"]) == LAYOUT_FLAGS["C"]
        and flags & WRITEABLE != 0
        and ctypes.string_at(dtype + KIND, 1) == b"i"
        and ctypes.string_at(dtype + BYTE_ORDER, 1)[0] == SWAPPED
        and _word_at(dtype + ITEM_SIZE) == 4
        and _word_at(_word_at(start + SHAPE) + WORD) == 5
        and _word_at(_word_at(start + STRIDES)) == 20
    )
