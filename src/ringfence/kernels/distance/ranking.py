"""The zones that are nearest to a point, for any way of measuring: the first `k`, or all in reach.

A zone is as near as its nearest edge. The walk of `tree_walk` offers edges to a list that has one
entry a zone, and is kept in order by insertion. Once it has `k` entries, its last one bounds the
walk. The edges that were nearest to the point before are offered first, so points that come in
order along a space-filling curve start with a tight bound.

A zone's entry is looked up in a sparse set, which needs no clearing: Briggs and Torczon, "An
efficient representation for sparse sets", ACM LOPLAS 2 (1993).
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ringfence.kernels.distance.box_gaps import squared_gaps
from ringfence.kernels.distance.tree_walk import EdgeRuns, Leaves, tree_walk
from ringfence.kernels.exact.orientation import UNDERFLOW
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import greater, lesser, lowest_bit, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutFloats, OutIntRows, OutInts

#: In the place of `k`: every zone in reach, in no order. With the second, a zone's entry may be for
#: any edge in reach, which is quicker where the distances are not wanted.
ALL_ZONES, ANY_EDGE = 0, -1
# A kernel cannot see Ctrl-C, so it returns once it has tried so many edges.
MOST_TRIES = 5_000_000
# A box is passed over only if it is farther by more than the rounding of the squares.
SQUARE_ROUNDING = 1 + 2.0**-48


class Placed(Protocol):
    """What a query must have: its point, and the tree's boxes as `squared_gaps` takes them."""

    @property
    def position(self) -> tuple[float, ...]: ...
    @property
    def sides(self) -> FloatRows: ...


Query = TypeVar("Query", bound=Placed)


class Found(NamedTuple):
    """The entries of point after point. The last row is spare, for the edge on offer."""

    zones: OutInts
    edges: OutInts
    distances: OutFloats
    #: Where `distances` are only rough, the true one once it is measured. Until then NaN.
    lengths: OutFloats
    #: For each zone, the row of its entry if it has one, and else any number.
    rows: OutInts


class Progress(NamedTuple):
    """The rows of the latest point's entries, and how many edges have been tried in all."""

    first: int
    stop: int
    tries: int


# A point, the list, `k`, and the row of the point's first entry.
Ranking = tuple[Query, Found, int, int]
# The square of the reach; the reach, which is how far an edge may be and still matter; the end of
# the entries; and the edges tried.
Best = tuple[float, float, int, int]


@inlined
def reaching(reach: float, stop: int, tries: int) -> Best:
    return reach * reach * SQUARE_ROUNDING + UNDERFLOW, reach, stop, tries


@inlined
def move_entry(found: Found, source: int, target: int) -> None:
    source, row = unsigned(source), unsigned(target)
    found.zones[row], found.edges[row] = found.zones[source], found.edges[source]
    found.distances[row], found.lengths[row] = found.distances[source], found.lengths[source]
    found.rows[unsigned(found.zones[row])] = target


@inlined
def has_room(found: Found, k: int, progress: Progress) -> bool:
    """Whether a kernel may go on to one more point."""
    needed = len(found.rows) if k <= 0 else k
    return progress.stop + needed < len(found.zones) and progress.tries < MOST_TRIES


@inlined
def every_edge(runs: EdgeRuns, query: Placed, leaf: int, best: Best) -> int:
    return (1 << runs.stops[leaf] - runs.starts[leaf]) - 1


def zone_ranking(
    measure: Callable[[EdgeRuns, Query, int, Best], float],
    precedes: Callable[[EdgeRuns, Query, Found, int, int], bool],
    reach_of: Callable[[Query, Found, int], float],
    likely_edges: Callable[[EdgeRuns, Query, int, Best], int] = every_edge,
) -> Callable[[EdgeRuns, Query, Found, int, float, Leaves, Progress], Progress]:
    """Compile the search of one point for one way of measuring.

    `measure(runs, query, edge, best)` is the distance to an edge, or NaN if it is out of reach.
    `precedes(runs, query, found, row, other)` orders two entries, and `reach_of(query, found, row)`
    is how far away an edge may be and still precede an entry. `likely_edges(runs, query, leaf,
    best)` has a bit for each edge of a leaf to measure. One of those is its nearest, if in reach.
    """

    @inlined
    def offer(runs: EdgeRuns, search: Ranking[Query], edge: int, zone: int, best: Best) -> Best:
        query, found, k, first = search
        stop, tries = best[2], best[3] + 1
        unchanged = limits = best[0], best[1], stop, tries
        row, spare = first if k == 1 else found.rows[unsigned(zone)], unsigned(len(found.zones) - 1)
        is_listed = first <= row < stop and found.zones[unsigned(row)] == zone
        if is_listed:
            if k == ANY_EDGE or found.edges[unsigned(row)] == edge:
                return unchanged
            limits = reaching(lesser(reach_of(query, found, row), best[1]), stop, tries)
        distance = measure(runs, query, edge, limits)
        if not distance >= 0:
            return unchanged
        found.zones[spare], found.edges[spare] = zone, edge
        found.distances[spare], found.lengths[spare] = distance, np.nan

        if not is_listed and (k <= 0 or stop - first < k):
            row, stop = stop, stop + 1
        else:
            row = row if is_listed else stop - 1
            if not precedes(runs, query, found, spare, row):
                return unchanged
        while k > 0 and row > first and precedes(runs, query, found, spare, row - 1):
            move_entry(found, row - 1, row)
            row -= 1
        move_entry(found, spare, row)
        if stop - first != k:
            return best[0], best[1], stop, tries
        return reaching(lesser(reach_of(query, found, stop - 1), best[1]), stop, tries)

    @inlined
    def near_children(
        runs: EdgeRuns, search: Ranking[Query], row: int, count: int, reach: float, gaps: OutFloats
    ) -> int:
        query = search[0]
        return squared_gaps(query.sides, row, query.position, reach, gaps) & (1 << count) - 1

    @inlined
    def try_leaf(runs: EdgeRuns, search: Ranking[Query], leaf: int, best: Best) -> Best:
        edges = likely_edges(runs, search[0], leaf, best)
        while edges:
            start, edges = runs.starts[leaf] + lowest_bit(edges), edges & edges - 1
            best = offer(runs, search, start, runs.zones[leaf], best)
        return best

    walk = inlined(tree_walk(near_children, try_leaf))

    @inlined
    def rank_zones(
        runs: EdgeRuns,
        query: Query,
        found: Found,
        k: int,
        reach: float,
        leaves: Leaves,
        before: Progress,
    ) -> Progress:
        search, best = (query, found, k, before.stop), reaching(reach, before.stop, before.tries)
        if k > 0:
            for row in range(before.first, before.stop):
                edge, zone = found.edges[unsigned(row)], found.zones[unsigned(row)]
                best = offer(runs, search, edge, zone, best)
        best = walk(runs, search, best, leaves)
        return Progress(before.stop, best[2], best[3])

    return rank_zones


@kernel
def place_entries(
    found: Found, points: Ints, counts: Ints, zones: OutIntRows, distances: OutFloatRows
) -> None:
    """Copy the entries of each of these points to the start of its row."""
    entry = 0
    for i in range(len(points)):
        row, distance = unsigned(points[i]), 0.0
        for rank in range(counts[i]):
            # Rounding must not put the distances of a close call out of order.
            distance = greater(distance, found.distances[unsigned(entry)])
            zones[row, rank], distances[row, rank] = found.zones[unsigned(entry)], distance
            entry += 1
