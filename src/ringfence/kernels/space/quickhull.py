"""Quickhull (Barber, Dobkin and Huhdanpaa, 1996), with every side of a plane decided exactly.

Start from a tetrahedron, and give each face the points that are strictly above it. Take the
farthest of some face's points, remove the faces that it sees, join it to their horizon, and share
their points among the new faces. The expected time is n log n, whatever the order of the points.

The result is a closed, convex surface of triangles that have area. Neighbours may be coplanar, so
a vertex need not be a corner: `facets` settles that. Of equal points, the first is used.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.exact.orientation_3d import height, normal_of, point_at, step
from ringfence.kernels.exact.triple_product import Vector, dot
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloats, OutInt32s

# A face is the position of its first word in `links`. Its three half-edges are the positions of
# its first three words, which hold the vertices that they start from.
FACE_WORDS = 8
# From a half-edge to the word that holds the opposite one.
TWIN = 3
# From a face to the first of the points above it, and to its flags.
OUTSIDE, FLAGS = 6, 7
REMOVED, PENDING = 1, 2
NONE = -1
# Pending faces are taken oldest first, which refines the hull evenly: newest first would take
# quadratic time on the two rims of a cylinder. Once a face has no more than about this many points,
# though, it is faster to finish with them while they are in the cache.
FEW_POINTS = 64


class Surface(NamedTuple):
    points: OutFloats
    links: OutInt32s
    #: From `face // 2` on: the face's normal, and the error of a height measured with it.
    planes: OutFloats


class Lists(NamedTuple):
    """Working room. The first two have a word for each face, and the rest one for each point."""

    #: A stack of removed faces, whose words can be used again.
    removed: OutInt32s
    #: A ring buffer of the faces that may have points above them.
    pending: OutInt32s
    #: The half-edges that border the removed faces, and then the new face at each.
    horizon: OutInt32s
    #: The points whose face has been removed.
    orphans: OutInt32s
    #: The next point above the same face. For a vertex, the latest new face that starts there.
    following: OutInt32s


@helper
def word(words: OutInt32s, at: int) -> int:
    return int(np.int64(words[unsigned(at)]))


@helper
def face_of(edge: int) -> int:
    return edge & -FACE_WORDS


@helper
def next_edge(edge: int) -> int:
    return edge - 2 if edge & 2 else edge + 1


@helper
def join(links: OutInt32s, edge: int, twin: int) -> None:
    links[unsigned(edge + TWIN)], links[unsigned(twin + TWIN)] = twin, edge


@inlined
def set_face(surface: Surface, face: int, a: int, b: int, c: int, extent: Vector) -> None:
    points, links, planes = surface
    links[unsigned(face)], links[unsigned(face + 1)], links[unsigned(face + 2)] = a, b, c
    links[unsigned(face + OUTSIDE)] = NONE
    links[unsigned(face + FLAGS)] &= PENDING
    normal, error = normal_of(point_at(points, a), point_at(points, b), point_at(points, c), extent)
    at = face >> 1
    planes[unsigned(at)], planes[unsigned(at + 1)], planes[unsigned(at + 2)] = normal
    planes[unsigned(at + 3)] = error


@inlined
def plane_of(surface: Surface, face: int) -> tuple[Vector, Vector, float]:
    """A point on the face, its normal, and the error of a height."""
    planes, at = surface.planes, face >> 1
    normal = planes[unsigned(at)], planes[unsigned(at + 1)], planes[unsigned(at + 2)]
    return point_at(surface.points, word(surface.links, face)), normal, planes[unsigned(at + 3)]


@inlined
def height_over(
    surface: Surface, face: int, plane: tuple[Vector, Vector, float], row: int
) -> float:
    """The height of a point over a face with this `plane_of`. Its sign is exact."""
    points, links, _ = surface
    origin, normal, error = plane
    point = point_at(points, row)
    rounded = dot(normal, step(origin, point))
    if abs(rounded) > error:
        return rounded
    b, c = point_at(points, word(links, face + 1)), point_at(points, word(links, face + 2))
    return height(origin, b, c, point)


@inlined
def claim_orphans(surface: Surface, lists: Lists, face: int, count: int) -> int:
    """Give a face the orphans that are above it, and return how many are left."""
    plane, first, left = plane_of(surface, face), NONE, 0
    for at in range(count):
        row = word(lists.orphans, at)
        # Writing to both lists spares a branch that nobody could predict.
        lists.following[unsigned(row)], lists.orphans[unsigned(left)] = first, row
        is_above = height_over(surface, face, plane, row) > 0
        first = row if is_above else first
        left += not is_above
    surface.links[unsigned(face + OUTSIDE)] = first
    return left


@inlined
def farthest_point(surface: Surface, lists: Lists, face: int) -> int:
    plane, row = plane_of(surface, face), word(surface.links, face + OUTSIDE)
    best, most = row, 0.0
    while row != NONE:
        above = height_over(surface, face, plane, row)
        if (above > most) | ((above == most) & (row < best)):
            best, most = row, above
        row = word(lists.following, row)
    return best


@inlined
def remove_visible(
    surface: Surface, lists: Lists, face: int, apex: int, removed: int
) -> tuple[int, int, int]:
    """Remove this face and all others that the apex is above.

    Returns the new lengths of the lists `removed`, `horizon` and `orphans`.
    """
    links = surface.links
    links[unsigned(face + FLAGS)] |= REMOVED
    lists.removed[unsigned(removed)] = face
    visited, removed, sides, orphans = removed, removed + 1, 0, 0
    while visited < removed:
        face = word(lists.removed, visited)
        visited += 1
        row = word(links, face + OUTSIDE)
        while row != NONE:
            lists.orphans[unsigned(orphans)] = row
            orphans += row != apex
            row = word(lists.following, row)
        links[unsigned(face + OUTSIDE)] = NONE
        for edge in range(face, face + 3):
            twin = word(links, edge + TWIN)
            other = face_of(twin)
            if word(links, other + FLAGS) & REMOVED:
                continue
            if height_over(surface, other, plane_of(surface, other), apex) > 0:
                links[unsigned(other + FLAGS)] |= REMOVED
                lists.removed[unsigned(removed)] = other
                removed += 1
            else:
                lists.horizon[unsigned(sides)] = twin
                sides += 1
    return removed, sides, orphans


@inlined
def add_cone(
    surface: Surface, lists: Lists, apex: int, sides: int, removed: int, end: int, extent: Vector
) -> tuple[int, int]:
    """Join the apex to the horizon. Returns the new length of `removed`, and the faces' end."""
    links = surface.links
    for side in range(sides):
        if removed:
            removed -= 1
            face = word(lists.removed, removed)
        else:
            face, end = end, end + FACE_WORDS
            links[unsigned(face + FLAGS)] = 0
        twin = word(lists.horizon, side)
        start = word(links, next_edge(twin))
        set_face(surface, face, start, word(links, twin), apex, extent)
        join(links, face, twin)
        lists.horizon[unsigned(side)] = lists.following[unsigned(start)] = face
    for side in range(sides):
        face = word(lists.horizon, side)
        join(links, face + 1, word(lists.following, word(links, face + 1)) + 2)
    return removed, end


@helper
def grow_hull(
    surface: Surface, lists: Lists, tetrahedron: tuple[int, int, int, int], extent: Vector
) -> int:
    """Build the hull, and return where its faces end. Some before that are `REMOVED`.

    The last vertex of the tetrahedron is below the face of the other three. `extent` is the size
    of the points' bounding box.
    """
    links, (a, b, c, apex) = surface.links, tetrahedron
    links[FLAGS] = 0
    set_face(surface, 0, a, b, c, extent)
    orphans = 0
    for row in range(len(surface.points) // 3):
        lists.orphans[unsigned(orphans)] = row
        orphans += (row != a) & (row != b) & (row != c) & (row != apex)
    orphans = claim_orphans(surface, lists, 0, orphans)
    lists.horizon[0], lists.horizon[1], lists.horizon[2] = 0, 1, 2
    lists.pending[0], links[FLAGS] = 0, PENDING
    sides, removed, end = 3, 0, FACE_WORDS
    oldest, newest, capacity = 0, 1, len(lists.pending)

    while True:
        removed, end = add_cone(surface, lists, apex, sides, removed, end, extent)
        is_nearly_done = orphans < FEW_POINTS
        for side in range(sides):
            if not orphans:
                break
            face, before = word(lists.horizon, side), orphans
            orphans = claim_orphans(surface, lists, face, orphans)
            if orphans < before and not word(links, face + FLAGS) & PENDING:
                links[unsigned(face + FLAGS)] = PENDING
                if is_nearly_done:
                    oldest = (oldest or capacity) - 1
                    lists.pending[unsigned(oldest)] = face
                else:
                    lists.pending[unsigned(newest)] = face
                    newest = newest + 1 if newest + 1 < capacity else 0
        while True:
            if oldest == newest:
                return end
            face, oldest = word(lists.pending, oldest), oldest + 1 if oldest + 1 < capacity else 0
            links[unsigned(face + FLAGS)] &= ~PENDING
            if word(links, face + OUTSIDE) != NONE:
                break
        apex = farthest_point(surface, lists, face)
        removed, sides, orphans = remove_visible(surface, lists, face, apex, removed)
