"""Triangles as half-edges in one flat array, and the rings that bound those in a shape.

A triangle is eight words, which is half a cache line: three vertices counter-clockwise, its part,
the three edges' twins, and a spare. An edge is the position of the vertex that it starts from.
Each side of the convex hull has a triangle beyond it, whose third vertex is `GHOST`, so that every
edge has a twin.

Each ring starts at its lowest vertex and has the shape on its left, so shells run counter-clockwise
and holes clockwise. A boundary that touches itself at a vertex is split there, as OGC validity
requires.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from ringfence.kernels.exact.in_circle import step_between
from ringfence.kernels.exact.orientation import orientation
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloatRows, OutInt32s

WORDS, PART, TWIN, SPARE = 8, 3, 4, 7
GHOST = -1
# The part of a triangle that is not in the shape.
OUTSIDE = 0
# A squared length between this and its inverse lost nothing to underflow or overflow.
LEAST_SQUARE = 2.0**-900

# Numba compiles a helper again for each literal or narrower integer that it is called with.
as_word = cast(Callable[[int | np.integer], int], np.int64)
UNSEEN = -1


class Triangulation(NamedTuple):
    """Room for up to n points. A vertex is a row of `points`."""

    points: OutFloatRows  # n, in Hilbert order.
    rows: OutInt32s  # n: where each vertex is in the input.
    words: OutInt32s  # 2 n triangles.
    marks: OutInt32s  # n: a note for each vertex.
    stack: OutInt32s  # 2 n + 2.


@inlined
def triangle_of(edge: int) -> int:
    return edge & -WORDS


@inlined
def after(edge: int) -> int:
    return edge - 2 if edge & 2 else edge + 1


@inlined
def before(edge: int) -> int:
    return edge - 1 if edge & 3 else edge + 2


@inlined
def origin(mesh: Triangulation, edge: int) -> int:
    return as_word(mesh.words[unsigned(edge)])


@inlined
def twin(mesh: Triangulation, edge: int) -> int:
    """The same edge the other way, in the neighbouring triangle."""
    return origin(mesh, edge + TWIN)


@inlined
def join(mesh: Triangulation, edge: int, other: int) -> None:
    mesh.words[unsigned(edge + TWIN)], mesh.words[unsigned(other + TWIN)] = other, edge


@inlined
def corners(mesh: Triangulation, edge: int) -> tuple[int, int, int]:
    """An edge's start, its end, and the vertex opposite."""
    return origin(mesh, edge), origin(mesh, after(edge)), origin(mesh, before(edge))


@inlined
def is_ghost(mesh: Triangulation, triangle: int) -> bool:
    return origin(mesh, triangle) | origin(mesh, triangle + 1) | origin(mesh, triangle + 2) < 0


@inlined
def part_at(mesh: Triangulation, edge: int) -> int:
    return origin(mesh, triangle_of(edge) + PART)


@inlined
def set_part(mesh: Triangulation, edge: int, part: int) -> None:
    mesh.words[unsigned(triangle_of(edge) + PART)] = part


@inlined
def turn(mesh: Triangulation, a: int, b: int, c: int) -> int:
    """The `orientation` of three vertices."""
    at, a, b, c = mesh.points, unsigned(a), unsigned(b), unsigned(c)
    return orientation(at[a, 0], at[a, 1], at[b, 0], at[b, 1], at[c, 0], at[c, 1])


@inlined
def is_lower(mesh: Triangulation, a: int, b: int) -> bool:
    """By y and then x. Every tie is broken this way, so the input's order decides nothing."""
    at, a, b = mesh.points, unsigned(a), unsigned(b)
    return (at[a, 1] < at[b, 1]) | ((at[a, 1] == at[b, 1]) & (at[a, 0] < at[b, 0]))


@inlined
def coincide(mesh: Triangulation, a: int, b: int) -> bool:
    at, a, b = mesh.points, unsigned(a), unsigned(b)
    return (at[a, 0] == at[b, 0]) & (at[a, 1] == at[b, 1])


@inlined
def distance(mesh: Triangulation, a: int, b: int) -> float:
    """Rounded, but the same from either end."""
    dx, dy = step_between(mesh.points, a, b)
    square = dx * dx + dy * dy
    if LEAST_SQUARE < square < 1 / LEAST_SQUARE:
        return math.sqrt(square)
    scale = 2.0**600 if square < 1 else 2.0**-600
    dx, dy = dx * scale, dy * scale
    return math.sqrt(dx * dx + dy * dy) / scale


class Traced(NamedTuple):
    """Open rings, each from its lowest vertex, with the shape on the left."""

    rows: OutInt32s  # The vertices, as rows of the input.
    starts: OutInt32s  # Where each ring starts among them, and where the last one ends.
    parts: OutInt32s  # Each ring's part, negated for a hole.


@helper
def write_ring(mesh: Triangulation, loop: OutInt32s, part: int, out: Traced, ring: int) -> None:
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
def follow(mesh: Triangulation, first: int, out: Traced, ring: int) -> int:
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
def trace_rings(
    mesh: Triangulation, count: int, end: int, out: Traced, ring: int, several: bool
) -> int:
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
