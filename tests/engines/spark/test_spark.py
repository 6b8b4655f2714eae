import os
import sys
import uuid
from unittest import mock

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

import ringfence as rf
from ringfence.cli import main
from ringfence.engines.spark_frame import SparkEngine
from tests.engines.test_engines import JOBS, TABLE, zones  # noqa: F401


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    builder = SparkSession.builder.master("local[1]").config(map=settings)
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with mock.patch.dict(os.environ, variables), builder.getOrCreate() as session:
        yield session


@pytest.mark.parametrize("job", JOBS)
def test_spark_gives_the_result_of_a_table_in_memory(spark, zones, job):  # noqa: F811
    table = TABLE.append_column("a.`b`", pa.array(range(len(TABLE))))
    frame = spark.createDataFrame(table[:200]).union(spark.createDataFrame(table[200:]))
    assert JOBS[job](frame, zones).toArrow().to_pydict() == JOBS[job](table, zones).to_pydict()


def test_a_frame_with_no_rows(spark, zones):  # noqa: F811
    frame = spark.createDataFrame(TABLE).limit(0)
    assert rf.tag(frame, zones).collect() == []
    assert [row["count"] for row in rf.count(frame, zones).collect()] == [0, 0]


def test_spark_reads_the_columns_added_to_its_own_file(spark, zones, tmp_path):  # noqa: F811
    points, shapes, out = (str(tmp_path / name) for name in ("in", "z.geojson", "out.parquet"))
    spark.createDataFrame(TABLE).write.parquet(points)
    zones.to_file(shapes)
    assert main(["tag", points, shapes, "-o", out]) == 0
    assert spark.read.parquet(out).toArrow().to_pydict() == rf.tag(TABLE, zones).to_pydict()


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
