"""Small jobs as whole processes, from an installed wheel. Start it with `make bench-startup`.

They take turns, and the median of each counts. The ratio is a job's time over shapely's.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[1] / "examples" / "data"
TRIANGLE = "import ringfence as rf; shape = rf.Polygon([(0, 0), (4, 0), (0, 4)]); "
SHAPELY = "import shapely; shape = shapely.Polygon([(0, 0), (4, 0), (0, 4)]); "
PEER = "shapely's `contains_xy`"
JOBS = {
    PEER: ["-c", SHAPELY + "assert shapely.contains_xy(shape, 1, 1)"],
    "`Polygon.contains`": ["-c", TRIANGLE + "assert shape.contains(1, 1)"],
    "`Trigger`": ["-c", TRIANGLE + "assert rf.Trigger([shape]).update('a', (1, 1))"],
    "`ringfence tag`": [
        *("-m", "ringfence", "tag", DATA / "cities_110m.csv", DATA / "countries_110m.geojson"),
        *("-o", "tagged.csv", "--quiet"),
    ],
    "`ringfence hull`": [
        *("-m", "ringfence", "hull", DATA / "bird_migration.csv", "--by", "species"),
        *("-o", "ranges.geojson", "--quiet"),
    ],
}
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def measure(arguments):
    """The milliseconds and the peak megabytes of one process."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], cwd=folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{arguments} failed")
    return 1000 * seconds, usage.ru_maxrss * _RSS_BYTES / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="how many to take the median of")
    turns = [list(map(measure, JOBS.values())) for _ in range(parser.parse_args().runs)]
    medians = {
        name: list(map(statistics.median, zip(*runs, strict=True)))
        for name, *runs in zip(JOBS, *turns, strict=True)
    }
    print("| Whole process | ms | MB | Time over shapely's |\n|---|--:|--:|--:|")
    for name, (ms, megabytes) in medians.items():
        print(f"| {name} | {ms:,.0f} | {megabytes:,.0f} | {ms / medians[PEER][0]:.2f} |")


if __name__ == "__main__":
    main()
