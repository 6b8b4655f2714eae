"""Edges and bounding boxes, as kernels pass them round."""

from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import FloatRows, OutFloatRows

# Two points: x1, y1, x2, y2.
Segment = tuple[float, float, float, float]
# Left, bottom, right and top.
Box = tuple[float, float, float, float]


@inlined
def box_at(boxes: FloatRows, row: int) -> Box:
    row = unsigned(row)
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]


@inlined
def store_box(boxes: OutFloatRows, row: int, box: Box) -> None:
    row = unsigned(row)
    boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = box


@inlined
def box_of_edge(edge: Segment) -> Box:
    x1, y1, x2, y2 = edge
    return lesser(x1, x2), lesser(y1, y2), greater(x1, x2), greater(y1, y2)


@inlined
def overlap(a: Box, b: Box) -> bool:
    return (a[0] <= b[2]) & (b[0] <= a[2]) & (a[1] <= b[3]) & (b[1] <= a[3])


@inlined
def union(a: Box, b: Box) -> Box:
    return lesser(a[0], b[0]), lesser(a[1], b[1]), greater(a[2], b[2]), greater(a[3], b[3])


@inlined
def edge_at(vertices: FloatRows, start: int) -> Segment:
    """The edge from vertex `start` to the next. Rings are stored closed."""
    here, after = unsigned(start), unsigned(start + 1)
    return vertices[here, 0], vertices[here, 1], vertices[after, 0], vertices[after, 1]
