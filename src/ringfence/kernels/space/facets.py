"""Turn a convex surface of triangles into the one description that its shape alone decides.

Coplanar triangles make up a facet, and an edge between two facets is a crease. A corner is a
vertex where three or more creases meet. Corners are sorted by x, y and z, and each facet is cut
into a fan from its first corner. So neither the order of the points nor the inner ones matter.
"""

from ringfence.kernels.exact.orientation_3d import point_at
from ringfence.kernels.exact.triple_product import Vector
from ringfence.kernels.space.quickhull import (
    FACE_WORDS,
    FLAGS,
    NONE,
    REMOVED,
    TWIN,
    Lists,
    Surface,
    face_of,
    height_over,
    next_edge,
    plane_of,
    word,
)
from ringfence.native.compiler import helper
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloats, OutInt32s

# A face's flags for its first half-edge. Those of the other two are the next bits up.
CREASE, WRITTEN = 1 << 2, 1 << 5


@helper
def has_flag(links: OutInt32s, edge: int, flag: int) -> bool:
    return word(links, face_of(edge) + FLAGS) & flag << (edge & 3) != 0


@helper
def set_flag(links: OutInt32s, edge: int, flag: int) -> None:
    links[unsigned(face_of(edge) + FLAGS)] |= flag << (edge & 3)


@helper
def precedes(a: Vector, b: Vector) -> bool:
    if a[0] != b[0]:
        return a[0] < b[0]
    return a[1] < b[1] if a[1] != b[1] else a[2] < b[2]


@helper
def sort_rows(points: OutFloats, rows: OutInt32s, spare: OutInt32s, count: int) -> None:
    """Merge sort by x, y and z."""
    width = 1
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            while (left < middle) & (right < stop):
                a, b = word(rows, left), word(rows, right)
                is_right = precedes(point_at(points, b), point_at(points, a))
                spare[unsigned(left + right - middle)] = b if is_right else a
                left, right = left + (not is_right), right + is_right
            rest = left if left < middle else right
            for at in range(left + right - middle, stop):
                spare[unsigned(at)] = word(rows, rest)
                rest += 1
        for at in range(count):
            rows[at] = spare[at]
        width *= 2


@helper
def mark_creases(surface: Surface, end: int, creases: OutInt32s, leaving: OutInt32s) -> None:
    """Flag the creases. For each point, count those that leave it, and note one of them."""
    links = surface.links
    for row in range(len(surface.points) // 3):
        creases[row] = 0
    for face in range(0, end, FACE_WORDS):
        if word(links, face + FLAGS) & REMOVED:
            continue
        plane = plane_of(surface, face)
        for edge in range(face, face + 3):
            twin = word(links, edge + TWIN)
            if twin < edge:
                continue
            if height_over(surface, face, plane, word(links, next_edge(next_edge(twin)))):
                for half in (edge, twin):
                    set_flag(links, half, CREASE)
                    creases[unsigned(word(links, half))] += 1
                    leaving[unsigned(word(links, half))] = half


@helper
def next_crease(links: OutInt32s, edge: int) -> int:
    """The crease that follows this one round its facet."""
    edge = next_edge(edge)
    while not has_flag(links, edge, CREASE):
        edge = next_edge(word(links, edge + TWIN))
    return edge


@helper
def next_side(links: OutInt32s, ranks: OutInt32s, edge: int) -> int:
    """The crease that leaves the next corner round this one's facet."""
    edge = next_crease(links, edge)
    while word(ranks, word(links, edge)) == NONE:
        edge = next_crease(links, edge)
    return edge


@helper
def first_side(links: OutInt32s, ranks: OutInt32s, start: int) -> int:
    """Of the creases that leave the same corner as `start`, that to the corner of least rank."""
    edge, best, least = start, start, len(ranks)
    while True:
        rank = word(ranks, word(links, next_side(links, ranks, edge)))
        best, least = edge if rank < least else best, min(rank, least)
        edge = next_crease(links, word(links, edge + TWIN))
        if edge == start:
            return best


@helper
def write_fan(links: OutInt32s, ranks: OutInt32s, start: int, faces: OutInt32s, at: int) -> int:
    """Write the triangles of the facet of `start` from `faces[at]` on, and return their end."""
    hub, edge = word(ranks, word(links, start)), next_side(links, ranks, start)
    while True:
        set_flag(links, edge, WRITTEN)
        after = next_side(links, ranks, edge)
        if after == start:
            return at
        faces[unsigned(at)] = hub
        faces[unsigned(at + 1)] = word(ranks, word(links, edge))
        faces[unsigned(at + 2)] = word(ranks, word(links, after))
        edge, at = after, at + 3


@helper
def write_facets(
    surface: Surface, lists: Lists, end: int, corners: OutInt32s, faces: OutInt32s
) -> int:
    """Write the corners' rows by rank and the faces as threes of ranks, and count the corners."""
    points, links, _ = surface
    ranks, leaving = lists.following, lists.horizon
    mark_creases(surface, end, ranks, leaving)
    count = 0
    for row in range(len(points) // 3):
        corners[unsigned(count)] = row
        count += ranks[row] >= 3
        ranks[row] = NONE
    sort_rows(points, corners, lists.pending, count)
    for rank in range(count):
        ranks[unsigned(word(corners, rank))] = rank

    written = 0
    for rank in range(count):
        edge = start = first_side(links, ranks, word(leaving, word(corners, rank)))
        while True:
            if not has_flag(links, edge, WRITTEN):
                written = write_fan(links, ranks, edge, faces, written)
            edge = next_crease(links, word(links, edge + TWIN))
            if edge == start:
                break
    return count
