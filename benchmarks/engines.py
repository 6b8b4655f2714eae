"""`rf.tag` inside each engine, against a spatial join. Each counts its tagged rows by zone.

Every side has the same points and shapes in memory, may use every core, and builds its index
within its time. Ours and PyCanopy also read the shapes within their time.
"""

import argparse
import importlib.resources

import duckdb
import geopandas
import numpy as np
import polars as pl
import pyarrow as pa
import pycanopy
import sedonadb

import ringfence as rf
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row

UNITED_STATES = -124, 25, -67, 49  # The counties' own box spans the globe, and is mostly sea.
JOIN = """SELECT name, count(*) AS n FROM points
    JOIN zones ON ST_Intersects(zones.geometry, ST_Point(points.lon, points.lat)) GROUP BY name"""


def totals(table):
    names, counts = (column.to_pylist() for column in pa.table(table).columns)
    return {name: count for name, count in zip(names, counts, strict=True) if name and count}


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


def pycanopy_join(points, frame):
    rows, shapes = pl.from_arrow(points), pl.from_pandas(frame.to_wkb())

    def join():
        zones = pycanopy.SpatialFrame.from_wkb_polygons(shapes, "geometry")
        joined = zones.lazy().within_join(rows, "lon", "lat")
        return joined.group_by("name").agg(n=pycanopy.agg.count())

    return join


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines", description=__doc__)
    parser.add_argument("--points", type=int, default=10_000_000)
    parser.add_argument("--zones", help="a file of zones in degrees; US counties by default")
    options = parser.parse_args()

    shapes = geopandas.read_file(options.zones or fetch("counties.gpkg")).geometry
    names = [f"zone {at}" for at in range(len(shapes))]
    frame = geopandas.GeoDataFrame({"name": names}, geometry=shapes)
    planar = frame.set_crs(None, allow_override=True)
    left, bottom, right, top = frame.total_bounds if options.zones else UNITED_STATES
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

    relation = database.table("points")
    ours = {
        "DuckDB relation": lambda: tag(relation).aggregate("name, count(*)").to_arrow_table(),
        "Polars LazyFrame": lambda: tag(lazy).group_by("name").len().collect(engine="streaming"),
        "Arrow stream": lambda: counted(tag(points.to_reader()).read_all()),
        "`rf.count`, Arrow": lambda: rf.count(points, frame, overlap="all").select([1, 2]),
    }
    peers = {"DuckDB": duckdb_join, "SedonaDB": sedona_join, "PyCanopy": pycanopy_join}
    runs = ours | {name: prepare(points, planar) for name, prepare in peers.items()}
    times, results = race(*runs.values(), seconds=3, most_rounds=5)
    seconds = dict(zip(runs, times, strict=True))
    for name, result in zip(runs, results, strict=True):
        agree(totals(result) == totals(results[0]), name)

    heading(
        f"Spatial joins of {len(points):,} points", "Engine", "Seconds", "Million points a second"
    )
    for name in peers:
        row(name, seconds[name], len(points) / seconds[name] / 1e6)
    heading("The same with Ringfence", "Table", "Seconds", *(f"Ratio to {name}" for name in peers))
    for name in ours:
        row(name, seconds[name], *(seconds[peer] / seconds[name] for peer in peers))


if __name__ == "__main__":
    main()
