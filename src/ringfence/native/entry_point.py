"""Write the C function through which Python calls a kernel.

Numba's own needs Numba's dispatcher to check the arguments. This one reads the headers of arrays
and tuples in place and checks them in a few instructions, so a call is both safe and quick.
"""

import ctypes
import sys
from typing import Any

import numpy as np

from ringfence.native.deferred import ir, types
from ringfence.native.loader import ENTRY
from ringfence.native.numba_private import Call, cgutils, new_array

_WORD = ctypes.sizeof(ctypes.c_void_p)
_HEADER = object.__basicsize__

# Offsets in CPython's objects, and in NumPy 2's `PyArrayObject` and `PyArray_Descr`.
_TYPE, _TUPLE_SIZE, _TUPLE_ITEMS = _HEADER - _WORD, _HEADER, tuple.__basicsize__
_DATA, _NDIM, _SHAPE, _STRIDES, _BASE, _DTYPE, _FLAGS = range(_HEADER, _HEADER + 7 * _WORD, _WORD)
_KIND, _BYTE_ORDER, _ITEM_SIZE = (_HEADER + _WORD + offset for offset in (0, 2, 16))

_LAYOUT_FLAGS = {"A": 0, "C": 0x1, "F": 0x2}
_WRITEABLE = 0x400
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def add_entry(module: Any, call: Call, *, name: str, nogil: bool) -> None:
    """Add a `METH_FASTCALL` function whose `self` is the tuple `(numpy.ndarray, tuple)`."""
    pointer = call.context.get_value_type(types.pyobject)
    declared = ir.FunctionType(pointer, [pointer, pointer.as_pointer(), cgutils.intp_t])
    function = ir.Function(module, declared, ENTRY)
    builder = ir.IRBuilder(function.append_basic_block())
    classes, objects, count = function.args
    reader = _Reader(call, builder, classes)

    expected = len(call.argument_types)
    reader.require_equal(count, expected, f"{name} takes {expected} arguments")
    arguments = []
    for at, kind in enumerate(call.argument_types):
        value = builder.load(builder.gep(objects, [count.type(at)]))
        arguments.append(reader.read(kind, value, f"argument {at + 1} of {name} must be {kind}"))
    call.emit(builder, arguments, nogil=nogil)


class _Reader:
    """Emits the code that turns Python objects into a kernel's values, or raises `TypeError`."""

    def __init__(self, call: Call, builder: Any, classes: Any) -> None:
        self.context, self.builder, self.python = call.context, builder, call.python_api(builder)
        self.ndarray, self.tuple = (self.item(classes, at) for at in range(2))
        self.refusals: dict[str, Any] = {}

    def read(self, kind: Any, value: Any, complaint: str) -> Any:
        if isinstance(kind, types.Array):
            return self.read_array(kind, value, complaint)
        if isinstance(kind, types.BaseTuple):
            self.require_instance(value, self.tuple, complaint)
            self.require_equal(self.field(value, _TUPLE_SIZE, cgutils.intp_t), len(kind), complaint)
            items = [self.read(of, self.item(value, at), complaint) for at, of in enumerate(kind)]
            return self.context.make_tuple(self.builder, kind, items)
        if kind == types.float64:
            number = self.python.float_as_double(value)
            with self.builder.if_then(self.builder.fcmp_ordered("==", number, number.type(-1))):
                self.leave_if(self.python.c_api_error())
            return number
        native = self.python.to_native_value(kind, value)
        self.leave_if(native.is_error)
        return native.value

    def read_array(self, kind: Any, array: Any, complaint: str) -> Any:
        builder, byte, word = self.builder, cgutils.int8_t, cgutils.intp_t
        self.require_instance(array, self.ndarray, complaint)
        self.require_equal(self.field(array, _NDIM, cgutils.int32_t), kind.ndim, complaint)
        needed = cgutils.int32_t(_LAYOUT_FLAGS[kind.layout] | (_WRITEABLE if kind.mutable else 0))
        flags = builder.and_(self.field(array, _FLAGS, cgutils.int32_t), needed)
        self.require_equal(flags, needed.constant, complaint)

        dtype, wanted = self.field(array, _DTYPE, array.type), np.dtype(str(kind.dtype))
        self.require_equal(self.field(dtype, _KIND, byte), ord(wanted.kind), complaint)
        self.require_equal(self.field(dtype, _ITEM_SIZE, word), wanted.itemsize, complaint)
        order = self.field(dtype, _BYTE_ORDER, byte)
        self.require(builder.icmp_signed("!=", order, byte(_SWAPPED)), complaint)

        shape, strides = (
            [self.field(values, axis * _WORD, word) for axis in range(kind.ndim)]
            for values in (self.field(array, at, array.type) for at in (_SHAPE, _STRIDES))
        )
        data = self.field(array, _DATA, self.context.get_data_type(kind.dtype).as_pointer())
        return new_array(self.context, builder, kind, data=data, shape=shape, strides=strides)

    def field(self, value: Any, offset: int, kind: Any) -> Any:
        start = self.builder.bitcast(value, cgutils.voidptr_t)
        address = self.builder.gep(start, [cgutils.intp_t(offset)])
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()))

    def item(self, items: Any, at: int) -> Any:
        return self.field(items, _TUPLE_ITEMS + at * _WORD, items.type)

    def require_instance(self, value: Any, base: Any, complaint: str) -> None:
        own = self.field(value, _TYPE, base.type)
        with self.builder.if_then(self.builder.icmp_unsigned("!=", own, base)):
            declared = ir.FunctionType(cgutils.int32_t, [base.type, base.type])
            test = cgutils.get_or_insert_function(self.builder.module, declared, "PyType_IsSubtype")
            self.require_equal(self.builder.call(test, [own, base]), 1, complaint)

    def require_equal(self, value: Any, expected: int, complaint: str) -> None:
        self.require(self.builder.icmp_signed("==", value, value.type(expected)), complaint)

    def require(self, condition: Any, complaint: str) -> None:
        builder = self.builder
        if complaint not in self.refusals:
            self.refusals[complaint] = builder.append_basic_block()
            with builder.goto_block(self.refusals[complaint]):
                self.python.err_set_string("PyExc_TypeError", complaint)
                builder.ret(self.python.get_null_object())
        onwards = builder.append_basic_block()
        builder.cbranch(condition, onwards, self.refusals[complaint]).set_weights([99, 1])
        builder.position_at_end(onwards)

    def leave_if(self, has_raised: Any) -> None:
        with self.builder.if_then(has_raised, likely=False):
            self.builder.ret(self.python.get_null_object())
