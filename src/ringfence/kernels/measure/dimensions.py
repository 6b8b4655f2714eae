"""Whether a closed ring stands for a point, a line or the border of an area.

`core/lines.py` explains the form: a point is a ring of two vertices, and a line runs out and back.
"""

from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, Ints, OutInts

EMPTY, POINT, LINE, AREA = -1, 0, 1, 2


@inlined
def are_equal(vertices: FloatRows, one: int, other: int) -> bool:
    one, other = unsigned(one), unsigned(other)
    return vertices[one, 0] == vertices[other, 0] and vertices[one, 1] == vertices[other, 1]


@inlined
def is_line(vertices: FloatRows, first: int, last: int) -> bool:
    # A line's first edge has a length, if any has. So a box or a circle of no size is no line.
    if (last - first) % 2 or (last - first > 2 and are_equal(vertices, first, first + 1)):
        return False
    while first < last and are_equal(vertices, first, last):
        first, last = first + 1, last - 1
    return first == last


@inlined
def dimension_of(vertices: FloatRows, start: int, stop: int) -> int:
    if stop - start <= 2:
        return POINT if stop > start else EMPTY
    return LINE if is_line(vertices, start, stop - 1) else AREA


@kernel
def fill_dimensions(vertices: FloatRows, ring_starts: Ints, starts: Ints, out: OutInts) -> None:
    """Write the greatest dimension in each run of rings, or `EMPTY`."""
    for run in range(len(out)):
        greatest, ring = EMPTY, starts[run]
        while ring < starts[run + 1] and greatest < AREA:
            own = dimension_of(vertices, ring_starts[ring], ring_starts[ring + 1])
            greatest, ring = max(greatest, own), ring + 1
        out[run] = greatest
