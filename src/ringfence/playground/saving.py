"""Saving a scene's points, in a file that `ringfence play` and `ringfence hull` read."""

from itertools import count
from pathlib import Path
from typing import TextIO

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, naming
from ringfence.formats.atomic import check_output

USUAL_NAME = Path("points.csv")


def check_name(path: Path) -> Path:
    """Refuse a name at the start, and not once there is work to lose."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: points are saved as CSV, so the name must end in .csv")
    check_output(path, [])
    return path


def save_points(points: FloatArray, plane: Plane, path: Path) -> Path:
    """Write a new file and return its name, which gets a number if `path` is taken."""
    if not len(points):
        raise InputError("there are no points to save")
    # A float's repr reads back as the same float.
    lines = ["x,z" if plane == "xz" else "x,y", *(f"{x!r},{y!r}" for x, y in points.tolist())]
    with naming(path):
        file = _new_file(path)
        try:
            with file:
                file.write("\n".join(lines) + "\n")
        except OSError:
            Path(file.name).unlink()  # Half of the points would pass for all.
            raise
    return Path(file.name)


def _new_file(path: Path) -> TextIO:
    name, numbers = path, count(2)
    while True:
        try:
            return name.open("x", encoding="ascii")
        except FileExistsError:
            name = path.with_stem(f"{path.stem}-{next(numbers)}")
