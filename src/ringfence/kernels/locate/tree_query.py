"""Point in polygon through the R-trees of a `PartTree`.

The answers are exactly those of `ray_crossing` on every edge. One tree finds the parts whose boxes
hold the point, and the other skips the runs of edges that its ray cannot meet.
"""

import math

import numpy as np

from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.index.packed_rtree import (
    EMPTY,
    FAN,
    FAN_BITS,
    RUN_BITS,
    PartTree,
    RTree,
    list_overlapping,
    list_up_to,
)
from ringfence.kernels.locate.grid_query import pair_key
from ringfence.kernels.locate.ray_crossing import OUTSIDE, location_from, meet_edges, straddles
from ringfence.kernels.primitives import Box, box_at, union
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import prefetch, row_overlaps, stack_array, unsigned
from ringfence.native.types import Column, Ints, OutInt8s, OutInts

# Up to these, trying every one is quicker than a tree.
FEW_EDGES, FEW_PARTS = 32, 4
# So many points share a walk, if it finds few enough parts for each point to try them all.
GROUP, MOST_NEAR = 16, 64
NEAR_WORDS = MOST_NEAR + FAN + 1


@inlined
def meet_runs(trees: PartTree, start: int, stop: int, x: float, y: float) -> int:
    """Sum what the edges of one ring, from `start` to `stop`, are to a point's ray.

    Only a run whose box holds the point is opened. One that is wholly to its right crosses the ray
    an odd number of times exactly when its two ends are on opposite sides.
    """
    runs, vertices, meetings, top = trees.runs, trees.vertices, 0, 0
    while stop - start >> RUN_BITS + FAN_BITS * (top + 1):
        top += 1
    level = top
    while start < stop:
        bits = RUN_BITS + FAN_BITS * level
        end = min((start >> bits) + 1 << bits, stop)
        box = box_at(runs.boxes, runs.level_starts[unsigned(level)] + (start >> bits))
        if (box[1] <= y) & (y <= box[3]) & (x <= box[2]):
            if x < box[0]:
                meetings += straddles(vertices[unsigned(start), 1], vertices[unsigned(end), 1], y)
            elif level:
                level -= 1
                continue
            else:
                meetings += meet_edges(vertices, start, end, x, y)
        start = end
        while level < top and start & ((1 << RUN_BITS + FAN_BITS * (level + 1)) - 1) == 0:
            level += 1
    return meetings


@inlined
def locate_in_part(trees: PartTree, part: int, x: float, y: float) -> int:
    meetings = 0
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        if stop - start <= FEW_EDGES:
            meetings += meet_edges(trees.vertices, start, stop, x, y)
        else:
            meetings += meet_runs(trees, start, stop, x, y)
    return location_from(meetings)


@inlined
def list_near_group(trees: PartTree, x: Column, y: Column, rows: Ints, near: OutInts) -> int:
    """List the leaves that may hold any of these points, or stop past `MOST_NEAR`."""
    box = EMPTY
    for row in rows:
        point = x[unsigned(row)], y[unsigned(row)]
        box = union(point + point, box)  # In this order, it leaves out NaN.
    return list_up_to(trees.parts, box, near, MOST_NEAR)


@inlined
def list_holding(tree: RTree, near: Ints, point: Box, leaves: OutInts) -> int:
    """`list_overlapping`, among some leaves only."""
    found = 0
    for leaf in near:
        leaves[unsigned(found)] = leaf
        found += row_overlaps(tree.boxes, leaf, point)
    return found


@kernel
def cast_in_part_tree(
    trees: PartTree,
    x: Column,
    y: Column,
    order: Ints,
    leaves: OutInts,
    first: OutInts,
    locations: OutInt8s,
) -> None:
    """Write the first zone that covers each point, and its location in the union of all.

    Points that are close together, and follow one another in `order`, share one walk of the tree.
    """
    near = stack_array(NEAR_WORDS, np.int64)
    for start in range(0, len(order), GROUP):
        rows = order[start : start + GROUP]
        for row in order[start + GROUP : start + 2 * GROUP]:
            prefetch(x, unsigned(row))
            prefetch(y, unsigned(row))
            prefetch(first, unsigned(row))
        near_count = list_near_group(trees, x, y, rows, near)
        for row in rows:
            i = unsigned(row)
            point, first[i], locations[i] = (x[i], y[i], x[i], y[i]), NO_ZONE, OUTSIDE
            if near_count <= MOST_NEAR:
                count = list_holding(trees.parts, near[:near_count], point, leaves)
            else:
                count = list_overlapping(trees.parts, point, leaves)
            for leaf in leaves[:count]:
                part = trees.leaf_parts[leaf]
                location, zone = locate_in_part(trees, part, x[i], y[i]), trees.part_zones[part]
                locations[i] = max(locations[i], location)
                if location != OUTSIDE and not 0 <= first[i] <= zone:
                    first[i] = zone


@kernel
def list_pairs_in_trees(
    trees: PartTree, x: Column, y: Column, leaves: OutInts, keys: OutInts
) -> tuple[int, int]:
    """As `grid_query.list_pairs`, but with a key for each part that covers a point, in no order."""
    size = 0
    for i in range(len(x)):
        count = list_overlapping(trees.parts, (x[i], y[i], x[i], y[i]), leaves)
        if size + count > len(keys):
            return i, size
        for leaf in leaves[:count]:
            part = trees.leaf_parts[leaf]
            location = locate_in_part(trees, part, x[i], y[i])
            keys[size] = pair_key(i, trees.part_zones[part], location)
            size += location != OUTSIDE
    return len(x), size


@kernel
def list_leaves_in(tree: RTree, box: Box, leaves: OutInts) -> int:
    """`list_overlapping`, for Python to call."""
    return list_overlapping(tree, box, leaves)


@kernel
def cast_in_own_zones(
    trees: PartTree,
    zone_starts: Ints,
    x: Column,
    y: Column,
    zones: Ints,
    leaves: OutInts,
    locations: OutInt8s,
) -> None:
    """Write the location of point `i` in zone `zones[i]`, which may be `NO_ZONE`."""
    for i in range(len(locations)):
        location, point = OUTSIDE, (x[i], y[i], x[i], y[i])
        if zones[i] != NO_ZONE and math.isfinite(x[i]) and math.isfinite(y[i]):
            first, stop = zone_starts[zones[i]], zone_starts[zones[i] + 1]
            is_few = stop - first <= FEW_PARTS
            for at in range(
                stop - first if is_few else list_overlapping(trees.parts, point, leaves)
            ):
                part = first + at if is_few else trees.leaf_parts[leaves[at]]
                if first <= part < stop:
                    location = max(location, locate_in_part(trees, part, x[i], y[i]))
        locations[i] = location
