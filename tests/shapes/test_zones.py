import pickle

import geopandas
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.core import resources
from ringfence.core.outlines import MAX_ZONES
from ringfence.plane import cell_grid
from tests.paths import fix_index

WEST, EAST = shapely.box(0, 0, 5, 4), shapely.box(5, 0, 9, 4)


def ring(corners, radius):
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.column_stack([np.cos(angles) * radius, np.sin(angles) * radius])


def test_every_form_of_zone_keeps_its_number():
    polygons = [None, WEST.wkt, "POLYGON EMPTY", rf.Polygon([]), EAST.exterior.coords[:], WEST]
    zones = rf.Zones(iter(polygons))
    assert zones.join([(1, 1), (7, 1)]).tolist() == [[0, 0, 1], [1, 5, 4]]
    assert zones.count([(1, 1), (7, 1), (7, 2), (99, 0)]).tolist() == [0, 1, 0, 0, 2, 1]
    assert [len(zone.edges) for zone in zones] == [0, 4, 0, 0, 4, 4]
    assert zones[-2].bounds == EAST.bounds
    assert repr(zones) == "<Zones: 6 zones, 15 vertices, planar>"


def test_no_zones_and_no_points():
    assert rf.Zones([]).lookup([(0, 0)]).tolist() == [-1]
    assert rf.Zones([]).count([(0, 0)]).tolist() == []
    assert rf.Zones([WEST]).join([]).shape == (2, 0)


@pytest.mark.parametrize(
    ("polygons", "message"),
    [
        (WEST, "not one Polygon: put it in a list"),
        ("zones.geojson", "read_zones"),
        ([WEST, "LINESTRING (0 0, 1"], "zone 1: not WKT"),
        ([WEST, [(0, 0), (np.nan, 0)]], "zone 1: vertex 1 is not finite"),
        ([rf.Polygon([], plane="xy"), rf.Polygon([], plane="xz")], "cannot mix"),
        (range(MAX_ZONES + 1), "than the limit of 20,000,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_zones(polygons, message):
    with pytest.raises(ValueError, match=message):
        rf.Zones(polygons)


def test_a_geodataframe_brings_its_attributes_and_crs():
    columns = {"code": ["001", None], 7: [1, "mixed"]}
    frame = geopandas.GeoDataFrame(columns, geometry=[WEST, EAST], crs=2263, index=[9, 8])
    zones = rf.Zones(frame)
    assert zones.lookup(7, 1) == 1
    zones = pickle.loads(pickle.dumps(zones))
    assert (zones.lookup(7, 1), zones.crs.to_epsg()) == (1, 2263)
    assert zones.attributes.to_pydict() == {"code": ["001", None], "7": ["1", "mixed"]}
    assert zones.__geo_interface__["features"][0]["properties"]["code"] == "001"
    assert rf.Zones(frame.geometry).crs == frame.crs


@pytest.mark.parametrize(
    "file", ["countries_10m.zip", "nyc_boroughs.zip", "korea_districts.topo.json"]
)
def test_real_maps_agree_with_shapely_at_every_stage_of_the_index(shared, file):
    geometries = geopandas.read_file(shared / "data" / file, columns=[]).geometry.to_numpy()
    vertices, rng = shapely.get_coordinates(geometries), np.random.default_rng(0)
    points = vertices[rng.integers(len(vertices), size=6000)]
    points[2000:] += (
        rng.normal(size=(4000, 2)) * np.ptp(vertices) * np.logspace(-7, -1, 4000)[:, None]
    )
    rows, candidates = shapely.STRtree(geometries).query(shapely.points(points))
    shapely.prepare(geometries)
    hit = shapely.intersects_xy(geometries[candidates], *points[rows].T)
    expected = sorted(zip(rows[hit].tolist(), candidates[hit].tolist(), strict=True))

    zones = rf.Zones(geometries)
    for count in (0, 1e5, np.inf):
        zones.expect(count)
        assert list(map(tuple, zones.join(points).T.tolist())) == expected


def test_answers_do_not_depend_on_threads_or_batches():
    rng = np.random.default_rng(1)
    zones = rf.Zones([ring(30, rng.uniform(0.2, 2, 30)) + rng.normal(size=2) for _ in range(20)])
    points = rng.normal(size=(400_000, 2))
    pieces = [zones.lookup(piece) for piece in np.split(points, [1, 10, 3000, 100_000])]
    first, pairs = zones.lookup(points, threads=1), zones.join(points, threads=1)
    assert np.array_equal(np.concatenate(pieces), first)
    assert np.array_equal(zones.lookup(points, threads=3), first)
    assert np.array_equal(zones.join(points, threads=3), pairs)
    assert np.array_equal(
        zones.count(points, overlap="first", threads=3), np.bincount(first + 1, minlength=21)[1:]
    )


HARD_MAPS = {
    "scribble": lambda: [np.random.default_rng(2).random((20_000, 2))],
    "spikes": lambda: [ring(20_000, np.tile([1, 0.001], 10_000))],
    "nested": lambda: [ring(16, radius) for radius in range(1, 3000)],
    "stacked": lambda: [ring(4, 1)] * 20_000,
    "one vertex": lambda: [np.ones((50_000, 2))],
}


@pytest.mark.parametrize("polygons", HARD_MAPS.values(), ids=HARD_MAPS)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_index_stays_within_its_budget_and_right(polygons, threads, monkeypatch):
    monkeypatch.setattr(cell_grid, "EDGES_A_BAND", 2000)
    zones = rf.Zones(polygons())
    edges = len(zones.outlines.edges())
    points = np.random.default_rng(3).uniform(zones.bounds[:2], zones.bounds[2:], (100, 2))
    built = zones._map.index.for_points(np.inf, threads)
    assert built.words.nbytes <= 150 * edges + 8e6
    found = zones.join(points)
    fix_index(zones, cell_grid.Plan(0, 10**9))
    assert np.array_equal(found, zones.join(points))


@pytest.mark.parametrize("threads", [2, 7])
def test_threads_build_an_index_that_gives_the_same_answers(threads, monkeypatch):
    monkeypatch.setattr(cell_grid, "EDGES_A_BAND", 2000)
    random = np.random.default_rng(4)
    walks = random.normal(size=(30, 400, 2)).cumsum(axis=1)
    points = np.concatenate([walks.reshape(-1, 2), random.normal(0, 15, (20_000, 2))])
    alone, shared = rf.Zones(list(walks)), rf.Zones(list(walks))
    assert np.array_equal(alone.join(points, threads=1), shared.join(points, threads=threads))
    assert len(shared._map.index.for_points(0).words) > len(alone._map.index.for_points(0).words)


def test_a_join_too_large_for_memory_is_refused(monkeypatch):
    assert resources.available_bytes() > 0
    monkeypatch.setattr(resources, "available_bytes", lambda: 100_000_000)
    with pytest.raises(MemoryError, match=r"do not fit the 0.1 GB .* use lookup or count"):
        rf.Zones([WEST] * 1000).join(np.broadcast_to(1.0, 10_000_000), 1)


@pytest.mark.parametrize("form", [np.ndarray.tolist, np.float32, np.int64, np.asfortranarray])
def test_many_plain_rings_are_read_as_each_alone_is(form):
    chance = np.random.default_rng(0)
    rings = [chance.integers(0, 9, (size, 2)) / 2 for size in chance.integers(2, 7, 50)]
    rings = [form(ring) for ring in [*rings, np.array([[0, 0], [1, 0], [0, 1], [0, 0.0]])]]
    assert rf.Zones(rings) == rf.Zones([rf.Polygon(ring) for ring in rings])


@pytest.mark.parametrize("form", [list, np.array])
@pytest.mark.parametrize("number", [np.nan, 2**53 + 1, "one"])
def test_a_bad_number_among_many_rings_names_its_zone(form, number):
    rings = [[(0, 0), (1, 0), (0, 1)]] * 40 + [[(0, 0), (number, 0), (0, 1)]]
    with pytest.raises(rf.InputError, match="zone 40"):
        rf.Zones(list(map(form, rings)))


def test_the_nearest_centre_is_found_for_points_in_another_crs():
    with pytest.warns(rf.Note):
        zones = rf.read_zones(pa.table({"lon": [10.01, 10.0], "lat": [0.0, 0.0]}), radius="5km")
    x = [1_114_300, 1_113_200]
    assert zones.lookup(x, [0, 0], crs=3857, overlap="nearest").tolist() == [0, 1]


@pytest.mark.parametrize("count", [1, 3000])
def test_each_fast_reader_gives_the_same_outlines(count):
    holed = shapely.box(0, 0, 9, 9) - shapely.box(1, 1, 2, 2) - shapely.Point(5, 5).buffer(1, 2)
    shapes = [holed, shapely.MultiPolygon([shapely.box(10, 0, 11, 1), holed]), WEST] * count
    blobs, mappings = shapely.to_wkb(shapes).tolist(), [s.__geo_interface__ for s in shapes]
    expected = rf.Zones([rf.Polygon.from_geometry(each) for each in mappings[:3]] * count)
    features = [{"type": "Feature", "geometry": each} for each in mappings]
    for form in shapes, blobs, pa.chunked_array([blobs[:1], blobs[1:]]), mappings, features:
        assert all(map(np.array_equal, rf.Zones(form).outlines, expected.outlines))
    assert rf.Zones(pl.Series(blobs)) == expected
