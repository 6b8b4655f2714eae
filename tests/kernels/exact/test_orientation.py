"""Each stage of the predicate: that it is never wrong, and how often it gives up."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ringfence.kernels.exact.long_accumulator import dot_sign
from ringfence.kernels.exact.orientation import UNDECIDED, filtered_determinant, refined_cross
from ringfence.native.compiler import kernel
from ringfence.native.types import FloatRows, Floats, OutIntRows
from tests import reference, strategies


@kernel
def run_stages(triangles: FloatRows, out: OutIntRows) -> None:
    for i in range(len(out)):
        ax, ay, bx, by, cx, cy = triangles[i]
        value, certain = filtered_determinant(ax, ay, bx, by, cx, cy)
        out[i, 0] = np.sign(value) if certain else UNDECIDED
        value, certain = refined_cross(ax, ay, bx, by, ax, ay, cx, cy)
        out[i, 1] = np.sign(value) if certain else UNDECIDED


@kernel
def run_dot_sign(left: Floats, right: Floats) -> int:
    return dot_sign(left, right)


def stages(triangles):
    out = np.empty((len(triangles), 2), np.int64)
    run_stages(np.ascontiguousarray(triangles, np.float64).reshape(-1, 6), out)
    return out


@settings(max_examples=500)
@given(strategies.point_kinds().flatmap(lambda point: st.tuples(point, point, point)))
def test_a_stage_is_right_or_gives_up(triangle):
    assert set(stages([triangle])[0]) <= {reference.orientation(*triangle), UNDECIDED}


@given(st.lists(st.tuples(strategies.any_float, strategies.any_float), max_size=4), st.data())
def test_the_exact_stage_after_nearly_everything_cancels(terms, data):
    nudges = st.sampled_from([0, 0, 1, -1])
    terms += [(-a, strategies.nudged(b, data.draw(nudges))) for a, b in terms]
    total = sum(Fraction(a) * Fraction(b) for a, b in terms)
    assert run_dot_sign(*np.reshape(terms, (-1, 2)).T.copy()) == (total > 0) - (total < 0)


def nearly_collinear(rng):
    a, b = rng.random((2, 10_000, 2))
    return np.stack([a, b, a + (b - a) * rng.random((10_000, 1))], axis=1)


@pytest.mark.parametrize(
    ("make", "filter_gives_up", "refined_gives_up"),
    [
        (lambda rng: rng.random((10_000, 3, 2)), (0, 0), (0, 0)),
        (lambda rng: rng.random((10_000, 3, 2)) + 5e6, (0, 0), (0, 0)),
        (lambda rng: rng.integers(0, 4, (10_000, 3, 2)), (0.2, 0.3), (0, 0)),
        (nearly_collinear, (0.3, 1), (0, 0.001)),
        (lambda rng: rng.random((10_000, 3, 2)) * 1e200, (1, 1), (1, 1)),
        (lambda rng: rng.random((10_000, 3, 2)) * 1e-200, (1, 1), (1, 1)),
    ],
    ids=["random", "offset", "grid", "nearly collinear", "overflow", "underflow"],
)
def test_how_often_each_stage_gives_up(make, filter_gives_up, refined_gives_up):
    shares = (stages(make(np.random.default_rng(0))) == UNDECIDED).mean(axis=0)
    assert filter_gives_up[0] <= shares[0] <= filter_gives_up[1]
    assert refined_gives_up[0] <= shares[1] <= refined_gives_up[1]
