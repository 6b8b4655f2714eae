"""The commands as whole processes: their speed against Polars and SQL engines, and peak memory.

python -m benchmarks.commands [--only TABLE_OR_ROW ...] [--scale 0.1]
"""

import argparse
import importlib.resources
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyogrio

from benchmarks.data import fetch, provinces
from benchmarks.timing import agree, heading, row

PYTHON = [sys.executable, "-c"]
RINGFENCE = [sys.executable, "-m", "ringfence"]

# An installed package has its bytecode, so ours may keep it too.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

COPY = {
    ".csv": "pl.scan_csv(sys.argv[1], infer_schema=False).sink_csv(sys.argv[2])",
    ".parquet": "pl.scan_parquet(sys.argv[1]).sink_parquet(sys.argv[2], compression='snappy')",
}
WORLD = (-180, -60, 180, 80)
# A child's peak starts at its parent's, so a small process stands between us and the command.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))"""


def random_points(rows, seed=0, first_id=0, bounds=WORLD):
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "id": np.arange(first_id, first_id + rows),
            "herd": random.integers(0, 100, rows),
            "lon": random.uniform(*bounds[::2], rows).round(6),
            "lat": random.uniform(*bounds[1::2], rows).round(6),
        }
    )


def trips(rows):
    """The 19 columns of New York's taxi trips of 2015, with random cells."""
    random, table = np.random.default_rng(1), random_points(rows).select(["id", "lon", "lat"])
    ends, starts = random_points(rows, seed=2), np.sort(random.integers(0, 31 * 86400, rows))
    fares = random.gamma(2, 6, rows).round(1)
    columns = {
        "pickup": (starts * 10**6).view("M8[us]"),
        "dropoff": ((starts + random.integers(60, 3600, rows)) * 10**6).view("M8[us]"),
        "end_x": ends["lon"],
        "end_y": ends["lat"],
        "distance": (fares / 4).round(2),
        "fare": fares,
        "tip": (fares * random.choice([0, 0.15, 0.2], rows)).round(2),
        "total": (fares + random.gamma(1, 3, rows)).round(2),
        "passengers": random.integers(1, 7, rows),
        "rate": random.integers(1, 6, rows),
    }
    columns |= {name: random.choice([0, 0.5, 1], rows) for name in ("extra", "tax", "tolls")}
    texts = {"vendor": ["CMT", "VTS"], "payment": ["card", "cash", "none"], "stored": ["N", "Y"]}
    for name, values in texts.items():
        columns[name] = pa.array(values).take(random.integers(0, len(values), rows))
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def seconds(*command, repeats=3, env=None):
    """The best wall time of a process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.check_output(command, env=ENVIRONMENT | (env or {}))
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def points_file(folder, rows, suffix, bounds=WORLD):
    """`.de.csv` has semicolons and decimal commas, and `.wide.parquet` has 19 columns."""
    path = folder / f"{rows}-{bounds[0]}{suffix}"
    if suffix == ".de.csv":
        plain = points_file(folder, rows, ".csv").read_bytes()
        path.write_bytes(plain.translate(bytes.maketrans(b",.", b";,")))
        return path
    table = trips(rows) if suffix == ".wide.parquet" else random_points(rows, bounds=bounds)
    (pa.csv.write_csv if suffix == ".csv" else pq.write_table)(table, path)
    return path


def tag(points, zones, out, fields=("NAME",)):
    chosen = ["--fields", *fields] if fields else []
    return [*RINGFENCE, "tag", points, zones, *chosen, "-q", "-o", out]


def in_turn(*commands, rounds=3):
    """Each command's best time. Its last argument is its output, which is removed beforehand."""
    times = []
    for command in commands * rounds:
        command[-1].unlink(missing_ok=True)
        times.append(seconds(*command, repeats=1))
    return [min(times[at :: len(commands)]) for at in range(len(commands))]


def against_polars(suffix, folder, rows, zones):
    """Both results must hold the input. Arrow compresses it with Snappy, and so do both sides."""
    points = points_file(folder, rows, suffix)
    ours, theirs = (folder / f"{side}{points.suffix}" for side in ("ours", "theirs"))
    copy = [*PYTHON, f"import sys, polars as pl; {COPY[points.suffix]}", points, theirs]
    times = in_turn(tag(points, zones, ours), copy)
    read = pl.read_csv if suffix == ".csv" else pl.read_parquet
    agree(read(ours).drop("zone_index", "NAME").equals(read(theirs)), f"the copy of {suffix}")
    return times


def against_plain_csv(source, target, folder, rows, zones):
    ours = tag(points_file(folder, rows, source), zones, folder / f"other{target}")
    return in_turn(ours, tag(points_file(folder, rows, ".csv"), zones, folder / "out.csv"))


FORMATS = {
    "csv": (
        "CSV, 4 columns",
        10_000_000,
        "Polars copying the file",
        partial(against_polars, ".csv"),
    ),
    "parquet": ("Parquet, 4 columns", 10_000_000, "The same", partial(against_polars, ".parquet")),
    "wide": (
        "Parquet, 19 columns",
        5_000_000,
        "The same",
        partial(against_polars, ".wide.parquet"),
    ),
    "semicolons": (
        "Semicolons and decimal commas",
        10_000_000,
        "Ours on the plain file",
        partial(against_plain_csv, ".de.csv", ".csv"),
    ),
    "geojson": (
        "CSV to GeoJSON",
        1_000_000,
        "Ours to CSV",
        partial(against_plain_csv, ".csv", ".geojson"),
    ),
}


def formats(folder, scale, chosen):
    title = "`tag` with the countries and one field, as a whole process"
    heading(title, "File", "Rows", "Peer", "Ours, s", "Peer, s", "Ratio")
    for name, rows, peer, measure in map(FORMATS.get, chosen):
        ours, theirs = measure(folder, int(rows * scale), fetch("countries.zip"))
        row(name, int(rows * scale), peer, ours, theirs, theirs / ours)


def join_query(frame, fields):
    names = ["zone_index", *(fields or frame.columns.drop(["zone_index", "geometry"]))]
    columns = ", ".join('z."{}"'.format(name.replace('"', '""')) for name in names)
    return f"""SELECT p.*, {columns} FROM points p LEFT JOIN zones z
        ON ST_Intersects(ST_Point(p.lon, p.lat), z.geometry)"""


def sedona_seconds(points, frame, fields, out):
    """The join and its writing alone: the engine is already running, with the zones in memory."""
    import sedonadb

    database = sedonadb.connect()
    database.create_data_frame(frame).to_memtable().to_view("zones")
    database.read_parquet(points).to_view("points")
    start = time.perf_counter()
    database.sql(join_query(frame, fields)).to_parquet(out, compression="snappy")
    return time.perf_counter() - start


def duckdb_seconds(points, frame, fields, out):
    """As `sedona_seconds`."""
    import duckdb

    package = importlib.resources.files("duckdb_extension_spatial")
    database = duckdb.connect()
    database.load_extension(str(next(package.rglob("spatial.duckdb_extension"))))
    database.execute("SET enable_progress_bar = false")
    database.register("given", pa.Table.from_pandas(frame.to_wkb()))
    database.execute(
        "CREATE TABLE zones AS SELECT * REPLACE (ST_GeomFromWKB(geometry) AS geometry) FROM given"
    )
    database.read_parquet(str(points)).create_view("points")
    start = time.perf_counter()
    database.sql(join_query(frame, fields)).to_parquet(str(out), compression="snappy")
    return time.perf_counter() - start


def pycanopy_seconds(points, frame, fields, out):
    """As `sedona_seconds`, with Polars to read, join the fields and write."""
    import pycanopy

    engine = pycanopy.Engine.from_wkb_polygons(pl.Series(frame.geometry.to_wkb()))
    zones = pl.from_pandas(frame[["zone_index", *fields] if fields else frame.columns[:-1]])
    start = time.perf_counter()
    table = pl.read_parquet(points)
    pairs = engine.batch_contains(table["lon"].to_numpy(), table["lat"].to_numpy()).reshape(-1, 2)
    lowest = np.full(len(table), len(zones), np.uint32)
    np.minimum.at(lowest, pairs[:, 0], pairs[:, 1])
    tagged = table.hstack(pl.concat([zones, zones.clear(1)])[lowest])
    tagged.write_parquet(out, compression="snappy")
    return time.perf_counter() - start


def first_zones(path):
    """Each row's lowest zone, by id. A join repeats a row that several zones cover."""
    table = pq.read_table(path, columns=["id", "zone_index"])
    lowest = table.group_by("id").aggregate([("zone_index", "min")]).sort_by("id")
    return lowest["zone_index_min"].fill_null(-1).to_numpy()


# DuckDB is timed only on the counties. The other maps' long outlines take it 26 s or more.
JOINS = {
    "provinces": ("World provinces, one field", "provinces", 4_000_000, ["NAME"]),
    "counties": ("US counties, one field", "counties.gpkg", 4_000_000, ["NAME"]),
    "countries": ("Countries, one field", "countries.zip", 4_000_000, ["NAME"]),
    "all-fields": ("Countries, all fields", "countries.zip", 1_000_000, []),
}


def joins(folder, scale, chosen):
    import geopandas

    title = "`tag` on Parquet as a whole process, against a spatial join's query alone"
    columns = (
        each for peer in ("SedonaDB", "PyCanopy", "DuckDB") for each in (f"{peer}, s", "Ratio")
    )
    heading(title, "Map", "Rows", "Ours, s", *columns)
    for name, map_name, rows, fields in map(JOINS.get, chosen):
        zones = provinces() if map_name == "provinces" else fetch(map_name)
        rows, out = int(rows * scale), folder / "out.parquet"
        box = pyogrio.read_info(zones)["total_bounds"]
        bounds = (*np.maximum(box[:2], WORLD[:2]), *np.minimum(box[2:], WORLD[2:]))
        points = points_file(folder, rows, ".parquet", bounds)
        frame = geopandas.read_file(zones).set_crs(None, allow_override=True)
        peers = [sedona_seconds, pycanopy_seconds, duckdb_seconds]
        peers, rounds = peers if map_name == "counties.gpkg" else peers[:2], []
        for _ in range(3):
            rounds.append(in_turn(tag(points, zones, out, fields), rounds=1))
            expected = first_zones(out)
            for peer in peers:
                out.unlink()
                rounds[-1].append(peer(points, frame.reset_index(names="zone_index"), fields, out))
                agree(np.array_equal(first_zones(out), expected), f"{name}, {peer.__name__}")
        ours, *times = np.min(rounds, axis=0).tolist()
        cells = [cell for theirs in times for cell in (theirs, theirs / ours)]
        row(name, rows, ours, *cells, *[""] * (6 - len(cells)))


PEAKS = {"tag": ["--fields", "NAME"], "count": [], "hull": ["--by", "herd"]}


def memory(folder, scale, chosen):
    sizes = [int(rows * scale) for rows in (2_000_000, 20_000_000)]
    heading("Peak memory", "Command", *(f"{size:,} rows, MB" for size in sizes), "Growth")
    for command in chosen:
        zones = [] if command == "hull" else [fetch("countries.zip")]
        for suffix in (".parquet", ".csv"):
            tail = [*zones, *PEAKS[command], "-q", "-o", folder / f"out{suffix}"]
            files = [points_file(folder, size, suffix) for size in sizes]
            lines = [[*RINGFENCE, command, file, *tail] for file in files]
            seconds(*lines[0], repeats=1)  # Compiling takes memory of its own.
            small, large = (
                float(subprocess.check_output([*PYTHON, PEAK, *line])) for line in lines
            )
            row(f"`{command}`, {suffix}", small, large, large / small)


def main():
    tables = {formats: FORMATS, joins: JOINS, memory: PEAKS}
    names = [name for table, rows in tables.items() for name in (table.__name__, *rows)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--scale", type=float, default=1, help="times the usual numbers of rows")
    options = parser.parse_args()
    for table, rows in tables.items():
        if chosen := [name for name in rows if {name, table.__name__} & set(options.only)]:
            with tempfile.TemporaryDirectory() as folder:
                table(Path(folder), options.scale, chosen)


if __name__ == "__main__":
    main()
