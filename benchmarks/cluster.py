"""The commands on a folder of Parquet files: in one process, and on a local Dask cluster.

python -m benchmarks.cluster [--rows N] [--workers N] [--zones FILE]

Both times are of the whole command. The cluster is already running, and its workers are warm.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.commands import RINGFENCE, random_points, seconds
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, row
from ringfence.jobs.cluster import local_cluster

FILE_ROWS = 2_500_000


def write_folder(folder, rows):
    folder.mkdir()
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        table = random_points(min(FILE_ROWS, rows - start), seed=number, first_id=start)
        pq.write_table(table, folder / f"{number}.parquet")


def same_rows(first, second):
    if first.is_file():
        return pq.read_table(first).equals(pq.read_table(second))
    pairs = zip(sorted(first.iterdir()), sorted(second.iterdir()), strict=True)
    return all(same_rows(*pair) for pair in pairs)


def compare(folder, address, options):
    columns = "One process, s", f"{options.workers} workers, s", "Million rows a second a worker"
    heading(f"{options.rows:,} rows", "Command", *columns)
    for command, suffix, *more in (
        ["tag", "", options.zones, "--fields", "NAME"],
        ["count", ".parquet", options.zones, "--fields", "NAME"],
        ["hull", ".parquet", "--by", "herd"],
    ):
        here, there = (folder / f"{command}-{place}{suffix}" for place in ("here", "there"))
        line = [*RINGFENCE, command, folder / "points", *more, "-q", "-o"]
        alone = seconds(*line, here, "--threads", str(options.workers), repeats=2)
        spread = seconds(*line, there, "--scheduler", address, repeats=2)
        agree(same_rows(here, there), command)
        row(f"`{command}`", alone, spread, options.rows / spread / options.workers / 1e6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--zones", type=Path, help="a map with a NAME field")
    options = parser.parse_args()
    options.zones = options.zones or fetch("countries.zip")
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder) / "points", options.rows)
        with local_cluster(options.workers) as cluster:
            compare(Path(folder), cluster.scheduler_address, options)


if __name__ == "__main__":
    main()
