"""Each writer's output, as a program that shares no code with it reads it."""

import csv
import datetime
import itertools
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import geopandas
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

import ringfence as rf
from ringfence.cells.to_text import to_text
from ringfence.formats.result import ResultSchema

FAULTS = Path(__file__).parents[1] / "data" / "faults"
TIMES = [
    "2024-03-31T01:30:00.250+01:00",
    "2024-03-31T03:10:00+02:00",
    "1969-12-31T23:59:59.500+01:00",
    "1500-01-01T00:00:00+00:00",  # Paris was then 9 minutes and 21 seconds ahead.
    "9999-12-30T01:00:00+01:00",
]


def save_points(**columns):
    rows = len(next(iter(columns.values())))
    pq.write_table(pa.table({"lon": [5.0] * rows, "lat": [45.0] * rows, **columns}), "in.parquet")


def query(sql):
    with closing(sqlite3.connect("out.gpkg")) as database:
        return [row[0] if len(row) == 1 else row for row in database.execute(sql)]


def written(name, suffix):
    if suffix == "gpkg":
        return query(f"select {name} from out")
    with Path(f"out.{suffix}").open(newline="") as file:
        if suffix == "csv":
            return [row[name] for row in csv.DictReader(file)]
        return [feature["properties"][name] for feature in json.load(file)["features"]]


@pytest.mark.parametrize("unit", ["ms", "us"])
@pytest.mark.parametrize("suffix", ["csv", "geojson", "gpkg"])
def test_times_keep_their_instant_and_offset(run, suffix, unit):
    times = list(map(datetime.datetime.fromisoformat, TIMES))
    naive = [time.replace(tzinfo=None) for time in times]
    kind = pa.timestamp(unit, "Europe/Paris")
    save_points(t=pa.array(times, kind), naive=pa.array(naive, pa.timestamp(unit)))
    assert run(f"tag in.parquet zones.geojson -o out.{suffix}").status == 0
    for name, expected in (("t", times), ("naive", naive)):
        found = map(datetime.datetime.fromisoformat, written(name, suffix))
        assert [time.isoformat() for time in found] == [time.isoformat() for time in expected]


def test_times_that_python_cannot_hold(run):
    far = pa.array([10**18, 2**63 - 1, None], pa.timestamp("us", "UTC"))
    assert to_text(far).to_pylist() == ["33658-09-27 01:46:40.000000Z", "infinity", None]
    nested = pa.array([[{"t": 1}], None], pa.list_(pa.struct({"t": pa.timestamp("ns")})))
    assert to_text(nested).to_pylist() == ['[{"t": "1970-01-01 00:00:00.000000001"}]', None]
    keyed = pa.array([None, [("a", 0)]], pa.map_(pa.string(), pa.date32()))
    assert to_text(keyed[1:]).to_pylist() == ['[["a", "1970-01-01"]]']
    save_points(t=pa.array([10**15], pa.timestamp("ms")))
    assert run("tag in.parquet zones.geojson -o out.gpkg").refused("'t'", "9999")


def test_parquet_keeps_every_type(run):
    kinds = [pa.timestamp("ns", "Asia/Seoul"), pa.timestamp("ms"), pa.uint64(), pa.duration("us")]
    save_points(**{str(kind): pa.array([2**53 + 1, None], kind) for kind in kinds})
    run("tag in.parquet zones.geojson -o out.parquet")
    given = pq.read_table("in.parquet")
    assert pq.read_table("out.parquet").select(given.column_names).equals(given)
    assert pl.read_parquet("out.parquet")["name"].to_list() == ["big", "big"]


def test_sparks_copy_of_the_schema_has_the_added_columns(run):
    run("tag", FAULTS / "spark_ts", "zones.geojson", "-o", "out.parquet")
    footer = pq.read_metadata("out.parquet").metadata
    fields = json.loads(footer[b"org.apache.spark.sql.parquet.row.metadata"])["fields"]
    assert {field["name"]: field["type"] for field in fields} == {
        **{"lon": "double", "lat": "double", "valid_to": "timestamp"},
        **{"zone_index": "long", "name": "string", "code": "string"},
    }
    assert pl.read_parquet("out.parquet")["valid_to"][0] == datetime.datetime(9999, 12, 31)


@pytest.mark.parametrize(("overlap", "index"), [("first", [7, 8]), ("all", [0, 1, 2])])
def test_pandas_metadata_is_true(run, overlap, index):
    frame = pd.DataFrame({0: [5.0, 50.0], 1: [45.0, 45.0]}, index=pd.RangeIndex(7, 9))
    table = pa.table(frame)
    stale = {b"parquet.avro.schema": b"{}", b"origin": b"survey"}
    table = table.replace_schema_metadata(table.schema.metadata | stale)
    pq.write_table(table, "in.parquet")
    run(f"tag in.parquet zones.geojson --lon 0 --lat 1 --overlap {overlap} -o out.parquet")
    in_memory = rf.tag(table, "zones.geojson", lon="0", lat="1", overlap=overlap)
    for result in (pq.read_table("out.parquet"), in_memory):
        assert set(result.schema.metadata) == {b"pandas", b"origin"}
        assert len(result.schema.pandas_metadata["index_columns"]) == (overlap == "first")
        frame = result.to_pandas()
        assert (list(frame.index), frame["zone_index"].dtype) == (index, "Int64")


def test_geoparquet_metadata_is_true(run):
    for number, x in enumerate([5, 50]):
        points = geopandas.points_from_xy([x], [45], crs=4326).to_crs(3857)
        geopandas.GeoDataFrame(geometry=points).to_parquet(f"part{number}.parquet")
    run("tag part*.parquet zones.geojson -o out.parquet")
    geo = json.loads(pq.read_metadata("out.parquet").metadata[b"geo"])
    assert "bbox" not in geo["columns"]["geometry"]
    result = geopandas.read_parquet("out.parquet")
    assert (result.crs, result.to_crs(4326).geometry.x.round().tolist()) == (3857, [5, 50])
    run("tag", FAULTS / "duck_pt_NONE.parquet", "zones.geojson", "-o", "out.parquet")
    assert geopandas.read_parquet("out.parquet").crs == 4326


def doubled_areas(feature):
    geometry = feature["geometry"]
    (rings,) = geometry["coordinates"] if "Multi" in geometry["type"] else [geometry["coordinates"]]
    return [sum(x * v - y * u for (x, y), (u, v) in itertools.pairwise(ring)) for ring in rings]


@pytest.mark.parametrize("way", [1, -1])
def test_geojson_rings_are_wound_as_rfc_7946_says(run, write, way):
    zone = write.box(0, 40, 10, 50)
    rings = zone["geometry"]["coordinates"] + write.box(2, 42, 3, 43)["geometry"]["coordinates"]
    zone["geometry"]["coordinates"] = [ring[::way] for ring in rings]
    write("holed.geojson", [zone])
    run("count points.csv holed.geojson -o out.geojson")
    (feature,) = json.loads(Path("out.geojson").read_text())["features"]
    assert doubled_areas(feature) == [200, -2]
    for shape in ("hull", "box", "rectangle", "circle"):
        (feature,) = run(f"hull points.csv --shape {shape}").features
        assert doubled_areas(feature)[0] > 0


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "parquet"])
@pytest.mark.parametrize("job", ["tag {} zones.geojson", "count {} zones.geojson", "hull {}"])
def test_geometries_are_valid_and_in_the_stated_crs(run, suffix, job):
    points = geopandas.points_from_xy([1, 5, 9], [41, 49, 42], crs=4326).to_crs(3857)
    geopandas.GeoDataFrame(geometry=points).to_parquet("in.parquet")
    assert run(f"{job.format('in.parquet')} -o out.{suffix}").status == 0
    if (job[:5], suffix) == ("count", "parquet"):
        assert pl.read_parquet("out.parquet")["count"].to_list() == [3, 0]
        return
    result = (geopandas.read_parquet if suffix == "parquet" else geopandas.read_file)(
        f"out.{suffix}"
    )
    assert result.is_valid.all()
    assert result.to_crs(4326).within(shapely.box(-0.1, 39.9, 10.1, 50.1)).all()
    if suffix == "gpkg":
        assert query("pragma integrity_check") == ["ok"]
        (extent,) = query("select min_x, min_y, max_x, max_y from gpkg_contents")
        assert extent == pytest.approx(tuple(result.total_bounds))
        assert pyogrio.get_gdal_config_option("OGR_GPKG_MAX_RAM_USAGE_RTREE") is None


def test_a_batch_allows_for_the_zone_with_the_longest_fields():
    fields = pa.table({"note": ["a" * 15_000] + [""] * 999})
    assert ResultSchema(pa.schema([]), fields, pa.schema([])).lookup_row_bytes() > 15_000
