"""The branch-and-bound walk down an R-tree that every search for a nearest edge makes.

It goes depth first, into the nearest child first, and skips a node that is farther than the best
edge so far. A node at exactly that distance is still visited, so the caller sees every tie.

Source: Roussopoulos, Kelley and Vincent, "Nearest neighbor queries", SIGMOD 1995.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ringfence.kernels.index.packed_rtree import (
    FAN,
    FAN_BITS,
    MAX_WALK,
    RTree,
    children,
    push_by_distance,
)
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.primitives import store_box
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import lowest_bit, stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutFloats

EDGES_A_LEAF = 8  # At most.

Leaves = tuple[int, int]  # The first and the last leaf to search.
ALL_LEAVES = (0, 2**62)

Query = TypeVar("Query")
Best = TypeVar("Best", bound=tuple[float, *tuple[object, ...]])


class EdgeRuns(NamedTuple):
    """Leaf `i` of `tree` holds the edges that start at vertices `starts[i]` up to `stops[i]`."""

    tree: RTree
    vertices: FloatRows
    starts: Ints
    stops: Ints
    zones: Ints


@inlined
def leaves_for(spans: Ints, point: int) -> Leaves:
    """`spans` has a first and a last leaf for each point, or is empty to search the whole tree."""
    return (spans[2 * point], spans[2 * point + 1]) if len(spans) else ALL_LEAVES


def tree_walk(
    near_children: Callable[[EdgeRuns, Query, int, int, float, OutFloats], int],
    try_leaf: Callable[[EdgeRuns, Query, int, Best], Best],
) -> Callable[[EdgeRuns, Query, Best, Leaves], Best]:
    """The walk for one way of measuring, to be compiled as a `helper` or `inlined`.

    It carries a tuple, `best`, whose first item is how far away an edge may be and still matter.
    `near_children(runs, query, row, count, reach, gaps)` returns a bit for each node that is in
    reach, of so many from that row of the tree on. For those it writes a gap, which is at most the
    distance to anything under the node. `try_leaf(runs, query, leaf, best)` returns the new `best`.
    """

    def walk(runs: EdgeRuns, query: Query, best: Best, leaves: Leaves) -> Best:
        tree = runs.tree
        nodes, distances = stack_array(MAX_WALK, np.int64), stack_array(MAX_WALK, np.float64)
        gaps = stack_array(FAN, np.float64)
        nodes[0], distances[0] = len(tree.level_starts) - 2, 0.0
        waiting = 1
        while waiting:
            waiting -= 1
            node, level = nodes[unsigned(waiting)] >> 8, nodes[unsigned(waiting)] & 255
            if distances[unsigned(waiting)] > best[0]:
                continue
            if level == 0:
                best = try_leaf(runs, query, unsigned(node), best)
                continue
            first, stop = children(tree, level, node)
            shift = FAN_BITS * (level - 1)
            first, stop = max(first, leaves[0] >> shift), min(stop, (leaves[1] >> shift) + 1)
            if first >= stop:
                continue
            base, row = waiting, tree.level_starts[unsigned(level - 1)] + first
            wanted = near_children(runs, query, row, stop - first, best[0], gaps)
            while wanted:
                offset, wanted = lowest_bit(wanted), wanted & wanted - 1
                entry, gap = first + offset << 8 | level - 1, gaps[unsigned(offset)]
                waiting = push_by_distance(nodes, distances, base, waiting, entry, gap)
        return best

    return walk


def nearest_first(
    node_distance: Callable[[EdgeRuns, Query, int], float],
    try_edge: Callable[[EdgeRuns, Query, int, int, Best], Best],
    may_matter: Callable[[EdgeRuns, Query, int], bool] | None = None,
) -> Callable[[EdgeRuns, Query, Best, Leaves], Best]:
    """Compile a `tree_walk` that takes one node and one edge at a time.

    `node_distance(runs, query, row)` is the gap of a node, and `try_edge(runs, query, start, zone,
    best)` returns the new `best`. A quick test, `may_matter(runs, query, row)`, can rule out a
    node's children with no branch for each.
    """
    is_sifted = may_matter is not None
    sift = may_matter or node_distance

    @inlined
    def near_children(
        runs: EdgeRuns, query: Query, row: int, count: int, reach: float, gaps: OutFloats
    ) -> int:
        left, wanted = (1 << count) - 1, 0
        if is_sifted:
            for offset in range(FAN):  # A fixed count unrolls.
                left &= ~(int(not sift(runs, query, row + min(offset, count - 1))) << offset)
        while left:
            offset, left = lowest_bit(left), left & left - 1
            gaps[unsigned(offset)] = gap = node_distance(runs, query, row + offset)
            wanted |= int(gap <= reach) << offset
        return wanted

    @inlined
    def try_leaf(runs: EdgeRuns, query: Query, leaf: int, best: Best) -> Best:
        for start in range(runs.starts[leaf], runs.stops[leaf]):
            best = try_edge(runs, query, start, runs.zones[leaf], best)
        return best

    return helper(tree_walk(near_children, try_leaf))


@kernel
def fill_run_bounds(vertices: FloatRows, starts: Ints, stops: Ints, out: OutFloatRows) -> None:
    """The bounds of each run of edges."""
    for run in range(len(out)):
        store_box(out, run, bounds_of(vertices, starts[run], stops[run] + 1))
