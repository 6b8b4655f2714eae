"""The places along a straight move where a zone's hold on the mover changes, and their order.

A contact is where the move meets an edge. It is kept as the line through that edge, so that two
contacts can be ordered exactly. A margin mark is where the move comes within the margin of an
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

# What a mark does to its part: nothing but touch it, cross it, or start or stop holding the mover
# along an edge or in the margin.
TOUCH, CROSS, JOIN_EDGE, QUIT_EDGE, JOIN_MARGIN, QUIT_MARGIN = range(6)

# The columns of `Marks.places` after the line's four, and those of `Marks.facts`.
TIME, TIME_ERROR = 4, 5
PLACE_COLUMNS = 6
KIND, PART, ZONE, AT_START, AT_END = range(5)
FACT_COLUMNS = 5


class Marks(NamedTuple):
    places: OutFloatRows
    facts: OutIntRows
    order: OutInts


@inlined
def height_over(line: Segment, x: float, y: float) -> tuple[float, float]:
    """The determinant of `predicates.filtered_determinant`, and its error bound."""
    left, right = (line[2] - line[0]) * (y - line[1]), (line[3] - line[1]) * (x - line[0])
    return left - right, FILTER_ERROR * (abs(left) + abs(right)) + UNDERFLOW


@helper
def time_of(line: Segment, move: Segment) -> tuple[float, float]:
    """When a move that starts on or left of a line reaches it, and a bound on that time's error."""
    before, before_error = height_over(line, move[0], move[1])
    after, after_error = height_over(line, move[2], move[3])
    total = abs(before) + abs(after)
    error = 2 * (before_error + after_error) / total + FILTER_ERROR
    return (abs(before) / total, error) if error < 0.25 and total < np.inf else (0.5, 1.0)


@helper
def compare_exactly(first: Segment, second: Segment, move: Segment) -> int:
    """With heights h0 and h1 over a line at the two ends, a move meets it at h0 / (h0 - h1)."""
    arena = stack_array(ARENA_WORDS, np.int64)
    bignum.wipe(arena)
    heights = heights_over(arena, second, move), heights_over(arena, first, move)
    return bignum.sign(arena, bignum.cross(arena, heights[0], heights[1]))


@helper
def heights_over(arena: OutInts, line: Segment, move: Segment) -> bignum.BigVector:
    along = bignum.vector(arena, line[0], line[1], line[2], line[3])
    start = bignum.vector(arena, line[0], line[1], move[0], move[1])
    end = bignum.vector(arena, line[0], line[1], move[2], move[3])
    return bignum.cross(arena, along, start), bignum.cross(arena, along, end)


@helper
def compare_times(marks: Marks, a: int, b: int, move: Segment) -> int:
    """-1 if mark `a` comes before mark `b`, +1 if after, and 0 if they are at one place."""
    facts, places = marks.facts, marks.places
    if facts[a, AT_END] or facts[b, AT_END]:
        return facts[a, AT_END] - facts[b, AT_END]
    gap = places[a, TIME] - places[b, TIME]
    is_rounded = max(facts[a, KIND], facts[b, KIND]) >= JOIN_MARGIN
    if is_rounded or abs(gap) > places[a, TIME_ERROR] + places[b, TIME_ERROR]:
        return int(gap > 0) - int(gap < 0)
    first = (places[a, 0], places[a, 1], places[a, 2], places[a, 3])
    second = (places[b, 0], places[b, 1], places[b, 2], places[b, 3])
    return 0 if first == second else compare_exactly(first, second, move)


@inlined
def is_before(marks: Marks, a: int, b: int, move: Segment) -> bool:
    """At one place, marks go in the order of their zones."""
    order = compare_times(marks, a, b, move)
    return order < 0 or (order == 0 and marks.facts[a, ZONE] < marks.facts[b, ZONE])


@helper
def sort_marks(marks: Marks, count: int, move: Segment) -> None:
    """Fill `marks.order` by heapsort: most moves have two marks, but one may cross a comb."""
    order = marks.order
    for mark in range(count):
        order[mark] = mark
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
            if child + 1 < size and is_before(marks, order[child], order[child + 1], move):
                child += 1
            if not is_before(marks, order[parent], order[child], move):
                break
            order[parent], order[child] = order[child], order[parent]
            parent = child
