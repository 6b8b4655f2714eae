"""`Float32x32`: 32 float32 values that compiled code treats as one number.

LLVM splits them over the vector registers of whatever CPU it compiles for. They take `-`, `*`
and `abs`, and the intrinsics `multiply_add`, `lesser` and `greater`. A loop in lanes keeps its
values in registers from start to end, where the automatic vectoriser needs a pass for each step.
"""

import operator
from typing import Any

from ringfence.native.deferred import extending, ir, registration, types
from ringfence.native.intrinsics import call_llvm, intrinsic, vector_pointer
from ringfence.native.numba_private import array_fields, cgutils, define_operator, new_array

LANES = 32

# For annotations: there is no such value in Python.
Float32x32 = Any


def _floats() -> Any:
    return ir.VectorType(ir.FloatType(), LANES)


@registration
def _lanes() -> Any:
    """Numba's type for `Float32x32`."""
    lanes = type("LanesType", (types.Type,), {})("lanes")
    extending.register_model(type(lanes))(
        lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _floats())
    )
    define_operator(operator.sub, [lanes, lanes], ir.IRBuilder.fsub)
    define_operator(operator.mul, [lanes, lanes], ir.IRBuilder.fmul)
    define_operator(abs, [lanes], lambda builder, value: call_llvm(builder, "fabs", [value]))
    return lanes


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    picks = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


def _repeated(builder: Any, values: list[Any]) -> Any:
    short = ir.VectorType(values[0].type, len(values))(None)
    for at, value in enumerate(values):
        short = builder.insert_element(short, value, cgutils.int32_t(at))
    return _shuffle(builder, short, short, (lane % len(values) for lane in range(LANES)))


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lanes()(types.float32), lambda _context, builder, _, values: _repeated(
        builder, [*values]
    )


@intrinsic
def load_lanes(_: Any, array: Any, start: Any) -> Any:
    """The float32 values from `array[start]` on."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(
            vector_pointer(context, builder, array, arguments[0], arguments[1], _floats()), align=4
        )

    return _lanes()(array, types.intp), generate


@intrinsic
def store_lanes(_: Any, array: Any, start: Any, values: Any) -> Any:
    """Write the lanes from `array[start]` on."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        target = vector_pointer(context, builder, array, arguments[0], arguments[1], _floats())
        builder.store(arguments[2], target, align=4)

    return types.void(array, types.intp, _lanes()), generate


@intrinsic
def narrow(_: Any, array: Any, start: Any, origins: Any, scales: Any) -> Any:
    """`(value - origin) * scale` for the float64 values from `array[start]` on, then rounded.

    The origins and scales are tuples that repeat across the lanes.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), LANES)
        source = vector_pointer(context, builder, array, arguments[0], arguments[1], doubles)
        origin, scale = (
            _repeated(builder, cgutils.unpack_tuple(builder, values)) for values in arguments[2:]
        )
        moved = builder.fsub(builder.load(source, align=8), origin)
        return builder.fptrunc(builder.fmul(moved, scale), _floats())

    return _lanes()(array, types.intp, origins, scales), generate


@intrinsic
def split_pairs(_: Any, first: Any, second: Any) -> Any:
    """The even and the odd values of two lanes laid end to end."""
    pair = types.UniTuple(_lanes(), 2)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        low, high = arguments
        halves = [_shuffle(builder, low, high, range(odd, 2 * LANES, 2)) for odd in (0, 1)]
        return context.make_tuple(builder, pair, halves)

    return pair(_lanes(), _lanes()), generate


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """A word with a bit for each lane, the first lowest: set where `a <= b`, and clear for NaN."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes(), _lanes()), generate


@intrinsic
def where_above(_: Any, a: Any, b: Any, if_above: Any, otherwise: Any) -> Any:
    """In each lane, `if_above if a > b else otherwise`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _lanes()(*[_lanes()] * 4), generate


@intrinsic
def store_choice(_: Any, array: Any, start: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """Write a byte for each bit of an `at_most` word, from `array[start]` on."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = builder.trunc(arguments[2], ir.IntType(LANES))
        chosen = builder.bitcast(word, ir.VectorType(ir.IntType(1), LANES))
        values = builder.select(chosen, *(_repeated(builder, [byte]) for byte in arguments[3:]))
        target = vector_pointer(context, builder, array, arguments[0], arguments[1], values.type)
        builder.store(values, target, align=1)

    return types.void(array, types.intp, types.int64, types.int8, types.int8), generate


@intrinsic
def as_pairs(_: Any, array: Any) -> Any:
    """Flat words as rows of two float64. Numba's `reshape` needs its run-time library."""
    rows = types.Array(types.float64, 2, "C")

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flat, word = array_fields(context, builder, array, arguments[0]), cgutils.intp_t
        shape, strides = [builder.lshr(flat.nitems, word(1)), word(2)], [word(16), word(8)]
        data = builder.bitcast(flat.data, ir.DoubleType().as_pointer())
        return new_array(context, builder, rows, data=data, shape=shape, strides=strides)

    return rows(array), generate
