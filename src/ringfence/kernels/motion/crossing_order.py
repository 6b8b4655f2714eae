"""The places along a straight move where a zone's hold on the mover changes, and their order.

A contact is where the move meets an edge. It is kept as the line through that edge, so that two
contacts can be ordered exactly. A margin crossing is where the move comes within the margin of an
edge, or leaves it, and has only a rounded time.
"""

from typing import NamedTuple

import numpy as np

from ringfence.kernels.distance.within_distance import ARENA_WORDS
from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.orientation import FILTER_ERROR, UNDERFLOW
from ringfence.kernels.jit.compiler import helper, inlined
from ringfence.kernels.jit.intrinsics import stack_array
from ringfence.kernels.jit.types import OutFloatRows, OutIntRows, OutInts
from ringfence.kernels.primitives import Segment

# The columns of `Crossings.floats` after the line's four, and those of `Crossings.ints`.
# along an edge or in the margin.
TOUCH, CROSS, JOIN_EDGE, QUIT_EDGE, JOIN_MARGIN, QUIT_MARGIN = range(6)

# The columns of `Crossings.floats` after the line's four, and those of `Crossings.ints`.
TIME, TIME_ERROR = 4, 5
FLOAT_COLUMNS = 6
KIND, PART, ZONE, AT_START, AT_END = range(5)
INT_COLUMNS = 5


class Crossings(NamedTuple):
    floats: OutFloatRows
    ints: OutIntRows
    order: OutInts


@inlined
def height_over(line: Segment, x: float, y: float) -> tuple[float, float]:
    """The determinant of `predicates.filtered_determinant`, and its error bound."""
    left, right = (line[2] - line[0]) * (y - line[1]), (line[3] - line[1]) * (x - line[0])
    return left - right, FILTER_ERROR * (abs(left) + abs(right)) + UNDERFLOW


@helper
def time_of(line: Segment, path: Segment) -> tuple[float, float]:
    """When a move that starts on or left of a line reaches it, and a bound on that time's error."""
    before, before_error = height_over(line, path[0], path[1])
    after, after_error = height_over(line, path[2], path[3])
    total = abs(before) + abs(after)
    error = 2 * (before_error + after_error) / total + FILTER_ERROR
    return (abs(before) / total, error) if error < 0.25 and total < np.inf else (0.5, 1.0)


@helper
def compare_exactly(first: Segment, second: Segment, path: Segment) -> int:
    """With heights h0 and h1 over a line at the two ends, a move meets it at h0 / (h0 - h1)."""
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    heights = heights_over(arena, second, path), heights_over(arena, first, path)
    return bignum.sign(arena, bignum.cross(arena, heights[0], heights[1]))


@helper
def heights_over(arena: OutInts, line: Segment, path: Segment) -> bignum.BigVector:
    along = bignum.vector(arena, line[0], line[1], line[2], line[3])
    start = bignum.vector(arena, line[0], line[1], path[0], path[1])
    end = bignum.vector(arena, line[0], line[1], path[2], path[3])
    return bignum.cross(arena, along, start), bignum.cross(arena, along, end)


@helper
def compare_times(crossings: Crossings, a: int, b: int, path: Segment) -> int:
    """-1 if crossing `a` comes before crossing `b`, +1 if after, and 0 if they are at one place."""
    ints, floats = crossings.ints, crossings.floats
    if ints[a, AT_END] or ints[b, AT_END]:
        return ints[a, AT_END] - ints[b, AT_END]
    gap = floats[a, TIME] - floats[b, TIME]
    is_rounded = max(ints[a, KIND], ints[b, KIND]) >= JOIN_MARGIN
    if is_rounded or abs(gap) > floats[a, TIME_ERROR] + floats[b, TIME_ERROR]:
        return int(gap > 0) - int(gap < 0)
    first = (floats[a, 0], floats[a, 1], floats[a, 2], floats[a, 3])
    second = (floats[b, 0], floats[b, 1], floats[b, 2], floats[b, 3])
    return 0 if first == second else compare_exactly(first, second, path)


@inlined
def is_before(crossings: Crossings, a: int, b: int, path: Segment) -> bool:
    """At one place, crossings go in the order of their zones."""
    order = compare_times(crossings, a, b, path)
    return order < 0 or (order == 0 and crossings.ints[a, ZONE] < crossings.ints[b, ZONE])


@helper
def sort_crossings(crossings: Crossings, count: int, path: Segment) -> None:
    """Fill `crossings.order` by heapsort: most moves have two, but one may cross a comb."""
    order = crossings.order
    for crossing in range(count):
        order[crossing] = crossing
    root, size = count // 2, count
    while size > 1:
        if root:
            root -= 1
        else:
            size -= 1
            order[0], order[size] = order[size], order[0]
        parent = root
        while 2 * parent + 1 < size:
            child = 2 * parent + 1
            if child + 1 < size and is_before(crossings, order[child], order[child + 1], path):
                child += 1
            if not is_before(crossings, order[parent], order[child], path):
                break
            order[parent], order[child] = order[child], order[parent]
            parent = child
