"""Zones under two R-trees, which one pass over the vertices builds.

That suits a few points, and zones that move. The cell index answers far sooner but takes longer
to build.
"""

from typing import NamedTuple

from ringfence.kernels.index.packed_rtree import EMPTY as EMPTY
from ringfence.kernels.index.packed_rtree import FAN_BITS, RTree
from ringfence.kernels.index.packed_rtree import refit_above as refit_above
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.primitives import Box, box_at, overlap, store_box
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, Ints, OutFloatRows

RUN_BITS = 4
RUN = 1 << RUN_BITS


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


@helper
def bound_runs(vertices: FloatRows, boxes: OutFloatRows) -> None:
    for run in range((len(vertices) + RUN - 1) >> RUN_BITS):
        last = min(run * RUN + RUN + 1, len(vertices))
        store_box(boxes, run, bounds_of(vertices, run * RUN, last))


@kernel
def fill_runs(vertices: FloatRows, boxes: OutFloatRows) -> None:
    """Bound every run."""
    bound_runs(vertices, boxes)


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
