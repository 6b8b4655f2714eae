import doctest
import os
import sys
import uuid
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from unittest import mock

import geopandas
import pyarrow as pa
import pytest
import shapely
from pyspark.sql import SparkSession, types

import ringfence as rf
from ringfence.cli import main
from ringfence.engines.spark_frame import SparkEngine
from tests.engines.test_engines import JOBS, TABLE, zones  # noqa: F401


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """A classic session, or one of Spark Connect if `SPARK_API_MODE` is "connect"."""
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.geospatial.enabled": "true",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    builder = SparkSession.builder.master("local[1]").config(map=settings)
    variables = {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),  # Workers import `Probe` from this file.
    }
    with mock.patch.dict(os.environ, variables), builder.getOrCreate() as session:
        assert ("connect" in type(session).__module__) == (
            os.environ.get("SPARK_API_MODE") == "connect"
        )
        yield session


def spark_frame(spark, table):
    """Spark would read the times that have no zone in the session's."""
    frame = spark.createDataFrame(table)
    return frame.withColumn("clock", frame["clock"].cast("timestamp_ntz"))


@pytest.mark.parametrize("job", JOBS)
def test_spark_gives_the_result_of_a_table_in_memory(spark, zones, job):  # noqa: F811
    table = TABLE.append_column("a.`b`", pa.array(range(len(TABLE))))
    frame = spark_frame(spark, table[:200]).union(spark_frame(spark, table[200:]))
    assert JOBS[job](frame, zones).toArrow().to_pydict() == JOBS[job](table, zones).to_pydict()


def test_a_frame_with_no_rows(spark, zones):  # noqa: F811
    frame = spark.createDataFrame(TABLE).limit(0)
    assert rf.tag(frame, zones).collect() == []
    assert [row["count"] for row in rf.count(frame, zones).collect()] == [0, 0]


def test_spark_reads_the_columns_added_to_its_own_file(spark, zones, tmp_path):  # noqa: F811
    points, shapes, out = (str(tmp_path / name) for name in ("in", "z.geojson", "out.parquet"))
    spark_frame(spark, TABLE).write.parquet(points)
    zones.to_file(shapes)
    assert main(["tag", points, shapes, "-o", out]) == 0
    assert spark.read.parquet(out).toArrow().to_pydict() == rf.tag(TABLE, zones).to_pydict()


@pytest.mark.skipif(not hasattr(types, "GeometryType"), reason="came with Spark 4.1")
@pytest.mark.parametrize(
    ("made", "crs"),
    [
        ("ST_SetSrid(ST_GeomFromWKB(wkb), 3857)", 3857),
        ("ST_GeomFromWKB(wkb)", 4326),
        ("ST_GeogFromWKB(wkb)", 4326),
    ],
)
def test_a_column_of_geometry(spark, zones, made, crs):  # noqa: F811
    points = geopandas.GeoSeries.from_xy([5, 1, 20], [45, 41, 41], crs=4326).to_crs(crs)
    wkb = [*points.to_wkb(), None]
    frame = spark.createDataFrame(pa.table({"wkb": wkb})).selectExpr(f"{made} AS place")
    tagged = rf.tag(frame, zones, overlap="all")
    assert tagged.schema["place"] == frame.schema["place"]
    rows = tagged.selectExpr("ST_AsBinary(place)", "zone_index").collect()
    assert rows == [(wkb[0], 0), (wkb[0], 1), (wkb[1], 0), (wkb[2], None), (None, None)]
    assert [row["count"] for row in rf.count(frame, zones, overlap="all").collect()] == [2, 1]


@pytest.mark.skipif(not hasattr(types, "GeometryType"), reason="came with Spark 4.1")
def test_a_column_of_mixed_srids_passes_through(spark, zones):  # noqa: F811
    wkb = shapely.Point(0, 0).wkb
    table = pa.table({"x": [1.0] * 3, "y": [41.0] * 3, "wkb": [wkb, wkb, None]})
    frame = spark.createDataFrame(table.append_column("srid", [[4326, 3857, 0]]))
    frame = frame.selectExpr("x", "y", "ST_SetSrid(ST_GeomFromWKB(wkb), int(srid)) AS place")
    rows = rf.tag(frame, zones).selectExpr("ST_Srid(place)", "zone_index").collect()
    assert rows == [(4326, 0), (3857, 0), (None, 0)]


def test_the_zones_fields_keep_their_types(spark):
    fields = {
        "small": pa.array([200], pa.uint8()),
        "stops": [[{"name": "a", "at": datetime(2024, 3, 31, 2, 30)}]],
        "open": [True],
        "wait": [timedelta(seconds=90)],
    }
    shapes = pa.table(fields | {"geometry": [shapely.box(0, 40, 10, 50).wkb]})
    table = pa.table({"lon": [5.0], "lat": [45.0]})
    tagged = rf.tag(spark.createDataFrame(table), shapes, fields=list(fields))
    assert tagged.toArrow().to_pydict() == rf.tag(table, shapes, fields=list(fields)).to_pydict()


def test_the_sessions_time_zone_moves_no_instant(spark, zones):  # noqa: F811
    table = TABLE.drop_columns("clock")
    frame = spark.createDataFrame(table)
    spark.conf.set("spark.sql.session.timeZone", "Asia/Seoul")
    try:
        for job in (rf.tag, JOBS["instants"], partial(rf.count, min="instant")):
            assert job(frame, zones).toArrow().to_pydict() == job(table, zones).to_pydict()
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")


def test_the_manual(spark, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3])
    page = doctest.testfile("docs/how-to/spark.md", module_relative=False, globs={"spark": spark})
    assert page.attempted and not page.failed


class Probe:
    """In place of the steps: marks rows with their process and with the copy that tagged them."""

    def __init__(self):
        self.copy = f"{os.getpid()} {uuid.uuid4()}"

    def __reduce__(self):
        return Probe, ()

    def alone(self, part):
        return part.append_column("copy", pa.array([self.copy] * len(part), pa.string()))


def test_a_worker_unpickles_the_zones_once(spark):
    tagged = SparkEngine(spark.range(8, numPartitions=8)).tag(Probe())
    copies = {row["copy"] for row in tagged.collect()}
    assert len(copies) == len({copy.split()[0] for copy in copies}) < 8
