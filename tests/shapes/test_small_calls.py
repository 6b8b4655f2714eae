"""No small call builds a whole index, and its answers do not depend on how much is built."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import shapely

import ringfence as rf
from ringfence.coordinates.crs import Reprojection
from ringfence.globe.draw_features import degrees_apart
from ringfence.plane import cell_grid, locate, rtree
from ringfence.shapes import growing_search
from tests.paths import fix_index

RANDOM = np.random.default_rng(0)
# Tangled rings that overlap, some of them across 180°, and then two squares that share a side.
WALKS = RANDOM.normal(size=(40, 500, 2)).cumsum(axis=1) / 3
WALKS += RANDOM.uniform((-180, -65), (180, 65), (40, 1, 2))
SHAPES = [*WALKS, shapely.box(0, 80, 1, 81), shapely.box(1, 80, 2, 81), "LINESTRING (5 85, 9 86)"]
POINTS = np.concatenate(
    [
        WALKS[:, ::100].reshape(-1, 2)
        + RANDOM.normal(size=(200, 2)) * (np.arange(200) % 2)[:, None],
        RANDOM.uniform((-180, -90), (180, 90), (60, 2)),
        [(1, 82), (1, 80.5), (180, 0), (-180, 0), (0, 90), (np.nan, 0), (7, 85.5)],
    ]
)


@pytest.fixture
def bands(monkeypatch):
    """The bands that have been indexed. A map of `SHAPES` has some dozens."""
    done, index_band = [], cell_grid.index_band
    for module in cell_grid, locate:
        monkeypatch.setattr(module, "EDGES_A_BAND", 500)
    monkeypatch.setattr(cell_grid, "index_band", lambda *args: done.append(1) or index_band(*args))
    return done


def every_edge(query):
    zones = rf.Zones(SHAPES)
    fix_index(zones, cell_grid.Plan(0, 10**9))
    return query(zones)


def test_one_point_a_call_adds_a_band_or_two_until_the_cells_are_built(bands):
    expected, zones, most = every_edge(lambda z: z.lookup(POINTS)), rf.Zones(SHAPES), 0
    for (x, y), zone in zip(POINTS.tolist(), expected, strict=True):
        bands.clear()
        assert zones.lookup(x, y) == zone
        most = max(most, len(bands))
    assert 1 <= most <= 2
    assert zones._lookup_one


def test_small_batches_match_and_join_with_no_cells_and_then_build_them_in_steps(bands):
    expected, zones = every_edge(lambda z: z.join(POINTS)), rf.Zones(SHAPES)
    built = []
    for _ in range(12):
        bands.clear()
        assert np.array_equal(zones.join(POINTS), expected)
        assert (
            zones.match(POINTS)[1].tolist() == np.bincount(expected[0], None, len(POINTS)).tolist()
        )
        built.append(len(bands))
    assert built[0] == 0
    assert 0 < max(built) < sum(built)
    assert zones._map.index._built


@pytest.mark.parametrize("threads", [1, 2])
def test_sorted_points_that_share_walks_of_the_trees_get_the_cells_answers(threads, monkeypatch):
    """Some groups of points reach few zones, and others, near the pile at 0, 0, too many."""
    monkeypatch.setattr(locate, "CHUNK", 3000)
    monkeypatch.setattr(rtree, "part_tree_chunk", lambda _: 500)
    random = np.random.default_rng(2)
    corners = np.concatenate([random.integers(0, 200, (3000, 2)), random.integers(0, 3, (99, 2))])
    boxes = shapely.segmentize(shapely.box(*corners.T, *corners.T + 3), 0.25)
    points = np.vstack([random.integers(0, 400, (7000, 2)), random.integers(0, 9, (99, 2))]) / 2
    points[::50, 0], points[1, 1] = np.nan, np.inf
    in_trees, in_cells = rf.Zones(boxes), rf.Zones(boxes)
    in_cells.expect(np.inf)
    assert np.array_equal(in_trees.lookup(points, threads=threads), in_cells.lookup(points))
    assert in_trees._map.index._built is None


def test_threads_share_the_steps(bands):
    expected, zones = every_edge(lambda z: z.lookup(POINTS)).tolist(), rf.Zones(SHAPES)
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda _: [zones.lookup(x, y) for x, y in POINTS.tolist()], range(12))
        assert all(each == expected for each in found)
    assert zones._lookup_one


def test_a_step_that_is_interrupted_is_begun_again(bands, monkeypatch):
    expected, zones = every_edge(lambda z: z.lookup(POINTS)).tolist(), rf.Zones(SHAPES)
    bands.clear()
    while not bands:
        zones.lookup(0.0, 0.0)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(cell_grid, "index_band", None)
        zones.lookup(0.0, 0.0)
    assert [zones.lookup(x, y) for x, y in POINTS.tolist()] == expected
    assert zones._lookup_one


@pytest.fixture
def large(monkeypatch):
    """Every map counts as large."""
    monkeypatch.setattr(growing_search, "LARGE_MAP", 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_is_forked_during_a_build_makes_its_own(bands, large):
    expected, zones = every_edge(lambda z: z.nearest(POINTS)[0]).tolist(), rf.Zones(SHAPES)
    search = zones._map._search
    with zones._map.index._lock, search._locks.setdefault(os.getpid(), threading.Lock()):
        if not (child := os.fork()):
            try:
                singly = [zones.nearest(x, y)[0] for x, y in POINTS.tolist()]
                os._exit(singly != expected or zones.nearest(POINTS)[0].tolist() != expected)
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("crs", [None, "EPSG:4326"])
def test_the_runs_near_a_point_give_the_answers_of_the_whole_tree(crs, large, monkeypatch):
    limit = 8 if crs is None else "900km"
    queries = [
        lambda zones, points: zones.nearest(points),
        lambda zones, points: zones.nearest(points, k=3),
        lambda zones, points: zones.nearest(points, k=50, max_distance=limit),
        lambda zones, points: zones.join(points, max_distance=limit),
    ]
    whole, partial = rf.Zones(SHAPES, crs=crs), rf.Zones(SHAPES, crs=crs)
    whole._map.near.search_for(np.inf)
    partial._map._search._circles_tried = -np.inf
    for points in np.array_split(POINTS[180:], 40):
        for query in queries:
            (ours, lengths), (theirs, distances) = query(partial, points), query(whole, points)
            np.testing.assert_array_equal(ours, theirs)
            np.testing.assert_allclose(lengths, distances, rtol=1e-12)
    assert partial._map._search._whole is None


# Conformal, equal-area, polar, interrupted and polyconic maps, and one in feet.
PROJECTIONS = ["EPSG:3857", "EPSG:32633", "EPSG:5070", "EPSG:3031", "EPSG:2263", "EPSG:8857"]
PROJECTIONS += ["ESRI:54009", "ESRI:54052", "ESRI:54024", "ESRI:54021", "+proj=ortho +lat_0=40"]


@pytest.mark.parametrize("crs", PROJECTIONS)
def test_a_box_on_a_projected_map_lies_well_within_its_circle_on_the_globe(crs):
    random = np.random.default_rng(1)
    forth, back = Reprojection("EPSG:4326", crs), Reprojection(crs, "EPSG:4326")
    middles = np.column_stack(forth(*random.uniform((-180, -90), (180, 90), (1500, 2)).T))
    halves = 10 ** random.uniform(2, 7.3, (1500, 1)) * random.uniform(0.1, 1, (1500, 2))
    boxes = np.hstack([middles - halves, middles + halves])
    centers, radii = growing_search._circles_in_degrees(boxes, middles, crs)
    assert np.isfinite(radii).mean() > 0.2
    for step in product(np.linspace(-1, 1, 5), repeat=2):
        places = middles + halves * step
        degrees = np.column_stack(back(*places.T))
        # Near the poles, PROJ's inverse of the polyconic can be a place that is not the true one.
        is_true = np.hypot(*(np.column_stack(forth(*degrees.T)) - places).T) < 1
        apart = degrees_apart(centers[is_true], degrees[is_true])
        assert not (apart > radii[is_true] * 1.2 / growing_search._BULGE).any()


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:3031", "EPSG:3832", "ESRI:54009"])
def test_the_runs_near_a_point_on_a_projected_map_give_the_whole_trees_answers(crs, large):
    forth = Reprojection("EPSG:4326", crs)
    starts = np.column_stack(forth(*WALKS[:, 0].T))
    rings = starts[:, None] * 0.9 + (WALKS - WALKS[:, :1]) * 5000
    points = np.column_stack(forth(*POINTS[200:260].T))
    points = np.concatenate([points, rings[:20, 7] + 3000])
    whole, partial = rf.Zones(list(rings), crs=crs), rf.Zones(list(rings), crs=crs)
    whole._map.near.search_for(np.inf)
    partial._map._search._circles_tried = -np.inf
    for some in np.array_split(points, 20):
        (ours, lengths), (theirs, distances) = (z.nearest(some, k=2) for z in (partial, whole))
        np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_allclose(lengths, distances, rtol=1e-12)
    assert partial._map._search._whole is None


def test_many_small_calls_have_the_whole_tree_built_and_so_does_warm_up(large):
    asked, warmed = rf.Zones(SHAPES), rf.Zones(SHAPES)
    for _ in range(200):
        assert asked.nearest(1, 82) == (40, 1)
    for thread in threading.enumerate():
        if thread.name == "ringfence-index":
            thread.join()
    warmed._warm_up()
    assert all(zones._map._search._whole for zones in (asked, warmed))


@pytest.mark.parametrize("plan", [None, cell_grid.Plan(1024, 4)], ids=["trees", "cells"])
def test_pairs_that_come_in_many_pieces_give_the_same_answers(plan, monkeypatch):
    def answers(zones):
        smallest = zones.lookup(points, overlap="smallest")
        return [zones.join(points), zones.count(points), smallest, *zones.match(points)]

    corners = RANDOM.integers(0, 9, (30, 2))
    boxes = shapely.box(*corners.T, *(corners + RANDOM.integers(1, 5, (30, 2))).T)
    points = RANDOM.integers(0, 26, (300, 2)) / 2
    expected, zones = answers(rf.Zones(boxes)), rf.Zones(boxes)
    monkeypatch.setattr(locate, "_KEYS_AT_ONCE", 0)
    fix_index(zones, plan)
    assert all(map(np.array_equal, answers(zones), expected))
    assert np.array_equal(
        expected[0], np.nonzero(shapely.intersects(shapely.points(points)[:, None], boxes))
    )
