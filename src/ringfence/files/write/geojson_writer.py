"""Writing GeoJSON and GeoPackage, in the result's own coordinates."""

import errno
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import shapely

from ringfence.earth.crs import WGS84, parse_crs
from ringfence.files.arrow.column_names import added_names, distinct_names
from ringfence.files.arrow.to_text import to_json, to_json_values, to_text
from ringfence.files.arrow.wkb_points import to_shapes
from ringfence.files.atomic import open_output
from ringfence.files.write.result import Form, Rows

_PYTHON_ROW_BYTES = 2000  # A feature, while it is Python objects.


class GeoJsonWriter:
    """One feature a line, with every digit of every number. GDAL's writer rounds them."""

    def __init__(self, form: Form) -> None:
        self._form = form
        self._names = distinct_names(form.schema.names)
        self.row_bytes = _PYTHON_ROW_BYTES + 10 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> bytes:
        columns = dict(zip(self._names, self._form.table(rows).columns, strict=True))
        assert self._form.geometry is not None
        shapes = to_shapes(columns.pop(self._names[self._form.geometry]))
        values = zip(*map(to_json_values, columns.values()), strict=True)
        properties = (to_json(dict(zip(columns, row, strict=True))) for row in values)
        return ",\n".join(
            f'{{"type": "Feature", "properties": {row}, "geometry": {geometry or "null"}}}'
            for row, geometry in zip(properties, shapely.to_geojson(shapes), strict=True)
        ).encode()

    def save(self, encoded: Iterable[bytes], path: Path | None) -> list[str]:
        with open_output(path) as file:
            file.write(f'{{"type": "FeatureCollection", {self._crs_member()}"features": ['.encode())
            for number, features in enumerate(filter(None, encoded)):
                file.write((b",\n" if number else b"\n") + features)
            file.write(b"\n]}\n")
        return []

    def _crs_member(self) -> str:
        if self._form.crs is None or self._form.crs is WGS84:
            return ""
        crs = parse_crs(self._form.crs)
        if crs.equals(WGS84, ignore_axis_order=True):
            return ""
        code = crs.to_authority(min_confidence=90)
        name = "urn:ogc:def:crs:{}::{}".format(*code) if code else crs.to_wkt()
        return f'"crs": {to_json({"type": "name", "properties": {"name": name}})}, '


class GeoPackageWriter:
    def __init__(self, form: Form) -> None:
        self._form = form
        # SQLite compares names in any letter case.
        self._names = distinct_names(form.schema.names, fold=str.lower)
        self.row_bytes = 100 + form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        return self._storable(self._form.table(rows))

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[str]:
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
