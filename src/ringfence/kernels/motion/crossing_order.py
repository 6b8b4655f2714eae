"""The crossings of a move: the times at which a mover may enter or leave a zone, and their order.

A contact is where the mover's centre meets an edge. It is kept as that edge and one of the roots of
`contact_times`, so two contacts are ordered exactly: by their rounded times if the error bounds
allow, and otherwise in integers. Where the mover comes within its radius or margin of an edge, or
leaves it, there is only a rounded time. Crossings at the same time make one "moment".
"""

from typing import NamedTuple

from ringfence.kernels.exact import bignum
from ringfence.kernels.motion.contact_times import compare_roots, polynomial, solve
from ringfence.kernels.motion.moves import MovingEdge
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import OutFloatRows, OutIntRows, OutInts

# What happens at a crossing, as bits. The mover touches an edge (TOUCH), passes to the other side
# of the outline (CROSS), starts or stops a lasting contact such as sliding along an edge (JOIN,
# QUIT), or comes into or out of an edge's margin.
TOUCH, CROSS, JOIN, QUIT, JOIN_MARGIN, QUIT_MARGIN = (1 << bit for bit in range(6))
# When it is.
AT_START, DURING, AT_END = range(3)
# In place of a root, for a crossing that has only its time.
ROUNDED = -1

# The columns of `Crossings.floats` after the moving edge's eight, and those of `Crossings.ints`.
TIME, TIME_ERROR = 8, 9
FLOAT_COLUMNS = 10
KIND, WHEN, ROOT, PART, ZONE = range(5)
INT_COLUMNS = 5


class Crossings(NamedTuple):
    """A row for each crossing, their order, and an arena for `contact_times`."""

    floats: OutFloatRows
    ints: OutIntRows
    order: OutInts
    arena: OutInts


@helper
def add_crossing(crossings: Crossings, count: int, kind: int, when: int, time: float) -> int:
    """Add a rounded one. Past the last row it only counts, so the caller learns what it needs."""
    if count < len(crossings.order):
        ints, row = crossings.ints, unsigned(count)
        ints[row, KIND], ints[row, WHEN], ints[row, ROOT] = kind, when, ROUNDED
        crossings.floats[row, TIME], crossings.floats[row, TIME_ERROR] = time, 0.0
    return count + 1


@helper
def make_exact(crossings: Crossings, row: int, edge: MovingEdge, root: int, error: float) -> None:
    """Say which root of which edge a crossing is, and how far off its time may be."""
    if row < len(crossings.order):
        floats = crossings.floats[unsigned(row)]
        floats[0], floats[1], floats[2], floats[3] = edge[0]
        floats[4], floats[5], floats[6], floats[7] = edge[1]
        floats[TIME_ERROR], crossings.ints[unsigned(row), ROOT] = error, root


@inlined
def edge_of(crossings: Crossings, row: int) -> MovingEdge:
    at = crossings.floats[unsigned(row)]
    return (at[0], at[1], at[2], at[3]), (at[4], at[5], at[6], at[7])


@inlined
def compare_times(crossings: Crossings, a: int, b: int, path: Segment) -> int:
    """-1 if crossing `a` comes before crossing `b`, +1 if after, and 0 if they come together."""
    ints, floats, arena = crossings.ints, crossings.floats, crossings.arena
    if ints[a, WHEN] != DURING or ints[b, WHEN] != DURING:
        return int(ints[a, WHEN] > ints[b, WHEN]) - int(ints[a, WHEN] < ints[b, WHEN])
    gap, a_root, b_root = floats[a, TIME] - floats[b, TIME], ints[a, ROOT], ints[b, ROOT]
    if min(a_root, b_root) == ROUNDED or abs(gap) > floats[a, TIME_ERROR] + floats[b, TIME_ERROR]:
        return int(gap > 0) - int(gap < 0)
    differs = a_root != b_root
    for column in range(TIME):
        differs |= floats[a, column] != floats[b, column]
    if not differs:  # A border that two zones share.
        return 0
    bignum.wipe(arena)
    first = solve(arena, polynomial(arena, edge_of(crossings, a), path, a_root), a_root)
    second = solve(arena, polynomial(arena, edge_of(crossings, b), path, b_root), b_root)
    return compare_roots(arena, first, second)


@helper
def precedence(crossings: Crossings, a: int, b: int, path: Segment) -> int:
    """Twice `compare_times`. At one moment, -1 if `a` has the lower zone, and otherwise 0."""
    order = compare_times(crossings, a, b, path)
    return 2 * order if order else -int(crossings.ints[a, ZONE] < crossings.ints[b, ZONE])


@helper
def sort_crossings(crossings: Crossings, first: int, stop: int, path: Segment) -> None:
    """Fill that range of `order` by heapsort: most moves have two, but one may cross a comb."""
    order, size = crossings.order[first:], stop - first
    for at in range(size):
        order[at] = first + at
    root = size // 2
    while size > 1:
        if root:
            root -= 1
        else:
            size -= 1
            order[0], order[size] = order[size], order[0]
        parent = root
        while 2 * parent + 1 < size:
            child = 2 * parent + 1
            if child + 1 < size and precedence(crossings, order[child], order[child + 1], path) < 0:
                child += 1
            if precedence(crossings, order[parent], order[child], path) >= 0:
                break
            order[parent], order[child] = order[child], order[parent]
            parent = child


@inlined
def end_of_moment(crossings: Crossings, start: int, stop: int, path: Segment) -> int:
    """Where in `order` the crossings end that come together with the one at `start`."""
    order, end = crossings.order, start + 1
    while end < stop and abs(precedence(crossings, order[end - 1], order[end], path)) < 2:
        end += 1
    return end
