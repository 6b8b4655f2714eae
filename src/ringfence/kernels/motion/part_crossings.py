"""Find a move's crossings with one part of a zone, by the method that suits the two.

`segment_crossings` takes a part that stands still, and `moving_edges` one that has moved or is
shifted by 360°. `near_crossings` adds those of a radius or a margin.
"""

import numpy as np

from ringfence.kernels.index.part_tree import PartTree, skip_far_runs, vertices_of
from ringfence.kernels.motion.crossing_order import Crossings
from ringfence.kernels.motion.moves import PERIOD, Move
from ringfence.kernels.motion.moving_edges import cross_moving_edge
from ringfence.kernels.motion.near_crossings import cross_near
from ringfence.kernels.motion.segment_crossings import QUICK_LOOK, cross_part, side_of
from ringfence.kernels.motion.zone_poses import OutPoses, short_way_shift
from ringfence.kernels.primitives import Box, Segment, box_of_edge, edge_at, overlap, union
from ringfence.native.compiler import inlined
from ringfence.native.types import FloatRows


@inlined
def shifted_edge(vertices: FloatRows, start: int, shift: float) -> Segment:
    x1, y1, x2, y2 = edge_at(vertices, start)
    return x1 + shift, y1, x2 + shift, y2


@inlined
def may_sweep(trees: PartTree, before: FloatRows, part: int, reach: Box) -> bool:
    """`may_reach_part`, for a part on a plane that has moved."""
    start, stop = vertices_of(trees, part)
    if stop - start > QUICK_LOOK:
        return True
    near = False
    for at in range(start, stop - 1):
        boxes = box_of_edge(edge_at(before, at)), box_of_edge(edge_at(trees.vertices, at))
        near |= overlap(reach, union(boxes[0], boxes[1]))
    return near


@inlined
def follow_part(
    trees: PartTree,
    vertices: OutPoses,
    part: int,
    pose: int,
    shift: float,
    move: Move,
    crossings: Crossings,
    count: int,
) -> tuple[int, int, int, int]:
    """Add the crossings of a part that comes from `pose`, `shift` degrees east of where it is kept.

    Returns the new count and, for the start of the move: the parity, how many edges the mover
    touches, and how many edges have it within their margin.
    """
    path, reach = move.path, move.reach
    odd = touching = near = 0
    is_still = pose == 0 and shift == 0
    if is_still:
        count, odd, touching = cross_part(trees, part, path, move.line, crossings, count)
    has_radius = move.radii[0] > 0 or move.radii[1] > 0
    has_margin = move.margins[0] > 0 or move.margins[1] > 0
    if is_still and not (has_radius or has_margin):
        return count, odd, touching, near

    period = PERIOD if move.globe[0] and pose else 0.0
    # For the parity, runs that meet the ray towards +x count too. A shifted box is widened for its
    # rounding.
    slack = abs(shift) * 2.0**-40
    right = reach[2] if is_still else np.inf
    box = (reach[0] - shift - slack, reach[1], right, reach[3])
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        past_shift = shift + short_way_shift(vertices, pose, start, period) if start < stop else 0.0
        while start < stop:
            skipped = skip_far_runs(trees.runs, box, start)
            if skipped > start:
                start = skipped
                continue
            before = shifted_edge(vertices[pose], start, past_shift)
            edge = before, shifted_edge(vertices[0], start, shift)
            start += 1
            y1, y2 = before[1], before[3]
            if not is_still and (y1 > path[1]) != (y2 > path[1]):
                odd ^= side_of(before, path[0], path[1]) == (1 if y2 > y1 else -1)
            if not overlap(reach, union(box_of_edge(edge[0]), box_of_edge(edge[1]))):
                continue
            if not is_still:
                count, along = cross_moving_edge(crossings, count, edge, path)
                touching += along
            # One call in a loop, as it is inlined: for the radius, and then with the margin.
            for with_margin in range(int(not has_radius), 1 + has_margin):
                count, within = cross_near(crossings, count, edge, move, with_margin != 0)
                touching, near = touching + within * (1 - with_margin), near + within * with_margin
    return count, odd, touching, near
