"""Point in mesh, by the winding number along a ray that goes straight up. It is exact.

A triangle above the point counts +1 if it faces up and -1 if it faces down. Where the ray meets an
edge or a vertex, the point is taken as moved by (e, e**2) for an infinitely small e, so that just
one of the triangles round it counts (Edelsbrunner and Mücke, "Simulation of Simplicity", 1990). A
point on any triangle is on the boundary, even on one that is upright or has no area.

The index lists the triangles over each column of a grid. Each column is also cut into `LAYERS`
cells, and one that no triangle touches has the same answer throughout, which is stored.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.exact.orientation import orientation
from ringfence.kernels.exact.orientation_3d import height, point_at
from ringfence.kernels.exact.triple_product import Vector
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.kernels.space.columns import CellAxis, cell_on, column_of, place_on
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, lowest_bit, unsigned
from ringfence.native.types import Column, Floats, OutInt8s, OutInt32s, OutInts

# One bit of a word each, without the sign.
LAYERS = 62
# In cells. Rounding moves a place by under 2**-36 of one, since an axis has 2**14 at most.
MARGIN = 2.0**-20
MOST_CELLS = 1 << 14


class MeshIndex(NamedTuple):
    #: Nine numbers for each triangle: x, y and z of each vertex.
    corners: Floats
    across: CellAxis
    along: CellAxis
    up: CellAxis
    #: Where each column's triangles start in `listed`, and then where the last ones end.
    starts: OutInts
    listed: OutInt32s
    #: Two words for each column: the layers that a triangle may touch, and those that are inside.
    layers: OutInts


@helper
def turns(a: Vector, b: Vector, c: Vector, p: Vector, i: int, j: int) -> tuple[int, int, int]:
    """Which side of each edge the point is on, in the plane of two axes."""
    return (
        orientation(a[i], a[j], b[i], b[j], p[i], p[j]),
        orientation(b[i], b[j], c[i], c[j], p[i], p[j]),
        orientation(c[i], c[j], a[i], a[j], p[i], p[j]),
    )


@helper
def are_mixed(sides: tuple[int, int, int]) -> bool:
    return (min(sides[0], sides[1], sides[2]) < 0) & (max(sides[0], sides[1], sides[2]) > 0)


@helper
def side_when_moved(side: int, a: Vector, b: Vector) -> int:
    if side:
        return side
    return 1 if (a[1] > b[1] if a[1] != b[1] else a[0] < b[0]) else -1


@helper
def span(a: Vector, b: Vector, c: Vector, axis: int) -> tuple[float, float]:
    return lesser(lesser(a[axis], b[axis]), c[axis]), greater(greater(a[axis], b[axis]), c[axis])


@helper
def locate_by_ray(corners: Floats, listed: OutInt32s, p: Vector) -> int:
    """+1 inside, 0 on the boundary and -1 outside, given every triangle over the point."""
    winding = 0
    for triangle in listed:
        row = 3 * triangle
        a, b, c = point_at(corners, row), point_at(corners, row + 1), point_at(corners, row + 2)
        (west, east), (south, north) = span(a, b, c, 0), span(a, b, c, 1)
        bottom, top = span(a, b, c, 2)
        if not (
            (west <= p[0]) & (p[0] <= east) & (south <= p[1]) & (p[1] <= north) & (p[2] <= top)
        ):
            continue
        sides = turns(a, b, c, p, 0, 1)
        if are_mixed(sides):
            continue
        if sides == (0, 0, 0):  # Seen from above it has no area, and the point is in line.
            if p[2] >= bottom and not (
                are_mixed(turns(a, b, c, p, 0, 2)) or are_mixed(turns(a, b, c, p, 1, 2))
            ):
                return 0
            continue
        facing = 1 if sides[0] + sides[1] + sides[2] > 0 else -1
        above = -1.0 if p[2] < bottom else facing * height(a, b, c, p)
        if above == 0:
            return 0
        first, second = side_when_moved(sides[0], a, b), side_when_moved(sides[1], b, c)
        if above < 0 and first == second == side_when_moved(sides[2], c, a):
            winding += facing
    return 1 if winding else -1


@inlined
def locate_in_column(index: MeshIndex, column: int, p: Vector) -> int:
    start, stop = index.starts[unsigned(column)], index.starts[unsigned(column + 1)]
    return locate_by_ray(index.corners, index.listed[start:stop], p)


@inlined
def locate_point(index: MeshIndex, p: Vector) -> int:
    """A point that is not finite is outside."""
    if p[0] * 0 + p[1] * 0 + p[2] * 0 != 0:
        return -1
    column, layer = column_of(index.across, index.along, p[0], p[1]), cell_on(index.up, p[2])
    if index.layers[unsigned(2 * column)] >> layer & 1:
        return locate_in_column(index, column, p)
    return 2 * (index.layers[unsigned(2 * column + 1)] >> layer & 1) - 1


@brief_kernel
def locate_one_in_mesh(index: MeshIndex, point: Vector) -> int:
    return locate_point(index, point)


@kernel
def locate_in_mesh(
    index: MeshIndex, answers: Answers, x: Column, y: Column, z: Column, out: OutInt8s
) -> None:
    for i in range(len(out)):
        out[i] = answers[locate_point(index, (x[i], y[i], z[i])) + 1]


@helper
def places_of(index: MeshIndex, row: int) -> Vector:
    x, y, z = point_at(index.corners, row)
    return place_on(index.across, x), place_on(index.along, y), place_on(index.up, z)


@helper
def cells_between(least: float, most: float, axis: CellAxis) -> tuple[int, int]:
    """The first and the last cell that a range of places may touch."""
    return max(int(least - MARGIN), 0), min(int(most + MARGIN), axis.cells - 1)


@helper
def span_in_row(a: Vector, b: Vector, c: Vector, row: int) -> tuple[float, float]:
    """The range across of the part of a triangle that is in a row, or within a margin of it."""
    low, high, least, most = row - 2 * MARGIN, row + 1 + 2 * MARGIN, np.inf, -np.inf
    for _ in range(3):
        if low <= a[1] <= high:
            least, most = lesser(a[0], least), greater(a[0], most)
        for level in (low, high):
            if (a[1] < level) != (b[1] < level):
                crossing = a[0] + (level - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
                least, most = lesser(crossing, least), greater(crossing, most)
        a, b, c = b, c, a
    return least, most


@kernel
def list_triangles(index: MeshIndex, limit: int) -> int:
    """With an empty `listed`, count each column's triangles in `starts`, and give up past `limit`
    in all. Else `starts` has the columns' ends: list the triangles, which moves those back."""
    total = 0
    for triangle in range(len(index.corners) // 9):
        at = 3 * triangle
        a, b, c = places_of(index, at), places_of(index, at + 1), places_of(index, at + 2)
        (least, most), (south, north) = span(a, b, c, 0), span(a, b, c, 1)
        bottom, top = span(a, b, c, 2)
        lowest, highest = cells_between(bottom, top, index.up)
        first_row, last_row = cells_between(south, north, index.along)
        for row in range(first_row, last_row + 1):
            if last_row - first_row > 1:
                least, most = span_in_row(a, b, c, row)
            first, last = cells_between(least, most, index.across)
            total += last - first + 1
            offset = row * index.across.cells
            for column in range(offset + first, offset + last + 1):
                if len(index.listed):
                    index.starts[column] -= 1
                    index.listed[index.starts[column]] = triangle
                    index.layers[2 * column] |= (2 << highest) - (1 << lowest)
                else:
                    index.starts[column] += 1
        if total > limit:
            break
    return total


@helper
def middle_of(axis: CellAxis, cell: int) -> float:
    return axis.start + (cell + 0.5) / axis.scale if axis.scale else axis.start


@kernel
def settle_layers(index: MeshIndex) -> None:
    """Locate one point in each run of untouched layers, and store the answer for the run."""
    across, along, up = index.across, index.along, index.up
    for column in range(across.cells * along.cells):
        x, y = middle_of(across, column % across.cells), middle_of(along, column // across.cells)
        touched = index.layers[2 * column]
        # The runs at the bottom and the top reach out of the mesh's bounds, so they are outside.
        free = ~(touched | touched - 1)
        while True:
            run = free & ~(free + (free & -free))
            if run <= 0:
                break
            layer, free = lowest_bit(run), free & ~run
            z = middle_of(up, layer)
            if column_of(across, along, x, y) != column or cell_on(up, z) != layer:
                index.layers[2 * column] |= run  # The cell is narrower than the floats are apart.
            elif locate_in_column(index, column, (x, y, z)) > 0:
                index.layers[2 * column + 1] |= run
