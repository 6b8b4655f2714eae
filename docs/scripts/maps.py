"""Make the pictures of docs/pictures.md, with the commands that the page shows."""

import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[2]
BIRDS, COUNTRIES = "examples/data/bird_migration.csv", "examples/data/countries_110m.geojson"


def draw(command, *arguments):
    path = ROOT / "docs" / "images" / f"{command}.png"
    line = [sys.executable, "-m", "ringfence", command, *arguments, "--plot", path, "--quiet"]
    subprocess.run(line, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((900, 640), Image.Resampling.LANCZOS)
    picture.save(path, optimize=True)


if __name__ == "__main__":
    draw("tag", BIRDS, COUNTRIES)
    draw("hull", BIRDS, "--by", "species")
