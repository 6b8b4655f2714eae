"""Triangles as half-edges in one flat array.

A triangle is eight words, which is half a cache line: three vertices counter-clockwise, its part,
the three edges' twins, and a spare. An edge is the position of the vertex that it starts from.
Each side of the convex hull has a triangle beyond it, whose third vertex is `GHOST`, so that every
edge has a twin.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from ringfence.kernels.exact.in_circumcircle import step_between
from ringfence.kernels.exact.orientation import orientation
from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloatRows, OutInt32s

WORDS, PART, TWIN, SPARE = 8, 3, 4, 7
GHOST = -1
# The part of a triangle that is not in the shape.
OUTSIDE = 0
# A squared length between this and its inverse lost nothing to underflow or overflow.
LEAST_SQUARE = 2.0**-900

# Numba compiles a helper again for each literal or narrower integer that it is called with.
as_word = cast(Callable[[Any], int], np.int64)


class Mesh(NamedTuple):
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
def origin(mesh: Mesh, edge: int) -> int:
    return as_word(mesh.words[unsigned(edge)])


@inlined
def twin(mesh: Mesh, edge: int) -> int:
    """The same edge the other way, in the neighbouring triangle."""
    return origin(mesh, edge + TWIN)


@inlined
def join(mesh: Mesh, edge: int, other: int) -> None:
    mesh.words[unsigned(edge + TWIN)], mesh.words[unsigned(other + TWIN)] = other, edge


@inlined
def corners(mesh: Mesh, edge: int) -> tuple[int, int, int]:
    """An edge's start, its end, and the vertex opposite."""
    return origin(mesh, edge), origin(mesh, after(edge)), origin(mesh, before(edge))


@inlined
def is_ghost(mesh: Mesh, triangle: int) -> bool:
    return origin(mesh, triangle) | origin(mesh, triangle + 1) | origin(mesh, triangle + 2) < 0


@inlined
def part_at(mesh: Mesh, edge: int) -> int:
    return origin(mesh, triangle_of(edge) + PART)


@inlined
def set_part(mesh: Mesh, edge: int, part: int) -> None:
    mesh.words[unsigned(triangle_of(edge) + PART)] = part


@inlined
def turn(mesh: Mesh, a: int, b: int, c: int) -> int:
    """The `orientation` of three vertices."""
    at, a, b, c = mesh.points, unsigned(a), unsigned(b), unsigned(c)
    return orientation(at[a, 0], at[a, 1], at[b, 0], at[b, 1], at[c, 0], at[c, 1])


@inlined
def is_lower(mesh: Mesh, a: int, b: int) -> bool:
    """By y and then x. Every tie is broken this way, so the input's order decides nothing."""
    at, a, b = mesh.points, unsigned(a), unsigned(b)
    return (at[a, 1] < at[b, 1]) | ((at[a, 1] == at[b, 1]) & (at[a, 0] < at[b, 0]))


@inlined
def coincide(mesh: Mesh, a: int, b: int) -> bool:
    at, a, b = mesh.points, unsigned(a), unsigned(b)
    return (at[a, 0] == at[b, 0]) & (at[a, 1] == at[b, 1])


@inlined
def squared(mesh: Mesh, a: int, b: int) -> float:
    dx, dy = step_between(mesh.points, a, b)
    return dx * dx + dy * dy


@inlined
def distance(mesh: Mesh, a: int, b: int) -> float:
    """Rounded, but the same from either end."""
    square = squared(mesh, a, b)
    if LEAST_SQUARE < square < 1 / LEAST_SQUARE:
        return math.sqrt(square)
    dx, dy = step_between(mesh.points, a, b)
    scale = 2.0**600 if square < 1 else 2.0**-600
    dx, dy = dx * scale, dy * scale
    return math.sqrt(dx * dx + dy * dy) / scale
