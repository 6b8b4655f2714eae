"""Writing JSON Lines: a record a line or, if the result has a geometry, a GeoJSON feature."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.earth.crs import WGS84, is_wgs84_name, parse_crs
from ringfence.errors import InputWarning
from ringfence.files.arrow.column_names import distinct_names
from ringfence.files.arrow.to_text import Column, to_json, to_json_values, to_text
from ringfence.files.arrow.wkb_points import to_shapes
from ringfence.files.atomic import open_output
from ringfence.files.write.result import ResultSchema, Rows
from ringfence.files.write.text import as_bytes, joined, replaced

_ESCAPES = {mark: to_json(mark)[1:-1] for mark in ["\\", '"', *map(chr, range(32))]}
_ESCAPES |= {mark: f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029"}  # Some end lines at these.


class JsonLinesWriter:
    def __init__(self, form: ResultSchema) -> None:
        self._form = form
        self._names = distinct_names(form.schema.names)
        self._crs = _crs_member(form)
        self.row_bytes = 200 + 2 * sum(map(len, self._names)) + 3 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Buffer:
        columns = self._form.table(rows).columns
        members: list[str | pa.Array] = []
        for at, (name, column) in enumerate(zip(self._names, columns, strict=True)):
            if at != self._form.geometry:
                members += [f"{', ' if members else ''}{to_json(name)}: ", _values(column)]
        if self._form.geometry is None:
            return as_bytes(joined("{", *members, "}\n"))
        start = f'{{"type": "Feature", {self._crs}"properties": {{'
        geometry = _geometries(columns[self._form.geometry])
        return as_bytes(joined(start, *members, '}, "geometry": ', geometry, "}\n"))

    def save(self, encoded: Iterable[pa.Buffer], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file:
            file.writelines(encoded)
        return []


def _values(column: Column) -> pa.Array:
    kind = getattr(column.type, "value_type", None) if pa.types.is_dictionary(column.type) else None
    kind = kind or column.type
    if pa.types.is_nested(kind):
        return pa.array(map(to_json, to_json_values(column)), pa.large_string())
    text = to_text(column)
    if pa.types.is_floating(kind):  # JSON has no NaN or infinity, and 1 would read as an integer.
        text = pc.if_else(pc.is_finite(column.cast(pa.float64()).combine_chunks()), text, None)
        text = pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), joined(text, ".0"), text)
    elif not (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        text = joined('"', replaced(text, _ESCAPES), '"')
    return text.fill_null("null")


def _geometries(wkb: Column) -> pa.Array:
    import shapely

    shapes = shapely.orient_polygons(to_shapes(wkb))
    return pa.array(shapely.to_geojson(shapes), pa.large_string()).fill_null("null")


def _crs_member(form: ResultSchema) -> str:
    """There is no collection to hold it, so each feature does."""
    if form.crs is None or is_wgs84_name(form.crs):
        return ""
    crs = parse_crs(form.crs)
    if crs.equals(WGS84, ignore_axis_order=True):
        return ""
    code = crs.to_authority(min_confidence=90)
    name = "urn:ogc:def:crs:{}::{}".format(*code) if code else crs.to_wkt()
    return f'"crs": {to_json({"type": "name", "properties": {"name": name}})}, '
