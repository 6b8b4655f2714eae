"""A Hilbert-packed R-tree, and zones under two of them.

Each level bounds runs of eight boxes of the level below. The leaves are sorted along a Hilbert
curve through their centres. Boxes are closed, so those that only touch overlap. An empty box is
inside out, and overlaps nothing. A tree may have no leaves.

One pass over the vertices builds a `PartTree`. That suits a few points, and zones that move. The
cell index answers far sooner but takes longer to build.

Source: Kamel and Faloutsos, "On packing R-trees", CIKM 1993.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.primitives import Box, box_at, overlap, store_box, union
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import (
    greater,
    lesser,
    lowest_bit,
    prefetch,
    row_overlaps,
    stack_array,
    unsigned,
)
from ringfence.native.strided import AHEAD
from ringfence.native.types import FloatRows, Ints, OutFloatRows, OutFloats, OutInts

FAN_BITS = 3
FAN = 1 << FAN_BITS
# A walk holds under `FAN` nodes a level, and no tree of 64-bit size has more than 22 levels.
MAX_WALK = 22 * FAN
EMPTY = (np.inf, np.inf, -np.inf, -np.inf)
RUN_BITS = 4
RUN = 1 << RUN_BITS


class RTree(NamedTuple):
    """Rows of left, bottom, right and top: the leaves, then each level above, up to one root."""

    boxes: FloatRows
    level_starts: Ints


@inlined
def children(tree: RTree, level: int, node: int) -> tuple[int, int]:
    """The range of a node's children, numbered within the level below."""
    below = tree.level_starts[level] - tree.level_starts[level - 1]
    return node * FAN, min(node * FAN + FAN, below)


@inlined
def push_by_distance(
    walk: OutInts, reach: OutFloats, base: int, top: int, entry: int, distance: float
) -> int:
    """Add to a walk's stack, keeping what is above `base` with the nearest on top."""
    at = top
    while at > base and reach[unsigned(at - 1)] < distance:
        walk[at], reach[at] = walk[unsigned(at - 1)], reach[unsigned(at - 1)]
        at -= 1
    walk[at], reach[at] = entry, distance
    return top + 1


@helper
def refit_above(level_starts: Ints, boxes: OutFloatRows, first: int, last: int) -> None:
    """Bound anew the nodes above the leaves from `first` to `last`."""
    for level in range(1, len(level_starts) - 1):
        first, last = first >> FAN_BITS, last >> FAN_BITS
        for node in range(first, last + 1):
            child, box = level_starts[level - 1] + node * FAN, EMPTY
            for member in range(child, min(child + FAN, level_starts[level])):
                box = union(box, box_at(boxes, member))
            store_box(boxes, level_starts[level] + node, box)


@kernel
def stack_levels(level_starts: Ints, boxes: OutFloatRows) -> None:
    """Fill in the levels above the leaves."""
    refit_above(level_starts, boxes, 0, max(level_starts[1] - 1, 0))


@inlined
def hilbert_position(column: int, row: int) -> int:
    """How far along a Hilbert curve over 2**16 by 2**16 cells a cell is."""
    position = 0
    for bit in range(15, -1, -1):
        right, up = column >> bit & 1, row >> bit & 1
        position = position << 2 | 3 * right ^ up
        mirror = -(right & ~up)
        swap = (column ^ row) & (up - 1)
        column, row = column ^ swap ^ mirror, row ^ swap ^ mirror
    return position


@inlined
def curve_cell(low: float, high: float, least: float, most: float) -> int:
    # Quarters keep the sums finite. An empty box gives NaN, and so cell 0.
    share = (low / 4 + high / 4 - least / 2) / (most / 2 - least / 2)
    return int(lesser(greater(share, 0.0), 1.0) * 0xFFFF)


@kernel
def fill_curve_keys(boxes: FloatRows, keys: OutInts) -> None:
    """Keys that sort near boxes together, with each box's row in the low 31 bits."""
    whole = EMPTY
    for row in range(len(boxes)):
        whole = union(whole, box_at(boxes, row))
    for row in range(len(boxes)):
        left, bottom, right, top = box_at(boxes, row)
        across = curve_cell(left, right, whole[0], whole[2])
        keys[row] = across << 16 | curve_cell(bottom, top, whole[1], whole[3])
    for row in range(len(keys)):  # On its own, this loop is vectorised.
        keys[row] = hilbert_position(keys[row] >> 16, keys[row] & 0xFFFF) << 31 | row


@inlined
def list_overlapping(tree: RTree, box: Box, leaves: OutInts) -> int:
    """List the leaves that overlap `box`, and return how many. `leaves` needs one spare place."""
    return list_up_to(tree, box, leaves, len(leaves))


@inlined
def list_up_to(tree: RTree, box: Box, leaves: OutInts, most: int) -> int:
    """`list_overlapping`, which gives up once it has more than `most`, by `FAN` at most."""
    walk = stack_array(MAX_WALK, np.int64)
    walk[0], waiting, found = len(tree.level_starts) - 2, int(tree.level_starts[1] > 0), 0
    while waiting and found <= most:
        waiting -= 1
        node, level = walk[unsigned(waiting)] >> 8, walk[unsigned(waiting)] & 255
        first, stop = children(tree, level, node)
        row = tree.level_starts[level - 1]
        hits = 0
        for child in range(FAN):  # A fixed count unrolls. The last node repeats its last child.
            hits |= row_overlaps(tree.boxes, row + min(first + child, stop - 1), box) << child
        hits &= (1 << stop - first) - 1
        while hits:
            child = first + lowest_bit(hits)
            leaves[unsigned(found)], walk[unsigned(waiting)] = child, child << 8 | level - 1
            found, waiting, hits = found + (level == 1), waiting + (level > 1), hits & hits - 1
    return found


class PartTree(NamedTuple):
    """Leaf `i` of `parts` bounds part `leaf_parts[i]`. Leaf `i` of `runs` bounds the edges that
    start at the `RUN` vertices from `i * RUN` on: an outline's own order keeps them together."""

    vertices: FloatRows
    ring_starts: Ints
    part_starts: Ints
    part_zones: Ints
    parts: RTree
    leaf_parts: Ints
    runs: RTree


@inlined
def vertices_of(trees: PartTree, part: int) -> tuple[int, int]:
    """The range of a part's vertices."""
    start = trees.ring_starts[unsigned(trees.part_starts[unsigned(part)])]
    return start, trees.ring_starts[unsigned(trees.part_starts[unsigned(part + 1)])]


@inlined
def bound_run(vertices: FloatRows, run: int) -> Box:
    return bounds_of(vertices, run * RUN, min(run * RUN + RUN + 1, len(vertices)))


@kernel
def fill_leaves(vertices: FloatRows, starts: Ints, parts: OutFloatRows, runs: OutFloatRows) -> None:
    """Bound every part and every run, in one pass. `starts` are the parts' first vertices."""
    run = 0
    for part in range(len(parts)):
        start, stop = starts[part], starts[part + 1]
        box, rest = bounds_of(vertices, start, min(run * RUN, stop)), stop
        while run * RUN < stop:
            for line in range(RUN // 4):
                prefetch(vertices[0], 2 * (run * RUN + AHEAD) + 8 * line)
            store_box(runs, run, bound_run(vertices, run))
            if run * RUN + RUN < stop:
                box = union(box, box_at(runs, run))
            else:  # This run reaches into the next part.
                rest = run * RUN
            run += 1
        store_box(parts, part, union(box, bounds_of(vertices, rest, stop)))


@inlined
def skip_far_runs(runs: RTree, box: Box, start: int) -> int:
    """The vertex after the largest run from `start` on that misses a box, or else `start`."""
    skipped, bits = start, RUN_BITS
    for level in range(len(runs.level_starts) - 1):
        row = runs.level_starts[unsigned(level)] + (start >> bits)
        if start & ((1 << bits) - 1) or overlap(box, box_at(runs.boxes, row)):
            break
        skipped, bits = start + (1 << bits), bits + FAN_BITS
    return skipped
