"""Make the pictures of maps in the manual, with the commands that its pages show."""

import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[2]
BIRDS, COUNTRIES = "examples/data/bird_migration.csv", "examples/data/countries_110m.geojson"
CRASHES = "examples/data/crashes.csv"


def draw(command, *arguments, name=None):
    path = ROOT / "docs" / "images" / f"{name or command}.png"
    line = [sys.executable, "-m", "ringfence", command, *arguments, "--plot", path, "--quiet"]
    subprocess.run(line, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((720, 720), Image.Resampling.LANCZOS)
    picture.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    draw("tag", BIRDS, COUNTRIES)
    draw("count", "examples/data/cities_110m.csv", COUNTRIES)
    draw("hull", BIRDS, "--by", "species")
    draw("hull", BIRDS, "--by", "species", "--shape", "concave", name="concave-ranges")
    within = "--max-distance", "30m", "--overlap", "all"
    draw("count", CRASHES, "examples/data/roads.geojson", *within, name="roads")
    draw("count", CRASHES, "examples/data/districts.geojson", "--density", "km2", name="rates")
