"""Shapes as Python values, the forms that people hold, and every shape answering as a polygon."""

import copy
import enum
import math
import pickle
from collections import namedtuple
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pygame
import pytest
import shapely
from hypothesis import given

import ringfence as rf
from tests import reference, strategies
from tests.reference import boundary

ROOM = [(0, 0), (8, 0), (8, 6), (0, 6)]
FLAT = [0, 0, 8, 0, 8, 6, 0, 6]
HULL = rf.convex_hull([*ROOM, (1, 1)])
POLYGONAL = [HULL, HULL.min_rectangle(), rf.concave_hull(ROOM)]
SHAPES = [rf.Polygon(ROOM), *POLYGONAL, HULL.min_circle(), rf.Zones({"room": ROOM}, crs=4326)]


def kind(value):
    return type(value).__name__


@pytest.mark.parametrize("shape", SHAPES, ids=kind)
def test_copies_are_equal_also_after_queries(shape):
    assert shape.raycast((-9, 3), (4, 3)).zone == 0
    assert (4, 3) in shape
    assert pygame.Vector2(40, 3) not in shape
    for twin in (copy.copy(shape), copy.deepcopy(shape), pickle.loads(pickle.dumps(shape))):
        assert type(twin) is type(shape)
        assert {shape: "found"}[twin] == "found"
    assert shape != ROOM
    with pytest.raises(rf.InputError, match="`in` takes one point"):
        assert ROOM in shape


def test_what_makes_shapes_differ():
    room = rf.Polygon(ROOM)
    assert (
        len({room, rf.Polygon([*ROOM, (-0.0, 0)]), rf.Polygon([(-0.0, 0), *ROOM[1:]]), HULL}) == 1
    )
    others = [
        rf.Polygon(ROOM[::-1]),
        rf.Polygon(ROOM, plane="xz"),
        rf.Polygon(ROOM, holes=[[(1, 1)]]),
    ]
    assert room not in others
    assert rf.Polygon(HULL.min_circle()) != HULL.min_circle()
    maps = [
        rf.Zones([ROOM]),
        rf.Zones([ROOM], crs=4326),
        rf.Zones({"a": ROOM}),
        rf.Zones({"b": ROOM}),
    ]
    assert len({*maps, rf.Zones([room]), rf.Zones([ROOM, None])}) == 5
    assert room in maps[0]
    assert others[0] not in maps[0]
    gaps = rf.Zones(pa.table({"wkt": [shapely.Polygon(ROOM).wkt], "size": [math.nan]}))
    assert gaps == pickle.loads(pickle.dumps(gaps))


@pytest.mark.parametrize("shape", POLYGONAL, ids=kind)
def test_hulls_and_rectangles_answer_as_a_polygon(shape):
    room, points = rf.Polygon(ROOM), [(1, 2), (8, 3), (11, 10)]
    assert rf.Polygon(shape) == room
    for name in ("area", "perimeter", "centroid", "bounds", "vertices", "edges"):
        assert np.array_equal(getattr(shape, name), getattr(room, name))
    for name in ("locate", "contains", "covers", "distance", "clamp"):
        assert np.array_equal(getattr(shape, name)(points), getattr(room, name)(points))
    assert shape.nearest(11, 10) == room.nearest(11, 10)
    assert shape.intersects(room)
    assert room.covers(shape.sample(5)).all()


def test_fitted_shapes_keep_the_plane():
    points = [(x, 9, z) for x, z in ROOM]
    hull, hulls = (
        rf.convex_hull(points, plane="xz"),
        rf.convex_hulls(points, groups=[1] * 4, plane="xz"),
    )
    fitted = [
        hull.min_rectangle(),
        hull.min_circle(),
        hulls.min_rectangles()[0],
        hulls.min_circles()[0],
    ]
    for shape in (hull, rf.concave_hull(points, plane="xz"), *fitted):
        for each in (shape, rf.Polygon(shape), pickle.loads(pickle.dumps(shape))):
            assert each.contains((4, 99, 3))
            assert each.centroid == pytest.approx((4, 3))
            assert each.covers(each.sample(9)).all()


def test_a_circle_answers_as_a_true_circle():
    circle = rf.Circle((1, 2), 5)
    assert circle.locate([(4, 6), (4, math.nextafter(6, 7)), (1, 2), (np.nan, 0)]).tolist() == [
        0,
        -1,
        1,
        -1,
    ]
    assert (circle.distance(7, 10), circle.distance(1, 3), circle.distance(np.inf, 0)) == (
        -5,
        4,
        -np.inf,
    )
    assert circle.nearest(7, 10) == ((4, 6), 5, 0, (0.6, 0.8))
    assert (circle.clamp(21, 2, radius=1), circle.clamp(2, 2), circle.clamp(9, 9, radius=5)) == (
        (5, 2),
        (2, 2),
        (1, 2),
    )
    assert circle.raycast((-14, 2), (6, 2)) == ((-4, 2), 0.5, (-1, 0), 0, 0)
    assert circle.raycast((1, 2), [(1, 12), (1, 3)]).edge.tolist() == [0, -1]
    assert circle.raycast((-9, 7), (11, 7)).point == (1, 7)
    assert circle.raycast((-9, 7), (11, math.nextafter(7, 8))) is None
    assert (circle.bounds, circle.perimeter) == ((-4, -3, 6, 7), 10 * math.pi)
    assert (
        circle.mask((9, 9)).tolist()
        == circle.covers(*np.meshgrid(*[np.arange(9) + 0.5] * 2)).tolist()
    )
    assert rf.Polygon(circle).covers(circle.nearest(circle.sample(99, 0)).point).all()
    with pytest.raises(rf.InputError, match="no room"):
        circle.clamp(0, 0, radius=5.5)
    with pytest.raises(rf.InputError, match="radius must be"):
        rf.Circle((0, 0), -1)


def test_circles_that_touch():
    circle = rf.Circle((0, 0), 2)
    assert circle.intersects(rf.Circle((3, 4), 3))
    assert not circle.intersects(rf.Circle((3, 4), math.nextafter(3, 0)))
    assert circle.intersects([rf.Circle((0, 1), 0), rf.Circle((4.001, 0), 2)]).tolist() == [
        True,
        False,
    ]
    assert circle.intersects(
        rf.Zones([[(-9, -9), (9, -9), (0, 9)], None, [(2, -1), (2, 1)]])
    ).tolist() == [True, False, True]


@given(strategies.point_sets(most=8).filter(lambda points: len(points) > 2))
def test_a_circle_is_exact(points):
    if not math.isfinite(radius := math.dist(*points[:2])):
        return
    circle, center = rf.Circle(points[0], radius), points[0]

    def location(a, b):
        gap = Fraction(radius) ** 2 - boundary.squared_distance(a, b, center)
        return (gap > 0) - (gap < 0)

    assert circle.locate(points).tolist() == [location(point, point) for point in points]
    for a, b in reference.edges(points):
        meets = location(a, b) >= 0 and min(location(a, a), location(b, b)) <= 0
        assert (circle.raycast(a, b) is not None) == meets
    assert all(location(point, point) >= 0 for point in circle.clamp(points))


@pytest.mark.parametrize(
    "ring",
    [
        np.array(ROOM, np.int32)[:, None],
        FLAT,
        [FLAT],
        np.array(FLAT, np.float32),
        pygame.Rect(0, 0, 8, 6),
        pygame.FRect(0, 0, 8, 6),
        [{"y": y, "x": x, "label": "corner"} for x, y in ROOM],
        [SimpleNamespace(x=x, y=y) for x, y in ROOM],
        [namedtuple("Fix", "y x")(y, x) for x, y in ROOM],
        dict(enumerate(ROOM)).values(),
        list(shapely.points(ROOM)),
        shapely.points(ROOM),
    ],
    ids=kind,
)
def test_rings_as_people_hold_them(ring):
    room = rf.Polygon(ROOM)
    assert rf.Polygon(ring) == rf.Zones([ring])[0] == room
    assert rf.Polygon(ring, plane="xz").contains((4, 99, 3))
    corner = room.transformed(translate=(8, 6))
    first = next(iter(ring))
    if isinstance(first, dict | SimpleNamespace | shapely.Point):
        with pytest.raises(rf.InputError, match="corners of one shape, or many points"):
            corner.intersects(ring)
        assert corner.intersects(rf.Polygon(ring))
    else:
        assert corner.intersects(ring)
    assert rf.Trigger([ring]).update("duck", (1, 1))


def test_holes_and_coco_parts():
    assert rf.Polygon(pygame.Rect(-1, -1, 10, 10), holes=[FLAT]).area == 52
    assert rf.Polygon(rf.Polygon(ROOM).transformed(scale=2), holes=[HULL]).area == 144
    assert rf.Polygon([FLAT, [10, 0, 12, 0, 10, 2]]).area == 50


@pytest.mark.parametrize(
    ("ring", "message"),
    [
        ([1, 2, 30, 40], "x, y, width, height"),
        (FLAT[:7], "has 7 numbers"),
        ({"counts": [4, 2], "size": [2, 3]}, "run-length"),
        ([{"x": 0, "y": 0}, {"x": 1}], "point 1 has no x, y"),
        ([SimpleNamespace(x=0, y=0), (1, 1)], "point 1 has no x, y"),
        ([SimpleNamespace(x=0, y=0, z=0)] * 3, "three components"),
    ],
)
def test_rings_that_are_refused(ring, message):
    for make in (rf.Polygon, lambda ring: rf.Zones({"pond": ring})):
        with pytest.raises(rf.InputError, match=message):
            make(ring)


def test_points_as_people_hold_them():
    room, floor = rf.Polygon(ROOM), rf.Polygon(ROOM, plane="xz")
    for point in (
        {"x": 9, "y": 3, "type": "orc"},
        SimpleNamespace(x=9, y=3),
        namedtuple("P", "y x")(3, 9),
    ):
        assert (room.clamp(point), room.distance([point]).tolist()) == ((8, 3), [-1])
    for point in (
        {"x": 9, "y": 50, "z": 3},
        SimpleNamespace(x=9, y=50, z=3),
        pygame.Vector3(9, 50, 3),
    ):
        assert floor.clamp(point) == tuple(floor.clamp([point])[0]) == (8, 3)
    sprite = pygame.sprite.Sprite()
    sprite.x, sprite.y = 1, 1
    assert room.contains(pygame.sprite.Group(sprite)).tolist() == [True]
    players = {"ann": SimpleNamespace(x=1, y=1), "bo": SimpleNamespace(x=50, y=1)}
    assert rf.Trigger([room]).update(players, players.values()) == [("ann", 0, "enter")]
    assert rf.convex_hull(players.values()).perimeter == 98
    for rect in (pygame.Rect(1, 1, 50, 50), [pygame.Rect(1, 1, 50, 50)]):
        with pytest.raises(rf.InputError, match="a Rect is a shape"):
            room.contains(rect)


def test_a_dict_of_named_shapes():
    shapes = {"pond": ROOM, "type": rf.Circle((20, 0), 2), "wall": pygame.Rect(30, 0, 1, 9)}
    zones = rf.Zones(shapes)
    assert zones.lookup([(1, 1), (20, 1), (99, 0)], field="name").to_pylist() == [
        "pond",
        "type",
        None,
    ]
    assert rf.Zones({7: ROOM}).lookup(1, 1, field="name") == 7
    assert rf.Zones({enum.Enum("Ground", "LAVA").LAVA: ROOM}).lookup(1, 1, field="name") == "LAVA"
    assert rf.tag(pa.table({"x": [30.0], "y": [1.0]}), shapes)["name"].to_pylist() == ["wall"]
    trigger = rf.Trigger(shapes)
    assert trigger.update("duck", (1, 1)) == [("duck", 0, "enter")]
    assert trigger.update("duck", (1, 1), zones=shapes | {"pond": None}) == [("duck", 0, "leave")]
    with pytest.raises(rf.InputError, match="zone 'pond': "):
        rf.Zones({"pond": "deep"})
