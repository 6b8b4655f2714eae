"""Faults that GDAL would pass over in silence, leaving a map with less in it than the file has."""

import re
import struct
from pathlib import Path
from xml.parsers import expat

import numpy as np

from ringfence.errors import (
    InputError,
)
from ringfence.geometry.core.arrays import IntArray

_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite", ".sqlite": b"SQLite", ".fgb": b"fgb"}
_EMPTY_POLYGON_WORDS = 22  # A shape type, a box, and no parts or points.
_KML_HOLES = re.compile(rb"<innerBoundaryIs\b[^>]*>.*?(?:</innerBoundaryIs>|\Z)", re.DOTALL)
_KML_NEXT_RING = re.compile(rb"(?<=</LinearRing>)(?=\s*<LinearRing)")
_KML_NOT_NUMBERS = re.compile(rb"<coordinates>[-+.,\deE\s]*+[^<]")


def check_whole(path: Path, head: bytes) -> None:
    """Refuse a file whose early end GDAL would take for its true one."""
    suffix = path.suffix.lower()
    # GDAL would go by the content, and the checks for the file's true format would be missed.
    is_kml = b"<kml" in head.partition(b"\0")[0]
    if not head.startswith(_SIGNATURES.get(suffix, b"")) or (is_kml and suffix != ".kml"):
        raise InputError(f"it is damaged, or is not the {suffix} file that its name says")
    if suffix == ".shp":
        _check_shapefile(path, head)
    elif suffix in (".gml", ".gpx"):
        _check_xml(path)
    elif suffix == ".dxf":
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 64, 0))
            if b"EOF" not in file.read():
                raise InputError("it is cut off")


def check_missing_shapes(path: Path, missing: IntArray) -> None:
    """Refuse a Shapefile that has data for any of these features, which GDAL read as empty."""
    index = _sidecar(path, ".shx")
    if index is None or not len(missing):
        return
    lengths = np.fromfile(index, ">i4", offset=100)[1::2]
    for feature in missing[lengths[missing] > _EMPTY_POLYGON_WORDS][:1]:
        raise InputError(f"feature {feature} has a damaged geometry")


def strict_kml(data: bytes) -> bytes:
    """KML with each hole in an element of its own. Of several in one, GDAL keeps only the last."""
    if junk := _KML_NOT_NUMBERS.search(data):
        line = data.count(b"\n", 0, junk.end()) + 1
        raise InputError(f"line {line} has a coordinate that is not a number")
    apart = b"</innerBoundaryIs><innerBoundaryIs>"
    return _KML_HOLES.sub(lambda holes: _KML_NEXT_RING.sub(apart, holes[0]), data)


def _sidecar(path: Path, suffix: str) -> Path | None:
    return next(filter(Path.exists, map(path.with_suffix, (suffix, suffix.upper()))), None)


def _check_shapefile(path: Path, head: bytes) -> None:
    if len(head) < 100 or path.stat().st_size < 2 * int.from_bytes(head[24:28]):
        raise InputError("it is cut off")
    index, table = _sidecar(path, ".shx"), _sidecar(path, ".dbf")
    if index is None:
        raise InputError("its .shx file is missing: a Shapefile is several files, kept together")
    if table is not None:
        with table.open("rb") as file:
            rows, header, row = struct.unpack("<4xIHH", file.read(12).ljust(12, b"\xff"))
        if table.stat().st_size < header + rows * row:
            raise InputError("its .dbf file is cut off")
        if rows != (index.stat().st_size - 100) // 8:
            raise InputError("its .dbf and .shx files differ in their number of features")


def _check_xml(path: Path) -> None:
    try:
        with path.open("rb") as file:
            expat.ParserCreate().ParseFile(file)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"it is cut off or damaged ({error})") from error
