"""Writing KML, with every digit of every number. GDAL's writers round them, or hold every row."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ringfence.cells.columns import flat_cells, holds_text
from ringfence.cells.geometry.geometry_column import decode_points, to_shapes
from ringfence.cells.geometry.wkb import are_plain_points
from ringfence.cells.names import listing
from ringfence.cells.text_buffers import bytes_of
from ringfence.cells.to_text import to_text
from ringfence.coordinates.column_names import distinct_names
from ringfence.core.arrays import FloatArray, ObjectArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputWarning
from ringfence.formats.atomic import open_output
from ringfence.formats.results.result import ResultSchema, Rows
from ringfence.formats.spool import spool_beside
from ringfence.globe.antimeridian.unwrap import fold

_ROWS_AT_ONCE = 2**13
_TEXT = pa.large_string()
# What XML 1.0 cannot hold in any form.
_STAND_INS = {
    chr(code): "\ufffd" for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n\r"
}
# A parser would turn a bare carriage return into a line feed.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
# Without a style, Google Earth fills a polygon with opaque white.
_STYLE = (
    '<Style id="shape"><LineStyle><color>ff0055e6</color><width>2</width></LineStyle>'
    "<PolyStyle><color>400055e6</color></PolyStyle></Style>"
)


class KmlWriter:
    """The geometry must be in WGS 84, since KML has no other CRS."""

    def __init__(self, form: ResultSchema) -> None:
        assert form.geometry is not None
        self._form, self._geometry = form, form.geometry
        self._fields = [at for at in range(len(form.schema)) if at != form.geometry]
        names = _replaced(pa.array(form.schema.names, _TEXT), _STAND_INS).to_pylist()
        # GDAL, and so QGIS, compares names in any letter case.
        self._names = distinct_names([" ".join(name.split()) for name in names], fold=str.lower)
        self._tags = _replaced(pa.array(self._names, _TEXT), _ENTITIES).to_pylist()
        texts = [at for at in self._fields if holds_text(form.schema.field(at).type)]
        self._title = min(texts, key=lambda at: self._names[at].lower() != "name", default=None)
        self.row_bytes = 2 * form.lookup_row_bytes()

    def encode(self, rows: Rows) -> pa.Table:
        return self._form.table(rows)

    def save(self, encoded: Iterable[pa.Table], path: Path | None) -> list[InputWarning]:
        altered: dict[str, None] = {}
        # The types come first in the file, and depend on the largest integers.
        tables = spool_beside(path, encoded)
        with open_output(path) as file:
            file.write(self._head(tables).encode())
            for table in tables:
                for batch in table.to_batches(_ROWS_AT_ONCE):
                    file.write(bytes_of(self._placemarks(batch, altered)).data)
            file.write(b"</Document></kml>\n")
        lost = f"XML has no control characters, so those in {listing(list(altered))} became \ufffd."
        return [InputWarning(lost)] if altered else []

    def _head(self, tables: Iterable[pa.Table]) -> str:
        kinds = self._form.schema.types
        largest = {at: 0 for at in self._fields if pa.types.is_integer(kinds[at])}
        for table, at in ((table, at) for table in tables for at in largest):
            ends = pc.min_max(table.column(at)).as_py().values()
            largest[at] = max(largest[at], *(abs(end or 0) for end in ends))
        fields = "".join(
            f'<SimpleField name="{self._tags[at]}" type="{_type(kinds[at], largest.get(at))}"/>\n'
            for at in self._fields
        )
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">'
            f'<Document>\n{_STYLE}\n<Schema name="fields" id="fields">\n{fields}</Schema>\n'
        )

    def _placemarks(self, batch: pa.RecordBatch, altered: dict[str, None]) -> pa.Array:
        title: pa.Array | str = ""
        data = []
        for at in self._fields:
            text = to_text(batch.column(at))
            if not (allowed := _replaced(text, _STAND_INS)).equals(text):
                altered[self._names[at]] = None
            text = _replaced(allowed, _ENTITIES)
            data.append(_concat(f'<SimpleData name="{self._tags[at]}">', text, "</SimpleData>"))
            if at == self._title:
                title = _concat("<name>", text, "</name>").fill_null("")
        return _concat(
            "<Placemark>",
            title,
            '<styleUrl>#shape</styleUrl><ExtendedData><SchemaData schemaUrl="#fields">',
            *(cells.fill_null("") for cells in data),
            "</SchemaData></ExtendedData>",
            _geometries(flat_cells(batch.column(self._geometry), pa.binary())).fill_null(""),
            "</Placemark>\n",
        )


def _type(kind: pa.DataType, largest: int | None) -> str:
    """KML's integers have 32 bits."""
    if largest is not None:
        return "int" if largest < 2**31 else "string"
    return "double" if pa.types.is_floating(kind) else "bool" if kind == pa.bool_() else "string"


def _geometries(wkb: pa.Array) -> pa.Array:
    if are_plain_points(wkb):
        x, y = decode_points(pa.chunked_array([wkb]))
        return _concat("<Point><coordinates>", _positions(fold(x), y), "</coordinates></Point>")
    shapes = shapely.orient_polygons(to_shapes(wkb))
    parts, rows = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():  # Collections.
        parts, inner = shapely.get_parts(parts, return_index=True)
        rows = rows[inner]
    filled = ~shapely.is_empty(parts)
    sizes = np.bincount(rows[filled], minlength=len(shapes))
    text = _joined_runs(_parts(parts[filled]), offsets(sizes))
    return pc.if_else(sizes > 1, _concat("<MultiGeometry>", text, "</MultiGeometry>"), text)


def _parts(parts: ObjectArray) -> pa.Array:
    """Points, lines and polygons."""
    dimensions = shapely.get_dimensions(parts)
    rings, owners = shapely.get_rings(parts, return_index=True)
    loops = _concat("<LinearRing>", _coordinates(rings), "</LinearRing>")
    outer, inner = (
        _concat(f"<{s}BoundaryIs>", loops, f"</{s}BoundaryIs>") for s in ("outer", "inner")
    )
    boundaries = pc.if_else(np.diff(owners, prepend=-1) != 0, outer, inner)
    areas = _joined_runs(boundaries, offsets(np.bincount(owners, minlength=len(parts))))
    chains = _coordinates(np.where(dimensions == 2, np.array(None), parts))
    return pc.choose(
        dimensions,
        _concat("<Point>", chains, "</Point>"),
        _concat("<LineString><tessellate>1</tessellate>", chains, "</LineString>"),
        _concat("<Polygon>", areas, "</Polygon>"),
    )


def _coordinates(chains: ObjectArray) -> pa.Array:
    positions = _positions(*shapely.get_coordinates(chains, include_z=True).T)
    text = _joined_runs(positions, offsets(shapely.get_num_coordinates(chains)), " ")
    return _concat("<coordinates>", text.fill_null(""), "</coordinates>")


def _positions(x: FloatArray, y: FloatArray, z: FloatArray | None = None) -> pa.Array:
    def text(axis: FloatArray) -> pa.Array:
        return to_text(pa.array(axis, mask=~np.isfinite(axis)))

    return _concat(text(x), ",", text(y), "" if z is None else _concat(",", text(z)).fill_null(""))


def _concat(*pieces: str | pa.Array) -> pa.Array:
    """Each row's pieces end to end, or null where any is null."""
    parts = [pa.scalar(each, _TEXT) if isinstance(each, str) else each for each in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def _joined_runs(cells: pa.Array, starts: np.ndarray, separator: str = "") -> pa.Array:
    runs = pa.LargeListArray.from_arrays(np.asarray(starts, np.int64), cells)
    return pc.binary_join(runs, pa.scalar(separator, _TEXT))


def _replaced(cells: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """With each text replaced in turn. Most never occur, which one search of the bytes shows."""
    data = bytes_of(cells).tobytes()
    for old, new in replacements.items():
        if old.encode() in data:
            cells = pc.replace_substring(cells, old, new)
    return cells
