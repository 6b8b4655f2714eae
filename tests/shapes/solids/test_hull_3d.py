"""Hulls in space, against exact fractions and Qhull."""

import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import cbook
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import ringfence as rf
from ringfence.space import hulls as hull_drivers
from ringfence.space import least_box
from tests.reference import solids

TURN = Rotation.from_euler("xyz", (0.3, 0.7, 1.1)).as_matrix()
LATTICE = np.mgrid[:4, :4, :4].reshape(3, -1).T.astype(float)
UTM = np.array([500_000.0, 4_500_000.0, 100.0])
TETRAHEDRON = [(0, 0, 0), (6, 0, 0), (0, 6, 0), (0, 0, 6)]


def gaussian(size, seed=0):
    return np.random.default_rng(seed).normal(size=(size, 3))


def sphere(size):
    return gaussian(size) / np.linalg.norm(gaussian(size), axis=1, keepdims=True)


def rims(size):
    angles = np.linspace(0, math.tau, size, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles), np.arange(size) % 2])


HARD = {
    "lattice": LATTICE,
    "turned lattice": LATTICE @ TURN,
    "sheared lattice": LATTICE @ [(1, 2, 3), (0, 1, 5), (2, 0, 1)],
    "lattice of tenths at UTM": LATTICE / 10 + UTM,
    "octahedron": LATTICE[np.abs(LATTICE - 1).sum(axis=1) <= 2],
    "repeats": np.repeat(gaussian(12), 3, axis=0),
    "signed zeros": np.array([*TETRAHEDRON, (-0.0, -0.0, -0.0), (6, -0.0, 0)]),
    "rims": rims(60),
    "nearly flat": gaussian(40) * (1, 1, 0) @ TURN,
    "nearly straight": gaussian(30) * (1, 0, 0) @ TURN,
    "flat": gaussian(20) * (1, 0, 1),
    "flat and tilted": LATTICE @ [(1, 0, 1), (0, 1, 1), (1, 1, 2)],
    "straight": np.outer([2, 0, 5, 3, 5], (1.0, 2, -3)),
    "one": np.ones((3, 3)),
    "huge": LATTICE @ TURN * 1e300,
    "as wide as floats go": (LATTICE - 1.5) * 1.1e308,
    "subnormal": LATTICE @ TURN * 1e-320,
    "a scale for each axis": gaussian(20) * (1e300, 1e-300, 1),
    "huge beside tiny": np.vstack([gaussian(8) * 1e300, gaussian(8, 1) * 1e-310]),
}
hard = pytest.mark.parametrize("points", HARD.values(), ids=HARD)


@hard
def test_corners_faces_and_locations_are_exact(points):
    hull = rf.convex_hull_3d(points)
    solids.check_hull(points, hull)
    solids.check_locations(hull, np.vstack([points[:12], (points / 2 + points[::-1] / 2)[:12]]))
    assert hull.covers(points).all()


@hard
def test_only_the_shape_matters(points):
    hull = rf.convex_hull_3d(points)
    for others in np.random.default_rng(1).permutation(points), hull.vertices[::-1]:
        again = rf.convex_hull_3d(*others.T)
        assert np.array_equal(others[again.faces], points[hull.faces])
        assert repr((again.volume, again.area)) == repr((hull.volume, hull.area))


def elevations():
    heights = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"]
    return np.column_stack([*np.indices(heights.shape).reshape(2, -1) * 90, heights.ravel()])


LARGE = {
    "gaussian": lambda: gaussian(150_000),
    "ball": lambda: sphere(60_000) * np.random.default_rng(2).random((60_000, 1)) ** (1 / 3),
    "sphere": lambda: sphere(21_000),
    "tilted slab, twice": lambda: np.tile(gaussian(40_000) * (1, 1, 1e-3) @ TURN, (2, 1)),
    "repeats": lambda: np.random.default_rng(2).integers(0, 9, (50_000, 3)),
    "rims": lambda: rims(3000),
    "real elevations": elevations,
}


@pytest.mark.parametrize("make", LARGE.values(), ids=LARGE)
def test_large_hulls_match_qhull_with_or_without_the_filter_and_threads(make):
    points = make()
    hull, theirs = rf.convex_hull_3d(points, threads=1), ConvexHull(points)
    assert np.array_equal(hull.vertices, np.unique(points[theirs.vertices], axis=0))
    assert (hull.volume, hull.area) == pytest.approx((theirs.volume, theirs.area), rel=1e-10)
    unfiltered = rf.convex_hulls_3d(points, groups=np.zeros(len(points), int))[0]
    assert np.array_equal(hull.faces, unfiltered.faces)
    assert np.array_equal(hull.faces, rf.convex_hull_3d(points, threads=3).faces)
    assert hull.covers(points).all()


def test_the_worlds_places_on_the_globe(shared):
    places = pd.read_csv(shared / "data/places.csv.gz", nrows=30_000)
    lon, lat = (np.radians(places.filter(regex=f"^{name}").iloc[:, 0]) for name in ("lo", "lat"))
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    hull = rf.convex_hull_3d(points)
    assert hull.volume == pytest.approx(ConvexHull(points).volume, rel=1e-10)
    assert not hull.locate(hull.vertices).any() and hull.covers(points).all()


@pytest.mark.parametrize(
    ("points", "volume", "area", "centroid"),
    [
        (TETRAHEDRON, 36, 54 + 18 * 3**0.5, (1.5, 1.5, 1.5)),
        (LATTICE + UTM, 27, 54, UTM + 1.5),
        (LATTICE * 2.0**400, math.inf, 54 * 2.0**800, [1.5 * 2.0**400] * 3),
        (LATTICE * 2.0**-400, 0, 54 * 2.0**-800, [1.5 * 2.0**-400] * 3),
        ([(0, 0, 1), (3, 0, 1), (0, 3, 1), (1, 1, 1)], 0, 9, (1, 1, 1)),
        ([(0, 0, 0), (1, 1, 1), (4, 4, 4)], 0, 0, (2, 2, 2)),
        ([(1, 2, 3)], 0, 0, (1, 2, 3)),
    ],
)
def test_measures(points, volume, area, centroid):
    hull = rf.convex_hull_3d(points)
    expected = pytest.approx((volume, area, *centroid), rel=1e-14, abs=0)
    assert (hull.volume, hull.area, *hull.centroid) == expected
    assert hull.bounds == (*np.min(points, axis=0), *np.max(points, axis=0))


@pytest.mark.parametrize("nothing", [[], np.empty((0, 3))])
def test_no_points(nothing):
    hull = rf.convex_hull_3d(nothing)
    assert (len(hull), hull.volume, hull.vertices.shape, hull.faces.shape) == (0, 0, (0, 3), (0, 3))
    assert np.isnan([*hull.bounds, *hull.centroid]).all() and not hull.covers(0, 0, 0)
    for fit in hull.min_sphere, hull.oriented_box:
        with pytest.raises(rf.InputError, match="no points"):
            fit()
    hulls = rf.convex_hulls_3d(nothing, groups=[])
    assert (len(hulls), hulls.volumes.shape, hulls.bounds.shape) == (0, (0,), (0, 6))


def test_every_form_of_points_gives_the_same_hull():
    points = gaussian(30).astype(np.float32)
    x, y, z = points.T
    forms = [
        *(points.tolist(), np.asfortranarray(points, float), points.reshape(5, 6, 3)),
        pd.DataFrame({"id": 1, "Z": z, "Y": y, "X": x}),
        {"x": x, "y": y, "z": z},
        [{"x": x, "y": y, "z": z} for x, y, z in points],
    ]
    hull = rf.convex_hull_3d(points)
    assert hull.vertices.dtype == np.float32
    for form in forms:
        assert np.array_equal(rf.convex_hull_3d(form).faces, hull.faces)
        assert hull.covers(form).all()


@pytest.mark.parametrize("size", [5, 1000, 30_000])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("axis", range(3))
def test_a_point_that_is_not_finite_is_named(size, bad, axis):
    points = gaussian(size)
    points[3] = 0
    points[3, axis] = bad
    with pytest.raises(rf.InputError, match="point 3 is not finite"):
        rf.convex_hull_3d(points)
    with pytest.raises(rf.InputError, match="point 3 is not finite"):
        rf.convex_hulls_3d(points, groups=np.arange(size) % 2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rf.convex_hull(TETRAHEDRON), "convex_hull_3d"),
        (lambda: rf.convex_hull_3d([(0, 0), (1, 1)]), "three components"),
        (lambda: rf.convex_hull_3d(np.ones((3, 9))), r"\(n, 3\) array"),
        (lambda: rf.convex_hull_3d([(1, 2, 3, 4)]), r"\(n, 3\) array"),
        (lambda: rf.convex_hull_3d({"x": [0], "y": [0], "height": [0]}), "x, y and z"),
        (lambda: rf.convex_hull_3d([0], [0]), "all of x, y and z"),
        (lambda: rf.convex_hull_3d([0, 1], [0, 1], [0, 1, 2]), "shapes"),
        (lambda: rf.convex_hull_3d([(0, 0, 2**53 + 1)]), "cannot hold"),
        (lambda: rf.convex_hull_3d(np.ma.masked_equal(TETRAHEDRON, 6)), "point 1 is not finite"),
        (lambda: rf.convex_hulls_3d(TETRAHEDRON, groups=[1]), "one label for each"),
        (lambda: rf.convex_hull_3d(TETRAHEDRON).plot(Figure().subplots()), "3-D axes"),
        (lambda: TETRAHEDRON in rf.convex_hull_3d(TETRAHEDRON), "one point"),
        (lambda: rf.convex_hull_3d(HARD["as wide as floats go"]).oriented_box(), "up to"),
    ],
)
def test_bad_input_names_its_cause(call, words):
    with pytest.raises(rf.InputError, match=words):
        call()


def test_past_a_limit_is_refused():
    with pytest.raises(rf.InputError, match="20,000 corners at most"):
        rf.convex_hull_3d(sphere(least_box.MOST_CORNERS + 1)).oriented_box()
    with pytest.raises(rf.InputError, match="100,000,000 points at most"):
        rf.convex_hull_3d(np.broadcast_to(0.0, (hull_drivers.MOST_POINTS + 1, 3)))


def test_each_group_has_the_hull_that_it_has_alone():
    parts = [*HARD.values(), *np.split(gaussian(40_000), 800)]
    labels = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    order = np.random.default_rng(3).permutation(len(labels))
    points, labels = np.vstack(parts)[order], labels[order]
    hulls = pickle.loads(pickle.dumps(rf.convex_hulls_3d(points, groups=labels, threads=3)))
    table = np.column_stack([hulls.volumes, hulls.areas, hulls.centroids, hulls.bounds])
    assert len(hulls) == len(parts)
    for (label, hull), measures in zip(hulls.items(), table, strict=True):
        alone = rf.convex_hull_3d(parts[label])
        assert np.array_equal(points[hull.faces], parts[label][alone.faces])
        assert (labels[hull.indices] == label).all()
        assert measures.tolist() == [alone.volume, alone.area, *alone.centroid, *alone.bounds]


@pytest.mark.parametrize("name", [name for name in HARD if name != "as wide as floats go"])
def test_the_sphere_and_the_box_hold_every_point(name):
    points = HARD[name]
    solids.check_box(points, rf.convex_hull_3d(points).oriented_box())
    few = points[:: len(points) // 8 + 1]
    solids.check_sphere(few, rf.convex_hull_3d(few).min_sphere())


def test_the_least_sphere_of_points_that_all_nearly_tie():
    points = sphere(2000)
    center, radius = rf.convex_hull_3d(points).min_sphere()
    assert np.abs([*center, radius - 1]).max() < 1e-15
    assert (np.linalg.norm(points - center, axis=1) <= radius).all()


@pytest.mark.parametrize("seed", range(3))
def test_no_box_on_a_face_is_smaller(seed):
    points = gaussian(25, seed) * (3, 2, 1) @ TURN
    hull = ConvexHull(points)
    volumes = []
    for normal, ends in itertools.product(
        hull.equations[:, :3], itertools.combinations(points[hull.vertices], 2)
    ):
        side = np.cross(normal, ends[1] - ends[0])
        side /= np.linalg.norm(side)
        volumes.append(
            np.ptp(points @ np.transpose([normal, side, np.cross(normal, side)]), axis=0).prod()
        )
    assert rf.convex_hull_3d(points).oriented_box().volume == pytest.approx(min(volumes), rel=1e-12)


def test_a_turned_box_is_found_again():
    box = rf.convex_hull_3d(LATTICE * (3, 2, 1) @ TURN + UTM).oriented_box()
    assert box.size == pytest.approx((9, 6, 3), abs=1e-7)
    assert np.abs(box.axes @ TURN.T) == pytest.approx(np.eye(3), abs=1e-8)


@pytest.mark.parametrize("name", ["lattice", "flat", "straight", "one"])
def test_it_pickles_and_plots(name):
    hull = rf.convex_hull_3d(HARD[name])
    copy = pickle.loads(pickle.dumps(hull))
    assert np.array_equal(copy.faces, hull.faces) and repr(copy) == repr(hull)
    ax = copy.plot(Figure().add_subplot(projection="3d"))
    ax.figure.draw_without_rendering()
    assert len(ax.collections[0].get_paths()) == max(len(hull.faces), 1)


def test_a_program_in_the_plane_imports_none_of_this():
    program = (
        "import sys, ringfence as rf; rf.Trigger, rf.Zones, rf.convex_hulls, rf.Polygon;"
        "print([name for name in sys.modules if name.startswith('ringfence') and 'space' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_labels_in_a_categorical_are_whole_words():
    hulls = rf.convex_hulls_3d(TETRAHEDRON, groups=pd.Categorical(["oak", "ash", "oak", "oak"]))
    assert list(hulls) == ["oak", "ash"] and hulls.counts.tolist() == [3, 1]
