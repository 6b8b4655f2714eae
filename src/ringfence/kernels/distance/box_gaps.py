"""The distances from a point to the boxes of all of a node's children, in one vector.

Numba unrolls a loop over so few boxes and leaves it scalar, and that was a third of a search.
"""

from typing import Any

from ringfence.kernels.index.packed_rtree import FAN
from ringfence.native.deferred import ir, types
from ringfence.native.intrinsics import intrinsic, vector_pointer
from ringfence.native.numba_private import array_fields, cgutils


@intrinsic
def squared_gaps(_: Any, sides: Any, first: Any, point: Any, limit: Any, gaps: Any) -> Any:
    """Write the squared distances from a point to `FAN` boxes, and return a word with a bit for
    each, the first lowest: set where that is at most `limit`.

    `sides` has a column for each box: its least coordinates, and then its greatest. The boxes start
    at column `first`. `point` is a tuple, in any number of dimensions.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        boxes, column, position, most, out = arguments
        kind = ir.VectorType(ir.DoubleType(), FAN)
        width = builder.extract_value(array_fields(context, builder, sides, boxes).shape, 1)

        def repeated(value: Any) -> Any:
            lanes = builder.insert_element(kind(None), value, cgutils.int32_t(0))
            return builder.shuffle_vector(lanes, lanes, ir.VectorType(cgutils.int32_t, FAN)(None))

        def side(row: int) -> Any:
            start = builder.add(column, builder.mul(width, width.type(row)))
            pointer = vector_pointer(context, builder, sides, boxes, start, kind)
            return builder.load(pointer, align=8)

        def greater(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        total = None
        for axis, here in enumerate(map(repeated, cgutils.unpack_tuple(builder, position))):
            below, above = (
                builder.fsub(side(axis), here),
                builder.fsub(here, side(axis + len(point))),
            )
            gap = greater(greater(below, above), kind(None))
            square = builder.fmul(gap, gap)
            total = square if total is None else builder.fadd(total, square)
        builder.store(total, vector_pointer(context, builder, gaps, out, width.type(0), kind), 8)
        within = builder.fcmp_ordered("<=", total, repeated(most))
        return builder.zext(builder.bitcast(within, ir.IntType(FAN)), width.type)

    return types.int64(sides, types.intp, point, types.float64, gaps), generate
