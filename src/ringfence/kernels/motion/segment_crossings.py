"""Find the marks that one part of a zone puts on a straight move.

This is ray casting along the move's own line: crossings behind the start give the parity there,
and those on the move become marks.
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
    Marks,
    height_over,
    time_of,
)
from ringfence.kernels.primitives import Box, Segment, box_at, box_of_edge, edge_at, overlap

# Past this many vertices, skipping runs is quicker than a look at every edge.
QUICK_LOOK = 64


class Sweep(NamedTuple):
    """A move, the line that it is on, and its box grown by the margin."""

    move: Segment
    line: Segment
    reach: Box
    margin: float


@inlined
def sweep_of(x0: float, y0: float, x1: float, y1: float, margin: float) -> Sweep:
    # A mover at rest is on every line through it, so any will do.
    line = (x0, y0, x1, y1) if x0 != x1 or y0 != y1 else (x0, y0, 0.0 if x0 else 1.0, y0)
    reach = (min(x0, x1) - margin, min(y0, y1) - margin, max(x0, x1) + margin, max(y0, y1) + margin)
    return Sweep((x0, y0, x1, y1), line, reach, margin)


@helper
def side_of(line: Segment, x: float, y: float) -> int:
    return orientation(line[0], line[1], line[2], line[3], x, y)


@helper
def is_clear_of(sweep: Sweep, box: Box) -> bool:
    """Whether a box is out of reach, and surely all on one side of the line."""
    x1, y1, x2, y2 = sweep.line
    rises = (x2 > x1) == (y2 > y1)
    a, a_sure = filtered_determinant(x1, y1, x2, y2, box[0], box[3] if rises else box[1])
    b, b_sure = filtered_determinant(x1, y1, x2, y2, box[2], box[1] if rises else box[3])
    return a_sure and b_sure and (a > 0) == (b > 0) and not overlap(sweep.reach, box)


@inlined
def skip_clear_runs(runs: RTree, sweep: Sweep, start: int) -> int:
    """The vertex after the largest clear run that begins at `start`, or `start` if none does."""
    skipped, bits = start, RUN_BITS
    for level in range(len(runs.level_starts) - 1):
        if start & ((1 << bits) - 1):
            break
        if not is_clear_of(sweep, box_at(runs.boxes, runs.level_starts[level] + (start >> bits))):
            break
        skipped, bits = start + (1 << bits), bits + FAN_BITS
    return skipped


@inlined
def add_mark(marks: Marks, count: int, kind: int, time: float, at_ends: tuple[bool, bool]) -> int:
    """Past the end of `marks` it only counts, so that the caller learns how many it needs."""
    if count < len(marks.order):
        marks.facts[count, KIND], marks.places[count, TIME] = kind, time
        marks.facts[count, AT_START], marks.facts[count, AT_END] = at_ends
    return count + 1


@helper
def add_contact(
    marks: Marks, count: int, kind: int, line: Segment, move: Segment
) -> tuple[int, bool]:
    """Mark where the move meets a line that passes it from right to left.

    Returns the new count, and whether the place is behind the start instead.
    """
    start_side, end_side = side_of(line, move[0], move[1]), side_of(line, move[2], move[3])
    if start_side < 0 or end_side > 0:
        return count, start_side < 0
    time, error = time_of(line, move)
    if count < len(marks.order):
        place = marks.places[count]
        place[0], place[1], place[2], place[3] = line
        place[TIME_ERROR] = error
    return add_mark(marks, count, kind, time, (start_side == 0, end_side == 0)), False


@inlined
def line_across(line: Segment, x: float, y: float) -> Segment:
    """An upright or level line through a point of `line`, passing it from right to left."""
    if line[0] != line[2]:
        return x, 0.0, x, 1.0 if line[2] > line[0] else -1.0
    return 0.0, y, -1.0 if line[3] > line[1] else 1.0, y


@helper
def mark_run_along(marks: Marks, count: int, edge: Segment, sweep: Sweep) -> tuple[int, int]:
    """Mark the ends of an edge that lies on the line. Also returns 1 if the start is on it."""
    first = line_across(sweep.line, edge[0], edge[1])
    second = line_across(sweep.line, edge[2], edge[3])
    if side_of(first, edge[2], edge[3]) > 0:
        first, second = second, first
    count, joined = add_contact(marks, count, JOIN_EDGE, first, sweep.move)
    count, quit_ = add_contact(marks, count, QUIT_EDGE, second, sweep.move)
    return count, int(joined) - int(quit_)


@helper
def mark_margin(marks: Marks, count: int, edge: Segment, sweep: Sweep) -> tuple[int, int]:
    """Mark the stretch within the margin of an edge. Also returns 1 if the start is in it.

    Whether each end of the move is within it is exact, whatever the times round to.
    """
    move, margin = sweep.move, sweep.margin
    at_start = is_within(edge, move[0], move[1], margin)
    at_end = is_within(edge, move[2], move[3], margin)
    first, last = span_within(edge, move, margin)
    if not (at_start or at_end or (first <= last and first < 1 and last > 0)):
        return count, 0
    if not at_start:
        count = add_mark(marks, count, JOIN_MARGIN, min(max(0.0, first), 1.0), (False, False))
    if not at_end:
        count = add_mark(marks, count, QUIT_MARGIN, min(max(0.0, last), 1.0), (False, False))
    return count, int(at_start)


@helper
def mark_part(
    trees: PartTree, part: int, sweep: Sweep, marks: Marks, count: int
) -> tuple[int, int, int, int]:
    """Add a part's marks. Returns the new count and, for the start of the move: the parity, how
    many edges it runs along, and how many margins it is in."""
    odd = along = near = 0
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        while start < stop:
            skipped = skip_clear_runs(trees.runs, sweep, start)
            if skipped > start:
                start = skipped
                continue
            x1, y1, x2, y2 = edge_at(trees.vertices, start)
            edge = (x1, y1, x2, y2)
            start += 1
            side1, side2 = side_of(sweep.line, x1, y1), side_of(sweep.line, x2, y2)
            if side1 != side2:
                kind = CROSS if (side1 > 0) != (side2 > 0) else TOUCH
                line = edge if side2 > side1 else (x2, y2, x1, y1)
                count, behind = add_contact(marks, count, kind, line, sweep.move)
                odd ^= behind and kind == CROSS
            elif side1 == 0:
                count, held = mark_run_along(marks, count, edge, sweep)
                along += held
            if sweep.margin > 0 and overlap(sweep.reach, box_of_edge(edge)):
                count, held = mark_margin(marks, count, edge, sweep)
                near += held
    return count, odd, along, near


@inlined
def may_reach_edge(edge: Segment, sweep: Sweep) -> bool:
    """False only if the whole move is surely more than the margin from an edge."""
    box = box_of_edge(edge)
    before, before_error = height_over(edge, sweep.move[0], sweep.move[1])
    after, after_error = height_over(edge, sweep.move[2], sweep.move[3])
    # Heights are distances times the edge's length, and this overstates that length.
    near = 2 * sweep.margin * (box[2] - box[0] + (box[3] - box[1])) + before_error + after_error
    is_aside = ((before > near) & (after > near)) | ((before < -near) & (after < -near))
    return not is_aside


@inlined
def may_reach_part(trees: PartTree, part: int, sweep: Sweep) -> bool:
    """A quick look that spares most moves `mark_part`."""
    start = trees.ring_starts[unsigned(trees.part_starts[unsigned(part)])]
    stop = trees.ring_starts[unsigned(trees.part_starts[unsigned(part + 1)])]
    if stop - start > QUICK_LOOK:
        return True
    # The steps from one ring to the next are tried too, which can only cause a longer look.
    near = 0
    for step in range(stop - start - 1):
        near |= overlap(sweep.reach, box_of_edge(edge_at(trees.vertices, start + step))) << step
    while near:
        if may_reach_edge(edge_at(trees.vertices, start + lowest_bit(near)), sweep):
            return True
        near &= near - 1
    return False
