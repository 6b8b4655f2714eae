"""Writing GeoPackage, in the result's own coordinates."""

import contextlib
import errno
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.earth.crs import parse_crs
from ringfence.errors import (
    InputError,
    InputWarning,
)
from ringfence.files.arrow.column_names import added_names, distinct_names
from ringfence.files.arrow.to_text import to_text
from ringfence.files.write.result import ResultSchema, Rows


class GeoPackageWriter:
    def __init__(self, form: ResultSchema) -> None:
        self._form = form
        # SQLite compares names in any letter case.
        self._names = distinct_names(form.schema.names, fold=str.lower)
        self.row_bytes = 100 + 2 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        return self._storable(self._form.table(rows))

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        import pyogrio

        assert path is not None
        assert self._form.geometry is not None
        failures: list[BaseException] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                for table in encoded:
                    yield from table.to_batches()
            except BaseException as failure:  # GDAL would pass on only its text.
                failures.append(failure)

        schema = self._storable(self._form.schema.empty_table()).schema
        geometry, (row_id,) = self._names[self._form.geometry], added_names(self._names, ["fid"])
        try:
            with _gdal_option("OGR_GPKG_MAX_RAM_USAGE_RTREE", str(2**25)):
                pyogrio.write_arrow(
                    pa.RecordBatchReader.from_batches(schema, batches()),
                    path,
                    driver="GPKG",
                    layer="ringfence" if path.stem.lower().startswith("gpkg") else path.stem,
                    geometry_name=geometry,
                    geometry_type="Unknown",
                    crs=parse_crs(self._form.crs).to_wkt() if self._form.crs else _NO_CRS,
                    layer_options={"FID": row_id, "GEOMETRY_NAME": geometry},
                )
        except (RuntimeError, UnicodeEncodeError) as error:
            raise OSError(errno.EIO, f"GDAL could not write it: {error}") from error
        if failures:
            raise failures[0]
        return []

    def _storable(self, table: pa.Table) -> pa.Table:
        fields, columns = [], []
        for at, (name, column) in enumerate(zip(self._names, table.columns, strict=True)):
            declared = None
            if at == self._form.geometry:
                column = column.combine_chunks()
                column = getattr(column, "storage", column).cast(pa.binary())
            elif kind := _time_type(column.type):
                # From Arrow's own times, GDAL drops named zones, and milliseconds before 1970.
                column, declared = _times(column, name), {"GDAL:OGR:type": kind}
            elif not _is_storable(column.type):
                column = to_text(column)
            fields.append(pa.field(name, column.type, metadata=declared))
            columns.append(column)
        return pa.table(columns, schema=pa.schema(fields))


_NO_CRS = 'LOCAL_CS["Undefined Cartesian SRS"]'


@contextlib.contextmanager
def _gdal_option(name: str, value: str) -> Iterator[None]:
    import pyogrio

    earlier = pyogrio.get_gdal_config_option(name)
    pyogrio.set_gdal_config_options({name: value})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({name: earlier})


def _time_type(kind: pa.DataType) -> str | None:
    """A GeoPackage's DATETIME keeps no finer time than milliseconds, so finer ones are text."""
    if pa.types.is_timestamp(kind) and kind.unit in ("s", "ms"):
        return "DateTime"
    return "Date" if pa.types.is_date(kind) else None


def _times(column: pa.ChunkedArray, name: str) -> pa.Array:
    text = to_text(column)
    beyond = text.filter(pc.invert(pc.match_substring_regex(text, r"^\d{4}-")))
    if len(beyond):
        raise InputError(
            f"column {name!r} has the time {beyond[0]}, and a GeoPackage holds only the years 0 "
            "to 9999. Write Parquet or CSV"
        )
    return text


def _is_storable(kind: pa.DataType) -> bool:
    numbers = (pa.bool_(), pa.uint8(), pa.uint16(), pa.uint32(), pa.float32(), pa.float64())
    return kind in (*numbers, pa.binary()) or pa.types.is_signed_integer(kind)
