"""Check `nearest`, `clamp`, `raycast` and `intersects` against the exact reference."""

import math
from fractions import Fraction

import numpy as np
import pytest

import ringfence as rf
from tests import reference
from tests.paths import polygon_of
from tests.reference import boundary

SHARES = [2.0**-60, 0.01, 0.125, 0.25]


def is_close(point, wanted, *coordinates):
    room = Fraction(max(np.abs(coordinates).max(), 2e-308)) / 2**42
    return all(abs(Fraction(a) - b) <= room for a, b in zip(point, wanted, strict=True))


def check_nearest(parts, points):
    """The nearest edge is exact, and what `clamp` returns is covered."""
    polygon, edges, points = polygon_of(parts), boundary.edges_of(parts), points[:16]
    if not edges:
        return
    found = polygon.nearest(points)
    for point, place, distance, edge, normal in zip(points, *found, strict=True):
        squares = [boundary.squared_distance(*each, point) for each in edges]
        assert squares[edge] == min(squares)
        assert (distance == 0) == (min(squares) == 0)
        assert is_close(place, boundary.foot(*edges[edge], point), point, *edges[edge])
        assert math.hypot(*normal) == pytest.approx(1)
        assert polygon.nearest(point) == (tuple(place), distance, edge, tuple(normal))
    for point, clamped in zip(points, polygon.clamp(points).tolist(), strict=True):
        assert reference.locate(parts, clamped) >= 0
        assert (tuple(clamped) == point) == (reference.locate(parts, point) >= 0)


def check_rays(zones, points, random):
    shapes = rf.Zones(list(map(polygon_of, zones)))
    starts, ends = random.choices(points, k=12), random.choices(points, k=12)
    for start, end, *hit in zip(starts, ends, *shapes.raycast(starts, ends), strict=True):
        point, fraction, normal, edge, zone = hit
        hits = boundary.hits(zones, start, end)
        if not hits:
            assert (edge, zone, shapes.raycast(start, end)) == (-1, -1, None)
            continue
        time, first_zone, first_edge = hits[0]
        a, b = boundary.edges_of(zones[first_zone])[first_edge]
        assert zone == first_zone
        assert edge == first_edge or (a == b and (time, zone, edge) in hits)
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
    polygon = polygon_of(parts)
    left, bottom, right, top = polygon.bounds
    if not (radius := share * min(right / 2 - left / 2, top / 2 - bottom / 2)) > 0:
        return
    for point in points[:4]:
        try:
            clamped = polygon.clamp(point, radius=radius)
        except rf.InputError:
            assert not boundary.has_room(parts, point, radius) or polygon.distance(point) < radius
        else:
            assert boundary.has_room(parts, clamped, radius)
            assert polygon.distance(clamped) >= radius
