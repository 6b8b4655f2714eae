"""`nearest`, `clamp`, `raycast` and `intersects`."""

import math
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import ringfence as rf
from tests import contacts, strategies
from tests.paths import polygon_of
from tests.reference import boundary

ROOM = [(0, 0), (8, 0), (8, 6), (0, 6)]
PILLAR = [(3, 2), (5, 2), (5, 4), (3, 4)]
BOW_TIE = [(0, 0), (8, 8), (8, 0), (0, 8)]
# Two rooms, 6 and 4 wide, with a corridor between them that is 2 wide.
HALLS = [
    (0, 0),
    (6, 0),
    (6, 2),
    (12, 2),
    (12, 1),
    (16, 1),
    (16, 5),
    (12, 5),
    (12, 4),
    (6, 4),
    (6, 6),
    (0, 6),
]


def star(rng, size, center=(0, 0)):
    angles = np.sort(rng.uniform(0, math.tau, size))
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    return rays * rng.uniform(2, 10, (size, 1)) + center


def ordinary_parts(rng):
    kind = rng.integers(4)
    if kind == 0:
        return [[star(rng, rng.integers(3, 14))]]
    if kind == 1:
        return [[rng.uniform(-10, 10, (rng.integers(3, 9), 2))]]
    if kind == 2:
        return [[star(rng, 8), star(rng, 4) / 3], [star(rng, 4, (14, 3))]]
    return [[rng.integers(-4, 5, (rng.integers(3, 8), 2)) * 2.0]]


@given(strategies.zones_and_points(), st.sampled_from(contacts.SHARES))
def test_nearest_and_clamp_are_exact(case, share):
    (parts,), points = case
    contacts.check_nearest(parts, points)
    contacts.check_room(parts, points, share)


@given(strategies.zones_and_points(most_zones=3), st.randoms())
def test_rays_and_intersects_are_exact(case, random):
    contacts.check_rays(*case, random)
    contacts.check_intersects(case[0])


@pytest.mark.parametrize("seed", range(40))
def test_clamp_finds_the_nearest_room(seed):
    rng = np.random.default_rng(seed)
    parts, radius = ordinary_parts(rng), rng.choice([0.1, 0.7, 1.3, 2.1])
    offset = rng.choice([0, 4.5e6])
    polygon = polygon_of([[ring + offset for ring in part] for part in parts])
    for point in rng.uniform(-14, 18, (6, 2)):
        if (wanted := boundary.distance_to_room(parts, point, radius)) == np.inf:
            with pytest.raises(rf.InputError, match="no room for radius"):
                polygon.clamp(point + offset, radius=radius)
        else:
            clamped = polygon.clamp(point + offset, radius=radius)
            assert math.dist(clamped, point + offset) == pytest.approx(wanted, abs=1e-6)
            assert polygon.distance(clamped) >= radius


@pytest.mark.parametrize("seed", range(12))
def test_normals_point_out(seed):
    rng = np.random.default_rng(seed)
    (part, *_), points = ordinary_parts(rng), rng.uniform(-12, 12, (200, 2))
    polygon = polygon_of([[rng.normal(ring, 1e-3) for ring in part]])
    for found in (polygon.nearest(points), polygon.raycast(points, points[::-1])):
        mid_edge = (found.edge >= 0) & ~np.isin(found.point[:, 0], polygon.vertices)
        point, normal = found.point[mid_edge], found.normal[mid_edge]
        assert not polygon.covers(point + 1e-9 * normal).any()
        assert polygon.covers(point - 1e-9 * normal).all()
    near = polygon.nearest(points)
    assert near.point - polygon.distance(points)[:, None] * near.normal == pytest.approx(points)


@pytest.mark.parametrize("way", [1, -1])
def test_normals_on_the_boundary_itself(way):
    bow_tie, room = rf.Polygon(BOW_TIE[::way]), rf.Polygon(ROOM[::way], holes=[PILLAR])
    # The diagonal has the inside above it on the left, and below it on the right.
    assert np.sign(bow_tie.nearest([(2, 2), (6, 6)]).normal).tolist() == [[1, -1], [-1, 1]]
    assert room.nearest([(4, 0), (4, 2)]).normal.tolist() == [[0, -1], [0, 1]]
    assert room.raycast((8, 3), (20, 3)).normal == room.raycast((8, 3), (6, 3)).normal == (1, 0)
    for end in ((1, -1), (1, 1), (9, 0)):
        corner = room.raycast((-end[0], -end[1]), end)
        assert corner.point == (0, 0)
        assert corner.normal in ((0, -1), (-1, 0))


def test_ties_do_not_depend_on_the_winding():
    for ring in (ROOM, ROOM[::-1], ROOM[2:] + ROOM[:2]):
        room = rf.Polygon(ring, holes=[PILLAR])
        assert room.nearest(4, 3).point == room.clamp(4, 3) == (3, 3)


def test_a_thing_fits_where_there_is_just_room():
    halls = rf.Polygon(HALLS)
    assert halls.clamp(9, 5, radius=1) == (9, 3)
    assert halls.clamp(20, 20, radius=2) == (14, 3)
    assert halls.clamp(20, 3, radius=3) == pytest.approx((6 - 8**0.5, 3))
    square = rf.Polygon([(0, 0), (6, 0), (6, 6), (0, 6)])
    assert square.clamp(20, -9, radius=3) == (3, 3)
    with pytest.raises(rf.InputError, match=r"no room for radius 3\.0000000000000004"):
        square.clamp(3, 3, radius=math.nextafter(3, 4))


def test_a_long_outline():
    angles = np.linspace(0, math.tau, 20_000, endpoint=False)
    coast = rf.Polygon(
        np.cos(angles) * (reach := 10 + np.sin(300 * angles)), np.sin(angles) * reach
    )
    points = np.random.default_rng(0).uniform(-15, 15, (30, 2))
    assert coast.nearest(points).distance == pytest.approx(np.abs(coast.distance(points)))
    clamped = coast.clamp(points, radius=2)
    assert np.hypot(*clamped.T) == pytest.approx(np.minimum(np.hypot(*points.T), 7), abs=0.01)
    assert (coast.distance(clamped) >= 2).all()
    assert np.hypot(*coast.raycast((0, 0), points * 1e3).point.T) == pytest.approx(10, abs=1.001)


def test_the_xz_plane():
    floor = rf.Polygon([(x, 7, z) for x, z in ROOM], plane="xz")
    assert floor.nearest((3, 50, 1)) == ((3, 0), 1, 0, (0, -1))
    assert floor.clamp([(11, 50, 3), (1, 0, 1)]).tolist() == [[8, 3], [1, 1]]
    assert floor.raycast((-2, 50, 3), (6, 0, 3)).fraction == 0.25
    assert floor.intersects([(7, 99, 5), (9, 99, 5), (9, 99, 9)])


def test_the_shapes_of_answers():
    room, grid = rf.Polygon(ROOM), np.zeros((3, 4, 2))
    assert [np.shape(each) for each in room.nearest(grid)] == [(3, 4, 2), (3, 4), (3, 4), (3, 4, 2)]
    assert room.clamp(np.arange(3)[:, None], np.arange(4)).shape == (3, 4, 2)
    assert room.raycast(grid[0], grid).zone.shape == (3, 4)
    assert room.raycast([], []).point.shape == room.clamp([]).shape == (0, 2)
    assert room.clamp(np.array([9.0, 3])) == (8, 3)
    assert room.raycast(np.array([9, 3]), np.array([9, 4])) is None


def test_what_is_not_finite_or_not_there():
    room, empty = rf.Polygon(ROOM), rf.Polygon([])
    assert room.nearest([(np.nan, 1), (np.inf, 1)]).edge.tolist() == [-1, -1]
    assert np.isnan(room.clamp([(np.nan, 1)], radius=1)).all()
    assert np.isnan(room.clamp(np.inf, 1)).all()
    assert room.raycast((np.nan, 1), (1, 1)) is empty.raycast((0, 0), (1, 1)) is None
    assert empty.nearest(0, 0).distance == np.inf
    assert not empty.intersects(room)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda room: room.clamp(1, 1, radius=-1), "radius must be a finite number of 0 or more"),
        (lambda room: room.clamp((9, 9), 1), "could be a y or a radius"),
        (lambda room: room.clamp({"ann": (1, 9), "bo": (2, 7)}), r"give its values\(\)"),
        (lambda room: room.clamp(1, 1, radius=np.nan), "radius must be"),
        (lambda room: room.raycast((1, 1), (math.inf, 1)), "ray 0 is infinite"),
        (lambda room: room.raycast([(0, 0)] * 2, [(1, 1)] * 3), r"starts in the shape \(2,\)"),
        (lambda room: room.raycast((0, 0, 0), (1, 1, 1)), "three components"),
        (lambda _: rf.Polygon([]).clamp(1, 1), "the shape is empty"),
    ],
)
def test_errors(call, message):
    with pytest.raises(rf.InputError, match=message):
        call(rf.Polygon(ROOM))


def test_intersects_takes_any_shape():
    room = rf.Polygon(ROOM, holes=[PILLAR])
    assert room.intersects("POLYGON ((8 6, 9 6, 9 9, 8 6))")
    assert room.intersects([(-1, 3), (0, 3)])
    assert room.intersects((1, 1))
    inner = [
        rf.Circle((4, 3), 1),
        rf.Circle((4, 3), 0.9999),
        rf.Polygon(PILLAR).transformed(scale=2),
    ]
    assert room.intersects(inner).tolist() == [True, False, True]
    others = [pygame.Rect(8, 6, 2, 2), shapely.box(9, 0, 10, 1)]
    assert room.intersects(others).tolist() == [True, False]


def test_intersects_reads_many_shapes_as_zones_does():
    room, rings = rf.Polygon(ROOM), np.array([PILLAR, np.add(PILLAR, 20)])
    for many in (rings, list(rings), rings.reshape(2, 8).tolist(), dict(enumerate(rings))):
        assert room.intersects(many).tolist() == [True, False]
    circles = {"touching": rf.Circle((9, 3), 1), "all but": rf.Circle((9, 3), 0.999999)}
    assert room.intersects(circles).tolist() == [True, False]
    with pytest.raises(rf.InputError, match="objects with x and y"):
        room.intersects([SimpleNamespace(x=x, y=y) for x, y in ((-50, -5), (50, -5), (0, 99))])


def test_each_point_against_its_own_zone():
    zones = rf.Zones([ROOM, PILLAR, None])
    points = [(3, 3), (3, 3), (3, 3), (3, 3), (np.nan, 3)]
    assert zones.locate(points, zone=[0, 1, 2, -1, 0]).tolist() == [1, 0, -1, -1, -1]
    assert zones.locate((3, 3), zone=np.arange(3, dtype=np.uint8)).tolist() == [1, 0, -1]
    assert zones.locate(points, zone=1).tolist() == [0, 0, 0, 0, -1]
    assert zones.locate(3, 3, zone=1) is rf.Location.BOUNDARY
    for zone, message in ((3, "no zone 3 among 3"), (0.5, "zones' numbers"), ([0, 1], "shape")):
        with pytest.raises(rf.InputError, match=message):
            zones.locate(points, zone=zone)


def test_rays_on_the_globe_go_the_short_way_and_meet_no_seam():
    east, west = (
        [(170, 0), (180, 0), (180, 10), (170, 10)],
        [(-180, 0), (-170, 0), (-170, 5), (-180, 5)],
    )
    zones = rf.Zones([ROOM, polygon_of([[east], [west]])], crs="EPSG:4326")
    assert zones.raycast((175, 2), (-165, 2)) == ((-170, 2), 0.75, (1, 0), 5, 1)
    assert zones.raycast((180, 2), (195, 2)).normal == (1, 0)
    assert zones.raycast((-175, 2), (175, 2)) is None
    assert zones.raycast((175, 7), (-175, 7)) == ((180, 7), 0.5, (1, 0), 1, 1)
    assert zones.raycast((-175, 7), (175, 7)) == ((180, 7), 0.5, (1, 0), 1, 1)
    assert zones.locate([(185, 2), (185, 7)], zone=1).tolist() == [1, -1]
    assert zones.raycast((-1e5, 1e5), (1e5, 1e5), crs="EPSG:3857").fraction == pytest.approx(0.5)


def test_a_zone_that_is_cut_at_the_antimeridian_still_covers_what_it_clamps():
    ring = [(170.1, 0.3), (-171.7, 3.1), (-170.3, 9.7), (172.9, 7.1)]
    (zone,) = rf.Zones([ring], crs=4326, antimeridian="short")
    points = np.random.default_rng(0).uniform((165, -5), (180, 15), (500, 2))
    clamped = zone.clamp(points)
    assert zone.covers(clamped).all()
    assert all(zone.clamp(x, y) in zone for x, y in points[:50].tolist())
    assert np.hypot(*(clamped - points).T) == pytest.approx(
        np.maximum(-zone.distance(points), 0), abs=1e-8
    )
