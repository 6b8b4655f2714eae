import random

import numpy as np
import pytest
import shapely

import ringfence as rf
from tests import moved_zones
from tests.moved_zones import box, walk, written

WALL = box(0, 0, 1, 9)
FORMS = {
    "polygons": list,
    "Zones": rf.Zones,
    "rings": lambda zones: [zone.parts[0][0].tolist() for zone in zones],
    "shapely": lambda zones: np.array([shapely.geometry.shape(zone) for zone in zones]),
    "generator": iter,
}


def slid(zone, x, y=0):
    return zone.transformed(translate=(x, y))


@pytest.mark.parametrize("seed", range(60))
def test_events_match_the_reference_on_a_grid_full_of_coincidences(seed):
    rng = random.Random(seed)

    def make():
        return float(rng.randint(-2, 2)), float(rng.randint(-2, 2))

    frames = [[[[[make() for _ in range(rng.randint(1, 5))]]] for _ in range(2)]]
    for _ in range(4):
        frames.append([moved_zones.moved(rng, make, parts) for parts in frames[-1]])
    moved_zones.check_trigger(frames, rng.choices([make(), make(), make()], k=5))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("margin", [0, 0.5])
def test_side_by_side_never_meet_and_a_blade_sweeps_one_who_stands(form, margin):
    trigger, ids = rf.Trigger(form([WALL]), margin=margin), ["beside", "still", "rider"]
    assert trigger.update(ids, [(4, 3), (4, 3), (1, 3)]) == [("rider", 0, "enter")]
    events = trigger.update(ids, [(10, 3), (4, 3), (7, 3)], zones=form([slid(WALL, 6)]))
    assert events == [("still", 0, "enter"), ("still", 0, "leave")]


def test_turning_and_growing_zones_are_followed():
    arm = box(0, -0.1, 10, 0.1)
    trigger = rf.Trigger([arm, box(-1, -1, 1, 1)])
    walk(trigger, (3, 3))
    zones = [arm.transformed(rotate=90), box(-4, -4, 4, 4)]
    assert walk(trigger, (3, 3), zones=zones) == ["+0 -0 +1"]


def test_a_thing_at_the_pivot_of_a_turning_edge_stays_in():
    half = box(-4, 0, 4, 4)
    trigger = rf.Trigger([half])
    walk(trigger, (0, 0))
    for angle in range(90, 900, 90):
        assert walk(trigger, (0, 0), zones=[half.transformed(rotate=angle)]) == [""]


def test_a_zone_with_other_vertices_has_jumped():
    trigger = rf.Trigger([WALL, box(3, 0, 5, 9)])
    assert walk(trigger, (4, 3)) == ["+1"]
    passed, landed = [(6, 0), (7, 0), (7, 9)], [(19, 0), (29, 0), (19, 9)]
    assert walk(trigger, (20, 3), zones=[passed, landed]) == [""]
    assert walk(trigger, (0.5, 3), zones=[WALL, None]) == ["-1 +0"]


def test_a_margin_moves_with_its_zone():
    trigger = rf.Trigger([WALL, box(6.8, 0, 7, 9)], margin=1)
    walk(trigger, (1, 3), (1.5, 3))
    assert walk(trigger, (101.5, 3), zones=[slid(WALL, 100), box(6.8, 0, 7, 9)]) == ["+1 -1"]
    assert walk(trigger, (101.5, 3), zones=[slid(WALL, 99.5), None]) == [""]
    assert walk(trigger, (101.5, 3), zones=[slid(WALL, 99.4), None]) == ["-0"]


@pytest.mark.parametrize("missed", [1, 5, 15])
def test_a_thing_that_was_left_out_sees_the_zones_whole_move(missed):
    trigger, ids = rf.Trigger([WALL]), ["beside", "still"]
    trigger.update(ids, [(4, 3), (4, 3)])
    for frame in range(1, missed + 1):
        assert trigger.update("beside", (np.nan, 3), zones=[slid(WALL, 6 * frame)]) == []
    x = 6 * (missed + 1)
    events = trigger.update(ids, [(4 + x, 3), (4, 3)], zones=[slid(WALL, x)])
    assert events == [("still", 0, "enter"), ("still", 0, "leave")]


def test_for_a_thing_left_out_too_long_a_zone_has_jumped():
    trigger, ids = rf.Trigger([WALL]), ["beside", "still", "under"]
    trigger.update(ids, [(4, 3), (4, 3), (17, 3)])
    for frame in range(1, 18):
        trigger.update([], [], zones=[slid(WALL, frame)])
    assert trigger.update(ids, [(21, 3), (4, 3), (17, 3)]) == [("under", 0, "enter")]


@pytest.mark.parametrize("margin", [0, 0.7])
def test_each_thing_gets_the_events_of_a_trigger_that_had_only_its_updates(margin):
    rng = np.random.default_rng(1)
    rings = [rng.integers(0, 9, (n, 2)) + rng.integers(0, 20, 2) for n in rng.integers(3, 40, 8)]
    zones = list(map(rf.Polygon, rings))
    shared, *own = (rf.Trigger(zones, margin=margin) for _ in range(7))
    points, total = rng.integers(0, 30, (6, 2)), 0
    for frame in range(150):
        for zone in rng.integers(8, size=2):
            zones[zone] = slid(rf.Polygon(rings[zone]), *rng.integers(-5, 6, 2).tolist())
        points = (points + rng.integers(-3, 4, points.shape)).clip(0, 30)
        ids = [id_ for id_ in range(6) if frame % (id_ + 1) == 0]
        alone = [event for id_ in ids for event in own[id_].update(id_, points[id_], zones=zones)]
        assert shared.update(ids, points[ids], zones=zones) == alone
        total += len(alone)
    assert total > 200


def test_a_crowd_gets_the_events_that_a_few_of_it_would():
    """Only a crowd makes the trigger build its grid of edges."""
    rng = np.random.default_rng(2)
    zones = [rf.Polygon(rng.uniform(0, 30, (6, 2)) + rng.uniform(0, 200, 2)) for _ in range(25)]
    crowd, few = rf.Trigger(zones, margin=0.2), [rf.Trigger(zones, margin=0.2) for _ in range(20)]
    points, total = rng.uniform(-20, 250, (2000, 2)), 0
    for frame in range(30):
        zones[0] = slid(zones[0], 2, 1)
        if frame % 7 == 6:
            zones[frame % 25] = box(frame * 9, 0, frame * 9 + 30, 300)
        points = points + rng.normal(0, 1, points.shape)
        ids = np.flatnonzero(rng.random(2000) < 0.9)
        groups = zip(few, np.split(ids, np.searchsorted(ids, range(100, 2000, 100))), strict=True)
        alone = [e for one, some in groups for e in one.update(some, points[some], zones=zones)]
        assert crowd.update(ids, points[ids], zones=zones) == alone
        total += len(alone)
    assert crowd._zones.store.indexed_at < 30 < few[0]._zones.store.indexed_at
    assert total > 1000


@pytest.mark.parametrize("seed", range(20))
def test_a_radius_and_margin_among_moving_zones_match_a_fine_simulation(seed):
    rng = np.random.default_rng(seed)
    before, after = rng.uniform(0, 10, (2, 4, 2))
    after = before if seed % 4 == 0 else after
    ends, radii, margin = rng.uniform(-3, 13, (2, 2)), rng.uniform(0, 1.5, 2), seed % 2 * 0.5
    radii[1] = radii[0] if seed % 3 else radii[1]
    trigger = rf.Trigger([before], margin=margin)
    events = trigger.update("a", ends[0], radius=radii[0])
    events += trigger.update("a", ends[1], radius=radii[1], zones=[after])

    expected, is_in = [], False
    for time in np.linspace(0, 1, 400):
        ring, point, radius = (a + (b - a) * time for a, b in ((before, after), ends, radii))
        if (-rf.Polygon(ring).distance(point) <= radius + margin * is_in) != is_in:
            is_in = not is_in
            expected.append("+0" if is_in else "-0")
    assert written(events) == " ".join(expected)


@pytest.mark.parametrize("seed", range(10))
def test_borders_that_turn_together_or_a_hair_apart_are_met_in_exact_order(seed):
    rng = np.random.default_rng(seed)
    frames = []
    for low, high in rng.uniform(-1, 1, (3, 2)).tolist():
        edge = [(low, -9.0), (high, 9.0)]
        beside = [(float(np.nextafter(high, rng.choice([-9, 9]))), 9.0), edge[0]]
        rings = [*edge, (-9.0, 0.0)], [*edge[::-1], (9.0, 0.0)], [*beside, (9.0, 0.0)]
        frames.append([[[ring]] for ring in rings])
    moved_zones.check_trigger(frames, [(-2.0, 0.3), (2.0, 0.7), (-2.0, -0.1)])


@pytest.mark.parametrize(("margin", "radius"), [(0, 0), (0.5, 0), (0, 0.5)])
def test_the_grid_of_edges_changes_no_event(monkeypatch, margin, radius):
    """Among tiles that share their borders, while zones come and go."""
    tiles = [box(x, y, x + 10, y + 10) for x in range(0, 60, 10) for y in range(0, 60, 10)]
    quick, careful = rf.Trigger(tiles, margin=margin), rf.Trigger(tiles, margin=margin)
    monkeypatch.setattr(careful._zones.store, "index_edges", lambda *_: None)
    rng, ids, total = np.random.default_rng(3), list(range(1500)), 0
    points = rng.uniform(-5, 65, (1500, 2))
    for frame in range(12):
        if frame > 5:
            assert quick.discard(3 * frame) == careful.discard(3 * frame)
            door = box(5 * frame, 5, 5 * frame + 3, 30)
            assert quick.add(door) == careful.add(door)
        points = points + rng.normal(0, 2, points.shape)
        points[::5] = points[::5].round()
        radii = radius * rng.integers(0, 2, 1500)
        events = careful.update(ids, points, radius=radii)
        assert quick.update(ids, points, radius=radii) == events
        total += len(events)
    assert quick._zones.store.indexed_at < 6
    assert total > 3000
