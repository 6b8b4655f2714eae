"""Check `nearest`, `clamp`, `raycast` and `intersects` against the exact reference."""

import math
from fractions import Fraction

import numpy as np
import pytest

import ringfence as rf
from ringfence.plane.walls import walls_of
from tests import reference
from tests.paths import polygon_of
from tests.reference import boundary

SHARES = [2.0**-60, 0.01, 0.125, 0.25]


def is_close(point, wanted, *coordinates):
    room = Fraction(max(np.abs(coordinates).max(), 2e-308)) / 2**42
    return all(abs(Fraction(a) - b) <= room for a, b in zip(point, wanted, strict=True))


def dissolved(parts):
    """The same shape with no buried edges. Its new vertices are rounded, and answers on it are
    exact. tests/shapes/test_walls.py checks that step itself."""
    walls = walls_of(polygon_of(parts).outlines)
    return [[list(map(tuple, ring.tolist())) for ring in part] for part in walls.parts()]


def check_nearest(parts, points):
    """The nearest edge is exact, and what `clamp` returns is covered."""
    polygon, edges, points = polygon_of(parts), boundary.edges_of(parts), points[:16]
    if not edges:
        return
    for point, clamped in zip(points, polygon.clamp(points).tolist(), strict=True):
        assert reference.locate(parts, clamped) >= 0
        assert (tuple(clamped) == point) == (reference.locate(parts, point) >= 0)
    polygon, edges = polygon_of(parts := dissolved(parts)), boundary.edges_of(parts)
    found = polygon.nearest(points)
    for point, place, distance, edge, normal in zip(points, *found, strict=True):
        squares = [boundary.squared_distance(*each, point) for each in edges]
        assert squares[edge] == min(squares)
        assert (distance == 0) == (min(squares) == 0)
        assert is_close(place, boundary.foot(*edges[edge], point), point, *edges[edge])
        assert math.hypot(*normal) == pytest.approx(1)
        assert polygon.nearest(point) == (tuple(place), distance, edge, tuple(normal))


def check_rays(zones, points, random):
    zones = list(map(dissolved, zones))
    shapes = rf.Zones(list(map(polygon_of, zones)))
    starts, ends = random.choices(points, k=12), random.choices(points, k=12)
    for start, end, *hit in zip(starts, ends, *shapes.raycast(starts, ends), strict=True):
        point, fraction, normal, edge, zone = hit
        hits = boundary.hits(zones, start, end)
        if not hits:
            assert (edge, zone, shapes.raycast(start, end)) == (-1, -1, None)
            continue
        time = hits[0][0]
        assert (time, zone, edge) in hits
        assert abs(Fraction(fraction) - time) < 1e-13
        ways = zip(reference.exact(start), reference.exact(end), strict=True)
        assert is_close(point, [s + time * (e - s) for s, e in ways], start, end)
        assert shapes.raycast(start, end) == (tuple(point), fraction, tuple(normal), edge, zone)


def check_intersects(zones):
    first, *others = zones
    polygon, wanted = polygon_of(first), [boundary.intersect(first, each) for each in zones]
    assert polygon.intersects(rf.Zones(list(map(polygon_of, zones)))).tolist() == wanted
    assert [polygon_of(each).intersects(polygon) for each in others] == wanted[1:]


def check_room(parts, points, share):
    """What `clamp` returns has room for this share of the shape's size."""
    polygon, walls = polygon_of(parts), dissolved(parts)
    left, bottom, right, top = polygon.bounds
    if not (radius := share * min(right / 2 - left / 2, top / 2 - bottom / 2)) > 0:
        return
    for point in points[:4]:
        try:
            clamped = polygon.clamp(point, radius=radius)
        except rf.InputError:
            assert not boundary.has_room(walls, point, radius) or polygon.distance(point) < radius
        else:
            assert boundary.has_room(walls, clamped, radius)
            assert reference.locate(parts, clamped) >= 0
            assert polygon.distance(clamped) >= radius
