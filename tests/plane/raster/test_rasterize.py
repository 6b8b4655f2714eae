import random
import tracemalloc

import numpy as np
import pytest
import shapely

import ringfence as rf
from tests import fuzz, rasters

TRIANGLE = rf.Polygon([(0, 0), (3, 0), (0, 3)])
TRANSFORMS = {
    "plain": (1, 0, 0, 0, 1, 0),
    "flipped": (-0.5, 0, 20.25, 0, -0.5, 20.25),
    "tenths": (0.1, 0, 0.05, 0, 0.3, 0.05),
    "quarter turn": (0, 1, 0, -1, 0, 20),
    "rotated": (0.3, -0.4, 10, 0.4, 0.3, -5),
}


@pytest.fixture(scope="module")
def countries():
    return rf.read_zones("examples/data/countries_110m.geojson")


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_vertices_and_edges_on_centres(transform):
    rings = np.random.default_rng(1).integers(-2, 22, (6, 2, 7, 2)) + 0.5
    zones = rf.Zones([rf.Polygon(ring, holes=[hole]) for ring, hole in rings])
    rasters.check(zones, (45, 130), transform)
    rasters.check(zones, (45, 130), transform, tile=7)


def test_hard_coordinates():
    for seed in range(150):
        rng = random.Random(seed)
        fuzz.masks(rng, fuzz.point_maker(rng))


def test_centres_that_round_to_one():
    far = 2.0**53
    zones = rf.Zones([[(far + 2, far), (far + 8, far + 4), (far, far + 8)]])
    rasters.check(zones, (50, 50), (0.25, 0, far, 0, 0.25, far))


def test_neighbours_leave_no_gap():
    corners = [(0, 0), (9, 0), (9, 9), (0, 9), (0, 0)]
    image = rf.Zones([[*corners[i : i + 2], (4.5, 4.5)] for i in range(4)]).rasterize((9, 9))
    assert np.bincount(image.ravel()).tolist() == [25, 20, 20, 16]


@pytest.mark.parametrize(
    "transform",
    [
        (1, 0, -180, 0, -1, 90),
        (1, 0, -0.5, 0, 1, -90.5),
        (-2.5, 0, 451.25, 0, -1, 90.5),
        (1, 0.1, 0, 0.1, -1, 70),
        (1, 0.1, -190, 0.1, -1, 70),
    ],
)
def test_the_world(countries, transform):
    seam = [zone for zone in countries if zone.bounds[2] >= 180]
    if -1 < transform[2] <= 0:  # The west is past 180°, where only the whole map reaches.
        with pytest.raises(rf.InputError, match="within -180 to 180"):
            seam[0].mask((181, 361), transform)
        seam = [rf.Polygon.from_geometry(zone.__geo_interface__) for zone in seam]
    rasters.check(countries, (181, 361), transform, polygons=seam)


@pytest.mark.parametrize(
    "transform", [(0.5, 0, -200.25, 0, 1, -20.5), (0.5, 0, -200, 0.01, 1, -20)]
)
def test_a_zone_across_the_antimeridian(transform):
    zones = rf.Zones(
        [[(170, -10), (-170, -3), (-173, 11), (171, 7)]], crs=4326, antimeridian="short"
    )
    rasters.check(zones, (40, 801), transform)
    rasters.check(zones, (40, 801), transform, tile=300)
    assert zones[0].mask((40, 801), transform).sum() > 400


def test_hulls_and_shapes_with_no_area():
    assert np.array_equal(rf.convex_hull([(0.5, 0.5), (2.5, 2.5)]).mask((3, 3)), np.eye(3))
    assert rf.convex_hull([(1.5, 0.5)]).mask((1, 3)).tolist() == [[False, True, False]]
    assert not rf.Polygon([]).mask((2, 2)).any()
    assert rf.Zones([]).rasterize((1, 2)).tolist() == [[-1, -1]]


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_no_pixels(shape, transform):
    assert TRIANGLE.mask(shape, transform).shape == shape
    assert rf.Zones([TRIANGLE]).rasterize(shape, transform).shape == shape


def test_types():
    squares = shapely.box(np.arange(129), 0, np.arange(129) + 1, 1)
    assert rf.Zones(squares[:128]).rasterize((1, 1)).dtype == np.int8
    zones = rf.Zones(squares)
    for given, dtype in [(None, np.int16), ("int32", np.int32), (int, np.int64)]:
        image = zones.rasterize((1, 130), dtype=given)
        assert image.dtype == dtype and image[0].tolist() == [*range(129), -1]
    for dtype in ["int8", "uint16", float, "nonsense"]:
        with pytest.raises(rf.InputError, match="129 zones: int16 or int32 or int64"):
            zones.rasterize((1, 1), dtype=dtype)


@pytest.mark.parametrize(
    ("shape", "transform", "message"),
    [
        (5, None, "height, width"),
        ((4, 4, 3), None, "height, width"),
        ((4.0, 4), None, "whole numbers"),
        ((-1, 4), None, "0 or more"),
        ((4, 4), (1, 0, 0, 1), "six numbers"),
        ((4, 4), 2, "six numbers"),
        ((4, 4), np.ones((3, 3)), "six numbers"),
        ((4, 4), (1, 0, np.nan, 0, 1, 0), "finite"),
        ((4, 4), (1, 2, 0, 2, 4, 0), "no area"),
        ((4, 4), (-180, 1, 0, 90, 0, -1), r"GDAL.*\(1.0, 0.0, -180.0, 0.0, -1.0, 90.0\)"),
    ],
)
def test_bad_grids(shape, transform, message):
    with pytest.raises(rf.InputError, match=message):
        TRIANGLE.mask(shape, transform)


def test_too_large_for_memory():
    for fill in (TRIANGLE.mask, rf.Zones([TRIANGLE]).rasterize):
        with pytest.raises(MemoryError, match="10,000,000 by 10,000,000 pixels"):
            fill((10**7, 10**7))


@pytest.mark.parametrize("shape", [(2000, 4000), (1, 8_000_000), (8_000_000, 1)])
def test_memory_is_the_image_and_a_buffer(countries, shape):
    transform = (360 / shape[1], 0, -180, 0, -180 / shape[0], 90)
    countries.rasterize((1, 1))
    tracemalloc.start()
    image = countries.rasterize(shape, transform, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes + 3e6


@pytest.mark.parametrize("transform", [(1, 0, 0, 0, 1, 0), (0.8, 0.3, -2, -0.3, 0.8, 9)])
def test_the_smallest_zone_wins_on_request(transform):
    rng = np.random.default_rng(5)
    corners, sizes = rng.integers(0, 20, (30, 2)) + 0.5, rng.integers(1, 9, (30, 2))
    zones = rf.Zones([None, *shapely.box(*corners.T, *(corners + sizes).T)])
    x, y = rasters.centres((30, 30), transform)
    expected = np.full(x.size, -1)
    for point, zone in sorted(zones.join(x, y).T, key=lambda p: (-zones.areas[p[1]], -p[1])):
        expected[point] = zone
    image = zones.rasterize((30, 30), transform, overlap="smallest")
    assert image.ravel().tolist() == expected.tolist() != zones.lookup(x, y).ravel().tolist()
    assert np.array_equal(image, zones.lookup(x, y, overlap="smallest"))
    assert zones.lookup(x.item(400), y.item(400), overlap="smallest") == expected[400]
    with pytest.raises(rf.InputError, match="overlap= must be one of first, smallest"):
        zones.lookup(1.0, 1.0, overlap="all")
