import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ringfence as rf
from ringfence.trace import ccw_test, ray_cast
from tests import reference

INSIDE, BOUNDARY, OUTSIDE = rf.Location.INSIDE, rf.Location.BOUNDARY, rf.Location.OUTSIDE
DIAMOND = [(0, -2), (2, 0), (0, 2), (-2, 0)]
STAIRS = [(0, 0), (6, 0), (6, 2), (4, 2), (4, 4), (0, 4)]

grid_points = st.tuples(st.integers(-4, 4), st.integers(-4, 4))
rings = st.lists(grid_points, min_size=1, max_size=7)
placements = st.sampled_from([(0, 1), (0.1, 0.3), (2.0**52, 1), (0, 5e-324), (0, 2.0**1020)])


def placed(points, placement):
    return np.array(points, float) * placement[1] + placement[0]


def lifted(pairs):
    return np.insert(np.array(pairs, float), 1, 99, axis=-1)


@pytest.mark.parametrize(
    ("ring", "point", "location", "edges"),
    [
        pytest.param(DIAMOND, (0, 0), INSIDE, [1], id="through one vertex"),
        pytest.param(DIAMOND, (-5, 0), OUTSIDE, [2, 1], id="through two vertices"),
        pytest.param(DIAMOND, (-5, 2), OUTSIDE, [], id="over a peak"),
        pytest.param(DIAMOND, (-5, -2), OUTSIDE, [0, 3], id="under a valley"),
        pytest.param(STAIRS, (1, 2), INSIDE, [3], id="along a level edge"),
        pytest.param(STAIRS, (-1, 4), OUTSIDE, [], id="along the top"),
        pytest.param(STAIRS, (4, 1), INSIDE, [1], id="below an upright edge"),
        pytest.param(STAIRS, (5, 2), BOUNDARY, [], id="on a level edge"),
        pytest.param(STAIRS, (0, 3), BOUNDARY, [3], id="on an upright edge"),
        pytest.param([(0, 0), (7, 2), (0, 2)], (3, 1), INSIDE, [0], id="integers"),
        pytest.param([(0, 0), (4, 0), (4, 0), (0, 4)], (1, 1), INSIDE, [2], id="a repeat"),
        pytest.param([(0, 0), (2, 2), (4, 4)], (0, 1), OUTSIDE, [0, 2], id="collinear"),
        pytest.param([(0, 0), (4, 4)], (1, 1), BOUNDARY, [], id="two vertices"),
        pytest.param([(1, 1)], (1, 1), BOUNDARY, [], id="one vertex"),
    ],
)
@pytest.mark.parametrize("offset", [0, 5_000_000_000])
def test_rays_that_trip_textbook_code(ring, point, location, edges, offset):
    cast = ray_cast(rf.Polygon(np.array(ring) + offset), np.array(point) + offset)
    assert cast.location is location
    assert [crossing.edge for crossing in cast.crossings] == edges


def test_the_ray_has_no_end_and_integers_are_not_truncated():
    cast = ray_cast([(0, 0), (7 * 10**9 + 1, 2), (0, 2)], (-1, 1))
    assert [(hit.x, hit.y) for hit in cast.crossings] == [(0, 1), (3_500_000_000.5, 1)]


@given(st.lists(st.lists(rings, min_size=1, max_size=2), max_size=3), grid_points, placements)
def test_ray_cast_agrees_with_locate_on_holes_and_parts(parts, point, placement):
    parts = [[placed([*ring, ring[0]], placement).tolist() for ring in part] for part in parts]
    polygon = rf.Polygon.from_geometry({"type": "MultiPolygon", "coordinates": parts})
    point = placed(point, placement)
    cast = ray_cast(polygon, point)
    assert cast.location == polygon.locate(point) == reference.locate(parts, point)

    edges = polygon.edges.reshape(-1, 2, 2)
    on_edges = [number for number, edge in enumerate(edges) if reference.on_segment(*edge, point)]
    assert list(cast.touched) == on_edges
    for hit in cast.crossings:
        (ax, ay), (bx, by) = map(reference.exact, edges[hit.edge])
        assert hit.x == float(bx - (bx - ax) * (by - Fraction(hit.y)) / (by - ay)) >= point[0]


def test_overlapping_parts_are_counted_apart():
    squares = "MULTIPOLYGON (((0 0, 6 0, 6 6, 0 6, 0 0)), ((4 2, 9 2, 9 9, 4 9, 4 2)))"
    cast = ray_cast(squares, 5, 4)
    assert (cast.location, [hit.part for hit in cast.crossings]) == (INSIDE, [0, 1])
    assert pickle.loads(pickle.dumps(cast)) == cast


@given(rings, grid_points, placements, st.booleans(), st.sampled_from([None, "xz"]))
def test_ccw_test_agrees_with_locate_and_orientation(points, point, placement, reverse, plane):
    corners = rf.convex_hull(placed(points, placement)).corners
    assume(len(corners) >= 3)
    ring, point = corners[::-1] if reverse else corners, placed(point, placement)
    if plane:
        ring, point = lifted(ring), lifted(point)
    polygon = rf.Polygon(ring, plane=plane)
    test = ccw_test(polygon, point)
    assert test.location == polygon.locate(point) == ray_cast(polygon, point).location
    assert (
        list(test.signs) == rf.orientation(ring, np.roll(ring, -1, 0), point, plane=plane).tolist()
    )


@pytest.mark.parametrize(
    ("point", "location"),
    [((1, 1), INSIDE), ((2, 0), BOUNDARY), ((4, 4), BOUNDARY), ((9, 0), OUTSIDE)],
)
def test_ccw_test_with_repeated_and_collinear_vertices(point, location):
    assert ccw_test([(0, 0), (2, 0), (4, 0), (4, 0), (4, 4), (0, 4)], point).location is location


@pytest.mark.parametrize(
    "polygon",
    [
        STAIRS,
        [(0, 10), (6, -8), (-9, 3), (9, 3), (-6, -8)],
        [(0, 0), (1, 1), (2, 2)],
        "POLYGON ((0 0, 9 0, 0 9, 0 0), (1 1, 2 1, 1 2, 1 1))",
    ],
    ids=["dent", "star", "flat", "hole"],
)
def test_ccw_test_refuses_what_is_not_convex(polygon):
    with pytest.raises(ValueError, match="convex"):
        ccw_test(polygon, (1, 1))


def test_unchecked_it_shows_its_own_mistake():
    assert ray_cast(STAIRS, (1, 3)).location is INSIDE
    test = ccw_test(STAIRS, (1, 3), check=False)
    assert (test.location, test.signs) == (OUTSIDE, (1, 1, -1, 1, 1, 1))


@pytest.mark.parametrize(("point", "location"), [((1, 1), BOUNDARY), ((5, 5), OUTSIDE)])
def test_unchecked_a_flat_ring_has_no_inside(point, location):
    assert ccw_test([(0, 0), (2, 2), (3, 3)], point, check=False).location is location


@pytest.mark.parametrize("trace", [ray_cast, ccw_test])
def test_points_are_read_as_everywhere_else(trace):
    assert trace(DIAMOND, 0, 1).location is INSIDE
    assert trace(rf.convex_hull(lifted(DIAMOND), plane="xz"), (0, 9, 1)).location is INSIDE
    assert trace(DIAMOND, (-math.inf, 0)).location is OUTSIDE
    assert trace(DIAMOND, (0, math.nan)).location is OUTSIDE
    with pytest.raises(ValueError, match="plane="):
        trace(DIAMOND, (0, 9, 1))
    with pytest.raises(ValueError, match="one point, not 2"):
        trace(DIAMOND, [(0, 0), (1, 1)])


def test_hard_locations(shared):
    for case in json.loads((shared / "cases/hard/locate.json").read_text())["cases"]:
        polygon = rf.Polygon.from_geometry(case["geometry"])
        for trace in [ray_cast, ccw_test] if polygon.is_convex else [ray_cast]:
            found = [trace(polygon, point).location.name.lower() for point in case["points"]]
            assert found == case["expected"]
