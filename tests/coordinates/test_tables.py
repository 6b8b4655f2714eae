"""A table means the same to a job, a query and a hull, and its rows must agree with each other."""

import json
import pickle
import subprocess
import sys
import tracemalloc
import warnings

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
import xarray

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

POINT = shapely.Point(-9.5, -45.25)
ZONES = rf.Zones([shapely.box(0, 0, 50, 50), POINT.buffer(1e-4)], crs=4326)
X, Y = pyproj.Transformer.from_crs(4326, 3857, always_xy=True).transform(POINT.x, POINT.y)
ROWS = [
    {"Latitude (S)": 45.25, "Longitude (W)": 9.5},
    {"Latitude": -45.25, "Longitude (W)": -9.5},
    {"lon": 9.5, "lon_hem": "W", "lat": 45.25, "lat_hem": "S"},
    {"lat": 45.25, "a": "S", "lon": 9.5, "b": "W"},
    {"lat_deg": -45, "lat_min": 15, "lon_deg": -9, "lon_min": 30},
    {"lat": "45°15'S", "lon": "9°30'W"},
    {"type": "stop", "lat": "-45,25", "lon": "-9,5"},
    {"n": 1, "geometry": POINT.wkt},
    {"n": 1, "geometry": POINT.wkb},
    {"n": 1, "geometry": "0x" + POINT.wkb_hex},
    {"n": 1, "geometry": shapely.to_geojson(POINT)},
    {"n": 1, "geometry": f"SRID=3857;POINT({X} {Y})"},
    {"n": 1, "geometry": "(-45.25, -9.5)"},
]


def records(columns):
    return pd.DataFrame(columns).to_records(index=False)


def answer(call):
    with warnings.catch_warnings(record=True, action="always") as said:
        return call(), {str(each.message) for each in said if "was read" in str(each.message)}


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table, records])
def test_a_query_reads_a_table_as_a_job_does(kind, row):
    columns = {name: [value] * 2 for name, value in row.items()}
    expected = answer(lambda: rf.tag(columns, ZONES)["zone_index"].to_pylist())
    assert expected[0] == [1, 1]
    assert answer(lambda: ZONES.lookup(kind(columns)).tolist()) == expected


@pytest.mark.parametrize("row", ROWS)
def test_one_row_gives_one_answer(row):
    assert ZONES.lookup(row) == 1


@pytest.mark.parametrize("row", ROWS[:7])
def test_hulls_polygons_and_circles_read_it_so_too(row):
    frame = pd.DataFrame([row])
    assert rf.convex_hull(frame).corners.tolist() == [[POINT.x, POINT.y]]
    assert ZONES[1].covers(frame).tolist() == [True]
    assert rf.read_zones(frame, radius="1m").lookup(POINT.x, POINT.y) == 0


def test_columns_of_any_shape_keep_it():
    grid = {"Longitude (W)": np.full((2, 3), 9.5), "Latitude": np.full((2, 3), -45.25)}
    assert ZONES.lookup(grid).tolist() == [[1] * 3] * 2
    dataset = xarray.Dataset({name: (("row", "column"), cells) for name, cells in grid.items()})
    assert ZONES.lookup(dataset).tolist() == [[1] * 3] * 2
    assert ZONES.lookup(grid | {"Latitude": -45.25, "name": "a"}).tolist() == [[1] * 3] * 2


def test_a_dict_of_points_by_name_is_no_table():
    for point in (1, 1), {"x": 1, "y": 1}, POINT:
        with pytest.raises(rf.InputError, match="no two keys name the axes"):
            ZONES.lookup({"a": point, "b": point})


def test_a_cell_that_is_no_point_is_told_of_and_a_null_is_not():
    shapes = geopandas.GeoSeries([shapely.MultiPoint([POINT]), None, POINT.buffer(1)], crs=4326)
    with pytest.warns(rf.Note, match="No usable coordinates in 1 row"):
        assert ZONES.lookup(shapes).tolist() == [1, -1, -1]


def test_two_float_columns_are_not_copied():
    frame = pd.DataFrame(np.ones((2_000_000, 3)), columns=["lat", "lon", "speed"])
    ZONES[0].contains(frame)
    tracemalloc.start()
    ZONES[0].contains(frame, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(frame) + 4e6


def test_a_game_does_not_load_arrow():
    code = """import sys, ringfence as rf
room = rf.Polygon.from_geometry("POLYGON ((0 0, 4 0, 0 4, 0 0))")
assert room.covers({"x": 1, "y": 1, "name": "a"}) and room.covers({"x": [1], "y": [1]})[0]
assert rf.Zones([room, [(0, 0), (9, 0), (0, 9)]]).lookup(5, 1) == 1
assert "pyarrow" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("names", "first", "later", "message"),
    [
        (["p"], ["(10.5, 20.5)"], ["(151.2, -33.9)"], "other way round.*'lon_lat'"),
        (["p"], ["[10.5, 20.5]"], ["[-33.9, 151.2]"], "other way round"),
        (["Longitude (W)", "lat"], [-9.5, 1], [9.5, 1], "west could be either sign"),
        (["lat", "lat_min", "lon", "lon_min"], [1, 1, 2, 2], [1.5, 1, 2, 2], "fractions later"),
        (
            ["lat", "ns", "lon", "ew"],
            ["45.5", "N", "9.5", "E"],
            ["4530.0", "N", "0930.0", "E"],
            "DDMM",
        ),
        (["x", "y"], ["1.5", "1.234"], ["1,5", "1.234"], "decimal"),
        (["p"], ["POINT (1 2)"], ["SRID=3857;POINT (1 2)"], "several CRSs"),
    ],
)
def test_later_rows_that_contradict_the_first_are_refused(names, first, later, message):
    frame = pd.DataFrame([first] * 2000 + [later] * 3000, columns=names)
    for call in (lambda: rf.count(frame, ZONES), lambda: ZONES.lookup(frame)):
        with pytest.raises(rf.InputError, match=message):
            call()


def test_pairs_that_stop_being_degrees_are_refused_but_markers_are_not():
    first = ["(10.5, 20.5)"] * 1000
    with pytest.raises(rf.InputError, match=r"later ones do not.*points_crs"):
        rf.count({"p": first + [f"({700 + at}, 800)" for at in range(2000)]}, ZONES)
    counts = rf.count({"p": first + ["(-999, -999)"] * 2000}, ZONES)
    assert counts["count"].to_pylist() == [1000, 0]


def test_a_guessed_decimal_comma_is_told():
    with pytest.warns(rf.Note, match="decimal comma"):
        corners = rf.convex_hull({"x": ["1,5"], "y": ["1.234"]}).corners
    assert corners.tolist() == [[1.5, 1234]]


@pytest.mark.parametrize(
    "crs", [pyproj.CRS(9000).to_json_dict(), "EPSG:9000"], ids=["projjson", "code"]
)
def test_the_epoch_of_a_dynamic_crs_is_given_to_proj(tmp_path, crs):
    to_gda2020 = pyproj.Transformer.from_crs(9000, 7844, always_xy=True)
    place = shapely.Point(to_gda2020.transform(151.2, -33.8, 0, 2005.0)[:2])
    zones = rf.Zones([place.buffer(3e-6)], crs=7844)
    column = {"encoding": "WKB", "crs": crs, "epoch": 2005.0}
    geo = json.dumps({"primary_column": "geometry", "columns": {"geometry": column}})
    table = pa.table({"geometry": [shapely.Point(151.2, -33.8).wkb]}, metadata={"geo": geo})
    pq.write_table(table, tmp_path / "p.parquet")
    assert rf.tag(tmp_path / "p.parquet", zones)["zone_index"].to_pylist() == [0]
    assert zones.lookup(table).tolist() == [0]
    circle = pickle.loads(pickle.dumps(rf.read_zones(table, radius="0.3m")))
    assert circle.lookup(place, crs=7844) == 0


@pytest.mark.parametrize(
    ("first", "stray"),
    [
        ([45.5, 9.5], [4530.0, 930.0]),
        ([4530.0, 930.0], [45.5, 9.5]),
        (["4530.0", "00930.0"], ["45.5", "9.5"]),
        (["45.5", "9.5"], ["0030.0", "00030.0"]),
    ],
)
@pytest.mark.parametrize("before", [5, 2000])
def test_one_row_that_is_packed_otherwise_is_refused(first, stray, before):
    frame = pd.DataFrame([first] * before + [stray] + [first] * 50, columns=["lat", "lon"])
    with pytest.raises(rf.InputError, match=f"DDMM.*{float(stray[0])}"):
        ZONES.lookup(frame.assign(ns="N", ew="E"))


def test_a_packed_track_may_cross_the_equator_and_have_markers():
    track = {"lat": [230.0] * 1000 + [30.0, 9999.99], "lon": [3615.0] * 1001 + [99999.99]}
    near_equator = rf.Zones([shapely.Point(36.25, 0.5).buffer(1e-6)], crs=4326)
    found = near_equator.lookup(pd.DataFrame(track).assign(ns="N", ew="E"))
    assert np.flatnonzero(found == 0).tolist() == [1000]


def test_one_pair_that_is_not_degrees_is_refused():
    pairs = ["(10.5, 20.5)"] * 1000 + ["(700, 800)"] + ["(10.5, 20.5)"] * 1000
    with pytest.raises(rf.InputError, match=r"such as '\(700, 800\)'.*points_crs"):
        rf.count({"p": pairs}, ZONES)
    for name, crs in ("lat_lon", None), ("p", 4326):
        assert rf.count({name: pairs}, ZONES, points_crs=crs)["count"].to_pylist() == [2000, 0]


SHAPES = [shapely.box(0, 0, 1, 1), shapely.MultiPolygon([shapely.box(2, 0, 3 + 4e-16, 1)])]


@pytest.mark.parametrize(
    "cells",
    [
        [shape.__geo_interface__ for shape in SHAPES],
        [SHAPES[0].__geo_interface__, SHAPES[1]],
        [{"type": "Feature", "geometry": shape.__geo_interface__} for shape in SHAPES],
    ],
)
def test_zones_from_a_column_of_mixed_shapes(cells):
    column = pd.Series([*cells, np.nan], name="geometry")
    for source in column, column.to_frame():
        zones = rf.read_zones(source)
        assert (len(zones), zones.lookup([0.5, 3 + 4e-16], 0.5).tolist()) == (3, [0, 1])


def test_geopandas_shapes_keep_their_crs_in_any_holder():
    shapes = geopandas.GeoSeries(SHAPES, crs=3857)
    frame = pd.DataFrame({"crs": ["a", "b"], "geometry": shapes})
    for source in shapes, shapes.array, pd.Series(shapes), frame:
        for zones in rf.Zones(source), rf.read_zones(source):
            assert (zones.crs, zones.lookup(2.5, 0.5)) == (3857, 1)
