import tracemalloc
from fractions import Fraction

import numpy as np
import pygame
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from tests import paths, reference, strategies
from tests.moved_zones import box, walk
from tests.reference import trigger as reference_trigger


@settings(max_examples=50)
@given(strategies.zones_and_points(most_zones=3), st.randoms(use_true_random=False))
def test_events_match_the_reference(case, random):
    zones, points = case
    paths.check_trigger(zones, [random.choice(points) for _ in range(4)])


@settings(max_examples=150)
@given(st.data())
def test_with_a_margin_the_state_after_each_move_is_exact(data):
    point = data.draw(strategies.point_kinds())
    parts = data.draw(strategies.multipolygons(point).filter(bool))
    margin = abs(data.draw(point)[0])
    trigger, state = rf.Trigger([paths.polygon_of(parts)], margin=margin), []
    for position in data.draw(st.lists(point, min_size=1, max_size=5)):
        for event in trigger.update("a", position):
            assert event.kind == ("leave" if state else "enter")
            state = [] if state else [0]
        assert trigger.zones_of("a") == state
        if reference.locate(parts, position) >= 0:
            assert state
        elif reference_trigger.squared_distance(parts, position) > Fraction(margin) ** 2:
            assert not state


def test_a_fast_mover_gets_every_zone_in_the_order_met():
    trigger = rf.Trigger([box(6, 0, 7, 9), box(2, 0, 3, 9), box(3, 0, 4, 9)])
    assert walk(trigger, (0, 1), (10, 1), (0, 2)) == ["", "+1 +2 -1 -2 +0 -0", "+0 -0 +2 +1 -2 -1"]


def test_the_boundary_counts_as_in():
    path = (-1, 0), (0, 0), (4, 0), (4, 0), (5, 0), (3, -1), (5, 1)
    assert walk(rf.Trigger([box(0, 0, 4, 4)]), *path) == ["", "+0", "", "", "-0", "", "+0 -0"]


def test_a_margin_delays_leaving_but_not_entering():
    path = (4.5, 2), (3.9, 2), (4.1, 2), (3.9, 2), (5, 2), (np.nextafter(5, 6), 2), (4.1, 2)
    assert walk(rf.Trigger([box(0, 0, 4, 4)], margin=1), *path) == ["", "+0", "", "", "", "-0", ""]


def test_a_margin_is_round_at_a_corner():
    assert walk(rf.Trigger([box(0, 0, 4, 4)], margin=5), (4, 4), (7, 8), (8, 8)) == ["+0", "", "-0"]


@pytest.mark.parametrize(("margin", "events"), [(0.9, "-0 +0"), (1.1, "")])
def test_a_margin_bridges_only_a_narrow_gap(margin, events):
    cup = rf.Polygon([(0, 0), (6, 0), (6, 9), (4, 9), (4, 1), (2, 1), (2, 9), (0, 9)])
    assert walk(rf.Trigger([cup], margin=margin), (1, 6), (5, 6)) == ["+0", events]


def test_a_margin_orders_a_leave_after_the_next_enter():
    trigger = rf.Trigger([box(0, 0, 4, 4), box(4.5, 0, 6, 4), box(8, 0, 9, 4)], margin=1)
    assert walk(trigger, (1, 2), (20, 2)) == ["+0", "+1 -0 -1 +2 -2"]


def test_an_id_left_out_or_at_nan_keeps_its_state():
    trigger = rf.Trigger([box(0, 0, 4, 4)])
    assert trigger.update([1, 2], [(1, 1), (2, 2)]) == [(1, 0, "enter"), (2, 0, "enter")]
    assert trigger.update([2, 3], [(np.nan, 0), (None, 1)]) == []
    assert trigger.update([3, 1], [(1, 1), (9, 1)]) == [(3, 0, "enter"), (1, 0, "leave")]
    assert trigger.zones_of(2) == [0]


def test_a_removed_id_is_new_when_it_comes_back():
    trigger = rf.Trigger([box(0, 0, 4, 4), box(5, 0, 6, 4)])
    trigger.update(["ab", ("c", 1)], [(1, 1), (1, 1)])
    assert trigger.remove("ab") == [("ab", 0, "leave")]
    assert trigger.remove(("c", 1)) == [(("c", 1), 0, "leave")]
    assert trigger.remove(["never seen"]) == []
    assert trigger.update(["ab", ("c", 1)], [(9, 1), (1, 1)]) == [(("c", 1), 0, "enter")]


def test_a_zone_that_moves_takes_and_drops_things():
    zone = box(0, 0, 4, 4)
    trigger = rf.Trigger([zone])
    assert walk(trigger, (11, 1)) == [""]
    assert walk(trigger, (11, 1), (11, 1), zones=[zone.transformed(translate=(10, 0))]) == [
        "+0",
        "",
    ]
    assert walk(trigger, (21, 1), zones=rf.Zones([zone.transformed(translate=(20, 0))])) == [""]
    assert walk(trigger, (21, 2)) == [""]
    assert walk(trigger, (21, 2), zones=[None]) == ["-0"]


@pytest.mark.parametrize("margin", [0, 0.7])
def test_refitting_moved_zones_gives_the_events_of_reading_them_all(margin):
    rng = np.random.default_rng(4)
    rings = [rng.integers(0, 9, (n, 2)) + rng.integers(0, 30, 2) for n in rng.integers(3, 40, 30)]
    still = [rf.Polygon(ring, holes=[ring[:3] + 1] * (len(ring) % 2)) for ring in rings]
    zones, points = list(still), rng.integers(0, 40, (60, 2))
    quick, plain = rf.Trigger(zones, margin=margin), rf.Trigger(zones, margin=margin)
    total = 0
    for frame in range(300):
        for zone in rng.integers(30, size=frame % 4):
            zones[zone] = still[zone].transformed(translate=rng.integers(-9, 9, 2))
        if frame % 50 == 49:
            zones[0] = rf.Polygon(rng.integers(0, 40, (5, 2)))
        points = points + rng.integers(-1, 2, points.shape)
        ids = np.flatnonzero(rng.random(60) < 0.7)
        events = quick.update(ids, points[ids], zones=rf.Zones(zones) if frame % 2 else zones)
        assert events == plain.update(ids, points[ids], zones=(zone for zone in zones))
        total += len(events)
    assert total > 1000


def test_vectors_on_the_ground_plane():
    trigger = rf.Trigger([box(0, 0, 4, 4, plane="xz")])
    assert walk(trigger, pygame.Vector3(1, 99, 1), pygame.Vector2(1, 3), (1, 1, 9)) == [
        "+0",
        "",
        "-0",
    ]


def test_buffers_grow_for_a_comb_deep_overlaps_and_a_crowd():
    teeth = 3000
    comb = [(x + dx, y) for x in range(teeth) for dx, y in [(0, 0), (0.25, 2), (0.5, 0)]]
    events = walk(rf.Trigger([[*comb, (teeth, -1), (0, -1)]]), (-1, 1), (teeth, 1.5))
    assert events == ["", " ".join(["+0 -0"] * teeth)]

    trigger = rf.Trigger([box(-n, -n, n, n) for n in range(1, 21)])
    ids = np.arange(5000)
    assert len(trigger.update(ids, np.zeros((5000, 2)))) == 5000 * 20
    assert trigger.update(ids, np.full(5000, 2.5), 0) == [
        (i, z, "leave") for i in ids for z in (0, 1)
    ]


def test_a_crowd_on_a_real_map_ends_in_the_zones_that_cover_it(examples):
    import json

    zones = rf.Zones(json.loads((examples / "countries_110m.geojson").read_text()))
    trigger, rng, inside = rf.Trigger(zones), np.random.default_rng(3), set()
    for _ in range(5):
        points = rng.uniform((-180, -90), (180, 90), (500, 2))
        for event in trigger.update(range(500), points):
            assert (event[:2] in inside) == (event.kind == "leave")
            inside ^= {event[:2]}
        assert inside == set(map(tuple, zones.join(points).T.tolist()))


@pytest.mark.parametrize(
    ("ids", "points", "zones", "message"),
    [
        ([1, 2], [(9, 9)], None, "2 ids for 1 points"),
        ([1, 1], [(9, 9), (9, 9)], [None], "id 1 is given more than once"),
        ([[1]], [(9, 9)], None, "hashable"),
        ([1], [(9, 9)], [], "zones= has 0 zones, but the trigger has 1"),
        ([1], [(9, 9, 9)], None, "plane="),
    ],
)
def test_a_bad_update_changes_nothing(ids, points, zones, message):
    trigger = rf.Trigger([box(0, 0, 4, 4)])
    trigger.update([1], [(1, 1)])
    with pytest.raises(ValueError, match=message):
        trigger.update(ids, points, zones=zones)
    assert trigger.update([1], [(2, 2)]) == []


def test_refusals():
    with pytest.raises(ValueError, match="margin must be a finite number of 0 or more"):
        rf.Trigger([], margin=-1)


def test_memory_is_in_proportion_to_the_memberships():
    zones = [box(-n, -n, n, n) for n in range(1, 2001)]
    trigger, points = rf.Trigger(zones), np.full((100_000, 2), 5000.0)
    points[77_777] = 0
    tracemalloc.start()
    events = trigger.update(range(100_000), points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert events == [(77_777, zone, "enter") for zone in range(2000)]
    assert peak < 60e6


@pytest.mark.parametrize(
    ("plane", "points"),
    [
        (None, [(1.0, 2.0), (9.0, 2.0)]),
        (None, [(1.0, 2.0), (9, 2.0)]),
        (None, [(1.0, np.float64(2)), [9.0, 2.0]]),
        (None, [(1.0, 2.0), (None, 2.0)]),
        ("xy", [(1.0, 2.0, 9.0), (1.0, 9.0, 2.0)]),
        ("xz", [(1.0, 9.0, 2.0), (1.0, 2.0, 9.0)]),
        ("xz", [(1.0, 2.0), (1.0, 9.0)]),
        (None, np.array([(1, 2), (9, 2)], ">f8")),
    ],
)
def test_positions_are_read_alike_on_the_quick_way_and_off_it(plane, points):
    trigger = rf.Trigger([box(0, 1.5, 1.5, 4)], plane=plane)
    assert trigger.update(["in", "out"], points) == [("in", 0, "enter")]
    with pytest.raises(ValueError, match="same number of coordinates"):
        trigger.update(["in", "out"], [(1.0, 2.0), (1.0, 2.0, 3.0)])


@pytest.mark.parametrize(("margin", "radius"), [(1.5, 0), (0, 1.5), (0.5, 1)])
def test_buried_edges_change_no_event(margin, radius):
    rooms = [shapely.box(0, 0, 10, 10), shapely.box(8, 2, 20, 8), shapely.box(20, 0, 24, 12)]
    parts = rf.Trigger([shapely.MultiPolygon(rooms)], margin=margin)
    union, total = rf.Trigger([shapely.union_all(rooms)], margin=margin), 0
    for points in np.random.default_rng(0).uniform((-4, -4), (28, 16), (20, 50, 2)):
        events = union.update(range(50), points, radius=radius)
        assert parts.update(range(50), points, radius=radius) == events
        total += len(events)
    assert total > 500
