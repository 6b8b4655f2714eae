"""A binary heap of edges, longest first."""

from typing import NamedTuple

from ringfence.kernels.triangulate.mesh import Mesh, after, is_lower, origin
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloats, OutInt32s

# A length, and the edge that has it.
Entry = tuple[float, int]


class Heap(NamedTuple):
    """Its size is kept by the caller."""

    lengths: OutFloats
    edges: OutInt32s


@inlined
def entry_at(heap: Heap, at: int) -> Entry:
    return heap.lengths[unsigned(at)], heap.edges[unsigned(at)] + 0


@inlined
def store(heap: Heap, at: int, entry: Entry) -> None:
    heap.lengths[unsigned(at)], heap.edges[unsigned(at)] = entry


@helper
def is_lower_edge(mesh: Mesh, edge: int, other: int) -> bool:
    """By where they start, and then by where they end."""
    if origin(mesh, edge) == origin(mesh, other):
        edge, other = after(edge), after(other)
    return edge != other and is_lower(mesh, origin(mesh, edge), origin(mesh, other))


@inlined
def goes_first(mesh: Mesh, entry: Entry, other: Entry) -> bool:
    if entry[0] == other[0]:
        return is_lower_edge(mesh, entry[1], other[1])
    return entry[0] > other[0]


@inlined
def push(mesh: Mesh, heap: Heap, size: int, entry: Entry) -> int:
    """Add an entry, and return the new size."""
    at = size
    while at and goes_first(mesh, entry, entry_at(heap, at - 1 >> 1)):
        store(heap, at, entry_at(heap, at - 1 >> 1))
        at = at - 1 >> 1
    store(heap, at, entry)
    return size + 1


@inlined
def pop(mesh: Mesh, heap: Heap, size: int) -> int:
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
