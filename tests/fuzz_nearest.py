"""Fuzzer checks of the nearest zones: against fractions on a plane, and pyproj on the globe."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pyproj

import ringfence as rf
from tests import paths, reference
from tests.reference.boundary import squared_distance

GEOD = pyproj.Geod(ellps="WGS84")
METRES_OF_DOUBT = 1e-4


def geometry_of(lines):
    """GeoJSON for some lines, or for points if each has one vertex."""
    if all(len(line) == 1 for line in lines):
        return {"type": "MultiPoint", "coordinates": [line[0] for line in lines]}
    return {"type": "MultiLineString", "coordinates": [ends(line) for line in lines]}


def ends(line):
    return line * 2 if len(line) == 1 else line


def opened(line):
    """A layer whose lines are all closed would be rings."""
    return line[:3] if line[0] == line[-1] else line


def near_zones(rng, make):
    """Points, lines and polygons, alone or mixed, whose vertices often repeat."""
    pool = [make() for _ in range(rng.choice([3, 8, 30]))]
    kinds = rng.choice([[1], [1], [4], [4], [4, 1, 0], [0]])  # The most vertices; 0 for a polygon.
    shapes, edges, areas = [], [], []
    for _ in range(rng.choice([1, 4, 12, 20])):
        most = rng.choice(kinds)
        runs = [rng.choices(pool, k=rng.randint(1, most or 5)) for _ in range(rng.randint(0, 2))]
        runs = [opened(run) for run in runs] if most else [[*run, run[0]] for run in runs]
        areas.append([] if most else [[run] for run in runs])
        shapes.append(geometry_of(runs) if most else paths.polygon_of(areas[-1]))
        edges.append([edge for run in runs for edge in pairwise(ends(run))])
    zones, points = rf.Zones(shapes), [make() for _ in range(4)] + rng.choices(pool, k=2)
    check_on_plane(rng, zones, edges, areas, points)


def check_on_plane(rng, zones, edges, areas, points):
    ranked = [
        sorted(
            (0 if covers else min(squared_distance(*edge, point) for edge in own), zone)
            for zone, own in enumerate(edges)
            for covers in [reference.locate(areas[zone], point) >= 0]
            if own
        )
        for point in points
    ]
    found = zones.nearest(points, k=len(edges))[1]
    limits = [0.0, math.inf, *rng.choices([1.0, *found[np.isfinite(found)].tolist()], k=2)]
    for limit in limits:
        square = math.inf if limit == math.inf else Fraction(limit) ** 2
        within = [[zone for distance, zone in own if distance <= square] for own in ranked]
        k = rng.choice([1, 2, 5, 30])
        near, distances = zones.nearest(points, k=k, max_distance=limit)
        assert near.tolist() == [(own + [-1] * k)[:k] for own in within]
        assert (np.isnan(distances) == (near < 0)).all()
        assert not (distances[:, 1:] < distances[:, :-1]).any() and not (distances > limit).any()
        assert zones.nearest(points, max_distance=limit)[0].tolist() == near[:, 0].tolist()
        pairs = [[row, zone] for row, own in enumerate(within) for zone in sorted(own)]
        assert zones.join(points, max_distance=limit).T.tolist() == pairs
    size = max(map(abs, [*np.ravel(points).tolist(), *zones.outlines.vertices.ravel().tolist()]))
    for own, distances in zip(ranked, found.tolist(), strict=True):
        for (square, _), distance in zip(own, distances, strict=False):
            if square == 0 or 1e-200 < square < 1e200:
                assert abs(distance - math.sqrt(square)) <= size * 2.0**-44


def metres_to_line(line, point):
    """By repeated sampling along each edge, which goes the short way round."""
    least = math.inf
    for (x1, y1), (x2, y2) in pairwise(ends(line)):
        east, low, high = math.remainder(x2 - x1, 360), 0, 1
        for _ in range(7 if (x1, y1) != (x2, y2) else 1):
            shares = np.linspace(low, high, 101)
            places = x1 + shares * east, (y1 + shares * (y2 - y1)).clip(-90, 90)
            metres = GEOD.inv(*places, *np.tile(point, (101, 1)).T)[2]
            at = metres.argmin()
            low, high = shares[max(at - 1, 0)], shares[min(at + 1, 100)]
        least = min(least, metres[at])
    return least


def near_zones_on_globe(rng, _make):
    """Round the antimeridian, a pole or anywhere, from next door or from the antipode."""
    x, y = rng.choice([180, -180, rng.uniform(-180, 180)]), rng.choice([90, -89, 0, 45, -70])
    size = rng.choice([1e-4, 0.1, 3])

    def place():
        east, north = (size * rng.choice([0, 1, -1, rng.uniform(-1, 1)]) for _ in "xy")
        east *= 20 / size if abs(y) == 90 else 1
        return math.remainder(x + east, 360), min(max(y + north, -90), 90)

    most = rng.choice([1, 3])
    lines = [[place() for _ in range(rng.randint(1, most))] for _ in range(rng.randint(1, 8))]
    zones = rf.Zones([geometry_of([line]) for line in lines], crs=4326, antimeridian="short")
    far = rng.uniform(-180, 180), rng.uniform(-90, 90)
    points = [place(), lines[0][0], far, (math.remainder(x + 180, 360), -y)]
    expected = np.array([[metres_to_line(line, point) for line in lines] for point in points])

    k = rng.randint(1, len(lines))
    near, metres = zones.nearest(points, k=k)
    np.testing.assert_allclose(metres, np.sort(expected)[:, :k], rtol=0, atol=METRES_OF_DOUBT)
    own = np.take_along_axis(expected, near, axis=1)
    np.testing.assert_allclose(metres, own, rtol=0, atol=METRES_OF_DOUBT)
    assert all(len(set(row)) == k for row in near.tolist())

    limit, joined = float(rng.choice(metres.ravel())), np.zeros(expected.shape, bool)
    joined[*zones.join(points, max_distance=limit)] = True
    assert (joined == (expected <= limit))[abs(expected - limit) > METRES_OF_DOUBT].all()


CHECKS = [near_zones, near_zones_on_globe]
