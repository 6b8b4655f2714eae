"""Whether GDAL left a whole file. It writes much on closing, and pyogrio ignores a failure then."""

import contextlib
import sqlite3
import struct
from pathlib import Path


def is_whole(path: Path, driver: str, rows: int) -> bool:
    check = {"GPKG": _geopackage, "FlatGeobuf": _flatgeobuf, "ESRI Shapefile": _shapefile}[driver]
    try:
        return check(path, rows)
    except (OSError, RuntimeError, sqlite3.Error, struct.error):
        return False


def _geopackage(path: Path, rows: int) -> bool:
    """SQLite undoes a step that fails, so the file is sound but lacks what that step made."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        layer = database.execute(
            "SELECT table_name, column_name, feature_count, min_x FROM gpkg_contents "
            "JOIN gpkg_ogr_contents USING (table_name) "
            "JOIN gpkg_extensions USING (table_name) WHERE extension_name = 'gpkg_rtree_index'"
        ).fetchone()
        if layer is None:
            return False
        table, column, count, west = layer
        index = f"rtree_{table}_{column}"
        made = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        triggers = {f"trigger_{change}_feature_count_{table}" for change in ("insert", "delete")}
        if count != rows or not made >= {index, f"{index}_delete", *triggers}:
            return False
        # The index's own table can be read by an SQLite that was built without R-trees.
        entries = f"{index}_rowid".replace('"', '""')
        indexed = database.execute(f'SELECT 1 FROM "{entries}" LIMIT 1').fetchone()
        return west is None or indexed is not None


def _flatgeobuf(path: Path, rows: int) -> bool:
    """The header and each feature follow their sizes, and the last must end where the file does."""
    end = len(b"fgb\3fgb\0")
    with path.open("rb") as file:
        for _ in range(1 + rows):
            file.seek(end)
            end += 4 + struct.unpack("<I", file.read(4))[0]
    return end == path.stat().st_size


def _shapefile(path: Path, rows: int) -> bool:
    index, crs = path.with_suffix(".shx"), path.with_suffix(".prj")
    for part in (path, index):
        with part.open("rb") as file:
            (words,) = struct.unpack(">24xI", file.read(28))
        if 2 * words != part.stat().st_size:
            return False
    if crs.exists():
        marks = b"".join(crs.read_bytes().split(b'"')[::2])  # A name may hold a bracket.
        if not 0 < marks.count(b"[") == marks.count(b"]"):
            return False
    return index.stat().st_size == 100 + 8 * rows
