"""Find the crossings that one part of a zone puts on a straight move.

This is ray casting along the move's own line: crossings behind the start give the parity there,
and those on the move become crossings.
"""

from typing import NamedTuple

from ringfence.kernels.distance.within_distance import is_within, span_within
from ringfence.kernels.exact.orientation import filtered_determinant, orientation
from ringfence.kernels.index.packed_rtree import FAN_BITS, RTree
from ringfence.kernels.index.part_tree import RUN_BITS, PartTree
from ringfence.kernels.jit.compiler import helper, inlined
from ringfence.kernels.jit.intrinsics import lowest_bit, unsigned
from ringfence.kernels.motion.crossing_order import (
    AT_END,
    AT_START,
    CROSS,
    JOIN_EDGE,
    JOIN_MARGIN,
    KIND,
    QUIT_EDGE,
    QUIT_MARGIN,
    TIME,
    TIME_ERROR,
    TOUCH,
    Crossings,
    height_over,
    time_of,
)
from ringfence.kernels.primitives import Box, Segment, box_at, box_of_edge, edge_at, overlap

# Past this many vertices, skipping runs is quicker than a look at every edge.
QUICK_LOOK = 64


class Move(NamedTuple):
    """A move, the line that it is on, and its box grown by the margin."""

    path: Segment
    line: Segment
    reach: Box
    margin: float


@inlined
def move_of(x0: float, y0: float, x1: float, y1: float, margin: float) -> Move:
    # A mover at rest is on every line through it, so any will do.
    line = (x0, y0, x1, y1) if x0 != x1 or y0 != y1 else (x0, y0, 0.0 if x0 else 1.0, y0)
    reach = (min(x0, x1) - margin, min(y0, y1) - margin, max(x0, x1) + margin, max(y0, y1) + margin)
    return Move((x0, y0, x1, y1), line, reach, margin)


@helper
def side_of(line: Segment, x: float, y: float) -> int:
    return orientation(line[0], line[1], line[2], line[3], x, y)


@helper
def is_clear_of(move: Move, box: Box) -> bool:
    """Whether a box is out of reach, and surely all on one side of the line."""
    x1, y1, x2, y2 = move.line
    rises = (x2 > x1) == (y2 > y1)
    a, a_sure = filtered_determinant(x1, y1, x2, y2, box[0], box[3] if rises else box[1])
    b, b_sure = filtered_determinant(x1, y1, x2, y2, box[2], box[1] if rises else box[3])
    return a_sure and b_sure and (a > 0) == (b > 0) and not overlap(move.reach, box)


@inlined
def skip_clear_runs(runs: RTree, move: Move, start: int) -> int:
    """The vertex after the largest clear run that begins at `start`, or `start` if none does."""
    skipped, bits = start, RUN_BITS
    for level in range(len(runs.level_starts) - 1):
        if start & ((1 << bits) - 1):
            break
        if not is_clear_of(move, box_at(runs.boxes, runs.level_starts[level] + (start >> bits))):
            break
        skipped, bits = start + (1 << bits), bits + FAN_BITS
    return skipped


@inlined
def add_crossing(
    crossings: Crossings, count: int, kind: int, time: float, at_ends: tuple[bool, bool]
) -> int:
    """Past the end of `crossings` it only counts, so that the caller learns how many it needs."""
    if count < len(crossings.order):
        crossings.ints[count, KIND], crossings.floats[count, TIME] = kind, time
        crossings.ints[count, AT_START], crossings.ints[count, AT_END] = at_ends
    return count + 1


@helper
def add_contact(
    crossings: Crossings, count: int, kind: int, line: Segment, path: Segment
) -> tuple[int, bool]:
    """Record where the move meets a line that passes it from right to left.

    Returns the new count, and whether the place is behind the start instead.
    """
    start_side, end_side = side_of(line, path[0], path[1]), side_of(line, path[2], path[3])
    if start_side < 0 or end_side > 0:
        return count, start_side < 0
    time, error = time_of(line, path)
    if count < len(crossings.order):
        place = crossings.floats[count]
        place[0], place[1], place[2], place[3] = line
        place[TIME_ERROR] = error
    return add_crossing(crossings, count, kind, time, (start_side == 0, end_side == 0)), False


@inlined
def line_across(line: Segment, x: float, y: float) -> Segment:
    """An upright or level line through a point of `line`, passing it from right to left."""
    if line[0] != line[2]:
        return x, 0.0, x, 1.0 if line[2] > line[0] else -1.0
    return 0.0, y, -1.0 if line[3] > line[1] else 1.0, y


@helper
def cross_along(crossings: Crossings, count: int, edge: Segment, move: Move) -> tuple[int, int]:
    """Record the ends of an edge that lies on the line. Also returns 1 if the start is on it."""
    first = line_across(move.line, edge[0], edge[1])
    second = line_across(move.line, edge[2], edge[3])
    if side_of(first, edge[2], edge[3]) > 0:
        first, second = second, first
    count, joined = add_contact(crossings, count, JOIN_EDGE, first, move.path)
    count, quit_ = add_contact(crossings, count, QUIT_EDGE, second, move.path)
    return count, int(joined) - int(quit_)


@helper
def cross_margin(crossings: Crossings, count: int, edge: Segment, move: Move) -> tuple[int, int]:
    """Record the stretch within the margin of an edge. Also returns 1 if the start is in it.

    Whether each end of the move is within it is exact, whatever the times round to.
    """
    path, margin = move.path, move.margin
    at_start = is_within(edge, path[0], path[1], margin)
    at_end = is_within(edge, path[2], path[3], margin)
    first, last = span_within(edge, path, margin)
    if not (at_start or at_end or (first <= last and first < 1 and last > 0)):
        return count, 0
    if not at_start:
        count = add_crossing(
            crossings, count, JOIN_MARGIN, min(max(0.0, first), 1.0), (False, False)
        )
    if not at_end:
        count = add_crossing(
            crossings, count, QUIT_MARGIN, min(max(0.0, last), 1.0), (False, False)
        )
    return count, int(at_start)


@helper
def cross_part(
    trees: PartTree, part: int, move: Move, crossings: Crossings, count: int
) -> tuple[int, int, int, int]:
    """Add a part's crossings. Returns the new count and, for the start of the move: the parity, how
    many edges it runs along, and how many margins it is in."""
    odd = along = near = 0
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        while start < stop:
            skipped = skip_clear_runs(trees.runs, move, start)
            if skipped > start:
                start = skipped
                continue
            x1, y1, x2, y2 = edge_at(trees.vertices, start)
            edge = (x1, y1, x2, y2)
            start += 1
            side1, side2 = side_of(move.line, x1, y1), side_of(move.line, x2, y2)
            if side1 != side2:
                kind = CROSS if (side1 > 0) != (side2 > 0) else TOUCH
                line = edge if side2 > side1 else (x2, y2, x1, y1)
                count, behind = add_contact(crossings, count, kind, line, move.path)
                odd ^= behind and kind == CROSS
            elif side1 == 0:
                count, held = cross_along(crossings, count, edge, move)
                along += held
            if move.margin > 0 and overlap(move.reach, box_of_edge(edge)):
                count, held = cross_margin(crossings, count, edge, move)
                near += held
    return count, odd, along, near


@inlined
def may_reach_edge(edge: Segment, move: Move) -> bool:
    """False only if the whole move is surely more than the margin from an edge."""
    box = box_of_edge(edge)
    before, before_error = height_over(edge, move.path[0], move.path[1])
    after, after_error = height_over(edge, move.path[2], move.path[3])
    # Heights are distances times the edge's length, and this overstates that length.
    near = 2 * move.margin * (box[2] - box[0] + (box[3] - box[1])) + before_error + after_error
    is_aside = ((before > near) & (after > near)) | ((before < -near) & (after < -near))
    return not is_aside


@inlined
def may_reach_part(trees: PartTree, part: int, move: Move) -> bool:
    """A quick look that spares most moves `cross_part`."""
    start = trees.ring_starts[unsigned(trees.part_starts[unsigned(part)])]
    stop = trees.ring_starts[unsigned(trees.part_starts[unsigned(part + 1)])]
    if stop - start > QUICK_LOOK:
        return True
    # The steps from one ring to the next are tried too, which can only cause a longer look.
    near = 0
    for step in range(stop - start - 1):
        near |= overlap(move.reach, box_of_edge(edge_at(trees.vertices, start + step))) << step
    while near:
        if may_reach_edge(edge_at(trees.vertices, start + lowest_bit(near)), move):
            return True
        near &= near - 1
    return False
