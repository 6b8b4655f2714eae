"""Fuzzer cases for shapes in zones, and for the polygons of a label image."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import shapely

import ringfence as rf
from tests import strategies
from tests.reference import overlaps as reference


def zones_of(shapes):
    return rf.Zones([{"type": "MultiPolygon", "coordinates": parts} for parts in shapes])


def check_pairs(shapes, zones):
    found = zones_of(zones).overlaps(zones_of(shapes))
    expected = [
        [row, zone]
        for row, shape in enumerate(shapes)
        for zone, parts in enumerate(zones)
        if reference.touch(shape, parts)
    ]
    assert found.pairs.T.tolist() == expected
    return found


def check_sizes(shapes, zones):
    """A new vertex is rounded, which moves an area by about an edge's length times that."""
    found = check_pairs(shapes, zones)
    for at, (row, zone) in enumerate(found.pairs.T):
        whole, other, shared = reference.areas(shapes[row], zones[zone])
        points = np.array(
            [edge[0] for edge in reference.edges_of(shapes[row] + zones[zone])], float
        )
        error = 64 * Fraction(np.spacing(np.abs(points).max())) * Fraction(np.ptp(points, 0).max())
        assert found.size[at] >= 0
        assert 0 <= found.iou[at] <= 1
        assert 0 <= found.share[at] <= 1
        if whole > error:
            assert abs(Fraction(found.size[at]) - shared) <= error
            assert abs(found.share[at] - shared / whole) <= 2 * error / whole
            union = whole + other - shared
            assert abs(found.iou[at] - shared / union) <= 4 * error / union


def check_label_polygons(image, transform=None):
    zones = rf.label_polygons(image, transform)
    labels = zones.attributes["label"].to_pylist()
    assert labels == sorted(set(image.ravel().tolist()) - {0})
    assert (np.array([*labels, 0])[zones.rasterize(image.shape, transform)] == image).all()
    for zone, label in zip(zones, labels, strict=True):
        shape = shapely.geometry.shape(zone)
        assert shape.is_valid
        assert shape.equals_exact(shapely.orient_polygons(shape), 0)
        assert transform or shape.area == (image == label).sum()
    return zones


def random_shapes(rng, make, most_vertices):
    def ring():
        return [make() for _ in range(rng.randint(1, most_vertices))]

    def part():
        return [ring() for _ in range(rng.choice([1, 1, 2]))]

    return [[part() for _ in range(rng.choice([0, 1, 1, 1, 2]))] for _ in range(rng.randint(1, 3))]


def moderate_points(rng):
    """Points whose areas fit a float. On a grid, shapes share edges and vertices."""
    scale = rng.choice([1, 1, 0.1, 2.0**-200, 2.0**200])
    shift, reach = rng.choice([0, 0, 1000]), rng.choice([2, 4, 1000])
    return lambda: tuple((rng.randint(-reach, reach) + shift) * scale for _ in "xy")


def touching_shapes(rng, make):
    most = rng.choice([3, 6, 24])
    check_pairs(random_shapes(rng, make, most), random_shapes(rng, make, most))


def small_shapes(rng, make):
    """Small shapes at and near the zones' vertices."""
    zones = random_shapes(rng, make, 8)
    places = [point for parts in zones for point in strategies.probes_of(parts)]
    places = [make(), *rng.sample(places, min(len(places), 8))]
    shapes = [[[[(x, y), (x * 0.999, y), (x, y * 0.999)]]] for x, y in places]
    check_pairs(shapes, zones)


def shared_areas(rng, _):
    make = moderate_points(rng)
    zones = random_shapes(rng, make, 6)
    check_sizes([*random_shapes(rng, make, 6), zones[0]], zones)


def convex_overlaps(rng, _):
    """Each hull also meets itself, and a copy that is turned by next to nothing."""
    make, turn = moderate_points(rng), rng.choice([1e-15, 1e-12, 1e-6])
    hulls = [rf.convex_hull([make() for _ in range(rng.randint(3, 8))]).vertices for _ in range(2)]
    hulls.append(hulls[0][::-1] @ [[1, turn], [-turn, 1]])
    shapes = [[[hull.tolist()]] for hull in hulls]
    check_sizes(shapes, shapes[:2])
    for hull in hulls:
        many = rf.Zones([hulls[0]]).overlaps([hull]).iou.sum()
        assert rf.Polygon(hull).iou(rf.Polygon(hulls[0])) == pytest.approx(many, abs=1e-15)


def shared_lengths(rng, _):
    """On whole numbers, and in zones that need no new vertex, so that borders are exact."""
    zones = check_label_polygons(np.array([rng.choices(range(3), k=5) for _ in range(5)]))
    line = [(rng.randint(-1, 6), rng.randint(-1, 6)) for _ in range(rng.randint(2, 6))]
    found = zones.overlaps([shapely.LineString(line)])
    for zone, size in zip(found.pairs[1], found.size, strict=True):
        parts = [[ring.tolist() for ring in part] for part in zones[zone].outlines.parts()]
        lengths = [
            math.dist(*edge) * reference.covered_share(edge, parts) for edge in pairwise(line)
        ]
        assert size == pytest.approx(sum(lengths), abs=1e-12)


def label_images(rng, _):
    width, labels = rng.randint(1, 12), range(rng.choice([2, 2, 3, 9]))
    image = np.array([rng.choices(labels, k=width) for _ in range(rng.randint(1, 12))])
    turn = rng.uniform(0, 7)
    turned = math.cos(turn), -math.sin(turn), 100.0, math.sin(turn), math.cos(turn), -3.0
    check_label_polygons(image, rng.choice([None, (0.1, 0, 20, 0, -0.1, 50), turned]))


CHECKS = [
    touching_shapes,
    small_shapes,
    shared_areas,
    convex_overlaps,
    shared_lengths,
    label_images,
]
