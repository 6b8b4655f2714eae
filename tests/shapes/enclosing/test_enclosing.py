import json
import math
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from ringfence import Circle, InputError
from tests import reference
from tests.reference.shapes import check_circle, check_diameter, check_rectangle, check_width

HUGE = sys.float_info.max


def corners_of(points, plane=None):
    corners = np.array(points, float).reshape(-1, 2)[reference.hull(points)]
    return np.roll(corners[::-1], 1, axis=0) if plane == "xz" else corners


def hull_of(corners, plane):
    return rf.convex_hull(corners, plane=plane)


def min_rectangle(corners, plane):
    return hull_of(corners, plane).min_rectangle()


def min_circle(corners, plane):
    return hull_of(corners, plane).min_circle()


def diameter(corners, plane):
    return hull_of(corners, plane).diameter


def width(corners, plane):
    return hull_of(corners, plane).width


def check_all(points, plane=None):
    corners = corners_of(points, plane)
    corners.setflags(write=False)
    check_rectangle(points, min_rectangle(corners, plane), plane)
    check_circle(points, min_circle(corners, plane))
    check_diameter(points, diameter(corners, plane))
    check_width(points, width(corners, plane))


def regular(count, radius=1.0):
    angles = np.arange(count) * (2 * math.pi / count)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def clouds(x, y=None):
    return st.lists(st.tuples(x, x if y is None else y), min_size=1, max_size=8)


@st.composite
def scaled_grids(draw):
    offset = draw(st.sampled_from([0, 1e6, 2.0**52]))
    scale = 2.0 ** draw(st.sampled_from([-1074, -1040, -540, -270, 0, 250, 520, 970]))
    return ((np.array(draw(clouds(st.integers(-4, 4)))) + offset) * scale).tolist()


@st.composite
def near_lines(draw):
    x, y = draw(st.sampled_from([(0, 0), (0.1, 0.7), (500_000.3, 4_649_776.2)]))
    dx, dy = draw(st.floats(-9, 9)), draw(st.floats(-9, 9))
    steps = draw(st.lists(st.integers(-50, 50), min_size=2, max_size=8))
    return [(x + step * dx / 7, y + step * dy / 7) for step in steps]


KINDS = {
    "small grid": clouds(st.integers(-3, 3)),
    "any floats": clouds(st.floats(allow_nan=False, allow_infinity=False)),
    "scaled and shifted grid": scaled_grids(),
    "nearly collinear": near_lines(),
    "one huge axis and one tiny": clouds(st.floats(1e300, 1.001e300), st.floats(0, 1e-300)),
    "regular": st.builds(regular, st.integers(3, 16), st.floats(1e-3, 1e3)),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=50)
@given(data=st.data(), plane=st.sampled_from([None, "xz"]))
def test_every_promise_holds(kind, data, plane):
    check_all(data.draw(KINDS[kind]), plane)


@pytest.mark.parametrize(
    "points",
    [
        [(-HUGE, -HUGE), (HUGE, -HUGE), (HUGE, HUGE), (-HUGE, HUGE)],
        [(-HUGE, 5e-324), (5e-324, -HUGE), (HUGE, -5e-324), (-5e-324, HUGE)],
        [(5e-324, 1e-323), (HUGE, HUGE / 3), (HUGE / 2, HUGE)],
        [(0, 0), (5e-324, 0), (0, 5e-324)],
        [(0, 1e-300), (1e300, 0)],
    ],
)
def test_the_ends_of_the_float_range(points):
    check_all(points)


def test_the_checks_notice_a_shape_that_is_rounded_inwards():
    points = [(0, 0), (8, 0), (8, 6)]
    rectangle = min_rectangle(corners_of(points), None)
    names = "center", "length", "width", "angle", "area"
    measures = {name: getattr(rectangle, name) for name in names}
    with pytest.raises(AssertionError):
        check_rectangle(
            points, SimpleNamespace(**measures, corners=np.nextafter(rectangle.corners, 3))
        )
    with pytest.raises(AssertionError):
        check_circle(points, Circle((4, 3), math.nextafter(5, 0)))


def test_a_measure_that_overflows_is_infinite():
    corners = corners_of([(-HUGE, 0), (HUGE, 0), (0, 2)])
    rectangle = min_rectangle(corners, None)
    assert (rectangle.length, rectangle.area, diameter(corners, None)) == (math.inf,) * 3
    assert rectangle.width == width(corners, None) == 2


@pytest.mark.parametrize("plane", [None, "xz"])
def test_the_shapes_of_many_groups_are_those_of_each(plane):
    random = np.random.default_rng(4)
    points = np.concatenate([random.integers(0, 4, (400, 2)), random.normal(size=(600, 2))])
    hulls = rf.convex_hulls(points, groups=np.sort(random.integers(0, 250, 1000)), plane=plane)
    rectangles, circles = hulls.min_rectangles(), pickle.loads(pickle.dumps(hulls.min_circles()))
    each = [hull.min_rectangle() for hull in hulls.values()]
    assert list(rectangles) == each
    assert rectangles.corners.tolist() == [one.corners.tolist() for one in each]
    for name in ("center", "length", "width", "angle", "area"):
        assert np.array_equal(getattr(rectangles, f"{name}s"), [getattr(one, name) for one in each])
    assert list(circles) == [hull.min_circle() for hull in hulls.values()]
    assert circles.radii.tolist() == [circle.radius for circle in circles]
    assert hulls.widths.tolist() == [hull.width for hull in hulls.values()]
    assert hulls.diameters.tolist() == [hull.diameter for hull in hulls.values()]


def test_no_groups_have_no_shapes():
    hulls = rf.convex_hulls([], groups=[])
    assert hulls.min_rectangles().corners.shape == (0, 4, 2)
    assert hulls.min_circles().centers.shape == (0, 2)


def test_many_nearly_cocircular_corners():
    corners = regular(200_000)
    circle, rectangle = min_circle(corners, None), min_rectangle(corners, None)
    assert np.hypot(*(corners - circle.center).T).max() <= circle.radius < 1 + 1e-15
    assert np.linalg.norm(corners - circle.center, axis=1).max() <= circle.radius
    assert rectangle.area == pytest.approx(4 * math.cos(math.pi / 200_000) ** 2, rel=1e-14)
    assert diameter(corners, None) == pytest.approx(2, rel=1e-15)


def test_exactly_cocircular_corners():
    grid = range(-65, 66)
    points = [(x + 7, y) for x in grid for y in grid if x * x + y * y == 65 * 65]
    assert min_circle(corners_of(points), None) == Circle((7, 0), 65)
    check_all(points)


@pytest.mark.parametrize(
    ("points", "angle"),
    [
        ([(1, 1), (6, 1), (6, 3), (1, 3)], 0),
        ([(1, 1), (3, 1), (3, 6), (1, 6)], 90),
        ([(0, 0), (2, 0), (2, 2), (0, 2)], 0),
        ([(1, 0), (2, 1), (1, 2), (0, 1)], 45),
        ([(0, 0), (4, 0), (0, 4)], 0),
        ([(0, 0), (3, 0), (0, 4)], 90),
        ([(3, 0), (0, 3)], 135),
    ],
)
@pytest.mark.parametrize("plane", [None, "xz"])
def test_the_angle_is_the_long_sides_and_ties_go_to_the_smallest(points, angle, plane):
    assert min_rectangle(corners_of(points, plane), plane).angle == angle


def test_corners_that_floats_can_hold_are_not_grown():
    rectangle = min_rectangle(corners_of([(4, 7), (12, 7), (8, 3), (11, 8), (4, 8)]), None)
    assert rectangle.corners.tolist() == [[8, 3], [12, 7], [7.5, 11.5], [3.5, 7.5]]
    assert (rectangle.center, rectangle.area) == ((7.75, 7.25), 36)


def test_a_thin_rectangle_is_not_grown_by_the_other_axis_rounding():
    points = [(1e12, 0), (2e12, 1e-9), (1.7e12, 3e-9)]
    rectangle = min_rectangle(corners_of(points), None)
    assert float(reference.area(rectangle.corners)) == pytest.approx(rectangle.area, rel=1e-12)


def test_an_empty_hull_has_no_shapes_and_no_extent():
    for shape in min_rectangle, min_circle:
        with pytest.raises(InputError, match="no points"):
            shape(corners_of([]), None)
    assert diameter(corners_of([]), None) == width(corners_of([]), None) == 0


@pytest.mark.parametrize("fit", [min_rectangle, min_circle])
@pytest.mark.parametrize("plane", [None, "xz"])
def test_shapes_are_frozen_values_that_shapely_can_read(fit, plane):
    points = [(0, 0), (5, 1), (4, 4), (1, 2)]
    shape = fit(corners_of(points, plane), plane)
    assert {pickle.loads(pickle.dumps(shape))} == {shape}
    assert shape != fit(corners_of(points[1:], plane), plane)
    with pytest.raises(AttributeError):
        shape.center = (0, 0)
    outline = shapely.geometry.shape(shape)
    assert outline.exterior.is_ccw
    assert outline.covers(shapely.MultiPoint(points))
    assert outline.area == pytest.approx(shape.area, rel=1e-3)


def test_corners_stay_read_only_through_pickle():
    rectangle = pickle.loads(pickle.dumps(min_rectangle(regular(5), None)))
    assert not rectangle.corners.flags.writeable


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6), st.integers(3, 40))
def test_an_outline_covers_its_whole_circle(x, radius, sides):
    centre = (x, -x / 3)
    for a, b in reference.edges(Circle(centre, radius).outline(sides=sides)):
        (ax, ay), (bx, by), (r, _) = map(reference.exact, (a, b, (radius, 0)))
        height = reference.cross(a, b, centre)
        assert height > 0
        assert height**2 >= r**2 * ((bx - ax) ** 2 + (by - ay) ** 2)


def test_an_outline_needs_three_sides():
    with pytest.raises(InputError, match="at least 3 sides"):
        Circle((0, 0), 1).outline(sides=2)


def cases(shared, name):
    return json.loads((shared / "cases" / name).read_text())["cases"]


def check_case(points, *, area=None, corners=None, circle=None):
    """Every promise, and the case's own answers. Its corners count only where there is no tie."""
    check_all(points)
    slack = 8 * math.ulp(np.abs(points).max())
    if circle:
        found = min_circle(corners_of(points), None)
        expected = (*circle["center"], circle["radius"])
        assert (*found.center, found.radius) == pytest.approx(expected, rel=0, abs=slack)
    rectangle = min_rectangle(corners_of(points), None)
    if area is not None:
        assert rectangle.area == pytest.approx(float(area), rel=1e-15, abs=5e-324)
    for corner in corners or ():
        assert np.abs(rectangle.corners - corner).max(axis=1).min() <= 2 * slack


def test_hard_cases(shared):
    for case in cases(shared, "hard/rectangle_circle.json"):
        box, circle = case["expected"]["rectangle"], case["expected"]["circle"]
        corners = box["corners"] if box["optimal_rectangles"] == 1 else None
        check_case(case["points"], area=box["area_decimal"], corners=corners, circle=circle)


def test_public_cases(shared):
    for case in cases(shared, "public/circle_jts.json"):
        check_case(case["points"], circle=case["oracle"])
    for case in cases(shared, "public/rectangle_jts.json"):
        if case["points"]:
            check_case(case["points"], area=case["oracle_area"])


def test_reported_cases(shared):
    for case in cases(shared, "reported.json"):
        expected = case["expected"]
        if case["kind"] == "circle":
            check_case(case["points"], circle=expected)
        elif case["kind"] == "rectangle" or case["name"] == "angle-convention":
            check_case(case["points"], area=expected["area"], corners=expected["corners"])
