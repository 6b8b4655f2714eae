"""`area`, `perimeter`, `centroid`, `vertices` and `sample`."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given

import ringfence as rf
from tests import reference, strategies
from tests.paths import polygon_of

ROOM = [(0, 0), (8, 0), (8, 6), (0, 6)]
PILLAR = [(1, 1), (3, 1), (3, 4), (1, 4)]
COMB = [(x + step, y) for x in range(0, 40, 2) for step, y in ((0, 1), (0, 9 + x), (1, 9), (1, 1))]
SHAPES = {
    "a hole": ([[ROOM, PILLAR]], 42, (30 / 7, 43 / 14)),
    "a bow tie": ([[[(0, 0), (8, 8), (8, 0), (0, 8)]]], 32, (4, 4)),
    "parts that overlap": ([[ROOM], [[(4, 0), (12, 0), (12, 6), (4, 6)]]], 72, (6, 3)),
    "a hole that sticks out": ([[ROOM, [(6, 0), (12, 0), (12, 6), (6, 6)]]], 60, (5.8, 3)),
    "an island": ([[ROOM, PILLAR], [[(1, 2), (3, 2), (3, 3), (1, 3)]]], 44, (46 / 11, 67 / 22)),
    "a spike": ([[[(0, 0), (8, 0), (8, 6), (20, 20), (8, 6), (0, 6)]]], 48, (4, 3)),
}


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("name", SHAPES)
def test_the_measures_are_of_what_is_covered(name, way):
    parts, area, centroid = SHAPES[name]
    polygon = polygon_of([[ring[::way] for ring in part] for part in parts])
    assert polygon.area == area == rf.Zones([polygon]).areas[0]
    assert polygon.centroid == pytest.approx(centroid)
    assert polygon.sample(40_000, rng=0).mean(axis=0) == pytest.approx(centroid, abs=0.06)


def test_vertices_and_perimeter():
    polygon = rf.Polygon([*ROOM, ROOM[0]], holes=[PILLAR])
    assert polygon.vertices.tolist() == [list(vertex) for vertex in ROOM + PILLAR]
    assert polygon.perimeter == 38
    assert not polygon.vertices.flags.writeable


@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 4.5e6), (2.0**-500, 0), (2.0**500, 0)])
def test_far_from_ordinary_numbers(scale, offset):
    ring = np.array([(0, 0), (6, 0), (0, 3)]) * scale + offset
    triangle = rf.Polygon(ring)
    assert triangle.area == float(reference.area(ring))
    assert triangle.centroid == pytest.approx(ring.mean(axis=0), rel=1e-15, abs=0)
    assert (triangle.sample(9000, rng=0) - offset).mean(axis=0) / scale == pytest.approx(
        (2, 1), 0.03
    )


def test_with_no_area():
    assert rf.Polygon([(0, 0), (1, 1), (4, 4)]).centroid == (2, 2)
    assert rf.Polygon([(3, 5)]).centroid == (3, 5)
    empty = rf.Polygon([])
    assert (empty.area, empty.perimeter, empty.vertices.shape) == (0, 0, (0, 2))
    assert np.isnan(empty.centroid).all()
    for shape in (empty, rf.Polygon([(0, 0), (1, 1), (4, 4)]), rf.Circle((0, 0), 0)):
        assert shape.sample(0).shape == (0, 2)
        with pytest.raises(rf.InputError, match="no area"):
            shape.sample(1)


@pytest.mark.parametrize("seed", range(10))
def test_samples_are_uniform(seed):
    rng = np.random.default_rng(seed)
    ring = np.array([*COMB, (39, 0), (0, 0)]) if seed == 0 else rng.integers(0, 9, (12, 2))
    polygon, count = rf.Polygon(ring), 50_000
    faces = shapely.polygonize([shapely.union_all([shapely.LinearRing(ring)])]).geoms
    inside = [f for f in faces if reference.locate([[ring]], f.point_on_surface().coords[0]) > 0]
    points, region = polygon.sample(count, rng), shapely.union_all(inside)
    counts, x, y = np.histogram2d(*points.T, bins=7)
    cells = shapely.box(x[:-1, None], y[:-1], x[1:, None], y[1:])
    expected = count * shapely.area(shapely.intersection(cells, region)) / region.area
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected) + 1).all()
    assert polygon.area == pytest.approx(region.area)


def test_the_spikes_of_a_star_are_sampled_by_their_areas():
    rng, count = np.random.default_rng(0), 50_000
    tips = rng.uniform(0.1, 1, 2000) * np.exp(2j * np.pi * np.arange(2000) / 2000)
    x, y = rf.Polygon(tips.real, tips.imag).sample(count, rng).T
    wedges = (tips.conj() * np.roll(tips, -1)).imag.reshape(50, -1).sum(axis=1)
    counts = np.histogram(np.arctan2(y, x) % (2 * np.pi), 50, (0, 2 * np.pi))[0]
    expected = count * wedges / wedges.sum()
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected)).all()


def test_a_sliver_is_sampled_along_its_length():
    sliver = rf.Polygon([(0, 0), (1e6, 1e6), (1e6, 1e6 + 1e-9), (0, 1e-9)])
    points = sliver.sample(4000, rng=0)
    assert sliver.covers(points).all()
    assert np.quantile(points[:, 0], [0.25, 0.75]) == pytest.approx([25e4, 75e4], abs=4e4)


@given(strategies.zones_and_points())
def test_every_sample_is_covered(case):
    polygon = polygon_of(parts := case[0][0])
    try:
        points = polygon.sample(12, rng=0)
    except rf.InputError as error:
        assert "no area" in str(error)
    else:
        assert all(reference.locate(parts, point) >= 0 for point in points)


def test_seeds_and_bad_arguments():
    room, rng = rf.Polygon(ROOM), np.random.default_rng(5)
    assert (
        np.vstack([room.sample(2, rng), room.sample(3, rng)]).tolist() == room.sample(5, 5).tolist()
    )
    for n, seed, message in ((-1, 0, "n must"), (2.5, 0, "n must"), (1, "x", "rng must")):
        with pytest.raises(rf.InputError, match=message):
            room.sample(n, seed)
    with pytest.raises(MemoryError, match="do not fit"):
        room.sample(10**13)


def test_a_circle_is_sampled_uniformly():
    points = rf.Circle((10, 20), 2).sample(20_000, rng=0)
    assert np.median(np.hypot(*(points - (10, 20)).T)) == pytest.approx(math.sqrt(2), 0.01)
    assert points.mean(axis=0) == pytest.approx((10, 20), abs=0.03)
