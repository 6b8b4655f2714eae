"""Writing GeoJSON and JSON Lines, in the result's own coordinates."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column
from ringfence.cells.json_text import geojson_parts, json_parts
from ringfence.cells.text_buffers import LookedUp, bytes_of, joined
from ringfence.cells.to_text import to_json
from ringfence.coordinates.column_names import distinct_names
from ringfence.coordinates.crs import WGS84, parse_crs
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.results.result import ResultSchema, Rows

# Typical sizes, with the parts that are held before they are joined.
_ROW_BYTES, _CELL_BYTES = 300, 100


class GeoJsonWriter:
    """One feature a line, with every digit of every number. GDAL's writer rounds them."""

    def __init__(self, form: ResultSchema) -> None:
        self._form = form
        self._keys = [f", {to_json(name)}: " for name in distinct_names(form.schema.names)]
        if properties := [at for at in range(len(self._keys)) if at != form.geometry]:
            self._keys[properties[0]] = self._keys[properties[0]].removeprefix(", ")
        # One text a zone, and a last one of nulls for no zone.
        fields = [pa.chunked_array([*c.chunks, pa.nulls(1, c.type)]) for c in form.lookup.columns]
        self._lookup = joined(self._members(fields, len(form.own)), len(form.lookup) + 1)
        longest = pc.max(pc.binary_length(self._lookup)).as_py()
        self.row_bytes = (
            _ROW_BYTES
            + longest
            + sum(len(key) + _CELL_BYTES for key in self._keys[: len(form.own)])
        )

    def encode(self, rows: Rows) -> pa.Buffer:
        """The features, each after a comma."""
        at, start = self._form.geometry, len(rows.own) + self._form.lookup.num_columns
        assert at is not None
        parts = [
            ',\n{"type": "Feature", "properties": {',
            *self._members(rows.own, 0),
            LookedUp(self._lookup, rows.keys),
            *self._members(rows.measures, start),
            '}, "geometry": ',
            *geojson_parts(rows.own[at] if at < start else rows.measures[at - start]),
            "}",
        ]
        return pa.py_buffer(bytes_of(joined(parts, len(rows.keys))))

    def save(self, encoded: Iterable[pa.Buffer], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file:
            file.write(f'{{"type": "FeatureCollection", {self._crs_member()}"features": ['.encode())
            for number, features in enumerate(filter(None, encoded)):
                file.write(features if number else features[1:])
            file.write(b"\n]}\n")
        return []

    def _members(self, columns: list[Column], start: int) -> list[str | pa.Array]:
        """The properties for the result's columns from `start` on."""
        return [
            part
            for at, column in enumerate(columns, start)
            if at != self._form.geometry
            for part in (self._keys[at], *json_parts(column))
        ]

    def _crs_member(self) -> str:
        if self._form.crs is None or self._form.crs is WGS84:
            return ""
        crs = parse_crs(self._form.crs)
        if crs.equals(WGS84, ignore_axis_order=True):
            return ""
        code = crs.to_authority(min_confidence=90)
        name = "urn:ogc:def:crs:{}::{}".format(*code) if code else crs.to_wkt()
        return f'"crs": {to_json({"type": "name", "properties": {"name": name}})}, '


class JsonLinesWriter(GeoJsonWriter):
    def __init__(self, form: ResultSchema) -> None:
        super().__init__(form)
        # There is no collection to name the CRS, so each feature does.
        self._start = f'{{"type": "Feature", {self._crs_member()}"properties": '
        self.row_bytes += len(self._start) + form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Buffer:
        columns = self._form.table(rows).columns
        parts = ["{", *self._members(columns, 0), "}"]
        if (at := self._form.geometry) is not None:
            parts = [self._start, *parts, ', "geometry": ', *geojson_parts(columns[at]), "}"]
        return pa.py_buffer(bytes_of(joined([*parts, "\n"], len(rows.keys))))

    def save(self, encoded: Iterable[pa.Buffer], path: Path | None) -> list[InputWarning]:
        with open_output(path) as file:
            file.writelines(encoded)
        return []
