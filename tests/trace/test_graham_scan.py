import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ringfence as rf
from ringfence.trace import Step, graham_scan
from tests import reference
from tests.reference.shapes import squared_distance

floats = st.floats(allow_nan=False, allow_infinity=False)
grids = st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), max_size=14)
clouds = grids | st.lists(st.tuples(floats, floats), max_size=8)
planes = st.sampled_from([None, "xz"])


@pytest.mark.parametrize(
    ("points", "stack"),
    [
        pytest.param([], [], id="none"),
        pytest.param([(1, 1)], [0], id="one"),
        pytest.param([(1, 1), (0, 0)], [1, 0], id="two"),
        pytest.param([(1, 1)] * 3, [0], id="all equal"),
        pytest.param([(2, 2), (0, 0), (3, 3), (1, 1)], [1, 2], id="collinear"),
        pytest.param([(2, 0), (0, 0), (1, 0)], [1, 0], id="level"),
        pytest.param([(0, 1), (0, 2), (0, 0)], [2, 1], id="upright"),
        pytest.param([(4, 0), (0, 0), (0, 4)] * 2, [1, 0, 2], id="repeats"),
        pytest.param([(0, 0), (4, 0), (2, 0), (0, 4), (0, 2)], [0, 1, 3], id="first and last ray"),
        pytest.param([(0, 0), (4, 0), (4, 4), (1, 1), (0, 4)], [0, 1, 2, 4], id="middle ray"),
        pytest.param([(0, 0), (2**40 + 1, 2**40), (2**40, 2**40 - 1)], [0, 2, 1], id="large"),
    ],
)
def test_input_that_trips_textbook_code(points, stack):
    scan = graham_scan(points)
    assert (scan.stack.tolist(), scan.complete) == (stack, True)
    assert scan.pivot == (stack[0] if stack else None)


@given(clouds, planes)
def test_a_complete_stack_is_the_hull(points, plane):
    points = [(x, 7, y) if plane else (x, y) for x, y in points]
    hull = rf.convex_hull(points, plane=plane)
    assert graham_scan(points, plane=plane).stack.tolist() == hull.indices.tolist()


@given(clouds)
def test_the_order_is_by_angle_then_distance_then_index(points):
    scan = graham_scan(points)
    assert sorted(scan.order) == list(range(len(points)))
    for i, j in pairwise(scan.order):
        pivot, a, b = (reference.exact(points[k]) for k in (scan.pivot, i, j))
        turn = reference.orientation(pivot, a, b)
        assert (0, squared_distance(pivot, a), i) < (turn, squared_distance(pivot, b), j)


@given(grids, planes)
def test_each_step_follows_from_its_turn(points, plane):
    scan = graham_scan(points, plane=plane)
    for number, step in enumerate(scan.steps):
        before = scan.stack_after(number)
        if len(before) < 2:
            assert step == Step("push", step.point, None, None)
        else:
            assert list(step.tested[:2]) == before[-2:]
            assert step.turn == rf.orientation(*(points[k] for k in step.tested), plane=plane)
            assert step[:2] == (("push", step.tested[2]) if step.turn > 0 else ("pop", before[-1]))
    assert sum(step.kind == "push" for step in scan.steps) == len(set(points))


@given(grids, st.integers(1, 8))
def test_depth_stops_at_the_first_such_stack_while_points_remain(points, depth):
    whole, scan = graham_scan(points), graham_scan(points, depth=depth)
    stops = [n for n in range(len(whole.steps)) if len(whole.stack_after(n)) == depth]
    assert scan.complete == (not stops)
    assert scan.steps == whole.steps[: min(stops, default=None)]
    assert scan.stack.tolist() == whole.stack_after(len(scan.steps))


def test_a_unity_square_faces_up():
    square = np.array([(1, 5, 1), (0, 2, 0), (1, 0, 0), (0, 9, 1)])
    stack = graham_scan(square, plane="xz").stack
    assert square[stack][:, [0, 2]].tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]


@pytest.mark.parametrize("depth", [0, -1, 2.5, "3"])
def test_a_bad_depth_is_named(depth):
    with pytest.raises(ValueError, match="depth must be"):
        graham_scan([(0, 0)], depth=depth)


def test_a_bad_point_is_named():
    with pytest.raises(ValueError, match="point 1 is not finite"):
        graham_scan([(0, 0), (np.nan, 1)])


def test_hard_hulls(shared):
    for case in json.loads((shared / "cases/hard/hull.json").read_text())["cases"]:
        assert graham_scan(case["points"]).stack.tolist() == reference.hull(case["points"])
