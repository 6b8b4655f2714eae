"""The exact convex hulls of many small groups of points, in one call.

Each group tries gift wrapping. Where that gives up, it gets the interior filter, a sort and the
monotone chain. A group that is too large, or has a point that is not finite, is left to the caller.

Gift wrapping (Jarvis, 1973) gives the exact hull or none. It guesses each next corner in float32
vector lanes, and then proves the edge: every other point must be left of it by more than the error
bound. It gives up on repeated or nearly collinear points along an edge. Unlike the chain, it has no
branch that depends on a point.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.kernels.hull.interior_filter import drop_inner_points
from ringfence.kernels.hull.monotone_chain import hull_of_sorted
from ringfence.kernels.locate.convex_sign_test import LONGEST, SHORTEST
from ringfence.kernels.primitives import Box, union
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import (
    count_bits,
    greater,
    lowest_bit,
    memory_from,
    prefetch,
    stack_array,
    unsigned,
)
from ringfence.native.simd import (
    LANES,
    at_most,
    broadcast,
    largest,
    load_lanes,
    narrow,
    store_lanes,
)
from ringfence.native.types import (
    Array,
    Column,
    Floats,
    Ints,
    OutFloat32s,
    OutFloatRows,
    OutFloats,
    OutInts,
)

# Each corner costs a pass over the points, so past this many the chain is quicker.
MAX_CORNERS = 40
# Coordinates are in [0, 1]. A difference errs by under 3 * 2**-24 and a cross product by under
# 16 * 2**-24. This is twice that.
MARGIN = 2.0**-19
# A larger group repays a call of its own, and so does one with more points than this to sort.
MAX_GROUP, MAX_RANKED = 8192, 768
ROOM = MAX_GROUP + LANES
# Up to here, sorting every point costs less than first dropping the inner ones.
FEW_POINTS = 48
PREFETCH_AHEAD = 32
# The most points that `small_hull` takes.
SMALL_HULL = 512
SMALL_ROOM = SMALL_HULL + LANES

StridedRows = Annotated[NDArray[np.float64], Array("float64", 2, "A")]


@inlined
def look_ahead(
    u: OutFloat32s, v: OutFloat32s, size: int, corner: int, du: np.float32, dv: np.float32
) -> tuple[int, int]:
    """From a corner with the heading (du, dv): the point that is the least turn to the left, and
    how many points are not surely left of the heading."""
    from_u, from_v = broadcast(u[unsigned(corner)]), broadcast(v[unsigned(corner)])
    best, following, unsure = np.float32(-1), 0, 0
    for start in range(0, size, LANES):
        to_u, to_v = load_lanes(u, start) - from_u, load_lanes(v, start) - from_v
        ahead = broadcast(du) * to_u + broadcast(dv) * to_v
        left = broadcast(du) * to_v - broadcast(dv) * to_u
        unsure += count_bits(at_most(left, broadcast(MARGIN)))
        # From 1 straight ahead to -1 behind. The corner itself gives NaN, as the padding does.
        keys = greater(ahead / (abs(ahead) + abs(left)), broadcast(-2.0))
        top = largest(keys)
        found = start + lowest_bit(at_most(broadcast(top), keys))
        following, best = found if top > best else following, greater(top, best)
    return following, unsure


@inlined
def jarvis_march(
    x: OutFloats,
    y: OutFloats,
    size: int,
    box: Box,
    lowest: int,
    scratch: tuple[OutFloat32s, OutFloat32s],
    corners: OutInts,
) -> int:
    """Write the corners counter-clockwise from point `lowest`; return how many, or 0 to give up.

    `x`, `y` and both of `scratch` must have room for `LANES` more points.
    """
    width, height = box[2] - box[0], box[3] - box[1]
    if not (SHORTEST < width < LONGEST and SHORTEST < height < LONGEST):
        return 0
    u, v = scratch
    for start in range(0, size, LANES):
        store_lanes(u, start, narrow(x, start, (box[0],), (1 / width,)))
        store_lanes(v, start, narrow(y, start, (box[1],), (1 / height,)))
    store_lanes(u, size, broadcast(np.nan))

    corner, du, dv = lowest, np.float32(1), np.float32(0)
    for count in range(MAX_CORNERS):
        following, unsure = look_ahead(u, v, size, corner, du, dv)
        if count and unsure != 2:  # Only the last edge's own ends may be on its line.
            return 0
        if count and corner == lowest:
            # Of two lowest corners, the hull must start at the left one.
            return count if y[unsigned(corners[unsigned(count - 1)])] != box[1] else 0
        if following == corner:
            return 0
        corners[count], here, there = corner, unsigned(corner), unsigned(following)
        corner, du, dv = following, u[there] - u[here], v[there] - v[here]
    return 0


class GroupRoom(NamedTuple):
    """Scratch arrays. Each has `LANES` more entries than the largest group has points."""

    floats: tuple[OutFloats, OutFloats, OutFloats, OutFloats]
    ints: tuple[OutInts, OutInts, OutInts]
    narrow: tuple[OutFloat32s, OutFloat32s]


@inlined
def rank_by_x(x: Floats, taken: OutInts, ranks: OutInts) -> None:
    """Each point's place in a stable sort, by counting those before it.

    That is quadratic, but it runs in vectors with no branch to mispredict.
    """
    for i in range(len(x)):
        taken[i] = 0
    for i in range(len(x)):
        smaller = 0
        for j in range(len(x)):
            smaller += x[j] < x[i]
        ranks[i] = smaller + taken[unsigned(smaller)]
        taken[unsigned(smaller)] += 1


@helper
def chain_group(room: GroupRoom, size: int, clockwise: bool, out: OutInts) -> int:
    """Write the corners of the gathered points; return how many, or 0 for too many."""
    xs, ys, sorted_x, sorted_y = room.floats
    rows, corners, sorted_rows = room.ints
    if size > FEW_POINTS:
        size = drop_inner_points(xs, ys, rows, size)
    if size > MAX_RANKED:
        return 0
    rank_by_x(memory_from(xs, 0, size), sorted_rows, corners)
    for k in range(size):
        rank = unsigned(corners[k])
        sorted_x[rank], sorted_y[rank], sorted_rows[rank] = xs[k], ys[k], rows[k]
    in_x, in_y = memory_from(sorted_x, 0, size), memory_from(sorted_y, 0, size)
    count = hull_of_sorted(in_x, in_y, clockwise, rows, corners, corners)
    for k in range(count):
        out[k] = sorted_rows[unsigned(corners[k])]
    return count


@inlined
def gather_group(x: Column, y: Column, members: OutInts, room: GroupRoom) -> tuple[Box, int, bool]:
    """Copy a group's points. Returns their box, a lowest one, and whether all are finite."""
    xs, ys, rows = room.floats[0], room.floats[1], room.ints[0]
    box, lowest, nan_unless_finite = (np.inf, np.inf, -np.inf, -np.inf), 0, 0.0
    for k in range(len(members)):
        row = members[k]
        point_x, point_y = x[unsigned(row)], y[unsigned(row)]
        rows[k], xs[k], ys[k] = row, point_x, point_y
        lowest += (k - lowest) * (point_y < box[1])
        box = union(box, (point_x, point_y, point_x, point_y))
        nan_unless_finite += point_x * 0 * point_y
    return box, lowest, nan_unless_finite == 0


@inlined
def hull_of_group(x: Column, y: Column, clockwise: bool, room: GroupRoom, members: OutInts) -> int:
    """Move the corners to the front of `members`, and return how many, or 0 to give up."""
    xs, ys, rows, corners = room.floats[0], room.floats[1], room.ints[0], room.ints[1]
    box, lowest, finite = gather_group(x, y, members, room)
    if not finite:
        return 0
    count = jarvis_march(xs, ys, len(members), box, lowest, room.narrow, corners)
    for k in range(count):
        members[k] = rows[corners[count - k if clockwise and k else k]]
    return count if count else chain_group(room, len(members), clockwise, members)


@brief_kernel
def small_hull(points: StridedRows, clockwise: bool, out: OutFloatRows) -> int:
    """Write each corner's x, y and row. Returns how many, or 0 if a point is not finite."""
    floats = (
        stack_array(SMALL_ROOM, np.float64),
        stack_array(SMALL_ROOM, np.float64),
        stack_array(SMALL_ROOM, np.float64),
        stack_array(SMALL_ROOM, np.float64),
    )
    ints = (
        stack_array(SMALL_ROOM, np.int64),
        stack_array(SMALL_ROOM, np.int64),
        stack_array(SMALL_ROOM, np.int64),
    )
    narrow = stack_array(SMALL_ROOM, np.float32), stack_array(SMALL_ROOM, np.float32)
    members = stack_array(SMALL_HULL, np.int64)[: len(points)]
    for row in range(len(points)):
        members[row] = row
    room = GroupRoom(floats, ints, narrow)
    count = hull_of_group(points[:, 0], points[:, 1], clockwise, room, members)
    for corner in range(count):
        row = unsigned(members[corner])
        out[corner, 0], out[corner, 1], out[corner, 2] = points[row, 0], points[row, 1], row
    return count


@kernel
def hull_small_groups(
    x: Column,
    y: Column,
    starts: Ints,
    clockwise: bool,
    room: GroupRoom,
    order: OutInts,
    counts: OutInts,
) -> None:
    """Put each group's corners at the front of its run of `order`, and their number in `counts`.

    A group that is too large, or has a point that is not finite, is left alone with a count of 0.
    """
    for group in range(len(counts)):
        start, size = starts[group], starts[group + 1] - starts[group]
        counts[group] = 0
        if size > MAX_GROUP:
            continue
        for ahead in order[start + PREFETCH_AHEAD : start + PREFETCH_AHEAD + min(size, FEW_POINTS)]:
            prefetch(x, ahead)
            prefetch(y, ahead)
        counts[group] = hull_of_group(x, y, clockwise, room, order[start : start + size])


@kernel
def pack_corners(order: Ints, starts: Ints, packed_starts: Ints, out: OutInts) -> None:
    """Copy the corners from the front of each group's run, end to end."""
    for group in range(len(packed_starts) - 1):
        for k in range(packed_starts[group + 1] - packed_starts[group]):
            out[unsigned(packed_starts[group] + k)] = order[unsigned(starts[group] + k)]
