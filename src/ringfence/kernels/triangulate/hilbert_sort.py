"""Put points in the order of a Hilbert curve, so that each is near the one before.

A counting sort on a small grid, repeated within each crowded cell on that cell's own bounding box.
One fixed grid would put a whole cluster in a single cell.
"""

import numpy as np

from ringfence.kernels.triangulate.mesh import Mesh, as_word
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import Int32s

SIDE_BITS = 6
SIDE = 1 << SIDE_BITS
CELLS = SIDE * SIDE
# So few points are a step or two apart in any order.
CROWD = 12


def hilbert_curve() -> Int32s:
    """How far along the curve each cell is, row by row."""
    curve = np.zeros((1, 1), np.int32)
    for _ in range(SIDE_BITS):
        size = curve.size
        lower = [curve.T, curve[::-1, ::-1].T + 3 * size]
        curve = np.block([lower, [curve + size, curve + 2 * size]])
    return curve.ravel()


@inlined
def find_cells(mesh: Mesh, curve: Int32s, start: int, stop: int, shift: int) -> bool:
    """Mark each point with its cell, or return False if they are all in one place."""
    points = mesh.points
    left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
    for at in range(start, stop):
        # Halved, so that no difference overflows.
        x, y = points[unsigned(at), 0] / 2, points[unsigned(at), 1] / 2
        left, right = lesser(x, left), greater(x, right)
        bottom, top = lesser(y, bottom), greater(y, top)
    width = greater(right - left, top - bottom)
    if width == 0:
        return False
    for at in range(start, stop):
        column = int((points[unsigned(at), 0] / 2 - left) / width * (SIDE - 0.01))
        row = int((points[unsigned(at), 1] / 2 - bottom) / width * (SIDE - 0.01))
        mesh.marks[unsigned(at)] = curve[unsigned(row * SIDE + column)] >> shift
    return True


@helper
def hilbert_sort(mesh: Mesh, curve: Int32s, count: int) -> None:
    """Sort the first `count` of the points and their rows. The triangles' room is the buffer."""
    points, rows, cells, pending = mesh.points, mesh.rows, mesh.marks, mesh.stack
    spare_points, spare_rows = mesh.words[: 4 * count].view(np.float64), mesh.words[4 * count :]
    ends = stack_array(CELLS, np.int32)
    pending[0], pending[1], top = 0, count, 2 if count > CROWD else 0
    while top:
        top -= 2
        start, stop = as_word(pending[top]), as_word(pending[top + 1])
        shift = 0
        while CELLS >> shift > 2 * (stop - start):
            shift += 1
        if not find_cells(mesh, curve, start, stop, shift):
            continue
        for cell in range(CELLS >> shift):
            ends[cell] = 0
        for at in range(start, stop):
            ends[unsigned(cells[unsigned(at)])] += 1
        place = start
        for cell in range(CELLS >> shift):
            size, ends[cell] = ends[cell], place
            if size > CROWD:
                pending[top], pending[top + 1], top = place, place + size, top + 2
            place += size
        for at in range(start, stop):
            old, cell = unsigned(at), cells[unsigned(at)]
            new = ends[unsigned(cell)]
            ends[unsigned(cell)] = new + 1
            spare_points[unsigned(2 * new)] = points[old, 0]
            spare_points[unsigned(2 * new + 1)] = points[old, 1]
            spare_rows[unsigned(new)] = rows[old]
        for at in range(start, stop):
            points[unsigned(at), 0] = spare_points[unsigned(2 * at)]
            points[unsigned(at), 1] = spare_points[unsigned(2 * at + 1)]
            rows[unsigned(at)] = spare_rows[unsigned(at)]
