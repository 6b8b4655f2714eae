"""The Delaunay triangulation, by incremental insertion (Bowyer, 1981; Watson, 1981).

The predicates are exact, and ties among cocircular points are broken by symbolic perturbation
(Edelsbrunner and Mücke, 1990), so the result does not depend on the order of the points. Equal
points become one vertex, and collinear points give no triangles.

Points go in by rounds, each a denser sample along a Hilbert curve, much as in the biased randomised
insertion order of Amenta, Choi and Rote (2003). The curve keeps the walk to the next point short,
and the rounds keep each cavity small, also on a grid, a line or a circle.

The curve's order comes from a counting sort on a small grid, repeated within each crowded cell on
that cell's own bounding box. One fixed grid would put a whole cluster in a single cell.
"""

import numpy as np

from ringfence.kernels.exact.in_circle import in_circle
from ringfence.kernels.triangulate.mesh import (
    GHOST,
    SPARE,
    WORDS,
    Triangulation,
    after,
    as_word,
    before,
    coincide,
    corners,
    is_lower,
    join,
    origin,
    triangle_of,
    turn,
    twin,
)
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import Column, Int32s, Ints

SIDE_BITS = 6
SIDE = 1 << SIDE_BITS
CELLS = SIDE * SIDE
# So few points are a step or two apart in any order.
CROWD = 12
# Each round has 2**this times the points of the one before.
ROUND_BITS = 2


def hilbert_curve() -> Int32s:
    """How far along the curve each cell is, row by row."""
    curve = np.zeros((1, 1), np.int32)
    for _ in range(SIDE_BITS):
        size = curve.size
        lower = [curve.T, curve[::-1, ::-1].T + 3 * size]
        curve = np.block([lower, [curve + size, curve + 2 * size]])
    return curve.ravel()


@inlined
def find_cells(mesh: Triangulation, curve: Int32s, start: int, stop: int, shift: int) -> bool:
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
def hilbert_sort(mesh: Triangulation, curve: Int32s, count: int) -> None:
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


@helper
def wins_tie(mesh: Triangulation, a: int, b: int, c: int, vertex: int) -> bool:
    """Whether a vertex on the circle through a, b and c counts as inside it.

    The highest of the four is taken to be just outside the circle of the others. That is a
    symbolic perturbation of the lifted points, so there is one triangulation that obeys it.
    """
    for _ in range(2):
        if is_lower(mesh, a, b) or is_lower(mesh, a, c):
            a, b, c = b, c, a
    return is_lower(mesh, vertex, a) and turn(mesh, vertex, b, c) > 0


@helper
def is_beyond_hull(mesh: Triangulation, a: int, b: int, c: int, vertex: int) -> bool:
    """A ghost triangle's circle is the half-plane beyond its real edge, and that edge."""
    start, end = (b, c) if a == GHOST else (c, a) if b == GHOST else (a, b)
    side = turn(mesh, start, end, vertex)
    return side > 0 if side else is_lower(mesh, start, vertex) == is_lower(mesh, vertex, end)


@inlined
def conflicts(mesh: Triangulation, a: int, b: int, c: int, vertex: int) -> bool:
    """Whether a new vertex is in a triangle's circumcircle."""
    if a | b | c < 0:
        return is_beyond_hull(mesh, a, b, c, vertex)
    side = in_circle(mesh.points, a, b, c, vertex)
    return side > 0 if side else wins_tie(mesh, a, b, c, vertex)


@inlined
def walk(mesh: Triangulation, edge: int, vertex: int) -> int:
    """From an edge of a real triangle, reach one that covers the vertex or a ghost that sees it."""
    a, b, _ = corners(mesh, edge)
    if turn(mesh, a, b, vertex) < 0:
        edge, a, b = twin(mesh, edge), b, a
    while True:
        c = origin(mesh, before(edge))
        if c == GHOST:
            return edge
        if turn(mesh, b, c, vertex) < 0:
            edge, a = twin(mesh, after(edge)), c
        elif turn(mesh, c, a, vertex) < 0:
            edge, b = twin(mesh, before(edge)), c
        else:
            return edge


@inlined
def is_repeat(mesh: Triangulation, triangle: int, vertex: int) -> bool:
    """Whether the vertex is a corner already. If so, that corner takes the earlier row."""
    for edge in range(triangle, triangle + 3):
        corner = origin(mesh, edge)
        if corner != GHOST and coincide(mesh, corner, vertex):
            mesh.rows[corner] = min(mesh.rows[corner], mesh.rows[vertex])
            return True
    return False


@inlined
def insert(mesh: Triangulation, triangle: int, vertex: int, end: int) -> int:
    """Replace the triangles in conflict with a fan round the vertex. Returns a real edge of it.

    The cavity is searched depth first, so its rim comes in counter-clockwise order. The fan takes
    the cavity's places and two more at `end`, which are all linked through their spare words.
    """
    words, stack = mesh.words, mesh.stack
    stack[0], stack[1] = twin(mesh, triangle + 2), twin(mesh, triangle + 1)
    outer, top = twin(mesh, triangle), 2
    words[unsigned(triangle + SPARE)], words[unsigned(end + SPARE)] = end, end + WORDS
    # The last place to be taken is known, so the first triangle can be joined to it already.
    free, last, real = triangle, end + WORDS, -1
    while True:
        b, a, c = corners(mesh, outer)
        if conflicts(mesh, b, a, c, vertex):
            words[unsigned(triangle_of(outer) + SPARE)], free = free, triangle_of(outer)
            stack[unsigned(top)] = twin(mesh, before(outer))
            outer, top = twin(mesh, after(outer)), top + 1
            continue
        new, free = free, origin(mesh, free + SPARE)
        words[unsigned(new)], words[unsigned(new + 1)], words[unsigned(new + 2)] = a, b, vertex
        join(mesh, new, outer)
        join(mesh, new + 2, last + 1)
        last, real = new, new if a | b >= 0 else real
        if not top:
            return real
        top -= 1
        outer = as_word(stack[unsigned(top)])


@inlined
def begin(mesh: Triangulation, count: int) -> int:
    """Lay two ghost triangles back to back. Returns a vertex off their edge's line, or -1."""
    other = count - 1
    while other > 0 and coincide(mesh, 0, other):
        other -= 1
    words = mesh.words
    words[0], words[1], words[2] = 0, other, GHOST
    words[WORDS], words[WORDS + 1], words[WORDS + 2] = other, 0, GHOST
    for edge in range(3):
        join(mesh, edge, WORDS + (3 - edge) % 3)
    for vertex in range(1, other):
        if turn(mesh, origin(mesh, WORDS + 1), other, vertex):
            return vertex
    return -1


@helper
def triangulate(mesh: Triangulation, curve: Int32s, x: Column, y: Column, rows: Ints) -> int:
    """Triangulate these rows, of which there is at least one. Returns where the triangles end in
    `mesh.words`, or 0 if the points are collinear."""
    count = len(rows)
    for at in range(count):
        row = unsigned(rows[at])
        mesh.points[at, 0], mesh.points[at, 1], mesh.rows[at] = x[row], y[row], row
    hilbert_sort(mesh, curve, count)
    vertex = begin(mesh, count)
    if vertex < 0:
        return 0
    stride = 1
    while stride << ROUND_BITS < count:
        stride <<= ROUND_BITS
    edge, end, place = as_word(0), as_word(2 * WORDS), 0
    while stride:
        triangle = triangle_of(walk(mesh, edge, vertex))
        if not is_repeat(mesh, triangle, vertex):
            edge, end = insert(mesh, triangle, vertex, end), end + 2 * WORDS
        place += stride
        if place & (stride << ROUND_BITS) - 1 == 0:  # An earlier round had it.
            place += stride
        if place >= count:
            place = stride = stride >> ROUND_BITS
        vertex = place
    return end
