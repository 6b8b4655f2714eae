import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from ringfence.earth.enclose.groups import candidate_rows, central_rows, enclose
from ringfence.earth.geo_zones import as_zones

GEOD = pyproj.Geod(ellps="WGS84")
SHAPES = ["hull", "box", "rectangle", "circle"]


def outline(points, shape="hull", crs="EPSG:4326"):
    x, y = np.array(points, float).T
    result = enclose(x, y, np.zeros(len(x), int), shape=shape, crs=crs)
    return result.geometries[0], result.areas[0], result.perimeters[0]


def covers(geometry, points):
    """Exactly, and also for the lines and points that stand for groups with no area."""
    parts = [shapely.get_coordinates(part) for part in shapely.get_parts(geometry)]
    if shapely.get_num_interior_rings(shapely.get_parts(geometry)).any():
        return rf.Polygon.from_geometry(geometry).covers(points)
    return rf.Zones([rf.Polygon(part) for part in parts]).lookup(points) >= 0


def assert_sound_on_globe(geometry, points):
    points = np.array(points, float)
    mirrored = np.where(np.abs(points) == (180, np.inf), -points, points)
    assert (covers(geometry, points) | covers(geometry, mirrored)).all()
    assert (np.abs(shapely.get_coordinates(geometry)) <= (180, 90)).all()
    assert geometry.is_valid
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


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", CLOUDS)
def test_outlines_cover_their_points_and_measure_as_written(name, shape):
    points = cloud(name)
    geometry, area, _ = outline(points, shape)
    assert_sound_on_globe(geometry, points)
    assert (as_zones([geometry]).lookup(points) == 0).all()
    # pyproj measures nothing larger than a hemisphere, so it is given quarters.
    quarters = [shapely.box(west, -90, west + 90, 90) for west in range(-180, 180, 90)]
    pieces = shapely.orient_polygons(shapely.intersection(geometry, quarters))
    dense = shapely.segmentize(pieces, min(CLOUDS[name][1][0] / 100, 0.05))
    expected = sum(GEOD.geometry_area_perimeter(piece)[0] for piece in dense if piece.area)
    assert area == pytest.approx(expected, rel=1e-5, abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["continent", "seam"])
def test_the_perimeter_follows_the_written_edges_and_leaves_out_the_cut(name, shape):
    geometry, _, perimeter = outline(cloud(name), shape)
    whole = shapely.union_all(
        shapely.get_parts(
            shapely.transform(geometry, lambda p: np.where(p < (0, -99), p + np.array([360, 0]), p))
        ),
        grid_size=1e-9,
    )
    assert perimeter == pytest.approx(GEOD.geometry_length(whole.segmentize(0.01)), rel=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["continent", "seam", "round the pole"])
def test_streaming_gives_the_outline_of_all_the_points(name, shape):
    points = cloud(name, 2000)
    kept = np.empty((0, 2))
    for batch in np.split(points, 10):
        kept = np.concatenate([kept, batch])
        kept = kept[candidate_rows(*kept.T, np.zeros(len(kept), int), geographic=True)]
    assert len(kept) < 60
    assert outline(kept, shape) == outline(points, shape)


@pytest.mark.parametrize("shape", ["rectangle", "circle"])
@pytest.mark.parametrize("name", CLOUDS)
def test_fitted_shapes_hold_the_edges_of_the_hull_as_well_as_its_corners(name, shape):
    hull = outline(cloud(name))[0]
    border = shapely.get_coordinates(hull.segmentize(hull.length / 5000))
    assert covers(outline(cloud(name), shape)[0], border).all()


@settings(max_examples=80)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([170, 175.1, 179, 180, -180, -179, -170.3, -100.1, 60.7, 0]),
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


def test_a_group_across_the_seam_gets_the_small_hull_in_two_pieces():
    geometry, area, _ = outline([(179, 0), (-179, 0), (-179, 2), (179, 2)])
    halves = shapely.MultiPolygon([shapely.box(179, 0, 180, 2), shapely.box(-180, 0, -179, 2)])
    assert geometry.equals(halves)
    assert area == pytest.approx(outline([(0, 0), (2, 0), (2, 2), (0, 2)])[1])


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


def test_groups_come_in_order_of_first_appearance():
    x, y = np.array([[1.0, 5, 0, 2, 9, 1], [1.0, 5, 0, 0, 9, 3]])
    groups = np.array([7, 3, 7, 7, 3, 7])
    rows = candidate_rows(x, y, groups, geographic=False)
    result = enclose(x[rows], y[rows], groups[rows])
    assert (result.groups.tolist(), result.areas.tolist()) == ([7, 3], [3, 0])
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


def test_a_latitude_past_the_pole_is_refused():
    with pytest.raises(rf.InputError, match=r"\(37, 127\) is not a longitude and latitude"):
        outline([(37, 127)])
