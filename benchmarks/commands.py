"""The commands as whole processes: speed against SedonaDB, start-up and peak memory.

python -m benchmarks.commands [--rows N] [--only speed|startup|memory] [--zones FILE]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.data import fetch

ROOT = Path(__file__).parents[1]
PYTHON = [sys.executable, "-c"]
RINGFENCE = [sys.executable, "-m", "ringfence"]

# An installed package has its bytecode, so ours may keep it too.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

COPY_PARQUET = """import sys, pyarrow.parquet as pq
pq.write_table(pq.ParquetFile(sys.argv[1]).read(), sys.argv[2], use_dictionary=False)"""
COPY_CSV = """import sys, polars as pl
pl.scan_csv(sys.argv[1], infer_schema=False).sink_csv(sys.argv[2])"""
FIRST_ANSWER = "import ringfence as rf; assert rf.Polygon([(0, 0), (4, 0), (0, 4)]).contains(1, 1)"
# A child's peak starts at its parent's, so a small process stands between us and the command.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))"""


def random_points(rows, seed=0, first_id=0):
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "id": np.arange(first_id, first_id + rows),
            "herd": random.integers(0, 100, rows),
            "lon": random.uniform(-180, 180, rows).round(6),
            "lat": random.uniform(-60, 80, rows).round(6),
        }
    )


def write_points(stem, table):
    pq.write_table(table, stem.with_suffix(".parquet"))
    plain = pa.csv.WriteOptions(quoting_style="none")
    pa.csv.write_csv(table, stem.with_suffix(".csv"), plain)


def seconds(*command, repeats=3, env=None):
    """The best wall time of a process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.check_output(command, env=ENVIRONMENT | (env or {}))
        times.append(time.perf_counter() - start)
    return min(times)


def sedona_seconds(points, zones, fields, out):
    """The join and its writing alone: SedonaDB is already running, with the zones in memory."""
    import geopandas
    import sedonadb

    database = sedonadb.connect()
    frame = geopandas.read_file(zones).set_crs(None, allow_override=True)
    database.create_data_frame(frame.reset_index(names="zone_index")).to_memtable().to_view("zones")
    database.read_parquet(points).to_view("points")
    names = ["zone_index", *(fields or frame.columns.drop("geometry"))]
    columns = ", ".join('z."{}"'.format(name.replace('"', '""')) for name in names)
    query = f"""SELECT p.*, {columns} FROM points p LEFT JOIN zones z
        ON ST_Intersects(ST_Point(p.lon, p.lat), z.geometry)"""
    start = time.perf_counter()
    database.sql(query).to_parquet(out)
    return time.perf_counter() - start


def first_zones(path):
    """Each row's lowest zone, by id. A join repeats a row that several zones cover."""
    read = pq.read_table if path.suffix == ".parquet" else pa.csv.read_csv
    table = read(path, **({"columns": ["id", "zone_index"]} if read is pq.read_table else {}))
    lowest = table.group_by("id").aggregate([("zone_index", "min")]).sort_by("id")
    return lowest["zone_index_min"].fill_null(-1).to_numpy()


def speed(folder, rows, zones):
    points, out, theirs = folder / "points", folder / "out", folder / "sedona.parquet"
    write_points(points, random_points(rows).drop_columns("herd"))
    print(f"| `tag`, {rows:,} rows | Whole process | Plain copy | SedonaDB's query | Ratio |")
    print("|---|---:|---:|---:|---:|")
    for suffix, fields in ((".parquet", ["NAME"]), (".csv", ["NAME"]), (".parquet", [])):
        source, target = points.with_suffix(suffix), out.with_suffix(suffix)
        copy = seconds(*PYTHON, COPY_CSV if suffix == ".csv" else COPY_PARQUET, source, target)
        chosen = ["--fields", *fields] if fields else []
        tag = [*RINGFENCE, "tag", source, zones, "-q", "-o", target, *chosen]
        ours, versus = seconds(*tag, repeats=3 if fields else 1), " | "
        if suffix == ".parquet":
            peer = sedona_seconds(source, zones, fields, theirs)
            versus = f"{peer:.1f} s | {peer / ours:.1f}"
        if differing := np.count_nonzero(first_zones(target) != first_zones(theirs)):
            raise SystemExit(f"{differing} rows differ from SedonaDB's")
        name = (
            f"{'CSV' if suffix == '.csv' else 'Parquet'}, {'one field' if fields else 'all fields'}"
        )
        print(f"| {name} | {ours:.2f} s | {copy:.2f} s | {versus} |", flush=True)


def startup(folder, rows, zones):
    data = ROOT / "examples" / "data"
    tag = [*RINGFENCE, "tag", data / "cities_110m.csv", data / "countries_110m.geojson"]
    tag += ["-q", "-o", folder / "cities.csv"]
    cold = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    unit = seconds(*PYTHON, "import geopandas", repeats=5)
    print("| Start-up | Time | In imports of geopandas |\n|---|---:|---:|")
    for name, taken in {
        "`import geopandas`": unit,
        "`ringfence --help`": seconds(*RINGFENCE, "--help"),
        "A script's first answer, kernels cached": seconds(*PYTHON, FIRST_ANSWER, repeats=5),
        "A small `tag`, kernels cached": seconds(*tag),
        "The first `tag` ever": seconds(*tag, repeats=1, env=cold),
    }.items():
        print(f"| {name} | {taken:.2f} s | {taken / unit:.1f} |")


def memory(folder, rows, zones):
    sizes = (rows * 2 // 5, rows * 4)
    for size in sizes:
        write_points(folder / str(size), random_points(size))
    print(f"| Peak memory | {sizes[0]:,} rows | {sizes[1]:,} rows | Growth |\n|---|---:|---:|---:|")
    for command, *options in (
        ["tag", zones, "--fields", "NAME"],
        ["count", zones],
        ["hull", "--by", "herd"],
    ):
        for suffix in (".parquet", ".csv"):
            tail = [*options, "-q", "-o", folder / f"out{suffix}"]
            lines = [[*RINGFENCE, command, folder / f"{size}{suffix}", *tail] for size in sizes]
            seconds(*lines[0], repeats=1)  # Compiling takes memory of its own.
            small, large = (
                float(subprocess.check_output([*PYTHON, PEAK, *line])) for line in lines
            )
            print(
                f"| `{command}`, {suffix} | {small:.0f} MB | {large:.0f} MB | {large / small:.2f} |"
            )


def main():
    tables = {table.__name__: table for table in (speed, startup, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--zones", type=Path, help="a map with a NAME field")
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        with tempfile.TemporaryDirectory() as folder:
            tables[name](Path(folder), options.rows, options.zones or fetch("countries.zip"))
        print()


if __name__ == "__main__":
    main()
