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
    """A shape's walls as parts, which are `parts` itself if it is valid. New vertices are rounded,
    and answers on the result are exact. test_walls.py checks that step, and the edges' numbers."""
    outlines = polygon_of(parts).outlines
    if (walls := walls_of(outlines)) is outlines:
        return parts
    return [[list(map(tuple, ring.tolist())) for ring in part] for part in walls.parts()]


def vertices_of(parts):
    return {tuple(vertex) for part in parts for ring in part for vertex in ring}


def check_nearest(parts, points):
    """The nearest edge is exact, and what `clamp` returns is covered."""
    polygon, edges, points = polygon_of(parts), boundary.edges_of(parts), points[:16]
    if not edges:
        return
    for point, clamped in zip(points, polygon.clamp(points).tolist(), strict=True):
        assert reference.locate(parts, clamped) >= 0
        assert (tuple(clamped) == point) == (reference.locate(parts, point) >= 0)
    edges = boundary.edges_of(walls := dissolved(parts))
    found = polygon.nearest(points)
    for point, place, distance, edge, normal in zip(points, *found, strict=True):
        squares = [boundary.squared_distance(*each, point) for each in edges]
        rows = [edge] if walls is parts else np.flatnonzero(np.array(squares) == min(squares))
        assert squares[rows[0]] == min(squares)
        assert (distance == 0) == (min(squares) == 0)
        assert any(
            is_close(place, boundary.foot(*edges[row], point), point, *edges[row]) for row in rows
        )
        assert math.hypot(*normal) == pytest.approx(1)
        assert polygon.nearest(point) == (tuple(place), distance, edge, tuple(normal))


def check_rays(zones, points, random):
    walls = list(map(dissolved, zones))
    shapes = rf.Zones(list(map(polygon_of, zones)))
    starts, ends = random.choices(points, k=12), random.choices(points, k=12)
    for start, end, *hit in zip(starts, ends, *shapes.raycast(starts, ends), strict=True):
        point, fraction, normal, edge, zone = hit
        hits = boundary.hits(walls, start, end)
        if not hits:
            assert (edge, zone, shapes.raycast(start, end)) == (-1, -1, None)
            continue
        time = hits[0][0]
        rows = [row for *place, row in hits if place == [time, zone]]
        assert edge in rows if walls[zone] is zones[zone] else rows
        assert abs(Fraction(fraction) - time) < 1e-13
        ways = zip(reference.exact(start), reference.exact(end), strict=True)
        assert is_close(point, [s + time * (e - s) for s, e in ways], start, end)
        assert shapes.raycast(start, end) == (tuple(point), fraction, tuple(normal), edge, zone)


def is_on_two_edges(polygon, point):
    lines = [[[[(x1, y1), (x2, y2)]]] for x1, y1, x2, y2 in polygon.edges.tolist()]
    return len(reference.covering(lines, point)) > 1


def check_distance_signs(parts, points):
    """The sign is that of `locate`, but for a point on a stretch that two edges share."""
    polygon = polygon_of(parts)
    for point, distance in zip(points, polygon.distance(points).tolist(), strict=True):
        if (distance > 0) - (distance < 0) != (location := reference.locate(parts, point)):
            assert location == 0 < distance and is_on_two_edges(polygon, point)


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
            assert reference.locate(parts, clamped) >= 0
            if polygon.distance(clamped) < radius or not boundary.has_room(walls, clamped, radius):
                # Rounding a new vertex moves its walls by under one step between floats. Only a
                # radius that small may give way to being covered.
                new = vertices_of(walls) - vertices_of(parts)
                assert new
                assert radius < np.spacing(np.abs(list(new)).max())
