import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import ringfence as rf
from ringfence.core.ragged import to_shapely

BOX = [(177, -18), (-178, -18), (-178, -16), (177, -16)]
WORLD = [(-180, -90), (180, -90), (180, 90), (-180, 90)]


def zone(*rings, **options):
    return rf.read_zones([{"type": "Polygon", "coordinates": rings}], **options)


def covered(zones, *points):
    return (zones.lookup(list(points)) >= 0).tolist()


def parallel(latitude, step=10):
    return [(longitude, latitude) for longitude in range(-175, 180, step)]


def on_cylinder(rings, x, y):
    """Whether a point is covered, by exact crossings of a line to the far pole, with every edge
    going the short way. No longitude is shifted in floats."""
    inside = False
    for ring in rings:
        ring = [(Fraction(a), Fraction(b)) for a, b in ring]
        way = 1 if sum(b for _, b in ring) < 0 else -1
        for (ax, ay), (bx, by) in zip(ring, ring[1:] + ring[:1], strict=True):
            run = bx - ax if abs(bx - ax) <= 180 else (bx - ax + 180) % 360 - 180
            if run < 0:
                ax, ay, by, run = bx, by, ay, -run
            along = (Fraction(x) - ax) % 360
            if run == 0:
                if along == 0 and min(ay, by) <= y <= max(ay, by):
                    return True
            elif along <= run:
                height = ay + (by - ay) * along / run
                if height == y:
                    return True
                inside ^= along < run and (height - Fraction(y)) * way > 0
    return inside


def test_a_bare_box_over_the_seam_is_refused_until_the_way_is_given():
    with pytest.raises(rf.InputError, match=r"zone 1 .* 177 to -178.*antimeridian="):
        rf.read_zones([[(0, 0), (1, 0), (1, 1)], BOX])
    points = (179, -17), (-179, -17), (0, -17)
    assert covered(zone(BOX, antimeridian="short"), *points) == [True, True, False]
    assert covered(zone(BOX, antimeridian="long"), *points) == [False, False, True]


def test_repeated_vertices_are_not_corners():
    with pytest.raises(rf.InputError, match="either way"):
        zone([BOX[0], *BOX, BOX[-1]])


@pytest.mark.parametrize(("east", "is_clear"), [(-168, True), (-167.9, False)])
def test_a_ring_of_five_corners_crosses_by_up_to_15_degrees(east, is_clear):
    ring = [(177, 0), (east, 0), (east, 4), (177, 4), (175, 2)]
    if is_clear:
        assert covered(zone(ring), (180, 2), (-180, 2), (0, 2)) == [True, True, False]
    else:
        with pytest.raises(rf.InputError, match="either way"):
            zone(ring)


@pytest.mark.parametrize("way", [None, "short", "long"])
@pytest.mark.parametrize("sides", [(-180, 180), (0, 360), (-180.00000000000006, 180.00001)])
def test_the_frame_of_the_map_stays_as_drawn(way, sides):
    west, east = sides
    band = zone([(west, 40), (east, 40), (east, 50), (west, 50)], antimeridian=way)
    assert all(covered(band, (0, 45), (180, 45), (-180, 45), (-179.999995, 45), (270, 45)))
    assert not any(covered(band, (0, 55), (180, 30)))
    assert band.areas[0] == pytest.approx(3.15e13, rel=1e-2)


def test_a_repeat_at_the_seam_does_not_make_a_frame():
    ring = [(175, 0), (180, 0), (180, 0), (-180, 0), (-180, 0), (-175, 0), (-175, 5), (175, 5)]
    assert covered(zone(ring), (179, 2), (-179, 2), (0, 2)) == [True, True, False]


@pytest.mark.parametrize("side", [1, -1])
def test_both_names_of_the_seam_are_one_place(side):
    zones = zone([(170 * side, 0), (180 * side, 0), (180 * side, 9), (170 * side, 9)])
    beyond = -side * np.nextafter(180, 0)
    assert covered(zones, (180, 5), (-180, 5), (beyond, 5), (-180, 10)) == [
        True,
        True,
        False,
        False,
    ]
    assert zones[0].bounds == zones.bounds == (min(170, 180 * side), 0, max(-170, 180 * side), 9)


def test_the_seam_is_no_boundary_inside_a_hole():
    shell = [(170, 0), (175, 0), (-175, 0), (-170, 0), (-170, 9), (-175, 9), (175, 9), (170, 9)]
    hole = [(-178, 3), (-178, 6), (178, 6), (177, 4), (178, 3)]
    points = (180, 1), (180, 4), (-180, 4), (180, 3)
    assert covered(zone(shell, hole), *points) == [True, False, False, True]
    assert covered(zone(WORLD, hole), (179, 4), (-179, 4), (0, 0)) == [False, False, True]


@pytest.mark.parametrize("pole", [1, -1])
@pytest.mark.parametrize("winding", [1, -1])
def test_a_ring_round_the_globe_holds_the_nearer_pole(pole, winding):
    cap = zone(parallel(60 * pole)[::winding])
    assert all(covered(cap, (0, 70 * pole), (180, 70 * pole), (-175, 61 * pole), (33, 90 * pole)))
    assert not any(covered(cap, (0, 50 * pole), (180, 0), (0, -90 * pole), (0, 91 * pole)))


def test_a_band_between_two_such_rings_leaves_the_pole_out():
    band = zone(parallel(-80), parallel(-70))
    assert covered(band, (0, -75), (180, -75), (0, -85), (0, -90)) == [True, True, False, False]


def test_longitudes_of_0_to_360_work_in_zones_and_in_every_query():
    zones = rf.read_zones([shapely.box(170, 0, 200.1, 9), shapely.box(-60, 0, -50, 9)])
    x = np.array([175, -170, 190, 305, -55, 200.1, np.nextafter(200.1, 999), -185, 665, np.nan])
    expected = [0, 0, 0, 1, 1, 0, -1, 0, -1, -1]
    assert zones.lookup(x, 5).tolist() == expected
    assert [zones.lookup(each, 5.0) for each in x.tolist()] == expected
    assert zones.match(x, 5)[0].tolist() == expected
    assert zones.join(x, 5)[1].tolist() == [each for each in expected if each >= 0]
    assert zones.count(x, 5).tolist() == [5, 2]
    assert pickle.loads(pickle.dumps(zones)).lookup(x, 5).tolist() == expected


def test_a_ring_in_0_to_360_can_cross_greenwich():
    zones = zone([(355, 0), (5, 0), (7, 2), (5, 4), (355, 4)])
    assert covered(zones, (0, 2), (-4, 2), (356, 2), (180, 2)) == [True, True, True, False]


near_seam = st.tuples(
    st.sampled_from([170, 175.1, 178, 179.9, 180, -180, -179.7, -178, -172.3, 181, 184.7]),
    st.sampled_from([1, 2, 2.1, 3, 5]),
)


@given(st.lists(st.lists(near_seam, min_size=3, max_size=7), min_size=1, max_size=3), st.data())
def test_any_rings_near_the_seam_agree_with_exact_arithmetic(rings, data):
    hops = [
        abs(a[0] - b[0]) for ring in rings for a, b in zip(ring, ring[1:] + ring[:1], strict=True)
    ]
    if 360 in hops:  # It may be a frame.
        return
    points = data.draw(st.lists(near_seam, min_size=10, max_size=20))
    expected = [on_cylinder(rings, *point) for point in points]
    assert covered(zone(*rings, antimeridian="short"), *points) == expected


def published_shapes(shared, prefix):
    cases = json.loads((shared / "cases/public/shapes_antimeridian.json").read_text())["cases"]
    return {
        case["name"].removeprefix(prefix): case["geometry"]
        for case in cases
        if case["name"].startswith(prefix)
    }


def test_published_shapes_cover_what_their_split_forms_cover(shared):
    split = published_shapes(shared, "output/flat/")
    unsplit = published_shapes(shared, "input/")
    # The source takes the other side of the first, and the next two are swaths that overlap
    # themselves, where we go by parity.
    names = split.keys() & unsplit.keys() - {"both-poles", "force-north-pole", "overlap"}
    names.remove("issues-171")  # Its split form has lost a hole.
    assert len(names) > 20
    random = np.random.default_rng(1)
    for name in sorted(names):
        expected = shapely.geometry.shape(split[name])
        near = shapely.get_coordinates(expected).repeat(5, axis=0)
        points = np.concatenate(
            [near + random.normal(0, 0.3, near.shape), random.uniform(-1, 1, (500, 2)) * (180, 90)]
        )
        points = points[(np.abs(points) < (180, 90)).all(axis=1)]
        truth = rf.Polygon.from_geometry(expected).covers(points)
        for zones in (
            rf.read_zones([unsplit[name]], antimeridian="short"),
            rf.read_zones([split[name]]),
        ):
            assert ((zones.lookup(points) == 0) == truth).all(), name
            assert (zones[0].covers(points) == truth).all(), name
            assert to_shapely(zones._map.drawn)[0].area == pytest.approx(expected.area, rel=1e-4), (
                name
            )


def test_an_unsplit_world_puts_each_point_in_one_country(shared):
    zones = rf.read_zones(shared / "data/countries_50m_unsplit.topo.json", layer="countries")
    places = [(175, 66), (-175, 67), (180, 67), (-100, 66), (-50, -16.52), (0, -80), (180, -88)]
    points, found = zones.join(places)
    assert points.tolist() == list(range(len(places)))
    names = ["Russia"] * 3 + ["Canada", "Brazil", "Antarctica", "Antarctica"]
    assert zones.attributes["name"].take(found).to_pylist() == names
    assert zones.bounds[::2] == (-180, 180)
