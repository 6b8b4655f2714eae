"""Writing JSON Lines: a record a line or, if the result has a geometry, a GeoJSON feature."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from ringfence.cells.json_text import geojson_parts
from ringfence.cells.text_buffers import bytes_of, joined
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.json.geojson_writer import GeoJsonWriter
from ringfence.formats.results.result import ResultSchema, Rows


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
