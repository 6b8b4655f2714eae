"""The length above which a concave hull's edges are too long, from a ratio or from the spacing.

The ratio is that of JTS and GEOS. The rule for the spacing is our own: see `limit_by_spacing`.
"""

import numpy as np

from ringfence.kernels.triangulate.edge_heap import Heap, pop, push
from ringfence.kernels.triangulate.mesh import (
    LEAST_SQUARE,
    OUTSIDE,
    WORDS,
    Mesh,
    after,
    as_word,
    corners,
    distance,
    origin,
    part_at,
    squared,
)
from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import OutFloatRows

# One point in so many may be a stray, and have no say in the limit.
STRAYS = 50
# For each vertex: the least length within which it has a triangle, and its two shortest edges.
TRIANGLE, NEAREST, SECOND = range(3)


@inlined
def extreme_squares(mesh: Mesh, end: int) -> tuple[float, float]:
    """The least and the greatest squared length of an edge, which need no roots to find."""
    least, greatest = np.inf, 0.0
    for triangle in range(0, end, WORDS):
        if part_at(mesh, triangle) != OUTSIDE:
            a, b, c = corners(mesh, triangle)
            ab, bc, ca = squared(mesh, a, b), squared(mesh, b, c), squared(mesh, c, a)
            least = lesser(lesser(lesser(ab, bc), ca), least)
            greatest = greater(greater(greater(ab, bc), ca), greatest)
    return least, greatest


@inlined
def limit_by_ratio(mesh: Mesh, end: int, ratio: float) -> float:
    """That share of the way from the shortest edge to the longest."""
    if ratio == 0:
        return 0.0
    shortest, longest = extreme_squares(mesh, end)
    if shortest > LEAST_SQUARE and longest < 1 / LEAST_SQUARE:
        shortest, longest = np.sqrt(shortest), np.sqrt(longest)
    else:
        shortest, longest = np.inf, 0.0
        for triangle in range(0, end, WORDS):
            if part_at(mesh, triangle) != OUTSIDE:
                for edge in range(triangle, triangle + 3):
                    length = distance(mesh, origin(mesh, edge), origin(mesh, after(edge)))
                    shortest, longest = lesser(length, shortest), greater(length, longest)
    is_convex = ratio == 1 or longest == np.inf
    return longest if is_convex else shortest + ratio * (longest - shortest)


@inlined
def measure_spacings(mesh: Mesh, end: int, spacings: OutFloatRows) -> None:
    for triangle in range(0, end, WORDS):
        size = 0.0
        for edge in range(triangle, triangle + 3):
            a, b = origin(mesh, edge), origin(mesh, after(edge))
            length = distance(mesh, a, b) if a | b >= 0 else np.inf
            size = greater(length, size)
            if length < np.inf:
                nearest, second = spacings[unsigned(a), NEAREST], spacings[unsigned(a), SECOND]
                spacings[unsigned(a), NEAREST] = lesser(length, nearest)
                spacings[unsigned(a), SECOND] = lesser(greater(length, nearest), second)
        if size < np.inf:
            for a in corners(mesh, triangle):
                spacings[unsigned(a), TRIANGLE] = lesser(size, spacings[unsigned(a), TRIANGLE])


@inlined
def limit_by_spacing(mesh: Mesh, count: int, end: int, spacings: OutFloatRows, heap: Heap) -> float:
    """A length that spans a triangle at nearly every point, with a few spacings to spare.

    The triangle keeps the ground between survey lines. What is spare passes over the gaps that
    chance leaves, which widen with the logarithm of the number of points. Spacing is taken from
    the second nearest neighbour, since points often come in pairs.
    """
    for vertex in range(count):  # A repeat is in no triangle, so it stays infinite.
        spacings[vertex, TRIANGLE] = spacings[vertex, NEAREST] = spacings[vertex, SECOND] = np.inf
    measure_spacings(mesh, end, spacings)
    # With its ghosts, a triangulation of n distinct points has 2 n - 2 triangles.
    distinct, spare, size = end // WORDS // 2 + 1, 0.5, as_word(0)
    wanted = distinct // STRAYS + 1
    while distinct:
        distinct, spare = distinct >> 1, spare + 1 / 8
    for vertex in range(count):
        reach = spacings[vertex, TRIANGLE] + spare * spacings[vertex, SECOND]
        # Negated, so that the least of the greatest so far comes first.
        if reach < np.inf and (size < wanted or -reach < heap.lengths[0]):
            size = push(mesh, heap, size, (-reach, as_word(0)))
            size = pop(mesh, heap, size) if size > wanted else size
    return -heap.lengths[0] if size else np.inf
