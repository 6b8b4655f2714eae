import copy
import pickle

import numpy as np
import pytest

import ringfence as rf
from tests.moved_zones import box, walk, written

COPIERS = [copy.copy, copy.deepcopy, lambda trigger: pickle.loads(pickle.dumps(trigger))]


def test_an_added_zone_stands_through_the_next_move():
    trigger, ids = rf.Trigger([box(50, 0, 51, 9)]), ["arrow", "still", "runner"]
    trigger.update(ids, [(0, 1), (5, 1), (5, 1)])
    assert trigger.add(box(4, 0, 6, 9)) == 1
    events = trigger.update(ids, [(9, 1), (5, 1), (9, 1)])
    assert [written(e for e in events if e.id == id_) for id_ in ids] == ["+1 -1", "+1", "+1 -1"]


def test_a_discarded_zone_is_gone_for_good():
    zones = [box(0, 0, 4, 4), box(0, 0, 5, 5)]
    trigger = rf.Trigger(zones)
    trigger.update(["a", "b"], [(1, 1), (5, 5)])
    assert trigger.discard(0) == [("a", 0, "leave")]
    assert trigger.discard(0) == trigger.discard(-1) == trigger.discard(2) == []
    assert trigger.zones_of("a") == [1]
    assert trigger.add(box(0, 0, 2, 2)) == 2
    assert walk(trigger, (1, 1), zones=[*zones, box(0, 0, 2, 2)]) == ["+2"]
    assert walk(trigger, (1, 1), zones=rf.Zones([*zones, None])) == ["-2"]
    assert repr(trigger) == "<Trigger: 2 zones, 2 objects, margin=0>"


def test_adding_a_zone_leaves_the_rest_of_the_map_alone(monkeypatch):
    trigger = rf.Trigger([box(n, 0, n + 1, 1) for n in range(1000)])
    monkeypatch.setattr(type(trigger._zones.store), "_lay_out", None)
    monkeypatch.setattr(type(trigger._zones.store), "_sort", None)
    assert [trigger.add(box(n, 5, n + 1, 6)) for n in range(400)] == list(range(1000, 1400))
    assert walk(trigger, (7.5, 5.5)) == ["+1007"]


@pytest.mark.parametrize("copier", COPIERS)
def test_through_any_changes_things_end_in_the_zones_that_cover_them(copier):
    rng, zones, inside = np.random.default_rng(5), [], set()
    trigger, points = rf.Trigger([]), rng.integers(0, 30, (40, 2))
    for frame in range(120):
        shape = rf.Polygon(rng.integers(0, 12, (rng.integers(3, 30), 2)) + rng.integers(0, 20, 2))
        zones.append(shape)
        assert trigger.add(shape) == frame
        gone, moved = rng.integers(max(frame - 12, 0), frame + 1, 2)
        events, zones[gone] = trigger.discard(gone), None
        zones[moved] = zones[moved] and zones[moved].transformed(translate=(3, -2))
        twin, ids = copier(trigger), np.flatnonzero(rng.random(40) < 0.8)
        points = (points + rng.integers(-2, 3, points.shape)).clip(0, 30)
        moves = trigger.update(ids, points[ids], zones=zones)
        assert twin.update(ids, points[ids], zones=zones) == moves
        for event in events + moves:
            assert (event[:2] in inside) == (event.kind == "leave")
            inside ^= {event[:2]}
        rows, numbers = rf.Zones(zones).join(points[ids])
        covered = set(zip(ids[rows].tolist(), numbers.tolist(), strict=True))
        assert {pair for pair in inside if pair[0] in ids} == covered
        trigger = twin if frame % 50 == 49 else trigger


@pytest.mark.parametrize("copier", COPIERS[:2])
def test_a_copy_knows_the_same_objects_as_ids(copier):
    player, trigger = object(), rf.Trigger([box(0, 0, 4, 4)])
    trigger.update(player, (1, 1))
    assert copier(trigger).update(player, (9, 1)) == [(player, 0, "leave")]
    assert trigger.zones_of(player) == [0]


def test_a_list_of_ids_may_be_changed_in_place():
    trigger, ids = rf.Trigger([box(0, 0, 4, 4)]), ["a"]
    trigger.update(ids, [(1, 1)])
    ids[0] = "b"
    assert trigger.update(ids, [(1, 1)]) == [("b", 0, "enter")]


def test_a_round_thing_is_in_a_zone_that_it_touches():
    trigger = rf.Trigger([box(0, 0, 4, 4)], margin=5)
    path = (8, 8), (7, np.nextafter(8, 9)), (7, 8), (10, 12), (10, np.nextafter(12, 13))
    assert walk(trigger, *path, radius=5) == ["", "", "+0", "", "-0"]


def test_each_thing_has_its_own_radius_and_may_graze():
    trigger, radii = rf.Trigger([box(0, 0, 4, 4)]), [0, 0.99, 1, 2]
    assert trigger.update(range(4), [(-900, 5)] * 4, radius=radii) == []
    events = trigger.update(range(4), [(900, 5)] * 4, radius=np.array(radii))
    assert events == [(2, 0, "enter"), (2, 0, "leave"), (3, 0, "enter"), (3, 0, "leave")]


@pytest.mark.parametrize(("y", "events"), [(4.009, "+0 -0"), (4.011, "")])
def test_a_fast_zone_grazes_a_small_thing(y, events):
    trigger = rf.Trigger([box(0, 0, 4, 4)])
    walk(trigger, (777, y), radius=0.01)
    assert walk(trigger, (777, y), radius=0.01, zones=[box(5000, 0, 5004, 4)]) == [events]


def test_a_ball_that_rolls_on_a_moving_platform_stays_in():
    trigger = rf.Trigger([box(0, 0, 40, 4)])
    assert walk(trigger, (1, 5), radius=1) == ["+0"]
    for n in range(1, 20):
        assert walk(
            trigger, (1 + 4.1 * n, 5 + n), radius=1, zones=[box(3 * n, n, 3 * n + 40, 4 + n)]
        ) == [""]


@pytest.mark.parametrize(
    ("radius", "message"),
    [
        (-1, "radius must be a finite number of 0 or more"),
        ([1, np.nan], "radius 1 must be a finite number"),
        ([1], "1 radii for 2 points"),
        (["a", "b"], "radius must be a number, or one for each object"),
    ],
)
def test_a_bad_radius_is_refused(radius, message):
    with pytest.raises(rf.InputError, match=message):
        rf.Trigger([]).update([1, 2], [(0, 0), (1, 1)], radius=radius)


def test_a_zone_that_is_added_and_moved_at_once_takes_in_what_it_covers():
    trigger, zone = rf.Trigger([]), box(0, 0, 9, 9)
    walk(trigger, (5, 5))
    trigger.add(zone)
    assert walk(trigger, (5, 5), zones=[zone.transformed(translate=(1, 0))]) == ["+0"]
