"""Find exactly where a mover meets a moving edge: continuous collision detection.

This is ray casting in time. Whether an edge crosses the mover's ray towards +x, and whether the
mover is on it, follow from the signs of the five polynomials of `crossings`. So the roots are
sorted, and each moment is judged by the signs before, at and after it. A vertex that is hit, an
edge that is grazed and one that slides along the mover need no cases of their own.

For the roots, see Provot, "Collision and self-collision handling in cloth model dedicated to design
garments" (1997).
"""

import math

from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.orientation import FILTER_ERROR, UNDERFLOW
from ringfence.kernels.motion.crossings import (
    AT_END,
    AT_START,
    CROSS,
    DURING,
    FALLING,
    JOIN,
    KIND,
    QUIT,
    RISING,
    ROOT,
    ROOTS,
    TIME_ROUNDING,
    TOUCH,
    WHEN,
    Crossings,
    add_crossing,
    end_of_moment,
    make_exact,
    polynomial,
    rounded,
    sides_of_ends,
    solve,
    sort_crossings,
)
from ringfence.kernels.motion.moves import MovingEdge, seen_from
from ringfence.kernels.primitives import Segment
from ringfence.native.compiler import helper, inlined

# Which polynomials are positive, and which negative, with these bits.
Signs = tuple[int, int]
X1, Y1, X2, Y2, TURNS = (1 << bit for bit in range(5))
# In place of a root.
MISSES, UNSURE = -1, -2
# A time from floats is kept if the sign surely changes within this much of it.
BRACKET = 2.0**-30


@inlined
def sure_sign(a: float, b: float, c: float, d: float) -> int:
    """The sign of a sum of products of differences, or 0 if rounding could hide it."""
    total, error = a + b + c + d, 2 * FILTER_ERROR * (abs(a) + abs(b) + abs(c) + abs(d)) + UNDERFLOW
    return int(total > error) - int(total < -error)


@inlined
def value_at(terms: tuple[float, float, float], time: float) -> float:
    rest = 1 - time
    return terms[0] * rest * rest + terms[1] * rest * time + terms[2] * time * time


@inlined
def time_of_root(terms: tuple[float, float, float]) -> float:
    """Where `value_at` is 0, if it starts with one sign and ends with the other."""
    size = terms[0] - terms[2]
    start, middle, end = terms[0] / size, terms[1] / size, -terms[2] / size
    larger = abs(middle) + math.sqrt(middle * middle + 4 * start * end)
    return larger / (larger + 2 * end) if middle > 0 else 2 * start / (2 * start + larger)


@helper
def judge_in_floats(edge: MovingEdge, path: Segment) -> tuple[int, float]:
    """`MISSES`, `UNSURE`, or the root and time of one clean pass between the edge's ends.

    A quadratic keeps its sign if its three Bernstein coefficients share it. The cross product says
    which side of the edge the mover is on, and the dot product whether it is beyond an end.
    """
    ax, ay, bx, by = seen_from(edge[0], path[0], path[1])
    cx, cy, dx, dy = seen_from(edge[1], path[2], path[3])
    start, end = sure_sign(ax * by, -ay * bx, 0.0, 0.0), sure_sign(cx * dy, -cy * dx, 0.0, 0.0)
    aside = start + sure_sign(ax * dy, -ay * dx, cx * by, -cy * bx) + end
    beyond = sure_sign(ax * bx, ay * by, 0.0, 0.0) + sure_sign(cx * dx, cy * dy, 0.0, 0.0)
    beyond += sure_sign(ax * dx, ay * dy, cx * bx, cy * by)
    if abs(aside) == 3 or beyond == 3:
        return MISSES, 0.0
    if start * end < 0 and beyond == -3:
        terms = ax * by - ay * bx, ax * dy - ay * dx + cx * by - cy * bx, cx * dy - cy * dx
        size = (abs(ax) + abs(cx)) * (abs(by) + abs(dy)) + (abs(ay) + abs(cy)) * (abs(bx) + abs(dx))
        time, error = time_of_root(terms), 8 * FILTER_ERROR * size + UNDERFLOW
        early, late = value_at(terms, time - BRACKET / 2), value_at(terms, time + BRACKET / 2)
        if BRACKET < time < 1 - BRACKET and early * start > error and late * end > error:
            return RISING if end > 0 else FALLING, time
    return UNSURE, 0.0


@inlined
def is_on_edge(signs: Signs) -> bool:
    positive, negative = signs
    shared = (positive & positive >> 2 | negative & negative >> 2) & (X1 | Y1)
    return not shared and not (positive | negative) & TURNS


@inlined
def crosses_ray(signs: Signs) -> bool:
    positive, negative = signs
    rising = positive & (Y1 | Y2 | TURNS) == Y2 | TURNS
    return rising or (positive & (Y1 | Y2) == Y1 and negative & TURNS != 0)


@inlined
def kind_of(before: Signs, at: Signs, after: Signs, when: int) -> int:
    """What one moment does. At the start, the parity is that of the moment itself."""
    if not is_on_edge(at):
        return 0
    start = at if when == AT_START else before
    flips = crosses_ray(start) != crosses_ray(after)
    # A vertex that passes through the ray flips both its edges. The other may not touch the mover,
    # and then records nothing, so each edge leaves that flip out.
    passes = (start[0] ^ after[0]) >> 1 & at[0]
    flips ^= (passes & X1 != 0) != (passes & X2 != 0)
    joins = int(is_on_edge(after)) - int(is_on_edge(before))
    return TOUCH | CROSS * flips | JOIN * (joins > 0) | QUIT * (joins < 0)


@inlined
def add_roots(
    crossings: Crossings, count: int, edge: MovingEdge, path: Segment
) -> tuple[int, Signs]:
    """Add the roots from 0 to 1. Returns the new count, and the signs just before 0."""
    arena, positive, negative = crossings.arena, 0, 0
    terms = ((0, 0, 0), (0, 0, 0), (0, 0, 0))
    for root in range(ROOTS):
        if root < FALLING:
            start, end = edge[0][root] - path[root & 1], edge[1][root] - path[2 + (root & 1)]
            if (start > 0 and end > 0) or (start < 0 and end < 0):
                positive, negative = positive | (start > 0) << root, negative | (start < 0) << root
                continue
        if root <= FALLING:
            bignum.wipe(arena)
            terms = polynomial(arena, edge, path, root)
            lowest = 0 if terms[0][1] else 1 if terms[1][1] else 2
            sign = bignum.sign(arena, terms[lowest]) * (-1 if lowest == 1 else 1)
            positive, negative = positive | (sign > 0) << root, negative | (sign < 0) << root
        found = solve(arena, terms, root)
        past_start, past_end = sides_of_ends(arena, found)
        if found.bottom[1] and past_start >= 0 and past_end <= 0:
            when = AT_START if past_start == 0 else AT_END if past_end == 0 else DURING
            time = rounded(arena, terms, found) if when == DURING else when / AT_END
            count = add_crossing(crossings, count, 0, when, time)
            make_exact(crossings, count - 1, edge, root, TIME_ROUNDING)
    return count, (positive, negative)


@inlined
def cross_moving_edge(
    crossings: Crossings, first: int, edge: MovingEdge, path: Segment
) -> tuple[int, int]:
    """Add an edge's contacts, among rows of kind 0 that do nothing. Returns the new count, and 1
    if the mover was on the edge just before the start."""
    root, time = judge_in_floats(edge, path)
    if root == MISSES:
        return first, 0
    if root != UNSURE:
        add_crossing(crossings, first, TOUCH | CROSS, DURING, time)
        make_exact(crossings, first, edge, root, BRACKET)
        return first + 1, 0
    count, signs = add_roots(crossings, first, edge, path)
    along, ints, order = int(is_on_edge(signs)), crossings.ints, crossings.order
    if count > len(order):
        return count, along
    sort_crossings(crossings, first, count, path)
    while first < count:
        stop = end_of_moment(crossings, first, count, path)
        zero = flipped = 0
        for at in range(first, stop):
            bit = 1 << min(ints[order[at], ROOT], FALLING)
            zero, flipped = zero | bit, flipped ^ bit
        after = signs[0] ^ flipped, signs[1] ^ flipped
        row = order[first]
        ints[row, KIND] = kind_of(
            signs, (signs[0] & ~zero, signs[1] & ~zero), after, ints[row, WHEN]
        )
        first, signs = stop, after
    return count, along
