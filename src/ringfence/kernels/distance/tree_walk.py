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
from ringfence.native.types import FloatRows, Ints, OutFloatRows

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


def nearest_first(
    node_distance: Callable[[EdgeRuns, Query, int], float],
    try_edge: Callable[[EdgeRuns, Query, int, int, Best], Best],
    may_matter: Callable[[EdgeRuns, Query, int], bool] | None = None,
) -> Callable[[EdgeRuns, Query, Best, Leaves], Best]:
    """Compile the walk for one way of measuring.

    It carries a tuple, `best`, whose first item is how far away an edge may be and still matter.
    `node_distance(runs, query, row)` is at most the distance to anything under that row of the
    tree, and `try_edge(runs, query, start, zone, best)` returns the new `best`. A quick test,
    `may_matter(runs, query, row)`, can rule out a node's children with no branch for each.
    """
    is_sifted = may_matter is not None
    sift = may_matter or node_distance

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
                leaf = unsigned(node)
                for start in range(runs.starts[leaf], runs.stops[leaf]):
                    best = try_edge(runs, query, start, runs.zones[leaf], best)
                continue
            base = waiting
            first, stop = children(tree, level, node)
            shift = FAN_BITS * (level - 1)
            first, stop = max(first, leaves[0] >> shift), min(stop, (leaves[1] >> shift) + 1)
            row, wanted = tree.level_starts[level - 1] + first, 0
            if not is_sifted:
                for offset in range(stop - first):
                    gaps[offset] = node_distance(runs, query, row + offset)
                    wanted |= int(gaps[offset] <= best[0]) << offset
            elif stop > first:
                for offset in range(FAN):  # A fixed count unrolls.
                    wanted |= int(sift(runs, query, row + min(offset, stop - first - 1))) << offset
                wanted &= (1 << stop - first) - 1
            while wanted:
                offset, wanted = lowest_bit(wanted), wanted & wanted - 1
                gap = node_distance(runs, query, row + offset) if is_sifted else gaps[offset]
                if gap <= best[0]:
                    entry = first + offset << 8 | level - 1
                    waiting = push_by_distance(nodes, distances, base, waiting, entry, gap)
        return best

    return helper(walk)


@kernel
def fill_run_bounds(vertices: FloatRows, starts: Ints, stops: Ints, out: OutFloatRows) -> None:
    """The bounds of each run of edges."""
    for run in range(len(out)):
        store_box(out, run, bounds_of(vertices, starts[run], stops[run] + 1))
