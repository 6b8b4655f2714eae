"""The first run after an install against later ones. Start it with `make bench-startup`.

Each first run has a fresh copy of the installed package, an empty home folder and no cache.
"""

import argparse
import importlib.util
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[1] / "examples" / "data"
TRIANGLE = "import ringfence as rf; shape = rf.Polygon([(0, 0), (4, 0), (0, 4)]); "
SHAPELY = "import shapely; shape = shapely.Polygon([(0, 0), (4, 0), (0, 4)]); "
JOBS = {
    "`ringfence tag`": [
        *("-m", "ringfence", "tag", DATA / "cities_110m.csv", DATA / "countries_110m.geojson"),
        *("-o", "tagged.csv", "--quiet"),
    ],
    "`ringfence hull`": [
        *("-m", "ringfence", "hull", DATA / "bird_migration.csv", "--by", "species"),
        *("-o", "ranges.geojson", "--quiet"),
    ],
    "`Polygon.contains`": ["-c", TRIANGLE + "assert shape.contains(1, 1)"],
    "`Trigger`": ["-c", TRIANGLE + "assert rf.Trigger([shape]).update('a', (1, 1))"],
    "shapely's `contains_xy`": ["-c", SHAPELY + "assert shapely.contains_xy(shape, 1, 1)"],
}


def first_and_later(arguments):
    """The wall time of two processes, one after the other, in a new install."""
    (package,) = importlib.util.find_spec("ringfence").submodule_search_locations
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(package, Path(folder, "ringfence"))
        home = Path(folder, "home")
        home.mkdir()
        unset = ("PYTHONDONTWRITEBYTECODE", "XDG_CACHE_HOME")
        environment = {name: value for name, value in os.environ.items() if name not in unset}
        environment |= {"HOME": str(home), "PYTHONPATH": folder}
        times = []
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], cwd=home, env=environment, check=True)
            times.append(time.perf_counter() - start)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--installs", type=int, default=7, help="how many to take the median of")
    installs = parser.parse_args().installs
    print("| Whole process | First run, ms | Later run, ms | Ratio |\n|---|--:|--:|--:|")
    for name, arguments in JOBS.items():
        runs = [first_and_later(arguments) for _ in range(installs)]
        first, later = (1000 * statistics.median(times) for times in zip(*runs, strict=True))
        print(f"| {name} | {first:,.0f} | {later:,.0f} | {first / later:.2f} |", flush=True)


if __name__ == "__main__":
    main()
