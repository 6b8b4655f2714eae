"""Zones that move: where each stands, and where it stood at the updates that movers last saw.

A pose is the positions of a zone's vertices after one update. A mover that missed some updates sees
the zone come straight from the pose that it last saw, so the latest poses are kept in a ring
buffer. A zone has "jumped" for a mover if that pose is gone, or had other rings.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.kernels.index.packed_rtree import (
    EMPTY,
    RUN,
    RUN_BITS,
    PartTree,
    refit_above,
    vertices_of,
)
from ringfence.kernels.measure.rings import bounds_of
from ringfence.kernels.motion.broad_phase import EdgeGrid, mark_changed
from ringfence.kernels.primitives import Box, box_at, store_box, union
from ringfence.native.compiler import brief_kernel, helper, inlined
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Array, FloatRows, Ints, OutFloatRows, OutIntRows, OutInts

OutPoses = Annotated[NDArray[np.float64], Array("float64", 3, writable=True)]

# How many of a zone's past poses are kept for movers that are left out of updates.
MOST_POSES = 16

# The columns of `Poses.zones`: its parts; the last update that changed it, and the last through
# which it cannot be followed; how many poses it has left behind; and whether it is stored with its
# own copies 360° apart, so that it must not be shifted.
FIRST_PART, STOP_PART, CHANGED_AT, JUMPED_AT, MOVES, IS_PERIODIC = range(6)
ZONE_COLUMNS = 6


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
def short_way_shift(vertices: OutPoses, pose: int, first: int, period: float) -> float:
    """What to add to a ring's past longitudes, for it to have come the short way round."""
    if not period:
        return 0.0
    step = vertices[0, unsigned(first), 0] - vertices[unsigned(pose), unsigned(first), 0]
    return period * (int(step > period / 2) - int(step < -period / 2))


@helper
def bounds_of_poses(
    vertices: OutPoses, moves: int, first: int, start: int, stop: int, period: float
) -> Box:
    """The box of some vertices of the ring that begins at `first`, through all its poses."""
    box = EMPTY
    for pose in range(1 + min(moves, MOST_POSES)):
        left, bottom, right, top = bounds_of(vertices[pose], start, stop)
        shift = short_way_shift(vertices, pose, first, period)
        box = union(box, (left + shift, bottom, right + shift, top))
    return box


@inlined
def refit_runs(
    vertices: OutPoses, moves: int, rows: tuple[int, int], period: float, boxes: OutFloatRows
) -> Box:
    """Bound anew the runs of one ring's vertices, and return the ring's box."""
    (first, stop), whole = rows, EMPTY
    if first == stop:
        return whole
    for run in range(first >> RUN_BITS, (stop - 1 >> RUN_BITS) + 1):
        start, end = max(run * RUN, first), min(run * RUN + RUN + 1, stop)
        box = bounds_of_poses(vertices, moves, first, start, end, period)
        whole = union(whole, box)
        if end - start <= RUN:  # Another ring may share the run, so its box only grows.
            box = union(box, box_at(boxes, run))
        store_box(boxes, run, box)
    return whole


@brief_kernel
def refit_zones(
    trees: PartTree,
    poses: Poses,
    numbers: Ints,
    part_leaves: Ints,
    period: float,
    part_boxes: OutFloatRows,
    run_boxes: OutFloatRows,
    grid: EdgeGrid,
) -> None:
    """Bound anew the parts and runs of some zones, and the nodes above them, and mark their
    cells in the grid. `period` is 360 on a globe, and 0 on a plane."""
    for zone in numbers:
        moves = poses.zones[zone, MOVES]
        for part in range(poses.zones[zone, FIRST_PART], poses.zones[zone, STOP_PART]):
            first, stop = vertices_of(trees, part)
            if first == stop:
                continue
            whole = EMPTY
            for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
                rows = trees.ring_starts[ring], trees.ring_starts[ring + 1]
                whole = union(whole, refit_runs(poses.vertices, moves, rows, period, run_boxes))
            refit_above(trees.runs.level_starts, run_boxes, first >> RUN_BITS, stop - 1 >> RUN_BITS)
            mark_changed(grid, whole)
            store_box(part_boxes, part_leaves[part], whole)
            refit_above(trees.parts.level_starts, part_boxes, part_leaves[part], part_leaves[part])


@brief_kernel
def move_zones(
    trees: PartTree, poses: Poses, numbers: OutInts, vertices: FloatRows, update: int, seen: int
) -> int:
    """Give zones new vertices, which come one zone after another. Every mover has seen update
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
        numbers[moved] = zone
        moved += 1
    return moved
