import pickle

import numpy as np
import pyproj
import pytest
import shapely

import ringfence as rf

GEOD = pyproj.Geod(ellps="WGS84")


def metres_to(outline, x, y):
    """By brute force: the nearest of many places along the outline, then of more round that one."""
    low, high = 0, outline.length
    for _ in range(4):
        along = np.linspace(max(low, 0), high, 1500)
        places = shapely.get_coordinates(shapely.line_interpolate_point(outline, along))
        metres = GEOD.inv(np.full(1500, x), np.full(1500, y), *places.T)[2]
        low, high = along[metres.argmin()] + np.array([-1, 1]) * (along[1] - along[0])
    return metres.min()


@pytest.mark.parametrize(
    ("centre", "spread"),
    [((10, 50), 1e-4), ((10, 50), 3), ((180, -17), 1), ((180, 75), 4), ((0, -85), (150, 1))],
)
def test_the_nearest_zone_and_its_metres_match_brute_force(centre, spread):
    random = np.random.default_rng(3)
    corners = random.uniform(-1, 1, (4, 1, 2)) + random.uniform(-0.2, 0.2, (4, 3, 2))
    triangles = shapely.polygons(centre + corners * spread)
    zones = rf.read_zones(triangles)
    points = centre + random.uniform(-1.2, 1.2, (12, 2)) * spread
    points = points[zones.lookup(points) < 0]
    metres = np.array(
        [[metres_to(each.exterior, *point) for each in triangles] for point in points]
    )
    found, distances = zones.nearest(points, max_distance=1e7)
    assert found.tolist() == metres.argmin(axis=1).tolist()
    assert distances == pytest.approx(metres.min(axis=1), rel=1e-7, abs=1e-5)

    limit = np.median(distances)
    within = zones.nearest(points, max_distance=limit)[0]
    assert within.tolist() == np.where(distances <= limit, found, -1).tolist()


def test_the_way_to_a_zone_may_cross_the_seam_or_the_pole():
    zones = rf.read_zones([shapely.box(170, -1, 179.99, 1), shapely.box(-10, 80, 10, 89.99)])
    found, distances = zones.nearest([-179.99, 180], [0, 89.99], max_distance=3000)
    assert found.tolist() == [0, 1]
    assert distances == pytest.approx([2226.39, GEOD.inv(180, 89.99, 10, 89.99)[2]])


def test_points_inside_far_away_or_unusable():
    zones = pickle.loads(pickle.dumps(rf.read_zones([shapely.box(0, 0, 1, 1)])))
    found, distances = zones.nearest([0.5, 5, np.nan, 0.5], [0.5, 5, 0, 95], max_distance=1000)
    assert found.tolist() == [0, -1, -1, -1]
    np.testing.assert_array_equal(distances, [0, np.nan, np.nan, np.nan])
    assert pickle.loads(pickle.dumps(zones)).nearest(1.0, 1.0, max_distance=0) == (0, 0)
    with pytest.raises(rf.InputError, match="max_distance"):
        zones.nearest(0, 0, max_distance=-1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_tie_goes_to_the_lowest_zone(order):
    zones = rf.read_zones(
        [shapely.box(0, 0, 3.3, 2), shapely.box(0, -7, 3.3, 2, ccw=False)][::order]
    )
    assert not zones.nearest(np.linspace(-1, 4, 50), 2.1, max_distance=1e6)[0].any()


@pytest.mark.parametrize(
    ("crs", "corner", "metres_a_unit"),
    [("EPSG:2263", (1e6, 2e5), 0.3048), ("EPSG:3857", (0, 8_399_738), 0.5), (None, (1e6, 2e5), 1)],
)
def test_distances_and_areas_are_metres_on_the_ground_or_plain_units(crs, corner, metres_a_unit):
    x, y = corner
    holed = shapely.box(x, y, x + 1000, y + 1000) - shapely.box(x + 1, y + 1, x + 501, y + 501)
    zones = rf.read_zones([None, holed], crs=crs)
    assert zones.areas == pytest.approx([0, 750_000 * metres_a_unit**2], rel=5e-3)
    found, distance = zones.nearest(x - 100, y + 300, max_distance=101 * metres_a_unit)
    assert (found, distance) == (1, pytest.approx(100 * metres_a_unit, rel=3e-3))
    assert zones.nearest(x - 100, y + 300, max_distance=99 * metres_a_unit)[0] == -1


def test_a_long_projected_edge_keeps_its_course():
    zones = rf.read_zones([shapely.box(3e5, 5e6, 7e5, 5.1e6)], crs="EPSG:32633")
    distance = zones.nearest(4.37e5, 5e6 - 10, max_distance=20)[1]
    assert distance == pytest.approx(10 / 0.9996, abs=0.02)


def test_areas_on_the_globe():
    polar = rf.read_zones([shapely.Point(0, 0).buffer(1e5, 64)], crs="EPSG:3413")
    assert polar.areas[0] == pytest.approx(np.pi * 1e10 / 0.96986**2, rel=1e-3)
    world = rf.read_zones([shapely.box(-180, -90, 180, 90)])
    assert world.areas[0] == pytest.approx(510_065_621_724_088, rel=1e-9)
    moved = rf.read_zones([shapely.box(0, 60, 20, 70), shapely.box(170, 60, 190, 70)])
    assert moved.areas[0] == pytest.approx(moved.areas[1])


@pytest.mark.parametrize("metres", [1e3, 1e5, 1e6, 9e6, 19e6, 19.96e6])
def test_a_close_call_is_settled_by_the_geodesic(metres):
    """A meridian curves more than the equator, so the chord favours the zone to the north."""
    for lead in 1e-3, -1e-3:
        north, east = GEOD.fwd(0, 0, 0, metres + lead)[:2], GEOD.fwd(0, 0, 89, metres)[:2]
        found, distance = rf.read_zones([[north], [east]]).nearest(0, 0)
        assert (found, distance) == (int(lead > 0), pytest.approx(metres + min(lead, 0), abs=1e-4))


def test_the_nearest_of_scattered_places_is_that_of_pyproj():
    random = np.random.default_rng(5)
    for centre, spread in ((0, 0), (180, 90)), ((30, 40), (0.6, 0.6)), ((0, 0), (0.6, 0.01)):
        places = centre + random.uniform(-1, 1, (40, 2)) * spread
        points = (centre[0] - 180, -centre[1]) + random.uniform(-1, 1, (60, 2)) * spread
        points[:5] = np.column_stack([places[:5, 0] - 179.8, -places[:5, 1]])
        ends = np.broadcast_arrays(*points.T[:, :, None], *places.T)
        metres = GEOD.inv(*(end.copy() for end in ends))[2]
        distances = rf.read_zones(list(places[:, None])).nearest(points)[1]
        assert distances == pytest.approx(metres.min(axis=1), abs=1e-3)


def test_mirror_images_tie():
    zones = rf.read_zones([[(11, 3), (12, 5), (13, 1)], [(9, 3), (8, 5), (7, 1)]])
    for each in zones, rf.read_zones(list(zones)[::-1]):
        assert not each.nearest(10, np.linspace(-40, 40, 400))[0].any()


@pytest.mark.parametrize(
    ("crs", "east", "metres"), [(None, 0, 1), (32631, 5e5, 1 / 0.9996), (4326, 171, 110_600)]
)
def test_edges_within_a_zone_are_no_walls(crs, east, metres):
    """Two rooms overlap. On the globe, their doorway lies on the antimeridian."""
    rooms = [shapely.box(east, -1, east + 9.5, 1), shapely.box(east + 8.5, -1, east + 20, 1)]
    zones = rf.Zones([shapely.MultiPolygon(rooms)], crs=crs)
    assert zones.raycast((east + 2, 0.5), (east + 18, 0.5)) is None
    hit = zones.raycast((east + 2, 0.5), (east + 38, 0.5))
    assert (hit.fraction, hit.normal) == (pytest.approx(0.5), (1, 0))
    assert zones[0].edges[hit.edge][::2].tolist() == [hit.point[0]] * 2
    tagged = rf.tag({"x": [east + 9], "y": [0]}, zones, border_distance=True, points_crs=crs)
    assert tagged["border_distance"][0].as_py() == pytest.approx(metres, rel=1e-3)


@pytest.mark.parametrize("left", [0, -360])
def test_the_mask_of_one_zone_refuses_a_grid_that_has_it_past_180(left):
    east = [(50, 0), (60, 0), (60, 10), (50, 10)]
    across = [(175, 0), (-175, 0), (-175, 10), (175, 10), (174, 5)]
    zones = rf.Zones([east, [(-x, y) for x, y in east], across], geographic=True)
    grid, shown = ((180, 360), (1, 0, left, 0, -1, 90)), int(left < 0)
    assert zones[shown].mask(*grid).sum() == 100
    for zone in zones[1 - shown], zones[2]:
        with pytest.raises(rf.InputError, match=r"use zones\.rasterize"):
            zone.mask(*grid)
