"""A shape's edges under their trees: points along an edge, and which side of it is out."""

import math
from typing import NamedTuple

from ringfence.kernels.distance.tree_walk import EdgeRuns
from ringfence.kernels.index.packed_rtree import (
    RUN_BITS,
    PartTree,
    RTree,
    bound_run,
    skip_far_runs,
)
from ringfence.kernels.locate.ray_crossing import OUTSIDE
from ringfence.kernels.locate.tree_query import locate_in_part
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.motion.segment_crossings import side_of, skip_clear_runs
from ringfence.kernels.primitives import Box, Segment, edge_at, store_box
from ringfence.native.compiler import brief_kernel, helper, inlined
from ringfence.native.types import Ints, OutFloatRows

Vector = tuple[float, float]


class Boundary(NamedTuple):
    """`runs.zones` numbers lines, each of which is a ring or a piece of one, and has a part in
    `trees`. `edge_rows` has the number to report for the edge from each of `runs.vertices`."""

    runs: EdgeRuns
    trees: PartTree
    line_parts: Ints
    edge_rows: Ints


@helper
def next_leaf_in(tree: RTree, box: Box, leaf: int) -> int:
    """The first leaf from `leaf` on that overlaps a box, or a number past them all."""
    while leaf < tree.level_starts[1]:
        skipped = skip_far_runs(tree, box, leaf << RUN_BITS) >> RUN_BITS
        if skipped == leaf:
            break
        leaf = skipped
    return leaf


@helper
def location_in(trees: PartTree, part: int, x: float, y: float) -> int:
    return locate_in_part(trees, part, x, y)


@helper
def covers(trees: PartTree, x: float, y: float) -> bool:
    """Whether any part covers a point."""
    leaf = next_leaf_in(trees.parts, (x, y, x, y), 0)
    while leaf < len(trees.leaf_parts):
        if location_in(trees, trees.leaf_parts[leaf], x, y) != OUTSIDE:
            return True
        leaf = next_leaf_in(trees.parts, (x, y, x, y), leaf + 1)
    return False


@helper
def ring_round(trees: PartTree, vertex: int) -> tuple[int, int]:
    """The first and the last vertex of the ring that holds this one."""
    low, high = 0, len(trees.ring_starts) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if trees.ring_starts[middle] <= vertex else (low, middle)
    return trees.ring_starts[low], trees.ring_starts[low + 1] - 1


@inlined
def edge_before(trees: PartTree, start: int) -> Segment:
    """The edge that ends at a vertex."""
    first, last = ring_round(trees, start)
    return edge_at(trees.vertices, (last if start == first else start) - 1)


@inlined
def is_point(edge: Segment) -> bool:
    return edge[0] == edge[2] and edge[1] == edge[3]


@inlined
def flipped(edge: Segment) -> Segment:
    return edge[2], edge[3], edge[0], edge[1]


@helper
def direction(edge: Segment) -> Vector:
    """A unit vector along an edge, at any scale. For an edge of no length it is +x."""
    dx, dy = edge[2] - edge[0], edge[3] - edge[1]
    if max(abs(dx), abs(dy)) == math.inf:
        dx, dy = edge[2] / 2 - edge[0] / 2, edge[3] / 2 - edge[1] / 2
    size = max(abs(dx), abs(dy))
    if size == 0:
        return 1.0, 0.0
    dx, dy = dx / size, dy / size
    length = math.sqrt(dx * dx + dy * dy)
    return dx / length + 0.0, dy / length + 0.0  # Adding 0 turns -0 into 0.


@helper
def normal_of(edge: Segment, side: int) -> Vector:
    """The unit vector square to an edge: on its left for a `side` of 1, and its right for -1."""
    along = direction(edge)
    return -side * along[1] + 0.0, side * along[0] + 0.0


@inlined
def between(start: float, end: float, share: float) -> float:
    span = end - start
    value = start + share * span if abs(span) < math.inf else start * (1 - share) + end * share
    return min(max(value, min(start, end)), max(start, end))


@helper
def point_along(edge: Segment, share: float) -> Vector:
    """The point that share of the way along an edge, rounded. Its ends are exact."""
    if share >= 1:
        return edge[2], edge[3]
    return between(edge[0], edge[2], share), between(edge[1], edge[3], share)


@helper
def outward_at(trees: PartTree, part: int, edge: Segment, x: float, y: float) -> Vector:
    """The normal that leaves a part, at a point that is exactly on one of its edges.

    A ring that crosses itself has its inside now left and now right of an edge. So this casts a
    ray along the edge, from just past the point and infinitely little to the left.
    """
    if x == edge[2] and y == edge[3]:
        edge = flipped(edge)
    is_left_inside = False
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        while start < stop:
            skipped = skip_clear_runs(trees.runs, edge, start)
            if skipped == start:
                other = edge_at(trees.vertices, start)
                ends_left = side_of(edge, other[2], other[3]) > 0
                if ends_left != (side_of(edge, other[0], other[1]) > 0):
                    is_left_inside ^= side_of(other, x, y) == (1 if ends_left else -1)
            start = max(skipped, start + 1)
    return normal_of(edge, -1 if is_left_inside else 1)


@brief_kernel
def fit_ring(runs: EdgeRuns, parts_row: int, runs_row: int, boxes: OutFloatRows) -> None:
    """Fill in the three trees of one short ring, each of which is leaves and a root. They lie one
    after another in `boxes`: that of its edges, that of its one part, and that of its runs."""
    ring = runs.vertices
    whole = bounds_of(ring, 0, len(ring))
    for leaf in range(len(runs.starts)):
        store_box(boxes, leaf, bounds_of(ring, runs.starts[leaf], runs.stops[leaf] + 1))
    for row in range(parts_row - 1, runs_row):
        store_box(boxes, row, whole)
    for row in range(runs_row, len(boxes) - 1):
        store_box(boxes, row, bound_run(ring, row - runs_row))
    store_box(boxes, len(boxes) - 1, whole)
