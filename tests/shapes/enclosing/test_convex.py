import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given

import ringfence as rf
from tests import paths, reference, strategies


@pytest.mark.parametrize(
    ("points", "indices", "perimeter", "kind"),
    [
        ([], [], 0, "Polygon"),
        ([(1, 1), (1, 1)], [0], 0, "Point"),
        ([(3, 4), (1.5, 2), (0, 0), (3, 4)], [2, 0], 10, "LineString"),
        ([(0, 2), (0, 1), (-0.0, 1), (0, 3)], [1, 3], 4, "LineString"),
    ],
)
def test_hulls_with_no_area(points, indices, perimeter, kind):
    hull = rf.convex_hull(points)
    assert (hull.indices.tolist(), hull.area, hull.perimeter) == (indices, 0, perimeter)
    assert hull.vertices.shape == (len(indices), 2)
    assert hull.locate([*points, (9, 9)]).tolist() == [0] * len(points) + [-1]
    assert hull.__geo_interface__["type"] == kind


def test_the_ground_plane_faces_up_and_keeps_heights():
    points = np.array([(1, 5, 0), (1, 6, 1), (0, 7, 1), (0.5, 9, 0.5), (0, 8, 0)], np.float32)
    hull = rf.convex_hull(points, plane="xz")
    assert hull.vertices.tolist() == [[0, 8, 0], [0, 7, 1], [1, 6, 1], [1, 5, 0]]
    assert rf.orientation(*hull.vertices[:3], plane="xz") == 1
    assert (hull.area, hull.contains((0.5, -3, 0.5))) == (1, True)
    grouped = rf.convex_hulls(points, groups=[1] * 5, plane="xz")[1]
    assert grouped.vertices.tolist() == hull.vertices.tolist()


@given(strategies.point_sets())
def test_area_is_right_to_rounding(points):
    hull = rf.convex_hull(points)
    exact = reference.area(hull.corners.tolist()) if len(hull) else 0
    if math.isinf(hull.area):
        assert exact > 1.79e308
    elif len(hull):
        left, bottom, right, top = map(Fraction, hull.bounds)
        slack = exact / 2**48 + (right - left) * (top - bottom) / 2**98 + Fraction(5e-324)
        assert abs(Fraction(hull.area) - exact) <= slack


def clouds(count):
    rng = np.random.default_rng(0)
    angles, line = rng.uniform(0, 2 * np.pi, count), rng.random(count)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    yield rng.random((count, 2))
    yield rng.normal(size=(count, 2)) * 1e-7 + 5e6
    yield circle * np.sqrt(rng.random((count, 1)))
    yield circle
    yield rng.integers(0, 30, (count, 2)).astype(float)
    yield np.column_stack([line, 0.3 * line])
    yield np.vstack([circle[1:], [(1e30, 0)]])  # The outlier gives all others one sort key.


@pytest.mark.parametrize("kind", range(7))
def test_a_large_hull_is_convex_holds_every_point_and_uses_first_indices(kind):
    points = list(clouds(300_000))[kind]
    hull = rf.convex_hull(points, threads=2)
    corners = hull.corners
    turns = rf.orientation(corners, np.roll(corners, -1, 0), np.roll(corners, -2, 0))
    assert (turns == 1).all()
    assert rf.Polygon(corners).is_convex
    assert hull.covers(points[:: 1 if len(hull) < 1000 else 500]).all()
    assert set(hull.indices) <= set(np.unique(points @ (1, 1j), return_index=True)[1])
    assert np.array_equal(hull.indices, rf.convex_hull(*points.T.copy(), threads=1).indices)


def near_edges(rng, count):
    """Points inside a quadrilateral, and from 1e-17 to 1e-4 to either side of its edges."""
    corners, sides = np.array([(0, 0), (1, 0.1), (1, 0.9), (0, 1)]), rng.integers(0, 4, count)
    along = rng.random((count, 1))
    on_edges = corners[sides] * along + corners[sides - 1] * (1 - along)
    nudges = rng.normal(size=(count, 2)) * 10.0 ** rng.integers(-17, -3, (count, 1))
    points = np.where(rng.random((count, 1)) < 0.3, on_edges + nudges, on_edges * 0.5 + 0.25)
    return rng.permutation(np.vstack([corners, points[4:]]))


SPREADS = {
    "near edges": near_edges,
    "thin": lambda rng, count: near_edges(rng, count) @ [(1, 0.7), (0, 1e-6)],
    "digits": lambda rng, count: rng.integers(0, 10, (count, 2)) * 1.0,
    "every size": lambda rng, count: np.ldexp(
        rng.normal(size=(count, 2)), rng.integers(-1074, 1020, (count, 1))
    ),
    "subnormal": lambda rng, count: rng.integers(-9, 9, (count, 2)) * 5e-324,
    "huge": lambda rng, count: rng.uniform(-1, 1, (count, 2)) * 1.7e308,
}


@pytest.mark.parametrize("name", SPREADS)
@pytest.mark.parametrize("count", [31, 33, 200])
def test_each_method_agrees_with_the_reference(name, count):
    points = SPREADS[name](np.random.default_rng(count), count)
    paths.check_hull(points.tolist(), reference.hull(points.tolist()))


@pytest.mark.parametrize("count", [5, 40, 600])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_point_is_found_at_every_place(count, bad):
    for at in range(count):
        points = np.random.default_rng(at).random((count, 2))
        points[at, at % 2] = bad
        with pytest.raises(ValueError, match=f"point {at} is not finite"):
            rf.convex_hull(points)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("at", [0, 123_457, 299_999])
def test_the_filter_lets_no_bad_point_through(bad, at):
    points = np.random.default_rng(1).random((300_000, 2))
    points[at, at % 2] = bad
    with pytest.raises(ValueError, match=f"point {at} is not finite"):
        rf.convex_hull(points)


@pytest.mark.parametrize("fineness", [20, 1e5, 1e15])
def test_groups_of_every_size_match_their_own_hulls(fineness):
    rng = np.random.default_rng(2)
    sizes = [1, 2, 3, 32, 33, 48, 49, 500, 512, 513, 8192, 8193, 140_000, *rng.integers(1, 30, 500)]
    labels = rng.permutation(np.repeat(np.arange(len(sizes)) * 3 - 7, sizes))
    points = np.round(rng.normal(size=(len(labels), 2)) * fineness)
    hulls = rf.convex_hulls(points, groups=labels, threads=2)
    assert hulls.labels.tolist() == list(dict.fromkeys(labels.tolist()))
    for position, label in enumerate(hulls):
        rows = np.flatnonzero(labels == label)
        alone = rf.convex_hull(points[rows])
        assert hulls[label].indices.tolist() == rows[alone.indices].tolist()
        measures = hulls.areas, hulls.perimeters, hulls.counts
        assert [column[position] for column in measures] == [alone.area, alone.perimeter, len(rows)]
        assert tuple(hulls.bounds[position]) == alone.bounds
    assert (hulls.diameters[-1], hulls.widths[-1]) == (alone.diameter, alone.width)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "b"],
        [1, "1", 1],
        [(1, 2), (3, 4), (1, 2)],
        [None, "a", None],
        [float("nan"), 1.5, float("nan")],
        np.array([np.nan, 1.5, np.nan]),
        np.array([2**62, -(2**62), 2**62]),
        np.array([True, False, True]),
        np.array(["b", "a", "b"]),
        np.array(["2020", "2019", "2020"], "datetime64[ns]"),
        pd.Series(["b", "a", "b"], dtype="category"),
        pl.Series(["b", None, "b"]),
        pa.array([2**60 + 1, None, 2**60 + 1]),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_kinds_of_label(labels):
    hulls = pickle.loads(pickle.dumps(rf.convex_hulls([(0, 0), (1, 1), (2, 2)], groups=labels)))
    assert [hulls[label].indices.tolist() for label in hulls.labels] == [[0, 2], [1]]


def test_bad_and_empty_groups():
    assert len(rf.convex_hulls([], groups=[])) == 0
    with pytest.raises(ValueError, match="one label for each of 2 points, not 1"):
        rf.convex_hulls([(0, 0), (1, 1)], groups=[1])
    with pytest.raises(ValueError, match="point 1 is not finite"):
        rf.convex_hulls([(0, 0), (np.nan, 1)], groups=[1, 2])
    with pytest.raises(KeyError):
        rf.convex_hulls([(0, 0)], groups=[1])[2]


def test_bad_orientation():
    with pytest.raises(ValueError, match="c: point 1 is not finite"):
        rf.orientation((0, 0), (1, 0), [(1, 1), (np.nan, 1)])
    with pytest.raises(ValueError, match="do not broadcast"):
        rf.orientation(np.zeros((2, 2)), np.zeros((3, 2)), (0, 0))
