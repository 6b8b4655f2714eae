"""The concave hull: a Delaunay triangulation without its long outer edges, longest first.

It is the chi-shape of Duckham, Kulik, Worboys and Galton (2008). A triangle goes only if its third
vertex is not yet on the outline, so what is left is one simple polygon that covers every point.
Holes, if allowed, are eroded by the same rule. Equal lengths are ordered by position, so the order
of the points decides nothing. Collinear points give their two ends.

The limit on edges is a given length, or comes from a ratio as in JTS and GEOS, or from the points'
spacing. The rule for that is our own: see `limit_by_spacing`.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.triangulate.delaunay import triangulate
from ringfence.kernels.triangulate.mesh import (
    OUTSIDE,
    SPARE,
    WORDS,
    Traced,
    Triangulation,
    after,
    as_word,
    before,
    coincide,
    corners,
    distance,
    is_ghost,
    is_lower,
    origin,
    part_at,
    set_part,
    trace_rings,
    twin,
)
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, unsigned
from ringfence.native.types import Column, Int32s, Ints, OutFloatRows, OutFloats, OutInt32s, OutInts

# A length, and the edge that has it.
Entry = tuple[float, int]
# One point in so many may be a stray, and have no say in the limit.
STRAYS = 50
# For each vertex: the least length within which it has a triangle, and its two shortest edges.
TRIANGLE, NEAREST, SECOND = range(3)
INSIDE = 1


class Heap(NamedTuple):
    """A binary heap of edges, longest first. Its size is kept by the caller."""

    lengths: OutFloats
    edges: OutInt32s


@inlined
def entry_at(heap: Heap, at: int) -> Entry:
    return heap.lengths[unsigned(at)], heap.edges[unsigned(at)] + 0


@inlined
def store(heap: Heap, at: int, entry: Entry) -> None:
    heap.lengths[unsigned(at)], heap.edges[unsigned(at)] = entry


@helper
def is_lower_edge(mesh: Triangulation, edge: int, other: int) -> bool:
    """By where they start, and then by where they end."""
    if origin(mesh, edge) == origin(mesh, other):
        edge, other = after(edge), after(other)
    return edge != other and is_lower(mesh, origin(mesh, edge), origin(mesh, other))


@inlined
def goes_first(mesh: Triangulation, entry: Entry, other: Entry) -> bool:
    if entry[0] == other[0]:
        return is_lower_edge(mesh, entry[1], other[1])
    return entry[0] > other[0]


@inlined
def push(mesh: Triangulation, heap: Heap, size: int, entry: Entry) -> int:
    """Add an entry, and return the new size."""
    at = size
    while at and goes_first(mesh, entry, entry_at(heap, at - 1 >> 1)):
        store(heap, at, entry_at(heap, at - 1 >> 1))
        at = at - 1 >> 1
    store(heap, at, entry)
    return size + 1


@inlined
def pop(mesh: Triangulation, heap: Heap, size: int) -> int:
    """Drop the first entry, and return the new size."""
    size -= 1
    at, child = 0, 1
    while child < size:
        child += goes_first(mesh, entry_at(heap, child + 1), entry_at(heap, child))
        if child == size:
            break
        store(heap, at, entry_at(heap, child))
        at, child = child, 2 * child + 1
    # The last entry belongs near the leaves, so it is quicker to sink the gap and raise it there.
    push(mesh, heap, at, entry_at(heap, size))
    return size


@inlined
def limit_by_ratio(mesh: Triangulation, end: int, ratio: float) -> float:
    """That share of the way from the shortest edge to the longest."""
    if ratio == 0:
        return 0.0
    shortest, longest = np.inf, 0.0
    for triangle in range(0, end, WORDS):
        if part_at(mesh, triangle) != OUTSIDE:
            a, b, c = corners(mesh, triangle)
            for length in distance(mesh, a, b), distance(mesh, b, c), distance(mesh, c, a):
                shortest, longest = lesser(length, shortest), greater(length, longest)
    is_convex = ratio == 1 or longest == np.inf
    return longest if is_convex else shortest + ratio * (longest - shortest)


@inlined
def measure_spacings(mesh: Triangulation, end: int, spacings: OutFloatRows) -> None:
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
def limit_by_spacing(
    mesh: Triangulation, count: int, end: int, spacings: OutFloatRows, heap: Heap
) -> float:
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


class Rule(NamedTuple):
    """How to erode. With a `ratio` of NaN, the points' spacing sets the limit on edges."""

    ratio: float
    allow_holes: bool


class Room(NamedTuple):
    mesh: Triangulation
    outline: Heap  # n: the outer edges that are too long.
    seeds: Heap  # 2 n: where a hole could start.
    spacings: OutFloatRows  # n rows of 3.
    curve: Int32s


@inlined
def measured(mesh: Triangulation, edge: int) -> Entry:
    return distance(mesh, origin(mesh, edge), origin(mesh, after(edge))), edge


@inlined
def is_removable(mesh: Triangulation, edge: int) -> bool:
    """Whether the vertex opposite an outer edge is not yet on the outline."""
    return not mesh.marks[unsigned(origin(mesh, before(edge)))]


@inlined
def exposed(mesh: Triangulation, edge: int) -> Entry:
    """Note that an edge is now on the outline. Its length is negative if it has to stay."""
    mesh.marks[unsigned(origin(mesh, edge))] = True
    length = measured(mesh, edge)[0]
    return length if is_removable(mesh, edge) else -1.0, edge


@helper
def expose(mesh: Triangulation, heap: Heap, size: int, edge: int, limit: float) -> int:
    entry = exposed(mesh, edge)
    return push(mesh, heap, size, entry) if entry[0] > limit else size


@helper
def erode(mesh: Triangulation, heap: Heap, size: int, limit: float) -> None:
    """Remove the triangles behind the edges in the heap, longest first, while the rule allows."""
    while size:
        _, edge = entry_at(heap, as_word(0))
        size = pop(mesh, heap, size)
        while is_removable(mesh, edge):
            set_part(mesh, edge, OUTSIDE)
            one = exposed(mesh, twin(mesh, after(edge)))
            other = exposed(mesh, twin(mesh, before(edge)))
            longer, shorter = (one, other) if goes_first(mesh, one, other) else (other, one)
            if longer[0] <= limit:
                break
            if shorter[0] > limit:
                size = push(mesh, heap, size, shorter)
            if size and goes_first(mesh, entry_at(heap, as_word(0)), longer):
                size = push(mesh, heap, size, longer)
                break
            edge = longer[1]  # It often comes next, and need not go through the heap.


@inlined
def is_interior(mesh: Triangulation, edge: int) -> bool:
    """Whether an edge's triangle is in the shape and touches no outline."""
    a, b, c = corners(mesh, edge)
    return part_at(mesh, edge) != OUTSIDE and not mesh.marks[a] | mesh.marks[b] | mesh.marks[c]


@inlined
def open_holes(room: Room, end: int, limit: float, sign: float) -> None:
    """Start a hole at each interior triangle with too long an edge, and erode it.

    The longest goes first, or with a `sign` of -1 the shortest.
    """
    mesh, seeds = room.mesh, as_word(0)
    for triangle in range(0, end, WORDS):
        if is_interior(mesh, triangle):
            longest = measured(mesh, triangle)
            for edge in range(triangle + 1, triangle + 3):
                entry = measured(mesh, edge)
                longest = entry if goes_first(mesh, entry, longest) else longest
            if longest[0] > limit:
                seeds = push(mesh, room.seeds, seeds, (sign * longest[0], longest[1]))
    while seeds:
        _, edge = entry_at(room.seeds, as_word(0))
        seeds, size = pop(mesh, room.seeds, seeds), as_word(0)
        if is_interior(mesh, edge):
            set_part(mesh, edge, OUTSIDE)
            for side in edge, after(edge), before(edge):
                size = expose(mesh, room.outline, size, twin(mesh, side), limit)
            erode(mesh, room.outline, size, limit)


@inlined
def carve(room: Room, count: int, end: int, rule: Rule, limit: float) -> float:
    """Leave only the hull's triangles inside, and return the limit that was used."""
    mesh, size = room.mesh, as_word(0)
    for triangle in range(0, end, WORDS):
        set_part(mesh, triangle, OUTSIDE if is_ghost(mesh, triangle) else INSIDE)
        mesh.words[unsigned(triangle + SPARE)] = 0
    if rule.ratio >= 0:
        limit = limit_by_ratio(mesh, end, rule.ratio)
    elif np.isnan(limit):
        limit = limit_by_spacing(mesh, count, end, room.spacings, room.outline)
    for vertex in range(count):
        mesh.marks[vertex] = False
    for triangle in range(0, end, WORDS):
        if part_at(mesh, triangle) == OUTSIDE:
            for edge in range(triangle, triangle + 3):
                if part_at(mesh, twin(mesh, edge)) != OUTSIDE:
                    size = expose(mesh, room.outline, size, twin(mesh, edge), limit)
    erode(mesh, room.outline, size, limit)
    if rule.allow_holes:
        # A small hole can block a large one beside it. GEOS lets it, and a ratio follows GEOS.
        open_holes(room, end, limit, -1.0 if rule.ratio >= 0 else 1.0)
    return limit


@inlined
def write_ends(mesh: Triangulation, count: int, out: Traced, ring: int) -> None:
    """The ring of collinear points is their two ends, or their one place."""
    low = high = as_word(0)
    for vertex in range(count):  # The sort is stable, so the first of equal points is met first.
        low = vertex if is_lower(mesh, vertex, low) else low
        high = vertex if is_lower(mesh, high, vertex) else high
    start, size = out.starts[ring], 1 if coincide(mesh, low, high) else 2
    out.rows[start], out.rows[start + size - 1] = mesh.rows[low], mesh.rows[high]
    out.starts[ring + 1], out.parts[ring] = start + size, INSIDE


@kernel
def concave_groups(
    x: Column,
    y: Column,
    order: Ints,
    starts: Ints,
    rule: Rule,
    room: Room,
    out: Traced,
    ring_counts: OutInts,
    limits: OutFloats,
) -> int:
    """Trace the hull of each run of `order`, and return the number of rings in all.

    Where a group's limit on edges comes in as NaN, it is worked out by the rule.
    """
    ring = out.starts[0] = as_word(0)
    for group in range(len(starts) - 1):
        rows, first = order[starts[group] : starts[group + 1]], ring
        end = triangulate(room.mesh, room.curve, x, y, rows)
        if end:
            limits[group] = carve(room, len(rows), end, rule, limits[group])
            ring = trace_rings(room.mesh, len(rows), end, out, ring, rule.allow_holes)
        else:
            write_ends(room.mesh, len(rows), out, ring)
            limits[group], ring = greater(limits[group], 0.0), ring + 1
        ring_counts[group] = ring - first
    return ring
