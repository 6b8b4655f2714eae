"""Whether a zone's rings are simple and apart, by a sweep from left to right.

A zone passes if no two edges meet, other than neighbours at their common vertex; each hole lies
directly in its own shell; and no part lies in another. The tests are exact, and n vertices take
O(n log n) time whatever their shape. Repeated vertices are skipped. A ring with no area fails, and
rings that only touch may pass or fail.

Vertices are swept by x and then y, so upright edges are no special case. The sweep line holds
monotone chains, and only neighbours on it are compared.

Shamos and Hoey, "Geometric intersection problems" (1976).
"""

from ringfence.kernels.boundary.sweep_line import (
    ABOVE,
    BELOW,
    LINK_COLUMNS,
    NONE,
    ROOT,
    child_at,
    clear,
    descend,
    link,
    unlink,
)
from ringfence.kernels.distance.tree_walk import EdgeRuns
from ringfence.kernels.index.packed_rtree import list_overlapping
from ringfence.kernels.measure.rings import is_repeat, precedes, winding_if_convex
from ringfence.kernels.motion.segment_crossings import side_of
from ringfence.kernels.primitives import Segment, box_at, box_of_edge, edge_at, overlap
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.types import FloatRows, Ints, OutInt8s, OutIntRows, OutInts

# A chain's row, after its links. Its edge on the sweep line runs from vertex TAIL to HEAD, and WAY
# is 1 if its ring runs that way too, else -1. COVER is the part that covers the space just above
# it, or -1. QUEUE is no part of a row: that column is a binary heap.
CHAIN_COLUMNS = LINK_COLUMNS + 7
TAIL, HEAD, WAY, RING, PART, COVER, QUEUE = range(LINK_COLUMNS, CHAIN_COLUMNS)
NOT_STARTED = -1


@inlined
def is_before(vertices: FloatRows, a: int, b: int) -> bool:
    return precedes(vertices[a, 0], vertices[a, 1], vertices[b, 0], vertices[b, 1])


@inlined
def next_vertex(vertices: FloatRows, ring_starts: Ints, ring: int, vertex: int, way: int) -> int:
    """The next vertex either way round a ring that starts an edge with a length."""
    first, last = ring_starts[ring], ring_starts[ring + 1] - 2
    while True:
        vertex += way
        vertex = first if vertex > last else last if vertex < first else vertex
        if not is_repeat(vertices, vertex):
            return vertex


@inlined
def edge_of(vertices: FloatRows, chains: OutIntRows, chain: int) -> Segment:
    tail, head = chains[chain, TAIL], chains[chain, HEAD]
    return vertices[tail, 0], vertices[tail, 1], vertices[head, 0], vertices[head, 1]


@inlined
def straddle(line: Segment, edge: Segment) -> int:
    """-1 if an edge's ends are on opposite sides of a line, 0 if one is on it, else 1."""
    return side_of(line, edge[0], edge[1]) * side_of(line, edge[2], edge[3])


@helper
def edges_meet(a: Segment, b: Segment) -> bool:
    """Whether two edges share a point. Either may have no length."""
    return overlap(box_of_edge(a), box_of_edge(b)) and straddle(a, b) <= 0 and straddle(b, a) <= 0


@helper
def chains_meet(vertices: FloatRows, chains: OutIntRows, a: int, b: int) -> bool:
    if a == NONE or b == NONE:
        return False
    edge, other = edge_of(vertices, chains, a), edge_of(vertices, chains, b)
    if chains[a, TAIL] == chains[b, TAIL]:
        return side_of(edge, other[2], other[3]) == 0
    if chains[a, HEAD] == chains[b, HEAD]:
        return side_of(edge, other[0], other[1]) == 0
    return edges_meet(edge, other)


@inlined
def meets_a_neighbour(vertices: FloatRows, chains: OutIntRows, chain: int) -> bool:
    below, above = chains[chain, BELOW], chains[chain, ABOVE]
    return chains_meet(vertices, chains, chain, below) or chains_meet(
        vertices, chains, chain, above
    )


@helper
def insert(vertices: FloatRows, chains: OutIntRows, chain: int) -> bool:
    """Put a chain on the sweep line. False if it meets another."""
    edge = edge_of(vertices, chains, chain)
    slot = ROOT
    while child_at(chains, slot) != NONE:
        other = child_at(chains, slot)
        end = 2 if chains[other, TAIL] == chains[chain, TAIL] else 0
        turn = side_of(edge_of(vertices, chains, other), edge[end], edge[end + 1])
        if turn == 0:
            return False
        slot = descend(slot, other, turn > 0)
    link(chains, chain, slot)
    return not meets_a_neighbour(vertices, chains, chain)


@helper
def requeue(vertices: FloatRows, chains: OutIntRows, size: int, place: int, chain: int) -> None:
    """Fill a place in the heap with a chain, and move it up or down by its HEAD."""
    head = chains[chain, HEAD]
    while place and is_before(vertices, head, chains[chains[(place - 1) // 2, QUEUE], HEAD]):
        chains[place, QUEUE], place = chains[(place - 1) // 2, QUEUE], (place - 1) // 2
    while 2 * place + 1 < size:
        child = 2 * place + 1
        first = chains[chains[child, QUEUE], HEAD]
        if child + 1 < size and is_before(vertices, chains[chains[child + 1, QUEUE], HEAD], first):
            child, first = child + 1, chains[chains[child + 1, QUEUE], HEAD]
        if not is_before(vertices, first, head):
            break
        chains[place, QUEUE], place = chains[child, QUEUE], child
    chains[place, QUEUE] = chain


@helper
def queue_ring(
    vertices: FloatRows, ring_starts: Ints, ring: int, part: int, chains: OutIntRows, size: int
) -> int:
    """Queue a chain at each vertex that comes before both its neighbours. The row after it is
    kept for its twin, which leaves that vertex the other way. Returns the queue's new size."""
    for vertex in range(ring_starts[ring], ring_starts[ring + 1] - 1):
        if is_before(vertices, vertex, vertex + 1):
            if is_before(vertices, vertex, next_vertex(vertices, ring_starts, ring, vertex, -1)):
                size += 1
                for chain, way in ((2 * size - 1, 1), (2 * size, -1)):
                    chains[chain, TAIL], chains[chain, HEAD] = NOT_STARTED, vertex
                    chains[chain, WAY], chains[chain, RING], chains[chain, PART] = way, ring, part
                requeue(vertices, chains, size, size - 1, 2 * size - 1)
    return size


@helper
def nest_twins(part_starts: Ints, chains: OutIntRows, chain: int, inside_sides: OutInt8s) -> bool:
    """Note what is covered round two chains that have just started. False if their ring is a
    shell within a part, or a hole that is not within its own."""
    lower, upper = (chain, chain + 1) if chains[chain, ABOVE] == chain + 1 else (chain + 1, chain)
    ring, part = chains[chain, RING], chains[chain, PART]
    around = chains[chains[lower, BELOW], COVER]
    chains[lower, COVER], chains[upper, COVER] = part if around < 0 else -1, around
    if inside_sides[ring]:
        return True
    inside_sides[ring] = chains[lower, WAY] if around < 0 else -chains[lower, WAY]
    return around == (-1 if ring == part_starts[part] else part)


@helper
def sweep_zone(
    vertices: FloatRows,
    ring_starts: Ints,
    part_starts: Ints,
    parts: tuple[int, int],
    chains: OutIntRows,
    inside_sides: OutInt8s,
) -> bool:
    clear(chains)
    chains[NONE, COVER] = -1
    size = 0
    for part in range(parts[0], parts[1]):
        for ring in range(part_starts[part], part_starts[part + 1]):
            before, size = size, queue_ring(vertices, ring_starts, ring, part, chains, size)
            if size == before:
                return False
    while size:
        chain = chains[0, QUEUE]
        ring, vertex = chains[chain, RING], chains[chain, HEAD]
        onward = next_vertex(vertices, ring_starts, ring, vertex, chains[chain, WAY])
        if is_before(vertices, onward, vertex):
            size -= 1
            requeue(vertices, chains, size, 0, chains[size, QUEUE])
            unlink(chains, chain)
            if chains_meet(vertices, chains, chains[chain, BELOW], chains[chain, ABOVE]):
                return False
            continue
        is_start = chains[chain, TAIL] == NOT_STARTED
        chains[chain, TAIL], chains[chain, HEAD] = vertex, onward
        requeue(vertices, chains, size, 0, chain)
        if is_start:
            twin, size = chain + 1, size + 1
            chains[twin, TAIL] = vertex
            chains[twin, HEAD] = next_vertex(vertices, ring_starts, ring, vertex, -1)
            requeue(vertices, chains, size, size - 1, twin)
            if not (insert(vertices, chains, chain) and insert(vertices, chains, twin)):
                return False
            if not nest_twins(part_starts, chains, chain, inside_sides):
                return False
        elif meets_a_neighbour(vertices, chains, chain):
            return False
    return True


@kernel
def sweep_zones(
    vertices: FloatRows,
    ring_starts: Ints,
    part_starts: Ints,
    zone_starts: Ints,
    chains: OutIntRows,
    is_simple: OutInt8s,
    inside_sides: OutInt8s,
) -> None:
    """Write whether each zone passes. For each ring of one that does, `inside_sides`, which starts
    as zeros, gets 1 if the zone is on its left and -1 if on its right.

    `chains` is scratch, with more rows than any zone has vertices.
    """
    for zone in range(len(is_simple)):
        parts = zone_starts[zone], zone_starts[zone + 1]
        ring, is_convex = part_starts[parts[0]], False
        if part_starts[parts[1]] == ring + 1:  # One convex ring needs no sweep.
            inside_sides[ring] = winding_if_convex(
                vertices[ring_starts[ring] : ring_starts[ring + 1]]
            )
            is_convex = inside_sides[ring] != 0
        is_simple[zone] = is_convex or sweep_zone(
            vertices, ring_starts, part_starts, parts, chains, inside_sides
        )


@kernel
def is_within_limits(runs: EdgeRuns, crossings: int, near_pairs: int, leaves: OutInts) -> bool:
    """Whether at most so many pairs of edges cross, and at most so many have boxes that overlap.
    It stops on passing either. `leaves` is scratch, one longer than the tree has leaves."""
    for leaf in range(len(runs.starts)):
        for other in leaves[: list_overlapping(runs.tree, box_at(runs.tree.boxes, leaf), leaves)]:
            for start in range(runs.starts[leaf], runs.stops[leaf]):
                a = edge_at(runs.vertices, start)
                for rival in range(runs.starts[other], min(runs.stops[other], start)):
                    b = edge_at(runs.vertices, rival)
                    if overlap(box_of_edge(a), box_of_edge(b)):
                        near_pairs -= 1
                        crossings -= straddle(a, b) < 0 and straddle(b, a) < 0
        if crossings < 0 or near_pairs < 0:
            return False
    return True
