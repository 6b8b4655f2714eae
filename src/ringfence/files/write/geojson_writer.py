"""Writing GeoJSON, in the result's own coordinates."""

from collections.abc import Iterable
from pathlib import Path

import shapely

from ringfence.earth.crs import WGS84, parse_crs
from ringfence.errors import (
    InputWarning,
)
from ringfence.files.arrow.column_names import distinct_names
from ringfence.files.arrow.to_text import to_json, to_json_values
from ringfence.files.arrow.wkb_points import to_shapes
from ringfence.files.atomic import open_output
from ringfence.files.write.result import ResultSchema, Rows

_PYTHON_ROW_BYTES = 2000  # A feature, while it is Python objects.


class GeoJsonWriter:
    """One feature a line, with every digit of every number. GDAL's writer rounds them."""

    def __init__(self, form: ResultSchema) -> None:
        self._form = form
        self._names = distinct_names(form.schema.names)
        self.row_bytes = _PYTHON_ROW_BYTES + 10 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> bytes:
        columns = dict(zip(self._names, self._form.table(rows).columns, strict=True))
        assert self._form.geometry is not None
        shapes = to_shapes(columns.pop(self._names[self._form.geometry]))
        # RFC 7946: outer rings run counterclockwise, and holes clockwise.
        shapes = shapely.orient_polygons(shapes)
        values = zip(*map(to_json_values, columns.values()), strict=True)
        properties = (to_json(dict(zip(columns, row, strict=True))) for row in values)
        return ",\n".join(
            f'{{"type": "Feature", "properties": {row}, "geometry": {geometry or "null"}}}'
            for row, geometry in zip(properties, shapely.to_geojson(shapes), strict=True)
        ).encode()

    def save(self, encoded: Iterable[bytes], path: Path | None) -> list[InputWarning]:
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
