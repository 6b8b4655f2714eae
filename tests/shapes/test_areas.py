"""Areas and distances, and the choices that they make."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import shapely

import ringfence as rf
from ringfence.plane.overlay import sweep

SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]
BOW_TIE = [(0, 0), (4, 4), (4, 0), (0, 4)]


def exact_area(ring):
    closed = [(Fraction(x), Fraction(y)) for x, y in [*ring, ring[0]]]
    return abs(sum(a[0] * b[1] - a[1] * b[0] for a, b in pairwise(closed))) / 2


def squared_distance(ring, point):
    def to_edge(a, b):
        (ax, ay), (bx, by), (x, y) = ([*map(Fraction, each)] for each in (a, b, point))
        length = (bx - ax) ** 2 + (by - ay) ** 2
        share = min(max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / (length or 1), 0), 1)
        return (ax + share * (bx - ax) - x) ** 2 + (ay + share * (by - ay) - y) ** 2

    return min(to_edge(a, b) for a, b in pairwise([*ring, ring[0]]))


@pytest.mark.parametrize(
    ("zone", "area"),
    [
        (BOW_TIE, 8),
        (SQUARE * 2, 0),
        (rf.Polygon(SQUARE, holes=[[(1, 1), (2, 1), (2, 2), (1, 2)]]), 15),
        (rf.Polygon(SQUARE, holes=[[(3, 3), (5, 3), (5, 5), (3, 5)]]), 15),
        (shapely.Polygon(SQUARE, [[(3, 3), (5, 3), (5, 5), (3, 5)]]), 18),
        (rf.Polygon(SQUARE, holes=[[(6, 0), (7, 0), (7, 1), (6, 1)]]), 16),
        (shapely.Polygon(SQUARE, [[(6, 0), (7, 0), (7, 1), (6, 1)]]), 17),
        (shapely.MultiPolygon([shapely.box(0, 0, 4, 4), shapely.box(2, 2, 6, 6)]), 28),
        (shapely.MultiPolygon([shapely.box(0, 0, 4, 4)] * 2), 16),
        ([(0, 0), (1, 1)], 0),
        ([(3, 3)], 0),
        (None, 0),
    ],
)
def test_an_area_is_that_of_what_is_covered(zone, area):
    assert rf.Zones([zone, SQUARE]).areas.tolist() == [area, 16]
    in_degrees = rf.Zones([zone, SQUARE], crs=4326).areas
    assert in_degrees[0] / in_degrees[1] == pytest.approx(area / 16, rel=2e-3)


@pytest.mark.parametrize("crs", [None, 4326, 32631])
def test_a_bow_tie_is_not_smaller_than_an_eighth_of_it(crs):
    zones = rf.Zones([BOW_TIE, shapely.box(0, 1.5, 1, 2.5)], crs=crs)
    assert zones.count([(0.5, 2)], overlap="smallest").tolist() == [0, 1]


@pytest.mark.parametrize("scale", [1, 1e-170, 1e150])
def test_planar_areas_rank_exactly(scale):
    sides = np.arange(1, 13) / 10
    boxes = [
        [(0, 0), (a * scale, 0), (a * scale, b * scale), (0, b * scale)]
        for a in sides
        for b in sides
    ]
    zones, exact = rf.Zones(boxes), list(map(exact_area, boxes))
    assert zones.areas == pytest.approx(list(map(float, exact)), rel=3e-16, abs=0)
    assert zones._map.areas.ranks.tolist() == list(map(sorted(set(exact)).index, exact))


def test_a_long_ring_far_from_the_origin_keeps_its_digits():
    angles = np.linspace(0, 6.2, 500)
    ring = (np.column_stack([np.cos(angles), np.sin(angles)]) + 5e8).tolist()
    assert rf.Zones([ring, ring[::-1]]).areas == pytest.approx(float(exact_area(ring)), rel=3e-16)


@pytest.mark.parametrize("crs", [None, 4326, 3857])
def test_of_equal_zones_the_first_wins_whatever_the_winding(crs):
    random = np.random.default_rng(0)
    for corners in random.uniform(-8, 8, (60, 3, 2)) + random.uniform(-70, 70, (60, 1, 2)):
        zones = rf.Zones([corners, corners[::-1], np.roll(corners, 1, axis=0)], crs=crs)
        assert zones.count([corners.mean(axis=0)], overlap="smallest").tolist() == [1, 0, 0]


@pytest.mark.parametrize("seed", range(4))
def test_the_sweep_passes_only_valid_zones_and_all_that_touch_nowhere(seed):
    rng = np.random.default_rng(seed)

    def ring(corners, size):
        points = rng.integers(0, size, (rng.integers(3, corners), 2)) + rng.integers(
            0, 20 - size, 2
        )
        if rng.random() < 0.7:
            points = points[np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))]
        return points[:: rng.choice([1, -1])]

    shapes = [
        shapely.MultiPolygon(
            [(ring(12, 18), [ring(5, 4)] * rng.integers(2))] + [(ring(5, 4), [])] * rng.integers(2)
        )
        for _ in range(1500)
    ]
    zones = rf.Zones(shapes)
    is_simple, is_valid = sweep(zones.outlines)[0], shapely.is_valid(shapes)
    assert is_valid[is_simple].all()
    assert is_simple[is_valid & shapely.is_simple(shapely.boundary(shapes))].all()
    assert 300 < is_simple.sum() < 1200
    assert zones.areas[is_valid].tolist() == shapely.area(shapes)[is_valid].tolist()


def test_a_long_spiky_ring_needs_no_help_from_shapely(monkeypatch):
    monkeypatch.delattr(shapely, "is_valid")
    angles, reach = np.linspace(0, 2 * np.pi, 100_000, endpoint=False), np.tile([1, 100], 50_000)
    star = rf.Polygon(reach * np.cos(angles), reach * np.sin(angles))
    assert star.area == pytest.approx(100 * np.pi)


def test_a_ring_that_crosses_itself_past_the_limit_is_refused():
    scribble = rf.Polygon(np.random.default_rng(0).random((2000, 2)))
    with pytest.raises(rf.InputError, match=r"too tangled to measure.* 52,001 crossings"):
        _ = scribble.area
    with pytest.raises(rf.InputError, match="zone 2 is too tangled"):
        _ = rf.Zones([SQUARE, BOW_TIE, scribble]).areas
    assert scribble.perimeter > 1000
    assert abs(scribble.distance(0.5, 0.5)) < 0.01


def test_the_nearest_planar_zone_is_exact():
    random = np.random.default_rng(2)
    for _ in range(25):
        rings = (random.integers(0, 9, (6, 3, 2)) / 10).tolist()
        zones, points = rf.Zones(rings), random.integers(-9, 19, (25, 2)) / 10
        points = points[zones.lookup(points) < 0]
        squares = [[squared_distance(ring, point) for ring in rings] for point in points]
        for limit in 9, 0.5, 0.3:
            best = [
                row.index(min(row)) if min(row) <= Fraction(limit) ** 2 else -1 for row in squares
            ]
            assert zones.nearest(points, max_distance=limit)[0].tolist() == best


def test_each_counts_in_every_zone_but_once_on_a_border():
    left, right, over = shapely.box(0, 0, 2, 2), shapely.box(2, 0, 4, 2), shapely.box(1, 1, 3, 9)
    zones = rf.Zones([left, right, over])
    expected = {
        (0.5, 0.5): [1, 0, 0],
        (2, 0.5): [1, 0, 0],
        (1.5, 1.5): [1, 0, 1],
        (2, 1.5): [0, 0, 1],
        (2, 1): [1, 0, 0],
        (3, 1.5): [0, 1, 0],
        (8, 8): [0, 0, 0],
    }
    for point, counts in expected.items():
        assert zones.count([point]).tolist() == counts
    points = np.tile(list(expected), (50_000, 1))
    assert zones.count(points, threads=2).tolist() == [200_000, 50_000, 100_000]
    assert (
        zones.count(points, overlap="all").tolist() == np.bincount(zones.join(points)[1]).tolist()
    )
    with pytest.raises(rf.InputError, match="overlap= must be one of each"):
        zones.count(points, overlap="most")
