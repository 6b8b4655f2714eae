"""Writing GeoPackage and FlatGeobuf, through GDAL."""

import contextlib
import errno
import sqlite3
import struct
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import flat_cells, holds_bytes
from ringfence.cells.to_text import to_text
from ringfence.coordinates.column_names import added_names, distinct_names
from ringfence.coordinates.crs import CrsLike, parse_crs
from ringfence.errors import InputError, InputWarning
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.gdal.safety import shared_settings
from ringfence.formats.result import ResultSchema, Rows, Writer

_NO_CRS = 'LOCAL_CS["Undefined Cartesian SRS"]'


class _LayerWriter(Writer):
    name: str
    date_type: str

    def __init__(self, form: ResultSchema) -> None:
        assert form.geometry is not None
        super().__init__(form)
        # SQLite and GDAL compare names in any letter case.
        self._names = distinct_names(form.schema.names, fold=str.lower)
        self._geometry = self._names[form.geometry]
        self._schema = self._storable(form.schema.empty_table()).schema
        self.row_bytes += 100

    def encode(self, rows: Rows) -> pa.Table:
        return self._storable(self.form.table(rows))

    def _write(
        self, tables: Iterable[pa.Table], path: Path, driver: str, layer: str, **options: str
    ) -> None:
        write_layer(
            path,
            self._schema,
            tables,
            crs=self.form.crs,
            driver=driver,
            layer=layer,
            geometry_name=self._geometry,
            layer_options=options,
        )

    def _storable(self, table: pa.Table) -> pa.Table:
        fields, columns = [], []
        for at, (name, column) in enumerate(zip(self._names, table.columns, strict=True)):
            declared = None
            if pa.types.is_dictionary(column.type):
                column = flat_cells(column)
            if at == self.form.geometry:
                column = flat_cells(column, pa.binary())
            elif kind := _time_type(column.type, self.date_type):
                text = _times(column, name, self.name)
                if kind == "Date":  # GDAL takes text for a time, but not for a date.
                    column = text.cast(pa.date32())
                else:
                    # From Arrow's own times, it drops named zones, and milliseconds before 1970.
                    column, declared = text, {"GDAL:OGR:type": kind}
            elif holds_bytes(column.type) or pa.types.is_fixed_size_binary(column.type):
                column = flat_cells(column, pa.binary())
            elif pa.types.is_float16(column.type):
                column = column.cast(pa.float32())
            elif not _is_storable(column.type):
                column = to_text(column)
            fields.append(pa.field(name, column.type, metadata=declared))
            columns.append(column)
        return pa.table(columns, schema=pa.schema(fields))


class GeoPackageWriter(_LayerWriter):
    name, date_type = "a GeoPackage", "Date"

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        assert path is not None
        (row_id,) = added_names(self._names, ["fid"])
        layer = "ringfence" if path.stem.lower().startswith("gpkg") else path.stem
        with shared_settings({"OGR_GPKG_MAX_RAM_USAGE_RTREE": str(2**25)}):
            self._write(encoded, path, "GPKG", layer, FID=row_id, GEOMETRY_NAME=self._geometry)
        return []


class FlatGeobufWriter(_LayerWriter):
    name, date_type = "a FlatGeobuf", "DateTime"  # It has no type for a date alone.

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        assert path is not None
        with scratch_folder(path.parent) as folder:
            draft = folder / "layer.fgb"  # Under any other extension, even .FGB, it makes a folder.
            # The index would sort the rows, and allows none without a geometry.
            self._write(encoded, draft, "FlatGeobuf", path.stem, SPATIAL_INDEX="NO")
            draft.rename(path)
        return []


def write_layer(
    path: Path,
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    *,
    crs: CrsLike | None,
    geometry_type: str = "Unknown",
    driver: str,
    **options: object,
) -> None:
    """Stream tables to GDAL. The options are those of `pyogrio.write_arrow`."""
    import pyogrio

    failures: list[BaseException] = []
    rows = 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal rows
        try:
            for table in tables:
                rows += len(table)
                yield from table.to_batches()
        except BaseException as failure:  # GDAL would pass on only its text.
            failures.append(failure)

    reader = pa.RecordBatchReader.from_batches(schema, batches())
    try:
        wkt = _NO_CRS if crs is None else parse_crs(crs).to_wkt()
        pyogrio.write_arrow(
            reader, path, driver=driver, crs=wkt, geometry_type=geometry_type, **options
        )
    except (RuntimeError, UnicodeEncodeError) as error:
        # SQLite's reason comes after the whole statement, which may be pages long.
        reason = textwrap.shorten(str(error).rpartition(" failed: ")[2], 200)
        raise OSError(errno.EIO, f"GDAL could not write it: {reason}") from error
    if failures:
        raise failures[0]
    if not is_whole(path, driver, rows):
        raise OSError(errno.EIO, "GDAL could not finish it. The disk may be full")


def _time_type(kind: pa.DataType, date_type: str) -> str | None:
    """GDAL keeps no finer time than milliseconds, so finer ones are text."""
    if pa.types.is_timestamp(kind) and kind.unit in ("s", "ms"):
        return "DateTime"
    return date_type if pa.types.is_date(kind) else None


def _times(column: pa.ChunkedArray, name: str, format_name: str) -> pa.Array:
    text = to_text(column)
    beyond = text.filter(pc.invert(pc.match_substring_regex(text, r"^\d{4}-")))
    if len(beyond):
        raise InputError(
            f"column {name!r} has the time {beyond[0]}, and {format_name} holds only the years 0 "
            "to 9999. Write Parquet or CSV"
        )
    return text


def _is_storable(kind: pa.DataType) -> bool:
    numbers = (pa.bool_(), pa.uint8(), pa.uint16(), pa.uint32(), pa.float32(), pa.float64())
    return kind in numbers or pa.types.is_signed_integer(kind)


def is_whole(path: Path, driver: str, rows: int) -> bool:
    """Whether GDAL left a whole file. It writes much on closing, and pyogrio ignores a failure."""
    check = {
        "GPKG": _is_whole_geopackage,
        "FlatGeobuf": _is_whole_flatgeobuf,
        "ESRI Shapefile": _is_whole_shapefile,
    }[driver]
    try:
        return check(path, rows)
    except (OSError, RuntimeError, sqlite3.Error, struct.error):
        return False


def _is_whole_geopackage(path: Path, rows: int) -> bool:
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


def _is_whole_flatgeobuf(path: Path, rows: int) -> bool:
    """The header and each feature follow their sizes, and the last must end where the file does."""
    end = len(b"fgb\3fgb\0")
    with path.open("rb") as file:
        for _ in range(1 + rows):
            file.seek(end)
            end += 4 + struct.unpack("<I", file.read(4))[0]
    return end == path.stat().st_size


def _is_whole_shapefile(path: Path, rows: int) -> bool:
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
