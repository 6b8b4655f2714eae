"""Find exactly where a straight move meets the edges of a part that stands still.

This is the crossing-number test (Shimrat, 1962), with the move's own line as the ray. Edges that
are met behind the start give the parity there, and those on the move become crossings. A vertex on
the line counts as right of it, so it is crossed once or not at all, and an edge along the line is a
lasting contact from one of its ends to the other.
"""

import numpy as np

from ringfence.kernels.exact.orientation import (
    FILTER_ERROR,
    UNDERFLOW,
    filtered_determinant,
    orientation,
    refined_cross,
)
from ringfence.kernels.index.packed_rtree import FAN_BITS, RUN_BITS, PartTree, RTree
from ringfence.kernels.motion.crossings import (
    AT_END,
    AT_START,
    CROSS,
    DURING,
    FALLING,
    JOIN,
    QUIT,
    TOUCH,
    Crossings,
    add_crossing,
    make_exact,
)
from ringfence.kernels.primitives import Box, Segment, box_at, edge_at
from ringfence.native.compiler import helper, inlined

# Of a move that lasts an hour, this share is under a microsecond.
FINE_TIME = 2.0**-32


@helper
def side_of(line: Segment, x: float, y: float) -> int:
    return orientation(line[0], line[1], line[2], line[3], x, y)


@inlined
def height_over(line: Segment, x: float, y: float) -> tuple[float, float]:
    """The determinant of `filtered_determinant`, and its error bound."""
    left, right = (line[2] - line[0]) * (y - line[1]), (line[3] - line[1]) * (x - line[0])
    return left - right, FILTER_ERROR * (abs(left) + abs(right)) + UNDERFLOW


@helper
def grazing_time(line: Segment, path: Segment) -> float:
    """`time_of` from twice the precision, for a path that runs almost along the line."""
    x1, y1, x2, y2 = line
    before = abs(refined_cross(x1, y1, x2, y2, x1, y1, path[0], path[1])[0])
    total = before + abs(refined_cross(x1, y1, x2, y2, x1, y1, path[2], path[3])[0])
    return before / total if 0 < total < np.inf else 0.5


@inlined
def time_of(line: Segment, path: Segment) -> tuple[float, float]:
    """When a path that starts on or left of a line reaches it, and a bound on that time's error."""
    before, before_error = height_over(line, path[0], path[1])
    after, after_error = height_over(line, path[2], path[3])
    total = abs(before) + abs(after)
    error = 2 * (before_error + after_error) / total + FILTER_ERROR
    if error < FINE_TIME and total < np.inf:
        return abs(before) / total, error
    return grazing_time(line, path), 1.0


@inlined
def is_aside(line: Segment, ends: Segment) -> bool:
    """Whether two points are surely on one side of a line."""
    x1, y1, x2, y2 = line
    a, a_sure = filtered_determinant(x1, y1, x2, y2, ends[0], ends[1])
    b, b_sure = filtered_determinant(x1, y1, x2, y2, ends[2], ends[3])
    return a_sure & b_sure & ((a > 0) == (b > 0))


@inlined
def is_clear_of(line: Segment, box: Box) -> bool:
    """Whether a box is surely all on one side of a line."""
    rises = (line[2] > line[0]) == (line[3] > line[1])
    return is_aside(line, (box[0], box[3], box[2], box[1]) if rises else box)


@inlined
def skip_clear_runs(runs: RTree, line: Segment, start: int) -> int:
    """The vertex after the largest clear run that begins at `start`, or `start` if none does."""
    skipped, bits = start, RUN_BITS
    for level in range(len(runs.level_starts) - 1):
        if start & ((1 << bits) - 1):
            break
        if not is_clear_of(line, box_at(runs.boxes, runs.level_starts[level] + (start >> bits))):
            break
        skipped, bits = start + (1 << bits), bits + FAN_BITS
    return skipped


@helper
def add_contact(
    crossings: Crossings, count: int, kind: int, line: Segment, path: Segment
) -> tuple[int, bool]:
    """Record where the path meets a line that passes it from right to left.

    Returns the new count, and whether the place is behind the start instead.
    """
    start_side, end_side = side_of(line, path[0], path[1]), side_of(line, path[2], path[3])
    if start_side < 0 or end_side > 0:
        return count, start_side < 0
    time, error = time_of(line, path)
    when = AT_END if end_side == 0 else AT_START if start_side == 0 else DURING
    add_crossing(crossings, count, TOUCH | kind, when, time)
    make_exact(crossings, count, (line, line), FALLING, error)
    return count + 1, False


@inlined
def line_across(line: Segment, x: float, y: float) -> Segment:
    """An upright or level line through a point of `line`, passing it from right to left."""
    if line[0] != line[2]:
        return x, 0.0, x, 1.0 if line[2] > line[0] else -1.0
    return 0.0, y, -1.0 if line[3] > line[1] else 1.0, y


@helper
def cross_part(
    trees: PartTree, part: int, path: Segment, line: Segment, crossings: Crossings, count: int
) -> tuple[int, int, int]:
    """Add a part's contacts with a path that is on `line`. Returns the new count and, for the
    start of the path, the parity and how many edges it runs along."""
    odd = along = 0
    for ring in range(trees.part_starts[part], trees.part_starts[part + 1]):
        start, stop = trees.ring_starts[ring], trees.ring_starts[ring + 1] - 1
        while start < stop:
            skipped = skip_clear_runs(trees.runs, line, start)
            if skipped > start:
                start = skipped
                continue
            x1, y1, x2, y2 = edge_at(trees.vertices, start)
            start += 1
            if is_aside(line, (x1, y1, x2, y2)):
                continue
            side1, side2 = side_of(line, x1, y1), side_of(line, x2, y2)
            if side1 != side2:
                kind = CROSS if (side1 > 0) != (side2 > 0) else TOUCH
                edge = (x1, y1, x2, y2) if side2 > side1 else (x2, y2, x1, y1)
                count, behind = add_contact(crossings, count, kind, edge, path)
                odd ^= behind and kind == CROSS
            elif side1 == 0:
                first, second = line_across(line, x1, y1), line_across(line, x2, y2)
                if side_of(first, x2, y2) > 0:
                    first, second = second, first
                count, joined = add_contact(crossings, count, JOIN, first, path)
                count, quit_ = add_contact(crossings, count, QUIT, second, path)
                along += int(joined) - int(quit_)
    return count, odd, along
