"""Find the crossings of one part of a zone, which may have moved while the thing did."""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.index.part_tree import PartTree, skip_far_runs, vertices_of
from ringfence.kernels.motion.crossing_order import Crossings
from ringfence.kernels.motion.moves import TURN, Move, edge_when
from ringfence.kernels.motion.moving_edges import cross_moving_edge
from ringfence.kernels.motion.near_crossings import cross_near
from ringfence.kernels.motion.segment_crossings import QUICK_LOOK, cross_part, side_of
from ringfence.kernels.motion.zone_poses import OutPoses, turns_behind
from ringfence.kernels.primitives import Box, Segment, box_of_edge, edge_at, overlap, union
from ringfence.native.compiler import inlined
from ringfence.native.types import FloatRows


class View(NamedTuple):
    """How a move sees a part: coming from which pose, over what share of its way from there, and
    how many degrees east of where it is stored. See `zone_poses` for `is_framed`."""

    pose: int
    window: tuple[float, float]
    shift: float
    is_framed: bool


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
    view: View,
    move: Move,
    crossings: Crossings,
    count: int,
) -> tuple[int, int, int, int]:
    """Add a part's crossings. Returns the new count and, for the start of the move: the parity,
    how many edges the thing touches, and how many margins it is in."""
    path, reach, shift = move.path, move.reach, view.shift
    odd = touching = near = 0
    if not view.pose and not shift:
        count, odd, touching = cross_part(trees, part, path, move.line, crossings, count)
    has_contacts = (view.pose != 0 or shift != 0) and not view.is_framed
    has_radius = move.radii[0] > 0 or move.radii[1] > 0
    if not (has_contacts or has_radius or move.margin > 0):
        return count, odd, touching, near

    turn = TURN if move.globe[0] and view.pose else 0.0
    past_shift = shift + turns_behind(vertices, view.pose, vertices_of(trees, part)[0], turn)
    sides = (shift - TURN / 2, shift + TURN / 2) if view.is_framed else (-np.inf, np.inf)
    # Runs that meet the ray towards +x count too. A shifted box is widened for its rounding.
    slack = abs(shift) * 2.0**-40
    right = np.inf if has_contacts else reach[2] - shift + slack
    box = (reach[0] - shift - slack, reach[1], right, reach[3])
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        while start < stop:
            skipped = skip_far_runs(trees.runs, box, start)
            if skipped > start:
                start = skipped
                continue
            before = shifted_edge(vertices[view.pose], start, past_shift)
            edge = before, shifted_edge(vertices[0], start, shift)
            start += 1
            if view.window[1] - view.window[0] < 1:
                edge = edge_when(edge, view.window[0]), edge_when(edge, view.window[1])
            y1, y2 = edge[0][1], edge[0][3]
            if has_contacts and (y1 > path[1]) != (y2 > path[1]):
                odd ^= side_of(edge[0], path[0], path[1]) == (1 if y2 > y1 else -1)
            if not overlap(reach, union(box_of_edge(edge[0]), box_of_edge(edge[1]))):
                continue
            if has_contacts:
                count, along = cross_moving_edge(crossings, count, edge, path)
                touching += along
            for outer in range(int(not has_radius), 1 + (move.margin > 0)):
                count, held = cross_near(crossings, count, edge, move, sides, outer * move.margin)
                touching, near = touching + held * (1 - outer), near + held * outer
    return count, odd, touching, near
