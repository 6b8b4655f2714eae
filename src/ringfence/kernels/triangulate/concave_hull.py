"""The concave hull: a Delaunay triangulation less its long outer edges, longest first.

It is the chi-shape of Duckham, Kulik, Worboys and Galton (2008). A triangle goes only if its third
vertex is not yet on the outline, so what is left is one simple polygon that covers every point.
Holes, if allowed, are eroded by the same rule. Equal lengths are ordered by position, so the order
of the points decides nothing. Collinear points give their two ends.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.triangulate.delaunay import triangulate
from ringfence.kernels.triangulate.edge_heap import Entry, Heap, entry_at, goes_first, pop, push
from ringfence.kernels.triangulate.edge_limit import limit_by_ratio, limit_by_spacing
from ringfence.kernels.triangulate.mesh import (
    OUTSIDE,
    SPARE,
    WORDS,
    Mesh,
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
    twin,
)
from ringfence.kernels.triangulate.trace_rings import Traced, trace_rings
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, unsigned
from ringfence.native.types import Column, Int32s, Ints, OutFloatRows, OutFloats, OutInts

INSIDE = 1


class Rule(NamedTuple):
    """How to erode. With a `ratio` of NaN, the points' spacing sets the limit on edges."""

    ratio: float
    allow_holes: bool


class Room(NamedTuple):
    mesh: Mesh
    outline: Heap  # n: the outer edges that are too long.
    seeds: Heap  # 2 n: where a hole could start.
    spacings: OutFloatRows  # n rows of 3.
    curve: Int32s


@inlined
def measured(mesh: Mesh, edge: int) -> Entry:
    return distance(mesh, origin(mesh, edge), origin(mesh, after(edge))), edge


@inlined
def is_removable(mesh: Mesh, edge: int) -> bool:
    """Whether the vertex opposite an outer edge is not yet on the outline."""
    return not mesh.marks[unsigned(origin(mesh, before(edge)))]


@inlined
def exposed(mesh: Mesh, edge: int) -> Entry:
    """Note that an edge is now on the outline. Its length is negative if it has to stay."""
    mesh.marks[unsigned(origin(mesh, edge))] = True
    length = measured(mesh, edge)[0]
    return length if is_removable(mesh, edge) else -1.0, edge


@helper
def expose(mesh: Mesh, heap: Heap, size: int, edge: int, limit: float) -> int:
    entry = exposed(mesh, edge)
    return push(mesh, heap, size, entry) if entry[0] > limit else size


@helper
def erode(mesh: Mesh, heap: Heap, size: int, limit: float) -> None:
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
def is_interior(mesh: Mesh, edge: int) -> bool:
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
def write_ends(mesh: Mesh, count: int, out: Traced, ring: int) -> None:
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
