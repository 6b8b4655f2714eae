"""Read a frame's positions straight from a list of tuples of floats.

Any reading in Python takes longer than the rest of the frame. This one looks at CPython's objects
in place, as a kernel's entry point does, and keeps the GIL so that nothing changes under it.
"""

import ctypes
from typing import TYPE_CHECKING

from ringfence.native.compiler import brief_kernel
from ringfence.native.deferred import types
from ringfence.native.intrinsics import intrinsic
from ringfence.native.types import OutIntRows

if TYPE_CHECKING:
    from llvmlite import ir

_WORD, _HEADER = ctypes.sizeof(ctypes.c_void_p), object.__basicsize__
# Offsets in `PyObject`, `PyVarObject`, `PyFloatObject`, `PyListObject` and `PyTupleObject`.
_TYPE, _SIZE, _VALUE = _HEADER - _WORD, _HEADER, _HEADER
_LIST_ITEMS, _TUPLE_ITEMS = _HEADER + _WORD, tuple.__basicsize__

#: The `classes` of `copy_floats`.
CLASSES = id(list), id(tuple), id(float)


@intrinsic
def word_at(_: object, address: object) -> tuple[object, object]:
    """The 64 bits at an address."""

    def generate(
        _context: object, builder: "ir.IRBuilder", _signature: object, arguments: "list[ir.Value]"
    ) -> "ir.Value":
        return builder.load(builder.inttoptr(arguments[0], arguments[0].type.as_pointer()))

    return types.int64(types.int64), generate


@brief_kernel
def copy_floats(
    points: int, classes: tuple[int, int, int], width: int, y_axis: int, bits: OutIntRows
) -> bool:
    """Write the bits of x and y to two rows. `points` is the `id` of a live object.

    False unless that is a list as long as the rows, of tuples of `width` floats.
    """
    if word_at(points + _TYPE) != classes[0] or word_at(points + _SIZE) != bits.shape[1]:
        return False
    for i in range(bits.shape[1]):
        point = word_at(word_at(points + _LIST_ITEMS) + i * _WORD)
        if word_at(point + _TYPE) != classes[1] or word_at(point + _SIZE) != width:
            return False
        for axis in range(width):
            value = word_at(point + _TUPLE_ITEMS + axis * _WORD)
            if word_at(value + _TYPE) != classes[2]:
                return False
            if axis == 0 or axis == y_axis:
                bits[min(axis, 1), i] = word_at(value + _VALUE)
    return True
