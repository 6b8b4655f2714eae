"""Points and lines as zones, the k nearest, every zone within a distance, and circles' centres."""

import json
import pickle

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.core import resources
from ringfence.shapes.zone_map import zone_map
from tests.formats.layer_samples import save
from tests.fuzz_nearest import GEOD, metres_to_line

PYPROJ_ERROR = 15e-9  # Metres.

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

LINES = shapely.from_wkt(
    [
        "LINESTRING (0 0, 4 0, 4 4)",
        None,
        "MULTILINESTRING ((6 0, 6 4), (7 2, 8 2))",
        "LINESTRING (0 6, 2 6, 2 8, 0 6)",
    ]
)
POINTS = shapely.from_wkt(["MULTIPOINT (3 0)", None, "MULTIPOINT (9 9, 7 2)", "MULTIPOINT (2 7)"])
SOURCES = {
    "list": list,
    "wkt": lambda shapes: list(shapely.to_wkt(shapes)),
    "mappings": lambda shapes: [shape and shape.__geo_interface__ for shape in shapes],
    "series": geopandas.GeoSeries,
    "collection": lambda shapes: geopandas.GeoSeries(shapes).__geo_interface__,
    "wkb column": lambda shapes: pa.table({"geometry": shapely.to_wkb(shapes)}),
    "geoarrow": lambda shapes: pa.table(
        geopandas.GeoDataFrame(geometry=shapes).to_arrow(geometry_encoding="geoarrow")
    ),
}


def check(zones):
    near, distances = zones.nearest([(3, 1), (7, 3), (3, 7)])
    assert (near.tolist(), distances.tolist()) == ([0, 2, 3], [1, 1, 1])
    assert zones.lookup([(3, 0), (7, 2), (2, 7), (3, 1), (1.5, 6.5)]).tolist() == [0, 2, 3, -1, -1]
    assert zones.areas.tolist() == [0] * 4


@pytest.mark.parametrize("shapes", [LINES, POINTS], ids=["lines", "points"])
@pytest.mark.parametrize("source", SOURCES)
def test_every_source_in_memory(source, shapes):
    zones = rf.Zones(SOURCES[source](shapes))
    check(zones)
    check(pickle.loads(pickle.dumps(zones)))
    check(rf.Zones(json.loads(json.dumps(zones.__geo_interface__))))


@pytest.mark.parametrize("shapes", [LINES, POINTS], ids=["lines", "points"])
@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.parquet", "a.kml"])
def test_every_file(tmp_path, name, shapes):
    check(rf.read_zones(save(tmp_path / name, list(shapes)), geographic=False))


def test_topojson(tmp_path):
    line, pins = {"type": "LineString", "arcs": [0]}, {"type": "MultiPoint"}
    pins["coordinates"] = [[0, 0], [3, 3]]
    topology = {
        "type": "Topology",
        "arcs": [[[0, 0], [2, 0], [0, 2]]],
        "transform": {"scale": [2, 2], "translate": [1, 1]},
    }
    for members, expected in ([pins, line], (1, 4)), ([pins], (0, 2 * 2**0.5)):
        topology["objects"] = {"all": {"type": "GeometryCollection", "geometries": members}}
        (tmp_path / "a.json").write_text(json.dumps(topology))
        assert rf.read_zones(tmp_path / "a.json", geographic=False).nearest(9, 5) == expected


def test_a_layer_gives_its_highest_dimension_and_a_list_gives_all():
    shapes = [shapely.Point(9, 9), LINES[0], shapely.box(20, 0, 21, 1)]
    assert rf.Zones(shapes).nearest(9, 8, k=3)[0].tolist() == [0, 1, 2]
    assert rf.Zones(geopandas.GeoSeries(shapes)).nearest(9, 8, k=2)[0].tolist() == [2, -1]
    with pytest.warns(rf.Note, match="1 feature with no line"):
        zones = rf.read_zones(geopandas.GeoSeries(shapes[:2]))
    assert zones.nearest(9, 8, k=2)[0].tolist() == [1, -1]


def test_a_table_of_coordinates_gives_points():
    stores = pd.DataFrame({"name": ["A", "?", "B"], "lon": [10, None, 10.05], "lat": [50, 50, 50]})
    metres = pytest.approx(GEOD.inv(10.04, 50, 10.05, 50)[2], rel=0, abs=PYPROJ_ERROR)
    assert rf.Zones(stores).nearest(10.04, 50, field="name") == ("B", metres)
    assert rf.Zones.from_points(stores).nearest(10.04, 50) == (2, metres)
    names, _ = rf.read_zones(stores).nearest([(10, 50), (11, 50)], k=3, field="name")
    assert names.to_pylist() == ["A", "B", None, "B", "A", None]


def test_the_shape_of_the_k_nearest():
    zones = rf.Zones.from_points([0, 3, 3], [0, 4, 4])
    near, distances = zones.nearest(3, 4, k=4)
    assert near.tolist() == [1, 2, 0, -1]
    np.testing.assert_array_equal(distances, [0, 0, 5, np.nan])
    assert zones.nearest(np.zeros((2, 5, 2)), k=1)[0].shape == (2, 5, 1)
    assert zones.nearest([(np.nan, 0), (np.inf, 0)], k=2)[0].tolist() == [[-1, -1]] * 2
    assert zones.nearest([], k=2)[0].shape == (0, 2)
    assert zones.join([], max_distance=1).shape == (2, 0)
    for crs in None, 4326:
        assert rf.Zones([], crs=crs).nearest(0, 0, k=2)[0].tolist() == [-1, -1]
        assert rf.Zones([], crs=crs).join([(0, 0)], max_distance=np.inf).shape == (2, 0)


@pytest.mark.parametrize("k", [0, -1, 1.5, True, "2"])
def test_k_must_be_a_count(k):
    with pytest.raises(rf.InputError, match="must be a whole number of 1 or more"):
        rf.Zones.from_points([(0, 0)]).nearest(0, 0, k=k)


@pytest.mark.parametrize("kind", ["points", "lines", "polygons"])
def test_many_points_agree_with_shapely(kind):
    """Enough to be sorted, to fill several pieces, and to make a tree of several levels."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 100, (300, 1, 2)) + rng.uniform(-8, 8, (300, 3, 2))
    make = {"points": shapely.multipoints, "lines": shapely.linestrings}.get(kind, shapely.polygons)
    shapes, points = make(corners), rng.uniform(-10, 110, (2000, 2))
    zones, expected = rf.Zones(shapes), shapely.distance(shapely.points(points)[:, None], shapes)
    near, distances = zones.nearest(points, k=7)
    np.testing.assert_array_equal(near, expected.argsort(kind="stable")[:, :7])
    np.testing.assert_allclose(distances, np.sort(expected)[:, :7], atol=1e-12)
    pairs = np.nonzero(expected <= 9)
    np.testing.assert_array_equal(zones.join(points, max_distance=9), pairs)

    within = zone_map(zones).near.pairs(zone_map(zones).points(*points.T), 9.0, 500)
    rows, own, lengths = zip(*within, strict=True)
    assert max(map(len, rows)) < 2 * 500 + len(shapes) < len(pairs[0])
    np.testing.assert_array_equal([np.concatenate(rows), np.concatenate(own)], pairs)
    np.testing.assert_allclose(np.concatenate(lengths), expected[pairs], atol=1e-12)


def test_pairs_that_would_not_fit_are_refused(monkeypatch):
    monkeypatch.setattr(resources, "available_bytes", lambda: 100_000_000)
    zones, points = rf.Zones.from_points(np.zeros((3000, 2))), np.ones((10**6, 2))
    with pytest.raises(MemoryError, match="do not fit"):
        zones.join(points, max_distance=2)
    with pytest.raises(MemoryError, match="do not fit"):
        zones.nearest(points, k=3000)


@pytest.mark.parametrize("kilometres", [1, 300, 3000, 8000, 15_000, 19_900])
@pytest.mark.parametrize("degrees_apart", [0.01, 1, 30, 360])
def test_places_that_chords_would_misorder(kilometres, degrees_apart):
    """They lie on an arc round the point, a millimetre apart in distance."""
    rng, each = np.random.default_rng(kilometres), np.ones(40)
    for latitude in rng.uniform(-90, 90, 8):
        azimuths = rng.uniform(0, 360) + rng.uniform(0, degrees_apart, 40)
        metres = 1000 * kilometres + rng.permutation(40) / 1000
        zones = rf.Zones.from_points(
            *GEOD.fwd(each, latitude * each, azimuths, metres)[:2], crs=4326
        )
        assert zones.nearest(1, latitude, k=3)[0].tolist() == metres.argsort()[:3].tolist()


def test_lines_and_points_on_the_antimeridian_and_the_poles():
    crossing, circling = [(179, 9), (-179, 11)], [(x, 88) for x in (0, 90, 175, -175, -90, -10)]
    shapes = [*map(shapely.LineString, [crossing, circling]), "POINT (-180 5)", "POINT (33 -90)"]
    zones = rf.Zones(shapes, crs=4326)
    on = [(180, 10), (-180, 10), (-179.5, 10.5), (0, 10), (0, 89), (180, 5), (-178, 88)]
    assert zones.lookup(on).tolist() == [0, 0, 0, -1, -1, 2, 1]
    assert zones.join(on, max_distance=0).tolist() == zones.join(on).tolist()
    points = [(-179.9, 9), (77, 90), (179.9, 5), (-100, -90)]
    lines = crossing, circling, [(180, 5)], [(33, -90)]
    near, metres = zones.nearest(points)
    assert near.tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(metres, list(map(metres_to_line, lines, points)), atol=1e-4)
    written = zone_map(zones).shapes()
    assert written[0].equals(shapely.from_wkt("MULTILINESTRING((179 9,180 10),(-180 10,-179 11))"))
    assert written[2].equals(shapely.Point(180, 5))


def test_a_line_keeps_its_stretches_along_the_antimeridian_and_those_it_repeats():
    for line, length in ("179 0, 180 0, 180 5, 181 5", 7), ("179 0, 181 0, 179.5 0", 3.5):
        zones = rf.Zones([f"LINESTRING ({line})"], crs=4326)
        assert zones.nearest(180.5, 3)[1] == pytest.approx(
            metres_to_line(shapely.from_wkt(f"LINESTRING ({line})").coords, (180.5, 3))
        )
        assert zone_map(zones).shapes()[0].length == pytest.approx(length)


def test_a_projected_line_across_the_antimeridian():
    """EPSG:3832 is a Mercator map of the Pacific, on which a parallel is straight."""
    road = geopandas.GeoSeries.from_wkt(["LINESTRING (179 -17, -179 -17)"], crs=4326).to_crs(3832)
    for x in 179.5, -179.5:
        zone, metres = rf.Zones(road).nearest(x, -17.01, crs=4326)
        assert (zone, metres) == (0, pytest.approx(GEOD.inv(x, -17, x, -17.01)[2], abs=0.02))


def test_declared_great_circles_are_followed_by_lines():
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", "edges": "spherical"}}}
    route = shapely.LineString([(-90, 60), (89, 60)]).wkb
    table = pa.table({"g": [route]}, metadata={"geo": json.dumps(geo)})
    assert rf.read_zones(table).nearest(0, 90)[1] < 40_000


def test_a_trigger_takes_a_line_as_a_tripwire():
    wire = rf.Trigger(rf.Zones(LINES))
    assert wire.update(["a"], [(2, -1)]) == []
    assert wire.update(["a"], [(3, 1)]) == [("a", 0, "enter"), ("a", 0, "leave")]


@pytest.mark.parametrize("crs", [None, 4326, 3857])
def test_the_circle_with_the_nearest_centre(crs):
    centers = shapely.points([(0, 0), (4, 0), (2, 0.5), (4, 0)])
    radii = np.array([5, 5, 0.1, 9]) * (111_000 if crs == 4326 else 1)
    frame = geopandas.GeoDataFrame({"radius": radii}, geometry=centers, crs=crs)
    zones = pickle.loads(pickle.dumps(rf.Zones(frame, geographic=None if crs else False)))
    points = [(1, 0), (3, 0), (2, 0), (2, 0.5), (12, 0), (30, 0), (np.nan, 0)]
    assert zones.lookup(points, overlap="nearest").tolist() == [0, 1, 0, 2, 3, -1, -1]


def test_centres_are_compared_exactly_and_beat_other_shapes():
    shapes = [shapely.box(-9, -9, 9, 9), rf.Circle((-1, 0), 5), rf.Circle((1, 0), 5)]
    points = [(1e-300, 3), (0, 3), (-1e-300, 3), (8, 8)]
    assert rf.Zones(shapes).lookup(points, overlap="nearest").tolist() == [2, 1, 1, 0]
    with pytest.raises(rf.InputError, match="chooses among circles"):
        rf.Zones(shapes[:1]).lookup(points, overlap="nearest")


def test_real_places_agree_with_pyproj(shared):
    places = pd.read_csv(shared / "data" / "places.csv.gz")[["longitude", "latitude"]].to_numpy()
    sites, points = places[::100], places[50::2500]
    ends = np.repeat(points, len(sites), axis=0), np.tile(sites, (len(points), 1))
    expected = GEOD.inv(*ends[0].T, *ends[1].T)[2].reshape(len(points), -1)
    zones = rf.Zones.from_points(sites, crs=4326)
    near, metres = zones.nearest(points, k=5)
    np.testing.assert_array_equal(near, expected.argsort(kind="stable")[:, :5])
    np.testing.assert_allclose(metres, np.sort(expected)[:, :5], rtol=0, atol=PYPROJ_ERROR)
    pairs = zones.join(points, max_distance="300km")
    np.testing.assert_array_equal(pairs, np.nonzero(expected <= 300_000))


def test_geodesics_of_every_kind_are_pyproj_s():
    """Short and long, over the poles, along the equator, and at and beside the antipode."""
    rng = np.random.default_rng(0)
    shifts = rng.normal(size=(2, 300)) * 10 ** rng.uniform(-13, 2, (2, 300))
    shifts[0, :30] = shifts[1, 20:90] = 0
    for latitude in 0.0, 1e-9, 30.0, -71.3, 90.0:
        x = np.append(shifts[0], 180 - np.abs(shifts[0])).clip(-180, 180)
        y = np.append(latitude + shifts[1], shifts[1] - latitude).clip(-90, 90)
        _, metres = rf.Zones.from_points([(0, latitude)], crs=4326).nearest(x, y)
        expected = GEOD.inv(x, y, np.zeros(600), np.full(600, latitude))[2]
        np.testing.assert_allclose(metres, expected, rtol=0, atol=PYPROJ_ERROR)


@pytest.mark.parametrize("crs", [None, 4326])
@pytest.mark.parametrize("reach", [0, 1e-3, 1, 40])
def test_a_large_batch_within_a_distance_gives_what_small_ones_do(crs, reach):
    """Only the large one is sieved. The points are at about that distance, on every side."""
    rng = np.random.default_rng(0)
    sites = np.vstack([rng.integers((-179, -89), (180, 90), (20, 2)), [(180, 3), (-179.9995, 89)]])
    points = sites.repeat(200, axis=0) + reach * rng.integers(-4, 5, (4400, 2)) / 2
    points[7] = np.nan
    zones, limit = rf.Zones.from_points(sites, crs=crs), reach * (110_600 if crs else 1)
    halves = [zones.join(half, max_distance=limit) for half in np.split(points, 2)]
    halves[1][0] += 2200
    np.testing.assert_array_equal(zones.join(points, max_distance=limit), np.hstack(halves))
