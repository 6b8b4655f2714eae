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


@kernel
def fill_dimensions(vertices: FloatRows, ring_starts: Ints, dimensions: OutInts) -> None:
    """Write `EMPTY`, `POINT`, `LINE` or `AREA` for each ring."""
    for ring in range(len(dimensions)):
        start, stop = ring_starts[ring], ring_starts[ring + 1]
        if stop - start <= 2:
            dimensions[ring] = POINT if stop > start else EMPTY
        else:
            dimensions[ring] = LINE if is_line(vertices, start, stop - 1) else AREA
