"""The alpha shape (Edelsbrunner, Kirkpatrick and Seidel, 1983), in its regularised form.

It is the union of the Delaunay triangles whose circumradius is at most a limit, compared exactly.
Lone points and edges are left out, so collinear points give nothing. Triangles that share an edge
are one part, and parts may touch at a vertex.
"""

import numpy as np

from ringfence.kernels.exact.in_circle import fits_radius
from ringfence.kernels.triangulate.delaunay import triangulate
from ringfence.kernels.triangulate.mesh import (
    OUTSIDE,
    SPARE,
    WORDS,
    Traced,
    Triangulation,
    as_word,
    corners,
    part_at,
    set_part,
    trace_rings,
    triangle_of,
    twin,
)
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Column, Int32s, Ints

UNNUMBERED = -1


@inlined
def flood(mesh: Triangulation, seed: int, part: int) -> None:
    """Give a part's number to all the triangles that are joined to `seed` by their edges."""
    set_part(mesh, seed, part)
    mesh.stack[0], top = seed, 1
    while top:
        top -= 1
        triangle = mesh.stack[unsigned(top)]
        for edge in range(triangle, triangle + 3):
            neighbour = triangle_of(twin(mesh, edge))
            if part_at(mesh, neighbour) == UNNUMBERED:
                set_part(mesh, neighbour, part)
                mesh.stack[unsigned(top)] = neighbour
                top += 1


@kernel
def alpha_rings(
    x: Column, y: Column, rows: Ints, radius: float, mesh: Triangulation, curve: Int32s, out: Traced
) -> int:
    """Trace the alpha shape of at least one point, and return its number of rings."""
    end = triangulate(mesh, curve, x, y, rows)
    for triangle in range(0, end, WORDS):
        a, b, c = corners(mesh, triangle)
        fits = a | b | c >= 0 and (radius == np.inf or fits_radius(mesh.points, a, b, c, radius))
        set_part(mesh, triangle, UNNUMBERED if fits else OUTSIDE)
        mesh.words[unsigned(triangle + SPARE)] = 0
    parts = 0
    for triangle in range(0, end, WORDS):
        if part_at(mesh, triangle) == UNNUMBERED:
            parts += 1
            flood(mesh, triangle, parts)
    out.starts[0] = 0
    return trace_rings(mesh, len(rows), end, out, as_word(0), parts > 0)
