import pickle
import random
import tracemalloc

import numpy as np
import pytest
import shapely
from scipy.spatial import Delaunay
from shapely.geometry import shape

import ringfence as rf
from ringfence.plane.hull import carve
from tests.reference import concave as reference_concave

RNG = np.random.default_rng(3)
CLOUD = RNG.random((600, 2))
GRID = np.mgrid[:20, :20].reshape(2, -1).T
HARD = {
    "grid": GRID[RNG.random(400) < 0.8],
    "decimal grid": GRID * 0.1,
    "repeats": RNG.integers(0, 12, (500, 2)),
    "collinear runs": np.array([(x, y) for x, y in GRID if x % 9 == 0 or x == y]),
    "UTM": CLOUD * 100 + (500_000, 6_500_000),
    "a millionth wide": CLOUD * 1e-6 + 45,
    "a millionth thick": CLOUD * (1, 1e-6),
    "two clusters": np.vstack([CLOUD[:300], CLOUD[300:] + 1e7]),
}
OPTIONS = [{}, {"ratio": 0}, {"ratio": 0.2}, {"ratio": 0.01, "allow_holes": True}]


def ring_of(count):
    angles, radii = np.random.default_rng(0).uniform((0, 0.6**2), (2 * np.pi, 1), (count, 2)).T
    return np.sqrt(radii)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("name", HARD)
def test_one_valid_polygon_covers_every_point_in_any_order(name, options):
    points = HARD[name]
    hull = rf.concave_hull(points, **options)
    polygon = shape(hull)
    assert polygon.geom_type == "Polygon" and polygon.is_valid and polygon.exterior.is_ccw
    assert shapely.intersects_xy(polygon, *points.T).all()
    assert np.array_equal(hull.vertices, points[hull.indices])
    assert (hull.area, hull.perimeter) == pytest.approx((polygon.area, polygon.length), rel=1e-6)
    assert shape(rf.concave_hull(RNG.permutation(points), **options)).wkb == polygon.wkb


@pytest.mark.parametrize("allow_holes", [False, True])
@pytest.mark.parametrize("ratio", [0, 0.03, 0.1, 0.5, 1])
def test_a_ratio_means_what_it_does_in_shapely(ratio, allow_holes):
    for points in CLOUD, ring_of(600), np.random.default_rng(1).normal(size=(600, 2)):
        theirs = shapely.concave_hull(shapely.multipoints(points), ratio, allow_holes)
        ours = rf.concave_hull(points, ratio=ratio, allow_holes=allow_holes)
        assert ours.area == pytest.approx(theirs.area, rel=0.01)


@pytest.mark.parametrize("count", [200, 20_000])
def test_the_default_follows_a_c_and_opens_a_ring_only_if_asked(count):
    ring = ring_of(count)
    letter = ring[(ring[:, 0] < 0) | (np.abs(ring[:, 1]) > 0.45)]
    hull = rf.concave_hull(letter)
    assert hull.covers([(0, 0), (0.8, 0), (-0.8, 0), (0, 0.8)]).tolist() == [0, 0, 1, 1]
    assert shape(rf.concave_hull(letter, max_edge=hull.max_edge)) == shape(hull)
    assert rf.concave_hull(ring).covers(0, 0)
    assert len(shape(rf.concave_hull(ring, allow_holes=True)).interiors) == 1


def test_the_default_limit_passes_over_one_stray_in_fifty():
    points = [*CLOUD[:51].tolist(), (90, 90)]
    reference_concave.check(random.Random(0), points)
    assert rf.concave_hull(points).max_edge < 1


@pytest.mark.parametrize("plane", [None, "xz"])
@pytest.mark.parametrize(
    "points",
    [[], [(1, 2)], [(1, 2)] * 30, [(3, 3), (1, 1)], [(-k % 7, k % 7 * 0) for k in range(40)]],
)
def test_too_few_or_collinear_points_give_the_convex_hull(points, plane):
    hull, convex = rf.concave_hull(points, plane=plane), rf.convex_hull(points, plane=plane)
    assert hull.indices.tolist() == convex.indices.tolist()
    assert hull.__geo_interface__ == convex.__geo_interface__
    assert (hull.area, hull.perimeter, hull.max_edge) == (0, convex.perimeter, 0)
    assert hull.covers(points).all()
    assert rf.alpha_shape(points, radius=9, plane=plane).parts == []


def test_on_xz_the_hull_faces_up_and_keeps_its_heights():
    points = np.insert(ring_of(300), 1, np.arange(300), axis=1)
    hull = rf.concave_hull(points, plane="xz", allow_holes=True)
    flat = rf.concave_hull(points[:, ::2], allow_holes=True)
    assert shape(hull) == shape(flat).reverse() and hull.area == flat.area
    assert hull.vertices[:, 1].tolist() == hull.indices.tolist()
    assert hull.covers(points).all()
    assert repr(pickle.loads(pickle.dumps(hull))) == repr(hull)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_group_gets_the_hull_that_it_has_alone(options, monkeypatch):
    monkeypatch.setattr(carve, "_CHUNK", 100)
    labels = RNG.geometric(0.4, len(CLOUD))
    hulls = pickle.loads(pickle.dumps(rf.concave_hulls(CLOUD, groups=labels, threads=2, **options)))
    assert list(hulls) == list(dict.fromkeys(labels.tolist()))
    for at, (label, hull) in enumerate(hulls.items()):
        rows = np.flatnonzero(labels == label)
        alone = rf.concave_hull(CLOUD[rows], **options)
        assert hull.indices.tolist() == rows[alone.indices].tolist()
        assert hull.__geo_interface__ == alone.__geo_interface__
        measures = hulls.areas[at], hulls.perimeters[at], hulls.max_edges[at], *hulls.bounds[at]
        assert measures == (alone.area, alone.perimeter, alone.max_edge, *alone.bounds)


def test_no_points_give_no_groups():
    hulls = rf.concave_hulls([], groups=[])
    assert (len(hulls), hulls.areas.size, hulls.bounds.shape) == (0, 0, (0, 4))


@pytest.mark.parametrize("radius", [0.001, 0.02, 0.03, 0.05, np.inf])
def test_an_alpha_shape_is_the_union_of_the_small_triangles(radius):
    corners = CLOUD[Delaunay(CLOUD).simplices]
    triangles = shapely.polygons(corners)
    lengths = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
    small = triangles[lengths.prod(axis=1) / shapely.area(triangles) / 4 <= radius]
    found = shape(rf.alpha_shape(CLOUD, radius=radius))
    assert found.is_valid and found.equals(shapely.union_all(small))


@pytest.mark.parametrize("name", HARD)
def test_an_alpha_shape_is_valid_in_any_order(name):
    points = HARD[name]
    for radius in rf.concave_hull(points).max_edge * np.array([0.15, 0.26, 0.5]):
        found = shape(rf.alpha_shape(points, radius=radius))
        assert found.is_valid
        assert shape(rf.alpha_shape(RNG.permutation(points), radius=radius)).wkb == found.wkb


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ratio": 0.5, "max_edge": 1}, "not both"),
        ({"ratio": 30}, "from 0 to 1, not 30"),
        ({"ratio": np.nan}, "from 0 to 1"),
        ({"max_edge": -1}, "max_edge must be"),
        ({"max_edge": "5km"}, "max_edge must be"),
    ],
)
def test_a_mistaken_option_is_named(options, words):
    with pytest.raises(rf.InputError, match=words):
        rf.concave_hull(CLOUD, **options)


def test_bad_points_and_too_many_are_refused(monkeypatch):
    with pytest.raises(rf.InputError, match="point 1 is not finite"):
        rf.alpha_shape([(0, 0), (np.nan, 1)], radius=1)
    with pytest.raises(rf.InputError, match="limit of 100,000,000"):
        rf.concave_hull(np.broadcast_to(0.0, (10**8 + 1, 2)))
    monkeypatch.setattr(carve, "available_bytes", lambda: 10**7)
    with pytest.raises(rf.InputError, match="GB of memory"):
        rf.concave_hull(np.zeros((10**6, 2)))


def test_memory_is_under_200_bytes_a_point():
    points = RNG.random((50_000, 2))
    rf.concave_hull(CLOUD), rf.alpha_shape(CLOUD, radius=1)
    tracemalloc.start()
    rf.concave_hull(points, ratio=0, allow_holes=True)
    rf.alpha_shape(points, radius=0.003)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(points)
