import json
from fractions import Fraction

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from ringfence.globe.ellipsoid import EARTH
from ringfence.globe.enclose.groups import (
    candidate_rows,
    central_rows,
    enclose,
    groups_far_from_null_island,
)
from tests.reference import globe as reference_globe
from tests.reference.globe import GEOD, hull_measures, written_area

SHAPES = ["hull", "box", "rectangle", "circle"]


def outline(points, shape="hull", crs="EPSG:4326"):
    x, y = np.array(points, float).T
    result = enclose(x, y, np.zeros(len(x), int), shape=shape, crs=crs)
    return shapely.from_wkb(result.geometries[0].as_py()), result.areas[0], result.perimeters[0]


def covers(geometry, points):
    return shapely.intersects_xy(geometry, *np.array(points, float).T)


def assert_sound_on_globe(geometry, points):
    assert geometry.is_valid, shapely.is_valid_reason(geometry)
    assert covers(geometry, points).all()
    assert (np.abs(shapely.get_coordinates(geometry)) <= (180, 90)).all()
    assert geometry.equals_exact(shapely.orient_polygons(geometry), 0)


CLOUDS = {
    "field": ((127.1, 37.5), (1e-3, 1e-3)),
    "continent": ((-80, 20), (15, 20)),
    "seam": ((180, -17), (3, 2)),
    "just on the seam": ((180, 50), (1e-6, 1e-6)),
    "round the pole": ((0, 85), (150, 1)),
    "metres from the pole": ((0, 89.9999), (150, 1e-4)),
    "most of the world": ((0, 0), (50, 25)),
    "world": ((0, 0), (200, 40)),
}


def cloud(name, size=300):
    x, y = np.random.default_rng(5).normal(*CLOUDS[name], (size, 2)).T
    return np.column_stack([(x + 180) % 360 - 180, y.clip(-90, 90)])


def random_group(random):
    """Of any size and thinness, often at a pole, the antimeridian or the equator."""
    centre = [
        random.choice([180, -180, 0, 90, random.uniform(-180, 180)]),
        random.choice([90, -90, 0, 89.99, *random.uniform(-90, 90, 3)]),
    ]
    size, thinness = 10 ** random.uniform(-8, 0.7), random.choice([1, 1, 0.1, 1e-3])
    flat = random.normal(size=(random.choice([3, 4, 8, 40, 400]), 2)) * (size, size * thinness)
    up = reference_globe.vectors([centre])[0]
    first = np.cross(up, random.normal(size=3))
    first /= np.linalg.norm(first)
    points = reference_globe.places(up + flat @ [first, np.cross(up, first)])
    if random.random() < 0.3:
        points[0] = centre
    return points


def check_group(points, shape):
    geometry, area, perimeter = outline(points, shape)
    assert_sound_on_globe(geometry, points)
    if area > 0.002 * perimeter:  # Over 4 mm wide, so that the margin of rounding does not show.
        assert written_area(geometry) == pytest.approx(area, rel=1e-4)
        if shape == "hull":
            assert (area, perimeter) == pytest.approx(hull_measures(points), rel=3e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_random_groups_are_covered_and_measured(shape):
    random = np.random.default_rng(SHAPES.index(shape))
    for _ in range(100):
        check_group(random_group(random), shape)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", CLOUDS)
def test_outlines_cover_their_points_and_can_be_read_again(name, shape, tmp_path):
    points = cloud(name)
    check_group(points, shape)
    path = tmp_path / "range.geojson"
    path.write_text(json.dumps(outline(points, shape)[0].__geo_interface__))
    zones = rf.read_zones(path)
    assert (zones.lookup(points) == 0).all()
    assert zones.areas[0] == pytest.approx(outline(points, shape)[1], rel=1e-4, abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", CLOUDS)
def test_streaming_in_any_order_gives_the_outline_of_all_the_points(name, shape):
    points = cloud(name, 3000)
    kept = np.empty((0, 2))
    for batch in np.split(points[::-1], 5):
        kept = np.concatenate([batch, kept])
        groups = np.zeros(len(kept), int)
        kept = kept[candidate_rows(*kept.T, groups, shape=shape, geographic=True)]
    assert len(kept) < (750 if shape == "box" else 60)
    assert outline(kept, shape) == outline(points, shape)


@pytest.mark.parametrize("shape", ["hull", "rectangle", "circle"])
@pytest.mark.parametrize("name", list(CLOUDS)[:-2])
def test_outlines_hold_the_great_circles_between_the_corners(name, shape):
    border = reference_globe.along_edges(reference_globe.hull_vectors(cloud(name)), 500)
    assert covers(outline(cloud(name), shape)[0], border).all()


def test_a_sliver_keeps_its_area():
    points = [(10, 50), (14, 53), (11.9340, 51.5169)]
    geometry, area, _ = outline(points)
    assert (area, written_area(geometry)) == pytest.approx([hull_measures(points)[0]] * 2, rel=1e-4)


def test_a_square_round_the_pole_holds_it():
    geometry, area, _ = outline([(x, 89.34921) for x in (-45, 45, 135, -135)])
    assert area == pytest.approx(1.0568e10, rel=1e-4)
    assert covers(geometry, [(0, 90), (180, 89.6)]).all()


@pytest.mark.parametrize("shape", ["hull", "rectangle", "circle"])
@pytest.mark.parametrize(
    "points",
    [
        [(10, 20), (-170, -20)],
        [(0, 0), (120, 0), (-120, 0)],
        [(10.1, 20), (-169.9, -20), (0, 80)],
        [(0, 1e-14), (120, 1e-14), (-120, 1e-14)],
        cloud("world"),
    ],
)
def test_points_in_no_hemisphere_give_the_whole_world(points, shape):
    geometry, area, perimeter = outline(points, shape)
    assert geometry.equals(shapely.box(-180, -90, 180, 90))
    assert (area, perimeter) == pytest.approx((5.100656e14, 0))


def test_a_box_leaves_out_the_widest_gap():
    geometry = outline([(-170, 0), (-10, 1), (20, 2), (100, 3)], "box")[0]
    assert geometry.equals(shapely.box(-10, 0, 180, 3) | shapely.box(-180, 0, -170, 3))
    geometry = outline([(-170, 0), (-100, 1), (-10, 1), (20, 2), (170, 3)], "box")[0]
    assert geometry.equals(shapely.box(170, 0, 180, 3) | shapely.box(-180, 0, 20, 3))


@pytest.mark.parametrize("shape", SHAPES)
def test_two_points_on_the_antimeridian(shape):
    points = [(180, 51.3), (180, 51.30002)]
    assert_sound_on_globe(outline(points, shape)[0], points)


def test_a_point_in_line_with_two_others_is_covered_though_streaming_drops_it():
    points = np.array([(-10.0, -10), (10, 10), (3, 3), (0, 0)])[[0, 1, 3]]
    assert_sound_on_globe(outline(points)[0], points)
    assert outline(points)[1] == 0


def test_another_body_is_measured_on_its_own_ellipsoid():
    mars = pyproj.CRS("IAU_2015:49901").get_geod()
    found = outline(cloud("continent"), crs=f"+proj=longlat +a={mars.a} +b={mars.b}")[1:]
    assert found == pytest.approx(hull_measures(cloud("continent"), mars), rel=1e-6)
    octant = outline([(0, 0), (90, 0), (0, 90)], crs="IAU_2015:49900")[1]
    assert octant == pytest.approx(np.pi / 2 * 3_396_190**2)


@pytest.mark.parametrize("bearing", [0, 40, 90, 225])
def test_the_distance_to_the_origin_is_to_the_nearest_edge(bearing):
    groups, x, y = np.repeat([0, 1], 2), [], []
    for metres in (999_900, 1_000_100):
        *foot, back = GEOD.fwd(0, 0, bearing, metres)
        for turn in (-90, 90):
            place = GEOD.fwd(*foot, back + turn, 100_000)
            x.append(place[0]), y.append(place[1])
    assert groups_far_from_null_island(np.array(x), np.array(y), groups, EARTH).tolist() == [1]


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([170, 175.1, 179, 180, -180, -179, -170.3, -100.1, 60.7, 0, 90]),
            st.sampled_from([-90, -10, 0, 0.1, 0.3, 10, 90]),
        ),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(SHAPES),
)
def test_awkward_groups_on_the_globe_are_covered(points, shape):
    geometry, area, perimeter = outline(points, shape)
    assert_sound_on_globe(geometry, points)
    assert 0 <= area < 5.11e14
    assert perimeter >= 0


@pytest.mark.parametrize("shape", SHAPES)
def test_longitudes_of_0_to_360_give_the_same_outline(shape):
    assert outline([(179, 0), (181, 0), (182, 1)], shape) == outline(
        [(179, 0), (-179, 0), (-178, 1)], shape
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_a_tiny_group_is_as_small_on_the_seam_as_anywhere(shape):
    points = np.array([(-2e-7, 0), (2e-7, 0), (2e-7, 1e-6), (-2e-7, 1e-6)])
    on_seam = outline(points + np.array([180, 0]), shape)
    assert on_seam[1:] == pytest.approx(outline(points, shape)[1:], rel=1e-3)


def test_a_group_across_the_seam_gets_the_small_box_in_two_pieces():
    geometry, area, _ = outline([(179, 0), (-179, 0), (-179, 2), (179, 2)], "box")
    halves = shapely.MultiPolygon([shapely.box(179, 0, 180, 2), shapely.box(-180, 0, -179, 2)])
    assert geometry.equals(halves)
    assert area == pytest.approx(outline([(0, 0), (2, 0), (2, 2), (0, 2)], "box")[1])


def test_groups_with_no_area_are_points_and_lines():
    assert outline([(3, 4), (3, 4)], "circle") == (shapely.Point(3, 4), 0, 0)
    assert outline([(0, 0), (3, 4)], "rectangle", None) == (
        shapely.LineString([(0, 0), (3, 4)]),
        0,
        10,
    )
    line, area, perimeter = outline([(179.5, 0), (-179.5, 0)])
    assert (line.geom_type, area) == ("MultiLineString", 0)
    assert perimeter == pytest.approx(2 * 111_319.49)


def test_a_circle_on_the_globe_is_round_in_metres():
    bearings = np.arange(0, 360, 5.0)
    x, y, _ = GEOD.fwd(np.full(72, 20.0), np.full(72, 70.0), bearings, np.full(72, 3e5))
    _, area, perimeter = outline(np.column_stack([x, y]), "circle")
    assert area == pytest.approx(np.pi * 9e10, rel=2e-3)
    assert perimeter == pytest.approx(2 * np.pi * 3e5, rel=2e-3)


def test_a_rectangle_on_the_globe_is_square_in_metres():
    x, y, _ = GEOD.fwd([20.0] * 4, [70.0] * 4, [10, 70, 190, 250], [1000] * 4)
    assert outline(np.column_stack([x, y]), "rectangle")[1] == pytest.approx(3**0.5 * 1e6, rel=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_planar_outlines_cover_points_far_from_the_origin(shape):
    points = np.random.default_rng(2).normal((5e5, 4e6), (3, 0.01), (200, 2))
    geometry, area, perimeter = outline(points, shape, None)
    assert covers(geometry, points).all()
    assert geometry.exterior.is_ccw
    assert (area, perimeter) == pytest.approx((geometry.area, geometry.length))


def test_projected_points_are_measured_in_metres_on_the_ground():
    square = np.array([(0, 0), (1000, 0), (1000, 1000), (0, 1000)])
    in_feet = outline(square + np.array([1e6, 2e5]), crs="EPSG:2263")
    assert in_feet[1:] == pytest.approx((304.8**2, 4 * 304.8), rel=1e-4)
    at_60_north = outline(square + np.array([0, 8_399_738]), crs="EPSG:3857")
    assert at_60_north[1:] == pytest.approx((500**2, 2000), rel=5e-3)


def test_groups_come_in_order_of_their_numbers():
    x, y = np.array([[1.0, 5, 0, 2, 9, 1], [1.0, 5, 0, 0, 9, 3]])
    groups = np.array([7, 3, 7, 7, 3, 7])
    rows = candidate_rows(x, y, groups, shape="hull", geographic=False)
    result = enclose(x[rows], y[rows], groups[rows])
    assert (result.groups.tolist(), result.areas.tolist()) == ([3, 7], [0, 3])
    assert len(enclose(x[:0], y[:0], groups[:0]).geometries) == 0


def test_percent_drops_the_farthest_of_each_group():
    x = np.concatenate([np.linspace(0, 1, 19), [9], np.linspace(179.5, 180.5, 19), [150]])
    groups = np.repeat([4, 2], 20)
    x = np.where(x > 180, x - 360, x)
    rows = central_rows(x, np.zeros(40), groups, 95, geographic=True)
    assert sorted(set(range(40)) - set(rows.tolist())) == [19, 39]
    assert len(central_rows(x, np.zeros(40), groups, 100, geographic=True)) == 40
    with pytest.raises(rf.InputError, match="percent="):
        rf.hull({"lon": x, "lat": np.zeros(40)}, percent=0)


@pytest.mark.parametrize("scale", [0.1, 1, 1e-320, 1e307])
def test_percent_on_a_plane_is_exact(scale):
    random = np.random.default_rng(3)
    for _ in range(100):
        points = random.integers(-3, 4, (10, 2)) * float(scale)
        exact = np.vectorize(Fraction)(points)
        squares = ((exact - exact.sum(axis=0) / 10) ** 2).sum(axis=1)
        rows = central_rows(*points.T, np.zeros(10, int), 50, geographic=False)
        third_place = sorted(dict(zip(map(tuple, points), squares, strict=True)).values())[2]
        cutoff = max(sorted(squares)[4], third_place)
        assert sorted(rows) == np.flatnonzero(squares <= cutoff).tolist()


@pytest.mark.parametrize("axes", [("x", "y"), ("lon", "lat")])
@pytest.mark.parametrize("percent", [29, 50, 95, 99.5])
def test_percent_keeps_the_points_within_the_quantile(percent, axes):
    sizes = np.array([10, 11, 20, 21, 30, 101])
    groups = np.arange(len(sizes)).repeat(sizes)
    points = np.random.default_rng(1).normal((10, 50), 2, (len(groups), 2))
    found = rf.hull(
        {"animal": groups, **dict(zip(axes, points.T, strict=True))},
        by="animal",
        percent=percent,
        points_crs="none" if "x" in axes else None,
    )
    places = points if "x" in axes else reference_globe.vectors(points)
    for group, count in enumerate(found["points"].to_pylist()):
        own = places[groups == group]
        distances = np.linalg.norm(own - own.mean(axis=0), axis=1)
        assert count == np.count_nonzero(distances <= np.percentile(distances, percent) + 1e-12)


@pytest.mark.parametrize("geographic", [False, True])
def test_percent_leaves_three_distinct_points_if_there_are_three(geographic):
    den = [(0, 0)] * 20 + [(1, 0)] * 3 + [(0, 2), (-4, -4)]
    pair = [(5, 5)] * 9 + [(6, 5)]
    x, y = np.array(den + pair, float).T
    rows = central_rows(x, y, np.repeat([0, 1], [25, 10]), 50, geographic=geographic)
    assert set(range(35)) - set(rows.tolist()) == {24}


def test_percent_on_the_globe_keeps_ties_in_any_order():
    points = np.array([(9, 1), (11, 1), (11, -1), (9, -1), (10, 0)], float)
    for seed in range(20):
        x, y = np.random.default_rng(seed).permutation(points).T
        assert len(central_rows(x, y, np.zeros(5, int), 40, geographic=True)) == 5


def test_a_latitude_past_the_pole_is_refused():
    with pytest.raises(rf.InputError, match="point 0 is not a longitude and latitude"):
        outline([(37, 127)])
