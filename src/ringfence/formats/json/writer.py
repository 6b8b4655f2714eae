"""Writing GeoJSON and JSON Lines, in the result's own coordinates."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from ringfence.cells.text_buffers import bytes_of, joined
from ringfence.cells.to_text import geojson_parts, json_parts, to_json
from ringfence.coordinates.column_names import distinct_names
from ringfence.coordinates.crs import WGS84, CrsLike, parse_crs, same_crs
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.result import ResultSchema, Rows, Writer

# Typical sizes, with the parts that are in memory before they are joined.
_ROW_BYTES, _CELL_BYTES = 300, 100


class GeoJsonWriter(Writer):
    """One feature a line, with every digit of every number. GDAL's writer rounds them."""

    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        self._crs = _crs_member(form.crs)
        names = distinct_names(form.schema.names)
        self._keys = {at: to_json(name) for at, name in enumerate(names) if at != form.geometry}
        keys = sum(len(key) + _CELL_BYTES for key in self._keys.values())
        self.row_bytes += _ROW_BYTES + len(self._crs) + keys

    def encode(self, rows: Rows) -> pa.Buffer:
        """The features, each after a comma."""
        return self._lines(rows, before=",\n", members="", after="")

    def save(self, encoded: Iterable[pa.Buffer], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file:
            file.write(f'{{"type": "FeatureCollection", {self._crs}"features": ['.encode())
            for number, features in enumerate(filter(None, encoded)):
                file.write(features if number else features[1:])
            file.write(b"\n]}\n")
        return []

    def _lines(self, rows: Rows, *, before: str, members: str, after: str) -> pa.Buffer:
        """Each row as a feature with these extra members, or as a record if it has no geometry."""
        columns = self.form.table(rows).columns
        parts = [
            part
            for at, key in self._keys.items()
            for part in (", ", f"{key}: ", *json_parts(columns[at]))
        ]
        parts = ["{", *parts[1:], "}"]
        if (at := self.form.geometry) is not None:
            start = f'{{"type": "Feature", {members}"properties": '
            parts = [start, *parts, ', "geometry": ', *geojson_parts(columns[at]), "}"]
        return pa.py_buffer(bytes_of(joined([before, *parts, after], len(rows.keys))))


class JsonLinesWriter(GeoJsonWriter):
    def encode(self, rows: Rows) -> pa.Buffer:
        """There is no collection to name the CRS, so each feature does."""
        return self._lines(rows, before="", members=self._crs, after="\n")

    def save(self, encoded: Iterable[pa.Buffer], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file:
            file.writelines(encoded)
        return []


def _crs_member(crs: CrsLike | None) -> str:
    """Nothing for WGS 84, which GeoJSON assumes."""
    if crs is None or same_crs(crs, WGS84):
        return ""
    code = parse_crs(crs).to_authority(min_confidence=90)
    name = "urn:ogc:def:crs:{}::{}".format(*code) if code else parse_crs(crs).to_wkt()
    return f'"crs": {to_json({"type": "name", "properties": {"name": name}})}, '
