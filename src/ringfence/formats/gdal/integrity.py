"""Faults that GDAL would pass over in silence, leaving a map with less in it than the file has."""

import contextlib
import re
import sqlite3
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np

from ringfence.cells.geometry.geojson import refuse_incomplete
from ringfence.core.arrays import IntArray
from ringfence.errors import InputError
from ringfence.formats.shapefile.dbf_reader import Dbf

_SIGNATURES = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite", ".sqlite": b"SQLite", ".fgb": b"fgb"}
_TABLES = {".shp": ".dbf", ".tab": ".dat"}
_EMPTY_POLYGON_WORDS = 22  # A shape type, a box, and no parts or points.
_PAGE = re.compile(rb'\b(numberMatched|numberReturned)="(\d{1,18})"')


def check_whole(path: Path, head: bytes) -> None:
    """Refuse a file whose early end GDAL would take for its true one."""
    suffix = path.suffix.lower()
    # GDAL would go by the content, and the checks for the file's true format would be missed.
    is_kml = b"<kml" in head.partition(b"\0")[0]
    if not head.startswith(_SIGNATURES.get(suffix, b"")) or (is_kml and suffix != ".kml"):
        raise InputError(f"it is not the {suffix} file that its name says")
    if suffix == ".shp":
        _check_shapefile(path, head)
    elif suffix in (".gml", ".gpx"):
        with path.open("rb") as file:
            parse_xml(expat.ParserCreate(), iter(partial(file.read, 2**20), b""))
        refuse_incomplete({name.decode(): int(count) for name, count in _PAGE.findall(head)})
    elif suffix == ".dxf":
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 64, 0))
            if b"EOF" not in file.read():
                raise InputError("it is cut off")


def check_missing_shapes(path: Path, missing: IntArray) -> None:
    """Refuse a Shapefile that has data for any of these features, which GDAL read as empty."""
    index, table = sidecar(path, ".shx"), sidecar(path, ".dbf")
    if index is None or not len(missing):
        return
    lengths = np.fromfile(index, ">i4", offset=100)[1::2]
    if table is not None:
        lengths = lengths[~Dbf.open(table).deleted()]
    for feature in missing[lengths[missing] > _EMPTY_POLYGON_WORDS][:1]:
        raise InputError(f"feature {feature} has a damaged geometry")


def check_count(path: Path, layer: str, rows: int, stated: int) -> None:
    """Refuse a layer that gave fewer rows than it has. What it `stated` may count deleted ones."""
    suffix = path.suffix.lower()
    if suffix == ".mif":
        fields = sidecar(path, ".mid")
        stated = len(fields.read_bytes().rstrip(b"\x1a\r\n").splitlines()) if fields else 0
    elif rows < stated and (table := sidecar(path, _TABLES.get(suffix, ".none"))):
        stated -= int(Dbf.open(table).deleted().sum())
    elif rows < stated and suffix == ".gpkg":
        quoted = layer.replace('"', '""')
        ((stated,),) = query_sqlite(path, f'SELECT count(*) FROM "{quoted}"')
    if rows < stated:
        raise InputError(f"it is cut off or damaged after {rows:,} of {stated:,} features")


def query_sqlite(path: Path, sql: str) -> list[Any]:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()
    except sqlite3.OperationalError as error:  # Such as another program's lock.
        raise InputError(f"SQLite cannot open it: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"it is cut off or damaged ({error})") from error


def parse_xml(parser: expat.XMLParserType, chunks: Iterable[bytes]) -> None:
    try:
        for chunk in chunks:
            parser.Parse(chunk, False)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(f"it is cut off or damaged ({error})") from error


def sidecar(path: Path, suffix: str) -> Path | None:
    """The file beside this one that has that extension, in either letter case."""
    return next(filter(Path.exists, map(path.with_suffix, (suffix, suffix.upper()))), None)


def _check_shapefile(path: Path, head: bytes) -> None:
    if len(head) < 100 or path.stat().st_size < 2 * int.from_bytes(head[24:28]):
        raise InputError("it is cut off")
    index, table = sidecar(path, ".shx"), sidecar(path, ".dbf")
    if index is None:
        raise InputError("its .shx file is missing: a Shapefile is several files, kept together")
    if table is not None and Dbf.open(table).rows != (index.stat().st_size - 100) // 8:
        raise InputError("its .dbf and .shx files differ in their number of features")
