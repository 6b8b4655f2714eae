"""Zones that move: where each stands, and where it stood at the updates that things last saw."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.kernels.index.part_tree import (
    EMPTY,
    RUN,
    RUN_BITS,
    PartTree,
    refit_above,
    vertices_of,
)
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.motion.edge_bitmap import EdgeBitmap, in_cells, set_cells
from ringfence.kernels.primitives import Box, box_at, store_box, union
from ringfence.native.compiler import brief_kernel, helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Array, FloatRows, Ints, OutFloatRows, OutIntRows, OutInts

OutPoses = Annotated[NDArray[np.float64], Array("float64", 3, writable=True)]

# How many of a zone's past poses are kept for things that are left out of updates.
MOST_POSES = 16

# The columns of `Poses.zones`: its parts; the last update that changed it, the one that added it,
# and the last through which it cannot be followed; how many poses it has left behind; and whether
# it is laid out to be right only from -180 to 180.
FIRST_PART, STOP_PART, CHANGED_AT, ADDED_AT, JUMPED_AT, MOVES, IS_FRAMED = range(7)
ZONE_COLUMNS = 7


class Poses(NamedTuple):
    """`vertices[0]` is where the zones stand. Past poses go round the other layers, and `left_at`
    has the update in which each zone left each. A tree's boxes bound all the poses."""

    zones: OutIntRows
    vertices: OutPoses
    left_at: OutIntRows


@inlined
def pose_at(poses: Poses, zone: int, update: int) -> int:
    """The layer that has a zone as it stood after an update. It must not have jumped since."""
    pose, moves = 0, poses.zones[unsigned(zone), MOVES]
    for move in range(moves - 1, max(moves - MOST_POSES, 0) - 1, -1):
        layer = 1 + (move & MOST_POSES - 1)
        if poses.left_at[unsigned(layer), unsigned(zone)] <= update:
            break
        pose = layer
    return pose


@inlined
def turns_behind(vertices: OutPoses, pose: int, first: int, turn: float) -> float:
    """What to add to a part's past longitudes, for it to have come the short way round."""
    if not turn:
        return 0.0
    step = vertices[0, unsigned(first), 0] - vertices[unsigned(pose), unsigned(first), 0]
    return turn * (int(step > turn / 2) - int(step < -turn / 2))


@helper
def bounds_of_poses(
    vertices: OutPoses, moves: int, first: int, start: int, stop: int, turn: float
) -> Box:
    """The box of some vertices of the part that begins at `first`, through all its poses."""
    box = EMPTY
    for pose in range(1 + min(moves, MOST_POSES)):
        left, bottom, right, top = bounds_of(vertices[pose], start, stop)
        shift = turns_behind(vertices, pose, first, turn)
        box = union(box, (left + shift, bottom, right + shift, top))
    return box


@brief_kernel
def refit_zones(
    trees: PartTree,
    poses: Poses,
    numbers: Ints,
    part_leaves: Ints,
    turn: float,
    part_boxes: OutFloatRows,
    run_boxes: OutFloatRows,
    bitmap: EdgeBitmap,
) -> None:
    """Bound anew the parts and runs of some zones, and the nodes above them. Set their cells."""
    for zone in numbers:
        moves = poses.zones[zone, MOVES]
        for part in range(poses.zones[zone, FIRST_PART], poses.zones[zone, STOP_PART]):
            first, stop = vertices_of(trees, part)
            if first == stop:
                continue
            whole = EMPTY
            for run in range(first >> RUN_BITS, (stop - 1 >> RUN_BITS) + 1):
                start, end = max(run * RUN, first), min(run * RUN + RUN + 1, stop)
                box = bounds_of_poses(poses.vertices, moves, first, start, end, turn)
                whole = union(whole, box)
                if end - start <= RUN:  # Another part may share the run, so its box only grows.
                    box = union(box, box_at(run_boxes, run))
                store_box(run_boxes, run, box)
            refit_above(trees.runs.level_starts, run_boxes, first >> RUN_BITS, stop - 1 >> RUN_BITS)
            set_cells(bitmap.words, in_cells(bitmap.frame, whole))
            store_box(part_boxes, part_leaves[part], whole)
            refit_above(trees.parts.level_starts, part_boxes, part_leaves[part], part_leaves[part])


@brief_kernel
def move_zones(
    trees: PartTree, poses: Poses, numbers: OutInts, vertices: FloatRows, update: int, seen: int
) -> int:
    """Give zones new vertices, which come one zone after another. Every thing has seen update
    `seen`. Returns how many zones moved, and leaves those at the front of `numbers`."""
    zones, now, row, moved = poses.zones, poses.vertices[0], 0, 0
    for zone in numbers:
        start = trees.ring_starts[trees.part_starts[zones[zone, FIRST_PART]]]
        stop = trees.ring_starts[trees.part_starts[zones[zone, STOP_PART]]]
        offset, differs, row = row - start, False, row + stop - start
        for i in range(start, stop):
            differs |= (now[i, 0] != vertices[i + offset, 0]) | (
                now[i, 1] != vertices[i + offset, 1]
            )
        if not differs:
            continue
        moves = zones[zone, MOVES] if zones[zone, CHANGED_AT] > seen else 0
        layer = 1 + (moves & MOST_POSES - 1)
        if moves >= MOST_POSES:
            zones[zone, JUMPED_AT] = max(zones[zone, JUMPED_AT], poses.left_at[layer, zone])
        past = poses.vertices[layer]
        for i in range(start, stop):
            past[i, 0], past[i, 1] = now[i, 0], now[i, 1]
            now[i, 0], now[i, 1] = vertices[i + offset, 0], vertices[i + offset, 1]
        zones[zone, MOVES], zones[zone, CHANGED_AT] = moves + 1, update
        poses.left_at[layer, zone] = update
        if zones[zone, IS_FRAMED]:  # Its vertices are not the map's own, so they do not pair up.
            zones[zone, JUMPED_AT] = update
        numbers[moved] = zone
        moved += 1
    return moved
