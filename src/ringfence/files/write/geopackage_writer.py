"""Writing GeoPackage, in the result's own coordinates."""

import errno
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from ringfence.earth.crs import parse_crs
from ringfence.errors import (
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
        self.row_bytes = 100 + form.lookup_row_bytes()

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
            pyogrio.set_gdal_config_options({"OGR_GPKG_MAX_RAM_USAGE_RTREE": str(2**25)})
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
        columns = [
            column if at == self._form.geometry or _is_storable(column.type) else to_text(column)
            for at, column in enumerate(table.columns)
        ]
        return pa.table(columns, names=self._names)


_NO_CRS = 'LOCAL_CS["Undefined Cartesian SRS"]'


def _is_storable(kind: pa.DataType) -> bool:
    if pa.types.is_timestamp(kind):
        return kind.unit in ("s", "ms")  # A GeoPackage keeps no finer time.
    numbers = (pa.bool_(), pa.uint8(), pa.uint16(), pa.uint32(), pa.float32(), pa.float64())
    return kind in (*numbers, pa.date32(), pa.binary()) or pa.types.is_signed_integer(kind)
