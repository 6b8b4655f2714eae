"""Pack bounding boxes into trees."""

import numpy as np
from numpy.typing import NDArray

from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import owners
from ringfence.kernels.index.packed_rtree import FAN, RTree, fill_curve_keys, stack_levels
from ringfence.kernels.index.part_tree import RUN_BITS, PartTree, fill_runs
from ringfence.kernels.locate.tree_query import cast_in_own_zones, cast_in_part_tree


def pack(leaves: FloatArray) -> RTree:
    """A tree over (n, 4) boxes in the order given. It has a root above them even if n is 0 or 1."""
    level_starts, size = [0, len(leaves)], len(leaves)
    while size > 1 or len(level_starts) == 2:
        size = max(-(-size // FAN), 1)
        level_starts.append(level_starts[-1] + size)
    boxes, starts = np.empty((level_starts[-1], 4)), np.array(level_starts, np.int64)
    boxes[: len(leaves)] = leaves
    stack_levels(starts, boxes)
    return RTree(frozen(boxes), frozen(starts))


def pack_by_place(leaves: FloatArray) -> tuple[RTree, IntArray]:
    """A tree that keeps near boxes together, and which box each of its leaves is."""
    order = np.empty(len(leaves), np.int64)
    fill_curve_keys(leaves, order)
    order.sort()
    order &= (1 << 31) - 1
    return pack(leaves.take(order, axis=0)), frozen(order)


def part_tree_of(outlines: Outlines) -> PartTree:
    """Trees over the parts, and over runs of vertices as they are stored."""
    runs = np.empty((-(-len(outlines.vertices) >> RUN_BITS), 4))
    fill_runs(outlines.vertices, runs)
    part_zones = frozen(owners(outlines.zone_starts))
    return PartTree(*outlines[:3], part_zones, *pack_by_place(outlines.part_bounds()), pack(runs))


def search_part_tree(trees: PartTree, x: FloatArray, y: FloatArray) -> tuple[IntArray, IntArray]:
    """The first zone that covers each point, and the point's location in the union of all."""
    first, locations = np.empty((2, len(x)), np.int64)
    cast_in_part_tree(trees, x, y, np.empty(len(trees.leaf_parts) + 1, np.int64), first, locations)
    return first, locations


def locate_in_zones(
    trees: PartTree, zone_starts: IntArray, x: FloatArray, y: FloatArray, zones: IntArray
) -> NDArray[np.int8]:
    """The location of point `i` in zone `zones[i]`."""
    locations = np.empty(len(x), np.int8)
    leaves = np.empty(len(trees.leaf_parts) + 1, np.int64)
    cast_in_own_zones(trees, zone_starts, x, y, zones, leaves, locations)
    return locations


def part_tree_chunk(trees: PartTree) -> int:
    """How many points to search at once. At worst each one tries every edge."""
    return max(300_000_000 // max(len(trees.vertices), 1), 16)
