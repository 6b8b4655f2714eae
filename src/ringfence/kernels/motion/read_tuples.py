"""Read a frame's positions straight from a list of tuples of floats.

Any reading in Python takes longer than the rest of the frame. This one looks at CPython's objects
in place, as a kernel's entry point does, and keeps the GIL so that nothing changes under it.
"""

from typing import TYPE_CHECKING

from ringfence.native.compiler import brief_kernel
from ringfence.native.deferred import types
from ringfence.native.intrinsics import intrinsic
from ringfence.native.layout import FLOAT_VALUE, LIST_ITEMS, SIZE, TUPLE_ITEMS, TYPE, WORD
from ringfence.native.types import OutIntRows

if TYPE_CHECKING:
    from llvmlite import ir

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
    if word_at(points + TYPE) != classes[0] or word_at(points + SIZE) != bits.shape[1]:
        return False
    for i in range(bits.shape[1]):
        point = word_at(word_at(points + LIST_ITEMS) + i * WORD)
        if word_at(point + TYPE) != classes[1] or word_at(point + SIZE) != width:
            return False
        for axis in range(width):
            value = word_at(point + TUPLE_ITEMS + axis * WORD)
            if word_at(value + TYPE) != classes[2]:
                return False
            if axis == 0 or axis == y_axis:
                bits[min(axis, 1), i] = word_at(value + FLOAT_VALUE)
    return True
