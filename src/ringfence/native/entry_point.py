"""Write the C function through which Python calls a kernel.

Numba's own needs Numba's dispatcher to check the arguments. This one reads the headers of arrays
and tuples in place and checks them in a few instructions, so a call is both safe and quick.
"""

from typing import Any

import numpy as np

from ringfence.native import layout
from ringfence.native.deferred import ir, types
from ringfence.native.numba_private import Compiled, cgutils, new_array


def entry_code(kernel: Compiled, *, symbol: str, name: str, nogil: bool) -> str:
    """LLVM code for a `METH_FASTCALL` function whose `self` is `loader.NEEDED_OBJECTS`."""
    module, pointer = ir.Module(), kernel.context.get_value_type(types.pyobject)
    declared = ir.FunctionType(pointer, [pointer, pointer.as_pointer(), cgutils.intp_t])
    function = ir.Function(module, declared, symbol)
    builder = ir.IRBuilder(function.append_basic_block())
    needed_objects, objects, count = function.args
    reader = _Reader(kernel, builder, needed_objects)

    expected = len(kernel.argument_types)
    reader.require_equal(count, expected, f"{name} takes {expected} arguments")
    arguments = []
    for at, kind in enumerate(kernel.argument_types):
        value = builder.load(builder.gep(objects, [count.type(at)]))
        arguments.append(reader.read(kind, value, f"argument {at + 1} of {name} must be {kind}"))
    kernel.call(builder, arguments, raiser=reader.raiser, nogil=nogil)
    return str(module)


class _Reader:
    """Emits the code that turns Python objects into a kernel's values, or raises `TypeError`."""

    def __init__(self, kernel: Compiled, builder: Any, needed_objects: Any) -> None:
        self.context, self.builder = kernel.context, builder
        self.python = kernel.python_api(builder)
        self.ndarray, self.tuple, self.type_error, self.raiser = (
            self.item(needed_objects, at) for at in range(4)
        )
        self.refusals: dict[str, Any] = {}

    def read(self, kind: Any, value: Any, complaint: str) -> Any:
        if isinstance(kind, types.Array):
            return self.read_array(kind, value, complaint)
        if isinstance(kind, types.BaseTuple):
            self.require_instance(value, self.tuple, complaint)
            self.require_equal(self.field(value, layout.SIZE, cgutils.intp_t), len(kind), complaint)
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
        self.require_equal(self.field(array, layout.NDIM, cgutils.int32_t), kind.ndim, complaint)
        needed = cgutils.int32_t(
            layout.LAYOUT_FLAGS[kind.layout] | (layout.WRITEABLE if kind.mutable else 0)
        )
        flags = builder.and_(self.field(array, layout.FLAGS, cgutils.int32_t), needed)
        self.require_equal(flags, needed.constant, complaint)

        dtype, wanted = self.field(array, layout.DTYPE, array.type), np.dtype(str(kind.dtype))
        self.require_equal(self.field(dtype, layout.KIND, byte), ord(wanted.kind), complaint)
        self.require_equal(self.field(dtype, layout.ITEM_SIZE, word), wanted.itemsize, complaint)
        order = self.field(dtype, layout.BYTE_ORDER, byte)
        self.require(builder.icmp_signed("!=", order, byte(layout.SWAPPED)), complaint)

        shape, strides = (
            [self.field(values, axis * layout.WORD, word) for axis in range(kind.ndim)]
            for values in (
                self.field(array, at, array.type) for at in (layout.SHAPE, layout.STRIDES)
            )
        )
        data = self.field(array, layout.DATA, self.context.get_data_type(kind.dtype).as_pointer())
        return new_array(self.context, builder, kind, data=data, shape=shape, strides=strides)

    def field(self, value: Any, offset: int, kind: Any) -> Any:
        start = self.builder.bitcast(value, cgutils.voidptr_t)
        address = self.builder.gep(start, [cgutils.intp_t(offset)])
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()))

    def item(self, items: Any, at: int) -> Any:
        return self.field(items, layout.TUPLE_ITEMS + at * layout.WORD, items.type)

    def require_instance(self, value: Any, base: Any, complaint: str) -> None:
        own = self.field(value, layout.TYPE, base.type)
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
                self.python.err_set_string(self.type_error, complaint)
                builder.ret(self.python.get_null_object())
        onwards = builder.append_basic_block()
        builder.cbranch(condition, onwards, self.refusals[complaint]).set_weights([99, 1])
        builder.position_at_end(onwards)

    def leave_if(self, has_raised: Any) -> None:
        with self.builder.if_then(has_raised, likely=False):
            self.builder.ret(self.python.get_null_object())
