"""Single machine operations that Numba has no name for."""

import functools
from typing import Any

from ringfence.native.deferred import extending, ir, types
from ringfence.native.numba_private import Callee, array_fields, cgutils, new_array


def intrinsic(define: Any = None, *, prefer_literal: bool = False) -> Any:
    """Numba's decorator of that name, applied when compiled code first needs the function."""
    if define is None:
        return functools.partial(intrinsic, prefer_literal=prefer_literal)
    return Callee(lambda: extending.intrinsic(prefer_literal=prefer_literal)(define))


def _array_at(context: Any, builder: Any, array_type: Any, data: Any, length: Any) -> Any:
    size = context.get_constant(types.intp, array_type.dtype.bitwidth // 8)
    return new_array(context, builder, array_type, data=data, shape=[length], strides=[size])


def vector_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, vector: Any
) -> Any:
    """The address of a vector at `array[start]`, checked if Numba's bounds checks are on."""
    source = array_fields(context, builder, array_type, array)
    if context.enable_boundscheck:
        for position in (start, builder.add(start, start.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, position, source.nitems)
    return builder.bitcast(builder.gep(source.data, [start]), vector.as_pointer())


def call_llvm(builder: Any, name: str, arguments: Any) -> Any:
    """Call an LLVM intrinsic whose arguments and result are all of one type."""
    kind = arguments[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    declared = ir.FunctionType(kind, [kind] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


@intrinsic(prefer_literal=True)
def stack_array(_: Any, length: Any, dtype: Any) -> Any:
    """An uninitialised array of constant length that lives until the calling function returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        count = context.get_constant(types.intp, length.literal_value)
        data = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size=count)
        data.align = 64
        return _array_at(context, builder, array_type, data, count)

    return array_type(length, dtype), generate


@intrinsic
def memory_from(_: Any, array: Any, start: Any, length: Any) -> Any:
    """The `length` values that lie side by side in memory from `array[start]` on."""
    array_type = types.Array(array.dtype, 1, "C", readonly=True)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source = array_fields(context, builder, array, arguments[0])
        data = cgutils.get_item_pointer(context, builder, array, source, [arguments[1]])
        return _array_at(context, builder, array_type, data, arguments[2])

    return array_type(array, types.intp, types.intp), generate


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start loading `array[position]` into the cache. Any position is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source = array_fields(context, builder, array, arguments[0])
        item = cgutils.get_item_pointer(context, builder, array, source, [arguments[1]])
        word = ir.IntType(32)
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), *map(word, (0, 3, 1))])

    return types.void(array, types.intp), generate


def _float_operation(name: str, kind: Any) -> Any:
    return kind(kind, kind, kind), lambda _context, builder, _, args: call_llvm(builder, name, args)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once on every CPU."""
    return _float_operation("fma", a)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once or twice, whichever this CPU does faster."""
    return _float_operation("fmuladd", a)


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    """`a if a < b else b` for floats, as one instruction. A NaN on either side gives `b`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return a(a, a), generate


@intrinsic
def greater(_: Any, a: Any, b: Any) -> Any:
    """`a if a > b else b` for floats, as one instruction. A NaN on either side gives `b`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return a(a, a), generate


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """The 64 bits of a float, as a signed integer."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), generate


@intrinsic
def bits_below(_: Any, array: Any, start: Any, limit: Any) -> Any:
    """A word with a bit for each of 64 int32 values from `array[start]` on, the first lowest: set
    where the value is below `limit`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), 64)
        values = builder.load(
            vector_pointer(context, builder, array, arguments[0], arguments[1], kind), align=4
        )
        first = builder.insert_element(kind(None), arguments[2], cgutils.int32_t(0))
        limits = builder.shuffle_vector(first, first, kind(None))
        return builder.bitcast(builder.icmp_signed("<", values, limits), ir.IntType(64))

    return types.int64(array, types.intp, types.int32), generate


@intrinsic
def row_overlaps(_: Any, boxes: Any, row: Any, box: Any) -> Any:
    """Whether a row of left, bottom, right and top overlaps a box, in one vector comparison."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), 4)
        start = builder.shl(arguments[1], arguments[1].type(2))
        stored = builder.load(
            vector_pointer(context, builder, boxes, arguments[0], start, kind), align=8
        )
        opposite = kind(None)
        for side, value in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            opposite = builder.insert_element(opposite, value, cgutils.int32_t(side ^ 2))
        signs = kind([1, 1, -1, -1])
        holds = builder.fcmp_ordered(
            "<=", builder.fmul(stored, signs), builder.fmul(opposite, signs)
        )
        return builder.icmp_unsigned("==", builder.bitcast(holds, ir.IntType(4)), ir.IntType(4)(15))

    return types.boolean(boxes, types.intp, box), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits of a word are set."""
    return types.int64(types.int64), lambda _context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def unsigned(_: Any, position: Any) -> Any:
    """A position that is not negative. Indexing with it skips Python's wrap-around check."""

    def generate(_context: Any, _builder: Any, _signature: Any, arguments: Any) -> Any:
        return arguments[0]

    return types.uint64(types.int64), generate
