"""Zones under two R-trees, which one pass over the vertices builds.

That suits a few points, and zones that move. The cell index answers far sooner but takes longer
to build.
"""

from typing import NamedTuple

from ringfence.kernels.index.packed_rtree import RTree
from ringfence.kernels.jit.compiler import helper, kernel
from ringfence.kernels.jit.types import FloatRows, Ints, OutFloatRows
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.primitives import store_box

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


@helper
def fit_runs(vertices: FloatRows, start: int, stop: int, boxes: OutFloatRows) -> None:
    """Bound each run that has an edge to or from one of these vertices."""
    for run in range(max(start - 1, 0) >> RUN_BITS, (stop + RUN - 1) >> RUN_BITS):
        last = min(run * RUN + RUN + 1, len(vertices))
        store_box(boxes, run, bounds_of(vertices, run * RUN, last))


@kernel
def fill_runs(vertices: FloatRows, boxes: OutFloatRows) -> None:
    """Bound every run."""
    fit_runs(vertices, 0, len(vertices), boxes)


@kernel
def refit_leaves(
    trees: PartTree, moved_at: Ints, update: int, part_boxes: OutFloatRows, run_boxes: OutFloatRows
) -> None:
    """Bound anew the parts and runs of the zones that moved in this update."""
    for leaf in range(len(trees.leaf_parts)):
        part = trees.leaf_parts[leaf]
        if moved_at[trees.part_zones[part]] == update:
            start = trees.ring_starts[trees.part_starts[part]]
            stop = trees.ring_starts[trees.part_starts[part + 1]]
            store_box(part_boxes, leaf, bounds_of(trees.vertices, start, stop))
            fit_runs(trees.vertices, start, stop, run_boxes)
