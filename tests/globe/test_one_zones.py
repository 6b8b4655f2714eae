"""A map answers the same way wherever it came from."""

import pickle

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

import ringfence as rf

ROME = {"lat": [41.9], "lon": [12.5]}


@pytest.fixture(scope="module")
def countries(examples):
    return rf.read_zones(examples / "countries_110m.geojson")


@pytest.mark.parametrize("form", ["frame", "zones", "pickle", "polygons"])
def test_every_source_gives_the_same_map(countries, examples, form):
    same = {
        "frame": lambda: rf.Zones(geopandas.read_file(examples / "countries_110m.geojson")),
        "zones": lambda: rf.Zones(countries),
        "pickle": lambda: pickle.loads(pickle.dumps(countries)),
        "polygons": lambda: rf.Zones(list(countries), crs=4326),
    }[form]()
    assert type(same) is type(countries) is rf.Zones
    assert "geographic" in repr(same)
    x, y = np.random.default_rng(0).uniform((-360, -90), (360, 90), (500, 2)).T
    assert same.lookup(260, 40) == countries.lookup(-100, 40) >= 0
    assert same.lookup(x, y).tolist() == countries.lookup(x, y).tolist()
    np.testing.assert_allclose(same.areas, countries.areas, rtol=1e-12)
    np.testing.assert_allclose(same.nearest(x, y), countries.nearest(x, y), rtol=1e-12)


def test_with_no_crs_it_is_planar():
    zones = rf.Zones([shapely.box(-110, 30, -90, 50)])
    assert (zones.lookup(260, 40), zones.areas.tolist()) == (-1, [400])
    assert zones.nearest(-87, 54) == (0, 5)
    assert "planar" in repr(zones)
    with pytest.raises(rf.InputError, match="no CRS"):
        zones.lookup(0, 0, crs=4326)
    with pytest.raises(rf.InputError, match="has a unit"):
        zones.nearest(0, 0, max_distance="1km")


def test_a_field_is_none_for_no_zone(countries):
    assert countries.lookup(-30, 0, field="country") is None
    assert countries.lookup(12.5, 41.9, field="country") == "Italy"
    found = countries.lookup([-30, 12.5, np.nan], [0, 41.9, 0], field="country")
    assert found.to_pylist() == [None, "Italy", None]
    assert countries.nearest(-179.5, -16.3, max_distance="50km", field="country")[0] == "Fiji"
    with pytest.raises(rf.InputError, match="Did you mean 'country'"):
        countries.lookup(0, 0, field="contry")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(ROME),
        pd.DataFrame({"name": ["Rome"], "size": [3], **ROME}),
        pl.DataFrame(ROME),
        pa.table(ROME),
        ROME,
        pd.DataFrame(ROME).to_records(index=False),
        pd.DataFrame({"y": [41.9], "x": [12.5]}),
        pd.DataFrame([[12.5, 41.9]]),
        geopandas.GeoSeries.from_xy([12.5], [41.9], crs=4326).to_crs(3857),
    ],
    ids=lambda table: type(table).__name__,
)
def test_a_table_is_read_by_its_names(countries, table):
    assert countries.lookup(table, field="country").to_pylist() == ["Italy"]


def test_so_is_one_row_and_so_are_the_other_shapes_points(countries):
    assert countries.lookup(pd.DataFrame(ROME).iloc[0], field="country") == "Italy"
    assert rf.Polygon([(12, 41), (13, 41), (13, 43), (12, 43)]).covers(pd.DataFrame(ROME)).all()
    units = pd.DataFrame({"z": [0, 0, 3], "y": [7, 8, 9], "x": [0, 4, 0]})
    assert rf.convex_hull(units, plane="xz").area == 6
    with pytest.raises(rf.InputError, match="three components"):
        rf.convex_hull(units)


def test_every_query_takes_points_in_another_crs(shared):
    boroughs, point = rf.read_zones(shared / "data/nyc_boroughs.zip"), (-73.9857, 40.7484)
    assert boroughs.lookup(point, crs="EPSG:4326", field="BoroName") == "Manhattan"
    zone = boroughs.lookup({"lat": point[1], "lon": point[0]})
    assert boroughs.match(point, crs=4326) == (zone, 1)
    assert boroughs.join([point], crs=4326).tolist() == [[0], [zone]]
    assert boroughs.count([point], crs=4326)[zone] == 1
    assert boroughs.nearest(point, crs=4326) == (zone, 0)


def test_one_zone_agrees_with_the_map_at_the_antimeridian():
    crossing = [(171.3, 0.1), (179, -3), (-178.7, 0.7), (-173.1, 9.3), (178.9, 7.7)]
    zones = rf.Zones([crossing, shapely.box(170, 20, 180, 30)], crs=4326)
    shares = np.random.default_rng(1).random((3000, 1))
    on_edge = (1 - shares) * (179, -3) + shares * (181.3, 0.7)
    on_edge[:, 0] -= 360 * (on_edge[:, 0] > 180)
    points = np.concatenate([on_edge, [(180, 3), (-180, 3), (180, 25), (-180, 25)]])
    for number, zone in enumerate(zones):
        for polygon in zone, pickle.loads(pickle.dumps(zone)):
            assert polygon.covers(points).tolist() == (zones.lookup(points) == number).tolist()
    assert zones[0].contains(180, 3) and zones[1].covers(-180, 25)
    assert not zones[0].covers(180.5, 3)  # A polygon is planar.
    assert zones[0].bounds[::2] == (-180, 180)


@pytest.mark.parametrize("west", [-540, -380, 20, 180])
def test_longitudes_up_to_540_are_places(countries, west):
    home = countries.rasterize((180, 360), (1, 0, -180, 0, -1, 90))
    expected = np.roll(home, -180 - west, axis=1)
    x, y = np.meshgrid(np.arange(west + 0.5, west + 360), np.arange(89.5, -90, -1))
    assert np.array_equal(countries.rasterize((180, 360), (1, 0, west, 0, -1, 90)), expected)
    assert np.array_equal(countries.lookup(x, y), expected)
    assert list(map(countries.lookup, x[44].tolist(), y[44].tolist())) == expected[44].tolist()


def test_a_zone_may_lie_past_360():
    zones = rf.read_zones([shapely.box(350, 0, 380, 9), shapely.box(500, 0, 540, 9)])
    assert zones.geographic
    assert zones.lookup([-5, 15, 375, 170, -180, 541], 5).tolist() == [0, 0, 0, 1, 1, -1]
