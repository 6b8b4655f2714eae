"""`rf.tag` inside each engine, against a spatial join. Each counts its tagged rows by zone."""

import argparse
import importlib.resources

import duckdb
import geopandas
import numpy as np
import polars as pl
import pyarrow as pa
import sedonadb

import ringfence as rf
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row

PATIENCE = 5  # Seconds.
JOIN = """SELECT name, count(*) AS n FROM points
    JOIN zones ON ST_Intersects(zones.geometry, ST_Point(points.lon, points.lat)) GROUP BY name"""


def totals(table):
    names, counts = (column.to_pylist() for column in pa.table(table).columns)
    return {name: count for name, count in zip(names, counts, strict=True) if name is not None}


def duckdb_join(points, frame):
    package = importlib.resources.files("duckdb_extension_spatial")
    database = duckdb.connect()
    database.load_extension(str(next(package.rglob("spatial.duckdb_extension"))))
    database.execute("SET enable_progress_bar = false")
    database.from_arrow(points).create("points")
    shapes = database.from_arrow(pa.Table.from_pandas(frame.to_wkb()))
    shapes.project("name, ST_GeomFromWKB(geometry) AS geometry").create("zones")
    return lambda: database.sql(JOIN).to_arrow_table()


def sedona_join(points, frame):
    database = sedonadb.connect()
    database.create_data_frame(frame).to_memtable().to_view("zones")
    database.create_data_frame(points).to_memtable().to_view("points")
    return lambda: pa.table(database.sql(JOIN))


def longest_join(prepare, points, frame):
    """The points, seconds and result of a join on all the points, or on as many as take a while."""
    size = 2**18
    while True:
        (took,), (result,) = race(prepare(points[:size], frame), most_rounds=2)
        if size >= len(points) or took > PATIENCE:
            return points[:size], took, result
        size *= 4


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines", description=__doc__)
    parser.add_argument("--points", type=int, default=10_000_000)
    parser.add_argument("--zones", help="a file of zones in degrees; US counties by default")
    options = parser.parse_args()

    shapes = geopandas.read_file(options.zones or fetch("counties.gpkg")).geometry
    names = [f"zone {at}" for at in range(len(shapes))]
    frame = geopandas.GeoDataFrame({"name": names}, geometry=shapes)
    planar = frame.set_crs(None, allow_override=True)
    left, bottom, right, top = frame.total_bounds
    uniform = np.random.default_rng(0).uniform
    lon, lat = uniform(left, right, options.points), uniform(bottom, top, options.points)
    points = pa.Table.from_batches(pa.table({"lon": lon, "lat": lat}).to_batches(2**17))
    database, lazy = duckdb.connect(), pl.from_arrow(points).lazy()
    database.from_arrow(points).create("points")
    rf.warm_up()

    def tag(table):
        """The zones are indexed in every run, as they are by a join."""
        return rf.tag(table, frame, overlap="all")

    def counted(table):
        return table.group_by("name").aggregate([([], "count_all")])

    heading("Spatial joins", "Engine", "Points", "Seconds", "Million points a second")
    rates = []
    for name, prepare in {"DuckDB": duckdb_join, "SedonaDB": sedona_join}.items():
        joined, took, result = longest_join(prepare, points, planar)
        agree(totals(result) == totals(counted(tag(joined))), name)
        rates.append(len(joined) / took)
        row(name, len(joined), took, rates[-1] / 1e6)

    relation = database.table("points")
    runs = {
        "DuckDB relation": lambda: tag(relation).aggregate("name, count(*)").to_arrow_table(),
        "Polars LazyFrame": lambda: tag(lazy).group_by("name").len().collect(engine="streaming"),
        "Arrow stream": lambda: counted(tag(points.to_reader()).read_all()),
    }
    seconds, results = race(*runs.values(), seconds=3, most_rounds=5)
    title, expected = f"`rf.tag` on {len(points):,} points", totals(counted(tag(points)))
    heading(title, "Table", "Seconds", "Times DuckDB's rate", "Times SedonaDB's rate")
    for name, took, result in zip(runs, seconds, results, strict=True):
        agree(totals(result) == expected, name)
        row(name, took, *(len(points) / took / rate for rate in rates))


if __name__ == "__main__":
    main()
