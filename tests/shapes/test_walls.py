"""Buried and shared edges, holes, the operators, and rays that meet several edges at a point."""

import math
from fractions import Fraction

import numpy as np
import pytest
import shapely

import ringfence as rf
from tests import reference
from tests.paths import polygon_of
from tests.reference import boundary


def box(x, y, width, height):
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def random_ring(rng):
    """Small whole numbers, so that edges often cross, touch and run along each other."""
    if rng.random() < 0.5:
        return box(*rng.integers(0, 4, 2).tolist(), *rng.integers(1, 4, 2).tolist())
    return list(map(tuple, rng.integers(0, 7, (rng.integers(2, 7), 2)).tolist()))


def random_parts(rng):
    rings = lambda: [random_ring(rng) for _ in range(rng.choice([1, 1, 2]))]  # noqa: E731
    return [rings() for _ in range(rng.integers(2, 4))]


@pytest.mark.parametrize("second", [box(8, 0, 12, 10), box(10, 0, 10, 10)])
def test_two_rooms_are_one(second):
    rooms = polygon_of([[box(0, 0, 10, 10)], [second]])
    assert (rooms.perimeter, rooms.distance(9, 5), rooms.distance(10, 5)) == (60, 5, 5)
    assert rooms.distance([(10, 5), (10, 10), (10, 11)]).tolist() == [5, 0, -1]
    assert rooms.nearest(15, 9) == ((15, 10), 1, 6, (0, 1))
    assert rooms.raycast((2, 5), (18, 5)) is None
    assert rooms.raycast((2, 5), (38, 5)) == ((20, 5), 0.5, (1, 0), 5, 0)
    player = (5, 5)
    for _ in range(40):
        player = rooms.clamp(player[0] + 0.5, player[1], radius=1)
    assert player == (19, 5)
    zones = rf.Zones([box(50, 0, 1, 1), rooms])
    assert zones.raycast((2, 5), (38, 5))[3:] == (5, 1)
    tagged = rf.tag({"x": [9, 10], "y": [5, 5]}, zones, border_distance=True)
    assert tagged["border_distance"].to_pylist() == [5, 5]


def test_a_shared_edge_is_still_the_boundary_to_locate():
    assert polygon_of([[box(0, 0, 1, 1)], [box(1, 0, 1, 1)]]).locate(1, 0.5) is rf.Location.BOUNDARY


def test_what_has_no_area_is_a_wall_only_outside():
    shape = polygon_of([[box(0, 0, 10, 10)], [[(5, 5), (15, 5)]], [[(2, 2)]], [[(30, 5)]]])
    assert shape.distance([(5, 5), (2, 2), (14, 6), (29, 5)]).tolist() == [5, 2, -1, -1]
    assert shape.nearest([(14, 6), (29, 5)]).edge.tolist() == [4, 7]
    assert shape.perimeter == 50


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_far_from_ordinary_numbers(scale):
    a, b = np.array(box(0, 0, 4, 4)) * scale, np.array([(2, 1), (6, 5), (2, 5)]) * scale
    for union in (polygon_of([[a], [b]]), rf.Polygon(a) | rf.Polygon(b)):
        assert union.perimeter / scale == pytest.approx(18 + 8**0.5)


@pytest.mark.parametrize("stray", [[(5, 5)], [(5, 5), (5, 6)], [(3, 5), (7, 5)], [(0, 0), (6, 6)]])
def test_what_has_no_area_neither_fills_a_hole_nor_empties_a_room(stray):
    room = box(0, 0, 10, 10)
    assert polygon_of([[room, box(2, 2, 6, 6)], [stray]]).area == 64
    assert polygon_of([[room, stray]]).area == 100


def test_a_shape_a_few_floats_wide_keeps_its_walls():
    outer = [(2, -6), (0, 0), (-4, 2), (0, -8), (-2, -6), (4, 2), (-8, -4), (4, -2)]
    hole = [(6, 2), (-8, 4), (6, 6), (-4, -8), (8, 6), (2, -2)]
    speck = polygon_of([[np.array(ring) * 2.0**-31 + 2**22 for ring in (outer, hole)]])
    assert speck.distance(2**22 + 1, 2**22) == pytest.approx(-1)


@pytest.mark.parametrize("seed", range(60))
def test_walls_are_those_of_the_exact_reference(seed):
    rng = np.random.default_rng(seed)
    polygon, walls = polygon_of(parts := random_parts(rng)), boundary.walls(parts)
    # Edges that run together are one wall, and a wall with no inside is there and back.
    stretches = {frozenset((a, b)): 2 - sides for _, a, b, sides in walls if a != b}
    length = sum(math.dist(*ends) * times for ends, times in stretches.items())
    assert polygon.perimeter == pytest.approx(length)
    lines = np.array([shapely.LineString(np.array(wall[1:3], float)) for wall in walls])
    rows, points = np.array([wall[0] for wall in walls]), rng.uniform(-1, 8, (40, 2))
    apart = shapely.distance(shapely.points(points)[:, None], lines)
    least, found = apart.min(axis=1), polygon.nearest(points)
    assert polygon.distance(points) == pytest.approx(polygon.locate(points) * least)
    assert np.where(rows == found.edge[:, None], apart, np.inf).min(axis=1) == pytest.approx(least)
    rays = shapely.linestrings(np.stack([points, points[::-1]], axis=1))
    met = shapely.distance(
        shapely.points(points)[:, None], shapely.intersection(rays[:, None], lines)
    )
    fractions = np.fmin.reduce(met, axis=1) / shapely.length(rays)
    assert polygon.raycast(points, points[::-1]).fraction == pytest.approx(fractions, nan_ok=True)
    assert polygon.covers(polygon.clamp(points)).all()


@pytest.mark.parametrize("seed", range(10))
def test_walls_are_those_of_shapelys_union(seed):
    rng = np.random.default_rng(seed)
    parts = shapely.convex_hull(
        shapely.multipoints(rng.random((9, 5, 2)) * 4 + rng.random((9, 1, 2)) * 5)
    )
    polygon, union = rf.Polygon.from_geometry(shapely.MultiPolygon(parts)), shapely.union_all(parts)
    points = rng.uniform(-1, 10, (100, 2))
    assert (polygon.area, polygon.perimeter) == pytest.approx((union.area, union.length))
    wanted = shapely.distance(shapely.points(points), union.boundary)
    assert np.abs(polygon.distance(points)) == pytest.approx(wanted)
    clamped, room = polygon.clamp(points, radius=0.3), union.buffer(-0.3, quad_segs=64)
    assert polygon.distance(clamped).min() >= 0.3
    wanted = shapely.distance(shapely.points(points), room)
    assert np.hypot(*(clamped - points).T) == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_operators_and_holes_cover_what_they_say(seed):
    rng = np.random.default_rng(seed)
    a, b, points = (
        polygon_of(random_parts(rng)),
        polygon_of(random_parts(rng)),
        rng.random((300, 2)) * 7,
    )
    in_a, in_b = a.covers(points), b.covers(points)
    for shape, wanted in ((a | b, in_a | in_b), (a - b, in_a & ~in_b), (a & b, in_a & in_b)):
        assert type(shape) is rf.Polygon
        assert shape.covers(points).tolist() == wanted.tolist()
    outer, *holes = (random_ring(rng) for _ in range(4))
    wanted = rf.Polygon(outer).covers(points) & (rf.Zones(holes).lookup(points) < 0)
    assert rf.Polygon(outer, holes=holes).covers(points).tolist() == wanted.tolist()


def test_holes_only_take_away():
    room = box(0, 0, 100, 100)
    for holes, area in (
        ([box(20, 20, 30, 30), box(40, 40, 30, 30)], 8300),
        ([box(20, 20, 30, 30), box(25, 25, 5, 5)], 9100),
        ([box(80, 40, 40, 20)], 9600),
        ([box(-1, -1, 200, 200)], 0),
    ):
        assert rf.Polygon(room, holes=holes).area == area


def test_operators_take_any_shape_and_keep_its_plane():
    floor, hull = rf.Polygon(box(0, 0, 10, 10), plane="xz"), rf.convex_hull(box(8, 0, 12, 10))
    level = (floor | hull) - rf.Polygon(box(4, 4, 2, 2))
    assert (level.area, level.perimeter, level.plane) == (196, 68, "xz")
    assert (rf.Circle((0, 0), 2) & floor).area == pytest.approx(math.pi, rel=1e-3)
    assert (floor & rf.Polygon(box(10, 0, 1, 1))) == floor - floor == rf.Polygon([]) & floor
    with pytest.raises(rf.InputError, match="xy plane"):
        floor | rf.Polygon(box(0, 0, 1, 1), plane="xy")
    with pytest.raises(TypeError):
        floor - (1, 2)


@pytest.mark.parametrize("order", [1, -1])
def test_a_ray_at_a_seam_gets_the_normal_of_the_wall(order):
    tiles = rf.Zones([box(0, 0, 32, 32), box(32, 0, 32, 32)][::order])
    for start in ((0, 64), (64, 64), (32, 64), (-900, 33), (32, 32)):
        assert tiles.raycast(start, (64 - start[0], min(64 - start[1], 31))).normal == (0, 1)
    step = rf.Zones([box(0, 0, 32, 32), box(32, 0, 32, 64)][::order])
    assert step.raycast([(0, 33), (31, 64)], (32, 32)).normal.tolist() == [[-1, 0], [0, 1]]


def test_a_ray_at_a_corner_takes_the_edge_that_faces_it_most():
    room = rf.Polygon(box(0, 0, 8, 8))
    starts = [(-9, -1), (-1, -9), (-1, 9), (7, 1), (1, 7)]
    wanted = [[-1, 0], [0, -1], [-1, 0], [-1, 0], [0, -1]]
    assert room.raycast(starts, (0, 0)).normal.tolist() == wanted
    assert room.raycast((-1, -1), (1, 1)).edge == 0


@pytest.mark.parametrize("seed", range(10))
def test_ties_among_tiles_follow_the_rule_exactly(seed):
    rng = np.random.default_rng(seed)
    zones = [[[box(x, y, 2, 2)]] for x, y in (2 * np.argwhere(rng.random((3, 3)) < 0.6)).tolist()]
    tiles, edges = rf.Zones([part[0][0] for part in zones]), list(map(boundary.edges_of, zones))
    for start, end in rng.integers(-1, 8, (40, 2, 2)).tolist():
        hits = boundary.hits(zones, start, end)

        def rank(time, zone, edge, start=start, end=end):
            a, b = edges[zone][edge]
            slant = Fraction(
                (b[1] - a[1]) * (end[0] - start[0]) - (b[0] - a[0]) * (end[1] - start[1])
            )
            is_inside = reference.locate(zones[zone], start) > 0
            return (
                time,
                any((b, a) in each for each in edges),
                -slant if is_inside else slant,
                zone,
                edge,
            )

        if hits:
            hit = tiles.raycast(start, end)
            assert (hit.zone, hit.edge) == min(rank(*each) for each in hits)[3:]


def test_a_circle_as_a_zone_is_true_to_a_ten_thousandth():
    circle, angles = rf.Circle((0, 0), 1000), np.linspace(0, math.tau, 999)
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    assert (rf.Zones([circle]).lookup(1000.1 * rim) == -1).all()
    assert (rf.Zones([circle]).lookup(999.9 * rim) == 0).all()
    trigger = rf.Trigger([circle])
    trigger.add(circle)
    assert not trigger.update(range(999), 1000.1 * rim)
    assert len(trigger.update(range(999), 999.9 * rim)) == 2 * 999
