"""The boundary of the triangles that are in a shape, as simple rings.

Each ring starts at its lowest vertex and has the shape on its left, so shells run counter-clockwise
and holes clockwise. A boundary that touches itself at a vertex is split there, as OGC validity
requires.
"""

from typing import NamedTuple

from ringfence.kernels.triangulate.mesh import (
    OUTSIDE,
    SPARE,
    WORDS,
    Mesh,
    after,
    is_lower,
    origin,
    part_at,
    triangle_of,
    turn,
    twin,
)
from ringfence.native.compiler import helper, inlined
from ringfence.native.types import OutInt32s

UNSEEN = -1


class Traced(NamedTuple):
    """Open rings, each from its lowest vertex, with the shape on the left."""

    rows: OutInt32s  # The vertices, as rows of the input.
    starts: OutInt32s  # Where each ring starts among them, and where the last one ends.
    parts: OutInt32s  # Each ring's part, negated for a hole.


@helper
def write_ring(mesh: Mesh, loop: OutInt32s, part: int, out: Traced, ring: int) -> None:
    size, lowest = len(loop), 0
    for at in range(size):
        mesh.marks[loop[at]] = UNSEEN
        if is_lower(mesh, loop[at], loop[lowest]):
            lowest = at
    start = out.starts[ring]
    for at in range(size):
        out.rows[start + at] = mesh.rows[loop[lowest + at - size]]
    winding = turn(mesh, loop[lowest - 1], loop[lowest], loop[lowest + 1 - size])
    out.starts[ring + 1], out.parts[ring] = start + size, part * winding


@inlined
def follow(mesh: Mesh, first: int, out: Traced, ring: int) -> int:
    """Go round from a boundary edge. Where the way meets itself, as where a hole touches a shell,
    the loop since then is a ring of its own. Returns the number of rings so far."""
    path, places, part = mesh.stack, mesh.marks, part_at(mesh, first)
    edge, size = first, 0
    while True:
        vertex = origin(mesh, edge)
        place = places[vertex]
        if place != UNSEEN:
            write_ring(mesh, path[place:size], part, out, ring)
            size, ring = place, ring + 1
            if edge == first:
                return ring
        path[size], places[vertex] = vertex, size
        size += 1
        mesh.words[triangle_of(edge) + SPARE] |= 1 << (edge & 3)
        edge = after(edge)
        while part_at(mesh, twin(mesh, edge)) != OUTSIDE:
            edge = after(twin(mesh, edge))


@helper
def trace_rings(mesh: Mesh, count: int, end: int, out: Traced, ring: int, several: bool) -> int:
    """Add the rings of a mesh of `count` points after `ring` others, and return the total.

    A triangle's spare word comes in as 0, and gets a bit for each edge that has been followed.
    Unless there may be `several` rings, the search ends with the first.
    """
    for vertex in range(count):
        mesh.marks[vertex] = UNSEEN
    # Few triangles are outside most shapes, so the boundary is looked for from that side.
    for triangle in range(0, end, WORDS):
        if part_at(mesh, triangle) == OUTSIDE:
            for outer in range(triangle, triangle + 3):
                edge = twin(mesh, outer)
                is_followed = origin(mesh, triangle_of(edge) + SPARE) >> (edge & 3) & 1
                if part_at(mesh, edge) != OUTSIDE and not is_followed:
                    ring = follow(mesh, edge, out, ring)
                    if not several:
                        return ring
    return ring
