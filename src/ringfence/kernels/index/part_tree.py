"""Zones under two box trees, which one pass over the vertices builds.

That suits a few points, and zones that move. The cell index answers far sooner but takes longer
to build.
"""

from typing import NamedTuple

from ringfence.kernels.index.grid_layout import NO_ZONE
from ringfence.kernels.index.packed_rtree import (
    FAN_BITS,
    BoxTree,
    box_at,
    list_overlapping,
    store_box,
)
from ringfence.kernels.jit.compiler import (
    Column,
    FloatRows,
    Ints,
    OutFloatRows,
    OutInts,
    helper,
    inlined,
    kernel,
)
from ringfence.kernels.jit.intrinsics import unsigned
from ringfence.kernels.locate.ray_crossing import OUTSIDE, location_from, meet_edges
from ringfence.kernels.measure.rings import bounds_of

RUN_BITS = 4
RUN = 1 << RUN_BITS


class Scene(NamedTuple):
    """Leaf `i` of `parts` bounds part `leaf_parts[i]`. Leaf `i` of `runs` bounds the edges that
    start at the `RUN` vertices from `i * RUN` on: an outline's own order keeps them together."""

    vertices: FloatRows
    ring_starts: Ints
    part_starts: Ints
    part_zones: Ints
    parts: BoxTree
    leaf_parts: Ints
    runs: BoxTree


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
    scene: Scene, moved_at: Ints, update: int, part_boxes: OutFloatRows, run_boxes: OutFloatRows
) -> None:
    """Bound anew the parts and runs of the zones that moved in this update."""
    for leaf in range(len(scene.leaf_parts)):
        part = scene.leaf_parts[leaf]
        if moved_at[scene.part_zones[part]] == update:
            start = scene.ring_starts[scene.part_starts[part]]
            stop = scene.ring_starts[scene.part_starts[part + 1]]
            store_box(part_boxes, leaf, bounds_of(scene.vertices, start, stop))
            fit_runs(scene.vertices, start, stop, run_boxes)


@inlined
def meet_runs(scene: Scene, start: int, stop: int, x: float, y: float) -> int:
    """Sum what the edges from `start` to `stop` are to a point's ray, going round the runs that
    are above, below or left of it."""
    runs, meetings = scene.runs, 0
    level = top = len(runs.level_starts) - 2
    while start < stop:
        bits = RUN_BITS + FAN_BITS * level
        end = (start >> bits) + 1 << bits
        box = box_at(runs.boxes, runs.level_starts[unsigned(level)] + (start >> bits))
        if (box[1] <= y) & (y <= box[3]) & (x <= box[2]):
            if level:
                level -= 1
                continue
            meetings += meet_edges(scene.vertices, start, min(end, stop), x, y)
        start = end
        while level < top and start & ((1 << RUN_BITS + FAN_BITS * (level + 1)) - 1) == 0:
            level += 1
    return meetings


@kernel
def cast_in_scene(
    scene: Scene, x: Column, y: Column, leaves: OutInts, first: OutInts, locations: OutInts
) -> None:
    """Write the first zone that covers each point, and its location in the union of all."""
    for i in range(len(first)):
        first[i], locations[i] = NO_ZONE, OUTSIDE
        for leaf in leaves[: list_overlapping(scene.parts, (x[i], y[i], x[i], y[i]), leaves)]:
            part, meetings = scene.leaf_parts[leaf], 0
            for ring in range(scene.part_starts[part], scene.part_starts[part + 1]):
                start, stop = scene.ring_starts[ring], scene.ring_starts[ring + 1] - 1
                meetings += meet_runs(scene, start, stop, x[i], y[i])
            location, zone = location_from(meetings), scene.part_zones[part]
            locations[i] = max(locations[i], location)
            if location != OUTSIDE and not 0 <= first[i] <= zone:
                first[i] = zone
