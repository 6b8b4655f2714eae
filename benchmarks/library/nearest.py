"""The nearest points, lines and buildings, and the lines within a distance."""

import os

import gometry
import numpy as np
import pyarrow.csv
import pyproj
import shapely
from scipy.spatial import cKDTree

import ringfence as rf
from benchmarks import inputs
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row

GEOD = pyproj.Geod(ellps="WGS84")
SITES = 40_000
EDGES_A_LINE = 200  # About as many as one of Natural Earth's rivers has.
PEER_POINTS = 20_000


def nearest(_count):
    """Each side's index is built before it is timed. For towns, SciPy is the fastest peer."""
    heading("The nearest zones, on one thread", "Work", "Peer", "Ours ns", "Peer ns", "Ratio")
    table = pyarrow.csv.read_csv(fetch("places.csv"))
    places = np.column_stack([table["longitude"], table["latitude"]])
    sites, points = np.split(np.random.default_rng(0).permutation(places), [SITES])
    for k, name in (1, "Nearest"), (5, "Five nearest"):
        _places(f"{name} of 40,000 towns", sites, points, k)
        _places_on_globe(f"{name} of 40,000 towns, on the globe", sites, points, k)
    _lines(points)
    _buildings()
    _far_away()


def _row(work, peer, ours, theirs, counts, same):
    """Times for each point. A slow peer gets only the first of the points."""
    ours(), theirs()
    times, results = race(ours, theirs, seconds=1)
    agree(same(*results), work)
    our_time, peer_time = np.divide(times, counts).tolist()
    row(work, peer, our_time * 1e9, peer_time * 1e9, peer_time / our_time)


def _places(work, sites, points, k):
    zones, tree = rf.Zones.from_points(sites), cKDTree(sites, balanced_tree=False)
    _row(
        work,
        "`cKDTree`",
        lambda: zones.nearest(points, k=k, threads=1)[1],
        lambda: tree.query(points, k)[0],
        len(points),
        lambda ours, theirs: np.allclose(ours.ravel(), theirs.ravel()),
    )


def _unit_vectors(points):
    x, y = np.radians(points).T
    return np.column_stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)])


def _places_on_globe(work, sites, points, k):
    zones = rf.Zones.from_points(sites, crs="EPSG:4326")
    tree = cKDTree(_unit_vectors(sites), balanced_tree=False)

    def peer():
        near = tree.query(_unit_vectors(points), k)[1].ravel()
        return GEOD.inv(*points.repeat(k, axis=0).T, *sites[near].T)[2].reshape(-1, k)

    # The peer ranks on a sphere, so a few of its answers are farther than the true ones.
    _row(
        work,
        "`cKDTree` on unit vectors, then pyproj",
        lambda: zones.nearest(points, k=k, threads=1)[1],
        peer,
        len(points),
        lambda ours, theirs: (
            (ours <= np.sort(theirs) + 1e-6).all() and np.allclose(ours, theirs, rtol=0.02)
        ),
    )


def _lines(points, degrees=0.25):
    """Natural Earth's coasts and borders. shapely is slower than gometry at both."""
    vertices, starts, *_ = rf.read_zones(fetch("countries.zip"), geographic=False).outlines
    lines = [
        shapely.linestrings(ring[start : start + EDGES_A_LINE + 1])
        for ring in np.split(vertices, starts[1:-1])
        for start in range(0, len(ring) - 1, EDGES_A_LINE)
    ]
    zones, tree = rf.Zones(lines), gometry.SpatialIndex(shapely.to_wkb(lines).tolist())
    few, counts = gometry.points(*points[:PEER_POINTS].T.copy()), (len(points), PEER_POINTS)
    _row(
        f"Nearest of {len(lines):,} coasts and borders",
        "gometry",
        lambda: zones.nearest(points, threads=1)[1],
        lambda: tree.nearest(few, return_distance=True)[1],
        counts,
        lambda ours, theirs: np.allclose(ours[:PEER_POINTS], theirs),
    )
    _row(
        f"Those within {degrees}°",
        "gometry",
        lambda: zones.join(points, max_distance=degrees, threads=1),
        lambda: np.array(tree.query(few, predicate="dwithin", distance=degrees).to_pairs()),
        counts,
        lambda ours, theirs: np.array_equal(
            ours[:, ours[0] < PEER_POINTS], theirs[:, np.lexsort(theirs[::-1])]
        ),
    )


def _buildings(count=200_000):
    os.environ["RAYON_NUM_THREADS"] = "1"
    import pycanopy

    boxes = inputs.footprints(count)
    zones, engine = rf.Zones(boxes), pycanopy.Engine.from_polygons(list(boxes))
    zones.expect(np.inf)
    x, y = np.random.default_rng(0).uniform(0, zones.bounds[2], (2, count))
    _row(
        "Nearest of 200,000 buildings",
        "PyCanopy",
        lambda: zones.nearest(x, y, threads=1)[1],
        lambda: engine.batch_knn_to_polygons(x, y, 1)[1],
        count,
        np.allclose,
    )


def _far_away(count=5000):
    """The points are on all sides, about 3,000 km and 50 km from the nearest borough."""
    boroughs, each = rf.read_zones(fetch("boroughs.zip")), np.ones(count)
    azimuths = np.random.default_rng(0).uniform(0, 360, count)
    far, near = (GEOD.fwd(-73.97 * each, 40.7 * each, azimuths, m * each)[:2] for m in (3e6, 7e4))
    _row(
        "A point 3,000 km from New York's boroughs",
        "ours at 50 km",
        lambda: boroughs.nearest(*far, crs="EPSG:4326", threads=1)[1],
        lambda: boroughs.nearest(*near, crs="EPSG:4326", threads=1)[1],
        count,
        lambda ours, theirs: abs(ours.mean() - 2.98e6) < 2e4 and abs(theirs.mean() - 5e4) < 2e4,
    )
