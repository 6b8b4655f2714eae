import pickle

import geopandas
import numpy as np
import pytest
import shapely
from pyproj import Geod

import ringfence as rf
from tests.moved_zones import box, walk


def on_globe(zones, **options):
    return rf.Zones(zones, crs="EPSG:4326", **options)


@pytest.fixture
def countries(examples):
    return rf.read_zones(examples / "countries_110m.geojson")


def test_a_ship_crosses_the_antimeridian_the_short_way(countries):
    path = (179.9, -25), (-179.9, -25), (180, -25), (-180, -25), (181, -25), (179, -25)
    assert walk(rf.Trigger(countries), *path) == [""] * 6


@pytest.mark.parametrize("latitude", [-89, -16.3, 67])
def test_the_antimeridian_is_no_border(countries, latitude):
    path = [(x, latitude) for x in (179.99, -179.99, 180, -180, 180.01, 179.99)]
    zone = countries.lookup(*path[0])
    assert walk(rf.Trigger(countries), *path) == [f"+{zone}"] + [""] * 5


def test_longitudes_a_turn_apart_are_one_place(countries):
    zone = countries.lookup(-100, 40)
    path = (260, 40), (-100, 40), (-999, 40), (0, 99), (261, 40)
    assert walk(rf.Trigger(countries), *path) == [f"+{zone}", "", "", "", ""]


def test_a_crowd_ends_in_the_zones_that_cover_it(countries):
    trigger, rng, inside = rf.Trigger(countries), np.random.default_rng(3), set()
    corners = shapely.get_coordinates([shapely.geometry.shape(zone) for zone in countries])
    for _ in range(4):
        points = np.vstack(
            [rng.uniform((-360, -90), (360, 90), (300, 2)), rng.choice(corners, 200)]
        )
        for event in trigger.update(range(500), points):
            assert (event[:2] in inside) == (event.kind == "leave")
            inside ^= {event[:2]}
        assert inside == set(map(tuple, countries.join(points).T.tolist()))


@pytest.mark.parametrize("east", [True, False])
def test_zones_on_both_sides_are_met_in_order(east):
    zones = on_globe([box(-179, 0, -178, 9), box(179.5, 0, 180.5, 9), box(178, 0, 179, 9)])
    path = [(170, 1), (-170, 8)][:: 1 if east else -1]
    assert walk(rf.Trigger(zones), *path)[1] == (
        "+2 -2 +1 -1 +0 -0" if east else "+0 -0 +1 -1 +2 -2"
    )


@pytest.mark.parametrize("form", [list, lambda zones: on_globe(zones, antimeridian="short")])
@pytest.mark.parametrize("folded", [False, True])
def test_a_zone_is_followed_over_the_antimeridian(form, folded):
    def storm(x):
        west, east = ((x + 180) % 360 - 180, (x + 182) % 360 - 180) if folded else (x, x + 2)
        return form([box(west, 0, east, 2)])

    ids = ["rider", "beside", "buoy", "far"]
    trigger = rf.Trigger(on_globe(storm(171), antimeridian="short"), margin=1000)
    events = []
    for x in range(171, 195, 4):
        events += trigger.update(ids, [(x + 1, 1), (x + 3, 1), (-178, 1), (0, 1)], zones=storm(x))
        trigger = pickle.loads(pickle.dumps(trigger))
    assert events == [("rider", 0, "enter"), ("buoy", 0, "enter"), ("buoy", 0, "leave")]


@pytest.mark.parametrize("metres", [5, 2000, 300_000])
@pytest.mark.parametrize("corner", [(10, 0), (179.99999, 60), (180, -45), (-30, 89.5)])
def test_a_margin_is_in_metres(corner, metres):
    x, y = corner
    trigger = rf.Trigger(
        on_globe([[corner, (x - 0.2, y - 0.01), (x - 0.01, y - 0.2)]]), margin=metres
    )
    near, far = (
        Geod(ellps="WGS84").fwd(x, y, 45, metres * share)[:2] for share in (0.9999, 1.0001)
    )
    walk(trigger, corner, near)
    assert trigger.zones_of("a") == [0]
    assert walk(trigger, far) == ["-0"]


def test_a_radius_is_in_metres_beside_a_long_edge_and_a_polar_cap():
    cap = [(x, 80) for x in range(-175, 180, 10)]
    trigger = rf.Trigger(on_globe([box(0, 0, 100, 60), cap]), margin="1km")
    path = (50, 60.01), (50, 60.008), (50, 60.017), (50, 60.019), (179, 79.9), (-179, 79.992)
    assert walk(trigger, *path, radius=1000) == ["", "+0", "", "-0", "", "+1"]


def test_an_added_zone_is_on_the_globe_too(countries):
    trigger = rf.Trigger(countries)
    zone = trigger.add(box(179, -30, 181, -20))
    assert walk(trigger, (-179.5, -25), (179.5, -25)) == [f"+{zone}", ""]
    with pytest.raises(rf.InputError, match="longitude and latitude"):
        trigger.add(box(0, 0, 5000, 5000))


def test_a_frame_or_a_copy_of_the_zones_is_on_the_globe_too(examples, countries):
    frame = geopandas.read_file(examples / "countries_110m.geojson")
    for zones in frame, frame.geometry, rf.Zones(frame), rf.Zones(countries):
        assert walk(rf.Trigger(zones), (179.9, -25), (-179.9, -25), zones=zones) == ["", ""]


def test_zones_that_move_over_the_antimeridian_give_the_events_of_a_plane():
    rng, total = np.random.default_rng(0), 0
    angles = np.linspace(0, 6.2, 40)
    stars = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(1, 5, (3, 40, 1))
    frames = [
        list(map(rf.Polygon, stars + rng.uniform((174, -6), (186, 6), (3, 1, 2)))) for _ in range(6)
    ]
    flat, round_ = rf.Trigger(frames[0]), rf.Trigger(on_globe(frames[0]))
    for zones in frames:
        points = rng.uniform((171, -9), (189, 9), (60, 2))
        events = flat.update(range(60), points, zones=zones)
        assert round_.update(range(60), points, zones=zones) == events
        total += len(events)
    assert total > 500


def cap(latitude, east=0):
    return [((x + east + 180) % 360 - 180, latitude) for x in range(-175, 180, 10)]


@pytest.mark.parametrize(
    "band",
    [
        lambda south, _: box(-180, south, 180, south + 1),
        lambda south, east: box(40 + east, south, 200 + east, south + 1),
        lambda south, east: shapely.Polygon(cap(south, east), [cap(south + 1, -east)]),
    ],
    ids=["from side to side", "wide", "two rings round the pole"],
)
def test_a_wide_zone_sweeps_what_it_passes_over(band):
    trigger = rf.Trigger(on_globe([band(80, 0)]))
    ids, points = ["west", "on", "east"], [(-175, 75), (180, 75), (100, 75)]
    assert trigger.update(ids, points) == []
    swept = [(id_, 0, kind) for id_ in ids for kind in ("enter", "leave")]
    for south, east in (70, 12), (80, 3):
        assert trigger.update(ids, points, zones=[band(south, east)]) == swept


def test_a_zone_is_followed_as_it_grows_wide_and_shrinks():
    trigger = rf.Trigger(on_globe([box(150, 0, 190, 1)]))
    trigger.update("ship", (-175, 5))
    for west, south in (30, 10), (170, 0), (20, 10):
        events = trigger.update("ship", (-175, 5), zones=[box(west, south, 190, south + 1)])
        assert events == [("ship", 0, "enter"), ("ship", 0, "leave")]


def test_a_polar_cap_is_followed_as_it_turns():
    def ice(east):
        """It reaches 70° at one longitude, and 80° elsewhere."""
        return [*cap(80, east)[:-1], cap(70, east)[-1]]

    trigger, events = rf.Trigger(on_globe([ice(0)])), []
    for east in range(0, 721, 40):
        events += trigger.update(["pole", "ship"], [(17, 85), (-165, 75)], zones=[ice(east)])
    assert events == [("pole", 0, "enter")] + [("ship", 0, "enter"), ("ship", 0, "leave")] * 2


@pytest.mark.parametrize("seed", range(3))
def test_moves_over_the_antimeridian_give_the_events_of_a_plane(seed):
    """On a small grid, many pass through corners, and between parts that touch."""
    rng = np.random.default_rng(seed)
    triangles = shapely.polygons(rng.integers((177, 17), (184, 23), (8, 3, 3, 2)))
    zones = [shapely.MultiPolygon(list(parts)) for parts in triangles]
    flat, round_ = rf.Trigger(zones), rf.Trigger(on_globe(zones))
    for points in rng.integers((176, 16), (185, 24), (20, 100, 2)):
        assert round_.update(range(100), points) == flat.update(range(100), points)


def test_a_move_between_parts_that_touch_beside_the_antimeridian_is_one_stay():
    parts = (
        [(181, 20), (179, 22), (177, 18), (180, 18)],
        [(183, 20), (182, 19), (178, 19), (183, 21)],
    )
    zones = on_globe([shapely.MultiPolygon(map(shapely.Polygon, parts))])
    assert walk(rf.Trigger(zones), (-178, 21), (179, 17)) == ["", "+0 -0"]
    assert len(rf.visits({"time": [10, 20], "lon": [-178, 179], "lat": [21, 17]}, zones)) == 1
