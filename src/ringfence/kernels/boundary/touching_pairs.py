"""Which shapes and zones share a point, exactly, and which lies in the other.

Two parts share a point if two of their edges meet. Where none do, each ring is wholly inside the
other part or wholly outside it, so one vertex tells. Rings may cross themselves or have no area,
and an empty shape meets nothing. A part that touches the boundary of another may be reported as
only meeting it, even if it lies in it.

It is an index nested-loop join: an R-tree filters by boxes, and the edges refine. Jacox and Samet,
"Spatial join techniques", ACM Transactions on Database Systems 32 (2007).
"""

import numpy as np

from ringfence.kernels.boundary.edges import next_leaf_in, ring_round
from ringfence.kernels.boundary.simplicity import edges_meet
from ringfence.kernels.index.packed_rtree import (
    RUN,
    RUN_BITS,
    PartTree,
    list_overlapping,
    skip_far_runs,
    vertices_of,
)
from ringfence.kernels.locate.ray_crossing import OUTSIDE, location_from, meet_edges
from ringfence.kernels.locate.tree_query import locate_in_part
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.motion.segment_crossings import skip_clear_runs
from ringfence.kernels.primitives import Box, Segment, box_at, box_of_edge, edge_at, overlap
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutInt8s, OutInts

# How a shape lies to a zone: it meets it in some other way, is within it, or contains it.
MEETS, WITHIN, CONTAINS, APART = range(4)

# A pair is one number, which sorts by shape and then by zone: the shape, the zone, the relation.
RELATION_BITS, ZONE_BITS = 2, 25

# What is known of a zone while one shape's parts are tried: two flags, and above them how many of
# the first parts lie within it.
IS_LISTED, IS_CONTAINED, A_PART_WITHIN = 1, 2, 4


@inlined
def next_edge_near(trees: PartTree, box: Box, start: int, stop: int) -> int:
    """The first edge from `start` on whose box overlaps this one, or else `stop`."""
    while start < stop:
        run = start >> RUN_BITS
        if stop - start > RUN and not overlap(box, box_at(trees.runs.boxes, run)):
            start = skip_far_runs(trees.runs, box, run << RUN_BITS)
            continue
        end = min(start + RUN & -RUN, stop)
        for edge in range(start, end):
            if overlap(box, box_of_edge(edge_at(trees.vertices, edge))):
                return edge
        start = end
    return stop


@inlined
def starts_edge(trees: PartTree, vertex: int) -> bool:
    """A part's rings are searched as one run, so the step from one to the next must be left out."""
    return vertex != ring_round(trees, vertex)[1]


@inlined
def meets_edge(trees: PartTree, part: int, edge: Segment) -> bool:
    box, (start, stop) = box_of_edge(edge), vertices_of(trees, part)
    while start < stop - 1:
        run = start & -RUN
        if stop - start > RUN:
            far, clear = skip_far_runs(trees.runs, box, run), skip_clear_runs(trees.runs, edge, run)
            if max(far, clear) > run:
                start = max(far, clear)
                continue
        for at in range(start, min(run + RUN, stop - 1)):
            if edges_meet(edge, edge_at(trees.vertices, at)) and starts_edge(trees, at):
                return True
        start = run + RUN
    return False


@inlined
def boundaries_meet(shapes: PartTree, part: int, box: Box, zones: PartTree, other: int) -> bool:
    start, stop = vertices_of(zones, other)
    start = next_edge_near(zones, box, start, stop - 1)
    while start < stop - 1:
        if meets_edge(shapes, part, edge_at(zones.vertices, start)) and starts_edge(zones, start):
            return True
        start = next_edge_near(zones, box, start + 1, stop - 1)
    return False


@inlined
def rings_inside(
    trees: PartTree, part: int, others: PartTree, other: int, other_box: Box
) -> tuple[bool, bool]:
    """Whether any of a part's rings are inside another part, and whether all are."""
    some, every = False, True
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start = unsigned(trees.ring_starts[ring])
        if trees.ring_starts[ring] < trees.ring_starts[ring + 1]:
            x, y = trees.vertices[start, 0], trees.vertices[start, 1]
            is_inside = (
                overlap(other_box, (x, y, x, y)) and locate_in_part(others, other, x, y) != OUTSIDE
            )
            some, every = some | is_inside, every & is_inside
    return some, every


@inlined
def relate(shapes: PartTree, part: int, box: Box, zones: PartTree, leaf: int) -> int:
    """How a shape's part, in this box, lies to the zones' part at a leaf of their tree."""
    other = zones.leaf_parts[leaf]
    if boundaries_meet(shapes, part, box, zones, other):
        return MEETS
    some_in, all_in = rings_inside(shapes, part, zones, other, box_at(zones.parts.boxes, leaf))
    some_held, all_held = rings_inside(zones, other, shapes, part, box)
    if some_in and some_held:
        return MEETS
    if some_in:
        return WITHIN if all_in else MEETS
    if some_held:
        return CONTAINS if all_held else MEETS
    return APART


@kernel
def list_touching(
    shapes: PartTree,
    shape_starts: Ints,
    numbers: Ints,
    zones: PartTree,
    zone_starts: Ints,
    are_same: bool,
    leaves: OutInts,
    known: OutInts,
    pairs: OutInts,
) -> tuple[int, int]:
    """List the pairs of the shapes that have these numbers, as long as `pairs` has room for every
    zone. Returns how many shapes are done, and how many pairs there are.

    If the shapes and the zones `are_same`, each part is within itself. `leaves` is scratch, one
    longer than the zones have parts. `known` has a zero for each zone, and is left so.
    """
    count = 0
    for shape in range(len(numbers)):
        if count + len(known) > len(pairs):
            return shape, count
        first_pair, parts = count, shape_starts[shape + 1] - shape_starts[shape]
        for number in range(parts):
            part = shape_starts[shape] + number
            box = bounds_of(shapes.vertices, *vertices_of(shapes, part))
            for leaf in leaves[: list_overlapping(zones.parts, box, leaves)]:
                is_itself = are_same and zones.leaf_parts[leaf] == part
                relation = WITHIN if is_itself else relate(shapes, part, box, zones, leaf)
                if relation == APART:
                    continue
                zone = zones.part_zones[zones.leaf_parts[leaf]]
                if not known[zone]:
                    known[zone], pairs[count] = IS_LISTED, zone
                    count += 1
                if relation == WITHIN and known[zone] // A_PART_WITHIN == number:
                    known[zone] += A_PART_WITHIN
                elif relation == CONTAINS and zone_starts[zone + 1] - zone_starts[zone] == 1:
                    known[zone] |= IS_CONTAINED
        for at in range(first_pair, count):
            zone = pairs[at]
            relation = CONTAINS if known[zone] & IS_CONTAINED else MEETS
            relation = WITHIN if known[zone] // A_PART_WITHIN == parts else relation
            pairs[at] = (numbers[shape] << ZONE_BITS | zone) << RELATION_BITS | relation
            known[zone] = 0
    return len(numbers), count


@inlined
def parts_meet(shape: PartTree, own_leaf: int, zones: PartTree, leaf: int) -> bool:
    """Whether `relate` would find the parts at two leaves not apart. The quick tests go first."""
    part, box = shape.leaf_parts[own_leaf], box_at(shape.parts.boxes, own_leaf)
    other, other_box = zones.leaf_parts[leaf], box_at(zones.parts.boxes, leaf)
    return (
        rings_inside(shape, part, zones, other, other_box)[0]
        or rings_inside(zones, other, shape, part, box)[0]
        or boundaries_meet(shape, part, box, zones, other)
    )


@inlined
def whole_box(trees: PartTree) -> Box:
    return box_at(trees.parts.boxes, len(trees.parts.boxes) - 1)


@helper
def flag_zones(shape: PartTree, zones: PartTree, met: OutInt8s) -> None:
    own_leaf = next_leaf_in(shape.parts, whole_box(zones), 0)
    while own_leaf < len(shape.leaf_parts):
        box = box_at(shape.parts.boxes, own_leaf)
        leaf = next_leaf_in(zones.parts, box, 0)
        while leaf < len(zones.leaf_parts):
            zone = zones.part_zones[zones.leaf_parts[leaf]]
            met[zone] = met[zone] != 0 or parts_meet(shape, own_leaf, zones, leaf)
            leaf = next_leaf_in(zones.parts, box, leaf + 1)
        own_leaf = next_leaf_in(shape.parts, whole_box(zones), own_leaf + 1)


@kernel
def meet_zones(shape: PartTree, zones: PartTree, met: OutInt8s) -> None:
    """Flag each zone that shares a point with one shape. `met` starts as zeros."""
    flag_zones(shape, zones, met)


@brief_kernel
def meet_shape(shape: PartTree, other: PartTree) -> bool:
    """Whether two shapes share a point."""
    box, other_box = whole_box(shape), whole_box(other)
    if not overlap(box, other_box):
        return False
    if box[2] - box[0] > other_box[2] - other_box[0]:  # Few edges come near the smaller box.
        shape, other = other, shape
    met = stack_array(1, np.int8)
    met[0] = 0
    flag_zones(shape, other, met)
    return met[0] != 0


@inlined
def covers_start(ring: FloatRows, other: FloatRows) -> bool:
    return location_from(meet_edges(ring, 0, len(ring) - 1, other[0, 0], other[0, 1])) != OUTSIDE


@brief_kernel
def meet_ring(ring: FloatRows, other: FloatRows) -> bool:
    """`meet_shape` for two short rings, neither of them empty. Just to pass their trees in would
    take longer than this does."""
    box = bounds_of(other, 0, len(other))
    if not overlap(box, bounds_of(ring, 0, len(ring))):
        return False
    if covers_start(ring, other) or covers_start(other, ring):
        return True
    for start in range(len(ring) - 1):
        edge = edge_at(ring, start)
        if overlap(box, box_of_edge(edge)):
            for at in range(len(other) - 1):
                if edges_meet(edge, edge_at(other, at)):
                    return True
    return False
