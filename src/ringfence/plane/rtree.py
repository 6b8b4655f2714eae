"""R-trees over parts and edges: packing them, locating points, and finding the nearest edge."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, owners, ring_zones, take_runs
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.kernels.distance.nearest_edge import distance_many
from ringfence.kernels.distance.tree_walk import EDGES_A_LEAF, EdgeRuns, fill_run_bounds
from ringfence.kernels.index.packed_rtree import (
    FAN,
    RUN_BITS,
    PartTree,
    RTree,
    fill_curve_keys,
    fill_leaves,
    stack_levels,
)
from ringfence.kernels.locate.tree_query import (
    cast_in_own_zones,
    cast_in_part_tree,
    list_leaves_in,
    list_pairs_in_trees,
)
from ringfence.kernels.primitives import Box

# So many points are sorted before they are searched for, so that neighbours share their work.
SORTED_POINTS = 2000


def pack(leaves: FloatArray) -> RTree:
    """A tree over (n, 4) boxes in the order given. It has a root above them even if n is 0 or 1."""
    return _pack(len(leaves), lambda room: np.copyto(room, leaves))


def _pack(count: int, fill: Callable[[FloatArray], None]) -> RTree:
    level_starts, size = [0, count], count
    while size > 1 or len(level_starts) == 2:
        size = max(-(-size // FAN), 1)
        level_starts.append(level_starts[-1] + size)
    boxes, starts = np.empty((level_starts[-1], 4)), np.array(level_starts, np.int64)
    fill(boxes[:count])
    stack_levels(starts, boxes)
    return RTree(frozen(boxes), frozen(starts))


def curve_order(boxes: FloatArray) -> IntArray:
    """The order of (n, 4) boxes along a Hilbert curve, which keeps near ones together."""
    order = np.empty(len(boxes), np.int64)
    fill_curve_keys(boxes, order)
    order.sort()
    order &= (1 << 31) - 1
    return order


def point_order(x: FloatArray, y: FloatArray) -> IntArray:
    """`curve_order` for points."""
    return curve_order(np.column_stack([x, y, x, y]))


def median_order(boxes: FloatArray) -> IntArray:
    """The order of the leaves of a k-d tree over the boxes' centres.

    It takes longer to find than `curve_order`, but a tree packed from it has nodes that seldom
    overlap. Each cut is at a power of two, where a node ends, and across the longer side.
    """
    count, size = len(boxes), 1 << max(len(boxes) - 1, 0).bit_length()
    centers = (boxes[:, :2] / 4 + boxes[:, 2:] / 4).T.copy()
    order = np.arange(count)
    while size > FAN:
        whole = count // size * size
        for rows in order[:whole].reshape(-1, size), order[None, whole:]:
            if len(rows) and rows.shape[1] > size // 2:
                x, y = centers[0].take(rows), centers[1].take(rows)
                keys = np.where((np.ptp(x, axis=1) > np.ptp(y, axis=1))[:, None], x, y)
                rows[:] = np.take_along_axis(rows, keys.argpartition(size // 2, axis=1), axis=1)
        size //= 2
    return order


def pack_by_place(leaves: FloatArray) -> tuple[RTree, IntArray]:
    """A tree that keeps near boxes together, and which box each of its leaves is."""
    order = curve_order(leaves)
    return pack(leaves.take(order, axis=0)), frozen(order)


def part_tree_of(outlines: Outlines) -> PartTree:
    """Trees over the parts, and over runs of vertices as they are stored."""
    vertices, run_count = outlines.vertices, -(-len(outlines.vertices) >> RUN_BITS)

    def build() -> PartTree:
        starts, zones = outlines.ring_starts[outlines.part_starts], owners(outlines.zone_starts)
        parts = np.empty((len(zones), 4))
        runs = _pack(run_count, partial(fill_leaves, vertices, starts, parts))
        return PartTree(*outlines[:3], frozen(zones), *pack_by_place(parts), runs)

    return run_interruptibly(build, size=run_count + len(outlines.part_starts))


def search_part_tree(
    trees: PartTree, x: FloatArray, y: FloatArray, threads: int | None = 1
) -> tuple[IntArray, NDArray[np.int8]]:
    """The first zone that covers each point, and the point's location in the union of all."""
    first, locations = np.empty(len(x), np.int64), np.empty(len(x), np.int8)
    order = point_order(x, y) if len(x) >= SORTED_POINTS else np.arange(len(x))

    def work(start: int, stop: int) -> None:
        cast_in_part_tree(trees, x, y, order[start:stop], _room_for_leaves(trees), first, locations)

    run_ranges(work, len(x), chunk=part_tree_chunk(trees), threads=threads)
    return first, locations


def list_in_part_tree(
    trees: PartTree, x: FloatArray, y: FloatArray, keys: IntArray
) -> tuple[int, int]:
    """What `grid_query.list_pairs` gives."""
    done, size = list_pairs_in_trees(trees, x, y, _room_for_leaves(trees), keys)
    keys[:size].sort()
    is_new = keys[1:size] >> 1 > keys[: max(size - 1, 0)] >> 1
    kept = np.append(keys[: min(size, 1)], keys[1:size][is_new])
    keys[: len(kept)] = kept
    return done, len(kept)


def parts_in_box(trees: PartTree, box: Box) -> IntArray:
    """The parts whose own boxes overlap this one, in order."""
    leaves = _room_for_leaves(trees)
    return np.sort(trees.leaf_parts[leaves[: list_leaves_in(trees.parts, box, leaves)]])


def _room_for_leaves(trees: PartTree) -> IntArray:
    return np.empty(len(trees.leaf_parts) + 1, np.int64)


def locate_in_zones(
    trees: PartTree, zone_starts: IntArray, x: FloatArray, y: FloatArray, zones: IntArray
) -> NDArray[np.int8]:
    """The location of point `i` in zone `zones[i]`."""
    locations = np.empty(len(x), np.int8)
    cast_in_own_zones(trees, zone_starts, x, y, zones, _room_for_leaves(trees), locations)
    return locations


def part_tree_chunk(trees: PartTree) -> int:
    """How many points to search at once. At worst each one tries every edge."""
    return max(300_000_000 // max(len(trees.vertices), 1), 16)


class EdgeTree:
    """Finds the nearest edge of some lines, each of which belongs to one of `zones`.

    A tree made `by_zone` keeps each zone's edges together, and is for searching one zone alone.
    One that is `packed` takes longer to build and is quicker to search. It has its own copy of the
    vertices in the order of its leaves, so its edges are not numbered as those of the lines are.
    """

    def __init__(
        self, lines: Rings, zones: IntArray, *, by_zone: bool = False, packed: bool = False
    ) -> None:
        edges = len(lines.vertices)
        self.runs = run_interruptibly(lambda: _edge_runs(lines, zones, by_zone, packed), size=edges)

    @classmethod
    def of(cls, outlines: Outlines, *, by_zone: bool = False) -> "EdgeTree":
        return cls(Rings.of(outlines), ring_zones(outlines), by_zone=by_zone)

    def spans(self, own: IntArray | None) -> IntArray:
        """The first and last leaf of each of these zones, in a tree made `by_zone`."""
        if own is None:
            return np.empty(0, np.int64)
        firsts = self._first_leaves
        return np.column_stack(
            [firsts.take(own, mode="clip"), firsts.take(own + 1, mode="clip") - 1]
        ).ravel()

    @lazy_property
    def _first_leaves(self) -> IntArray:
        return offsets(np.bincount(self.runs.zones))

    def distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        """The distance from each point to the edges of its `own` zone."""
        distances = np.empty(len(x))
        distance_many(self.runs, x, y, self.spans(own), distances)
        return distances


def edge_chunk(edges: int) -> int:
    """How many points to search at once. At the centre of a circle every edge is tried."""
    return min(max(20_000_000 // max(edges, 1), 16), 1 << 14)


def runs_of(lines: Rings, most: int) -> tuple[IntArray, IntArray, IntArray, FloatArray]:
    """The first vertex, last vertex, line and box of each run of up to `most` edges."""
    run_starts = offsets((lines.starts[1:] - lines.starts[:-1] + most - 2) // most)
    own = owners(run_starts)
    starts = lines.starts[own] + (np.arange(len(own)) - run_starts[own]) * most
    stops, boxes = np.minimum(starts + most, lines.starts[own + 1] - 1), np.empty((len(own), 4))
    fill_run_bounds(lines.vertices, starts, stops, boxes)
    return starts, stops, own, boxes


def _edge_runs(lines: Rings, zones: IntArray, by_zone: bool, packed: bool) -> EdgeRuns:
    starts, stops, own, boxes = runs_of(lines, EDGES_A_LEAF)
    vertices, zones = frozen(lines.vertices), zones[own]
    order = median_order(boxes) if packed else curve_order(boxes)
    if by_zone:
        order = order[np.argsort(zones[order], kind="stable")]
    starts, stops = starts[order], stops[order]
    if packed:
        vertices, places = take_runs(vertices, starts, stops - starts + 1)
        vertices, starts, stops = frozen(vertices), places[:-1], places[1:] - 1
    tree = pack(boxes.take(order, axis=0))
    return EdgeRuns(tree, vertices, *map(frozen, (starts, stops, zones[order])))
