import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ringfence.kernels.exact import bignum
from ringfence.kernels.exact.in_circle import exact_side, in_circle, rounded_equation, rounded_side
from ringfence.kernels.exact.orientation import UNDECIDED
from ringfence.native.compiler import kernel
from ringfence.native.types import Floats, OutFloatRows, OutInts
from tests import reference
from tests.reference.shapes import LARGEST, circle_through, squared_distance, ulp

floats = st.floats(allow_nan=False, allow_infinity=False)


@kernel
def evaluate(arena: OutInts, v: Floats) -> tuple[int, float]:
    """The sign of a cross product, and the product divided by `v[8]`."""
    bignum.wipe(arena)
    a, b = (
        bignum.vector(arena, v[0], v[1], v[2], v[3]),
        bignum.vector(arena, v[4], v[5], v[6], v[7]),
    )
    product = bignum.cross(arena, a, b)
    return bignum.sign(arena, product), bignum.quotient(
        arena, product, bignum.from_float(arena, v[8])
    )


@kernel
def circle_stages(arena: OutInts, points: OutFloatRows, count: int) -> tuple[int, int, int]:
    support = (count - 3, count - 2, count - 1, count)
    rounded = rounded_side(points, support[0], rounded_equation(points, support), count)
    return rounded, exact_side(arena, points, support, count), in_circle(points, 0, 1, 2, count)


def new_pad():
    return np.empty(bignum.ARENA_WORDS, np.int64)


@given(st.lists(floats | st.integers(-3, 3), min_size=8, max_size=8), floats.filter(bool))
def test_wide_numbers_are_exact_and_round_once(values, divisor):
    ax, ay, bx, by, cx, cy, dx, dy = map(Fraction, values)
    product = (bx - ax) * (dy - cy) - (by - ay) * (dx - cx)
    sign, quotient = evaluate(new_pad(), np.array([*values, divisor]))
    assert sign == (product > 0) - (product < 0)
    true = product / Fraction(divisor)
    if math.isinf(quotient):
        assert abs(true) > LARGEST
    else:
        assert abs(Fraction(quotient) - true) < ulp(true)


def sides(points):
    """The rounded stage's answer and the true one, after checking the exact stage's."""
    if reference.orientation(*points[:3]) < 0:
        points = points[[0, 2, 1, 3]]
    *on_circle, last = map(reference.exact, points)
    centre = circle_through(on_circle)
    power = squared_distance(last, centre) - squared_distance(on_circle[0], centre)
    rounded, exact, inside = circle_stages(new_pad(), points, 3)
    assert exact == -inside == (power > 0) - (power < 0)
    return rounded, exact


def test_ties_on_grids_are_told_from_near_ties():
    random, found = np.random.default_rng(0), set()
    lattice = np.mgrid[-8:9, -8:9].reshape(2, -1).T
    circle = lattice[(lattice**2).sum(axis=1) == 65]
    for step in (1, 0.125, 0.1, 1000, 2**30 + 1) * 60:
        points = (random.permutation(circle)[:4] + random.integers(0, 20, 2)) * float(step)
        found.add(sides(points)[1])
        points[3, 0] = np.nextafter(points[3, 0], np.inf)
        found.add(sides(points)[1])
    assert found == {-1, 0, 1}


def on_a_circle(random):
    angles = random.uniform(0, 2 * math.pi, 4)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def test_the_rounded_stage_decides_points_sampled_from_a_circle():
    random = np.random.default_rng(0)
    for _ in range(200):
        rounded, exact = sides(on_a_circle(random))
        assert rounded == exact


def test_the_rounded_stage_is_never_wrong_as_it_overflows_and_underflows():
    random = np.random.default_rng(1)
    for exponent in range(-1020, 1020, 3):
        rounded, exact = sides(on_a_circle(random) * 2.0**exponent)
        assert rounded in (exact, UNDECIDED)


def test_the_rounded_stage_gives_up_on_a_rectangles_corners():
    for x0, x1, y0, y1 in np.random.default_rng(2).normal(size=(200, 4)) * (1, 1e-9, 1e-3, 7):
        assert sides(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])) == (UNDECIDED, 0)
